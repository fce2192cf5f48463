//! Programs in which a rank could miss a sweep, or take its steps in another order.

use rayon::prelude::*;
use rayon_ad::mpi::collective::SystemOperation;
use rayon_ad::mpi::topology::SimpleCommunicator;
use rayon_ad::mpi::traits::{Communicator, CommunicatorCollectives};
use rayon_ad::mpi::{SharedCommunicator, broadcast, send_receive};
use rayon_ad::{Differentiable, detach, differentiate, mpi};

use crate::floats::assert_close;
use crate::launch::{noise, on, on_up_to};

#[differentiate]
fn shared_out(comm: &SimpleCommunicator, whole: &[f64]) -> Vec<f64> {
    let mut part = vec![0.0; 1];
    mpi::scatter(comm, 0, whole, &mut part);
    part
}

#[derive(Differentiable)]
struct Domain<'c> {
    #[passive]
    comm: &'c SimpleCommunicator,
    weight: f64,
}

#[differentiate]
impl Domain<'_> {
    fn total(&self, term: f64) -> f64 {
        mpi::sum(self.comm, self.weight * term)
    }
}

/// Only the root mentions `x`. The others receive into what looks passive, and give their callees nothing differentiated.
#[differentiate]
fn rooted(comm: &SimpleCommunicator, x: &[f64]) -> f64 {
    let (mut k, mut received) = (0.0, vec![0.0; 2]);
    if comm.rank() == 0 {
        k = x[0];
        broadcast(comm, 0, &mut x[..2].to_vec());
        broadcast(comm, 0, &mut k);
    } else {
        broadcast(comm, 0, &mut received);
        broadcast(comm, 0, &mut k);
    }
    let part = if comm.rank() == 0 { shared_out(comm, x) } else { shared_out(comm, &[]) };
    let domain = Domain { comm, weight: 2.0 };
    let from_root = if comm.rank() == 0 { domain.total(x[2]) } else { domain.total(0.0) };
    from_root + mpi::sum(comm, k * part[0] + received[0] * received[1])
}

#[test]
fn ranks_whose_data_is_passive_take_part() {
    on(3, |comm| {
        let at_root = |floats: [f64; 3]| if comm.rank() == 0 { floats.to_vec() } else { Vec::new() };
        let x = at_root([2.0, 3.0, 5.0]);
        assert_eq!(rooted::gradient(comm, &x), (42.0, at_root([18.0, 6.0, 4.0])));
        assert_eq!(rooted::tangent(comm, &x, &at_root([1.0, 10.0, 100.0])), (42.0, 478.0));
    });
}

fn passive_mean(comm: &SimpleCommunicator, term: f64) -> f64 {
    mpi::sum(comm, term) / f64::from(comm.size())
}

/// The first rank ignores the first sum, and only compares the second.
#[differentiate]
fn ignoring(comm: &SimpleCommunicator, x: f64) -> f64 {
    let mut count = 0;
    comm.all_reduce_into(&1, &mut count, SystemOperation::sum());
    comm.barrier();
    let own = if comm.rank() == 0 {
        mpi::sum(comm, x);
        if mpi::sum(comm, x * x) > 0.0 { 1.0 } else { 0.0 }
    } else {
        mpi::sum(comm, x) + mpi::sum(comm, x * x)
    };
    mpi::sum(comm, own) * f64::from(count) * passive_mean(comm, detach(x))
}

#[test]
fn unused_results_are_still_reversed_and_passive_calls_still_work() {
    on(3, |comm| {
        let x = f64::from(comm.rank() + 1);
        assert_eq!(ignoring::gradient(comm, x), (246.0, 12.0 * (1.0 + 2.0 * x)));
    });
}

/// Without its calls, the loop would be fused with its reverse.
#[differentiate]
fn collected(comm: &SimpleCommunicator, x: &[f64]) -> f64 {
    let mut total = 0.0;
    for x in x {
        total += mpi::sum(comm, x.exp());
    }
    total
}

#[test]
fn independent_iterations_keep_their_order() {
    on_up_to(3, |comm| {
        let x = noise(comm.rank(), 150);
        assert_close(&collected::gradient(comm, &x).1, &Vec::from_iter(x.iter().map(|x| x.exp())));
    });
}

/// One step on a ring of cells, with a step size that depends on all of them.
#[differentiate(adjoint)]
fn advance(comm: &SimpleCommunicator, u: &mut Vec<f64>, k: f64) {
    let (rank, size, mut left) = (comm.rank(), comm.size(), 0.0);
    send_receive(comm, &u[u.len() - 1], Some((rank + 1) % size), &mut left, Some((rank + size - 1) % size));
    let dt = k / mpi::max(comm, u.iter().fold(0.0, |most: f64, u| most.max(u.abs())));
    *u = (0..u.len())
        .into_par_iter()
        .map(|i| u[i] + dt * ((if i == 0 { left } else { u[i - 1] }).sin() - u[i]))
        .collect();
}

