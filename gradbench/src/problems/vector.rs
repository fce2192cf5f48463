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

#[differentiate]
impl Vector {
    pub fn dot(self, other: Vector) -> f64 {
        self.x * other.x + self.y * other.y + self.z * other.z
    }

    pub fn cross(self, other: Vector) -> Vector {
        Vector {
            x: self.y * other.z - self.z * other.y,
            y: self.z * other.x - self.x * other.z,
            z: self.x * other.y - self.y * other.x,
        }
    }

    /// Turns about `rotation`, through an angle that is its length, by Rodrigues' formula.
    pub fn rotated(self, rotation: Vector) -> Vector {
        let angle = rotation.dot(rotation).sqrt();
        if angle == 0.0 {
            // There is no axis. The first-order term has the right value and the right slope.
            return self + rotation.cross(self);
        }
        let axis = angle.recip() * rotation;
        let (sin, cos) = angle.sin_cos();
        cos * self + sin * axis.cross(self) + (1.0 - cos) * axis.dot(self) * axis
    }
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
