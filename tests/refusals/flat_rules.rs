//! A rule that serves all directions at once has no second derivative.

use rayon_ad::differentiate;
use rayon_ad::rule::Sweep;

#[differentiate(adjoint = twice_adjoint, flat)]
fn twice(x: f64) -> f64 {
    2.0 * x
}

fn twice_adjoint(_: &Sweep, x: f64) -> (f64, impl Fn(&mut [f64], &[f64]) + Send + 'static) {
    (twice(x), |x_b, value_b| x_b.iter_mut().zip(value_b).for_each(|(x_b, value_b)| *x_b = 2.0 * value_b))
}

#[differentiate(adjoint, hessian)]
fn square_of_twice(x: f64) -> f64 {
    twice(x).powi(2)
}

fn main() {}
