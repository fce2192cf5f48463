//! The types and the values of the crate's constants.

use syn::{BinOp, Expr, Item, Type};

use super::scope::{Namespace, Resolved};
use super::{Types, names, owner_of};
use crate::ty::Ty;

/// The most constants that are followed, one inside another. Each may name several.
const DEEPEST_CONSTANT: usize = 4;

impl Types {
    /// The type of the constant that a path names.
    pub(crate) fn constant(&self, path: &syn::Path) -> Ty {
        if let Some(known) = path.get_ident().and_then(|name| self.parameters.get(&name.to_string())) {
            return if known.is_number() { known.clone() } else { Ty::Unknown };
        }
        self.declared_constant(path).map(|(types, ty, _)| types.declared(&ty)).unwrap_or_default()
    }

    /// The type and the value of a constant, and the meaning of the names in them.
    pub(super) fn declared_constant(&self, path: &syn::Path) -> Option<(Self, Type, Expr)> {
        if let Some(Resolved::Item(scope, text)) = self.resolve(&names(path), Namespace::Values)
            && let Some(Item::Const(constant)) = self.parse(&text).as_deref()
        {
            return Some((self.within(&scope), Type::clone(&constant.ty), Expr::clone(&constant.expr)));
        }
        let (owner, name) = (self.path(&owner_of(path)?), &path.segments.last()?.ident);
        let mut found = self.impls(&owner, &owner).into_iter().filter_map(|(header, types, _)| {
            let Item::Impl(block) = &*header else { return None };
            block.items.iter().find_map(|item| match item {
                syn::ImplItem::Const(own) if own.ident == *name => {
                    Some((types.clone(), own.ty.clone(), own.expr.clone()))
                }
                _ => None,
            })
        });
        // Impls for other arguments of the type may each have one.
        found.next().filter(|_| found.next().is_none())
    }

    /// The value of arithmetic on integer literals and constants. Nothing confirms it.
    pub(crate) fn integer(&self, expr: &Expr) -> Option<i64> {
        match expr {
            Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(literal), .. }) => literal.base10_parse().ok(),
            Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Cast(syn::ExprCast { expr, .. }) => self.integer(expr),
            Expr::Unary(syn::ExprUnary { op: syn::UnOp::Neg(_), expr, .. }) => self.integer(expr)?.checked_neg(),
            Expr::Binary(binary) => {
                let apply = match binary.op {
                    BinOp::Add(_) => i64::checked_add,
                    BinOp::Sub(_) => i64::checked_sub,
                    BinOp::Mul(_) => i64::checked_mul,
                    BinOp::Div(_) => i64::checked_div,
                    _ => return None,
                };
                apply(self.integer(&binary.left)?, self.integer(&binary.right)?)
            }
            Expr::Path(path)
                if path.qself.is_none() && self.depth < DEEPEST_CONSTANT && self.constant(&path.path) == Ty::Int =>
            {
                self.declared_constant(&path.path).and_then(|(types, _, value)| types.integer(&value))
            }
            _ => None,
        }
    }
}
