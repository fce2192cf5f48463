//! `x[i] = ..` finds its cell as `x[i]` does. That is right if `index_mut` only finds a place, and the
//! same one as `index`.

use std::collections::HashMap;

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::visit::Visit;
use syn::visit_mut::VisitMut;
use syn::{Error, Expr, FnArg, ImplItemFn, ItemImpl, Pat, Stmt, UnOp};

use super::{functions, implement, in_scope_of};
use crate::attribute::key;
use crate::declarations::{Function, Types};
use crate::generics;
use crate::ir::code;

/// Refuses an `impl IndexMut` that changes more than a flag.
pub(super) fn refuse_stores(block: &ItemImpl, errors: &mut Vec<Error>) {
    struct Stores<'e>(&'e mut Vec<Error>);
    impl<'ast> Visit<'ast> for Stores<'_> {
        fn visit_expr(&mut self, expr: &'ast Expr) {
            let target = match expr {
                Expr::Assign(assign) if !sets_flag(expr) => Some(&assign.left),
                Expr::Binary(binary) if crate::lower::compound(&binary.op).is_some() => Some(&binary.left),
                _ => None,
            };
            if let Some(target) = target.filter(|target| generics::mentions(target, "self")) {
                let message = "no derivative follows what `index_mut` changes\nmake it a method with another name";
                self.0.push(Error::new_spanned(target, message));
            }
            syn::visit::visit_expr(self, expr);
        }
    }
    Stores(errors).visit_item_impl(block);
}

fn sets_flag(expr: &Expr) -> bool {
    matches!(expr, Expr::Assign(assign) if matches!(&*assign.right, Expr::Lit(syn::ExprLit { lit: syn::Lit::Bool(_), .. })))
}

fn key_type(signature: &syn::Signature) -> Option<&syn::Type> {
    if let FnArg::Typed(key) = signature.inputs.last()? { Some(&key.ty) } else { None }
}

/// The `index_mut` that goes with `index`, if the macro can read it.
fn partner(index: &ImplItemFn, block: &ItemImpl, types: &Types) -> Option<Function> {
    let key = |signature: &syn::Signature| key_type(signature).map(|key| generics::text(key));
    let is_partner = |other: &Function| other.is_of_trait && key(&other.syntax.sig) == key(&index.sig);
    types.method(&types.declared(&block.self_ty), "index_mut", is_partner)
}

/// The type of the key of the block's function, and a number for what the function does.
fn summary(block: &ItemImpl) -> Option<(&ImplItemFn, &syn::Type, usize)> {
    let function = functions(block).next()?;
    Some((function, key_type(&function.sig)?, key(&gist(&function.sig, &function.block).join(" "))))
}

