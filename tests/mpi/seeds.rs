//! Which seeds count.

use rayon::prelude::*;
use rayon_ad::mpi::topology::{Color, SimpleCommunicator};
use rayon_ad::mpi::traits::Communicator;
use rayon_ad::{differentiate, mpi};

use crate::launch::{ends_with, on, on_up_to};

fn own(comm: &SimpleCommunicator) -> f64 {
    f64::from(comm.rank() + 1)
}

/// The sum of `own` over the ranks.
fn total(comm: &SimpleCommunicator) -> f64 {
    f64::from(comm.size() * (comm.size() + 1) / 2)
}

#[differentiate]
fn square_of_sum(comm: &SimpleCommunicator, x: f64) -> f64 {
    mpi::sum(comm, x).powi(2)
}

/// Its last loop is fused with its reverse, and so needs the seed before the function has returned.
#[differentiate]
fn norm_of_all(comm: &SimpleCommunicator, x: f64) -> f64 {
    let mut all = vec![0.0; comm.size() as usize];
    mpi::all_gather(comm, &[x], &mut all);
    all.par_iter().map(|x| x * x).sum()
}

#[differentiate]
fn at_last_rank(comm: &SimpleCommunicator, x: f64) -> f64 {
    let mut total = 0.0;
    mpi::reduce_sum(comm, comm.size() - 1, &(x * x), &mut total);
    total
}

#[test]
fn a_float_that_every_rank_holds_counts_once() {
    on_up_to(3, |comm| {
        let (x, total) = (own(comm), total(comm));
        assert_eq!(square_of_sum::gradient(comm, x), (total * total, 2.0 * total));
        assert_eq!(norm_of_all::gradient(comm, x).1, 2.0 * x);
        assert_eq!(at_last_rank::gradient(comm, x).1, 2.0 * x);

        let (mut x_b, mut x_bv) = (0.0, [0.0; 2]);
        square_of_sum::adjoint(comm, x, &mut x_b, if comm.rank() == 0 { 3.0 } else { 0.0 });
        norm_of_all::adjoint_vector(comm, x, &mut x_bv, [1.0, -2.0]);
        assert_eq!((x_b, x_bv), (6.0 * total, [2.0 * x, -4.0 * x]));

        let (_, mut pullback) = square_of_sum::pullback(comm, x);
        assert_eq!([pullback.pull(1.0), pullback.pull(0.5)], [2.0 * total, total]);
    });
}

#[differentiate]
fn cost_and_strip(comm: &SimpleCommunicator, x: f64) -> (f64, Vec<f64>) {
    let total = mpi::sum(comm, x);
    (total, vec![x * total])
}

#[differentiate(seeds = "once")]
fn all(comm: &SimpleCommunicator, x: f64) -> Vec<f64> {
    let mut all = vec![0.0; comm.size() as usize];
    mpi::all_gather(comm, &[x], &mut all);
    all
}

#[differentiate(seeds = "each")]
fn share(comm: &SimpleCommunicator, x: f64) -> f64 {
    x * mpi::sum(comm, x)
}

#[test]
fn other_results_are_each_ranks_own_unless_an_option_says_otherwise() {
    on_up_to(3, |comm| {
        let (x, total, mut x_b) = (own(comm), total(comm), [0.0; 2]);
        cost_and_strip::adjoint(comm, x, &mut x_b[0], (1.0, vec![1.0]));
        all::adjoint(comm, x, &mut x_b[1], vec![1.0; comm.size() as usize]);
        assert_eq!(x_b, [1.0 + 2.0 * total, 1.0]);
        assert_eq!(cost_and_strip::pullback(comm, x).1.pull((1.0, vec![1.0])), 1.0 + 2.0 * total);
        assert_eq!(share::gradient(comm, x).1, 2.0 * total);
    });
}

#[differentiate(adjoint)]
fn scaled(comm: &SimpleCommunicator, x: f64, k: f64) -> f64 {
    mpi::sum(comm, k * x) + k * k
}

#[test]
fn the_adjoints_of_an_input_that_every_rank_holds_add_up_to_its_gradient() {
    on_up_to(3, |comm| {
        let (_, (_, share)) = scaled::gradient(comm, own(comm), 5.0);
        assert_eq!(mpi::sum(comm, share), total(comm) + 10.0);
    });
}

#[differentiate(adjoint)]
fn over_grid(row: &SimpleCommunicator, column: &SimpleCommunicator, x: f64) -> f64 {
    mpi::sum(column, mpi::sum(row, x * x))
}

#[test]
fn split_communicators() {
    on(4, |world| {
        let split = |color, key| world.split_by_color_with_key(Color::with_value(color), key).unwrap();
        let (rank, x) = (world.rank(), own(world));
        let (row, column) = (split(rank / 2, -rank), split(rank % 2, rank));
        assert_eq!(over_grid::gradient(&row, &column, x), (30.0, 2.0 * x));
        // Each row is a job of its own.
        assert_eq!(square_of_sum::gradient(&row, x).1, [6.0, 14.0][rank as usize / 2]);
    });
}

#[differentiate(adjoint)]
fn unsummed(comm: &SimpleCommunicator, x: f64, y: &mut f64) -> f64 {
    *y = mpi::sum(comm, x);
    x * *y
}

#[test]
fn floats_that_differ_by_rank_are_refused() {
    ends_with(&["`unsummed` counts once", "different results", "seeds = \"each\""], |comm| {
        unsummed::adjoint(comm, own(comm), &mut 0.0, &mut 0.0, &mut 0.0, 1.0);
    });
}

