//! The logarithm of a sum of exponentials.

use crate::request::{Outcome, Request, require};
use rayon::prelude::*;
use rayon_ad::{detach, differentiate};
use serde::Deserialize;

#[differentiate]
pub fn log_sum_exp(x: &[f64]) -> f64 {
    // The shift only guards against overflow: the result does not depend on it.
    let largest = detach(x).par_iter().copied().reduce(|| f64::NEG_INFINITY, f64::max);
    largest + x.par_iter().map(|x| (x - largest).exp()).sum::<f64>().ln()
}

#[derive(Deserialize)]
struct Input {
    x: Vec<f64>,
}

pub fn evaluate(request: &Request) -> Outcome {
    let Input { x } = request.read()?;
    require(!x.is_empty(), "`x` is empty")?;
    match request.function.as_str() {
        "primal" => request.time(|| log_sum_exp(&x)),
        "gradient" => request.time(|| log_sum_exp::gradient(&x).1),
        _ => request.unknown_function(["primal", "gradient"]),
    }
}

#[test]
fn derivatives_match_finite_differences() {
    log_sum_exp::check(&super::samples(0, 20));
}
