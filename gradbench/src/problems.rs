//! One module for each GradBench eval: its mathematics first, then its part of the protocol.

mod ba;
mod det;
mod gmm;
mod hello;
mod ht;
mod kmeans;
mod llsq;
mod lse;
mod lstm;
mod ode;
mod vector;

use crate::request::{Outcome, Request};

type Problem = fn(&Request) -> Outcome;

const PROBLEMS: [(&str, Problem); 10] = [
    ("ba", ba::evaluate),
    ("det", det::evaluate),
    ("gmm", gmm::evaluate),
    ("hello", hello::evaluate),
    ("ht", ht::evaluate),
    ("kmeans", kmeans::evaluate),
    ("llsq", llsq::evaluate),
    ("lse", lse::evaluate),
    ("lstm", lstm::evaluate),
    ("ode", ode::evaluate),
];

pub fn find(module: &str) -> Result<Problem, String> {
    match PROBLEMS.iter().find(|(name, _)| *name == module) {
        Some(&(_, problem)) => Ok(problem),
        None => Err(format!("no module `{module}`: this tool has {}", PROBLEMS.map(|(name, _)| name).join(", "))),
    }
}

/// Irregular numbers between -1 and 1, which differ with `seed`.
#[cfg(test)]
fn samples(seed: usize, count: usize) -> Vec<f64> {
    (1..=count).map(|i| ((i * i + 37 * seed) as f64).sin()).collect()
}

#[cfg(test)]
fn sample_rows(seed: usize, rows: usize, columns: usize) -> Vec<Vec<f64>> {
    (0..rows).map(|row| samples(100 * seed + row, columns)).collect()
}
