//! Tells a real difference between two computations from rounding noise.
//!
//! No bound on rounding error holds for all code, so it is measured. A slight change of the inputs,
//! or a scaling of the seeds, makes every operation round differently, and leaves a mistake as it was.

use approx::relative_eq;

use super::subject::{Subject, Trial, unless_it_panics};

const TRIALS: usize = 16;
/// A difference is noise if it is at most this many times its own change between trials.
const MARGIN: f64 = 4.0;
/// How many pairs of points the noise of the function is measured at.
const JITTERS: usize = 4;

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
        relative_eq!(self.found, self.expected, epsilon = epsilon, max_relative = self.relative)
            || (self.found.is_nan() && self.expected.is_nan())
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
        let gain = random.weight();
        let nudged: Vec<f64> = subject.point.iter().map(|x| x * factor).collect();
        let attempt = |point| unless_it_panics(|| compare(Trial { point, gain }));
        // The nudged point may be outside the domain; the seeds can change all the same.
        let Some(again) = attempt(&nudged).or_else(|| attempt(&subject.point)) else {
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

/// How far each of `outputs` moves when every input moves by a unit or two of rounding, `epsilon`.
///
/// Rounding inside the function can hide a change of that size: `(1e8 + x).sin()` does not notice
/// a small change of `x`, however precise its result looks.
pub fn of_function(subject: &Subject, outputs: &[usize], epsilon: f64) -> Vec<f64> {
    let mut noises = vec![0.0_f64; outputs.len()];
    let mut random = subject.random();
    for _ in 0..JITTERS {
        let jitter = |_| 2.0 * epsilon * random.signed_weight();
        let jitters: Vec<f64> = subject.point.iter().map(jitter).collect();
        let [ahead, behind] = [1.0, -1.0].map(|side| {
            let moved = subject.point.iter().zip(&jitters);
            subject.evaluate(&Vec::from_iter(moved.map(|(x, it)| x * (1.0 + side * it))))
        });
        for (noise, &output) in noises.iter_mut().zip(outputs) {
            let change = |values: &[f64]| (values[output] - subject.values[output]).abs();
            // A jump at the point shows on one side only, and is not noise.
            let change = change(&ahead).min(change(&behind));
            if change.is_finite() {
                *noise = noise.max(change);
            }
        }
    }
    noises
}
