//! What would hang, or lose a derivative, ends the job with a message.

use rayon::prelude::*;
use rayon_ad::mpi::topology::SimpleCommunicator;
use rayon_ad::mpi::traits::{Communicator, CommunicatorCollectives};
use rayon_ad::{Pullback, differentiate, mpi};

use crate::launch::{ends_with, job_ends_with, on};
use crate::outcomes::panic_message;

fn other(comm: &SimpleCommunicator) -> Option<i32> {
    Some(1 - comm.rank())
}

fn unannotated_sum(comm: &SimpleCommunicator) -> f64 {
    mpi::sum(comm, 0.0)
}

#[differentiate]
fn total(comm: &SimpleCommunicator, x: f64, is_hidden: bool) -> f64 {
    assert!(x >= 0.0, "the input is negative");
    if is_hidden { unannotated_sum(comm) } else { mpi::sum(comm, x) }
}

#[differentiate(adjoint)]
fn stepped(comm: &SimpleCommunicator, mut x: f64, steps: usize, snapshots: usize) -> f64 {
    #[checkpoint(snapshots = snapshots)]
    for _ in 0..steps {
        x = total(comm, x, false).sqrt();
    }
    x
}

#[differentiate(adjoint)]
fn with_own_communicator(comm: &SimpleCommunicator, x: f64, steps: usize) -> f64 {
    let own = comm.duplicate();
    stepped(&own, x, steps, 2)
}

/// The macro cannot tell what the closure does.
#[differentiate]
fn each_in_parallel(x: &[f64], f: impl Fn(f64) -> f64 + Sync) -> f64 {
    x.par_iter().map(|&x| f(x)).sum()
}

#[differentiate]
fn hidden_in_parallel(x: &[f64]) -> f64 {
    each_in_parallel(x, |x| mpi::sum(&SimpleCommunicator::world(), x))
}

#[differentiate(adjoint)]
fn exchanged(comm: &SimpleCommunicator, x: f64) -> f64 {
    let mut received = 0.0;
    mpi::send_receive(comm, &x, other(comm), &mut received, other(comm));
    received
}

/// Each rank begins with another of two calls.
fn pull_out_of_order(comm: &SimpleCommunicator, record: impl Fn() -> Pullback<f64, f64>) {
    let mut pullbacks = [record(), record()];
    pullbacks[comm.rank() as usize].pull(1.0);
}

#[differentiate(adjoint)]
fn converged(comm: &SimpleCommunicator, k: f64) -> f64 {
    let mut x = 0.0;
    #[fixed_point]
    for _ in 0..50 {
        x = 0.5 * x + k + unannotated_sum(comm);
    }
    x
}

macro_rules! endings {
    ($($name:ident: |$comm:ident, $rank:pat_param| $job:expr => $messages:expr;)*) => {$(
        #[test]
        fn $name() {
            ends_with(&$messages, |$comm| {
                let $rank = $comm.rank() as usize;
                $job;
            });
        }
    )*};
}

