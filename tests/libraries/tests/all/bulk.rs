//! Whole-array operations at sizes where their terms are applied together.

use approx::assert_relative_eq;
use nalgebra::{DMatrix, DVector};
use ndarray::prelude::*;
use rayon_ad::differentiate;

use crate::arrays::{matrix, vector};
use crate::threads::on_threads;

#[differentiate]
fn elementwise(a: &Array2<f64>, row: &Array1<f64>, k: f64) -> Array2<f64> {
    let mut all = -(a * row) / k * a - row + a.pow2();
    all *= &a.slice(s![..;-1, ..]);
    all.scaled_add(k, row);
    all.column_mut(0).assign(&a.sum_axis(Axis(1)));
    all / a + a.mean_axis(Axis(0)).unwrap() * a.mean().unwrap()
}

#[differentiate]
fn products(a: &Array2<f64>, x: &Array1<f64>) -> f64 {
    a.dot(x).dot(a).dot(x) + a.slice(s![..2, ..]).dot(&a.t()).sum()
}

#[differentiate]
fn of_matrices(a: &DMatrix<f64>, x: &DVector<f64>) -> f64 {
    let image = a * x * 0.5 - x;
    image.norm() + (a.transpose() * image).dot(x) + a.row_sum().norm_squared()
}

/// The matrix stays where it is, and changes before only some of its uses.
#[differentiate]
fn applied_again(a: &mut Array2<f64>, x: &Array1<f64>) -> f64 {
    let mut x = x.clone();
    for step in 0..4 {
        x = a.dot(&x) * 0.1;
        if step == 1 {
            a[[16, 16]] *= 3.0;
        }
    }
    x.sum()
}

/// The result takes over the cells of `a`.
#[differentiate]
fn consumes(a: Array2<f64>, b: &Array2<f64>) -> f64 {
    (a * b * b).sum()
}

crate::checked! {
    elementwise(&matrix(17, 19), &vector(19), 0.7);
    products(&matrix(19, 17).reversed_axes(), &vector(19));
    of_matrices(&DMatrix::from_vec(17, 17, vector(289).to_vec()), &DVector::from_vec(vector(17).to_vec()));
    consumes(matrix(5, 4), &matrix(5, 4));
applied_again(&mut matrix(17, 17), &vector(17));
}

#[test]
fn an_array_that_is_given_up_has_its_adjoint_added_to() {
    let (a, b) = (matrix(300, 250), matrix(250, 300).reversed_axes());
    let [alone, together] = [1, 3].map(|threads| {
        let (mut a_b, mut b_b) = (Array2::ones(a.dim()), Array2::zeros(a.dim()));
        on_threads(threads, || consumes::adjoint(a.clone(), &mut a_b, &b, &mut b_b, 1.0));
        (a_b, b_b)
    });
    assert_eq!(alone, together);
    for (index, &b) in b.indexed_iter() {
        assert_relative_eq!(alone.0[index], 1.0 + b * b, max_relative = 1e-14);
        assert_relative_eq!(alone.1[index], 2.0 * a[index] * b, max_relative = 1e-14);
    }
}

#[test]
fn a_zero_seed_cancels_an_infinite_factor() {
    let mut b = matrix(5, 4);
    b[[2, 1]] = f64::INFINITY;
    let (mut a_b, mut b_b) = (Array2::zeros((5, 4)), Array2::zeros((5, 4)));
    consumes::adjoint(matrix(5, 4), &mut a_b, &b, &mut b_b, 0.0);
    assert!(a_b.iter().chain(&b_b).all(|&adjoint| adjoint == 0.0));
}
