//! Many terms of one link at once, on SIMD lanes and, if they are very many, on several threads.
//!
//! The order of the additions to each cell depends on the lengths and the strides alone.
//!
//! Invariants: those of [`link`](super::link); every position within the axes leads from each start
//! to a cell or a factor; the target and the source are the same cells only if it `overwrites`.
#![allow(unsafe_code)]

use super::layout::MOST_AXES;
use crate::directions::{Directions, Lanes};
use crate::scalar::Scalar;
use crate::schedule::{Chunks, Cost};
use crate::twin::{Derivative, Total, times};

/// Fewer terms are done before another thread could join in.
const FEWEST_SHARED: usize = 1 << 16;
const NANOS_PER_TERM: f32 = 0.3;
/// The running sums of a line whose terms all go to one cell.
const SUMS: usize = 16;

/// A length, and the strides of the target, the source and the factors along it.
#[derive(Clone, Copy)]
pub(super) struct Axis(pub(super) usize, pub(super) [isize; 3]);

/// `target += source * scale * factor`, at each position.
#[derive(Clone, Copy)]
pub(super) struct Terms<F: Scalar, D: Directions> {
    pub(super) target: *mut D::Of<F>,
    pub(super) source: *const D::Of<F>,
    pub(super) factors: *const F,
    pub(super) scale: F,
    pub(super) overwrites: bool,
}

// SAFETY: `apply` gives the threads parts of the target that are apart, and the rest is only read.
unsafe impl<F: Scalar, D: Directions> Sync for Terms<F, D> {}

impl Axis {
    const NONE: Self = Self(1, [0; 3]);

    /// The relative time of a term, if the innermost loop runs along this axis.
    fn slowness(&self) -> usize {
        let is_dense = matches!(self.1, [0 | 1, 0 | 1, 0 | 1]);
        (if is_dense { 16 } else { 64 }) + 512 / self.0
    }
}

/// The fewest and longest axes that cover the same positions, by the target's stride, and their number.
fn merged(given: &[Axis]) -> ([Axis; MOST_AXES], usize) {
    let (mut axes, mut count) = ([Axis::NONE; MOST_AXES], 0);
    for &axis in given.iter().filter(|axis| axis.0 > 1) {
        (axes[count], count) = (axis, count + 1);
    }
    axes[..count].sort_by_key(|axis| axis.1.map(isize::unsigned_abs));
    let mut last = 0;
    for next in 1..count {
        let Axis(len, strides) = axes[last];
        if axes[next].1 == strides.map(|stride| stride * len as isize) {
            axes[last].0 *= axes[next].0;
        } else {
            last += 1;
            axes[last] = axes[next];
        }
    }
    (axes, last + 1)
}

impl<F: Scalar, D: Directions> Terms<F, D> {
    /// Applies the term at each position of `axes`, none of which is empty.
    #[inline(never)]
    pub(super) fn apply(self, axes: &[Axis]) {
        let (all, count) = merged(axes);
        let (axes, last) = (&all[..count], count - 1);
        let inner = (0..count).min_by_key(|&axis| axes[axis].slowness()).unwrap_or(0);
        let (Axis(len, strides), others) = (axes[last], &axes[..last]);
        let each = others.iter().map(|axis| axis.0).product::<usize>();
        let reach = || others.iter().map(|axis| axis.1[0].unsigned_abs() * (axis.0 - 1)).sum::<usize>();
        if len * each < FEWEST_SHARED || strides[0].unsigned_abs() <= reach() {
            return self.lines(all, count, inner);
        }
        let (chunks, whole) = (Chunks::new(len, Cost::Nanos(NANOS_PER_TERM * (each * D::COUNT) as f32)), &self);
        chunks.run(&|chunk| {
            let (own, mut part) = (chunks.range(chunk), all);
            part[last].0 = own.len();
            whole.moved(strides, own.start as isize).lines(part, count, inner);
        });
    }

    #[inline(always)]
    fn moved(self, [target, source, factors]: [isize; 3], steps: isize) -> Self {
        Self {
            target: self.target.wrapping_offset(target * steps),
            source: self.source.wrapping_offset(source * steps),
            factors: self.factors.wrapping_offset(factors * steps),
            ..self
        }
    }

