//! Backward slices: the statements of an iteration that some of its variables depend on.

use std::collections::{BTreeSet, HashSet};

use crate::ir::{Effect, Op, Shape, Stmt, Var, Vars};

/// The positions of the statements that `wanted` need, in order. It is `None` if one of them
/// cannot be `used`. What `body` does not define is taken to be at hand.
pub(super) fn slice(body: &[Stmt], wanted: &[Var], can_use: impl Fn(usize) -> bool) -> Option<Vec<usize>> {
    let (mut needed, mut positions): (HashSet<_>, _) = (wanted.iter().copied().collect(), Vec::new());
    for (position, stmt) in body.iter().enumerate().rev() {
        let defines = stmt.outs.iter().fold(false, |defines, out| needed.remove(out) | defines);
        if defines || stmt.target().is_some_and(|target| needed.contains(&target)) {
            if !can_use(position) {
                return None;
            }
            needed.extend(&stmt.args);
            positions.push(position);
        }
    }
    positions.reverse();
    Some(positions)
}

/// The slice of an index, if it can be run ahead of a block for the first iteration.
pub(super) fn arithmetic_of(body: &[Stmt], index: Var) -> Option<Vec<usize>> {
    slice(
        body,
        &[index],
        |at| matches!(body[at].op, Op::Plain(_, Effect::Derived | Effect::Pure, shape) if shape != Shape::Lane),
    )
}

/// For each statement, whether it gives the same result if it runs again, before the iteration does.
/// `changing` are the variables from outside that an iteration may change: none, for a parallel loop.
pub(super) fn repeatable(vars: &Vars, body: &[Stmt], changing: &BTreeSet<Var>) -> Vec<bool> {
    let (mut changeable, mut has_changed) = (changing.clone(), !changing.is_empty());
    let each = body.iter().map(|stmt| {
        let mut touches = false;
        stmt.each_use(&mut |var| touches |= changeable.contains(&var));
        changeable.extend(
            stmt.outs.iter().filter(|&&out| !vars.is_twin(out) && (vars[out].mutable || !vars[out].ty.is_frozen())),
        );
        match stmt.op {
            Op::Plain(_, effect, _) if effect < Effect::Writes => !(touches && has_changed),
            Op::Math(_) | Op::Address(_) | Op::Get => true,
            _ => {
                has_changed |= touches;
                false
            }
        }
    });
    each.collect()
}
