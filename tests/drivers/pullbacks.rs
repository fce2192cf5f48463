//! One forward sweep, and several reverses.

use std::sync::atomic::{AtomicUsize, Ordering};

use approx::assert_relative_eq;
use rayon::prelude::*;
use rayon_ad::{Differentiable, Flat, differentiate, zero_shadow};

use crate::outcomes::panic_message;
use crate::threads::on_threads;
use crate::{bits, samples};

#[differentiate(adjoint = cube_adjoint)]
fn cube(x: &[f64]) -> f64 {
    x[0].powi(3)
}

fn cube_adjoint(x: &[f64], x_b: &mut [f64], _: &f64, cube_b: f64) {
    assert!(cube_b.is_finite(), "the rule refuses");
    x_b[0] += 3.0 * x[0] * x[0] * cube_b;
}

/// It has something of each kind that a reverse sweep uses up: cells, a tape, tasks, their mirrors and a rule.
#[differentiate(adjoint, passive(steps))]
fn mix(x: &[f64], weights: Vec<f64>, links: &[usize], steps: &AtomicUsize) -> Vec<f64> {
    let mut now = x.to_vec();
    while steps.fetch_add(1, Ordering::Relaxed) < 3 {
        let (first, last) = rayon::join(|| cube(&now), || now[now.len() - 1].sin());
        let next = (0..now.len()).into_par_iter().map(|i| {
            let pair = [now[i], now[links[i]]].to_vec();
            (pair[0] * weights[i % weights.len()] + pair[1] + first * last).tanh()
        });
        now = next.collect();
    }
    now
}

#[test]
fn each_seed_gives_what_the_adjoint_does_after_the_inputs_are_gone() {
    let len = 3000;
    let given = || (samples(len, 0.5), samples(7, 0.1), Vec::from_iter((0..len).map(|i| i * 977 % len)));
    let ((mut x, weights, mut links), steps) = (given(), AtomicUsize::new(0));
    let (value, mut pullback) = mix::pullback(&x, weights, &links, &steps);
    x.fill(f64::NAN);
    links.fill(usize::MAX);
    drop((x, links));

    let mut first = None;
    for (phase, threads) in [(0.0, 2), (1.0, 3), (0.0, 1)] {
        let (x, weights, links) = given();
        let mut expected = (zero_shadow(&x), zero_shadow(&weights));
        let same = mix::adjoint(
            &x,
            &mut expected.0,
            weights,
            &mut expected.1,
            &links,
            &AtomicUsize::new(0),
            samples(len, phase),
        );
        let found = on_threads(threads, || pullback.pull(samples(len, phase))).to_flat();
        assert_relative_eq!(found[..], expected.to_flat()[..], epsilon = 1e-12, max_relative = 1e-12);
        assert_eq!(same, value);
        assert!(phase != 0.0 || *first.get_or_insert_with(|| bits(&found)) == bits(&found));
    }
    assert_eq!(steps.into_inner(), 4);
}

#[derive(Differentiable)]
struct Body {
    mass: f64,
    trail: Vec<f64>,
}

#[differentiate]
impl Body {
    fn burn(&mut self, fuel: &mut [f64], rate: f64) -> f64 {
        self.trail.push(self.mass * fuel[0]);
        self.mass *= rate;
        fuel[0] = fuel[1] * fuel[1];
        self.mass + self.trail[0]
    }
}

#[test]
fn mutable_parameters_are_written_seeded_and_may_grow() {
    let (mut body, mut fuel) = (Body { mass: 2.0, trail: vec![9.0] }, [3.0, 5.0]);
    let (value, mut pullback) = body.burn_pullback(&mut fuel, 0.5);
    assert_eq!((value, body.to_flat(), fuel), (10.0, vec![1.0, 9.0, 6.0], [25.0, 5.0]));
    // The outputs are the mass, the trail, the fuel and the result. So are the inputs, with the rate last.
    let rows = [
        [0.5, 0.0, 0.0, 0.0, 2.0],
        [0.0, 1.0, 0.0, 0.0, 0.0],
        [3.0, 0.0, 2.0, 0.0, 0.0],
        [0.0, 0.0, 0.0, 10.0, 0.0],
        [0.0, 0.0, 0.0, 1.0, 0.0],
        [0.5, 1.0, 0.0, 0.0, 2.0],
    ];
    for (output, row) in rows.iter().enumerate() {
        let mut seeds = (zero_shadow(&body), vec![0.0; 2], 0.0);
        seeds.copy_from_flat(&Vec::from_iter((0..6).map(|k| f64::from(k == output))));
        assert_eq!(pullback.pull(seeds).to_flat(), row);
    }
}

#[differentiate]
fn exchange(a: &mut Vec<f64>, b: &mut Vec<f64>) {
    std::mem::swap(a, b);
    a[0] *= 2.0;
}

#[test]
fn a_seed_of_the_wrong_shape_panics_and_spoils_nothing() {
    let mut pullback = exchange::pullback(&mut vec![1.0], &mut vec![2.0, 3.0]);
    for (seeds, count) in [((vec![1.0], vec![1.0, 1.0]), 3), ((vec![], vec![1.0]), 1)] {
        let expected = format!("the seeds have {count} floats, and not the shape of `a` (2) and `b` (1)");
        assert_eq!(panic_message(|| pullback.pull(seeds)), expected);
    }
    assert!(pullback.pull((vec![f64::NAN, 1.0], vec![1.0])).1[0].is_nan());
    assert_eq!(pullback.pull((vec![1.0, 10.0], vec![100.0])), (vec![100.0], vec![2.0, 10.0]));
}

#[test]
fn a_reverse_that_panicked_is_not_run_again() {
    let (_, mut pullback) = cube::pullback(&[2.0]);
    assert_eq!(pullback.pull(1.0), [12.0]);
    assert_eq!(panic_message(|| pullback.pull(f64::NAN)), "the rule refuses");
    assert_eq!(panic_message(|| pullback.pull(1.0)), "this pullback has panicked before: run the function again");
}

/// Implicit Euler steps of `y' = -rate y`.
#[differentiate(adjoint, wrt(rates))]
fn decay(rates: &[f64], steps: &[f64]) -> f64 {
    let mut y = 1.0;
    #[checkpoint(snapshots = 3)]
    for &step in steps {
        let mut next = y;
        #[fixed_point]
        for _ in 0..40 {
            next = y - step * rates[0] * next;
        }
        y = next;
    }
    y
}

#[test]
fn checkpointed_and_fixed_point_loops_are_reversed_again() {
    let (mut rates, mut steps) = (vec![2.0], vec![0.1; 12]);
    let (_, mut pullback) = decay::pullback(&rates, &steps);
    rates.fill(f64::NAN);
    steps.fill(f64::NAN);
    for seed in [1.0, -3.0, 1.0] {
        assert_relative_eq!(pullback.pull(seed)[0], seed * -1.2 * 1.2_f64.powi(-13), max_relative = 1e-9);
    }
}
