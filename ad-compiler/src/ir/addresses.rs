//! Where each address comes from.

use std::collections::HashMap;

use super::{Op, Region, Step, Var, Vars};

/// For each address that is made from another, that other one and the step, unless it is a copy.
pub(crate) struct Addresses(HashMap<Var, (Var, Option<Step>)>);

impl Addresses {
    /// Those that `region` defines. The cell of a variable counts as made from the variable's twin.
    pub(crate) fn of(vars: &Vars, region: &Region) -> Self {
        let (mut sources, mut slot) = (HashMap::new(), None);
        region.walk(&mut |stmt| {
            match (&stmt.op, &stmt.outs[..], &stmt.args[..]) {
                (&Op::Address(step), &[out], &[base, ..]) => _ = sources.insert(out, (base, Some(step))),
                (Op::Copy | Op::Share, &[out], &[base, ..]) if vars.is_twin(out) && out != base => {
                    sources.insert(out, (base, None));
                }
                (Op::Store, _, &[cell, twin]) if slot == Some(cell) => _ = sources.insert(cell, (twin, None)),
                _ => {}
            }
            slot = matches!(stmt.op, Op::Slot | Op::Cell).then(|| stmt.outs[0]);
        });
        Self(sources)
    }

    /// `address`, and then each that it is made from in turn.
    pub(crate) fn chain(&self, address: Var) -> impl Iterator<Item = Var> {
        std::iter::successors(Some(address), |address| self.0.get(address).map(|&(base, _)| base))
    }

    pub(crate) fn root(&self, address: Var) -> Var {
        self.chain(address).last().unwrap_or(address)
    }

    /// The steps from the root to `address`.
    pub(crate) fn path(&self, address: Var) -> Vec<Step> {
        let mut steps: Vec<_> = self.chain(address).filter_map(|link| self.0.get(&link)?.1).collect();
        steps.reverse();
        steps
    }
}
