//! Every differentiable method and operator of `f64` and `f32`, through the macro.

use rayon::prelude::*;
use rayon_ad::differentiate;

use crate::support::assert_decided;

/// A test for each group of formulas, in straight-line code and in a rayon loop, in both floats.
///
/// Each formula is an output of its own, so that a failure names it by its index.
macro_rules! formulas {
    ($($group:ident: |$a:ident, $b:ident| [$($formula:expr),* $(,)?];)*) => {$(
        #[test]
        fn $group() {
            formulas!(@check f64, $a, $b, $($formula),*);
            formulas!(@check f32, $a, $b, $($formula),*);
        }
    )*};
    (@check $float:ty, $a:ident, $b:ident, $($formula:expr),*) => {{
        #[allow(dead_code)]
        type Float = $float;
        const COUNT: usize = [$(stringify!($formula)),*].len();

        #[differentiate]
        fn straight($a: $float, $b: $float) -> [$float; COUNT] {
            [$($formula),*]
        }

        #[differentiate]
        fn looped(out: &mut [[$float; COUNT]], first: &[$float], second: &[$float]) {
            out.par_iter_mut().zip(first).zip(second).for_each(|((out, &$a), &$b)| *out = [$($formula),*]);
        }

        assert_decided(straight::check(0.3, 1.7));
        assert_decided(looped::check(&mut [[0.0; COUNT]; 3], &[0.3, -0.6, 0.85], &[1.7, 2.3, 1.2]));
    }};
}

formulas! {
    operators: |a, b| [a + b, a - b, a * b, a / b, b % a, -a, 2.0 - a, 2.0 / a, 5.0 % b, b % 0.5];
    powers_and_roots: |a, b| [
        a.powi(3), a.powi(-2), a.powi(0), b.powf(a), b.powf(2.5), (2.5 as Float).powf(a), b.sqrt(), a.cbrt(),
        a.recip(), a.hypot(b), a.mul_add(b, a),
    ];
    exponentials_and_logarithms: |a, b| [
        a.exp(), a.exp2(), a.exp_m1(), b.ln(), b.log2(), b.log10(), a.ln_1p(), b.log(a + 2.5),
    ];
    trigonometry: |a, b| [
        a.sin(), a.cos(), a.tan(), a.asin(), a.acos(), a.atan(), a.atan2(b), b.atan2(a), b.sin_cos().0,
        b.sin_cos().1, a.to_degrees(), a.to_radians(),
    ];
    hyperbolic_functions: |a, b| [a.sinh(), a.cosh(), a.tanh(), a.asinh(), b.acosh(), a.atanh()];
    choices: |a, b| [
        a.abs(), a.max(b), a.min(b), a.max(0.0), a.clamp(-0.5, 0.5), (0.0 as Float).clamp(a, b), b.copysign(a),
        a.signum() * b, a.midpoint(b), a.next_up(), a.next_down(),
    ];
    rounding: |a, b| [
        a.floor() * b, a.ceil() * b, a.round() * b, a.round_ties_even() * b, b.trunc() * a, b.fract(),
        b.rem_euclid(a), b.div_euclid(a) * a,
    ];
}

#[test]
fn methods_and_operators_take_references() {
    #[differentiate]
    fn f(x: &mut [f64], y: &[f64], a: &f64) {
        x.par_iter_mut().zip(y).for_each(|(x, y)| {
            *x = x.hypot(*y) * a.atan2(*y) + -y / a - y % a;
            *x %= a;
        });
    }
    assert_decided(f::check(&mut [0.3, 0.4], &[1.7, 2.3], &0.9));
}

#[test]
fn methods_are_called_through_an_alias() {
    type Float = f64;
    #[differentiate]
    fn f(a: Float) -> Float {
        Float::powf(2.5, a) + Float::max(a, 0.0)
    }
    assert_decided(f::check(0.5));
}
