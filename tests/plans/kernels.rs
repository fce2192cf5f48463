//! Loops that run as kernels on explicit vectors: their branches, their tails and their gathers.

use rayon::prelude::*;

const TAPS: usize = 5;

#[derive(Clone, Copy, rayon_ad::Differentiable)]
struct Point {
    x: f64,
    y: f64,
}

const WIDTH: usize = 16;

/// Rows of uneven lengths, some of them empty, whose indices are below `len`.
fn lists(len: usize) -> Vec<Vec<usize>> {
    (0..len).map(|i| (0..i % 5 * (i % 9)).map(|k| (i + k * k) % len).collect()).collect()
}

compared! {
    #[lengths(2, 9, 17, 25, 33, 129, 700)]
    fn roots_and_quotients_that_start_early(x: &[f64]) -> f64 {
        let (mut next, mut sum) = (x.to_vec(), 0.0);
        for i in 1..x.len() {
            // The root of zero has no slope, which sends its vector and the rest of the block the careful way.
            let root = (x[i] - 0.999).max(0.0).sqrt() * 0.0 + (2.0 + x[i - 1]).sqrt();
            next[i] = if x[i] > 0.0 { next[i] / root } else { root / x[0] };
            sum -= x[i] * next[i];
        }
        sum * next[x.len() / 2]
    }


    #[lengths(0, 1, 10, 3_000)]
    fn neighbours_that_include_the_point_itself(x: &[f64]) -> f64 {
        let near: Vec<Vec<usize>> = lists(x.len());
        let energy = |i: usize| {
            let mut sum = 0.0;
            for &j in &near[i] {
                sum += x[i] * (x[i] - 2.0 * x[j]) * x[i / 2];
            }
            sum
        };
        let first: f64 = (0..x.len()).into_par_iter().map(energy).sum();
        first + near.par_iter().zip(x).map(|(near, v)| near.iter().map(|&j| v * x[j]).sum::<f64>()).sum::<f64>()
    }

    #[lengths(31, 64, 1_003)]
    fn rows_of_a_constant_length(x: &[f64]) -> f64 {
        let weights = &x[..WIDTH - x.len() % 2];
        x.par_chunks(WIDTH).map(|row| row.iter().zip(weights).map(|(a, b)| a * b).sum::<f64>().tanh()).sum()
    }

    #[lengths(1, 7, 20_000)]
    fn records_with_ties(x: &[f64]) -> f64 {
        let peak = x.par_iter().map(|v| v.min(0.9)).reduce(|| f64::NEG_INFINITY, f64::max);
        peak * x.iter().take(6).map(|v| v * v).fold(f64::INFINITY, f64::min)
    }

    #[lengths(1, 2, 9, 31, 300, 20_000)]
    fn upwind_up_to_the_edges(x: &[f64]) -> f64 {
        let (n, mut u) = (x.len(), x.to_vec());
        let mut next = u.clone();
        for _ in 0..2 {
            next.par_iter_mut().enumerate().for_each(|(i, next)| {
                if i == 0 || i == n - 1 {
                    return;
                }
                let slope = if u[i] > 0.1 { u[i] - u[i - 1] } else { (u[i + 1] - u[i]) / (2.0 + x[i]) };
                *next = u[i] - 0.3 * u[i] * slope;
            });
            std::mem::swap(&mut u, &mut next);
        }
        u.iter().map(|v| v * v).sum()
    }

    #[lengths(8, 45, 200)]
    fn arrays_that_a_branch_never_reads(x: &[f64]) -> f64 {
        let (none, half, mut sum) = (&x[..0], &x[..x.len() / 2], 0.0);
        for i in 0..x.len() {
            if x[i] > 2.0 {
                sum += none[i] * x[i];
            }
            if i < half.len() && x[i] > -0.5 {
                sum += half[i] * x[i + 1];
            }
        }
        sum
    }

    #[lengths(8, 45, 200)]
    fn infinities_in_the_other_branch(x: &[f64]) -> f64 {
        let mut out = vec![1.0; x.len()];
        for i in 0..x.len() {
            let gap = x[i] - x[5];
            if gap <= 0.0 {
                continue;
            }
            out[i] = (gap + 1.0) * (gap * gap * gap).sqrt() / gap;
        }
        let norms: f64 = x.iter().map(|v| ((v - x[3]).powi(2).sqrt()).powi(2)).sum();
        out.iter().sum::<f64>() + norms
    }

    #[lengths(10, 70)]
    fn both_float_types_under_one_condition(x: &[f64]) -> f64 {
        let narrow: Vec<f32> = (0..x.len()).map(|i| (i % 4) as f32).collect();
        let (mut count, mut sum) = (0.0_f32, 0.0);
        for i in 0..x.len() {
            if i % 3 == 0 {
                count += narrow[i];
                sum += x[i] * x[i];
            }
        }
        sum * f64::from(count)
    }

    #[lengths(17, 130)]
    fn every_rule_of_a_kernel(x: &[f64]) -> f64 {
        let each = |(a, b): (&f64, &f64)| {
            let (a, b) = (*a, *b);
            a.abs().max(b).min(0.7) + a.mul_add(b, 2.0).recip() + (b + 3.0).powi(-3) - (a + 1.5).sqrt() / (b - 2.0)
        };
        x.iter().zip(&x[1..]).map(each).sum()
    }

    #[lengths(30, 150, 900)]
    fn all_pairs_within_a_cutoff(x: &[f64]) -> f64 {
        let points: Vec<Point> = x.chunks_exact(2).map(|pair| Point { x: pair[0], y: pair[1] }).collect();
        let energy = |p: &Point| {
            let mut energy = 0.0;
            for q in &points {
                let apart = Point { x: p.x - q.x, y: p.y - q.y };
                let square = apart.x * apart.x + apart.y * apart.y;
                if square < 1.0 {
                    energy += (1.0 - square).powi(2) / (square + 0.5).sqrt();
                }
            }
            energy
        };
        points.par_iter().map(energy).sum()
    }

    #[lengths(30, 3000, 60_000)]
    fn springs_between_points(x: &[f64]) -> f64 {
        let points: Vec<[f64; 3]> = x.chunks_exact(3).map(|p| [p[0], p[1], p[2]]).collect();
        let ends: Vec<_> = (0..points.len()).map(|i| (i, (i + 1 + i * i % 7) % points.len())).collect();
        let energy = |&(a, b): &(usize, usize)| {
            let (a, b) = (points[a], points[b]);
            let apart = [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
            let length = (apart[0] * apart[0] + apart[1] * apart[1] + apart[2] * apart[2] + 0.1).sqrt();
            (length - 0.5).powi(2) / length
        };
        ends.par_iter().map(energy).sum()
    }

    #[lengths(36, 400, 22_500)]
    fn filter_of_constant_width(x: &[f64]) -> f64 {
        let n = x.len().isqrt();
        let row = |r: usize| {
            let mut loss = 0.0;
            for c in 0..n - TAPS + 1 {
                let mut sum = 0.0;
                for i in 0..2 {
                    for j in 0..TAPS {
                        sum += x[i * TAPS + j] * x[(r + i) * n + c + j];
                    }
                }
                loss += sum.tanh();
            }
            loss
        };
        (0..n - 1).into_par_iter().map(row).sum()
    }

    #[lengths(40, 333, 30_000)]
    fn rows_of_equal_and_ragged_lengths(x: &[f64]) -> f64 {
        let (weights, rows) = x.split_at(19);
        let loss = |row: &[f64]| row.iter().zip(weights).map(|(x, w)| x * w).sum::<f64>().tanh();
        let triangle = |r: usize| (0..r % 19).map(|c| weights[c] * rows[r + c]).sum::<f64>().sin();
        rows.par_chunks(19).map(loss).sum::<f64>() * (0..rows.len() - 19).into_par_iter().map(triangle).sum::<f64>()
    }

    #[lengths(12, 200, 1200)]
    fn mixture_of_few_or_many(x: &[f64]) -> f64 {
        let (centres, points) = x.split_at(x.len() / 10);
        let density = |point: &f64| centres.iter().map(|centre| (-(point - centre).powi(2)).exp()).sum::<f64>().ln();
        points.par_iter().map(density).sum()
    }

    #[lengths(8, 50)]
    fn copy_that_outlives_its_original(x: &[f64]) -> f64 {
        let mut pairs: Vec<[f64; 2]> = x.iter().map(|&v| [v, v * v]).collect();
        let mut sum = 0.0;
        for i in 0..pairs.len() {
            let before = pairs[i];
            pairs[i] = [before[1], 2.0];
            sum += before[0] * pairs[i][0];
        }
        sum
    }
}

#[rayon_ad::differentiate]
fn reads_past_the_end(x: &[f64]) -> f64 {
    (0..x.len()).into_par_iter().map(|i| if x[i] > 0.0 { x[i + 1] * x[i] } else { x[i] }).sum()
}

#[test]
fn a_branch_that_reads_past_the_end_still_panics() {
    let mut x = vec![-1.0; 100];
    assert_eq!(reads_past_the_end::gradient(&x).1, [1.0; 100]);
    x[99] = 1.0;
    assert!(std::panic::catch_unwind(|| reads_past_the_end::gradient(&x)).is_err());
}

#[rayon_ad::differentiate]
fn narrow_upwind(x: &[f32]) -> f32 {
    (1..x.len()).into_par_iter().map(|i| if x[i] > 0.0 { x[i] * x[i - 1] } else { x[i] / 4.0 }).sum()
}

#[test]
fn single_precision_matches_the_closed_form() {
    for level in rayon_ad::simd::Level::available() {
        let _limit = rayon_ad::simd::limit(level);
        let x: Vec<f32> = (0..150).map(|i| (i * i % 7) as f32 - 1.5).collect();
        let own = |i: usize| match i {
            0 => 0.0,
            _ if x[i] > 0.0 => x[i - 1],
            _ => 0.25,
        };
        let from_next = |i: usize| x.get(i + 1).map_or(0.0, |next| next.max(0.0));
        assert_eq!(narrow_upwind::gradient(&x).1, Vec::from_iter((0..x.len()).map(|i| own(i) + from_next(i))));
    }
}
