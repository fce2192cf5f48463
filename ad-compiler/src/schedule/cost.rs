//! A static estimate of an iteration's time, from which the chunks of a parallel loop follow.

use super::stages::KERNELS;
use crate::ir::{Effect, LoopKind, Op, Region, Shape, Stmt};

/// Nanoseconds for the value and for each direction, unless the loop holds work of unknown length.
pub(crate) fn estimate(task: &Region) -> Option<(f32, f32)> {
    let looping = task
        .stmts
        .iter()
        .find(|stmt| matches!(stmt.op, Op::Loop { kind: LoopKind::Elementwise | LoopKind::Chunk, .. }))?;
    let mut total = Some((0.0, 0.0));
    looping.regions[0].walk(&mut |stmt| total = total.zip(of(stmt)).map(|((a, b), (c, d))| (a + c, b + d)));
    total
}

fn of(stmt: &Stmt) -> Option<(f32, f32)> {
    const CHEAP_RULES: [&str; 8] = ["abs", "clamp", "max", "min", "mul_add", "powi", "recip", "sqrt"];
    Some(match stmt.op {
        Op::Plain(_, Effect::Writes, Shape::Other)
        | Op::Verbatim(_)
        | Op::Call(_)
        | Op::Loop { .. }
        | Op::Forever
        | Op::Parallel { .. }
        | Op::Fork { .. }
        | Op::Install { .. } => return None,
        Op::Math(rule) if KERNELS.contains(&rule) || CHEAP_RULES.contains(&rule) => (0.5, 0.0),
        Op::Math(_) => (10.0, 0.0),
        Op::Load | Op::Store | Op::AddTo => (0.0, 0.1),
        Op::Combine(_) | Op::Operation { .. } => (0.0, 0.03),
        Op::If | Op::Match(_) => (0.5, 0.0),
        _ => (0.03, 0.0),
    })
}
