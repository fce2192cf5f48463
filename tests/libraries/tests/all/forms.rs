//! The public forms, called directly on the libraries' types.

use nalgebra::{Matrix2, Vector2};
use ndarray::{Array2, ArrayView1, ShapeBuilder, array, s};
use rayon_ad::{Flat, differentiate, zero_shadow, zero_vector_shadow};

#[differentiate]
fn quadratic(a: &Array2<f64>, x: ArrayView1<f64>) -> f64 {
    x.dot(&a.dot(&x))
}

#[differentiate]
fn scale_rows(a: &mut Array2<f64>, factor: f64) {
    *a *= factor;
}

#[differentiate]
fn turned(m: &Matrix2<f64>, v: Vector2<f64>) -> Vector2<f64> {
    m * v
}

#[test]
fn a_gradient_has_the_shape_of_its_array_whatever_the_layout() {
    let a = Array2::from_shape_vec((2, 2).f(), vec![1.0, 3.0, 2.0, 4.0]).unwrap();
    let spread = array![7.0, 0.0, 5.0];
    let (value, (by_a, by_x)) = quadratic::gradient(&a, spread.slice(s![..;-2]));
    assert_eq!(value, 396.0);
    assert_eq!(by_a, array![[25.0, 35.0], [35.0, 49.0]]);
    assert_eq!(by_x, array![45.0, 81.0]);
    assert_eq!(a.to_flat(), [1.0, 2.0, 3.0, 4.0]);
}

#[test]
fn a_mutable_array_carries_its_tangent_out_and_its_seed_in() {
    let (mut a, mut tangent) = (array![[1.0, 2.0]], array![[1.0, 0.0]]);
    scale_rows::tangent(&mut a, &mut tangent, 3.0, 0.5);
    assert_eq!((a, tangent), (array![[3.0, 6.0]], array![[3.5, 1.0]]));

    let (mut a, mut seed, mut by_factor) = (array![[1.0, 2.0]], array![[1.0, 10.0]], 0.0);
    scale_rows::adjoint(&mut a, &mut seed, 3.0, &mut by_factor);
    assert_eq!((seed, by_factor), (array![[3.0, 30.0]], 21.0));
}

#[test]
fn the_vector_forms_give_a_jacobian() {
    let (m, v) = (Matrix2::new(1.0, 2.0, 3.0, 4.0), Vector2::new(5.0, 6.0));
    let identity = Vector2::new([1.0, 0.0], [0.0, 1.0]);
    let (_, jacobian) = turned::tangent_vector(&m, &zero_vector_shadow::<2, _>(&m), v, identity);
    assert_eq!(jacobian, Vector2::new([1.0, 2.0], [3.0, 4.0]));

    let (mut by_m, mut by_v) = (zero_vector_shadow::<2, _>(&m), zero_vector_shadow::<2, _>(&v));
    turned::adjoint_vector(&m, &mut by_m, v, &mut by_v, identity);
    assert_eq!((by_m[(0, 1)], by_v), ([6.0, 0.0], Vector2::new([1.0, 3.0], [2.0, 4.0])));
}

#[test]
#[should_panic = "`a` is `[1, 2]`, but its shadow is `[2, 1]`"]
fn a_shadow_of_another_shape_is_named() {
    scale_rows::tangent(&mut array![[1.0, 2.0]], &mut zero_shadow(&array![[1.0], [2.0]]), 3.0, 0.5);
}

#[test]
fn each_element_of_a_broadcast_has_a_derivative_of_its_own() {
    let (a, one) = (array![[1.0, 2.0], [3.0, 4.0]], array![1.0]);
    let x = one.broadcast(2).unwrap();
    assert_eq!(quadratic::gradient(&a, x).1.1, array![7.0, 13.0]);
    assert_eq!(quadratic::pullback(&a, x).1.pull(1.0).1, array![7.0, 13.0]);
    assert_eq!(quadratic::tangent(&a, &zero_shadow(&a), x, array![0.0, 1.0]), (10.0, 13.0));
}
