//! The float types that carry derivatives.

use std::fmt::{Debug, LowerExp};

use num_traits::{Float, FloatConst, NumAssign};

use crate::simd::Kernels;

/// `f64` or `f32`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a float, so this operation has no derivative",
    note = "compute with `f64` or `f32`, or end the derivative with `rayon_ad::detach(..)`"
)]
pub trait Scalar: Float + FloatConst + NumAssign + Debug + LowerExp + Default + Send + Sync + 'static {
    /// `0.0`, for use in constants.
    const ZERO: Self;
    /// `-0.0`: the identity of addition, which LLVM folds away where it cannot fold `0.0`.
    const NEG_ZERO: Self;

    /// The nearest value of this type.
    fn from_f64(value: f64) -> Self;
    /// The same value, exactly.
    fn into_f64(self) -> f64;

    /// [`f64::midpoint`], which [`Float`] lacks.
    fn midpoint(self, other: Self) -> Self;
    /// [`f64::rem_euclid`], which [`Float`] lacks.
    fn rem_euclid(self, divisor: Self) -> Self;
    /// [`f64::next_up`], which [`Float`] lacks.
    fn next_up(self) -> Self;
    /// [`f64::next_down`], which [`Float`] lacks.
    fn next_down(self) -> Self;

    /// The code behind [`crate::simd::block`].
    #[doc(hidden)]
    fn kernels() -> &'static Kernels<Self>;
}

macro_rules! scalar {
    ($($float:ty),*) => {$(
        impl Scalar for $float {
            const ZERO: Self = 0.0;
            const NEG_ZERO: Self = -0.0;

            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn into_f64(self) -> f64 {
                self.into()
            }

            #[inline(always)]
            fn midpoint(self, other: Self) -> Self {
                <$float>::midpoint(self, other)
            }

            #[inline(always)]
            fn rem_euclid(self, divisor: Self) -> Self {
                <$float>::rem_euclid(self, divisor)
            }

            #[inline(always)]
            fn next_up(self) -> Self {
                <$float>::next_up(self)
            }

            #[inline(always)]
            fn next_down(self) -> Self {
                <$float>::next_down(self)
            }

            #[inline(always)]
            fn kernels() -> &'static Kernels<Self> {
                // A static makes this crate compile the kernels, rather than each caller.
                static KERNELS: Kernels<$float> = Kernels::<$float>::ALL;
                &KERNELS
            }
        }
    )*};
}
scalar!(f32, f64);
