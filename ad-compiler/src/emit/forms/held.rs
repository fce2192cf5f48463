//! Finds the outputs that every rank is sure to hold a copy of: those that a function fills by a collective call, and
//! then leaves alone. Whatever this misses is refused at run time, if its seeds could be meant either way.

use syn::visit::{self, Visit};
use syn::{Expr, Ident, Stmt};

use crate::declarations::effects::Reach;
use crate::emit::Emitter;
use crate::generics::mentions;
use crate::signature::Site;

/// The calls that give every rank the same floats in their last argument.
const COPYING: [&str; 3] = ["all_gather", "all_reduce_sum", "broadcast"];

/// What could keep a call from meaning what it seems to.
#[derive(Default)]
struct Doubts {
    may_return: bool,
    variables: Vec<Ident>,
}

impl Visit<'_> for Doubts {
    fn visit_expr(&mut self, expr: &Expr) {
        self.may_return |= matches!(expr, Expr::Return(_));
        visit::visit_expr(self, expr);
    }

    fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
        self.variables.push(pattern.ident.clone());
        visit::visit_pat_ident(self, pattern);
    }
}

/// The variable that `expr` is, or lends the whole of.
fn whole_variable(expr: &Expr) -> Option<&Ident> {
    match expr {
        Expr::Path(path) => path.path.get_ident(),
        Expr::Reference(syn::ExprReference { expr, .. })
        | Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), expr, .. }) => whole_variable(expr),
        _ => None,
    }
}

impl Emitter<'_> {
    /// Whether the `&mut` parameter `name` is such an output.
    pub(super) fn parameter_is_copy(&self, name: &Ident) -> bool {
        self.fills_last(&self.signature.function.block.stmts, name, true)
    }

    pub(super) fn result_is_copy(&self) -> bool {
        match &self.signature.function.block.stmts[..] {
            [before @ .., Stmt::Expr(Expr::Path(result), None)] => {
                result.path.get_ident().is_some_and(|name| self.fills_last(before, name, false))
            }
            _ => false,
        }
    }

    fn fills_last(&self, stmts: &[Stmt], name: &Ident, is_parameter: bool) -> bool {
        // An impl may replace a trait's default.
        let is_sought = self.options.has_effects() && !matches!(self.signature.home.site, Site::Trait(_));
        let last = stmts.iter().rfind(|stmt| is_sought && mentions(stmt, name));
        let Some(Stmt::Expr(Expr::Call(call), _)) = last else { return false };
        let Expr::Path(syn::ExprPath { path, .. }) = &*call.func else { return false };
        let (types, mut doubts) = (&self.signature.types, Doubts::default());
        stmts.iter().for_each(|stmt| doubts.visit_stmt(stmt));
        let is_hidden = |variable: &Ident| path.is_ident(variable) || is_parameter && variable == name;
        path.segments.last().is_some_and(|last| COPYING.iter().any(|copying| last.ident == copying))
            && call.args.last().and_then(whole_variable) == Some(name)
            && types.function(path).is_none()
            && self.options.callees.of_call(types, path) == Reach::Yes
            && !doubts.may_return
            && !doubts.variables.iter().any(is_hidden)
    }
}
