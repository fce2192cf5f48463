//! One hardware vector of floats, as generated kernels compute with it.
//!
//! Invariant: a [`Pack`] holds the token of its level, so that level's instructions exist.
#![allow(unsafe_code)]

use std::ops::{Add, Div, Mul, Neg, Sub};

use fearless_simd::prelude::*;

use super::algebraic::Algebraic;
use super::lanes::Element;
use crate::scalar::Scalar;

/// Some floats that one instruction works on. A single float is the shortest.
pub trait Vector: Algebraic {
    /// The type of each lane.
    type Float: Scalar;
    /// The number of lanes.
    const LEN: usize;

    /// `value` in every lane.
    fn splat(self, value: Self::Float) -> Self;
    /// The sum of the lanes.
    fn total(self) -> Self::Float;
    /// True in each lane whose bit is set.
    fn mask(self, bits: u64) -> Self::Mask;
    /// The opposite of [`Self::mask`].
    fn bits(mask: Self::Mask) -> u64;

    /// Whether any lane of either is NaN.
    fn has_nan(self, other: Self) -> bool;

    /// The floats at `from`: all that it holds, or `len` of them and then zeros.
    ///
    /// # Safety
    /// They must be readable, and `len` must be in `1..=LEN`.
    unsafe fn load(self, from: *const Self::Float, len: Option<usize>) -> Self;

    /// Writes all the lanes, or the first `len`.
    ///
    /// # Safety
    /// So many floats at `to` must be writable, and `len` must be in `1..=LEN`.
    unsafe fn store(self, to: *mut Self::Float, len: Option<usize>);
}

impl<F: Scalar> Vector for F {
    type Float = F;
    const LEN: usize = 1;

    #[inline(always)]
    fn splat(self, value: F) -> F {
        value
    }

    #[inline(always)]
    fn total(self) -> F {
        self
    }

    #[inline(always)]
    fn mask(self, bits: u64) -> bool {
        bits & 1 == 1
    }

    #[inline(always)]
    fn bits(mask: bool) -> u64 {
        mask.into()
    }

    #[inline(always)]
    fn has_nan(self, other: F) -> bool {
        self.is_nan() || other.is_nan()
    }

    #[inline(always)]
    unsafe fn load(self, from: *const F, _: Option<usize>) -> F {
        // SAFETY: the caller's.
        unsafe { *from }
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut F, _: Option<usize>) {
        // SAFETY: the caller's.
        unsafe { *to = self }
    }
}

type Native<S, F> = <F as SimdFloatElement>::Native<S>;

/// A vector of the level `S`.
#[derive(Clone, Copy)]
pub(super) struct Pack<S: Simd, F: Element>(Native<S, F>);

impl<S: Simd, F: Element> Pack<S, F> {
    #[inline(always)]
    pub(super) fn zero(simd: S) -> Self {
        Self(SimdBase::splat(simd, F::ZERO))
    }

    /// Copies the first `len` floats of a vector, and zeroes the rest of `to` if it `IS_VECTOR`.
    ///
    /// # Safety
    /// One side is a whole vector, and `len` floats of the other must be there.
    #[inline(always)]
    unsafe fn copy_first<const IS_VECTOR: bool>(self, from: *const F, to: *mut F, len: usize) {
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::x86_64::*;
            let (level, words) = (self.0.token().level(), len * size_of::<F>() / size_of::<i32>());
            // SAFETY: the caller's, and the invariant. Lanes outside the mask are not touched.
            unsafe {
                if size_of::<Self>() == size_of::<__m512i>() && level.as_avx512().is_some() {
                    let mask = ((1_u32 << words) - 1) as u16;
                    return if IS_VECTOR {
                        _mm512_storeu_si512(to.cast(), _mm512_maskz_loadu_epi32(mask, from.cast()))
                    } else {
                        _mm512_mask_storeu_epi32(to.cast(), mask, _mm512_loadu_si512(from.cast()))
                    };
                } else if size_of::<Self>() == size_of::<__m256i>() && level.as_avx2().is_some() {
                    let numbers = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
                    let mask = _mm256_cmpgt_epi32(_mm256_set1_epi32(words as i32), numbers);
                    return if IS_VECTOR {
                        _mm256_storeu_si256(to.cast(), _mm256_maskload_epi32(from.cast(), mask))
                    } else {
                        _mm256_maskstore_epi32(to.cast(), mask, _mm256_loadu_si256(from.cast()))
                    };
                }
            }
        }
        // SAFETY: the caller's.
        (0..Self::LEN).filter(|&lane| lane < len).for_each(|lane| unsafe { *to.add(lane) = *from.add(lane) });
    }
}