endings! {
    lengths_of_a_broadcast: |comm, rank| mpi::broadcast(comm, 0, &mut vec![0.0; 3 + rank])
        => ["rank 0 is in `broadcast` of 3 f64", "rank 1 is in `broadcast` of 4 f64", "lengths must be the same"];
    lengths_of_parts: |comm, rank| mpi::scatter(comm, 0, &[0.0; 5], &mut vec![0.0; 3 + rank])
        => ["a whole of 5 floats", "add up to 7: [3, 4]"];
    lengths_of_messages: |comm, rank| mpi::send_receive(comm, &[0.0; 900], other(comm), &mut vec![0.0; 900 - rank], other(comm))
        => ["rank 0 is in `send_receive` of 900 f64", "rank 1 is in `send_receive` of 899 f64"];
    a_root_out_of_range: |comm, _| mpi::broadcast(comm, 2, &mut 0.0)
        => ["is given the rank 2, but its communicator has 2 ranks"];
    different_calls: |comm, rank| if rank == 0 { mpi::barrier(comm) } else { mpi::all_gather(comm, &[1.0_f32], &mut [0.0; 2]) }
        => ["rank 0 is in `barrier`", "rank 1 is in `all_gather` of f32"];
    different_directions: |comm, rank| if rank == 0 { total::tangent(comm, 1.0, 1.0, false).0 } else { total::tangent_vector(comm, 1.0, [1.0; 2], false).0 }
        => ["in a tangent with 2 directions", "the same form"];
    a_helper_without_the_attribute: |comm, rank| total::gradient(comm, 1.0, rank == 1)
        => ["rank 1 is in `sum` of 1 f64, in code that is not differentiated", "without `#[differentiate]`"];
    different_snapshots: |comm, rank| stepped::gradient(comm, 1.0, 9, 2 + rank)
        => ["at step 0 of 9 of a loop with 3 snapshots", "the same steps and `snapshots`"];
    collectives_reversed_out_of_order: |comm, _| pull_out_of_order(comm, || total::pullback(comm, 1.0, false).1)
        => ["reversing different calls"];
    messages_reversed_out_of_order: |comm, _| pull_out_of_order(comm, || exchanged::pullback(comm, 1.0).1)
        => ["reversing different calls"];
    a_panic_on_another_thread: |comm, rank| { rayon::join(|| (), || assert!(rank == 0, "no luck")); comm.barrier() }
        => ["no luck", "rank 1 ends the job: it has panicked"];
    a_mismatch_that_is_caught: |comm, rank| panic_message(|| mpi::broadcast(comm, rank as i32, &mut 0.0))
        => ["their roots and their float types must be the same"];
    a_freed_communicator: |comm, _| with_own_communicator::gradient(comm, 1.0, 3)
        => ["a communicator that has been freed"];
    a_gradient_check: |comm, _| total::check(comm, 1.0, false)
        => ["`check` and `problem` cannot run a function that calls `sum` on several ranks"];
    a_fixed_point: |comm, _| converged::gradient(comm, 1.0)
        => ["the fixed-point loop at", "mark the loop `#[checkpoint(..)]`"];
    a_parallel_loop_in_an_adjoint: |comm, _| hidden_in_parallel::gradient(&[1.0; 4096])
        => ["`sum` communicates", "inside a parallel loop"];
    a_parallel_loop_in_a_tangent: |comm, _| hidden_in_parallel::tangent(&[1.0; 4096], &[1.0; 4096])
        => ["`sum` communicates", "inside a parallel loop"];
    a_parallel_loop_of_one_chunk: |comm, _| hidden_in_parallel::gradient(&[1.0])
        => ["`sum` communicates", "inside a parallel loop"];
    a_parallel_loop_in_the_function: |comm, _| hidden_in_parallel(&[1.0; 8])
        => ["only the thread that started MPI may communicate"];
    a_rank_that_skips_a_call: |comm, rank| if rank == 0 { mpi::send_receive(comm, &0.0, None, &mut 0.0, other(comm)) }
        => ["rank 0 ends the job: it waits in `send_receive`", "for a message from rank 1"];
}

#[test]
fn a_panic_that_is_caught_ends_nothing() {
    on(2, |comm| {
        assert_eq!(panic_message(|| total::gradient(comm, -1.0, false)), "the input is negative");
        // It tries negative inputs too.
        total::check(&SimpleCommunicator::self_comm(), 0.0, false);
        assert_eq!(total::gradient(comm, 3.0, false), (6.0, 1.0));
    });
}

#[test]
fn a_panic_before_the_first_call_under_the_crates_own_initialiser() {
    job_ends_with(&["the input is negative", "rank 1 ends the job: it has panicked"], || {
        let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).unwrap();
        total::gradient(&universe.world(), -f64::from(universe.world().rank()), false);
    });
}
