//! Where the public forms meet the caller's shadows.
//!
//! A shadow that has the layout of its cells, such as `&mut [f64]`, is used in place. Any other is
//! copied to cells on entry and back on return.
//!
//! Invariants: a [`Run`]'s cells last until the call ends; its shadow floats are borrowed by the
//! form for as long; the shape of each shadow is checked before it is paired with cells.
#![allow(unsafe_code)]

use std::slice;

use crate::context::Context;
use crate::directions::Directions;
use crate::mode::{Adjoint, Mode, Tangent};
use crate::scalar::Scalar;
use crate::shadow::Differentiable;
use crate::twin::{AddressOf, At, BarOf, Pointee, Slot, Span, Twin, TwinOf, Twinned, lasting_cells, pair_all};

/// Consecutive floats in cells, and the floats of a shadow that they stand for.
pub struct Run {
    cells: *mut u8,
    shadow: *mut u8,
    bytes: usize,
    is_f32: bool,
}

#[derive(Clone, Copy)]
enum Transfer {
    AddToCells,
    MoveToCells,
    AddToShadow,
}

impl Run {
    #[inline]
    pub(crate) fn append<F: Scalar>(runs: &mut Vec<Self>, cells: *mut F, shadow: &mut [F]) {
        let (bytes, is_f32) = (size_of_val(shadow), size_of::<F>() == 4);
        let run = Self { cells: cells.cast(), shadow: shadow.as_mut_ptr().cast(), bytes, is_f32 };
        match runs.last_mut() {
            Some(last) if last.is_followed_by(&run) => last.bytes += bytes,
            _ => runs.push(run),
        }
    }

    fn is_followed_by(&self, next: &Self) -> bool {
        let after = |start: *mut u8| start.wrapping_add(self.bytes);
        (after(self.cells), after(self.shadow), self.is_f32) == (next.cells, next.shadow, next.is_f32)
    }

    fn transfer(&self, transfer: Transfer) {
        if self.is_f32 { self.transfer_as::<f32>(transfer) } else { self.transfer_as::<f64>(transfer) }
    }

    fn transfer_as<F: Scalar>(&self, transfer: Transfer) {
        for k in 0..self.bytes / size_of::<F>() {
            // SAFETY: by the invariants, both are alive and distinct.
            let (cell, shadow) = unsafe { (&mut *self.cells.cast::<F>().add(k), &mut *self.shadow.cast::<F>().add(k)) };
            match transfer {
                Transfer::AddToCells => *cell += *shadow,
                Transfer::MoveToCells => *cell += std::mem::take(shadow),
                Transfer::AddToShadow => *shadow += *cell,
            }
        }
    }
}

type Shadows<T, M> = [<T as Differentiable>::Shadow<<M as Mode>::Directions>];

fn runs_of<T: Twinned, M: Mode>(values: &[T], cells: Span<TwinOf<T, M>>, shadows: &mut Shadows<T, M>) -> Vec<Run> {
    let mut runs = Vec::new();
    pair_all::<T, M>(values, cells, shadows, &mut runs);
    runs
}

fn transfer_all(runs: &[Run], transfer: Transfer) {
    runs.iter().for_each(|run| run.transfer(transfer));
}

/// A nested `&mut` has no shadow through which its new derivative could come back.
const fn refuse_nested_mutable<T: Twinned>() {
    assert!(!T::HOLDS_MUTABLE, "a `&mut` inside a parameter has no shadow: pass it as a parameter of its own");
}

/// The cells of an input to a tangent form.
#[inline(always)]
#[track_caller]
pub fn tangent_input<P: Pointee + ?Sized, D: Directions>(
    cx: &mut Context<Tangent<D>>,
    name: &str,
    value: &P,
    shadow: &P::Lent<D>,
) -> AddressOf<P, Tangent<D>> {
    const { refuse_nested_mutable::<P::Element>() };
    value.check::<D>(name, shadow);
    let (values, shadows) = (value.values(), P::shadows(shadow));
    P::address(if P::Element::IN_PLACE {
        Span::exclusive(shadows.as_ptr().cast_mut().cast(), shadows.len())
    } else {
        let cells = lasting_cells::<_, Tangent<D>>(&mut cx.store, values);
        let copies = &mut shadows.to_vec();
        transfer_all(&runs_of::<_, Tangent<D>>(values, cells, copies), Transfer::AddToCells);
        cells
    })
}

/// The cells of a `&mut` parameter of a tangent form.
#[inline(always)]
#[track_caller]
pub fn tangent_in_out<P: Pointee + ?Sized, D: Directions>(
    cx: &mut Context<Tangent<D>>,
    name: &str,
    value: &P,
    shadow: &mut P::Lent<D>,
) -> AddressOf<P, Tangent<D>> {
    let copied = tangent_input(cx, name, value, shadow);
    let shadows = P::shadows_mut(shadow);
    if P::Element::IN_PLACE { P::address(Span::exclusive(shadows.as_mut_ptr().cast(), shadows.len())) } else { copied }
}

