//! The adjoint of a row of a filter, in which every tap owes its element one derivative times a weight of
//! its own. That derivative alone waits in a buffer, and the gather applies the weights.

use super::super::Scheduler;
use crate::ir::{Op, Region, Role, Term, Var};
use crate::ty::Ty;

impl Scheduler<'_> {
    /// The derivative and each tap's weight, if the terms that are added to `addresses` are of that kind.
    pub(super) fn filter_row(&self, body: &Region, addresses: &[Var]) -> Option<(Var, Vec<Var>)> {
        let own = body.defined();
        let mut changed = Vec::new();
        body.walk(&mut |stmt| changed.extend(stmt.target()));
        let definition = |var: Var| body.stmts.iter().find(|stmt| stmt.outs == [var]);
        let original = |mut var: Var| {
            while let Some(copy) = definition(var).filter(|stmt| matches!(stmt.op, Op::Copy) && stmt.args[0] != var) {
                var = Some(var).filter(|var| !changed.contains(var)).map(|_| copy.args[0])?;
            }
            (!changed.contains(&var)).then_some(var)
        };
        let tap = |address: &Var| {
            let mut uses = 0;
            body.walk(&mut |stmt| uses += usize::from(stmt.args.contains(address)));
            let addition = body.stmts.iter().find(|stmt| uses == 1 && stmt.args.first() == Some(address))?;
            let product = definition(original(addition.args[1])?)?;
            let (Op::Combine(terms), &[derivative, weight]) = (&product.op, &product.args[..]) else { return None };
            let is_weight = matches!(self.vars[weight].role, Role::Value) && self.vars[weight].ty == Ty::Float;
            let derivative = original(derivative).filter(|&derivative| definition(derivative).is_some())?;
            (terms[..] == [Term::Scaled] && is_weight && !own.contains(&weight)).then_some((derivative, weight))
        };
        let (derivatives, weights): (Vec<_>, _) = addresses.iter().map(tap).collect::<Option<_>>()?;
        derivatives.iter().all(|&derivative| derivative == derivatives[0]).then(|| (derivatives[0], weights))
    }
}
