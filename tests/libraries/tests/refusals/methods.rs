use nalgebra::{DMatrix, Matrix3};
use ndarray::{Array1, Axis, Zip};
use rayon_ad::differentiate;

#[differentiate(adjoint)]
fn unsupported_of_arrays(a: &Array1<f64>) -> f64 {
    a.cumprod(Axis(0))[0]
}

#[differentiate(adjoint)]
fn unsupported_of_matrices(m: &DMatrix<f64>) -> f64 {
    m.singular_values()[0]
}

#[differentiate(adjoint)]
fn field_of_a_view(m: &Matrix3<f64>) -> f64 {
    m.column(2).z
}

#[differentiate(adjoint)]
fn unfinished_zip(a: &Array1<f64>) -> usize {
    Zip::from(a).split().0.size()
}

#[differentiate(adjoint, passive(out))]
fn stored_in_a_passive_array(out: &mut Array1<f64>, a: &Array1<f64>) {
    out.assign(a);
}

fn main() {}
