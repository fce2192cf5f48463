//! Whether the seeds can be put in place before the function's last loop runs. They belong in the cells that
//! each output ends up with, which are other cells if a `Vec` in it grows or is replaced.
//!
//! For `&mut` parameters this goes by hints, and the adjoint checks afterwards that no cell has moved.

use std::collections::HashSet;

use super::Lowerer;
use crate::declarations::library::{Dense, Form};
use crate::ir::{Effect, Op, OperationKind, Program, Role, Shape, Step, Stmt, Target, Var, code};
use crate::signature::{Seeding, Signature, Site};
use crate::ty::Ty;

impl Lowerer<'_, '_> {
    /// Finds out how the seeds can be placed, and adds the statements that this takes.
    pub(super) fn place_seeds(&mut self, signature: &Signature) -> Seeding {
        match self.seed_parameters(signature) {
            seeding if signature.result_ty().is_flat() => seeding,
            Seeding::OnEntry if self.seed_result(signature).is_some() => Seeding::IntoResult,
            _ => Seeding::OnReturn,
        }
    }

    /// Seeds a result that is a `Vec` before the last loop, if that can only change its elements.
    fn seed_result(&mut self, signature: &Signature) -> Option<()> {
        let Ty::Vec(element) = self.types.of(signature.result?) else { return None };
        let is_plain = element.is_flat()
            || Dense::of(&element).is_some_and(|dense| dense.is_inline() && dense.element() == Ty::Float);
        let is_own =
            matches!(signature.home.site, Site::Free | Site::Inherent) && matches!(signature.result_ty(), Ty::Vec(_));
        // Other seeds would have reached the shadows by the time that this one is found to have the wrong length.
        let is_only = !signature.parameters.iter().any(|parameter| parameter.is_output());
        (is_plain && !element.is_inert() && is_own && is_only && !self.options.may_have_effects()).then_some(())?;
        let (Program { vars, body, slots, .. }, mut twin) = (&self.program, self.program.body.results[1]);
        let position = body.stmts.iter().rposition(|stmt| matches!(stmt.op, Op::Parallel { .. }))?;
        for stmt in body.stmts[position + 1..].iter().rev() {
            match stmt.op {
                Op::Copy | Op::Operation { kind: OperationKind::Pure, twins: 1, .. }
                    if stmt.outs[0] == twin && !slots.contains_key(&twin) =>
                {
                    twin = *stmt.args.last()?
                }
                _ if stmt.only_looks() => {}
                _ => (!stmt.any(&|stmt| stmt.outs.iter().chain(&stmt.args).any(|&var| vars.is_twin(var))))
                    .then_some(())?,
            }
        }
        let (span, made) =
            (body.stmts[position].span, body.stmts[..position].iter().find(|stmt| stmt.outs.contains(&twin))?);
        let cells = match slots.get(&twin) {
            // Through its address, the loop could get the `Vec` itself as an item.
            Some(slot) => {
                let keeps_address =
                    |stmt: &Stmt| stmt.args.contains(slot) && !matches!(stmt.op, Op::Address(Step::Elements { .. }));
                (!body.any(&keeps_address)).then(|| code!(span=> __ad::span(#slot)))?
            }
            None => {
                (matches!(made.op, Op::Plain(..)) && !vars[twin].mutable).then(|| code!(span=> #twin.elements()))?
            }
        };
        let seeding = Stmt::plain(span, [], Effect::Writes, code!(span=> __ad::seed_elements(__cx, #cells)));
        self.program.body.stmts.insert(position, seeding.shaped(Shape::Seeds));
        Some(())
    }

    fn seed_parameters(&mut self, signature: &Signature) -> Seeding {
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
        let (span, [old, new]) = (stmts[last].span, ["seeded", "reseeded"].map(|name| self.vars().helper(name)));
        let [find, find_again, follow, confirm] = [
            Stmt::plain(span, [old], Effect::Writes, code!(span=> __ad::span(#twin))),
            Stmt::plain(span, [new], Effect::Writes, code!(span=> __ad::span(#twin))),
            Stmt::plain(span, [], Effect::Writes, code!(span=> __ad::move_seeds(__cx, #old, #new))),
            Stmt::plain(span, [], Effect::Reads, code!(span=> __ad::confirm_seeded(#new, __ad::span(#twin)))),
        ]
        .map(|stmt| stmt.shaped(Shape::Seeds));
        let stmts = &mut self.program.body.stmts;
        stmts.splice(last + 1..last + 1, [find_again, follow]);
        stmts.insert(0, find);
        stmts.push(confirm);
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
