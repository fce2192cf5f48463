//! Times each form of some typical loops, as a multiple of the function's own time.

mod common;

use rayon::prelude::*;
use rayon_ad::differentiate;

#[differentiate]
fn dot_by_index(x: &[f64]) -> f64 {
    let mut sum = 0.0;
    for i in 1..x.len() {
        sum += x[i] * x[i - 1];
    }
    sum
}

#[differentiate]
fn iterator_chain(x: &[f64]) -> f64 {
    x.iter().zip(&x[1..]).map(|(a, b)| (a - b).exp() * a).sum()
}

#[differentiate]
fn recurrence(x: &[f64]) -> f64 {
    let (mut state, mut step) = (0.5, 0);
    while step < x.len() {
        state = if state > 0.0 { state * x[step] - 0.1 } else { 0.5 * state + x[step] * x[step] };
        step += 1;
    }
    state
}

#[differentiate]
fn update_in_place(x: &[f64]) -> f64 {
    let mut u = x.to_vec();
    for _ in 0..4 {
        for i in 1..u.len() - 1 {
            u[i] += 0.1 * (u[i - 1] - 2.0 * u[i] + u[i + 1]) * u[i];
        }
    }
    u.iter().sum()
}

#[differentiate]
fn push_and_filter(x: &[f64]) -> f64 {
    let kept: Vec<f64> = x.iter().filter(|v| **v > -0.9).map(|v| v * v).collect();
    kept.iter().map(|v| v * v).sum()
}

#[differentiate]
fn distance(a: &[f64], b: &[f64]) -> f64 {
    ((a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2)).sqrt()
}

#[differentiate]
fn small_callee(x: &[f64]) -> f64 {
    x.windows(4).map(|w| distance(&w[..2], &w[2..])).sum()
}

#[differentiate]
fn parallel_sum(x: &[f64]) -> f64 {
    let gain = x[0];
    x.par_iter().map(|v| (gain * v).tanh().powi(2)).sum()
}

#[differentiate]
fn parallel_stencil(x: &[f64]) -> f64 {
    (1..x.len() - 1).into_par_iter().map(|i| (x[i - 1] - 2.0 * x[i] + x[i + 1]).powi(2)).sum()
}

#[differentiate]
fn parallel_rows(x: &[f64]) -> f64 {
    let width = 100;
    let row = |r: usize| (0..width).map(|c| x[r * width + c] * x[(r - 1) * width + c]).sum::<f64>().sin();
    (1..x.len() / width).into_par_iter().map(row).sum()
}

#[differentiate]
fn parallel_gather(x: &[f64]) -> f64 {
    (0..x.len()).into_par_iter().map(|i| x[i] * x[(i + i * i % 300) % x.len()]).sum()
}

/// The side of a square grid of `len` cells.
fn side(len: usize) -> usize {
    len.isqrt()
}

#[differentiate]
fn periodic_stencil(x: &[f64]) -> f64 {
    let n = x.len();
    let next: Vec<f64> =
        (0..n).into_par_iter().map(|i| x[i] + 0.1 * x[i] * (x[(i + 1) % n] - x[(i + n - 1) % n])).collect();
    next.par_iter().map(|v| v * v).sum()
}

#[differentiate]
fn cube_stencil(x: &[f64]) -> f64 {
    let n = (x.len() as f64).cbrt().round() as usize;
    let plane = |k: usize| {
        let mut sum = 0.0;
        for j in 1..n - 1 {
            for i in 1..n - 1 {
                let at = (k * n + j) * n + i;
                let around = x[at - 1] + x[at + 1] + x[at - n] + x[at + n] + x[at - n * n] + x[at + n * n];
                sum += (around - 6.0 * x[at]).powi(2);
            }
        }
        sum
    };
    (1..n - 1).into_par_iter().map(plane).sum()
}

#[differentiate]
fn upwind(x: &[f64]) -> f64 {
    let flux = |i: usize| if x[i] > 0.0 { x[i] * (x[i] - x[i - 1]) } else { x[i] * (x[i + 1] - x[i]) };
    (1..x.len() - 1).into_par_iter().map(flux).map(|flux| flux * flux).sum()
}

#[differentiate]
fn windows_stencil(x: &[f64]) -> f64 {
    x.par_windows(3).map(|w| (w[0] - 2.0 * w[1] + w[2]).powi(2)).sum()
}

#[differentiate]
fn clamped_stencil(x: &[f64]) -> f64 {
    let n = side(x.len());
    let row = |r: usize| {
        let (up, down, mut sum) = (r.saturating_sub(1), (r + 1).min(n - 1), 0.0);
        for c in 0..n {
            let (left, right) = (c.saturating_sub(1), (c + 1).min(n - 1));
            sum += (x[up * n + c] - x[down * n + c]) * (x[r * n + left] - x[r * n + right]);
        }
        sum
    };
    (0..n).into_par_iter().map(row).sum()
}

