//! argmin's solvers, on problems whose minima are known.

use std::sync::atomic::{AtomicUsize, Ordering};

use approx::assert_abs_diff_eq;
use argmin::core::{CostFunction, Executor, Gradient, State};
use argmin::solver::gaussnewton::GaussNewton;
use argmin::solver::linesearch::MoreThuenteLineSearch;
use argmin::solver::quasinewton::LBFGS;
use rayon::prelude::*;
use rayon_ad::{Differentiable, differentiate};

use crate::bits;
use crate::threads::on_threads;

#[derive(Differentiable)]
struct Decay {
    amount: f64,
    rate: f64,
}

#[differentiate(passive(data))]
fn misfit(decay: &Decay, data: &[(f64, f64)]) -> f64 {
    let squares = data.par_iter().map(|(time, seen)| (decay.amount * (-decay.rate * time).exp() - seen).powi(2));
    squares.sum::<f64>() / data.len() as f64
}

#[differentiate(passive(data))]
fn residuals(out: &mut [f64], decay: &Decay, data: &[(f64, f64)]) {
    for (out, (time, seen)) in out.iter_mut().zip(data) {
        *out = decay.amount * (-decay.rate * time).exp() - seen;
    }
}

fn data(count: u32) -> Vec<(f64, f64)> {
    (0..count).map(|i| f64::from(i) / f64::from(count)).map(|time| (time, 3.0 * (-2.0 * time).exp())).collect()
}

const GUESS: Decay = Decay { amount: 2.0, rate: 1.5 };

#[test]
fn lbfgs_fits_a_struct_with_the_same_bits_on_any_threads() {
    let data = data(3000);
    let problem = misfit::problem(&GUESS, &data);
    let fit = || {
        let solver = LBFGS::new(MoreThuenteLineSearch::new(), 5);
        let outcome = problem.executor(solver).configure(|state| state.max_iters(30)).run().unwrap();
        outcome.state.best_param.unwrap()
    };
    let best = on_threads(1, fit);
    let Decay { amount, rate } = problem.arguments(&best);
    assert_abs_diff_eq!([amount, rate][..], [3.0, 2.0], epsilon = 1e-7);
    assert_eq!(bits(&on_threads(3, fit)), bits(&best));
}

#[test]
fn gauss_newton_fits_the_chosen_inputs() {
    let data = data(20);
    for (start, names, expected) in
        [(GUESS, &["decay"][..], &[3.0, 2.0][..]), (Decay { amount: 3.0, rate: 1.0 }, &["decay.rate"], &[2.0])]
    {
        let problem = residuals::problem(&[0.0; 20], &start, &data).wrt(names.iter().copied());
        let start = problem.point();
        let executor = Executor::new(problem, GaussNewton::new()).configure(|state| state.param(start).max_iters(20));
        assert_abs_diff_eq!(executor.run().unwrap().state.get_best_param().unwrap()[..], expected, epsilon = 1e-9);
    }
}

#[differentiate(passive(runs))]
fn square(x: f64, runs: &AtomicUsize) -> f64 {
    runs.fetch_add(1, Ordering::Relaxed);
    x * x
}

#[test]
fn one_run_gives_the_cost_and_the_gradient() {
    let runs = AtomicUsize::new(0);
    let problem = square::problem(1.0, &runs);
    for x in [1.0, 2.0, 3.0] {
        assert_eq!((problem.cost(&vec![x]).unwrap(), problem.gradient(&vec![x]).unwrap()), (x * x, vec![2.0 * x]));
    }
    // The first run finds the shape.
    assert_eq!(runs.load(Ordering::Relaxed), 4);
}

#[differentiate(tangent)]
fn logarithm(x: f64, y: f64) -> Option<f64> {
    if x > 0.0 { Some(y * x.ln()) } else { None }
}

#[test]
fn what_is_no_cost_is_an_error() {
    let problem = logarithm::problem(1.0, 1.0);
    assert_eq!(problem.gradient(&vec![1.0, 3.0]).unwrap(), [3.0, 0.0]);
    let error = |point| problem.cost(&point).unwrap_err().to_string();
    assert_eq!(error(vec![-1.0, 1.0]), "a cost is one float, but the function has 0 outputs here");
    assert_eq!(error(vec![1.0]), "the problem has 2 inputs, but the point has 1");
}
