//! Stages: `sin` and its kin run for a whole block on SIMD lanes, before the iterations do.
//!
//! A stage runs just the statements that the argument needs, so the rest of the iteration may be
//! anything. The iteration then reads the value and the partials from the stage's buffers.

use std::collections::BTreeSet;

use super::slice::{repeatable, slice};
use super::{Blocked, Scheduler};
use crate::ir::{Effect, Op, Role, Stmt, Var, Vars, code, free_variables};
use crate::ty::Ty;

/// The rules that `ad_runtime::simd::block` has.
pub(super) const KERNELS: [&str; 14] = [
    "cos",
    "cosh",
    "exp",
    "exp2",
    "exp_m1",
    "ln",
    "ln_1p",
    "log10",
    "log2",
    "powf",
    "powf_base",
    "sin",
    "sinh",
    "tanh",
];

/// Each stage takes a few kilobytes of stack.
const MOST_STAGES: usize = 32;
/// A stage's statements run twice.
const LONGEST_SLICE: usize = 64;

pub(crate) fn has_kernel(vars: &Vars, stmt: &Stmt) -> bool {
    let is_two = |&var: &Var| matches!(&vars[var].role, Role::Literal(tokens) if tokens.to_string().parse() == Ok(2.0));
    // LLVM turns a square into a product.
    matches!(stmt.op, Op::Math(rule) if KERNELS.contains(&rule)) && !stmt.args.get(1).is_some_and(is_two)
}

/// The statement that applies a rule to a block, and the buffers of its arguments and of its results.
pub(super) fn kernel(
    vars: &mut Vars,
    rule: &str,
    stmt: &Stmt,
    len: Var,
    declarations: &mut Vec<Stmt>,
) -> (Stmt, [Vec<Var>; 2]) {
    let (span, rule) = (stmt.span, syn::Ident::new(rule, stmt.span));
    let mut buffer = |of: &Var| {
        let buffer = vars.lane_array(&format!("{}_block", vars[*of].name), Ty::Unknown);
        declarations.push(Stmt::plain(
            span,
            [vars.mutable(buffer)],
            Effect::Writes,
            code!(span=> __ad::Floats::ones()),
        ));
        buffer
    };
    let [inputs, outputs] = [&stmt.args, &stmt.outs].map(|floats| Vec::from_iter(floats.iter().map(&mut buffer)));
    let call = code!(span=> __ad::block::#rule(#(#inputs.first(#len),)* #(#outputs.first(#len)),*));
    (Stmt::plain(span, [], Effect::Writes, call), [inputs, outputs])
}

impl Scheduler<'_> {
    /// Returns whether it made any stage.
    pub(super) fn stage_math(&mut self, blocked: &mut Blocked) -> bool {
        let Blocked { lane, len, .. } = *blocked;
        let (mut body, mut stages) = (Vec::new(), 0);
        let outer = if blocked.is_independent { BTreeSet::new() } else { free_variables(&blocked.body, &[]) };
        let can_change = |&var: &Var| {
            matches!(self.vars[var].role, Role::Value) && (self.vars[var].mutable || !self.vars[var].ty.is_frozen())
        };
        let changing = outer.into_iter().filter(can_change).collect();
        for stmt in std::mem::take(&mut blocked.body) {
            let needed = (stages < MOST_STAGES && has_kernel(self.vars, &stmt)).then(|| {
                let repeatable = repeatable(self.vars, &body, &changing);
                slice(&body, &stmt.args, |position| repeatable[position])
                    .filter(|_| !stmt.args.iter().any(|arg| changing.contains(arg)))
                    .filter(|needed| needed.len() <= LONGEST_SLICE)
            });
            let (Some(Some(needed)), Op::Math(rule)) = (needed, &stmt.op) else {
                body.push(stmt);
                continue;
            };
            stages += 1;
            let span = stmt.span;
            let (call, [inputs, outputs]) = kernel(self.vars, rule, &stmt, len, &mut blocked.before);
            let mut gather: Vec<_> = needed.into_iter().map(|position| body[position].clone()).collect();
            gather.extend(
                inputs.iter().zip(&stmt.args).map(|(input, value)| {
                    Stmt::plain(span, [], Effect::Writes, code!(span=> #input.set(#lane, #value)))
                }),
            );
            let gather = blocked.each_lane(self.vars, gather, false);
            blocked.each_block.extend([gather, call]);
            body.extend(stmt.outs.iter().zip(outputs).map(|(&out, output)| {
                Stmt::plain(span, [out], Effect::Reads, code!(span=> #output.get(#lane))).shaped(crate::ir::Shape::Lane)
            }));
        }
        blocked.body = body;
        stages > 0
    }
}
