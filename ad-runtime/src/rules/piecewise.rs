//! Rules of the functions with kinks or jumps.
//!
//! At a kink the slope is the mean of the two sides, so that `max`, `min` and `abs` agree wherever
//! they add up to something smooth. At a jump it is that of the piece which the value lies on.

use crate::scalar::Scalar;
use crate::simd::algebraic;

/// `|x|`. Its slope is zero at zero.
#[inline(always)]
pub fn abs<F: Scalar>(x: F) -> (F, [F; 1]) {
    algebraic::abs(x)
}

/// `|x|` with the sign of `sign`. Its slope is zero at zero.
#[inline(always)]
pub fn copysign<F: Scalar>(x: F, sign: F) -> (F, [F; 2]) {
    let (_, [slope]) = abs(x);
    (x.copysign(sign), [slope * F::one().copysign(sign), F::ZERO])
}

/// The greater of `x` and `y`. A tie is shared evenly, and a NaN gets no share.
#[inline(always)]
pub fn max<F: Scalar>(x: F, y: F) -> (F, [F; 2]) {
    algebraic::max(x, y)
}

/// The lesser of `x` and `y`. A tie is shared evenly, and a NaN gets no share.
#[inline(always)]
pub fn min<F: Scalar>(x: F, y: F) -> (F, [F; 2]) {
    algebraic::min(x, y)
}

/// `x` kept within `low..=high`, with the partials of `x.max(low).min(high)`.
///
/// # Panics
///
/// If `low > high` or either is NaN.
#[inline(always)]
pub fn clamp<F: Scalar>(x: F, low: F, high: F) -> (F, [F; 3]) {
    let value = x.clamp(low, high);
    let (raised, [of_x, of_low]) = max(x, low);
    let (_, [of_raised, of_high]) = min(raised, high);
    // Unlike `max`, `clamp` returns a NaN operand, so the bounds play no part then.
    let partials =
        if x.is_nan() { [F::one(), F::ZERO, F::ZERO] } else { [of_x * of_raised, of_low * of_raised, of_high] };
    (value, partials)
}

/// The positive difference, with the partials of `(x - y).max(0.0)`.
#[inline(always)]
pub fn abs_sub<F: Scalar>(x: F, y: F) -> (F, [F; 2]) {
    let share = algebraic::share(x, x > y, x == y);
    (x.abs_sub(y), [share, -share])
}

/// The fractional part. Its slope is one, at whole numbers too.
#[inline(always)]
pub fn fract<F: Scalar>(x: F) -> (F, [F; 1]) {
    (x.fract(), [F::one()])
}

/// `x % y`.
#[inline(always)]
pub fn rem<F: Scalar>(x: F, y: F) -> (F, [F; 2]) {
    remainder(x, y, x % y)
}

/// The least non-negative remainder of `x / y`.
#[inline(always)]
pub fn rem_euclid<F: Scalar>(x: F, y: F) -> (F, [F; 2]) {
    remainder(x, y, x.rem_euclid(y))
}

/// The next float above `x`, which stands for `x` plus a constant.
#[inline(always)]
pub fn next_up<F: Scalar>(x: F) -> (F, [F; 1]) {
    (x.next_up(), [F::one()])
}

/// The next float below `x`, which stands for `x` minus a constant.
#[inline(always)]
pub fn next_down<F: Scalar>(x: F) -> (F, [F; 1]) {
    (x.next_down(), [F::one()])
}

/// The rule of `value = x - quotient * y` for a whole quotient.
#[inline(always)]
fn remainder<F: Scalar>(x: F, y: F, value: F) -> (F, [F; 2]) {
    // Truncating `x / y` can land on the wrong piece: 1 / 0.1 rounds to 10, yet 0.1 fits 9 times.
    let quotient = ((x - value) / y).round();
    (value, [F::one(), -quotient])
}
