//! Custom rules that cannot serve their functions.

use rayon_ad::differentiate;

fn slope(_: f64, _: f64) -> f64 { 1.0 }

#[differentiate(partials = slope)]
fn partials_of_a_slice(x: &[f64]) -> f64 { x[0] }

#[differentiate(partials = slope, adjoint = slope)]
fn two_kinds(x: f64) -> f64 { x }

#[differentiate(tangent = slope, adjoint)]
fn one_mode_without(x: f64) -> f64 { x }

#[differentiate(adjoint = slope)]
fn takes_a_closure(f: impl Fn(f64) -> f64) -> f64 { f(0.0) }

#[differentiate(adjoint = slope)]
fn returns_a_reference(x: &[f64]) -> &f64 { &x[0] }

#[differentiate(partials = slope)]
mod everything {}

fn main() {}
