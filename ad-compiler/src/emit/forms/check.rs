//! `f::check`, which hands a function and its forms to the runtime's gradient check.

use proc_macro2::Span;

use super::{Argument, Copies};
use crate::emit::{Emitter, Member, runtime};
use crate::quoting::own_code;

impl Emitter<'_> {
    pub(super) fn check(&self, arguments: &[Argument], Copies { generics, types, bounds, .. }: &Copies) -> Member {
        let (runtime, names) = (runtime(Span::call_site()), Vec::from_iter(arguments.iter().map(|it| &it.name)));
        let ((parameters, receive), [declared, _, predicates]) =
            (self.declare(&names, types), Self::generic_lists(generics));
        let (name, forms) = (self.public("check"), self.call_forms(arguments, &own_code!(#runtime::check::DIRECTIONS)));
        let (vector, hessian) = (self.options.vector, self.has_hessian());
        Member::new(
            own_code!(
                /// Checks every form against finite differences and against the others, at these arguments.
                ///
                /// # Panics
                /// If one disagrees. The message names the parameter and the index.
                #[inline]
                #[track_caller]
            ),
            own_code!(fn #name<#declared>(#(#parameters),*) -> #runtime::check::Report where #predicates #(#bounds,)*),
            own_code!(#receive #runtime::problem::check::<#vector, #hessian, _>(#forms)),
        )
    }
}
