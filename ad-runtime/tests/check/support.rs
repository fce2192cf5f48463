//! Checks of whole families of functions, and what the tests expect of their outcomes.

use ad_runtime::check::{Check, Failure, Report, in_out, input};

pub type Outcome = Result<Report, Failure>;

/// Numbers between 0 and 1 without a pattern that a function could depend on.
pub fn scattered(count: usize) -> Vec<f64> {
    let fractions = (1..=count).map(|index| (index as f64 * 0.754_877_666_246_692_7).fract());
    fractions.collect()
}

macro_rules! families {
    ($module:ident, $float:ty) => {
        pub mod $module {
            use super::*;

            /// Checks that the sum of `term(i, x[i])` has the gradient `slope(i, x[i])`.
            pub fn sum(
                x: &[$float],
                term: impl Fn(usize, $float) -> $float,
                slope: impl Fn(usize, $float) -> $float,
            ) -> Outcome {
                let value = |x: &[$float]| (0..x.len()).map(|i| term(i, x[i])).sum::<$float>();
                Check::new(input("x", x), |x| value(x))
                    .tangent(|x, x_d| {
                        let moved = (0..x.len()).filter(|&i| x_d[i] != 0.0);
                        (value(x), moved.map(|i| slope(i, x[i]) * x_d[i]).sum())
                    })
                    .adjoint(|x, x_b, value_b| {
                        (0..x.len()).for_each(|i| x_b[i] += slope(i, x[i]) * value_b);
                        value(x)
                    })
                    .run()
            }

            /// Checks an adjoint alone of `x[i] = term(i, x[i])`.
            pub fn map_adjoint(
                x: &[$float],
                term: impl Fn(usize, $float) -> $float,
                slope: impl Fn(usize, $float) -> $float,
            ) -> Outcome {
                let map = |x: &mut Vec<$float>| (0..x.len()).for_each(|i| x[i] = term(i, x[i]));
                Check::new(in_out("x", x), map)
                    .adjoint(|x, x_b, ()| {
                        (0..x.len()).for_each(|i| x_b[i] *= slope(i, x[i]));
                        map(x);
                    })
                    .run()
            }
        }
    };
}
families!(double, f64);
families!(single, f32);

#[track_caller]
pub fn assert_confirmed(outcome: Outcome) {
    assert_eq!(outcome, Ok(Report::default()));
}

/// Asserts that the derivative of `output` with respect to `input` is blamed on `form`.
#[track_caller]
pub fn assert_blames(outcome: Outcome, form: &str, output: &str, input: &str) {
    let Err(Failure::Derivative { form: blamed_form, output: blamed_output, input: blamed_input, .. }) = &outcome
    else {
        panic!("no derivative is blamed: {outcome:?}");
    };
    let blamed = [blamed_form, blamed_output, blamed_input];
    assert_eq!(blamed, [form, output, input], "{outcome:?}");
}
