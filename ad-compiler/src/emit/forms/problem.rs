//! `f::problem`, which hands a function and its forms to the runtime's Jacobians, Hessians and optimisers.
//!
//! The runtime calls them many times, each with copies of the arguments:
//!
//! ```text
//! Closures::new((argument("x", false, x), argument("y", true, y)), (n,), (
//!     |(x, y), (n,)| f(x, y, n.clone()),
//!     |(x, y), (n,), (x_d, y_d), _| (Self::__run_tangent::<One>(x, x_d, y, y_d, n.clone()), ()),
//!     ..
//! ))
//! ```

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Generics, Type};

use super::Argument;
use crate::emit::{Emitter, Member, runtime};
use crate::generics::{anonymous_parts, set_lifetimes};
use crate::quoting::own_code;
use crate::signature::{Parameter, Passing};
use crate::ty::{Ty, ungrouped};

/// The longest tuple that has a shadow.
const LONGEST_TUPLE: usize = 8;

/// One item alone, and several as a tuple, whose last part holds those for which it has no room.
fn grouped(items: impl IntoIterator<Item: ToTokens>) -> TokenStream {
    let mut items = Vec::from_iter(items.into_iter().map(ToTokens::into_token_stream));
    if items.len() > LONGEST_TUPLE {
        let rest = grouped(items.split_off(LONGEST_TUPLE - 1));
        items.push(rest);
    }
    if let [item] = &items[..] { item.clone() } else { quote!((#(#items),*)) }
}

/// What the signature needs so that each argument can be copied.
struct Copies {
    generics: Generics,
    /// The parameters' types, with `&` for `&mut`.
    types: Vec<Type>,
    /// The types of the copies of the differentiated ones.
    owned: Vec<TokenStream>,
    bounds: Vec<TokenStream>,
}

impl Copies {
    /// `None` if no signature could say it.
    fn add(&mut self, Argument { parameter, ty, .. }: &Argument) -> Option<()> {
        let mut ty = ungrouped(ty).clone();
        if let (Passing::Shared(_), false) = (parameter.passing, parameter.differentiated) {
            self.types.push(ty);
            return Some(());
        }
        let target = match &mut ty {
            Type::Reference(reference) => {
                reference.mutability = None;
                &mut *reference.elem
            }
            other => other,
        };
        if let Type::ImplTrait(syn::TypeImplTrait { bounds, .. }) = ungrouped(target) {
            let bounds = bounds.iter();
            *target = syn::parse_quote!((impl #(#bounds +)* ::core::clone::Clone));
        } else if anonymous_parts(target) != (false, false) {
            return None;
        } else {
            // Neither a `where` clause nor the result can leave a lifetime out.
            let is_declared = self.generics.lifetimes().any(|param| param.lifetime.ident == "__copied");
            if set_lifetimes(target, "'__copied", true) && !is_declared {
                self.generics.params.insert(0, syn::parse_quote!('__copied));
            }
            self.bounds.extend(bound(parameter, target));
            self.owned.extend(parameter.differentiated.then(|| own_code!(::std::boxed::Box<#target>)));
        }
        self.types.push(ty);
        Some(())
    }
}

/// The lifetime puts the bound off until the function is called, so a type that cannot be copied spoils only that.
fn bound(parameter: &Parameter, target: &Type) -> Option<TokenStream> {
    let (runtime, written) = (runtime(Span::call_site()), Ty::of(parameter.written));
    let bound = match parameter.passing {
        _ if written.is_frozen() || parameter.differentiated && written.is_known() => return None,
        _ if parameter.differentiated => own_code!(#runtime::problem::Boxable),
        Passing::Mutable(_) => own_code!(::std::borrow::ToOwned<Owned: ::std::borrow::BorrowMut<#target>>),
        _ => own_code!(::core::clone::Clone),
    };
    Some(own_code!(for<'__call> #target: #bound))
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
    pub(super) fn problem(&self, arguments: &[Argument], seed: &Ident) -> Option<Member> {
        // A copy is lent for less time than the function may want to keep a reference to it.
        let keeps_references = |parameter: &Parameter| {
            parameter.is_output() && parameter.ty.pointee().has_refs()
                || self.signature.is_kept(parameter)
                    && (parameter.differentiated || matches!(parameter.passing, Passing::Mutable(_)))
        };
        let (inputs, constants): (Vec<_>, Vec<_>) = arguments.iter().partition(|it| it.parameter.differentiated);
        if inputs.is_empty() || self.signature.parameters.iter().any(keeps_references) {
            return None;
        }
        let mut copies =
            Copies { generics: self.generics.clone(), types: Vec::new(), owned: Vec::new(), bounds: Vec::new() };
        arguments.iter().try_for_each(|argument| copies.add(argument))?;

        let (runtime, options) = (runtime(Span::call_site()), self.options);
        let declared = grouped(inputs.iter().map(|input| {
            let (text, is_output, value) = (&input.text, input.parameter.is_output(), input.borrowed());
            own_code!(#runtime::problem::argument(#text, #is_output, #value))
        }));
        let constants = constants.iter().map(|constant| &constant.name);
        let (values, constants) = (grouped(inputs.iter().map(|input| &input.name)), quote!((#(#constants,)*)));
        let form = |is_wanted: bool, is_adjoint: bool, call: TokenStream| {
            let shadows = grouped(inputs.iter().map(|input| &input.shadows[usize::from(is_adjoint)]));
            if is_wanted {
                own_code!(|#values, #constants, #shadows, #seed| #call)
            } else {
                own_code!(#runtime::problem::absent)
            }
        };
        let widths = [own_code!(#runtime::One), own_code!(#runtime::problem::Wide)];
        let tangents =
            widths.each_ref().map(|width| form(options.tangent, false, self.tangent_of_copies(arguments, width)));
        let adjoints =
            widths.each_ref().map(|width| form(options.adjoint, true, self.adjoint_of_copies(arguments, width, seed)));
        let (order, hessian) = (own_code!(WithoutHessian), form(false, false, quote!()));
        let (function, plain) = (self.original(), arguments.iter().map(Argument::copy));
        let plain = self.as_carried(own_code!(keep), own_code!(#function(#(#plain),*)));

        let Copies { generics, types, owned, bounds } = copies;
        let (parameters, receive) = self.declare(&Vec::from_iter(arguments.iter().map(|it| &it.name)), &types);
        let ([declared_generics, _, predicates], name) = (Self::generic_lists(&generics), self.public("problem"));
        let (owned, result, (has_tangent, has_adjoint)) =
            (grouped(owned), self.carried_result(), (options.tangent, options.adjoint));
        Some(Member::new(
            own_code!(
                /// The function at these arguments, for Jacobians, Hessians, sensitivity reports and optimisers.
                /// It runs on copies, and so changes none of them.
                #[inline]
            ),
            own_code!(
                fn #name<#declared_generics>(#(#parameters),*) -> #runtime::problem::Problem<
                    impl #runtime::problem::Forms<Arguments = #owned, Result = #result, Order = #runtime::problem::#order>
                > where #predicates #(#bounds,)*
            ),
            own_code!(
                #receive
                #runtime::problem::Problem::new(#runtime::problem::Closures::<_, _, #result, _, _, #has_tangent, #has_adjoint>::new(
                    #declared, #constants, (|#values, #constants| #plain, #(#tangents,)* #(#adjoints,)* #hessian),
                ))
            ),
        ))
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
