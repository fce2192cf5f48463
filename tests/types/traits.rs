//! Traits, called statically and through `dyn`.

use rayon::prelude::*;
use rayon_ad::{Differentiable, differentiate};

use crate::support::{X, assert_decided};

#[differentiate]
trait System {
    type State: Clone;
    const DIM: usize;
    fn rhs(&self, t: f64, s: &Self::State) -> Self::State;
    fn axpy(s: &Self::State, a: f64, d: &Self::State) -> Self::State;
    fn step(&self, t: f64, s: &Self::State, h: f64) -> Self::State {
        let k = self.rhs(t, s);
        let m = Self::axpy(s, 0.5 * h, &k);
        Self::axpy(s, h, &self.rhs(t + 0.5 * h, &m))
    }

    fn name(&self) -> &str {
        "x"
    }
}

#[derive(Differentiable, Clone)]
struct Osc {
    w: f64,
}

#[differentiate]
impl System for Osc {
    type State = [f64; 2];
    const DIM: usize = 2;
    fn rhs(&self, t: f64, s: &[f64; 2]) -> [f64; 2] {
        [s[1], -self.w * s[0] + t]
    }

    fn axpy(s: &[f64; 2], a: f64, d: &[f64; 2]) -> [f64; 2] {
        [s[0] + a * d[0], s[1] + a * d[1]]
    }
}

#[differentiate]
fn run<S: System>(sys: &S, mut s: S::State, h: f64) -> S::State {
    for i in 0..S::DIM + 2 {
        s = sys.step(i as f64 * h, &s, h);
    }
    s
}

#[differentiate]
fn oscillates(x: &[f64]) -> f64 {
    let o = Osc { w: x[0] };
    let _ = o.name();
    let [a, b] = run(&o, [x[1], x[2]], x[3]);
    a * b
}

#[test]
fn defaults_and_associated_items() {
    assert_decided(oscillates::check(&X));
    assert_decided(run::check(&Osc { w: 1.0 }, [0.3, 0.2], 0.1));
}

#[differentiate]
trait Layer: Send + Sync + std::fmt::Debug {
    fn forward(&self, x: &[f64]) -> Vec<f64>;
    fn tweak(&mut self, _k: f64) {}

    fn size(&self) -> usize {
        1
    }
}

#[derive(Differentiable, Debug, Clone)]
struct Dense {
    w: Vec<f64>,
}

#[derive(Differentiable, Debug, Clone)]
struct Tanh;

#[derive(Differentiable, Debug)]
struct Net {
    layers: Vec<Box<dyn Layer>>,
}

#[differentiate]
impl Layer for Dense {
    fn forward(&self, x: &[f64]) -> Vec<f64> {
        x.iter().zip(&self.w).map(|(a, b)| a * b + x[0]).collect()
    }

    fn tweak(&mut self, k: f64) {
        self.w[0] *= k;
    }
}

#[differentiate]
impl Layer for Tanh {
    fn forward(&self, x: &[f64]) -> Vec<f64> {
        x.iter().map(|a| a.tanh()).collect()
    }
}

#[differentiate]
impl Layer for Net {
    fn forward(&self, x: &[f64]) -> Vec<f64> {
        self.layers.iter().fold(x.to_vec(), |v, l| l.forward(&v))
    }
}

#[differentiate]
fn make(kind: usize, w: &[f64]) -> Box<dyn Layer> {
    match kind {
        0 => Box::new(Tanh),
        _ => Box::new(Dense { w: w.to_vec() }),
    }
}

#[differentiate]
fn network(x: &[f64]) -> f64 {
    let mut n = Net { layers: Vec::new() };
    n.layers.push(Box::new(Dense { w: x[..3].to_vec() }));
    n.layers.push(make(0, x));
    n.layers.push(make(1, &x[3..]));
    for l in n.layers.iter_mut() {
        l.tweak(x[2]);
    }
    x.par_chunks(3).map(|c| n.forward(c).iter().sum::<f64>() * n.layers[0].size() as f64).sum()
}

#[test]
fn boxed_objects_are_made_changed_and_shared() {
    assert_decided(network::check(&X));
}

#[differentiate]
fn second_output(l: &impl Layer, x: &[f64]) -> f64 {
    Layer::forward(l, x)[1]
}

#[differentiate]
fn borrowed(x: &[f64]) -> f64 {
    let d = Dense { w: x.to_vec() };
    let ls: [&dyn Layer; 2] = [&d, &Tanh];
    second_output(&d, x) * second_output(&Tanh, x) + ls.iter().map(|l| l.forward(x)[2]).product::<f64>()
}

#[test]
fn impl_trait_parameters_and_borrowed_objects() {
    assert_decided(borrowed::check(&X));
}
