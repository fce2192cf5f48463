//! The signature of a form that runs the function many times, each time with copies of the arguments.

use proc_macro2::{Span, TokenStream};
use syn::{Generics, Type};

use super::Argument;
use crate::emit::{Emitter, runtime};
use crate::generics::{anonymous_parts, set_lifetimes};
use crate::quoting::own_code;
use crate::signature::{Parameter, Passing};
use crate::ty::{Ty, ungrouped};

/// The function's signature, with what it needs so that each argument can be copied.
pub(super) struct Copies {
    pub(super) generics: Generics,
    pub(super) types: Vec<Type>,
    pub(super) bounds: Vec<TokenStream>,
    /// The types of the copies of the differentiated arguments.
    pub(super) boxes: Vec<TokenStream>,
}

impl Emitter<'_> {
    /// `None` if no copies would do, or no signature could say that there are any.
    pub(super) fn copies(&self, arguments: &[Argument]) -> Option<Copies> {
        // A copy is lent for less time than the function may want to keep a reference to it.
        let keeps_references = |parameter: &Parameter| {
            parameter.is_output() && parameter.ty.pointee().has_refs()
                || self.signature.is_kept(parameter)
                    && (parameter.differentiated || matches!(parameter.passing, Passing::Mutable(_)))
        };
        if self.signature.parameters.iter().any(keeps_references) {
            return None;
        }
        let mut copies =
            Copies { generics: self.generics.clone(), types: Vec::new(), bounds: Vec::new(), boxes: Vec::new() };
        for Argument { parameter, ty, .. } in arguments {
            let mut ty = ungrouped(ty).clone();
            match (&mut ty, parameter.passing) {
                (_, Passing::Shared(_)) if !parameter.differentiated => {}
                (Type::Reference(reference), _) => copies.add(parameter, &mut reference.elem)?,
                (value, _) => copies.add(parameter, value)?,
            }
            copies.types.push(ty);
        }
        Some(copies)
    }
}

impl Copies {
    fn add(&mut self, parameter: &Parameter, copied: &mut Type) -> Option<()> {
        match ungrouped(copied) {
            Type::ImplTrait(syn::TypeImplTrait { bounds, .. }) => {
                let bounds = bounds.iter();
                *copied = syn::parse_quote!((impl #(#bounds +)* ::core::clone::Clone));
            }
            Type::TraitObject(_) => return None,
            _ if anonymous_parts(copied).0 => return None,
            _ => {
                // Neither a `where` clause nor the result can leave a lifetime out.
                let is_declared = self.generics.lifetimes().any(|param| param.lifetime.ident == "__copied");
                if set_lifetimes(copied, "'__copied", true) && !is_declared {
                    self.generics.params.insert(0, syn::parse_quote!('__copied));
                }
                self.bounds.extend(bound(parameter, copied));
                self.boxes.extend(parameter.differentiated.then(|| own_code!(::std::boxed::Box<#copied>)));
            }
        }
        Some(())
    }
}

/// The lifetime puts the bound off until the form is called, so a type that cannot be copied spoils only that.
fn bound(parameter: &Parameter, copied: &Type) -> Option<TokenStream> {
    let (runtime, written) = (runtime(Span::call_site()), Ty::of(parameter.written));
    let bound = match parameter.passing {
        _ if written.is_frozen() || parameter.differentiated && written.is_known() => return None,
        _ if parameter.differentiated => own_code!(#runtime::problem::Boxable),
        Passing::Mutable(_) => own_code!(::std::borrow::ToOwned<Owned: ::std::borrow::BorrowMut<#copied>>),
        _ => own_code!(::core::clone::Clone),
    };
    Some(own_code!(for<'__call> #copied: #bound))
}
