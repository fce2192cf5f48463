//! Callees of traits, of other modules and of generic types, which may be lowered in place of their calls.

use rayon::prelude::*;
use rayon_ad::{Differentiable, differentiate};

use crate::support::{X, assert_decided};

#[differentiate]
trait Law<const N: usize>: Sync {
    fn energy(&self, r: f64) -> f64;

    fn of_each(&self, all: [f64; N]) -> f64 {
        (0..N).map(|k| self.energy(all[k])).sum()
    }
}

#[derive(Differentiable)]
struct Spring(f64);

#[differentiate]
impl Law<2> for Spring {
    fn energy(&self, r: f64) -> f64 {
        debug_assert!(self.0 > 0.0 && r.is_finite(), "at {r}");
        self.0 * r * r
    }
}

/// Its own `energy` is not the one that generic code calls.
#[derive(Differentiable)]
struct TwoFaced(f64);

#[differentiate]
impl TwoFaced {
    fn energy(&self, r: f64) -> f64 {
        self.0 + r
    }
}

#[differentiate]
impl Law<2> for TwoFaced {
    fn energy(&self, r: f64) -> f64 {
        self.0 * r.sin()
    }
}

#[differentiate]
fn total<L: Law<2>>(law: &L, x: &[f64]) -> f64 {
    x.par_iter().map(|&r| law.energy(r)).sum::<f64>() + of_pair(law, x[3])
}

#[differentiate]
fn of_pair(law: &impl Law<2>, r: f64) -> f64 {
    law.of_each([r, 2.0 * r])
}

#[differentiate]
fn of_object(law: &dyn Law<2>, r: f64) -> f64 {
    law.energy(r)
}

#[differentiate]
fn by_traits(x: &[f64]) -> f64 {
    let (spring, other) = (Spring(x[0]), TwoFaced(x[1]));
    total(&spring, x) * total(&other, x)
        + spring.of_each([x[2], x[4]]) * other.of_each([x[2], x[5]]) * other.energy(x[3])
        + of_object(&spring, x[4]) * of_object(&other, x[5])
}

#[differentiate]
fn midpoints(f: impl Fn(f64) -> f64 + Sync, h: f64) -> f64 {
    (0..4).into_par_iter().map(|k| f((k as f64 + 0.5) * h)).sum::<f64>() * h
}

#[differentiate]
fn refined<F: Fn(f64) -> f64 + Sync>(f: F, h: f64) -> f64 {
    2.0 * midpoints(&f, h) - f(h)
}

#[differentiate]
fn twice(mut step: impl FnMut(&[f64]), x: &[f64]) {
    step(x);
    step(&x[1..]);
}

#[differentiate]
fn dot<const N: usize>(a: &[f64; N], b: [f64; N]) -> f64 {
    (0..N).map(|k| a[k] * b[N - 1 - k]).sum()
}

#[differentiate]
fn scaled<const N: usize>(a: &[f64; N], k: f64) -> [f64; N] {
    std::array::from_fn(|i| k * a[i])
}

#[differentiate]
fn by_closures(x: &[f64]) -> f64 {
    let (h, k, mut product) = (x[0], x[1], 1.0);
    twice(|part| product *= part[2], x);
    refined(|t| (k * t).sin() + h, x[2]) * midpoints(|_| 3.0, h)
        + refined(geometry::softened, x[3])
            * dot(&[product, h, k], std::array::from_fn(|i| x[3 + i]))
            * scaled(&[h, k], product)[1]
}

/// The other module has other things by these names.
const SOFTENING: f64 = 100.0;

fn halved(x: f64) -> f64 {
    x
}

mod geometry {
    use std::f64::consts::PI;

    use rayon_ad::{Differentiable, differentiate};

    const SOFTENING: f64 = 0.25;

    #[derive(Clone, Copy, Differentiable)]
    pub struct Point {
        pub x: f64,
        pub y: f64,
    }

    #[derive(Differentiable)]
    pub struct Circle(f64);

    #[differentiate]
    fn halved(x: f64) -> f64 {
        0.5 * x
    }

    #[differentiate]
    pub fn softened(x: f64) -> f64 {
        (x * x + SOFTENING).sqrt()
    }

    #[differentiate]
    pub fn middle(a: f64, b: f64) -> f64 {
        halved(a + b)
    }

    #[differentiate]
    impl std::ops::Sub for Point {
        type Output = Self;

        fn sub(self, other: Self) -> Self::Output {
            Self { x: self.x - other.x, y: self.y - other.y }
        }
    }

    #[differentiate]
    impl Point {
        fn squared(self) -> f64 {
            self.x * self.x + self.y * self.y
        }

        pub fn norm(self) -> f64 {
            self.squared().sqrt()
        }

        pub fn turns(&self) -> f64 {
            self.y.atan2(self.x) / (2.0 * PI)
        }
    }

    #[differentiate]
    impl Circle {
        pub fn new(radius: f64) -> Self {
            Self(radius)
        }

        pub fn area(&self) -> f64 {
            PI * self.0 * self.0
        }
    }
}

use geometry::{Circle, Point};

#[differentiate]
fn by_modules(x: &[f64]) -> f64 {
    const SCALE: f64 = 0.5;
    let apart = Point { x: x[0], y: x[1] } - Point { x: x[2], y: SCALE * x[3] };
    let own = halved(SOFTENING) * geometry::middle(x[4], x[5]);
    geometry::softened(apart.norm()) * apart.turns() + Circle::new(own).area()
}

fn neighbours(i: usize) -> std::ops::Range<usize> {
    i.saturating_sub(1)..i + 2
}

#[differentiate]
fn by_ranges(x: &[f64]) -> f64 {
    let all = 1..x.len() - 1;
    let inner = all.clone().map(|i| neighbours(i).filter(|&j| j != i).map(|j| x[j] * x[i]).sum::<f64>());
    inner.sum::<f64>() * x[all].iter().sum::<f64>()
}

#[test]
fn a_range_may_come_from_a_variable_or_a_call() {
    assert_decided(by_ranges::check(&X));
}

#[test]
fn a_generic_callee_calls_the_methods_of_its_bounds() {
    by_traits::check(&X);
}

#[test]
fn a_callee_takes_closures_and_arrays_of_any_length() {
    by_closures::check(&X);
}

#[test]
fn a_callee_of_another_module_keeps_its_own_names() {
    assert_decided(by_modules::check(&X));
}
