//! The plan for each differentiated array that a parallel loop captures. Its iterations only read
//! it, or rustc would have refused, but in the adjoint they all add to it.
//!
//! - *Exclusive*: the loop takes it by `&mut` or by value, so each iteration has its own elements.
//! - *Own element*: every iteration reads it at one index, or one chunk, that no other iteration
//!   does. Tasks add in place, unless it turns out at run time to overlap another such array.
//! - *Shared*: anything else. Each task's additions wait, and are merged in task order.

use std::collections::{BTreeMap, HashMap};

use crate::ir::{Effect, LoopKind, Op, Program, Region, Role, Step, Stmt, Var, Vars, code};
use crate::options::Options;
use crate::schedule::Strides;
use crate::ty::Ty;

struct Planner<'p> {
    vars: &'p mut Vars,
    exclusive: &'p HashMap<Var, Option<Var>>,
    chunk_numbers: &'p HashMap<Var, Var>,
    options: &'p Options,
}

pub(super) fn plan(program: &mut Program, options: &Options) {
    let Program { vars, exclusive, chunk_numbers, body, .. } = program;
    Planner { vars, exclusive, chunk_numbers, options }.region(body);
}

impl Planner<'_> {
    fn region(&mut self, region: &mut Region) {
        for mut stmt in std::mem::take(&mut region.stmts) {
            if let Op::Parallel { .. } = stmt.op {
                self.parallel(&mut stmt, &mut region.stmts);
            }
            stmt.regions.iter_mut().for_each(|inner| self.region(inner));
            region.stmts.push(stmt);
        }
    }

    fn parallel(&mut self, parallel: &mut Stmt, before: &mut Vec<Stmt>) {
        let (span, task) = (parallel.span, &mut parallel.regions[0]);
        let captured: Vec<_> =
            task.free().into_iter().filter(|&var| self.vars.is_twin(var) && !self.vars[var].ty.is_flat()).collect();
        let is_own = |&&twin: &&Var| {
            !self.options.plain && !self.exclusive.contains_key(&twin) && self.has_own_elements(task, twin)
        };
        let own: Vec<_> = captured.iter().filter(is_own).copied().collect();
        let extents = self.vars.named("extents", Role::Value, Ty::Unknown);
        before.push(Stmt::plain(span, [extents], Effect::Derived, code!(span=> [#(__ad::extent(#own)),*])));
        // Sections of one chunk run side by side, so they cannot share a private copy.
        let may_copy = self.vars.boolean(self.options.split.is_none());
        let (mut renamed, mut shares) = (BTreeMap::new(), Vec::new());
        for twin in captured {
            let test = match (self.exclusive.get(&twin), own.iter().position(|&other| other == twin)) {
                (Some(Some(items)), _) => code!(span=> __ad::is_exclusive(#items)),
                (Some(None), _) => code!(span=> true),
                (None, Some(which)) => code!(span=> __ad::apart(&#extents, #which)),
                (None, None) => code!(span=> false),
            };
            let is_own = self.vars.named(&format!("{}_is_own", self.vars[twin].name), Role::Value, Ty::Bool);
            before.push(Stmt::plain(span, [is_own], Effect::Derived, test));
            let shared = *renamed.entry(twin).or_insert(self.vars.like(twin, Role::Twin));
            shares.push(Stmt::new(span, [shared], Op::Share, [twin, task.params[0], is_own, may_copy]));
        }
        task.rename_uses(&|var| renamed.get(&var).copied().unwrap_or(var));
        task.stmts.splice(..0, shares);
    }

    fn has_own_elements(&self, task: &Region, array: Var) -> bool {
        let mut own_loop = None;
        task.walk(&mut |stmt| {
            own_loop = own_loop
                .or(matches!(stmt.op, Op::Loop { kind: LoopKind::Elementwise | LoopKind::Chunk, .. }).then_some(stmt))
        });
        let Some(own_loop) = own_loop else { return false };
        let strides = Strides::new(self.vars, task, &own_loop.regions[0]);
        let (mut access, mut is_own) = (None, true);
        task.walk(&mut |stmt| {
            // An inner parallel loop would merge its tasks' copies of the whole array.
            is_own &= !matches!(stmt.op, Op::Parallel { .. }) || !stmt.regions[0].free().contains(&array);
            if stmt.args.contains(&array) {
                let number = match stmt.op {
                    Op::Address(Step::Index) => Some(stmt.args[1]),
                    Op::Address(Step::Slice { .. }) => self.chunk_numbers.get(&stmt.outs[0]).copied(),
                    _ => None,
                };
                is_own &= number.and_then(|number| strides.of(number)).is_some_and(|stride| stride != 0);
                is_own &= *access.get_or_insert(&stmt.args) == &stmt.args;
            }
        });
        is_own
    }
}
