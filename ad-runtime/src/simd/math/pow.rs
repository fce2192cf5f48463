//! Powers, as `e^(y ln |x|)` with the exponent in twice the working precision.

use fearless_simd::Simd;

use super::{Wide, exp, log};
use crate::simd::lanes::{Element, Lanes};

/// `x^y` with the special values of C's `pow`, and `ln x`. Needs FMA.
#[inline(always)]
pub(super) fn powf_and_ln<S: Simd, F: Element>(x: Lanes<S, F>, y: Lanes<S, F>) -> (Lanes<S, F>, Lanes<S, F>) {
    let size = x.abs();
    let Wide { high, low } = log::ln_wide(size);
    let high = log::with_special_values(size, high);
    let power = exp::exp_wide(Wide { high, low }.times(y));
    // These hold even against an infinity or a NaN.
    let power = (y.eq(0.0) | size.eq(1.0)).select(1.0, power);

    // Most data has no negative base, and the rest of this function changes no other lane.
    if !x.is_sign_negative().any() {
        return (power, high);
    }
    let half = y * 0.5;
    let whole = y.floor().eq(y);
    let odd = whole & !half.floor().eq(half);
    let signed = odd.select(power | x.sign_bit(), power);
    let negative = x.lt(0.0);
    let complex = negative & x.gt(f64::NEG_INFINITY) & !whole;
    (complex.select(f64::NAN, signed), negative.select(f64::NAN, high))
}
