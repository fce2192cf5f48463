//! Which twin goes with which type, and how its cells pair up with a caller's shadow.

use std::cmp::Ordering;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;
use std::{array, slice};

use super::project::Field;
use super::{At, Ats, Boxed, Boxes, Buffer, Buffers, Family, In, Owning, Passive, Real, Reals, Span, Spans, Twin};
use crate::boundary::Run;
use crate::context::Store;
use crate::directions::{Directions, One};
use crate::mode::{Mode, Tangent};
use crate::shadow::{Differentiable, check_shape, check_slice_shape, for_each_tuple};

/// The twin of a `T`.
pub type TwinOf<T, M> = In<<T as Twinned>::Twins, M>;
/// The twin of a reference to a `P`.
pub type AddressOf<P, M> = In<<P as Pointee>::Addresses, M>;
/// The adjoint of a `T`.
pub type BarOf<T, M> = <TwinOf<T, M> as Twin>::Bar;

type ShadowIn<T, M> = <T as Differentiable>::Shadow<<M as Mode>::Directions>;

/// A type that has a twin.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot carry a derivative",
    label = "this type has no shadow",
    note = "if it is your own type, add `#[derive(Differentiable)]` to it",
    note = "if no derivative is wanted, name the parameter in `#[differentiate(passive(..))]`, or mark the field `#[passive]`"
)]
pub trait Twinned: Differentiable + Sized {
    /// Its twin in each mode.
    type Twins: Family;
    /// Whether its cell is the very type of its shadow, so that a caller's shadow can be used in place.
    const IN_PLACE: bool = false;
    /// Whether it is a library's view of differentiated data.
    const IS_VIEW: bool = false;
    /// Whether it holds a `&` to differentiated data.
    const HOLDS_SHARED: bool = false;
    /// Whether it holds a `&mut` to differentiated data.
    const HOLDS_MUTABLE: bool = false;

    /// A twin with zero derivatives. What references lead to gets cells only if `deep`.
    fn adopt<M: Mode>(&self, store: &mut Store, deep: bool) -> TwinOf<Self, M>;
    /// A twin for a caller's `shadow`, which has the value's shape. Where it can, it has the shadow's own
    /// floats for cells. In a tangent form, its other cells hold copies.
    fn over_shadow<M: Mode>(&self, store: &mut Store, shadow: &ShadowIn<Self, M>) -> TwinOf<Self, M> {
        let (twin, slot) = (self.adopt::<M>(store, true), super::Slot::default());
        if !M::CARRIES {
            return twin;
        }
        twin.store(slot.at());
        crate::boundary::fill::<Self, M>(slice::from_ref(self), Self::cells::<M>(&slot.at()), &mut [shadow.clone()]);
        Twin::load(slot.at())
    }

    /// Lists the floats of the cell `at`, passive or not, beside those of `shadow`, which has the value's shape.
    fn pair<M: Mode>(&self, at: At<TwinOf<Self, M>>, shadow: &mut ShadowIn<Self, M>, runs: &mut Vec<Run>);

    /// [`Self::pair`] for each of `values`.
    #[inline]
    fn pair_each<M: Mode>(
        values: &[Self],
        cells: Span<TwinOf<Self, M>>,
        shadows: &mut [ShadowIn<Self, M>],
        runs: &mut Vec<Run>,
    ) {
        for (k, (value, shadow)) in values.iter().zip(shadows).enumerate() {
            value.pair::<M>(cells.at(k), shadow, runs);
        }
    }
}

/// What a reference can lead to: a [`Twinned`] type, seen as a slice of one element, or a slice.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot carry a derivative",
    label = "this type has no shadow",
    note = "if it is your own type, add `#[derive(Differentiable)]` to it",
    note = "if no derivative is wanted, name the parameter in `#[differentiate(passive(..))]`, or mark the field `#[passive]`"
)]
pub trait Pointee: Differentiable {
    /// The twin of a reference to it.
    type Addresses: Family;
    /// The type, or that of its elements.
    type Element: Twinned;
    /// What a caller lends as its shadow.
    type Lent<D: Directions>: ?Sized;

