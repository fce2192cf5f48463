//! Removes derivatives that reach no result, such as those of values that are only compared.
//! The user's own statements always stay: they may panic, and rustc infers types from them.

use std::collections::{HashMap, HashSet};

use crate::ir::{Effect, Op, OperationKind, Program, Region, Role, Stmt, Var, Vars};

struct Liveness<'p> {
    vars: &'p Vars,
    /// The twin that each slot holds.
    held: HashMap<Var, Var>,
    live: HashSet<Var>,
    keeps_arithmetic: bool,
}

/// With `keeps_arithmetic`, only statements that might not compile unless they are needed go.
pub(crate) fn remove_dead_code(program: &mut Program, keeps_arithmetic: bool) {
    let held = program.slots.iter().map(|(&twin, &slot)| (slot, twin)).collect();
    let mut liveness = Liveness { vars: &program.vars, held, live: HashSet::new(), keeps_arithmetic };
    program.body.results.iter().for_each(|&result| liveness.mark(result));
    // A loop can carry a derivative back to an earlier statement.
    loop {
        let known = liveness.live.len();
        liveness.region(&program.body);
        if liveness.live.len() == known {
            break;
        }
    }
    program.body.each_region(&mut |region| {
        region.stmts.retain(|stmt| liveness.is_needed(stmt));
        for stmt in region.stmts.iter_mut().filter(|stmt| matches!(stmt.op, Op::Parallel { .. })) {
            let sums = stmt.outs.iter().copied().zip(stmt.regions[0].results.iter().copied());
            (stmt.outs, stmt.regions[0].results) = sums.filter(|&(total, _)| liveness.is_wanted(total)).unzip();
        }
    });
    program.slots.retain(|_, slot| liveness.live.contains(slot));
}

/// Whether a statement may go if nothing uses what it defines.
fn only_defines(op: &Op) -> bool {
    match op {
        Op::Operation { kind, .. } => *kind != OperationKind::Mutating,
        Op::Plain(_, Effect::Derived, _)
        | Op::Declare
        | Op::Slot
        | Op::Cell
        | Op::Copy
        | Op::Combine(_)
        | Op::Convert => true,
        Op::Address(_) | Op::Share | Op::Scatter | Op::Window | Op::Load | Op::Peek => true,
        Op::Zero | Op::ZeroAdjoint | Op::Pack(_) | Op::Unpack(_) => true,
        _ => false,
    }
}

/// Scheduling defines a variable in several places, and one may be unused though another is not.
/// Returns the variables that the region still uses from outside.
pub(crate) fn remove_unused_copies(region: &mut Region) -> HashSet<Var> {
    let mut live: HashSet<_> = region.results.iter().copied().collect();
    for mut stmt in std::mem::take(&mut region.stmts).into_iter().rev() {
        let is_used = stmt.outs.iter().fold(false, |is_used, out| live.remove(out) | is_used);
        if is_used || !only_defines(&stmt.op) {
            stmt.regions.iter_mut().for_each(|inner| live.extend(remove_unused_copies(inner)));
            live.extend(&stmt.args);
            region.stmts.push(stmt);
        }
    }
    region.stmts.reverse();
    region.params.iter().for_each(|param| _ = live.remove(param));
    live
}

impl Liveness<'_> {
    fn mark(&mut self, var: Var) {
        if self.live.insert(var)
            && let Some(&twin) = self.held.get(&var)
        {
            self.mark(twin);
        }
    }

    fn is_wanted(&self, var: Var) -> bool {
        self.live.contains(&var) || matches!(self.vars[var].role, Role::Value)
    }

    fn is_needed(&self, stmt: &Stmt) -> bool {
        match &stmt.op {
            Op::Assign | Op::Accumulate => self.is_wanted(stmt.args[0]),
            Op::Combine(_) if self.keeps_arithmetic => true,
            op => !only_defines(op) || stmt.outs.iter().any(|out| self.live.contains(out)),
        }
    }

    fn region(&mut self, region: &Region) {
        for stmt in region.stmts.iter().rev() {
            if !self.is_needed(stmt) {
                continue;
            }
            stmt.args.iter().for_each(|&arg| self.mark(arg));
            for inner in &stmt.regions {
                for (position, &result) in inner.results.iter().enumerate() {
                    if !matches!(stmt.op, Op::Parallel { .. }) || self.is_wanted(stmt.outs[position]) {
                        self.mark(result);
                    }
                }
                self.region(inner);
            }
        }
    }
}
