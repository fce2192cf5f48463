//! An inline module, whose attribute goes to each item in it.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Error, Item, ItemMod};

use crate::attribute::is_ours;

pub(super) fn expand(mut module: ItemMod, options: &TokenStream, errors: &mut Vec<Error>) -> TokenStream {
    let Some((_, items)) = &mut module.content else {
        let message = "the attribute cannot see into a module's own file\nput `#[differentiate]` on the items there";
        errors.push(Error::new(module.ident.span(), message));
        return module.into_token_stream();
    };
    for item in items {
        let attributes = match item {
            Item::Fn(function) => &mut function.attrs,
            Item::Impl(block) => &mut block.attrs,
            Item::Trait(declaration) => &mut declaration.attrs,
            Item::Mod(inner) if inner.content.is_some() => &mut inner.attrs,
            _ => continue,
        };
        if attributes.iter().any(|attribute| {
            attribute.path().is_ident("test")
                || attribute.meta.to_token_stream().to_string().replace(' ', "") == "cfg(test)"
        }) {
            continue;
        }
        // The user's own path stays, or their import of it would be unused.
        let (path, own) = match attributes.extract_if(.., |attribute| is_ours(attribute)).last() {
            Some(own) => (own.path().to_token_stream(), own.meta.require_list().ok().map(|list| list.tokens.clone())),
            None => {
                let library = crate::emit::library(Span::call_site());
                (quote!(#library::differentiate), None)
            }
        };
        attributes.push(syn::parse_quote!(#[#path(__within(#options), #own)]));
    }
    module.into_token_stream()
}
