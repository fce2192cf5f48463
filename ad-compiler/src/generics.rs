//! Type parameters: which stand for floats, closures or other differentiated values, and the bounds
//! that the forms add for them.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::visit::Visit;
use syn::visit_mut::VisitMut;
use syn::{
    GenericArgument, GenericParam, Generics, Ident, Lifetime, PathArguments, Type, TypeParamBound, WherePredicate,
};

use crate::quoting::regrouped;
use crate::ty::{Ty, ungrouped};

/// How the names begin of the type parameters that stand for an `impl Trait`.
pub(crate) const ANONYMOUS: &str = "__Impl";

/// Syntax without its spaces, for comparing.
pub(crate) fn text(syntax: &dyn ToTokens) -> String {
    syntax.to_token_stream().to_string().replace(char::is_whitespace, "")
}

/// The last segment of a trait's path.
pub(crate) fn trait_of(bound: &TypeParamBound) -> Option<&syn::PathSegment> {
    if let TypeParamBound::Trait(bound) = bound { bound.path.segments.last() } else { None }
}

pub(crate) fn is_float_bound(bound: &TypeParamBound) -> bool {
    let names = ["Float", "FloatCore", "Real", "RealField", "NdFloat", "GenericFloat"];
    trait_of(bound).is_some_and(|last| names.iter().any(|name| last.ident == name))
}

/// Each type that has bounds, as text, with all of them.
pub(crate) fn bounds(generics: &Generics) -> Vec<(String, Vec<&TypeParamBound>)> {
    let declared = generics.type_params().map(|param| (param.ident.to_string(), &param.bounds));
    let predicates =
        generics.where_clause.iter().flat_map(|clause| &clause.predicates).filter_map(|predicate| match predicate {
            WherePredicate::Type(predicate) => Some((text(&predicate.bounded_ty), &predicate.bounds)),
            _ => None,
        });
    let mut all: Vec<(String, Vec<_>)> = Vec::new();
    for (bounded, bounds) in declared.chain(predicates) {
        match all.iter_mut().find(|(known, _)| *known == bounded) {
            Some((_, known)) => known.extend(bounds),
            None => all.push((bounded, bounds.iter().collect())),
        }
    }
    all
}

/// The parameters of both, lifetimes first, and the predicates of both.
pub(crate) fn merged(outer: &Generics, inner: &Generics) -> Generics {
    let (lifetimes, others): (Vec<_>, Vec<_>) =
        outer.params.iter().chain(&inner.params).cloned().partition(|param| matches!(param, GenericParam::Lifetime(_)));
    let mut all = Generics { params: lifetimes.into_iter().chain(others).collect(), ..Generics::default() };
    for param in &mut all.params {
        match param {
            GenericParam::Type(param) => param.default = None,
            GenericParam::Const(param) => param.default = None,
            GenericParam::Lifetime(_) => {}
        }
    }
    all.make_where_clause().predicates.extend(predicates(outer).chain(predicates(inner)).cloned());
    all
}

pub(crate) fn predicates(generics: &Generics) -> impl Iterator<Item = &WherePredicate> {
    generics.where_clause.iter().flat_map(|clause| &clause.predicates)
}

/// The names of the type and const parameters.
pub(crate) fn arguments(generics: &Generics) -> impl Iterator<Item = &Ident> {
    generics.params.iter().filter_map(|param| match param {
        GenericParam::Type(syn::TypeParam { ident, .. }) | GenericParam::Const(syn::ConstParam { ident, .. }) => {
            Some(ident)
        }
        GenericParam::Lifetime(_) => None,
    })
}

pub(crate) fn mentions(syntax: &dyn ToTokens, name: &(impl ToString + ?Sized)) -> bool {
    fn search(tokens: TokenStream, name: &str) -> bool {
        tokens.into_iter().any(|token| match token {
            TokenTree::Ident(ident) => ident == name,
            TokenTree::Group(group) => search(group.stream(), name),
            _ => false,
        })
    }
    search(syntax.to_token_stream(), &name.to_string())
}

