//! A kernel's loads and stores. The stores all come last, so that a vector can be run again.

use quote::quote;

use super::graph::{Array, Id, Node, Source, group};
use super::statement::{Float, Translator};
use crate::ir::Var;

/// What a kernel has done with one array so far.
pub(super) struct Use {
    array: Array,
    node: Id,
    /// What it holds, if that has been read or written.
    held: Option<Id>,
    /// What is to be added to it, if it has not. Other arrays may overlap it and be added to as well.
    owed: Option<Float>,
}

impl Translator<'_> {
    fn use_of(&mut self, array: Array) -> usize {
        let is_same = |known: &Use| known.array.whole == array.whole && known.array.key == array.key;
        self.uses.iter().position(is_same).unwrap_or_else(|| {
            let kin = self.uses.iter().find(|known| known.array.whole == array.whole).map(|known| known.node);
            let node = self.graph.add(|_| Node::Array(array), kin.as_slice());
            self.uses.push(Use { array, node, held: None, owed: None });
            self.uses.len() - 1
        })
    }

    pub(super) fn load(&mut self, array: Array) -> Id {
        let (position, at) = (self.use_of(array), group());
        let Use { node, held, owed, .. } = self.uses[position];
        let held = held.unwrap_or_else(|| self.line(quote!(#at.load(#node)), &[node]));
        self.uses[position].held = Some(held);
        owed.map_or(held, |owed| {
            let sum = self.plus(held, owed);
            self.overwrite(position, sum);
            sum
        })
    }

    pub(super) fn store(&mut self, array: Array, value: Id) {
        let value = if self.mask.is_some() {
            let old = self.load(array);
            self.masked(value, old)
        } else {
            value
        };
        let position = self.use_of(array);
        self.overwrite(position, value);
    }

    fn overwrite(&mut self, position: usize, value: Id) {
        let known = &mut self.uses[position];
        (known.held, known.owed, known.array.is_written) = (Some(value), None, true);
        self.work += 1;
    }

    pub(super) fn add(&mut self, array: Array, term: Float) {
        let position = self.use_of(array);
        let term = if self.mask.is_some() {
            let zero = self.nothing();
            self.masked(term.id, zero).into()
        } else {
            term
        };
        match self.uses[position] {
            Use { held: Some(held), .. } => {
                let sum = self.plus(held, term);
                self.overwrite(position, sum);
            }
            Use { owed: Some(owed), .. } => self.uses[position].owed = Some(self.plus(owed.id, term).into()),
            _ => self.uses[position].owed = Some(term),
        }
        self.work += 2;
    }

    /// Adds the stores, unless their order could matter.
    pub(super) fn commit(&mut self, may_overlap: &dyn Fn(Var, Var) -> bool) -> Option<()> {
        let cells = || self.uses.iter().filter(|known| known.array.source == Source::Cells);
        let changes = |known: &Use| known.array.is_written || known.owed.is_some();
        let clashes = |own: &Use| {
            cells().any(|other| {
                other.node != own.node && changes(other) && may_overlap(own.array.whole, other.array.whole)
            })
        };
        if cells().filter(|own| own.held.is_some()).any(clashes) {
            return None;
        }
        let is_alone = self.uses.iter().filter(|known| known.owed.is_some()).count() == 1;
        for position in 0..self.uses.len() {
            if is_alone && self.uses[position].owed.is_some() {
                self.load(self.uses[position].array);
            }
            let (node, value, adds) = match self.uses[position] {
                Use { node, owed: Some(owed), .. } => (node, owed.id, true),
                Use { node, held: Some(held), array: Array { is_written: true, .. }, .. } => (node, held, false),
                _ => continue,
            };
            self.graph[node] = Node::Array(self.uses[position].array);
            self.graph.add(|_| Node::Store { array: node, value, adds }, &[node, value]);
        }
        Some(())
    }
}
