//! What the attribute does to each kind of item.

mod conditions;
mod deref;
mod impls;
mod indexing;
mod literals;
mod macros;
mod modules;
mod pointers;
mod rules;
mod signatures;
mod slices;
mod traits;

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::{Attribute, Error, FnArg, Item, ItemFn, ReceiverKind};

use crate::attribute::{fingerprint, is_ours};
use crate::declarations::Types;
use crate::emit::{self, Emitter};
use crate::options::Options;
use crate::quoting::own_code;
use crate::signature::{Home, Signature, Site};
use crate::{limits, pipeline};
pub(crate) use conditions::deferred;
pub(crate) use signatures::{declaration, underived};

/// The item, and what is generated from it. The item stays even if it is refused, so that editors
/// and its callers keep working.
pub(crate) fn expand(given: TokenStream, mut tokens: TokenStream, errors: &mut Vec<Error>) -> TokenStream {
    let options = Options::parse(given.clone(), errors);
    let item = match limits::check_depth(&tokens).and_then(|()| syn::parse2(tokens.clone())) {
        Ok(item) if !options.skip => item,
        outcome => {
            errors.extend(outcome.err());
            return tokens;
        }
    };
    if !matches!(item, Item::Fn(_))
        && let Some(name) = &options.name
    {
        errors.push(Error::new(name.span(), "`name` is for one free function\nremove it"));
    }
    if !matches!(item, Item::Fn(_))
        && let Some(rule) = options.rule.any()
    {
        errors.push(Error::new_spanned(
            rule,
            "a rule is for one function\nput it in that function's own `#[differentiate(..)]`",
        ));
    }
    match item {
        Item::Fn(function) => tokens.extend(free_function(&function, &options, errors)),
        Item::Impl(block) => tokens = impls::expand(block, &options, errors),
        Item::Trait(declaration) => tokens = traits::expand(declaration, &options, errors),
        Item::Mod(module) => tokens = modules::expand(module, &given, errors),
        other => {
            let cure = match other {
                Item::Struct(_) | Item::Enum(_) => "write `#[derive(Differentiable)]` instead",
                _ => "remove it",
            };
            let what = "`#[differentiate]` goes on a function, an `impl`, a trait or an inline module";
            errors.push(Error::new(Span::call_site(), format!("{what}\n{cure}")));
        }
    }
    tokens
}

fn free_function(function: &ItemFn, options: &Options, errors: &mut Vec<Error>) -> Option<TokenStream> {
    let types = Types::around(fingerprint(&function.sig.ident, &function.block));
    if function.sig.receiver().is_some() || crate::generics::mentions(&function.sig, "Self") || types.is_in_impl() {
        let message = "this function is in an `impl` or a trait, whose functions are differentiated together\n\
            put `#[differentiate]` on that block, or move the function to an annotated `impl` of its own";
        errors.push(Error::new(function.sig.ident.span(), message));
        return None;
    }
    let home = Home { types, ..Home::default() };
    let is_generic = crate::generics::arguments(&function.sig.generics).next().is_some()
        || crate::generics::mentions(&function.sig.inputs, "impl");
    differentiate(function, &home, options, true, errors, |emitter| emit::free_function(emitter, is_generic))
}

/// Hands `emit` the function's derivatives, unless there are none to declare. They have no code if
/// the function has no body, or is refused, so that callers see no further errors.
fn differentiate<R>(
    function: &ItemFn,
    home: &Home,
    options: &Options,
    has_body: bool,
    errors: &mut Vec<Error>,
    emit: impl FnOnce(&Emitter) -> R,
) -> Option<R> {
    let mut function = function.clone();
    let mut text = fingerprint(&function.sig.ident, &function.block);
    conditions::apply(&mut function.block);
    literals::replace(&function.attrs, &mut function.block);
    if let Some(checks) = macros::write_out(&mut function, &home.types, errors) {
        function.block.stmts.insert(0, syn::Stmt::Item(checks));
        // Callers must not take the text in the file for this one.
        text = fingerprint(&function.sig.ident, &function.block);
    }
    let function = &function;
    let too_long = limits::check_tokens(&function.to_token_stream()).err();
    let has_rule = options.rule.any().is_some();
    let refusals = if has_rule {
        Vec::new()
    } else {
        too_long.map_or_else(|| limits::check_syntax(function), |error| vec![error])
    };
    let signature = if refusals.is_empty() { Signature::new(function, home, options) } else { Err(refusals) };
    let mut function = signatures::spelt_out(&signature.map_err(|refusals| errors.extend(refusals)).ok()?);
    crate::lower::respell(&home.types, &mut function);
    let signature = Signature::new(&function, home, options).map_err(|refusals| errors.extend(refusals)).ok()?;
    let underived = [signatures::refuse_underived(&signature), slices::refuse_conversions(&signature)].concat();
    if !underived.is_empty() {
        errors.extend(underived);
        return None;
    }
    if options.outer.is_some() && !signature.parameters.iter().any(|parameter| parameter.has_twin) {
        return None;
    }
    if let Err(error) = rules::check(&signature, has_body) {
        errors.push(error);
        let options = Options { rule: Default::default(), ..options.clone() };
        return Some(emit(&Emitter::new(&Signature { options: &options, ..signature }, None, text)));
    }
    let bodies = (has_body && !has_rule)
        .then(|| pipeline::bodies(&signature, options).map_err(|refusals| errors.extend(refusals)).ok());
    Some(emit(&Emitter::new(&signature, bodies.flatten().as_ref(), text)))
}

