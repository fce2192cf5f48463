//! The memory of a tape: a stack of bytes in segments, so that growing copies nothing.
//!
//! Invariants: the first `len` bytes of the current segment, and the first `filled` of each one below it, hold
//! whole values; [`Tape::pop`] is given the type of the latest value that is left.
#![allow(unsafe_code)]

use std::mem::replace;

use super::block::{Block, LARGEST_GROWTH};

const FIRST_SEGMENT: usize = 1 << 10;

#[derive(Default)]
pub(crate) struct Tape {
    current: Segment,
    len: usize,
    below: Vec<Segment>,
    /// Those that have been left on the way down, nearest last.
    above: Vec<Segment>,
}

#[derive(Default)]
struct Segment {
    block: Block,
    /// How much of it was in use when the tape last grew out of it.
    filled: usize,
}

/// How much is on a tape.
#[derive(Clone, Copy)]
pub(crate) struct Height {
    below: usize,
    len: usize,
}

impl Tape {
    #[inline(always)]
    pub(crate) fn push<T: Copy>(&mut self, value: T) {
        if size_of::<T>() > self.current.block.size() - self.len {
            self.grow(size_of::<T>());
        }
        let len = self.len;
        self.len = len + size_of::<T>();
        // SAFETY: there is room, as just checked.
        unsafe { self.current.block.start().add(len).cast::<T>().write_unaligned(value) };
    }

    #[inline(always)]
    pub(crate) fn pop<T: Copy>(&mut self) -> T {
        if self.len < size_of::<T>() {
            self.descend();
        }
        self.len -= size_of::<T>();
        // SAFETY: by the invariants, a `T` was pushed here.
        unsafe { self.current.block.start().add(self.len).cast::<T>().read_unaligned() }
    }

    #[inline(always)]
    pub(crate) fn height(&self) -> Height {
        Height { below: self.below.len(), len: self.len }
    }

    /// Undoes what has happened since `height`, which is either only pushes or only pops.
    #[inline(always)]
    pub(crate) fn return_to(&mut self, height: Height) {
        while self.below.len() > height.below {
            self.step_down();
        }
        while self.below.len() < height.below {
            self.step_up();
        }
        self.len = height.len;
    }

    /// Empties it, and returns the size of the one segment that is kept.
    pub(super) fn clear(&mut self) -> usize {
        if !self.above.is_empty() {
            self.current = self.above.swap_remove(0);
        }
        self.len = 0;
        self.below.clear();
        self.above.clear();
        self.current.block.size()
    }

    #[cold]
    fn grow(&mut self, bytes: usize) {
        if self.above.last().is_none_or(|next| next.block.size() < bytes) {
            let size = (4 * self.current.block.size()).clamp(FIRST_SEGMENT, LARGEST_GROWTH).max(bytes);
            let next = Segment { block: Block::new(size), filled: 0 };
            if self.current.block.size() == 0 {
                return self.current = next;
            }
            self.above.push(next);
        }
        self.current.filled = self.len;
        self.step_up();
        self.len = 0;
    }

    #[cold]
    fn step_up(&mut self) {
        let next = self.above.pop().expect("the tape has been this high");
        self.below.push(replace(&mut self.current, next));
    }

    /// Goes to the end of the nearest segment below that holds anything.
    #[cold]
    fn descend(&mut self) {
        while self.len == 0 {
            self.step_down();
        }
    }

    #[cold]
    fn step_down(&mut self) {
        let previous = self.below.pop().expect("a value was saved for each that is recalled");
        self.above.push(replace(&mut self.current, previous));
        self.len = self.current.filled;
    }
}

impl Segment {
    fn copy(&self, filled: usize) -> Self {
        let block = if filled == 0 { Block::default() } else { Block::new(filled) };
        // SAFETY: the blocks are distinct, and both hold at least so many bytes.
        unsafe { block.start().copy_from_nonoverlapping(self.block.start(), filled) };
        Self { block, filled }
    }
}

impl Clone for Tape {
    fn clone(&self) -> Self {
        let below = self.below.iter().map(|segment| segment.copy(segment.filled)).collect();
        Self { current: self.current.copy(self.len), len: self.len, below, above: Vec::new() }
    }
}
