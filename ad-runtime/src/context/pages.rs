//! Advice to the system about pages. Fresh memory is faulted in page by page, which with small pages takes several
//! times as long as filling it.
#![allow(unsafe_code)]

/// The size of a large page on the usual machines.
pub(super) const LARGE_PAGE: usize = 2 << 20;

/// A `Vec` of `zero`s. `vec!` takes zeroed pages from the allocator without writing to them.
#[inline]
pub(crate) fn zeros<T: Clone>(zero: T, len: usize) -> Vec<T> {
    let zeros = vec![zero; len];
    prefer_large_pages(&raw const zeros[..]);
    zeros
}

/// Advises the system to back the whole large pages in `memory` with such. It changes no byte, and the
/// system is free to ignore it.
#[inline]
pub(super) fn prefer_large_pages<T>(memory: *const [T]) {
    let (start, bytes) = (memory.cast::<u8>(), memory.len() * size_of::<T>());
    if bytes >= LARGE_PAGE {
        let skipped = start.addr().wrapping_neg() % LARGE_PAGE;
        // SAFETY: this advice neither changes nor frees memory, whatever the range.
        unsafe { advise(start.wrapping_add(skipped), (bytes - skipped) / LARGE_PAGE * LARGE_PAGE, Advice::LargePages) };
    }
}

/// Lets the system take these pages back if it runs short before they are next written. Returns whether it agreed.
///
/// # Safety
///
/// The pages are the caller's, and nothing reads what they hold now.
pub(super) unsafe fn surrender(start: *mut u8, bytes: usize) -> bool {
    // SAFETY: the caller's promise.
    unsafe { advise(start, bytes, Advice::Free) }
}

enum Advice {
    LargePages,
    Free,
}

#[cfg(all(target_os = "linux", not(miri)))]
unsafe fn advise(start: *const u8, bytes: usize, advice: Advice) -> bool {
    let advice = match advice {
        Advice::LargePages => libc::MADV_HUGEPAGE,
        Advice::Free => libc::MADV_FREE,
    };
    // SAFETY: the caller's promise.
    unsafe { libc::madvise(start.cast_mut().cast(), bytes, advice) == 0 }
}

#[cfg(not(all(target_os = "linux", not(miri))))]
unsafe fn advise(_: *const u8, _: usize, _: Advice) -> bool {
    false
}
