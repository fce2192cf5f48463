//! Fixed-point loops, against closed forms.

use rayon::prelude::*;
use rayon_ad::differentiate;

use crate::outcomes::panic_message;
use crate::threads::on_threads;
use crate::{assert_close, wavy};

#[differentiate(tangent, adjoint)]
fn root(a: f64, guess: f64) -> f64 {
    let mut x = guess;
    #[fixed_point]
    while (x * x - a).abs() > 1e-12 {
        x = 0.5 * (x + a / x);
    }
    x
}

#[test]
fn the_derivative_is_that_of_the_solution_wherever_the_loop_starts() {
    for guess in [1.0, 40.0, 3.0] {
        let (value, (by_a, by_guess)) = root::gradient(9.0, guess);
        assert_eq!(value, root(9.0, guess));
        assert_close(&[by_a, by_guess], &[1.0 / 6.0, 0.0], 1e-12);
        assert_close(&[root::tangent(9.0, 1.0, guess, 5.0).1], &[1.0 / 6.0], 1e-12);
    }
}

/// A density that converges fast, beside a temperature that converges slowly.
#[differentiate(tangent, adjoint, wrt(source))]
fn mixed_units(source: f64, unit: f64, start: [f64; 2]) -> f64 {
    let mut state = start;
    #[fixed_point]
    while (0.9 * state[0] / unit - source).abs() + (0.01 * state[1] - source).abs() > 1e-13 {
        state = [0.1 * state[0] + unit * source, 0.99 * state[1] + source];
    }
    0.9 * state[0] / unit + state[1]
}

#[test]
fn a_float_in_other_units_hides_no_other() {
    for unit in [1e-20, 1.0, 1e20] {
        for start in [[unit, 1.0], [unit / 0.9, 100.0]] {
            let slopes = [mixed_units::gradient(1.0, unit, start).1, mixed_units::tangent(1.0, 1.0, unit, start).1];
            assert_close(&slopes, &[101.0; 2], 1e-9);
        }
    }
}

/// The loop tests only the pressure. The trace is far smaller, and takes `rate` of the way to its limit in each step.
#[differentiate(tangent, adjoint, wrt(source))]
fn trace_gas(source: f64, rate: f64) -> f64 {
    let (mut pressure, mut trace) = (0.0, 0.0);
    #[fixed_point]
    while f64::abs(pressure - 1e5) > 1e-6 {
        pressure = 0.5 * pressure + 5e4 + 0.0 * source;
        trace += rate * (1e-3 * source - trace);
    }
    trace
}

#[test]
fn a_small_variable_must_converge_by_its_own_scale() {
    assert_close(&[trace_gas::gradient(1.0, 0.9).1], &[1e-3], 1e-9);
    let message = panic_message(|| trace_gas::gradient(1.0, 0.01));
    assert!(message.contains("did not converge in `trace`"), "{message}");
    assert_close(&[trace_gas::tangent(1.0, 1.0, 0.01).1], &[trace_gas(1.0, 0.01)], 1e-12);
}

/// Two tanks that level out, and a sum of terms that are all zero, beside a variable whose adjoint is far larger.
#[differentiate(adjoint, passive(weights))]
fn beside_a_large_adjoint(level: f64, term: f64, weights: [f64; 2]) -> f64 {
    let (mut x, mut tanks, mut sum) = (0.0, [level, 0.0], 0.0);
    #[fixed_point]
    for _ in 0..60 {
        x = 0.5 * x + level;
        tanks = [0.75 * tanks[0] + 0.25 * tanks[1], 0.25 * tanks[0] + 0.75 * tanks[1]];
        sum += term;
    }
    1e9 * x + weights[0] * tanks[1] + weights[1] * sum
}

