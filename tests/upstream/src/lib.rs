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
