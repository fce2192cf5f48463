//! Whole programs in the shapes that simulations have, against their runs on one rank.

use std::ops::Range;

use rayon::prelude::*;
use rayon_ad::mpi::topology::SimpleCommunicator;
use rayon_ad::mpi::traits::Communicator;
use rayon_ad::{Differentiable, differentiate, mpi};

use crate::floats::assert_close;
use crate::launch::{noise, on};

fn share(len: usize, rank: i32, size: i32) -> Range<usize> {
    len * rank as usize / size as usize..len * (rank as usize + 1) / size as usize
}

#[differentiate(adjoint)]
fn dot(comm: &SimpleCommunicator, a: &[f64], b: &[f64]) -> f64 {
    mpi::sum(comm, a.par_iter().zip(b).map(|(a, b)| a * b).sum())
}

/// A tridiagonal matrix times `x`.
#[differentiate(adjoint)]
fn product(comm: &SimpleCommunicator, diagonal: &[f64], x: &[f64]) -> Vec<f64> {
    let (rank, last, mut ghosts) = (comm.rank(), x.len() - 1, [0.0; 2]);
    let (left, right) = ((rank > 0).then_some(rank - 1), (rank + 1 < comm.size()).then_some(rank + 1));
    mpi::send_receive(comm, &x[last], right, &mut ghosts[0], left);
    mpi::send_receive(comm, &x[0], left, &mut ghosts[1], right);
    let padded = [&ghosts[..1], x, &ghosts[1..]].concat();
    padded.par_windows(3).zip(diagonal).map(|(x, diagonal)| (4.0 + diagonal) * x[1] - x[0] - x[2]).collect()
}

#[differentiate(adjoint)]
fn conjugate_gradients(comm: &SimpleCommunicator, diagonal: &[f64], b: &[f64]) -> f64 {
    let (mut x, mut r, mut p) = (vec![0.0; b.len()], b.to_vec(), b.to_vec());
    while dot(comm, &r, &r) > 1e-8 {
        let (ap, before) = (product(comm, diagonal, &p), dot(comm, &r, &r));
        let step = before / dot(comm, &p, &ap);
        for i in 0..x.len() {
            x[i] += step * p[i];
            r[i] -= step * ap[i];
        }
        let turn = dot(comm, &r, &r) / before;
        p.iter_mut().zip(&r).for_each(|(p, r)| *p = r + turn * *p);
    }
    dot(comm, &x, &x)
}

#[test]
fn a_solver_with_halos_and_sums() {
    on(3, |comm| {
        let (diagonal, b, own) = (noise(1, 50), noise(2, 50), share(50, comm.rank(), comm.size()));
        let alone = SimpleCommunicator::self_comm();
        let (_, expected) = conjugate_gradients::gradient(&alone, &diagonal, &b);
        let (_, found) = conjugate_gradients::gradient(comm, &diagonal[own.clone()], &b[own.clone()]);
        assert_close(&[found.0, found.1].concat(), &[&expected.0[own.clone()], &expected.1[own]].concat());
        conjugate_gradients::check(&alone, &diagonal[..4], &b[..4]);
    });
}

#[derive(Clone, Differentiable)]
struct Cloud {
    places: Vec<[f64; 2]>,
}

#[differentiate(adjoint)]
impl Cloud {
    /// Each rank's particles visit all the others in turn.
    fn drift(&mut self, comm: &SimpleCommunicator, total: usize) {
        let (rank, size) = (comm.rank(), comm.size());
        let (home, mut visitors) = (self.places.clone(), self.places.clone());
        for hop in 1..=size {
            self.places.par_iter_mut().zip(&home).for_each(|(place, a)| {
                for b in &visitors {
                    let pull = 0.01 / (0.3 + (b[0] - a[0]).powi(2) + (b[1] - a[1]).powi(2));
                    *place = [place[0] + pull * (b[0] - a[0]), place[1] + pull * (b[1] - a[1])];
                }
            });
            let mut next = vec![[0.0; 2]; share(total, (rank - hop).rem_euclid(size), size).len()];
            mpi::send_receive(comm, &visitors, Some((rank + 1) % size), &mut next, Some((rank + size - 1) % size));
            visitors = next;
        }
    }
}

#[differentiate(adjoint)]
fn spread(comm: &SimpleCommunicator, start: &[[f64; 2]], total: usize) -> f64 {
    let mut cloud = Cloud { places: start.to_vec() };
    #[checkpoint(snapshots = 2)]
    for _ in 0..5 {
        cloud.drift(comm, total);
    }
    mpi::sum(comm, cloud.places.iter().map(|[x, y]| x * x + y * y).sum::<f64>())
}

#[test]
fn particles_around_a_ring() {
    on(3, |comm| {
        let (floats, own) = (noise(3, 22), share(11, comm.rank(), comm.size()));
        let (start, alone) = (floats.as_chunks().0, SimpleCommunicator::self_comm());
        let (expected, found) =
            (spread::gradient(&alone, start, 11).1, spread::gradient(comm, &start[own.clone()], 11).1);
        assert_close(found.as_flattened(), expected[own].as_flattened());
        spread::check(&alone, &start[..3], 3);
    });
}
