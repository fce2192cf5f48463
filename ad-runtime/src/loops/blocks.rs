//! Running an elementwise loop a block at a time, with every check made once for each block so
//! that LLVM can put the iterations on SIMD lanes.

use std::cell::UnsafeCell;
use std::sync::OnceLock;

use super::sharing::{Home, Homed};
use crate::context::Context;
use crate::directions::{Directions, Lanes};
use crate::mode::{Mode, Tangent};
use crate::scalar::Scalar;
use crate::twin::{At, Derivative, Passive, Real, Span, Twin};

/// The elements that a block reads.
#[inline(always)]
#[track_caller]
pub fn value_window<T>(values: &[T], first: usize, len: usize) -> &[T] {
    match values.get(first..).and_then(|rest| rest.get(..len)) {
        Some(window) => window,
        None => out_of_bounds(values.len(), first),
    }
}

/// The elements that a block writes.
#[inline(always)]
#[track_caller]
pub fn value_window_mut<T>(values: &mut [T], first: usize, len: usize) -> &mut [T] {
    let whole = values.len();
    match values.get_mut(first..).and_then(|rest| rest.get_mut(..len)) {
        Some(window) => window,
        None => out_of_bounds(whole, first),
    }
}

#[cold]
#[track_caller]
fn out_of_bounds(len: usize, first: usize) -> ! {
    panic!("index out of bounds: the len is {len} but the index is {}", first.max(len))
}

/// The elements of a differentiated array.
pub trait Windows<M> {
    /// See [`same_window`].
    #[inline(always)]
    fn same(self) -> Self
    where
        Self: Sized,
    {
        self
    }

    /// See [`window`].
    fn window(self, cx: &mut Context<M>, home: Home, first: usize, len: usize) -> Self;
}

impl<M> Windows<M> for Passive {
    #[inline(always)]
    fn window(self, _: &mut Context<M>, _: Home, _: usize, _: usize) -> Self {
        self
    }
}

impl<M: Mode, G: Twin> Windows<M> for Span<G> {
    #[inline(always)]
    fn same(self) -> Self {
        if G::FLAT && !G::INERT { Span::exclusive(self.start().cell(), self.len()) } else { self }
    }

    #[inline(always)]
    #[track_caller]
    fn window(self, cx: &mut Context<M>, home: Home, first: usize, len: usize) -> Self {
        if G::FLAT && !G::INERT && home.holds(first, len) {
            return Span::exclusive(self.at(first).cell(), len);
        }
        let part = first..first.saturating_add(len);
        if !G::FLAT || G::INERT {
            return self.slice(part);
        }
        if part.end > self.len() && !self.start().is_passive() {
            out_of_bounds(self.len(), first);
        }
        if M::TANGENT {
            let cells = if self.start().is_passive() {
                zeros(len * size_of::<G::Cell>()).cast()
            } else {
                self.at(first).cell()
            };
            return Span::exclusive(cells, len);
        }
        let deferred = &mut cx.store.deferred;
        let direct = if self.start().owner().is_private_at(deferred.depth()) {
            self.slice(part)
        } else {
            deferred.stand_in(self, part)
        };
        // Said again here, so that LLVM drops the test of the owner from the loop.
        Span::exclusive(direct.start().cell(), len)
    }
}

/// The tangents of passive data. They are never written, and an address of one may outlive its task.
#[cold]
fn zeros(bytes: usize) -> *mut u8 {
    static BY_SIZE: [OnceLock<Vec<u64>>; usize::BITS as usize] = [const { OnceLock::new() }; usize::BITS as usize];
    let words = bytes.div_ceil(size_of::<u64>()).next_power_of_two();
    BY_SIZE[words.ilog2() as usize].get_or_init(|| vec![0; words]).as_ptr().cast_mut().cast()
}

/// The cells that a block uses. Flat ones can be read or added to without further tests.
#[inline(always)]
#[track_caller]
pub fn window<M, W: Windows<M>>(cx: &mut Context<M>, elements: W, first: usize, len: usize) -> W {
    elements.window(cx, Home::default(), first, len)
}

/// The length that a window must be within. Passive data has a zero for any index.
#[inline(always)]
pub fn cell_count(elements: impl Homed) -> usize {
    elements.count()
}

/// A window that has been passed to a function, in which LLVM no longer sees that it needs no tests.
#[inline(always)]
pub fn same_window<M, W: Windows<M>>(_: &Context<M>, window: W) -> W {
    window.same()
}

/// The same as [`window`] for an array whose home the task has at hand.
#[inline(always)]
#[track_caller]
pub fn window_near_home<M, W: Windows<M>>(cx: &mut Context<M>, elements: W, home: Home, first: usize, len: usize) -> W {
    elements.window(cx, home, first, len)
}

/// A running sum with its terms spread so that neighbouring iterations do not wait for each other.
pub struct Terms<F: Scalar, D: Directions>(UnsafeCell<D::Terms<F>>);

impl<F: Scalar, D: Directions> Terms<F, D> {
    /// A sum of nothing, to be added to `like` in the end.
    #[inline(always)]
    pub fn new(_like: &Derivative<F, D>) -> Self {
        Self(UnsafeCell::new(Lanes::splat(F::NEG_ZERO)))
    }

    /// One cell for each iteration of a block, or one for all of them.
    #[inline(always)]
    pub fn cells<M: Mode<Directions = D>>(&self, _: &Context<M>) -> TermCells<At<Real<F, M>>> {
        TermCells(At::exclusive(self.0.get().cast()), size_of::<D::Terms<F>>() > size_of::<D::Of<F>>())
    }

    /// The sum.
    #[inline(always)]
    pub fn total(self) -> Derivative<F, D> {
        let mut terms = self.0.into_inner();
        let terms = fold_lanes(terms.lanes_mut(), D::COUNT);
        let mut total = Real::<F, Tangent<D>>::blank();
        total.0.lanes_mut().copy_from_slice(terms);
        total
    }
}

/// The cells of some [`Terms`].
#[derive(Clone, Copy)]
pub struct TermCells<A>(A, bool);

impl<G: Twin> TermCells<At<G>> {
    /// Where the iteration at `lane` of its block adds its term.
    #[inline(always)]
    pub fn at(self, lane: usize) -> At<G> {
        let Self(first, spread) = self;
        At::exclusive(first.cell().wrapping_add(if spread { lane } else { 0 }))
    }
}

/// Adds up a power of two of floats, pairwise, in an order that does not depend on the processor.
#[inline(always)]
pub fn sum_lanes<F: Scalar>(terms: &mut [F]) -> F {
    fold_lanes(terms, 1)[0]
}

/// The same for a power of two of rows, each of `width` floats.
#[inline(always)]
fn fold_lanes<F: Scalar>(mut terms: &mut [F], width: usize) -> &mut [F] {
    while terms.len() > width {
        let (low, high) = terms.split_at_mut(terms.len() / 2);
        low.iter_mut().zip(high).for_each(|(low, high)| *low += *high);
        terms = low;
    }
    terms
}