    /// Its elements.
    fn values(&self) -> &[Self::Element];
    /// Views an owned shadow as a lent one.
    fn lend<D: Directions>(shadow: &mut Self::Shadow<D>) -> &mut Self::Lent<D>;
    /// The shadows of its elements.
    fn shadows<D: Directions>(lent: &Self::Lent<D>) -> &[ElementShadow<Self, D>];
    /// The shadows of its elements.
    fn shadows_mut<D: Directions>(lent: &mut Self::Lent<D>) -> &mut [ElementShadow<Self, D>];
    /// The address of `cells`.
    fn address<M: Mode>(cells: Span<TwinOf<Self::Element, M>>) -> AddressOf<Self, M>;
    /// The cells at `address`.
    fn cells<M: Mode>(address: &AddressOf<Self, M>) -> Span<TwinOf<Self::Element, M>>;
    /// [`Twinned::over_shadow`] for a reference to it.
    fn address_over<M: Mode>(&self, store: &mut Store, shadow: &ShadowIn<Self, M>) -> AddressOf<Self, M> {
        let (cells, mut copy) = (lasting_cells::<_, M>(store, self.values()), M::CARRIES.then(|| shadow.clone()));
        if let Some(copy) = &mut copy {
            crate::boundary::fill::<_, M>(self.values(), cells, Self::shadows_mut(Self::lend(copy)));
        }
        Self::address::<M>(cells)
    }

    /// Panics unless the shadow has the value's shape.
    #[track_caller]
    fn check<D: Directions>(&self, name: &str, lent: &Self::Lent<D>);
}

type ElementShadow<P, D> = <<P as Pointee>::Element as Differentiable>::Shadow<D>;

#[diagnostic::do_not_recommend]
impl<T: Twinned> Pointee for T {
    type Addresses = Ats<T::Twins>;
    type Element = T;
    type Lent<D: Directions> = T::Shadow<D>;

    fn values(&self) -> &[T] {
        slice::from_ref(self)
    }

    fn lend<D: Directions>(shadow: &mut T::Shadow<D>) -> &mut T::Shadow<D> {
        shadow
    }

    fn shadows<D: Directions>(lent: &T::Shadow<D>) -> &[T::Shadow<D>] {
        slice::from_ref(lent)
    }

    fn shadows_mut<D: Directions>(lent: &mut T::Shadow<D>) -> &mut [T::Shadow<D>] {
        slice::from_mut(lent)
    }

    fn address<M: Mode>(cells: Span<TwinOf<T, M>>) -> At<TwinOf<T, M>> {
        cells.start()
    }

    fn cells<M: Mode>(at: &At<TwinOf<T, M>>) -> Span<TwinOf<T, M>> {
        Span::new(at.cell(), 1, at.owner())
    }

    fn address_over<M: Mode>(&self, store: &mut Store, shadow: &ShadowIn<T, M>) -> At<TwinOf<T, M>> {
        Buffer::<_, M>::holding(store, slice::from_ref(self), slice::from_ref(shadow)).lasting(store).start()
    }

    fn check<D: Directions>(&self, name: &str, lent: &T::Shadow<D>) {
        check_shape::<T, D>(name, self, lent);
    }
}

impl<T: Twinned> Pointee for [T] {
    type Addresses = Spans<T::Twins>;
    type Element = T;
    type Lent<D: Directions> = [T::Shadow<D>];

    fn values(&self) -> &[T] {
        self
    }

    fn lend<D: Directions>(shadow: &mut Vec<T::Shadow<D>>) -> &mut [T::Shadow<D>] {
        shadow
    }

    fn shadows<D: Directions>(lent: &[T::Shadow<D>]) -> &[T::Shadow<D>] {
        lent
    }

    fn shadows_mut<D: Directions>(lent: &mut [T::Shadow<D>]) -> &mut [T::Shadow<D>] {
        lent
    }

    fn address<M: Mode>(cells: Span<TwinOf<T, M>>) -> Span<TwinOf<T, M>> {
        cells
    }

    fn cells<M: Mode>(span: &Span<TwinOf<T, M>>) -> Span<TwinOf<T, M>> {
        *span
    }

    fn address_over<M: Mode>(&self, store: &mut Store, shadow: &Vec<ShadowIn<T, M>>) -> Span<TwinOf<T, M>> {
        buffer_over::<T, M>(store, self, shadow).lasting(store)
    }

