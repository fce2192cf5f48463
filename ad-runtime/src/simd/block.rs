//! Derivative rules applied to slices of equal length.

use crate::rules;
use crate::scalar::Scalar;

macro_rules! unary {
    ($($name:ident),*) => {$(
        #[doc = concat!("[`rules::", stringify!($name), "`] of each element.")]
        pub fn $name<F: Scalar>(x: &[F], value: &mut [F], partial: &mut [F]) {
            for i in 0..x.len() {
                (value[i], [partial[i]]) = rules::$name(x[i]);
            }
        }
    )*};
}
unary!(
    sin, cos, exp, exp2, exp_m1, ln, ln_1p, log2, log10, sinh, cosh, tanh
);

/// [`rules::powf_base`] of each pair of elements.
pub fn powf_base<F: Scalar>(x: &[F], y: &[F], value: &mut [F], partial: &mut [F]) {
    for i in 0..x.len() {
        (value[i], [partial[i]]) = rules::powf_base(x[i], y[i]);
    }
}

/// [`rules::powf`] of each pair of elements.
pub fn powf<F: Scalar>(
    x: &[F],
    y: &[F],
    value: &mut [F],
    partial_x: &mut [F],
    partial_y: &mut [F],
) {
    for i in 0..x.len() {
        (value[i], [partial_x[i], partial_y[i]]) = rules::powf(x[i], y[i]);
    }
}