/// The bounds of what a parameter's type stands for, behind any reference or `Box`.
pub(crate) fn bounds_behind<'g>(ty: &'g Type, generics: &'g Generics) -> Vec<&'g TypeParamBound> {
    match ungrouped(ty) {
        Type::Reference(reference) => bounds_behind(&reference.elem, generics),
        Type::ImplTrait(syn::TypeImplTrait { bounds, .. }) | Type::TraitObject(syn::TypeTraitObject { bounds, .. }) => {
            bounds.iter().collect()
        }
        Type::Path(path)
            if let Some(last) = path.path.segments.last().filter(|last| last.ident == "Box")
                && let PathArguments::AngleBracketed(arguments) = &last.arguments
                && let Some(GenericArgument::Type(target)) = arguments.args.first() =>
        {
            bounds_behind(target, generics)
        }
        other => bounds(generics)
            .into_iter()
            .find(|(bounded, _)| *bounded == text(other))
            .map(|(_, all)| all)
            .unwrap_or_default(),
    }
}

/// The traits among those that say more than that it is plain data.
pub(crate) fn traits_behind<'g>(ty: &'g Type, generics: &'g Generics) -> impl Iterator<Item = &'g syn::PathSegment> {
    const MARKERS: [&str; 6] = ["Clone", "Copy", "Debug", "Send", "Sized", "Sync"];
    bounds_behind(ty, generics)
        .into_iter()
        .filter_map(trait_of)
        .filter(|last| !MARKERS.iter().any(|name| last.ident == name))
}

/// The type in `Trait<T>`.
pub(crate) fn argument_of(bound: &syn::PathSegment) -> Option<&Type> {
    let PathArguments::AngleBracketed(arguments) = &bound.arguments else { return None };
    if let GenericArgument::Type(ty) = arguments.args.first()? { Some(ty) } else { None }
}

/// The slice that a parameter lends, if it is only known to be `AsRef` of one that may hold floats.
pub(crate) fn lent_slice<'g>(ty: &'g Type, generics: &'g Generics) -> Option<&'g Type> {
    let [only] = Vec::from_iter(traits_behind(ty, generics))[..] else { return None };
    // The function itself must be able to take the slice.
    let may_be_unsized = bounds_behind(ty, generics).iter().any(|bound| text(bound) == "?Sized");
    let is_direct = !mentions(ty, "Box")
        && !mentions(ty, "dyn")
        && (may_be_unsized || !matches!(ungrouped(ty), Type::Reference(_)));
    argument_of(only).filter(|lent| {
        is_direct && only.ident == "AsRef" && matches!(Ty::of(lent), Ty::Slice(element) if !element.is_inert())
    })
}

/// The parameters and the result of a closure's type.
#[derive(Clone)]
pub(crate) struct Callable {
    pub(crate) inputs: Vec<Type>,
    pub(crate) output: Type,
}

impl Callable {
    fn new<'t>(inputs: impl IntoIterator<Item = &'t syn::NamedArg>, output: &syn::ReturnType) -> Self {
        let output = if let syn::ReturnType::Type(_, ty) = output { Type::clone(ty) } else { syn::parse_quote!(()) };
        Self { inputs: inputs.into_iter().map(|input| input.ty.clone()).collect(), output }
    }

    pub(crate) fn of_bound(bound: &TypeParamBound) -> Option<Self> {
        let PathArguments::Parenthesized(arguments) = &trait_of(bound)?.arguments else { return None };
        Some(Self::new(&arguments.inputs, &arguments.output))
    }

    pub(crate) fn of(ty: &Type, generics: &Generics) -> Option<Self> {
        match ungrouped(ty) {
            Type::FnPtr(pointer) => Some(Self::new(&pointer.inputs, &pointer.output)),
            _ => bounds_behind(ty, generics).into_iter().find_map(Self::of_bound),
        }
    }
}

