//! A float with its tangent. The libraries' rules are generic in their float, so with this one they
//! give each partial derivative together with its change.

use std::cmp::Ordering;
use std::fmt::{self, LowerExp};
use std::num::FpCategory;
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Rem, Sub, SubAssign};

use num_traits::{Float, FloatConst, Num, NumCast, One, ToPrimitive, Zero};

use super::scaled;
use crate::rules;
use crate::scalar::{Primitive, Scalar};
use crate::simd::Kernels;

/// Comparisons see only the value, so that a rule takes the branch that it would for a float. Only
/// [`Zero::is_zero`] sees both parts, since it decides whether a term may be left out.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Dual<F> {
    pub(crate) value: F,
    pub(crate) change: F,
}

impl<F: Scalar> Dual<F> {
    #[inline(always)]
    fn constant(value: F) -> Self {
        Self { value, change: F::NEG_ZERO }
    }

    /// What a rule returned for the values of `operands`.
    #[inline(always)]
    fn chained<const N: usize>((value, partials): (F, [F; N]), operands: [Self; N]) -> Self {
        let change = (0..N).fold(F::NEG_ZERO, |sum, k| sum + scaled(operands[k].change, partials[k]));
        Self { value, change }
    }
}

impl<F: Scalar> PartialEq for Dual<F> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl<F: Scalar> PartialOrd for Dual<F> {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.value.partial_cmp(&other.value)
    }
}

impl<F: Scalar> LowerExp for Dual<F> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        LowerExp::fmt(&self.value, formatter)
    }
}

/// Methods that have a rule.
macro_rules! by_rule {
    (@rule $name:ident) => { rules::$name };
    (@rule $name:ident $rule:ident) => { rules::$rule };
    ($($name:ident $(= $rule:ident)? ($($other:ident),*))*) => {$(
        #[inline(always)]
        fn $name(self, $($other: Self),*) -> Self {
            Self::chained(by_rule!(@rule $name $($rule)?)(self.value, $($other.value),*), [self, $($other),*])
        }
    )*};
}

/// Constants of the value's own type.
macro_rules! steady {
    ($Trait:ident: $($name:ident)*) => {$(
        #[inline(always)]
        fn $name() -> Self {
            Self::constant(F::__from_native($Trait::$name()))
        }
    )*};
}

/// Methods that are constant in pieces.
macro_rules! steps {
    ($($name:ident)*) => {$(
        #[inline(always)]
        fn $name(self) -> Self {
            Self::constant(Scalar::$name(self.value))
        }
    )*};
}

macro_rules! observed {
    ($($name:ident -> $Out:ty),*) => {$(
        #[inline(always)]
        fn $name(self) -> $Out {
            self.value.__native().$name()
        }
    )*};
}

/// Methods that treat the two parts alike.
macro_rules! partwise {
    ($op:ident($other:ident)) => {
        #[inline(always)]
        fn $op(self, $other: Self) -> Self {
            Self { value: self.value.$op($other.value), change: self.change.$op($other.change) }
        }
    };
}

/// A product, which may be a link of the chain rule.
macro_rules! zero_wins {
    (mul($other:ident)) => {
        #[inline(always)]
        fn mul(self, $other: Self) -> Self {
            let (product, partials) = rules::mul(self.value, $other.value);
            let value = std::hint::select_unpredictable(product.is_nan(), scaled(self.value, $other.value), product);
            Self::chained((value, partials), [self, $other])
        }
    };
}

macro_rules! operators {
    ($($how:ident: $Op:ident $op:ident $($Assign:ident $assign:ident)?;)*) => {$(
        impl<F: Scalar> $Op for Dual<F> {
            type Output = Self;

            $how!($op(other));
        }

        $(impl<F: Scalar> $Assign for Dual<F> {
            #[inline(always)]
            fn $assign(&mut self, other: Self) {
                *self = $Op::$op(*self, other);
            }
        })?
    )*};
}

operators! {
    partwise: Add add AddAssign add_assign;
    partwise: Sub sub SubAssign sub_assign;
    zero_wins: Mul mul MulAssign mul_assign;
    by_rule: Div div DivAssign div_assign;
    by_rule: Rem rem;
}

