//! Arrays that `from_fn` and `map` make.

use std::array;

use rayon::prelude::*;
use rayon_ad::{Differentiable, differentiate};

use crate::support::{X, assert_decided};

const WEIGHTS: [f64; 3] = [0.5, -2.0, 1.5];

#[derive(Clone, Copy, Differentiable)]
struct Pair(f64, f64);

#[differentiate]
fn outer<const N: usize>(a: &[f64; N], scale: f64) -> [[f64; N]; N] {
    array::from_fn(|i| a.map(|other| scale * a[i] * other))
}

#[differentiate]
fn of_any_element(x: &[f64]) -> f64 {
    let mut running = 1.0;
    let pairs = WEIGHTS.map(|weight| {
        running *= x[0];
        Pair(weight * x[1], running)
    });
    let lists: [Vec<f64>; 3] = pairs.map(|Pair(a, b)| vec![a * b, b]);
    let picked = array::from_fn::<_, 2, _>(|k| if k == 0 { &x[2] } else { &x[4] });
    let none: [f64; 0] = array::from_fn(|k| x[k]);
    let last = lists.map(|list| list[0].sin() + list[1]);
    outer(&last, *picked[1])[2][1] * picked[0] + none.iter().sum::<f64>()
}

#[differentiate]
fn in_each_iteration(x: &[f64]) -> f64 {
    let each = (0..40usize).into_par_iter().map(|i| {
        let near: [f64; 3] = array::from_fn(|k| x[(i + k) % x.len()] * WEIGHTS[k]);
        near.map(f64::sin).iter().product::<f64>()
    });
    each.sum()
}

#[test]
fn elements_of_any_type_keep_their_derivatives() {
    assert_decided(of_any_element::check(&X));
}

#[test]
fn a_loop_makes_an_array_in_each_iteration() {
    in_each_iteration::check(&X);
}
