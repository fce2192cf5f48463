//! An `impl`: inherent, of an annotated trait, or of an operator.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{Error, Generics, Ident, ImplItem, ImplItemFn, ItemFn, ItemImpl, Type};

use super::{as_function, check_names, differentiate, has_usual_receiver, indexing, own_options};
use crate::attribute::{conditions, fingerprint};
use crate::declarations::Types;
use crate::emit::{self, Overload};
use crate::generics;
use crate::options::Options;
use crate::signature::{Home, Site};
use crate::ty::Ty;

/// Traits of other crates that need no derivative, or whose uses are refused where they would.
const LEFT_ALONE: [&str; 33] = [
    "AbsDiffEq",
    "AsMut",
    "AsRef",
    "Borrow",
    "Clone",
    "Copy",
    "Debug",
    "Default",
    "Deref",
    "DerefMut",
    "Deserialize",
    "Display",
    "Drop",
    "Eq",
    "Error",
    "FromIterator",
    "FromStr",
    "Hash",
    "IntoIterator",
    "Iterator",
    "LowerExp",
    "Not",
    "One",
    "Ord",
    "PartialEq",
    "PartialOrd",
    "RelativeEq",
    "Send",
    "Serialize",
    "Sync",
    "TryFrom",
    "UlpsEq",
    "Zero",
];

/// An `impl` whose functions have had their attributes taken off.
struct Block<'b> {
    syntax: &'b ItemImpl,
    functions: Vec<(&'b ImplItemFn, Options)>,
    types: Types,
}