fn flat_index(row: isize, column: isize, n: usize) -> usize {
    row as usize * n + column as usize
}

#[differentiate]
fn offsets_by_helper(x: &[f64]) -> f64 {
    let n = side(x.len());
    let row = |r: isize| {
        let mut sum = 0.0;
        for c in 1..n as isize - 1 {
            let mut around = 0.0;
            for (down, right) in [(-1, 0), (1, 0), (0, -1), (0, 1)] {
                around += x[flat_index(r + down, c + right, n)];
            }
            sum += around * x[flat_index(r, c, n)];
        }
        sum
    };
    (1..n as isize - 1).into_par_iter().map(row).sum()
}

#[differentiate]
fn vec_of_vecs(x: &[f64]) -> f64 {
    let n = side(x.len());
    let u: Vec<Vec<f64>> = x.chunks(n).map(|row| row.to_vec()).collect();
    let bend = |r: usize, c: usize| u[r - 1][c] + u[r + 1][c] + u[r][c - 1] + u[r][c + 1] - 4.0 * u[r][c];
    (1..n - 1).into_par_iter().map(|r| (1..n - 1).map(|c| bend(r, c).powi(2)).sum::<f64>()).sum()
}

#[differentiate]
fn all_pairs(x: &[f64]) -> f64 {
    let x = &x[..side(x.len())];
    let energy = |i: usize| (0..x.len()).filter(|&j| j != i).map(|j| (-(x[i] - x[j]).powi(2)).exp()).sum::<f64>();
    (0..x.len()).into_par_iter().map(energy).sum()
}

#[differentiate]
fn far_gather(x: &[f64]) -> f64 {
    (0..x.len()).into_par_iter().map(|i| x[i] * x[common::anywhere(i, x.len())]).sum()
}

const NEIGHBOURS: usize = 12;

/// For each of the points that `len` coordinates make, some others that are near it in memory.
fn neighbours(len: usize) -> Vec<usize> {
    let points = len / 3;
    (0..NEIGHBOURS * points).map(|pair| (pair / NEIGHBOURS + 1 + common::anywhere(pair, 300)) % points).collect()
}

#[differentiate]
fn neighbour_list(x: &[f64], list: &[usize]) -> f64 {
    let energy = |(i, near): (usize, &[usize])| {
        let mut energy = 0.0;
        for &j in near {
            let apart = [x[3 * i] - x[3 * j], x[3 * i + 1] - x[3 * j + 1], x[3 * i + 2] - x[3 * j + 2]];
            let inverse = 1.0 / (1.0 + apart[0] * apart[0] + apart[1] * apart[1] + apart[2] * apart[2]);
            energy += inverse.powi(6) - inverse.powi(3);
        }
        energy
    };
    list.par_chunks(NEIGHBOURS).enumerate().map(energy).sum()
}

/// Lists of uneven lengths, for the same points.
fn uneven_neighbours(len: usize) -> Vec<Vec<usize>> {
    let points = len / 3;
    let near = |i: usize, k: usize| (i + 1 + common::anywhere(20 * i + k, 300)) % points;
    (0..points).map(|i| (0..8 + common::anywhere(i, 9)).map(|k| near(i, k)).collect()).collect()
}

#[differentiate]
fn lists_with_cutoff(x: &[f64], lists: &[Vec<usize>]) -> f64 {
    let energy = |i: usize| {
        let mut energy = 0.0;
        for &j in &lists[i] {
            let mut squared = 0.1;
            for axis in 0..3 {
                squared += (x[3 * i + axis] - x[3 * j + axis]).powi(2);
            }
            if squared < 6.0 {
                let sixth = 1.0 / (squared * squared * squared);
                energy += 4.0 * (sixth * sixth - sixth);
            }
        }
        energy
    };
    (0..lists.len()).into_par_iter().map(energy).sum()
}

#[differentiate]
fn pair_list(x: &[f64], list: &[usize]) -> f64 {
    let energy = |(pair, &j): (usize, &usize)| {
        let i = pair / NEIGHBOURS;
        let apart = [x[3 * i] - x[3 * j], x[3 * i + 1] - x[3 * j + 1], x[3 * i + 2] - x[3 * j + 2]];
        let distance = (1.0 + apart[0] * apart[0] + apart[1] * apart[1] + apart[2] * apart[2]).sqrt();
        (-distance).exp() / distance
    };
    list.par_iter().enumerate().map(energy).sum()
}

#[differentiate]
fn upwind_steps(x: &[f64]) -> f64 {
    let (n, mut u) = (x.len(), x.to_vec());
    let mut next = u.clone();
    for _ in 0..8 {
        next.par_iter_mut().enumerate().for_each(|(i, next)| {
            if i == 0 || i == n - 1 {
                return;
            }
            let slope = if x[i] > 0.0 { u[i] - u[i - 1] } else { u[i + 1] - u[i] };
            *next = u[i] - 0.1 * x[i] * slope;
        });
        std::mem::swap(&mut u, &mut next);
    }
    u.par_iter().map(|v| v * v).sum()
}

