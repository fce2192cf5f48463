//! Custom rules, whose second derivatives come from the tangents of the rules.

use rayon::prelude::*;
use rayon_ad::{Changed, Differentiable, differentiate};

use crate::support::{X, assert_close, assert_decided};

#[differentiate(partials = wave_partials, hessian)]
fn wave(x: f64, n: i32, amplitude: f64) -> f64 {
    amplitude * amplitude * (f64::from(n) * x).sin()
}

#[differentiate(tangent)]
fn wave_partials(x: f64, n: i32, amplitude: f64, value: f64) -> (f64, f64) {
    (amplitude * amplitude * f64::from(n) * (f64::from(n) * x).cos(), 2.0 * value / amplitude)
}

#[differentiate(partials = cube_slope, hessian = cube_slope_tangent)]
fn cube(x: f32) -> f64 {
    f64::from(x).powi(3)
}

fn cube_slope(x: f32, _: f64) -> f32 {
    3.0 * x * x
}

fn cube_slope_tangent(x: f32, x_d: f32, value: f64, _: f64) -> (f32, f32) {
    (cube_slope(x, value), 6.0 * x * x_d)
}

#[test]
fn partials() {
    assert_decided(wave::check(0.4, 3, 1.7));
    assert_eq!(cube::hessian_vector(2.0, 0.5), (8.0, 12.0, 6.0));
}

/// The roots of `x³ + a x = b`.
#[differentiate(tangent = roots_tangent, adjoint = roots_adjoint, hessian)]
fn roots(a: f64, b: &[f64]) -> Vec<f64> {
    b.iter().map(|b| (0..50).fold(0.0, |x, _| x - (x * x * x + a * x - b) / (3.0 * x * x + a))).collect()
}

fn roots_tangent(a: f64, a_d: f64, _: &[f64], b_d: &[f64], x: &[f64]) -> Vec<f64> {
    b_d.iter().zip(x).map(|(b_d, x)| (b_d - a_d * x) / (3.0 * x * x + a)).collect()
}

#[differentiate(tangent)]
fn roots_adjoint(a: f64, a_b: &mut f64, _b: &[f64], b_b: &mut [f64], x: &[f64], x_b: Vec<f64>) {
    for i in 0..x.len() {
        let share = x_b[i] / (3.0 * x[i] * x[i] + a);
        b_b[i] += share;
        *a_b -= share * x[i];
    }
}

#[differentiate(tangent = square_rule, adjoint = square_rule, hessian = square_rule_tangent)]
fn square(x: &mut [f64]) {
    x.iter_mut().for_each(|x| *x *= *x);
}

fn square_rule(x: Changed<[f64]>, shadow: &mut [f64]) {
    shadow.iter_mut().zip(x.before).for_each(|(shadow, x)| *shadow *= 2.0 * x);
}

fn square_rule_tangent(x: Changed<[f64]>, x_d: Changed<Vec<f64>>, x_b: &mut [f64], x_bd: &mut [f64]) {
    for i in 0..x_b.len() {
        x_bd[i] = 2.0 * (x_bd[i] * x.before[i] + x_b[i] * x_d.before[i]);
    }
    square_rule(x, x_b);
}

#[differentiate(hessian)]
fn through_rules(x: &[f64]) -> f64 {
    let term = |i: usize| {
        let mut found = roots(x[2], &x[i..]);
        square(&mut found);
        wave(found[0], 2, x[1]) * found[found.len() - 1]
    };
    (0..x.len()).into_par_iter().map(term).collect::<Vec<f64>>().iter().sum()
}

#[test]
fn tangent_and_adjoint_rules_in_a_parallel_loop() {
    assert_decided(through_rules::check(&X));
}

#[derive(Clone, Differentiable)]
struct Spring {
    stiffness: f64,
}

#[differentiate(hessian)]
impl Spring {
    #[differentiate(partials = Self::stored_partials)]
    fn stored(stiffness: f64, stretch: f64) -> f64 {
        0.5 * stiffness * stretch * stretch
    }

    fn stored_partials(stiffness: f64, stretch: f64, _value: f64) -> (f64, f64) {
        (0.5 * stretch * stretch, stiffness * stretch)
    }

    fn energy(&self, stretch: f64) -> f64 {
        Self::stored(self.stiffness, stretch)
    }
}

#[test]
fn an_associated_rule() {
    let spring = Spring { stiffness: 3.0 };
    let (_, _, (by_spring, by_stretch)) = spring.energy_hessian_vector(&rayon_ad::zero_shadow(&spring), 2.0, 1.0);
    assert_close(&[by_spring.stiffness, by_stretch], &[2.0, 3.0]);
}