    fn check<D: Directions>(&self, name: &str, lent: &[T::Shadow<D>]) {
        check_slice_shape::<T, D>(name, self, lent);
    }
}

/// Cells for `values` that last until the call ends.
pub(crate) fn lasting_cells<T: Twinned, M: Mode>(store: &mut Store, values: &[T]) -> Span<TwinOf<T, M>> {
    Buffer::<_, M>::of(store, values, |store, value| value.adopt::<M>(store, true)).lasting(store)
}

/// [`Twinned::over_shadow`] for the elements of a `Vec`.
#[inline]
#[expect(clippy::ptr_arg, reason = "the `Vec`'s own pointer may be written through, and a slice's may not")]
fn buffer_over<T: Twinned, M: Mode>(
    store: &mut Store,
    values: &[T],
    shadows: &Vec<ShadowIn<T, M>>,
) -> Buffer<TwinOf<T, M>, M> {
    if T::IN_PLACE {
        return Buffer::over(Span::exclusive(shadows.as_ptr().cast_mut().cast(), shadows.len()));
    }
    Buffer::holding(store, values, shadows)
}

impl<G: Twin, M: Mode> Buffer<G, M> {
    /// New cells, which hold [`Twinned::over_shadow`] for each of `values`.
    #[inline]
    pub(crate) fn holding<T: Twinned<Twins: Family<In<M> = G>>>(
        store: &mut Store,
        values: &[T],
        shadows: &[ShadowIn<T, M>],
    ) -> Self {
        let buffer = Self::new(store, values.len());
        for (k, (value, shadow)) in values.iter().zip(shadows).enumerate() {
            value.over_shadow::<M>(store, shadow).store(buffer.elements().at(k));
        }
        buffer
    }

    /// Its cells, which then last until the call ends.
    #[inline]
    pub(crate) fn lasting(self, store: &mut Store) -> Span<G> {
        let cells = self.elements();
        if std::mem::needs_drop::<Self>() {
            store.kept.push(Box::new(self));
        }
        cells
    }
}

/// [`Twinned::pair`] for each of `values`.
pub(crate) fn pair_all<T: Twinned, M: Mode>(
    values: &[T],
    cells: Span<TwinOf<T, M>>,
    shadows: &mut [ShadowIn<T, M>],
    runs: &mut Vec<Run>,
) {
    let is_in_place = T::IN_PLACE && cells.start().cell().addr() == shadows.as_ptr().addr();
    if !is_in_place && !<TwinOf<T, M>>::INERT {
        T::pair_each::<M>(values, cells, shadows, runs);
    }
}

macro_rules! float {
    ($($F:ty),*) => {$(
        impl Twinned for $F {
            type Twins = Owning<Reals<$F>>;
            const IN_PLACE: bool = true;

            #[inline(always)]
            fn adopt<M: Mode>(&self, _: &mut Store, _: bool) -> Real<$F, M> {
                Real::blank()
            }

            #[inline(always)]
            fn over_shadow<M: Mode>(&self, _: &mut Store, shadow: &ShadowIn<$F, M>) -> Real<$F, M> {
                Real(M::carry(|| *shadow))
            }

            #[inline]
            fn pair<M: Mode>(&self, at: At<Real<$F, M>>, shadow: &mut ShadowIn<$F, M>, runs: &mut Vec<Run>) {
                Run::append::<$F, M>(runs, Span::new(at.cell(), 1, at.owner()), slice::from_mut(shadow));
            }

            #[inline]
            fn pair_each<M: Mode>(_: &[$F], cells: Span<Real<$F, M>>, shadows: &mut [ShadowIn<$F, M>], runs: &mut Vec<Run>) {
                Run::append(runs, cells, shadows);
            }
        }
    )*};
}
float!(f32, f64);

