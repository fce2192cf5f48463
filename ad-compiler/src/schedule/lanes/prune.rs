//! Drops from a loop's lane version what serves only to have rustc check and infer types. The loop's
//! other version does that for both.

use std::collections::BTreeSet;

use syn::Expr;

use crate::ir::{Effect, Op, Region, Role, Stmt, Var, Vars, variable};
use crate::passes::{is_sure_read, lent_array, parts_of};
use crate::ty::Ty;

/// `has_ghosts` says that the twin of a float is empty, as in the forward sweep of an adjoint.
pub(super) fn prune(vars: &Vars, body: &mut Region, has_ghosts: bool) {
    let own = body.defined();
    let is_ghost = |var: &Var| has_ghosts && vars.is_twin(*var) && vars[*var].ty == Ty::Float && own.contains(var);
    // What a statement is there for, if it can go with that.
    let purpose = |stmt: &Stmt| match (&stmt.op, &stmt.outs[..]) {
        (Op::Assign, _) => stmt.args.first().copied().filter(is_ghost),
        (Op::Declare | Op::Copy | Op::Load | Op::Zero | Op::Convert, &[out]) => Some(out).filter(is_ghost),
        (Op::Plain(_, Effect::Pure, _), &[out]) if !vars[out].mutable => {
            stmt.expression().filter(|expr| only_arranges(vars, expr)).map(|_| out)
        }
        _ => None,
    };
    let is_remark = |stmt: &Stmt| {
        matches!(stmt.op, Op::Plain(_, Effect::Pure, _))
            && (stmt.outs.is_empty() && stmt.args.last().is_some_and(is_ghost) || is_hint(vars, stmt))
    };
    let (mut needed, mut optional) = (BTreeSet::<Var>::new(), Vec::<(Var, Vec<Var>)>::new());
    body.walk(&mut |stmt| match purpose(stmt) {
        Some(purpose) => optional.push((purpose, stmt.args.clone())),
        None if is_remark(stmt) => {}
        None => needed.extend(stmt.args.iter().chain(stmt.regions.iter().flat_map(|region| &region.results))),
    });
    while let more @ [_, ..] = &Vec::from_iter(optional.extract_if(.., |(purpose, _)| needed.contains(purpose)))[..] {
        needed.extend(more.iter().flat_map(|(_, args)| args));
    }
    let dropped: BTreeSet<_> = optional.into_iter().map(|(purpose, _)| purpose).collect();
    body.each_region(&mut |region| {
        region.stmts.retain(|stmt| !stmt.outs.iter().chain(&stmt.args).any(|var| dropped.contains(var)));
    });
}

/// Whether it is `if false { .. }`, which has rustc confirm what the macro took a type to be.
pub(crate) fn is_hint(vars: &Vars, stmt: &Stmt) -> bool {
    matches!(stmt.outs[..], [out] if matches!(vars[out].role, Role::Helper))
        && matches!(stmt.expression(), Some(Expr::If(hint)) if matches!(*hint.cond, Expr::Lit(_)))
}

/// Whether it puts an aggregate together, takes one apart or borrows from a variable, and so cannot panic.
fn only_arranges(vars: &Vars, expr: &Expr) -> bool {
    let lent = if let Expr::Reference(borrow) = expr { &*borrow.expr } else { expr };
    let is_handed_out = match expr {
        Expr::MethodCall(call) => {
            variable(&call.receiver).is_some_and(|items| vars[items].ty == Ty::Other.borrowed(false))
                && ["count", "get", "get_many"].iter().any(|name| call.method == name)
        }
        Expr::Call(call) => lent_array(call).is_some(),
        _ => false,
    };
    is_handed_out || variable(lent).is_some() || parts_of(expr).is_some() || is_sure_read(vars, lent)
}
