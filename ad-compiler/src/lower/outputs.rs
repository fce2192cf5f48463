//! Whether the seeds of the `&mut` parameters can be put in place before the function runs. They belong in the
//! cells that each ends up with, which are other cells if a `Vec` in it grows or is replaced.
//!
//! This goes by hints. The form checks afterwards that no cell has moved.

use std::collections::HashSet;

use super::Lowerer;
use crate::declarations::library::{Dense, Form};
use crate::ir::{Effect, Op, OperationKind, Role, Shape, Stmt, Target, Var, code};
use crate::signature::{Seeding, Signature};
use crate::ty::Ty;

impl Lowerer<'_, '_> {
    /// Finds out how the seeds can be placed, and adds the statements that this takes.
    pub(super) fn place_seeds(&mut self, signature: &Signature) -> Seeding {
        let parameters = signature.parameters.iter().zip(&self.program.parameters);
        let outputs = parameters.filter(|(parameter, _)| parameter.is_output()).map(|(_, &operand)| operand);
        let movable: Vec<_> = outputs.filter(|output| self.may_lead_to_links(output.primal)).collect();
        let holders = self.holders(movable.iter().map(|output| output.primal).collect());
        let stmts = &self.program.body.stmts;
        let last = stmts.iter().rposition(|stmt| stmt.any(&|stmt| self.may_move_cells(stmt, &holders)));
        let (Some(last), Some(output)) = (last, movable.first()) else { return Seeding::OnEntry };
        // A `Vec` is often given its length just before the loop that fills it.
        let is_list = matches!(self.ty(output.primal).pointee(), Ty::Vec(element) if self.types.is_inline(element));
        let is_filled = stmts[last + 1..].iter().any(|stmt| stmt.any(&|stmt| matches!(stmt.op, Op::Parallel { .. })));
        let Some(twin) = output.twin.filter(|_| is_list && is_filled && movable.len() == 1) else {
            return Seeding::OnReturn;
        };
        let (span, seeded) = (stmts[last].span, self.vars().helper("seeded"));
        let [find, follow] = [
            Stmt::plain(span, [seeded], Effect::Writes, code!(span=> __ad::span(#twin))),
            Stmt::plain(span, [], Effect::Writes, code!(span=> __ad::move_seeds(__cx, #seeded, __ad::span(#twin)))),
        ];
        self.program.body.stmts.insert(last + 1, follow.shaped(Shape::Seeds));
        self.program.body.stmts.insert(0, find.shaped(Shape::Seeds));
        Seeding::Moved
    }

    /// Whether the address of some cells could be changed through it.
    fn may_lead_to_links(&self, var: Var) -> bool {
        let ty = self.ty(var);
        let is_fixed = |ty: &Ty| match ty {
            Ty::Slice(element) => self.types.is_inline(element),
            _ => self.types.is_inline(ty),
        };
        matches!(self.program.vars[var].role, Role::Value)
            && match &ty {
                // A loop's items are behind one of these.
                Ty::Ref { mutable: false, to } => **to == Ty::Other,
                Ty::Ref { to, .. } => !is_fixed(to),
                _ => match Dense::of(&ty) {
                    Some(view) if view.form == Form::View => false,
                    Some(view) if view.form == Form::ViewMut => !is_fixed(&view.element()),
                    _ => !is_fixed(&ty),
                },
            }
    }

    /// `holders`, and all the variables that may be made from them and lead to such addresses too.
    fn holders(&self, mut holders: HashSet<Var>) -> HashSet<Var> {
        let mut known = 0;
        while std::mem::replace(&mut known, holders.len()) < holders.len() {
            self.program.body.walk(&mut |stmt| {
                let results = stmt.regions.iter().flat_map(|region| &region.results);
                if is_handed(stmt, &holders) || results.into_iter().any(|result| holders.contains(result)) {
                    let params = stmt.regions.iter().flat_map(|region| &region.params);
                    let stores = !matches!(stmt.op, Op::Plain(_, Effect::Derived | Effect::Pure, _));
                    let changed = stmt.args.iter().filter(|_| stores);
                    let made = stmt.outs.iter().chain(params).chain(changed);
                    holders.extend(made.filter(|&&var| self.may_lead_to_links(var)));
                }
            });
        }
        holders
    }

    /// Whether the statement may give some part of an output other cells than it had.
    fn may_move_cells(&self, stmt: &Stmt, holders: &HashSet<Var>) -> bool {
        match &stmt.op {
            Op::Store => !self.types.is_inline(&self.ty(stmt.args[1])),
            Op::Call(_) => is_handed(stmt, holders),
            Op::Operation { kind: OperationKind::Mutating, twins, .. } => *twins > 1,
            Op::Plain(_, Effect::Writes, _) => stmt.args.iter().any(|&argument| self.program.vars.is_twin(argument)),
            _ => false,
        }
    }
}

/// Whether the statement gets one of `holders`, other than as the receiver of a method that takes `&self`.
fn is_handed(stmt: &Stmt, holders: &HashSet<Var>) -> bool {
    let Op::Call(callee) = &stmt.op else { return stmt.args.iter().any(|arg| holders.contains(arg)) };
    let (arguments, mentions) = stmt.args.split_at(callee.pulled.end);
    let lent = match &callee.target {
        Target::Method { receiver, .. } if !receiver.may_change && !receiver.may_move => receiver.root,
        _ => None,
    };
    let is_captured = callee.arguments.iter().any(crate::ir::Argument::is_sweep);
    arguments
        .iter()
        .chain(mentions.iter().filter(|&&var| is_captured || Some(var) != lent))
        .any(|var| holders.contains(var))
}
