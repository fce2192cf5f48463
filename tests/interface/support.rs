//! Inputs and assertions that every topic uses.

#[path = "../common/floats.rs"]
mod floats;
#[path = "../common/outcomes.rs"]
mod outcomes;
#[path = "../common/threads.rs"]
mod threads;

pub use floats::{assert_close, bits};
pub use outcomes::{assert_decided, panic_message};
pub use threads::on_threads;

/// Longer than one SIMD block, and not a multiple of any vector width.
pub const LEN: usize = 131;

/// Distinct values between 0.5 and 1.5. Each `stream` is another sequence.
pub fn values(len: usize, stream: u8) -> Vec<f64> {
    (0..len).map(|i| 1.0 + 0.5 * (0.37 * i as f64 + 1.3 * f64::from(stream) + 0.1).sin()).collect()
}

/// Several arrays of [`LEN`] [`values`].
pub fn arrays<const COUNT: usize>() -> [Vec<f64>; COUNT] {
    std::array::from_fn(|stream| values(LEN, stream as u8))
}

/// [`values`] in `N` directions.
pub fn directions<const N: usize>(len: usize, stream: u8) -> Vec<[f64; N]> {
    values(len * N, stream).as_chunks().0.to_vec()
}

pub fn narrowed(values: &[f64]) -> Vec<f32> {
    values.iter().map(|&value| value as f32).collect()
}
