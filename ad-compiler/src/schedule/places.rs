//! The places that an independent loop finds anew, and the same, in every iteration: the row in `u[i][j]`, for one.

use std::collections::BTreeSet;

use crate::ir::{Effect, LoopKind, Op, Stmt, Var, Vars};
use crate::passes::changes_links;
use crate::ty::Ty;

/// The addresses, slices and integers of that kind, among those that every iteration makes.
pub(crate) fn steady_places(vars: &Vars, looping: &Stmt) -> BTreeSet<Var> {
    let mut steady = BTreeSet::new();
    let (Op::Loop { kind: LoopKind::Independent, .. }, [body]) = (&looping.op, &looping.regions[..]) else {
        return steady;
    };
    let inside = body.defined();
    for stmt in body.stmts.iter().filter(|stmt| !stmt.outs.iter().any(|&out| vars[out].mutable)) {
        let is_place = |&out: &Var| {
            matches!(&vars[out].ty, Ty::Int)
                || matches!(&vars[out].ty, Ty::Ref { mutable: false, to } if matches!(**to, Ty::Slice(_)))
        };
        let only_finds = match stmt.op {
            Op::Address(_) | Op::Get => true,
            Op::Plain(_, effect, _) => effect < Effect::Writes && stmt.outs.iter().all(is_place),
            _ => false,
        };
        let is_steady =
            |arg: &Var| steady.contains(arg) || !(inside.contains(arg) || vars.is_twin(*arg) && vars[*arg].mutable);
        if only_finds && stmt.args.iter().all(is_steady) {
            steady.extend(&stmt.outs);
        }
    }
    if steady.is_empty() || changes_links(vars, looping) { BTreeSet::new() } else { steady }
}
