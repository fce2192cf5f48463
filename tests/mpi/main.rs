//! Derivatives through MPI. Each test runs itself again under `mpirun`, on this machine only.

#[path = "../common/floats.rs"]
mod floats;
#[path = "../common/outcomes.rs"]
#[allow(dead_code)]
mod outcomes;

mod calls;
mod endings;
mod launch;
mod programs;
mod refusals;
mod seeds;
mod solvers;
