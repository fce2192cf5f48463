//! Rules of the operators and of the other algebraic functions.

use crate::scalar::Scalar;
use crate::simd::algebraic;

/// `x + y`.
#[inline(always)]
pub fn add<F: Scalar>(x: F, y: F) -> (F, [F; 2]) {
    (x + y, [F::one(), F::one()])
}

/// `x - y`.
#[inline(always)]
pub fn sub<F: Scalar>(x: F, y: F) -> (F, [F; 2]) {
    (x - y, [F::one(), -F::one()])
}

/// `x * y`.
#[inline(always)]
pub fn mul<F: Scalar>(x: F, y: F) -> (F, [F; 2]) {
    (x * y, [y, x])
}

/// `x / y`. Both partials share `1 / y`, so neither is finite where that overflows.
#[inline(always)]
pub fn div<F: Scalar>(x: F, y: F) -> (F, [F; 2]) {
    algebraic::div(x, y)
}

/// `-x`.
#[inline(always)]
pub fn neg<F: Scalar>(x: F) -> (F, [F; 1]) {
    (-x, [-F::one()])
}

/// `x * a + b`, rounded once.
#[inline(always)]
pub fn mul_add<F: Scalar>(x: F, a: F, b: F) -> (F, [F; 3]) {
    algebraic::mul_add(x, a, b)
}

/// `(x + y) / 2`.
#[inline(always)]
pub fn midpoint<F: Scalar>(x: F, y: F) -> (F, [F; 2]) {
    (x.midpoint(y), [F::from_f64(0.5); 2])
}

/// `1 / x`.
#[inline(always)]
pub fn recip<F: Scalar>(x: F) -> (F, [F; 1]) {
    algebraic::recip(x)
}

/// The square root. Its slope is `+∞` at either zero.
#[inline(always)]
pub fn sqrt<F: Scalar>(x: F) -> (F, [F; 1]) {
    algebraic::sqrt(x)
}

/// The cube root. Its slope is `+∞` at zero.
#[inline(always)]
pub fn cbrt<F: Scalar>(x: F) -> (F, [F; 1]) {
    let value = x.cbrt();
    (value, [F::from_f64(1.0 / 3.0) / (value * value)])
}

/// `x` to a whole power. With `n = 0` the slope is zero everywhere.
#[inline(always)]
pub fn powi<F: Scalar>(x: F, n: i32) -> (F, [F; 1]) {
    algebraic::powi(x, n)
}

/// The length of `(x, y)`. Both partials are zero at the origin.
#[inline(always)]
pub fn hypot<F: Scalar>(x: F, y: F) -> (F, [F; 2]) {
    let value = x.hypot(y);
    let length = if value == F::ZERO { F::one() } else { value };
    (value, [x / length, y / length])
}

/// Radians to degrees.
#[inline(always)]
pub fn to_degrees<F: Scalar>(x: F) -> (F, [F; 1]) {
    (x.to_degrees(), [F::one().to_degrees()])
}

/// Degrees to radians.
#[inline(always)]
pub fn to_radians<F: Scalar>(x: F) -> (F, [F; 1]) {
    (x.to_radians(), [F::one().to_radians()])
}
