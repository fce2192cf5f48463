//! The reference: dual numbers with textbook formulas, which share nothing with the runtime.
//!
//! They give up on a point where rounding could change the outcome, or that takes too long.

use std::cell::Cell;
use std::cmp::Ordering;
use std::f64::consts::{LN_2, LN_10, PI};
use std::iter::{Product, Sum};
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Rem, Sub, SubAssign};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

const MOST_OPERATIONS: usize = 150_000;
const LARGEST_MAGNITUDE: f64 = 1e5;
const NEAR_TIE: f64 = 1e-7;

thread_local! {
    static OPERATIONS: Cell<usize> = const { Cell::new(0) };
    static LONGEST_INPUT: Cell<usize> = const { Cell::new(0) };
}

struct Unsuitable;

fn require(is_suitable: bool) {
    if !is_suitable {
        resume_unwind(Box::new(Unsuitable));
    }
}

/// Runs a reference program, and says whether the point is fit for a comparison.
pub fn attempt(longest_input: usize, program: impl FnOnce()) -> bool {
    OPERATIONS.set(0);
    LONGEST_INPUT.set(longest_input);
    match catch_unwind(AssertUnwindSafe(program)) {
        Ok(()) => true,
        Err(cause) if cause.is::<Unsuitable>() => false,
        Err(cause) => resume_unwind(cause),
    }
}

pub fn spend(operations: usize) {
    OPERATIONS.set(OPERATIONS.get() + operations);
    require(OPERATIONS.get() < MOST_OPERATIONS);
}

/// Accounts for a pass over a collection that does no arithmetic.
pub fn spend_pass() {
    spend(LONGEST_INPUT.get());
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Dual {
    pub value: f64,
    pub slope: f64,
}

pub fn dual(value: f64, slope: f64) -> Dual {
    spend(1);
    require(value.abs() < LARGEST_MAGNITUDE && slope.abs() < LARGEST_MAGNITUDE);
    Dual { value, slope }
}

pub fn constant(value: f64) -> Dual {
    dual(value, 0.0)
}

fn are_apart(a: f64, b: f64) -> bool {
    (a - b).abs() > NEAR_TIE * (1.0 + a.abs())
}

macro_rules! unary {
    ($($name:ident: |$x:ident| $slope:expr;)*) => {$(
        pub fn $name(self) -> Self {
            let $x = self.value;
            dual($x.$name(), $slope * self.slope)
        }
    )*};
}

impl Dual {
    unary! {
        sin: |x| x.cos();
        cos: |x| -x.sin();
        tan: |x| x.cos().powi(-2);
        asin: |x| (1.0 - x * x).powf(-0.5);
        acos: |x| -(1.0 - x * x).powf(-0.5);
        atan: |x| 1.0 / (1.0 + x * x);
        sinh: |x| x.cosh();
        cosh: |x| x.sinh();
        tanh: |x| x.cosh().powi(-2);
        asinh: |x| (x * x + 1.0).powf(-0.5);
        acosh: |x| (x * x - 1.0).powf(-0.5);
        atanh: |x| 1.0 / (1.0 - x * x);
        exp: |x| x.exp();
        exp2: |x| x.exp2() * LN_2;
        exp_m1: |x| x.exp();
        ln: |x| 1.0 / x;
        ln_1p: |x| 1.0 / (1.0 + x);
        log2: |x| 1.0 / (x * LN_2);
        log10: |x| 1.0 / (x * LN_10);
        sqrt: |x| 0.5 / x.sqrt();
        cbrt: |x| x.cbrt() / (3.0 * x);
        recip: |x| -1.0 / (x * x);
        to_radians: |x| PI / 180.0;
        to_degrees: |x| 180.0 / PI;
    }

    pub fn sin_cos(self) -> (Self, Self) {
        (self.sin(), self.cos())
    }

    pub fn powi(self, power: i32) -> Self {
        let slope = if power == 0 { 0.0 } else { f64::from(power) * self.value.powi(power - 1) };
        dual(self.value.powi(power), slope * self.slope)
    }

    pub fn powf(self, power: Self) -> Self {
        (self.ln() * power).exp()
    }

    pub fn log(self, base: Self) -> Self {
        self.ln() / base.ln()
    }

    pub fn hypot(self, other: Self) -> Self {
        (self * self + other * other).sqrt()
    }

    pub fn atan2(self, x: Self) -> Self {
        let slope = (x.value * self.slope - self.value * x.slope) / (x.value * x.value + self.value * self.value);
        dual(self.value.atan2(x.value), slope)
    }

    pub fn mul_add(self, factor: Self, term: Self) -> Self {
        self * factor + term
    }

    pub fn midpoint(self, other: Self) -> Self {
        (self + other) * constant(0.5)
    }

    /// An order for choosing between the two values themselves, so a tie of equals does no harm.
    pub fn total_cmp(&self, other: &Self) -> Ordering {
        spend(1);
        require(self == other || are_apart(self.value, other.value));
        self.value.total_cmp(&other.value)
    }

    pub fn max(self, other: Self) -> Self {
        std::cmp::max_by(self, other, Self::total_cmp)
    }

    pub fn min(self, other: Self) -> Self {
        std::cmp::min_by(self, other, Self::total_cmp)
    }

    pub fn clamp(self, low: Self, high: Self) -> Self {
        self.max(low).min(high)
    }

    pub fn abs(self) -> Self {
        self.max(-self)
    }

    pub fn signum(self) -> Self {
        constant(if self < constant(0.0) { -1.0 } else { 1.0 })
    }

    pub fn copysign(self, sign: Self) -> Self {
        self.abs() * sign.signum()
    }

    pub fn floor(self) -> Self {
        require(are_apart(self.value, self.value.round()));
        constant(self.value.floor())
    }

    pub fn trunc(self) -> Self {
        self.abs().floor() * self.signum()
    }

    pub fn fract(self) -> Self {
        self - self.trunc()
    }

    pub fn rem_euclid(self, positive: Self) -> Self {
        self - (self / positive).floor() * positive
    }
}

pub fn detach(number: Dual) -> Dual {
    constant(number.value)
}

impl PartialOrd for Dual {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        require(are_apart(self.value, other.value));
        self.value.partial_cmp(&other.value)
    }
}

