//! Functions that make each element from the same one of each operand, with broadcasting.

use super::reductions::ONLY;
use super::rules;
use crate::directions::One;
use crate::library::layout::{Index, Layout};
use crate::library::operand::Known;
use crate::mode::Tangent;
use crate::scalar::Scalar;
use crate::twin::Real;

/// The offset of `index` in operand number `operand`.
#[cfg_attr(not(debug_assertions), inline(always))]
fn offset(operand: usize, (a, b, c): (impl Layout, impl Layout, impl Layout), index: Index) -> usize {
    match operand {
        0 => a.offset(index),
        1 => b.offset(index),
        _ => c.offset(index),
    }
}

/// `$value(k)` is the element of operand `k`.
macro_rules! elementwise {
    ($($(#[$doc:meta])* $Name:ident($Inputs:ident): |$operand:pat_param, $value:pat_param| $partial:expr;)*) => {
        rules! {$(
            $(#[$doc])*
            $Name($Inputs, Nothing): |operand, link, (a, b, c), out| out.each(#[cfg_attr(not(debug_assertions), inline(always))] |index| {
                let ($operand, $value) = (operand, |which: usize| match which {
                    0 => a.value(index),
                    1 => b.value(index),
                    _ => c.value(index),
                });
                link.term(out.offset(index), offset(operand, (a, b, c), index), $partial);
            });
        )*}
    };
}

rules! {
    /// The sum of the operands, and so also a copy of the only one.
    Plus(Nothing, Nothing, IS_ELEMENTWISE): |operand, link, (a, b, _), out| if operand == 0 { link.units(out, out, a) } else { link.units(out, out, b) };
    /// `a - b`.
    Minus(Nothing, Nothing, IS_ELEMENTWISE): |operand, link, (a, b, _), out| if operand == 0 { link.units(out, out, a) } else { link.scaled(out, out, b, -F::one()) };
    /// `-a`.
    Negated(Nothing, Nothing, IS_ELEMENTWISE): |_, link, (a, _, _), out| link.scaled(out, out, a, -F::one());
    /// `b`, in place of `a`.
    Assigned(Nothing, Nothing): |operand, link, (a, b, _), out| if operand == 0 { link.scaled(out, out, a, F::ZERO) } else { link.units(out, out, b) };
    /// `a * b`.
    Times(Others, Nothing, IS_ELEMENTWISE): |operand, link, (a, b, _), out| {
        if operand == 0 { link.weighted(out, out, a, F::one(), b) } else { link.weighted(out, out, b, F::one(), a) }
    };
    /// `a / b`.
    Over(All, Nothing, IS_ELEMENTWISE): |operand, link, (a, b, c), out| if operand == 0 && b.count() == 1 {
        link.scaled(out, out, a, crate::rules::div(b.value(ONLY), b.value(ONLY)).1[0]);
    } else {
        Quotients::chain(operand, link, (a, b, c), out);
    };
    /// `a + b * c`.
    PlusTimes(Others, Nothing): |operand, link, (a, b, c), out| match operand {
        0 => link.units(out, out, a),
        1 => link.weighted(out, out, b, F::one(), c),
        _ => link.weighted(out, out, c, F::one(), b),
    };
    /// `a * a`.
    Squared(All, Nothing): |_, link, (a, _, _), out| link.weighted(out, out, a, F::from_f64(2.0), a);
    /// `a` to an integer power.
    Powi(All, Nothing): |_, link, (a, b, _), out| {
        out.each(|index| link.term(out.offset(index), a.offset(index), crate::rules::powi(a.value(index), b.number() as i32).1[0]))
    };
    /// Evenly spaced values from `a` to `b`.
    Spaced(Nothing, Nothing): |operand, link, _, out| out.each(|index| {
        let share = index[0] as f64 / (out.dim(0) - 1).max(1) as f64;
        link.term(out.offset(index), 0, F::from_f64(if operand == 0 { 1.0 - share } else { share }));
    });
}

elementwise! {
    /// `a` to the power `b`. The rule of floats singles out some values, where a dual number's tangent would be lost.
    Powf(All): |operand, value| match operand {
        _ if F::__PARTS == 1 => crate::rules::powf(value(0), value(1)).1[operand.min(1)],
        0 => (Real::<F, Tangent<One>>(value(1)) * value(0).powf(value(1) - F::one())).0,
        _ => (Real::<F, Tangent<One>>(value(0).powf(value(1))) * value(0).ln()).0,
    };
    /// From `a` to `b`, by the share `c`.
    Between(Others): |operand, value| match operand {
        0 => F::one() - value(2),
        1 => value(2),
        _ => value(1) - value(0),
    };
}

/// The rules of the methods of floats, element by element.
macro_rules! of_floats {
    ($($Name:ident $rule:ident($($k:literal),*)),*) => {
        elementwise! {$(
            #[doc = concat!("[`crate::rules::", stringify!($rule), "`].")]
            $Name(All): |operand, value| crate::rules::$rule($(value($k)),*).1.get(operand).copied().unwrap_or(F::ZERO);
        )*}
    };
}

of_floats! {
    Abs abs(0), Acos acos(0), Acosh acosh(0), Asin asin(0), Asinh asinh(0), Atan atan(0), Atanh atanh(0), Cbrt cbrt(0), Cos cos(0),
    Cosh cosh(0), Exp exp(0), Exp2 exp2(0), ExpM1 exp_m1(0), Fract fract(0), Ln ln(0), Ln1p ln_1p(0), Log10 log10(0), Log2 log2(0),
    Recip recip(0), Sin sin(0), Sinh sinh(0), Sqrt sqrt(0), Tan tan(0), Tanh tanh(0), ToDegrees to_degrees(0), ToRadians to_radians(0),
    Quotients div(0, 1), Modulo rem(0, 1), Hypot hypot(0, 1), Log log(0, 1), Larger max(0, 1), Smaller min(0, 1), Clamp clamp(0, 1, 2)
}
