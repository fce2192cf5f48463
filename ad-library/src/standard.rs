//! The methods of floats, for calls where the macro cannot see that the receiver is one.
//!
//! Under `#[differentiate(extends = Name)]` the `impl` itself is dropped, and its methods' sweeps go in a trait of that
//! name, which generated code imports.

use ad_macros::differentiate;
use ad_runtime::twin::GenericFloat;

pub mod methods {
    pub use super::FloatMethods as _;
}

macro_rules! float_methods {
    ($($name:ident($($other:ident: $Other:ty),*))*) => {
        #[differentiate(hessian, extends = FloatMethods)]
        impl<T: GenericFloat> T {$(
            fn $name(self, $($other: $Other),*) -> T {
                self.$name($($other),*)
            }
        )*}
    };
}

float_methods! {
    abs() acos() acosh() asin() asinh() atan() atanh() cbrt() cos() cosh() exp() exp2() exp_m1() fract() ln() ln_1p()
    log10() log2() next_down() next_up() recip() sin() sinh() sqrt() tan() tanh() to_degrees() to_radians()
    abs_sub(other: T) atan2(other: T) copysign(sign: T) hypot(other: T) log(base: T) max(other: T) midpoint(other: T)
    min(other: T) powf(exponent: T) powi(exponent: i32) rem_euclid(divisor: T) clamp(low: T, high: T)
    mul_add(factor: T, term: T)
}
