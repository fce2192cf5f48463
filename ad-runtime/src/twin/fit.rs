//! Giving a value the twin that its destination expects: at a call, a store, or where branches join.
//!
//! A passive value gains zero derivatives and references follow Rust's coercions. No differentiated
//! value fits a passive destination, and that missing impl is how rustc refuses to lose a derivative.

use std::marker::PhantomData;

use super::project::Sequence;
use super::{At, Boxed, Family, Inert, Owned, Passive, Settle, Span, Total, Twin, TwinOf, Twinned};
use crate::context::{Context, Pullback, Store, Witness};
use crate::mode::Mode;

/// A twin that can be made from the twin `Source` of a `T`.
#[diagnostic::on_unimplemented(
    message = "the derivative of this `{T}` cannot follow it here",
    note = "convert a differentiated value to the exact type that is expected, as with `&values[..]`",
    note = "a passive `&mut` cannot receive differentiated values: make it differentiated, or lend it with `&*`"
)]
pub trait Accept<Source: Twin, T, M>: Twin {
    /// The reverse.
    type Pullback: Copy + Default;
    /// Makes the twin.
    fn accept(store: &mut Store, value: &T, source: Source) -> Self;
}

/// A reverse that hands the adjoint on as it is.
#[derive(Clone, Copy, Default)]
pub struct Through;

impl<M, Bar> Pullback<M, Bar> for Through {
    type Adjoints = (Bar,);

    #[inline(always)]
    fn pull(self, _: &mut Context<M>, bar: Bar) -> (Bar,) {
        (bar,)
    }
}

/// The reverse of an operation whose operand has no derivative, and the adjoint `Bar`.
#[derive(Clone, Copy)]
pub struct Ignore<Bar>(PhantomData<Bar>);

impl<Bar> Default for Ignore<Bar> {
    #[inline(always)]
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<M, Seed, Bar: Total> Pullback<M, Seed> for Ignore<Bar> {
    type Adjoints = (Bar,);

    #[inline(always)]
    fn pull(self, _: &mut Context<M>, _: Seed) -> (Bar,) {
        (Total::zero(),)
    }
}

impl<Source: Inert, T, M> Accept<Source, T, M> for Passive {
    type Pullback = Ignore<Source::Bar>;

    #[inline(always)]
    fn accept(_: &mut Store, _: &T, _: Source) -> Self {
        Self
    }
}

macro_rules! unchanged {
    ([$($generics:tt)*] $Twin:ty) => {
        impl<$($generics)*, T, M: Mode> Accept<Self, T, M> for $Twin {
            type Pullback = Through;

            #[inline(always)]
            fn accept(_: &mut Store, _: &T, source: Self) -> Self {
                source
            }
        }
    };
}

unchanged!([G: Owned] G);
unchanged!([G: Twin] Boxed<G, M>);

impl<G: Owned, T: Twinned<Twins: Family<In<M> = G>>, M: Mode> Accept<Passive, T, M> for G {
    type Pullback = Ignore<()>;

