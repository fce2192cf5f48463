//! Finds the cells of `w[j]`, where `w` is `x[i..]`, as those of `x[i + j]`. The analyses of indices then
//! see that neighbouring iterations read neighbouring elements, as with `windows`.

use std::collections::{HashMap, HashSet};

use crate::ir::{Effect, Op, Program, Shape, Step, Stmt, Var, code};
use crate::ty::Ty;

/// A subslice that starts no later than this is taken for one side of a stencil.
const NEAR: i64 = 16;

pub(super) fn index_through_subslices(program: &mut Program) {
    let Program { vars, body, chunk_numbers, exclusive, .. } = program;
    let mut starts = HashMap::<Var, (Var, Option<Var>)>::new();
    body.walk(&mut |stmt| {
        if let (&Op::Address(Step::Slice { start, .. }), &[whole, ref keys @ ..]) = (&stmt.op, &stmt.args[..])
            && !chunk_numbers.contains_key(&stmt.outs[0])
            && !exclusive.contains_key(&whole)
            && keys.iter().all(|&key| vars[key].ty == Ty::Int)
            && !stmt.args.iter().chain(&stmt.outs).any(|&var| vars[var].mutable)
        {
            starts.insert(stmt.outs[0], (whole, keys.first().copied().filter(|_| start)));
        }
    });
    // A side of a `join` must capture no more than the user's side does.
    let has_forks = body.any(&|stmt| matches!(stmt.op, Op::Fork { .. }));
    body.each_region(&mut |region| {
let own: HashSet<_> = region.stmts.iter().flat_map(|stmt| stmt.outs.iter().copied()).collect();
for mut stmt in std::mem::take(&mut region.stmts) {
if let (Op::Address(Step::Index), &[part, key]) = (&stmt.op, &stmt.args[..])
&& let Some(&(whole, start)) = starts.get(&part)
&& vars[key].ty == Ty::Int
// Any other subslice is as good an array as the whole, and may be apart from the rest of it.
&& (own.contains(&part) && vars.is_literal(key) || !has_forks && start.is_none_or(|start| vars.integer(start).is_some_and(|start| start <= NEAR)))
{
stmt.args[0] = whole;
let Some(start) = start else { region.stmts.push(stmt); continue; };
let (span, index) = (stmt.span, vars.index("index"));
                region.stmts.push(
                    Stmt::plain(span, [index], Effect::Derived, code!(span=> usize::wrapping_add(#start, #key)))
                        .shaped(Shape::Sum),
                );
                stmt.args[1] = index;
            }
            region.stmts.push(stmt);
        }
    });
}
