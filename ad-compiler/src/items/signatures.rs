//! Writes out what a signature leaves unnamed and generated code must name.

use quote::format_ident;
use syn::visit::Visit;
use syn::visit_mut::{self, VisitMut};
use syn::{Error, FnArg, GenericArgument, Item, ItemFn, PathArguments, Type, TypeParamBound};

use crate::declarations::Types;
use crate::declarations::library::versions;
use crate::generics::{self, ANONYMOUS};
use crate::signature::{Kind, Signature};
use crate::ty::Ty;

/// The struct or the enum of this crate that a path names.
pub(crate) fn declaration(types: &Types, path: &syn::TypePath) -> Option<syn::DeriveInput> {
    let is_parameter = types.is_type_parameter(&path.path.segments[0].ident.to_string());
    let Ty::Named(nominal) = types.path(&path.path) else { return None };
    match &*types.declaration(&nominal).filter(|_| path.qself.is_none() && !is_parameter)?.1 {
        Item::Struct(declared) => Some(declared.clone().into()),
        Item::Enum(declared) => Some(declared.clone().into()),
        _ => None,
    }
}

/// Turns `Grid` into `Grid<'_>`, if it is declared with a lifetime.
struct HiddenLifetimes<'t>(&'t Types);

impl VisitMut for HiddenLifetimes<'_> {
    fn visit_type_path_mut(&mut self, path: &mut syn::TypePath) {
        visit_mut::visit_type_path_mut(self, path);
        let (Some(declared), Some(last)) = (declaration(self.0, path), path.path.segments.last_mut()) else { return };
        let given = if let PathArguments::AngleBracketed(given) = &last.arguments {
            Vec::from_iter(&given.args)
        } else {
            Vec::new()
        };
        let hidden: Vec<_> =
            declared.generics.lifetimes().map(|_| syn::Lifetime::new("'_", last.ident.span())).collect();
        // An alias, and `Self`, have lifetimes of their own.
        if last.ident == declared.ident
            && !hidden.is_empty()
            && !matches!(given.first(), Some(GenericArgument::Lifetime(_)))
        {
            last.arguments = PathArguments::AngleBracketed(syn::parse_quote!(<#(#hidden,)* #(#given),*>));
        }
    }
}

/// Turns each `impl Trait` into a type parameter, which a bound can then name.
struct Anonymous(Vec<syn::TypeParam>);

impl VisitMut for Anonymous {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        crate::declarations::library::spell_array_reference(ty);
        visit_mut::visit_type_mut(self, ty);
        if let Type::ImplTrait(syn::TypeImplTrait { impl_token, bounds, .. }) = ty {
            let name = format_ident!("{ANONYMOUS}{}", self.0.len(), span = impl_token.span);
            let bounds =
                bounds.iter().filter(|bound| !matches!(bound, TypeParamBound::Lifetime(elided) if elided.ident == "_"));
            self.0.push(syn::parse_quote!(#name: #(#bounds)+*));
            *ty = syn::parse_quote!(#name);
        }
    }
}

/// The function, with all that done to its signature.
pub(super) fn spelt_out(signature: &Signature) -> ItemFn {
    let (mut function, mut anonymous) = (signature.function.clone(), Anonymous(Vec::new()));
    super::slices::spell_out(&mut function, &signature.parameters);
    HiddenLifetimes(&signature.types).visit_signature_mut(&mut function.sig);
    for (input, parameter) in function.sig.inputs.iter_mut().zip(&signature.parameters) {
        if let (FnArg::Typed(input), Kind::Data, true) = (input, &parameter.kind, parameter.has_twin) {
            anonymous.visit_type_mut(&mut input.ty);
        }
    }
    // The sweeps return another iterator than the function does.
    if let syn::ReturnType::Type(_, result) = &mut function.sig.output
        && let Some((item, is_parallel)) = signature.types.iterator_item(result)
        && !Ty::of(&item).is_inert()
    {
        **result = if is_parallel {
            let runtime = crate::emit::runtime(proc_macro2::Span::call_site());
            syn::parse_quote!(impl #runtime::IndexedParallelIterator<Item = #item>)
        } else {
            syn::parse_quote!(impl ::core::iter::DoubleEndedIterator<Item = #item> + ::core::iter::ExactSizeIterator)
        };
    }
    function.sig.generics.params.extend(anonymous.0.into_iter().map(syn::GenericParam::Type));
    function
}

/// The name of a type in `written` that is known to lack the derive.
pub(crate) fn underived(types: &Types, written: &Type) -> Option<syn::Ident> {
    struct Finder<'t>(&'t Types, Option<syn::Ident>);
    impl<'ast> Visit<'ast> for Finder<'_> {
        fn visit_type_path(&mut self, path: &'ast syn::TypePath) {
            let whole = self.0.declared(&Type::Path(path.clone()));
            match declaration(self.0, path) {
                Some(declared) if !self.0.has_twin(&whole) => _ = self.1.get_or_insert(declared.ident),
                // Any other type may have no use for its arguments' derivatives, as `Result` has none for its error's.
                None if matches!(whole, Ty::Vec(_) | Ty::Optional(_)) || whole.boxed().is_some() => {
                    crate::declarations::type_arguments(&path.path).take(1).for_each(|inner| self.visit_type(inner));
                }
                _ => {}
            }
        }
    }

    let mut finder = Finder(types, None);
    finder.visit_type(written);
    finder.1
}

/// Refuses each differentiated parameter that is known to lack the derive, or to be of another version of a
/// library. rustc would do so once for each of its many uses.
pub(super) fn refuse_underived(signature: &Signature) -> Vec<Error> {
    let each = signature.differentiated().filter(|input| matches!(input.kind, Kind::Data)).filter_map(|input| {

        if let Some(message) = versions::mismatch(&signature.types.of(input.written)) {
            return Some(Error::new_spanned(input.written, message));
        }
        let (name, own) = (&input.name, signature.home.own.as_ref().filter(|_| generics::mentions(input.written, "Self")));
        let name = if own.is_some() { "..".to_owned() } else { name.to_string() };
        let message = format!(
            "`{}` cannot carry a derivative\nadd `#[derive(Differentiable)]` to it, or if it needs none, write `#[differentiate(passive({name}))]`",
            underived(&signature.types, input.written)?
        );
        Some(Error::new_spanned(own.unwrap_or(input.written), message))
    });
    each.collect()
}
