//! Raw memory for tapes and arenas. Large blocks are kept between calls, because fresh pages cost
//! more than the arithmetic that fills them.
//!
//! Invariant: a `Block` is the sole owner of `size` bytes at `start`, allocated with `layout(size)`.
#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::num::NonZero;
use std::ptr::NonNull;
use std::sync::{Mutex, PoisonError};

use super::pages::{LARGE_PAGE, prefer_large_pages, surrender};

/// The alignment of every block: a cache line, and the widest SIMD vector.
pub(super) const ALIGN: usize = 64;
/// Tapes and arenas grow by blocks of at most this size, so that any can use those of any other.
pub(super) const LARGEST_GROWTH: usize = LARGE_PAGE;

/// The allocator recycles smaller blocks well enough by itself.
const SMALLEST_POOLED: usize = 8 << 10;
const POOL_BYTES: u64 = 512 << 20;
/// Up to this much, the pool also keeps blocks whose pages the system may take back when it needs them.
const SURRENDERED_BYTES: u64 = 8 << 30;

/// Idle blocks by the logarithm of their size, and their total size.
static POOL: Mutex<([Vec<Allocation>; usize::BITS as usize], usize)> =
    Mutex::new(([const { Vec::new() }; usize::BITS as usize], 0));

struct Allocation(NonNull<u8>);

// SAFETY: it is plain memory with one owner.
unsafe impl Send for Allocation {}

/// Uninitialised memory whose size is zero or a power of two.
pub(super) struct Block {
    start: Allocation,
    size: usize,
}

fn layout(size: usize) -> Layout {
    Layout::from_size_align(size, if size < LARGE_PAGE { ALIGN } else { LARGE_PAGE })
        .expect("the saved values exceed the address space")
}

impl Block {
    pub(super) fn new(at_least: usize) -> Self {
        let size = at_least.max(ALIGN).checked_next_power_of_two().unwrap_or(usize::MAX);
        let layout = layout(size);
        if size >= SMALLEST_POOLED {
            let (idle, total) = &mut *POOL.lock().unwrap_or_else(PoisonError::into_inner);
            if let Some(start) = idle[size.ilog2() as usize].pop() {
                *total -= size;
                return Self { start, size };
            }
        }
        // SAFETY: the size is not zero.
        let start = NonNull::new(unsafe { alloc::alloc(layout) });
        let start = start.unwrap_or_else(|| alloc::handle_alloc_error(layout));
        prefer_large_pages(std::ptr::slice_from_raw_parts(start.as_ptr(), size));
        Self { start: Allocation(start), size }
    }

    #[inline(always)]
    pub(super) fn start(&self) -> *mut u8 {
        self.start.0.as_ptr()
    }

    #[inline(always)]
    pub(super) fn size(&self) -> usize {
        self.size
    }

    fn release(&mut self) {
        if self.size >= SMALLEST_POOLED {
            let (idle, total) = &mut *POOL.lock().unwrap_or_else(PoisonError::into_inner);
            let bytes = *total as u64 + self.size as u64;
            // SAFETY: the block is this one's, and its contents are of no more use.
            let is_surrendered = || self.size >= LARGE_PAGE && unsafe { surrender(self.start(), self.size) };
            if bytes <= POOL_BYTES || bytes <= SURRENDERED_BYTES && is_surrendered() {
                *total += self.size;
                return idle[self.size.ilog2() as usize].push(Allocation(self.start.0));
            }
        }
        // SAFETY: by the invariant; only `drop` calls this.
        unsafe { alloc::dealloc(self.start(), layout(self.size)) }
    }
}

impl Default for Block {
    #[inline]
    fn default() -> Self {
        let aligned = NonNull::without_provenance(const { NonZero::new(ALIGN).unwrap() });
        Self { start: Allocation(aligned), size: 0 }
    }
}

impl Drop for Block {
    #[inline]
    fn drop(&mut self) {
        if self.size > 0 {
            self.release();
        }
    }
}
