//! Dense and sparse Hessians, and the solvers that take them.

use approx::{assert_abs_diff_eq, assert_relative_eq};
use argmin::solver::newton::Newton;
use argmin::solver::trustregion::{Steihaug, TrustRegion};
use rayon::prelude::*;
use rayon_ad::differentiate;
use rayon_ad::problem::Pattern;

use crate::outcomes::panic_message;
use crate::threads::on_threads;
use crate::{bits, samples};

#[differentiate(hessian)]
fn rosenbrock(x: &[f64], steepness: f64) -> f64 {
    (1..x.len()).into_par_iter().map(|i| steepness * (x[i] - x[i - 1].powi(2)).powi(2) + (1.0 - x[i - 1]).powi(2)).sum()
}

/// Its second derivative in `x[i]` and `x[j]`, where `x[x.len()]` is the steepness, which is 100.
fn exact(x: &[f64], i: usize, j: usize) -> f64 {
    let (n, i, j) = (x.len(), i.min(j), i.max(j));
    let valley = |i: usize| x[i] - x[i - 1].powi(2);
    let (has_before, has_after) = (0 < i && i < n, i + 1 < n);
    let sum = |before: &dyn Fn() -> f64, after: &dyn Fn() -> f64| {
        has_before.then(before).unwrap_or(0.0) + has_after.then(after).unwrap_or(0.0)
    };
    match j - i {
        _ if j == n => sum(&|| 2.0 * valley(i), &|| -4.0 * x[i] * valley(i + 1)),
        0 => sum(&|| 200.0, &|| 800.0 * x[i] * x[i] - 400.0 * valley(i + 1) + 2.0),
        1 => -400.0 * x[i],
        _ => 0.0,
    }
}

#[test]
fn a_dense_hessian_is_right_and_symmetric() {
    let x = samples(7, 0.3);
    let hessian = rosenbrock::problem(&x, 100.0).hessian();
    assert_eq!(hessian.shape(), (8, 8));
    for (i, j) in (0..8).flat_map(|i| (0..8).map(move |j| (i, j))) {
        assert_relative_eq!(hessian[(i, j)], exact(&x, i, j), epsilon = 1e-11);
        assert_eq!(hessian[(i, j)], hessian[(j, i)]);
    }
    let part = rosenbrock::problem(&x, 100.0).wrt(["steepness", "x[2]"]).hessian();
    assert_relative_eq!(
        part.as_slice(),
        &[0.0, exact(&x, 2, 7), exact(&x, 2, 7), exact(&x, 2, 2)][..],
        epsilon = 1e-11
    );
    let message = panic_message(|| rosenbrock::problem(&x, 100.0).of(["x"]).hessian());
    assert_eq!(message, "a Hessian is that of `result`: remove `of`");
}

/// One triangle of the band, and the row of the steepness.
fn arrow(n: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..n).flat_map(move |i| [(i, i), (i, i.saturating_sub(1)), (n, i)])
}

#[test]
fn a_full_row_adds_one_direction_to_a_band() {
    let (x, pattern) = (samples(5000, 0.3), Pattern::new(5001, 5001, arrow(5000)));
    let run = || rosenbrock::problem(&x, 100.0).sparse_hessian(&pattern).unwrap();
    let hessian = on_threads(1, run);
    assert_eq!((hessian.directions(), hessian.values().len()), (4, 5 * 5000 - 2));
    hessian.entries().for_each(|(i, j, value)| assert_relative_eq!(value, exact(&x, i, j), epsilon = 1e-10));
    assert_eq!(bits(on_threads(3, run).values()), bits(hessian.values()));
}

#[test]
fn any_missing_entry_is_found() {
    let x = samples(12, 0.3);
    for dropped in arrow(12) {
        let pattern = Pattern::new(13, 13, arrow(12).filter(|&entry| entry != dropped));
        let missing = rosenbrock::problem(&x, 100.0).sparse_hessian(&pattern).unwrap_err();
        assert_eq!((missing.row.max(missing.column), missing.row.min(missing.column)), dropped);
    }
}

#[test]
fn newton_and_a_trust_region_find_the_minimum() {
    let problem = rosenbrock::problem(&[-1.2, 1.0], 100.0).wrt(["x"]);
    let newton = problem.executor(Newton::new()).configure(|state| state.max_iters(10)).run().unwrap();
    assert_abs_diff_eq!(newton.state.param.unwrap()[..], [1.0, 1.0], epsilon = 1e-9);
    let region = problem.executor(TrustRegion::new(Steihaug::new()));
    let region = region.configure(|state| state.max_iters(100).target_cost(1e-18)).run().unwrap();
    assert_abs_diff_eq!(region.state.best_param.unwrap()[..], [1.0, 1.0], epsilon = 1e-6);
}
