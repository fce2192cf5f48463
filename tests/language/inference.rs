//! Types that rest on inference, constants and aliases.

#![allow(clippy::explicit_counter_loop)]

use std::f64::consts::PI;

use crate::programs::{X, Y};

type Real = f64;
type Point = [Real; 2];

type Index = u32;

const GRAVITY: f64 = 9.81;
const ORDER: usize = 3;
const STENCIL: [f64; ORDER] = [1.0, -2.0, 1.0];
const OFFSETS: [(isize, f64); 2] = [(-1, 0.25), (1, 0.75)];
static TABLE: &[f64] = &[0.5, 1.5, 2.5];

programs!(
    #[check(&[0.7, -1.3, 2.1])]
    fn single_precision(x: &[f32]) -> f32 {
        let (mut total, half) = (0.0, 0.5);
        let mut scaled = vec![1.0; x.len()];
        for i in 0..x.len() {
            scaled[i] *= half * x[i];
            total += 2.0 * scaled[i].max(0.1).powf(1.5) / 3.0;
        }
        let decay = 1.0 / 3.0 - 0.1;
        total * decay + x.iter().fold(1.0, |a, b| a * b) + if total > 0.0 { -1.0 } else { 1e-3 }
    }

    #[check(0.7, 1.3)]
    fn mixed_precision(a: f32, b: f64) -> (f64, f32) {
        let wide: f64 = a.into();
        (f64::from(a) * b + wide * a as f64, (b * b) as f32 * a)
    }

    #[check(&X)]
    fn integers_take_their_type_from_later_uses(x: &[f64]) -> f64 {
        let mut total = 0.0;
        for k in 0..3 {
            let (large, stride) = (1 << (31 + k), 1 << k);
            total += x[stride] * x[k] * (large as f64 * 1e-9);
            let _: u64 = large;
        }
        let mut power = 1;
        for v in x {
            total += v.powi(power) / power as f64;
            power += 1;
        }
        total
    }

    #[check(&X)]
    fn constants(x: &[f64]) -> f64 {
        const DAMPING: f64 = 0.1;
        let mut total = GRAVITY * (2.0 * PI * x[0]).sin() - DAMPING * x[1] + std::f64::consts::E.powf(x[2]);
        for k in 0..ORDER {
            total += STENCIL[k] * x[k] * TABLE[k];
        }
        for (offset, weight) in OFFSETS {
            total *= weight * x[(2 + offset) as usize];
        }
        total
            + STENCIL.iter().zip(x).map(|(s, x)| s * x * x).sum::<f64>()
            + STENCIL.map(|s| s * x[0])[1]
            + PI.max(x[2] * 2.0)
    }

    #[check(&[[0.7, -1.3], [2.1, 0.4]], 1.5)]
    fn aliases(points: &[Point], scale: Real) -> Real {
        let mut centre: Point = [0.0; 2];
        for p in points {
            for k in 0..2 {
                centre[k] += p[k] / points.len() as Real;
            }
        }
        let spread = points.iter().map(|p| (p[0] - centre[0]).abs().max(0.1) * -p[1]).sum::<Real>();
        Real::sqrt(scale) * spread * (scale as Real) + Real::max(scale, 1.0)
    }

    #[check(&X, &[2, 0, 1])]
    #[options(passive(order))]
    fn integer_alias(x: &[f64], order: &[Index]) -> f64 {
        order.iter().map(|&i| x[i as usize] * x[(x[0] * 2.0) as Index as usize] * f64::from(i)).sum()
    }

    #[check(0.7, 1.3)]
    fn functions_of_one_float(a: f64, b: f64) -> [f64; 6] {
        [
            a.sin() * a.cos() + a.tan() + a.asin() * a.acos() + a.atan(),
            a.sinh() * a.cosh() + a.tanh() + a.asinh() * b.acosh() + a.atanh(),
            a.exp() * a.exp2() + a.exp_m1() + a.ln() * a.ln_1p() + a.log2() * a.log10(),
            a.sqrt() * a.cbrt() + a.recip() + (-a).abs() * b.fract(),
            a.to_degrees() * b.to_radians(),
            a.powi(-2) + a.powf(2.5) + 2f64.powf(a) + 2.0_f64.mul_add(a, 1.0),
        ]
    }

    #[check(0.7, 1.3)]
    fn functions_of_several_floats(a: f64, b: f64) -> [f64; 4] {
        [
            a.powf(b) + a.log(b) + a.atan2(b) + a.hypot(b),
            a.max(b) * a.min(b) + a.midpoint(b) + a.copysign(-b),
            b.rem_euclid(a) * (b % a) + b.div_euclid(a),
            a.mul_add(b, a) + f64::clamp(2.0, a, b) * a.clamp(0.0, b),
        ]
    }

    #[check(&X, &Y)]
    fn arithmetic_on_references(x: &[f64], y: &[f64]) -> f64 {
        use std::ops::Add;
        let (a, b) = (&x[0], &&y[0]);
        let mut total = a * *b + -a + 1.0 / a - b.sqrt();
        total -= a;
        total * a + x.iter().fold(0.0, f64::add)
    }

    #[check(&X)]
    fn coercions(x: &[f64]) -> f64 {
        let (array, vector) = ([x[0], x[1]], x.to_vec());
        let mut view: &[f64] = &array;
        let first = view[1];
        view = &vector;
        let chosen: &[f64] = if first < 0.0 { &array } else { &vector };
        first * view[2] * chosen[0]
    }

    #[check(&[0.7, 1.3])]
    fn literal_cast_in_f32(x: &[f32]) -> f64 {
        let third = 1.0 / 3.0;
        let mut t = 0.0;
        for v in x {
            t += (v * third) as f64 * ((third as f64 - 1.0 / 3.0) * 1e8);
        }
        t
    }
);
