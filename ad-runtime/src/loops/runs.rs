//! Dividing a loop into blocks.

use std::num::Wrapping;

use num_traits::AsPrimitive;

/// The first iteration and the length of each block of `start..end`.
#[inline(always)]
pub fn blocks_of(start: usize, end: usize, width: usize) -> Blocks<impl Fn(usize) -> [usize; 0]> {
    Blocks { start, end, width, indices: |_| [] }
}

/// See [`blocks_of`].
pub struct Blocks<Indices> {
    start: usize,
    end: usize,
    width: usize,
    indices: Indices,
}

impl<Indices: Fn(usize) -> [usize; K], const K: usize> Blocks<Indices> {
    /// Also ends a block where any of an iteration's `indices` does not move by one. None may ever grow
    /// by more than that.
    #[inline(always)]
    pub fn in_runs<Other>(self, indices: Other) -> Blocks<Other> {
        Blocks { start: self.start, end: self.end, width: self.width, indices }
    }

    /// The length of the next block, given its first and its last iteration for each length.
    #[inline(always)]
    fn longest(&self, ends: impl Fn(usize) -> [usize; 2]) -> usize {
        let (mut good, mut bad) = (1, (self.end - self.start).min(self.width) + 1);
        let mut len = bad - 1;
        if K == 0 {
            return len;
        }
        while good + 1 < bad {
            let [first, last] = ends(len);
            let (first, last) = ((self.indices)(first), (self.indices)(last));
            if (0..K).all(|k| last[k].wrapping_sub(first[k]) == len - 1) {
                good = len
            } else {
                bad = len
            }
            len = good.midpoint(bad);
        }
        good
    }
}

impl<Indices: Fn(usize) -> [usize; K], const K: usize> Iterator for Blocks<Indices> {
    type Item = (usize, usize);

    #[inline(always)]
    fn next(&mut self) -> Option<(usize, usize)> {
        if self.start >= self.end {
            return None;
        }
        let len = self.longest(|len| [self.start, self.start + len - 1]);
        self.start += len;
        Some((self.start - len, len))
    }
}

impl<Indices: Fn(usize) -> [usize; K], const K: usize> DoubleEndedIterator for Blocks<Indices> {
    #[inline(always)]
    fn next_back(&mut self) -> Option<(usize, usize)> {
        if self.start >= self.end {
            return None;
        }
        let len = self.longest(|len| [self.end - len, self.end - 1]);
        self.end -= len;
        Some((self.end, len))
    }
}

/// An index that moves by one with `iteration` for as long as `a` and `b` compare alike. Their difference must move by one.
#[inline(always)]
pub fn crossing<T: PartialOrd + AsPrimitive<isize>>(iteration: usize, a: T, b: T) -> usize {
    // A negative offset that is cast to `usize` compares as if it were past the other, until it wraps to zero.
    let signs = usize::from(a.as_() < 0) + usize::from(b.as_() < 0);
    iteration.wrapping_add(usize::from(a < b) + 2 * usize::from(a > b) + 3 * signs)
}

/// The iterations of a loop that run on SIMD lanes. The others are at either end.
#[derive(Clone, Copy)]
pub struct Interior {
    /// The first iteration.
    pub start: usize,
    /// The one after the last.
    pub end: usize,
}

impl Interior {
    /// Leaves out the iterations for which an index is not below `len`. It moves by one from `key` in the
    /// iteration `first`, and may have wrapped around below zero.
    #[inline(always)]
    pub fn keep_within(&mut self, first: usize, key: usize, len: usize) {
        let origin = first as i128 - key.cast_signed() as i128;
        let [start, end] =
            [origin, origin + len as i128].map(|bound| bound.clamp(self.start as i128, self.end as i128));
        *self = Self { start: start as usize, end: end as usize };
    }

    /// Leaves out all the iterations, unless `holds`.
    #[inline(always)]
    pub fn keep_if(&mut self, holds: bool) {
        self.start = if holds { self.start } else { self.end };
    }
}

/// Arithmetic on two integers that cannot panic. Unlike a method call, this compiles before rustc knows their type.
#[inline(always)]
pub fn wrapping<T>(a: T, b: T, operation: impl FnOnce(Wrapping<T>, Wrapping<T>) -> Wrapping<T>) -> T {
    operation(Wrapping(a), Wrapping(b)).0
}
