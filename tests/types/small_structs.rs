//! Vectors and particles, whose methods are lowered in place and whose locals stay in registers.

use rayon::prelude::*;
use rayon_ad::{Differentiable, differentiate};
use std::ops::{Add, AddAssign, Mul, MulAssign, Neg, Sub};

use crate::support::{X, assert_decided};

#[derive(Differentiable, Clone, Copy, Default, Debug)]
struct Vec2 {
    x: f64,
    y: f64,
}

#[derive(Differentiable, Clone, Copy, Default, Debug)]
struct Particle {
    pos: Vec2,
    vel: Vec2,
    m: f64,
    #[passive]
    id: u32,
    #[passive]
    q: f64,
}

#[differentiate]
impl Vec2 {
    const ZERO: Vec2 = Vec2 { x: 0.0, y: 0.0 };
    fn new(x: f64, y: f64) -> Self {
        Self { x, y }
    }

    fn dot(self, o: Self) -> f64 {
        self.x * o.x + self.y * o.y
    }

    fn norm(&self) -> f64 {
        self.dot(*self).sqrt()
    }
    fn normalize(&mut self) {
        let n = self.norm();
        self.x /= n;
        self.y /= n;
    }

    fn scaled(mut self, k: f64) -> Self {
        self.x *= k;
        self.y *= k;
        self
    }
    fn x_mut(&mut self) -> &mut f64 {
        &mut self.x
    }

    fn larger(&self) -> &f64 {
        if self.x > self.y {
            return &self.x;
        }
        &self.y
    }

    fn exchange(&mut self, o: &mut Vec2) {
        std::mem::swap(self, o);
    }

    fn set(&mut self, o: Vec2) {
        *self = o;
    }
    fn squared_if_positive(&self) -> Option<f64> {
        let r = (self.x > 0.0).then_some(self.y)?;
        Some(r * r)
    }
}

#[differentiate]
impl Add for Vec2 {
    type Output = Vec2;
    fn add(self, o: Vec2) -> Vec2 {
        Vec2::new(self.x + o.x, self.y + o.y)
    }
}

#[differentiate]
impl<'a> Sub<&'a Vec2> for &'a Vec2 {
    type Output = Vec2;
    fn sub(self, o: &Vec2) -> Self::Output {
        Vec2 { x: self.x - o.x, y: self.y - o.y }
    }
}

#[differentiate]
impl Mul<f64> for Vec2 {
    type Output = Vec2;
    fn mul(self, k: f64) -> Vec2 {
        self.scaled(k)
    }
}

#[differentiate]
impl Mul<Vec2> for f64 {
    type Output = Vec2;
    fn mul(self, v: Vec2) -> Vec2 {
        v * self
    }
}

#[differentiate]
impl Neg for Vec2 {
    type Output = Vec2;
    fn neg(self) -> Vec2 {
        Vec2 { x: -self.x, y: -self.y }
    }
}

#[differentiate]
impl AddAssign for Vec2 {
    fn add_assign(&mut self, o: Vec2) {
        self.x += o.x;
        self.y += o.y;
    }
}

#[differentiate]
impl MulAssign<f64> for Vec2 {
    fn mul_assign(&mut self, k: f64) {
        *self = *self * k;
    }
}

#[differentiate]
impl std::iter::Sum for Vec2 {
    fn sum<I: Iterator<Item = Vec2>>(i: I) -> Vec2 {
        i.fold(Vec2::ZERO, |a, b| a + b)
    }
}

#[differentiate]
impl From<[f64; 2]> for Vec2 {
    fn from([x, y]: [f64; 2]) -> Vec2 {
        Vec2 { x, y }
    }
}

#[differentiate]
impl Particle {
    fn kick(&mut self, f: Vec2, dt: f64) {
        self.vel += f * (dt / self.m);
        self.pos += dt * self.vel;
    }

    fn kinetic(&self) -> f64 {
        0.5 * self.m * self.vel.dot(self.vel) + self.q
    }
}

