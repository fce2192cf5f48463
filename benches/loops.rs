//! Times each form of some typical loops, as a multiple of the function's own time.

mod common;

use rayon::prelude::*;
use rayon_ad::differentiate;

#[differentiate]
fn dot_by_index(x: &[f64]) -> f64 {
    let mut sum = 0.0;
    for i in 1..x.len() {
        sum += x[i] * x[i - 1];
    }
    sum
}

#[differentiate]
fn iterator_chain(x: &[f64]) -> f64 {
    x.iter().zip(&x[1..]).map(|(a, b)| (a - b).exp() * a).sum()
}

#[differentiate]
fn recurrence(x: &[f64]) -> f64 {
    let (mut state, mut step) = (0.5, 0);
    while step < x.len() {
        state = if state > 0.0 { state * x[step] - 0.1 } else { 0.5 * state + x[step] * x[step] };
        step += 1;
    }
    state
}

#[differentiate]
fn update_in_place(x: &[f64]) -> f64 {
    let mut u = x.to_vec();
    for _ in 0..4 {
        for i in 1..u.len() - 1 {
            u[i] += 0.1 * (u[i - 1] - 2.0 * u[i] + u[i + 1]) * u[i];
        }
    }
    u.iter().sum()
}

#[differentiate]
fn push_and_filter(x: &[f64]) -> f64 {
    let kept: Vec<f64> = x.iter().filter(|v| **v > -0.9).map(|v| v * v).collect();
    kept.iter().map(|v| v * v).sum()
}

#[differentiate]
fn distance(a: &[f64], b: &[f64]) -> f64 {
    ((a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2)).sqrt()
}

#[differentiate]
fn small_callee(x: &[f64]) -> f64 {
    x.windows(4).map(|w| distance(&w[..2], &w[2..])).sum()
}

#[differentiate]
fn parallel_sum(x: &[f64]) -> f64 {
    let gain = x[0];
    x.par_iter().map(|v| (gain * v).tanh().powi(2)).sum()
}

#[differentiate]
fn parallel_stencil(x: &[f64]) -> f64 {
    (1..x.len() - 1).into_par_iter().map(|i| (x[i - 1] - 2.0 * x[i] + x[i + 1]).powi(2)).sum()
}

#[differentiate]
fn parallel_rows(x: &[f64]) -> f64 {
    let width = 100;
    let row = |r: usize| (0..width).map(|c| x[r * width + c] * x[(r - 1) * width + c]).sum::<f64>().sin();
    (1..x.len() / width).into_par_iter().map(row).sum()
}

#[differentiate]
fn parallel_gather(x: &[f64]) -> f64 {
    (0..x.len()).into_par_iter().map(|i| x[i] * x[(i + i * i % 300) % x.len()]).sum()
}

const DIRECTIONS: usize = 8;

struct Data {
    x: Vec<f64>,
    shadow: Vec<f64>,
    shadows: Vec<[f64; DIRECTIONS]>,
}

fn main() {
    println!("| loop | elements | function, µs | tangent | adjoint | tangent, 8 directions | adjoint, 8 directions |");
    println!("|{}", " --- |".repeat(7));
    macro_rules! rows {
        ($($f:ident),*) => {$(
            for len in [1_000, 1_000_000] {
                let data = &mut Data { x: common::numbers(len, 1), shadow: vec![1.0; len], shadows: vec![[1.0; DIRECTIONS]; len] };
                let keep = |value: f64| _ = std::hint::black_box(value);
                let times = common::fastest(data, &[
                    &|data| keep($f(&data.x)),
                    &|data| keep($f::tangent(&data.x, &data.shadow).1),
                    &|data| keep($f::adjoint(&data.x, &mut data.shadow, 1.0)),
                    &|data| keep($f::tangent_vector(&data.x, &data.shadows).1.iter().sum()),
                    &|data| keep($f::adjoint_vector(&data.x, &mut data.shadows, [1.0; DIRECTIONS])),
                ]);
                let ratios: Vec<_> = times[1..].iter().map(|time| format!("{:.1}", time / times[0])).collect();
                println!("| `{}` | {len} | {:.1} | {} |", stringify!($f), times[0] * 1e6, ratios.join(" | "));
            }
        )*};
    }
    rows!(dot_by_index, iterator_chain, recurrence, update_in_place, push_and_filter, small_callee);
    rows!(parallel_sum, parallel_stencil, parallel_rows, parallel_gather);
}
