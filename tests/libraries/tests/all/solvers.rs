//! Inverses, determinants and decompositions.

use approx::assert_relative_eq;
use nalgebra::{DMatrix, DVector, Matrix2, Matrix3, Vector3};
use rayon_ad::differentiate;

use crate::matrices::{column, dynamic};

/// A matrix whose factorisation exchanges rows.
fn pivoted(size: usize) -> DMatrix<f64> {
    let mut matrix = dynamic(size, size);
    matrix.swap_rows(0, size - 1);
    matrix.swap_rows(0, 1);
    matrix
}

#[differentiate]
fn inverse(a: &DMatrix<f64>) -> (DMatrix<f64>, f64) {
    (a.clone().try_inverse().unwrap(), a.determinant())
}

#[differentiate]
fn fixed(a: Matrix3<f64>, b: Matrix2<f64>, v: &Vector3<f64>) -> Vector3<f64> {
    a.lu().solve(v).unwrap() * a.determinant() * b.determinant()
        + a.qr().solve(v).unwrap() * b.try_inverse().unwrap().sum()
}

#[differentiate]
fn by_lu(a: &DMatrix<f64>, b: &DMatrix<f64>, v: &DVector<f64>) -> (DMatrix<f64>, DVector<f64>) {
    let factors = a.clone().lu();
    (factors.solve(b).unwrap() * factors.determinant(), factors.try_inverse().unwrap() * factors.solve(v).unwrap())
}

#[differentiate]
fn by_cholesky(a: DMatrix<f64>, v: &DVector<f64>) -> Option<(DMatrix<f64>, f64)> {
    let factors = a.cholesky()?;
    Some((factors.l() + factors.inverse(), factors.solve(v).dot(v) + factors.ln_determinant() + factors.determinant()))
}

#[differentiate]
fn triangular(a: &DMatrix<f64>, v: &DVector<f64>) -> Option<DVector<f64>> {
    let x = a.solve_upper_triangular(&a.solve_lower_triangular(v)?)?;
    a.tr_solve_upper_triangular(&a.tr_solve_lower_triangular(&x)?)
}

#[differentiate]
fn determinant(a: &DMatrix<f64>) -> f64 {
    a.determinant()
}

crate::checked! {
    inverse(&pivoted(9));
    fixed(pivoted(3).fixed_view::<3, 3>(0, 0).into(), Matrix2::new(1.0, 0.3, -0.4, 0.8), &Vector3::new(0.2, 0.5, -1.0));
    by_lu(&pivoted(4), &dynamic(4, 2), &column(4));
    by_cholesky(dynamic(4, 4), &column(4));
    triangular(&dynamic(4, 4), &column(4));
}

#[test]
fn a_singular_matrix_has_cofactors() {
    let (value, gradient) = determinant::gradient(&DMatrix::from_diagonal(&nalgebra::dvector![2.0, 0.0, 3.0, 5.0]));
    assert_eq!(value, 0.0);
    assert_relative_eq!(
        gradient.as_slice(),
        DMatrix::from_diagonal(&nalgebra::dvector![0.0, 30.0, 0.0, 0.0]).as_slice(),
        epsilon = 1e-12
    );
}
