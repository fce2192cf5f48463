//! Where each address comes from.

use std::collections::{HashMap, HashSet};

use super::{Op, Region, Step, Var, Vars};

/// For each address that is made from another, that other one and the step, unless it is a copy.
pub(crate) struct Addresses {
    sources: HashMap<Var, (Var, Option<Step>)>,
    /// Those that are read from memory.
    loaded: HashSet<Var>,
    /// Nothing is known of a later variable.
    newest: Option<Var>,
}

impl Addresses {
    /// Those that `region` defines. The cell of a variable counts as made from the variable's twin.
    pub(crate) fn of(vars: &Vars, region: &Region) -> Self {
        let (mut sources, mut loaded, mut slot) = (HashMap::new(), HashSet::new(), None);
        let mut newest = None;
        region.walk(&mut |stmt| {
            newest = stmt.outs.iter().chain(&stmt.args).copied().max().max(newest);
            match (&stmt.op, &stmt.outs[..], &stmt.args[..]) {
                (&Op::Address(step), &[out], &[base, ..]) => _ = sources.insert(out, (base, Some(step))),
                (Op::Copy | Op::Share, &[out], &[base, ..]) if vars.is_twin(out) && out != base => {
                    sources.insert(out, (base, None));
                }
                (Op::Store, _, &[cell, twin]) if slot == Some(cell) => _ = sources.insert(cell, (twin, None)),
                (Op::Load, &[out], _) => _ = loaded.insert(out),
                _ => {}
            }
            slot = matches!(stmt.op, Op::Slot | Op::Cell).then(|| stmt.outs[0]);
        });
        Self { sources, loaded, newest }
    }

    /// `address`, and then each that it is made from in turn.
    pub(crate) fn chain(&self, address: Var) -> impl Iterator<Item = Var> {
        std::iter::successors(Some(address), |address| self.sources.get(address).map(|&(base, _)| base))
    }

    pub(crate) fn root(&self, address: Var) -> Var {
        self.chain(address).last().unwrap_or(address)
    }

    /// Whether two arrays that one loop uses may be the same, given that it writes one of them. Rust then
    /// lets it have only one name for that.
    pub(crate) fn may_overlap(&self, a: Var, b: Var) -> bool {
        let roots = [self.root(a), self.root(b)];
        if roots[0] != roots[1] {
            return roots.iter().any(|root| self.loaded.contains(root) || Some(*root) > self.newest);
        }
        let [a, b] = [a, b].map(|address| self.path(address));
        let fork = a.into_iter().zip(b).find(|(a, b)| a != b);
        !matches!(fork, Some((Step::Field { index: a, .. }, Step::Field { index: b, .. })) if a != b)
    }

    /// The steps from the root to `address`.
    pub(crate) fn path(&self, address: Var) -> Vec<Step> {
        let mut steps: Vec<_> = self.chain(address).filter_map(|link| self.sources.get(&link)?.1).collect();
        steps.reverse();
        steps
    }
}
