//! The driver under every generated parallel loop.
//!
//! A loop is cut into [`Chunks`] by its length and static [`Cost`] alone, so sums that are merged
//! in chunk order are bit-identical at any thread count. Who runs a chunk is free: the caller works
//! through them itself, and threads of the current rayon pool join in as they arrive.
//!
//! ```
//! use ad_runtime::schedule::{Chunks, Cost};
//!
//! let x = vec![0.5; 100_000];
//! let chunks = Chunks::new(x.len(), Cost::Nanos(0.5));
//! let sums = chunks.map(|chunk| x[chunks.range(chunk)].iter().sum::<f64>());
//! assert_eq!(sums.iter().sum::<f64>(), 50_000.0);
//! ```

mod gate;
mod leader;
mod share;
mod team;
mod wait;

use std::ops::Range;
use std::sync::Mutex;

/// The least estimated work, in nanoseconds, that earns each number of chunks.
///
/// Powers of two divide evenly among the usual thread counts. Chunks lengthen as they multiply,
/// because each has accumulators to clear and to merge.
const CHUNKS_BY_NANOS: [(f32, usize); 8] =
    [(4e3, 2), (12e3, 4), (32e3, 8), (80e3, 16), (200e3, 32), (480e3, 64), (64e6, 128), (512e6, 256)];

/// The least number of iterations of unknown cost that earns each number of chunks.
const CHUNKS_BY_ITERATIONS: [(usize, usize); 3] = [(0, 64), (1 << 18, 128), (1 << 21, 256)];

/// The compiler's static estimate of one iteration.
#[derive(Clone, Copy, Debug)]
pub enum Cost {
    /// A straight-line body that takes about this many nanoseconds, which may be well under 1.
    Nanos(f32),
    /// A body that holds loops or calls, and may take nanoseconds or seconds.
    Unknown,
}

/// A division of `0..iterations` into at most 256 consecutive, non-empty ranges.
#[derive(Clone, Copy, Debug)]
pub struct Chunks {
    iterations: usize,
    count: usize,
    /// A power of two that divides every inner boundary, so that SIMD blocks stay whole.
    alignment: usize,
    /// The estimate for the whole loop; infinite if unknown.
    nanos: f32,
}

impl Chunks {
    /// Divides a loop. The boundaries depend on the arguments alone, never on threads or timing.
    #[inline]
    pub fn new(iterations: usize, cost: Cost) -> Self {
        let (nanos, earned, blocks): (_, _, &[usize]) = match cost {
            Cost::Nanos(each) => {
                let nanos = each * iterations as f32;
                (nanos, chunks_earned(&CHUNKS_BY_NANOS, nanos), &[128, 32])
            }
            Cost::Unknown => {
                let earned = chunks_earned(&CHUNKS_BY_ITERATIONS, iterations);
                (f32::INFINITY, earned, &[32])
            }
        };
        let count = earned.min(iterations);
        let block = blocks.iter().find(|&&block| block * count <= iterations);
        Self { iterations, count, alignment: block.copied().unwrap_or(1), nanos }
    }

    /// The number of chunks: 0 for no iterations.
    #[inline]
    pub fn count(&self) -> usize {
        self.count
    }

    /// The length of the whole loop.
    #[inline]
    pub fn iterations(&self) -> usize {
        self.iterations
    }

    /// The iterations of one chunk.
    ///
    /// # Panics
    ///
    /// If `chunk` is not below [`count`](Self::count).
    #[inline]
    pub fn range(&self, chunk: usize) -> Range<usize> {
        assert!(chunk < self.count, "no chunk {chunk} among {}", self.count);
        self.boundary(chunk)..self.boundary(chunk + 1)
    }

    /// Calls `task(chunk)` exactly once for each chunk, on this thread or any of the current rayon
    /// pool, and returns when all are done.
    ///
    /// # Panics
    ///
    /// A panic in a task stops further chunks from starting, and resumes here with its payload
    /// once the running ones have ended.
    #[inline]
    pub fn run(&self, task: &(dyn Fn(usize) + Sync)) {
        match self.count {
            0 => {}
            1 => task(0),
            count => leader::run(count, self.nanos, task),
        }
    }

    /// Like [`run`](Self::run), and returns the results in chunk order. A panic drops those
    /// already made.
    pub fn map<R: Send>(&self, task: impl Fn(usize) -> R + Sync) -> Vec<R> {
        if self.count == 1 {
            return vec![task(0)];
        }
        let slots: Vec<_> = (0..self.count).map(|_| Mutex::new(None)).collect();
        self.run(&|chunk| {
            let result = task(chunk);
            *slots[chunk].lock().expect("a slot is locked only once") = Some(result);
        });
        let results = slots.into_iter().map(|slot| slot.into_inner().ok()?);
        results.map(|result| result.expect("every chunk has run")).collect()
    }

    /// Where `chunk` starts: the aligned iteration nearest to an even split.
    #[inline]
    fn boundary(&self, chunk: usize) -> usize {
        if chunk == 0 {
            return 0;
        }
        if chunk == self.count {
            return self.iterations;
        }
        // `chunk * iterations / count`, in two parts so that it cannot overflow.
        let (length, excess) = (self.iterations / self.count, self.iterations % self.count);
        let even = chunk * length + chunk * excess / self.count;
        (even + self.alignment / 2) & !(self.alignment - 1)
    }
}

fn chunks_earned<T: PartialOrd>(table: &[(T, usize)], size: T) -> usize {
    let reached = table.iter().take_while(|(least, _)| size >= *least);
    reached.last().map_or(1, |&(_, count)| count)
}
