//! The two sweeps of branches and loops. The reverse retraces the path that the forward sweep took.

use std::collections::BTreeSet;

use super::saves::Storage;
use super::{Sweeps, Swept, Transposer};
use crate::ir::{Effect, LoopKind, Op, Phase, Region, Role, Stmt, Var, Version, code};
use crate::schedule::steady_places;

impl Transposer<'_> {
    pub(super) fn construct(&mut self, mut stmt: Stmt, storage: Storage) -> Swept {
        match stmt.op {
            Op::Loop { .. } | Op::Forever => return self.looping(stmt),
            Op::Parallel { .. } => return self.parallel(stmt),
            Op::Fork { .. } => return self.fork(stmt),
            Op::Install { .. } => return self.install(stmt),
            Op::Versions(version) => {
                let is_for_this = version == Version::Joint && !self.lent.is_empty();
                stmt.regions.remove(usize::from(is_for_this));
                stmt.op = Op::Block(None);
            }
            _ => {}
        }
        // A pullback has room for what every branch saves, and is copied whole. The tape takes only what has run.
        let has_calls = stmt.any(&|stmt| matches!(stmt.op, Op::Call(_)));
        let storage = if has_calls && self.sweeps == Sweeps::Split { Storage::Tape } else { storage.of_branch() };
        let mut reverses = Vec::new();
        for region in &mut stmt.regions {
            let params = region.params.clone();
            let Swept { forward, reverse } = self.region(std::mem::take(region), storage, &[]);
            *region = Region::of(forward).taking(params);
            reverses.push(reverse);
        }
        let span = stmt.span;
        match stmt.op {
            _ if reverses.iter().all(Vec::is_empty) => Swept { forward: vec![stmt], reverse: Vec::new() },
            Op::If => {
                let regions = reverses.into_iter().map(Region::of).collect();
                Swept {
                    reverse: vec![Stmt { regions, ..Stmt::new(span, [], Op::If, stmt.args.clone()) }],
                    forward: vec![stmt],
                }
            }
            Op::Match(_) => {
                let (arm, declaration) = self.tally("arm", code!(span=> 0usize), span);
                let mut reverse = Vec::new();
                for (number, stmts) in reverses.into_iter().enumerate() {
                    stmt.regions[number]
                        .stmts
                        .insert(0, Stmt::plain(span, [], Effect::Writes, code!(span=> #arm = #number)));
                    if !stmts.is_empty() {
                        reverse.extend(self.only_if(code!(span=> #arm == #number), stmts));
                    }
                }
                Swept { forward: vec![declaration, stmt], reverse }
            }
            _ => Swept {
                forward: vec![stmt],
                reverse: vec![Stmt::new(span, [], Op::Block(None), []).with(Region::of(reverses.concat()))],
            },
        }
    }

    /// A variable in which the forward sweep notes what a statement did.
    fn tally(&mut self, name: &str, start: proc_macro2::TokenStream, span: proc_macro2::Span) -> (Var, Stmt) {
        let var = self.vars.index(name);
        (self.vars.mutable(var), Stmt::plain(span, [var], Effect::Writes, start))
    }

    fn looping(&mut self, mut stmt: Stmt) -> Swept {
        let (span, is_open) = (stmt.span, stmt.is_open());
        let (kind, start, end) = match stmt.op {
            Op::Loop { kind, .. } => (kind, stmt.args[0], Some(stmt.args[1])),
            _ => (LoopKind::Sequential, self.vars.count(0), None),
        };
        let params = stmt.regions[0].params.clone();
        let index = params.first().copied().unwrap_or_else(|| self.vars.index("k"));
        let has_column = !is_open && (kind == LoopKind::Elementwise || self.is_lean && end.is_some());
        let column = has_column.then(|| self.vars.helper("column"));
        let is_recurrence = matches!(kind, LoopKind::Sequential | LoopKind::Chunk);
        let needs_tape = |stmt: &Stmt| matches!(stmt.op, Op::Call(_)) || is_recurrence && sets_a_record(stmt);
        let has_frame = self.is_lean && !stmt.regions[0].any(&needs_tape);
        self.level += 1;
        self.note_given(index);
        let storage = column.map_or(Storage::Tape, |column| Storage::Column { column, index, has_frame });
        let steady = if self.is_lean { steady_places(self.vars, &stmt) } else { BTreeSet::new() };
        let Swept { forward: mut body, mut reverse } = self.region(std::mem::take(&mut stmt.regions[0]), storage, &[]);
        self.level -= 1;
        let mut forward = Vec::new();
        if let Some(column) = column {
            forward.extend(self.save_once(&steady, column, [&mut body, &mut reverse]));
        }
        if let Some((column, end)) =
            column.filter(|column| reverse.iter().any(|stmt| stmt.args.contains(column))).zip(end)
        {
            forward.push(Stmt::new(span, [column], Op::Column, [start, end]));
        }
        let end = match end {
            _ if reverse.is_empty() => None,
            Some(end) if !is_open => Some(end),
            _ => {
                let (reached, declaration) = self.tally("reached", code!(span=> #start), span);
                forward.push(declaration);
                body.insert(0, Stmt::plain(span, [], Effect::Writes, code!(span=> #reached += 1)));
                Some(reached)
            }
        };
        stmt.regions[0] = Region::of(body).taking(params);
        forward.push(stmt);
        let reverse = end.map(|end| {
            Stmt::new(span, [], Op::Loop { descending: true, kind }, [start, end])
                .with(Region::of(reverse).taking([index]))
        });
        Swept { forward, reverse: Vec::from_iter(reverse) }
    }

    /// Moves what is `steady` out of a loop's column, into one that has a single place. Returns the statement that makes that.
    fn save_once(&mut self, steady: &BTreeSet<Var>, column: Var, sweeps: [&mut Vec<Stmt>; 2]) -> Option<Stmt> {
        let is_access = |stmt: &Stmt| matches!(stmt.op, Op::Put | Op::Get) && stmt.args[0] == column;
        let put = sweeps[0].iter().find(|stmt| is_access(stmt))?;
        let (span, once) = (
            put.span,
            Vec::from_iter(
                put.args[2..].iter().copied().filter(|&var| steady.contains(&var) && self.vars.is_twin(var)),
            ),
        );
        if once.is_empty() {
            return None;
        }
        let (single, [zero, one]) = (self.vars.helper("column"), [0, 1].map(|count| self.vars.count(count)));
        for stmts in sweeps {
            let Some(position) = stmts.iter().position(is_access) else { continue };
            let mut each = stmts.remove(position);
            let own = match each.op {
                Op::Put => Stmt::new(span, [], Op::Put, [&[single, zero], &once[..]].concat()),
                _ => Stmt::new(span, &once[..], Op::Get, [single, zero]),
            };
            each.outs.retain(|var| !once.contains(var));
            each.args.retain(|var| !once.contains(var));
            let is_needed = each.outs.len() + each.args.len() > 2;
            stmts.splice(position..position, [own].into_iter().chain(is_needed.then_some(each)));
        }
        Some(Stmt::new(span, [single], Op::Column, [zero, one]))
    }

    /// Takes the twins out of a parallel loop's sums. Returns the statements that define them after
    /// the loop, and the seeds of a task: each task's term has the adjoint of the whole sum.
    pub(super) fn split_sums(&mut self, parallel: &mut Stmt) -> (Vec<Stmt>, Vec<(Var, Var)>) {
        let (mut after, mut seeds) = (Vec::new(), Vec::new());
        while let Some(position) = parallel.outs.iter().position(|&total| self.vars.is_twin(total)) {
            let (total, term) = (parallel.outs.remove(position), parallel.regions[0].results.remove(position));
            after.push(Stmt::new(parallel.span, [total], Op::Zero, [parallel.outs[position - 1]]));
            seeds.extend(self.adjoint(total).map(|seed| (term, seed)));
        }
        parallel.outs.iter().chain(after.iter().flat_map(|stmt| &stmt.outs)).for_each(|&out| self.note_saved(out));
        (after, seeds)
    }

    /// Has the tasks in one region of `parallel` add to their own copies of the outer adjoints that are shared.
    /// Returns the statements that add the sums of those copies, after the loop.
    pub(super) fn privatise(
        &mut self,
        parallel: &mut Stmt,
        region: usize,
        is_shared: impl Fn(Var) -> bool,
    ) -> Vec<Stmt> {
        let (span, task) = (parallel.span, &mut parallel.regions[region]);
        let (free, mut shared) = (task.free(), BTreeSet::new());
        task.walk(&mut |stmt| {
            shared.extend(stmt.target().filter(|target| free.contains(target) && self.twins.contains_key(target)))
        });
        let mut after = Vec::new();
        for adjoint in shared.into_iter().filter(|&adjoint| is_shared(adjoint)) {
            let [term, total] = [(); 2].map(|()| self.vars.like(adjoint, Role::Adjoint));
            let twin = self.twins[&adjoint];
            self.twins.insert(term, twin);
            task.rename_uses(&|var| if var == adjoint { term } else { var });
            task.stmts.insert(0, self.zero(term, twin, span));
            task.results.push(term);
            parallel.outs.push(total);
            after.push(Stmt::new(span, [], Op::Accumulate, [adjoint, total]));
        }
        after
    }

    fn parallel(&mut self, mut stmt: Stmt) -> Swept {
        let (after, seeds) = self.split_sums(&mut stmt);
        let (params, results) = (stmt.regions[0].params.clone(), stmt.regions[0].results.clone());
        self.level += 1;
        self.note_given(params[0]);
        let Swept { forward, reverse } = self.region(std::mem::take(&mut stmt.regions[0]), Storage::Tape, &seeds);
        self.level -= 1;
        stmt.regions[0] = Region { params: params.clone(), stmts: forward, results };
        // Even with nothing to reverse, the tasks may have made cells that must outlast them.
        stmt.op = Op::Parallel { phase: Phase::Forward, sections: 1 };
        let back = Op::Parallel { phase: Phase::Reverse, sections: 1 };
        let mut back = Stmt::new(stmt.span, [], back, stmt.args.clone()).with(Region::of(reverse).taking(params));
        let has_cells = stmt.any(&|stmt| stmt.outs.iter().chain(&stmt.args).any(|&var| self.vars.is_twin(var)));
        if !has_cells && back.regions[0].stmts.is_empty() {
            stmt.op = Op::Parallel { phase: Phase::Whole, sections: 1 };
            return Swept { forward: [vec![stmt], after].concat(), reverse: Vec::new() };
        }
        let sums = self.privatise(&mut back, 0, |_| true);
        Swept { forward: [vec![stmt], after].concat(), reverse: [vec![back], sums].concat() }
    }
}

/// Whether it is a branch that only takes a new maximum or minimum. Few iterations do, so no room is kept in each
/// for what that saves.
fn sets_a_record(stmt: &Stmt) -> bool {
    let is_rivalry = |stmt: &Stmt| matches!(stmt.op, Op::Math("max" | "min"));
    let is_arithmetic = |stmt: &Stmt| matches!(stmt.op, Op::Math(_) | Op::Combine(_));
    matches!((&stmt.op, &stmt.regions[..]), (Op::If, [kept, beaten]) if !kept.any(&is_arithmetic) && beaten.any(&is_rivalry))
}
