//! Matrix addition and product, and the gradient of a function built from them.

use rayon::prelude::*;
use rayon_ad::differentiate;

/// `sum = a + b`.
#[differentiate]
pub fn add(sum: &mut [f64], a: &[f64], b: &[f64]) {
    (sum, a, b).into_par_iter().for_each(|(sum, a, b)| *sum = a + b);
}

/// `product = a b`, for `n` by `n` matrices that are stored by rows.
#[differentiate]
pub fn multiply(product: &mut [f64], a: &[f64], b: &[f64], n: usize) {
    product.par_chunks_mut(n).zip(a.par_chunks(n)).for_each(|(row, a_row)| {
        row.fill(0.0);
        for (a, b_row) in a_row.iter().zip(b.chunks(n)) {
            row.iter_mut().zip(b_row).for_each(|(sum, b)| *sum += a * b);
        }
    });
}

/// The squared Frobenius norm of `(a + b) b`.
#[differentiate]
pub fn norm(a: &[f64], b: &[f64], n: usize) -> f64 {
    let (mut sum, mut product) = (vec![0.0; n * n], vec![0.0; n * n]);
    add(&mut sum, a, b);
    multiply(&mut product, &sum, b, n);
    product.par_iter().map(|entry| entry * entry).sum()
}

fn main() {
    let (a, b) = ([1.0, 2.0, 3.0, 4.0], [0.5, 0.0, -1.0, 2.0]);
    let (value, (by_a, by_b)) = norm::gradient(&a, &b, 2);
    println!("|(a + b) b|² = {value}\n  gradient in a: {by_a:?}\n  gradient in b: {by_b:?}");
}
