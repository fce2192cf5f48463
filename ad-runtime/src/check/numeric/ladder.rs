//! Central differences at falling step sizes, extrapolated to a step of zero (Richardson).

use super::probes::Probe;
use super::subject::Subject;

/// The first step, as a fraction of the scale.
const FIRST_STEP: f64 = 0.12;
/// The last step is no smaller than this many units of rounding of the scale.
const LAST_STEP: f64 = 64.0;
/// The ratio of successive steps. With 2, their rounding errors would be alike and not show.
const RATIO: f64 = 2.3;
/// The number of rungs that one estimate is extrapolated from.
pub const WINDOW: usize = 4;
/// How much wider an error bar is than the error that was seen.
pub const SAFETY: f64 = 4.0;
/// The relative error below which an estimate has surely converged to something.
pub const SHARP: f64 = 1e-2;

/// The weights that extrapolate a whole window.
const FINE: [f64; WINDOW] = extrapolation_weights(WINDOW);
/// The weights that leave out its smallest step. The two results differ by about the error.
const COARSE: [f64; WINDOW] = extrapolation_weights(WINDOW - 1);

/// Lagrange's weights for the value at zero of a polynomial in the squared step.
const fn extrapolation_weights(rungs: usize) -> [f64; WINDOW] {
    let mut squares = [1.0; WINDOW];
    let mut rung = 1;
    while rung < WINDOW {
        squares[rung] = squares[rung - 1] / (RATIO * RATIO);
        rung += 1;
    }
    let mut weights = [0.0; WINDOW];
    while rung > 0 {
        rung -= 1;
        weights[rung] = if rung < rungs { 1.0 } else { 0.0 };
        let mut other = 0;
        while other < rungs {
            if other != rung {
                weights[rung] *= squares[other] / (squares[other] - squares[rung]);
            }
            other += 1;
        }
    }
    weights
}

/// The outputs one step to either side of the point.
pub struct Rung {
    pub step: f64,
    pub ahead: Vec<f64>,
    pub behind: Vec<f64>,
}

/// Evaluates the function along `probe`, at ever smaller steps, as far as it is asked to.
pub fn rungs(subject: &Subject, probe: &Probe, scale: f64) -> impl Iterator<Item = Rung> {
    let evaluate = |step| subject.evaluate(&probe.moved(subject, step));
    std::iter::successors(Some(FIRST_STEP), |fraction| Some(fraction / RATIO))
        .take_while(|fraction| *fraction >= LAST_STEP * probe.epsilon)
        .map(move |fraction| Rung {
            step: fraction * scale,
            ahead: evaluate(fraction * scale),
            behind: evaluate(-fraction * scale),
        })
}

/// A derivative with an error bar.
#[derive(Clone, Copy)]
pub struct Estimate {
    pub slope: f64,
    pub error: f64,
}

impl Estimate {
    pub const UNKNOWN: Self = Self { slope: 0.0, error: f64::INFINITY };

    pub fn is_sharp(self) -> bool {
        self.error < SHARP * self.slope.abs()
    }

    /// Sharpness comes first, because steps across many waves give a small slope and a small error.
    pub fn is_better_than(self, other: Self) -> bool {
        (!self.is_sharp(), self.error) < (!other.is_sharp(), other.error)
    }
}

/// What one window of rungs says about one output.
#[derive(Clone, Copy)]
pub struct Extrapolation {
    pub estimate: Estimate,
    /// The smallest step.
    pub step: f64,
    /// The part of the gap between the two one-sided slopes that curvature does not explain.
    pub gap: f64,
    /// The error that rounding the inputs and the output alone would cause.
    pub rounding: f64,
    /// The size of slope that the error is to be judged against.
    pub steepness: f64,
    /// Whether the output did not change at all.
    pub is_flat: bool,
}

impl Extrapolation {
    /// Extrapolates the output that is at `column` of the rungs and at `output` of the subject.
    ///
    /// Returns `None` if the function is not finite on the whole window.
    pub fn new(subject: &Subject, probe: &Probe, window: &[Rung], column: usize, output: usize) -> Option<Self> {
        let center = subject.values[output];
        let step = window[WINDOW - 1].step;
        let (mut slope, mut drift, mut gap, mut steepness) = (0.0, 0.0, 0.0, 0.0_f64);
        for index in 0..WINDOW {
            let rung = &window[index];
            let forward = (rung.ahead[column] - center) / rung.step;
            let backward = (center - rung.behind[column]) / rung.step;
            let (central, change) = (0.5 * (forward + backward), FINE[index] - COARSE[index]);
            slope += FINE[index] * central;
            drift += change * central;
            // Central differences settle across a kink too; the curvature does not.
            gap += change * (forward - backward) * (step / rung.step);
            steepness = steepness.max(forward.abs()).max(backward.abs());
        }
        let is_flat = steepness == 0.0;
        let mut size = center.abs();
        if is_flat {
            // The change may have been lost beside a 1, as in `(1.0 + tiny).ln()`.
            size = size.max(1.0);
            steepness = size / probe.magnitude.max(1.0);
        }
        let rounding = (subject.outputs.epsilons[output] * size + probe.epsilon * probe.magnitude * slope.abs()) / step;
        let error = SAFETY * drift.abs().max(gap.abs()).max(rounding);
        (slope.is_finite() && error.is_finite()).then_some(Self {
            estimate: Estimate { slope, error },
            step,
            gap,
            rounding,
            steepness,
            is_flat,
        })
    }

    /// The error, as a fraction of the slopes nearby. It is small at a smooth minimum too.
    pub fn blur(&self) -> f64 {
        self.estimate.error / self.steepness
    }

    /// Whether steps at another scale could tell no more that matters.
    pub fn is_precise(&self, epsilon: f64) -> bool {
        self.blur() <= 64.0 * epsilon.sqrt()
    }
}

/// The better of two extrapolations, either of which may be missing.
pub fn better(old: Option<Extrapolation>, new: Option<Extrapolation>) -> Option<Extrapolation> {
    match (old, new) {
        (Some(old), Some(new)) if new.estimate.is_better_than(old.estimate) => Some(new),
        _ => old.or(new),
    }
}
