//! The variables that are `'static` references. A marked loop keeps any other reference as a copy of what it leads
//! to, which a step cannot store. These it keeps as they are, and rustc confirms that it may.

use std::collections::HashMap;

use syn::visit::{self, Visit};
use syn::{Expr, Pat, Type};

use crate::lower::expr::bare;
use crate::ty::ungrouped;

/// For each name, whether every variable of that name is one.
#[derive(Default)]
pub(in crate::lower) struct Statics(HashMap<String, bool>);

fn is_static(ty: &Type) -> bool {
    matches!(ungrouped(ty), Type::Reference(syn::TypeReference { lifetime: Some(lifetime), mutability: None, .. })
        if lifetime.ident == "static")
}

/// Whether it is a string literal, or a choice among some.
fn is_literal(expr: &Expr) -> bool {
    let ends_in_one =
        |block: &syn::Block| matches!(block.stmts.last(), Some(syn::Stmt::Expr(last, None)) if is_literal(last));
    match bare(expr) {
        Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(_), .. }) => true,
        Expr::Block(block) => ends_in_one(&block.block),
        Expr::If(branch) => {
            ends_in_one(&branch.then_branch) && branch.else_branch.as_ref().is_some_and(|(_, other)| is_literal(other))
        }
        Expr::Match(choice) => choice.arms.iter().all(|arm| is_literal(&arm.body)),
        _ => false,
    }
}

impl Statics {
    pub(in crate::lower) fn of(function: &syn::ItemFn) -> Self {
        let mut statics = Self::default();
        statics.visit_item_fn(function);
        statics
    }

    pub(super) fn note(&mut self, name: String, is_static: bool) {
        *self.0.entry(name).or_insert(true) &= is_static;
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.0.get(name) == Some(&true)
    }
}

impl Visit<'_> for Statics {
    fn visit_local(&mut self, local: &syn::Local) {
        match (&local.pat, &local.init) {
            // One that is `mut` may be given a shorter reference later.
            (Pat::Ident(variable), Some(init)) if variable.mutability.is_none() && is_literal(&init.expr) => {
                self.note(variable.ident.to_string(), true);
                self.visit_expr(&init.expr);
            }
            _ => visit::visit_local(self, local),
        }
    }

    fn visit_pat_type(&mut self, typed: &syn::PatType) {
        match &*typed.pat {
            Pat::Ident(variable) => self.note(variable.ident.to_string(), is_static(&typed.ty)),
            other => self.visit_pat(other),
        }
    }

    fn visit_pat_ident(&mut self, variable: &syn::PatIdent) {
        self.note(variable.ident.to_string(), false);
        visit::visit_pat_ident(self, variable);
    }
}
