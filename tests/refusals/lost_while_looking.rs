//! Code that only looks at differentiated values must not be able to keep them.

use std::cell::Cell;

use rayon_ad::differentiate;

#[differentiate]
fn guard(x: &[f64]) -> f64 {
    let mut last = 1.0;
    match x.len() {
        2 if { last += x[0]; true } => last * x[1],
        _ => 0.0,
    }
}

#[differentiate]
fn debug_assertion(x: f64) -> f64 {
    let cell = Cell::new(0.0);
    debug_assert!({ cell.set(x); true });
    cell.get() * x
}

#[differentiate]
fn comparator(x: &[f64]) -> f64 {
    let cell = Cell::new(0.0);
    let at = x.partition_point(|v| { cell.set(*v); true });
    cell.get() * x[at - 1]
}

#[differentiate]
fn iterator_that_would_run_ahead(x: &[f64]) -> f64 {
    let mut rest = x.iter();
    rest.next_back().unwrap() * rest.sum::<f64>()
}

trait Smooth {
    fn signum(&self) -> f64;
}

impl Smooth for [f64] {
    fn signum(&self) -> f64 { self[0].tanh() }
}

#[differentiate]
fn named_like_a_step(x: &[f64]) -> f64 { x.signum() * x[1] }

fn main() {}
