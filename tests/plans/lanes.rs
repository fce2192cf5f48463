//! Loops that run in lockstep, and loops that look as if they could but must not.

use std::cell::Cell;

use rayon::prelude::*;

const TAPS: usize = 3;

thread_local! {
    static CALLS: Cell<u32> = const { Cell::new(0) };
}

fn count_call() -> f64 {
    f64::from(CALLS.replace(CALLS.get() + 1))
}

fn forget_calls() {
    CALLS.set(0);
}

compared! {
    #[lengths(1, 8, 9, 17, 128, 300)]
    fn sums_of_both_signs(x: &[f64]) -> f64 {
        let (mut up, mut down, gain) = (0.5, 0.25, x[0]);
        for i in 0..x.len() {
            up += (gain * x[i]).exp().ln_1p();
            if x[i] > 0.1 {
                down -= x[i] * x[0];
            }
        }
        up * down
    }

    #[lengths(40, 47, 400)]
    fn neighbours_near_and_far(x: &[f64]) -> f64 {
        let mut out = vec![0.0; x.len()];
        for i in 2..x.len() - 20 {
            out[i] = x[i - 2] * x[i + 1] + x[1 + i] * x[i + 14].sin() + x[i + 15] * x[i + 20];
        }
        out.iter().map(|v| v * v).sum()
    }

    #[lengths(25, 144, 10_000)]
    fn rows_of_a_grid_over_time(x: &[f64]) -> f64 {
        let n = x.len().isqrt();
        let (mut u, mut next) = (x.to_vec(), x.to_vec());
        for _ in 0..3 {
            next.par_chunks_mut(n).enumerate().for_each(|(r, row)| {
                if r == 0 || r == n - 1 {
                    return;
                }
                for c in 1..n - 1 {
                    let i = r * n + c;
                    row[c] += 0.2 * x[i] * (u[i - 1] + u[i + 1] + u[i - n] * u[i + n]);
                }
            });
            std::mem::swap(&mut u, &mut next);
        }
        u.par_iter().map(|v| v * v).sum()
    }

    #[lengths(12, 700)]
    fn sliding_filter(x: &[f64]) -> f64 {
        let mut loss = 0.0;
        for c in 0..x.len() - TAPS {
            let mut sum = 0.0;
            for tap in 0..TAPS {
                sum += x[tap] * x[c + tap];
            }
            loss += sum.tanh().powi(2);
        }
        loss
    }

    #[lengths(12, 700)]
    fn sliding_filter_that_is_not_fused(x: &[f64]) -> f64 {
        sliding_filter(x).sqrt()
    }

    #[lengths(5, 1000, 1003)]
    fn recurrences_of_ragged_rows(x: &[f64]) -> f64 {
        let path = |row: &[f64]| {
            let (mut s, mut last) = (1.0, 0.0);
            for t in 0..5 {
                let v = x[t] / (2.0 + s * s);
                (s, last) = (if v > 0.05 { s * (v * row[t % row.len()]).exp() } else { s + last * v }, (s * v).sin());
            }
            s + last
        };
        x.par_chunks(5).map(path).sum()
    }

    #[lengths(40, 333)]
    fn nested_recurrences(x: &[f64]) -> f64 {
        let outcome = |&start: &f64| {
            let mut s: f64 = start;
            for a in 0..3 {
                for b in 0..a + 1 {
                    s = (s * x[b]).cos();
                }
                s *= s;
            }
            s
        };
        x.iter().map(outcome).sum()
    }

    #[lengths(40, 333)]
    fn recurrences_whose_seeds_come_later(x: &[f64]) -> f64 {
        let mut out = x.to_vec();
        out.par_iter_mut().for_each(|s| {
            for t in 0..4 {
                *s = (*s * x[t]).sin() + *s;
            }
        });
        out.windows(2).map(|pair| pair[0] * pair[1]).sum()
    }

    #[lengths(90, 3001)]
    fn rows_and_shared_weights(x: &[f64]) -> f64 {
        let score = |row: &[f64]| row.iter().zip(x).map(|(a, b)| a * b * b).sum::<f64>();
        x.par_chunks(19).map(|row| (1.0 + (-score(row)).exp()).ln()).sum()
    }

    fn separation(a: &[f64; 2], b: &[f64; 2]) -> f64 {
        (a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2)
    }

    fn separation_on_the_tape(a: &[f64; 2], b: &[f64; 2]) -> f64 {
        separation(a, b) * a[0]
    }

    fn nearer(a: &[f64], i: usize) -> &f64 {
        if i.is_multiple_of(2) { &a[0] } else { &a[1] }
    }

    #[lengths(6, 280)]
    fn all_pairs_through_callees(x: &[f64]) -> f64 {
        let points: Vec<[f64; 2]> = x.chunks_exact(2).map(|pair| [pair[0], pair[1]]).collect();
        let energy = |p: &[f64; 2]| {
            let mut energy = 0.0;
            for j in 0..points.len() {
                energy += nearer(p, j) / (separation(p, &points[j]) + 0.5).sqrt();
            }
            energy
        };
        points.par_iter().map(energy).sum()
    }

    #[lengths(6, 280)]
    fn tape_on_both_sides_of_a_kernel(x: &[f64]) -> f64 {
        let points: Vec<[f64; 2]> = x.chunks_exact(2).map(|pair| [pair[0], pair[1]]).collect();
        let first = &points[0];
        let unfused: f64 = points.iter().map(|p| (0.5 * separation_on_the_tape(first, p)).sin() * separation_on_the_tape(p, first)).sum();
        let fused: f64 = points.iter().map(|p| (unfused * 0.01 * separation_on_the_tape(first, p)).cos()).sum();
        fused
    }

    fn numbered(v: f64) -> f64 {
        v * count_call()
    }

    #[lengths(200)]
    fn effects_keep_their_order(x: &[f64]) -> f64 {
        forget_calls();
        x.iter().map(|&v| (0.01 * numbered(v)).sin() + 0.01 * numbered(v * v)).sum()
    }

    #[lengths(200)]
    fn iterations_that_depend_on_each_other(x: &[f64]) -> f64 {
        let (mut u, mut running, mut total) = (x.to_vec(), 0.0, 0.0);
        for i in 1..u.len() {
            u[i] = (u[i - 1] * x[i]).sin();
        }
        for i in 0..u.len() - 1 {
            u[i] += u[i + 1].cos();
            u[i + 1] *= 0.9;
        }
        for i in 0..u.len() {
            u[i / 2] *= x[i].cos();
        }
        for i in 0..u.len() {
            running += u[i];
            total += (0.1 * running).sin();
        }
        let mut doubling = x[0];
        for _ in 0..10 {
            doubling += doubling;
        }
        total + doubling
    }

    #[lengths(200)]
    fn arrays_of_each_iteration(x: &[f64]) -> f64 {
        let mut total = 0.0;
        for i in 1..x.len() {
            let mut pair = [x[i], x[i - 1]];
            pair[i % 2] = pair[0].exp();
            total += (pair[0] * pair[1]).sin() * separation(&pair, &[x[0], 1.0]);
        }
        total
    }

    #[lengths(9, 130, 20_000)]
    fn indices_that_wrap_or_stop(x: &[f64]) -> f64 {
        let (n, short) = (x.len(), x.len() / 7);
        let term = |i: usize| {
            let (left, mirrored) = (i.saturating_sub(3), (i as isize - 5).rem_euclid(n as isize) as usize);
            x[(i + 1) % n] * x[(i + n - 1) % n] + x[left] * x[(i + 2).min(n / 2)] + x[mirrored] * x[(i + 4) % short + 1].sin()
        };
        let terms: Vec<f64> = (0..n).into_par_iter().map(term).collect();
        (0..n).map(|i| terms[i] * terms[(i + 1) % n]).sum()
    }

    #[lengths(4, 500)]
    fn windows_of_a_slice(x: &[f64]) -> f64 {
        x.par_windows(4).map(|w| w[0] * w[3] - w[1].sin() * w[1..][1]).sum::<f64>() + x[1..].windows(2).map(|w| w[0] * w[1]).sum::<f64>()
    }

    #[lengths(20, 20_000)]
    fn shifted_slices_zipped(x: &[f64]) -> f64 {
        let (n, mut u) = (x.len(), x.to_vec());
        let (ghosts, inner) = u.split_at_mut(3);
        let sides = x[..n - 2].par_iter().zip(&x[2..]);
        inner.par_iter_mut().zip(sides).for_each(|(own, (left, right))| *own *= left * right + ghosts[1]);
        u.iter().zip(&u[1..]).map(|(a, b)| (a - b).exp() * a).sum()
    }

    #[lengths(300)]
    fn kernels_in_branches(x: &[f64]) -> f64 {
        x.par_iter().map(|&v| if v > 0.0 { v.ln() * v } else if v < -0.5 { (-v).ln().exp() } else { (v * x[0]).cos() }).sum()
    }

    fn turned(v: [f64; 3], by: f64) -> f64 {
        let mut out = [0.0; 3];
        for axis in 0..3 {
            out[axis] += v[(axis + 1) % 3] * by;
        }
        out[0] * out[1] + out[2]
    }

    #[lengths(40, 400)]
    fn small_arrays_in_registers(x: &[f64]) -> f64 {
        let mut out = x.to_vec();
        for i in 2..x.len() {
            let apart = [x[i] - x[i - 1], x[i - 2], 0.5];
            let mut sums = (0.0, [1.0; 2]);
            for axis in 0..=2 {
                sums.0 += apart[axis] * apart[axis];
            }
            for k in 0..i % 5 {
                sums.1[k % 2] *= apart[k % 3];
            }
            out[i] = (sums.0 * sums.1[0]).sin() + sums.1[1] * apart[0];
        }
        out.windows(3).map(|w| turned([w[0], w[1], w[2]], w[0])).sum()
    }

    #[lengths(200)]
    fn sums_in_memory(x: &[f64]) -> f64 {
        let (mut bins, mut lent) = (vec![0.0; 12], 0.0);
        for (b, bin) in bins.iter_mut().enumerate() {
            for i in 0..x.len() - b {
                *bin += x[i + b] * x[i].sin();
            }
        }
        for v in x {
            lent += v.exp();
        }
        let read = &lent;
        bins.iter().map(|bin| bin * read / 100.0).sum()
    }
}

