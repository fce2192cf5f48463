use rayon_ad::{Differentiable, differentiate};

#[derive(Clone, Copy, Differentiable)]
struct Point {
    x: f64,
}

#[differentiate]
impl Point {
    fn times(self, factor: f64) -> f64 { self.x * factor }
    fn step(&mut self) -> f64 { self.x *= self.x; self.x }
}

#[differentiate]
fn hidden<T: Differentiable>(value: T) -> T { value }

// The receiver is copied before the argument changes it, but its type does not show.
#[differentiate(tangent)]
fn stepped(x: f64) -> f64 {
    let mut points = hidden([Point { x }; 2]);
    points[0].times(points[0].step())
}

fn main() {}