    #[inline(always)]
    fn accept(store: &mut Store, value: &T, _: Passive) -> Self {
        const {
            assert!(
                !T::IS_VIEW || !T::HOLDS_MUTABLE,
                "a passive mutable view cannot receive differentiated values: make its array differentiated"
            )
        };
        value.adopt::<M>(store, false)
    }
}

/// The box may be about to become one of a `dyn`.
impl<G: Twin, Own: Twin, T: Twinned<Twins: Family<In<M> = Boxed<Own, M>>>, M: Mode> Accept<Passive, T, M>
    for Boxed<G, M>
where
    Self: Accept<Boxed<Own, M>, T, M>,
{
    type Pullback = Ignore<()>;

    fn accept(store: &mut Store, value: &T, _: Passive) -> Self {
        let own = value.adopt::<M>(store, false);
        <Self as Accept<Boxed<Own, M>, T, M>>::accept(store, value, own)
    }
}

macro_rules! address {
    ($([$($generics:tt)*] $Source:ty, $T:ty => $Target:ty $(where [$($bounds:tt)*])?, $accept:expr;)*) => {$(
        impl<$($generics)*, M> Accept<$Source, $T, M> for $Target $(where $($bounds)*)? {
            type Pullback = Through;

            #[inline(always)]
            fn accept(store: &mut Store, _: &$T, source: $Source) -> Self {
                $accept(store, source)
            }
        }
    )*};
}

address! {
    [G: Twin, T: ?Sized] Passive, &T => At<G>, |_, _| Self::blank();
    [G: Twin, T: ?Sized] Passive, &T => Span<G>, |_, _| Self::blank();
    [G: Twin, T: ?Sized] Passive, &mut T => At<G> where [G: Unwritten], |_, _| Self::blank();
    [G: Twin, T: ?Sized] Passive, &mut T => Span<G> where [G: Unwritten], |_, _| Self::blank();
    [G: Twin, T] Span<G>, T => Span<G>, |_, span| span;
    [G: Twin, S: Twin, T] At<S>, T => At<G> where [S: Reaches<G>], S::reach;
    [G: Twin, S: Twin, T] At<S>, T => Span<G>
        where [At<S>: Settle<Settled: Sequence<Elements = Self>>], |_, at| super::span(at);
}

/// What a passive `&mut` may lead to where a differentiated one is expected: nothing with a float.
#[diagnostic::on_unimplemented(
    message = "a differentiated value could be written through this passive `&mut`, and its derivative would be lost",
    note = "make the data differentiated, or if it is only read, lend it with `&*`"
)]
pub trait Unwritten {}

#[diagnostic::do_not_recommend]
impl<G: Inert> Unwritten for G {}

/// Coercion between references, as from `&&f64` to `&f64`, or from `&Struct` to `&dyn Trait`.
#[diagnostic::on_unimplemented(
    message = "no derivative follows this coercion of a reference",
    note = "borrow the exact type that is expected, and go through no `Deref` of yours"
)]
pub trait Reaches<Target: Twin>: Twin {
    /// Follows the references in between.
    fn reach(store: &mut Store, at: At<Self>) -> At<Target>;
}

impl<G: Twin> Reaches<G> for G {
    #[inline(always)]
    fn reach(_: &mut Store, at: At<G>) -> At<G> {
        at
    }
}

impl<G: Twin> Reaches<G> for At<G> {
    #[inline(always)]
    fn reach(_: &mut Store, at: At<Self>) -> At<G> {
        Self::load(at)
    }
}

impl<G: Twin, M: Mode> Reaches<G> for Boxed<G, M> {
    #[inline(always)]
    fn reach(_: &mut Store, at: At<Self>) -> At<G> {
        at.boxed()
    }
}

/// [`fit`] to whatever comes next. The witness learns the type of `source`.
#[inline(always)]
pub fn fit_noting<Target: Accept<Source, T, M>, Source: Twin, T, M>(
    cx: &mut Context<M>,
    source: Source,
    _: Witness<Source>,
    value: &T,
) -> (Target, Target::Pullback) {
    fit(cx, source, Witness::new(), value)
}

/// Gives `value`, whose twin is `source`, the twin that the witness stands for.
#[inline(always)]
pub fn fit<Target: Accept<Source, T, M>, Source: Twin, T, M>(
    cx: &mut Context<M>,
    source: Source,
    _: Witness<Target>,
    value: &T,
) -> (Target, Target::Pullback) {
    (Target::accept(&mut cx.store, value, source), Default::default())
}

/// Finds the twin of any type: `(&Probe(&value)).twin_type(cx)`. Method lookup tries
/// [`ProbeTwinned`] first, and falls back on [`ProbeAny`].
pub struct Probe<'a, T>(pub &'a T);

/// See [`Probe`].
pub trait ProbeTwinned<T: Twinned> {
    /// The type's own twin.
    #[inline(always)]
    fn twin_type<M: Mode>(&self, _: &Context<M>) -> Witness<TwinOf<T, M>> {
        Witness::new()
    }
}

impl<T: Twinned> ProbeTwinned<T> for Probe<'_, T> {}

/// See [`Probe`].
pub trait ProbeAny {
    /// A type that has no twin of its own is passive.
    #[inline(always)]
    fn twin_type<M>(&self, _: &Context<M>) -> Witness<Passive> {
        Witness::new()
    }
}

impl<T> ProbeAny for &Probe<'_, T> {}
