//! Where the public forms meet the caller's shadows.
//!
//! A shadow that has the layout of its cells, such as `&mut [f64]`, is used in place, and so is such
//! a `Vec` inside another. The rest is copied to cells on entry and back on return.
//!
//! Invariants: the form borrows each shadow until the call ends, and checks its shape before it is
//! paired with cells.
#![allow(unsafe_code)]

pub mod pullback;
mod runs;
mod seeds;

use std::slice;

pub use runs::Run;
pub(crate) use runs::{Exchange, exchange};
pub use seeds::{announce_seed, confirm_seeded, move_seeds, seed_elements};

use crate::context::Context;
use crate::directions::Directions;
use crate::mode::{Adjoint, Mode, Tangent};
use crate::shadow::Differentiable;
use crate::twin::{AddressOf, At, BarOf, Buffer, Pointee, Slot, Span, Twin, TwinOf, Twinned, lasting_cells, pair_all};

type Shadows<T, M> = [<T as Differentiable>::Shadow<<M as Mode>::Directions>];

fn runs_of<T: Twinned, M: Mode>(values: &[T], cells: Span<TwinOf<T, M>>, shadows: &mut Shadows<T, M>) -> Vec<Run> {
    let mut runs = Vec::new();
    pair_all::<T, M>(values, cells, shadows, &mut runs);
    runs.retain(Run::is_apart);
    runs
}

/// Adds `shadows` to the cells of `values`.
pub(crate) fn fill<T: Twinned, M: Mode>(values: &[T], cells: Span<TwinOf<T, M>>, shadows: &mut Shadows<T, M>) {
    runs_of::<T, M>(values, cells, shadows).iter().for_each(Run::add_to_cells);
}

fn add_to_shadow(runs: &[Run]) {
    runs.iter().for_each(|run| run.flipped().add_to_cells());
}

/// Floats on their way from shadows to cells, or back. A function may exchange `Vec`s whose cells are
/// the caller's shadows, so those of all parameters are picked up before any is put down.
#[derive(Default)]
#[must_use]
pub struct Lifted {
    runs: Vec<Run>,
    held: Vec<f64>,
    are_seeds: bool,
}

impl Lifted {
    fn new(runs: Vec<Run>, are_seeds: bool) -> Self {
        let mut held = Vec::new();
        runs.iter().for_each(|run| run.lift(&mut held, are_seeds));
        Self { runs, held, are_seeds }
    }

    /// Puts them down.
    #[inline(always)]
    pub fn lower(self) {
        let mut held = &self.held[..];
        self.runs.iter().for_each(|run| run.lower(&mut held, self.are_seeds));
    }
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
        Buffer::<_, Tangent<D>>::holding(&mut cx.store, values, shadows).lasting(&mut cx.store)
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

/// The final tangent of a `&mut` parameter, on its way to the caller.
#[must_use]
pub struct Output<'s, P: Pointee + ?Sized, D: Directions> {
    shadows: &'s mut Shadows<P::Element, Tangent<D>>,
    lifted: Lifted,
    /// New shadows, if the shape has changed.
    reshaped: Vec<<P::Element as Differentiable>::Shadow<D>>,
}

impl<'s, P: Pointee + ?Sized, D: Directions> Output<'s, P, D> {
    /// Reads the cells.
    #[inline(always)]
    pub fn new(value: &P, address: AddressOf<P, Tangent<D>>, shadow: &'s mut P::Lent<D>) -> Self {
        let (values, cells, shadows) = (value.values(), P::cells(&address), P::shadows_mut(shadow));
        let (mut lifted, mut reshaped) = (Lifted::default(), Vec::new());
        if P::Element::IN_PLACE {
            return Self { shadows, lifted, reshaped };
        }
        // A reference may have been pointed at passive data, which has no cells to read zeros from.
        let fits = |(value, shadow): (&P::Element, _)| value.compare_shape::<D>(shadow).is_ok();
        if !P::Element::HOLDS_SHARED && values.iter().zip(&*shadows).all(fits) {
            let runs = runs_of::<_, Tangent<D>>(values, cells, shadows);
            lifted = Lifted::new(runs.into_iter().map(Run::flipped).collect(), false);
        } else {
            reshaped = values.zero_shadow::<D>();
            add_to_shadow(&runs_of::<_, Tangent<D>>(values, cells, &mut reshaped));
        }
        Self { shadows, lifted, reshaped }
    }