/// Takes a function's own attribute off it, and returns the options that it is differentiated with.
fn own_options(attributes: &mut Vec<Attribute>, outer: &Options, errors: &mut Vec<Error>) -> Options {
    let own = attributes.extract_if(.., |attribute| is_ours(attribute)).last();
    let own = own.map(|own| Options::of(&own, errors)).unwrap_or_default();
    if let Some(name) = &own.name {
        errors.push(Error::new(name.span(), "a method's forms are named after it\nremove `name`"));
    }
    own.within(outer)
}

/// A method as a function, whose first parameter is named `self`.
pub(crate) fn as_function(vis: &syn::Visibility, signature: &syn::Signature, body: Option<&syn::Block>) -> ItemFn {
    let mut sig = signature.clone();
    if let Some(input) = sig.inputs.first_mut()
        && let FnArg::Receiver(syn::Receiver { mutability, self_token, kind, .. }) = &*input
    {
        let own = syn::Ident::new("Self", self_token.span);
        let ty = match kind {
            ReceiverKind::Reference(and, lifetime, mutability) => syn::parse_quote!(#and #lifetime #mutability #own),
            ReceiverKind::Typed(_, ty) => ty.clone(),
            _ => syn::parse_quote!(#own),
        };
        let (mutability, ident) = (*mutability, syn::Ident::from(*self_token));
        let pat = syn::Pat::Ident(syn::PatIdent { attrs: Vec::new(), by_ref: None, mutability, ident, subpat: None });
        *input =
            FnArg::Typed(syn::PatType { attrs: Vec::new(), pat: Box::new(pat), colon_token: Default::default(), ty });
    }
    let block = Box::new(body.cloned().unwrap_or_else(|| syn::parse_quote!({})));
    ItemFn { attrs: Vec::new(), vis: vis.clone(), modifiers: Default::default(), sig, block }
}

/// Refuses a receiver such as `self: Box<Self>`, which no call could find the sweeps of.
fn has_usual_receiver(signature: &syn::Signature, errors: &mut Vec<Error>) -> bool {
    let Some(syn::Receiver { kind: ReceiverKind::Typed(_, ty), .. }) = signature.receiver() else { return true };
    let is_usual = crate::ty::last_name(ty).is_some_and(|name| name == "Self");
    if !is_usual {
        let message = "a method with this receiver cannot be differentiated\ntake `self`, `&self` or `&mut self`, or leave it out with `#[differentiate(skip)]`";
        errors.push(Error::new_spanned(ty, message));
    }
    is_usual
}

/// Reports a name in the options of an `impl` or a trait that nothing inside it has.
fn check_names(options: &Options, item: &dyn ToTokens, errors: &mut Vec<Error>) {
    for name in
        options.wrt.iter().flatten().chain(&options.passive).filter(|name| !crate::generics::mentions(item, name))
    {
        errors.push(Error::new(name.span(), format!("no function here has a parameter `{name}`\nremove it")));
    }
}

impl Site {
    fn home(self, generics: &syn::Generics, own: Option<&syn::Type>, types: &Types) -> Home {
        Home { site: self, generics: generics.clone(), own: own.cloned(), types: types.clone() }
    }
}

pub(crate) fn functions(block: &syn::ItemImpl) -> impl Iterator<Item = &syn::ImplItemFn> {
    block.items.iter().filter_map(|item| if let syn::ImplItem::Fn(function) = item { Some(function) } else { None })
}

/// Items that can name the runtime.
fn beside_runtime(items: TokenStream) -> TokenStream {
    let (runtime, lints) = (emit::runtime(Span::call_site()), emit::lints());
    own_code!(#lints const _: () = { use #runtime as __ad; #items };)
}

/// An `impl` of one of the runtime's traits, for the type that `block` is for.
pub(crate) fn implement(block: &syn::ItemImpl, of: TokenStream, items: TokenStream) -> TokenStream {
    let ((declared, _, predicates), own) = (block.generics.split_for_impl(), &block.self_ty);
    beside_runtime(own_code!(#[automatically_derived] impl #declared #of for #own #predicates { #items }))
}

/// Statements that rustc must accept, and that never run. In them `__this` is a reference to an `own`.
pub(crate) fn in_scope_of(generics: &syn::Generics, own: &syn::Type, checks: TokenStream) -> TokenStream {
    let (declared, _, predicates) = generics.split_for_impl();
    beside_runtime(own_code!(
        trait __Confirmed { fn __confirm(&self); }
        impl #declared __Confirmed for #own #predicates {
            fn __confirm(&self) { use __ad::unseen::Missing as _; let __this = self; #checks }
        }
    ))
}