/// The items of an iterator's type.
#[derive(Clone)]
pub(crate) struct Yielding {
    pub(crate) item: Type,
    pub(crate) is_parallel: bool,
    /// Whether it can be taken all at once: it is finite, or borrows nothing that it could change.
    pub(crate) is_eager: bool,
    pub(crate) is_clone: bool,
}

impl Yielding {
    pub(crate) fn of(ty: &Type, generics: &Generics) -> Option<Self> {
        let traits: Vec<_> = bounds_behind(ty, generics).into_iter().filter_map(trait_of).collect();
        let has = |ending: &str| traits.iter().any(|last| last.ident.to_string().ends_with(ending));
        let item = traits.iter().filter(|last| last.ident.to_string().ends_with("Iterator")).find_map(|last| {
            let PathArguments::AngleBracketed(arguments) = &last.arguments else { return None };
            arguments.args.iter().find_map(|argument| {
                if let GenericArgument::AssocType(item) = argument { Some(item.ty.clone()) } else { None }
            })
        })?;
        let (is_parallel, is_clone) = (has("ParallelIterator"), has("Clone"));
        Some(Self {
            item,
            is_parallel,
            is_clone,
            is_eager: is_parallel || is_clone || has("ExactSizeIterator") || has("DoubleEndedIterator"),
        })
    }
}

/// The type parameters in `types`, and paths from them such as `S::State`. Each comes with whether
/// its twin is part of a type that must be `'static`.
pub(crate) fn used_in<'t>(
    types: impl IntoIterator<Item = &'t Type>,
    is_parameter: &dyn Fn(&Ident) -> bool,
) -> Vec<(Type, bool)> {
    struct Finder<'f> {
        is_parameter: &'f dyn Fn(&Ident) -> bool,
        is_inside: bool,
        found: Vec<(Type, bool)>,
    }

    impl<'ast> Visit<'ast> for Finder<'_> {
        fn visit_type(&mut self, ty: &'ast Type) {
            let was_inside = self.is_inside;
            match ty {
                Type::Path(path) if path.qself.is_some() || (self.is_parameter)(&path.path.segments[0].ident) => {
                    let is_generic =
                        path.qself.as_ref().is_none_or(|qself| !used_in([&*qself.ty], self.is_parameter).is_empty());
                    match self.found.iter_mut().find(|(known, _)| text(known) == text(ty)) {
                        Some((_, is_inside)) => *is_inside |= was_inside,
                        None => self.found.extend(is_generic.then(|| (ty.clone(), was_inside))),
                    }
                }
                // The error of a `Result` carries no derivative, whatever it is.
                Type::Path(path) if matches!(Ty::of(ty), Ty::Optional(_) | Ty::Vec(_)) => {
                    if let Some(PathArguments::AngleBracketed(arguments)) =
                        path.path.segments.last().map(|last| &last.arguments)
                    {
                        arguments.args.first().into_iter().for_each(|payload| self.visit_generic_argument(payload));
                    }
                }
                Type::TraitObject(_) => {}
                _ => {
                    self.is_inside |= matches!(ty, Type::Path(_) | Type::Reference(_));
                    syn::visit::visit_type(self, ty);
                }
            }
            self.is_inside = was_inside;
        }

        fn visit_expr(&mut self, _: &'ast syn::Expr) {}
    }

    let mut finder = Finder { is_parameter, is_inside: false, found: Vec::new() };
    for ty in types {
        finder.visit_type(if let Type::Reference(reference) = ungrouped(ty) { &reference.elem } else { ty });
    }
    finder.found
}

/// Whether the type has an `impl Trait` in it, and whether it has a `dyn Trait`.
pub(crate) fn anonymous_parts(ty: &Type) -> (bool, bool) {
    (mentions(ty, "impl"), mentions(ty, "dyn"))
}

