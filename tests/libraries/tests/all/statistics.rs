//! The methods of ndarray-stats.

use ndarray::{Array2, ArrayView2};
use ndarray_stats::{DeviationExt, QuantileExt, SummaryStatisticsExt};
use rayon_ad::differentiate;

use crate::scrambled;

fn grid(first: usize) -> Array2<f64> {
    Array2::from_shape_fn((3, 7), |(i, j)| scrambled(first + 7 * i + j))
}

#[differentiate]
fn distances(a: &Array2<f64>, b: ArrayView2<f64>) -> [f64; 6] {
    [
        a.sq_l2_dist(&b).unwrap(),
        a.l2_dist(&b).unwrap(),
        a.l1_dist(&b).unwrap(),
        a.mean_sq_err(&b).unwrap(),
        a.mean_abs_err(&b).unwrap(),
        a.root_mean_sq_err(&b).unwrap(),
    ]
}

#[differentiate]
fn summaries(a: &Array2<f64>, b: &Array2<f64>) -> [f64; 3] {
    let (least, largest) = (*a.min().unwrap(), *a.max().unwrap());
    [a.weighted_sum(b).unwrap(), least * largest, b[a.argmin().unwrap()] * b[a.argmax().unwrap()]]
}

crate::checked! {
    distances(&grid(0), grid(40).slice(ndarray::s![..;-1, ..]));
    summaries(&grid(0), &grid(40));
}
