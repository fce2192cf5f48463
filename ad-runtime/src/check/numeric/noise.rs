//! Tells a real difference between two computations from rounding noise.
//!
//! No bound on rounding error holds for all code, so it is measured. A slight change of the inputs
//! and seeds makes every operation round differently, and leaves a mistake as it was.

use std::panic::{AssertUnwindSafe, catch_unwind};

use approx::relative_eq;

use super::subject::{Subject, Trial};

const TRIALS: usize = 16;
/// A difference is noise if it is at most this many times its own change between trials.
const MARGIN: f64 = 4.0;
/// The relative change of the seeds.
const GAIN_REACH: f64 = 1.0 / 256.0;

/// A relative change of the inputs that even an `f32` hidden inside the function notices. It suits
/// two computations that both follow the inputs, since their smooth changes cancel.
pub const WIDE_REACH: f64 = 4e-6;

/// Two numbers that should be equal.
#[derive(Clone, Copy)]
pub struct Comparison {
    pub found: f64,
    pub expected: f64,
    pub absolute: f64,
    pub relative: f64,
}

impl Comparison {
    pub fn difference(&self) -> f64 {
        self.found - self.expected
    }

    pub fn holds(&self) -> bool {
        self.holds_within(0.0)
    }

    fn holds_within(&self, noise: f64) -> bool {
        let epsilon = self.absolute + noise;
        relative_eq!(
            self.found,
            self.expected,
            epsilon = epsilon,
            max_relative = self.relative
        ) || (self.found.is_nan() && self.expected.is_nan())
    }
}

/// The first of the comparisons that fails by more than its noise, and its index.
///
/// `reach` is the relative change of the inputs. All change by one factor, which keeps ties.
pub fn first_real_difference(
    subject: &Subject,
    reach: f64,
    compare: impl Fn(Trial) -> Vec<Comparison>,
) -> Option<(usize, Comparison)> {
    let comparisons = compare(subject.as_given()).into_iter().enumerate();
    let mut failing: Vec<_> = comparisons.filter(|(_, it)| !it.holds()).collect();
    let mut random = subject.random();
    for _ in 0..TRIALS {
        if failing.is_empty() {
            break;
        }
        let factor = 1.0 + reach * random.signed_weight();
        let gain = 1.0 + GAIN_REACH * random.signed_weight();
        let nudged: Vec<f64> = subject.point.iter().map(|x| x * factor).collect();
        let attempt = |point| catch_unwind(AssertUnwindSafe(|| compare(Trial { point, gain })));
        // The nudged point may be outside the domain; the seeds can change all the same.
        let Ok(again) = attempt(&nudged).or_else(|_| attempt(&subject.point)) else {
            continue;
        };
        failing.retain(|(index, first)| {
            let change = again.get(*index).map(Comparison::difference);
            let change = change.map(|difference| (difference - first.difference()).abs());
            !change.is_some_and(|it| it.is_finite() && first.holds_within(MARGIN * it))
        });
    }
    failing.first().copied()
}
