//! `f::problem` takes whatever the function does.

use num_traits::Float;
use rayon_ad::problem::Mode;
use rayon_ad::{Differentiable, differentiate};

use crate::outcomes::{assert_decided, panic_message};

#[differentiate(adjoint)]
fn rotate(result: &mut [f64]) {
    (result[0], result[1]) = (result[0] * result[1], -result[0]);
}

#[differentiate(tangent)]
fn products<T: Float>(x: Vec<T>, by: T) -> (T, Option<T>) {
    (x[0] * by, Some(x[1] * x[1]))
}

#[test]
fn one_mode_is_enough() {
    assert_eq!(rotate::problem(&[2.0, 3.0]).of(["result"]).jacobian().into_vec(), [3.0, 2.0, -1.0, 0.0]);
    let problem = products::problem(vec![2.0_f32, 3.0], 5.0);
    assert_eq!(problem.jacobian().into_vec(), [5.0, 0.0, 2.0, 0.0, 6.0, 0.0]);
    assert_eq!(problem.output_names(), ["result.0", "result.1"]);
    let message = panic_message(|| problem.mode(Mode::Reverse));
    assert_eq!(message, "the function has no adjoint: add `adjoint` to its `#[differentiate(..)]`");
}

#[differentiate]
fn append_sum(log: &mut Vec<f64>, x: &[f64]) {
    log.push(x.iter().sum());
}

#[test]
fn an_output_that_grows_takes_tangents() {
    assert_eq!(append_sum::problem(&Vec::new(), &[0.5; 30]).jacobian().into_vec(), [1.0; 30]);
}

#[differentiate(passive(draws, weight, offsets))]
fn noisy(
    x: &[f64],
    draws: &mut impl Iterator<Item = u32>,
    weight: impl Fn(usize) -> f64,
    offsets: Option<&[f64]>,
    label: String,
) -> Vec<f64> {
    let mut y = Vec::new();
    for i in 0..x.len() {
        let draw = f64::from(draws.next().unwrap());
        y.push(x[i] * (draw * weight(i) + offsets.map_or(0.0, |offsets| offsets[i]) + label.len() as f64));
    }
    y
}

#[test]
fn every_block_has_the_same_passive_arguments() {
    let (draws, offsets) = (1..100, [0.5; 10]);
    let jacobian = noisy::problem(&[1.0; 10], &draws, |i| i as f64, Some(&offsets), "ab".to_owned()).jacobian();
    assert!((0..10).all(|i| jacobian[(i, i)] == ((i + 1) * i) as f64 + 2.5));
}

#[derive(Differentiable)]
struct Line<'a> {
    weights: &'a [f64],
}

#[differentiate]
fn borrowed(line: &Line, rows: &[&[f64]]) -> f64 {
    line.weights[0] * rows[1][0]
}

type Row = [f64];

#[differentiate]
fn named<'a>(line: &Line<'a>, row: &'a Row) -> f64 {
    line.weights[0] * row[0]
}

#[test]
fn a_named_lifetime_and_an_alias_of_a_slice_can_be_checked() {
    assert_decided(named::check(&Line { weights: &[2.0] }, &[3.0]));
    assert_eq!(named::problem(&Line { weights: &[2.0] }, &[3.0]).jacobian().into_vec(), [3.0, 2.0]);
}

#[differentiate]
#[expect(clippy::too_many_arguments, reason = "there are more than a tuple's shadow can hold")]
fn ten(a: f64, b: f64, c: f64, d: f64, e: f64, f: f64, g: f64, h: f64, i: f64, j: f64) -> f64 {
    a + b + c + d + e + f + g + h + i * j
}

#[differentiate]
trait Shape: Sync {
    fn area(&self, scale: f64) -> f64;
}

#[derive(Differentiable)]
struct Square(f64);

#[differentiate]
impl Shape for Square {
    fn area(&self, scale: f64) -> f64 {
        scale * self.0 * self.0
    }
}

#[differentiate(passive(shape))]
fn areas(shape: &dyn Shape, scales: &[f64]) -> Vec<f64> {
    scales.iter().map(|&scale| shape.area(scale)).collect()
}

#[test]
fn a_passive_object_gets_no_more_directions_than_it_has() {
    let problem = areas::problem(&Square(3.0), &[1.0; 8]);
    let jacobian = problem.jacobian();
    assert!((0..8).all(|i| jacobian[(i, i)] == 9.0) && jacobian == problem.scalar().jacobian());
}

#[test]
fn references_many_parameters_and_traits() {
    let jacobian = borrowed::problem(&Line { weights: &[2.0] }, &[&[1.0], &[3.0]]).jacobian();
    assert_eq!(jacobian.into_vec(), [3.0, 0.0, 2.0]);
    let problem = ten::problem(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 2.0, 3.0).wrt(["a", "i", "j"]);
    assert_eq!(problem.jacobian().into_vec(), [1.0, 3.0, 2.0]);
    assert_eq!(Square(3.0).area_problem(2.0).jacobian().into_vec(), [12.0, 9.0]);
}
