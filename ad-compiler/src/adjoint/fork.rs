//! The two sweeps of `join` and `install`.

use std::collections::BTreeSet;

use super::saves::Storage;
use super::{Swept, Transposer};
use crate::ir::{Op, Phase, Region, Stmt};

impl Transposer<'_> {
    /// Leaves the forward sweep of each region in `stmt`, and returns the reverse sweeps.
    fn elsewhere(&mut self, stmt: &mut Stmt) -> Vec<Region> {
        let (mut outs, mut reverses) = (stmt.outs.iter(), Vec::new());
        for region in &mut stmt.regions {
            let given = region.results.iter().zip(&mut outs);
            let seeds =
                given.filter_map(|(&result, &out)| Some((result, self.vars.is_twin(out).then(|| self.adjoint(out))??)));
            let seeds: Vec<_> = seeds.collect();
            self.level += 1;
            region.params.iter().for_each(|&side| self.note_given(side));
            let Swept { forward, reverse } =
                self.region(Region::of(std::mem::take(&mut region.stmts)), Storage::Tape, &seeds);
            self.level -= 1;
            region.stmts = forward;
            reverses.push(Region::of(reverse).taking(region.params.clone()));
        }
        stmt.outs.iter().for_each(|&out| self.note_saved(out));
        reverses
    }

    pub(super) fn fork(&mut self, mut stmt: Stmt) -> Swept {
        let regions = self.elsewhere(&mut stmt);
        let op = |phase| Op::Fork { phase, variables: Vec::new() };
        let mut back = Stmt { regions, ..Stmt::new(stmt.span, [], op(Phase::Reverse), std::mem::take(&mut stmt.args)) };
        stmt.op = op(Phase::Forward);
        // A variable that both sides use is one that neither changes, so they only add to its adjoint.
        let common: BTreeSet<_> = &back.regions[0].free() & &back.regions[1].free();
        let sums = [0, 1].map(|side| self.privatise(&mut back, side, |adjoint| common.contains(&adjoint)));
        Swept { forward: vec![stmt], reverse: [vec![back], sums.concat()].concat() }
    }

    /// The reverse runs in the same pool if that is sure to be there still, and otherwise in the caller's.
    pub(super) fn install(&mut self, mut stmt: Stmt) -> Swept {
        let regions = self.elsewhere(&mut stmt);
        let lasts = matches!(stmt.op, Op::Install { is_in_scope: true, .. })
            && stmt.args.iter().all(|arg| self.lent.contains(arg));
        let back = if lasts {
            Stmt::new(stmt.span, [], stmt.op.clone(), stmt.args.clone())
        } else {
            Stmt::new(stmt.span, [], Op::Block(None), [])
        };
        Swept { forward: vec![stmt], reverse: vec![Stmt { regions, ..back }] }
    }
}
