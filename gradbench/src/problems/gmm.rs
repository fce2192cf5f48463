//! The log posterior of a Gaussian mixture, with a Wishart prior on each component's precision matrix.

use crate::request::{Outcome, Request, require, require_length, require_shape};
use rayon::prelude::*;
use rayon_ad::{Differentiable, differentiate};
use serde::Deserialize;
use serde_json::json;
use std::f64::consts::{PI, SQRT_2, TAU};

/// Each field has one entry for each component. A component's precision matrix is `QᵀQ`, with `Q` lower triangular.
#[derive(Clone, Deserialize, Differentiable)]
struct Mixture {
    /// The logarithm of its weight, up to a shared constant.
    alpha: Vec<f64>,
    /// Its mean.
    mu: Vec<Vec<f64>>,
    /// The logarithms of the diagonal of `Q`.
    q: Vec<Vec<f64>>,
    /// The rest of `Q`, by columns.
    l: Vec<Vec<f64>>,
}

/// A Wishart distribution with `d + m + 1` degrees of freedom and scale `I / gamma²`.
#[derive(Clone, Copy, Deserialize)]
struct Prior {
    m: u16,
    gamma: f64,
}

#[differentiate(wrt(mixture))]
fn log_posterior(mixture: &Mixture, points: &[Vec<f64>], prior: Prior) -> f64 {
    let (k, d) = (mixture.alpha.len(), mixture.mu[0].len());
    let factors: Vec<Vec<f64>> = (0..k).map(|c| factor(&mixture.q[c], &mixture.l[c])).collect();
    let log_determinants: Vec<f64> = mixture.q.iter().map(|q| q.iter().sum::<f64>()).collect();

    let fit = points.par_iter().map(|x| {
        let mut offset = vec![0.0; d];
        let mut scores = vec![0.0; k];
        for c in 0..k {
            for j in 0..d {
                offset[j] = x[j] - mixture.mu[c][j];
            }
            let mut distance = 0.0;
            for (i, row) in factors[c].chunks_exact(d).enumerate() {
                distance += row[..=i].iter().zip(&offset).map(|(q, offset)| q * offset).sum::<f64>().powi(2);
            }
            scores[c] = mixture.alpha[c] + log_determinants[c] - 0.5 * distance;
        }
        log_sum_exp(&scores)
    });
    let log_scale = 0.5 * d as f64 * TAU.ln() + log_sum_exp(&mixture.alpha);
    let log_likelihood = fit.sum::<f64>() - points.len() as f64 * log_scale;

    let squares: f64 = factors.iter().map(|factor| factor.iter().map(|q| q * q).sum::<f64>()).sum();
    let log_prior = k as f64 * prior.log_normaliser(d) + f64::from(prior.m) * log_determinants.iter().sum::<f64>()
        - 0.5 * prior.gamma.powi(2) * squares;
    log_likelihood + log_prior
}

/// The matrix `Q`, by rows.
#[differentiate]
fn factor(log_diagonal: &[f64], below: &[f64]) -> Vec<f64> {
    let d = log_diagonal.len();
    let mut matrix = vec![0.0; d * d];
    let mut next = 0;
    for j in 0..d {
        matrix[j * d + j] = log_diagonal[j].exp();
        for i in j + 1..d {
            matrix[i * d + j] = below[next];
            next += 1;
        }
    }
    matrix
}

#[differentiate]
fn log_sum_exp(x: &[f64]) -> f64 {
    let largest = x.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    largest + x.iter().map(|x| (x - largest).exp()).sum::<f64>().ln()
}

impl Prior {
    fn log_normaliser(self, d: usize) -> f64 {
        let freedom = d + usize::from(self.m) + 1;
        let log_gammas: f64 = (0..d).map(|j| log_gamma_of_half(freedom - j)).sum();
        (freedom * d) as f64 * (self.gamma / SQRT_2).ln() - 0.25 * (d * (d - 1)) as f64 * PI.ln() - log_gammas
    }
}

/// `ln Γ(n / 2)`, by `Γ(z + 1) = z Γ(z)` from `Γ(1) = 1` or `Γ(1/2) = √π`.
fn log_gamma_of_half(n: usize) -> f64 {
    let (first, start) = if n.is_multiple_of(2) { (2, 0.0) } else { (1, 0.5 * PI.ln()) };
    start + (first..n).step_by(2).map(|twice| (0.5 * twice as f64).ln()).sum::<f64>()
}

#[derive(Deserialize)]
struct Observations {
    d: usize,
    k: usize,
    n: usize,
    x: Vec<Vec<f64>>,
}

pub fn evaluate(request: &Request) -> Outcome {
    let Observations { d, k, n, x } = request.read()?;
    let (mixture, prior): (Mixture, Prior) = (request.read()?, request.read()?);
    require(d >= 1 && k >= 1, "`d` and `k` must be at least 1")?;
    require(prior.gamma > 0.0, "`gamma` must be positive")?;
    require_shape("x", &x, n, d)?;
    require_length("alpha", &mixture.alpha, k)?;
    require_shape("mu", &mixture.mu, k, d)?;
    require_shape("q", &mixture.q, k, d)?;
    require_shape("l", &mixture.l, k, d * (d - 1) / 2)?;
    match request.function.as_str() {
        "objective" => request.time(|| log_posterior(&mixture, &x, prior)),
        "jacobian" => request.time_and_encode(
            || log_posterior::gradient(&mixture, &x, prior).1,
            |by| json!({ "alpha": by.alpha, "mu": by.mu, "q": by.q, "l": by.l }),
        ),
        _ => request.unknown_function(["objective", "jacobian"]),
    }
}

#[test]
fn derivatives_match_finite_differences() {
    use super::{sample_rows, samples};
    let mixture =
        Mixture { alpha: samples(0, 2), mu: sample_rows(1, 2, 4), q: sample_rows(2, 2, 4), l: sample_rows(3, 2, 6) };
    log_posterior::check(&mixture, &sample_rows(4, 11, 4), Prior { m: 1, gamma: 0.7 });
}