/// Hands the final tangent of a `&mut` parameter to the caller.
#[inline(always)]
pub fn tangent_output<P: Pointee + ?Sized, D: Directions>(
    value: &P,
    address: AddressOf<P, Tangent<D>>,
    shadow: &mut P::Lent<D>,
) {
    if !P::Element::IN_PLACE {
        let (values, shadows) = (value.values(), P::shadows_mut(shadow));
        values.iter().zip(&mut *shadows).for_each(|(value, shadow)| *shadow = value.zero_shadow());
        transfer_all(&runs_of::<_, Tangent<D>>(values, P::cells(&address), shadows), Transfer::AddToShadow);
    }
}

/// The tangent of a result.
#[inline(always)]
pub fn tangent_result<T: Twinned, D: Directions>(
    _: &Context<Tangent<D>>,
    value: &T,
    twin: TwinOf<T, Tangent<D>>,
) -> T::Shadow<D> {
    let mut shadow = value.zero_shadow();
    let slot = Slot::default();
    let at = if T::IN_PLACE { At::exclusive((&raw mut shadow).cast()) } else { slot.at() };
    twin.store(at);
    tangent_output::<T, D>(value, at, &mut shadow);
    shadow
}

/// A parameter of an adjoint form, from entry to return.
pub struct Bound<P: Pointee + ?Sized, D: Directions> {
    /// The address of its cells.
    pub address: AddressOf<P, Adjoint<D>>,
    shadow: *mut P::Lent<D>,
    /// The cells that it had on entry.
    runs: Vec<Run>,
}

impl<P: Pointee + ?Sized, D: Directions> Bound<P, D> {
    /// Gives the parameter cells. Nothing is written to the shadow yet.
    #[inline(always)]
    #[track_caller]
    pub fn new(cx: &mut Context<Adjoint<D>>, name: &str, value: &P, lent: &mut P::Lent<D>) -> Self {
        const { refuse_nested_mutable::<P::Element>() };
        value.check::<D>(name, lent);
        let shadow = &raw mut *lent;
        // SAFETY: it was a reference a moment ago.
        let shadows = P::shadows_mut(unsafe { &mut *shadow });
        if P::Element::IN_PLACE {
            let cells = Span::exclusive(shadows.as_mut_ptr().cast(), shadows.len());
            return Self { address: P::address(cells), shadow, runs: Vec::new() };
        }
        let cells = lasting_cells::<_, Adjoint<D>>(&mut cx.store, value.values());
        Self { address: P::address(cells), shadow, runs: runs_of::<_, Adjoint<D>>(value.values(), cells, shadows) }
    }

    /// Panics if the forward sweep gave a `&mut` parameter a shape that its shadow cannot follow.
    #[inline(always)]
    #[track_caller]
    pub fn check_final(&self, name: &str, value: &P) {
        if !P::Element::IN_PLACE {
            // SAFETY: by the invariants.
            value.check::<D>(name, unsafe { &*self.shadow });
        }
    }

    /// Moves the seed of a `&mut` parameter to the cells that the parameter has ended up with.
    #[inline(always)]
    pub fn seed(&self, value: &P) {
        if !P::Element::IN_PLACE {
            // SAFETY: by the invariants.
            let shadows = P::shadows_mut(unsafe { &mut *self.shadow });
            transfer_all(
                &runs_of::<_, Adjoint<D>>(value.values(), P::cells(&self.address), shadows),
                Transfer::MoveToCells,
            );
        }
    }

    /// Adds the parameter's adjoint to its shadow.
    #[inline(always)]
    pub fn finish(self) {
        transfer_all(&self.runs, Transfer::AddToShadow);
    }
}

/// Seeds the cells that a result owns, and returns the adjoint of the floats that it holds inline.
#[inline(always)]
#[track_caller]
pub fn seed_result<T: Twinned, D: Directions>(
    _: &Context<Adjoint<D>>,
    value: &T,
    twin: TwinOf<T, Adjoint<D>>,
    mut seed: T::Shadow<D>,
) -> BarOf<T, Adjoint<D>> {
    Pointee::check::<D>(value, "value", &seed);
    if T::IN_PLACE {
        return seed_in_place::<T, D>(seed);
    }
    let slot = Slot::default();
    twin.store(slot.at());
    let cells = T::cells::<Adjoint<D>>(&slot.at());
    let runs = runs_of::<T, Adjoint<D>>(slice::from_ref(value), cells, slice::from_mut(&mut seed));
    transfer_all(&runs, Transfer::AddToCells);
    Twin::peek(slot.at())
}

/// The adjoint of a result that holds only floats, which is known before the result is.
#[inline(always)]
pub fn seed_in_place<T: Twinned, D: Directions>(mut seed: T::Shadow<D>) -> BarOf<T, Adjoint<D>> {
    assert!(T::IN_PLACE);
    <TwinOf<T, Adjoint<D>>>::peek(At::exclusive((&raw mut seed).cast()))
}
