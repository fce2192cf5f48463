//! Derivatives that users write by hand.
//!
//! A rule knows only the public shadows, in one direction. So a sweep notes the [`Cells`] of each
//! argument and of the result, and for each direction copies them to a shadow, calls the rule, and
//! copies back what it wrote.

mod agreement;
mod effects;
mod flat;
mod later;
mod scratch;
mod seeds;
mod survey;

use std::marker::PhantomData;

pub use agreement::Agreement;
pub use effects::{Entered, has_effects, may_have_effects, probing, require_order};
pub use flat::{FlatOrder, Row};
pub use later::later;
pub use scratch::Scratch;
pub use seeds::{Convention, Ledger, counted};
pub use survey::Survey;
pub(crate) use survey::{Fingerprint, Listed};

/// What a custom rule that is `flat`, or has `effects`, is written with.
pub mod rule {
    pub use super::effects::{Replay, Surroundings};
    pub use super::flat::{Element, Floats, Sweep};
    pub use super::seeds::{Peers, Spread};
}

use crate::boundary::{Exchange, Run, exchange};
use crate::context::{Context, Witness};
use crate::directions::{Directions, One};
use crate::mode::{Adjoint, Mode, Tangent};
use crate::scalar::Scalar;
use crate::shadow::Shadow;
use crate::twin::{AddressOf, At, Derivative, Pointee, Span, Twin, TwinOf, Twinned, convert, pair_all};

/// A `&mut` parameter, as a custom rule sees it.
#[derive(Debug)]
pub struct Changed<'a, T: ?Sized> {
    /// Its value when the function was called.
    pub before: &'a T,
    /// Its value when the function returned.
    pub after: &'a T,
}

impl<T: ?Sized> Clone for Changed<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Changed<'_, T> {}

/// What a rule can be given a copy of.
#[diagnostic::on_unimplemented(
    message = "a custom rule is given a copy of each argument and of the result, but `{Self}` cannot be copied",
    note = "derive `Clone` for it, or pass it in an `Arc` if it is passive"
)]
pub trait Copyable {
    /// The copy.
    type Copy;
    /// Makes it.
    fn copied(&self) -> Self::Copy;
    /// Views it as the original.
    fn view(copy: &Self::Copy) -> &Self;
}

#[diagnostic::do_not_recommend]
impl<T: ToOwned + ?Sized> Copyable for T {
    type Copy = T::Owned;

    #[inline(always)]
    fn copied(&self) -> T::Owned {
        self.to_owned()
    }

    #[inline(always)]
    fn view(copy: &T::Owned) -> &T {
        std::borrow::Borrow::borrow(copy)
    }
}

/// A copy of a `T`.
pub struct Kept<T: Copyable + ?Sized>(T::Copy);

impl<T: Copyable + ?Sized> Kept<T> {
    /// Copies `value`.
    #[inline(always)]
    pub fn new(value: &T) -> Self {
        Self(value.copied())
    }

    /// The copy.
    #[inline(always)]
    pub fn get(&self) -> &T {
        T::view(&self.0)
    }
}

/// The tangent that a parameter adds to the result's.
#[inline(always)]
pub fn forwards<P: Scalar, R: Scalar, D: Directions>(tangent: Derivative<P, D>, partial: P) -> Derivative<R, D> {
    convert(Witness::new(), tangent * partial)
}

/// The adjoint that the result hands to a parameter.
#[inline(always)]
pub fn backwards<P: Scalar, R: Scalar, D: Directions>(seed: Derivative<R, D>, partial: P) -> Derivative<P, D> {
    convert::<R, P, _>(Witness::new(), seed) * partial
}

/// The second-order term of [`backwards`], given the tangent of the partial if there is one.
#[inline(always)]
pub fn curved<P: Scalar, R: Scalar, D: Directions>(seed: Derivative<R, D>, change: Option<P>) -> Derivative<P, D> {
    let term = |change| crate::second::curved(convert(Witness::new(), seed), crate::second::Change(change));
    change.map_or_else(crate::twin::Total::zero, term)
}

/// The numbers of the directions.
pub fn directions<D: Directions>() -> std::ops::Range<usize> {
    0..D::COUNT
}

