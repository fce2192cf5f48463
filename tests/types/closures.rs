//! Closures and iterators that cross calls.

use rayon::prelude::*;
use rayon_ad::{Differentiable, differentiate};

use crate::support::{X, assert_decided};

#[differentiate]
fn simpson(f: impl Fn(f64) -> f64, a: f64, b: f64) -> f64 {
    (b - a) / 6.0 * (f(a) + 4.0 * f(0.5 * (a + b)) + f(b))
}

#[differentiate]
fn newton<F, G>(f: &F, g: G, mut x: f64) -> f64
where
    F: Fn(f64) -> f64,
    G: Fn(f64) -> f64,
{
    for _ in 0..4 {
        x -= f(x) / g(x);
    }
    x
}

#[differentiate]
fn each(v: &[f64], mut f: impl FnMut(usize, f64)) {
    for (i, &x) in v.iter().enumerate() {
        f(i, x);
    }
}

#[differentiate]
fn through_dyn(f: &dyn Fn(&[f64], &mut [f64]), x: &[f64]) -> f64 {
    let mut o = vec![0.0; 2];
    f(x, &mut o);
    o[0] * o[1]
}

#[differentiate]
fn gauss(m: f64) -> impl Fn(f64) -> f64 + Sync {
    move |x| (-(x - m).powi(2)).exp()
}

#[differentiate]
fn through_pointer(f: fn(f64) -> f64, x: f64) -> f64 {
    f(f(x))
}

#[differentiate]
fn sq(x: f64) -> f64 {
    x * x
}

#[differentiate]
fn parallel_map<F: Fn(f64) -> f64 + Sync>(v: &[f64], f: F) -> Vec<f64> {
    v.par_iter().map(|&x| f(x)).collect()
}

#[differentiate]
fn passes(x: &[f64]) -> f64 {
    let k = x[0];
    let a = simpson(|t| simpson(|s| (s * t * k).sin() + sq(s), 0.0, t), x[1], x[2]);
    let p = |t: f64| t * t - x[2];
    let b = newton(&p, |t| 2.0 * t, 1.0);
    let mut acc = 0.0;
    each(x, |i, v| acc += v * v * i as f64);
    a + b * acc
        + through_dyn(
            &|i, o| {
                o[0] = i[0] * k;
                o[1] = i[1];
            },
            x,
        )
        + simpson(gauss(x[3]), 0.0, 1.0)
        + through_pointer(sq, x[4])
        + through_pointer(f64::sin, x[5])
        + parallel_map(x, gauss(k))[1]
        + simpson(f64::exp, 0.0, k)
}

#[test]
fn closures_are_passed_and_returned() {
    assert_decided(passes::check(&X));
}

#[derive(Differentiable, Clone)]
struct Data {
    v: Vec<f64>,
    k: f64,
}

#[differentiate]
impl Data {
    fn iter(&self) -> impl Iterator<Item = f64> + '_ {
        self.v.iter().map(|v| v * self.k)
    }

    fn values(&self) -> impl Iterator<Item = &f64> {
        self.v.iter()
    }

    fn values_mut(&mut self) -> impl Iterator<Item = &mut f64> {
        self.v.iter_mut()
    }

    fn map(&self, f: impl Fn(f64) -> f64) -> Self {
        Self { v: self.v.iter().map(|&v| f(v)).collect(), k: self.k }
    }

    fn integral(&self) -> f64 {
        simpson(|t| self.k * t * self.v[0], 0.0, 1.0)
    }
}

#[differentiate]
fn mean(it: impl Iterator<Item = f64>) -> f64 {
    let (s, n) = it.fold((0.0, 0), |(s, n), v| (s + v, n + 1));
    s / n as f64
}

#[differentiate]
fn iterates(x: &[f64]) -> f64 {
    let mut d = Data { v: x.to_vec(), k: x[0] };
    for v in d.values_mut() {
        *v *= x[1];
    }
    let e = d.map(|v| v * x[2]);
    let it = e.iter().zip(d.values()).map(|(a, b)| a * b);
    mean(it) + mean(x.iter().map(|v| v * v)) + e.integral()
}

#[test]
fn iterators_are_returned_stored_and_passed() {
    assert_decided(iterates::check(&X));
}

#[differentiate]
fn adaptive<F: Fn(f64) -> f64>(f: &F, a: f64, b: f64, d: u32) -> f64 {
    if d == 0 {
        return simpson(f, a, b);
    }
    let m = 0.5 * (a + b);
    adaptive(f, a, m, d - 1) + adaptive(f, m, b, d - 1)
}

#[differentiate]
fn twice(f: impl Fn(f64) -> f64 + Copy, a: f64) -> f64 {
    simpson(f, 0.0, a) * adaptive(&f, a, 1.0, 1) + simpson(|t| f(t) * a, 0.0, 1.0)
}

#[differentiate]
fn again(v: &[f64], f: &mut impl FnMut(usize, f64)) {
    each(v, &mut *f);
    f(1, v[0]);
}

#[differentiate]
fn hands_on(x: &[f64]) -> f64 {
    let g = gauss(x[2]);
    let mut s = 1.0;
    again(x, &mut |_, v| s = (s * v).sin());
    s + adaptive(&|t| (t * x[0]).cos(), 0.0, x[1], 2)
        + twice(|t| t * x[3], x[4])
        + g(x[0])
        + adaptive(&g, 0.0, 1.0, 1)
        + adaptive(&sq, 0.0, x[5], 1)
}

#[test]
fn closures_are_lent_and_handed_on() {
    assert_decided(hands_on::check(&X));
}
