//! The least-squares misfit of a polynomial to the sign function, at evenly spaced points from -1 to 1.

use crate::request::{Outcome, Request, require};
use rayon::prelude::*;
use rayon_ad::differentiate;
use serde::Deserialize;

#[differentiate]
fn misfit(coefficients: &[f64], points: usize) -> f64 {
    let squares = (0..points).into_par_iter().map(|i| {
        let t = 2.0 * i as f64 / (points - 1) as f64 - 1.0;
        let polynomial = coefficients.iter().rev().fold(0.0, |higher, coefficient| higher * t + coefficient);
        (sign(t) - polynomial).powi(2)
    });
    0.5 * squares.sum::<f64>()
}

/// Unlike `signum`, this is zero at zero.
fn sign(t: f64) -> f64 {
    if t == 0.0 { 0.0 } else { t.signum() }
}

#[derive(Deserialize)]
struct Input {
    x: Vec<f64>,
    n: usize,
}

pub fn evaluate(request: &Request) -> Outcome {
    let Input { x, n } = request.read()?;
    require(n >= 2, "`n` must be at least 2")?;
    match request.function.as_str() {
        "primal" => request.time(|| misfit(&x, n)),
        "gradient" => request.time(|| misfit::gradient(&x, n).1),
        _ => request.unknown_function(["primal", "gradient"]),
    }
}

#[test]
fn derivatives_match_finite_differences() {
    misfit::check(&super::samples(0, 5), 21);
}