#[test]
fn seeds_that_differ_by_rank_are_refused() {
    ends_with(&["different seeds"], |comm| _ = square_of_sum::adjoint(comm, 1.0, &mut 0.0, own(comm)));
}

#[test]
fn an_output_that_may_be_a_copy_or_a_part_is_refused() {
    ends_with(&["the same `y` of `unsummed`", "seeds = \"copies\"", "seeds = \"parts\""], |comm| {
        unsummed::adjoint(comm, own(comm), &mut 0.0, &mut 0.0, &mut 1.0, 0.0);
    });
}

#[differentiate(adjoint, vector)]
fn multiples(comm: &SimpleCommunicator, x: f64, len: usize) -> Vec<f64> {
    vec![mpi::sum(comm, x); len]
}

#[test]
fn one_seed_among_many_in_one_direction_is_enough_for_that() {
    ends_with(&["the same result of `multiples`"], |comm| {
        let mut seeds = vec![[own(comm), 0.0]; 1000];
        seeds[501][1] = 1.0;
        multiples::adjoint_vector(comm, 1.0, &mut [0.0; 2], 1000, seeds);
    });
}

/// Its loop gives it a joint adjoint, which could not wait to learn whose seeds count.
#[differentiate]
fn forces(comm: &SimpleCommunicator, x: &[f64], sums: &mut [f64]) -> f64 {
    let terms: Vec<f64> = x.par_iter().map(|x| x * x).collect();
    mpi::all_reduce_sum(comm, &terms, sums);
    mpi::sum(comm, x[0])
}

#[differentiate]
fn joined(comm: &SimpleCommunicator, x: f64) -> Vec<f64> {
    let mut all = vec![0.0; comm.size() as usize];
    mpi::all_gather(comm, &[x * x], &mut all);
    all
}

#[test]
fn an_output_that_a_call_has_copied_to_every_rank_counts_once() {
    on_up_to(3, |comm| {
        let (x, ones) = ([own(comm), 2.0], vec![1.0; comm.size() as usize]);
        let (mut x_b, mut sums_b, expected) = ([0.0; 2], [1.0, 3.0], [2.0 * x[0] + 5.0, 12.0]);
        forces::adjoint(comm, &x, &mut x_b, &mut [0.0; 2], &mut sums_b, 5.0);
        assert_eq!((x_b, sums_b), (expected, [0.0; 2]));
        assert_eq!(forces::pullback(comm, &x, &mut [0.0; 2]).1.pull((vec![1.0, 3.0], 5.0)).0, expected);
        assert_eq!(joined::pullback(comm, x[0]).1.pull(ones.clone()), 2.0 * x[0]);

        // Seeds that differ are each rank's own.
        let mut x_bv = [0.0; 2];
        joined::adjoint_vector(comm, x[0], &mut x_bv, vec![[1.0, x[0]]; ones.len()]);
        assert_eq!(x_bv, [2.0 * x[0], 2.0 * x[0] * total(comm)]);
    });
}

#[differentiate(adjoint, seeds = "copies")]
fn mean(comm: &SimpleCommunicator, x: &[f64], means: &mut Vec<f64>) {
    mpi::all_reduce_sum(comm, x, means);
    let size = f64::from(comm.size());
    means.par_iter_mut().for_each(|mean| *mean /= size);
}

#[differentiate(adjoint, seeds = "parts")]
fn squared_in_place(comm: &SimpleCommunicator, part: &mut [f64]) -> f64 {
    part[0] *= part[0];
    mpi::sum(comm, part[0])
}

#[test]
fn an_option_tells_copies_from_equal_parts() {
    on(2, |comm| {
        let (mut x_b, mut part_b) = ([0.0], [1.0]);
        mean::adjoint(comm, &[own(comm)], &mut x_b, &mut vec![0.0], &mut vec![1.0]);
        squared_in_place::adjoint(comm, &mut [3.0], &mut part_b, 10.0);
        assert_eq!((x_b, part_b), ([0.5], [66.0]));
    });
}

#[differentiate(adjoint)]
fn dealt(comm: &SimpleCommunicator, whole: &[f64], part: &mut [f64]) {
    mpi::scatter(comm, 0, whole, part);
}

#[test]
fn equal_parts_are_not_taken_for_copies() {
    on(2, |comm| {
        let mut whole_b = [0.0; 2];
        dealt::adjoint(comm, &[7.0; 2], &mut whole_b, &mut [0.0], &mut [1.0]);
        assert_eq!(whole_b, [f64::from(comm.rank() == 0); 2]);
    });
}

#[differentiate(hessian)]
#[inline(never)]
fn cube(x: f64) -> f64 {
    x * x * x
}

#[differentiate(hessian)]
fn cubes(x: &[f64]) -> f64 {
    x.iter().map(|&x| cube(x)).sum()
}

#[differentiate(adjoint)]
fn weighted_by_curvature(comm: &SimpleCommunicator, x: f64) -> f64 {
    let total = mpi::sum(comm, x);
    mpi::sum(comm, total * curvature())
}

fn curvature() -> f64 {
    cubes::hessian_vector(&[1.0], &[1.0]).2[0]
}

#[test]
fn a_form_inside_another_counts_its_own_seed() {
    on(2, |comm| assert_eq!(weighted_by_curvature::gradient(comm, 1.0), (24.0, 12.0)));
}
