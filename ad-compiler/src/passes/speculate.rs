//! Takes `exp` and its kin out of the branches of an independent loop. For a whole block on SIMD lanes
//! they cost less than for the iterations that need them, one at a time. Only values move: their
//! derivatives stay in the branch, so one that was not meant to be computed harms nothing.

use std::collections::BTreeSet;

use crate::ir::{Effect, LoopKind, Op, Program, Shape, Stmt, Var, Vars};
use crate::schedule::has_kernel;
use crate::ty::Ty;

pub(super) fn speculate_kernels(program: &mut Program) {
    let vars = &program.vars;
    program.body.each_region(&mut |region| {
        for looping in &mut region.stmts {
            if let Op::Loop { kind: LoopKind::Elementwise | LoopKind::Independent, .. } = looping.op {
                lift(vars, &mut looping.regions[0].stmts);
            }
        }
    });
}

fn lift(vars: &Vars, stmts: &mut Vec<Stmt>) {
    for mut stmt in std::mem::take(stmts) {
        if matches!(stmt.op, Op::If) && !stmt.any(&|stmt| matches!(stmt.op, Op::Verbatim(_))) {
            for branch in &mut stmt.regions {
                lift(vars, &mut branch.stmts);
                let mut moves = wanted(vars, &branch.stmts, branch.defined()).into_iter();
                stmts.extend(branch.stmts.extract_if(.., |_| moves.next() == Some(true)));
            }
        }
        stmts.push(stmt);
    }
}

/// For each statement of a branch, whether it is a kernel that can move or is needed by one.
fn wanted(vars: &Vars, stmts: &[Stmt], mut inside: BTreeSet<Var>) -> Vec<bool> {
    let can_move = |stmt: &Stmt| {
        let is_float = |var: &Var| *vars[*var].ty.peeled() == Ty::Float && !vars[*var].mutable;
        // Arithmetic on floats cannot panic.
        let is_total = match stmt.op {
            Op::Math(rule) => rule != "clamp",
            Op::Plain(_, Effect::Pure, Shape::Other) => {
                !stmt.args.is_empty() && stmt.args.iter().chain(&stmt.outs).all(is_float)
            }
            _ => false,
        };
        let moves = is_total
            && !stmt.args.iter().any(|arg| inside.contains(arg) || vars[*arg].mutable)
            && !stmt.outs.iter().any(|&out| vars[out].mutable);
        if moves {
            stmt.outs.iter().for_each(|out| _ = inside.remove(out));
        }
        moves
    };
    let (mut moves, mut needed): (Vec<_>, BTreeSet<Var>) = (stmts.iter().map(can_move).collect(), BTreeSet::new());
    for (moves, stmt) in moves.iter_mut().zip(stmts).rev() {
        *moves &= has_kernel(vars, stmt) || stmt.outs.iter().any(|out| needed.contains(out));
        needed.extend(stmt.args.iter().filter(|_| *moves));
    }
    moves
}
