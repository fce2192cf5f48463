//! Passing values from one segment to a later one, by computing them again or through a buffer.

use std::collections::BTreeSet;

use syn::{BinOp, Expr, ExprBinary};

use super::Lockstep;
use super::cut::{Cutter, Segment};
use crate::ir::{AccessKind, Effect, Op, Role, Shape, Stmt, Term, Var, code, free_variables};
use crate::ty::Ty;

const MOST_STEPS: usize = 6;

impl Cutter<'_> {
    /// The statements that give `stmts` what earlier segments have defined.
    pub(super) fn fetch(&mut self, stmts: &[Stmt]) -> Option<Vec<Stmt>> {
        let (mut fetches, mut fetched) = (Vec::new(), BTreeSet::new());
        for var in free_variables(stmts, &[]) {
            self.fetch_one(var, &mut fetches, &mut fetched)?;
        }
        Some(fetches)
    }

    fn fetch_one(&mut self, var: Var, fetches: &mut Vec<Stmt>, fetched: &mut BTreeSet<Var>) -> Option<()> {
        let known = if self.scope.varying.contains(&var) { &self.scope.defined } else { &self.scope.repeated };
        let Some(definition) = known.get(&var).filter(|_| fetched.insert(var)).cloned() else { return Some(()) };
        let is_buffered = self.scope.varying.contains(&var) && !self.is_cheap(&definition);
        if is_buffered && self.can_buffer(var, &definition) {
            let (span, lane, buffer) = (definition.span, self.frame.lane, self.buffer(var));
            self.cut
                .stores
                .insert((var, self.scope.givers.get(&var).copied().filter(|_| !self.changed.contains(&var))));
            fetches
                .push(Stmt::plain(span, [var], Effect::Derived, code!(span=> #buffer.get(#lane))).shaped(Shape::Lane));
            return Some(());
        }
        if is_buffered && !self.can_repeat(&definition) {
            return None;
        }
        definition.args.iter().try_for_each(|&arg| self.fetch_one(arg, fetches, fetched))?;
        fetches.push(definition);
        Some(())
    }

    /// Whether the statement gives the same in a later segment.
    fn can_repeat(&self, stmt: &Stmt) -> bool {
        let &[out] = &stmt.outs[..] else { return false };
        let is_pure = match stmt.op {
            Op::Plain(_, Effect::Derived | Effect::Pure, _) | Op::Copy => true,
            Op::Combine(ref terms) => terms[..] == [Term::Minus],
            Op::Address(step) => !step.follows_links(),
            // A `&mut` that an iterator hands out.
            Op::Plain(_, Effect::Reads, _) => {
                self.vars[out].ty.is_mutable_ref() && stmt.args.iter().all(|&arg| self.vars[arg].ty.is_frozen())
            }
            _ => false,
        };

        is_pure && !stmt.args.iter().chain([&out]).any(|var| self.changed.contains(var))
    }

    /// Whether it is better to repeat the statement: it makes an index that moves with the lanes, or
    /// what such an index leads to. LLVM can vectorise those only if it sees where they come from.
    fn is_cheap(&self, stmt: &Stmt) -> bool {
        let is_strided = |arg: &Var| !self.scope.varying.contains(arg) || self.cut.strides.of(*arg).is_some();
        let leads_somewhere = || matches!(self.vars[stmt.outs[0]].ty, Ty::Ref { .. });
        self.can_repeat(stmt)
            && match stmt.op {
                Op::Plain(_, _, Shape::Lane) | Op::Address(_) => true,
                // One buffer then serves the indices of a point's coordinates.
                Op::Plain(_, _, Shape::Sum) if stmt.args.iter().any(|&arg| self.vars.is_literal(arg)) => true,
                // One buffer then serves a derivative and its copies.
                Op::Copy | Op::Combine(_) if self.vars.is_derivative(stmt.outs[0]) => true,
                _ => {
                    self.cut.strides.of(stmt.outs[0]).is_some()
                        || leads_somewhere() && stmt.args.iter().all(is_strided)
                        || self.follows_from_index(stmt, 0)
                }
            }
    }

    /// Whether a few quick steps lead from the lane's index to this integer or slice, as to the bounds of a chunk.
    fn follows_from_index(&self, stmt: &Stmt, depth: usize) -> bool {
        let is_known = |arg: &Var| {
            !self.scope.varying.contains(arg)
                || self.cut.strides.of(*arg).is_some()
                || self.scope.defined.get(arg).is_some_and(|earlier| self.follows_from_index(earlier, depth + 1))
        };
        let is_quick = |expr| !matches!(expr, Expr::Binary(ExprBinary { op: BinOp::Div(_) | BinOp::Rem(_), .. }));
        depth < MOST_STEPS
            && self.can_repeat(stmt)
            && matches!(stmt.op, Op::Plain(_, Effect::Pure, shape) if shape != Shape::Element)
            && matches!(self.vars[stmt.outs[0]].ty, Ty::Int | Ty::Ref { mutable: false, .. })
            && stmt.expression().is_some_and(is_quick)
            && stmt.args.iter().all(is_known)
    }

    /// Whether a copy of the variable is still good when its segment has ended.
    fn can_buffer(&self, var: Var, definition: &Stmt) -> bool {
        let info = &self.vars[var];
        let is_outer = |arg: &Var| !self.scope.defined.contains_key(arg) && !self.scope.repeated.contains_key(arg);
        match (&info.role, &info.ty) {
            _ if info.is_local => false,
            // The user's `let x;` may get its value on some paths only.
            _ if matches!(definition.op, Op::Declare) && info.mutable => false,
            (Role::Value, Ty::Ref { mutable: false, .. }) => {
                let borrows_lane =
                    definition.access().is_some_and(|access| access.is_whole && access.kind != AccessKind::Read);
                matches!(definition.op, Op::Plain(_, Effect::Pure, _))
                    && definition.args.first().is_some_and(is_outer)
                    && !borrows_lane
            }
            (Role::Value, ty) => ty.is_number() || *ty == Ty::Bool,
            _ => self.is_copy(var),
        }
    }

    fn buffer(&mut self, var: Var) -> Var {
        *self.cut.buffers.entry(var).or_insert_with(|| {
            let (span, info) = (self.frame.span, &self.vars[var]);
            let is_small = info.ty.is_number() || matches!(info.ty, Ty::Bool | Ty::Ref { .. });
            let new = if is_small { code!(span=> new) } else { code!(span=> boxed) };
            let buffer = self.vars.lane_array(&format!("{}_lanes", info.name), Ty::Unknown);
            self.cut.declarations.push(Stmt::plain(
                span,
                [self.vars.mutable(buffer)],
                Effect::Writes,
                code!(span=> __ad::PerLane::<_, __D>::#new()),
            ));
            buffer
        })
    }
}

impl Segment {
    /// Its statements, and then those that put what later segments need in buffers.
    pub(super) fn with_stores(self, Lockstep { buffers, stores, .. }: &Lockstep, lane: Var) -> Vec<Stmt> {
        let span = self.stmts[0].span;
        let stores = self
            .gives
            .iter()
            .filter(|&&var| stores.contains(&(var, None)) || stores.contains(&(var, Some(self.number))))
            .filter_map(|var| Some((var, buffers.get(var)?)));
        let stores =
            stores.map(|(var, buffer)| Stmt::plain(span, [], Effect::Writes, code!(span=> #buffer.set(#lane, #var))));
        self.stmts.into_iter().chain(stores).collect()
    }
}
