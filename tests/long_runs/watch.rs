//! The `watch` option names the line where a derivative stops being finite.

use rayon::prelude::*;
use rayon_ad::{Differentiable, differentiate};

use crate::outcomes::panic_message;

/// Asserts that `message` says `what`, and names the line of this file that ends in `// mark`.
#[track_caller]
fn assert_names(message: &str, what: &str, mark: &str) {
    let line = include_str!("watch.rs").lines().position(|line| line.ends_with(&format!("// {mark}"))).unwrap() + 1;
    assert!(message.starts_with(what) && message.contains(&format!("watch.rs:{line}:")), "line {line}: {message}");
}

#[derive(Clone, Copy, Differentiable)]
struct Point {
    x: f64,
    y: f64,
}

#[differentiate(watch)]
impl Point {
    fn length(&self) -> f64 {
        let square = self.x * self.x + self.y;
        square.sqrt() // root
    }
}

#[differentiate(watch)]
fn total(x: &[f64], scale: f64) -> f64 {
    let lengths: Vec<f64> = x.par_iter().map(|&y| Point { x: 0.0, y }.length()).collect();
    let mut sum = 0.0;
    #[checkpoint(snapshots = 2)]
    for length in &lengths {
        sum += length * scale.ln().sin(); // logarithm
    }
    // Only compared, so its derivative is no concern.
    if (x[0] - 1.0).sqrt() > 5.0 { 0.0 } else { sum }
}

#[test]
fn the_line_is_found_through_loops_and_callees_in_every_form() {
    let mut x = vec![1.0; 3000];
    let (value, (_, by_scale)) = total::gradient(&x, 1.0);
    assert_eq!((value, by_scale), (0.0, 3000.0));
    assert_eq!(total::tangent(&x, &x, 1.0, 1.0), (0.0, 3000.0));

    assert_names(&panic_message(|| total::gradient(&x, -1.0)), "an adjoint became NaN", "logarithm");
    assert_names(&panic_message(|| total::tangent(&x, &x, -1.0, 1.0)), "a tangent became NaN", "logarithm");
    x[2222] = 0.0;
    assert_names(&panic_message(|| total::gradient(&x, 2.0)), "an adjoint became infinite", "root");
    let message = panic_message(|| total::tangent_vector(&x, &[[0.0, 1.0]; 3000], 2.0, [0.0; 2]));
    assert_names(&message, "a tangent became infinite", "root");
}

#[differentiate(tangent, adjoint)]
fn roots(out: &mut Vec<f64>, x: &[f64]) {
    *out = x.iter().map(|x| x.sqrt()).collect();
}

#[differentiate(tangent, adjoint, watch)]
fn of_unwatched(x: &[f64]) -> f64 {
    let doubled: Vec<f64> = x.iter().map(|x| 2.0 * x).collect();
    let mut out = Vec::new();
    roots(&mut out, &doubled); // call
    out[0] * out[1] // product
}

#[test]
fn a_callee_that_is_not_watched_is_blamed_at_its_call() {
    assert_names(&panic_message(|| of_unwatched::gradient(&[1.0, 0.0])), "an adjoint became infinite", "call");
    assert_names(&panic_message(|| of_unwatched::tangent(&[1.0, 0.0], &[1.0; 2])), "a tangent became infinite", "call");
}

#[test]
fn a_bad_seed_is_told_apart() {
    let message = panic_message(|| of_unwatched::adjoint(&[1.0, 2.0], &mut [0.0; 2], f64::NAN));
    assert_names(&message, "an adjoint was already NaN", "product");
}
