//! What is built on the forms: Jacobians, Hessians, pullbacks, sensitivity reports and optimisation.

#[path = "../common/floats.rs"]
mod floats;
#[path = "../common/outcomes.rs"]
mod outcomes;
#[path = "../common/threads.rs"]
mod threads;

mod hessians;
mod jacobians;
mod optimisers;
mod pullbacks;
mod sensitivity;
mod signatures;
mod sparse;

use floats::{bits, samples};
