//! Annotated functions for the tests of calls between crates.

pub mod springs;

use rayon::prelude::*;
use rayon_ad::differentiate;

/// The dot product.
#[differentiate]
pub fn dot(x: &[f64], y: &[f64]) -> f64 {
    x.par_iter().zip(y).map(|(x, y)| x * y).sum()
}

/// Squashes each element in place, through a function that other crates cannot name.
#[differentiate]
pub fn squash(x: &mut [f64], gain: f64) {
    for element in x {
        *element = saturate(gain * *element);
    }
}

#[differentiate]
fn saturate(x: f64) -> f64 {
    x / (1.0 + x * x).sqrt()
}

/// Has the patterns that edition 2024 forbids: `ref`, `mut` and `&` where a reference is already seen through.
#[differentiate]
#[allow(clippy::needless_borrow)]
pub fn old_patterns(pair: &(f64, Vec<f64>), state: &mut Option<(f64, f64)>) -> f64 {
    let (mut scale, ref values) = pair;
    scale *= values[0];
    if let Some((ref mut first, second)) = state {
        *first *= scale * *second;
    }
    let numbered: Vec<_> = values.iter().enumerate().collect();
    numbered.iter().map(|(at, &value)| scale * value * *at as f64).sum()
}
