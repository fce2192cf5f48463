//! Making and comparing lists of floats, for several test crates.

#![allow(dead_code, reason = "each crate uses a part")]

/// Distinct values between -1 and 1, which vary smoothly.
pub fn wave(len: usize, phase: f64) -> Vec<f64> {
    (0..len).map(|i| (i as f64 * 0.37 + phase).sin()).collect()
}

/// The same, with no likeness between neighbours.
pub fn samples(len: usize, phase: f64) -> Vec<f64> {
    (0..len).map(|i| (i as f64 * 1.37 + phase).sin()).collect()
}

pub fn bits<T: Copy + Into<f64>>(values: &[T]) -> Vec<u64> {
    values.iter().map(|&value| value.into().to_bits()).collect()
}

/// They differ by rounding at most.
#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64]) {
    approx::assert_relative_eq!(found, expected, epsilon = 1e-12, max_relative = 1e-12);
}
