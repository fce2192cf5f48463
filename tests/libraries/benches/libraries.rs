//! The time of each form on ndarray and nalgebra kernels, as a multiple of the function's.

#[path = "../../../benches/common/mod.rs"]
mod common;

use std::hint::black_box;

use nalgebra::{DMatrix, DVector, Vector3};
use ndarray::{Array2, Axis, Zip, s};
use rayon::prelude::*;
use rayon_ad::{differentiate, zero_shadow, zero_vector_shadow};

#[differentiate]
fn stencil_by_index(u: &Array2<f64>) -> f64 {
    let (rows, columns) = u.dim();
    let row = |i: usize| {
        (1..columns - 1)
            .map(|j| (u[[i - 1, j]] + u[[i + 1, j]] + u[[i, j - 1]] + u[[i, j + 1]] - 4.0 * u[[i, j]]).powi(2))
            .sum::<f64>()
    };
    (1..rows - 1).into_par_iter().map(row).sum()
}

#[differentiate]
fn stencil_by_zip(u: &Array2<f64>) -> f64 {
    let mut slope = Array2::<f64>::zeros((u.nrows() - 1, u.ncols() - 1));
    Zip::from(&mut slope)
        .and(u.slice(s![1.., 1..]))
        .and(u.slice(s![..-1, 1..]))
        .and(u.slice(s![1.., ..-1]))
        .par_for_each(|slope, &here, &above, &left| {
            *slope = (here - above) * (here - left);
        });
    slope.sum()
}

#[differentiate]
fn whole_arrays(u: &Array2<f64>) -> f64 {
    let centred = u - &u.mean_axis(Axis(0)).unwrap();
    (&centred * &centred * u).sum()
}

#[differentiate]
fn dense_layer(u: &Array2<f64>) -> f64 {
    u.dot(&u.t()).mapv(f64::tanh).sum()
}

#[differentiate]
fn springs(points: &[Vector3<f64>]) -> f64 {
    points
        .par_windows(3)
        .map(|w| ((w[1] - w[0]).norm() - 1.0).powi(2) + (w[1] - w[0]).cross(&(w[2] - w[1])).norm_squared())
        .sum()
}

#[differentiate]
fn linear_solve(a: &DMatrix<f64>) -> f64 {
    a.clone().lu().solve(&DVector::repeat(a.nrows(), 1.0)).unwrap().norm()
}

macro_rules! row {
    ($name:ident, $input:expr) => {{
        let input = $input;
        let mut shadows = (zero_shadow(&input), zero_vector_shadow::<4, _>(&input));
        let times = common::fastest(
            &mut shadows,
            &[
                &|_| _ = black_box($name(&input)),
                &|(one, _)| _ = black_box($name::tangent(&input, one)),
                &|(one, _)| _ = black_box($name::adjoint(&input, one, 1.0)),
                &|(_, four)| _ = black_box($name::tangent_vector(&input, four)),
                &|(_, four)| _ = black_box($name::adjoint_vector(&input, four, [1.0; 4])),
            ],
        );
        let ratios: Vec<_> = times[1..].iter().map(|time| format!("{:.1}", time / times[0])).collect();
        println!("| `{}` | {} | {:.1} | {} |", stringify!($name), input.len(), 1e6 * times[0], ratios.join(" | "));
    }};
}

fn main() {
    println!(
        "| kernel | elements | function, µs | tangent | adjoint | tangent, 4 directions | adjoint, 4 directions |\n|{}",
        " --- |".repeat(7)
    );
    for side in [30, 500] {
        let numbers = common::numbers(3 * side * side, 1);
        let square = Array2::from_shape_fn((side, side), |(i, j)| numbers[i * side + j]);
        row!(stencil_by_index, square.clone());
        row!(stencil_by_zip, square.clone());
        row!(whole_arrays, square.clone());
        row!(dense_layer, &square * 0.1);
        row!(springs, numbers.chunks(3).map(Vector3::from_column_slice).collect::<Vec<_>>());
        row!(linear_solve, DMatrix::from_fn(side, side, |i, j| square[[i, j]] + f64::from(i == j) * side as f64));
    }
}
