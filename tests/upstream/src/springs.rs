//! Types, a trait, a closure parameter and a rule, for other crates to use.

use rayon_ad::{differentiate, Differentiable};

/// A point in the plane.
#[derive(Clone, Copy, Differentiable)]
pub struct Point {
    /// Across.
    pub x: f64,
    /// Up.
    pub y: f64,
}

#[differentiate]
impl Point {
    /// The distance from the origin.
    pub fn length(&self) -> f64 {
        (self.x * self.x + self.y * self.y).sqrt()
    }
}

#[differentiate]
impl std::ops::Sub for Point {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { x: self.x - other.x, y: self.y - other.y }
    }
}

/// An energy at each point.
#[differentiate]
pub trait Potential {
    /// The energy.
    fn energy(&self, at: Point) -> f64;

    /// Twice that.
    fn doubled(&self, at: Point) -> f64 {
        2.0 * self.energy(at)
    }
}

/// A spring, whose field other crates cannot name.
#[derive(Clone, Differentiable)]
pub struct Spring(f64);

#[differentiate]
impl Spring {
    /// One of that stiffness.
    pub fn new(stiffness: f64) -> Self {
        Self(stiffness)
    }

    /// Its stiffness.
    pub fn stiffness(&self) -> f64 {
        self.0
    }

    /// Multiplies its stiffness.
    pub fn stiffen(&mut self, factor: f64) {
        self.0 *= factor;
    }
}

#[differentiate]
impl Potential for Spring {
    fn energy(&self, at: Point) -> f64 {
        self.0 * (at.x * at.x + at.y * at.y)
    }
}

/// The trapezium rule from zero to `end`.
#[differentiate]
pub fn integral(f: impl Fn(f64) -> f64, end: f64) -> f64 {
    0.5 * end * (f(0.0) + f(end))
}

/// The hyperbolic tangent, by a rule that other crates cannot name.
#[differentiate(partials = softened_slope)]
pub fn softened(x: f64) -> f64 {
    x.tanh()
}

fn softened_slope(_: f64, value: f64) -> f64 {
    1.0 - value * value
}
