//! The second derivatives of each rule that has any. The others are linear, or linear in pieces.
//!
//! Each function takes the rule's arguments and then what the rule returned, so that no math kernel
//! runs twice, and serves vectors of floats too. Entry `[i][j]` of its result is the derivative of
//! partial `i` in argument `j`.
//!
//! ```
//! use ad_runtime::rules::{self, curvature};
//!
//! assert_eq!(curvature::powi(3.0, 3, rules::powi(3.0, 3)), [[18.0]]);
//! ```

use std::f64::consts::{LN_2, LN_10};

use crate::simd::algebraic::Algebraic;

#[inline(always)]
fn twice<F: Algebraic>(x: F) -> F {
    x + x
}

/// A product in which a zero on either side gives zero.
#[inline(always)]
fn scaled<F: Algebraic>(a: F, b: F) -> F {
    let zero = a.constant(0.0);
    F::select(a.ne(zero) & b.ne(zero), a * b, zero)
}

macro_rules! of_one_argument {
    ($($name:ident: |$x:pat_param, $value:pat_param, $slope:pat_param| $curvature:expr;)*) => {$(
        #[doc = concat!("For [`super::", stringify!($name), "`].")]
        #[inline(always)]
        pub fn $name<F: Algebraic>($x: F, ($value, [$slope]): (F, [F; 1])) -> [[F; 1]; 1] {
            [[$curvature]]
        }
    )*};
}

of_one_argument! {
    recip: |_, value, slope| -twice(value) * slope;
    sqrt: |_, _, slope| -twice(slope) * slope * slope;
    cbrt: |_, value, slope| -twice(slope) / value * slope;
    exp: |_, value, _| value;
    exp2: |_, _, slope| slope * slope.constant(LN_2);
    exp_m1: |_, _, slope| slope;
    ln: |_, _, slope| -slope * slope;
    ln_1p: |_, _, slope| -slope * slope;
    log2: |_, _, slope| slope.constant(-LN_2) * slope * slope;
    log10: |_, _, slope| slope.constant(-LN_10) * slope * slope;
    sin: |_, value, _| -value;
    cos: |_, value, _| -value;
    tan: |_, value, slope| twice(value) * slope;
    sinh: |_, value, _| value;
    cosh: |_, value, _| value;
    tanh: |_, value, slope| -twice(value) * slope;
    asin: |x, _, slope| x * slope * slope * slope;
    acos: |x, _, slope| x * slope * slope * slope;
    atan: |x, _, slope| scaled(x, slope) * -twice(slope);
    asinh: |x, _, slope| scaled(x, slope) * -slope * slope;
    acosh: |x, _, slope| scaled(x, slope) * -slope * slope;
    atanh: |x, _, slope| twice(x) * slope * slope;
}

/// For [`super::mul`].
#[inline(always)]
pub fn mul<F: Algebraic>(x: F, _: F, _: (F, [F; 2])) -> [[F; 2]; 2] {
    let (zero, one) = (x.constant(0.0), x.constant(1.0));
    [[zero, one], [one, zero]]
}

/// For [`super::mul_add`].
#[inline(always)]
pub fn mul_add<F: Algebraic>(x: F, _: F, _: F, _: (F, [F; 3])) -> [[F; 3]; 3] {
    let (zero, one) = (x.constant(0.0), x.constant(1.0));
    [[zero, one, zero], [one, zero, zero], [zero; 3]]
}

/// For [`super::div`].
#[inline(always)]
pub fn div<F: Algebraic>(_: F, _: F, (_, [reciprocal, in_divisor]): (F, [F; 2])) -> [[F; 2]; 2] {
    let mixed = -reciprocal * reciprocal;
    [[mixed.constant(0.0), mixed], [mixed, -twice(in_divisor) * reciprocal]]
}

/// For [`super::powi`].
#[inline(always)]
pub fn powi<F: Algebraic>(x: F, n: i32, (value, _): (F, [F; 1])) -> [[F; 1]; 1] {
    let lowered = match n {
        0 | 1 => x.constant(0.0),
        _ => n.checked_sub(2).map_or_else(|| value / x / x, |n| x.powi(n)),
    };
    [[x.constant(f64::from(n) * (f64::from(n) - 1.0)) * lowered]]
}

/// For [`super::powf_base`].
#[inline(always)]
pub fn powf_base<F: Algebraic>(x: F, y: F, (_, [slope]): (F, [F; 1])) -> [[F; 1]; 1] {
    let (zero, one, two) = (x.constant(0.0), x.constant(1.0), x.constant(2.0));
    // The quotient has no value at zero, where the power `y - 2` is 0, 1 or infinite.
    let at_zero = F::select(two.lt(y), zero, x.constant(f64::INFINITY));
    let lowered = F::select(x.eq(zero), scaled(y, at_zero), slope / x);
    [[F::select(y.eq(two), two, scaled(y - one, lowered))]]
}

/// For [`super::powf`].
#[inline(always)]
pub fn powf<F: Algebraic>(x: F, y: F, (value, [in_base, in_exponent]): (F, [F; 2])) -> [[F; 2]; 2] {
    let (zero, [[twice_in_base]]) = (x.constant(0.0), powf_base(x, y, (value, [in_base])));
    let at_zero = F::select(x.constant(1.0).lt(y), zero, x.constant(f64::NEG_INFINITY));
    let mixed = F::select(x.eq(zero), at_zero, (value + y * in_exponent) / x);
    let ln = F::select(value.eq(zero), zero, in_exponent / value);
    [[twice_in_base, mixed], [mixed, in_exponent * ln]]
}

/// For [`super::log`].
#[inline(always)]
pub fn log<F: Algebraic>(x: F, base: F, (_, [in_x, in_base]): (F, [F; 2])) -> [[F; 2]; 2] {
    // The slope of `ln(ln(base))`.
    let rate = in_x * x / base;
    [[-in_x / x, -in_x * rate], [-in_x * rate, -in_base * (twice(rate) + x.constant(1.0) / base)]]
}

/// For [`super::hypot`]. All are zero at the origin.
#[inline(always)]
pub fn hypot<F: Algebraic>(_: F, _: F, (value, [in_x, in_y]): (F, [F; 2])) -> [[F; 2]; 2] {
    let length = F::select(value.eq(value.constant(0.0)), value.constant(1.0), value);
    let (across, up) = (in_x / length, in_y / length);
    [[in_y * up, -in_x * up], [-in_x * up, in_x * across]]
}

/// For [`super::atan2`]. All are zero at the origin.
#[inline(always)]
pub fn atan2<F: Algebraic>(_: F, _: F, (_, [in_y, in_x]): (F, [F; 2])) -> [[F; 2]; 2] {
    let (own, mixed) = (twice(in_y) * in_x, (in_x - in_y) * (in_x + in_y));
    [[own, mixed], [mixed, -own]]
}
