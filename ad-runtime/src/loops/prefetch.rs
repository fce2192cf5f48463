//! Asking for the next block's memory while this one is computed.
//!
//! A prefetch is only a hint: it never faults and changes nothing, whatever the address.
#![allow(unsafe_code)]

use super::sharing::Homed;

const CACHE_LINE: usize = 64;
const CACHE_BYTES: usize = 1 << 20;

/// Prefetches the memory that follows `window`.
#[inline(always)]
pub fn prefetch_values<T>(window: &[T]) {
    prefetch(window.as_ptr_range().end.addr(), size_of_val(window));
}

/// Whether `values` are too many to be in a core's own cache.
#[inline(always)]
pub fn outgrows_cache<T>(values: &[T]) -> bool {
    size_of_val(values) > CACHE_BYTES
}

/// Prefetches the start of one element, which need not exist.
#[inline(always)]
pub fn prefetch_element<T>(values: &[T], index: usize) {
    prefetch_line(values.as_ptr().wrapping_add(index).addr());
}

/// Prefetches the start of a cell.
#[inline(always)]
pub fn prefetch_cell(elements: impl Homed, index: usize) {
    prefetch_line(elements.address_of(index));
}

/// Prefetches the row that is `rows` after this one, if the rows are as long and follow each other, and
/// `count` of them outgrow the cache.
#[inline(always)]
pub fn prefetch_row<T>(row: &[T], rows: usize, count: usize) {
    let bytes = size_of_val(row);
    if bytes.wrapping_mul(count) > CACHE_BYTES {
        prefetch(row.as_ptr().addr().wrapping_add(bytes.wrapping_mul(rows)), bytes);
    }
}

/// The same as [`prefetch_values`] for a window of cells.
#[inline(always)]
pub fn prefetch_cells(window: impl Homed) {
    let extent = window.extent();
    prefetch(extent.end, extent.len());
}

#[inline(always)]
pub(crate) fn prefetch(start: usize, bytes: usize) {
    /// A longer burst stalls the block that asks for it, and by then the processor has seen the stream.
    const MOST: usize = 1 << 10;
    (start..start.saturating_add(bytes.min(MOST))).step_by(CACHE_LINE).for_each(prefetch_line);
}

#[inline(always)]
pub(crate) fn prefetch_line(line: usize) {
    let _line = std::ptr::without_provenance::<i8>(line);
    // SAFETY: see the module's note. SSE is part of every x86-64.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_line);
    }
    // SAFETY: see the module's note.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) _line, options(nostack, readonly, preserves_flags));
    }
}
