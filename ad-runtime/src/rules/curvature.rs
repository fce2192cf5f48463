//! The second derivatives of each rule that has any. The others are linear, or linear in pieces.
//!
//! Each function takes the rule's arguments and then what the rule returned, so that no math kernel
//! runs twice. Entry `[i][j]` of its result is the derivative of partial `i` in argument `j`.
//!
//! ```
//! use ad_runtime::rules::{self, curvature};
//!
//! assert_eq!(curvature::powi(3.0, 3, rules::powi(3.0, 3)), [[18.0]]);
//! ```

use crate::scalar::Scalar;

#[inline(always)]
fn twice<F: Scalar>(x: F) -> F {
    x + x
}

macro_rules! of_one_argument {
    ($($name:ident: |$x:pat_param, $value:pat_param, $slope:pat_param| $curvature:expr;)*) => {$(
        #[doc = concat!("For [`super::", stringify!($name), "`].")]
        #[inline(always)]
        pub fn $name<F: Scalar>($x: F, ($value, [$slope]): (F, [F; 1])) -> [[F; 1]; 1] {
            [[$curvature]]
        }
    )*};
}

of_one_argument! {
    recip: |_, value, slope| -twice(value) * slope;
    sqrt: |_, _, slope| -twice(slope) * slope * slope;
    cbrt: |_, value, slope| -twice(slope) / value * slope;
    exp: |_, value, _| value;
    exp2: |_, _, slope| slope * F::LN_2();
    exp_m1: |_, _, slope| slope;
    ln: |_, _, slope| -slope * slope;
    ln_1p: |_, _, slope| -slope * slope;
    log2: |_, _, slope| -F::LN_2() * slope * slope;
    log10: |_, _, slope| -F::LN_10() * slope * slope;
    sin: |_, value, _| -value;
    cos: |_, value, _| -value;
    tan: |_, value, slope| twice(value) * slope;
    sinh: |_, value, _| value;
    cosh: |_, value, _| value;
    tanh: |_, value, slope| -twice(value) * slope;
    asin: |x, _, slope| x * slope * slope * slope;
    acos: |x, _, slope| x * slope * slope * slope;
    atan: |x, _, slope| crate::second::scaled(x, slope) * -twice(slope);
    asinh: |x, _, slope| crate::second::scaled(x, slope) * -slope * slope;
    acosh: |x, _, slope| crate::second::scaled(x, slope) * -slope * slope;
    atanh: |x, _, slope| twice(x) * slope * slope;
}

/// For [`super::mul`].
#[inline(always)]
pub fn mul<F: Scalar>(_: F, _: F, _: (F, [F; 2])) -> [[F; 2]; 2] {
    [[F::ZERO, F::one()], [F::one(), F::ZERO]]
}

/// For [`super::mul_add`].
#[inline(always)]
pub fn mul_add<F: Scalar>(_: F, _: F, _: F, _: (F, [F; 3])) -> [[F; 3]; 3] {
    [[F::ZERO, F::one(), F::ZERO], [F::one(), F::ZERO, F::ZERO], [F::ZERO; 3]]
}

/// For [`super::div`].
#[inline(always)]
pub fn div<F: Scalar>(_: F, _: F, (_, [reciprocal, in_divisor]): (F, [F; 2])) -> [[F; 2]; 2] {
    let mixed = -reciprocal * reciprocal;
    [[F::ZERO, mixed], [mixed, -twice(in_divisor) * reciprocal]]
}

/// For [`super::powi`].
#[inline(always)]
pub fn powi<F: Scalar>(x: F, n: i32, (value, _): (F, [F; 1])) -> [[F; 1]; 1] {
    let lowered = match n {
        0 | 1 => F::ZERO,
        _ => n.checked_sub(2).map_or_else(|| value / x / x, |n| x.powi(n)),
    };
    [[F::from_f64(f64::from(n) * (f64::from(n) - 1.0)) * lowered]]
}

/// For [`super::powf_base`].
#[inline(always)]
pub fn powf_base<F: Scalar>(x: F, y: F, (_, [slope]): (F, [F; 1])) -> [[F; 1]; 1] {
    let (one, two) = (F::one(), twice(F::one()));
    // The quotient has no value at zero, where the power `y - 2` is 0, 1 or infinite.
    let at_zero = if y > two { F::ZERO } else { F::infinity() };
    let lowered = if x == F::ZERO { crate::second::scaled(y, at_zero) } else { slope / x };
    [[if y == two { two } else { crate::second::scaled(y - one, lowered) }]]
}

/// For [`super::powf`].
#[inline(always)]
pub fn powf<F: Scalar>(x: F, y: F, (value, [in_base, in_exponent]): (F, [F; 2])) -> [[F; 2]; 2] {
    let [[twice_in_base]] = powf_base(x, y, (value, [in_base]));
    let at_zero = if y > F::one() { F::ZERO } else { F::neg_infinity() };
    let mixed = if x == F::ZERO { at_zero } else { (value + y * in_exponent) / x };
    let ln = if value == F::ZERO { F::ZERO } else { in_exponent / value };
    [[twice_in_base, mixed], [mixed, in_exponent * ln]]
}

/// For [`super::log`].
#[inline(always)]
pub fn log<F: Scalar>(x: F, base: F, (_, [in_x, in_base]): (F, [F; 2])) -> [[F; 2]; 2] {
    // The slope of `ln(ln(base))`.
    let rate = in_x * x / base;
    [[-in_x / x, -in_x * rate], [-in_x * rate, -in_base * (twice(rate) + base.recip())]]
}

/// For [`super::hypot`]. All are zero at the origin.
#[inline(always)]
pub fn hypot<F: Scalar>(_: F, _: F, (value, [in_x, in_y]): (F, [F; 2])) -> [[F; 2]; 2] {
    let length = if value == F::ZERO { F::one() } else { value };
    let (across, up) = (in_x / length, in_y / length);
    [[in_y * up, -in_x * up], [-in_x * up, in_x * across]]
}

/// For [`super::atan2`]. All are zero at the origin.
#[inline(always)]
pub fn atan2<F: Scalar>(_: F, _: F, (_, [in_y, in_x]): (F, [F; 2])) -> [[F; 2]; 2] {
    let (own, mixed) = (twice(in_y) * in_x, (in_x - in_y) * (in_x + in_y));
    [[own, mixed], [mixed, -own]]
}
