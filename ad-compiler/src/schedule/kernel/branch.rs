//! Branches in a kernel. Both sides run for every lane, and a mask says whose results are kept.

use proc_macro2::Span;
use quote::quote;
use syn::{BinOp, Expr, UnOp};

use super::graph::{Array, Id, Node, group};
use super::statement::{Translator, Value};
use crate::ir::{Role, Stmt, Var, variable};

impl Translator<'_> {
    pub(super) fn branches(&mut self, stmt: &Stmt) -> Option<()> {
        let (outer, condition) = (self.mask, self.truth(stmt.args[0])?);
        let opposite = self.logic(quote!(!#condition), &[condition]);
        let mut is_whole = true;
        for (branch, own) in stmt.regions.iter().zip([condition, opposite]) {
            self.mask = Some(outer.map_or(own, |outer| self.logic(quote!(#outer & #own), &[outer, own])));
            is_whole = is_whole && branch.stmts.iter().all(|stmt| self.operation(stmt).is_some());
        }
        self.mask = outer;
        is_whole.then_some(())
    }

    /// `new` in the lanes that take the current branch, and `old` in the others.
    pub(super) fn masked(&mut self, new: Id, old: Id) -> Id {
        let Some(mask) = self.mask else { return new };
        let chosen = self.line(quote!(__ad::algebraic::Algebraic::select(#mask, #new, #old)), &[new, old]);
        self.graph.join(chosen, mask);
        chosen
    }

    /// Gives one of the lanes' variables a new value.
    pub(super) fn assign(&mut self, target: Var, new: Value) -> Option<()> {
        let value = match (self.mask, new) {
            (None, _) => new,
            (Some(mask), _) => match (self.value(target)?, new) {
                (Value::Unset, _) => new,
                (Value::Float(old), Value::Float(new)) => Value::Float(self.masked(new.id, old.id).into()),
                (Value::Truth(old), Value::Truth(new)) => {
                    Value::Truth(self.logic(quote!(#mask & #new | !#mask & #old), &[mask, new, old]))
                }
                _ => return None,
            },
        };
        self.values.insert(target, value);
        Some(())
    }

    /// An operation on masks alone, which says nothing of the type of any float.
    pub(super) fn logic(&mut self, tokens: proc_macro2::TokenStream, masks: &[Id]) -> Id {
        let id = self.graph.add(|_| Node::Line(tokens), &[]);
        masks.iter().for_each(|&mask| self.graph.join(id, mask));
        id
    }

    pub(super) fn truth(&mut self, var: Var) -> Option<Id> {
        if let Value::Truth(mask) = self.value(var)? { Some(mask) } else { None }
    }

    /// A `bool` that is the same in every lane.
    pub(super) fn uniform_truth(&mut self, var: Var) -> Value {
        let at = group();
        if let Role::Literal(tokens) = &self.vars[var].role {
            return Value::Truth(self.logic(quote!(#at.everywhere(#tokens)), &[]));
        }
        let flag = self.graph.add(|_| Node::Flag(var), &[]);
        Value::Truth(self.logic(quote!(__ad::algebraic::Algebraic::ne(#flag, #at.zero)), &[flag]))
    }

    pub(super) fn load_truth(&mut self, array: Array) -> Value {
        let (array, at) = (self.graph.add(|_| Node::Truths(array), &[]), group());
        Value::Truth(self.logic(quote!(#at.load_truths(#array)), &[array]))
    }

    /// Under a mask it stores for the other lanes too, so it is only for what the reverse of a branch reads.
    pub(super) fn store_truth(&mut self, array: Array, value: Id) {
        let array = self.graph.add(|_| Node::Truths(array), &[]);
        let store = self.graph.add(|_| Node::StoreTruths { array, value }, &[]);
        [array, value].into_iter().for_each(|other| self.graph.join(store, other));
    }

    pub(super) fn condition(&mut self, expr: &Expr) -> Option<Id> {
        match expr {
            _ if let Some(var) = variable(expr) => self.truth(var),
            Expr::Paren(paren) => self.condition(&paren.expr),
            Expr::Unary(syn::ExprUnary { op: UnOp::Not(_), expr, .. }) => {
                let mask = self.condition(expr)?;
                Some(self.logic(quote!(!#mask), &[mask]))
            }
            Expr::Binary(syn::ExprBinary {
                left,
                op: BinOp::Lt(_) | BinOp::Le(_) | BinOp::Eq(_) | BinOp::Ne(_),
                right,
                ..
            })
            | Expr::Binary(syn::ExprBinary { left: right, op: BinOp::Gt(_) | BinOp::Ge(_), right: left, .. }) => {
                let Expr::Binary(binary) = expr else { return None };
                let test = match binary.op {
                    BinOp::Lt(_) | BinOp::Gt(_) => "lt",
                    BinOp::Le(_) | BinOp::Ge(_) => "le",
                    BinOp::Eq(_) => "eq",
                    _ => "ne",
                };
                let (test, a, b) =
                    (syn::Ident::new(test, Span::mixed_site()), self.arithmetic(left)?, self.arithmetic(right)?);
                Some(self.line(quote!(__ad::algebraic::Algebraic::#test(#a, #b)), &[a, b]))
            }
            _ => None,
        }
    }
}
