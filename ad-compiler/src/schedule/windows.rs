//! Windows: an array that every iteration reads at the next index is sliced once for each block.
//! That takes the bounds checks, and the tests of who owns a cell, out of the loop.

use std::collections::HashMap;

use super::slice::slice;
use super::{Blocked, Scheduler, Strides};
use crate::ir::{Effect, Op, Region, Role, Shape, Step, Stmt, code};
use crate::ty::Ty;

impl Scheduler<'_> {
    /// Returns whether it opened any.
    pub(super) fn open_windows(&mut self, blocked: &mut Blocked, strides: &Strides) -> bool {
        let Blocked { span, index, first, lane, len, .. } = *blocked;
        let (inside, mut windows, mut computed) =
            (Region::of(blocked.body.clone()).defined(), HashMap::new(), Vec::new());
        blocked.each_block.push(Stmt::plain(span, [index], Effect::Derived, code!(span=> #first)));
        // Only statements that always run, so that a window out of bounds means a panic anyway.
        for position in 0..blocked.body.len() {
            let stmt = &blocked.body[position];
            let is_cells = matches!(stmt.op, Op::Address(Step::Index));
            let (&[array, key, ..], true) =
                (&stmt.args[..], is_cells || matches!(stmt.op, Op::Plain(_, _, Shape::Element)))
            else {
                continue;
            };
            let is_steady =
                blocked.is_parallel || !self.vars[array].mutable && (is_cells || self.vars[array].ty.is_frozen());
            if inside.contains(&array) || !is_steady || strides.of(key) != Some(1) {
                continue;
            }
            // A key of stride 1 is made of arithmetic that reads no window.
            let Some(needed) = slice(&blocked.body[..position], &[key], |at| {
                matches!(blocked.body[at].op, Op::Plain(_, Effect::Derived | Effect::Pure, _))
            }) else {
                continue;
            };
            for at in needed {
                if !computed.contains(&at) {
                    computed.push(at);
                    blocked.each_block.push(blocked.body[at].clone());
                }
            }
            let span = stmt.span;
            let window = *windows.entry((array, key)).or_insert_with(|| {
                let name = format!("{}_window", self.vars[array].name);
                let (window, open, prefetch) = if is_cells {
                    (
                        self.vars.named(&name, Role::Twin, Ty::address()),
                        code!(span=> __ad::window(__cx, #array, #key, #len)),
                        code!(span=> prefetch_cells),
                    )
                } else {
                    let ty =
                        Ty::Slice(self.vars[array].ty.element().cloned().unwrap_or_default().into()).borrowed(false);
                    (
                        self.vars.named(&name, Role::Value, ty),
                        code!(span=> __ad::value_window(&#array[..], #key, #len)),
                        code!(span=> prefetch_values),
                    )
                };
                blocked.each_block.push(Stmt::plain(
                    span,
                    [window],
                    if is_cells { Effect::Derived } else { Effect::Writes },
                    open,
                ));
                if self.options.prefetch && blocked.is_parallel {
                    blocked.each_block.push(Stmt::plain(
                        span,
                        [],
                        Effect::Writes,
                        code!(span=> __ad::#prefetch(#window)),
                    ));
                }
                window
            });
            blocked.body[position].args[..2].copy_from_slice(&[window, lane]);
        }
        !windows.is_empty()
    }
}