#[test]
fn a_large_adjoint_hides_no_dependence_on_the_path() {
    assert_close(&[beside_a_large_adjoint::gradient(1.0, 0.0, [0.0; 2]).1.0], &[2e9], 1e-9);
    for (weights, expected) in [([1.0, 0.0], "`tanks` is no fixed point"), ([0.0, 1.0], "grows with every iteration")] {
        let message = panic_message(|| beside_a_large_adjoint::gradient(1.0, 0.0, weights));
        assert!(message.contains(expected), "{message}");
    }
}

/// An insulated rod has a temperature only up to a constant, which the difference of its ends does not see.
#[differentiate(adjoint)]
fn insulated(heat: f64) -> f64 {
    let mut u = [0.0; 5];
    #[fixed_point]
    for _ in 0..400 {
        let sources = [heat, 0.3 * heat, 0.1 * heat, -0.7 * heat, -0.7 * heat];
        u = std::array::from_fn(|i| u[i] + 0.3 * (u[i.saturating_sub(1)] + u[4.min(i + 1)] - 2.0 * u[i] + sources[i]));
    }
    u[0] - u[4]
}

#[test]
fn the_rounding_of_a_singular_system_is_no_dependence_on_the_path() {
    assert_close(&[insulated::gradient(1.0).1], &[4.4], 1e-8);
}

/// Solves `-u'' = source` with the ends of `u` held fixed.
#[differentiate]
fn relax(u: &mut Vec<f64>, source: &[f64], most: usize) -> usize {
    let (mut next, mut change, mut iterations) = (u.clone(), f64::MAX, 0);
    let inner = u.len() - 1;
    #[fixed_point]
    for _ in 0..most {
        if change < 1e-13 {
            break;
        }
        next[1..inner].par_iter_mut().enumerate().for_each(|(i, next)| *next = 0.5 * (u[i] + u[i + 2] + source[i + 1]));
        change = u.iter().zip(&next).map(|(a, b)| (a - b) * (a - b)).sum::<f64>().sqrt();
        std::mem::swap(u, &mut next);
        iterations += 1;
    }
    iterations
}

#[differentiate]
fn middle(ends: [f64; 2], source: &[f64], most: usize) -> f64 {
    let mut u = vec![0.0; source.len()];
    (u[0], u[source.len() - 1]) = (ends[0], ends[1]);
    relax(&mut u, source, most);
    // This one starts converged.
    relax(&mut u, source, most);
    u[3]
}

#[test]
fn boundary_values_keep_their_derivatives() {
    let source = wavy(9, 0.5);
    let green: Vec<_> = (0..9).map(|j: i32| f64::from(j.min(3) * (8 - j.max(3))) / 8.0).collect();
    let (_, (by_ends, by_source)) = middle::gradient([1.0, 2.0], &source, 10_000);
    assert_close(&by_ends, &[0.625, 0.375], 1e-9);
    assert_close(&by_source, &green, 1e-9);
    assert_eq!(on_threads(3, || middle::gradient([1.0, 2.0], &source, 10_000)).1.1, by_source);

    let mut source_d = [[0.0; 2]; 9];
    source_d[5][1] = 1e-20;
    let (_, slopes) = middle::tangent_vector([1.0, 2.0], [[1.0, 0.0], [0.0; 2]], &source, &source_d, 10_000);
    assert_close(&[slopes[0], slopes[1] * 1e20], &[0.625, green[5]], 1e-9);
    let mut source_b = [[0.0; 2]; 9];
    middle::adjoint_vector([1.0, 2.0], &mut [[0.0; 2]; 2], &source, &mut source_b, 10_000, [1.0, 1e-20]);
    assert_close(&source_b.map(|lanes| lanes[1] * 1e20), &green, 1e-9);
}

#[differentiate(tangent, adjoint)]
fn kepler(mean: f32, eccentricity: f32) -> f32 {
    let (mut anomaly, mut height) = (mean, 0.0);
    #[fixed_point]
    loop {
        anomaly = mean + eccentricity * anomaly.sin();
        if (anomaly - mean - eccentricity * anomaly.sin()).abs() < 1e-6 {
            height = anomaly.sin() + height * 0.0;
            break;
        }
    }
    height
}

