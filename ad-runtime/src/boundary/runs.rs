//! Moving derivatives between cells and a shadow that is laid out otherwise.
//!
//! Invariants: a [`Run`]'s cells last until the call ends; its shadow floats are alive, and borrowed by
//! nothing else, whenever they are touched; the shape of a shadow is checked before it is paired.
#![allow(unsafe_code)]

mod transfer;

use std::slice;

use crate::context::Deferred;
use crate::directions::{Directions, Lanes, One};
use crate::mode::{LanesOf, Mode, Tangent};
use crate::scalar::Scalar;
use crate::twin::{Owner, Real, Span, Twin};

/// Consecutive floats in cells, and the floats of a shadow that they stand for.
#[derive(Clone, Copy, PartialEq)]
pub struct Run {
    pub(crate) cells: *mut u8,
    owner: Owner,
    pub(crate) shadow: *mut u8,
    pub(crate) len: usize,
    kind: Kind,
}

// SAFETY: it is only addresses, and each use of them keeps to the owner.
unsafe impl Send for Run {}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    F32,
    F64,
    /// A differentiated `dyn` object, whose floats no shadow has.
    Object,
}

/// Calls a generic method with the float type of a run.
macro_rules! typed {
    ($run:ident.$method:ident $(::<$D:ty>)? ($($argument:expr),*)) => {
        match $run.kind {
            Kind::F32 => $run.$method::<f32, $($D)?>($($argument),*),
            Kind::F64 => $run.$method::<f64, $($D)?>($($argument),*),
            Kind::Object => {}
        }
    };
}

impl Run {
    /// Adds the floats of `cells`, which are as many as `shadows`.
    #[inline]
    pub(crate) fn append<F: Scalar, M: Mode>(
        runs: &mut Vec<Self>,
        cells: Span<Real<F, M>>,
        shadows: &mut [LanesOf<F, M>],
    ) {
        let run = Self {
            cells: cells.start().cell().cast(),
            owner: cells.start().owner(),
            shadow: shadows.as_mut_ptr().cast(),
            len: shadows.len() * M::Directions::COUNT,
            kind: if size_of::<F>() == 4 { Kind::F32 } else { Kind::F64 },
        };
        match runs.last_mut() {
            Some(last) if last.is_followed_by::<F>(&run) => last.len += run.len,
            _ => runs.push(run),
        }
    }

    pub(crate) fn object() -> Self {
        let nowhere = std::ptr::null_mut();
        Self { cells: nowhere, owner: Owner::NOBODY, shadow: nowhere, len: 0, kind: Kind::Object }
    }

    pub(crate) fn is_f32(&self) -> bool {
        self.kind == Kind::F32
    }

    pub(crate) fn is_object(&self) -> bool {
        self.kind == Kind::Object
    }

    #[inline]
    fn is_followed_by<F>(&self, next: &Self) -> bool {
        let after = |start: *mut u8| start.wrapping_add(self.len * size_of::<F>());
        (after(self.shadow), self.kind, self.owner) == (next.shadow, next.kind, next.owner)
            && (self.is_passive() || after(self.cells) == next.cells)
    }

    fn is_passive(&self) -> bool {
        self.owner == Owner::NOBODY
    }

    /// Whether there are two sides to move anything between.
    pub(crate) fn is_apart(&self) -> bool {
        !self.is_passive() && self.cells != self.shadow
    }

    /// The other way round.
    pub(crate) fn flipped(self) -> Self {
        Self { cells: self.shadow, shadow: self.cells, ..self }
    }

    /// Adds the shadow's floats to the cells, which no other task can reach.
    pub(crate) fn add_to_cells(&self) {
        typed!(self.add_as());
    }

    fn add_as<F: Scalar>(&self) {
        // SAFETY: by the invariants, and the caller has seen that they are apart.
        let (cells, shadow) = unsafe { (floats::<F>(self.cells, self.len), floats::<F>(self.shadow, self.len)) };
        cells.iter_mut().zip(shadow).for_each(|(cell, shadow)| *cell += *shadow);
    }

    /// Zeroes the shadow's floats.
    pub(super) fn clear_shadow(&self) {
        typed!(self.clear_as());
    }

    fn clear_as<F: Scalar>(&self) {
        // SAFETY: by the invariants.
        unsafe { floats::<F>(self.shadow, self.len) }.fill(F::ZERO);
    }

