//! Fields that cannot change while a loop runs are read before it: a float into a variable, and a
//! `Vec` or an array as a slice. The loop is then the one that bare parameters would give, and every
//! pass treats it alike.

use std::collections::{BTreeSet, HashMap};

use super::Lowerer;
use crate::ir::{Op, Region, Stmt, Var};
use crate::ty::Ty;

/// One of the statements that read a field.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Read {
    root: Var,
    /// Whether the root is a shared reference. Any other is steady only in a parallel loop, which cannot change it.
    is_shared: bool,
    /// The fields from the root, and what is made of the last.
    what: String,
    /// Its place among the statements that do that.
    number: usize,
}

impl Lowerer<'_, '_> {
    pub(super) fn is_shared_root(&self, root: Var) -> bool {
        !self.program.vars[root].mutable && matches!(self.ty(root), Ty::Ref { mutable: false, .. })
    }

    /// Moves the reads out of their loops, and makes each only once.
    pub(super) fn hoist_steady_reads(&mut self) {
        let mut replaced = HashMap::new();
        hoist(&mut self.program.body, &self.steady, &self.program.vars, &mut replaced);
        for (_, field) in self.made.values_mut().flatten() {
            for var in [Some(&mut field.primal), field.twin.as_mut()].into_iter().flatten() {
                while let Some(&earlier) = replaced.get(var) {
                    *var = earlier;
                }
            }
        }
    }

    /// Marks the statements that `emit` makes as those that do `what` to a field of `root`.
    pub(super) fn steadily<R>(&mut self, root: Var, what: &str, emit: impl FnOnce(&mut Self) -> R) -> R {
        let (first, is_shared) = (self.current().stmts.len(), self.is_shared_root(root));
        let result = emit(self);
        let outs: Vec<_> = self.current().stmts[first..].iter().map(|stmt| stmt.outs.first().copied()).collect();
        for (number, out) in outs.into_iter().enumerate() {
            self.steady.extend(out.map(|out| (out, Read { root, is_shared, what: what.to_owned(), number })));
        }
        result
    }
}

/// `replaced` gains each read that is dropped for an earlier one.
fn hoist(region: &mut Region, reads: &HashMap<Var, Read>, vars: &crate::ir::Vars, replaced: &mut HashMap<Var, Var>) {
    if reads.is_empty() {
        return;
    }
    let mut known = HashMap::new();
    for mut stmt in std::mem::take(&mut region.stmts) {
        let is_parallel = matches!(stmt.op, Op::Parallel { .. });
        let mut hoisted = Vec::new();
        for inner in &mut stmt.regions {
            let can_move = |read: &Read| read.is_shared || is_parallel;
            extract(
                inner,
                &mut inner.defined(),
                &|stmt| movable(stmt, reads, vars).filter(|read| can_move(read)),
                &mut hoisted,
            );
            hoist(inner, reads, vars, replaced);
        }
        let count = hoisted.len();
        for (position, mut stmt) in hoisted.into_iter().chain([stmt]).enumerate() {
            stmt.rename_uses(&|var| replaced.get(&var).copied().unwrap_or(var));
            match movable(&stmt, reads, vars).filter(|read| read.is_shared || position < count) {
                Some(read) if let Some(&earlier) = known.get(read) => _ = replaced.insert(stmt.outs[0], earlier),
                read => {
                    known.extend(read.map(|read| (read, stmt.outs[0])));
                    region.stmts.push(stmt);
                }
            }
        }
        known.retain(|read: &&Read, _| read.is_shared);
    }
    region.results.iter_mut().for_each(|result| *result = replaced.get(result).copied().unwrap_or(*result));
}

fn movable<'r>(stmt: &Stmt, reads: &'r HashMap<Var, Read>, vars: &crate::ir::Vars) -> Option<&'r Read> {
    let &[out] = &stmt.outs[..] else { return None };
    reads.get(&out).filter(|_| !vars[out].mutable)
}

/// Takes out of `region`, at any depth, the reads that need nothing from `inside`.
fn extract<'r>(
    region: &mut Region,
    inside: &mut BTreeSet<Var>,
    read_by: &dyn Fn(&Stmt) -> Option<&'r Read>,
    hoisted: &mut Vec<Stmt>,
) {
    for mut stmt in std::mem::take(&mut region.stmts) {
        if read_by(&stmt).is_some_and(|read| !stmt.args.iter().chain([&read.root]).any(|arg| inside.contains(arg))) {
            inside.remove(&stmt.outs[0]);
            hoisted.push(stmt);
        } else {
            stmt.regions.iter_mut().for_each(|inner| extract(inner, inside, read_by, hoisted));
            region.stmts.push(stmt);
        }
    }
}
