//! The *head* of a kernel is its divisions and roots, with all that they need. The runtime starts it some vectors early.

use std::collections::BTreeSet;

use super::graph::{Graph, Id, Node};

/// Each result takes three registers while it waits.
const MOST_RESULTS: usize = 4;

#[derive(Default)]
pub(super) struct Head {
    /// What it computes, and what of that the step takes over.
    pub(super) nodes: BTreeSet<Id>,
    pub(super) results: Vec<Id>,
}

impl Head {
    /// It is empty unless the kernel `part` would gain by one.
    pub(super) fn of(graph: &Graph, part: &[Id]) -> Self {
        // LLVM takes what no lane changes out of the loop.
        let (mut late, mut varying) = (BTreeSet::new(), BTreeSet::new());
        for &id in part {
            if matches!(graph[id], Node::Array(_)) || graph.inputs(id).any(|input| varying.contains(&input)) {
                varying.insert(id);
            }
            if matches!(graph[id], Node::Sum(_))
                || graph.has_links(id)
                || graph.inputs(id).any(|input| late.contains(&input))
            {
                late.insert(id);
            }
        }
        let mut nodes = BTreeSet::new();
        for &id in part.iter().rev() {
            if nodes.contains(&id) || graph.is_slow(id) && varying.contains(&id) && !late.contains(&id) {
                nodes.extend(graph.inputs(id).chain([id]));
            }
        }
        let rest = part.iter().filter(|id| !nodes.contains(id));
        let wanted = Self::taken_over(graph, &nodes, rest.flat_map(|&id| graph.inputs(id)).collect());
        if (1..=MOST_RESULTS).contains(&wanted.len()) { Self { nodes, results: wanted } } else { Self::default() }
    }

    /// The slow results among `wanted` and what they need. The step computes the others again.
    fn taken_over(graph: &Graph, nodes: &BTreeSet<Id>, mut wanted: BTreeSet<Id>) -> Vec<Id> {
        let mut results = Vec::new();
        for &id in nodes.iter().rev() {
            match (wanted.contains(&id), graph.is_slow(id)) {
                (true, true) => results.push(id),
                (true, false) => wanted.extend(graph.inputs(id)),
                _ => {}
            }
        }
        results
    }
}
