//! A trait's method that rustc finds before the type's own of the same name.

use rayon_ad::{Differentiable, differentiate};

#[derive(Clone, Copy, Differentiable)]
struct Angle(f64);

#[differentiate]
trait Measured {
    fn size(self) -> f64;
}

#[differentiate]
impl Measured for Angle {
    fn size(self) -> f64 {
        self.0.exp()
    }
}

#[differentiate]
impl Angle {
    fn size(&self) -> f64 {
        self.0.sin()
    }
}

#[differentiate]
fn of_a_value(angle: Angle) -> f64 {
    angle.size()
}

#[differentiate]
fn in_ways_that_are_accepted(angle: &Angle) -> f64 {
    angle.size() + Measured::size(*angle) + Angle::size(angle)
}

fn main() {}
