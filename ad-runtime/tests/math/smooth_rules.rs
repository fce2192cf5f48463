//! Every rule at ordinary points: against `std`, a closed form and finite differences.

use std::f64::consts::{LN_2, LN_10, PI};
use std::ops::{Add, Div, Mul, Neg, Rem, Sub};

use ad_runtime::rules;
use ad_runtime::scalar::Scalar;

use crate::support::{Random, special_values, ulps};

/// One test for each row: the method, its float arguments with their ranges, any further argument,
/// and the textbook partials.
macro_rules! table {
    ($($name:ident($($x:ident in $range:expr),* $(; $n:expr)?) => $partials:expr;)*) => {$(
        #[test]
        #[allow(deprecated, unused_variables)]
        fn $name() {
            let ranges = [$($range),*];
            let method = |[$($x),*]: [f64; _]| f64::$name($($x),* $(, $n)?);
            let closed_form = |[$($x),*]: [f64; _]| $partials;
            check_differences(&ranges, method, closed_form);
            check_rule(&ranges, |[$($x),*]| rules::$name($($x),* $(, $n)?), method, closed_form);
            check_rule(
                &ranges,
                |[$($x),*]| rules::$name($($x),* $(, $n)?),
                |[$($x),*]| f32::$name($($x),* $(, $n)?),
                closed_form,
            );
        }
    )*};
}

type Range = (f64, f64);
const ANY: Range = (-4.0, 4.0);
const POSITIVE: Range = (0.2, 4.0);
const NEGATIVE: Range = (-4.0, -0.2);
const UNIT: Range = (-0.9, 0.9);

table! {
    add(x in ANY, y in ANY) => [1.0, 1.0];
    sub(x in ANY, y in ANY) => [1.0, -1.0];
    mul(x in ANY, y in ANY) => [y, x];
    div(x in ANY, y in NEGATIVE) => [1.0 / y, -x / (y * y)];
    rem(x in ANY, y in NEGATIVE) => [1.0, -(x / y).trunc()];
    neg(x in ANY) => [-1.0];
    mul_add(x in ANY, a in ANY, b in ANY) => [a, x, 1.0];
    midpoint(x in ANY, y in ANY) => [0.5, 0.5];
    recip(x in NEGATIVE) => [-1.0 / (x * x)];
    sqrt(x in POSITIVE) => [0.5 * x.powf(-0.5)];
    cbrt(x in NEGATIVE) => [(x * x).powf(-1.0 / 3.0) / 3.0];
    powi(x in NEGATIVE; std::hint::black_box(-3)) => [-3.0 / (x * x * x * x)];
    powf(x in POSITIVE, y in ANY) => [y * x.powf(y - 1.0), x.powf(y) * x.ln()];
    hypot(x in ANY, y in ANY) => [x, y].map(|side| side / (x * x + y * y).sqrt());
    to_degrees(x in ANY) => [180.0 / PI];
    to_radians(x in ANY) => [PI / 180.0];
    exp(x in ANY) => [x.exp()];
    exp2(x in ANY) => [LN_2 * x.exp2()];
    exp_m1(x in ANY) => [x.exp()];
    ln(x in POSITIVE) => [1.0 / x];
    ln_1p(x in UNIT) => [1.0 / (1.0 + x)];
    log(x in POSITIVE, b in (1.5, 9.0)) => [1.0 / (x * b.ln()), -x.ln() / (b * b.ln().powi(2))];
    log2(x in POSITIVE) => [1.0 / (x * LN_2)];
    log10(x in POSITIVE) => [1.0 / (x * LN_10)];
    sin(x in ANY) => [x.cos()];
    cos(x in ANY) => [-x.sin()];
    tan(x in (-1.5, 1.5)) => [x.cos().powi(-2)];
    asin(x in UNIT) => [1.0 / (1.0 - x * x).sqrt()];
    acos(x in UNIT) => [-1.0 / (1.0 - x * x).sqrt()];
    atan(x in ANY) => [1.0 / (1.0 + x * x)];
    atan2(y in ANY, x in ANY) => [x, -y].map(|side| side / (x * x + y * y));
    sinh(x in ANY) => [x.cosh()];
    cosh(x in ANY) => [x.sinh()];
    tanh(x in ANY) => [x.cosh().powi(-2)];
    asinh(x in ANY) => [1.0 / (x * x + 1.0).sqrt()];
    acosh(x in (1.1, 9.0)) => [1.0 / (x * x - 1.0).sqrt()];
    atanh(x in UNIT) => [1.0 / (1.0 - x * x)];
    abs(x in ANY) => [x.signum()];
    copysign(x in ANY, y in ANY) => [(x * y).signum(), 0.0];
    max(x in ANY, y in ANY) => [x > y, y > x].map(f64::from);
    min(x in ANY, y in ANY) => [x < y, y < x].map(f64::from);
    clamp(x in ANY, a in NEGATIVE, b in POSITIVE) => [a < x && x < b, x < a, x > b].map(f64::from);
    abs_sub(x in ANY, y in ANY) => [f64::from(x > y), -f64::from(x > y)];
    fract(x in ANY) => [1.0];
    rem_euclid(x in ANY, y in NEGATIVE) => [1.0, -x.div_euclid(y)];
    next_up(x in ANY) => [1.0];
    next_down(x in ANY) => [1.0];
}

fn points<const N: usize>(ranges: &[Range; N]) -> impl Iterator<Item = [f64; N]> {
    let mut random = Random(5);
    (0..200).map(move |_| ranges.map(|(low, high)| random.uniform(low, high)))
}

fn check_differences<const N: usize>(
    ranges: &[Range; N],
    method: impl Fn([f64; N]) -> f64,
    closed_form: impl Fn([f64; N]) -> [f64; N],
) {
    const STEP: f64 = 1e-6;
    for point in points(ranges) {
        for (i, partial) in closed_form(point).into_iter().enumerate() {
            let (mut above, mut below) = (point, point);
            above[i] += STEP;
            below[i] -= STEP;
            let difference = (method(above) - method(below)) / (2.0 * STEP);
            let error = (difference - partial).abs() / (1.0 + partial.abs());
            assert!(error < 1e-7, "partial {i} at {point:?}: {partial} against {difference}");
        }
    }
}

fn check_rule<F: Scalar, const N: usize>(
    ranges: &[Range; N],
    rule: impl Fn([F; N]) -> (F, [F; N]),
    method: impl Fn([F; N]) -> F,
    closed_form: impl Fn([f64; N]) -> [f64; N],
) {
    for point in points(ranges).map(|point| point.map(F::from_f64)) {
        let (value, partials) = rule(point);
        assert_eq!(ulps(value, method(point)), 0, "the value at {point:?}");
        let expected = closed_form(point.map(F::into_f64)).map(F::from_f64);
        for (found, expected) in partials.into_iter().zip(expected) {
            let close = found == expected || ulps(found, expected) <= 8;
            assert!(close, "at {point:?}: {found:?}, not {expected:?}");
        }
        // Only the first argument turns special, since `clamp` would refuse such bounds.
        for special in special_values() {
            let mut point = point;
            point[0] = special;
            assert_eq!(ulps(rule(point).0, method(point)), 0, "the value at {point:?}");
        }
    }
}
