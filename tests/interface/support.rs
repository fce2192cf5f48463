//! Inputs and assertions that every topic uses.

use std::panic::{AssertUnwindSafe, catch_unwind};

use rayon_ad::check::Report;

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

pub fn bits<T: Copy + Into<f64>>(values: &[T]) -> Vec<u64> {
    values.iter().map(|&value| value.into().to_bits()).collect()
}

/// `f::check` passes where it cannot tell, and a test must not.
///
/// Work stealing makes a parallel sum noisy, which hides a slope of exactly zero. Check such a
/// function on one thread.
#[track_caller]
pub fn assert_decided(report: Report) {
    assert!(report.undecided.is_empty(), "{:#?}", report.undecided);
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64]) {
    approx::assert_relative_eq!(found, expected, epsilon = 1e-13, max_relative = 1e-12);
}

pub fn on_threads<R: Send>(count: usize, work: impl FnOnce() -> R + Send) -> R {
    rayon::ThreadPoolBuilder::new().num_threads(count).build().unwrap().install(work)
}

#[track_caller]
pub fn panic_message<R>(work: impl FnOnce() -> R) -> String {
    let Err(payload) = catch_unwind(AssertUnwindSafe(work)) else { panic!("expected a panic") };
    match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(payload) => (*payload.downcast::<&str>().unwrap()).to_owned(),
    }
}
