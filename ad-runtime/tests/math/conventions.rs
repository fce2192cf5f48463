//! Rules at kinks, jumps and singular points.

use ad_runtime::rules;
use ad_runtime::scalar::Scalar;

use crate::support::for_both_floats;

for_both_floats!(kinks, nan_operands, clamp_is_max_then_min, jumps, singular_points, powers);

const INFINITY: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

/// Asserts the partials of each call, whose arguments are converted to `F`.
macro_rules! partials {
    ($($name:ident($($x:expr),* $(; $n:expr)?) == $expected:expr;)*) => {$(
        let (_, found) = rules::$name($(F::from_f64($x)),* $(, $n)?);
        assert_eq!(found.map(F::into_f64), $expected, stringify!($name($($x),* $(, $n)?)));
    )*};
}

fn kinks<F: Scalar>() {
    partials! {
        abs(0.0) == [0.0];
        abs(-0.0) == [0.0];
        copysign(0.0, -1.0) == [0.0, 0.0];
        copysign(2.0, -0.0) == [-1.0, 0.0];
        max(1.5, 1.5) == [0.5, 0.5];
        min(0.0, -0.0) == [0.5, 0.5];
        abs_sub(1.5, 1.5) == [0.5, -0.5];
        hypot(0.0, 0.0) == [0.0, 0.0];
    }
}

fn nan_operands<F: Scalar>() {
    partials! {
        max(NAN, 1.0) == [0.0, 1.0];
        max(1.0, NAN) == [1.0, 0.0];
        min(NAN, 1.0) == [0.0, 1.0];
        min(1.0, NAN) == [1.0, 0.0];
        clamp(NAN, 0.0, 1.0) == [1.0, 0.0, 0.0];
    }
}

fn clamp_is_max_then_min<F: Scalar>() {
    partials! {
        clamp(0.0, 0.0, 1.0) == [0.5, 0.5, 0.0];
        clamp(1.0, 0.0, 1.0) == [0.5, 0.0, 0.5];
        clamp(0.0, 1.0, 1.0) == [0.0, 0.5, 0.5];
        clamp(1.0, 1.0, 1.0) == [0.25, 0.25, 0.5];
    }
}

#[test]
#[should_panic = "min > max"]
fn clamp_panics_as_std_does() {
    rules::clamp(0.0, 2.0, 1.0);
}

fn jumps<F: Scalar>() {
    partials! {
        fract(2.0) == [1.0];
        rem(6.0, 2.0) == [1.0, -3.0];
        rem(1.0, 0.1) == [1.0, -9.0];
        rem(1.0, INFINITY) == [1.0, 0.0];
        rem_euclid(-1.0, 0.1) == [1.0, 10.0];
        rem_euclid(-1e-30, 1.0) == [1.0, 1.0];
    }
}

fn singular_points<F: Scalar>() {
    partials! {
        sqrt(0.0) == [INFINITY];
        sqrt(-0.0) == [INFINITY];
        cbrt(-0.0) == [INFINITY];
        ln(0.0) == [INFINITY];
        recip(0.0) == [-INFINITY];
        div(1.0, INFINITY) == [0.0, 0.0];
        asin(-1.0) == [INFINITY];
        acos(1.0) == [-INFINITY];
        acosh(1.0) == [INFINITY];
        atanh(1.0) == [INFINITY];
        atan2(0.0, 0.0) == [0.0, 0.0];
        atan2(1.0, INFINITY) == [0.0, 0.0];
    }
}

fn powers<F: Scalar>() {
    partials! {
        powi(0.0; 0) == [0.0];
        powi(INFINITY; 0) == [0.0];
        powi(0.0; 1) == [1.0];
        powi(0.0; 2) == [0.0];
        powi(0.0; -1) == [-INFINITY];
        powi(0.0; i32::MIN) == [-INFINITY];
        powf(0.0, 0.0) == [0.0, -INFINITY];
        powf(0.0, 0.5) == [INFINITY, 0.0];
        powf(0.0, 1.0) == [1.0, 0.0];
        powf(0.0, 2.5) == [0.0, 0.0];
        powf(0.5, INFINITY) == [0.0, 0.0];
        powf_base(3.0, 0.0) == [0.0];
        powf_base(NAN, 0.0) == [0.0];
        powf_base(-2.0, 2.0) == [-4.0];
        powf_base(-1.5, 3.0) == [6.75];
    }
    let (_, [_, in_exponent]) = rules::powf(F::from_f64(-2.0), F::from_f64(2.0));
    assert!(in_exponent.is_nan());
}
