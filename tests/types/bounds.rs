//! Floats known by a trait of the user's, generic traits, and traits on std's types.

use num_traits::Float;
use rayon::prelude::*;
use rayon_ad::{Differentiable, differentiate};
use std::ops::AddAssign;

use crate::support::{X, assert_decided};

trait Num: Float + Send + Sync + std::iter::Sum + AddAssign {
    fn of(x: f64) -> Self {
        Self::from(x).unwrap()
    }
}

impl Num for f64 {}

impl Num for f32 {}

#[derive(Differentiable, Clone)]
struct Poly<T: Num> {
    c: Vec<T>,
}

#[differentiate(float(T))]
impl<T: Num> Poly<T> {
    fn at(&self, x: T) -> T {
        let mut s = T::zero();
        for &c in &self.c {
            s = s * x + c;
        }
        s * T::of(2.0)
    }
}

#[differentiate(float(T))]
fn evaluates<T: Num>(p: &Poly<T>, x: &[T]) -> T {
    x.par_iter().map(|&x| p.at(x)).sum()
}

#[test]
fn a_float_is_named_by_option() {
    assert_decided(evaluates::check(&Poly { c: X.to_vec() }, &X));
}

#[differentiate]
trait Kernel<T: Float> {
    fn kernel(&self, r: T) -> T;
}

#[derive(Differentiable, Clone)]
struct Gaussian<T>(T);

#[differentiate]
impl<T: Float> Kernel<T> for Gaussian<T> {
    fn kernel(&self, r: T) -> T {
        (-r * r / self.0).exp()
    }
}

#[derive(Differentiable, Clone)]
struct Sum2<A, B>(A, B);

#[differentiate]
impl<T: Float, A: Kernel<T>, B: Kernel<T>> Kernel<T> for Sum2<A, B> {
    fn kernel(&self, r: T) -> T {
        self.0.kernel(r) + self.1.kernel(r)
    }
}

#[differentiate]
fn weighted(kernel: &(impl Kernel<f64> + Sync), r: impl Float + Into<f64>) -> f64 {
    kernel.kernel(0.3) * r.to_f64().unwrap()
}

#[differentiate]
fn composed(x: &[f64]) -> f64 {
    let kernel = Sum2(Gaussian(x[0]), Sum2(Gaussian(x[2]), Gaussian(1.0)));
    weighted(&kernel, x[1])
}

#[test]
fn kernels_are_composed_of_generic_kernels() {
    assert_decided(composed::check(&X));
}

#[differentiate]
trait Cube {
    fn cube(self) -> f64;
}

#[differentiate]
impl Cube for f64 {
    fn cube(self) -> f64 {
        self * self * self
    }
}

#[differentiate]
trait Norm {
    fn norm(&self) -> f64;
}

#[differentiate]
impl Norm for [f64; 2] {
    fn norm(&self) -> f64 {
        self[0].hypot(self[1])
    }
}

#[differentiate]
impl Norm for Vec<f64> {
    fn norm(&self) -> f64 {
        self.iter().map(|v| v.cube()).sum()
    }
}

#[differentiate]
fn extended(x: &[f64]) -> f64 {
    [x[0], x[1]].norm() * x.to_vec().norm() + (x[0] * 2.0).cube()
}

#[test]
fn floats_arrays_and_vecs_implement_a_trait() {
    assert_decided(extended::check(&X));
}
