//! Logarithms, from `x = 2^k (1 + f)` and `ln(1 + f) = 2 atanh(t / 2)` with `t = f / (1 + f / 2)`.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

use fearless_simd::Simd;

use super::Wide;
use crate::simd::lanes::{Element, Lanes};

#[inline(always)]
pub(super) fn ln<S: Simd, F: Element>(x: Lanes<S, F>) -> Lanes<S, F> {
    // Adding -0 costs nothing.
    ln_plus(x, x.splat(-0.0))
}

#[inline(always)]
pub(super) fn ln_1p<S: Simd, F: Element>(x: Lanes<S, F>) -> Lanes<S, F> {
    let one = x.splat(1.0);
    let sum = Wide::sum(one, x);
    // The reciprocal is the rule's partial too, so it is computed once.
    ln_plus(sum.high, sum.low * (one / sum.high)) | x.sign_bit()
}

#[inline(always)]
pub(super) fn log2<S: Simd, F: Element>(x: Lanes<S, F>) -> Lanes<S, F> {
    let (k, f) = reduce(x);
    let (t, factor) = shortfall(f);
    with_special_values(x, t.mul_add(factor, f).mul_add(LOG2_E, k))
}

/// Exact at the powers of ten. Needs FMA.
#[inline(always)]
pub(super) fn log10<S: Simd, F: Element>(x: Lanes<S, F>) -> Lanes<S, F> {
    let [high, low] = F::FORMAT.log10_e;
    let ln = ln_wide(x);
    let rest = ln.high.mul_add(low, ln.low * high);
    with_special_values(x, ln.high.mul_add(high, rest))
}

/// The logarithm of a positive, finite `x`, with enough extra bits for any power. Needs FMA.
#[inline(always)]
pub(super) fn ln_wide<S: Simd, F: Element>(x: Lanes<S, F>) -> Wide<S, F> {
    let (k, f) = reduce(x);
    let half = f * 0.5;
    let inverse = x.splat(1.0) / (half + 1.0);
    let t = f * inverse;
    let t_error = (-t).mul_add(half, f - t) * inverse;

    // The series beyond its first term is t³ (1/12 + t² P(t²)).
    let square = Wide::product(t, t);
    let cube = square.times(t);
    let [twelfth_high, twelfth_low] = F::FORMAT.twelfth;
    let tail = square.high.polynomial(F::FORMAT.atanh_tail);
    let factor = square.high.mul_add(tail, twelfth_high);
    let factor_error = square.high.mul_add(tail, x.splat(twelfth_high) - factor) + twelfth_low;
    let beyond = cube.times(factor);

    let [ln_2_high, ln_2_low] = F::FORMAT.ln_2;
    let leading = Wide::sum(k * ln_2_high, t);
    let total = Wide::sum(leading.high, beyond.high);
    // The slope of 2 atanh(t / 2) carries the error of t into the result.
    let slope = square.high.polynomial(&[1.0, 1.0 / 4.0, 1.0 / 16.0]);
    let errors = t_error.mul_add(slope, cube.high.mul_add(factor_error, beyond.low));
    let low = k.mul_add(ln_2_low, leading.low + total.low + errors);
    Wide::sum(total.high, low)
}

/// Replaces `log` where `x` is not positive and finite.
#[inline(always)]
pub(super) fn with_special_values<S: Simd, F: Element>(x: Lanes<S, F>, log: Lanes<S, F>) -> Lanes<S, F> {
    let log = x.lt(f64::INFINITY).select(log, x);
    let log = x.eq(0.0).select(f64::NEG_INFINITY, log);
    x.lt(0.0).select(f64::NAN, log)
}

/// `ln(x) + correction`, for a correction of the size of a rounding error.
#[inline(always)]
fn ln_plus<S: Simd, F: Element>(x: Lanes<S, F>, correction: Lanes<S, F>) -> Lanes<S, F> {
    let [ln_2_high, ln_2_low] = F::FORMAT.ln_2;
    let (k, f) = reduce(x);
    let (t, factor) = shortfall(f);
    let small = t.mul_add(factor, k.mul_add(ln_2_low, correction));
    with_special_values(x, k.mul_add(ln_2_high, f + small))
}

/// Two factors of `ln(1 + f) - f`. Leaving out the exact `f` keeps the division's error small.
#[inline(always)]
fn shortfall<S: Simd, F: Element>(f: Lanes<S, F>) -> (Lanes<S, F>, Lanes<S, F>) {
    let half = f * 0.5;
    let t = f / (half + 1.0);
    let square = t * t;
    (t, square.mul_add(square.polynomial(F::FORMAT.atanh), -half))
}

/// A whole `k` and an `f` with `x = 2^k (1 + f)` and `√½ ≤ 1 + f < √2`.
#[inline(always)]
fn reduce<S: Simd, F: Element>(x: Lanes<S, F>) -> (Lanes<S, F>, Lanes<S, F>) {
    let (places, whole) = (F::FORMAT.fraction_bits, F::FORMAT.whole());
    let subnormal = x.lt(F::FORMAT.min_positive);
    let normal = subnormal.select(x * whole, x);
    let offset = whole + F::FORMAT.bias;
    let offset = subnormal.select(offset + f64::from(places), x.splat(offset));

    // The addition carries into the exponent field exactly when the significand reaches √2.
    let field = normal.add_bits(x.splat(1.0).sub_bits(FRAC_1_SQRT_2)) >> places;
    let significand = normal.sub_bits(field << places).add_bits(1.0);
    ((field | whole) - offset, significand - 1.0)
}
