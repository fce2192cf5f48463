//! Elements and views, whose cells are found from their addresses.

use std::marker::PhantomData;
use std::ops::Index;

use super::layout::Layout;
use super::twin::{Dense, DenseOf, Element, ElementsOf, Kind, Strided, View, check_extent};
use crate::context::Context;

use crate::loops::{IntoSource, Items};
use crate::mode::Mode;
use crate::twin::{At, Buffer, Family, Ignore, In, Passive, Settle, Span, Total, Twin, TwinOf, Twinned};

/// The address of a value whose elements have the twin `G`, once references are followed.
#[diagnostic::on_unimplemented(
    message = "no derivative follows the elements of this value",
    note = "pass an array, a view, a `Vec` or a slice"
)]
pub trait Elements<G: Twin> {
    /// Their cells.
    fn cells(self) -> Span<G>;
}

macro_rules! elements {
    ($([$($generics:tt)*] $Address:ty => $G:ty, $cells:expr;)*) => {$(
        impl<$($generics)*> Elements<$G> for $Address {
            #[cfg_attr(not(debug_assertions), inline(always))]
            fn cells(self) -> Span<$G> {
                $cells(self)
            }
        }
    )*};
}

elements! {
    [G: Twin] Passive => G, |_| Span::blank();
    [G: Twin] Span<G> => G, |span| span;
    [G: Twin, const N: usize] At<[G; N]> => G, Self::elements;
    [G: Twin, M: Mode] At<Buffer<G, M>> => G, Self::elements;
    [K: Kind, G: Element<In<M> = E>, E: Twin, M: Mode] At<Dense<K, G, M>> => E, Self::places;
}

/// The cells of `whole`, which is at `address`.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub fn cells<X: Strided<Element: Twinned> + ?Sized, M: Mode>(
    _: &Context<M>,
    address: impl Settle<Settled: Elements<TwinOf<X::Element, M>>>,
    whole: &X,
) -> Span<TwinOf<X::Element, M>> {
    check_extent(address.settle().cells(), whole.layout())
}

/// Where a value's lowest element is.
pub struct Anchor<T>(usize, PhantomData<fn(T)>);

impl<T> Clone for Anchor<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Anchor<T> {}

/// See [`Anchor`].
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn anchor<X: Strided + ?Sized>(whole: &X) -> Anchor<X::Element> {
    Anchor(whole.lowest().addr(), PhantomData)
}

impl<T> Anchor<T> {
    /// That of an element's cell.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn position(self, element: *const T) -> usize {
        element.addr().wrapping_sub(self.0) / size_of::<T>().max(1)
    }

    /// The cells of the `extent` places from `lowest` on.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    fn within<G: Twin>(self, cells: Span<G>, lowest: *const T, extent: usize) -> Span<G> {
        let offset = if extent == 0 { 0 } else { self.position(lowest) };
        assert!(
            cells.start().is_passive() || offset + extent <= cells.len(),
            "the library returned a copy where a view was expected"
        );
        cells.slice(offset..offset + extent)
    }
}

/// What a library may return that leads into a value whose elements are `T`.
#[diagnostic::on_unimplemented(
    message = "no derivative follows this method to a `{Self}`",
    note = "call it on a view, as in `.view()`, and take `.to_owned()` of the result"
)]
pub trait Part<T: Twinned> {
    /// Its twin.
    type Twin<M: Mode>: Twin;

    /// Finds its cells among `cells`.
    fn twin<M: Mode>(&self, anchor: Anchor<T>, cells: Span<TwinOf<T, M>>) -> Self::Twin<M>;
}

/// The twin of a view.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub(super) fn view<X: Strided<Element: Twinned<Twins: Element>>, M: Mode>(
    view: &X,
    anchor: Anchor<X::Element>,
    cells: Span<TwinOf<X::Element, M>>,
) -> Dense<View, ElementsOf<X>, M> {
    Dense(anchor.within(cells, view.lowest(), view.layout().extent()))
}

