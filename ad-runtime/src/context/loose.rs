//! One task's additions to shared floats whose array it does not know, such as those that a callee
//! reaches through a struct.
//!
//! Each float has one running sum, so neither the layout of the table nor the order in which it is
//! merged can change a bit.

use crate::twin::Owner;

/// How many parts the floats are divided into for the merge.
pub(super) const PARTS: usize = 128;
const SMALLEST_TABLE: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Sum {
    pub(super) target: *mut u8,
    pub(super) value: f64,
    pub(super) owner: Owner,
    pub(super) is_f32: bool,
}

#[derive(Clone, Default)]
pub(super) struct Loose {
    pub(super) sums: Vec<Sum>,
    /// Open addressing: one more than a position in `sums`, or zero.
    table: Vec<u32>,
}

impl Sum {
    /// Floats in one cache line are in one part.
    fn part(&self) -> usize {
        (self.target.addr() >> 9) % PARTS
    }
}

impl Loose {
    /// Forgets the sums, and returns how much memory is kept.
    pub(super) fn clear(&mut self) -> usize {
        self.sums.clear();
        self.table.clear();
        self.sums.capacity() * size_of::<Sum>() + self.table.capacity() * size_of::<u32>()
    }

    #[inline]
    pub(super) fn add(&mut self, term: Sum) {
        if 2 * self.sums.len() >= self.table.len() {
            self.grow();
        }
        let slot = self.find(term.target);
        match self.table[slot].checked_sub(1) {
            Some(position) => self.sums[position as usize].value += term.value,
            None => {
                self.sums.push(term);
                self.table[slot] = self.sums.len() as u32;
            }
        }
    }

    /// The slot that has the float, or else the free one where it belongs.
    #[inline]
    fn find(&self, target: *mut u8) -> usize {
        let scattered = (target.addr() as u64 >> 2).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let mut slot = (scattered >> (u64::BITS - self.table.len().ilog2())) as usize;
        while self.table[slot].checked_sub(1).is_some_and(|position| self.sums[position as usize].target != target) {
            slot = (slot + 1) & (self.table.len() - 1);
        }
        slot
    }

    #[cold]
    fn grow(&mut self) {
        assert!(self.sums.len() < (u32::MAX / 4) as usize, "one task of a parallel loop reads too many shared floats");
        let len = (4 * self.table.len()).max(SMALLEST_TABLE);
        self.table.clear();
        self.table.resize(len, 0);
        for position in 0..self.sums.len() {
            let slot = self.find(self.sums[position].target);
            self.table[slot] = position as u32 + 1;
        }
    }

    /// The positions of the sums in order of their parts, and where each part ends among them.
    pub(super) fn by_part(&self) -> (Vec<u32>, [usize; PARTS]) {
        let mut next = [0; PARTS];
        self.sums.iter().for_each(|sum| next[sum.part()] += 1);
        next.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        let mut positions = vec![0; self.sums.len()];
        for (position, sum) in self.sums.iter().enumerate() {
            positions[next[sum.part()]] = position as u32;
            next[sum.part()] += 1;
        }
        (positions, next)
    }
}
