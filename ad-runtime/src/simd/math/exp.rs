//! Exponentials and hyperbolic functions, from `e^x = 2^k e^r` with a whole `k` and a small `r`.

use std::f64::consts::{LN_2, LOG2_E};

use fearless_simd::Simd;

use super::Wide;
use crate::simd::lanes::{Element, Lanes};

#[inline(always)]
pub(super) fn exp<S: Simd, F: Element>(x: Lanes<S, F>) -> Lanes<S, F> {
    let (power, r) = reduce(x);
    power.scale(exp_near_zero(r))
}

#[inline(always)]
pub(super) fn exp2<S: Simd, F: Element>(x: Lanes<S, F>) -> Lanes<S, F> {
    let x = x.within(F::FORMAT.exp_limit * LOG2_E);
    let power = PowerOfTwo::nearest(x, 1.0);
    power.scale(exp_near_zero((x - power.exponent) * LN_2))
}

#[inline(always)]
pub(super) fn exp_m1_and_exp<S: Simd, F: Element>(x: Lanes<S, F>) -> (Lanes<S, F>, Lanes<S, F>) {
    let (power, r) = reduce(x);
    let small = (r * r).mul_add(r.polynomial(F::FORMAT.exp), r);
    // 2^k (1 + small) - 1, with the second factor of 2^k held back until the end.
    let [first, second] = power.factors;
    let inverse_second = x.splat(1.0).add_bits(1.0).sub_bits(second);
    let exp_m1 = first.mul_add(small, first - inverse_second) * second;
    (exp_m1 | x.sign_bit(), first.mul_add(small, first) * second)
}

/// `tanh(x)` and `exp(-2|x|)`.
#[inline(always)]
pub(super) fn tanh_and_decay<S: Simd, F: Element>(x: Lanes<S, F>) -> (Lanes<S, F>, Lanes<S, F>) {
    let (decay_m1, decay) = exp_m1_and_exp(x.abs() * -2.0);
    let size = decay_m1 / (x.splat(-2.0) - decay_m1);
    (size | x.sign_bit(), decay)
}

#[inline(always)]
pub(super) fn sinh_cosh<S: Simd, F: Element>(x: Lanes<S, F>) -> (Lanes<S, F>, Lanes<S, F>) {
    let (power, r) = reduce(x.abs());
    let square = r * r;
    let sinh_r = (square * r).mul_add(alternate_terms(square, &F::FORMAT.exp[1..]), r);
    let cosh_r_m1 = square * alternate_terms(square, F::FORMAT.exp);

    // The addition theorems, with 2^k taken out of sinh(k ln 2) and cosh(k ln 2). Past the cap,
    // 2^-2k no longer shows beside one.
    let capped = power.exponent.gt(30.0).select(30.0, power.exponent);
    let biased = capped.mul_add(-2.0, F::FORMAT.rounder() + F::FORMAT.bias - 1.0);
    let half_decay = biased << F::FORMAT.fraction_bits;
    let (sinh_k, cosh_k) = (x.splat(0.5) - half_decay, half_decay + 0.5);
    let sinh = cosh_k.mul_add(sinh_r, sinh_k.mul_add(cosh_r_m1, sinh_k));
    let cosh = cosh_k + sinh_k.mul_add(sinh_r, cosh_k * cosh_r_m1);
    (power.scale(sinh) | x.sign_bit(), power.scale(cosh))
}

/// `e^x`, close enough to be exact wherever the result is a float. Needs FMA.
#[inline(always)]
pub(super) fn exp_wide<S: Simd, F: Element>(x: Wide<S, F>) -> Lanes<S, F> {
    let [ln_2_high, ln_2_low] = F::FORMAT.ln_2;
    // Out of range, the low part may be huge or NaN.
    let low = x.high.abs().gt(F::FORMAT.exp_limit).select(0.0, x.low);
    let high = x.high.within(F::FORMAT.exp_limit);
    let power = PowerOfTwo::nearest(high, LOG2_E);
    let k = power.exponent;
    let r = Wide::sum(k.mul_add(-ln_2_high, high), k.mul_add(-ln_2_low, low));

    let linear = Wide::sum(high.splat(1.0), r.high);
    let errors = r.low.mul_add(linear.high, linear.low);
    let rest = (r.high * r.high).mul_add(r.high.polynomial(F::FORMAT.exp), errors);
    power.scale(linear.high + rest)
}

/// `2^k` and `r` such that `x = k ln 2 + r`.
#[inline(always)]
fn reduce<S: Simd, F: Element>(x: Lanes<S, F>) -> (PowerOfTwo<S, F>, Lanes<S, F>) {
    let [ln_2_high, ln_2_low] = F::FORMAT.ln_2;
    let x = x.within(F::FORMAT.exp_limit);
    let power = PowerOfTwo::nearest(x, LOG2_E);
    let k = power.exponent;
    (power, k.mul_add(-ln_2_low, k.mul_add(-ln_2_high, x)))
}

#[inline(always)]
fn exp_near_zero<S: Simd, F: Element>(r: Lanes<S, F>) -> Lanes<S, F> {
    r.polynomial(F::FORMAT.exp).mul_add(r, 1.0).mul_add(r, 1.0)
}

/// The polynomial in `square` that has every other one of the coefficients.
#[inline(always)]
fn alternate_terms<S: Simd, F: Element>(square: Lanes<S, F>, coefficients: &[f64]) -> Lanes<S, F> {
    let degree = (coefficients.len() - 1) / 2;
    let mut sum = square.splat(coefficients[2 * degree]);
    for power in (0..degree).rev() {
        sum = sum.mul_add(square, coefficients[2 * power]);
    }
    sum
}

/// `2^exponent`, which may lie outside the format's range.
#[derive(Clone, Copy)]
struct PowerOfTwo<S: Simd, F: Element> {
    exponent: Lanes<S, F>,
    /// Two normal floats with that product. Multiplying by one and then the other overflows and
    /// underflows as the true result does.
    factors: [Lanes<S, F>; 2],
}

impl<S: Simd, F: Element> PowerOfTwo<S, F> {
    /// The power whose exponent is the whole number nearest `x * unit`.
    #[inline(always)]
    fn nearest(x: Lanes<S, F>, unit: f64) -> Self {
        // The low bits of `biased` hold the sum of the two factors' exponent fields.
        let rounder = F::FORMAT.rounder() + 2.0 * F::FORMAT.bias;
        let biased = x.mul_add(unit, rounder);
        let half = biased >> 1;
        let places = F::FORMAT.fraction_bits;
        Self { exponent: biased - rounder, factors: [half << places, biased.sub_bits(half) << places] }
    }

    #[inline(always)]
    fn scale(self, x: Lanes<S, F>) -> Lanes<S, F> {
        x * self.factors[0] * self.factors[1]
    }
}