macro_rules! part {
    ($([$($generics:tt)*] $Part:ty => $Twin:ty, |$this:pat_param, $anchor:pat_param, $cells:pat_param| $twin:expr;)*) => {$(
        impl<T: $crate::twin::Twinned, $($generics)*> $crate::library::parts::Part<T> for $Part
        where
            T::Twins: $crate::library::twin::Element,
        {
            type Twin<M: $crate::mode::Mode> = $Twin;

            #[cfg_attr(not(debug_assertions), inline(always))]
            #[track_caller]
            fn twin<M: $crate::mode::Mode>(
                &self,
                $anchor: $crate::library::parts::Anchor<T>,
                $cells: $crate::twin::Span<$crate::twin::TwinOf<T, M>>,
            ) -> $Twin {
                let $this = self;
                $twin
            }
        }
    )*};
}

pub(super) use part;

part! {
    [] &T => At<TwinOf<T, M>>, |this, anchor, cells| anchor.within(cells, *this, 1).start();
    [] &mut T => At<TwinOf<T, M>>, |this, anchor, cells| anchor.within(cells, &raw const **this, 1).start();
    [] &[T] => Span<TwinOf<T, M>>, |this, anchor, cells| anchor.within(cells, this.as_ptr(), this.len());
    [] &mut [T] => Span<TwinOf<T, M>>, |this, anchor, cells| anchor.within(cells, this.as_ptr(), this.len());
    [P: Part<T>] Option<P> => (P::Twin<M>,), |this, anchor, cells| (this.as_ref().map_or_else(Twin::blank, |part| part.twin::<M>(anchor, cells)),);
    [P: Part<T>, E] Result<P, E> => (P::Twin<M>,), |this, anchor, cells| (this.as_ref().map_or_else(|_| Twin::blank(), |part| part.twin::<M>(anchor, cells)),);
}

macro_rules! tuple {
    ($($k:tt $P:ident)*) => {
        part!([$($P: Part<T>),*] ($($P,)*) => ($($P::Twin<M>,)*), |this, anchor, cells| ($(this.$k.twin::<M>(anchor, cells),)*););
    };
}

tuple!(0 P 1 Q);
tuple!(0 P 1 Q 2 R);
tuple!(0 P 1 Q 2 R 3 S);

/// The twin of an item that the library's iterator gave.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub fn found<T: Twinned, P: Part<T>, M: Mode>(
    _: &mut Context<M>,
    cells: Span<TwinOf<T, M>>,
    anchor: Anchor<T>,
    item: &P,
) -> (P::Twin<M>, Ignore<()>) {
    (item.twin::<M>(anchor, cells), Ignore::default())
}

/// No items, of the type that `_part` takes from each of `_all`. It tells a loop whether they are its own.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn items_like<Whole, P>(
    _all: &[Whole],
    _part: fn(Whole) -> P,
) -> Items<<[P; 0] as IntoSource>::Stored, <[P; 0] as IntoSource>::Item> {
    crate::loops::into_source::<[P; 0]>([]).0
}

/// [`Indexed::locate`](crate::dispatch::index::Indexed::locate).
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub(super) fn locate<
    X: Strided<Element: Twinned<Twins: Element>> + Index<K, Output = X::Element> + ?Sized,
    K,
    M: Mode,
>(
    whole: &X,
    key: K,
    at: At<DenseOf<X, M>>,
) -> At<TwinOf<X::Element, M>> {
    check_extent(at.places(), whole.layout()).at(offset(whole, key))
}

/// The position of `whole[key]` among the cells.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub fn offset<X: Strided + Index<K, Output = X::Element> + ?Sized, K>(whole: &X, key: K) -> usize {
    (std::ptr::from_ref(&whole[key]).addr() - whole.lowest().addr()) / size_of::<X::Element>().max(1)
}

macro_rules! indexed {
    ($([$($generics:tt)*] $Type:ty $(where [$($bounds:tt)*])?),*) => {$(
        impl<T, K, M: $crate::mode::Mode, $($generics)*> $crate::dispatch::index::Indexed<K, M> for $Type
        where
            T: $crate::twin::Twinned<Twins: $crate::library::twin::Element>,
            Self: $crate::library::twin::Strided<Element = T> + std::ops::Index<K, Output = T>,
            $($($bounds)*)?
        {
            type Twin = $crate::library::twin::DenseOf<Self, M>;
            type Found = $crate::twin::At<$crate::twin::TwinOf<T, M>>;

            #[cfg_attr(not(debug_assertions), inline(always))]
            #[track_caller]
            fn locate(&self, key: K, _: &mut $crate::context::Context<M>, at: $crate::twin::At<Self::Twin>) -> Self::Found {
                $crate::library::parts::locate(self, key, at)
            }
        }
    )*};
}

