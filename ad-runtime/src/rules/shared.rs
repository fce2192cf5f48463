//! The rules that serve both plain floats and the vectors of the block kernels.

use std::f64::consts::{LN_2, LOG2_E, LOG10_E};
use std::ops::{Add, BitOr, Div, Mul, Neg};

use crate::scalar::Scalar;

/// What the shared rules need of a float, or of a vector of floats.
///
/// Functions come in pairs where computing them together saves work.
pub(crate) trait Elementary:
    Copy + Add<Output = Self> + Mul<Output = Self> + Div<Output = Self> + Neg<Output = Self>
{
    /// One truth value for each float.
    type Mask: Copy + BitOr<Output = Self::Mask>;

    /// `value` in every lane. A vector takes from `self` the proof that its instructions exist.
    fn constant(self, value: f64) -> Self;
    fn equals(self, value: f64) -> Self::Mask;
    fn is_normal(self) -> Self::Mask;
    fn select(mask: Self::Mask, if_true: Self, if_false: Self) -> Self;
    /// `x^y` where `keep` is false and `self` elsewhere, at no cost if it is true throughout.
    fn or_powf(self, keep: Self::Mask, x: Self, y: Self) -> Self;

    fn abs(self) -> Self;
    fn exp(self) -> Self;
    fn exp2(self) -> Self;
    fn exp_m1_and_exp(self) -> (Self, Self);
    fn ln(self) -> Self;
    fn ln_1p(self) -> Self;
    fn log2(self) -> Self;
    fn log10(self) -> Self;
    fn powf_and_ln(self, y: Self) -> (Self, Self);
    fn sin_cos(self) -> (Self, Self);
    fn sinh_cosh(self) -> (Self, Self);
    fn cosh_sinh(self) -> (Self, Self);
    /// `tanh(x)` and `exp(-2|x|)`.
    fn tanh_and_decay(self) -> (Self, Self);
}

#[inline(always)]
pub(crate) fn exp<E: Elementary>(x: E) -> (E, [E; 1]) {
    let value = x.exp();
    (value, [value])
}

#[inline(always)]
pub(crate) fn exp2<E: Elementary>(x: E) -> (E, [E; 1]) {
    let value = x.exp2();
    (value, [value * x.constant(LN_2)])
}

#[inline(always)]
pub(crate) fn exp_m1<E: Elementary>(x: E) -> (E, [E; 1]) {
    let (value, exp) = x.exp_m1_and_exp();
    (value, [exp])
}

#[inline(always)]
pub(crate) fn ln<E: Elementary>(x: E) -> (E, [E; 1]) {
    (x.ln(), [x.constant(1.0) / x])
}

#[inline(always)]
pub(crate) fn ln_1p<E: Elementary>(x: E) -> (E, [E; 1]) {
    let one = x.constant(1.0);
    (x.ln_1p(), [one / (one + x)])
}

#[inline(always)]
pub(crate) fn log2<E: Elementary>(x: E) -> (E, [E; 1]) {
    (x.log2(), [x.constant(LOG2_E) / x])
}

#[inline(always)]
pub(crate) fn log10<E: Elementary>(x: E) -> (E, [E; 1]) {
    (x.log10(), [x.constant(LOG10_E) / x])
}

#[inline(always)]
pub(crate) fn sin<E: Elementary>(x: E) -> (E, [E; 1]) {
    let (sin, cos) = x.sin_cos();
    (sin, [cos])
}

#[inline(always)]
pub(crate) fn cos<E: Elementary>(x: E) -> (E, [E; 1]) {
    let (sin, cos) = x.sin_cos();
    (cos, [-sin])
}

#[inline(always)]
pub(crate) fn sinh<E: Elementary>(x: E) -> (E, [E; 1]) {
    let (sinh, cosh) = x.sinh_cosh();
    (sinh, [cosh])
}

#[inline(always)]
pub(crate) fn cosh<E: Elementary>(x: E) -> (E, [E; 1]) {
    let (cosh, sinh) = x.cosh_sinh();
    (cosh, [sinh])
}

#[inline(always)]
pub(crate) fn tanh<E: Elementary>(x: E) -> (E, [E; 1]) {
    // 1 - tanh² cancels in the tails. Its small factor is 1 - |tanh| = exp(-2|x|) (1 + |tanh|).
    let (value, decay) = x.tanh_and_decay();
    let large_factor = x.constant(1.0) + value.abs();
    (value, [large_factor * large_factor * decay])
}

#[inline(always)]
pub(crate) fn powf_base<E: Elementary>(x: E, y: E) -> (E, [E; 1]) {
    let (value, [in_base, _]) = powf(x, y);
    (value, [in_base])
}

#[inline(always)]
pub(crate) fn powf<E: Elementary>(x: E, y: E) -> (E, [E; 2]) {
    let (value, ln) = x.powf_and_ln(y);
    let zero = x.constant(0.0);

    // x^(y-1) is a quotient unless x^y has left the normal range. A square is singled out so that
    // its slope is exact, and folds to `2 * x` when `y` is a constant.
    let is_square = y.equals(2.0);
    let lowered = E::select(is_square, x, value / x);
    let lowered = lowered.or_powf(is_square | value.is_normal(), x, y + x.constant(-1.0));

    let in_base = E::select(y.equals(0.0) | lowered.equals(0.0), zero, y * lowered);
    let in_exponent = E::select(value.equals(0.0), zero, value * ln);
    (value, [in_base, in_exponent])
}

/// `sqrt(1 + x²)`, without overflow.
#[inline(always)]
pub(crate) fn hypot_with_one<F: Scalar>(x: F) -> F {
    let root = (F::one() + x * x).sqrt();
    if root.is_infinite() { x.abs() } else { root }
}

macro_rules! from_std {
    ($($name:ident),*) => {$(
        #[inline(always)]
        fn $name(self) -> F {
            F::$name(self)
        }
    )*};
}

impl<F: Scalar> Elementary for F {
    type Mask = bool;

    from_std!(abs, exp, exp2, ln, ln_1p, log2, log10);

    #[inline(always)]
    fn constant(self, value: f64) -> F {
        F::from_f64(value)
    }

    #[inline(always)]
    fn equals(self, value: f64) -> bool {
        self == F::from_f64(value)
    }

    #[inline(always)]
    fn is_normal(self) -> bool {
        F::is_normal(self)
    }

    #[inline(always)]
    fn select(mask: bool, if_true: F, if_false: F) -> F {
        if mask { if_true } else { if_false }
    }

    #[inline(always)]
    fn or_powf(self, keep: bool, x: F, y: F) -> F {
        if keep { self } else { x.powf(y) }
    }

    #[inline(always)]
    fn exp_m1_and_exp(self) -> (F, F) {
        let exp_m1 = self.exp_m1();
        if self > F::from_f64(-0.5) { (exp_m1, exp_m1 + F::one()) } else { (exp_m1, self.exp()) }
    }

    #[inline(always)]
    fn powf_and_ln(self, y: F) -> (F, F) {
        (self.powf(y), self.ln())
    }

    #[inline(always)]
    fn sin_cos(self) -> (F, F) {
        (self.sin(), self.cos())
    }

    #[inline(always)]
    fn sinh_cosh(self) -> (F, F) {
        let sinh = self.sinh();
        (sinh, hypot_with_one(sinh))
    }

    #[inline(always)]
    fn cosh_sinh(self) -> (F, F) {
        (self.cosh(), self.sinh())
    }

    #[inline(always)]
    fn tanh_and_decay(self) -> (F, F) {
        (self.tanh(), (F::from_f64(-2.0) * self.abs()).exp())
    }
}