#[test]
fn what_an_exit_computes_is_differentiated() {
    let anomaly = (0..200).fold(0.7_f64, |anomaly, _| 0.7 + 0.5 * anomaly.sin());
    let expected = anomaly.cos() / (1.0 - 0.5 * anomaly.cos());
    assert_close(&[kepler::gradient(0.7, 0.5).1.0.into()], &[expected], 1e-4);
    assert_close(&[kepler::tangent(0.7, 1.0, 0.5, 0.0).1.into()], &[expected], 1e-4);
}

#[differentiate(tangent, adjoint)]
fn affine(slope: f64, shift: f64, start: f64, steps: usize) -> f64 {
    let mut x = start;
    #[fixed_point(max_iterations = 500)]
    for _ in 0..steps {
        x = slope * x + shift;
    }
    x
}

#[test]
fn failure_to_converge_is_reported() {
    assert_close(&[affine::gradient(0.5, 0.0, 1.0, 60).1.1], &[2.0], 1e-9);
    let both = |slope: f64, shift: f64, start: f64, steps: usize, expected: &str| {
        let adjoint = panic_message(|| affine::gradient(slope, shift, start, steps));
        let tangent = panic_message(|| affine::tangent(slope, 0.0, shift, 1.0, start, 0.0, steps));
        for message in [adjoint, tangent] {
            assert!(message.contains("fixed_points.rs") && message.contains(expected), "{message}");
        }
    };
    both(0.9, 1.0, 0.0, 10, "one more takes a float of `x`");
    both(-1.0, 1.0, 0.0, 10, "one more takes a float of `x`");
    both(f64::NAN, 1.0, 0.0, 10, "did not converge");
    both(0.5, 1.0, 0.0, 0, "ran out");
    // These start at the fixed point, so only their derivatives can fail.
    both(8.0, -7.0, 1.0, 10, "does not contract");
    both(0.999, 0.001, 1.0, 10, "in 500 iterations");
    both(1.0, 0.0, 1.0, 10, "did not converge");
    let message = panic_message(|| middle::gradient([1.0, 2.0], &wavy(9, 0.5), 20));
    assert!(message.contains("ran out after 20 iterations"), "{message}");
}

#[differentiate(tangent, adjoint)]
fn travelled(a: f64, weight: f64) -> f64 {
    let (mut x, mut path) = (1.0, 0.0);
    #[fixed_point]
    while (x * x - a).abs() > 1e-12 {
        let step = 0.5 * (a / x - x);
        path += step * step;
        x += step;
    }
    x + weight * path
}

#[test]
fn state_that_depends_on_the_path_is_reported_if_it_matters() {
    assert_close(&[travelled::gradient(9.0, 0.0).1.0], &[1.0 / 6.0], 1e-12);
    let message = panic_message(|| travelled::gradient(9.0, 1.0));
    assert!(message.contains("`path` is no fixed point"), "{message}");
    let difference = (travelled(9.0 + 1e-6, 1.0) - travelled(9.0 - 1e-6, 1.0)) / 2e-6;
    assert_close(&[travelled::tangent(9.0, 1.0, 1.0, 0.0).1], &[difference], 1e-7);
}

#[differentiate(tangent, adjoint)]
fn implicit_euler(rate: f64, steps: usize) -> f64 {
    let mut y = 1.0;
    #[checkpoint(snapshots = 3)]
    for _ in 0..steps {
        let old = y;
        #[fixed_point]
        while (y - old + 0.1 * rate * y).abs() > 1e-14 {
            y = old - 0.1 * rate * y;
        }
    }
    y
}

#[test]
fn a_checkpointed_step_may_solve_for_a_fixed_point() {
    let expected = -0.1 * 12.0 * 1.2_f64.powi(-13);
    assert_close(&[implicit_euler::gradient(2.0, 12).1, implicit_euler::tangent(2.0, 1.0, 12).1], &[expected; 2], 1e-9);
}
