//! Careful finite differences, which take every step size before a derivative is blamed.
//!
//! A function can have one slope at large steps and another at small ones. The small steps are
//! right for a narrow peak and the large ones for rounding inside the function, and samples cannot
//! tell which it is. So a derivative is refuted only if it matches no slope that was seen.

use approx::abs_diff_eq;

use super::ladder::{self, Estimate, Extrapolation, Rung, SAFETY, SHARP, WINDOW};
use super::noise;
use super::probes::Probe;
use super::subject::Subject;

/// A jump of more than this fraction of an output's range may be meant, as in `floor`.
const SMALLEST_STAIR: f64 = 1e-5;
/// Scatter of more than this many units of rounding may be detail that no step resolves.
const ROUGH: f64 = 1e3;
/// A derivative this many times steeper than any estimate may belong to such detail.
const FAR_STEEPER: f64 = 10.0;

/// All that finite differences say about one output along one probe.
#[derive(Default)]
pub struct Evidence {
    /// A change of the output that rounding inside the function can hide.
    noise: f64,
    extrapolations: Vec<Extrapolation>,
    best: Option<Extrapolation>,
    /// The output is constant around the point, between jumps.
    is_on_a_stair: bool,
    /// The output still jumps about at the smallest steps, as in a chaotic system.
    is_rough: bool,
    /// The two one-sided slopes differ by a steady amount.
    pub has_kink: bool,
}

/// The evidence along `probe` for each of `outputs`.
pub fn gather(subject: &Subject, probe: &Probe, outputs: &[usize]) -> Vec<Evidence> {
    let epsilons = outputs.iter().map(|&it| probe.epsilon_with(subject, it));
    let Some(epsilon) = epsilons.reduce(f64::max) else {
        return Vec::new();
    };
    let with_noise = |noise| Evidence { noise, ..Evidence::default() };
    let noises = noise::of_function(subject, outputs, epsilon);
    let mut all: Vec<Evidence> = noises.into_iter().map(with_noise).collect();
    let select = |values: Vec<f64>| outputs.iter().map(|&output| values[output]).collect();
    for scale in probe.scales() {
        let is_precise = |(evidence, &output): (&Evidence, &usize)| {
            let epsilon = probe.epsilon_with(subject, output);
            evidence.best.is_some_and(|best| best.is_precise(epsilon))
        };
        if all.iter().zip(outputs).all(is_precise) {
            break;
        }
        let rungs: Vec<Rung> = ladder::rungs(subject, probe, scale)
            .map(|rung| Rung { step: rung.step, ahead: select(rung.ahead), behind: select(rung.behind) })
            .collect();
        for (column, (evidence, &output)) in all.iter_mut().zip(outputs).enumerate() {
            let extrapolations =
                rungs.windows(WINDOW).filter_map(|window| Extrapolation::new(subject, probe, window, column, output));
            let changes = Changes::new(&rungs, column, subject.values[output]);
            let epsilon = probe.epsilon_with(subject, output);
            evidence.add(extrapolations.collect(), &changes, epsilon);
        }
    }
    all
}

impl Evidence {
    /// The estimate that refutes the derivative `claim`, if there is one.
    pub fn against(&self, claim: f64) -> Option<Extrapolation> {
        let best = self.best?.estimate;
        // An estimate that never became sharp has an error bar that is itself unsure.
        let doubt = if best.is_sharp() { 0.0 } else { SAFETY * best.error };
        let matches_a_rival = self.rivals().any(|rival| is_near(rival, claim, 0.0));
        let is_far_steeper = claim.abs() > FAR_STEEPER * (best.slope.abs() + best.error);
        let is_excused = is_near(best, claim, doubt)
            || matches_a_rival
            || (self.is_on_a_stair && claim == 0.0)
            || (self.is_rough && (is_far_steeper || claim.is_nan()))
            || (self.has_kink && !claim.is_finite());
        self.best.filter(|_| !is_excused)
    }

    /// Whether a wrong derivative could have been excused.
    pub fn is_ambiguous(&self) -> bool {
        self.is_rough || self.rivals().next().is_some()
    }