impl<F: Scalar> Neg for Dual<F> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self { value: -self.value, change: -self.change }
    }
}

impl<F: Scalar> Zero for Dual<F> {
    steady!(Zero: zero);

    #[inline(always)]
    fn is_zero(&self) -> bool {
        (self.value == F::ZERO) & (self.change == F::ZERO)
    }
}

impl<F: Scalar> One for Dual<F> {
    steady!(One: one);
}

impl<F: Scalar> Num for Dual<F> {
    type FromStrRadixErr = <F::__Native as Num>::FromStrRadixErr;

    fn from_str_radix(text: &str, radix: u32) -> Result<Self, Self::FromStrRadixErr> {
        Num::from_str_radix(text, radix).map(F::__from_native).map(Self::constant)
    }
}

impl<F: Scalar> ToPrimitive for Dual<F> {
    fn to_i64(&self) -> Option<i64> {
        self.value.__native().to_i64()
    }

    fn to_u64(&self) -> Option<u64> {
        self.value.__native().to_u64()
    }

    fn to_f64(&self) -> Option<f64> {
        Some(self.value.into_f64())
    }
}

impl<F: Scalar> NumCast for Dual<F> {
    fn from<T: ToPrimitive>(number: T) -> Option<Self> {
        number.to_f64().map(Self::__from_f64)
    }
}

impl<F: Scalar> FloatConst for Dual<F> {
    steady!(FloatConst: E FRAC_1_PI FRAC_1_SQRT_2 FRAC_2_PI FRAC_2_SQRT_PI FRAC_PI_2 FRAC_PI_3 FRAC_PI_4 FRAC_PI_6
        FRAC_PI_8 LN_10 LN_2 LOG10_E LOG2_E PI SQRT_2);
}

impl<F: Scalar> Float for Dual<F> {
    steady!(Float: nan infinity neg_infinity neg_zero min_value min_positive_value max_value epsilon);
    steps!(floor ceil round trunc signum);
    observed!(is_nan -> bool, is_infinite -> bool, is_finite -> bool, is_normal -> bool, is_sign_positive -> bool,
        is_sign_negative -> bool, classify -> FpCategory, integer_decode -> (u64, i16, i8));
    by_rule!(abs() acos() acosh() asin() asinh() atan() atanh() cbrt() cos() cosh() exp() exp2() exp_m1() fract() ln()
        ln_1p() log10() log2() recip() sin() sinh() sqrt() tan() tanh() to_degrees() to_radians() abs_sub(other)
        atan2(other) copysign(sign) hypot(other) log(base) max(other) min(other) powf(exponent) clamp(low, high)
        mul_add(factor, term));

    #[inline(always)]
    fn powi(self, n: i32) -> Self {
        Self::chained(rules::powi(self.value, n), [self])
    }

    #[inline(always)]
    fn sin_cos(self) -> (Self, Self) {
        let (sin, cos) = self.value.sin_cos();
        (Self::chained((sin, [cos]), [self]), Self::chained((cos, [-sin]), [self]))
    }
}

#[diagnostic::do_not_recommend]
impl<F: Scalar> Primitive for Dual<F> {
    type __Native = Self;
    const __ZERO: Self = Self { value: F::ZERO, change: F::ZERO };
    const __NEG_ZERO: Self = Self { value: F::NEG_ZERO, change: F::NEG_ZERO };
    const __PARTS: usize = 2;

    by_rule!(__midpoint = midpoint(other) __rem_euclid = rem_euclid(divisor) __next_up = next_up() __next_down = next_down());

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
        Self::constant(F::from_f64(value))
    }

    #[inline(always)]
    fn __into_f64(self) -> f64 {
        self.value.into_f64()
    }

    #[inline(always)]
    fn __into_parts(self) -> [f64; 2] {
        [self.value.into_f64(), self.change.into_f64()]
    }

    fn __from_parts([value, change]: [f64; 2]) -> Self {
        Self { value: F::from_f64(value), change: F::from_f64(change) }
    }

    fn __kernels() -> &'static Kernels<Self> {
        unreachable!("only generated loops run the block kernels, and they have plain floats")
    }
}