pub(super) fn expand(mut syntax: ItemImpl, options: &Options, errors: &mut Vec<Error>) -> TokenStream {
    check_names(options, &syntax, errors);
    let mut own = Vec::new();
    for item in &mut syntax.items {
        if let ImplItem::Fn(function) = item {
            own.push(own_options(&mut function.attrs, options, errors));
        }
    }
    let functions =
        syntax.items.iter().filter_map(|item| if let ImplItem::Fn(function) = item { Some(function) } else { None });
    let functions: Vec<_> = functions.zip(own).collect();
    let mut places =
        functions.iter().map(|(function, _)| Types::around(fingerprint(&function.sig.ident, &function.block)));
    let types = places.find(Types::is_in_impl).unwrap_or_default().in_impl(&syntax, &options.floats, None);
    let block = Block { syntax: &syntax, functions, types };

    let of_trait = syntax.trait_.as_ref().and_then(|(path, _)| path.segments.last()).map(|last| last.ident.to_string());
    let generated = match (of_trait.as_deref(), &options.extends) {
        (None, Some(name)) => block.extension(name, errors),
        (None, None) => block.inherent(errors),
        (Some(name), _) if LEFT_ALONE.contains(&name) => TokenStream::new(),
        (Some("IndexMut"), _) => {
            indexing::refuse_stores(&syntax, errors);
            TokenStream::new()
        }
        (Some(name), _) if let Some(overload) = Overload::of_trait(name) => {
            block.functions.iter().filter_map(|function| block.keyed(function, overload, errors)).collect()
        }
        (Some(_), _) => return block.of_annotated_trait(errors),
    };
    let original = options.extends.is_none().then_some(&syntax);
    quote!(#original #generated)
}

impl Block<'_> {
    fn home(&self, site: Site) -> Home {
        site.home(&self.syntax.generics, Some(&self.syntax.self_ty), &self.types)
    }

    fn covered(&self, errors: &mut Vec<Error>) -> Vec<&(&ImplItemFn, Options)> {
        self.functions
            .iter()
            .filter(|(function, options)| !options.skip && has_usual_receiver(&function.sig, errors))
            .collect()
    }

    fn inherent(&self, errors: &mut Vec<Error>) -> TokenStream {
        let ((declared, _, predicates), own) = (self.syntax.generics.split_for_impl(), &self.syntax.self_ty);
        let (home, lints) = (self.home(Site::Inherent), emit::lints());
        let each = self.covered(errors).into_iter().filter_map(|(method, options)| {
            let function = as_function(&method.vis, &method.sig, Some(&method.block));
            let members = differentiate(&function, &home, options, true, errors, emit::members)?;
            let (members, conditions) =
                (members.iter().map(|member| member.defined(&method.vis)), conditions(&method.attrs));
            Some(quote!(#conditions #[automatically_derived] #lints impl #declared #own #predicates { #(#members)* }))
        });
        each.collect()
    }

    /// The function with the type itself in place of `Self`.
    fn without_self(&self, method: &ImplItemFn, own: &Type) -> Option<ItemFn> {
        let associated = self.syntax.items.iter().filter_map(|item| match item {
            ImplItem::Type(associated) => Some((associated.ident.clone(), associated.ty.clone())),
            _ => None,
        });
        let associated: Vec<_> = associated.collect();
        let replaced = |syntax: &dyn ToTokens| generics::without_self(syntax.to_token_stream(), own, &associated);
        let mut function = as_function(
            &method.vis,
            &syn::parse2(replaced(&method.sig)).ok()?,
            Some(&syn::parse2(replaced(&method.block)).ok()?),
        );
        if let Some(syn::FnArg::Typed(first)) = function.sig.inputs.first_mut() {
            first.ty = syn::parse2(replaced(&first.ty)).ok()?;
        }
        Some(function)
    }

    fn keyed(
        &self,
        (method, options): &(&ImplItemFn, Options),
        overload: Overload,
        errors: &mut Vec<Error>,
    ) -> Option<TokenStream> {
        // Bounds will mention these types, and cannot leave their lifetimes out.
        let (mut own, mut outer) = (Type::clone(&self.syntax.self_ty), self.syntax.generics.clone());
        let mut is_named = generics::set_lifetimes(&mut own, "'__operand", true);
        let mut function = self.without_self(method, &own).filter(|_| !options.skip)?;
        let inputs = function
            .sig
            .inputs
            .iter_mut()
            .filter_map(|input| if let syn::FnArg::Typed(input) = input { Some(&mut input.ty) } else { None });
        let output = if let syn::ReturnType::Type(_, ty) = &mut function.sig.output { Some(ty) } else { None };
        if !matches!(overload, Overload::Index) {
            inputs.chain(output).for_each(|ty| is_named |= generics::set_lifetimes(ty, "'__operand", true));
        }
        outer.params.extend(is_named.then(|| -> syn::GenericParam { syn::parse_quote!('__operand) }));
        function.sig.generics = generics::merged(&outer, &function.sig.generics);

        let (home, mut options) = (Site::Keyed.home(&Generics::default(), None, &self.types), options.clone());
        if let (Overload::Index, Some(syn::FnArg::Typed(key))) = (overload, function.sig.inputs.last()) {
            errors.extend(indexing::compare(method, self.syntax, &self.types));
            options.passive.push(if let syn::Pat::Ident(name) = &*key.pat {
                name.ident.clone()
            } else {
                format_ident!("parameter_2")
            });
        }
        let keyed = differentiate(&function, &home, &options, true, errors, |emitter| {
            emit::keyed(emitter, overload, &own, None)
        })?;
        let conditions = conditions(&method.attrs);
        Some(quote!(#conditions #keyed))
    }

    fn extension(&self, name: &Ident, errors: &mut Vec<Error>) -> TokenStream {
        let (home, own) = (self.home(Site::Extension), &self.syntax.self_ty);
        let (mut members, mut keyed) = (Vec::new(), TokenStream::new());
        for covered @ (method, options) in self.covered(errors) {
            if method.sig.receiver().is_none() {
                keyed.extend(self.keyed(covered, Overload::Function, errors));
            } else if let Some(function) = self.without_self(method, own) {
                members.extend(
                    differentiate(&function, &home, options, true, errors, emit::members).into_iter().flatten(),
                );
            }
        }
        let ((declared, passed, predicates), lints) = (self.syntax.generics.split_for_impl(), emit::lints());
        let (declarations, definitions) = (
            members.iter().map(emit::Member::declared),
            members.iter().map(|member| member.defined(&syn::Visibility::Inherited)),
        );
        quote! {
            #[doc(hidden)]
            #lints
            pub trait #name #declared #predicates { #(#declarations)* }
            #[automatically_derived]
            #lints
            impl #declared #name #passed for #own #predicates { #(#definitions)* }
            #keyed
        }
    }

    /// A call would run an inherent method of the same name, and find this one's derivative.
    fn check_unhidden(&self, method: &ImplItemFn) -> Option<Error> {
        let (name, own) = (&method.sig.ident, self.types.declared(&self.syntax.self_ty));
        self.types.method(&own, &name.to_string(), |other| !other.is_of_trait && other.options.is_none())?;
        let message = format!(
            "the type's own `{name}` hides this one, and has no derivative\nput `#[differentiate]` on its `impl`, or rename it"
        );
        Some(Error::new(name.span(), message))
    }

    /// rustc would refuse this too, but in terms of the sweeps' bounds.
    fn check_order(&self, method: &ImplItemFn, options: &Options, of_trait: &syn::Path) -> Option<Error> {
        let name = &method.sig.ident;
        let declared = self.types.method(&self.types.path(of_trait), &name.to_string(), |_| true)?.options?;
        let message = format!(
            "the trait gives `{name}` a second derivative, and this `impl` has none\nadd `hessian` to its `#[differentiate(..)]`"
        );
        (declared.hessian && !options.hessian).then(|| Error::new(name.span(), message))
    }

    fn of_annotated_trait(&self, errors: &mut Vec<Error>) -> TokenStream {
        let (mut syntax, own) = (self.syntax.clone(), &self.syntax.self_ty);
        let Some((path, _)) = &self.syntax.trait_ else { return TokenStream::new() };
        if matches!(crate::ty::ungrouped(own), Type::Slice(_) | Type::TraitObject(_) | Type::Reference(_)) {
            let message = "an annotated trait cannot be implemented for a slice, a reference or a `dyn`\nimplement it for the type that owns the values, or write a free function";
            errors.push(Error::new_spanned(own, message));
        }
        if let Ty::Named(named) = self.types.path(path)
            && let Some((_, item)) = self.types.declaration(&named)
            && let syn::Item::Trait(declared) = &*item
            && self.functions.iter().any(|(method, _)| {
                self.types
                    .method(&self.types.path(path), &method.sig.ident.to_string(), |function| function.is_plain)
                    .is_some()
            })
        {
            let message = format!(
                "the trait `{}` has no derivatives for this `impl` to give\nput `#[differentiate]` on it too",
                declared.ident
            );
            errors.push(Error::new_spanned(path, message));
            return syntax.into_token_stream();
        }
        let mut given = path.to_token_stream();
        for item in &self.syntax.items {
            match item {
                ImplItem::Type(associated) => associated.ty.to_tokens(&mut given),
                ImplItem::Macro(invocation) => errors.push(Error::new_spanned(invocation, "the functions that a macro writes here would have no derivatives\nput the whole annotated `impl` inside the macro")),
                _ => {}
            }
        }
        let known_to_trait = generics::arguments(&syntax.generics).filter(|name| generics::mentions(&given, name));
        let home = self.home(Site::TraitImpl(path.clone(), known_to_trait.cloned().collect()));

        let (mut added, mut keyed) = (emit::impl_marker(Some(self.syntax)), TokenStream::new());
        for (method, _) in self.functions.iter().filter(|(_, options)| options.skip) {
            added.extend(emit::skip_marker(&method.sig.ident, &method.attrs));
        }
        for (method, options) in self.covered(errors) {
            let (function, conditions) =
                (as_function(&method.vis, &method.sig, Some(&method.block)), conditions(&method.attrs));
            let emitted = differentiate(&function, &home, options, true, errors, |emitter| {
                (emit::members(emitter), emitter.impl_predicates())
            });
            let Some((members, predicates)) = emitted else { continue };
            errors.extend(self.check_unhidden(method));
            errors.extend(self.check_order(method, options, path));
            added.extend(
                members.iter().map(|member| member.defined(&method.vis)).map(|member| quote!(#conditions #member)),
            );
            syntax.generics.make_where_clause().predicates.extend(predicates);
            if method.sig.receiver().is_none() {
                keyed.extend(self.forwarder(method, options, path).map(|forwarder| quote!(#conditions #forwarder)));
            }
        }
        syntax.items.push(ImplItem::Verbatim(added));
        quote!(#syntax #keyed)
    }

    /// What lets `Type::function(..)` find the sweeps of a trait's function.
    fn forwarder(&self, method: &ImplItemFn, options: &Options, path: &syn::Path) -> Option<TokenStream> {
        let own = &self.syntax.self_ty;
        let mut function = self.without_self(method, own).filter(|function| function.sig.generics.params.is_empty())?;
        function.sig.generics = generics::merged(&self.syntax.generics, &function.sig.generics);
        let home = Site::TraitImpl(path.clone(), Vec::new()).home(&Generics::default(), None, &self.types);
        let emit =
            |emitter: &emit::Emitter| emit::keyed(emitter, Overload::Function, own, Some(quote!(<#own as #path>)));
        differentiate(&function, &home, options, false, &mut Vec::new(), emit)
    }
}
