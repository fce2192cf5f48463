//! Handing each chunk a value of its own.
//!
//! Invariant: [`Chunks::run`] calls its task at most once for each chunk, and returns or unwinds only when no
//! call is running.
#![allow(unsafe_code)]

use super::Chunks;

/// The elements of a slice, each of which goes to one thread.
struct Dealt<T>(*mut T);

// SAFETY: threads share only the pointer, and no two follow it to one element.
unsafe impl<T: Send> Sync for Dealt<T> {}

impl<T> Dealt<T> {
    fn at(&self, index: usize) -> *mut T {
        self.0.wrapping_add(index)
    }
}

impl Chunks {
    /// Like [`map`](Self::map), and lends each call the element of `own` that has its chunk's number.
    pub(crate) fn map_with<T: Send, R: Send>(&self, own: &mut [T], task: impl Fn(usize, &mut T) -> R + Sync) -> Vec<R> {
        assert_eq!(own.len(), self.count);
        let mut results = Vec::from_iter((0..self.count).map(|_| None));
        let (own, places) = (Dealt(own.as_mut_ptr()), Dealt(results.as_mut_ptr()));
        // SAFETY: by the invariant, and both slices have an element for each chunk.
        self.run(&move |chunk| unsafe { *places.at(chunk) = Some(task(chunk, &mut *own.at(chunk))) });
        results.into_iter().map(|result| result.expect("every chunk has run")).collect()
    }
}
