//! What a task does with the differentiated arrays that it captures.

use std::ops::Range;

use super::Task;
use crate::context::{Context, Deferred, Request};
use crate::directions::Directions;
use crate::mode::Mode;
use crate::twin::{At, Key, Passive, Span, Twin};

/// A private copy of so few cells costs less than finding a place for each addition.
const ALWAYS_COPIED: usize = 256;

/// A larger cell is likely to be read in part, so it is not worth a stand-in for each read.
const MOST_SCATTERED_BYTES: usize = 256;

/// How the tasks of a loop use something that they capture.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    /// Rust's own rules give each task its part, and all that it leads to.
    Exclusive,
    /// No two tasks read one element, though they may reach it by another name.
    OwnElement,
    /// Any task may read any element.
    Shared,
}

/// The twin that a task uses for something that it captured. `is_whole` says that the task is not
/// one of several sections of its chunk, which run side by side.
#[inline]
pub fn share<M, G: Twin>(cx: &mut Context<M>, twin: G, task: Task, sharing: Sharing, is_whole: bool) -> G {
    let (request, small) = match sharing {
        _ if task.is_alone => return twin,
        Sharing::Exclusive => return twin,
        Sharing::OwnElement => (Request::InPlace, 0),
        Sharing::Shared if !is_whole => (Request::Defer, 0),
        Sharing::Shared => match task.chunks {
            None => (Request::Defer, ALWAYS_COPIED),
            Some(chunks) => {
                let (iterations, of) = (chunks.reach(task.chunk), chunks.iterations());
                (Request::Home { iterations, of, is_first: task.chunk == 0 }, (of / chunks.count()).max(ALWAYS_COPIED))
            }
        },
    };
    cx.store.deferred.capture(twin, request, small)
}

/// The elements of an array that a task adds to in place, kept where a loop can test them cheaply.
#[derive(Clone, Copy, Default)]
pub struct Home {
    first: usize,
    len: usize,
    /// The array's mirror, and the index in it of the first element.
    mirror: Option<(usize, usize)>,
}

impl Home {
    #[inline(always)]
    pub(super) fn holds(self, first: usize, len: usize) -> bool {
        let offset = first.wrapping_sub(self.first);
        offset < self.len && len <= self.len - offset
    }
}

/// The elements of a differentiated array, or anything else that can be indexed.
pub trait Homed {
    /// See [`home`].
    #[inline(always)]
    fn home<M>(&self, _: &mut Context<M>) -> Home {
        Home::default()
    }

    /// See [`cell_count`](super::cell_count).
    #[inline(always)]
    fn count(&self) -> usize {
        usize::MAX
    }

    /// Where a cell is, if it exists.
    #[inline(always)]
    fn address_of(&self, _index: usize) -> usize {
        0
    }

    /// The memory of the cells.
    #[inline(always)]
    fn extent(&self) -> Range<usize> {
        0..0
    }
}

impl Homed for Passive {}

impl<G: Twin> Homed for Span<G> {
    #[inline]
    fn home<M>(&self, cx: &mut Context<M>) -> Home {
        let deferred = &mut cx.store.deferred;
        if !G::FLAT || self.start().is_passive() || self.len() == 0 {
            return Home::default();
        }
        if self.start().owner().is_private_at(deferred.depth()) {
            return Home { first: 0, len: self.len(), mirror: None };
        }
        let (mirror, offset) = deferred.mirror_of(*self);
        let Range { start, end } = deferred.home(mirror);
        let (first, end) = (start.saturating_sub(offset), end.saturating_sub(offset).min(self.len()));
        Home { first, len: end.saturating_sub(first), mirror: Some((mirror, offset)) }
    }

    #[inline(always)]
    fn count(&self) -> usize {
        if self.start().is_passive() { usize::MAX } else { self.len() }
    }

    #[inline(always)]
    fn address_of(&self, index: usize) -> usize {
        self.start().cell().wrapping_add(index).addr()
    }

    #[inline(always)]
    fn extent(&self) -> Range<usize> {
        let start = self.start().cell();
        if self.start().is_passive() { 0..0 } else { start.addr()..start.wrapping_add(self.len()).addr() }
    }
}

/// The part of `elements` that the task adds to in place.
#[inline(always)]
pub fn home<M>(cx: &mut Context<M>, elements: impl Homed) -> Home {
    elements.home(cx)
}

/// An integer, as an index of `A`.
pub trait Scatter<A>: Key<A> {
    /// See [`scatter`].
    fn scatter<M: Mode>(&self, cx: &mut Context<M>, elements: A, home: Home) -> Self::Selected;
}

impl<K> Scatter<Passive> for K {
    #[inline(always)]
    fn scatter<M: Mode>(&self, _: &mut Context<M>, _: Passive, _: Home) -> Passive {
        Passive
    }
}

impl<G: Twin> Scatter<Span<G>> for usize {
    #[inline(always)]
    #[track_caller]
    fn scatter<M: Mode>(&self, cx: &mut Context<M>, elements: Span<G>, home: Home) -> At<G> {
        let index = *self;
        if !G::FLAT || G::INERT || size_of::<G::Cell>() > MOST_SCATTERED_BYTES * M::Directions::COUNT {
            return elements.at(index);
        }
        At::exclusive(match home.mirror {
            _ if index.wrapping_sub(home.first) < home.len => elements.at(index).cell(),
            Some((mirror, offset)) if index < elements.len() => {
                let cell = cx.store.deferred.locate_one(mirror, offset + index);
                Deferred::stand_for(elements.at(index), At::exclusive(cell));
                cell
            }
            // The data is passive, or the user's own access is about to panic.
            _ => cx.store.deferred.stand_in(Span::<G>::blank(), 0..1).start().cell(),
        })
    }
}

/// The address of an element that other tasks may read too, as one that needs no further tests.
#[inline(always)]
#[track_caller]
pub fn scatter<M: Mode, A, K: Scatter<A>>(cx: &mut Context<M>, elements: A, home: Home, key: &K) -> K::Selected {
    key.scatter(cx, elements, home)
}
