//! Adjoints that reverse each iteration of a last loop at once, and so need their seeds early. Each is compared
//! with its pullback, which takes them only when the function has ended.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use rayon_ad::{Differentiable, Flat, differentiate, zero_shadow};

use crate::support::{pool, values};

const LEN: usize = 300;

#[track_caller]
fn assert_same(found: &(impl Flat + ?Sized), expected: &(impl Flat + ?Sized)) {
    let (found, expected) = (found.to_flat(), expected.to_flat());
    assert_eq!(found.len(), expected.len());
    assert!(expected.iter().any(|&slope| slope != 0.0));
    assert!(found.iter().zip(&expected).all(|(a, b)| (a - b).abs() <= 1e-12 * (1.0 + b.abs())), "{found:?}");
}

/// Tells the order of the sweeps: it counts the calls whose reverse has yet to run.
static OPEN: AtomicUsize = AtomicUsize::new(0);
static MOST_OPEN: AtomicUsize = AtomicUsize::new(0);

#[differentiate(adjoint = doubled_back)]
fn doubled(x: f64) -> f64 {
    MOST_OPEN.fetch_max(OPEN.fetch_add(1, Ordering::Relaxed) + 1, Ordering::Relaxed);
    2.0 * x
}

fn doubled_back(_: f64, by_x: &mut f64, _: &f64, seed: f64) {
    OPEN.fetch_sub(1, Ordering::Relaxed);
    *by_x += 2.0 * seed;
}

#[differentiate(adjoint)]
fn by_size(out: &mut [f64], x: &[f64]) {
    if x.len() > 10 {
        let gain = x[0].exp();
        out.par_iter_mut().zip(x).for_each(|(out, &x)| *out *= gain * doubled(x));
    } else {
        out.iter_mut().zip(x).for_each(|(out, x)| *out = x * x);
    }
}

#[differentiate(adjoint)]
fn chosen_sum(x: &[f64]) -> f64 {
    let (mut total, first) = (x[1] * x[2], x[0]);
    if x[0] > 0.0 {
        total = x.par_iter().map(|&x| doubled(x).sin() * total).sum();
    }
    3.0 * total + first * first
}

#[differentiate(adjoint, passive(pool))]
fn in_pool(pool: &rayon::ThreadPool, x: &[f64]) -> f64 {
    let shift = x[0] * x[1];
    pool.install(|| x.par_iter().map(|&x| (doubled(x) + shift).cos()).sum::<f64>())
}

#[differentiate(adjoint)]
fn refilled(out: &mut Vec<[f64; 2]>, x: &[f64]) {
    *out = vec![[out[0][1], x[0]]; x.len()];
    out.par_iter_mut().zip(x).for_each(|(out, &x)| out[0] *= out[1] * doubled(x));
}

#[differentiate(adjoint)]
fn collected(x: &[f64]) -> Vec<[f64; 2]> {
    x.par_windows(2).map(|pair| [doubled(pair[0]) * pair[1], pair[1].sin()]).collect()
}

#[differentiate(adjoint)]
fn filled(x: &[f64]) -> Vec<f64> {
    let mut out = vec![x[0]; x.len()];
    out.par_iter_mut().zip(x).for_each(|(out, &x)| *out *= doubled(x));
    out
}

/// Its loop gives the result other cells.
#[differentiate(adjoint)]
fn grown(x: &[f64]) -> Vec<f64> {
    let mut out = vec![x[0]];
    vec![&mut out].into_par_iter().for_each(|out| out.extend(x.iter().map(|x| x * x)));
    out
}

#[test]
fn seeds_wait_for_a_loop_that_grows_the_result() {
    let mut by_x = [0.0; 2];
    grown::adjoint(&[3.0, 4.0], &mut by_x, vec![1.0, 10.0, 100.0]);
    assert_eq!(by_x, [61.0, 800.0]);
}

#[derive(Clone, Differentiable)]
struct Bead {
    place: f64,
    force: Option<f64>,
}

#[derive(Clone, Differentiable)]
struct Chain {
    beads: Vec<Bead>,
    weights: Vec<f64>,
}

#[differentiate(adjoint)]
trait Force {
    fn apply(&self, chain: &mut Chain);
}

#[derive(Differentiable)]
struct Pull(f64);

#[differentiate(adjoint)]
impl Force for Pull {
    fn apply(&self, chain: &mut Chain) {
        let weights = &chain.weights;
        chain.beads.par_iter_mut().enumerate().for_each(|(i, bead)| {
            bead.force = Some(self.0 * doubled(bead.place) * weights[i / 2]);
        });
    }
}

/// It gives `weights` other cells, which the seeds must wait for.
#[derive(Differentiable)]
struct Reweigh(f64);

