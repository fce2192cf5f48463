//! The elementary functions on vectors, over the whole range of each float.
//!
//! A lane's result depends on that lane alone. The few branches only skip work that would change
//! nothing. Everything is `#[inline(always)]`, or it would lose its caller's instruction set.

mod exp;
mod log;
mod pow;
mod trig;
mod wide;

use fearless_simd::Simd;

use self::wide::Wide;
use super::lanes::{Element, Lanes, Mask};
use crate::rules::shared::Elementary;

/// Implements methods of one argument by the functions named.
macro_rules! forward {
    ($($name:ident -> $result:ty = $function:path;)*) => {$(
        #[inline(always)]
        fn $name(self) -> $result {
            $function(self)
        }
    )*};
}

impl<S: Simd, F: Element> Elementary for Lanes<S, F> {
    type Mask = Mask<S, F>;

    forward! {
        is_normal -> Mask<S, F> = Lanes::is_normal;
        abs -> Self = Lanes::abs;
        exp -> Self = exp::exp;
        exp2 -> Self = exp::exp2;
        exp_m1_and_exp -> (Self, Self) = exp::exp_m1_and_exp;
        ln -> Self = log::ln;
        ln_1p -> Self = log::ln_1p;
        log2 -> Self = log::log2;
        log10 -> Self = log::log10;
        sin_cos -> (Self, Self) = trig::sin_cos;
        sinh_cosh -> (Self, Self) = exp::sinh_cosh;
        tanh_and_decay -> (Self, Self) = exp::tanh_and_decay;
    }

    #[inline(always)]
    fn constant(self, value: f64) -> Self {
        self.splat(value)
    }

    #[inline(always)]
    fn equals(self, value: f64) -> Mask<S, F> {
        self.eq(value)
    }

    #[inline(always)]
    fn select(mask: Mask<S, F>, if_true: Self, if_false: Self) -> Self {
        mask.select(if_true, if_false)
    }

    #[inline(always)]
    fn or_powf(self, keep: Mask<S, F>, x: Self, y: Self) -> Self {
        if (!keep).any() { keep.select(self, outlined_powf(x, y)) } else { self }
    }

    #[inline(always)]
    fn powf_and_ln(self, y: Self) -> (Self, Self) {
        pow::powf_and_ln(self, y)
    }

    #[inline(always)]
    fn cosh_sinh(self) -> (Self, Self) {
        let (sinh, cosh) = exp::sinh_cosh(self);
        (cosh, sinh)
    }
}

/// Keeps a second copy of the power out of the hot loop.
#[cold]
#[inline(never)]
fn outlined_powf<S: Simd, F: Element>(x: Lanes<S, F>, y: Lanes<S, F>) -> Lanes<S, F> {
    x.simd().vectorize(
        #[inline(always)]
        || pow::powf_and_ln(x, y).0,
    )
}
