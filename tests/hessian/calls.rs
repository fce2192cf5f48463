//! Tangents that pass through callees, methods, operators, closures and containers.

use std::ops::{Add, Index, Mul};

use rayon_ad::{Differentiable, differentiate};

use crate::support::{X, assert_decided};

#[derive(Clone, Copy, Differentiable)]
pub struct Point {
    x: f64,
    y: f64,
}

#[derive(Clone, Differentiable)]
pub struct Path(Vec<Point>);

/// With the analyses off, these are called and not lowered in place.
#[differentiate(adjoint, hessian, analyses = "off")]
mod far {
    use super::*;

    impl Add for Point {
        type Output = Self;
        fn add(self, other: Self) -> Self {
            Self { x: self.x + other.x, y: self.y + other.y }
        }
    }

    impl Mul<f64> for Point {
        type Output = Self;
        fn mul(self, factor: f64) -> Self {
            Self { x: self.x * factor, y: self.y * factor }
        }
    }

    impl Index<usize> for Path {
        type Output = Point;
        fn index(&self, i: usize) -> &Point {
            &self.0[i % self.0.len()]
        }
    }

    impl Path {
        pub fn of(x: &[f64]) -> Self {
            Self(x.chunks(2).map(|pair| Point { x: pair[0], y: pair[1].sin() }).collect())
        }

        pub fn swirl(&mut self, rate: f64) {
            for point in &mut self.0 {
                point.x += rate * point.y;
                point.y *= point.x;
            }
        }
    }

    pub trait Well {
        fn depth(&self, at: f64) -> f64;
    }

    impl Well for Point {
        fn depth(&self, at: f64) -> f64 {
            self.y * (at - self.x).cos()
        }
    }

    pub fn power(x: f64, n: u32) -> f64 {
        if n == 0 { 1.0 } else { x * power(x, n - 1) }
    }

    pub fn integral(f: impl Fn(f64) -> f64, end: f64) -> f64 {
        (0..4).map(|k| f(end * f64::from(k) / 4.0)).sum::<f64>() * end / 4.0
    }

    pub fn bell(width: f64) -> impl Fn(f64) -> f64 {
        move |x| (-(x / width).powi(2)).exp()
    }

    pub fn larger<'a>(a: &'a f64, b: &'a f64) -> &'a f64 {
        if a > b { a } else { b }
    }
}

use far::Well;

#[test]
fn structs_methods_and_operators() {
    #[differentiate(adjoint, hessian)]
    fn f(x: &[f64]) -> f64 {
        let mut path = Path::of(x);
        let before = path.clone();
        path.swirl(x[0]);
        let point = path[1] * x[3] + before[5] * path[0].y;
        point.x * point.y
    }
    assert_decided(f::check(&X));
}

#[test]
fn closures_recursion_and_references() {
    #[differentiate(adjoint, hessian)]
    fn f(x: &[f64]) -> f64 {
        let bell = far::bell(x[2]);
        far::integral(|t| bell(t) * far::power(x[1], 3), x[0]) * far::larger(&x[3], &x[5])
    }
    assert_decided(f::check(&X));
}

#[test]
fn objects_that_are_made_here_or_by_passive_code() {
    #[differentiate(adjoint, hessian, passive(given))]
    fn f(x: &[f64], given: &dyn Well) -> f64 {
        let own: Box<dyn Well> = Box::new(Point { x: x[0], y: x[1] });
        own.depth(x[2]) * given.depth(x[3])
    }
    assert_decided(f::check(&X, &Point { x: 0.2, y: 1.5 }));
}

#[test]
fn containers_keep_their_tangents() {
    #[differentiate(adjoint, hessian)]
    fn f(x: &[f64]) -> f64 {
        let mut pairs = Vec::new();
        for i in 0..x.len() {
            pairs.push((x[i] * x[0], (i % 2 == 0).then(|| Box::new(x[i].exp()))));
        }
        let mut sorted = x.to_vec();
        sorted.sort_by(f64::total_cmp);
        let mut grid = [[0.0; 2]; 2];
        for (i, (first, second)) in pairs.into_iter().enumerate() {
            grid[i % 2][i / 3] += first * second.map_or(sorted[i], |second| *second);
        }
        grid[1][1] = 2.0;
        grid[0][0] * grid[1][1] - grid[0][1] * grid[1][0]
    }
    assert_decided(f::check(&X));
}

#[test]
fn floats_whose_type_the_macro_cannot_see() {
    macro_rules! hidden {
        () => {
            type Hidden = f64;
        };
    }
    hidden!();
    #[differentiate(adjoint, hessian)]
    fn f(x: &[Hidden]) -> (Hidden, Hidden) {
        let mut a = -x[0] * x[1] / x[2] + x[3].hypot(x[4]).ln();
        a *= x[5];
        a /= x[0] - x[1];
        (a, x[2] % x[3])
    }
    #[differentiate(adjoint, hessian)]
    fn g(x: &[f64]) -> f64 {
        let (a, b) = f(x);
        a * b
    }
    assert_decided(g::check(&X));
}

#[test]
fn a_function_without_a_tangent_may_return_a_closure() {
    #[differentiate(adjoint, hessian)]
    fn scaling(factor: f64) -> impl Fn(f64) -> f64 {
        move |x| factor * x * x
    }
    #[differentiate(adjoint, hessian)]
    fn f(x: f64) -> f64 {
        scaling(x)(x)
    }
    assert_eq!(f::hessian_vector(2.0, 1.0), (8.0, 12.0, 12.0));
}
