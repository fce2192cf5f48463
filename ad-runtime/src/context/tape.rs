//! Where the forward sweep keeps the values that the reverse sweep needs. Only values are kept:
//! the operations are in the generated code.
//!
//! Invariants, which the compiler's `adjoint::saves` upholds:
//! - each [`recall`] mirrors the latest [`save`] not yet recalled, and shares its [`Witness`];
//! - each element of a [`Column`] is set before it is read, while its context is alive and before
//!   the release of an earlier mark; a [`Kept`] is set before it is read.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use super::Context;
use super::arena::Mark;

/// Carries a type that the macro cannot name from the forward sweep into the reverse sweep.
pub struct Witness<T>(PhantomData<fn(T) -> T>);

impl<T> Clone for Witness<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Witness<T> {}

impl<T> Witness<T> {
    /// A witness whose type rustc infers from its uses.
    #[inline(always)]
    #[expect(clippy::new_without_default, reason = "only generated code calls this")]
    pub const fn new() -> Self {
        Self(PhantomData)
    }

    /// Tells rustc that the type is that of `value`.
    #[inline(always)]
    pub fn tie(self, _value: &T) {}
}

/// Puts `values` on the tape.
#[inline(always)]
pub fn save<T: Copy, M>(cx: &mut Context<M>, _: Witness<T>, values: T) {
    cx.store.tape.push(values);
}

/// Takes the latest values off the tape.
#[inline(always)]
pub fn recall<T: Copy, M>(cx: &mut Context<M>, _: Witness<T>) -> T {
    cx.store.tape.pop()
}

/// The saved values of a counted loop, by iteration, so that they can be written and
/// read on SIMD lanes and in any order.
pub struct Column<T> {
    /// Where iteration zero would be.
    origin: *mut T,
}

impl<T> Clone for Column<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Column<T> {}

impl<T: Copy> Column<T> {
    /// Room for the iterations `start..end`.
    #[inline]
    pub fn new<M>(cx: &mut Context<M>, start: usize, end: usize) -> Self {
        Self { origin: cx.store.columns.reserve::<T>(end - start).wrapping_sub(start) }
    }

    #[inline(always)]
    pub(crate) fn place(self, iteration: usize) -> *mut T {
        self.origin.wrapping_add(iteration)
    }

    /// Saves the values of one iteration.
    #[inline(always)]
    pub fn set(self, iteration: usize, values: T) {
        // SAFETY: the iteration is one of those that room was made for.
        unsafe { self.place(iteration).write(values) }
    }

    /// The values of one iteration.
    #[inline(always)]
    pub fn get(self, iteration: usize) -> T {
        // SAFETY: by the second invariant.
        unsafe { self.place(iteration).read() }
    }
}

/// Notes how many columns there are, before an iteration that runs both of its sweeps.
#[inline(always)]
pub fn mark_columns<M>(cx: &mut Context<M>) -> Mark {
    cx.store.columns.mark()
}

/// Frees the columns that have been made since `mark`.
#[inline(always)]
pub fn release_columns<M>(cx: &mut Context<M>, mark: Mark) {
    cx.store.columns.release(mark);
}

/// What a branch saves, if it is taken. Unlike an `Option`, it needs no test that would keep a loop
/// off SIMD lanes.
#[derive(Clone, Copy)]
pub struct Kept<T: Copy>(MaybeUninit<T>);

impl<T: Copy> Kept<T> {
    /// Before the branch.
    #[inline(always)]
    pub fn unset() -> Self {
        Self(MaybeUninit::uninit())
    }

    /// In the branch.
    #[inline(always)]
    pub fn of(values: T) -> Self {
        Self(MaybeUninit::new(values))
    }

    /// In the reverse of the branch.
    #[inline(always)]
    pub fn get(self) -> T {
        // SAFETY: by the second invariant.
        unsafe { self.0.assume_init() }
    }
}
