//! Closures that are passed to a function, or returned from one.
//!
//! In a sweep, such a closure is itself a sweep: after its arguments it takes the context, its
//! [`Captures`] and the arguments' twins. The addresses of what it captured travel in that twin and
//! not in the closure, so that a parallel loop which shares the closure shares them too.

use crate::context::{Context, Witness};
use crate::operations::Unboxed;
use crate::twin::{Active, At, Owned, Settle, Twin};

/// The twin of a closure: the address of a cell whose type only the closure knows.
pub type Captures = At<Hidden>;

/// See [`Captures`]. Its cell is never touched as such.
pub struct Hidden;

impl Twin for Hidden {
    type Cell = ();
    type Bar = ();
    const INERT: bool = false;
    const FLAT: bool = false;

    fn blank() -> Self {
        Self
    }

    fn blank_cell() {}

    fn load(_: At<Self>) -> Self {
        Self
    }

    fn store(self, _: At<Self>) {}
}

impl Owned for Hidden {
    type Activity = Active;
}

/// Hides the type of a cell that holds addresses.
#[inline(always)]
pub fn hide<G: Twin>(at: At<G>, _: Witness<G>) -> Captures {
    at.part(0)
}

/// The addresses that [`hide`] was given, with the same witness.
#[inline(always)]
pub fn reveal<G: Twin>(captures: Captures, _: Witness<G>) -> G {
    G::load(captures.part(0))
}

/// The twin of the closure that is at `address`, behind any references.
#[diagnostic::on_unimplemented(
    message = "no derivative follows a call of this function",
    note = "call an annotated function by its name, or a closure that is a differentiated parameter or a local variable"
)]
pub trait Callable {
    /// The same address.
    fn captures(self) -> Captures;
}

impl Callable for Captures {
    #[inline(always)]
    fn captures(self) -> Captures {
        self
    }
}

/// See [`Callable`].
#[inline(always)]
pub fn captures(address: impl Settle<Settled: Callable>) -> Captures {
    address.settle().captures()
}

/// Moves a twin to a cell that lasts until the call ends, for a closure that outlives its function.
pub fn keep<G: Twin, M>(cx: &mut Context<M>, twin: G) -> (At<G>, Unboxed<G>) {
    let mut cell = vec![G::blank_cell()];
    let at = At::exclusive(cell.as_mut_ptr());
    cx.store.kept.push(Box::new(cell));
    twin.store(at);
    (at, Unboxed(at))
}
