//! Asking for large pages. Fresh memory is faulted in page by page, which with small pages takes several
//! times as long as filling it.
#![allow(unsafe_code)]

/// The size of a large page on the usual machines.
pub(super) const LARGE_PAGE: usize = 2 << 20;

/// Advises the system to back the whole large pages in `memory` with such. It changes no byte, and the
/// system is free to ignore it.
#[inline]
pub(crate) fn prefer_large_pages<T>(memory: *const [T]) {
    let (start, bytes) = (memory.cast::<u8>(), memory.len() * size_of::<T>());
    if bytes >= LARGE_PAGE {
        let skipped = start.addr().wrapping_neg() % LARGE_PAGE;
        advise(start.wrapping_add(skipped), (bytes - skipped) / LARGE_PAGE * LARGE_PAGE);
    }
}

#[cfg(all(target_os = "linux", not(miri)))]
fn advise(start: *const u8, bytes: usize) {
    // SAFETY: this advice neither changes nor frees memory, whatever the range.
    unsafe { libc::madvise(start.cast_mut().cast(), bytes, libc::MADV_HUGEPAGE) };
}

#[cfg(not(all(target_os = "linux", not(miri))))]
fn advise(_: *const u8, _: usize) {}