    #[inline(never)]
    fn lines(self, mut axes: [Axis; MOST_AXES], count: usize, inner: usize) {
        axes[..=inner].rotate_right(1);
        crate::simd::dispatch(
            #[inline(always)]
            move || {
                let (mut start, mut index) = (self, [0; MOST_AXES]);
                'lines: loop {
                    start.line(axes[0]);
                    for (position, &Axis(len, strides)) in index.iter_mut().zip(&axes[1..count]) {
                        (start, *position) = (start.moved(strides, 1), *position + 1);
                        if *position < len {
                            continue 'lines;
                        }
                        (start, *position) = (start.moved(strides, -(len as isize)), 0);
                    }
                    break;
                }
            },
        );
    }

    /// LLVM vectorises a loop whose strides are constants.
    #[inline(always)]
    fn line(self, Axis(len, strides): Axis) {
        match (strides, self.overwrites) {
            ([1, 1, 0], true) => self.multiply(len, [1, 1, 0]),
            ([1, 1, 1], true) => self.multiply(len, [1, 1, 1]),
            (_, true) => self.multiply(len, strides),
            ([1, 1, 0], _) => self.add(len, [1, 1, 0]),
            ([1, 1, 1], _) => self.add(len, [1, 1, 1]),
            ([1, 0, 0], _) => self.add(len, [1, 0, 0]),
            ([1, 0, 1], _) => self.add(len, [1, 0, 1]),
            ([target, 0, factors], _) => self.spread(len, [target, 0, factors]),
            ([0, 1, 0], _) if len >= SUMS => self.sum(len, [0, 1, 0]),
            ([0, 1, 1], _) if len >= SUMS => self.sum(len, [0, 1, 1]),
            _ => self.add(len, strides),
        }
    }

    /// What gives each term of a line. It reads what does not move just once.
    #[inline(always)]
    fn along(self, strides: [isize; 3]) -> impl Fn(usize) -> Derivative<F, D> {
        // SAFETY: by the invariants, since no line is empty.
        let first = unsafe { (Derivative::read(self.source), *self.factors) };
        #[inline(always)]
        move |k| {
            let here = self.moved(strides, k as isize);
            // SAFETY: by the invariants.
            let source = if strides[1] == 0 { first.0 } else { unsafe { Derivative::<F, D>::read(here.source) } };
            // SAFETY: by the invariants.
            let factor = if strides[2] == 0 { first.1 } else { unsafe { *here.factors } };
            source * (self.scale * factor)
        }
    }

    #[inline(always)]
    fn multiply(self, len: usize, strides: [isize; 3]) {
        let term = Self { source: self.target, ..self }.along(strides);
        for k in 0..len {
            // SAFETY: by the invariants.
            unsafe { term(k).write(self.moved(strides, k as isize).target) };
        }
    }

    #[inline(always)]
    fn add(self, len: usize, strides: [isize; 3]) {
        let term = self.along(strides);
        for k in 0..len {
            self.moved(strides, k as isize).absorb(term(k));
        }
    }

    /// [`Self::add`] for one source. Unless that is zero or not finite, no product needs a test.
    #[inline(always)]
    fn spread(self, len: usize, strides: [isize; 3]) {
        // SAFETY: by the invariants, since no line is empty.
        let source = unsafe { Derivative::<F, D>::read(self.source) };
        if F::__PARTS > 1 || !source.0.lanes()[D::OWN].iter().all(|lane| lane.is_normal()) {
            return self.add(len, strides);
        }
        for k in 0..len {
            let here = self.moved(strides, k as isize);
            // SAFETY: by the invariants.
            here.absorb(times(source, self.scale * unsafe { *here.factors }));
        }
    }

    #[inline(always)]
    fn sum(self, len: usize, strides: [isize; 3]) {
        let (term, mut sums) = (self.along(strides), [Derivative::<F, D>::zero(); SUMS]);
        for block in 0..len / SUMS {
            for (lane, sum) in sums.iter_mut().enumerate() {
                *sum += term(block * SUMS + lane);
            }
        }
        let mut total = Derivative::<F, D>::zero();
        for k in len - len % SUMS..len {
            total += term(k);
        }
        for lane in 0..SUMS / 4 {
            total += (sums[lane] + sums[lane + SUMS / 2]) + (sums[lane + SUMS / 4] + sums[lane + 3 * SUMS / 4]);
        }
        self.absorb(total);
    }

    #[inline(always)]
    fn absorb(self, term: Derivative<F, D>) {
        // SAFETY: by the invariants.
        unsafe { (Derivative::read(self.target) + term).write(self.target) };
    }
}
