//! Sparse scatter. An element of a shared array that is in no window gets an address that the task
//! may add to directly: its own, if it is in the task's home, and otherwise that of a stand-in.

use std::collections::BTreeSet;

use crate::ir::{Effect, Op, Region, Step, Stmt, Var, Vars, code};
use crate::ty::Ty;

pub(super) fn scatter(vars: &mut Vars, task: &mut Region) {
    let arrays: BTreeSet<Var> =
        task.stmts.iter().flat_map(|stmt| &stmt.outs).copied().filter(|&var| vars[var].is_scattered).collect();
    for array in arrays {
        let (home, mut span) = (vars.helper("home"), None);
        task.each_region(&mut |region| {
            for stmt in &mut region.stmts {
                if let (Op::Address(Step::Index), &[elements, key]) = (&stmt.op, &stmt.args[..])
                    && elements == array
                    && vars[key].ty == Ty::Int
                {
                    span = Some(stmt.span);
                    (stmt.op, stmt.args) = (Op::Scatter, vec![array, home, key]);
                } else if matches!(stmt.op, Op::Window) && stmt.args[0] == array && stmt.args.len() == 3 {
                    span = Some(stmt.span);
                    stmt.args.push(home);
                }
            }
        });
        let position = task.stmts.iter().position(|stmt| stmt.outs.contains(&array));
        if let Some((span, position)) = span.zip(position) {
            task.stmts.insert(
                position + 1,
                Stmt::plain(span, [home], Effect::Derived, code!(span=> __ad::home(__cx, #array))),
            );
        }
    }
}
