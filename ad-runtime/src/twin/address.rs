//! Addresses of cells: the twins of references. All access to cells goes through here.
//!
//! Generated code mirrors each step of a function that rustc has already borrow-checked, and so
//! upholds these invariants:
//! - An address is used only where the user's reference is, or in the reverse of that place. Cells
//!   live as long as their values in a tangent form, and until their last reverse in an adjoint form.
//! - A float cell is touched only after the user's own access to it has passed its bounds check.
//!   Addresses in memory are read before that, so [`Span::at`] checks those itself.
//! - A task writes only to cells whose [`Owner`] is private to it. Every address that enters a
//!   task is exclusive by the user's `&mut`, is proved apart from other tasks', or is shared first.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::ops::Range;
use std::ptr;

use super::{Inert, Real, Twin};
use crate::context::{Deferred, Witness};
use crate::directions::Directions;
use crate::mode::Mode;
use crate::scalar::Scalar;

const SHARED_WRITE: &str = "a differentiated value was changed through a shared reference";

/// Who may add to a cell: the depth of the outermost parallel loop whose tasks share it. Its lowest bits
/// are its *route*.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Owner(u32);

impl Owner {
    /// Passive data has no cells: it reads as zero, and additions to it vanish.
    pub(crate) const NOBODY: Self = Self(0);
    /// No other task can reach the cell.
    pub(crate) const EXCLUSIVE: Self = Self(u32::MAX);
    pub(crate) const ROUTES: usize = 16;

    #[inline(always)]
    pub(crate) fn shared_at(depth: u32) -> Self {
        Self(depth * Self::ROUTES as u32)
    }

    #[inline(always)]
    pub(crate) fn is_private_at(self, depth: u32) -> bool {
        self >= Self::shared_at(depth + 1)
    }

    /// A guess at the array that the cell is in: its number among those that the task has captured, from 1.
    #[inline(always)]
    pub(crate) fn route(self) -> usize {
        self.0 as usize % Self::ROUTES
    }

    /// The same for a shared cell, with another route if there are so many.
    #[inline(always)]
    pub(crate) fn by_route(self, route: usize) -> Self {
        Self(self.0 - self.route() as u32 + if route < Self::ROUTES { route as u32 } else { 0 })
    }

    #[inline(always)]
    pub(crate) fn bits(self) -> u32 {
        self.0
    }
}

/// The address of a cell.
pub struct At<G: Twin> {
    cell: *mut G::Cell,
    owner: Owner,
}

/// The address of consecutive cells.
pub struct Span<G: Twin> {
    start: At<G>,
    len: usize,
}

// SAFETY: by the last invariant.
unsafe impl<G: Twin> Send for At<G> {}
// SAFETY: by the last invariant.
unsafe impl<G: Twin> Sync for At<G> {}

impl<G: Twin> At<G> {
    #[inline(always)]
    pub(crate) fn exclusive(cell: *mut G::Cell) -> Self {
        Self { cell, owner: Owner::EXCLUSIVE }
    }

    #[inline(always)]
    pub(crate) fn cell(self) -> *mut G::Cell {
        self.cell
    }

    #[inline(always)]
    pub(crate) fn owner(self) -> Owner {
        self.owner
    }

    #[inline(always)]
    pub(crate) fn is_passive(self) -> bool {
        G::INERT || self.owner == Owner::NOBODY
    }

    #[inline(always)]
    pub(crate) fn is_exclusive(self) -> bool {
        self.owner == Owner::EXCLUSIVE
    }

    /// The address `offset` bytes into the cell.
    #[inline(always)]
    pub(crate) fn part<P: Twin>(self, offset: usize) -> At<P> {
        At { cell: self.cell.wrapping_byte_add(offset).cast(), owner: self.owner }
    }

    /// Looks at the cell, unless the data is passive.
    #[inline(always)]
    pub(crate) fn read<R>(self, look: impl FnOnce(&G::Cell) -> R) -> Option<R> {
        // SAFETY: by the invariants, the cell is alive and no other task writes to it.
        (!self.is_passive()).then(|| look(unsafe { &*self.cell }))
    }

    /// Changes a cell that no other task can reach.
    #[inline(always)]
    pub(crate) fn update<R>(self, change: impl FnOnce(&mut G::Cell) -> R) -> Option<R> {
        if G::INERT {
            return None;
        }
        assert!(self.is_exclusive(), "{SHARED_WRITE}");
        // SAFETY: by the invariants, the cell is alive and this task's alone.
        Some(change(unsafe { &mut *self.cell }))
    }

    /// What a shared address leads to is shared too.
    #[inline(always)]
    fn reached_by(self, owner: Owner) -> Self {
        Self { cell: self.cell, owner: self.owner.min(owner) }
    }
}

