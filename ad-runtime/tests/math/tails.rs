//! Rules where the textbook formula cancels, overflows or underflows.

use ad_runtime::rules;
use ad_runtime::scalar::Scalar;

use crate::support::*;

for_both_floats!(saturation, extreme_scales, near_the_ends_of_a_domain, powers_out_of_range);

#[track_caller]
fn check<F: Scalar, const N: usize>((_, partials): (F, [F; N]), expected: [f64; N]) {
    for (found, expected) in partials.into_iter().zip(expected.map(F::from_f64)) {
        assert!(ulps(found, expected) <= 4, "{found:e}, not {expected:e}");
    }
}

/// A power of two whose square overflows.
fn huge<F>() -> f64 {
    2f64.powi(by_type::<F, _>(666, 90))
}

fn saturation<F: Scalar>() {
    let float = F::from_f64;
    for x in [-40.0, 9.0, 20.5] {
        check(rules::tanh(float(x)), [x.cosh().powi(-2)]);
    }
    check(rules::tanh(F::infinity()), [0.0]);
    check(rules::exp_m1(float(-39.0)), [1.1548224173015786e-17]);
    check(rules::cosh(float(1e-20)), [1e-20]);
    let near_overflow = by_type::<F, f64>(710.0, 89.0);
    check(rules::sinh(float(-near_overflow)), [near_overflow.cosh()]);
}

fn extreme_scales<F: Scalar>() {
    let float = F::from_f64;
    for scale in [huge::<F>(), 1.0 / huge::<F>()] {
        let (x, y) = (float(3.0 * scale), float(4.0 * scale));
        check(rules::div(x, y), [0.25 / scale, -0.1875 / scale]);
        check(rules::hypot(x, -y), [0.6, -0.8]);
        check(rules::atan2(x, y), [0.16 / scale, -0.12 / scale]);
        check(rules::cbrt(float(scale)), [scale.cbrt() / scale / 3.0]);
    }
    let huge = huge::<F>();
    check(rules::asinh(float(-huge)), [1.0 / huge]);
    check(rules::acosh(float(huge)), [1.0 / huge]);
    check(rules::atan(float(huge)), [0.0]);
    check(rules::atan(float(1e15)), [1e-30]);
}

fn near_the_ends_of_a_domain<F: Scalar>() {
    // Squaring a number this close to one loses half of the digits of the gap.
    let gap = 2f64.powi(by_type::<F, _>(-28, -14));
    let inside = 2.0 * gap - gap * gap;
    for x in [1.0 - gap, gap - 1.0].map(F::from_f64) {
        check(rules::asin(x), [1.0 / inside.sqrt()]);
        check(rules::acos(x), [-1.0 / inside.sqrt()]);
        check(rules::atanh(x), [1.0 / inside]);
    }
    let outside = 2.0 * gap + gap * gap;
    check(rules::acosh(F::from_f64(1.0 + gap)), [1.0 / outside.sqrt()]);
}

fn powers_out_of_range<F: Scalar>() {
    let (float, huge) = (F::from_f64, huge::<F>());
    for x in [huge, 1.0 / huge] {
        check(rules::powi(float(x), 2), [2.0 * x]);
        check(rules::powf_base(float(x), float(2.0)), [2.0 * x]);
        check(rules::powf_base(float(x), float(2.25)), [2.25 * x.powf(1.25)]);
        // Rounding `y - 1` would cost this one hundreds of units in the last place.
        let y = float(0.1).into_f64();
        check(rules::powf_base(float(x), float(y)), [y * x.powf(y) / x]);
    }
    check(rules::powi(float(-1.0), i32::MIN), [2147483648.0]);
    check(rules::powi(float(1.0), i32::MAX), [2147483647.0]);
}