    /// The estimates that contradict the best one. A step that is larger than the best must have
    /// converged, or any function that varies within that step would seem to have a slope of zero.
    fn rivals(&self) -> impl Iterator<Item = Estimate> {
        let is_rival = |it: &&Extrapolation| {
            self.best.is_some_and(|best| {
                let Estimate { slope, error } = best.estimate;
                let has_converged = !it.is_flat && it.blur() < SHARP;
                (it.step < best.step || has_converged) && !is_near(it.estimate, slope, error)
            })
        };
        self.extrapolations.iter().filter(is_rival).map(|it| it.estimate)
    }

    /// Takes in one ladder's extrapolations, from its largest steps to its smallest.
    fn add(&mut self, mut extrapolations: Vec<Extrapolation>, changes: &Changes, epsilon: f64) {
        let Some(&last) = extrapolations.last() else {
            return;
        };
        let rounding = epsilon * changes.largest_value;
        self.is_rough |= !last.is_flat && last.estimate.error * last.step > SAFETY * ROUGH * rounding;
        self.has_kink |= extrapolations.windows(3).any(is_kink);

        let quantum = if last.is_flat { changes.quantum() } else { 0.0 };
        self.is_on_a_stair |= quantum > (SMALLEST_STAIR * changes.largest).max(8.0 * rounding);

        // One window can look clean by luck. Noise that shows at any smaller step is in it too.
        let mut noise = SAFETY * quantum.max(self.noise);
        for extrapolation in extrapolations.iter_mut().rev() {
            let Estimate { error, .. } = &mut extrapolation.estimate;
            let own = *error * extrapolation.step;
            *error = own.max(noise) / extrapolation.step;
            // The bar of a flat window is a guess, not something that was seen.
            if !extrapolation.is_flat {
                noise = noise.max(own);
            }
            self.extrapolations.push(*extrapolation);
            self.best = ladder::better(self.best, Some(*extrapolation));
        }
    }
}

fn is_near(estimate: Estimate, slope: f64, slack: f64) -> bool {
    abs_diff_eq!(estimate.slope, slope, epsilon = estimate.error + slack)
}

/// Curvature makes the gap fall with the step and noise makes it grow. Only a kink keeps it.
fn is_kink(run: &[Extrapolation]) -> bool {
    let gap = run[0].gap;
    run.iter().all(|it| it.gap.abs() > SAFETY * it.rounding && abs_diff_eq!(it.gap, gap, epsilon = 0.1 * gap.abs()))
}

/// How far an output moved from its value at the point, over a whole ladder.
struct Changes {
    /// The smallest that is not zero.
    smallest: Option<f64>,
    largest: f64,
    largest_value: f64,
    is_one_sided: bool,
}

impl Changes {
    fn new(rungs: &[Rung], column: usize, center: f64) -> Self {
        let side = |values: fn(&Rung) -> &Vec<f64>| -> Vec<f64> {
            let changes = rungs.iter().map(|it| (values(it)[column] - center).abs());
            changes.filter(|it| it.is_finite() && *it > 0.0).collect()
        };
        let (ahead, behind) = (side(|rung| &rung.ahead), side(|rung| &rung.behind));
        let both = || ahead.iter().chain(&behind).copied();
        let largest = both().fold(0.0, f64::max);
        Self {
            smallest: both().reduce(f64::min),
            largest,
            largest_value: center.abs() + largest,
            is_one_sided: ahead.is_empty() || behind.is_empty(),
        }
    }

    /// For an output that small steps leave unchanged: the size of change that they may have lost.
    ///
    /// It is zero if the output looks truly flat, as beside a threshold. Rounding loses changes on
    /// both sides, and lets them through in powers of two.
    fn quantum(&self) -> f64 {
        let is_power_of_two = |change: f64| change.log2().fract() == 0.0;
        let quantum = self.smallest;
        let quantum = quantum.filter(|&it| !self.is_one_sided || is_power_of_two(it));
        quantum.unwrap_or(0.0)
    }
}
