//! Scans in two passes over blocks: the total of each, then each one's scan from the total before it.
//!
//! An operator has to be inlined to be differentiated, so the compiler's prelude repeats these
//! passes, over the same blocks.

use crate::loops::Collector;
use crate::schedule::{Chunks, Cost};

/// The running totals of `values`: element `k` is `values[0] ∘ … ∘ values[k]`.
///
/// `op` must be associative, and need not be commutative. It is called about twice for each value.
///
/// ```
/// # use ad_runtime::scan::inclusive_scan;
/// assert_eq!(inclusive_scan(&[3, 1, 4, 1], i32::max), [3, 3, 4, 4]);
/// ```
pub fn inclusive_scan<T: Clone + Send + Sync>(values: &[T], op: impl Fn(T, T) -> T + Sync) -> Vec<T> {
    values.split_first().map_or_else(Vec::new, |(first, rest)| prefixes(first.clone(), rest, op))
}

/// The total before each of `values`: element `k` is `start ∘ values[0] ∘ … ∘ values[k - 1]`.
///
/// `op` is as for [`inclusive_scan`]. `start` is used once, so it need not be an identity.
///
/// ```
/// # use ad_runtime::scan::exclusive_scan;
/// assert_eq!(exclusive_scan(&[3, 1, 4, 1], 10, |a, b| a + b), [10, 13, 14, 18]);
/// ```
pub fn exclusive_scan<T: Clone + Send + Sync>(values: &[T], start: T, op: impl Fn(T, T) -> T + Sync) -> Vec<T> {
    values.split_last().map_or_else(Vec::new, |(_, rest)| prefixes(start, rest, op))
}

impl Chunks {
    /// The length of the blocks in which `len` values are scanned.
    #[doc(hidden)]
    #[inline]
    pub fn scan_block(len: usize) -> usize {
        const MOST_BLOCKS: usize = 256;
        const SHORTEST: usize = 1024;
        len.div_ceil(MOST_BLOCKS).max(SHORTEST)
    }
}

/// `first`, and its total with each prefix of `rest`.
fn prefixes<T: Clone + Send + Sync>(first: T, rest: &[T], op: impl Fn(T, T) -> T + Sync) -> Vec<T> {
    let size = Chunks::scan_block(rest.len());
    let blocks: Vec<_> = rest.chunks(size).collect();
    let total = |block: &&[T]| block[1..].iter().cloned().fold(block[0].clone(), &op);
    // Nothing comes after the last block, so its total is not needed.
    let chunks = Chunks::new(blocks.len().saturating_sub(1), Cost::Unknown);
    let totals = chunks.map(|chunk| blocks[chunks.range(chunk)].iter().map(total).collect::<Vec<_>>());
    let mut carries = vec![first.clone()];
    for total in totals.into_iter().flatten() {
        carries.push(op(carries[carries.len() - 1].clone(), total));
    }

    let (scanned, places) = Collector::new(rest.len() + 1);
    places.put(0, first);
    let chunks = Chunks::new(blocks.len(), Cost::Unknown);
    chunks.run(&|chunk| {
        for number in chunks.range(chunk) {
            let (places, mut carry) = (places, carries[number].clone());
            for (place, value) in (1 + number * size..).zip(blocks[number]) {
                carry = op(carry, value.clone());
                places.put(place, carry.clone());
            }
        }
    });
    scanned.finish()
}
