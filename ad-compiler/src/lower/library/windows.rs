//! A closure that only indexes a window by literals takes those elements instead, each from a view
//! that is shifted by its index.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, format_ident};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprClosure, Ident, Lit, Pat};

use crate::ir::generated;
use crate::lower::expr::bare;

struct Elements<'w> {
    window: &'w Ident,
    /// Each index that is used, and the parameter for that element.
    found: Vec<(Vec<usize>, Ident)>,
}

fn literal(expr: &Expr) -> Option<usize> {
    if let Expr::Lit(syn::ExprLit { lit: Lit::Int(integer), .. }) = bare(expr) {
        integer.base10_parse().ok()
    } else {
        None
    }
}

impl VisitMut for Elements<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let index = match expr {
            Expr::Index(index) if matches!(bare(&index.expr), Expr::Path(path) if path.path.is_ident(self.window)) => {
                match bare(&index.index) {
                    Expr::Array(syn::ExprArray { elems, .. }) | Expr::Tuple(syn::ExprTuple { elems, .. }) => {
                        elems.iter().map(literal).collect()
                    }
                    only => literal(only).map(|only| vec![only]),
                }
            }
            _ => None,
        };
        let Some(index) = index else { return visit_mut::visit_expr_mut(self, expr) };
        let name = format_ident!(
            "__{}_{}",
            self.window,
            Vec::from_iter(index.iter().map(usize::to_string)).join("_"),
            span = generated(self.window.span())
        );
        *expr = syn::parse_quote!((*#name));
        if !self.found.iter().any(|(known, _)| *known == index) {
            self.found.push((index, name));
        }
    }
}

/// Whether the name is anywhere in the tokens, even in a format string.
fn appears(name: &Ident, tokens: TokenStream) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Group(group) => appears(name, group.stream()),
        TokenTree::Ident(word) => word == *name,
        other => other.to_string().contains(&format!("{{{name}")),
    })
}

/// Replaces the closure's parameter at `position`, and returns the index for each of the new ones.
/// The first takes its place and the others come last.
pub(super) fn by_elements(closure: &mut ExprClosure, position: usize) -> Option<Vec<Vec<usize>>> {
    let Pat::Ident(syn::PatIdent { ident: window, subpat: None, .. }) = closure.inputs.get(position)?.clone() else {
        return None;
    };
    let mut elements = Elements { window: &window, found: Vec::new() };
    elements.visit_expr_mut(&mut closure.body);
    let (indices, names): (Vec<_>, Vec<_>) = elements.found.into_iter().unzip();
    let mut names = names.iter().map(|name| -> Pat { syn::parse_quote!(#name) });
    closure.inputs[position] = names.next().filter(|_| !appears(&window, closure.body.to_token_stream()))?;
    closure.inputs.extend(names);
    Some(indices)
}
