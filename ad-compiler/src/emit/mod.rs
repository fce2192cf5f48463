//! The items that stand beside the user's function: a type of its name, with the forms on it.

mod body;
mod call;
mod check;
mod forms;
mod names;
mod sweeps;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{GenericParam, Lifetime, Type};

use crate::ir::code;
use crate::options::Options;
use crate::pipeline::Bodies;
use crate::signature::{Parameter, Signature};
use names::Names;

/// What every generated function needs to know of the user's.
struct Emitter<'s> {
    signature: &'s Signature<'s>,
    options: &'s Options,
    names: Names,
    /// The type of each parameter and of the result, with any lifetime that links them written out.
    parameter_types: Vec<Type>,
    result_type: Type,
    /// The generic parameters, each followed by a comma: as declared, and as passed on.
    declared_generics: TokenStream,
    passed_generics: TokenStream,
    /// The predicates of the `where` clause, each followed by a comma.
    predicates: TokenStream,
}

/// The hidden module of `rayon-ad` that generated code calls.
fn runtime(span: Span) -> TokenStream {
    code!(span=> ::rayon_ad::__private)
}

/// What each generated function begins with.
fn imports() -> TokenStream {
    let runtime = runtime(Span::call_site());
    code!(Span::call_site()=> use #runtime as __ad; use __ad::{ProbeAny as _, ProbeTwinned as _};)
}

/// Replaces lifetimes: all of them, or just the elided ones. Returns whether there were any.
fn set_lifetimes(ty: &mut Type, name: &str, only_elided: bool) -> bool {
    struct Setter(Lifetime, bool, bool);

    impl VisitMut for Setter {
        fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
            reference.lifetime.get_or_insert_with(|| Lifetime::new("'_", reference.and_token.span));
            syn::visit_mut::visit_type_reference_mut(self, reference);
        }

        fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
            if !self.1 || lifetime.ident == "_" {
                (*lifetime, self.2) = (self.0.clone(), true);
            }
        }

        // These have elision of their own.
        fn visit_type_fn_ptr_mut(&mut self, _: &mut syn::TypeFnPtr) {}

        fn visit_parenthesized_generic_arguments_mut(&mut self, _: &mut syn::ParenthesizedGenericArguments) {}
    }

    let mut setter = Setter(Lifetime::new(name, Span::call_site()), only_elided, false);
    setter.visit_type_mut(ty);
    setter.2
}

/// The type as it is written where only its twin or its shadow matters.
fn without_borrows(ty: &Type) -> Type {
    let mut ty = ty.clone();
    set_lifetimes(&mut ty, "'static", false);
    ty
}

/// `bodies` is `None` if the function was refused. The forms are still declared, so that callers
/// see no further errors.
pub(crate) fn emit(signature: &Signature, options: &Options, bodies: Option<&Bodies>) -> TokenStream {
    let (function, emitter) = (signature.function, Emitter::new(signature, options));
    let (visibility, span) = (&function.vis, Span::call_site());
    let name = options.name.as_ref().unwrap_or(&function.sig.ident);
    let (sweeps, forms, runtime) = (emitter.sweeps(bodies), emitter.forms(bodies), runtime(span));
    let source = options.source.then(|| {
        let text = crate::format(&quote!(impl #name { #sweeps #forms }));
        code!(span=>
            /// The generated code, formatted.
            pub const SOURCE: &'static str = #text;
        )
    });
    let plans = bodies.filter(|_| options.plans).map(|Bodies { plans, .. }| {
        code!(span=>
        /// What the adjoint of each parallel loop does with the arrays that it shares, and why.
        pub const PLANS: &'static str = #plans;
        )
    });
    let own = &function.sig.ident;
    let confirm = (!emitter.is_generic()).then(|| code!(span=> #runtime::confirm_callee(__called, &#own);));
    let doc = format!(" The derivatives of [`{}()`].", function.sig.ident.unraw());
    code!(span=>
        #[doc = #doc]
        #[allow(non_camel_case_types, dead_code, unreachable_pub, missing_copy_implementations, missing_debug_implementations, clippy::all, clippy::pedantic, clippy::restriction)]
        #visibility enum #name {}

        #[automatically_derived]
        #[allow(warnings, unused, nonstandard_style, deprecated, unreachable_pub, unused_qualifications, unused_results, trivial_casts, trivial_numeric_casts, unconditional_panic)]
        #[allow(clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
        impl #name {
            #[doc(hidden)]
            pub const __KIND: #runtime::fallback::Annotated = #runtime::fallback::Annotated;
            #[doc(hidden)]
            #[inline(always)]
            #[track_caller]
            pub fn __is<Called>(__called: &Called) -> bool { #confirm true }
            #sweeps
            #forms
            #source
            #plans
        }
    )
}

impl<'s> Emitter<'s> {
    fn new(signature: &'s Signature<'s>, options: &'s Options) -> Self {
        let generics = &signature.function.sig.generics;
        let mut parameter_types: Vec<_> =
            signature.parameters.iter().map(|parameter| parameter.written.clone()).collect();
        let mut result_type = signature.result.cloned().unwrap_or_else(|| syn::parse_quote!(()));
        let mut declared_generics = TokenStream::new();
        // The shadows are references too, so elision would no longer know which one is meant.
        let named = generics.lifetimes().next().map(|param| param.lifetime.to_string());
        if set_lifetimes(&mut result_type.clone(), "'_", true) {
            let is_elided =
                parameter_types.iter_mut().fold(false, |found, ty| set_lifetimes(ty, "'__input", true) | found);
            set_lifetimes(
                &mut result_type,
                if is_elided { "'__input" } else { named.as_deref().unwrap_or("'static") },
                true,
            );
            let input = Lifetime::new("'__input", Span::call_site());
            declared_generics.extend(is_elided.then(|| quote!(#input,)));
        }
        let mut passed_generics = TokenStream::new();
        for param in &generics.params {
            declared_generics.extend(quote!(#param,));
            if let GenericParam::Type(syn::TypeParam { ident, .. })
            | GenericParam::Const(syn::ConstParam { ident, .. }) = param
            {
                passed_generics.extend(quote!(#ident,));
            }
        }
        let predicates = generics
            .where_clause
            .iter()
            .flat_map(|clause| &clause.predicates)
            .map(|predicate| quote!(#predicate,))
            .collect();
        let names = Names::for_function(signature.function);
        Self { signature, options, names, parameter_types, result_type, declared_generics, passed_generics, predicates }
    }

    /// Whether the function has type or const parameters, named or not.
    fn is_generic(&self) -> bool {
        let is_anonymous =
            |parameter: &Parameter| crate::signature::is_abstract(parameter.written, &Default::default());
        !self.passed_generics.is_empty() || self.signature.parameters.iter().any(is_anonymous)
    }

    fn parameters(&self) -> impl Iterator<Item = (&'s Parameter<'s>, &Type)> {
        self.signature.parameters.iter().zip(&self.parameter_types)
    }

    /// `alias<ty, mode>`, for one of the runtime's aliases. An error in it points at the user's type.
    fn of(alias: &str, ty: &Type, mode: &dyn ToTokens) -> TokenStream {
        let span = ty.span();
        let (runtime, alias, ty) = (runtime(span), Ident::new(alias, crate::ir::generated(span)), without_borrows(ty));
        code!(span=> #runtime::#alias<#ty, #mode>)
    }
}
