//! Arrays that `array::from_fn` and `map` make, one element at a time and on the stack.
//!
//! Invariant, which the compiler's `lower::arrays` upholds: every element of a [`room`] is set before
//! it is [`filled`].
#![allow(unsafe_code)]

use std::mem::MaybeUninit;

use crate::context::Context;
use crate::twin::{Ignore, Passive, Twin};

/// The length of an array, which rustc infers.
#[inline(always)]
pub fn length<const K: usize>() -> [(); K] {
    [(); K]
}

/// Tells rustc that two arrays have one length.
#[inline(always)]
pub fn as_long_as<A, B, const K: usize>(_: &[A; K], _: &[B; K]) {}

/// Room for the elements.
#[inline(always)]
pub fn room<T, const K: usize>(_: [(); K]) -> [MaybeUninit<T>; K] {
    [const { MaybeUninit::uninit() }; K]
}

/// The twin of that room.
#[inline(always)]
pub fn blank<G: Twin, M, const K: usize>(_: &mut Context<M>, _: Passive, _: [(); K]) -> ([G; K], Ignore<()>) {
    (Twin::blank(), Ignore::default())
}

/// The finished array.
#[inline(always)]
pub fn filled<T, const K: usize>(room: [MaybeUninit<T>; K]) -> [T; K] {
    // SAFETY: by the invariant. The two types have one layout, and the room drops nothing.
    unsafe { room.as_ptr().cast::<[T; K]>().read() }
}
