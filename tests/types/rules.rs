//! Derivatives that are written by hand.

use std::sync::atomic::{AtomicUsize, Ordering};

use num_traits::Float;
use rayon::prelude::*;
use rayon_ad::{Changed, Differentiable, Shadow, differentiate, zero_shadow};

use crate::support::{X, assert_close, assert_decided, panic_message, same_on_any_threads, wave};

#[allow(unsafe_code)]
mod foreign {
    unsafe extern "C" {
        #[link_name = "erf"]
        fn c_erf(x: f64) -> f64;
    }

    #[rayon_ad::differentiate(partials = erf_slope)]
    pub fn erf(x: f64) -> f64 {
        // SAFETY: it is defined for every float.
        unsafe { c_erf(x) }
    }

    fn erf_slope(x: f64, _: f64) -> f64 {
        std::f64::consts::FRAC_2_SQRT_PI * (-x * x).exp()
    }
}

#[differentiate(partials = scaled_power_partials, passive(shift))]
fn scaled_power<T: Float>(scale: T, x: T, n: i32, shift: &[T]) -> T {
    std::hint::black_box(scale * (x + shift[0]).powi(n))
}

fn scaled_power_partials<T: Float>(scale: T, x: T, n: i32, shift: &[T], value: T) -> (T, T) {
    (value / scale, value * T::from(n).unwrap() / (x + shift[0]))
}

#[differentiate(partials = mixed_partials)]
fn mixed(a: f32, b: f64) -> f64 {
    f64::from(a) * b
}

fn mixed_partials(a: f32, b: f64, _: f64) -> (f32, f64) {
    (b as f32, a.into())
}

#[differentiate]
fn special_functions(x: &[f64]) -> f64 {
    let ends = scaled_power(x[0], x[1], 3, &[0.1]) + scaled_power(2.0, x[2], 2, &[0.0]);
    ends + x.par_iter().map(|&v| foreign::erf(v * x[0])).sum::<f64>()
}

#[test]
fn partials_serve_every_form() {
    assert_decided(foreign::erf::check(0.4));
    assert_decided(scaled_power::check(1.5_f64, 0.3, 3, &[0.2]));
    assert_decided(scaled_power::check(1.5_f32, 0.3, 3, &[0.2]));
    assert_decided(special_functions::check(&X));
    assert_eq!(mixed::gradient(2.0, 3.0), (6.0, (3.0, 2.0)));
}

/// Solves `(diagonal + coupling * ones) x = b`.
#[differentiate(tangent = solve_tangent, adjoint = solve_adjoint)]
fn solve(diagonal: &[f64], coupling: f64, b: &[f64]) -> Vec<f64> {
    let scaled = std::collections::VecDeque::from_iter(b.iter().zip(diagonal).map(|(b, d)| b / d));
    let shift =
        coupling * scaled.iter().sum::<f64>() / (1.0 + coupling * diagonal.iter().map(|d| d.recip()).sum::<f64>());
    scaled.iter().zip(diagonal).map(|(s, d)| s - shift / d).collect()
}

fn solve_tangent(
    diagonal: &[f64],
    diagonal_d: &[f64],
    coupling: f64,
    coupling_d: f64,
    _: &[f64],
    b_d: &[f64],
    x: &[f64],
) -> Vec<f64> {
    let total: f64 = x.iter().sum();
    let residual: Vec<_> = (0..x.len()).map(|i| b_d[i] - diagonal_d[i] * x[i] - coupling_d * total).collect();
    solve(diagonal, coupling, &residual)
}

#[expect(clippy::too_many_arguments)]
fn solve_adjoint(
    diagonal: &[f64],
    diagonal_b: &mut [f64],
    coupling: f64,
    coupling_b: &mut f64,
    _: &[f64],
    b_b: &mut [f64],
    x: &[f64],
    x_b: Vec<f64>,
) {
    for (i, multiplier) in solve(diagonal, coupling, &x_b).into_iter().enumerate() {
        b_b[i] += multiplier;
        diagonal_b[i] -= multiplier * x[i];
        *coupling_b -= multiplier * x.iter().sum::<f64>();
    }
}

#[differentiate]
fn solves_in_a_parallel_loop(x: &[f64], diagonal: &[f64]) -> f64 {
    let each = x.par_windows(3).map(|window| {
        let mut solution = solve(diagonal, x[1] * x[1], window);
        solution[0] *= solution[1];
        let again = solve(&[2.0, 3.0, 4.0], 0.5, &solution);
        again[0] * again[2] + solve(diagonal, 0.1, diagonal)[1]
    });
    each.sum()
}

