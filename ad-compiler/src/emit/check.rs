//! `f::check`, which hands a function and its forms to the runtime's gradient check.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};

use super::forms::Argument;
use super::{Emitter, Member, runtime};
use crate::generics::{anonymous_parts, set_lifetimes};
use crate::ir::code;
use crate::quoting::own_code;
use crate::signature::{Parameter, Passing};

/// `(a, (b, ()))`.
fn nested(items: impl DoubleEndedIterator<Item = TokenStream>) -> TokenStream {
    items.rfold(quote!(()), |rest, item| quote!((#item, #rest)))
}

impl Emitter<'_> {
    /// Whether the result is known to be a float. Were it not one, a check that named `hessian_vector` could not be called.
    fn returns_float(&self) -> bool {
        self.signature.result.is_some_and(|result| self.signature.types.of(result) == crate::ty::Ty::Float)
    }

    pub(super) fn check(&self, arguments: &[Argument], seed: &Ident) -> Option<Member> {
        let span = Span::call_site();
        let (runtime, options, owner, [declared_generics, passed_generics, predicates]) =
            (runtime(span), self.options, self.owner(), Self::generic_lists(&self.generics));
        // It lends copies for less time than the function may want to keep a reference to them.
        let keeps_references = |parameter: &Parameter| {
            parameter.is_output() && parameter.ty.pointee().has_refs()
                || self.signature.is_kept(parameter)
                    && (parameter.differentiated || matches!(parameter.passing, Passing::Mutable(_)))
        };
        if self.signature.parameters.iter().any(keeps_references) {
            return None;
        }
        let mut bounds = Vec::new();
        // The check calls the function many times, with a copy of each argument. The lifetime puts
        // a bound off until the check is called, so a type that cannot be copied spoils only that.
        for Argument { parameter, ty, .. } in arguments {
            let written = crate::ty::Ty::of(ty);
            let (target, bound) = match parameter.passing {
                Passing::Shared(_) if !parameter.differentiated => continue,
                _ if written.is_frozen() || parameter.differentiated && written.is_known() => continue,
                Passing::Shared(to) | Passing::Mutable(to) if parameter.differentiated => {
                    (element_of(to), code!(span=> #runtime::check::Rebuild))
                }
                Passing::Mutable(to) => {
                    (to, code!(span=> ::std::borrow::ToOwned<Owned: ::std::borrow::BorrowMut<#to>>))
                }
                _ if parameter.differentiated => (*ty, code!(span=> #runtime::check::Rebuild)),
                _ => (*ty, code!(span=> ::core::clone::Clone)),
            };
            // A `where` clause can name neither `impl Trait` nor an elided lifetime.
            if anonymous_parts(target).0 || set_lifetimes(&mut target.clone(), "'_", true) {
                return None;
            }
            bounds.push(code!(span=> for<'__call> #target: #bound));
        }
        let inputs: Vec<_> = arguments.iter().filter(|argument| argument.parameter.differentiated).collect();
        let declared = nested(inputs.iter().map(|input| {
            let (text, value) = (&input.text, input.borrowed());
            if input.parameter.is_output() {
                code!(span=> #runtime::check::in_out(#text, #value))
            } else {
                code!(span=> #runtime::check::input(#text, #value))
            }
        }));
        let value = |Argument { name, parameter, .. }: &Argument| match (parameter.passing, parameter.differentiated) {
            (Passing::Value, true) => code!(span=> #runtime::check::copy(#name)),
            (_, true) | (Passing::Shared(_), _) => quote!(#name),
            (Passing::Mutable(_), _) => {
                code!(span=> ::std::borrow::BorrowMut::borrow_mut(&mut ::std::borrow::ToOwned::to_owned(&*#name)))
            }
            (Passing::Value, _) => code!(span=> ::core::clone::Clone::clone(&#name)),
        };
        let (values, plain) =
            (nested(inputs.iter().map(|Argument { name, .. }| quote!(#name))), arguments.iter().map(value));
        let forms = [("tangent", 0, options.tangent), ("adjoint", 1, options.adjoint)]
            .into_iter()
            .filter(|&(.., is_wanted)| is_wanted);
        let forms = forms.flat_map(|(mode, which, _)| {
            [
                Some((mode.to_owned(), which, None)),
                options.vector.then(|| (format!("{mode}_vector"), which, Some(quote!(3)))),
            ]
        });
        let passed = |which: usize| {
            arguments.iter().map(move |argument| {
                match (value(argument), &argument.shadows[which], argument.parameter.passing) {
                    (value, ..) if !argument.parameter.differentiated => value,
                    (value, shadow, Passing::Value) if which == 0 => {
                        code!(span=> #value, ::core::clone::Clone::clone(#shadow))
                    }
                    (value, shadow, _) => quote!(#value, #shadow),
                }
            })
        };
        let shadows = |which: usize| nested(inputs.iter().map(|input| input.shadows[which].to_token_stream()));
        let second = (options.hessian && self.signature.has_gradient() && self.returns_float()).then(|| {
            let (name, passed, directions) = (self.public("hessian_vector"), passed(0), shadows(0));
            let [gradients, products] = ["gradient", "product"].map(|role| {
                Vec::from_iter(
                    (0..inputs.len()).map(|position| quote::format_ident!("__{role}{position}").into_token_stream()),
                )
            });
            let [gradient, product] = [&gradients, &products].map(|parts| nested(parts.iter().cloned()));
            own_code!(.hessian_vector(|#values, #directions| {
                let (__value, (#(#gradients),*), (#(#products),*)) = #owner::#name::<#passed_generics>(#(#passed),*);
                (__value, #gradient, #product)
            }))
        });
        let forms = forms.flatten().map(|(form, which, width)| {
            let (passed, shadows) = (passed(which), shadows(which));
            let (form, seed) = (Ident::new(&form, span), (which == 1).then_some(seed));
            let given = seed.filter(|_| self.signature.result.is_some());
            let name = self.public(&form.to_string());
            let call = code!(span=> #owner::#name::<#passed_generics #width>(#(#passed,)* #given));
            let result = match self.signature.result {
                Some(_) if which == 0 => {
                    let value = self.as_carried(own_code!(keep), own_code!(__value));
                    own_code!({ let (__value, __shadow) = #call; (#value, __shadow) })
                }
                _ => self.as_carried(own_code!(keep), call),
            };
            code!(span=> .#form(|#values, #shadows, #seed| #result))
        });
        let ((parameters, receive), name, function) =
            (self.declare_arguments(arguments), self.public("check"), self.original());
        let plain = self.as_carried(own_code!(keep), own_code!(#function(#(#plain),*)));
        Some(Member::new(
            own_code!(
                /// Checks every form against finite differences and against the others, at these arguments.
                ///
                /// # Panics
                /// If one disagrees. The message names the parameter and the index.
                #[inline]
                #[track_caller]
            ),
            own_code!(fn #name<#declared_generics>(#(#parameters),*) -> #runtime::check::Report where #predicates #(#bounds,)*),
            own_code!(#receive #runtime::check::Check::new(#declared, |#values| #plain) #(#forms)* #second .assert()),
        ))
    }
}

fn element_of(ty: &syn::Type) -> &syn::Type {
    if let syn::Type::Slice(slice) = crate::ty::ungrouped(ty) { &slice.elem } else { ty }
}
