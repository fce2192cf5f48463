//! Functions of complex numbers, each of which is a pair of floats. An operand may also be one float.

use num_complex::Complex;
use num_traits::{Float, One};

use super::reductions::ONLY;
use super::rules;
use crate::library::layout::at;
use crate::library::link::Link;
use crate::library::operand::Known;
use crate::mode::Mode;
use crate::scalar::{Primitive, Scalar};

type Native<F> = Complex<<F as Primitive>::__Native>;

#[cfg_attr(not(debug_assertions), inline(always))]
fn value<F: Scalar>(number: impl Known<F>) -> Native<F> {
    let im = if number.dim(0) == 2 { number.value(at(1, 0)) } else { F::ZERO };
    Complex::new(number.value(ONLY).__native(), im.__native())
}

/// The result changes by `slope` times the change in an operand of `floats` floats.
#[cfg_attr(not(debug_assertions), inline(always))]
fn multiply<F: Scalar, M: Mode>(link: Link<F, M>, floats: usize, slope: Native<F>) {
    let (re, im) = (F::__from_native(slope.re), F::__from_native(slope.im));
    link.term(0, 0, re);
    link.term(1, 0, im);
    if floats == 2 {
        link.term(0, 1, -im);
        link.term(1, 1, re);
    }
}

/// Functions with a complex derivative. `z` and `w` give the operands.
macro_rules! analytic {
    ($($(#[$doc:meta])* $Name:ident($Inputs:ident): |$operand:pat_param, $z:pat_param, $w:pat_param| $slope:expr;)*) => {
        rules! {$(
            $(#[$doc])*
            $Name($Inputs, Nothing): |operand, link, (a, b, _), _| {
                let ($operand, $z, $w) = (operand, || value(a), || value(b));
                multiply(link, if operand == 0 { a.dim(0) } else { b.dim(0) }, $slope)
            };
        )*}
    };
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn one<F: Scalar>() -> Native<F> {
    Complex::one()
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn inverse<T: Float>(z: Complex<T>) -> Complex<T> {
    z.finv()
}

analytic! {
    /// `z + w`.
    Plus(Nothing): |_, _, _| one::<F>();
    /// `z - w`.
    Minus(Nothing): |operand, _, _| if operand == 0 { one::<F>() } else { -one::<F>() };
    /// `z * w`.
    Times(Others): |operand, z, w| if operand == 0 { w() } else { z() };
    /// `z / w`.
    Over(All): |operand, z, w| if operand == 0 { inverse(w()) } else { -(z() * inverse(w())) * inverse(w()) };
    /// `1 / z`.
    Inverse(All): |_, z, _| -inverse(z()) * inverse(z());
    /// `e^z`.
    Exp(All): |_, z, _| z().exp();
    /// The principal logarithm.
    Ln(All): |_, z, _| inverse(z());
    /// The principal root.
    Sqrt(All): |_, z, _| inverse(z().sqrt() + z().sqrt());
    /// The sine.
    Sin(All): |_, z, _| z().cos();
    /// The cosine.
    Cos(All): |_, z, _| -z().sin();
    /// The tangent.
    Tan(All): |_, z, _| inverse(z().cos()).powi(2);
    /// The hyperbolic sine.
    Sinh(All): |_, z, _| z().cosh();
    /// The hyperbolic cosine.
    Cosh(All): |_, z, _| z().sinh();
    /// The hyperbolic tangent.
    Tanh(All): |_, z, _| inverse(z().cosh()).powi(2);
    /// The inverse tangent.
    Atan(All): |_, z, _| inverse(one::<F>() + z() * z());
    /// `z^w`.
    Power(All): |operand, z, w| if operand == 0 { w() * z().powc(w() - one::<F>()) } else { z().powc(w()) * z().ln() };
    /// `z e^(iw)`, for two floats.
    Polar(All): |operand, z, w| Complex::cis(w().re) * if operand == 0 { one::<F>() } else { z() * Complex::i() };
    /// `e^(iz)`, for a float.
    Cis(All): |_, z, _| Complex::cis(z().re) * Complex::i();
}

rules! {
    /// An integer power.
    Powi(All, Nothing): |_, link, (a, b, _), _| if b.number() != 0 {
        multiply(link, 2, value(a).powi(b.number() as i32 - 1) * F::from_f64(b.number() as f64).__native());
    };
    /// The conjugate.
    Conjugate(Nothing, Nothing): |_, link, _, _| {
        link.unit(0, 0);
        link.term(1, 1, -F::one());
    };
    /// The angle from the real axis.
    Argument(All, Nothing): |_, link, (a, _, _), _| {
        let (_, [by_im, by_re]) = crate::rules::atan2(a.value(at(1, 0)), a.value(ONLY));
        link.term(0, 0, by_re);
        link.term(0, 1, by_im);
    };
}