#[test]
fn a_solver_has_a_rule_for_each_mode() {
    assert_decided(solve::check(&[2.0, 3.0, 1.5], 0.4, &X[..3]));
    assert_decided(solves_in_a_parallel_loop::check(&X, &[2.0, 3.0, 1.5]));
}

#[test]
fn rules_in_a_long_parallel_loop_keep_their_bits() {
    let (x, diagonal) = (wave(5000, 0.0), [2.0, 3.0, 1.5]);
    let gradient = same_on_any_threads(|| {
        let (by_x, by_diagonal) = solves_in_a_parallel_loop::gradient(&x, &diagonal).1;
        [by_x, by_diagonal].concat()
    });
    let direction = wave(5003, 1.0);
    let slope = solves_in_a_parallel_loop::tangent(&x, &direction[..5000], &diagonal, &direction[5000..]).1;
    assert_close(&[gradient.iter().zip(&direction).map(|(g, d)| g * d).sum()], &[slope]);
}

/// Squares each element, and appends their sum.
#[differentiate(tangent = square_tangent, adjoint = square_adjoint)]
fn square_and_append(v: &mut Vec<f64>, calls: &mut usize) {
    *calls += 1;
    v.iter_mut().for_each(|v| *v *= *v);
    v.push(v.iter().sum());
}

fn square_tangent(v: Changed<Vec<f64>>, v_d: &mut Vec<f64>, _: Changed<usize>) {
    v_d.iter_mut().zip(v.before).for_each(|(d, v)| *d *= 2.0 * v);
    v_d.push(v_d.iter().sum());
}

fn square_adjoint(v: Changed<Vec<f64>>, v_b: &mut Vec<f64>, _: Changed<usize>) {
    let total = v_b.pop().unwrap();
    v_b.iter_mut().zip(v.before).for_each(|(b, v)| *b = (*b + total) * 2.0 * v);
}

#[differentiate(tangent = exp_into_tangent, adjoint = exp_into_adjoint)]
fn exp_into(out: &mut [[f64; 2]], x: Vec<f32>) -> usize {
    out.iter_mut().zip(&x).for_each(|(out, &x)| *out = [f64::from(x).exp(), 1.0]);
    x.len()
}

fn exp_into_tangent(out: Changed<[[f64; 2]]>, out_d: &mut [[f64; 2]], _: Vec<f32>, x_d: Vec<f32>, _: &usize) {
    (0..x_d.len()).for_each(|i| out_d[i] = [out.after[i][0] * f64::from(x_d[i]), 0.0]);
}

fn exp_into_adjoint(out: Changed<[[f64; 2]]>, out_b: &mut [[f64; 2]], _: Vec<f32>, x_b: &mut [f32], _: &usize, (): ()) {
    (0..x_b.len()).for_each(|i| x_b[i] += (out.after[i][0] * std::mem::take(&mut out_b[i])[0]) as f32);
}

#[differentiate]
fn grows(x: &[f64], calls: &mut usize) -> f64 {
    let mut v = x[..3].to_vec();
    for _ in 0..2 {
        square_and_append(&mut v, calls);
        v[0] *= x[4];
    }
    v.iter().map(|v| (0.01 * v).sin()).sum()
}

#[test]
fn a_rule_follows_what_a_function_changes() {
    assert_decided(exp_into::check(&mut [[1.0, 2.0]; 3], vec![0.3, -0.2]));
    assert_decided(grows::check(&X, &mut 0));
    let (mut v, mut v_d) = (vec![1.0, 2.0], vec![[1.0, 0.0], [0.0, 1.0]]);
    square_and_append::tangent_vector(&mut v, &mut v_d, &mut 0);
    assert_eq!(v_d, [[2.0, 0.0], [0.0, 4.0], [2.0, 4.0]]);
}

#[test]
fn the_function_runs_once_in_any_number_of_directions() {
    let mut calls = 0;
    grows::adjoint_vector(&X, &mut [[0.0; 5]; 6], &mut calls, [1.0; 5]);
    grows::tangent_vector(&X, &[[1.0; 5]; 6], &mut calls);
    assert_eq!(calls, 4);
}

#[derive(Clone, Differentiable)]
struct Table {
    heights: Vec<f64>,
    gain: f64,
    #[passive]
    spacing: f64,
}

#[differentiate]
trait Curve {
    fn at(&self, x: f64) -> f64;
}

#[differentiate]
impl Curve for Table {
    #[differentiate(tangent = Table::slope, adjoint = Table::spread)]
    fn at(&self, x: f64) -> f64 {
        self.gain * x * self.heights[self.cell(x)]
    }
}