pub(super) use indexed;

/// The gate of a method that returns elements or views of its receiver.
#[derive(Default)]
pub struct Viewed;
/// The gate of one that takes its receiver by value, and leaves the elements where they are.
#[derive(Default)]
pub struct Rearranged;
/// The gate of one that tells of its receiver's shape, or is piecewise constant.
#[derive(Default)]
pub struct Observed;

macro_rules! passive_arguments {
    ($($Gate:ty),*) => {$(
        impl $Gate {
            /// Tells rustc that the arguments are passive.
            #[cfg_attr(not(debug_assertions), inline(always))]
            pub fn tie<G>(self, _: impl Sized, _: impl Sized, _: &(G, Passive, Passive)) -> Self {
                self
            }
        }
    )*};
}

passive_arguments!(Viewed, Rearranged, Observed);

/// A call through [`Viewed`].
pub struct Viewing<T: Twinned, M: Mode>(Anchor<T>, Span<TwinOf<T, M>>);

impl Viewed {
    /// Runs before the library's method.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn start<X: Strided<Element: Twinned>, M: Mode>(
        self,
        (whole, _, _): (&X, impl Sized, impl Sized),
        cx: &mut Context<M>,
        (address, _, _): (impl Settle<Settled: Elements<TwinOf<X::Element, M>>>, Passive, Passive),
    ) -> Viewing<X::Element, M> {
        Viewing(anchor(whole), cells(cx, address, whole))
    }
}

impl<T: Twinned, M: Mode> Viewing<T, M> {
    /// Takes what it returned.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn finish<P: Part<T>>(self, part: P, _: &mut Context<M>) -> (P, P::Twin<M>, NoSeed) {
        let twin = part.twin::<M>(self.0, self.1);
        (part, twin, NoSeed)
    }
}

/// The reverse of a call that only finds cells.
#[derive(Clone, Copy)]
pub struct NoSeed;

impl<M, Seed> crate::context::Pullback<M, Seed> for NoSeed {
    type Adjoints = ((), (), ());

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn pull(self, _: &mut Context<M>, _: Seed) -> Self::Adjoints {
        Total::zero()
    }
}

/// A call through [`Rearranged`].
pub struct Rearranging<G>(G);

impl Rearranged {
    /// Runs before the library's method.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn start<G: Twin<Bar = ()>, M>(
        self,
        _: impl Sized,
        _: &mut Context<M>,
        (address, _, _): (impl Settle<Settled = At<G>>, Passive, Passive),
    ) -> Rearranging<G> {
        Rearranging(G::load(address.settle()))
    }
}

/// The twin `G`, or that of a `Result` that holds it.
pub trait Holds<G> {
    /// Wraps it.
    fn hold(twin: G) -> Self;
}

impl<K: Kind, G: Element, M: Mode> Holds<Self> for Dense<K, G, M> {
    fn hold(twin: Self) -> Self {
        twin
    }
}

impl<G> Holds<G> for (G,) {
    fn hold(twin: G) -> Self {
        (twin,)
    }
}

impl<G> Rearranging<G> {
    /// Takes what it returned.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn finish<X: Twinned<Twins: Family<In<M>: Holds<G>>>, M: Mode>(
        self,
        value: X,
        _: &mut Context<M>,
    ) -> (X, In<X::Twins, M>, NoSeed) {
        (value, Holds::hold(self.0), NoSeed)
    }
}

impl Observed {
    /// Runs before the library's method.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn start<M>(self, _: impl Sized, _: &mut Context<M>, _: impl Sized) -> Self {
        self
    }

    /// Takes what it returned.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn finish<R, M>(self, value: R, _: &mut Context<M>) -> (R, Passive, NoSeed) {
        (value, Passive, NoSeed)
    }
}
