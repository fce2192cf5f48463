//! Generated code allows no lint that its crate forbids, and raises none of them.

#![forbid(dead_code, missing_docs, unused_variables)]

use rayon_ad::{Differentiable, differentiate};

#[derive(Differentiable)]
struct Spring {
    stiffness: f64,
}

#[differentiate]
impl Spring {
    fn energy(&self, x: f64) -> f64 {
        self.stiffness * x * x
    }
}

#[differentiate]
fn stretched(spring: &Spring, x: f64) -> f64 {
    spring.energy(x)
}

#[test]
fn forms_that_are_never_used_are_not_dead_code() {
    assert_eq!(stretched(&Spring { stiffness: 2.0 }, 3.0), 18.0);
    assert_eq!(stretched::gradient(&Spring { stiffness: 2.0 }, 3.0).1.1, 12.0);
}