macro_rules! passive {
    ($($T:ty),*) => {$(
        impl Twinned for $T {
            type Twins = Passive;
            const IN_PLACE: bool = true;

            #[inline(always)]
            fn adopt<M: Mode>(&self, _: &mut Store, _: bool) -> Passive {
                Passive
            }

            #[inline(always)]
            fn over_shadow<M: Mode>(&self, _: &mut Store, _: &ShadowIn<Self, M>) -> Passive {
                Passive
            }

            fn pair<M: Mode>(&self, _: At<Passive>, _: &mut ShadowIn<Self, M>, _: &mut Vec<Run>) {}
        }
    )*};
}
passive!(
    u8,
    u16,
    u32,
    u64,
    u128,
    usize,
    i8,
    i16,
    i32,
    i64,
    i128,
    isize,
    bool,
    char,
    (),
    String,
    &str,
    Range<usize>,
    Ordering,
    Duration
);

macro_rules! reference {
    ($Reference:ty, $mutable:literal) => {
        impl<P: Pointee + ?Sized> Twinned for $Reference {
            type Twins = P::Addresses;
            const HOLDS_SHARED: bool = P::Element::HOLDS_SHARED || !$mutable && !is_inert::<P::Element>();
            const HOLDS_MUTABLE: bool = $mutable && !is_inert::<P::Element>();

            #[inline(always)]
            fn adopt<M: Mode>(&self, store: &mut Store, deep: bool) -> AddressOf<P, M> {
                // rustc refuses this, unless an `Option` or a `Vec` hides the reference until now.
                assert!(deep || !Self::HOLDS_MUTABLE, "a passive `&mut` cannot be kept beside differentiated values");
                if deep { P::address::<M>(lasting_cells::<_, M>(store, P::values(self))) } else { Twin::blank() }
            }

            fn over_shadow<M: Mode>(&self, store: &mut Store, shadow: &ShadowIn<P, M>) -> AddressOf<P, M> {
                P::address_over::<M>(self, store, shadow)
            }

            fn pair<M: Mode>(&self, at: At<AddressOf<P, M>>, shadow: &mut ShadowIn<P, M>, runs: &mut Vec<Run>) {
                let cells = P::cells::<M>(&Twin::load(at));
                pair_all::<_, M>(P::values(self), cells, P::shadows_mut(P::lend(shadow)), runs);
            }
        }
    };
}
reference!(&P, false);
reference!(&mut P, true);

const fn is_inert<T: Twinned>() -> bool {
    <TwinOf<T, Tangent<One>>>::INERT
}

macro_rules! buffered {
    ($($Owner:ty),*) => {$(
        impl<T: Twinned> Twinned for $Owner {
            type Twins = Owning<Buffers<T::Twins>>;
            const HOLDS_SHARED: bool = T::HOLDS_SHARED;
            const HOLDS_MUTABLE: bool = T::HOLDS_MUTABLE;

            fn adopt<M: Mode>(&self, store: &mut Store, deep: bool) -> TwinOf<Self, M> {
                Buffer::of(store, self, |store, element| element.adopt::<M>(store, deep))
            }

            #[inline]
            fn over_shadow<M: Mode>(&self, store: &mut Store, shadow: &ShadowIn<Self, M>) -> TwinOf<Self, M> {
                buffer_over::<T, M>(store, self, shadow)
            }

            fn pair<M: Mode>(&self, at: At<TwinOf<Self, M>>, shadow: &mut ShadowIn<Self, M>, runs: &mut Vec<Run>) {
                pair_all::<_, M>(self, at.elements(), shadow, runs);
            }
        }
    )*};
}

buffered!(Vec<T>, Box<[T]>, Rc<[T]>, Arc<[T]>);

macro_rules! boxed {
    ($($Pointer:ident),*) => {$(
        impl<T: Twinned> Twinned for $Pointer<T> {
            type Twins = Boxes<T::Twins>;
            const HOLDS_SHARED: bool = T::HOLDS_SHARED;
            const HOLDS_MUTABLE: bool = T::HOLDS_MUTABLE;

            fn adopt<M: Mode>(&self, store: &mut Store, deep: bool) -> TwinOf<Self, M> {
                let target = T::adopt::<M>(self, store, deep);
                Boxed::new(store, target)
            }

            fn over_shadow<M: Mode>(&self, store: &mut Store, shadow: &ShadowIn<Self, M>) -> TwinOf<Self, M> {
                let target = T::over_shadow::<M>(self, store, shadow);
                Boxed::new(store, target)
            }

            fn pair<M: Mode>(&self, at: At<TwinOf<Self, M>>, shadow: &mut ShadowIn<Self, M>, runs: &mut Vec<Run>) {
                T::pair::<M>(self, at.boxed(), shadow, runs);
            }
        }
    )*};
}

