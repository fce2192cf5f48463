//! The macro that turns functions into tests of their derivatives, and the points to test them at.

#[path = "../common/floats.rs"]
mod floats;

pub use floats::wave;

/// Differentiates each function twice, with the analyses on and off.
///
/// Each `#[check(arguments)]` checks all the forms at that point. A function without one is a
/// callee of the others. `#[options(..)]` is passed on to `#[differentiate]`.
macro_rules! programs {
    ($($functions:tt)*) => {
        programs_with!(analyses_on [] $($functions)*);
        programs_with!(analyses_off [analyses = "off",] $($functions)*);
    };
}

macro_rules! programs_with {
    ($module:ident $analyses:tt $(
        $(#[check $arguments:tt])*
        $(#[options($($options:tt)*)])?
        fn $name:ident $(<$lifetime:lifetime>)? $(<const $size:ident: usize>)? ($($parameters:tt)*) $(-> $result:ty)?
        { $($body:tt)* }
    )*) => {
        pub mod $module {
            #[allow(unused_imports)]
            use super::*;

            $(differentiated! {
                $analyses [$($($options)*)?]
                pub fn $name $(<$lifetime>)? $(<const $size: usize>)? ($($parameters)*) $(-> $result)? { $($body)* }
            })*

            mod checks {
                #[allow(unused_imports)]
                use super::*;

                $(checked!($name $($arguments)*);)*
            }
        }
    };
}

macro_rules! differentiated {
    ([$($analyses:tt)*] [$($options:tt)*] $($function:tt)*) => {
        #[rayon_ad::differentiate($($analyses)* $($options)*)]
        $($function)*
    };
}

macro_rules! checked {
    ($name:ident) => {};
    ($name:ident $($arguments:tt)+) => {
        #[test]
        fn $name() {
            $(super::$name::check $arguments;)+
        }
    };
}

/// Distinct values of both signs, away from the kinks and ties that the programs have.
pub const X: [f64; 6] = [0.7, -1.3, 2.1, 0.4, -0.6, 1.6];
/// Distinct positive values.
pub const Y: [f64; 6] = [1.2, 0.3, 0.9, 2.4, 1.7, 0.55];
