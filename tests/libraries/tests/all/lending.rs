//! Operands that the reverse sweep reads where the caller has them, and those that it must copy.

use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut1, Zip};
use rayon_ad::{Differentiable, differentiate};

use crate::scrambled;

fn matrix(side: usize) -> Array2<f64> {
    Array2::from_shape_fn((side, side), |(i, j)| scrambled(i * side + j) - 0.8)
}

#[derive(Clone, Differentiable)]
struct Layer {
    weights: Array2<f64>,
}

#[differentiate(passive(data))]
fn products_of_columns(layer: &Layer, points: ArrayView2<f64>, data: &Array2<f64>) -> Array1<f64> {
    Zip::from(points.columns()).par_map_collect(|point| {
        let through = layer.weights.columns().into_iter().map(|column| column.dot(&point).sin()).sum::<f64>();
        through * data.row(1).dot(&point)
    })
}

/// Neither array is lent, and each changes after a product has read it.
#[differentiate]
fn overwritten(changed: &mut Array2<f64>, mut owned: Array2<f64>) -> f64 {
    let product = changed.dot(&owned);
    changed.fill(1.0);
    owned.assign(&product);
    (&owned * &product).sum()
}

type Scratch<'a> = &'a mut [f64];

/// The alias hides that the function can change what it is given.
#[differentiate(passive(scratch))]
fn through_scratch(x: &Array1<f64>, scratch: Scratch<'_>) -> f64 {
    let product = x.dot(&ndarray::aview1(scratch));
    scratch.fill(0.0);
    product
}

#[test]
fn what_an_alias_lends_mutably_is_copied() {
    assert_eq!(through_scratch::gradient(&Array1::ones(50), &mut [2.0; 50]).1, Array1::from_elem(50, 2.0));
}

#[differentiate]
fn nearest(points: &Array2<f64>) -> f64 {
    let first = points.row(0);
    points.rows().into_iter().skip(1).map(|row| row.dot(&first)).fold(f64::INFINITY, f64::min)
}

#[differentiate]
fn add_square(mut out: ArrayViewMut1<f64>, x: f64) {
    out[0] += x * x;
    out[1] *= x;
}

#[differentiate]
fn through_a_view_of_a_buffer(x: f64) -> f64 {
    let mut buffer = vec![2.0; 4];
    add_square(ArrayViewMut1::from(&mut buffer[..2]), x);
    add_square(ArrayViewMut1::from_shape(2, &mut buffer[2..]).unwrap(), 2.0 * x);
    buffer[0] * buffer[3]
}

crate::checked! {
    products_of_columns(&Layer { weights: matrix(20) }, matrix(20).t(), &matrix(20));
    overwritten(&mut matrix(7), matrix(7));
    nearest(&matrix(20));
    through_a_view_of_a_buffer(0.7);
}

#[test]
fn a_pullback_outlives_what_was_lent() {
    let mut points = matrix(20);
    let ((_, expected), (_, mut pullback)) = (nearest::gradient(&points), nearest::pullback(&points));
    points.fill(f64::NAN);
    assert_eq!(pullback.pull(1.0), expected);
}