impl Neg for Dual {
    type Output = Self;

    fn neg(self) -> Self {
        dual(-self.value, -self.slope)
    }
}

impl Rem for Dual {
    type Output = Self;

    fn rem(self, divisor: Self) -> Self {
        self - (self / divisor).trunc() * divisor
    }
}

macro_rules! binary {
    ($($Trait:ident $method:ident $Assign:ident $assign:ident: |$a:ident, $b:ident| $slope:expr;)*) => {$(
        impl<Other: std::borrow::Borrow<Dual>> $Trait<Other> for Dual {
            type Output = Dual;

            fn $method(self, other: Other) -> Dual {
                let ($a, $b) = (self, *other.borrow());
                dual($a.value.$method($b.value), $slope)
            }
        }

        impl<Other: std::borrow::Borrow<Dual>> $Trait<Other> for &Dual {
            type Output = Dual;

            fn $method(self, other: Other) -> Dual {
                (*self).$method(other)
            }
        }

        impl<Other: std::borrow::Borrow<Dual>> $Assign<Other> for Dual {
            fn $assign(&mut self, other: Other) {
                *self = (*self).$method(other);
            }
        }
    )*};
}

binary! {
    Add add AddAssign add_assign: |a, b| a.slope + b.slope;
    Sub sub SubAssign sub_assign: |a, b| a.slope - b.slope;
    Mul mul MulAssign mul_assign: |a, b| a.slope * b.value + a.value * b.slope;
    Div div DivAssign div_assign: |a, b| (a.slope * b.value - a.value * b.slope) / (b.value * b.value);
}

impl<Item: std::borrow::Borrow<Dual>> Sum<Item> for Dual {
    fn sum<I: Iterator<Item = Item>>(items: I) -> Self {
        items.fold(constant(0.0), Add::add)
    }
}

impl Product for Dual {
    fn product<I: Iterator<Item = Self>>(items: I) -> Self {
        items.fold(constant(1.0), Mul::mul)
    }
}
