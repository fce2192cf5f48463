//! An `impl`: inherent, of an annotated trait, or of an operator.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{Error, Generics, Ident, ImplItem, ImplItemFn, ItemFn, ItemImpl, Type};

use super::{as_function, check_names, deref, differentiate, has_usual_receiver, indexing, own_options, pointers};
use crate::attribute::{conditions, fingerprint};
use crate::declarations::Types;
use crate::declarations::library::Dense;
use crate::emit::{self, Overload};
use crate::generics;
use crate::ir::code;
use crate::options::Options;
use crate::signature::{Home, Site};
use crate::ty::Ty;

/// Traits of other crates that need no derivative, or whose uses are refused where they would.
const LEFT_ALONE: [&str; 36] = [
    "AbsDiffEq",
    "AsMut",
    "AsRef",
    "BitAndAssign",
    "BitOrAssign",
    "BitXorAssign",
    "Borrow",
    "BorrowMut",
    "Copy",
    "Debug",
    "Default",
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
    "Shl",
    "Shr",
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
    let functions: Vec<_> = super::functions(&syntax).zip(own).collect();
    let mut places =
        functions.iter().map(|(function, _)| Types::around(fingerprint(&function.sig.ident, &function.block)));
    let (own, of_trait) = (&syntax.self_ty, syntax.trait_.as_ref().map(|(path, _)| path));
    let types = places.find(Types::is_in_impl).unwrap_or_else(|| Types::beside_any(quote!(#own #of_trait)));
    let types =
        types.in_impl(&syntax, &options.floats, None).among(functions.iter().map(|(function, _)| &function.sig.ident));
    let block = Block { syntax: &syntax, functions, types };

    let of_trait = of_trait.and_then(|path| path.segments.last()).map(|last| last.ident.to_string());
    let generated = match (of_trait.as_deref(), &options.extends) {
        (None, Some(name)) => block.extension(name, errors),
        (None, None) => block.inherent(errors),
        (Some(name), _) if LEFT_ALONE.contains(&name) => TokenStream::new(),
        (Some("IndexMut"), _) => {
            indexing::refuse_stores(&syntax, errors);
            indexing::vouch(&syntax)
        }
        (Some("Index"), _) => {
            let keyed = block.functions.iter().filter_map(|function| block.keyed(function, Overload::Index, errors));
            keyed.chain(indexing::ask(&syntax, &block.types)).collect()
        }
        (Some("Deref"), _) => deref::lead(&syntax, &block.types, errors),
        (Some("DerefMut"), _) => deref::vouch(&syntax),
        (Some("Clone"), _) => crate::derive::vouch_for_clone(&syntax, &block.types, errors),
        (Some(name), _) if let Some(overload) = Overload::of_trait(name) => {
            block.functions.iter().filter_map(|function| block.keyed(function, overload, errors)).collect()
        }
        (Some(_), _) if block.is_of_library() => TokenStream::new(),
        (Some(_), _) => return block.of_annotated_trait(errors),
    };
    let original = options.extends.is_none().then_some(&syntax);
    quote!(#original #generated)
}

fn function_of(method: &ImplItemFn) -> ItemFn {
    ItemFn { attrs: method.attrs.clone(), ..as_function(&method.vis, &method.sig, Some(&method.block)) }
}

impl Block<'_> {
    fn home(&self, site: Site) -> Home {
        site.home(&self.syntax.generics, Some(&self.syntax.self_ty), &self.types)
    }

    /// Whether its trait is known to come from a crate that annotates none.
    fn is_of_library(&self) -> bool {
        const CRATES: [&str; 9] =
            ["approx", "core", "num", "num_traits", "rand", "rand_distr", "rayon", "serde", "std"];
        let of_trait = self.syntax.trait_.as_ref().map(|(path, _)| self.types.path(path));
        matches!(of_trait, Some(Ty::Named(named)) if CRATES.iter().any(|name| named.is_of(name)))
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
            let function = function_of(method);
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
        Some(ItemFn { attrs: method.attrs.clone(), ..function })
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

    /// Has rustc do the same for an inherent method that the macro cannot read. No trait is in scope in the
    /// module, so the name finds that method, or else the constant.
    fn ask_unhidden(&self, method: &ImplItemFn) -> Option<TokenStream> {
        let (name, own) = (&method.sig.ident, &self.syntax.self_ty);
        let ty = self.types.declared(own);
        let is_seen = self.types.method(&ty, &name.to_string(), |other| !other.is_of_trait).is_some();
        let may_have_methods = matches!(&ty, Ty::Named(named) if !named.is_of("std")) && Dense::of(&ty).is_none();
        let is_simple =
            self.syntax.generics.params.is_empty() && !generics::set_lifetimes(&mut own.clone(), "'_", false);
        (may_have_methods && is_simple && !is_seen && method.sig.receiver().is_some()).then_some(())?;
        let (runtime, lints, how) = (emit::runtime(name.span()), emit::lints(), emit::beside("how", name, name.span()));
        Some(code!(name.span()=> #lints const _: () = {
            mod __apart {
                use #runtime::unseen::{Absent, Annotated as _, hiding};
                pub(super) trait Subject { type Is; }
                trait Fallback { const #name: Absent = Absent; const #how: Absent = Absent; }
                impl<T> Fallback for T {}
                fn __ask() {
                    hiding(&<<() as Subject>::Is>::#name, &<<() as Subject>::Is>::#how).__confirm();
                }
            }
            impl __apart::Subject for () { type Is = #own; }
        };))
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
        let passes_receiver = |options: &Options| {
            let receiver = Ident::new("self", proc_macro2::Span::call_site());
            !options.is_passive(&receiver) && options.wanted().is_none_or(|wanted| wanted.contains(&receiver))
        };
        if pointers::is_pointer(own) && self.functions.iter().all(|(_, options)| passes_receiver(options)) {
            errors.extend(self.functions.iter().filter_map(|(method, _)| pointers::check_forwarding(method)));
            syntax.items.push(ImplItem::Verbatim(emit::impl_marker(Some(self.syntax), false)));
            return syntax.into_token_stream();
        }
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

        // Only a type that borrows nothing can offer its sweeps to a `dyn`.
        let borrows = generics::set_lifetimes(&mut Type::clone(own), "'_", true);
        let (mut added, mut keyed) = (emit::impl_marker(Some(self.syntax), !borrows), TokenStream::new());
        for (method, _) in self.functions.iter().filter(|(_, options)| options.skip) {
            added.extend(emit::skip_marker(&method.sig.ident, &method.attrs));
        }
        for (method, options) in self.covered(errors) {
            let (function, conditions) = (function_of(method), conditions(&method.attrs));
            let emitted = differentiate(&function, &home, options, true, errors, |emitter| {
                (emit::members(emitter), emitter.impl_predicates())
            });
            let Some((members, predicates)) = emitted else { continue };
            errors.extend(self.check_unhidden(method));
            keyed.extend(self.ask_unhidden(method).map(|question| quote!(#conditions #question)));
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