#[differentiate(adjoint)]
impl Force for Reweigh {
    fn apply(&self, chain: &mut Chain) {
        let same = &mut *chain;
        same.reweigh(self.0);
        chain.weights.par_iter_mut().for_each(|weight| *weight = weight.sin());
    }
}

#[differentiate(adjoint)]
impl Chain {
    #[inline(never)]
    fn reweigh(&mut self, factor: f64) {
        self.weights = self.weights.iter().rev().map(|weight| weight * factor).collect();
    }
}

/// Runs an adjoint, and checks that it kept few iterations waiting for their reverse.
#[track_caller]
fn fused<R: Send>(adjoint: impl FnOnce() -> R + Send) -> R {
    OPEN.store(0, Ordering::Relaxed);
    MOST_OPEN.store(0, Ordering::Relaxed);
    let result = pool(2).install(adjoint);
    assert!((1..LEN / 10).contains(&MOST_OPEN.load(Ordering::Relaxed)), "{MOST_OPEN:?} calls waited at once");
    result
}

fn chain_and_seeds() -> (Chain, rayon_ad::Shadow<Chain>) {
    let beads = values(LEN, 0.3).into_iter().map(|place| Bead { place, force: Some(1.0) }).collect();
    let chain = Chain { beads, weights: values(LEN, 0.7) };
    let mut seeds = zero_shadow(&chain);
    seeds.copy_from_flat(&values(3 * LEN, 1.1));
    (chain, seeds)
}

/// One test, since they share the counters.
#[test]
fn a_last_loop_is_fused_wherever_it_stands() {
    let (x, start, seeds) = (values(LEN, 0.1), values(LEN, 0.5), values(LEN, 0.9));
    let (mut by_out, mut by_x) = (seeds.clone(), vec![0.0; LEN]);
    fused(|| by_size::adjoint(&mut start.clone(), &mut by_out, &x, &mut by_x));
    assert_same(&(by_out, by_x), &by_size::pullback(&mut start.clone(), &x).pull(seeds.clone()));
    let (mut by_out, mut by_x) = ([1.0, 2.0], [0.0; 2]);
    by_size::adjoint(&mut [0.0; 2], &mut by_out, &[3.0, 4.0], &mut by_x);
    assert_eq!((by_out, by_x), ([0.0; 2], [6.0, 16.0]));

    assert_same(&fused(|| chosen_sum::gradient(&x)).1, &chosen_sum::pullback(&x).1.pull(1.0));
    assert_eq!(chosen_sum::gradient(&[-1.0, 2.0, 5.0]).1, [-2.0, 15.0, 6.0]);
    let inner = pool(2);
    assert_same(&fused(|| in_pool::gradient(&inner, &x)).1, &in_pool::pullback(&inner, &x).1.pull(1.0));

    let pairs = |floats: &[f64]| Vec::from_iter(floats.iter().map(|&float| [float, 1.0 - float]));
    let (mut by_out, mut by_x) = (pairs(&seeds), vec![0.0; LEN]);
    fused(|| refilled::adjoint(&mut pairs(&start), &mut by_out, &x, &mut by_x));
    assert_same(&(by_out, by_x), &refilled::pullback(&mut pairs(&start), &x).pull(pairs(&seeds)));

    let mut by_x = vec![0.0; LEN];
    fused(|| collected::adjoint(&x, &mut by_x, pairs(&seeds[1..])));
    assert_same(&by_x, &collected::pullback(&x).1.pull(pairs(&seeds[1..])));
    let mut by_x = vec![0.0; LEN];
    fused(|| filled::adjoint(&x, &mut by_x, seeds.clone()));
    assert_same(&by_x, &filled::pullback(&x).1.pull(seeds.clone()));

    let ((chain, seeds), pull) = (chain_and_seeds(), Pull(1.5));
    let (mut by_pull, mut by_chain) = (zero_shadow(&pull), seeds.clone());
    fused(|| pull.apply_adjoint(&mut by_pull, &mut chain.clone(), &mut by_chain));
    assert_same(&(by_pull, by_chain), &pull.apply_pullback(&mut chain.clone()).pull(seeds));
}

#[test]
fn seeds_wait_for_a_callee_that_replaces_a_vec() {
    let ((chain, seeds), reweigh) = (chain_and_seeds(), Reweigh(1.5));
    let (mut by_factor, mut by_chain) = (zero_shadow(&reweigh), seeds.clone());
    reweigh.apply_adjoint(&mut by_factor, &mut chain.clone(), &mut by_chain);
    assert_same(&(by_factor, by_chain), &reweigh.apply_pullback(&mut chain.clone()).pull(seeds));
}
