//! The operations of a kernel, and which of them must have one float type.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Index, IndexMut};

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident};

use crate::ir::Var;

/// A node, and the variable that holds it inside the kernel.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Id(usize);

impl ToTokens for Id {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        format_ident!("__v{}", self.0, span = Span::mixed_site()).to_tokens(tokens);
    }
}

/// The kernel's name for the lanes that it is at.
pub(super) fn group() -> Ident {
    Ident::new("__at", Span::mixed_site())
}

pub(super) enum Node {
    /// A float from outside, which is the same in every lane.
    Uniform(TokenStream),
    /// A `bool` from outside, as such a float.
    Flag(Var),
    Array(Array),
    /// The same of `bool`s.
    Truths(Array),
    StoreTruths {
        array: Id,
        value: Id,
    },
    /// What has been added up so far.
    Sum(Sum),
    Line(TokenStream),
    /// Overwrites an array, or adds to it.
    Store {
        array: Id,
        value: Id,
        adds: bool,
    },
}

/// Consecutive floats, one for each lane.
#[derive(Clone, Copy)]
pub(super) struct Array {
    pub(super) source: Source,
    pub(super) whole: Var,
    /// Where in `whole` they start.
    pub(super) key: Var,
    pub(super) is_written: bool,
    pub(super) span: Span,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    /// A slice of the user's.
    Values,
    /// These two have an element for each iteration.
    Items,
    Column,
    Buffer,
    DerivativeBuffer,
    Cells,
}

pub(super) struct Sum {
    pub(super) target: Var,
    /// For a derivative, a variable like it.
    pub(super) derivative: Option<Var>,
    /// Whether the target is the address of a cell.
    pub(super) is_cell: bool,
    /// The node with the latest term in it.
    pub(super) latest: Id,
}

/// Disjoint sets: for each node, an earlier one of its set or else itself.
#[derive(Default)]
struct Sets(Vec<usize>);

impl Sets {
    fn eldest(&self, mut node: usize) -> usize {
        while self.0[node] != node {
            node = self.0[node];
        }
        node
    }

    fn unite(&mut self, a: usize, b: usize) {
        let eldest = [self.eldest(a), self.eldest(b)];
        [eldest[0], eldest[1], a, b].into_iter().for_each(|node| self.0[node] = eldest[0].min(eldest[1]));
    }
}

#[derive(Default)]
pub(super) struct Graph {
    nodes: Vec<Node>,
    /// The nodes that are known to have one type.
    kin: Sets,
    /// The same for the nodes of one kernel.
    together: Sets,
    /// For each node, the links of the chain rule that have gone into it.
    links: Vec<BTreeSet<usize>>,
    /// For each node, those that it is computed from.
    inputs: Vec<Vec<Id>>,
    /// The floats that come from the divider.
    slow: BTreeSet<Id>,
}

impl Graph {
    /// Adds a node that has the type of its `operands`.
    pub(super) fn add(&mut self, node: impl FnOnce(Id) -> Node, operands: &[Id]) -> Id {
        let id = self.nodes.len();
        self.nodes.push(node(Id(id)));
        self.kin.0.push(id);
        self.together.0.push(id);
        self.inputs.push(Vec::new());
        self.links.push(operands.iter().flat_map(|operand| &self.links[operand.0]).copied().collect());
        for &operand in operands {
            self.kin.unite(id, operand.0);
            self.join(Id(id), operand);
        }
        Id(id)
    }

    /// Says that `a` is computed from `b`, which puts them in one kernel.
    pub(super) fn join(&mut self, a: Id, b: Id) {
        self.together.unite(a.0, b.0);
        self.inputs[a.0].push(b);
    }

    pub(super) fn inputs(&self, id: Id) -> impl Iterator<Item = Id> {
        let latest = if let Node::Sum(sum) = &self[id] { Some(sum.latest) } else { None };
        self.inputs[id.0].iter().copied().chain(latest)
    }

    pub(super) fn note_slow(&mut self, id: Id) {
        self.slow.insert(id);
    }

    pub(super) fn is_slow(&self, id: Id) -> bool {
        self.slow.contains(&id)
    }

    pub(super) fn has_links(&self, id: Id) -> bool {
        !self.links[id.0].is_empty()
    }

    /// Says that a node is a product of the chain rule, which is NaN if zero meets infinity in haste.
    pub(super) fn note_link(&mut self, id: Id) {
        self.links[id.0].insert(id.0);
    }

    /// The nodes of each kernel, unless a mask ties together floats that may differ in type.
    pub(super) fn parts(&self) -> Option<Vec<Vec<Id>>> {
        let mut parts = BTreeMap::<_, Vec<_>>::new();
        (0..self.nodes.len()).for_each(|node| parts.entry(self.together.eldest(node)).or_default().push(Id(node)));
        let has_effect = |&id: &Id| matches!(self[id], Node::Store { .. } | Node::StoreTruths { .. } | Node::Sum(_));
        let is_float = |id: &&Id| matches!(self[**id], Node::Uniform(_) | Node::Array(_) | Node::Sum(_));
        let types =
            |part: &Vec<Id>| BTreeSet::from_iter(part.iter().filter(is_float).map(|id| self.kin.eldest(id.0))).len();
        parts.retain(|_, part| part.iter().any(has_effect));
        parts.values().all(|part| types(part) == 1).then(|| parts.into_values().collect())
    }

    /// Few results of a kernel, which between them show the NaN of any link that matters.
    pub(super) fn witnesses(&self, part: &[Id]) -> Vec<Id> {
        let result = |&id: &Id| match self[id] {
            Node::Store { value, .. } | Node::Sum(Sum { latest: value, .. }) => Some(value),
            _ => None,
        };
        // A sum waits for the vector before, so what is stored comes first.
        let mut results: Vec<_> = part.iter().rev().filter_map(result).collect();
        results.sort_by_key(|result| Reverse(self.links[result.0].len()));
        let mut shown = BTreeSet::new();
        results.retain(|result| self.links[result.0].iter().fold(false, |is_new, &link| shown.insert(link) | is_new));
        results
    }
}

impl Index<Id> for Graph {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id.0]
    }
}

impl IndexMut<Id> for Graph {
    fn index_mut(&mut self, id: Id) -> &mut Node {
        &mut self.nodes[id.0]
    }
}