/// Where the derivatives of one value were at one moment. It holds no address that is in a cell, so
/// a reverse sweep can use it.
pub struct Cells<M> {
    name: &'static str,
    runs: Vec<Run>,
    mode: PhantomData<M>,
}

impl<M: Mode> Cells<M> {
    /// Those of the parameter `name`.
    #[track_caller]
    pub fn of<P: Pointee + ?Sized>(name: &'static str, value: &P, address: &AddressOf<P, M>) -> Self {
        let (mut shadow, mut runs) = (value.zero_shadow::<M::Directions>(), Vec::new());
        pair_all::<_, M>(value.values(), P::cells(address), P::shadows_mut(P::lend(&mut shadow)), &mut runs);
        let has_object = runs.iter().any(Run::is_object);
        assert!(!has_object, "`{name}` holds a differentiated `dyn` object, whose derivative no custom rule can see");
        Self { name, runs, mode: PhantomData }
    }

    /// Those of a `&mut` parameter after the call, which may have changed its shape.
    #[track_caller]
    pub fn renewed<P: Pointee + ?Sized>(
        cx: &mut Context<M>,
        name: &'static str,
        value: &P,
        address: &AddressOf<P, M>,
    ) -> Self {
        const { assert!(!P::Element::HOLDS_SHARED, "no custom rule can follow a reference inside a `&mut` parameter") };
        if !<TwinOf<P::Element, M>>::FLAT {
            let cells = P::cells::<M>(address);
            for (k, element) in value.values().iter().enumerate() {
                element.adopt::<M>(&mut cx.store, false).store(cells.at(k));
            }
        }
        Self::of(name, value, address)
    }

    /// New ones for a result, whose twin goes to `at`.
    #[track_caller]
    pub fn of_result<R: Twinned>(cx: &mut Context<M>, value: &R, at: At<TwinOf<R, M>>) -> Self {
        const { assert!(!R::HOLDS_SHARED && !R::HOLDS_MUTABLE, "no custom rule can follow a reference inside a result") };
        value.adopt::<M>(&mut cx.store, false).store(at);
        Self::of("value", value, &at)
    }

    #[track_caller]
    fn exchange<P: Pointee + ?Sized>(&self, value: &P, shadow: &mut Shadow<P>, direction: usize, how: Exchange) {
        if let Err(mismatch) = value.compare_shape::<One>(shadow) {
            panic!("after its custom rule, {}", mismatch.describe(self.name));
        }
        let mut narrow = Vec::new();
        pair_all::<_, Tangent<One>>(value.values(), Span::blank(), P::shadows_mut(P::lend(shadow)), &mut narrow);
        exchange::<M::Directions>(&self.runs, &narrow, direction, how);
    }

    fn shadow<P: Pointee + ?Sized>(&self, value: &P, direction: usize, how: Exchange) -> Shadow<P> {
        let mut shadow = value.zero_shadow::<One>();
        self.exchange(value, &mut shadow, direction, how);
        shadow
    }
}

impl<M: Mode> Cells<M> {
    /// The tangent in one direction.
    pub fn read<P: Pointee + ?Sized>(&self, value: &P, direction: usize) -> Shadow<P> {
        self.shadow(value, direction, Exchange::Read)
    }

    /// Sets the tangent in one direction.
    #[track_caller]
    pub fn write<P: Pointee + ?Sized>(&self, value: &P, direction: usize, mut tangent: Shadow<P>) {
        self.exchange(value, &mut tangent, direction, Exchange::Write);
    }
}

impl<D: Directions> Cells<Adjoint<D>> {
    /// Takes the seed in one direction.
    pub fn take<P: Pointee + ?Sized>(&self, value: &P, direction: usize) -> Shadow<P> {
        self.shadow(value, direction, Exchange::Take)
    }

    /// Adds to the adjoint in one direction.
    #[track_caller]
    pub fn add<P: Pointee + ?Sized>(
        &self,
        cx: &mut Context<Adjoint<D>>,
        value: &P,
        direction: usize,
        mut adjoint: Shadow<P>,
    ) {
        self.exchange(value, &mut adjoint, direction, Exchange::Add(&mut cx.store.deferred));
    }
}