/// Has rustc compare an `impl Index` with any `IndexMut` that the macro cannot read.
pub(super) fn ask(block: &ItemImpl, types: &Types) -> Option<TokenStream> {
    let (index, key, gist) = summary(block).filter(|(index, ..)| partner(index, block, types).is_none())?;
    let check = code!(index.sig.ident.span()=> <__ad::unseen::Asked<Self, #key>>::any_index_mut_finds::<#gist>(););
    Some(in_scope_of(&block.generics, &block.self_ty, check))
}

/// Tells [`ask`] what an `impl IndexMut` does.
pub(super) fn vouch(block: &ItemImpl) -> TokenStream {
    let Some((function, key, gist)) = summary(block) else { return TokenStream::new() };
    implement(block, code!(function.sig.ident.span()=> __ad::unseen::FindsMutably<#key, #gist>), TokenStream::new())
}

/// Refuses `index` if its `index_mut`, with or without the attribute, reads otherwise.
pub(super) fn compare(index: &ImplItemFn, block: &ItemImpl, types: &Types) -> Option<Error> {
    let partner = partner(index, block, types)?.syntax;
    let message = "a derivative follows `x[i] = ..` to the place that `index` finds, and `index_mut` may find another\n\
                   write the two alike, but for `mut`, or make `index_mut` a method with another name";
    (gist(&index.sig, &index.block) != gist(&partner.sig, &partner.block))
        .then(|| Error::new(index.sig.ident.span(), message))
}

/// Marks in words how far each operation reaches, so that brackets tell no more.
struct Extents;

impl VisitMut for Extents {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        syn::visit_mut::visit_expr_mut(self, expr);
        match expr {
            Expr::Binary(_)
            | Expr::Cast(_)
            | Expr::Range(_)
            | Expr::Unary(syn::ExprUnary { op: UnOp::Neg(_) | UnOp::Not(_), .. }) => {
                *expr = Expr::Verbatim(quote!(__begin #expr __end))
            }
            Expr::Index(_) | Expr::Call(_) | Expr::MethodCall(_) => *expr = Expr::Verbatim(quote!(#expr __end)),
            _ => {}
        }
    }
}

/// The words of a body without `mut`, brackets, assertions and flags, and with each variable's definition for its name.
fn gist(signature: &syn::Signature, body: &syn::Block) -> Vec<String> {
    let (mut names, mut words) = (HashMap::new(), Vec::new());
    if let Some(FnArg::Typed(key)) = signature.inputs.last() {
        define(&key.pat, vec!["#key".to_owned()], &mut names);
    }
    let mut body = body.clone();
    Extents.visit_block_mut(&mut body);
    for stmt in &body.stmts {
        match stmt {
            Stmt::Macro(invocation) if generics::text(&invocation.mac.path).contains("assert") => {}
            Stmt::Expr(expr, _) if sets_flag(expr) => {}
            Stmt::Local(syn::Local { pat, init: Some(init), .. }) if init.diverge.is_none() => match (pat, &*init.expr)
            {
                (Pat::Tuple(parts), Expr::Tuple(values)) => {
                    let values: Vec<_> =
                        values.elems.iter().map(|value| spell(value.to_token_stream(), &names)).collect();
                    parts.elems.iter().zip(values).for_each(|(part, value)| define(part, value, &mut names));
                }
                (_, value) => define(pat, spell(value.to_token_stream(), &names), &mut names),
            },
            other => words.extend(spell(other.to_token_stream(), &names)),
        }
    }
    words
}

fn define(pattern: &Pat, value: Vec<String>, names: &mut HashMap<String, Vec<String>>) {
    let mut part = |pattern, words: &[String]| define(pattern, [&value, words].concat(), names);
    match pattern {
        Pat::Type(typed) => part(&typed.pat, &[]),
        Pat::Tuple(syn::PatTuple { elems, .. }) | Pat::TupleStruct(syn::PatTupleStruct { elems, .. }) => {
            elems.iter().enumerate().for_each(|(position, inner)| part(inner, &[".".to_owned(), position.to_string()]));
        }
        Pat::Slice(slice) => slice
            .elems
            .iter()
            .enumerate()
            .for_each(|(position, inner)| part(inner, &[position.to_string(), "__end".to_owned()])),
        Pat::Struct(fields) => {
            fields.fields.iter().for_each(|field| part(&field.pat, &[".".to_owned(), generics::text(&field.member)]))
        }
        Pat::Ident(name) => _ = names.insert(name.ident.to_string(), value),
        _ => {}
    }
}

fn spell(tokens: TokenStream, names: &HashMap<String, Vec<String>>) -> Vec<String> {
    let (mut words, mut tokens) = (Vec::<String>::new(), tokens.into_iter().peekable());
    while let Some(token) = tokens.next() {
        let text = token.to_string();
        match token {
            TokenTree::Group(group) => words.extend(spell(group.stream(), names)),
            // What is left of the macros only panics, perhaps in other words.
            TokenTree::Ident(_) if ["panic", "unreachable"].contains(&text.as_str()) => _ = tokens.nth(1),
            _ if ["mut", "&", ",", ";"].contains(&text.as_str()) || text.starts_with('"') => {}
            _ if !matches!(&words[..], [.., before, last] if last == "." && before != ".")
                && let Some(value) = names.get(&text) =>
            {
                words.extend_from_slice(value)
            }
            _ => words.push(text.replace("_mut", "").replace("mut_", "").replace("as_ref", "as").replace("Mut", "")),
        }
    }
    words
}
