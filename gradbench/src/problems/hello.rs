//! The square of a number, and its slope.

use crate::request::{Outcome, Request};
use rayon_ad::differentiate;

#[differentiate]
fn square(x: f64) -> f64 {
    x * x
}

pub fn evaluate(request: &Request) -> Outcome {
    let x = request.read()?;
    match request.function.as_str() {
        "square" => request.time(|| square(x)),
        "double" => request.time(|| square::gradient(x).1),
        _ => request.unknown_function(["square", "double"]),
    }
}

#[test]
fn derivatives_match_finite_differences() {
    square::check(1.5);
}
