//! The user's own variants, functions and methods, under names that mean something else elsewhere.

use std::ops::Index;

use rayon_ad::{Differentiable, differentiate};

#[derive(Differentiable)]
enum Estimate {
    Ok(f64),
    Err(f64),
}

#[test]
fn an_enum_has_a_variant_named_err() {
    #[differentiate(adjoint)]
    fn size(estimate: &Estimate) -> f64 {
        match estimate {
            Estimate::Ok(value) => *value,
            Estimate::Err(error) => error * error,
        }
    }

    #[differentiate(adjoint)]
    fn both(x: f64) -> f64 {
        size(&Estimate::Ok(x)) + size(&Estimate::Err(x))
    }
    assert_eq!(both::gradient(3.0), (12.0, 7.0));
}

#[derive(Differentiable)]
struct Pair(f64, f64);

#[test]
#[allow(non_snake_case)]
fn a_function_is_named_like_a_constructor() {
    #[differentiate(adjoint)]
    fn Mix(a: f64, b: f64) -> Pair {
        Pair(a * b, a - b)
    }

    #[differentiate(adjoint)]
    fn total(x: f64) -> f64 {
        let mixed = Mix(x, 2.0 * x);
        mixed.0 + mixed.1
    }
    assert_eq!(total::gradient(3.0), (15.0, 11.0));
}

/// Its index passes over a ghost cell.
#[derive(Differentiable)]
struct Padded(Vec<f64>);

#[differentiate(adjoint)]
impl Index<usize> for Padded {
    type Output = f64;

    fn index(&self, at: usize) -> &f64 {
        &self.0[at + 1]
    }
}

#[differentiate(adjoint)]
impl Padded {
    fn uget(&self, at: usize) -> &f64 {
        &self.0[at]
    }
}

#[test]
fn a_method_is_named_like_unchecked_indexing() {
    #[differentiate(adjoint)]
    fn edge(padded: &Padded) -> f64 {
        padded.uget(0) * padded[0]
    }
    assert_eq!(edge::gradient(&Padded(vec![2.0, 3.0])).1.0, [3.0, 2.0]);
}
