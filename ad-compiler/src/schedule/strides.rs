//! Which integers move in step with the index of a parallel loop.

use std::collections::{BTreeSet, HashMap};

use crate::ir::{Effect, Op, Region, Shape, Step, Stmt, Var, Vars};

/// By how much each variable grows from one iteration to the next, where that is constant.
#[derive(Clone)]
pub(crate) struct Strides {
    known: HashMap<Var, i32>,
    index: Var,
    /// What the task defines. Anything else is the same in every iteration of every task.
    varying: BTreeSet<Var>,
}

impl Strides {
    /// `body` is that of the loop in `task`.
    pub(crate) fn new(vars: &Vars, task: &Region, body: &Region) -> Self {
        let mut strides = Self::of_lanes(body.params[0], task.defined());
        task.walk(&mut |stmt| strides.note(vars, stmt));
        strides
    }

    /// Before any statement of a loop that defines `inside` has been noted.
    pub(super) fn of_lanes(index: Var, inside: BTreeSet<Var>) -> Self {
        Self { known: HashMap::from([(index, 1)]), index, varying: inside }
    }

    pub(super) fn note(&mut self, vars: &Vars, stmt: &Stmt) {
        let (Op::Plain(_, effect, shape), &[out]) = (&stmt.op, &stmt.outs[..]) else { return };
        let args: Option<Vec<_>> = stmt.args.iter().map(|&arg| self.of(arg)).collect();
        let stride = match (shape, args.as_deref()) {
            (Shape::Sum, Some(&[a, b])) => a.checked_add(b),
            (Shape::Difference, Some(&[a, b])) => a.checked_sub(b),
            (Shape::Nth, Some(&[0, k])) | (Shape::Cast, Some(&[k])) => Some(k),
            (_, Some(args)) if *effect < Effect::Writes && args.iter().all(|&arg| arg == 0) => Some(0),
            _ => None,
        };
        self.known.extend(stride.filter(|_| !vars[out].mutable).map(|stride| (out, stride)));
    }

    pub(super) fn note_steady(&mut self, var: Var) {
        self.known.insert(var, 1);
    }

    pub(super) fn note_uniform(&mut self, var: Var) {
        self.known.insert(var, 0);
    }

    /// Takes the task's own variables as constants too, which is enough within one block.
    pub(crate) fn within_task(vars: &Vars, body: &Region) -> Self {
        Self::new(vars, body, body)
    }

    /// Whether it takes an element whose place follows no pattern.
    pub(super) fn is_irregular(&self, stmt: &Stmt) -> bool {
        matches!(stmt.op, Op::Address(Step::Index) | Op::Plain(_, _, Shape::Element)) && self.of(stmt.args[1]).is_none()
    }

    pub(super) fn is_index(&self, var: Var) -> bool {
        var == self.index
    }

    pub(crate) fn of(&self, var: Var) -> Option<i32> {
        self.known.get(&var).copied().or((!self.varying.contains(&var)).then_some(0))
    }
}