/// Access to some directions of a float's cell, while other threads may use the rest.
impl<F: Scalar, M: Mode> At<Real<F, M>> {
    #[inline(always)]
    pub(crate) fn read_floats(self, first: usize, floats: &mut [F]) {
        debug_assert!(first + floats.len() <= M::Directions::COUNT);
        if !self.is_passive() {
            // SAFETY: the cell is alive, and these floats are within it.
            unsafe { self.cell.cast::<F>().add(first).copy_to_nonoverlapping(floats.as_mut_ptr(), floats.len()) };
        }
    }

    #[inline(always)]
    pub(crate) fn write_floats(self, first: usize, floats: &[F]) {
        debug_assert!(first + floats.len() <= M::Directions::COUNT);
        assert!(self.is_exclusive(), "{SHARED_WRITE}");
        // SAFETY: the cell is alive, and these floats are within it and this thread's alone.
        unsafe { self.cell.cast::<F>().add(first).copy_from_nonoverlapping(floats.as_ptr(), floats.len()) };
    }
}

impl<G: Twin> Span<G> {
    #[inline(always)]
    pub(crate) fn new(cells: *mut G::Cell, len: usize, owner: Owner) -> Self {
        Self { start: At { cell: cells, owner }, len }
    }

    #[inline(always)]
    pub(crate) fn exclusive(cells: *mut G::Cell, len: usize) -> Self {
        Self::new(cells, len, Owner::EXCLUSIVE)
    }

    #[inline(always)]
    pub(crate) fn start(self) -> At<G> {
        self.start
    }

    #[inline(always)]
    pub(crate) fn len(self) -> usize {
        self.len
    }

    #[inline(always)]
    #[track_caller]
    pub(crate) fn at(self, index: usize) -> At<G> {
        if !G::FLAT && !self.start.is_passive() {
            let len = self.len;
            assert!(index < len, "index out of bounds: the len is {len} but the index is {index}");
        }
        At { cell: self.start.cell.wrapping_add(index), owner: self.start.owner }
    }

    #[inline(always)]
    #[track_caller]
    pub(crate) fn slice(self, Range { start, end }: Range<usize>) -> Self {
        if !G::FLAT && !self.start.is_passive() {
            let len = self.len;
            assert!(start <= end && end <= len, "range {start}..{end} out of range for slice of length {len}");
        }
        Self::new(self.start.cell.wrapping_add(start), end.wrapping_sub(start), self.start.owner)
    }

    #[inline(always)]
    pub(crate) fn reached_by(self, owner: Owner) -> Self {
        Self { start: self.start.reached_by(owner), len: self.len }
    }
}

impl<G: Twin> From<At<G>> for Span<G> {
    fn from(start: At<G>) -> Self {
        Self { start, len: 1 }
    }
}

macro_rules! address_twin {
    ($Address:ident, $blank:expr, |$this:ident, $deferred:ident, $small:ident| $share:expr) => {
        impl<G: Twin> Clone for $Address<G> {
            #[inline(always)]
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<G: Twin> Copy for $Address<G> {}

        #[diagnostic::do_not_recommend]
        impl<G: Inert> Inert for $Address<G> {}

        impl<G: Twin> Twin for $Address<G> {
            type Cell = Self;
            type Bar = ();
            const INERT: bool = G::INERT;
            const FLAT: bool = false;

            #[inline(always)]
            fn blank() -> Self {
                $blank
            }

            #[inline(always)]
            fn blank_cell() -> Self {
                Self::blank()
            }

            #[inline(always)]
            fn load(at: At<Self>) -> Self {
                at.read(|stored| stored.reached_by(at.owner)).unwrap_or_else(Self::blank)
            }

            #[inline(always)]
            fn store(self, at: At<Self>) {
                at.update(|cell| *cell = self);
            }

            fn inspect(at: At<Self>, inspection: &mut super::Inspection) {
                inspection.follow::<G>(Self::load(at).into());
            }

            #[inline]
            fn share(self, $deferred: &mut Deferred, $small: usize) -> Self {
                let $this = self;
                $share
            }
        }
    };
}

address_twin!(At, At { cell: ptr::null_mut(), owner: Owner::NOBODY }, |at, deferred, small| {
    deferred.capture_array(Span { start: at, len: 1 }, small).start
});
address_twin!(Span, Span { start: At::blank(), len: 0 }, |span, deferred, small| deferred.capture_array(span, small));

/// The cell of a local variable that no later sweep needs. It is declared beside the variable, so it
/// lasts as long, and is never moved.
pub struct Slot<G: Twin>(UnsafeCell<G::Cell>);

impl<G: Twin> Default for Slot<G> {
    #[inline(always)]
    fn default() -> Self {
        Self(UnsafeCell::new(G::blank_cell()))
    }
}

impl<G: Twin> Slot<G> {
    /// A blank cell of the type that the witness stands for.
    #[inline(always)]
    pub fn of(_: Witness<G>) -> Self {
        Self::default()
    }

    /// Its address.
    #[inline(always)]
    pub fn at(&self) -> At<G> {
        At::exclusive(self.0.get())
    }
}
