//! Writes out loops such as `for axis in 0..3`. What is left needs no memory for saved values, and may
//! be straight enough for the loop around it to run on SIMD lanes.

use std::collections::HashMap;

use syn::Expr;

use super::aggregates::{lent_array, parts_of};
use crate::ir::{Effect, LoopKind, Op, Program, Region, Shape, Stmt, Var, Vars, variable};

const MOST_ITERATIONS: usize = 4;
const MOST_STATEMENTS: usize = 160;

pub(super) fn unroll_tiny_loops(program: &mut Program) {
    let vars = &mut program.vars;
    program.body.each_region(&mut |region| {
        for stmt in std::mem::take(&mut region.stmts) {
            match iterations(vars, &region.stmts, &stmt).filter(|&count| can_unroll(&stmt, count)) {
                Some(count) => (0..count).for_each(|k| region.stmts.extend(iteration(vars, &stmt.regions[0], k))),
                None => region.stmts.push(stmt),
            }
        }
    });
}

/// The length of a loop over a range of literals or over an array that is written out, which the front end sets up just `before` it.
fn iterations(vars: &Vars, before: &[Stmt], looping: &Stmt) -> Option<usize> {
    let (Op::Loop { kind: LoopKind::Sequential, .. }, [.., range, len]) = (&looping.op, before) else { return None };
    if vars.integer(looping.args[0]) != Some(0) || len.outs != looping.args[1..] || len.args != range.outs {
        return None;
    }
    let (Expr::Call(call), Expr::MethodCall(count)) = (range.expression()?, len.expression()?) else { return None };
    if let Some(array) = lent_array(&call).filter(|_| count.method == "count") {
        let written = before.iter().rfind(|stmt| stmt.outs == [array]).filter(|_| !vars[array].mutable)?;
        return Some(parts_of(&written.expression()?)?.len());
    }
    let (Expr::Range(range), true) = (call.args.first()?, count.method == "count") else { return None };
    let [start, end] = [&range.start, &range.end].map(|bound| vars.integer(variable(bound.as_ref()?)?));
    usize::try_from(end? - start? + i64::from(matches!(range.limits, syn::RangeLimits::Closed(_)))).ok()
}

fn can_unroll(looping: &Stmt, count: usize) -> bool {
    let mut statements = 0;
    looping.walk(&mut |_| statements += count);

    (1..=MOST_ITERATIONS).contains(&count)
        && statements <= MOST_STATEMENTS
        && !looping.is_open()
        && !looping.regions[0].any(&is_unusual)
}

/// Whether it names its own variables in its tokens, or makes values that must be dropped in time.
pub(crate) fn is_unusual(stmt: &Stmt) -> bool {
    match stmt.op {
        Op::If | Op::Block(None) => false,
        _ => {
            !stmt.regions.is_empty()
                || matches!(stmt.op, Op::Verbatim(_) | Op::Plain(_, Effect::Writes, Shape::Other))
                    && !stmt.is_constant()
        }
    }
}

/// A copy of a loop's body for the index `k`, with variables of its own.
pub(crate) fn iteration(vars: &mut Vars, body: &Region, k: usize) -> Vec<Stmt> {
    let mut fresh: HashMap<Var, Var> = body.defined().into_iter().map(|var| (var, vars.duplicate(var))).collect();
    fresh.insert(body.params[0], vars.count(k));
    let mut copy = body.clone();
    copy.rename_uses(&|var| fresh.get(&var).copied().unwrap_or(var));
    copy.each_region(&mut |region| {
        region.stmts.iter_mut().flat_map(|stmt| &mut stmt.outs).for_each(|out| *out = fresh[out])
    });
    copy.stmts
}
