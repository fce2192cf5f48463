//! The chain `y₀' = x₀`, `yᵢ' = xᵢ yᵢ₋₁`, from rest until time 2, by the classical Runge-Kutta method.

use crate::request::{Outcome, Request, require};
use rayon::prelude::*;
use rayon_ad::differentiate;
use serde::Deserialize;

const END_TIME: f64 = 2.0;

#[differentiate]
fn solve(rates: &[f64], steps: usize) -> Vec<f64> {
    let n = rates.len();
    let h = END_TIME / steps as f64;
    let mut y = vec![0.0; n];
    let (mut k1, mut k2, mut k3, mut k4) = (vec![0.0; n], vec![0.0; n], vec![0.0; n], vec![0.0; n]);
    for _ in 0..steps {
        slope_ahead(&mut k1, rates, &y, 0.0, &k4);
        slope_ahead(&mut k2, rates, &y, 0.5 * h, &k1);
        slope_ahead(&mut k3, rates, &y, 0.5 * h, &k2);
        slope_ahead(&mut k4, rates, &y, h, &k3);
        y.par_iter_mut().enumerate().for_each(|(i, y)| *y += h / 6.0 * (k1[i] + 2.0 * (k2[i] + k3[i]) + k4[i]));
    }
    y
}

/// Sets `slope` to the right-hand side at `y + time * velocity`.
#[differentiate(passive(time))]
fn slope_ahead(slope: &mut [f64], rates: &[f64], y: &[f64], time: f64, velocity: &[f64]) {
    slope[0] = rates[0];
    slope[1..].par_iter_mut().enumerate().for_each(|(i, slope)| *slope = rates[i + 1] * (y[i] + time * velocity[i]));
}

#[differentiate]
fn end_of_chain(rates: &[f64], steps: usize) -> f64 {
    solve(rates, steps)[rates.len() - 1]
}

#[derive(Deserialize)]
struct Input {
    x: Vec<f64>,
    s: usize,
}

pub fn evaluate(request: &Request) -> Outcome {
    let Input { x, s } = request.read()?;
    require(!x.is_empty(), "`x` is empty")?;
    require(s >= 1, "`s` must be at least 1")?;
    match request.function.as_str() {
        "primal" => request.time(|| solve(&x, s)),
        "gradient" => request.time(|| end_of_chain::gradient(&x, s).1),
        _ => request.unknown_function(["primal", "gradient"]),
    }
}

#[test]
fn derivatives_match_finite_differences() {
    end_of_chain::check(&super::samples(0, 6), 3);
}
