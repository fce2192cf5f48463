//! One task's additions to shared floats whose array it does not know, such as those that a callee
//! reaches through a struct. They wait in stand-ins for whole cache lines.
//!
//! Each float has one running sum, so neither how the floats fall into lines, nor the layout of the table,
//! nor the order in which it is merged can change a bit.
//!
//! Invariant: the sums of a line stay in the task's arena until the merge, and are zero but for its floats.
#![allow(unsafe_code)]

use std::ptr;

use super::Arena;
use crate::scalar::Scalar;
use crate::twin::Owner;

/// How many parts the lines are divided into for the merge.
pub(super) const PARTS: usize = 128;
pub(super) const LINE: usize = 64;

const SMALLEST_TABLE: usize = 64;

/// The floats of one type and one owner in [`LINE`] bytes of memory.
#[derive(Clone, Copy)]
pub(super) struct Line {
    start: usize,
    sums: *mut u8,
    pub(super) owner: Owner,
    pub(super) is_f32: bool,
}

#[repr(C, align(64))]
struct Sums([u8; LINE]);

#[derive(Clone, Default)]
pub(super) struct Loose {
    pub(super) lines: Vec<Line>,
    /// Open addressing: one more than a position in `lines`, or zero.
    table: Vec<u32>,
}

// SAFETY: the jobs of a merge only read the sums.
unsafe impl Send for Line {}
// SAFETY: likewise.
unsafe impl Sync for Line {}

impl Line {
    /// Neighbouring lines are in one part.
    fn part(&self) -> usize {
        (self.start >> 9) % PARTS
    }

    /// Starts to fetch the sums.
    #[inline(always)]
    pub(super) fn prefetch(&self) {
        crate::loops::prefetch(self.sums.addr(), LINE);
    }

    /// Visits each float that has a sum. The rest of the line may be anything, and is not touched.
    #[inline(always)]
    pub(super) fn each<F: Scalar>(&self, mut visit: impl FnMut(*mut F, F)) {
        // SAFETY: by the invariant.
        let sums = unsafe { std::slice::from_raw_parts(self.sums.cast::<F>(), LINE / size_of::<F>()) };
        let mut present = sums.iter().enumerate().fold(0, |bits, (k, &sum)| bits | u32::from(sum != F::ZERO) << k);
        while present != 0 {
            let k = present.trailing_zeros() as usize;
            visit(ptr::with_exposed_provenance_mut(self.start + k * size_of::<F>()), sums[k]);
            present &= present - 1;
        }
    }
}

impl Loose {
    /// Forgets the lines, and returns how much memory is kept.
    pub(super) fn clear(&mut self) -> usize {
        self.lines.clear();
        self.table.clear();
        self.lines.capacity() * size_of::<Line>() + self.table.capacity() * size_of::<u32>()
    }

    /// The start of the line that has `target`, and its sums.
    #[inline]
    pub(super) fn around<F>(&mut self, arena: &mut Arena, target: *mut F, owner: Owner) -> (usize, *mut u8) {
        if 2 * self.lines.len() >= self.table.len() {
            self.grow();
        }
        let start = target.expose_provenance() & !(LINE - 1);
        let mut line = Line { start, sums: ptr::null_mut(), owner, is_f32: size_of::<F>() == 4 };
        let slot = self.find(&line);
        match self.table[slot].checked_sub(1) {
            Some(position) => line = self.lines[position as usize],
            None => {
                line.sums = arena.reserve::<Sums>(1).cast();
                // SAFETY: there is room for them.
                unsafe { line.sums.write_bytes(0, LINE) };
                self.lines.push(line);
                self.table[slot] = self.lines.len() as u32;
            }
        }
        (start, line.sums)
    }

    /// The slot that has the line, or else the free one where it belongs.
    #[inline]
    fn find(&self, line: &Line) -> usize {
        let key = |line: &Line| (line.start, line.owner, line.is_f32);
        let scattered = ((line.start / LINE) as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let mut slot = (scattered >> (u64::BITS - self.table.len().ilog2())) as usize;
        while self.table[slot].checked_sub(1).is_some_and(|position| key(&self.lines[position as usize]) != key(line)) {
            slot = (slot + 1) & (self.table.len() - 1);
        }
        slot
    }

    #[cold]
    fn grow(&mut self) {
        assert!(self.lines.len() < (u32::MAX / 4) as usize, "one task of a parallel loop reads too many shared floats");
        let len = (4 * self.table.len()).max(SMALLEST_TABLE);
        self.table.clear();
        self.table.resize(len, 0);
        for position in 0..self.lines.len() {
            let slot = self.find(&self.lines[position]);
            self.table[slot] = position as u32 + 1;
        }
    }

    /// The lines in order of their parts, and where each part ends among them.
    pub(super) fn by_part(&self) -> (Vec<Line>, [usize; PARTS]) {
        let mut next = [0; PARTS];
        self.lines.iter().for_each(|line| next[line.part()] += 1);
        next.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        let mut sorted = self.lines.clone();
        for &line in &self.lines {
            sorted[next[line.part()]] = line;
            next[line.part()] += 1;
        }
        (sorted, next)
    }
}
