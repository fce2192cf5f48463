//! Ways of writing that scientific crates often have, each checked against finite differences.

// Generated code must raise no warning in a user's crate.
#![deny(warnings)]

mod crates;
mod lints;
mod macros;
mod namesakes;
mod syntax;
mod wrappers;

/// Distinct values of both signs, away from the kinks and ties that the programs have.
const X: [f64; 6] = [0.7, -1.3, 2.1, 0.4, -0.6, 1.6];
/// Distinct positive values.
const Y: [f64; 6] = [1.2, 0.3, 0.9, 2.4, 1.7, 0.55];

#[rayon_ad::differentiate]
fn squares(x: &[f64]) -> f64 {
    x.iter().map(|x| x * x).sum()
}
