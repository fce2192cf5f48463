//! What the hand-written sweeps of `pack` and `scatter_add` share. Each function has the hidden type
//! of its own name that `#[differentiate]` would give it, so a call finds it as it finds any callee.
//!
//! Invariant: a [`Saved`] is read only while the store that made it is alive, which holds for a
//! pullback and the store of its forward sweep.
#![allow(unsafe_code)]

use std::any::type_name;

use crate::context::{Deferred, Store};
use crate::schedule::{Chunks, Cost};
use crate::twin::{Span, Twin};

/// The chunks of a loop that moves or adds one value in each iteration.
pub(super) fn light_chunks(len: usize) -> Chunks {
    Chunks::new(len, Cost::Nanos(1.0))
}

/// A copy of a passive slice, for the reverse sweep.
#[derive(Clone, Copy)]
pub(super) struct Saved<T>(*mut T, usize);

// SAFETY: threads write disjoint parts of it in `new`, and only read it afterwards.
unsafe impl<T: Send + Sync> Sync for Saved<T> {}

impl<T: Copy + Send + Sync> Saved<T> {
    pub(super) fn new(store: &mut Store, values: &[T]) -> Self {
        let saved = Self(store.arena.reserve(values.len()), values.len());
        let chunks = light_chunks(values.len());
        chunks.run(&|chunk| saved.fill(chunks.range(chunk).start, &values[chunks.range(chunk)]));
        saved
    }

    fn fill(&self, start: usize, part: &[T]) {
        // SAFETY: there is room for all the values, of which `part` is the one at `start`.
        unsafe { self.0.add(start).copy_from_nonoverlapping(part.as_ptr(), part.len()) }
    }

    pub(super) fn get(&self) -> &[T] {
        // SAFETY: by the invariant; `new` wrote every element.
        unsafe { std::slice::from_raw_parts(self.0, self.1) }
    }
}

/// Runs `task` on each chunk, to add to that chunk's own cells of `input`.
pub(super) fn add_to_input<G: Twin>(
    store: &mut Store,
    input: Span<G>,
    chunks: Chunks,
    task: impl Fn(&mut Deferred, usize) + Sync,
) {
    if input.start().is_passive() {
        return;
    }
    if input.start().is_exclusive() {
        return chunks.run(&|chunk| task(&mut Deferred::default(), chunk));
    }
    // A parallel loop around the call shares the input, and its task has one set of pending additions.
    (0..chunks.count()).for_each(|chunk| task(&mut store.deferred, chunk));
}

/// Panics unless `Called` is the function at `path`. A plain function can hide it without hiding its sweeps.
#[inline]
#[track_caller]
pub(super) fn confirm<Called>(path: &str) -> bool {
    let called = type_name::<Called>();
    assert!(called.starts_with(path), "`{called}` has no derivative, and hides `{path}`: annotate or rename it");
    true
}
