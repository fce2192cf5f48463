//! Methods that are lowered in place of their calls, on receivers of every kind.

use rayon::prelude::*;
use rayon_ad::{Differentiable, differentiate};

use crate::support::{X, assert_decided, wave};

#[derive(Differentiable, Clone, Copy, Default, Debug, PartialEq)]
struct Vec2 {
    x: f64,
    y: f64,
}

#[derive(Differentiable, Clone)]
struct Holder {
    n: usize,
    v: Vec<f64>,
    p: Vec2,
    b: Box<Vec2>,
}

#[differentiate]
impl Vec2 {
    fn scale(&mut self, k: f64) -> f64 {
        self.x *= k;
        self.x
    }

    fn get(&self) -> f64 {
        self.x * self.y
    }

    fn itself(&self) -> &Self {
        self
    }

    fn cloned(&self) -> Self {
        self.clone()
    }

    fn equals(&self, o: &Self) -> bool {
        self == o
    }

    fn with(&self, k: f64) -> Self {
        Self { x: k, ..*self }
    }

    fn larger(self) -> f64 {
        match self {
            Vec2 { x, y } if x > y => x,
            Vec2 { y, .. } => y * y,
        }
    }

    fn weighted(&self, v: &[f64]) -> f64 {
        v.iter().map(|t| t * self.x).sum()
    }
}

#[differentiate]
impl Holder {
    fn advance(&mut self) -> f64 {
        self.n += 1;
        self.v[self.n]
    }

    fn total(&self) -> f64 {
        self.p.get() + self.b.get()
    }

    fn take(self) -> Vec<f64> {
        self.v
    }

    fn point_mut(&mut self) -> &mut Vec2 {
        &mut self.p
    }

    fn last(&self) -> Option<&f64> {
        self.v.last()
    }

    fn grow(&mut self, k: f64) {
        self.v.push(k * self.v[0]);
    }
}

#[differentiate]
fn receivers(x: &[f64]) -> f64 {
    let v = Vec2 { x: x[0], y: x[1] };
    let mut s = Holder { n: 0, v: x.to_vec(), p: v, b: Box::new(v.with(x[2])) };
    let a = s.advance() * s.advance();
    let b = s.p.scale(s.v[3]) + s.p.scale(x[4]) * s.p.x;
    s.b.scale(a);
    s.point_mut().scale(b);
    let mut i = 0;
    let mut vs = [v, v.cloned()];
    vs[{
        i += 1;
        i
    }]
    .scale(x[5]);
    let r = &mut vs[0];
    r.scale(r.y);
    for _ in 0..5 {
        s.grow(s.total());
    }
    let e = if v.equals(v.itself()) { v.larger() } else { 0.0 };
    s.total() * vs[1].get()
        + vs[0].weighted(x)
        + e
        + s.last().unwrap() * 1e-3
        + Vec2 { x: x[0], y: 1.0 }.scale(x[1])
        + s.take()[1]
}

#[test]
fn receivers_are_evaluated_in_order() {
    assert_decided(receivers::check(&X));
}

#[differentiate]
fn copies(ps: &mut [Vec2], k: f64) -> f64 {
    let mut t = 0.0;
    for p in ps.iter_mut() {
        let old = *p;
        t += p.scale(k) * old.x;
    }
    let a = ps[0];
    ps.swap(0, 1);
    ps[0].y = a.y * a.x;
    ps.sort_by(|a, b| a.x.total_cmp(&b.x));
    t + a.get() + ps.par_iter().map(Vec2::get).sum::<f64>() + ps.iter().max_by(|a, b| a.y.total_cmp(&b.y)).unwrap().x
}

#[test]
fn a_copy_outlives_a_change_to_its_source() {
    assert_decided(copies::check(
        &mut [Vec2 { x: 1.0, y: 2.0 }, Vec2 { x: 0.3, y: -1.0 }, Vec2 { x: 0.6, y: 0.2 }],
        1.3,
    ));
}

#[differentiate]
fn assigned(x: &[f64]) -> f64 {
    let mut v: Vec2;
    let mut r = 0.0;
    v = Vec2 { x: x[0], y: 0.0 };
    for i in 0..3 {
        let mut w = Vec2::default();
        if i > 0 {
            w.y = v.x * x[i];
        }
        w.x += v.y + x[3];
        v = w;
        r += v.get();
        if r > 100.0 {
            break;
        }
    }
    let (mut p, mut q) = (v, Vec2 { x: r, y: x[4] });
    (p, q) = (q, p);
    p.x -= q.y;
    p.get() + q.get()
}

#[test]
fn locals_are_assigned_late_and_exchanged() {
    assert_decided(assigned::check(&X));
}

#[derive(Differentiable, Clone)]
struct Rod {
    u: Vec<f64>,
    k: Vec<f64>,
    rate: f64,
    tip: Vec2,
    mode: Option<f64>,
    steps: usize,
}

#[differentiate]
impl Rod {
    fn drop_at(&self, i: usize) -> f64 {
        self.u[i + 1] - self.u[i]
    }
    fn relax(&mut self, dt: f64) -> f64 {
        for i in 0..self.u.len() - 1 {
            self.u[i] += dt * self.k[i] * self.drop_at(i) * self.rate;
            self.rate *= 0.9 + self.u[i];
        }
        self.steps += 1;
        self.tip.x = self.rate * self.tip.y;
        if let Some(mode) = &mut self.mode {
            *mode *= dt;
        }
        self.u[0]
    }
    fn cool(&mut self) {
        self.rate = self.rate.sin();
        self.u.par_iter_mut().enumerate().for_each(|(i, u)| *u *= self.k[i] * self.rate * *u + self.tip.y);
    }
}

#[test]
fn a_mutable_receiver_is_seeded_before_it_runs() {
    let mut rod =
        Rod { u: X.to_vec(), k: wave(6, 0.2), rate: 0.7, tip: Vec2 { x: 0.1, y: 0.4 }, mode: Some(2.0), steps: 0 };
    assert_decided(rod.relax_check(0.3));
    assert_decided(rod.cool_check());
}
