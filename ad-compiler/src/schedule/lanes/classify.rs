//! What each statement of a body means for running it in lockstep.

use super::super::Strides;
use super::super::slice::arithmetic_of;
use super::cut::{Cuts, Cutter};
use crate::ir::{Effect, LoopKind, Op, OperationKind, Role, Shape, Step, Stmt, Var};
use crate::ty::Ty;

/// What all the lanes read in an inner loop.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pairs {
    /// Such as particles. Each field is one load for all the lanes, where lanes on the inner loop would shuffle.
    OfRecords,
    /// Arguments of `exp` or its kin, whose kernels a short loop would not fill.
    OfFloats,
}

impl Cutter<'_> {
    /// The variables of the loop's own that the statement may give a new value.
    pub(super) fn may_change(&self, stmt: &Stmt) -> Vec<Var> {
        let is_own = |var: &Var| self.changed.contains(var) && self.scope.defined.contains_key(var);
        match stmt.op {
            Op::Plain(_, Effect::Writes | Effect::Reads, _) | Op::Verbatim(_) | Op::Match(_) | Op::Call(_)
                if !self.is_read(stmt) =>
            {
                stmt.args.iter().copied().filter(is_own).collect()
            }
            _ => stmt.target().filter(is_own).into_iter().collect(),
        }
    }

    pub(super) fn is_read(&self, stmt: &Stmt) -> bool {
        matches!(stmt.op, Op::Plain(_, Effect::Reads, _)) && stmt.outs.iter().all(|&out| self.vars[out].ty.is_flat())
    }

    pub(super) fn uses_tape(&self, stmt: &Stmt) -> bool {
        match stmt.op {
            Op::Pull => !self.tapeless.contains(&stmt.args[0]),
            Op::Operation { kind, .. } => kind != OperationKind::Pure,
            _ => matches!(stmt.op, Op::Save | Op::Recall | Op::Call(_) | Op::Parallel { .. } | Op::Fork { .. }),
        }
    }

    /// Whether the statements around it may be moved: it brings no item into scope, and makes nothing
    /// that must last until the iteration ends, such as a lock's guard.
    pub(super) fn is_tame(&self, stmt: &Stmt) -> bool {
        let defines_copies = !stmt.outs.is_empty() && stmt.outs.iter().all(|&out| self.is_copy(out));
        match stmt.op {
            Op::Verbatim(_) => defines_copies,
            Op::Plain(_, Effect::Writes, Shape::Other) => defines_copies,
            Op::Declare => defines_copies || self.cuts == Cuts::None,
            _ => true,
        }
    }

    pub(super) fn is_copy(&self, var: Var) -> bool {
        let ty = &self.vars[var].ty;
        match self.vars[var].role {
            Role::Helper | Role::Adjoint => true,
            _ => ty.is_flat() || matches!(ty, Ty::Ref { mutable: false, .. }),
        }
    }

    pub(super) fn is_uniform(&self, stmt: &Stmt) -> bool {
        let is_pure = match stmt.op {
            Op::Plain(_, effect, _) => {
                effect < Effect::Writes && !stmt.outs.iter().any(|&out| self.vars[out].ty.has_mutable_refs())
            }
            Op::Math(_) | Op::Address(_) | Op::Combine(_) | Op::Zero | Op::Convert => true,
            Op::Copy => self.is_copy(stmt.outs[0]),
            // With an index that the lanes share, the column is one for what the loop does not change.
            Op::Put | Op::Get => !self.wide.contains(&stmt.args[0]),
            Op::Load => {
                self.vars.is_derivative(stmt.outs[0])
                    && !self.adds_to_common[usize::from(self.vars[stmt.outs[0]].is_tangent)]
            }
            _ => false,
        };
        is_pure
            && !stmt.args.iter().any(|arg| self.scope.varying.contains(arg))
            && !stmt.outs.iter().any(|out| self.changed.contains(out))
    }

    /// Whether the lanes should run an inner loop together. It then has no lanes of its own, so it must
    /// be a recurrence, or read memory in an order that suits the outer loop.
    pub(super) fn joins_lanes(&self, looping: &Stmt) -> bool {
        let Op::Loop { kind, .. } = looping.op else { return false };
        if self.cuts < Cuts::LoopsAndKernels
            || self.goes_along_rows(looping)
            || looping.is_open()
            || looping.args.iter().any(|bound| self.scope.varying.contains(bound))
        {
            return false;
        }
        let mut strides = self.cut.strides.clone();
        looping.walk(&mut |stmt| {
            strides.note(self.vars, stmt);
            if matches!(stmt.op, Op::Loop { .. }) && stmt.args.iter().all(|&bound| strides.of(bound) == Some(0)) {
                strides.note_uniform(stmt.regions[0].params[0]);
            }
        });
        let is_indexed = |stmt: &Stmt| matches!(stmt.op, Op::Address(Step::Index) | Op::Plain(_, _, Shape::Element));
        kind == LoopKind::Sequential
            || self.over_pairs(looping).is_some()
            || looping.any(&|stmt| is_indexed(stmt) && strides.of(stmt.args[1]) == Some(1))
    }

    /// Whether an inner loop reads consecutive elements of an array that it finds by the lane's index.
    fn goes_along_rows(&self, looping: &Stmt) -> bool {
        let body = &looping.regions[0];
        let (strides, inside) = (Strides::within_task(self.vars, body), body.defined());
        let is_row = |array: Var| inside.contains(&array) && strides.of(array) == Some(0);
        body.any(&|stmt| {
            matches!(stmt.op, Op::Plain(_, _, Shape::Element))
                && is_row(stmt.args[0])
                && strides.of(stmt.args[1]) == Some(1)
        })
    }

    /// Whether every lane reads the same elements in an inner loop, and gains by running it together.
    pub(super) fn over_pairs(&self, looping: &Stmt) -> Option<Pairs> {
        let (body, mut varying) = (&looping.regions[0], self.scope.varying.clone());
        let (strides, mut has_records, mut is_plain) = (Strides::within_task(self.vars, body), false, true);
        body.walk(&mut |stmt| {
            let varies = |arg: &Var| varying.contains(arg);
            let is_number = |var: &Var| {
                self.vars[*var].ty.is_number()
                    || self.vars[*var].ty == Ty::Bool
                    || self.changed.contains(var) && !self.vars[*var].ty.has_refs()
            };
            let is_indexed = matches!(stmt.op, Op::Plain(_, _, Shape::Element));
            let is_hint = stmt.outs.iter().any(|&out| matches!(self.vars[out].role, Role::Helper));
            is_plain &= (stmt.regions.is_empty() || matches!(stmt.op, Op::If))
                && !matches!(stmt.op, Op::Call(_) | Op::Operation { .. } | Op::Pull);
            if stmt.args.iter().any(varies) {
                is_plain &= is_hint || !is_indexed && stmt.args.iter().filter(|arg| varies(arg)).all(is_number);
                varying.extend(&stmt.outs);
            } else if stmt.args.iter().any(|&arg| strides.of(arg) != Some(0)) && matches!(stmt.op, Op::Plain(..)) {
                has_records |= is_indexed && strides.of(stmt.args[1]) != Some(1)
                    || !is_hint
                        && stmt
                            .outs
                            .iter()
                            .any(|&out| !self.vars[out].ty.peeled().is_number() && self.vars[out].ty != Ty::Bool);
            }
        });
        let is_at_top = self.body.stmts.iter().any(|stmt| stmt.outs.contains(&looping.args[1]))
            || !self.inside.contains(&looping.args[1]);
        let has_kernel = body.stmts.iter().any(|stmt| super::super::has_kernel(self.vars, stmt))
            && is_at_top
            && arithmetic_of(&self.body.stmts, looping.args[1]).is_some();
        let pairs = if has_records { Some(Pairs::OfRecords) } else { has_kernel.then_some(Pairs::OfFloats) };
        pairs.filter(|_| is_plain && matches!(looping.op, Op::Loop { kind: LoopKind::Independent, .. }))
    }

    pub(super) fn has_wide_column(&self, stmt: &Stmt) -> bool {
        !self.wide.is_empty() && stmt.any(&|stmt| stmt.args.iter().any(|arg| self.wide.contains(arg)))
    }

    /// Whether this loop alone writes and reads the column.
    pub(super) fn can_widen(&self, column: Var) -> bool {
        let is_access = |stmt: &Stmt| matches!(stmt.op, Op::Put | Op::Get) && !stmt.args[1..].contains(&column);
        !self.body.any(&|stmt| stmt.args.contains(&column) && !is_access(stmt))
    }
}
