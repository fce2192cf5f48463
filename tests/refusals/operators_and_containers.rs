//! Operators, conversions and containers that no derivative follows.

use std::collections::VecDeque;
use std::ops::{BitOr, Not, Shl};
use std::sync::Mutex;

use rayon::prelude::*;
use rayon_ad::{Differentiable, differentiate};

#[derive(Differentiable)]
struct Rotor(f64, f64);

impl Not for Rotor {
    type Output = Self;
    fn not(self) -> Self { Self(self.0, -self.1) }
}

impl Shl<f64> for Rotor {
    type Output = Self;
    fn shl(self, by: f64) -> Self { Self(self.0 * by, self.1) }
}

struct Line(f64);

impl BitOr<f64> for Line {
    type Output = f64;
    fn bitor(self, at: f64) -> f64 { self.0 * at }
}

#[differentiate]
fn operators(a: f64) -> f64 {
    let conjugate = !Rotor(a, a);
    let shifted = Rotor(a, a) << 2.0;
    conjugate.1 + shifted.0 + (Line(3.0) | a)
}

#[allow(non_snake_case)]
const Swapped: fn(f64, f64) -> Rotor = |a, b| Rotor(b, a);

#[differentiate(adjoint)]
fn named_like_a_constructor(a: f64) -> f64 {
    Swapped(a, 1.0).0
}

#[differentiate]
fn rows<Row: AsRef<[f64]>>(rows: &[Row]) -> f64 {
    rows[0].as_ref()[0]
}

#[differentiate]
fn queue(x: &[f64]) -> f64 {
    let mut waiting = VecDeque::new();
    waiting.push_back(x[0]);
    waiting[0]
}

#[differentiate]
fn lock(x: &[f64]) -> f64 {
    let totals = Mutex::new([0.0]);
    x.par_iter().for_each(|x| {
        let mut totals = totals.lock().unwrap();
        totals[0] += x;
    });
    totals.into_inner().unwrap()[0]
}

#[derive(Differentiable)]
struct Interior(Vec<f64>);

#[differentiate(tangent)]
impl std::ops::Deref for Interior {
    type Target = [f64];
    fn deref(&self) -> &[f64] { &self.0 }
}

#[differentiate(tangent)]
impl Interior {
    fn first(&self) -> Option<&f64> { self.0.get(1) }
}

#[differentiate(tangent)]
#[inline(never)]
fn same<T>(value: T) -> T { value }

#[differentiate(tangent)]
fn wrapper_whose_type_does_not_show(interior: Interior) -> f64 {
    *same(interior).first().unwrap()
}

fn main() {}