#[differentiate]
fn running_sum(x: &[f64]) -> f64 {
    let mut s = Vec2::ZERO;
    for c in x.chunks(2) {
        let mut v = Vec2::new(c[0], c[1]);
        v.normalize();
        s += v * c[0] + -v;
        s *= 0.9;
        let t = s;
        s.x = t.y * t.x;
        s += s;
    }
    s.norm()
}

#[differentiate]
fn through_references(x: &[f64]) -> f64 {
    let (mut a, mut b) = (Vec2::new(x[0], x[1]), Vec2::new(x[2], 1.0));
    *a.x_mut() *= x[3];
    a.exchange(&mut b);
    let c = a;
    a.set(b + c);
    *a.larger() * c.x * (&a - &b).norm() + a.squared_if_positive().unwrap_or(x[4]) + Vec2::new(x[0], x[5]).scaled(2.0).y
}

#[differentiate]
fn particles(x: &[f64]) -> f64 {
    let mut ps: Vec<Particle> = x
        .chunks(2)
        .map(|c| Particle { pos: Vec2::new(c[0], c[1]), vel: Vec2::default(), m: 1.0 + c[0] * c[0], id: 1, q: 0.5 })
        .collect();
    for _ in 0..3 {
        let fs: Vec<Vec2> = ps.par_iter().map(|p| ps.iter().map(|o| (&o.pos - &p.pos) * o.m).sum::<Vec2>()).collect();
        ps.par_iter_mut().zip(&fs).for_each(|(p, f)| p.kick(*f, 0.1));
        let old = ps[0];
        ps[0].pos.x = 0.0;
        ps[1].vel += old.pos;
        let mut q = ps[2];
        q.kick(old.vel, x[0]);
        ps[2] = q;
    }
    ps.iter().map(Particle::kinetic).sum::<f64>() + ps.iter().map(|p| p.kinetic() * f64::from(p.id)).sum::<f64>()
}

#[differentiate]
fn captured(x: &[f64]) -> f64 {
    let c = Vec2::new(x[0], x[1]) + Vec2::from([x[2], 2.0]);
    let mut m = Vec2::new(x[1], x[2]);
    m += c;
    let s = x
        .par_iter()
        .map(|&t| {
            let mut w = c * t;
            w += m;
            w
        })
        .reduce(|| Vec2::ZERO, |a, b| a + b);
    m.x = 1.0;
    let (a, b) = rayon::join(|| c.x * s.y * m.y, || c.dot(s));
    a * b
}

#[differentiate]
fn updated(x: &[f64]) -> f64 {
    let v = if x[0] > 0.0 { Vec2::new(x[1], x[2]) } else { Vec2::ZERO };
    let Vec2 { x: a, y } = v;
    let mut u = v;
    let mut r = 0.0;
    let mut i = 0;
    while i < 3 {
        let old = u;
        u = Vec2 { x: u.y * x[i], ..u };
        r += old.x * u.x;
        i += 1;
    }
    let mut add = |k: f64| u.y += k * u.x;
    add(a);
    add(y);
    r + u.y
}

#[differentiate]
fn partly_passive(x: &[f64]) -> f64 {
    let mut p = Vec2::default();
    let k = Vec2::new(0.5, 0.25);
    p.set(k * x[0]);
    let mut z = Vec2::ZERO;
    z += p;
    let w: Vec2 = [x[1], x[2]].into();
    k.dot(z) * w.dot(k)
}

#[test]
fn a_sum_is_changed_in_place() {
    assert_decided(running_sum::check(&X));
}

#[test]
fn references_lead_into_locals() {
    assert_decided(through_references::check(&X));
}

#[test]
fn particles_move_in_parallel() {
    assert_decided(particles::check(&X));
}

#[test]
fn locals_are_captured_by_tasks() {
    assert_decided(captured::check(&X));
}

#[test]
fn locals_are_joined_copied_and_updated() {
    assert_decided(updated::check(&X));
}

#[test]
fn passive_values_meet_differentiated_ones() {
    assert_decided(partly_passive::check(&X));
}
