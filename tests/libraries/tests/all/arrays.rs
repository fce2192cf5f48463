//! ndarray's constructors, views and whole-array operations.

use ndarray::prelude::*;
use ndarray::{concatenate, stack};
use rayon_ad::differentiate;

use crate::scrambled;

pub fn vector(len: usize) -> Array1<f64> {
    Array1::from_shape_fn(len, |k| scrambled(k + 50))
}

pub fn matrix(rows: usize, columns: usize) -> Array2<f64> {
    Array2::from_shape_fn((rows, columns), |(i, j)| scrambled(i * columns + j))
}

#[differentiate]
fn arithmetic(a: &Array2<f64>, row: &Array1<f64>, k: f64) -> Array2<f64> {
    let column = a.column(0).insert_axis(Axis(1));
    let mut sum = -(a * row) / column + k * a - (2.0 / a) * k;
    sum += row;
    sum *= &a.t().t();
    sum /= k;
    sum -= k;
    sum.scaled_add(k, a);
    sum % 7.0 + &column * row
}

#[differentiate]
fn elementwise_math(a: &Array1<f64>, k: f64) -> Array1<f64> {
    a.exp()
        + a.ln() * a.sqrt()
        + a.sin() / a.cosh()
        + a.powi(3)
        + a.powf(k)
        + a.pow2()
        + (a - 0.8).abs()
        + a.clamp(0.5, k)
        + a.recip().tanh()
}

#[differentiate]
fn reductions(a: &Array2<f64>) -> (f64, Array1<f64>, Array1<f64>) {
    let whole = a.sum() * a.mean().unwrap() + a.product() + a.var(1.0) + a.std(0.0);
    (
        whole,
        a.sum_axis(Axis(0)) * a.var_axis(Axis(0), 0.0),
        a.mean_axis(Axis(1)).unwrap() + a.std_axis(Axis(1), 1.0) + a.product_axis(Axis(1)),
    )
}

#[differentiate]
fn product_with_zeros(a: &Array1<f64>) -> f64 {
    a.product()
}

#[differentiate]
fn products(a: &Array2<f64>, x: &Array1<f64>) -> f64 {
    let (square, image) = (a.t().dot(a), a.dot(x));
    x.dot(&square).dot(x) + image.dot(&a.dot(&square)).sum() + square.dot(&square.t()).sum()
}

#[differentiate]
fn views(a: &Array2<f64>) -> f64 {
    let reversed = a.slice(s![..;-1, 1..;2]);
    let (top, bottom) = a.view().split_at(Axis(0), 1);
    let parts = reversed[[0, 1]] * reversed.row(1)[0]
        + top.sum() * bottom.diag().sum()
        + a.slice(s![a.nrows() - 1, ..]).dot(&a.row(0));
    let picked = a.get((1, 2)).unwrap() * a.first().unwrap() * a.last().unwrap() + a.as_slice().unwrap()[3];
    parts
        + picked
        + a.index_axis(Axis(1), 2).to_owned().into_shape_with_order((1, 3)).unwrap()[[0, 1]].powi(2)
        + a.t().to_owned().reversed_axes()[[2, 1]].exp()
}

#[differentiate]
fn stores(a: &mut Array2<f64>, row: &Array1<f64>, k: f64) {
    a.row_mut(0).assign(row);
    a.column_mut(1).fill(k);
    a[[2, 2]] *= a[[0, 3]];
    a.swap((1, 0), (2, 3));
    let (mut left, right) = a.multi_slice_mut((s![.., ..2], s![.., 2..;-1]));
    left *= &right;
    *a.get_mut((0, 0)).unwrap() += k;
    a.accumulate_axis_inplace(Axis(1), |&last, next| *next += last * k);
}

#[differentiate]
fn constructors(x: &[f64]) -> (Array2<f64>, Array1<f64>) {
    let listed = Array::from_shape_vec((2, 2).f(), x[..4].to_vec()).unwrap()
        + array![[x[0], 1.0], [x[1] * x[2], x[3]]] * Array2::from_diag(&arr1(&x[..2]));
    let filled = Array2::from_elem((2, 2), x[4]) * Array2::from_shape_fn((2, 2).f(), |(i, j)| x[i] * x[2 + j])
        + ArrayView::from_shape((2, 2), &x[1..]).unwrap();
    let line = Array1::linspace(x[0], x[1], 5) * Array1::from_vec(x.to_vec())
        + Array::from_iter(x.iter().map(|v| v * v))
        + Array1::from(x.to_vec()) * aview1(x);
    (listed * filled, line.to_vec().into_iter().rev().collect::<Array1<f64>>())
}

#[differentiate]
fn joined(a: &Array2<f64>, row: &Array1<f64>) -> (Array2<f64>, Array2<f64>) {
    let taller = concatenate(Axis(0), &[a.view(), row.view().insert_axis(Axis(0))]).unwrap();
    (taller.select(Axis(0), &[3, 0, 0]), stack![Axis(1), *row, a.row(1), [1.0, 2.0, 3.0, 4.0]])
}

#[differentiate]
fn dynamic_axes(a: &ArrayD<f64>) -> f64 {
    (a.sum_axis(Axis(1)) * a.index_axis(Axis(1), 0)).sum() * a[[1, 2]]
}

#[differentiate]
fn large_product(a: &Array2<f32>, b: &Array2<f32>) -> f32 {
    a.dot(&b.t()).mapv(|entry| (0.1 * entry).sin()).sum()
}

#[differentiate]
fn generic<T: ndarray::NdFloat>(a: &Array1<T>, k: T) -> T {
    (a * k).mapv(|v| v.exp()).dot(a)
}

#[differentiate]
fn with_integers(a: &Array1<f64>, order: &Array1<usize>) -> f64 {
    let shifted = order + 1;
    shifted.iter().zip(order).map(|(&i, &j)| a[i % a.len()] * a[j].sin()).sum::<f64>() * order.sum() as f64
}

crate::checked! {
    arithmetic(&matrix(3, 4), &vector(4), 0.7);
    elementwise_math(&vector(5), 1.1);
    reductions(&matrix(3, 4));
    product_with_zeros(&array![2.0, 0.0, 3.0]);
    products(&matrix(3, 4), &vector(4));
    views(&matrix(3, 4));
    stores(&mut matrix(3, 4), &vector(4), 0.7);
    constructors(vector(5).as_slice().unwrap());
    joined(&matrix(3, 4), &vector(4));
    dynamic_axes(&matrix(3, 4).into_dyn());
    large_product(&matrix(9, 10).mapv(|v| v as f32), &matrix(11, 10).mapv(|v| v as f32));
    generic(&vector(3), 0.4);
    with_integers(&vector(3), &array![2, 0, 0]);
}
