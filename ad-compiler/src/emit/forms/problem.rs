//! `f::problem`, which hands a function and its forms to the runtime's Jacobians, Hessians and optimisers.

use proc_macro2::{Ident, Span, TokenStream};
use syn::Type;

use super::closures::grouped;
use super::{Argument, Copies};
use crate::emit::{Emitter, Member, runtime};
use crate::generics::anonymous_parts;
use crate::quoting::own_code;

impl Emitter<'_> {
    pub(super) fn problem(&self, arguments: &[Argument], copies: &Copies) -> Member {
        // An object that passive code made may have no derivatives in more than four directions.
        let has_object = copies.types.iter().any(|ty| anonymous_parts(ty).1);
        let (runtime, width) = (runtime(Span::call_site()), if has_object { 4_usize } else { 8 });
        let (head, receive) = self.with_forms(&self.public("problem"), arguments, copies, true);
        let forms = self.call_forms(arguments, &own_code!(#width));
        Member::new(
            own_code!(
                /// The function at these arguments, for Jacobians, Hessians, sensitivity reports and optimisers.
                /// It runs on copies, and so changes none of them.
                #[inline]
            ),
            head,
            own_code!(#receive #runtime::problem::Problem::new(#forms)),
        )
    }

    /// The call of the hidden function, for vector forms of this `width`.
    pub(super) fn call_forms(&self, arguments: &[Argument], width: &TokenStream) -> TokenStream {
        let (owner, forms, [_, generics, _]) =
            (self.owner(), self.hidden("forms"), Self::generic_lists(&self.generics));
        let (runtime, names) = (runtime(Span::call_site()), arguments.iter().map(|argument| &argument.name));
        own_code!(#owner::#forms::<#generics #runtime::Many<{ #width }>>(#(#names),*))
    }

    /// The head of a function that gives a problem if it `is_public`, or else bare forms of any width, and the
    /// statement that names its receiver. It takes `&` where the user's takes `&mut`.
    pub(super) fn with_forms(
        &self,
        name: &Ident,
        arguments: &[Argument],
        copies: &Copies,
        is_public: bool,
    ) -> (TokenStream, TokenStream) {
        let (runtime, Copies { generics, types, bounds, boxes }) = (runtime(Span::call_site()), copies);
        let types = Vec::from_iter(types.iter().cloned().map(|ty| match ty {
            Type::Reference(reference) => Type::Reference(syn::TypeReference { mutability: None, ..reference }),
            value => value,
        }));
        let (parameters, receive) = self.declare(&Vec::from_iter(arguments.iter().map(|it| &it.name)), &types);
        let ([declared, _, predicates], boxes, result) =
            (Self::generic_lists(generics), grouped(boxes), self.carried_result());
        let order = if self.has_hessian() { own_code!(WithHessian) } else { own_code!(WithoutHessian) };
        let known = own_code!(Arguments = #boxes, Result = #result, Order = #runtime::problem::#order);
        let (directions, returns) = match is_public {
            true => (None, own_code!(#runtime::problem::Problem<impl #runtime::problem::Forms<#known>>)),
            false => (
                Some(own_code!(__D: #runtime::FirstOrder)),
                own_code!(impl #runtime::problem::Forms<#known, Wide = __D>),
            ),
        };
        (
            own_code!(fn #name<#declared #directions>(#(#parameters),*) -> #returns where #predicates #(#bounds,)*),
            receive,
        )
    }
}
