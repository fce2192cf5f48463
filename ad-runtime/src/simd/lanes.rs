//! The vector type that the math functions compute with.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Shl, Shr, Sub};

use fearless_simd::prelude::*;

use super::format::{DOUBLE, Format, SINGLE};
use super::level;
use crate::scalar::Scalar;

/// How many hardware vectors advance together. A polynomial is one long chain of dependent
/// instructions, so a single vector leaves the arithmetic units idle. Debug builds would gain only
/// compile time from more, and the results are the same.
const WAYS: usize = if cfg!(debug_assertions) { 1 } else { 4 };

/// The most floats that any [`Lanes`] holds.
pub(super) const MAX_LEN: usize = 16 * WAYS;

/// A float that vectors can hold.
pub(super) trait Element: Scalar + SimdFloatElement {
    const FORMAT: &'static Format;
}

impl Element for f64 {
    const FORMAT: &'static Format = &DOUBLE;
}

impl Element for f32 {
    const FORMAT: &'static Format = &SINGLE;
}

type Native<S, F> = <F as SimdFloatElement>::Native<S>;

/// A few vectors of floats at the level `S`. The bitwise operators act on their representation.
#[derive(Clone, Copy)]
pub(super) struct Lanes<S: Simd, F: Element>([Native<S, F>; WAYS]);

/// One truth value for each float of a [`Lanes`].
#[derive(Clone, Copy)]
pub(super) struct Mask<S: Simd, F: Element>([<Native<S, F> as SimdBase<S>>::Mask; WAYS]);

/// The array of `$result` for each way. A closure could be left out of line, where it would lose
/// the caller's instruction set.
#[cfg(not(debug_assertions))]
macro_rules! each {
    ($way:ident => $result:expr) => {
        [
            {
                let $way = 0;
                $result
            },
            {
                let $way = 1;
                $result
            },
            {
                let $way = 2;
                $result
            },
            {
                let $way = 3;
                $result
            },
        ]
    };
}

#[cfg(debug_assertions)]
macro_rules! each {
    ($way:ident => $result:expr) => {
        [{
            let $way = 0;
            $result
        }]
    };
}

impl<S: Simd, F: Element> Lanes<S, F> {
    pub const LEN: usize = WAYS * Native::<S, F>::LEN;

    /// The first [`Self::LEN`] floats.
    #[inline(always)]
    pub fn load(simd: S, floats: &[F]) -> Self {
        let len = Native::<S, F>::LEN;
        Self(each!(i => SimdBase::from_slice(simd, &floats[i * len..][..len])))
    }

    /// Overwrites the first [`Self::LEN`] floats.
    #[inline(always)]
    pub fn store(self, floats: &mut [F]) {
        let len = Native::<S, F>::LEN;
        each!(i => self.0[i].store_slice(&mut floats[i * len..][..len]));
    }

    /// The floats, followed by zeros.
    #[inline(always)]
    pub fn to_array(self) -> [F; MAX_LEN] {
        let mut floats = [F::ZERO; MAX_LEN];
        self.store(&mut floats);
        floats
    }

    #[inline(always)]
    pub fn simd(self) -> S {
        self.0[0].token()
    }

    #[inline(always)]
    pub fn has_fma(self) -> bool {
        level::has_fma(self.simd())
    }

    /// `value` in every lane.
    #[inline(always)]
    pub fn splat(self, value: f64) -> Self {
        Self([SimdBase::splat(self.simd(), F::from_f64(value)); WAYS])
    }

    /// `self * factor + term`, rounded once if the level [has FMA](Self::has_fma).
    #[inline(always)]
    pub fn mul_add(self, factor: impl Operand<Self>, term: impl Operand<Self>) -> Self {
        let (factor, term) = (factor.like(self), term.like(self));
        Self(each!(i => self.0[i].mul_add(factor.0[i], term.0[i])))
    }

    /// The polynomial with these coefficients, constant term first.
    #[inline(always)]
    pub fn polynomial(self, coefficients: &[f64]) -> Self {
        let degree = coefficients.len() - 1;
        let mut sum = self.splat(coefficients[degree]);
        for &coefficient in coefficients[..degree].iter().rev() {
            sum = sum.mul_add(self, coefficient);
        }
        sum
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        Self(each!(i => self.0[i].abs()))
    }

    #[inline(always)]
    pub fn floor(self) -> Self {
        Self(each!(i => self.0[i].floor()))
    }

    /// A zero with the sign of `self`.
    #[inline(always)]
    pub fn sign_bit(self) -> Self {
        self & -0.0
    }

