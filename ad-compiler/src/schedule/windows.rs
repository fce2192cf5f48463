//! Windows: an array that every iteration reads at the next index is sliced once for each block.
//! That takes the bounds checks, and the tests of who owns a cell, out of the loop.

use super::slice::arithmetic_of;
use super::{Blocked, Scheduler, Strides};
use crate::ir::{Effect, Op, Region, Role, Shape, Step, Stmt, Var, code};
use crate::passes::Pass;
use crate::ty::Ty;

impl Scheduler<'_> {
    /// Returns whether it opened any.
    pub(super) fn open_windows(&mut self, blocked: &mut Blocked, strides: &Strides) -> bool {
        if !self.options.runs(Pass::Windows) {
            return false;
        }
        let Blocked { span, index, first, lane, len, .. } = *blocked;
        let mut body = Region::of(std::mem::take(&mut blocked.body));
        let (inside, mut opened, mut computed) = (body.defined(), false, Vec::new());
        blocked.each_block.push(Stmt::plain(span, [index], Effect::Derived, code!(span=> #first)));
        // Only statements that always run, so that a window out of bounds means a panic anyway.
        for position in 0..body.stmts.len() {
            let (span, is_cells) = (body.stmts[position].span, matches!(body.stmts[position].op, Op::Address(_)));
            let Some((array, key)) = self.element_of(&body.stmts[position]) else { continue };
            let is_steady =
                blocked.is_independent || !self.vars[array].mutable && (is_cells || self.vars[array].ty.is_frozen());
            if inside.contains(&array) || !is_steady || strides.of(key) != Some(1) {
                continue;
            }
            let is_here = |stmt: &Stmt| self.element_of(stmt) == Some((array, key));
            let changes = |stmt: &Stmt| {
                stmt.args.contains(&array)
                    && stmt.access().is_some_and(|access| access.root == array && access.changes())
            };
            let is_written = !is_cells && !self.vars[array].ty.is_frozen() || self.vars[array].mutable;
            let is_written = is_written && body.any(&changes);
            if is_written && body.any(&|stmt| stmt.args.contains(&array) && !is_here(stmt)) {
                continue;
            }
            // A key of stride 1 is made of arithmetic that reads no window.
            let Some(needed) = arithmetic_of(&body.stmts[..position], key) else { continue };
            for at in needed {
                if !computed.contains(&at) {
                    computed.push(at);
                    blocked.each_block.push(body.stmts[at].clone());
                }
            }
            let name = format!("{}_window", self.vars[array].name);
            let (window, prefetch) = if is_cells {
                let window = self.vars.named(&name, Role::Twin, Ty::address());
                blocked.each_block.push(Stmt::new(span, [window], Op::Window, [array, key, len]));
                (window, code!(span=> prefetch_cells))
            } else {
                let ty =
                    Ty::Slice(self.vars[array].ty.element().cloned().unwrap_or_default().into()).borrowed(is_written);
                let window = self.vars.lane_array(&name, ty);
                let open = if is_written {
                    code!(span=> __ad::value_window_mut(&mut #array[..], #key, #len))
                } else {
                    code!(span=> __ad::value_window(&#array[..], #key, #len))
                };
                blocked.each_block.push(Stmt::plain(span, [window], Effect::Writes, open));
                (window, code!(span=> prefetch_values))
            };
            if self.options.prefetch && blocked.is_independent {
                blocked.each_block.push(Stmt::plain(span, [], Effect::Writes, code!(span=> __ad::#prefetch(#window))));
            }
            body.each_region(&mut |region| {
                for stmt in region.stmts.iter_mut().filter(|stmt| stmt.args.first() == Some(&array)) {
                    if self.element_of(stmt) == Some((array, key)) {
                        stmt.args[..2].copy_from_slice(&[window, lane]);
                    }
                }
            });
            opened = true;
        }
        blocked.body = body.stmts;
        opened
    }

    /// The array and the index, if the statement is about one element of a slice or of its cells.
    fn element_of(&self, stmt: &Stmt) -> Option<(Var, Var)> {
        let &[array, key, ..] = &stmt.args[..] else { return None };
        let is_element = match stmt.op {
            Op::Address(Step::Index) | Op::Plain(_, _, Shape::Element) => true,
            Op::Plain(_, Effect::Reads | Effect::Writes, Shape::Write | Shape::Other) => {
                self.vars[array].ty.element().is_some()
                    && self.vars[key].ty == Ty::Int
                    && stmt.access().is_some_and(|access| access.is_element && access.changes() && access.root == array)
            }
            _ => false,
        };
        is_element.then_some((array, key))
    }
}
