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

mod each;
mod gate;
mod leader;
mod share;
mod team;
mod wait;

use std::ops::Range;

/// The least estimated work, in nanoseconds, that earns each number of chunks.
///
/// Powers of two divide evenly among the usual thread counts. Chunks lengthen as they multiply,
/// because each has accumulators to clear and to merge.
const CHUNKS_BY_NANOS: [(f32, usize); 8] =
    [(5e3, 2), (48e3, 4), (128e3, 8), (320e3, 16), (800e3, 32), (2e6, 64), (64e6, 128), (512e6, 256)];

/// The least number of iterations of unknown cost that earns each number of chunks.
const CHUNKS_BY_ITERATIONS: [(usize, usize); 3] = [(0, 64), (1 << 18, 128), (1 << 21, 256)];

const MOST_CHUNKS: usize = 256;

/// The iterations that a chunk of a [wide](Chunks::wide) loop should have.
const WIDE_CHUNK: usize = 128;
/// The least estimated work that earns such a loop each number of chunks, however few iterations they get.
const WIDE_CHUNKS_BY_NANOS: [(f32, usize); 6] = [(0.0, 2), (400e3, 4), (1e6, 8), (4e6, 16), (32e6, 32), (256e6, 256)];

/// The iterations that a chunk of a [staggered](Chunks::staggered) loop should have, so that its reach covers the next
/// plane of a grid. That gives way to having enough chunks, and does not apply to iterations that take long.
const STAGGERED_CHUNK: usize = 5;
const FEWEST_STAGGERED: usize = 16;
const LONG_ITERATION_NANOS: f32 = 1e6;

/// Inside so many tasks, the threads have enough to do without a loop of at most so many nanoseconds.
const CROWDS: [(usize, f32); 2] = [(8, 100e3), (64, f32::INFINITY)];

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
    /// Whether each chunk has half of its neighbours' iterations in its [reach](Self::reach).
    is_staggered: bool,
    /// Whether the odd chunks wait for the even ones.
    takes_turns: bool,
}

impl Chunks {
    /// Divides a loop. The boundaries depend on the arguments alone, never on threads or timing.
    #[inline]
    pub fn new(iterations: usize, cost: Cost) -> Self {
        let (nanos, earned) = match cost {
            Cost::Nanos(each) => (each * iterations as f32, chunks_earned(&CHUNKS_BY_NANOS, each * iterations as f32)),
            Cost::Unknown => (f32::INFINITY, chunks_earned(&CHUNKS_BY_ITERATIONS, iterations)),
        };
        Self { iterations, count: 0, alignment: 1, nanos, is_staggered: false, takes_turns: false }.divided(earned)
    }

    #[inline]
    fn divided(self, count: usize) -> Self {
        let count = count.min(self.iterations);
        let blocks: &[usize] = if self.nanos.is_finite() { &[128, 32] } else { &[32] };
        let block = blocks.iter().find(|&&block| block * count <= self.iterations);
        Self { count, alignment: block.copied().unwrap_or(1), ..self }
    }

    /// For a loop whose iterations read near their own place in an array. It gets twice the chunks, of which
    /// the even ones run first. Each may then add in place well into its neighbours' parts.
    #[inline]
    #[must_use]
    pub fn staggered(self) -> Self {
        let mut count = MOST_CHUNKS.min(2 * self.count);
        if self.nanos < LONG_ITERATION_NANOS * self.iterations as f32 {
            count = count.min((self.iterations / STAGGERED_CHUNK).next_multiple_of(2).max(FEWEST_STAGGERED));
        }
        if self.count < 4 || count > self.iterations {
            return self;
        }
        Self { is_staggered: true, takes_turns: true, ..self.divided(count) }
    }

    /// For a loop whose iterations all go through one array. Its chunks are longer, because each needs
    /// a copy of the array and enough iterations for the SIMD lanes.
    #[inline]
    #[must_use]
    pub fn wide(self) -> Self {
        let enough = (self.iterations / WIDE_CHUNK).max(chunks_earned(&WIDE_CHUNKS_BY_NANOS, self.nanos));
        self.divided(self.count.min(1 << enough.ilog2()))
    }

    /// The same chunks for a sweep that adds to nothing shared, and so need not take turns.
    #[inline]
    pub(crate) fn all_at_once(self) -> Self {
        Self { takes_turns: false, ..self }
    }

    /// Whether other threads should join in, given the number of tasks of the loops around this one.
    #[inline]
    pub(crate) fn is_worth_sharing(&self, crowd: usize) -> bool {
        let is_left_alone = |&(least, nanos): &(usize, f32)| crowd >= least && self.nanos <= nanos;
        self.count > 1 && !CROWDS.iter().any(is_left_alone)
    }

    /// The iterations that are a chunk's alone while it runs.
    #[inline]
    pub(crate) fn reach(&self, chunk: usize) -> Range<usize> {
        let (own, middle) = (self.range(chunk), |chunk| self.boundary(chunk).midpoint(self.boundary(chunk + 1)));
        if !self.is_staggered {
            return own;
        }
        chunk.checked_sub(1).map_or(0, middle)..if chunk + 1 == self.count { own.end } else { middle(chunk + 1) }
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
            count if self.takes_turns => {
                (0..2).for_each(|turn| leader::run(count / 2, self.nanos / 2.0, &|pair| task(2 * pair + turn)));
            }
            count => leader::run(count, self.nanos, task),
        }
    }

    /// Like [`run`](Self::run), and returns the results in chunk order. A panic drops those
    /// already made.
    pub fn map<R: Send>(&self, task: impl Fn(usize) -> R + Sync) -> Vec<R> {
        self.map_with(&mut vec![(); self.count], |chunk, ()| task(chunk))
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
