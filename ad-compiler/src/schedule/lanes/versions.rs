//! Choosing, at run time, between a loop in lockstep and the same loop as it runs in any form.

use proc_macro2::Span;

use super::super::Scheduler;
use crate::ir::{Effect, LoopKind, Op, Region, Role, Stmt, Var, code};
use crate::ty::Ty;

/// A loop in lockstep.
pub(crate) struct Version {
    pub(crate) stmts: Vec<Stmt>,
    pub(super) span: Span,
    /// The loop's start and end.
    pub(super) whole: [Var; 2],
    /// A shorter loop should run its other version.
    pub(super) fewest_iterations: usize,
    /// If it may run only some of the iterations: the runtime's `Interior`, the statements that narrow that,
    /// and the variables for the start and the end of what either version runs.
    pub(super) interior: Option<(Var, Vec<Stmt>, [Var; 2])>,
}

impl Version {
    /// The bounds that the loop's other version must have.
    pub(crate) fn bounds(&self) -> Vec<Var> {
        self.interior.as_ref().map_or(self.whole, |&(.., bounds)| bounds).into()
    }
}

impl Scheduler<'_> {
    pub(crate) fn either(&mut self, version: Version, otherwise: Vec<Stmt>) -> Vec<Stmt> {
        let Version { stmts, span, whole: [start, end], fewest_iterations, interior } = version;
        let is_scalar = self.vars.literal(code!(span=> const { __D::IS_SCALAR }), Ty::Bool);
        let branch = |condition, then, otherwise| {
            Stmt::new(span, [], Op::If, [condition]).with(Region::of(then)).with(Region::of(otherwise))
        };
        if fewest_iterations == 0 && interior.is_none() {
            return vec![branch(is_scalar, stmts, otherwise)];
        }
        let [is_long, is_due] = ["is_long", "is_due"].map(|name| self.vars.named(name, Role::Value, Ty::Bool));
        let define = |outs: &[Var], tokens| Stmt::plain(span, outs, Effect::Reads, tokens);
        let fewest = fewest_iterations.max(1);
        let test = define(&[is_long], code!(span=> #is_scalar && #end - #start >= #fewest));
        // The constant has a test of its own, so that the vector forms do not compile what it guards.
        let in_lanes = vec![branch(is_scalar, stmts, Vec::new())];
        let Some((range, limits, [from, to])) = interior else {
            return vec![test, branch(is_long, in_lanes, otherwise)];
        };
        let side = self.vars.index("side");
        let part = |bounds, stmts| {
            vec![
                define(&[from, to], bounds),
                define(&[is_due], code!(span=> #from < #to)),
                branch(is_due, stmts, Vec::new()),
            ]
        };
        let each_side =
            part(code!(span=> if #side == 0 { (#start, #range.start) } else { (#range.end, #end) }), otherwise);
        let sides = Op::Loop { descending: false, kind: LoopKind::Sequential };
        let sides = Stmt::new(span, [], sides, [self.vars.count(0), self.vars.count(2)]);
        let all = code!(span=> __ad::Interior { start: if #is_long { #start } else { #end }, end: #end });
        let head = vec![
            test,
            define(&[self.vars.mutable(range)], all),
            branch(is_long, limits, Vec::new()),
            sides.with(Region::of(each_side).taking([side])),
        ];
        [head, part(code!(span=> (#range.start, #range.end)), in_lanes)].concat()
    }
}
