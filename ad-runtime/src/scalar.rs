//! The float types that carry derivatives.
//!
//! Generated code adds a bound to a user's generic float. Any method that came with the bound would
//! clash with those of the user's own, as `Float::sqrt` does with `RealField`'s. So the bound is
//! [`Primitive`], which has none, and the runtime's methods are in [`Scalar`], which follows from it.

use std::fmt::{Debug, LowerExp};
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Rem, Sub, SubAssign};

use num_traits::{Float, FloatConst, One, Zero};

use crate::simd::Kernels;

/// `f64` or `f32`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a float, so this operation has no derivative",
    note = "compute with `f64` or `f32`, or end the derivative with `rayon_ad::detach(..)`",
    note = "if it is a type parameter that stands for a float, say so with `#[differentiate(float({Self}))]`"
)]
#[expect(missing_docs, reason = "`Scalar` has each of these under its own name")]
pub trait Primitive:
    Copy
    + Debug
    + LowerExp
    + Default
    + PartialOrd
    + Send
    + Sync
    + 'static
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Rem<Output = Self>
    + Neg<Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign
    + DivAssign
{
    /// The type itself.
    type __Native: Float + FloatConst;
    const __ZERO: Self;
    const __NEG_ZERO: Self;
    /// How many floats it is: two for the dual numbers inside the libraries' second derivatives.
    const __PARTS: usize = 1;
    fn __native(self) -> Self::__Native;
    fn __from_native(native: Self::__Native) -> Self;
    fn __from_f64(value: f64) -> Self;
    fn __into_f64(self) -> f64;
    fn __midpoint(self, other: Self) -> Self;
    fn __rem_euclid(self, divisor: Self) -> Self;
    fn __next_up(self) -> Self;
    fn __next_down(self) -> Self;
    fn __kernels() -> &'static Kernels<Self>;

    /// The value and its tangent, which only a dual number has.
    #[inline(always)]
    fn __into_parts(self) -> [f64; 2] {
        [self.__into_f64(), 0.0]
    }

    fn __from_parts([value, _]: [f64; 2]) -> Self {
        Self::__from_f64(value)
    }
}

/// Methods that hand their arguments to those of the same names.
macro_rules! forward {
    (floats: $($name:ident($($other:ident),*))*) => {$(
        #[doc = concat!("[`f64::", stringify!($name), "`].")]
        #[inline(always)]
        fn $name(self, $($other: Self),*) -> Self {
            Self::__from_native(self.__native().$name($($other.__native()),*))
        }
    )*};
    (tests: $($name:ident)*) => {$(
        #[doc = concat!("[`f64::", stringify!($name), "`].")]
        #[inline(always)]
        fn $name(self) -> bool {
            self.__native().$name()
        }
    )*};
    (constants: $($name:ident)*) => {$(
        #[doc = concat!("The constant `", stringify!($name), "`.")]
        #[inline(always)]
        #[allow(non_snake_case)]
        fn $name() -> Self {
            Self::__from_native(Self::__Native::$name())
        }
    )*};
    (own: $($name:ident $own:ident($($other:ident),*))*) => {$(
        #[doc = concat!("[`f64::", stringify!($name), "`].")]
        #[inline(always)]
        fn $name(self, $($other: Self),*) -> Self {
            self.$own($($other),*)
        }
    )*};
}

/// What the runtime does with `f64` and `f32`.
pub trait Scalar: Primitive {
    /// `0.0`, for use in constants.
    const ZERO: Self = Self::__ZERO;
    /// `-0.0`: the identity of addition, which LLVM folds away where it cannot fold `0.0`.
    const NEG_ZERO: Self = Self::__NEG_ZERO;

    /// The nearest value of this type.
    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        Self::__from_f64(value)
    }

    /// The same value, exactly.
    #[inline(always)]
    fn into_f64(self) -> f64 {
        self.__into_f64()
    }

    /// Whether it may be left out of a sum, as a dual number with a tangent may not.
    #[inline(always)]
    fn is_nothing(self) -> bool {
        self.__native().is_zero()
    }

    /// [`f64::powi`].
    #[inline(always)]
    fn powi(self, n: i32) -> Self {
        Self::__from_native(self.__native().powi(n))
    }

    /// [`f64::sin_cos`].
    #[inline(always)]
    fn sin_cos(self) -> (Self, Self) {
        let (sin, cos) = self.__native().sin_cos();
        (Self::__from_native(sin), Self::__from_native(cos))
    }

    /// The code behind [`crate::simd::block`].
    #[doc(hidden)]
    #[inline(always)]
    fn kernels() -> &'static Kernels<Self> {
        Self::__kernels()
    }

    forward!(floats: abs() acos() acosh() asin() asinh() atan() atanh() cbrt() ceil() cos() cosh() exp() exp2() exp_m1()
        floor() fract() ln() ln_1p() log10() log2() recip() round() signum() sin() sinh() sqrt() tan() tanh() to_degrees()
        to_radians() trunc() abs_sub(other) atan2(other) copysign(sign) hypot(other) log(base) max(other) min(other)
        powf(exponent) clamp(low, high) mul_add(factor, term));
    forward!(tests: is_finite is_infinite is_nan is_normal is_subnormal is_sign_negative is_sign_positive);
    forward!(constants: zero one epsilon infinity neg_infinity nan max_value min_positive_value LN_2 LN_10 LOG2_E LOG10_E SQRT_2 FRAC_PI_2);
    forward!(own: midpoint __midpoint(other) rem_euclid __rem_euclid(divisor) next_up __next_up() next_down __next_down());
}

#[diagnostic::do_not_recommend]
impl<F: Primitive> Scalar for F {}

macro_rules! primitive {
    ($($float:ty),*) => {$(
        impl Primitive for $float {
            type __Native = Self;
            const __ZERO: Self = 0.0;
            const __NEG_ZERO: Self = -0.0;

            #[inline(always)]
            fn __native(self) -> Self {
                self
            }

            #[inline(always)]
            fn __from_native(native: Self) -> Self {
                native
            }

            #[inline(always)]
            fn __from_f64(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn __into_f64(self) -> f64 {
                self.into()
            }

            #[inline(always)]
            fn __midpoint(self, other: Self) -> Self {
                self.midpoint(other)
            }

            #[inline(always)]
            fn __rem_euclid(self, divisor: Self) -> Self {
                self.rem_euclid(divisor)
            }

            #[inline(always)]
            fn __next_up(self) -> Self {
                self.next_up()
            }

            #[inline(always)]
            fn __next_down(self) -> Self {
                self.next_down()
            }

            #[inline(always)]
            fn __kernels() -> &'static Kernels<Self> {
                // A static makes this crate compile the kernels, rather than each caller.
                static KERNELS: Kernels<$float> = Kernels::<$float>::ALL;
                &KERNELS
            }
        }
    )*};
}

primitive!(f32, f64);
