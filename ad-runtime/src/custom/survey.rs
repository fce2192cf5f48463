//! Sums up an output and its seeds in a few numbers, which processes can compare, and drops the seeds that do not count.

use std::ops::Range;
use std::slice;

use crate::directions::{Directions, Lanes, One};
use crate::scalar::Scalar;
use crate::shadow::{Differentiable, Flat, Visitor};
use crate::twin::Pointee;

/// An odd number that differs from one position to the next, so that a sum notices the order of its terms.
fn weight(position: usize) -> u32 {
    (position as u32).wrapping_mul(0x9e37_79b9) << 1 | 1
}

/// A weighted sum of some floats, and the same of their sizes. It tells whether two lists differ by more than rounding.
#[derive(Clone, Copy, Default)]
pub(super) struct Digest {
    pub(super) sums: [f64; 2],
    count: usize,
}

impl Digest {
    /// Allows for the rounding of `f32`.
    const TOLERANCE: f64 = 1e-6;

    fn add(&mut self, float: f64) {
        self.count += 1;
        let weight = 1.0 + f64::from(weight(self.count)) / f64::from(u32::MAX);
        let term = weight * if float.is_nan() { 1e100 } else { float.clamp(-1e200, 1e200) };
        self.sums = [self.sums[0] + term, self.sums[1] + term.abs()];
    }

    pub(super) fn is_zero(self) -> bool {
        self.sums[1] == 0.0
    }

    pub(super) fn is_near(self, other: [f64; 2]) -> bool {
        self.sums.iter().zip(other).all(|(own, other)| (own - other).abs() <= Self::TOLERANCE * self.sums[1])
    }
}

/// A hash of some floats, which tells whether two lists differ at all. That of zeros is zero.
#[derive(Clone, Copy, Default)]
pub(crate) struct Fingerprint(u64);

impl Fingerprint {
    pub(crate) fn of(value: &(impl Flat + ?Sized)) -> Self {
        let (mut print, mut position) = (Self::default(), 0);
        value.for_each_float(&mut |float| {
            print.add(position, float);
            position += 1;
        });
        print
    }

    #[inline(always)]
    fn add(&mut self, position: usize, float: f64) {
        // Adding zero takes the sign off a zero.
        let bits = (float + 0.0).to_bits();
        self.0 = self.0.wrapping_add(u64::from((bits ^ bits >> 32) as u32) * u64::from(weight(position)));
    }

    /// As a whole number that a float holds exactly.
    pub(super) fn to_float(self) -> f64 {
        (self.0 % (1 << f64::MANTISSA_DIGITS)) as f64
    }
}

/// The seeds of an output that do not count on this process.
#[derive(Default)]
pub(super) struct Uncounted {
    pub(super) inline: bool,
    /// For the other floats, in each direction.
    pub(super) others: Vec<bool>,
}

/// What one pass over an output and its seeds has found.
#[derive(Default)]
pub struct Survey {
    /// The bytes of a result's seed itself, which has the seeds of the inline floats.
    inline: Range<usize>,
    /// The seeds that the pass makes zero.
    uncounted: Uncounted,
    pub(super) inline_values: Digest,
    pub(super) inline_seeds: Digest,
    /// Those of the other floats, in each direction.
    pub(super) other_seeds: Vec<Fingerprint>,
    others: usize,
    /// If it is wanted: each float, and whether it is inline.
    list: Option<Vec<(f64, bool)>>,
}

impl Survey {
    /// That of a `&mut` parameter, before a joint adjoint uses up its seeds.
    pub fn of_parameter<P: Pointee + ?Sized, D: Directions>(value: &P, seed: &mut P::Lent<D>) -> Self {
        Self::dropping(Uncounted::default(), D::COUNT).parameter::<P, D>(value, seed)
    }

    pub(super) fn dropping(uncounted: Uncounted, directions: usize) -> Self {
        Self { uncounted, other_seeds: vec![Fingerprint::default(); directions], ..Self::default() }
    }

    pub(crate) fn parameter<P: Pointee + ?Sized, D: Directions>(mut self, value: &P, seed: &mut P::Lent<D>) -> Self {
        Differentiable::visit_each::<D>(value.values(), P::shadows_mut(seed), &mut self);
        self
    }

    pub(super) fn result<T: Differentiable, D: Directions>(mut self, value: &T, seed: &mut T::Shadow<D>) -> Self {
        let start = (&raw const *seed).addr();
        self.inline = start..start + size_of_val(seed);
        value.visit::<D>(seed, &mut self);
        self
    }

    /// The pass over seeds in a row. Those of a result come with the list of its floats.
    pub(super) fn flat(mut self, result: Option<&Listed>, seeds: &mut [f64]) -> Self {
        for (position, seed) in seeds.iter_mut().enumerate() {
            let (value, is_inline) = result.map_or((0.0, false), |Listed(floats)| floats[position]);
            self.meet(value, is_inline, slice::from_mut(seed));
        }
        self
    }

    fn meet<F: Scalar>(&mut self, value: F, is_inline: bool, seeds: &mut [F]) {
        self.list.iter_mut().for_each(|list| list.push((value.into_f64(), is_inline)));
        if is_inline {
            self.inline_values.add(value.into_f64());
            seeds.iter().for_each(|seed| self.inline_seeds.add(seed.into_f64()));
            if self.uncounted.inline {
                seeds.fill(F::ZERO);
            }
            return;
        }
        self.other_seeds.iter_mut().zip(&*seeds).for_each(|(print, seed)| print.add(self.others, seed.into_f64()));
        self.others += 1;
        seeds.iter_mut().zip(&self.uncounted.others).filter(|(_, drops)| **drops).for_each(|(seed, _)| *seed = F::ZERO);
    }
}

impl Visitor for Survey {
    fn float<F: Scalar>(&mut self, value: F, seeds: &mut [F]) {
        self.meet(value, self.inline.contains(&seeds.as_ptr().addr()), seeds);
    }

    fn floats<F: Scalar, D: Directions>(&mut self, values: &[F], seeds: &mut [D::Of<F>]) {
        if self.inline.contains(&seeds.as_ptr().addr()) || !self.uncounted.others.is_empty() || self.list.is_some() {
            return values.iter().zip(seeds).for_each(|(&value, seeds)| self.float(value, seeds.lanes_mut()));
        }
        // Every call of an adjoint form comes this way with all its seeds, so it is a loop that vectorises.
        let prints = &mut self.other_seeds[..D::COUNT];
        for (position, seeds) in (self.others..).zip(&*seeds) {
            prints.iter_mut().zip(seeds.lanes()).for_each(|(print, seed)| print.add(position, seed.into_f64()));
        }
        self.others += seeds.len();
    }
}

/// The floats of a result, each with whether it is inline, for seeds that come when the result has gone.
pub(crate) struct Listed(Vec<(f64, bool)>);

impl Listed {
    pub(crate) fn of<T: Differentiable>(value: &T) -> Self {
        let survey = Survey { list: Some(Vec::new()), ..Survey::default() };
        Self(survey.result::<T, One>(value, &mut value.zero_shadow::<One>()).list.unwrap_or_default())
    }
}
