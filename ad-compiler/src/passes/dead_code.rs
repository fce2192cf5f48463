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
        let is_used = || stmt.outs.iter().any(|out| self.live.contains(out));
        match &stmt.op {
            Op::Assign | Op::Accumulate => self.is_wanted(stmt.args[0]),
            Op::Combine(_) => self.keeps_arithmetic || is_used(),
            Op::Operation { kind, .. } => *kind == OperationKind::Mutating || is_used(),
            Op::Plain(_, Effect::Derived, _)
            | Op::Declare
            | Op::Address(_)
            | Op::Slot
            | Op::Load
            | Op::Peek
            | Op::Copy
            | Op::Share
            | Op::Scatter => is_used(),
            Op::Zero | Op::ZeroAdjoint | Op::Convert | Op::Pack(_) | Op::Unpack(_) => is_used(),
            _ => true,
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
