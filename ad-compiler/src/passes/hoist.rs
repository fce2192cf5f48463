//! Moves work out of loops.

use std::collections::BTreeSet;

use syn::{Expr, UnOp};

use super::changes_links;
use crate::ir::{Effect, LoopKind, Op, Program, Region, Step, Stmt, Var, Vars, variable};
use crate::ty::Ty;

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

/// Reads what an independent loop cannot change once, ahead of it, if that cannot panic. A coordinate of
/// the particle that an inner loop is about then has its adjoint summed in a variable.
pub(super) fn hoist_loop_invariants(program: &mut Program) {
    let vars = &program.vars;
    program.body.each_region(&mut |region| {
        for mut stmt in std::mem::take(&mut region.stmts) {
            if let Op::Loop { kind: LoopKind::Independent, .. } = stmt.op {
                let (body, mut moves) = (&mut stmt.regions[0], Vec::<bool>::new());
                let mut varying = body.defined();
                for (position, stmt) in body.stmts.iter().enumerate() {
                    let is_read = |at: usize| moves[at] && matches!(body.stmts[at].op, Op::Plain(..));
                    let can_move = match stmt.op {
                        Op::Plain(_, Effect::Pure, _) => {
                            stmt.expression().is_some_and(|expr| is_sure_read(vars, &expr))
                        }
                        Op::Address(Step::Index) => {
                            vars.is_literal(stmt.args[1]) && has_sure_read(vars, &body.stmts[position..])
                        }
                        // The front end reads a float's twin just after the float.
                        Op::Load => position.checked_sub(1).is_some_and(is_read),
                        _ => false,
                    };
                    let is_steady = |var: &Var| !vars[*var].mutable;
                    let is_float =
                        matches!(stmt.op, Op::Address(_)) || stmt.outs.iter().all(|&out| vars[out].ty == Ty::Float);
                    let is_outer = stmt.args.iter().all(|arg| !varying.contains(arg));
                    moves.push(can_move && is_float && is_outer && stmt.outs.iter().chain(&stmt.args).all(is_steady));
                    if moves[position] {
                        stmt.outs.iter().for_each(|out| _ = varying.remove(out));
                    }
                }
                let mut moves = moves.into_iter();
                region.stmts.extend(body.stmts.extract_if(.., |_| moves.next() == Some(true)));
            }
            region.stmts.push(stmt);
        }
    });
}

/// Whether the next of the user's statements is such a read, so that the address before it is a good one.
fn has_sure_read(vars: &Vars, stmts: &[Stmt]) -> bool {
    let next = stmts.iter().find(|stmt| !matches!(stmt.op, Op::Address(_)));
    next.and_then(Stmt::expression).is_some_and(|expr| is_sure_read(vars, &expr))
}

/// Whether it is `*r`, `p.x`, or `p[0]` for an array.
pub(crate) fn is_sure_read(vars: &Vars, expr: &Expr) -> bool {
    let is_sure = |part: &Expr| variable(part).is_some() || is_sure_read(vars, part);
    match expr {
        Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), expr, .. }) | Expr::Paren(syn::ExprParen { expr, .. }) => {
            is_sure(expr)
        }
        Expr::Field(field) => is_sure(&field.base),
        Expr::Index(index) => {
            variable(&index.expr).is_some_and(|array| matches!(vars[array].ty.peeled(), Ty::Array(_)))
                && variable(&index.index).is_some_and(|key| vars.is_literal(key))
        }
        _ => false,
    }
}
