//! Split adjoint sections. Adjoint statements that update different arrays do not depend on each
//! other, so each array's can be a loop of its own, which computes again the values that it needs.
//!
//! ```text
//! section 0:  tmp = sin(z[i]);  x[i] = y[i] * tmp;  y_b[i] += tmp * x_b[i]
//! section 1:  z_b[i] += cos(z[i]) * y[i] * x_b[i]
//! after both: x_b[i] = 0
//! ```

use std::collections::{BTreeSet, HashMap};

use super::Scheduler;
use super::slice::{repeatable, slice};
use crate::ir::{Op, Region, Shape, Step, Stmt, Var};

/// Where each address comes from.
struct Addresses<'r>(HashMap<Var, &'r Stmt>);

impl Addresses<'_> {
    /// The array that an address points into.
    fn array(&self, mut address: Var) -> Var {
        while let Some(stmt) = self.0.get(&address) {
            address = stmt.args[0];
        }
        address
    }

    /// Whether two addresses are different fields, or different constant indices, of one thing.
    fn are_apart(&self, a: Var, b: Var, is_literal: impl Fn(Var) -> bool) -> bool {
        let (Some(a), Some(b)) = (self.0.get(&a), self.0.get(&b)) else { return false };
        a.args[0] == b.args[0]
            && match (&a.op, &b.op) {
                (Op::Address(Step::Field { index: a, .. }), Op::Address(Step::Field { index: b, .. })) => a != b,
                (Op::Address(Step::Index), Op::Address(Step::Index)) => {
                    a.args[1] != b.args[1] && is_literal(a.args[1]) && is_literal(b.args[1])
                }
                _ => false,
            }
    }
}

impl Scheduler<'_> {
    /// The body of each section, the last of which runs after the others. Otherwise, why there are none.
    pub(super) fn split(&mut self, task: &Region, body: &Region) -> Result<Vec<Vec<Stmt>>, String> {
        let mut addresses = Addresses(HashMap::new());
        task.walk(&mut |stmt| {
            if matches!(stmt.op, Op::Address(_) | Op::Share) {
                addresses.0.insert(stmt.outs[0], stmt);
            }
        });
        let (stmts, inside) = (&body.stmts, body.defined());
        let groups = self.group_updates(stmts, &inside, &addresses)?;
        let (mut can_use, mut uses_own_elements) =
            (repeatable(self.vars, stmts, &BTreeSet::new()), BTreeSet::<Var>::new());
        for (position, stmt) in stmts.iter().enumerate() {
            // The first section writes these elements while the others run.
            if stmt.outs.iter().any(|&out| !self.vars.is_twin(out) && self.vars[out].ty.has_mutable_refs())
                || stmt.args.iter().any(|arg| uses_own_elements.contains(arg)) && !self.is_linear(stmt)
            {
                uses_own_elements.extend(&stmt.outs);
                can_use[position] = false;
            }
            can_use[position] |= self.is_linear(stmt);
        }
        // Every section checks the user's bounds before it adds to a cell.
        let checks = (0..stmts.len())
            .filter(|&at| matches!(stmts[at].op, Op::Plain(..)) && can_use[at] && self.may_panic(&stmts[at]));
        let checks: Vec<_> = checks.collect();
        let with_needs = |roots: &[usize], anything: bool| {
            let mut kept: BTreeSet<_> = roots.iter().copied().collect();
            for &root in roots {
                kept.extend(slice(&stmts[..root], &stmts[root].args, |at| anything || can_use[at])?);
            }
            Some(kept)
        };
        let mut sections = Vec::new();
        for (number, updates) in groups.iter().enumerate() {
            let mut kept = with_needs(updates, number == 0).ok_or("a section would need a value that cannot be computed twice, such as one that the loop overwrites or gets from a call")?;
            if number == 0 {
                kept.extend((0..stmts.len()).filter(|&at| !self.is_linear(&stmts[at])));
            } else {
                kept.extend(checks.iter().filter_map(|&check| with_needs(&[check], false)).flatten());
            }
            let peeking = |stmt: Stmt| if matches!(stmt.op, Op::Take) { Stmt { op: Op::Peek, ..stmt } } else { stmt };
            sections.push(kept.into_iter().map(|at| peeking(stmts[at].clone())).collect());
        }
        let overwrites: Vec<_> = (0..stmts.len()).filter(|&at| matches!(stmts[at].op, Op::Take | Op::Clear)).collect();
        let kept =
            with_needs(&overwrites, false).ok_or("the index of an element that it writes cannot be computed twice")?;
        let clearing = |stmt: Stmt| {
            if matches!(stmt.op, Op::Take) { Stmt { op: Op::Clear, outs: Vec::new(), ..stmt } } else { stmt }
        };
        sections.push(kept.into_iter().map(|at| clearing(stmts[at].clone())).collect());
        Ok(sections)
    }

    fn may_panic(&self, stmt: &Stmt) -> bool {
        matches!(stmt.op, Op::Plain(_, _, Shape::Element))
            || stmt.args.iter().any(|&arg| !self.vars[arg].ty.is_number())
    }

    /// The dependence analysis: the positions of the statements that update each array. The
    /// adjoints of captured scalars count as one more array.
    fn group_updates(
        &self,
        stmts: &[Stmt],
        inside: &BTreeSet<Var>,
        addresses: &Addresses,
    ) -> Result<Vec<Vec<usize>>, String> {
        let name = |array: Var| {
            self.vars[array]
                .name
                .split("_at")
                .next()
                .unwrap_or_default()
                .split("_slot")
                .next()
                .unwrap_or_default()
                .to_owned()
        };
        let mut groups: Vec<(Option<Var>, Vec<usize>)> = Vec::new();
        let mut seeds = Vec::new();
        for (position, stmt) in stmts.iter().enumerate() {
            let updated = match stmt.op {
                Op::AddTo => Some(addresses.array(stmt.args[0])),
                Op::Accumulate if !inside.contains(&stmt.args[0]) => None,
                Op::Take | Op::Clear | Op::Peek => {
                    seeds.push(stmt);
                    continue;
                }
                _ => continue,
            };
            match groups.iter_mut().find(|(array, _)| *array == updated) {
                Some((_, updates)) => updates.push(position),
                None => groups.push((updated, vec![position])),
            }
        }
        for (position, seed) in seeds.iter().enumerate() {
            let (address, array) = (seed.args[0], addresses.array(seed.args[0]));
            if groups.iter().any(|(updated, _)| *updated == Some(array)) {
                return Err(format!(
                    "it both reads and writes `{}`, so every adjoint statement depends on that one",
                    name(array)
                ));
            }
            let clashes = |earlier: &&Stmt| {
                !matches!(earlier.op, Op::Peek)
                    && addresses.array(earlier.args[0]) == array
                    && !addresses.are_apart(earlier.args[0], address, |var| self.vars.is_literal(var))
            };
            if seeds[..position].iter().any(clashes) {
                return Err(format!("it may write an element of `{}` twice", name(array)));
            }
        }
        match groups[..] {
            [] => Err("its adjoint updates no array".to_owned()),
            [(None, _)] => Err("its adjoint updates only scalars".to_owned()),
            [(Some(array), _)] => Err(format!("its adjoint updates only one array, that of `{}`", name(array))),
            _ => Ok(groups.into_iter().map(|(_, updates)| updates).collect()),
        }
    }
}
