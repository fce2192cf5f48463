//! The hidden function behind `f::problem` and `f::check`, which wraps the function and its forms in closures.
//!
//! The runtime calls them many times, each with copies of the arguments:
//!
//! ```text
//! Closures::forms((argument("x", false, x), argument("y", true, y)), (n,), (
//!     |(x, y), (n,)| f(x, y, n.clone()),
//!     |(x, y), (n,), (x_d, y_d), _| (Self::__run_tangent::<One>(x, x_d, y, y_d, n.clone()), ()),
//!     ..
//! ))
//! ```

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};

use super::{Argument, Copies};
use crate::emit::{Emitter, Member, runtime};
use crate::quoting::own_code;
use crate::signature::Passing;
use crate::ty::Ty;

/// The longest tuple that has a shadow.
const LONGEST_TUPLE: usize = 8;

/// One item alone, and several as a tuple, whose last part holds those for which it has no room.
pub(super) fn grouped(items: impl IntoIterator<Item: ToTokens>) -> TokenStream {
    let mut items = Vec::from_iter(items.into_iter().map(ToTokens::into_token_stream));
    if items.len() > LONGEST_TUPLE {
        let rest = grouped(items.split_off(LONGEST_TUPLE - 1));
        items.push(rest);
    }
    if let [item] = &items[..] { item.clone() } else { quote!((#(#items),*)) }
}

impl Argument<'_> {
    /// What a form is given, in a closure that has a `&mut` to its boxed copy, or a `&` to it if it is passive.
    fn copy(&self) -> TokenStream {
        let (name, runtime) = (&self.name, runtime(Span::call_site()));
        match (self.parameter.passing, self.parameter.differentiated) {
            (Passing::Value, true) => own_code!(#runtime::problem::moved(&**#name)),
            (Passing::Shared(_), true) => quote!(&**#name),
            (Passing::Mutable(_), true) => quote!(&mut **#name),
            (Passing::Value, _) => own_code!(::core::clone::Clone::clone(#name)),
            (Passing::Shared(_), _) => quote!(*#name),
            (Passing::Mutable(_), _) => {
                own_code!(::std::borrow::BorrowMut::borrow_mut(&mut ::std::borrow::ToOwned::to_owned(*#name)))
            }
        }
    }

    /// That, and then any shadow.
    fn copy_and_shadow(&self, is_adjoint: bool) -> TokenStream {
        let (value, shadow) = (self.copy(), &self.shadows[usize::from(is_adjoint)]);
        match self.parameter.passing {
            _ if !self.parameter.differentiated => value,
            Passing::Value if !is_adjoint => own_code!(#value, ::core::clone::Clone::clone(&**#shadow)),
            _ => quote!(#value, &mut **#shadow),
        }
    }
}

impl Emitter<'_> {
    /// Whether it has `hessian_vector`, and a result that is known to be a float. A bound on any other result would
    /// keep the rest from being called.
    pub(super) fn has_hessian(&self) -> bool {
        let is_float = self.signature.result.is_some_and(|result| self.signature.types.of(result) == Ty::Float);
        self.options.hessian && self.signature.has_gradient() && is_float
    }

    pub(super) fn closures(&self, arguments: &[Argument], copies: &Copies, seed: &Ident) -> Member {
        let (inputs, constants): (Vec<_>, Vec<_>) = arguments.iter().partition(|it| it.parameter.differentiated);
        let (runtime, options) = (runtime(Span::call_site()), self.options);
        let declared = grouped(inputs.iter().map(|input| {
            let (text, is_output, value) = (&input.text, input.parameter.is_output(), input.borrowed());
            own_code!(#runtime::problem::argument(#text, #is_output, #value))
        }));
        let constants = constants.iter().map(|constant| &constant.name);
        let (values, constants) = (grouped(inputs.iter().map(|input| &input.name)), quote!((#(#constants,)*)));
        let form = |is_wanted: bool, is_adjoint: bool, call: TokenStream| {
            let shadows = grouped(inputs.iter().map(|input| &input.shadows[usize::from(is_adjoint)]));
            let call = self.probing(call);
            if is_wanted {
                own_code!(|#values, #constants, #shadows, #seed| #call)
            } else {
                own_code!(#runtime::problem::absent)
            }
        };
        let widths = [own_code!(#runtime::One), own_code!(__D)];
        let tangents =
            widths.each_ref().map(|width| form(options.tangent, false, self.tangent_of_copies(arguments, width)));
        let adjoints =
            widths.each_ref().map(|width| form(options.adjoint, true, self.adjoint_of_copies(arguments, width, seed)));
        let hessian = form(self.has_hessian(), false, self.product_of_copies(arguments, inputs.len()));
        let (function, plain) = (self.original(), arguments.iter().map(Argument::copy));
        let plain = self.probing(self.as_carried(own_code!(keep), own_code!(#function(#(#plain),*))));

        let (result, has_tangent, has_adjoint) = (self.carried_result(), options.tangent, options.adjoint);
        let (head, receive) = self.with_forms(&self.hidden("forms"), arguments, copies, false);
        Member::new(
            own_code!(#[doc(hidden)] #[inline]),
            head,
            own_code!(
                #receive
                #runtime::problem::Closures::<_, _, #result, _, _, _, #has_tangent, #has_adjoint>::forms(
                    #declared, #constants, (|#values, #constants| #plain, #(#tangents,)* #(#adjoints,)* #hessian),
                )
            ),
        )
    }

    /// An expression for the result, and the gradient and the product as the shadows of the boxes.
    fn product_of_copies(&self, arguments: &[Argument], inputs: usize) -> TokenStream {
        let (owner, form, [_, generics, _]) =
            (self.owner(), self.public("hessian_vector"), Self::generic_lists(&self.generics));
        let passed = arguments.iter().map(|argument| argument.copy_and_shadow(false));
        let [gradients, products] = ["gradient", "product"]
            .map(|role| Vec::from_iter((0..inputs).map(|input| format_ident!("__{role}{input}"))));
        let [gradient, product] = [&gradients, &products]
            .map(|parts| grouped(parts.iter().map(|part| own_code!(::std::boxed::Box::new(#part)))));
        own_code!({
            let (__value, (#(#gradients),*), (#(#products),*)) = #owner::#form::<#generics>(#(#passed),*);
            (__value, #gradient, #product)
        })
    }

    /// An expression for the result and its tangent.
    fn tangent_of_copies(&self, arguments: &[Argument], width: &TokenStream) -> TokenStream {
        let (owner, run, [_, generics, _]) =
            (self.owner(), self.hidden("run_tangent"), Self::generic_lists(&self.generics));
        let passed = arguments.iter().map(|argument| argument.copy_and_shadow(false));
        let call = own_code!(#owner::#run::<#generics #width>(#(#passed),*));
        let value = self.as_carried(own_code!(keep), own_code!(__value));
        match self.signature.result {
            Some(_) => own_code!({ let (__value, __shadow) = #call; (#value, __shadow) }),
            None => own_code!((#call, ())),
        }
    }

    fn adjoint_of_copies(&self, arguments: &[Argument], width: &TokenStream, seed: &Ident) -> TokenStream {
        let (owner, run, [_, generics, _]) =
            (self.owner(), self.hidden("run_adjoint"), Self::generic_lists(&self.generics));
        let (passed, seed) =
            (arguments.iter().map(|argument| argument.copy_and_shadow(true)), self.signature.result.and(Some(seed)));
        self.as_carried(own_code!(keep), own_code!(#owner::#run::<#generics #width>(#(#passed,)* #seed)))
    }
}
