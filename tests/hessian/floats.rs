//! The second derivative of every operator and method of floats, against its closed form.

use std::f64::consts::{LN_2, LN_10};

use approx::assert_relative_eq;
use rayon_ad::differentiate;

use crate::support::assert_close;

macro_rules! of_one {
    ($($name:ident: |$x:ident| $body:expr, at $points:expr => $curvature:expr;)*) => {$(
        #[test]
        fn $name() {
            #[differentiate(adjoint, hessian)]
            fn f($x: f64) -> f64 {
                $body
            }
            for $x in $points {
                let ($x, expected): (f64, fn(f64) -> f64) = ($x, |$x| (_ = $x, $curvature).1);
                assert_close(&[f::hessian_vector($x, 2.0).2], &[2.0 * expected($x)]);
            }
        }
    )*};
}

const ANY: [f64; 3] = [-1.7, 0.3, 2.2];
const POSITIVE: [f64; 2] = [0.3, 2.2];
const SMALL: [f64; 3] = [-0.8, 0.0, 0.3];

of_one! {
    recip: |x| x.recip(), at ANY => 2.0 / x.powi(3);
    sqrt: |x| x.sqrt(), at POSITIVE => -0.25 * x.powf(-1.5);
    cbrt: |x| x.cbrt(), at ANY => -2.0 / 9.0 / x.cbrt().powi(5);
    exp: |x| x.exp(), at ANY => x.exp();
    exp2: |x| x.exp2(), at ANY => x.exp2() * LN_2 * LN_2;
    exp_m1: |x| x.exp_m1(), at ANY => x.exp();
    ln: |x| x.ln(), at POSITIVE => -1.0 / (x * x);
    ln_1p: |x| x.ln_1p(), at SMALL => -1.0 / (1.0 + x).powi(2);
    log2: |x| x.log2(), at POSITIVE => -1.0 / (x * x * LN_2);
    log10: |x| x.log10(), at POSITIVE => -1.0 / (x * x * LN_10);
    sin: |x| x.sin(), at ANY => -x.sin();
    cos: |x| x.cos(), at ANY => -x.cos();
    tan: |x| x.tan(), at ANY => 2.0 * x.sin() / x.cos().powi(3);
    sinh: |x| x.sinh(), at ANY => x.sinh();
    cosh: |x| x.cosh(), at ANY => x.cosh();
    tanh: |x| x.tanh(), at ANY => -2.0 * x.sinh() / x.cosh().powi(3);
    asin: |x| x.asin(), at SMALL => x * (1.0 - x * x).powf(-1.5);
    acos: |x| x.acos(), at SMALL => -x * (1.0 - x * x).powf(-1.5);
    atan: |x| x.atan(), at ANY => -2.0 * x / (1.0 + x * x).powi(2);
    asinh: |x| x.asinh(), at ANY => -x * (1.0 + x * x).powf(-1.5);
    acosh: |x| x.acosh(), at [1.2, 3.0] => -x * (x * x - 1.0).powf(-1.5);
    atanh: |x| x.atanh(), at SMALL => 2.0 * x / (1.0 - x * x).powi(2);
    whole_powers: |x| x.powi(0) + x.powi(1) + x.powi(2) + x.powi(5), at SMALL => 2.0 + 20.0 * x.powi(3);
    negative_power: |x| x.powi(-2), at ANY => 6.0 / x.powi(4);
    whole_real_powers: |x| x.powf(0.0) + x.powf(1.0) + x.powf(2.0) + x.powf(3.0), at SMALL => 2.0 + 6.0 * x;
    real_power: |x| x.powf(2.5), at [0.0, 0.3, 2.2] => 3.75 * x.sqrt();
    power_of_a_constant: |x| 3.0_f64.powf(x), at ANY => 3.0_f64.powf(x) * 3.0_f64.ln().powi(2);
    quotients: |x| 3.0 / x + x / 4.0, at ANY => 6.0 / x.powi(3);
    through_f32: |x| f64::from((x as f32) * (x as f32)), at ANY => 2.0;
    kinks: |x| (x.abs() + x.max(0.0) + x.min(1.0) + x.clamp(-1.0, 1.0) + x.copysign(-1.0)).powi(2), at [0.3] => 18.0;
    jumps: |x| (x.fract() + x % 0.7 + x.rem_euclid(0.7) + x.midpoint(1.0) + x.next_up() + x.next_down()).powi(2), at ANY => 60.5;
    angles: |x| x.to_degrees() * x.to_radians(), at ANY => 2.0;
}

macro_rules! of_two {
    ($($name:ident: |$x:ident, $y:ident| $body:expr => $curvature:expr;)*) => {$(
        #[test]
        fn $name() {
            #[differentiate(adjoint, hessian)]
            fn f($x: f64, $y: f64) -> f64 {
                $body
            }
            for ($x, $y) in [(0.6_f64, 1.9_f64), (2.3, 0.4)] {
                let [xx, xy, yy] = $curvature;
                let [(a, b), (c, d)] = [(1.0, 0.0), (0.0, 1.0)].map(|(x_d, y_d)| f::hessian_vector($x, x_d, $y, y_d).2);
                assert_close(&[a, b, c, d], &[xx, xy, xy, yy]);
            }
        }
    )*};
}

of_two! {
    product: |x, y| x * y => [0.0, 1.0, 0.0];
    quotient: |x, y| x / y => [0.0, -1.0 / (y * y), 2.0 * x / y.powi(3)];
    mul_add: |x, y| x.mul_add(y, x * x) => [2.0, 1.0, 0.0];
    hypot: |x, y| x.hypot(y) => [y * y, -x * y, x * x].map(|entry| entry / x.hypot(y).powi(3));
    atan2: |y, x| y.atan2(x) => [-2.0 * x * y, y * y - x * x, 2.0 * x * y].map(|entry| entry / x.hypot(y).powi(4));
    powf: |x, y| x.powf(y) => [y * (y - 1.0) * x.powf(y - 2.0), x.powf(y - 1.0) * (1.0 + y * x.ln()), x.powf(y) * x.ln().powi(2)];
    log: |x, y| x.log(y) => [-1.0 / (x * x * y.ln()), -1.0 / (x * y * y.ln().powi(2)), x.ln() * (2.0 + y.ln()) / (y * y * y.ln().powi(3))];
}

#[test]
fn a_zero_factor_beats_an_infinite_one() {
    #[differentiate(adjoint, hessian)]
    fn f(x: f64, y: f64) -> f64 {
        let _unused = (x - 3.0).ln() * x;
        x.powi(3) + y.sqrt() + (1000.0 * x).tanh()
    }
    assert_eq!(f::hessian_vector(2.0, 1.0, 0.0, 0.0), (9.0, (12.0, f64::INFINITY), (12.0, 0.0)));
}

#[test]
fn a_generic_float_has_second_derivatives_in_both_types() {
    #[differentiate(adjoint, hessian)]
    fn f<T: num_traits::Float>(x: &[T]) -> T {
        x.iter().fold(T::one(), |product, &x| product * x.sin())
    }
    let expected = [-0.5_f64.sin() * 1.5_f64.sin(), 0.5_f64.cos() * 1.5_f64.cos()];
    assert_close(&f::hessian_vector(&[0.5, 1.5], &[1.0, 0.0]).2, &expected);
    let single = f::hessian_vector(&[0.5_f32, 1.5], &[1.0, 0.0]).2;
    assert_relative_eq!(single[..], expected.map(|entry| entry as f32)[..], max_relative = 1e-5);
}
