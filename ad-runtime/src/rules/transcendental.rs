//! Rules of the exponentials, logarithms, and circular and hyperbolic functions.

use super::shared;
use crate::scalar::Scalar;

/// Offers the one-argument rules of [`shared`] on plain floats.
macro_rules! from_shared {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $name<F: Scalar>(x: F) -> (F, [F; 1]) {
            shared::$name(x)
        }
    )*};
}

from_shared! {
    /// `e^x`.
    exp,
    /// `2^x`.
    exp2,
    /// `e^x - 1`.
    exp_m1,
    /// The natural logarithm.
    ln,
    /// `ln(1 + x)`.
    ln_1p,
    /// The logarithm to base 2.
    log2,
    /// The logarithm to base 10.
    log10,
    /// The sine.
    sin,
    /// The cosine.
    cos,
    /// The hyperbolic sine.
    sinh,
    /// The hyperbolic cosine.
    cosh,
    /// The hyperbolic tangent.
    tanh,
}

/// `x^y`. The partial in `x` is that of [`powf_base`]. The partial in `y` is zero where the value
/// is, and otherwise NaN for a negative base.
#[inline(always)]
pub fn powf<F: Scalar>(x: F, y: F) -> (F, [F; 2]) {
    shared::powf(x, y)
}

/// `x^y` for a passive `y`. With `y = 0` the slope is zero everywhere.
#[inline(always)]
pub fn powf_base<F: Scalar>(x: F, y: F) -> (F, [F; 1]) {
    shared::powf_base(x, y)
}

/// The logarithm of `x` to `base`.
#[inline(always)]
pub fn log<F: Scalar>(x: F, base: F) -> (F, [F; 2]) {
    let value = x.log(base);
    let scale = base.ln().recip();
    (value, [scale / x, -value * scale / base])
}

/// The tangent.
#[inline(always)]
pub fn tan<F: Scalar>(x: F) -> (F, [F; 1]) {
    let value = x.tan();
    (value, [F::one() + value * value])
}

/// The inverse sine. Its slope is `+∞` at ±1.
#[inline(always)]
pub fn asin<F: Scalar>(x: F) -> (F, [F; 1]) {
    (x.asin(), [one_minus_square(x).sqrt().recip()])
}

/// The inverse cosine. Its slope is `-∞` at ±1.
#[inline(always)]
pub fn acos<F: Scalar>(x: F) -> (F, [F; 1]) {
    (x.acos(), [-one_minus_square(x).sqrt().recip()])
}

/// The inverse tangent.
#[inline(always)]
pub fn atan<F: Scalar>(x: F) -> (F, [F; 1]) {
    (x.atan(), [(F::one() + x * x).recip()])
}

/// `y.atan2(x)`, the angle of the point `(x, y)`. Both partials are zero at the origin.
#[inline(always)]
pub fn atan2<F: Scalar>(y: F, x: F) -> (F, [F; 2]) {
    // Dividing by the larger coordinate keeps the squares in range.
    let scale = x.abs().max(y.abs());
    let (across, up) = (x / scale, y / scale);
    let square = across * across + up * up;
    let partials = if (scale == F::ZERO) | scale.is_infinite() {
        [F::ZERO; 2]
    } else {
        [across / square / scale, -up / square / scale]
    };
    (y.atan2(x), partials)
}

/// The inverse hyperbolic sine.
#[inline(always)]
pub fn asinh<F: Scalar>(x: F) -> (F, [F; 1]) {
    (x.asinh(), [shared::hypot_with_one(x).recip()])
}

/// The inverse hyperbolic cosine. Its slope is `+∞` at 1.
#[inline(always)]
pub fn acosh<F: Scalar>(x: F) -> (F, [F; 1]) {
    // Two roots, because the product under one would overflow.
    let root = (x - F::one()).sqrt() * (x + F::one()).sqrt();
    (x.acosh(), [root.recip()])
}

/// The inverse hyperbolic tangent. Its slope is `+∞` at ±1.
#[inline(always)]
pub fn atanh<F: Scalar>(x: F) -> (F, [F; 1]) {
    (x.atanh(), [one_minus_square(x).recip()])
}

/// `1 - x²`, without cancellation near ±1.
#[inline(always)]
fn one_minus_square<F: Scalar>(x: F) -> F {
    (F::one() - x) * (F::one() + x)
}
