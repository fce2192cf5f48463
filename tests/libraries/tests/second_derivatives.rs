//! The second derivatives of the libraries' rules, against differences of gradients and by symmetry.

use nalgebra::{DMatrix, DVector, Matrix3, Vector3};
use ndarray::{Array1, Array2};
use num_complex::Complex64;
use rayon::prelude::*;
use rayon_ad::differentiate;

/// Distinct numbers between 0.3 and 1.3, in no order.
fn scrambled(k: usize) -> f64 {
    0.3 + ((k * k + 3 * k + 1) as f64 * 0.618_033_988_749_895).fract()
}

/// A matrix that is far from singular.
fn dominant(size: usize) -> DMatrix<f64> {
    DMatrix::from_fn(size, size, |i, j| scrambled(i + size * j) + if i == j { size as f64 } else { 0.0 })
}

#[differentiate(adjoint, hessian)]
fn of_arrays(a: &Array2<f64>, b: &Array1<f64>, power: f64) -> f64 {
    let mut c = (a * b).sin() / (a + 1.0) + a.powf(power).sqrt() + a.t().dot(a).tanh();
    c *= b;
    c.scaled_add(power, &a.pow2());
    c.sum() * b.std(1.0) + b.product()
}

#[test]
fn arrays() {
    let (a, b) =
        (Array2::from_shape_fn((3, 3), |(i, j)| 0.5 * scrambled(i + 3 * j)), Array1::from_shape_fn(3, scrambled));
    // At 2 and at 0 the first-order rule of a power takes short cuts.
    for power in [2.0, 0.0, 1.3] {
        of_arrays::check(&a, &b, power);
    }
}

#[differentiate(adjoint, hessian)]
fn of_large_products(a: &Array2<f32>, b: &Array2<f32>) -> f32 {
    (a.dot(b) * a).sum()
}

#[test]
fn products_that_are_large_enough_for_the_kernel() {
    let made = |seed: usize| Array2::from_shape_fn((12, 12), |(i, j)| scrambled(i + 12 * j + seed) as f32);
    let ([a, b], [a_d, b_d]) = ([0, 200].map(made), [400, 600].map(made));
    let (_, _, (by_a, by_b)) = of_large_products::hessian_vector(&a, &a_d, &b, &b_d);
    let expected = [a_d.dot(&(&b + &b.t())) + a.dot(&(&b_d + &b_d.t())), a_d.t().dot(&a) + a.t().dot(&a_d)];
    for (found, expected) in [by_a, by_b].iter().zip(&expected) {
        assert!(found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-5 * expected));
    }
}

#[differentiate(adjoint, hessian)]
fn of_vectors(a: Vector3<f64>, b: &Vector3<f64>, m: &Matrix3<f64>, share: f64) -> f64 {
    let mut turned = *m;
    turned *= m.transpose();
    let c = (turned * a.cross(b)).normalize().lerp(b, share);
    c.dot(&a) * a.angle(b) + c.norm() * m.determinant() + a.metric_distance(b) * c.lp_norm(3) * a.max()
}

#[test]
fn small_vectors() {
    let (a, b) = (Vector3::new(0.3, -1.2, 0.8), Vector3::new(1.1, 0.4, -0.5));
    of_vectors::check(a, &b, &Matrix3::from_fn(|i, j| scrambled(i + 3 * j)), 0.3);
}

#[differentiate(adjoint, hessian)]
fn of_solvers(a: &DMatrix<f64>, v: &DVector<f64>) -> f64 {
    let mut swapped = a.clone();
    swapped.swap_rows(0, 2);
    let (lu, cholesky) = (swapped.lu(), a.clone().cholesky().unwrap());
    let solved = lu.solve(v).unwrap().dot(&cholesky.solve(v)) + a.clone().qr().solve(v).unwrap().norm();
    let inverses = (a.clone().try_inverse().unwrap() * cholesky.l()).sum() + a.solve_upper_triangular(v).unwrap().sum();
    solved * inverses + cholesky.ln_determinant() + 1e-3 * lu.determinant()
}

#[test]
fn solvers() {
    of_solvers::check(&dominant(4), &DVector::from_fn(4, |i, _| scrambled(i + 20)));
}

#[differentiate(adjoint, hessian)]
fn determinant(a: &DMatrix<f64>) -> f64 {
    a.determinant()
}

#[test]
fn the_determinant_of_a_singular_matrix() {
    determinant::check(&dominant(4));
    let a = DMatrix::from_diagonal(&DVector::from_vec(vec![2.0, 3.0, 0.0, 0.0]));
    let along = |i, j| DMatrix::from_fn(4, 4, |row, column| f64::from((row, column) == (i, j)));
    assert!((determinant::hessian_vector(&a, &along(2, 2)).2 - 6.0 * along(3, 3)).norm() < 1e-12);
    assert!((determinant::hessian_vector(&a, &along(2, 3)).2 + 6.0 * along(3, 2)).norm() < 1e-12);
}

#[differentiate(adjoint, hessian)]
fn of_complex(z: Complex64, w: Complex64) -> f64 {
    let sum = (z * w).exp() / z.sqrt() + z.powc(w).sin() * w.ln() + w.powi(3).tanh() + z.atan() * z.conj();
    (sum * Complex64::from_polar(z.re, w.arg())).norm() + sum.im
}

#[test]
fn complex_numbers_on_and_off_the_real_axis() {
    of_complex::check(Complex64::new(0.7, 0.3), Complex64::new(0.4, -0.6));
    of_complex::check(Complex64::new(0.7, 0.0), Complex64::new(1.0, 0.0));
}

#[differentiate(adjoint, hessian)]
fn of_shared(weights: &DVector<f64>, rows: usize) -> f64 {
    let term =
        |row: usize| weights.dot(&DVector::from_fn(weights.len(), |i, _| scrambled(row + i))).sin() * weights.norm();
    (0..rows).into_par_iter().map(term).sum::<f64>()
}

#[test]
fn a_vector_that_a_parallel_loop_shares() {
    of_shared::check(&DVector::from_fn(40, |i, _| 0.1 * scrambled(i)), 20);
}
