//! How often steps run, how many states are alive, and what happens if a step does not repeat.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon_ad::differentiate;

use crate::outcomes::panic_message;

/// `AtomicUsize` cannot be copied, so this also shows that a form's own inputs are borrowed.
#[differentiate(adjoint, passive(runs))]
fn counted(x: f64, steps: usize, snapshots: usize, runs: &AtomicUsize) -> f64 {
    let mut y = x;
    #[checkpoint(snapshots = snapshots)]
    for _ in 0..steps {
        runs.fetch_add(1, Relaxed);
        y = y.sin() + 0.1 * x;
    }
    y
}

/// Part of the state, whose count shows how many copies of that are alive.
#[derive(Clone)]
struct Token(Arc<()>);

#[differentiate(adjoint, passive(runs, most))]
fn open_ended(x: f64, steps: usize, snapshots: usize, runs: &AtomicUsize, most: &AtomicUsize) -> f64 {
    let (mut y, mut taken, mut token) = (x, 0, Token(Arc::new(())));
    #[checkpoint(snapshots = snapshots)]
    while taken < steps {
        runs.fetch_add(1, Relaxed);
        token = Token(token.0);
        most.fetch_max(Arc::strong_count(&token.0), Relaxed);
        y = y.sin() + 0.1 * x;
        taken += 1;
    }
    y
}

fn slope(x: f64, steps: usize) -> f64 {
    (0..steps).fold((x, 1.0), |(y, slope): (f64, f64), _| (y.sin() + 0.1 * x, y.cos() * slope + 0.1)).1
}

/// The fewest steps that must run again, by Griewank's formula.
fn optimum(steps: usize, snapshots: usize) -> usize {
    let choose = |n: usize, k: usize| (0..k).fold(1, |all, i| all * n.saturating_sub(i) / (i + 1));
    let repeats = (0..).find(|&repeats| choose(snapshots + repeats, snapshots.min(repeats)) >= steps).unwrap();
    repeats * steps - choose(snapshots + repeats, snapshots + 1)
}

#[test]
fn a_counted_loop_runs_the_fewest_steps_again() {
    let small = (0..30).flat_map(|steps| (1..6).map(move |snapshots| (steps, snapshots)));
    for (steps, snapshots) in small.chain([(5000, 24), (300, 7), (10, 30)]) {
        let runs = AtomicUsize::new(0);
        let (_, found) = counted::gradient(0.7, steps, snapshots, &runs);
        assert_eq!(runs.into_inner(), steps + optimum(steps, snapshots), "{steps} steps, {snapshots} snapshots");
        assert!((found - slope(0.7, steps)).abs() < 1e-13);
    }
}

#[test]
fn a_loop_of_unknown_length_comes_close_within_its_snapshots() {
    let small = (0..30).flat_map(|steps| (1..6).map(move |snapshots| (steps, snapshots)));
    for (steps, snapshots) in small.chain([(5000, 24), (300, 7), (10, 30)]) {
        let (runs, most) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let (_, found) = open_ended::gradient(0.7, steps, snapshots, &runs, &most);
        assert!((found - slope(0.7, steps)).abs() < 1e-13);
        // The user's variable and the copy that the steps run on come on top.
        assert!(most.into_inner() <= snapshots + 2);
        let again = runs.into_inner() - steps;
        assert!(again <= optimum(steps + 1, snapshots) + steps, "{again} for {steps} steps, {snapshots} snapshots");
    }
}

#[differentiate(adjoint, passive(calls))]
fn unrepeatable(x: f64, steps: usize, snapshots: usize, calls: &AtomicUsize) -> f64 {
    let mut u = vec![x; 3];
    #[checkpoint(snapshots = snapshots)]
    for step in 0..steps {
        let noise = if step == 2 { calls.fetch_add(1, Relaxed) } else { 0 };
        let old = u;
        assert!(step < 20, "the step's own panic");
        u = old.iter().map(|u| u * x + noise as f64).collect();
    }
    u[0]
}

#[test]
fn a_step_that_does_not_repeat_its_result_panics() {
    for snapshots in [1, 3, 50] {
        let message = panic_message(|| unrepeatable::gradient(0.9, 10, snapshots, &AtomicUsize::new(0)));
        assert!(message.contains("schedules.rs") && message.contains("did not repeat"), "{message}");
    }
}

#[test]
fn a_panic_in_a_step_that_owns_the_state_unwinds() {
    assert_eq!(panic_message(|| unrepeatable::gradient(0.9, 30, 3, &AtomicUsize::new(0))), "the step's own panic");
    let message = panic_message(|| unrepeatable::gradient(0.9, 30, 0, &AtomicUsize::new(0)));
    assert!(message.contains("at least one snapshot"), "{message}");
}
