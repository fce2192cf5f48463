//! The log posterior of a Gaussian mixture, with a Wishart prior on each component's precision matrix.

use super::lse::log_sum_exp;
use crate::request::{Outcome, Request, require, require_length, require_shape};
use rayon::prelude::*;
use rayon_ad::{Differentiable, detach, differentiate};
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

/// `coordinates` has a row for each axis, so that the innermost loops run over all the points.
#[differentiate(wrt(mixture))]
fn log_posterior(mixture: &Mixture, coordinates: &[Vec<f64>], prior: Prior) -> f64 {
    let (k, d, n) = (mixture.alpha.len(), coordinates.len(), coordinates[0].len());

    let mut scores = vec![0.0; k * n];
    let log_priors = scores.par_chunks_mut(n).enumerate().map(|(c, scores)| {
        let factor = factor(&mixture.q[c], &mixture.l[c]);
        let log_determinant: f64 = mixture.q[c].iter().sum();
        scores.fill(mixture.alpha[c] + log_determinant);
        let mut whitened = vec![0.0; n];
        for (i, row) in factor.chunks_exact(d).enumerate() {
            // Element `i` of `Q x - Q mu`, for each point `x`.
            let row = &row[..=i];
            whitened.fill(-row.iter().zip(&mixture.mu[c]).map(|(q, mu)| q * mu).sum::<f64>());
            for (&q, axis) in row.iter().zip(coordinates) {
                for (whitened, x) in whitened.iter_mut().zip(axis) {
                    *whitened += q * x;
                }
            }
            for (score, whitened) in scores.iter_mut().zip(&whitened) {
                *score -= 0.5 * whitened.powi(2);
            }
        }
        f64::from(prior.m) * log_determinant - 0.5 * prior.gamma.powi(2) * factor.iter().map(|q| q * q).sum::<f64>()
    });
    let log_prior = log_priors.sum::<f64>() + k as f64 * prior.log_normaliser(d);

    let fits = (0..n).into_par_iter().map(|point| {
        let largest = (0..k).map(|c| detach(scores[c * n + point])).fold(f64::NEG_INFINITY, f64::max);
        largest + (0..k).map(|c| (scores[c * n + point] - largest).exp()).sum::<f64>().ln()
    });
    let log_scale = 0.5 * d as f64 * TAU.ln() + log_sum_exp(&mixture.alpha);
    fits.sum::<f64>() - n as f64 * log_scale + log_prior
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
    require(d >= 1 && k >= 1 && n >= 1, "`d`, `k` and `n` must be at least 1")?;
    require(prior.gamma > 0.0, "`gamma` must be positive")?;
    require_shape("x", &x, n, d)?;
    require_length("alpha", &mixture.alpha, k)?;
    require_shape("mu", &mixture.mu, k, d)?;
    require_shape("q", &mixture.q, k, d)?;
    require_shape("l", &mixture.l, k, d * (d - 1) / 2)?;
    let coordinates = || -> Vec<Vec<f64>> { (0..d).map(|axis| x.iter().map(|point| point[axis]).collect()).collect() };
    match request.function.as_str() {
        "objective" => request.time(|| log_posterior(&mixture, &coordinates(), prior)),
        "jacobian" => request.time_and_encode(
            || log_posterior::gradient(&mixture, &coordinates(), prior).1,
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
    log_posterior::check(&mixture, &sample_rows(4, 4, 11), Prior { m: 1, gamma: 0.7 });
}
