//! Awkward functions: the right derivative passes, and one that is slightly off does not.

use crate::support::{assert_blames, assert_confirmed, double, scattered, single};

type Case = (&'static str, f64, fn(f64) -> f64, fn(f64) -> f64);

/// Finite differences can settle these.
const DECIDABLE: &[Case] = &[
    ("sin at zero", 0.0, f64::sin, f64::cos),
    ("sin far out", 1e6, f64::sin, f64::cos),
    ("sqrt near zero", 1e-6, f64::sqrt, |x| 0.5 / x.sqrt()),
    ("ln of a tiny input", 1e-200, f64::ln, f64::recip),
    ("exp of a tiny input", 1e-30, f64::exp, f64::exp),
    ("exp near overflow", 700.0, f64::exp, f64::exp),
    ("tiny beside huge", 1e-8, |x| 1e6 + x, |_| 1.0),
    ("tiny units", 2.0, |x| 1e-40 * x * x, |x| 2e-40 * x),
    ("near an edge", 1.0 - 1e-7, f64::acos, |x| -(1.0 - x * x).powf(-0.5)),
    ("near a pole", 1.0 + 1e-6, |x| 1.0 / (x - 1.0), |x| -(x - 1.0).powi(-2)),
    ("near a kink", 1.0 + 1e-7, |x| x.max(1.0), |_| 1.0),
    ("near a jump", 0.999, |x| x + x.floor(), |_| 1.0),
    ("fast waves", 0.7, |x| (1e6 * x).sin(), |x| 1e6 * (1e6 * x).cos()),
    ("a narrow peak", 0.0, |x| x * (-1e12 * x * x).exp(), |_| 1.0),
    ("cancellation", 0.3, |x| (1e8 + x) - 1e8, |_| 1.0),
    ("a hidden f32", 0.9, |x| f64::from((x as f32).sin()), f64::cos),
    ("a guarded domain", 1.01, guarded_ln, |x| 1.0 / (x - 1.0)),
];

/// For these it is enough not to blame the derivative.
const DELICATE: &[Case] = &[
    ("a minimum", 1.0, |x| (x - 1.0).powi(2), |x| 2.0 * (x - 1.0)),
    ("a constant", 0.4, |x| x.sin().powi(2) + x.cos().powi(2), |_| 0.0),
    ("fine stairs", 0.300_5, |x| (1e3 * x).floor(), |_| 0.0),
    ("just off a ramp", 1.0 - 1e-9, |x| x.max(1.0), |_| 0.0),
    ("lost beside a one", -50.0, |x| (1.0 + x.exp()).ln(), f64::exp),
    ("a noisy derivative", 1e-8, |x| x.sin() / x, |x| x.cos() / x - x.sin() / (x * x)),
    ("an infinite slope", 0.0, f64::cbrt, |_| f64::INFINITY),
    ("an unresolved slope", 1.0 + 1e-15, |x| (x - 1.0).cbrt(), |x| (x - 1.0).powf(-2.0 / 3.0) / 3.0),
    ("detail below the noise", 1e-7, |x| 1e6 + 1e-12 * x.abs().ln(), |x| 1e-12 / x),
    ("chaos", 0.3, |x| logistic(x).0, |x| logistic(x).1),
    ("chaos on a trend", 0.3, |x| x + 1e-4 * logistic(x).0, |x| 1.0 + 1e-4 * logistic(x).1),
];

fn guarded_ln(x: f64) -> f64 {
    assert!(x > 1.0);
    (x - 1.0).ln()
}

fn logistic(x: f64) -> (f64, f64) {
    (0..100).fold((x, 1.0), |(x, x_d), _| (3.9 * x * (1.0 - x), 3.9 * (1.0 - 2.0 * x) * x_d))
}

#[test]
fn right_derivatives_pass() {
    for (name, x, value, slope) in DECIDABLE.iter().chain(DELICATE) {
        let outcome = double::sum(&[*x], |_, x| value(x), |_, x| slope(x));
        assert!(outcome.is_ok(), "{name}: {outcome:?}");
    }
}

#[test]
fn an_error_of_a_thousandth_is_caught() {
    for (name, x, value, slope) in DECIDABLE {
        let outcome = double::sum(&[*x], |_, x| value(x), |_, x| 1.001 * slope(x));
        assert!(outcome.is_err(), "{name}: {outcome:?}");
    }
}

#[test]
fn a_forgotten_derivative_is_caught() {
    // All but the smallest steps see the narrow peak as exactly flat.
    for (name, x, value, _) in DECIDABLE.iter().filter(|case| case.0 != "a narrow peak") {
        let outcome = double::sum(&[*x], |_, x| value(x), |_, _| 0.0);
        assert!(outcome.is_err(), "{name}: {outcome:?}");
    }
}

#[test]
fn a_slope_where_the_function_is_flat_is_caught() {
    for x in [0.2, 0.9, 0.999] {
        let outcome = double::sum(&[x], |_, x| x.max(1.0), |_, _| 1.0);
        assert_blames(outcome, "tangent", "result", "x[0]");
    }
}

#[test]
fn a_kink_at_the_point_is_reported_and_not_blamed() {
    for slope in [-1.0, 0.0, 1.0] {
        let report = double::sum(&[0.0], |_, x| x.abs(), |_, _| slope).unwrap();
        let [note] = &report.undecided[..] else {
            panic!("{report:?}");
        };
        assert!(note.contains("`x[0]`") && note.contains("kink"), "{note}");
    }
}

#[test]
fn many_kinks_that_cancel_are_not_blamed() {
    let sign = |i: usize| if i.is_multiple_of(2) { 1.0 } else { -1.0 };
    let outcome = double::sum(&[0.0; 500], |i, x| sign(i) * x.max(0.0), |_, _| 0.0);
    assert!(outcome.is_ok(), "{outcome:?}");
}

#[test]
fn a_nan_output_is_reported_and_the_others_are_checked() {
    let x = [4.0, -1.0, 9.0];
    let report = double::map_adjoint(&x, |_, x| x.sqrt(), |_, x| 0.5 / x.sqrt()).unwrap();
    assert!(report.undecided[0].contains("`x[1]`"), "{report:?}");

    let outcome = double::map_adjoint(&x, |_, x| x.sqrt(), |_, x| 1.0 / x);
    assert_blames(outcome, "adjoint", "x[2]", "x[2]");
}

#[test]
fn a_nan_derivative_of_a_smooth_function_is_caught() {
    let outcome = double::sum(&[1.0], |_, x| x.exp(), |_, _| f64::NAN);
    assert_blames(outcome, "tangent", "result", "x[0]");
}

#[test]
fn single_precision_passes_and_an_error_of_a_hundredth_is_caught() {
    let x = [0.5, -1.25, 1e-6, 0.0, 40.0];
    assert_confirmed(single::sum(&x, |_, x| x.sin(), |_, x| x.cos()));
    let outcome = single::sum(&x, |_, x| x.sin(), |_, x| 1.01 * x.cos());
    assert_blames(outcome, "tangent", "result", "x[0]");
}

#[test]
fn long_sums_pass() {
    let x = scattered(100_000);
    assert_confirmed(double::sum(&x, |_, x| x.exp(), |_, x| x.exp()));

    let x: Vec<f32> = x[..20_000].iter().map(|&x| x as f32).collect();
    let outcome = single::sum(&x, |_, x| x.exp(), |_, x| x.exp());
    assert!(outcome.is_ok(), "{outcome:?}");
}

#[test]
fn terms_that_a_sum_rounds_away_are_not_blamed() {
    let offset = |i| if i == 0 { 1e8 } else { 0.0 };
    let outcome = single::sum(&[1.0; 20_000], |i, x| offset(i) + x, |_, _| 1.0);
    assert!(outcome.is_ok(), "{outcome:?}");
}
