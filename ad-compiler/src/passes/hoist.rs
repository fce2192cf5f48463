//! Moves work out of loops.

use std::collections::BTreeSet;

use super::changes_links;
use crate::ir::{Effect, LoopKind, Op, Program, Region, Step, Stmt, Var};

/// Finds the elements of each array once, outside any loop that cannot move them. Every address in
/// a cell is valid or blank, so this is safe even if the loop never gets that far.
pub(super) fn hoist_links(program: &mut Program) {
    let vars = &program.vars;
    program.body.each_region(&mut |region| {
        let mut stmts = Vec::new();
        for mut stmt in std::mem::take(&mut region.stmts) {
            // A task can change only its own elements, never what it captured.
            let is_steady = matches!(stmt.op, Op::Parallel { .. })
                || matches!(stmt.op, Op::Loop { .. } | Op::Forever) && !changes_links(vars, &stmt);
            if is_steady {
                let mut inside = stmt.regions[0].defined();
                extract_links(&mut stmt.regions[0], &mut inside, &mut stmts);
            }
            stmts.push(stmt);
        }
        region.stmts = stmts;
    });
}

fn extract_links(region: &mut Region, inside: &mut BTreeSet<Var>, hoisted: &mut Vec<Stmt>) {
    for mut stmt in std::mem::take(&mut region.stmts) {
        if matches!(stmt.op, Op::Address(Step::Deref | Step::Field { .. } | Step::Elements { .. }))
            && !inside.contains(&stmt.args[0])
        {
            inside.remove(&stmt.outs[0]);
            hoisted.push(stmt);
        } else {
            // A side of a `join` must capture the twin of the very variable that the user's side does.
            let inner = stmt.regions.iter_mut().filter(|_| !matches!(stmt.op, Op::Fork { .. }));
            inner.for_each(|inner| extract_links(inner, inside, hoisted));
            region.stmts.push(stmt);
        }
    }
}

/// Computes what every iteration of an elementwise loop would once for each task, which always has
/// an iteration. A read such as `parameters[0]` then has its adjoint summed in registers.
pub(crate) fn hoist_task_invariants(program: &mut Program) {
    let vars = &program.vars;
    program.body.each_region(&mut |region| {
        for parallel in region.stmts.iter_mut().filter(|stmt| matches!(stmt.op, Op::Parallel { .. })) {
            let task = &mut parallel.regions[0];
            let mut varying = task.defined();
            let Some(position) =
                task.stmts.iter().position(|stmt| matches!(stmt.op, Op::Loop { kind: LoopKind::Elementwise, .. }))
            else {
                continue;
            };
            let is_invariant = |stmt: &mut Stmt| {
                let can_move = match stmt.op {
                    Op::Plain(_, effect, _) => {
                        effect < Effect::Writes && stmt.outs.iter().all(|&out| vars[out].ty.is_number())
                    }
                    Op::Math(_) | Op::Address(_) | Op::Combine(_) => true,
                    Op::Load | Op::Copy => vars.is_derivative(stmt.outs[0]),
                    _ => false,
                };
                let moves = can_move
                    && !stmt.outs.iter().any(|&out| vars[out].mutable)
                    && !stmt.args.iter().any(|arg| varying.contains(arg));
                if moves {
                    stmt.outs.iter().for_each(|out| _ = varying.remove(out));
                }
                moves
            };
            let invariants: Vec<_> = task.stmts[position].regions[0].stmts.extract_if(.., is_invariant).collect();
            task.stmts.splice(position..position, invariants);
        }
    });
}
