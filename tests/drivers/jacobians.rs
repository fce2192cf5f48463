//! Dense Jacobians.

use std::sync::atomic::{AtomicUsize, Ordering};

use approx::assert_relative_eq;
use rayon::prelude::*;
use rayon_ad::problem::Mode;
use rayon_ad::{Differentiable, differentiate};

use crate::outcomes::panic_message;
use crate::threads::on_threads;
use crate::{bits, samples};

/// Output `i` is the sum of `sin((i + 1) x[j])`.
#[differentiate]
fn harmonics(x: &[f64], count: usize) -> Vec<f64> {
    (0..count).into_par_iter().map(|i| x.par_iter().map(|x| ((i + 1) as f64 * x).sin()).sum()).collect()
}

#[test]
fn every_shape_matches_the_closed_form_in_both_modes() {
    for (rows, columns) in [(0, 3), (3, 0), (1, 1), (1, 9), (9, 1), (2, 3), (4, 8), (11, 12), (5, 17), (33, 6)] {
        let x = samples(columns, 0.3);
        for mode in [Mode::Forward, Mode::Reverse] {
            let jacobian = harmonics::problem(&x, rows).mode(mode).jacobian();
            assert_eq!(jacobian.shape(), (rows, columns));
            for (i, j) in (0..rows).flat_map(|i| (0..columns).map(move |j| (i, j))) {
                let k = (i + 1) as f64;
                assert_relative_eq!(jacobian[(i, j)], k * (k * x[j]).cos(), epsilon = 1e-13);
            }
        }
    }
}

#[test]
fn the_bits_do_not_depend_on_the_threads() {
    let x = samples(2000, 0.1);
    let columns = Vec::from_iter((0..300).map(|j| format!("x[{j}]")));
    let both = || {
        let by_rows = harmonics::problem(&x, 9).jacobian();
        let by_columns = harmonics::problem(&x[..300], 5).wrt(&columns).mode(Mode::Forward).jacobian();
        [by_rows, by_columns].map(|jacobian| bits(jacobian.as_slice()))
    };
    let alone = on_threads(1, both);
    assert!([2, 5].into_iter().all(|threads| on_threads(threads, both) == alone));
}

#[differentiate(passive(runs))]
fn counted(x: &[f64], outputs: usize, runs: &AtomicUsize) -> Vec<f64> {
    runs.fetch_add(1, Ordering::Relaxed);
    (0..outputs).map(|i| x[i % x.len()] * x[0]).collect()
}

#[test]
fn the_mode_follows_the_shape() {
    for (inputs, outputs) in [(400, 8), (8, 400)] {
        let runs = AtomicUsize::new(0);
        assert_eq!(counted::problem(&samples(inputs, 0.0), outputs, &runs).jacobian().shape(), (outputs, inputs));
        // One run finds the shape, and one block gives the matrix.
        assert_eq!(runs.into_inner(), 2);
    }
}

#[derive(Differentiable)]
struct Spring {
    stiffness: f64,
    rest: [f32; 2],
    #[passive]
    scale: f64,
}

#[differentiate]
impl Spring {
    fn pull(&self, force: &mut [f64], at: &[f64]) -> f64 {
        for k in 0..2 {
            force[k] += self.scale * self.stiffness * (at[k] - self.rest[k] as f64);
        }
        at[0] * at[1]
    }
}

const SPRING: Spring = Spring { stiffness: 3.0, rest: [1.0, 0.5], scale: 2.0 };

#[test]
fn rows_and_columns_are_in_the_order_of_their_names() {
    for mode in [Mode::Forward, Mode::Reverse] {
        let problem = SPRING.pull_problem(&[7.0, 8.0], &[2.0, 4.0]).mode(mode);
        assert_eq!(problem.input_names(), ["self.stiffness", "self.rest[0]", "self.rest[1]", "at[0]", "at[1]"]);
        assert_eq!(problem.output_names(), ["force[0]", "force[1]", "result"]);
        assert_eq!(problem.point(), [3.0, 1.0, 0.5, 2.0, 4.0]);
        let expected = [[2.0, -6.0, 0.0, 6.0, 0.0], [7.0, 0.0, -6.0, 0.0, 6.0], [0.0, 0.0, 0.0, 4.0, 2.0]];
        assert_eq!(problem.jacobian().as_slice(), expected.as_flattened());

        let problem = problem.wrt(["at[1]", "force", "self.stiffness"]).of(["result", "force[1]"]);
        assert_eq!(problem.point(), [4.0, 7.0, 8.0, 3.0]);
        assert_eq!(problem.jacobian().into_vec(), [2.0, 0.0, 0.0, 0.0, 6.0, 0.0, 1.0, 7.0]);
        let (spring, force, at) = problem.arguments(&[-1.0, -2.0, -3.0, -4.0]);
        assert_eq!((spring.stiffness, spring.rest, force, at), (-4.0, [1.0, 0.5], vec![-2.0, -3.0], vec![2.0, -1.0]));
    }
}

#[test]
fn mistakes_are_named() {
    let problem = || SPRING.pull_problem(&[0.0; 2], &[2.0, 4.0]);
    for name in ["self.scale", "self.stiff", "at[2]", "at[0", "a", ""] {
        let expected = "names no differentiated float: the inputs are `self`, `force`, `at`, and their parts";
        assert_eq!(panic_message(|| problem().wrt([name])), format!("`{name}` {expected}"));
    }
    assert_eq!(panic_message(|| problem().wrt(["at", "at[1]"])), "`at` and `at[1]` overlap: name each float once");
    assert!(panic_message(|| problem().of(["at"]).jacobian()).contains("the outputs are `force`, `result`"));
    assert_eq!(panic_message(|| problem().arguments(&[1.0])), "the problem has 5 inputs, but the point has 1");
    assert_eq!(panic_message(|| problem().jacobian()[(0, 5)]), "no column 5 among 5");
}

#[test]
fn a_matrix_prints_in_columns() {
    let jacobian = SPRING.pull_problem(&[0.0; 2], &[2.0, 4.0]).wrt(["self.rest"]).of(["force"]).jacobian();
    assert_eq!(format!("{jacobian:.1}"), "    -6.0e0     0.0e0\n     0.0e0    -6.0e0\n");
}
