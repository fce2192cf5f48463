//! Memory that lasts until the call or the task ends.
//!
//! Invariant: the first `used` bytes of `current` and all of `full` have been handed out, and stay
//! where they are until the arena is dropped, or released to an earlier mark. Nothing in them is ever dropped.
#![allow(unsafe_code)]

use std::alloc::Layout;

use super::block::{ALIGN, Block, LARGEST_GROWTH};
use crate::twin::Twin;

const FIRST_BLOCK: usize = 2 << 10;
const LARGEST_REPEATED: usize = 16 << 10;

#[derive(Default)]
pub(crate) struct Arena {
    current: Block,
    used: usize,
    full: Vec<Block>,
}

/// How much of an arena is in use.
#[derive(Clone, Copy)]
pub struct Mark {
    full: usize,
    used: usize,
}

impl Arena {
    #[inline(always)]
    pub(super) fn mark(&self) -> Mark {
        Mark { full: self.full.len(), used: self.used }
    }

    /// Takes back what has been handed out since `mark`, and forgets any later mark.
    #[inline(always)]
    pub(super) fn release(&mut self, mark: Mark) {
        if self.full.len() == mark.full { self.used = mark.used } else { self.release_blocks(mark) }
    }

    /// The start and the length of each stretch of memory that may have been handed out.
    pub(super) fn extents(&self) -> impl Iterator<Item = (*mut u8, usize)> {
        self.full.iter().map(|block| (block.start(), block.size())).chain([(self.current.start(), self.used)])
    }

    pub(super) fn start(&self) -> *mut u8 {
        self.current.start()
    }

    /// Takes back everything, and returns the size of the block that is kept.
    pub(super) fn clear(&mut self) -> usize {
        self.release(Mark { full: 0, used: 0 });
        self.current.size()
    }

    /// The current block is kept, since it is the largest.
    #[cold]
    fn release_blocks(&mut self, mark: Mark) {
        self.full.truncate(mark.full + usize::from(mark.used > 0));
        self.used = 0;
    }

    /// Room for `count` values, uninitialised.
    #[inline]
    pub(crate) fn reserve<T>(&mut self, count: usize) -> *mut T {
        const { assert!(align_of::<T>() <= ALIGN) };
        let layout = Layout::array::<T>(count).expect("the shadow exceeds the address space");
        self.reserve_bytes(layout.size(), layout.align()).cast()
    }

    /// `count` blank cells.
    #[inline]
    pub(crate) fn cells<G: Twin>(&mut self, count: usize) -> *mut G::Cell {
        let cells = self.reserve::<G::Cell>(count);
        // SAFETY: there is room for `count` cells.
        unsafe { super::pooled::write_blanks::<G>(cells, count) };
        cells
    }

    /// `bytes` zeros, which read as `0.0` in any flat cell.
    pub(crate) fn zeros(&mut self, bytes: usize) -> *mut u8 {
        let start = self.reserve_bytes(bytes, align_of::<f64>());
        // SAFETY: there is room for `bytes`.
        unsafe { start.write_bytes(0, bytes) };
        start
    }

    #[inline]
    fn reserve_bytes(&mut self, bytes: usize, align: usize) -> *mut u8 {
        // Long arrays start on a cache line, so that vector loads do not straddle two.
        let offset = self.used.next_multiple_of(if bytes >= 4 * ALIGN { ALIGN } else { align });
        if offset + bytes > self.current.size() {
            return self.grow(bytes);
        }
        self.used = offset + bytes;
        self.current.start().wrapping_add(offset)
    }

    #[cold]
    fn grow(&mut self, bytes: usize) -> *mut u8 {
        // What is asked for once, such as room for a row, is likely to be asked for again.
        let growth = (2 * self.current.size())
            .max(if bytes < LARGEST_REPEATED { 8 * bytes } else { 0 })
            .clamp(FIRST_BLOCK, LARGEST_GROWTH);
        let previous = std::mem::replace(&mut self.current, Block::new(bytes.max(growth)));
        if previous.size() > 0 {
            self.full.push(previous);
        }
        self.used = bytes;
        self.current.start()
    }
}
