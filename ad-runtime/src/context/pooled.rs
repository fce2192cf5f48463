//! Elements whose memory goes back to the pool of blocks if it is large. The allocator would hand it back
//! to the system, and each use would fault it in again.
//!
//! Invariant: the block of a [`Pooled`] has room for its elements, which need no drop.
#![allow(unsafe_code)]

use std::mem::needs_drop;
use std::ops::Range;

use super::block::{ALIGN, Block};
use super::deferred::Shared;
use crate::schedule::{Chunks, Cost};
use crate::twin::Twin;

/// The allocator keeps smaller vectors itself.
const FEWEST_POOLED_BYTES: usize = 64 << 10;
/// Less is cleared before another thread could join in.
const FEWEST_SHARED_BYTES: usize = 1 << 20;
const NANOS_PER_BYTE: f32 = 0.03;

/// The owner of some elements, which stay where they are when it is moved.
pub struct Pooled<T>(#[expect(dead_code, reason = "the memory is only owned")] Memory<T>);

#[expect(dead_code, reason = "the memory is only owned")]
enum Memory<T> {
    Few(Vec<T>),
    Many(Block),
}

// SAFETY: nothing can be reached through a `&` to it.
unsafe impl<T> Sync for Pooled<T> {}

impl<T> Default for Pooled<T> {
    #[inline]
    fn default() -> Self {
        Self(Memory::Few(Vec::new()))
    }
}

fn is_pooled<T>(count: usize) -> bool {
    !needs_drop::<T>() && align_of::<T>() <= ALIGN && count.saturating_mul(size_of::<T>()) >= FEWEST_POOLED_BYTES
}

impl<T> Pooled<T> {
    /// Room for `count` values that are never dropped, uninitialised.
    #[inline]
    pub(crate) fn reserve(count: usize) -> (*mut T, Self) {
        if is_pooled::<T>(count) {
            let block = Block::new(count.saturating_mul(size_of::<T>()));
            return (block.start().cast(), Self(Memory::Many(block)));
        }
        let mut room = Vec::with_capacity(count);
        (room.as_mut_ptr(), Self(Memory::Few(room)))
    }

    /// `count` blank cells.
    #[inline]
    pub(crate) fn cells<G: Twin<Cell = T>>(count: usize) -> (*mut T, Self) {
        if !is_pooled::<T>(count) {
            let mut cells: Vec<_> = (0..count).map(|_| G::blank_cell()).collect();
            return (cells.as_mut_ptr(), Self(Memory::Few(cells)));
        }
        let (cells, owner) = Self::reserve(count);
        // SAFETY: by the invariant.
        unsafe { write_blanks::<G>(cells, count) };
        (cells, owner)
    }
}

/// # Safety
///
/// There is room for `count` cells, which nothing else uses.
#[inline]
pub(super) unsafe fn write_blanks<G: Twin>(cells: *mut G::Cell, count: usize) {
    // SAFETY: the caller's promise, and each chunk has cells of its own.
    let write =
        |cells: *mut G::Cell, part: Range<usize>| part.for_each(|k| unsafe { cells.add(k).write(G::blank_cell()) });
    if count * size_of::<G::Cell>() < FEWEST_SHARED_BYTES {
        return write(cells, 0..count);
    }
    let chunks = Chunks::new(count, Cost::Nanos(NANOS_PER_BYTE * size_of::<G::Cell>() as f32));
    let cells = Shared(cells);
    chunks.run(&|chunk| write(*cells.get(), chunks.range(chunk)));
}
