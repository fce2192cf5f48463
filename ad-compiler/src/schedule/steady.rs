//! A cell that every iteration of a loop adds to, as that of `x[i]` in a loop over the neighbours of `i`, gets
//! one addition after the loop. Until then its terms are summed in a variable.

use std::collections::BTreeSet;

use super::slice::slice;
use super::{Blocked, Scheduler, Strides};
use crate::ir::{Effect, Op, Region, Role, Shape, Stmt, Var, code};
use crate::passes::Pass;
use crate::ty::Ty;

impl Scheduler<'_> {
    /// Has `body` add to a new variable, in place of the derivative or the cell `target`.
    pub(super) fn add_to_variable(&mut self, target: Var, like: Var, body: &mut Region) -> Var {
        // rustc infers its type from what is added to it.
        let sum = self.vars.named(&self.vars[target].name.clone(), self.vars[like].role.clone(), Ty::Unknown);
        body.each_region(&mut |region| {
            for stmt in region.stmts.iter_mut().filter(|stmt| matches!(stmt.op, Op::Accumulate | Op::AddTo)) {
                if stmt.args[0] == target && self.vars.is_derivative(stmt.args[1]) {
                    (stmt.op, stmt.args[0]) = (Op::Accumulate, sum);
                }
            }
        });
        sum
    }

    /// The loop must have an iteration, and run as one block. Returns whether it has any such cell.
    pub(super) fn sum_steady_cells(&mut self, whole: &mut Blocked, strides: &Strides) -> bool {
        let may_read_cells = |stmt: &Stmt| {
            matches!(
                stmt.op,
                Op::Take | Op::Peek | Op::Clear | Op::Store | Op::Pull | Op::Call(_) | Op::Operation { .. }
            ) || matches!(stmt.op, Op::Slot | Op::Cell)
        };
        let is_wanted = !self.is_tangent && !self.options.hessian && self.options.runs(Pass::Reductions);
        if !is_wanted || whole.body.iter().any(|stmt| stmt.any(&may_read_cells)) {
            return false;
        }
        let mut body = Region::of(std::mem::take(&mut whole.body)).taking([whole.index, whole.lane]);
        let (inside, mut sums) = (body.defined(), Vec::new());
        body.walk(&mut |stmt| match (&stmt.op, &stmt.args[..]) {
            (Op::AddTo, &[cell, term]) if self.vars.is_derivative(term) => sums.push((cell, term)),
            _ => {}
        });
        let (mut computed, mut summed) = (BTreeSet::new(), BTreeSet::new());
        for (cell, like) in sums {
            let is_steady = |at: usize| {
                let stmt = &body.stmts[at];
                let is_arithmetic = match stmt.op {
                    Op::Address(step) => !step.follows_links(),
                    Op::Plain(_, Effect::Pure | Effect::Derived, shape) => {
                        shape != Shape::Element
                            && stmt.outs.iter().all(|&out| strides.of(out) == Some(0))
                            && stmt.args.iter().chain(&stmt.outs).all(|&var| self.vars[var].ty == Ty::Int)
                    }
                    _ => false,
                };
                is_arithmetic && !stmt.args.iter().any(|&arg| self.vars[arg].mutable || self.vars[arg].is_tangent)
            };
            let Some(needed) = slice(&body.stmts, &[cell], is_steady).filter(|needed| !needed.is_empty()) else {
                continue;
            };
            let address = Vec::from_iter(needed.iter().map(|&at| body.stmts[at].clone()));
            if !Region::of(address).free().is_disjoint(&inside) || !summed.insert(cell) {
                continue;
            }
            computed.extend(needed);
            let (span, sum) = (whole.span, self.add_to_variable(cell, like, &mut body));
            whole.before.push(Stmt::plain(
                span,
                [self.vars.mutable(sum)],
                Effect::Writes,
                code!(span=> __ad::Total::zero()),
            ));

            let total = self.vars.like(like, Role::Adjoint);
            whole.after.extend([
                Stmt::plain(span, [total], Effect::Reads, code!(span=> #sum)),
                Stmt::new(span, [], Op::AddTo, [cell, total]),
            ]);
        }
        whole.after.splice(..0, computed.into_iter().map(|at| body.stmts[at].clone()));
        whole.body = body.stmts;
        !summed.is_empty()
    }
}
