//! Whole algorithms, as they are usually written.

use std::f64::consts::TAU;

use crate::programs::{X, Y};

#[derive(Clone)]
pub struct Config {
    steps: usize,
    dt: f64,
    tolerance: Option<f64>,
    probes: Vec<usize>,
}

impl Config {
    fn new() -> Self {
        Self { steps: 3, dt: 0.1, tolerance: None, probes: vec![1, 4] }
    }
}

fn laplacian_weights() -> [f64; 3] {
    [1.0, -2.0, 1.0]
}

fn nodes(n: usize) -> Vec<f64> {
    (0..n).map(|i| i as f64 / n as f64).collect()
}

fn two_layers() -> [(Vec<Vec<f64>>, Vec<f64>); 2] {
    [(vec![X[..2].to_vec(), X[2..4].to_vec()], Y[..2].to_vec()), (vec![X[4..].to_vec()], vec![0.1])]
}

fn zeros(n: usize) -> Vec<f64> {
    vec![0.0; n]
}

programs!(
    #[check(&X, &Config::new())]
    #[options(wrt(initial))]
    fn diffusion_with_a_configuration(initial: &[f64], config: &Config) -> Vec<f64> {
        let (n, weights) = (initial.len(), laplacian_weights());
        let mut u = initial.to_vec();
        for _ in 0..config.steps {
            let mut change = zeros(n);
            for i in 1..n - 1 {
                change[i] = config.dt * weights.iter().zip(&u[i - 1..=i + 1]).map(|(w, u)| w * u * u).sum::<f64>();
            }
            if change.iter().all(|c| c.abs() < config.tolerance.unwrap_or(1e-9)) {
                break;
            }
            u.iter_mut().zip(change).for_each(|(u, c)| *u += c);
        }
        config.probes.iter().map(|&i| u[i]).collect()
    }

    #[check(&X)]
    fn fourier_power(signal: &[f64]) -> Vec<f64> {
        let times = nodes(signal.len());
        (0..3)
            .map(|k| {
                let (mut re, mut im) = (0.0, 0.0);
                for (t, s) in times.iter().zip(signal) {
                    let (sin, cos) = (TAU * k as f64 * t).sin_cos();
                    re += s * cos;
                    im -= s * sin;
                }
                re * re + im * im
            })
            .collect()
    }

    #[check(&[vec![4.0, 1.0, 0.5], vec![1.0, 3.0, 0.2], vec![0.5, 0.2, 2.0]])]
    fn cholesky(a: &[Vec<f64>]) -> Option<Vec<Vec<f64>>> {
        let n = a.len();
        let mut l = vec![vec![0.0; n]; n];
        for i in 0..n {
            for j in 0..=i {
                let sum: f64 = (0..j).map(|k| l[i][k] * l[j][k]).sum();
                l[i][j] = if i == j {
                    let pivot = a[i][i] - sum;
                    if pivot <= 0.0 {
                        return None;
                    }
                    pivot.sqrt()
                } else {
                    (a[i][j] - sum) / l[j][j]
                };
            }
        }
        Some(l)
    }

    #[check(&X, &Y)]
    fn dynamic_time_warping(a: &[f64], b: &[f64]) -> f64 {
        let mut previous = vec![f64::INFINITY; b.len() + 1];
        previous[0] = 0.0;
        for x in a {
            let mut current = vec![f64::INFINITY];
            for (j, y) in b.iter().enumerate() {
                current.push((x - y).powi(2) + previous[j].min(previous[j + 1]).min(*current.last().unwrap()));
            }
            previous = current;
        }
        *previous.last().unwrap()
    }

    #[check(&two_layers(), &[0.3, 0.8])]
    fn perceptron(layers: &[(Vec<Vec<f64>>, Vec<f64>)], input: &[f64]) -> f64 {
        layers.iter().fold(input.to_vec(), |signal, (weights, biases)| {
            let sums = weights.iter().map(|row| row.iter().zip(&signal).map(|(w, s)| w * s).sum::<f64>());
            sums.zip(biases).map(|(sum, bias)| (sum + bias).tanh()).collect()
        })[0]
    }

    #[check(&[[0.0, 0.1, 0.2], [1.1, 0.0, 0.3], [0.2, 1.3, 0.1]])]
    fn lennard_jones_forces(positions: &[[f64; 3]]) -> Vec<[f64; 3]> {
        let mut forces = vec![[0.0; 3]; positions.len()];
        for (i, p) in positions.iter().enumerate() {
            for (j, q) in positions.iter().enumerate().skip(i + 1) {
                let d = [0, 1, 2].map(|k| p[k] - q[k]);
                let r2 = d.iter().map(|d| d * d).sum::<f64>();
                let f = 24.0 * (2.0 / r2.powi(7) - 1.0 / r2.powi(4));
                (0..3).for_each(|k| {
                    forces[i][k] += f * d[k];
                    forces[j][k] -= f * d[k];
                });
            }
        }
        forces
    }

    #[check(&X, 3, 2)]
    fn signed_offsets(image: &[f64], width: i32, height: i32) -> f64 {
        let mut total = 0.0;
        for y in 0..height {
            for x in 0..width {
                for (dx, dy) in [(-1, 0), (0, 1)] {
                    let (nx, ny) = ((x + dx).clamp(0, width - 1), (y + dy).rem_euclid(height));
                    let position = image[(y * width + x) as usize].abs() * 1.3;
                    let cell = (position.floor() as usize).min(image.len() - 2);
                    total += (position - cell as f64) * image[cell + 1] * image[(ny * width + nx) as usize];
                }
            }
        }
        total
    }

    #[check(&X)]
    fn defaults_and_annotations(x: &[f64]) -> f64 {
        let (mut total, mut moments): (f64, [f64; 2]) = Default::default();
        let mut kept = Vec::<f64>::default();
        let mut rows: Vec<Vec<f64>> = (0..2).map(|_| Vec::new()).collect();
        let mut grid = nodes(6);
        for (i, v) in x.iter().enumerate() {
            total += v;
            moments[i % 2] += v * v;
            grid[i] *= v;
            kept.extend([*v]);
            rows[i & 1].extend([total]);
        }
        total * moments[1] * kept[1] * rows[1][1] * grid.iter().sum::<f64>()
    }

    #[check(&X)]
    fn named_results_beside_floats(x: &[f64]) -> (String, f64) {
        let mut scores = vec![("low".to_string(), x[0] * x[1]), (String::from("high"), x[2])];
        for (name, score) in &mut scores {
            name.push('!');
            *score *= name.len() as f64;
        }
        scores.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap()
    }

    #[check(&X)]
    fn options_in_a_vector(x: &[f64]) -> f64 {
        let mut memo = vec![None; 6];
        memo[0] = Some(1.0);
        for i in 1..6 {
            if memo[i].is_none() {
                memo[i] = memo[i - 1].map(|before| before * x[i]);
            }
        }
        memo[5].unwrap()
    }
);
