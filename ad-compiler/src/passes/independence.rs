//! Finds the sequential loops whose iterations could run in any order, to rounding. Their sweeps can
//! be fused, and their iterations can run on SIMD lanes, just as those of a parallel loop can.
//!
//! Such a loop changes only its own variables, sums that it does not read, and elements at an index
//! that moves with its own. Rust's borrow rules see to it that no other name leads to those.

use std::collections::{BTreeMap, BTreeSet};

use crate::ir::{Access, AccessKind, Effect, LoopKind, Op, OperationKind, Program, Region, Shape, Stmt, Var, Vars};
use crate::schedule::Strides;
use crate::ty::Ty;

pub(super) fn mark_independent_loops(program: &mut Program) {
    let vars = &program.vars;
    program.body.each_region(&mut |region| {
        for stmt in &mut region.stmts {
            if matches!(stmt.op, Op::Loop { kind: LoopKind::Sequential, .. })
                && !stmt.is_open()
                && is_independent(vars, &stmt.regions[0])
            {
                stmt.op = Op::Loop { descending: false, kind: LoopKind::Independent };
            }
        }
    });
}

/// What an iteration may change of a variable from outside.
enum Own {
    Sum,
    Element(Option<Var>),
    InRow(Vec<Var>),
}

/// The indices in `rows[i][j]`, if the last moves with the loop's and the others stay.
fn along_row(vars: &Vars, strides: &Strides, access: &Access) -> Option<Vec<Var>> {
    let moving = access.keys.iter().position(|&key| strides.of(key) != Some(0))?;
    let keys = &access.keys[..=moving];
    keys.iter().try_fold(&vars[access.root].ty, |ty, _| ty.element())?;
    matches!(strides.of(keys[moving]), Some(1 | -1)).then(|| keys.to_vec())
}

fn is_independent(vars: &Vars, body: &Region) -> bool {
    if body.any(&|stmt| !is_plain_enough(vars, stmt)) {
        return false;
    }
    let (inside, strides) = (body.defined(), Strides::within_task(vars, body));
    // What the loop changes outside itself.
    let (mut changed, mut twin_sums, mut is_independent) = (BTreeMap::new(), BTreeSet::new(), true);
    body.walk(&mut |stmt| match stmt.op {
        Op::Assign => is_independent &= inside.contains(&stmt.args[0]),
        Op::Accumulate if !inside.contains(&stmt.args[0]) => _ = twin_sums.insert(stmt.args[0]),
        Op::Call(_) => {
            let is_read_only = |&arg: &Var| {
                if inside.contains(&arg) { !vars[arg].ty.has_mutable_refs() } else { vars.is_read_only(arg) }
            };
            is_independent &= stmt.args[..stmt.args.len() / 2].iter().all(is_read_only);
        }
        Op::Plain(_, _, shape)
            if matches!(shape, Shape::Write | Shape::AddAssign)
                || stmt.outs.iter().any(|&out| vars[out].ty.has_mutable_refs()) =>
        {
            match stmt.access() {
                Some(access) if inside.contains(&access.root) => {}
                Some(access)
                    if access.is_whole && access.kind == AccessKind::Sum && vars[access.root].ty == Ty::Float =>
                {
                    changed.insert(access.root, Own::Sum);
                }
                Some(access) if access.key.is_some_and(|key| matches!(strides.of(key), Some(1 | -1))) => {
                    // Another kind of collection may give one element for two indices.
                    is_independent &= vars[access.root].ty.element().is_some() || is_shared(&vars[access.root].ty);
                    changed.insert(access.root, Own::Element(access.key));
                }
                Some(access) if let Some(keys) = along_row(vars, &strides, &access) => {
                    changed.insert(access.root, Own::InRow(keys));
                }
                // An iterator hands out each `&mut` once.
                None if shape == Shape::Other => {
                    is_independent &= stmt.args.iter().all(|&arg| vars[arg].ty.is_frozen())
                }
                _ => is_independent = false,
            }
        }
        _ => {}
    });
    let keeps_to_its_own = |stmt: &Stmt| {
        let is_sum = |position: usize| position == 0 && matches!(stmt.op, Op::Accumulate);
        stmt.args.iter().enumerate().all(|(position, arg)| match changed.get(arg) {
            None => !twin_sums.contains(arg) || is_sum(position),
            Some(own) => stmt.access().is_some_and(|access| {
                access.root == *arg
                    && match own {
                        Own::Sum => access.key.is_none() && access.kind == AccessKind::Sum && stmt.args.len() == 2,
                        Own::Element(key) => access.key == *key,
                        Own::InRow(keys) => access.keys.starts_with(keys),
                    }
            }),
        })
    };
    is_independent && !body.any(&|stmt| !keeps_to_its_own(stmt))
}

/// Whether a value of this type is copied, and nothing differentiated can be changed through it.
fn is_shared(ty: &Ty) -> bool {
    ty.is_flat() || matches!(ty, Ty::Ref { mutable: false, .. })
}

/// Whether all that the statement can change is plain to see.
fn is_plain_enough(vars: &Vars, stmt: &Stmt) -> bool {
    let defines_shared = || !stmt.outs.is_empty() && stmt.outs.iter().all(|&out| is_shared(&vars[out].ty));
    match &stmt.op {
        Op::Plain(_, Effect::Writes, Shape::Other) => defines_shared() && stmt.is_constant(),
        Op::Verbatim(_) => defines_shared(),
        Op::Operation { kind, .. } => *kind == OperationKind::Pure,
        Op::Match(_) | Op::Forever | Op::Parallel { .. } | Op::Fork { .. } | Op::Install { .. } => false,
        _ => true,
    }
}
