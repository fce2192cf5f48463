//! Keeps rustc's time linear in the length of a function. Its borrow checker takes time in
//! proportion to a body's calls times its variables, but checks each closure by itself, so runs of
//! statements in a long region become closures that are called at once. LLVM inlines them again.

use std::collections::{HashMap, HashSet};

use crate::ir::{Op, Program, Region, Role, Stmt, Var, Vars};
use crate::ty::Ty;

const LONG_REGION: usize = 600;
const LONGEST_RUN: usize = 150;
const SHORTEST_RUN: usize = 8;

pub(crate) fn outline_long_regions(program: &mut Program) {
    let vars = &program.vars;
    program.body.each_region(&mut |region| {
        if region.stmts.len() > LONG_REGION {
            delay_declarations(vars, region);
            outline(vars, region);
        }
    });
}

/// Moves each helper whose type is still open to its first use. Until then, rustc would try again
/// to infer the type at every statement.
fn delay_declarations(vars: &Vars, region: &mut Region) {
    let mut waiting = HashMap::new();
    for stmt in std::mem::take(&mut region.stmts) {
        stmt.each_use(&mut |var| region.stmts.extend(waiting.remove(&var)));
        match stmt.outs[..] {
            [out] if stmt.args.is_empty() && stmt.regions.is_empty() && matches!(vars[out].role, Role::Helper) => {
                _ = waiting.insert(out, stmt)
            }
            _ => region.stmts.push(stmt),
        }
    }
}

/// Whether the statement means the same in a closure: it does not jump, and declares nothing that
/// borrows or has to be dropped.
fn can_outline(vars: &Vars, stmt: &Stmt) -> bool {
    let is_plain = |&var: &Var| match vars[var].role {
        Role::Twin => vars[var].ty.is_flat() || matches!(vars[var].ty, Ty::Ref { .. }),
        _ => vars.can_be_saved(var),
    };
    // A closure cannot give a value to a variable that has been moved from.
    let may_refill = |stmt: &Stmt| match stmt.op {
        Op::Assign => !is_plain(&stmt.args[0]),
        Op::Plain(_, crate::ir::Effect::Writes, _) | Op::Verbatim(_) => {
            stmt.args.iter().any(|arg| vars[*arg].mutable && !is_plain(arg))
        }
        _ => false,
    };
    !matches!(stmt.op, Op::Slot | Op::Cell | Op::Verbatim(_) | Op::Reverse)
        && stmt.outs.iter().all(is_plain)
        && !stmt.is_open()
        && !stmt.any(&may_refill)
}

fn outline(vars: &Vars, region: &mut Region) {
    let stmts = std::mem::take(&mut region.stmts);
    let mut last_use = HashMap::new();
    for (position, stmt) in stmts.iter().enumerate() {
        stmt.each_use(&mut |var| _ = last_use.insert(var, position));
    }
    last_use.extend(region.results.iter().map(|&result| (result, usize::MAX)));
    // A variable that is declared without a value cannot be captured before it has one.
    let mut unset = HashSet::new();
    let mut run = Vec::new();
    let flush = |run: &mut Vec<Stmt>, end: usize, into: &mut Vec<Stmt>| {
        if run.len() < SHORTEST_RUN {
            return into.append(run);
        }
        let mut results: Vec<_> = run
            .iter()
            .flat_map(|stmt| &stmt.outs)
            .copied()
            .filter(|out| last_use.get(out).is_some_and(|&last| last >= end))
            .collect();
        results.sort_unstable();
        results.dedup();
        into.push(
            Stmt::new(run[0].span, results.clone(), Op::Closure, [])
                .with(Region { results, ..Region::of(std::mem::take(run)) }),
        );
    };
    let count = stmts.len();
    for (position, stmt) in stmts.into_iter().enumerate() {
        let is_set_by = |inner: &Stmt| {
            inner.args.iter().any(|&arg| unset.contains(&arg) && (vars[arg].mutable || inner.target() == Some(arg)))
        };
        let needs_unset = matches!(stmt.op, Op::Declare) || stmt.any(&is_set_by);
        if matches!(stmt.op, Op::Declare) {
            unset.extend(stmt.outs.iter().copied());
        }
        let is_outlined = !needs_unset && can_outline(vars, &stmt);
        if !is_outlined || run.len() == LONGEST_RUN {
            flush(&mut run, position, &mut region.stmts);
        }
        // A closure holds what it captures until its end, so a borrow must not end inside one.
        let mut ends_borrow = false;
        stmt.each_use(&mut |var| {
            ends_borrow |= !vars.can_be_saved(var) && !vars[var].ty.is_flat() && last_use[&var] == position
        });
        if is_outlined {
            run.push(stmt)
        } else {
            region.stmts.push(stmt)
        }
        if ends_borrow {
            flush(&mut run, position + 1, &mut region.stmts);
        }
    }
    flush(&mut run, count, &mut region.stmts);
}
