//! Turns `continue` and `return` at the top of an iteration into branches. The reverse then need not be
//! told how far the iteration got, and a kernel can run it under a mask.
//!
//! ```text
//! 'pass: { a; if c { b; break 'pass }  rest }      becomes      a; if c { b } else { rest }
//! ```

use crate::ir::{Label, Op, Program, Role, Stmt, Vars};
use crate::ty::Ty;

/// Each exit nests the rest one deeper.
const MOST_EXITS: usize = 8;

pub(super) fn branch_around_exits(program: &mut Program) {
    let vars = &program.vars;
    program.body.each_region(&mut |region| {
        for looping in region.stmts.iter_mut().filter(|stmt| matches!(stmt.op, Op::Loop { .. })) {
            let body = &mut looping.regions[0];
            for stmt in std::mem::take(&mut body.stmts) {
                let branches = match stmt.op {
                    Op::Block(Some(label)) if !stmt.any(&|stmt| minds_its_scope(vars, stmt)) => {
                        without_exits(stmt.regions[0].stmts.clone(), label, 0)
                    }
                    _ => None,
                };
                body.stmts.extend(branches.unwrap_or_else(|| vec![stmt]));
            }
        }
    });
}

/// Whether it declares an item, or a value that may have to be dropped in time.
fn minds_its_scope(vars: &Vars, stmt: &Stmt) -> bool {
    let is_plain = |ty: &Ty| ty.is_flat() || matches!(ty, Ty::Ref { .. });
    matches!(stmt.op, Op::Verbatim(_)) && stmt.outs.is_empty()
        || stmt.outs.iter().any(|&out| matches!(vars[out].role, Role::Value) && !is_plain(&vars[out].ty))
}

fn without_exits(mut stmts: Vec<Stmt>, label: Label, depth: usize) -> Option<Vec<Stmt>> {
    let is_exit = |stmt: &Stmt| matches!(stmt.op, Op::Break(target) if target == label);
    let Some(position) = stmts.iter().position(|stmt| stmt.any(&is_exit)) else { return Some(stmts) };
    let mut rest = stmts.split_off(position + 1);
    let mut last = stmts.pop()?;
    if is_exit(&last) {
        return rest.is_empty().then_some(stmts);
    }
    let stays = last.regions.iter().filter(|branch| !branch.stmts.last().is_some_and(is_exit)).count();
    if !matches!(last.op, Op::If) || depth == MOST_EXITS || !rest.is_empty() && stays != 1 {
        return None;
    }
    // What only the staying branch gives a value to is declared there, since no other path has one to save.
    let is_unset_on_exit = |stmt: &mut Stmt| {
        let mut exits = last.regions.iter().filter(|branch| branch.stmts.last().is_some_and(is_exit));
        stays == 1 && matches!(stmt.op, Op::Declare) && !exits.any(|branch| branch.free().contains(&stmt.outs[0]))
    };
    let declarations = stmts.iter().rposition(|stmt| !matches!(stmt.op, Op::Declare)).map_or(0, |other| other + 1);
    let mut declared: Vec<_> = stmts.extract_if(declarations.., is_unset_on_exit).collect();
    for branch in &mut last.regions {
        if !branch.stmts.last().is_some_and(is_exit) {
            branch.stmts.splice(..0, declared.drain(..));
            branch.stmts.append(&mut rest);
        }
        branch.stmts = without_exits(std::mem::take(&mut branch.stmts), label, depth + 1)?;
    }
    stmts.push(last);
    Some(stmts)
}