boxed!(Box, Rc, Arc);

impl<T: Twinned, const K: usize> Twinned for [T; K] {
    type Twins = Owning<[T::Twins; K]>;
    const IN_PLACE: bool = T::IN_PLACE;
    const HOLDS_SHARED: bool = T::HOLDS_SHARED;
    const HOLDS_MUTABLE: bool = T::HOLDS_MUTABLE;

    #[inline(always)]
    fn adopt<M: Mode>(&self, store: &mut Store, deep: bool) -> TwinOf<Self, M> {
        array::from_fn(|k| self[k].adopt::<M>(store, deep))
    }

    #[inline(always)]
    fn over_shadow<M: Mode>(&self, store: &mut Store, shadow: &ShadowIn<Self, M>) -> TwinOf<Self, M> {
        array::from_fn(|k| self[k].over_shadow::<M>(store, &shadow[k]))
    }

    fn pair<M: Mode>(&self, at: At<TwinOf<Self, M>>, shadow: &mut ShadowIn<Self, M>, runs: &mut Vec<Run>) {
        pair_all::<_, M>(self, at.elements(), shadow, runs);
    }
}

macro_rules! optional {
    ($([$($generics:tt)*] $Optional:ty),*) => {$(
        impl<$($generics)*> Twinned for $Optional {
            type Twins = Owning<(T::Twins,)>;
            const HOLDS_SHARED: bool = T::HOLDS_SHARED;
            const HOLDS_MUTABLE: bool = T::HOLDS_MUTABLE;

            #[inline(always)]
            fn adopt<M: Mode>(&self, store: &mut Store, deep: bool) -> TwinOf<Self, M> {
                (self.iter().next().map_or_else(Twin::blank, |payload| payload.adopt::<M>(store, deep)),)
            }

            #[inline]
            fn over_shadow<M: Mode>(&self, store: &mut Store, shadow: &ShadowIn<Self, M>) -> TwinOf<Self, M> {
                let payload = self.iter().zip(shadow).next();
                (payload.map_or_else(Twin::blank, |(payload, shadow)| payload.over_shadow::<M>(store, shadow)),)
            }

            fn pair<M: Mode>(&self, at: At<TwinOf<Self, M>>, shadow: &mut ShadowIn<Self, M>, runs: &mut Vec<Run>) {
                if let (Some(payload), Some(shadow)) = (self.iter().next(), shadow) {
                    payload.pair::<M>(Field::<0>::field(at), shadow, runs);
                }
            }
        }
    )*};
}
optional!([T: Twinned] Option<T>, [T: Twinned, E] Result<T, E>);

macro_rules! tuple {
    ($($k:tt $T:ident),*) => {
        impl<$($T: Twinned),*> Twinned for ($($T,)*) {
            type Twins = Owning<($($T::Twins,)*)>;
            const IN_PLACE: bool = $($T::IN_PLACE)&&*;
            const HOLDS_SHARED: bool = $($T::HOLDS_SHARED)||*;
            const HOLDS_MUTABLE: bool = $($T::HOLDS_MUTABLE)||*;

            #[inline(always)]
            fn adopt<M: Mode>(&self, store: &mut Store, deep: bool) -> TwinOf<Self, M> {
                ($(self.$k.adopt::<M>(store, deep),)*)
            }

            #[inline(always)]
            fn over_shadow<M: Mode>(&self, store: &mut Store, shadow: &ShadowIn<Self, M>) -> TwinOf<Self, M> {
                ($(self.$k.over_shadow::<M>(store, &shadow.$k),)*)
            }

            fn pair<M: Mode>(&self, at: At<TwinOf<Self, M>>, shadow: &mut ShadowIn<Self, M>, runs: &mut Vec<Run>) {
                $(self.$k.pair::<M>(Field::<$k>::field(at), &mut shadow.$k, runs);)*
            }
        }
    };
}
for_each_tuple!(tuple);
