//! Sums, products and other associative operators.

use rayon::prelude::*;

use crate::support::{LONG, wave, weigh};

programs! {
    fn products(x) {
        let a: f64 = x.par_iter().map(|v| 1.0 + 0.1 * v).product();
        a * x.par_iter().filter(|v| **v > 0.999).product::<f64>()
    }

    fn totals_of_options(x) {
        let sum: Option<f64> = x.par_iter().map(|v| (*v > -2.0).then(|| v.exp())).sum();
        let product = x.par_iter().map(|v| if *v > -0.5 { Ok(v) } else { Err(3) }).product::<Result<f64, u8>>();
        let count: Option<usize> = x.par_iter().map(|v| Some(usize::from(*v > 0.0))).sum();
        sum.unwrap() * product.unwrap_or(0.5) / (1 + count.unwrap()) as f64
    }

    fn extremes_and_moments(x) {
        let (low, high, moments) = x.par_iter().map(|&v| (v, v, [v, v * v])).reduce(
            || (2.0, -2.0, [0.0; 2]),
            |a, b| (a.0.min(b.0), a.1.max(b.1), [a.2[0] + b.2[0], a.2[1] + b.2[1]]),
        );
        low * high + moments[0] * moments[1]
    }

    fn product_of_matrices(x) {
        let turns = x.par_iter().map(|v| [[v.cos(), -v.sin() * 1.01], [v.sin() / 1.01, v.cos()]]);
        let all = turns.reduce(
            || [[1.0, 0.0], [0.0, 1.0]],
            |a, b| [0, 1].map(|i| [0, 1].map(|j| a[i][0] * b[0][j] + a[i][1] * b[1][j])),
        );
        all[0][1] + 2.0 * all[1][1]
    }

    fn merged_folds(x) {
        let bins = x
            .par_iter()
            .fold(|| vec![0.0; 3], |mut bins, v| { bins[(v.abs() * 2.9) as usize] += v.exp(); bins })
            .reduce(|| vec![0.0; 3], |a, b| a.iter().zip(&b).map(|(a, b)| a + b).collect());
        weigh(&bins) * x.par_iter().fold_with(0.0, |sum, v| sum + v * v).sum::<f64>()
    }
}

#[rayon_ad::differentiate]
fn product(x: &[f64]) -> f64 {
    x.par_iter().product()
}

#[test]
fn a_product_with_zeros_has_exact_slopes() {
    let mut x: Vec<f64> = wave(LONG, 0.1).iter().map(|v| if *v > 0.0 { 1.0 } else { -1.0 }).collect();
    x[7] = 1.0;
    let others = product(&x);
    x[7] = 0.0;
    let (_, gradient) = product::gradient(&x);
    assert!(gradient.iter().enumerate().all(|(k, &slope)| slope == if k == 7 { others } else { 0.0 }));
    x[LONG - 1] = 0.0;
    assert!(product::gradient(&x).1.iter().all(|&slope| slope == 0.0));
}

#[rayon_ad::differentiate]
fn range(x: &[f64]) -> f64 {
    let largest = x.par_iter().copied().reduce(|| f64::NEG_INFINITY, |a, b| a.max(b));
    largest - x.par_iter().copied().reduce_with(f64::min).unwrap()
}

#[test]
fn tied_extremes_share_their_slope_and_nan_is_passed_over() {
    let mut x = wave(LONG, 0.1);
    (x[0], x[9], x[5], x[6], x[7], x[LONG - 1]) = (f64::NAN, f64::NAN, 2.0, 2.0, -2.0, -2.0);
    let (value, gradient) = range::gradient(&x);
    assert_eq!((value, &gradient[5..8], gradient[LONG - 1]), (4.0, &[0.5, 0.5, -0.5][..], -0.5));
    assert_eq!(gradient.iter().filter(|slope| **slope != 0.0).count(), 4);
}

#[test]
fn three_tied_extremes_have_the_same_shares_in_every_form() {
    for len in [4_000, 20_000] {
        let (mut x, mut x_bv) = (wave(len, 0.1), vec![[0.0; 32]; len]);
        [1, len * 3 / 8, len * 7 / 16 + 70].into_iter().for_each(|k| x[k] = 2.0);
        range::adjoint_vector(&x, &mut x_bv, [1.0; 32]);
        assert!(range::gradient(&x).1.into_iter().eq(x_bv.iter().map(|lanes| lanes[0])));
    }
}