#[test]
fn structs_and_methods_run_in_lockstep() {
    #[derive(Clone, Copy, rayon_ad::Differentiable)]
    struct Point {
        x: f64,
        y: f64,
    }
    #[rayon_ad::differentiate]
    impl Point {
        fn dot(&self, other: Point) -> f64 {
            self.x * other.x + self.y * other.y
        }
        fn scale(&mut self, by: f64) {
            self.x *= by;
        }
    }
    #[rayon_ad::differentiate]
    fn f(x: &[f64]) -> f64 {
        let points: Vec<Point> = x.windows(2).map(|w| Point { x: w[0], y: w[1] }).collect();
        let (first, mut carried, mut sum) = (&points[0], points[1], 0.0);
        for point in &points {
            let mut own = *point;
            own.scale(first.dot(*point).sin());
            sum += own.dot(*first).cos();
        }
        for point in &points {
            carried.scale(point.y.cos());
            sum += carried.x.sin();
        }
        sum + points.par_iter().map(|point| first.dot(*point).exp()).sum::<f64>()
    }
    f::check(&crate::support::values(40, 0.3));
}

#[test]
fn a_zero_factor_wins_on_every_lane() {
    #[rayon_ad::differentiate]
    fn f(x: &[f32], weights: &[f32]) -> f32 {
        let mut sum = 0.0;
        for i in 1..x.len() {
            sum += weights[i] * (x[i] * x[i - 1]).sqrt();
        }
        sum
    }
    let (mut x, mut weights) = ([4.0; 50], [1.0; 50]);
    (x[20], weights[20], weights[21]) = (0.0, 0.0, 0.0);
    let (_, (slopes, _)) = f::gradient(&x, &weights);
    assert_eq!(slopes[18..23], [1.0, 0.5, 0.0, 0.5, 1.0]);
}