#[differentiate]
fn matrix_product(x: &[f64]) -> f64 {
    let n = side(x.len() / 25);
    let (a, b) = x.split_at(n * n);
    let row = |i: usize| (0..n).map(|j| (0..n).map(|k| a[i * n + k] * b[k * n + j]).sum::<f64>().powi(2)).sum::<f64>();
    (0..n).into_par_iter().map(row).sum()
}

#[differentiate]
fn log_sum_exp(x: &[f64]) -> f64 {
    let peak = x.par_iter().copied().reduce(|| f64::NEG_INFINITY, f64::max);
    peak + x.par_iter().map(|v| (v - peak).exp()).sum::<f64>().ln()
}

#[differentiate]
fn mixture(x: &[f64]) -> f64 {
    let (centres, points) = x.split_at(20);
    let density = |point: &f64| centres.iter().map(|centre| (-0.5 * (point - centre).powi(2)).exp()).sum::<f64>().ln();
    points[..points.len() / 10].par_iter().map(density).sum()
}

#[differentiate]
fn branch_around_exp(x: &[f64]) -> f64 {
    x.par_iter().map(|&v| if v > 0.0 { v + (-v).exp().ln_1p() } else { v.exp().ln_1p() }).sum()
}

#[differentiate]
fn softplus(v: f64) -> f64 {
    v.exp().ln_1p()
}

#[differentiate]
fn callee_with_exp(x: &[f64]) -> f64 {
    x.par_iter().map(|&v| softplus(v) * v).sum()
}

#[differentiate]
fn single_sum(x: &[f32]) -> f32 {
    let gain = x[0];
    x.par_iter().map(|v| (gain * v).tanh().powi(2)).sum()
}

#[differentiate]
fn single_stencil(x: &[f32]) -> f32 {
    x.par_windows(3).map(|w| (w[0] - 2.0 * w[1] + w[2]).powi(2)).sum()
}

#[differentiate]
fn single_upwind(x: &[f32]) -> f32 {
    let flux = |i: usize| if x[i] > 0.0 { x[i] * (x[i] - x[i - 1]) } else { x[i] * (x[i + 1] - x[i]) };
    (1..x.len() - 1).into_par_iter().map(flux).map(|flux| flux * flux).sum()
}

#[differentiate]
fn single_gather(x: &[f32]) -> f32 {
    (0..x.len()).into_par_iter().map(|i| x[i] * x[(i + i * i % 300) % x.len()]).sum()
}

const DIRECTIONS: usize = 8;

struct Data<F> {
    x: Vec<F>,
    shadow: Vec<F>,
    shadows: Vec<[F; DIRECTIONS]>,
}

fn main() {
    println!("| loop | elements | function, µs | tangent | adjoint | tangent, 8 directions | adjoint, 8 directions |");
    println!("|{}", " --- |".repeat(7));
    macro_rules! rows {
        ($Float:ty: $($f:ident $(($list:ident))?),*) => {$(
            for len in [1_000, 1_000_000] {
                let x = common::numbers(len, 1).into_iter().map(|number| number as $Float).collect();
                let data = &mut Data { x, shadow: vec![1.0; len], shadows: vec![[1.0; DIRECTIONS]; len] };
                $(let $list = &$list(len);)?
                let keep = |value: $Float| _ = std::hint::black_box(value);
                let times = common::fastest(data, &[
                    &|data| keep($f(&data.x $(, $list)?)),
                    &|data| keep($f::tangent(&data.x, &data.shadow $(, $list)?).1),
                    &|data| keep($f::adjoint(&data.x, &mut data.shadow $(, $list)?, 1.0)),
                    &|data| keep($f::tangent_vector(&data.x, &data.shadows $(, $list)?).1.iter().sum()),
                    &|data| keep($f::adjoint_vector(&data.x, &mut data.shadows $(, $list)?, [1.0; DIRECTIONS])),
                ]);
                let ratios: Vec<_> = times[1..].iter().map(|time| format!("{:.1}", time / times[0])).collect();
                println!("| `{}` | {len} | {:.1} | {} |", stringify!($f), times[0] * 1e6, ratios.join(" | "));
            }
        )*};
    }
    rows!(f64: dot_by_index, iterator_chain, recurrence, update_in_place, push_and_filter, small_callee);
    rows!(f64: parallel_sum, parallel_stencil, parallel_rows, parallel_gather, far_gather);
    rows!(f64: periodic_stencil, cube_stencil, upwind, upwind_steps, windows_stencil, clamped_stencil);
    rows!(f64: offsets_by_helper, vec_of_vecs, all_pairs);
    rows!(f64: neighbour_list(neighbours), lists_with_cutoff(uneven_neighbours), pair_list(neighbours), matrix_product);
    rows!(f64: log_sum_exp, mixture, branch_around_exp, callee_with_exp);
    rows!(f32: single_sum, single_stencil, single_upwind, single_gather);
}