    /// Moves the shadow's floats to the end of `held`, and leaves zeros if it `takes` them.
    pub(crate) fn lift(&self, held: &mut Vec<f64>, takes: bool) {
        typed!(self.lift_as(held, takes));
    }

    fn lift_as<F: Scalar>(&self, held: &mut Vec<f64>, takes: bool) {
        // SAFETY: by the invariants.
        let shadow = unsafe { floats::<F>(self.shadow, self.len) };
        held.extend(shadow.iter().map(|float| float.into_f64()));
        if takes {
            shadow.fill(F::ZERO);
        }
    }

    /// Puts the first of `held` in the cells, or `adds` them.
    pub(crate) fn lower(&self, held: &mut &[f64], adds: bool) {
        let own = held.split_off(..self.len).expect("each run was lifted");
        typed!(self.lower_as(own, adds));
    }

    fn lower_as<F: Scalar>(&self, held: &[f64], adds: bool) {
        // SAFETY: by the invariants.
        for (cell, &float) in unsafe { floats::<F>(self.cells, self.len) }.iter_mut().zip(held) {
            *cell = if adds { *cell + F::from_f64(float) } else { F::from_f64(float) };
        }
    }
}

/// # Safety
///
/// That many floats are alive at `start`, and nothing else refers to them.
unsafe fn floats<'a, F>(start: *mut u8, len: usize) -> &'a mut [F] {
    // SAFETY: the caller's promise.
    unsafe { slice::from_raw_parts_mut(start.cast(), len) }
}

/// What happens between one direction of some cells and a shadow that has only that direction.
pub(crate) enum Exchange<'d> {
    Read,
    /// Reads, and leaves zeros.
    Take,
    Write,
    /// Adds, now or at the end of the parallel loop that shares the cells.
    Add(&'d mut Deferred),
}

/// Exchanges one `direction` of the cells of `wide` with the shadow of `narrow`, which has their shape.
pub(crate) fn exchange<D: Directions>(wide: &[Run], narrow: &[Run], direction: usize, mut how: Exchange) {
    let (mut narrow, mut done) = (narrow.iter().filter(|run| run.len > 0).peekable(), 0);
    for run in wide {
        let (mut first, count) = (0, run.len / D::COUNT);
        while first < count {
            let other = narrow.peek().filter(|other| other.kind == run.kind).expect("the shapes were compared");
            let len = (count - first).min(other.len - done);
            let size = if run.kind == Kind::F32 { 4 } else { 8 };
            let cells = run.cells.wrapping_add(first * D::COUNT * size);
            let part = Run { cells, shadow: other.shadow.wrapping_add(done * size), len, ..*run };
            if !part.is_passive() {
                typed!(part.exchange_as::<D>(direction, &mut how));
            }
            (first, done) = (first + len, done + len);
            if done == other.len {
                (_, done) = (narrow.next(), 0);
            }
        }
    }
}

impl Run {
    /// Here `len` counts the shadow's floats, each of which has a cell of `D` directions.
    fn exchange_as<F: Scalar, D: Directions>(&self, direction: usize, how: &mut Exchange) {
        let cells = Span::<Real<F, Tangent<D>>>::new(self.cells.cast(), self.len, self.owner);
        // SAFETY: by the invariants.
        let shadow = unsafe { floats::<LanesOf<F, Tangent<One>>>(self.shadow, self.len) };
        let each = shadow.iter_mut().enumerate().map(|(k, float)| (cells.at(k), float));
        match how {
            Exchange::Read => each.for_each(|(at, float)| at.read_floats(direction, slice::from_mut(float))),
            Exchange::Write => each.for_each(|(at, float)| at.write_floats(direction, &[*float])),
            Exchange::Take => each.for_each(|(at, float)| {
                at.read_floats(direction, slice::from_mut(float));
                at.write_floats(direction, &[F::ZERO]);
            }),
            Exchange::Add(_) if cells.start().is_exclusive() => each.for_each(|(at, float)| {
                at.update(|cell| cell.lanes_mut()[direction] += *float);
            }),
            Exchange::Add(deferred) => each.for_each(|(at, float)| {
                let mut lanes: D::Of<F> = Lanes::splat(F::NEG_ZERO);
                lanes.lanes_mut()[direction] = *float;
                Twin::add(deferred, at, Real(lanes));
            }),
        }
    }
}
