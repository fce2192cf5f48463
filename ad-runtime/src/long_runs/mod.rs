//! Loops whose adjoints do not keep every step: `#[checkpoint]` and `#[fixed_point]`.
//!
//! The compiler differentiates one step of such a loop as a function of the [`Variables`] that it
//! uses. The drivers here run that function on copies of them, which have cells and a context of
//! their own, so a step's memory is freed as soon as it has been reversed. Derivatives pass from one
//! set of cells to the next as a flat list.

mod cells;
mod checkpoint;
mod fates;
mod fixed_point;
mod schedule;
mod settling;
mod snapshot;
mod stepper;
mod variables;

pub use checkpoint::{Checkpoints, checkpointed, not_repeated};
pub use fixed_point::{Convergence, fixed_point_adjoint, fixed_point_tangent};
#[cfg(feature = "mpi")]
pub(crate) use snapshot::Owner;
pub use snapshot::{Keeper, Kept, lent};
pub use variables::{Frame, Variables, move_in, move_out};

/// The traits that give a [`Keeper`] its methods.
pub mod keepers {
    pub use super::snapshot::{KeepInput as _, KeepOther as _, KeepReference as _, KeepUncopyable as _};
    #[cfg(feature = "mpi")]
    pub use crate::mpi::KeepCommunicator as _;
}

/// The number of items of a `for` loop, if it is known.
pub fn length(items: impl IntoIterator) -> Option<usize> {
    let (least, most) = items.into_iter().size_hint();
    most.filter(|&most| most == least)
}
