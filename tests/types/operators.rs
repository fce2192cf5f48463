//! Indexing, and operators on types that own their elements.

use rayon::prelude::*;
use rayon_ad::{Differentiable, differentiate};
use std::ops::{Add, AddAssign, Index, IndexMut, Mul, SubAssign};

use crate::support::{X, assert_decided};

#[derive(Differentiable, Clone, Copy, Default, Debug, PartialEq)]
struct Vec2 {
    x: f64,
    y: f64,
}

#[derive(Differentiable, Clone)]
struct Field {
    d: Vec<f64>,
    w: usize,
}

#[differentiate]
impl Index<usize> for Field {
    type Output = [f64];
    fn index(&self, r: usize) -> &[f64] {
        assert!(r < 9);
        &self.d[r * self.w..(r + 1) * self.w]
    }
}

#[differentiate]
impl IndexMut<usize> for Field {
    fn index_mut(&mut self, row: usize) -> &mut [f64] {
        let (s, e) = (row * self.w, (row + 1) * self.w);
        &mut self.d[s..e]
    }
}

#[differentiate]
impl Index<usize> for Vec2 {
    type Output = f64;
    fn index(&self, i: usize) -> &f64 {
        match i {
            0 => &self.x,
            1 => &self.y,
            _ => panic!("index {i}"),
        }
    }
}

#[differentiate]
impl IndexMut<usize> for Vec2 {
    fn index_mut(&mut self, i: usize) -> &mut f64 {
        match i {
            0 => &mut self.x,
            1 => &mut self.y,
            _ => unreachable!(),
        }
    }
}

#[differentiate]
impl<'a> Add<&'a Field> for &'a Field {
    type Output = Field;
    fn add(self, o: &Field) -> Field {
        Field { d: self.d.iter().zip(&o.d).map(|(a, b)| a + b).collect(), w: self.w }
    }
}

#[differentiate]
impl AddAssign<&Field> for Field {
    fn add_assign(&mut self, o: &Field) {
        for (a, b) in self.d.iter_mut().zip(&o.d) {
            *a += b;
        }
    }
}

#[differentiate]
impl Mul<f64> for Field {
    type Output = Field;
    fn mul(mut self, k: f64) -> Field {
        self.d.iter_mut().for_each(|a| *a *= k);
        self
    }
}

#[differentiate]
fn fields(x: &[f64]) -> f64 {
    let mut a = Field { d: x.to_vec(), w: 3 };
    let z = Field { d: vec![1.0; 6], w: 3 };
    a[1][2] *= a[0][1];
    let mut b = (&a + &z) * x[0];
    b += &a;
    let mut v = Vec2::default();
    for i in 0..2 {
        v[i] = b[i].iter().sum();
    }
    v[0] * v.y
}

#[test]
fn rows_are_indexed_added_and_scaled() {
    assert_decided(fields::check(&X));
}

#[derive(Differentiable, Clone)]
enum Shape {
    Circle { r: f64 },
    Rectangle(Vec2),
    Unit,
}

#[differentiate]
impl Shape {
    fn area(&self) -> f64 {
        match *self {
            Shape::Circle { r } => r * r,
            Shape::Rectangle(Vec2 { x, y }) => x * y,
            Shape::Unit => 1.0,
        }
    }
}

#[differentiate]
fn shapes(x: &[f64]) -> f64 {
    use Shape::*;
    let mut s = vec![Circle { r: x[0] }, Rectangle(Vec2 { x: x[1], y: x[2] }), Unit];
    s[2] = s[0].clone();
    s[0] = Unit;
    let t: Vec<_> = x.iter().map(|&r| if r > 0.0 { Shape::Circle { r } } else { Shape::Unit }).collect();
    s.par_iter().chain(&t).map(|s| s.area()).sum()
}

#[test]
fn variants_are_imported_cloned_and_replaced() {
    assert_decided(shapes::check(&X));
}

#[derive(Differentiable, Clone, Copy)]
struct Triple([f64; 3]);

#[differentiate]
impl Add for Triple {
    type Output = Triple;
    fn add(self, o: Triple) -> Triple {
        Triple(std::array::from_fn(|i| self.0[i] + o.0[i]))
    }
}

#[differentiate]
impl Mul<f64> for Triple {
    type Output = Triple;
    fn mul(self, k: f64) -> Triple {
        Triple(self.0.map(|v| v * k))
    }
}

#[differentiate]
impl SubAssign for Triple {
    fn sub_assign(&mut self, o: Triple) {
        for i in 0..3 {
            self.0[i] -= o.0[i];
        }
    }
}

#[differentiate]
fn wraps_an_array(x: &[f64]) -> f64 {
    let mut a = Triple([x[0], x[1], 1.0]);
    for i in 0..3 {
        a -= a * x[i] + Triple([0.1; 3]);
        a.0[i] *= x[4];
    }
    a.0.iter().product()
}

#[test]
fn a_struct_wraps_an_array() {
    assert_decided(wraps_an_array::check(&X));
}
