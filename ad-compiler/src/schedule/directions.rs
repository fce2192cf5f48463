//! The nested direction loop. An iteration computes its value and its partials once, and then runs
//! its derivative statements for one tile of directions after another.

use std::collections::BTreeMap;

use super::{Blocked, Scheduler};
use crate::ir::{Effect, Op, Region, Role, Stmt, Var, code, free_variables};

impl Scheduler<'_> {
    /// Whether the variable may hold derivatives in this sweep.
    fn holds_derivatives(&self, var: Var) -> bool {
        match self.vars[var].role {
            Role::Adjoint => true,
            Role::Twin => self.is_tangent && self.vars[var].ty.may_have_adjoint(),
            _ => false,
        }
    }

    pub(super) fn is_linear(&self, stmt: &Stmt) -> bool {
        matches!(stmt.op, Op::Clear) || stmt.outs.iter().chain(&stmt.args).any(|&var| self.holds_derivatives(var))
    }

    /// Says why, unless every derivative statement acts on single floats and always runs.
    pub(super) fn check_tiles(&self, body: &Region) -> Result<(), String> {
        if self.options.hessian || body.any(&|stmt| stmt.args.iter().any(|&arg| self.vars[arg].is_tangent)) {
            return Err("it computes second derivatives".to_owned());
        }
        for stmt in &body.stmts {
            let only_floats = stmt
                .outs
                .iter()
                .chain(&stmt.args)
                .all(|&var| !self.holds_derivatives(var) || self.vars.is_derivative(var));
            let is_float_op = matches!(
                stmt.op,
                Op::Load
                    | Op::Store
                    | Op::AddTo
                    | Op::Peek
                    | Op::Take
                    | Op::Clear
                    | Op::Copy
                    | Op::Accumulate
                    | Op::Combine(_)
                    | Op::Zero
                    | Op::Convert
            );
            let moves_cells = |stmt: &Stmt| {
                matches!(stmt.op, Op::Slot | Op::Cell | Op::Operation { .. } | Op::Store) && !self.is_linear(stmt)
            };
            let reason = match &stmt.op {
                _ if is_float_op && only_floats && self.is_linear(stmt) => continue,
                _ if !stmt.any(&|stmt| self.is_linear(stmt) || matches!(stmt.op, Op::Call(_)) || moves_cells(stmt)) => {
                    continue;
                }
                _ if body.any(&|stmt| matches!(stmt.op, Op::Call(_))) => "it calls a differentiated function",
                _ if body.any(&|stmt| matches!(stmt.op, Op::Loop { .. } | Op::Forever | Op::Parallel { .. })) => {
                    "it has derivatives inside an inner loop"
                }
                _ if body.any(&|stmt| matches!(stmt.op, Op::If | Op::Match(_) | Op::Block(_))) => {
                    "it has derivatives inside a branch"
                }
                _ => "it works on values other than single floats of a written type",
            };
            return Err(reason.to_owned());
        }
        Ok(())
    }

    pub(super) fn nest_directions(&mut self, blocked: &mut Blocked, chunks: Var) {
        let span = blocked.span;
        let (mut linear, mut body): (Vec<_>, Vec<_>) =
            std::mem::take(&mut blocked.body).into_iter().partition(|stmt| self.is_linear(stmt));
        if linear.is_empty() {
            return blocked.body = body;
        }
        let (tile, schedule) = (self.vars.helper("tile"), self.vars.helper("directions"));
        let outer =
            free_variables(&linear, &[]).into_iter().filter(|&var| self.holds_derivatives(var)).collect::<Vec<_>>();
        let parts: BTreeMap<_, _> =
            outer.into_iter().map(|whole| (whole, self.vars.like(whole, self.vars[whole].role.clone()))).collect();
        linear.iter_mut().for_each(|stmt| stmt.rename_uses(&|var| parts.get(&var).copied().unwrap_or(var)));
        linear.splice(
            ..0,
            parts
                .iter()
                .map(|(whole, &part)| Stmt::plain(span, [part], Effect::Derived, code!(span=> #tile.of(&#whole)))),
        );
        blocked.before.push(Stmt::plain(
            span,
            [schedule],
            Effect::Writes,
            match self.options.parallel_directions {
                Some((true, _)) => code!(span=> __ad::DirectionLoop::Parallel),
                Some((false, _)) => code!(span=> __ad::DirectionLoop::Simd),
                None => code!(span=> __ad::DirectionLoop::Faster(#chunks.count())),
            },
        ));
        let added_to = linear.iter().filter(|stmt| matches!(stmt.op, Op::AddTo)).map(|stmt| stmt.args[0]);
        let args: Vec<_> = std::iter::once(schedule).chain(added_to).collect();
        body.push(Stmt::new(span, [], Op::Directions, args).with(Region::of(linear).taking([tile])));
        blocked.body = body;
    }
}
