//! Windows and stages for innermost sequential loops. Their iterations keep their order, so only
//! what no iteration can change is done ahead of them.

use super::{Blocked, Scheduler, Strides, stages, steady_places};
use crate::ir::{Effect, LoopKind, Op, Region, Role, Step, Stmt, code};
use crate::ty::Ty;

/// A shorter loop calls the scalar functions in less time than a stage takes to set up.
const FEWEST_STAGED: usize = 16;

impl Scheduler<'_> {
    pub(super) fn sequential(&mut self, mut looping: Stmt) -> Vec<Stmt> {
        if let (Op::Loop { kind: LoopKind::Sequential | LoopKind::Independent, .. }, [body], span) =
            (&looping.op, &mut looping.regions[..], looping.span)
            && !body.any(&|stmt| matches!(stmt.op, Op::Loop { .. }))
            && body.any(&|stmt| self.is_linear(stmt))
        {
            body.stmts.push(Stmt::plain(span, [], Effect::Pure, code!(span=> __ad::keep_directions_together::<__D>())));
        }
        let (
            Op::Loop { descending, kind: LoopKind::Sequential | LoopKind::Independent | LoopKind::Chunk },
            &[start, end],
        ) = (&looping.op, &looping.args[..])
        else {
            return vec![looping];
        };
        let (span, descending, body) = (looping.span, *descending, &looping.regions[0]);
        if looping.is_open() || body.any(&|stmt| matches!(stmt.op, Op::Loop { .. } | Op::Forever | Op::Parallel { .. }))
        {
            return vec![looping];
        }
        let strides = Strides::within_task(self.vars, body);
        let mut whole = Blocked::new(self.vars, &looping, false);
        // Rows that are found ahead of the loop can have windows, which spare an adjoint the search for each cell.
        let steady = steady_places(self.vars, &looping);
        let is_row = |stmt: &Stmt| {
            matches!(stmt.op, Op::Address(Step::Index))
                && steady.contains(&stmt.args[0])
                && strides.of(stmt.args[1]) == Some(1)
        };
        if !self.is_tangent && whole.body.iter().any(is_row) {
            whole.before.extend(whole.body.extract_if(.., |stmt| stmt.outs.iter().any(|out| steady.contains(out))));
        }
        let has_sums = self.sum_steady_cells(&mut whole, &strides);
        let has_windows = self.open_windows(&mut whole, &strides);
        let mut staged = Blocked::new(self.vars, &looping, false);
        let has_stages = !descending
            && super::can_have_versions(body)
            && body.stmts.iter().any(|stmt| stages::has_kernel(self.vars, stmt))
            && {
                self.open_windows(&mut staged, &strides);
                self.stage_math(&mut staged)
            };
        let mut test = |tokens| {
            let holds = self.vars.named("is_long_enough", Role::Value, Ty::Bool);
            (holds, Stmt::plain(span, [holds], Effect::Pure, tokens))
        };
        let (has_any, is_long) =
            (test(code!(span=> #start < #end)), test(code!(span=> #end.saturating_sub(#start) >= #FEWEST_STAGED)));
        let branch = |(holds, test), then, otherwise| {
            vec![test, Stmt::new(span, [], Op::If, [holds]).with(Region::of(then)).with(Region::of(otherwise))]
        };
        let plain = if has_windows || has_sums {
            let Blocked { first, len, .. } = whole;
            let bounds = [(first, code!(span=> #start)), (len, code!(span=> #end - #start))]
                .map(|(var, tokens)| Stmt::plain(span, [var], Effect::Derived, tokens));
            let block = whole.one_block(self.vars, descending);
            branch(has_any, [bounds.into(), whole.before, block, whole.after].concat(), Vec::new())
        } else {
            vec![looping]
        };
        if has_stages { branch(is_long, staged.all_blocks(self.vars, [start, end]), plain) } else { plain }
    }
}
