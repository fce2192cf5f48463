//! The rules that need no math library, for plain floats and for vectors of them alike.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

use crate::scalar::Scalar;

/// What the rules here need of a float, or of a vector of floats. Each method that `f64` has gives
/// the same bits as that one.
#[expect(missing_docs, reason = "the names are those of `f64` and of its operators")]
pub trait Algebraic:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self> + Neg<Output = Self>
{
    /// One truth value for each float.
    type Mask: Copy + BitAnd<Output = Self::Mask> + BitOr<Output = Self::Mask> + Not<Output = Self::Mask>;

    /// `value` in every lane. A vector takes from `self` the proof that its instructions exist.
    fn constant(self, value: f64) -> Self;
    fn select(mask: Self::Mask, if_true: Self, if_false: Self) -> Self;
    fn eq(self, other: Self) -> Self::Mask;
    fn ne(self, other: Self) -> Self::Mask;
    fn lt(self, other: Self) -> Self::Mask;
    fn le(self, other: Self) -> Self::Mask;

    fn abs(self) -> Self;
    fn copysign(self, sign: Self) -> Self;
    fn max(self, other: Self) -> Self;
    fn min(self, other: Self) -> Self;
    fn mul_add(self, factor: Self, term: Self) -> Self;
    fn powi(self, n: i32) -> Self;
    fn sqrt(self) -> Self;
    fn ceil(self) -> Self;
    fn floor(self) -> Self;
    fn round(self) -> Self;
    fn trunc(self) -> Self;

    /// `self * factor + term`, rounded once or twice.
    #[inline(always)]
    fn quick_mul_add(self, factor: Self, term: Self) -> Self {
        self * factor + term
    }
}

/// [`crate::rules::div`].
#[inline(always)]
pub fn div<A: Algebraic>(x: A, y: A) -> (A, [A; 2]) {
    let (value, reciprocal) = (x / y, x.constant(1.0) / y);
    (value, [reciprocal, -value * reciprocal])
}

/// [`crate::rules::recip`].
#[inline(always)]
pub fn recip<A: Algebraic>(x: A) -> (A, [A; 1]) {
    let value = x.constant(1.0) / x;
    (value, [-value * value])
}

/// [`crate::rules::sqrt`].
#[inline(always)]
pub fn sqrt<A: Algebraic>(x: A) -> (A, [A; 1]) {
    let value = x.sqrt();
    // The root of -0 is -0. A quotient by the root has the same reciprocal in its partials.
    (value, [x.constant(0.5) * (x.constant(1.0) / value).abs()])
}

/// [`crate::rules::powi`].
#[inline(always)]
pub fn powi<A: Algebraic>(x: A, n: i32) -> (A, [A; 1]) {
    let value = x.powi(n);
    let lowered = match n {
        0 => x.constant(0.0),
        i32::MIN => value / x,
        _ => x.powi(n - 1),
    };
    (value, [x.constant(n.into()) * lowered])
}

/// [`crate::rules::mul_add`].
#[inline(always)]
pub fn mul_add<A: Algebraic>(x: A, a: A, b: A) -> (A, [A; 3]) {
    (x.mul_add(a, b), [a, x, x.constant(1.0)])
}

/// [`crate::rules::abs`].
#[inline(always)]
pub fn abs<A: Algebraic>(x: A) -> (A, [A; 1]) {
    let zero = x.constant(0.0);
    let sign = A::select(x.eq(x), x.constant(1.0).copysign(x), x);
    (x.abs(), [A::select(x.eq(zero), zero, sign)])
}

/// [`crate::rules::max`].
#[inline(always)]
pub fn max<A: Algebraic>(x: A, y: A) -> (A, [A; 2]) {
    let share = share(x, y.lt(x) | y.ne(y), x.eq(y));
    (x.max(y), [share, x.constant(1.0) - share])
}

/// [`crate::rules::min`].
#[inline(always)]
pub fn min<A: Algebraic>(x: A, y: A) -> (A, [A; 2]) {
    let share = share(x, x.lt(y) | y.ne(y), x.eq(y));
    (x.min(y), [share, x.constant(1.0) - share])
}

/// How much of a derivative goes to one of two rivals.
#[inline(always)]
pub(crate) fn share<A: Algebraic>(like: A, wins: A::Mask, ties: A::Mask) -> A {
    A::select(wins, like.constant(1.0), A::select(ties, like.constant(0.5), like.constant(0.0)))
}

macro_rules! from_std {
    ($($name:ident($($other:ident),*))*; $($test:ident $operator:tt)*) => {
        $(
            #[inline(always)]
            fn $name(self, $($other: F),*) -> F {
                Scalar::$name(self, $($other),*)
            }
        )*
        $(
            #[inline(always)]
            fn $test(self, other: F) -> bool {
                self $operator other
            }
        )*
    };
}

impl<F: Scalar> Algebraic for F {
    type Mask = bool;

    from_std!(abs() copysign(sign) max(other) min(other) mul_add(factor, term) sqrt()
        ceil() floor() round() trunc(); eq == ne != lt < le <=);

    #[inline(always)]
    fn constant(self, value: f64) -> F {
        F::from_f64(value)
    }

    #[inline(always)]
    fn select(mask: bool, if_true: F, if_false: F) -> F {
        if mask { if_true } else { if_false }
    }

    #[inline(always)]
    fn powi(self, n: i32) -> F {
        Scalar::powi(self, n)
    }
}
