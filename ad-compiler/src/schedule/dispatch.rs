//! Closures that are compiled once for each level of SIMD.

use std::collections::HashSet;

use proc_macro2::Span;

use super::Scheduler;
use crate::ir::{Op, Region, Role, Shape, Stmt, Var};
use crate::ty::Ty;

impl Scheduler<'_> {
    /// Compiles the task for each level of SIMD.
    pub(super) fn dispatch(&mut self, task: &mut Region, span: Span) {
        let mut inner =
            Region { results: std::mem::take(&mut task.results), ..Region::of(std::mem::take(&mut task.stmts)) };
        self.copy_captures(&mut inner, span);
        let results: Vec<_> =
            inner.results.iter().map(|&result| self.vars.like(result, self.vars[result].role.clone())).collect();
        task.stmts = vec![Stmt::new(span, results.clone(), Op::Dispatch, []).with(inner)];
        task.results = results;
    }

    /// Starts a closure by copying what it captures, since LLVM must otherwise assume that a store to a
    /// cell could change that.
    pub(super) fn copy_captures(&self, closure: &mut Region, span: Span) {
        let mut changed = HashSet::new();
        closure.walk(&mut |stmt| {
            changed.extend(stmt.target());
            changed.extend(
                stmt.args.first().filter(|_| matches!(stmt.op, Op::Plain(_, _, Shape::Write | Shape::AddAssign))),
            );
        });
        let is_copied = |&var: &Var| {
            let info = &self.vars[var];
            match (&info.role, &info.ty) {
                (Role::Literal(_), _) => false,
                (_, Ty::Ref { mutable, .. }) => !mutable || self.vars.is_twin(var),
                _ if changed.contains(&var) => false,
                (Role::Helper | Role::Adjoint, _) => true,
                (_, ty) => ty.is_number() || *ty == Ty::Bool,
            }
        };
        let copies = closure.free().into_iter().filter(is_copied).map(|var| Stmt::new(span, [var], Op::Copy, [var]));
        closure.stmts.splice(..0, copies);
    }
}