#[differentiate]
impl Table {
    #[differentiate(tangent = Self::doubled_d, adjoint = Self::doubled_b)]
    fn doubled(&self) -> Self {
        Self { gain: f64::from_bits((2.0 * self.gain).to_bits()), ..self.clone() }
    }
}

impl Table {
    fn cell(&self, x: f64) -> usize {
        (x.abs() / self.spacing) as usize
    }

    fn slope(&self, self_d: &Shadow<Self>, x: f64, x_d: f64, value: &f64) -> f64 {
        let cell = self.cell(x);
        value * (self_d.gain / self.gain + x_d / x + self_d.heights[cell] / self.heights[cell])
    }

    fn spread(&self, self_b: &mut Shadow<Self>, x: f64, x_b: &mut f64, value: &f64, value_b: f64) {
        self_b.gain += value_b * value / self.gain;
        self_b.heights[self.cell(x)] += value_b * self.gain * x;
        *x_b += value_b * value / x;
    }

    fn doubled_d(&self, self_d: &Shadow<Self>, _: &Self) -> Shadow<Self> {
        let mut result = self_d.clone();
        result.gain *= 2.0;
        result
    }

    fn doubled_b(&self, self_b: &mut Shadow<Self>, _: &Self, value_b: Shadow<Self>) {
        self_b.gain += 2.0 * value_b.gain;
        self_b.heights = value_b.heights;
    }
}

#[differentiate]
fn looks_up(table: &Table, x: &[f64]) -> f64 {
    let doubled = table.doubled();
    let curve: &dyn Curve = &doubled;
    curve.at(x[0]) * x.par_iter().map(|&x| table.at(x)).sum::<f64>()
}

#[test]
fn methods_have_rules() {
    let table = Table { heights: vec![1.0, 2.0, 0.5], gain: 1.5, spacing: 1.0 };
    assert_decided(table.at_check(1.3));
    assert_decided(table.doubled_check());
    assert_decided(looks_up::check(&table, &X));
    let mut table_b = zero_shadow(&table);
    table.at_adjoint(&mut table_b, 1.5, &mut 0.0, 1.0);
    assert_eq!((table_b.gain, table_b.heights), (3.0, vec![0.0, 2.25, 0.0]));
}

static REVERSED: AtomicUsize = AtomicUsize::new(0);

#[differentiate(adjoint = total_adjoint)]
fn total<T: Float>(x: &[T]) -> T {
    x.iter().fold(T::zero(), |sum, &x| sum + x)
}

fn total_adjoint<T: Float>(_: &[T], x_b: &mut [T], _: &T, value_b: T) {
    REVERSED.fetch_add(1, Ordering::Relaxed);
    x_b.fill(value_b);
}

#[differentiate(adjoint)]
fn ignores_a_total(x: &[f32]) -> f32 {
    let _ = total(x);
    total(&x[1..]) * x[0]
}

#[test]
fn an_adjoint_rule_runs_even_if_its_seed_is_zero() {
    assert_eq!(ignores_a_total::gradient(&[2.0, 3.0, 4.0]), (14.0, vec![7.0, 2.0, 2.0]));
    assert_eq!(REVERSED.load(Ordering::Relaxed), 2);
}

#[differentiate(partials = wrong_partials)]
fn product(a: f64, b: f64) -> f64 {
    a * b
}

fn wrong_partials(_: f64, b: f64, _: f64) -> (f64, f64) {
    (b, b)
}

#[differentiate(tangent = reversed_tangent, adjoint = wrong_adjoint)]
fn reversed(x: &[f64], short: bool) -> Vec<f64> {
    let _ = short;
    x.iter().rev().copied().collect()
}

fn reversed_tangent(_: &[f64], x_d: &[f64], short: bool, _: &[f64]) -> Vec<f64> {
    reversed(&x_d[usize::from(short)..], short)
}

fn wrong_adjoint(_: &[f64], x_b: &mut [f64], _: bool, _: &[f64], value_b: Vec<f64>) {
    x_b.copy_from_slice(&value_b);
}

#[test]
fn the_check_catches_a_wrong_rule() {
    let message = panic_message(|| product::check(2.0, 3.0));
    assert!(message.contains("`b`"), "{message}");
    let message = panic_message(|| reversed::check(&X, false));
    assert!(message.contains("adjoint") && message.contains("`x["), "{message}");
}

#[test]
fn a_shadow_of_the_wrong_shape_from_a_rule_panics() {
    let message = panic_message(|| reversed::tangent(&X, &X, true));
    assert_eq!(message, "after its custom rule, `value` has length 6, but its shadow has length 5");
}
