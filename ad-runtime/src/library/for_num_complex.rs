//! num-complex's `Complex`.

use num_complex::Complex;

use super::call::{Computed, outcome};
use super::container::{Container, Mutable, Plain, differentiable};
use super::layout::Packed;
use super::methods_of;
use super::operand::{Number, numbers};
use super::operators::overloads;
use super::rules::complex::*;
use super::rules::{self, Replacing, Updating};
use super::twin::{Inline, Strided, strided};
use crate::dispatch::operator::{Add, Assign, Div, Mul, Neg, Sub};

/// The `Library` of a complex number.
pub struct Pair;

strided!([T] Complex<T>: T, Inline<2, 1>, Packed<2, 1>, |_| Packed, |this| std::ptr::from_ref::<Complex<T>>(this).cast(););
differentiable!(owned [] Complex<T> where []: Inline<2, 1>, reversed false);
numbers!(strided [] Complex<F> where []: Pair);
outcome!([] Complex<F>);

impl<T> Container for Complex<T> {
    type Of<S: Plain> = Complex<S>;

    fn mapped<S: Plain>(&self, mut change: impl FnMut(&T) -> S) -> Complex<S> {
        Complex::new(change(&self.re), change(&self.im))
    }
}

impl<T> Mutable for Complex<T> {
    fn elements_mut(&mut self) -> impl Iterator<Item = &mut T> {
        [&mut self.re, &mut self.im].into_iter()
    }
}

overloads! {
    Add: (Pair, Pair) => rules::Plus;
    Sub: (Pair, Pair) => rules::Minus;
    Add: (Pair, Number), (Number, Pair) => Plus;
    Sub: (Pair, Number), (Number, Pair) => Minus;
    Mul: (Pair, Pair) => Times;
    Mul: (Pair, Number), (Number, Pair) => rules::Times;
    Div: (Pair, Pair), (Number, Pair) => Over;
    Div: (Pair, Number) => rules::Over;
    Neg: (Pair,) => rules::Negated;
    Assign<Add>: (Pair, Pair) => Updating<rules::Plus>;
    Assign<Sub>: (Pair, Pair) => Updating<rules::Minus>;
    Assign<Add>: (Pair, Number) => Replacing<Plus>;
    Assign<Sub>: (Pair, Number) => Replacing<Minus>;
    Assign<Mul>: (Pair, Pair), (Pair, Number) => Replacing<Times>;
    Assign<Div>: (Pair, Pair), (Pair, Number) => Replacing<Over>;
}

methods_of!(ComplexMethods for [T] Complex<T> {
    Computed<rules::Norm>: __how_norm __how_abs __how_modulus;
    Computed<rules::NormSquared>: __how_norm_sqr __how_modulus_squared;
    Computed<rules::Times>: __how_scale;
    Computed<rules::Over>: __how_unscale;
    Computed<Argument>: __how_arg;
    Computed<Conjugate>: __how_conj __how_conjugate;
    Computed<Inverse>: __how_inv __how_finv __how_recip;
    Computed<Over>: __how_fdiv;
    Computed<Powi>: __how_powi __how_powu;
    Computed<Power>: __how_powf __how_powc;
    Computed<Exp>: __how_exp;
    Computed<Ln>: __how_ln;
    Computed<Sqrt>: __how_sqrt;
    Computed<Sin>: __how_sin;
    Computed<Cos>: __how_cos;
    Computed<Tan>: __how_tan;
    Computed<Sinh>: __how_sinh;
    Computed<Cosh>: __how_cosh;
    Computed<Tanh>: __how_tanh;
    Computed<Atan>: __how_atan;
});
