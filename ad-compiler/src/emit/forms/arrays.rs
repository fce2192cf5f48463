//! What the forms do with the libraries' arrays among their arguments.

use proc_macro2::{Span, TokenStream};

use super::Argument;
use crate::declarations::library::{Dense, Form, Library};
use crate::emit::Emitter;
use crate::ir::code;
use crate::signature::Passing;
use crate::ty::Ty;

impl Emitter<'_> {
    /// Statements that put a view of a copy in place of each view that repeats its elements, as a broadcast does.
    /// Each index needs a cell of its own, and cells lie as the elements do.
    pub(super) fn spread_views(&self, arguments: &[Argument]) -> TokenStream {
        let span = Span::call_site();
        let each = arguments.iter().filter(|argument| argument.parameter.differentiated).filter_map(|argument| {
            let (written, borrow) = match argument.parameter.passing {
                Passing::Value => (argument.parameter.written, None),
                Passing::Shared(to) => (to, Some(code!(span=> &))),
                Passing::Mutable(_) => return None,
            };
            let view = Dense::of(&self.signature.types.of(written))
                .filter(|view| view.library == Library::Ndarray && view.library.is_on())?;
            // The copy could not have a lifetime that the function names.
            let is_any = crate::ty::last_name(written)?.starts_with("ArrayView")
                && crate::generics::first_lifetime(argument.parameter.written).is_none_or(|name| name == "'_");
            let name = &argument.name;
            (view.form == Form::View && view.element() == Ty::Float && is_any && argument.parameter.name != "self")
                .then(|| {
                    code!(span=>
                     let __spread = __ad::library::for_ndarray::spread(&#name);
                     let #name = #borrow __spread.as_ref().map_or_else(|| #name.view(), |copy| copy.view());
                    )
                })
        });
        each.collect()
    }
}

impl Argument<'_> {
    /// The statement that tells the rules that they need no copy of it, if it is itself an array that the function cannot change.
    pub(super) fn loan(&self) -> Option<TokenStream> {
        let (span, value) = (Span::call_site(), self.borrowed());
        let is_shared = match self.parameter.passing {
            Passing::Shared(_) => true,
            Passing::Value if crate::ty::last_name(self.ty).is_some() => false,
            _ => return None,
        };
        (Library::any_is_on() && !self.parameter.ty.pointee().is_number())
            .then(|| code!(span=> (&__ad::library::Lender(#value, #is_shared)).__lend(__cx);))
    }

    /// The statement that gives it cells, made to note the arrays that it comes across inside.
    pub(super) fn lending(&self, bind: TokenStream) -> TokenStream {
        if !Library::any_is_on() || !matches!(self.parameter.passing, Passing::Shared(_)) {
            return bind;
        }
        code!(Span::call_site()=> __ad::library::lending(__cx, true); #bind __ad::library::lending(__cx, false);)
    }
}
