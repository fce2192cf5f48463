//! Fusing the sweeps. If the adjoint of all that an independent loop produces is known before the loop
//! runs, each iteration is reversed as soon as it has run, and nothing is saved.
//!
//! ```text
//! before;  loop { body };  after      becomes      before;  reverse of after;
//!                                                  loop { body; reverse of body };
//!                                                  after;  reverse of before
//! ```
//!
//! The same goes for a branch, a block or an `install` that ends in such a parallel loop.

use std::collections::HashSet;

use super::saves::Storage;
use super::{Swept, Transposer};
use crate::ir::{Effect, LoopKind, Op, OperationKind, Phase, Region, Shape, Stmt, Var, code, terms};
use crate::ty::Ty;

impl Transposer<'_> {
    /// Both sweeps of `stmts`, one after the other or, if `may_fuse`, interleaved.
    pub(super) fn frame(&mut self, mut stmts: Vec<Stmt>, seeds: &[(Var, Var)], may_fuse: bool) -> Vec<Stmt> {
        self.frames.push(Vec::new());
        let position = stmts.iter().rposition(|stmt| may_fuse && self.is_candidate(stmt));
        let all = match position.and_then(|position| self.clear_the_way(&mut stmts, position)) {
            Some(position) => self.fused(stmts, position, seeds),
            None => {
                let Swept { forward, reverse } = self.region(Region::of(stmts), Storage::InScope, seeds);
                [forward, reverse].concat()
            }
        };
        [self.frames.pop().unwrap_or_default(), all].concat()
    }

    /// Whether it is an independent loop, or something around a parallel one that can be fused.
    fn is_candidate(&self, stmt: &Stmt) -> bool {
        let fuses = |region: &Region| {
            let last = region.stmts.iter().rposition(|stmt| self.is_candidate(stmt));
            last.filter(|&last| has_tasks(&region.stmts[last]))
                .is_some_and(|last| self.clear_the_way(&mut region.stmts.clone(), last).is_some())
        };
        !stmt.is_open()
            && match stmt.op {
                Op::Parallel { .. } | Op::Loop { kind: LoopKind::Elementwise | LoopKind::Independent, .. } => true,
                Op::If | Op::Block(_) | Op::Install { .. } => {
                    has_tasks(stmt)
                        && !self.may_have_effects
                        && stmt.regions.iter().any(fuses)
                        && !stmt.regions.iter().flat_map(|region| &region.stmts).any(Stmt::is_open)
                }
                _ => false,
            }
    }

    /// Moves what does not depend on the loop at `position` ahead of it, if the reverse of the rest
    /// then needs nothing from the loop. Returns the loop's new position.
    fn clear_the_way(&self, stmts: &mut Vec<Stmt>, position: usize) -> Option<usize> {
        let (mut late, mut early): (HashSet<_>, _) = (stmts[position].outs.iter().copied().collect(), Vec::new());
        stmts[position].walk(&mut |stmt| late.extend(stmt.target()));
        // A branch may also give a value to a variable that was declared without one.
        late.extend(
            stmts
                .iter()
                .filter(|stmt| matches!(stmt.op, Op::Declare))
                .flat_map(|stmt| &stmt.outs)
                .filter(|_| !is_loop(&stmts[position])),
        );
        let is_chunked = is_loop(&stmts[position])
            && stmts[position].any(&|stmt| matches!(stmt.op, Op::Loop { kind: LoopKind::Chunk, .. }))
            && !stmts[position].any(&|stmt| matches!(stmt.op, Op::Loop { kind: LoopKind::Elementwise, .. }));
        for (offset, stmt) in stmts.iter().enumerate().skip(position + 1) {
            let is_early = |vars: &[Var]| !vars.iter().any(|var| late.contains(var));
            let is_value = match stmt.op {
                Op::Combine(_) | Op::Copy => self.vars[stmt.outs[0]].is_tangent,
                _ => matches!(stmt.op, Op::Plain(_, Effect::Derived | Effect::Pure, _) | Op::Math(_)),
            };
            let can_wait = match &stmt.op {
                _ if is_value && is_early(&stmt.args) && !stmt.args.iter().any(|&arg| self.vars[arg].mutable) => {
                    early.push(offset);
                    continue;
                }
                Op::Combine(all) => terms(all, &stmt.args).all(|(_, own)| is_early(&own[1..])),
                Op::Copy | Op::Zero | Op::Accumulate | Op::Pack(_) => true,
                Op::Assign if has_tasks(&stmts[position]) => true,
                // These only hand on a `Vec` that the loop has filled, and have no reverse.
                Op::Load | Op::Operation { kind: OperationKind::Pure, .. }
                    if has_tasks(&stmts[position]) && matches!(self.vars[stmt.outs[0]].ty, Ty::Vec(_)) =>
                {
                    true
                }
                _ if stmt.only_looks() && has_tasks(&stmts[position]) => true,
                Op::Operation { kind: OperationKind::Pure, twins, .. } => {
                    stmt.args.iter().rev().take(*twins).all(|&twin| self.vars.is_literal(twin))
                }
                _ => !stmt.any(&|stmt| stmt.outs.iter().chain(&stmt.args).any(|&var| self.vars.is_twin(var))),
            };
            if !can_wait || is_chunked {
                return None;
            }
            late.extend(stmt.outs.iter().copied().chain(stmt.target()));
        }
        let moved: Vec<_> = early.iter().rev().map(|&offset| stmts.remove(offset)).collect();
        stmts.splice(position..position, moved.into_iter().rev());
        Some(position + early.len())
    }

    fn fused(&mut self, mut before: Vec<Stmt>, position: usize, seeds: &[(Var, Var)]) -> Vec<Stmt> {
        let after = before.split_off(position + 1);
        let mut looping = before.pop().expect("the loop is at `position`");
        let mut own: Vec<_> =
            before.iter().chain([&looping]).chain(&after).flat_map(|stmt| stmt.outs.clone()).collect();
        let mut sweep = |this: &mut Self, stmts: Vec<Stmt>| {
            let mut all = Swept::default();
            for stmt in stmts {
                let Swept { forward, reverse } = this.statement(stmt, Storage::InScope);
                own.extend(forward.iter().flat_map(|stmt| &stmt.outs));
                all.forward.extend(forward);
                all.reverse.extend(reverse.into_iter().rev());
            }
            all.reverse.reverse();
            all
        };
        let before = sweep(self, before);
        let [twin_sums, adjoint_sums] = if is_loop(&looping) {
            self.fuse_iterations(&mut looping)
        } else {
            self.fuse_regions(&mut looping);
            Default::default()
        };
        let after = sweep(self, after);
        let mut rest =
            [self.seed(seeds), after.reverse, vec![looping], twin_sums, adjoint_sums, after.forward, before.reverse]
                .concat();
        self.declare_adjoints(&mut rest, own.into_iter());
        [before.forward, rest].concat()
    }

    /// Returns the statements that follow a parallel loop: those that define the twins of its sums, and those that add up its adjoints.
    fn fuse_iterations(&mut self, looping: &mut Stmt) -> [Vec<Stmt>; 2] {
        let is_parallel = matches!(looping.op, Op::Parallel { .. });
        let (twin_sums, inner_seeds) = if is_parallel { self.split_sums(looping) } else { Default::default() };
        let body = &mut looping.regions[0];
        self.level += 1;
        self.note_given(body.params[0]);
        body.stmts = self.frame(std::mem::take(&mut body.stmts), &inner_seeds, true);
        self.level -= 1;
        let slots = self.slots_of_loops.remove(&body.params[0]).unwrap_or_default();
        self.slots_of_loops.values_mut().for_each(|outer| outer.retain(|slot| !slots.contains(slot)));
        body.stmts.splice(..0, slots.into_iter().map(|slot| Stmt::new(looping.span, [slot], Op::Cell, [])));
        if self.reuses && !is_parallel && body.any(&|stmt| matches!(stmt.op, Op::Column | Op::Call(_))) {
            let (span, mark) = (looping.span, self.vars.helper("mark"));
            body.stmts.insert(
                0,
                Stmt::plain(span, [mark], Effect::Writes, code!(span=> __ad::mark_columns(__cx))).shaped(Shape::Mark),
            );
            body.stmts.push(
                Stmt::plain(span, [], Effect::Writes, code!(span=> __ad::release_columns(__cx, #mark)))
                    .shaped(Shape::Mark),
            );
        }
        let mut adjoint_sums = Vec::new();
        if is_parallel {
            looping.op = Op::Parallel { phase: Phase::Whole, sections: 1 };
            adjoint_sums = self.privatise(looping, 0, |_| true);
        }
        [twin_sums, adjoint_sums]
    }

    /// Has each region of a statement that runs one of them once reverse itself.
    fn fuse_regions(&mut self, stmt: &mut Stmt) {
        for region in &mut stmt.regions {
            let given = region.results.iter().zip(&stmt.outs);
            let seeds: Vec<_> = given
                .filter_map(|(&result, &out)| Some((result, self.vars.is_twin(out).then(|| self.adjoint(out))??)))
                .collect();
            region.stmts = self.frame(std::mem::take(&mut region.stmts), &seeds, true);
        }
        stmt.outs.iter().for_each(|&out| self.note_saved(out));
    }
}

fn is_loop(stmt: &Stmt) -> bool {
    matches!(stmt.op, Op::Parallel { .. } | Op::Loop { .. })
}

fn has_tasks(stmt: &Stmt) -> bool {
    stmt.any(&|stmt| matches!(stmt.op, Op::Parallel { .. }))
}
