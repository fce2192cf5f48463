//! What is built on the forms: Jacobians, Hessians, pullbacks, sensitivity reports and optimisation.

#[path = "../common/outcomes.rs"]
mod outcomes;
#[path = "../common/threads.rs"]
mod threads;

mod hessians;
mod jacobians;
mod optimisers;
mod pullbacks;
mod sensitivity;
mod signatures;
mod sparse;

/// Numbers between -1 and 1 that follow no pattern.
fn samples(len: usize, phase: f64) -> Vec<f64> {
    (0..len).map(|i| (i as f64 * 1.37 + phase).sin()).collect()
}

fn bits(floats: &[f64]) -> Vec<u64> {
    floats.iter().map(|float| float.to_bits()).collect()
}