#[differentiate(adjoint)]
fn nested_loops<C: Communicator>(comm: &SimpleCommunicator, other: &C, u: &mut Vec<f64>, k: f64) {
    #[checkpoint(snapshots = 2)]
    for _ in 0..3 {
        let mut steps = 0;
        #[checkpoint(snapshots = 2)]
        while steps < 5 {
            advance(comm, u, k);
            mpi::barrier(other);
            steps += 1;
        }
    }
}

#[derive(Clone, Differentiable)]
struct Model {
    #[passive]
    comm: SharedCommunicator,
    k: f64,
}

#[differentiate(adjoint)]
impl Model {
    fn step(&self, u: &mut Vec<f64>) {
        advance(&self.comm, u, self.k);
    }

    fn run(&self, u: &mut Vec<f64>) {
        #[checkpoint(snapshots = 3)]
        for _ in 0..15 {
            self.step(u);
        }
    }
}

#[differentiate(adjoint)]
impl Domain<'_> {
    fn run(&self, u: &mut Vec<f64>) {
        #[checkpoint(snapshots = 4)]
        for _ in 0..15 {
            advance(self.comm, u, self.weight);
        }
    }
}

/// Fifteen steps, in one of several ways.
#[differentiate(adjoint)]
fn simulate(comm: &SimpleCommunicator, start: &[f64], way: usize) -> f64 {
    let mut u = start.to_vec();
    match way {
        0 => (0..15).for_each(|_| advance(comm, &mut u, 0.1)),
        1 => nested_loops(comm, comm, &mut u, 0.1),
        2 => Model { comm: comm.duplicate().into(), k: 0.1 }.run(&mut u),
        _ => Domain { comm, weight: 0.1 }.run(&mut u),
    }
    mpi::sum(comm, u.iter().map(|u| u * u).sum::<f64>())
}

#[test]
fn checkpointed_loops_in_callees_match_one_process() {
    on_up_to(3, |comm| {
        let (whole, rank, size) = (noise(0, 7), comm.rank() as usize, comm.size() as usize);
        let own = 7 * rank / size..7 * (rank + 1) / size;
        let (value, gradient) = simulate::gradient(&SimpleCommunicator::self_comm(), &whole, 0);
        for way in 0..4 {
            let (found, part) = simulate::gradient(comm, &whole[own.clone()], way);
            assert_close(&[found], &[value]);
            assert_close(&part, &gradient[own.clone()]);
        }
        assert_close(&simulate::pullback(comm, &whole[own.clone()], 1).1.pull(1.0), &gradient[own]);
        if size == 1 {
            simulate::check(comm, &whole, 1);
        }
    });
}

#[differentiate(adjoint)]
trait Reduction {
    fn reduce(&self, term: f64) -> f64;
}

#[differentiate(adjoint)]
impl Reduction for Model {
    fn reduce(&self, term: f64) -> f64 {
        mpi::sum(&self.comm, self.k * term)
    }
}

#[differentiate(adjoint)]
fn generic<R: Reduction>(reduction: &R, x: &[f64], is_idle: bool) -> f64 {
    let mut total = 0.0;
    for x in x {
        total += if is_idle { reduction.reduce(0.0) } else { reduction.reduce(x * x) };
    }
    total
}

#[test]
fn generic_code_communicates_through_a_trait() {
    on(3, |comm| {
        let is_idle = comm.rank() == 1;
        let (value, (_, gradient)) =
            generic::gradient(&Model { comm: comm.duplicate().into(), k: 1.0 }, &[1.0, 2.0], is_idle);
        assert_eq!((value, gradient), (10.0, if is_idle { vec![0.0; 2] } else { vec![2.0, 4.0] }));
    });
}

#[test]
fn a_traits_own_form_counts_its_seed_once() {
    on(2, |comm| assert_eq!(Model { comm: comm.duplicate().into(), k: 3.0 }.reduce_gradient(1.0).1.1, 3.0));
}

mod network {
    pub use rayon_ad::mpi::*;
}

#[differentiate(adjoint)]
fn summed_often(comm: &SimpleCommunicator, x: f64, times: usize) -> f64 {
    if times == 0 { x } else { network::sum(comm, summed_less_often(comm, x, times)) }
}

#[differentiate(adjoint)]
fn summed_less_often(comm: &SimpleCommunicator, x: f64, times: usize) -> f64 {
    summed_often(comm, x, times - 1)
}

#[differentiate(adjoint)]
fn by_turns(comm: &SimpleCommunicator, x: f64) -> f64 {
    let first = summed_often(comm, x, 1);
    first + if comm.rank() == 0 { summed_less_often(comm, x, 3) } else { summed_less_often(comm, 0.0, 3) }
}

#[test]
fn calls_are_found_through_recursion_and_a_glob() {
    on(2, |comm| assert_eq!(by_turns::gradient(comm, 1.0), (4.0, if comm.rank() == 0 { 3.0 } else { 1.0 })));
}
