//! Functions, impls and traits that meet derivatives without `#[differentiate]`.

use rayon_ad::{Differentiable, differentiate};

#[derive(Clone, Copy, Differentiable)]
struct Spring {
    stiffness: f64,
}

fn stiffness(spring: &Spring) -> f64 { spring.stiffness }

impl Spring {
    fn new(stiffness: f64) -> Self { Self { stiffness } }
    fn softness(&self) -> f64 { 1.0 / self.stiffness }
}

impl std::ops::Add for Spring {
    type Output = Self;
    fn add(self, other: Self) -> Self { Self { stiffness: self.stiffness + other.stiffness } }
}

#[differentiate]
fn calls_a_function(spring: &Spring) -> f64 { stiffness(spring) }

#[differentiate]
fn calls_a_constructor(x: f64) -> Spring { Spring::new(x) }

#[differentiate]
fn calls_a_method(spring: &Spring) -> f64 { spring.softness() }

#[differentiate]
fn uses_an_operator(spring: Spring) -> Spring { spring + spring }

trait Plain {
    fn force(&self, x: f64) -> f64;
}

#[differentiate]
impl Plain for Spring {
    fn force(&self, x: f64) -> f64 { self.stiffness * x }
}

#[differentiate]
fn calls_through_a_plain_trait<P: Plain>(plain: &P, x: f64) -> f64 { plain.force(x) }

#[differentiate]
trait Potential {
    fn energy(&self, x: f64) -> f64;
}

impl Potential for Spring {
    fn energy(&self, x: f64) -> f64 { self.stiffness * x * x }
}

fn main() {}
