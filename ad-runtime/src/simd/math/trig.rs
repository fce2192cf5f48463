//! Sine and cosine, both from `|x| = k π/2 + r` with a whole `k` and a small `r`.

use std::f64::consts::FRAC_2_PI;

use fearless_simd::Simd;

use crate::scalar::Scalar;
use crate::simd::lanes::{Element, Lanes};

#[inline(always)]
pub(super) fn sin_cos<S: Simd, F: Element>(x: Lanes<S, F>) -> (Lanes<S, F>, Lanes<S, F>) {
    let quarter_turn = if x.has_fma() { &F::FORMAT.fused_quarter_turn } else { &F::FORMAT.plain_quarter_turn };
    let size = x.abs();
    let rounded = size.mul_add(FRAC_2_PI, F::FORMAT.rounder());
    let k = rounded - F::FORMAT.rounder();
    let mut r = size;
    for &part in quarter_turn.parts {
        r = k.mul_add(-part, r);
    }

    let square = r * r;
    let sin_r = (square * r).mul_add(square.polynomial(F::FORMAT.sin), r);
    let cos_r = square.polynomial(F::FORMAT.cos).mul_add(square, -0.5).mul_add(square, 1.0);

    // The last two bits of k give the quadrant. Each is moved to the place of the sign.
    let sign_place = 8 * size_of::<F>() as u32 - 1;
    let (odd, lower_half) = (rounded << sign_place, rounded << (sign_place - 1));
    let swap = odd.is_sign_negative();
    let sin = swap.select(cos_r, sin_r) ^ (lower_half ^ x).sign_bit();
    let cos = swap.select(sin_r, cos_r) ^ (lower_half ^ odd).sign_bit();

    if size.gt(quarter_turn.limit).any() {
        let (mut sin, mut cos) = (sin.to_array(), cos.to_array());
        redo_beyond(quarter_turn.limit, &x.to_array(), &mut sin, &mut cos);
        return (Lanes::load(x.simd(), &sin), Lanes::load(x.simd(), &cos));
    }
    (sin, cos)
}

/// Takes the results for huge angles from the math library, which reduces them exactly.
#[cold]
#[inline(never)]
fn redo_beyond<F: Scalar>(limit: f64, x: &[F], sin: &mut [F], cos: &mut [F]) {
    for (i, angle) in x.iter().enumerate() {
        if angle.abs() > F::from_f64(limit) {
            (sin[i], cos[i]) = angle.sin_cos();
        }
    }
}
