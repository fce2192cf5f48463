//! Code that looks like something that a pass simplifies, and is not.

use rayon::prelude::*;

fn within(i: usize, len: usize) -> usize {
    i % len
}

fn after(i: usize, len: usize) -> usize {
    within(i, len) + 1
}

#[derive(Clone, Copy, rayon_ad::Differentiable)]
struct Point {
    at: f64,
}

#[rayon_ad::differentiate]
impl Point {
    fn times(self, factor: f64) -> f64 {
        self.at * factor
    }

    fn step(&mut self) -> f64 {
        self.at = self.at.cos();
        self.at
    }
}

#[test]
fn a_receiver_is_copied_before_its_argument_changes_it() {
    #[rayon_ad::differentiate(adjoint)]
    fn product(at: f64) -> f64 {
        let mut point = Point { at };
        point.times(point.step())
    }
    assert_eq!(product::gradient(0.0), (0.0, 1.0));
}

#[derive(Clone, Copy)]
struct Cursor {
    at: usize,
}

impl Cursor {
    fn plus(self, offset: usize) -> usize {
        self.at + offset
    }

    fn advance(&mut self) -> usize {
        self.at += 1;
        self.at
    }
}

#[test]
fn so_is_that_of_an_index_helper() {
    #[rayon_ad::differentiate(adjoint)]
    fn second(x: &[f64]) -> f64 {
        let mut cursor = Cursor { at: 0 };
        x[cursor.plus(cursor.advance())]
    }
    assert_eq!(second::gradient(&[1.0; 3]).1, [0.0, 1.0, 0.0]);
}

#[derive(rayon_ad::Differentiable)]
struct Padded {
    values: Vec<f64>,
    ghost: f64,
}

#[rayon_ad::differentiate]
impl std::ops::Index<usize> for Padded {
    type Output = f64;

    fn index(&self, i: usize) -> &f64 {
        if i == 0 {
            return &self.ghost;
        }
        &self.values[i - 1]
    }
}

#[test]
fn an_index_that_returns_early() {
    #[rayon_ad::differentiate(adjoint)]
    fn product(x: &[f64]) -> f64 {
        let padded = Padded { values: x.to_vec(), ghost: x[1] };
        padded[0] * padded[1]
    }
    assert_eq!(product::gradient(&[2.0, 3.0]), (6.0, vec![3.0, 2.0]));
}

compared! {
    #[lengths(17, 400)]
    fn a_range_test_by_one_comparison(x: &[f64]) -> f64 {
        let term = |i: usize| {
            let offset = (i as isize - 5) as usize;
            let k = if offset < 4 { 0 } else { i };
            x[k] * x[i].sin()
        };
        (0..x.len()).into_par_iter().map(term).sum()
    }

    #[lengths(9)]
    fn one_choice_at_two_types(x: &[f64]) -> f64 {
        let mut sum = 0.0;
        for i in 0..x.len() {
            let (index, power) = (if i > 2 { 1 } else { 0 }, if i > 2 { 1 } else { 0 });
            let (wide, narrow) = (if i > 2 { 0.1 } else { 0.3 }, if i > 2 { 0.1 } else { 0.3 });
            sum += x[index] * x[i].powi(power) * wide * f64::from(f32::sqrt(narrow));
        }
        sum
    }

    #[lengths(9)]
    fn a_literal_that_helpers_pass_on(x: &[f64]) -> f64 {
        x[after(5, x.len())] * x[0]
    }
}

/// The function panics in a debug build, and wraps around in a release build.
#[test]
fn a_narrow_index_overflows_as_in_the_function() {
    #[rayon_ad::differentiate(adjoint)]
    fn shifted(x: &[f64]) -> f64 {
        (0..200u8).map(|i| x[(i + 100) as usize]).sum()
    }
    let x = crate::support::values(400, 0.3);
    let expected = std::panic::catch_unwind(|| shifted(&x)).ok();
    let found = std::panic::catch_unwind(|| shifted::gradient(&x).0).ok();
    assert_eq!(found.is_some(), expected.is_some());
    assert!(found.zip(expected).is_none_or(|(found, expected)| (found - expected).abs() < 1e-12));
}
