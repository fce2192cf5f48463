//! Generic floats, const generics and generic containers.

use num_traits::Float;
use rayon::prelude::*;
use rayon_ad::{Differentiable, differentiate};
use std::ops::{Add, Index, IndexMut, Mul};

use crate::support::{X, assert_decided};

#[derive(Differentiable, Clone, Copy, Debug, Default)]
struct Vec2<T> {
    x: T,
    y: T,
}

#[differentiate]
impl<T: Float> Vec2<T> {
    fn new(x: T, y: T) -> Self {
        Self { x, y }
    }

    fn dot(&self, o: &Self) -> T {
        self.x * o.x + self.y * o.y
    }

    fn norm(&self) -> T {
        self.dot(self).sqrt()
    }

    fn zero() -> Self {
        Self::new(T::zero(), T::zero())
    }

    fn half(&self) -> Self {
        let h = T::from(0.5).unwrap();
        Vec2 { x: self.x * h, y: self.y * h }
    }
}

#[differentiate]
impl<T: Float> Add for Vec2<T> {
    type Output = Self;
    fn add(self, o: Self) -> Self {
        Self { x: self.x + o.x, y: self.y + o.y }
    }
}

#[differentiate]
impl<T: Float> Mul<T> for Vec2<T> {
    type Output = Self;
    fn mul(self, k: T) -> Self {
        Self { x: self.x * k, y: self.y * k }
    }
}

#[differentiate]
fn spread<F: Float + Send + Sync + std::iter::Sum>(p: &[Vec2<F>], k: F) -> F {
    p.par_iter()
        .map(|a| {
            let mut s = Vec2::zero();
            for b in p {
                s = s + *b * k + a.half();
            }
            s.norm()
        })
        .sum()
}

#[differentiate]
fn both_floats(x: &[f64]) -> f64 {
    let p: Vec<Vec2<f64>> = x.chunks(2).map(|c| Vec2::new(c[0], c[1])).collect();
    let q = Vec2::new(x[0] as f32, 1.0);
    spread(&p, x[1]) + (p[0] + p[1] * 2.0).dot(&p[2]) + 0.0 * q.norm() as f64
}

#[test]
fn one_vector_type_serves_both_floats() {
    assert_decided(both_floats::check(&X));
    spread::check(&[Vec2::new(1.0f32, 2.0), Vec2::new(0.3, 0.1)], 0.7);
}

#[derive(Differentiable, Clone, Copy)]
struct Mat<const R: usize, const C: usize>([[f64; C]; R]);

#[differentiate]
impl<const R: usize, const C: usize> Mat<R, C> {
    fn t(&self) -> Mat<C, R> {
        Mat(std::array::from_fn(|i| std::array::from_fn(|j| self.0[j][i])))
    }

    fn mm<const K: usize>(&self, o: &Mat<C, K>) -> Mat<R, K> {
        let mut m = [[0.0; K]; R];
        for i in 0..R {
            for j in 0..K {
                for k in 0..C {
                    m[i][j] += self[(i, k)] * o[(k, j)];
                }
            }
        }
        Mat(m)
    }
}

#[differentiate]
impl<const N: usize> Mat<N, N> {
    fn trace(&self) -> f64 {
        (0..N).map(|i| self.0[i][i]).sum()
    }
}

#[differentiate]
impl<const R: usize, const C: usize> Index<(usize, usize)> for Mat<R, C> {
    type Output = f64;
    fn index(&self, (i, j): (usize, usize)) -> &f64 {
        &self.0[i][j]
    }
}

#[differentiate]
fn traces(x: &[f64]) -> f64 {
    let m = Mat([[x[0], x[1], x[2]], [x[3], x[4], 1.0]]);
    m.mm(&m.t()).trace() * m.t().mm::<3>(&m)[(1, 2)]
}

#[test]
fn sizes_are_const_generics() {
    assert_decided(traces::check(&X));
}

#[derive(Differentiable, Clone)]
struct Grid<T> {
    d: Vec<T>,
    n: usize,
}

#[differentiate]
impl<T: Clone> Grid<T> {
    fn filled(v: T, n: usize) -> Self {
        Self { d: vec![v; n * n], n }
    }

    fn row(&self, i: usize) -> &[T] {
        &self.d[i * self.n..(i + 1) * self.n]
    }

    fn at_mut(&mut self, i: usize, j: usize) -> &mut T {
        &mut self.d[i * self.n + j]
    }
}

#[differentiate]
impl<T> Index<[usize; 2]> for Grid<T> {
    type Output = T;
    fn index(&self, [i, j]: [usize; 2]) -> &T {
        &self.d[i * self.n + j]
    }
}

#[differentiate]
impl<T> IndexMut<[usize; 2]> for Grid<T> {
    fn index_mut(&mut self, [i, j]: [usize; 2]) -> &mut T {
        let n = self.n;
        &mut self.d[i * n + j]
    }
}

#[differentiate]
fn grids(x: &[f64]) -> f64 {
    let mut g = Grid::filled(x[0], 2);
    let mut mask = Grid::filled(false, 2);
    mask[[1, 1]] = x[0] > 0.0;
    *mask.at_mut(0, 1) = true;
    let mut v = Grid::filled(Vec2::new(0.0, 0.0), 2);
    g[[0, 1]] *= x[1];
    *g.at_mut(1, 0) += x[2];
    v[[1, 1]].x = g[[0, 1]];
    if mask[[1, 1]] { v[[1, 1]].norm() * g.row(1).iter().product::<f64>() } else { 0.0 }
}

#[test]
fn a_container_holds_floats_flags_and_structs() {
    assert_decided(grids::check(&X));
}
