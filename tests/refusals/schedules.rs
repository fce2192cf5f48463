//! `"split"` and `"parallel"` where no loop allows them.

use rayon::prelude::*;
use rayon_ad::differentiate;

#[differentiate(sections = "split", directions = "parallel")]
fn no_loop(a: f64, b: f64) -> f64 { a * b }

#[differentiate(sections = "split")]
fn sequential_loop(x: &mut [f64], y: &[f64], z: &[f64]) {
    for i in 0..x.len() {
        x[i] = y[i] * z[i];
    }
}

#[differentiate(sections = "split")]
fn no_loop_can_be_split(x: &mut [f64], y: &[f64], z: &[f64], a: f64) {
    x.par_iter_mut().zip(y).for_each(|(x, y)| *x = y.sin());
    x.par_iter_mut().enumerate().for_each(|(i, x)| *x *= y[i] * z[i]);
    x.par_iter_mut().enumerate().for_each(|(i, x)| *x = a * i as f64);
}

fn noise() -> f64 { 4.0 }

#[differentiate(sections = "split")]
fn needs_a_call_twice(x: &mut [f64], y: &[f64], z: &[f64]) {
    x.par_iter_mut().enumerate().for_each(|(i, x)| *x = y[i] * z[i] * noise());
}

#[differentiate] #[inline(never)]
fn square(a: f64) -> f64 { a * a }

#[differentiate(sections = "split", directions = "parallel")]
fn calls_in_the_loop(x: &mut [f64], y: &[f64], z: &[f64]) {
    x.par_iter_mut().enumerate().for_each(|(i, x)| *x = square(y[i]) * z[i]);
}

#[differentiate(directions = "parallel")]
fn branches_in_the_loop(x: &mut [f64], y: &[f64]) {
    x.par_iter_mut().zip(y).for_each(|(x, &y)| if y > 0.0 { *x = y * y });
}

#[differentiate(directions = "parallel")]
fn inner_loop(x: &mut [f64], y: &[f64]) {
    x.par_iter_mut().for_each(|x| {
        for y in y {
            *x *= y;
        }
    });
}

fn main() {}