    /// Writes the shadow.
    #[inline(always)]
    pub fn finish(self) {
        self.lifted.lower();
        self.shadows.iter_mut().zip(self.reshaped).for_each(|(shadow, reshaped)| *shadow = reshaped);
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
    if !T::IN_PLACE {
        add_to_shadow(&runs_of::<T, Tangent<D>>(
            slice::from_ref(value),
            T::cells::<Tangent<D>>(&at),
            slice::from_mut(&mut shadow),
        ));
    }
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
    /// Gives the parameter cells. Nothing is written to the shadow yet. The cells of a value that `is_moved`
    /// may be overwritten, which must not touch the adjoints that its shadow already has.
    #[inline(always)]
    #[track_caller]
    pub fn new(cx: &mut Context<Adjoint<D>>, name: &str, value: &P, lent: &mut P::Lent<D>, is_moved: bool) -> Self {
        const { refuse_nested_mutable::<P::Element>() };
        value.check::<D>(name, lent);
        let shadow = &raw mut *lent;
        // SAFETY: it was a reference a moment ago.
        let shadows = P::shadows_mut(unsafe { &mut *shadow });
        if P::Element::IN_PLACE {
            let cells = Span::exclusive(shadows.as_mut_ptr().cast(), shadows.len());
            return Self { address: P::address(cells), shadow, runs: Vec::new() };
        }
        // A view that is moved cannot overwrite its elements, or it would have been refused.
        let cells = if is_moved && !P::Element::IS_VIEW {
            lasting_cells::<_, Adjoint<D>>(&mut cx.store, value.values())
        } else {
            Buffer::<_, Adjoint<D>>::holding(&mut cx.store, value.values(), shadows).lasting(&mut cx.store)
        };
        Self { address: P::address(cells), shadow, runs: runs_of::<_, Adjoint<D>>(value.values(), cells, shadows) }
    }

    /// Lends the caller's shadow, between the sweeps.
    #[inline(always)]
    pub(crate) fn with_shadow<R>(&self, work: impl FnOnce(&mut P::Lent<D>) -> R) -> R {
        // SAFETY: by the invariants.
        work(unsafe { &mut *self.shadow })
    }

    /// Panics if the forward sweep gave a `&mut` parameter a shape that its shadow cannot follow.
    #[inline(always)]
    #[track_caller]
    pub fn check_final(&self, name: &str, value: &P) {
        if !P::Element::IN_PLACE {
            self.with_shadow(|shadow| value.check::<D>(name, shadow));
        }
    }

    /// Panics if a `&mut` parameter has ended up with other cells than those that were seeded on entry.
    #[inline(always)]
    #[track_caller]
    pub fn check_unmoved(&self, name: &str, value: &P) {
        if !P::Element::IN_PLACE {
            // SAFETY: by the invariants.
            let shadows = P::shadows_mut(unsafe { &mut *self.shadow });
            let is_unmoved = runs_of::<_, Adjoint<D>>(value.values(), P::cells(&self.address), shadows) == self.runs;
            assert!(
                is_unmoved,
                "rayon-ad misjudged what happens to `{name}`, through a fault of its own: please report it"
            );
        }
    }

    /// Picks up the seed of a `&mut` parameter, for the cells that the parameter has ended up with.
    #[inline(always)]
    pub fn seed(&self, value: &P) -> Lifted {
        if P::Element::IN_PLACE {
            return Lifted::default();
        }
        let cells = P::cells(&self.address);
        Lifted::new(self.with_shadow(|it| runs_of::<_, Adjoint<D>>(value.values(), cells, P::shadows_mut(it))), true)
    }

    /// Adds the parameter's adjoint to its shadow.
    #[inline(always)]
    pub fn finish(self) {
        add_to_shadow(&self.runs);
    }
}

/// Seeds the cells that a result owns, and returns the adjoint of the floats that it holds inline.
/// The seed has the result's shape.
#[inline(always)]
pub fn seed_result<T: Twinned, D: Directions>(
    _: &Context<Adjoint<D>>,
    value: &T,
    twin: TwinOf<T, Adjoint<D>>,
    mut seed: T::Shadow<D>,
) -> BarOf<T, Adjoint<D>> {
    if T::IN_PLACE {
        return seed_in_place::<T, D>(seed);
    }
    let slot = Slot::default();
    twin.store(slot.at());
    let cells = T::cells::<Adjoint<D>>(&slot.at());
    fill::<T, Adjoint<D>>(slice::from_ref(value), cells, slice::from_mut(&mut seed));
    Twin::peek(slot.at())
}

/// The adjoint of a result that holds only floats, which is known before the result is.
#[inline(always)]
pub fn seed_in_place<T: Twinned, D: Directions>(mut seed: T::Shadow<D>) -> BarOf<T, Adjoint<D>> {
    assert!(T::IN_PLACE);
    <TwinOf<T, Adjoint<D>>>::peek(At::exclusive((&raw mut seed).cast()))
}
