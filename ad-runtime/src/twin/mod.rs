//! Twins: what travels beside each differentiated value in generated code.
//!
//! The macro sees no types, so it treats every value alike and lets rustc choose the twin:
//!
//! | value | twin | its cell in memory | its adjoint |
//! | --- | --- | --- | --- |
//! | float | [`Real`] | the float's shadow | a [`Derivative`] |
//! | tuple, array | the same of twins | the same of cells | the same of adjoints |
//! | `Option<T>`, `Result<T, E>` | `(twin of T,)` | as a tuple | as a tuple |
//! | `&T`, `&mut T` | [`At`] a cell | itself | none |
//! | `&[T]`, `&mut [T]` | a [`Span`] of cells | itself | none |
//! | `Vec<T>` | a [`Buffer`] of cells | itself | none |
//! | `Box<T>` | a [`Boxed`] cell | itself | none |
//! | struct, enum | a [`Record`] of twins | the same of cells | the same of adjoints |
//! | an iterator parameter | what it [`Yields`] | itself | none |
//! | anything else | [`Passive`] | none | none |
//!
//! The floats in cells hold tangents in a tangent form, and adjoints in the reverse sweep of an
//! adjoint form. Addresses have no lifetimes, so the reverse sweep can use them after the user's
//! borrows have ended. `address.rs` says why that is sound.

mod address;
mod aggregate;
mod boxed;
mod buffer;
mod family;
mod fit;
mod inspect;
mod project;
mod real;
mod record;
mod typed;
mod yields;

pub use address::{At, Owner, Slot, Span};
pub use boxed::Boxed;
pub use buffer::Buffer;
pub(crate) use buffer::hand_back;
pub use family::*;
pub use fit::{Accept, Ignore, Probe, ProbeAny, ProbeTwinned, Reaches, Through, fit, fit_noting};
pub use inspect::Inspection;
pub use project::{
    Active, Address, Field, Inactive, Key, Owned, Pointer, Sequence, Settle, Target, add_to, clear, deref, field,
    index, load, peek, slot, span, store, take,
};
pub use real::{Derivative, Real, convert, times, zero};
pub use record::*;
pub use typed::{AddressOf, BarOf, Pointee, TwinOf, Twinned};
pub(crate) use typed::{lasting_cells, pair_all};
pub use yields::{Yields, or_adopted};

use crate::context::{Deferred, Store, Witness};

/// What generated code may do with a twin, and with a cell that holds one.
pub trait Twin: Sized + Send + Sync + 'static {
    /// The twin in memory.
    type Cell: Send + Sync + 'static;
    /// The adjoints of the floats that the value holds inline.
    type Bar: Total;

    /// Whether no float can be reached from it. Such cells are never touched.
    const INERT: bool;
    /// Whether its cell is only floats, with no address among them.
    const FLAT: bool;

    /// The twin of a value with no derivative and no elements.
    fn blank() -> Self;
    /// Such a twin in memory.
    fn blank_cell() -> Self::Cell;

    /// Mirrors a copy or a move out of memory.
    fn load(at: At<Self>) -> Self;
    /// Mirrors a write to memory.
    fn store(self, at: At<Self>);
    /// Mirrors `clone`. Each buffer copied leaves its reverse on the tape, and is counted.
    #[inline(always)]
    fn duplicate(_store: &mut Store, at: At<Self>, _buffers: &mut usize) -> Self {
        Self::load(at)
    }

    /// Adds to the adjoints in a cell.
    #[inline(always)]
    fn add(_deferred: &mut Deferred, _at: At<Self>, _bar: Self::Bar) {}
    /// [`Self::add`] for each of some consecutive cells.
    #[inline(always)]
    fn add_each(deferred: &mut Deferred, cells: Span<Self>, bars: &[Self::Bar]) {
        for (k, &bar) in bars.iter().enumerate() {
            Self::add(deferred, cells.at(k), bar);
        }
    }

    /// The adjoints in a cell that no other task adds to.
    #[inline(always)]
    fn peek(_at: At<Self>) -> Self::Bar {
        Total::zero()
    }
    /// Zeroes the adjoints in such a cell.
    #[inline(always)]
    fn clear(_at: At<Self>) {}

    /// Shows `inspection` the floats in a cell, and the cells whose addresses are in it.
    fn inspect(_at: At<Self>, _inspection: &mut Inspection) {}

    /// Makes the twin safe to use from several tasks at once. Arrays of at most `small` cells get
    /// a private copy.
    #[inline(always)]
    fn share(self, _deferred: &mut Deferred, _small: usize) -> Self {
        self
    }
}

/// Something that can be summed: an adjoint, a float, or a tuple or array of them.
pub trait Total: Copy + Send + Sync {
    /// The sum of nothing.
    fn zero() -> Self;
    /// Adds `term`.
    fn absorb(&mut self, term: Self);
}

impl Total for () {
    #[inline(always)]
    fn zero() {}

    #[inline(always)]
    fn absorb(&mut self, (): ()) {}
}

/// The adjoint of a value, before anything is added to it.
#[inline(always)]
pub fn zero_bar<G: Twin>(_: Witness<G>) -> G::Bar {
    Total::zero()
}

/// The twin of a value that carries no derivative, whatever its type.
#[derive(Clone, Copy, Debug)]
pub struct Passive;

impl Twin for Passive {
    type Cell = ();
    type Bar = ();
    const INERT: bool = true;
    const FLAT: bool = true;

    #[inline(always)]
    fn blank() -> Self {
        Self
    }

    #[inline(always)]
    fn blank_cell() {}

    #[inline(always)]
    fn load(_: At<Self>) -> Self {
        Self
    }

    #[inline(always)]
    fn store(self, _: At<Self>) {}
}

/// A twin with no float in it. Code that has no derivative accepts only these.
#[diagnostic::on_unimplemented(
    message = "the derivative of a differentiated value would be lost here",
    label = "no derivative follows the value from here",
    note = "if a function receives the value, give it `#[differentiate]`, without `name`, and leave that parameter differentiated",
    note = "if the value is stored in a field, derive `Differentiable` for the struct, and do not mark the field `#[passive]`",
    note = "if the derivative is meant to end here, write `rayon_ad::detach(..)`"
)]
pub trait Inert: Twin {}

#[diagnostic::do_not_recommend]
impl Inert for Passive {}

/// Compiles only if `twin` carries no derivative.
#[inline(always)]
pub fn require_inert(_twin: &impl Inert) {}
