//! The methods that a type has from the traits of this crate.

use std::rc::Rc;

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::ToTokens;
use syn::Item;

use super::index::Entry;
use super::{Function, Scope, Types, is_inert};
use crate::attribute::is_ours;
use crate::generics;
use crate::ty::Ty;

/// The tokens with each of some names replaced.
pub(crate) fn substituted(tokens: TokenStream, replacements: &[(Ident, TokenStream)]) -> TokenStream {
    let each = tokens.into_iter().map(|token| match token {
        TokenTree::Group(group) => {
            TokenTree::from(Group::new(group.delimiter(), substituted(group.stream(), replacements))).into()
        }
        TokenTree::Ident(word) if let Some((_, new)) = replacements.iter().find(|(old, _)| *old == word) => new.clone(),
        other => TokenStream::from(other),
    });
    each.collect()
}

impl Types {
    /// Whether it is a struct or an enum of this crate.
    pub(crate) fn is_concrete(&self, ty: &Ty) -> bool {
        matches!(ty, Ty::Named(nominal) if self.declaration(nominal).is_some_and(|(_, item)| !matches!(*item, Item::Trait(_))))
    }

    /// The types that this crate gives a trait called `name`, by an `impl` that is not generic.
    pub(crate) fn implementors(name: &Ident) -> Vec<syn::Type> {
        let types = Self { home: name.span().local_file().and_then(|path| Scope::of_file(&path)), ..Self::default() };
        let (modules, text) = (types.modules(), name.to_string());
        let blocks =
            modules.iter().flat_map(|scope| &scope.module().impls).filter(|block| block.header.contains(&text));
        let each = blocks.filter_map(|block| match &*types.parse(&block.header)? {
            Item::Impl(block) if block.generics.params.is_empty() => {
                (block.trait_.as_ref()?.0.segments.last()?.ident == *name).then(|| (*block.self_ty).clone())
            }
            _ => None,
        });
        each.collect()
    }

    /// Whether it is a struct of this crate whose references can only be `'static`.
    pub(crate) fn borrows_nothing(&self, ty: &Ty) -> bool {
        let Ty::Named(nominal) = ty else { return false };
        self.declaration(nominal).is_some_and(|(_, item)| match &*item {
            Item::Struct(item) => {
                item.generics.lifetimes().next().is_none() && !nominal.arguments.iter().any(Ty::has_refs)
            }
            _ => false,
        })
    }

    /// Whether a call of `name` on a `receiver` finds a method of one of the crate's traits although the type has one
    /// of its own, because the trait's takes `self` in a way that rustc tries earlier.
    pub(crate) fn trait_method_comes_first(&self, receiver: &Ty, name: &str) -> bool {
        let borrow = |function: &Function| {
            function.syntax.sig.receiver().map(|receiver| match &receiver.kind {
                syn::ReceiverKind::Reference(_, _, mutability) => Some(mutability.is_some()),
                _ => None,
            })
        };
        let given = if let Ty::Ref { mutable, .. } = receiver { Some(*mutable) } else { None };
        let turn = |function: &Function| borrow(function).map(|borrow| (borrow != given, borrow));
        let Some(own) = self.method(receiver, name, |it| !it.is_of_trait).and_then(|it| turn(&it)) else {
            return false;
        };
        self.method(receiver, name, |it| it.as_declared().is_some() && turn(it).is_some_and(|turn| turn < own))
            .is_some()
    }

    /// The method `name` as the trait of the `impl` that is `header` declares it. `self` has the names of that `impl`.
    fn in_trait(&self, header: &Item, name: &str) -> Option<Function> {
        let Item::Impl(block) = header else { return None };
        self.method(&self.path(&block.trait_.as_ref()?.0), name, |_| true)
    }

    /// The default of a method that an `impl` leaves out, as if that had it.
    pub(super) fn provided(&self, header: &Rc<Item>, name: &str) -> Option<Function> {
        let Item::Impl(block) = &**header else { return None };
        let Ty::Named(of_trait) = self.path(&block.trait_.as_ref()?.0) else { return None };
        let (scope, _) = self.declaration(&of_trait).filter(|(scope, _)| Some(*scope) == self.scope.as_ref())?;
        let entry = scope.module().impls.iter().find(|own| own.owner == of_trait.name)?.functions.get(name)?;
        let declared =
            self.in_trait(header, name).filter(|_| matches!(entry, Entry::Item(text) if !text.ends_with(';')))?;
        let Item::Trait(declaration) = &**declared.header.as_ref()? else { return None };
        let arguments = match &block.trait_.as_ref()?.0.segments.last()?.arguments {
            syn::PathArguments::AngleBracketed(written) => {
                Vec::from_iter(written.args.iter().map(ToTokens::to_token_stream))
            }
            _ => Vec::new(),
        };
        // A macro may write the method after all, or rewrite the default.
        let has_macros = block.items.iter().any(|item| matches!(item, syn::ImplItem::Macro(_)))
            || !declaration.attrs.iter().all(|attribute| is_ours(attribute) || is_inert(attribute));
        let is_simple = !has_macros
            && arguments.len() == declaration.generics.params.len()
            && declaration.generics.lifetimes().next().is_none();
        let replacements: Vec<_> = generics::arguments(&declaration.generics).cloned().zip(arguments).collect();
        let syntax =
            syn::parse2(substituted(declared.syntax.to_token_stream(), &replacements)).ok().filter(|_| is_simple)?;
        let function = Self::described(syntax, &declaration.attrs, self.clone(), true);
        Some(Function { header: Some(header.clone()), is_provided: true, ..function })
    }
}

impl Function {
    /// The signature that its trait gives it.
    pub(crate) fn as_declared(&self) -> Option<syn::Signature> {
        Some(self.types.in_trait(self.header.as_ref()?, &self.syntax.sig.ident.to_string())?.syntax.sig)
    }
}
