//! A loop over the lanes that touches many arrays runs in a function that has them as parameters, so
//! that LLVM need not test whether they overlap.

use std::collections::BTreeSet;

use super::super::Scheduler;
use crate::ir::{Effect, MOST_ISOLATED, Op, Region, Shape, Stmt, Var, code};
use crate::ty::Ty;

/// The tests of fewer arrays cost less than a call.
const FEWEST_ARRAYS: usize = 5;

impl Scheduler<'_> {
    pub(super) fn isolate(&mut self, before: &[Stmt], mut lanes: Stmt) -> Stmt {
        crate::passes::remove_unused_copies(&mut lanes.regions[0]);
        let body = &lanes.regions[0];
        let (free, mut written, mut read, mut others) =
            (body.free(), BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        body.walk(&mut |stmt| {
            let Some(&array) = stmt.args.first().filter(|array| free.contains(array)) else { return };
            match stmt.op {
                Op::Plain(_, effect, shape) if self.vars[array].is_lane_array => {
                    let is_read = effect < Effect::Writes && shape != Shape::Other;
                    if is_read { &mut read } else { &mut written }.insert(array);
                }
                Op::Put | Op::Get | Op::Address(_) => _ = others.insert(array),
                _ => {}
            }
        });
        if written.len() + read.len() + others.len() < FEWEST_ARRAYS
            || body.any(&|stmt| matches!(stmt.op, Op::Loop { .. } | Op::Forever | Op::Parallel { .. }))
        {
            return lanes;
        }
        let read: Vec<Var> = read.difference(&written).copied().take(MOST_ISOLATED).collect();
        let written: Vec<Var> = written.into_iter().take(MOST_ISOLATED).collect();
        let (span, arrays) = (lanes.span, [&written[..], &read].concat());
        // LLVM no longer sees that each window is as long as the loop.
        let (len, is_window) = (lanes.args[1], |array: &&Var| matches!(self.vars[**array].ty, Ty::Ref { .. }));
        let shorten = |array: &Var| {
            let keyword = written.contains(array).then(|| code!(span=> mut));
            Stmt::plain(span, [*array], Effect::Reads, code!(span=> &#keyword #array[..#len]))
        };
        let cells = before
            .iter()
            .filter(|stmt| matches!(stmt.op, Op::Window) && free.contains(&stmt.outs[0]))
            .map(|stmt| stmt.outs[0]);
        let cells = cells
            .map(|window| Stmt::plain(span, [window], Effect::Derived, code!(span=> __ad::same_window(__cx, #window))));
        let stmts = arrays.iter().filter(is_window).map(shorten).chain(cells).chain([lanes]).collect();
        let mut region = Region::of(stmts).taking(arrays.clone());
        self.copy_captures(&mut region, span);
        Stmt::new(span, [], Op::Isolate { written: written.len() }, arrays).with(region)
    }
}
