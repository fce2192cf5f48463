//! Moves the twin of each variable whose address is taken into a cell. All others stay in registers.

use std::collections::{HashMap, HashSet};

use proc_macro2::Span;

use crate::ir::{Op, Program, Region, Role, Stmt, Var, Vars};
use crate::ty::Ty;

struct Spiller<'p> {
    vars: &'p mut Vars,
    slots: HashMap<Var, Var>,
    /// Twins that are only in their cells from now on. The rest are copies that cannot go stale.
    moved: HashSet<Var>,
}

pub(super) fn spill(program: &mut Program) {
    let mut spiller =
        Spiller { vars: &mut program.vars, slots: std::mem::take(&mut program.slots), moved: HashSet::new() };
    let mut entry = Vec::new();
    for twin in program.parameters.iter().filter_map(|parameter| parameter.twin) {
        spiller.define(twin, true, Span::call_site(), &mut entry);
    }
    spiller.region(&mut program.body);
    program.body.stmts.splice(..0, entry);
}

impl Spiller<'_> {
    fn define(&mut self, twin: Var, has_value: bool, span: Span, stmts: &mut Vec<Stmt>) {
        let Some(&slot) = self.slots.get(&twin) else { return };
        stmts.push(Stmt::new(span, [slot], Op::Slot, []));
        if has_value {
            stmts.push(Stmt::new(span, [], Op::Store, [slot, twin]));
        }
        let info = &self.vars[twin];
        if info.mutable || !has_value || !(info.ty.is_flat() || matches!(info.ty, Ty::Ref { .. })) {
            self.moved.insert(twin);
        }
        self.define(slot, true, span, stmts);
    }

    fn reload(&mut self, twin: &mut Var, span: Span, stmts: &mut Vec<Stmt>) {
        if self.moved.contains(twin) {
            let slot = self.slots[twin];
            *twin = self.vars.like(*twin, Role::Twin);
            stmts.push(Stmt::new(span, [*twin], Op::Load, [slot]));
        }
    }

    fn region(&mut self, region: &mut Region) {
        let mut stmts = Vec::new();
        for mut stmt in std::mem::take(&mut region.stmts) {
            let in_memory = match stmt.op {
                Op::Copy => Some(Op::Load),
                Op::Assign => Some(Op::Store),
                Op::Accumulate => Some(Op::AddTo),
                _ => None,
            };
            if let Some(op) = in_memory.filter(|_| self.moved.contains(&stmt.args[0])) {
                (stmt.op, stmt.args[0]) = (op, self.slots[&stmt.args[0]]);
            }
            let (span, outs, has_value) = (stmt.span, stmt.outs.clone(), !matches!(stmt.op, Op::Declare));
            stmt.args.iter_mut().for_each(|arg| self.reload(arg, span, &mut stmts));
            stmt.regions.iter_mut().for_each(|inner| self.region(inner));
            if has_value || !self.slots.contains_key(&outs[0]) {
                stmts.push(stmt);
            }
            outs.into_iter().for_each(|out| self.define(out, has_value, span, &mut stmts));
        }
        region.results.iter_mut().for_each(|result| self.reload(result, Span::call_site(), &mut stmts));
        region.stmts = stmts;
    }
}
