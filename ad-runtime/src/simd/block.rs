//! The [`rules`](crate::rules) of the math library's functions, applied to slices on vector
//! instructions.
//!
//! Results are within a few units in the last place, not the bits that `std` returns. An element's
//! result depends on the [`Level`](super::Level), but not on its position or its neighbours.
//!
//! ```
//! let (mut value, mut partial) = ([0.0; 3], [0.0; 3]);
//! ad_runtime::simd::block::log2(&[1.0, 8.0, 0.0], &mut value, &mut partial);
//! assert_eq!(value, [0.0, 3.0, f64::NEG_INFINITY]);
//! assert_eq!(partial[0], std::f64::consts::LOG2_E);
//! ```
//!
//! # Panics
//!
//! Every function panics, before it writes anything, if its slices differ in length.

use super::slices::Slices;
use crate::scalar::Scalar;

macro_rules! unary {
    ($($name:ident),*) => {$(
        #[doc = concat!("The rule [`", stringify!($name), "`]", "(crate::rules::",
            stringify!($name), ") of each element.")]
        #[inline]
        pub fn $name<F: Scalar>(x: &[F], value: &mut [F], partial: &mut [F]) {
            (F::kernels().$name)(&mut Slices::new([x], value, [partial]));
        }
    )*};
}
unary!(sin, cos, exp, exp2, exp_m1, ln, ln_1p, log2, log10, sinh, cosh, tanh);

/// The rule [`powf_base`](crate::rules::powf_base) of each pair of elements.
#[inline]
pub fn powf_base<F: Scalar>(x: &[F], y: &[F], value: &mut [F], partial: &mut [F]) {
    (F::kernels().powf_base)(&mut Slices::new([x, y], value, [partial]));
}

/// The rule [`powf`](crate::rules::powf) of each pair of elements.
#[inline]
pub fn powf<F: Scalar>(x: &[F], y: &[F], value: &mut [F], partial_x: &mut [F], partial_y: &mut [F]) {
    (F::kernels().powf)(&mut Slices::new([x, y], value, [partial_x, partial_y]));
}
