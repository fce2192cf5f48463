//! Jacobians and pullbacks of library types, whose memory need not be in the order of their floats.

use nalgebra::{DMatrix, DVector};
use ndarray::{Array2, ArrayView1, ShapeBuilder, array};
use rayon_ad::differentiate;
use rayon_ad::problem::Mode;

#[differentiate]
fn scaled(a: &Array2<f64>, by: ArrayView1<f64>) -> Array2<f64> {
    a * &by
}

#[test]
fn an_array_counts_row_by_row_whatever_its_layout() {
    let (a, by) = (Array2::from_shape_vec((2, 2).f(), vec![1.0, 3.0, 2.0, 4.0]).unwrap(), array![5.0, 7.0]);
    for mode in [Mode::Forward, Mode::Reverse] {
        let jacobian = scaled::problem(&a, by.view()).mode(mode).jacobian();
        assert_eq!(jacobian.row(1), [0.0, 7.0, 0.0, 0.0, 0.0, 2.0]);
    }
    let (_, mut pullback) = scaled::pullback(&a, by.view());
    drop((a, by));
    for _ in 0..2 {
        assert_eq!(pullback.pull(array![[0.0, 1.0], [0.0, 0.0]]), (array![[0.0, 7.0], [0.0, 0.0]], array![0.0, 2.0]));
    }
}

#[differentiate]
fn product(a: &DMatrix<f64>, x: &DVector<f64>) -> DVector<f64> {
    a * x
}

#[test]
fn a_matrix_counts_column_by_column() {
    let (a, x) = (DMatrix::from_row_slice(2, 2, &[1.0, 2.0, 3.0, 4.0]), DVector::from_vec(vec![5.0, 7.0]));
    assert_eq!(product::problem(&a, &x).jacobian().row(0), [5.0, 0.0, 7.0, 0.0, 1.0, 2.0]);
    let (_, mut pullback) = product::pullback(&a, &x);
    drop((a, x));
    for _ in 0..2 {
        let (by_a, by_x) = pullback.pull(DVector::from_vec(vec![1.0, 0.0]));
        assert_eq!((by_a.as_slice(), by_x.as_slice()), (&[5.0, 0.0, 7.0, 0.0][..], &[1.0, 2.0][..]));
    }
}