    /// Clamps to `-limit..=limit`, keeping NaN.
    #[inline(always)]
    pub fn within(self, limit: f64) -> Self {
        // The order matters: given a NaN, x86 returns the second operand and NEON the NaN.
        let (low, high) = (self.splat(-limit), self.splat(limit));
        Self(each!(i => low.0[i].max(high.0[i].min(self.0[i]))))
    }

    /// The wrapping sum of the representations.
    #[inline(always)]
    pub fn add_bits(self, other: impl Operand<Self>) -> Self {
        let other = other.like(self);
        Self(each!(i => SimdFloat::from_bits(self.0[i].to_bits() + other.0[i].to_bits())))
    }

    /// The wrapping difference of the representations.
    #[inline(always)]
    pub fn sub_bits(self, other: impl Operand<Self>) -> Self {
        let other = other.like(self);
        Self(each!(i => SimdFloat::from_bits(self.0[i].to_bits() - other.0[i].to_bits())))
    }

    #[inline(always)]
    pub fn is_normal(self) -> Mask<S, F> {
        Mask(each!(i => self.0[i].is_normal()))
    }

    #[inline(always)]
    pub fn is_sign_negative(self) -> Mask<S, F> {
        Mask(each!(i => self.0[i].is_sign_negative()))
    }
}

/// A vector, or a constant that stands for one.
pub(super) trait Operand<L> {
    fn like(self, model: L) -> L;
}

impl<S: Simd, F: Element> Operand<Self> for Lanes<S, F> {
    #[inline(always)]
    fn like(self, _: Self) -> Self {
        self
    }
}

impl<S: Simd, F: Element> Operand<Lanes<S, F>> for f64 {
    #[inline(always)]
    fn like(self, model: Lanes<S, F>) -> Lanes<S, F> {
        model.splat(self)
    }
}

macro_rules! comparisons {
    ($($name:ident: $native:ident),*) => {
        impl<S: Simd, F: Element> Lanes<S, F> {$(
            #[inline(always)]
            pub fn $name(self, other: impl Operand<Self>) -> Mask<S, F> {
                let other = other.like(self);
                Mask(each!(i => self.0[i].$native(other.0[i])))
            }
        )*}
    };
}
comparisons!(eq: simd_eq, lt: simd_lt, gt: simd_gt);

macro_rules! operators {
    ($($operator:ident $name:ident |$a:ident, $b:ident| $result:expr;)*) => {$(
        impl<S: Simd, F: Element, R: Operand<Self>> $operator<R> for Lanes<S, F> {
            type Output = Self;

            #[inline(always)]
            fn $name(self, other: R) -> Self {
                let other = other.like(self);
                Self(each!(i => {
                    let ($a, $b) = (self.0[i], other.0[i]);
                    $result
                }))
            }
        }
    )*};
}
operators! {
    Add add |a, b| a + b;
    Sub sub |a, b| a - b;
    Mul mul |a, b| a * b;
    Div div |a, b| a / b;
    BitAnd bitand |a, b| SimdFloat::from_bits(a.to_bits() & b.to_bits());
    BitOr bitor |a, b| SimdFloat::from_bits(a.to_bits() | b.to_bits());
    BitXor bitxor |a, b| SimdFloat::from_bits(a.to_bits() ^ b.to_bits());
}

impl<S: Simd, F: Element> Neg for Lanes<S, F> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self(each!(i => -self.0[i]))
    }
}

impl<S: Simd, F: Element> Shl<u32> for Lanes<S, F> {
    type Output = Self;

    #[inline(always)]
    fn shl(self, places: u32) -> Self {
        Self(each!(i => SimdFloat::from_bits(self.0[i].to_bits() << places)))
    }
}

impl<S: Simd, F: Element> Shr<u32> for Lanes<S, F> {
    type Output = Self;

    #[inline(always)]
    fn shr(self, places: u32) -> Self {
        Self(each!(i => SimdFloat::from_bits(self.0[i].to_bits() >> places)))
    }
}

impl<S: Simd, F: Element> Mask<S, F> {
    #[inline(always)]
    pub fn select(self, if_true: impl Operand<Lanes<S, F>>, if_false: Lanes<S, F>) -> Lanes<S, F> {
        let if_true = if_true.like(if_false);
        Lanes(each!(i => self.0[i].select(if_true.0[i], if_false.0[i])))
    }

    #[inline(always)]
    pub fn any(self) -> bool {
        let mut any = self.0[0];
        each!(i => any |= self.0[i]);
        any.any_true()
    }
}

impl<S: Simd, F: Element> BitAnd for Mask<S, F> {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        Self(each!(i => self.0[i] & other.0[i]))
    }
}

impl<S: Simd, F: Element> BitOr for Mask<S, F> {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(each!(i => self.0[i] | other.0[i]))
    }
}

impl<S: Simd, F: Element> Not for Mask<S, F> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        Self(each!(i => !self.0[i]))
    }
}
