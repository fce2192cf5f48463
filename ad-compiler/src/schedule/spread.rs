//! The sums of a parallel loop that runs in blocks, in any form.

use proc_macro2::Span;

use super::{Blocked, Scheduler};
use crate::ir::{Effect, Op, Region, Role, Shape, Stmt, Var, code};
use crate::ty::Ty;

impl Scheduler<'_> {
    /// Gives each lane its own term of every sum, since LLVM may not reorder additions itself.
    pub(super) fn spread_sums(&mut self, blocked: &mut Blocked) {
        let (span, lane) = (blocked.span, blocked.lane);
        let mut body = Region::of(std::mem::take(&mut blocked.body));
        let (inside, mut spread) = (body.defined(), std::collections::HashMap::new());
        body.each_region(&mut |region| {
            for stmt in std::mem::take(&mut region.stmts) {
                let is_value = matches!(stmt.op, Op::Plain(_, _, Shape::AddAssign));
                let is_derivative = matches!(stmt.op, Op::Accumulate) && self.vars.is_derivative(stmt.args[0]);
                let (&[sum, term], true) =
                    (&stmt.args[..], (is_value || is_derivative) && !inside.contains(&stmt.args[0]))
                else {
                    region.stmts.push(stmt);
                    continue;
                };
                let terms = *spread.entry(sum).or_insert_with(|| {
                    if is_value {
                        self.spread_value(sum, &mut blocked.before, &mut blocked.after, span)
                    } else {
                        self.spread_derivative(sum, &mut blocked.before, &mut blocked.after, span)
                    }
                });
                if is_value {
                    region.stmts.push(
                        Stmt::plain(stmt.span, [], Effect::Writes, code!(stmt.span=> #terms[#lane] += #term))
                            .shaped(Shape::Write),
                    );
                } else {
                    let cell = self.vars.named(&format!("{}_term", self.vars[sum].name), Role::Twin, Ty::address());
                    region.stmts.extend([
                        Stmt::plain(span, [cell], Effect::Derived, code!(span=> #terms.at(#lane))),
                        Stmt::new(stmt.span, [], Op::AddTo, [cell, term]),
                    ]);
                }
            }
        });
        blocked.body = body.stmts;
    }

    fn spread_value(&mut self, sum: Var, before: &mut Vec<Stmt>, after: &mut Vec<Stmt>, span: Span) -> Var {
        let terms = self.vars.named(&format!("{}_terms", self.vars[sum].name), Role::Value, Ty::Unknown);
        before.push(Stmt::plain(
            span,
            [self.vars.mutable(terms)],
            Effect::Writes,
            code!(span=> [__ad::nothing_like(&#sum); __ad::BLOCK]),
        ));
        after.push(Stmt::plain(span, [], Effect::Writes, code!(span=> #sum += __ad::sum_lanes(&mut #terms))));
        terms
    }

    fn spread_derivative(&mut self, sum: Var, before: &mut Vec<Stmt>, after: &mut Vec<Stmt>, span: Span) -> Var {
        let terms = self.vars.named(&format!("{}_terms", self.vars[sum].name), Role::Value, Ty::Unknown);
        let (cells, total) = (self.vars.helper("cells"), self.vars.like(sum, self.vars[sum].role.clone()));
        before.push(Stmt::plain(span, [terms], Effect::Writes, code!(span=> __ad::Terms::new(&#sum))));
        before.push(Stmt::plain(span, [cells], Effect::Writes, code!(span=> #terms.cells(__cx))));
        after.extend([
            Stmt::plain(span, [total], Effect::Writes, code!(span=> #terms.total())),
            Stmt::new(span, [], Op::Accumulate, [sum, total]),
        ]);
        cells
    }
}
