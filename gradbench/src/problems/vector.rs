//! Vectors in three dimensions, for the two problems of computer vision.

use rayon_ad::{Differentiable, differentiate};
use serde::Deserialize;
use std::ops::{Add, Mul, Sub};

#[derive(Clone, Copy, Default, Deserialize, Differentiable)]
#[serde(from = "[f64; 3]")]
pub struct Vector {
    pub x: f64,
    pub y: f64,
    pub z: f64,
}

impl From<[f64; 3]> for Vector {
    fn from([x, y, z]: [f64; 3]) -> Vector {
        Vector { x, y, z }
    }
}

/// Turns `point` about `rotation`, through an angle that is its length, by Rodrigues' formula.
#[differentiate]
pub fn rotate(point: Vector, rotation: Vector) -> Vector {
    // The floor stands in for a branch at zero. Below it, the formula is `point + rotation × point` to rounding.
    let angle = dot(rotation, rotation).max(1e-60).sqrt();
    let axis = angle.recip() * rotation;
    let (sin, cos) = angle.sin_cos();
    cos * point + sin * cross(axis, point) + (1.0 - cos) * dot(axis, point) * axis
}

#[differentiate]
fn dot(a: Vector, b: Vector) -> f64 {
    a.x * b.x + a.y * b.y + a.z * b.z
}

#[differentiate]
fn cross(a: Vector, b: Vector) -> Vector {
    Vector { x: a.y * b.z - a.z * b.y, y: a.z * b.x - a.x * b.z, z: a.x * b.y - a.y * b.x }
}

#[differentiate]
impl Add for Vector {
    type Output = Vector;
    fn add(self, other: Vector) -> Vector {
        Vector { x: self.x + other.x, y: self.y + other.y, z: self.z + other.z }
    }
}

#[differentiate]
impl Sub for Vector {
    type Output = Vector;
    fn sub(self, other: Vector) -> Vector {
        Vector { x: self.x - other.x, y: self.y - other.y, z: self.z - other.z }
    }
}

#[differentiate]
impl Mul<Vector> for f64 {
    type Output = Vector;
    fn mul(self, vector: Vector) -> Vector {
        Vector { x: self * vector.x, y: self * vector.y, z: self * vector.z }
    }
}