/// Whether a caller could lend a shadow for the type: it holds no object, and no view that writes.
pub(crate) fn has_shadow(ty: &Type) -> bool {
    match ungrouped(ty) {
        Type::Path(path) if let Ty::Optional(_) = Ty::of(ty) => {
            crate::declarations::type_arguments(&path.path).next().is_none_or(has_shadow)
        }
        _ => anonymous_parts(ty) == (false, false) && !text(ty).contains("ViewMut"),
    }
}

/// Replaces lifetimes: all of them, or just the elided ones. Returns whether there were any.
pub(crate) fn set_lifetimes(ty: &mut Type, name: &str, only_elided: bool) -> bool {
    struct Setter(Lifetime, bool, bool);

    impl VisitMut for Setter {
        fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
            reference.lifetime.get_or_insert_with(|| Lifetime::new("'_", reference.and_token.span));
            syn::visit_mut::visit_type_reference_mut(self, reference);
        }

        fn visit_path_segment_mut(&mut self, segment: &mut syn::PathSegment) {
            if let PathArguments::AngleBracketed(arguments) = &mut segment.arguments
                && crate::declarations::library::is_view(&segment.ident.to_string())
                && !matches!(arguments.args.first(), Some(GenericArgument::Lifetime(_)))
            {
                arguments.args.insert(0, GenericArgument::Lifetime(Lifetime::new("'_", segment.ident.span())));
            }
            syn::visit_mut::visit_path_segment_mut(self, segment);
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

    let mut setter = Setter(Lifetime::new(name, proc_macro2::Span::call_site()), only_elided, false);
    setter.visit_type_mut(ty);
    setter.2
}

/// The type as it is written where only its twin or its shadow matters.
pub(crate) fn without_borrows(ty: &Type) -> Type {
    let mut ty = ty.clone();
    set_lifetimes(&mut ty, "'static", false);
    ty
}

/// The tokens, with `own` in place of `Self` and each of `associated` in place of `Self::Name`.
pub(crate) fn without_self(tokens: TokenStream, own: &Type, associated: &[(Ident, Type)]) -> TokenStream {
    // With a turbofish, a path is also an expression and a pattern.
    let spelt = |ty: &Type, continues: bool| match ungrouped(ty).clone() {
        Type::Path(mut path) => {
            for segment in &mut path.path.segments {
                if let PathArguments::AngleBracketed(arguments) = &mut segment.arguments {
                    arguments.colon2_token.get_or_insert_default();
                }
            }
            path.into_token_stream()
        }
        other if continues => quote!(<#other>),
        other => other.into_token_stream(),
    };
    let tokens: Vec<_> = tokens.into_iter().collect();
    let continues = |at: usize| matches!(tokens.get(at), Some(TokenTree::Punct(colon)) if colon.as_char() == ':' && colon.spacing() == proc_macro2::Spacing::Joint);
    let (mut replaced, mut at) = (TokenStream::new(), 0);
    while let Some(token) = tokens.get(at) {
        at += 1;
        match token {
            TokenTree::Ident(ident) if ident == "Self" => {
                let name = tokens.get(at + 2).filter(|_| continues(at)).map(ToString::to_string);
                match associated.iter().find(|(known, _)| Some(known.to_string()) == name) {
                    Some((_, ty)) => {
                        at += 3;
                        replaced.extend(without_self(spelt(ty, continues(at)), own, &[]));
                    }
                    None => replaced.extend(spelt(own, continues(at))),
                }
            }
            TokenTree::Group(group) => {
                replaced.extend([regrouped(group, without_self(group.stream(), own, associated))]);
            }
            other => other.to_tokens(&mut replaced),
        }
    }
    replaced
}

/// The first lifetime that is written in the type.
pub(crate) fn first_lifetime(ty: &Type) -> Option<String> {
    struct Finder(Option<String>);

    impl<'ast> Visit<'ast> for Finder {
        fn visit_lifetime(&mut self, lifetime: &'ast Lifetime) {
            self.0.get_or_insert_with(|| lifetime.to_string());
        }
    }

    let mut finder = Finder(None);
    finder.visit_type(ty);
    finder.0
}
