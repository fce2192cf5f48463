//! Random straight-line programs, whose right derivatives are known, measure both kinds of error.

use ad_runtime::check::{Check, Rebuild, input};
use ad_runtime::directions::One;
use ad_runtime::scalar::Scalar;
use ad_runtime::shadow::Differentiable;

use crate::support::Outcome;

const INPUTS: usize = 3;
const OPERATIONS: usize = 12;
const SCALES: [f64; 8] = [1.0, 1.0, 1.0, -1.0, -3.0, 30.0, 0.01, 5.0];

struct Program {
    point: [f64; INPUTS],
    /// An operation, and the earlier values that are its operands.
    steps: Vec<(usize, [usize; 2])>,
}

impl Program {
    fn new(seed: u64) -> Self {
        let mut state = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut below = |bound: usize| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (state >> 33) as usize % bound
        };
        let point = [(); INPUTS].map(|()| SCALES[below(8)] * (0.1 + below(1000) as f64 / 997.0));
        let step = |known| (below(OPERATIONS), [known - 1, below(known)]);
        let steps = (INPUTS..INPUTS + 8).map(step).collect();
        Self { point, steps }
    }

    /// The value of the program, and the partial derivatives of each step.
    fn trace<F: Scalar>(&self, x: &[F]) -> (F, Vec<[F; 2]>) {
        let (zero, one) = (F::zero(), F::one());
        let (mut values, mut partials) = (x.to_vec(), Vec::new());
        for (operation, operands) in &self.steps {
            let [a, b] = operands.map(|operand| values[operand]);
            let (value, by_a, by_b) = match operation {
                0 | 1 => (a + b, one, one),
                2 => (a - b, one, -one),
                3 | 4 => (a * b, b, a),
                5 => (a / b, b.recip(), -(a / b) / b),
                6 => (a.sin(), a.cos(), zero),
                7 => (a.atan(), (one + a * a).recip(), zero),
                8 => (a.abs().ln(), a.recip(), zero),
                9 => (a.hypot(b), a / a.hypot(b), b / a.hypot(b)),
                10 if a > b => (a, one, zero),
                10 => (b, zero, one),
                _ => (a.abs(), a.signum(), zero),
            };
            values.push(value);
            partials.push([by_a, by_b]);
        }
        (values[values.len() - 1], partials)
    }

    /// Checks both modes, with every derivative multiplied by `factor`.
    fn check<F: Scalar + Rebuild + Differentiable<Shadow<One> = F>>(&self, factor: F) -> Outcome {
        let point = self.point.map(F::from_f64);
        Check::new(input("x", &point), |x| self.trace(x).0)
            .tangent(|x, x_d| {
                let (value, partials) = self.trace(x);
                let mut tangents = x_d.to_vec();
                for ((_, [a, b]), [by_a, by_b]) in self.steps.iter().zip(partials) {
                    tangents.push(by_a * tangents[*a] + by_b * tangents[*b]);
                }
                (value, factor * tangents[tangents.len() - 1])
            })
            .adjoint(|x, x_b, value_b| {
                let (value, partials) = self.trace(x);
                let mut adjoints = vec![F::zero(); INPUTS + self.steps.len() - 1];
                adjoints.push(factor * value_b);
                for ((_, [a, b]), [by_a, by_b]) in self.steps.iter().zip(partials).rev() {
                    let seed = adjoints.pop().unwrap();
                    adjoints[*a] += by_a * seed;
                    adjoints[*b] += by_b * seed;
                }
                (0..INPUTS).for_each(|i| x_b[i] += adjoints[i]);
                value
            })
            .run()
    }

    fn has_finite_partials<F: Scalar>(&self) -> bool {
        let (_, partials) = self.trace(&self.point.map(F::from_f64));
        partials.as_flattened().iter().all(|it| it.is_finite())
    }

    /// Whether no step is singular, and the value changes enough to be worth differentiating.
    fn is_regular(&self) -> bool {
        let (value, _) = self.trace(&self.point);
        let (nearby, _) = self.trace(&self.point.map(|x| x * (1.0 + 0.01 * x.sin())));
        self.has_finite_partials::<f64>() && (nearby - value).abs() > 1e-6 * value.abs().max(1e-6)
    }
}

/// How many programs were checked, and how often each kind of error was made.
#[derive(Debug, Default)]
struct Tally {
    programs: usize,
    false_alarms_f64: usize,
    false_alarms_f32: usize,
    missed_thousandths_f64: usize,
    missed_hundredths_f32: usize,
}

fn assert_errors_are_rare(seeds: u64) {
    let mut tally = Tally::default();
    for program in (0..seeds).map(Program::new).filter(Program::is_regular) {
        tally.programs += 1;
        tally.false_alarms_f64 += usize::from(program.check(1.0_f64).is_err());
        tally.missed_thousandths_f64 += usize::from(program.check(1.001_f64).is_ok());
        if program.has_finite_partials::<f32>() {
            tally.false_alarms_f32 += usize::from(program.check(1.0_f32).is_err());
            tally.missed_hundredths_f32 += usize::from(program.check(1.01_f32).is_ok());
        }
    }
    println!("{tally:#?}");
    // Some programs lose all their digits to cancellation, and nothing can be known of those.
    assert_eq!(tally.false_alarms_f64, 0);
    assert!(tally.false_alarms_f32 <= tally.programs / 500);
    assert!(tally.missed_thousandths_f64 <= tally.programs / 100);
    assert!(tally.missed_hundredths_f32 <= tally.programs / 20);
}

#[test]
fn errors_are_rare() {
    assert_errors_are_rare(300);
}

#[test]
#[ignore = "slow: it gives the figures in docs/gradient-checks.md"]
fn errors_are_rare_in_a_large_sample() {
    assert_errors_are_rare(20_000);
}