impl<S: Simd, F: Element> Vector for Pack<S, F> {
    type Float = F;
    const LEN: usize = Native::<S, F>::LEN;

    #[inline(always)]
    fn splat(self, value: F) -> Self {
        Self(SimdBase::splat(self.0.token(), value))
    }

    #[inline(always)]
    fn total(self) -> F {
        self.0.reduce_sum()
    }

    #[inline(always)]
    fn mask(self, bits: u64) -> Self::Mask {
        SimdMask::from_bitmask(self.0.token(), bits)
    }

    #[inline(always)]
    fn bits(mask: Self::Mask) -> u64 {
        mask.to_bitmask()
    }

    #[inline(always)]
    fn has_nan(self, other: Self) -> bool {
        (self.0.is_nan() | other.0.is_nan()).any_true()
    }

    #[inline(always)]
    unsafe fn load(self, from: *const F, len: Option<usize>) -> Self {
        let mut loaded = Self::zero(self.0.token());
        let to = loaded.0.as_mut_slice().as_mut_ptr();
        // SAFETY: the caller's.
        unsafe {
            match len {
                None => to.copy_from_nonoverlapping(from, Self::LEN),
                Some(len) => self.copy_first::<true>(from, to, len),
            }
        }
        loaded
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut F, len: Option<usize>) {
        let from = self.0.as_slice().as_ptr();
        // SAFETY: the caller's.
        unsafe {
            match len {
                None => to.copy_from_nonoverlapping(from, Self::LEN),
                Some(len) => self.copy_first::<false>(from, to, len),
            }
        }
    }
}

macro_rules! native {
    ($($name:ident $native:ident($($other:ident),*))*; $($test:ident $native_test:ident)*) => {
        $(
            #[inline(always)]
            fn $name(self, $($other: Self),*) -> Self {
                Self(self.0.$native($($other.0),*))
            }
        )*
        $(
            #[inline(always)]
            fn $test(self, other: Self) -> Self::Mask {
                self.0.$native_test(other.0)
            }
        )*
    };
}

impl<S: Simd, F: Element> Algebraic for Pack<S, F> {
    type Mask = <Native<S, F> as SimdBase<S>>::Mask;

    native! {
        abs abs() copysign copysign(sign) max max_precise(other) min min_precise(other) sqrt sqrt()
        ceil ceil() floor floor() round round() trunc trunc()
        mul_add mul_add_precise(factor, term) quick_mul_add mul_add(factor, term);
        eq simd_eq ne simd_ne lt simd_lt le simd_le
    }

    #[inline(always)]
    fn constant(self, value: f64) -> Self {
        self.splat(F::from_f64(value))
    }

    #[inline(always)]
    fn select(mask: Self::Mask, if_true: Self, if_false: Self) -> Self {
        Self(mask.select(if_true.0, if_false.0))
    }

    #[inline(always)]
    fn powi(self, n: i32) -> Self {
        let (one, mut square, mut bits) = (self.constant(1.0), self, n.unsigned_abs());
        let mut power = one;
        while bits > 0 {
            power = if bits % 2 == 1 { power * square } else { power };
            (square, bits) = (square * square, bits / 2);
        }
        if n < 0 { one / power } else { power }
    }
}

macro_rules! operators {
    ($($Operator:ident $name:ident),*) => {$(
        impl<S: Simd, F: Element> $Operator for Pack<S, F> {
            type Output = Self;

            #[inline(always)]
            fn $name(self, other: Self) -> Self {
                Self(self.0.$name(other.0))
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div);

impl<S: Simd, F: Element> Neg for Pack<S, F> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self(-self.0)
    }
}
