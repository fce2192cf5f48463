//! Asks for the elements that a block reads through an index array before its iterations run. An
//! iteration with its derivative is too long for the processor to wait for several of those at once.

use std::collections::BTreeSet;

use super::slice::{repeatable, slice};
use super::{Blocked, Scheduler};
use crate::ir::{Effect, Op, Region, Role, Shape, Stmt, code};
use crate::ty::Ty;

/// An index that takes more statements than this is not worth working out twice.
const LONGEST_SLICE: usize = 6;

impl Scheduler<'_> {
    /// The loop must be a parallel one, whose windows are already open.
    pub(super) fn fetch_ahead(&mut self, blocked: &mut Blocked) {
        let (body, inside) = (&blocked.body, Region::of(blocked.body.clone()).defined());
        let repeatable = repeatable(self.vars, body, &BTreeSet::new());
        let mut fetches = Vec::new();
        for (position, stmt) in body.iter().enumerate() {
            let (Op::Plain(_, _, Shape::Element), &[array, key, ..]) = (&stmt.op, &stmt.args[..]) else { continue };
            let reads_memory = |&at: &usize| body[at].args.iter().any(|&arg| self.vars[arg].ty.has_refs());
            if !inside.contains(&array)
                && self.vars[array].ty.element().is_some()
                && let Some(needed) = slice(&body[..position], &[key], |at| repeatable[at])
                && needed.len() <= LONGEST_SLICE
                && needed.iter().any(reads_memory)
            {
                fetches.push((stmt.span, array, key, Vec::from_iter(needed.into_iter().map(|at| body[at].clone()))));
            }
        }
        for (span, array, key, mut stmts) in fetches {
            stmts.push(Stmt::plain(span, [], Effect::Writes, code!(span=> __ad::prefetch_element(&#array[..], #key))));
            let (is_far, fetch) =
                (self.vars.named("is_far", Role::Value, Ty::Bool), blocked.each_lane(self.vars, stmts, false));
            blocked.each_block.extend([
                Stmt::plain(span, [is_far], Effect::Derived, code!(span=> __ad::outgrows_cache(&#array[..]))),
                Stmt::new(span, [], Op::If, [is_far]).with(Region::of(vec![fetch])).with(Region::default()),
            ]);
        }
    }
}
