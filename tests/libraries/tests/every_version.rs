//! A little of each kind of operation, in what all supported versions of the libraries have. `.ci/oldest` runs it on
//! the oldest.

use nalgebra::{DMatrix, DVector, Isometry3, Point3, Vector3};
use ndarray::{Array2, Axis, Zip, s};
use rayon_ad::differentiate;

#[differentiate(tangent, adjoint)]
fn of_arrays(a: &Array2<f64>) -> f64 {
    let mut product = a.t().dot(&a.slice(s![..;-1, ..;2]));
    product *= &a.slice(s![0, ..2]);
    Zip::from(product.column_mut(0)).and(a.row(1)).for_each(|own, &other| *own += other.sin());
    product.mapv(f64::tanh).sum_axis(Axis(0))[1] * product[[2, 0]]
}

#[test]
fn arrays() {
    let a = Array2::from_shape_fn((2, 3), |(i, j)| (1.7 * i as f64 + j as f64 + 0.3).sin());
    assert!(of_arrays::check(&a).undecided.is_empty());
}

#[differentiate(tangent, adjoint)]
fn of_matrices(matrix: &DMatrix<f64>, load: &DVector<f64>, turn: Vector3<f64>) -> f64 {
    let shift = (matrix * matrix.transpose()).lu().solve(load).unwrap();
    let pose = Isometry3::new(Vector3::new(shift[0], shift[1], matrix.column(0).norm()), turn);
    (pose * Point3::new(1.0, 2.0, 3.0)).coords.norm()
}

#[test]
fn matrices() {
    let (matrix, load) = (DMatrix::from_row_slice(2, 2, &[2.0, 0.3, -0.4, 1.5]), DVector::from_vec(vec![0.7, -1.1]));
    assert!(of_matrices::check(&matrix, &load, Vector3::new(0.1, 0.5, -0.3)).undecided.is_empty());
}
