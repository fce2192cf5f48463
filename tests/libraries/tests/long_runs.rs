//! The libraries' arrays in checkpointed and fixed-point loops.

use approx::assert_relative_eq;
use nalgebra::{DMatrix, DVector, Vector3};
use ndarray::{Array1, Array2, ArrayView2, Zip, s};
use rayon_ad::differentiate;

#[differentiate(tangent, adjoint)]
fn plate(u0: &Array2<f64>, k: ArrayView2<f64>, forcing: &Array2<f64>) -> f64 {
    let mut u = u0.clone();
    let mut total = Array1::<f64>::zeros(4);
    #[checkpoint(snapshots = 2)]
    for row in forcing.rows() {
        let lap = &u.slice(s![..-1, ..]) - &u.slice(s![1.., ..]);
        u.slice_mut(s![1.., ..]).scaled_add(0.1, &lap);
        u = &u * &k + &u.mapv(f64::sin) * 0.1;
        u = u.reversed_axes();
        Zip::from(&mut u).and(&k).for_each(|u, &k| *u += 0.01 * k * k);
        total += &(&u.row(1) * &row);
    }
    total.sum() + u[[0, 1]]
}

#[differentiate(tangent, adjoint)]
fn power(a: &DMatrix<f64>, w: Vector3<f64>) -> f64 {
    let mut v = DVector::from_element(3, 1.0);
    let mut p = w;
    #[fixed_point]
    loop {
        let next = (a * &v).normalize();
        let change = (&next - &v).norm();
        v = next;
        if change < 1e-14 {
            break;
        }
    }
    #[checkpoint(snapshots = 2)]
    for i in 0..5 {
        p = p.cross(&w) * v[i % 3] + Vector3::new(0.1, v[0], 0.2);
    }
    p.norm() + v[1]
}

#[test]
fn arrays_that_change_their_layout_and_a_view_pass_the_dot_product_test() {
    let wavy = |phase: f64| {
        Array2::from_shape_fn((4, 4), |(i, j)| 0.6 + 0.3 * (phase + 1.3 * i as f64 + 0.7 * j as f64).sin())
    };
    let [u, k, forcing, u_d, k_d, forcing_d] = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0].map(wavy);
    let (_, (u_b, k_b, forcing_b)) = plate::gradient(&u, k.view(), &forcing);
    let (_, slope) = plate::tangent(&u, &u_d, k.view(), k_d.clone(), &forcing, &forcing_d);
    assert_relative_eq!(slope, (u_b * u_d + k_b * k_d + forcing_b * forcing_d).sum(), max_relative = 1e-13);
}

#[test]
fn an_eigenvector_is_a_fixed_point() {
    let a = DMatrix::from_fn(3, 3, |i, j| 1.0 + 0.3 * (2 * i + j * j) as f64);
    assert!(power::check(&a, Vector3::new(0.3, 0.5, 0.7)).undecided.is_empty());
}
