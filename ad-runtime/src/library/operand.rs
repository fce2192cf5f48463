//! What a rule knows of an operand: its layout, a copy of its floats if it reads them, and its cells.
//!
//! Invariants: a [`Stored`] copy lasts as long as its [`Keeper`] in a tangent form, and until the call
//! ends in an adjoint form; a rule reads only indices within the lengths, and only what it asked to keep.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use super::layout::{Index, Layout, Packed, Strides};
use super::twin::{Cells, Dense, Element, Kind, Strided};
use crate::context::Store;
use crate::directions::{Directions, IfSecond, One, Order};
use crate::mode::Mode;
use crate::scalar::Scalar;
use crate::second::Dual;
use crate::twin::{At, Boxed, Buffer, Passive, Real, Span, Twin};

/// Fewer floats are copied again in less time than it takes to find an earlier copy.
const FEWEST_SHARED: usize = 256;
/// How many of the latest copies are tried.
const MOST_TRIED: usize = 16;

/// Where copies go. A tangent form must not fill the arena with them.
pub struct Keeper<'k, F> {
    pub(super) store: Option<&'k mut Store>,
    pub(super) own: &'k mut Vec<Vec<F>>,
}

/// A copy of an operand's floats.
pub trait Values<F: Scalar>: Copy + Send + Sync + 'static {
    /// The layout of the copy.
    type Layout: Layout;
    /// The same floats with their tangents.
    type Dual: Values<Dual<F>>;

    /// Copies them, or only pretends to if there is no `keeper`.
    fn of<X: Strided<Element = F> + ?Sized>(value: &X, keeper: Option<Keeper<F>>) -> Self;
    /// One of them.
    fn get(&self, index: Index) -> F;
    /// All of them, with the layout of the slice.
    fn all(&self) -> (&[F], Self::Layout);
    /// A copy of their tangents, if they were copied. `tangent` gives each, at an index of `cells`.
    fn tangents(&self, store: &mut Store, cells: impl Layout, tangent: impl Fn(Index) -> F) -> Option<Self>;
    /// Them and `tangents`, in `room` unless they are held in place.
    fn dual(&self, tangents: Option<Self>, room: &mut Vec<Dual<F>>) -> Self::Dual;
}

impl<F: Scalar> Values<F> for () {
    type Layout = Packed<1, 1>;
    type Dual = ();

    fn of<X: ?Sized>(_: &X, _: Option<Keeper<F>>) {}

    fn tangents(&self, _: &mut Store, _: impl Layout, _: impl Fn(Index) -> F) -> Option<()> {
        None
    }

    fn dual(&self, _: Option<()>, _: &mut Vec<Dual<F>>) {}

    fn get(&self, _: Index) -> F {
        unreachable!("the rule did not ask for these values")
    }

    fn all(&self) -> (&[F], Packed<1, 1>) {
        unreachable!("the rule did not ask for these values")
    }
}

/// A copy in place.
#[derive(Clone, Copy)]
pub struct Held<F, const R: usize, const C: usize>([[F; R]; C]);

impl<F: Scalar, const R: usize, const C: usize> Values<F> for Held<F, R, C> {
    type Layout = Packed<R, C>;
    type Dual = Held<Dual<F>, R, C>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn of<X: Strided<Element = F> + ?Sized>(value: &X, _: Option<Keeper<F>>) -> Self {
        assert!(value.layout().extent() == R * C);
        // SAFETY: an inline value is its elements, and they are that many.
        Self(unsafe { value.origin().cast::<[[F; R]; C]>().read() })
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get(&self, index: Index) -> F {
        self.0.as_flattened()[Packed::<R, C>.offset(index)]
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn all(&self) -> (&[F], Packed<R, C>) {
        (self.0.as_flattened(), Packed)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn tangents(&self, _: &mut Store, _: impl Layout, tangent: impl Fn(Index) -> F) -> Option<Self> {
        let mut tangents = *self;
        Packed::<R, C>.each(
            #[cfg_attr(not(debug_assertions), inline(always))]
            |index @ [i, j, ..]| tangents.0[j][i] = tangent(index),
        );
        Some(tangents)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn dual(&self, tangents: Option<Self>, _: &mut Vec<Dual<F>>) -> Self::Dual {
        let (mut duals, changes) = ([[Dual::ZERO; R]; C], tangents.map_or([[F::ZERO; R]; C], |tangents| tangents.0));
        Packed::<R, C>.each(
            #[cfg_attr(not(debug_assertions), inline(always))]
            |[i, j, ..]| duals[j][i] = Dual { value: self.0[j][i], change: changes[j][i] },
        );
        Held(duals)
    }
}

/// A copy elsewhere.
#[derive(Clone, Copy)]
pub struct Stored<F, L>(*const F, L);

impl<F: Scalar, L: Layout> Values<F> for Stored<F, L> {
    type Layout = L;
    type Dual = Stored<Dual<F>, L>;

    #[inline]
    fn of<X: Strided<Element = F> + ?Sized>(value: &X, keeper: Option<Keeper<F>>) -> Self {
        let layout: L =
            *(&value.layout() as &dyn std::any::Any).downcast_ref().expect("a value is stored with its own layout");
        let (Some(Keeper { mut store, own }), count) = (keeper, layout.count()) else {
            return Self(std::ptr::null(), layout);
        };
        if let Some(store) = store.as_mut().filter(|_| count >= FEWEST_SHARED && layout.extent() == count) {
            // SAFETY: the elements fill their extent.
            return Self(shared_copy(store, unsafe { std::slice::from_raw_parts(value.lowest(), count) }), layout);
        }
        let mut next = store.map_or_else(
            || own.push_mut(Vec::with_capacity(count)).as_mut_ptr(),
            |store| store.arena.reserve::<F>(count),
        );
        if layout.extent() == count {
            // SAFETY: the elements fill their extent, and there is room for them.
            unsafe { next.copy_from_nonoverlapping(value.lowest(), count) };
            return Self(next, layout);
        }
        let copy = Self(next, layout.packed());
        super::container::each_element(value, |&element, _| {
            // SAFETY: there is room for each element.
            unsafe { next.write(element) };
            next = next.wrapping_add(1);
        });
        copy
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get(&self, index: Index) -> F {
        debug_assert!(!self.0.is_null() && self.1.offset(index) < self.1.extent());
        // SAFETY: by the invariants.
        unsafe { *self.0.add(self.1.offset(index)) }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn all(&self) -> (&[F], L) {
        assert!(!self.0.is_null(), "the rule did not ask for these values");
        // SAFETY: by the invariants.
        (unsafe { std::slice::from_raw_parts(self.0, self.1.extent()) }, self.1)
    }

    #[inline]
    fn tangents(&self, store: &mut Store, cells: impl Layout, tangent: impl Fn(Index) -> F) -> Option<Self> {
        if self.0.is_null() {
            return None;
        }
        let (values, layout) = self.all();
        let start = store.arena.zeros(size_of_val(values)).cast::<F>();
        // SAFETY: they are that many zeros, which nothing else refers to.
        let copy = unsafe { std::slice::from_raw_parts_mut(start, values.len()) };
        // Only a decomposition has other floats than it has cells.
        if layout.count() > cells.count() {
            super::second::factor_tangents(values, copy, cells.dim(0), tangent);
        } else {
            layout.each(|index| copy[layout.offset(index)] = tangent(index));
        }
        Some(Self(start, layout))
    }

    #[inline]
    fn dual(&self, tangents: Option<Self>, room: &mut Vec<Dual<F>>) -> Self::Dual {
        if self.0.is_null() {
            return Stored(std::ptr::null(), self.1);
        }
        let values = self.all().0.iter();
        match tangents {
            Some(tangents) => room.extend(values.zip(tangents.all().0).map(|(&value, &change)| Dual { value, change })),
            None => room.extend(values.map(|&value| Dual { value, change: F::ZERO })),
        }
        Stored(room.as_ptr(), self.1)
    }
}

/// A copy in the arena, and the address that it was made from.
struct Copied<F> {
    source: usize,
    floats: Stored<F, Strides<1>>,
}

/// A copy of `floats`. A matrix that a loop applies again and again is copied just once.
#[inline(never)]
fn shared_copy<F: Scalar>(store: &mut Store, floats: &[F]) -> *const F {
    // SAFETY: a float has no padding.
    let bytes = |floats: &[F]| unsafe { std::slice::from_raw_parts(floats.as_ptr().cast::<u8>(), size_of_val(floats)) };
    let source = floats.as_ptr().addr();
    let mut latest = store.kept.iter().rev().take(MOST_TRIED).filter_map(|kept| kept.downcast_ref::<Copied<F>>());
    let earlier = latest
        .find(|copy| copy.source == source)
        .map(|copy| copy.floats)
        .filter(|copy| bytes(copy.all().0) == bytes(floats));
    let copy = earlier.unwrap_or_else(|| {
        let room = store.arena.reserve::<F>(floats.len());
        // SAFETY: there is room for them.
        unsafe { room.copy_from_nonoverlapping(floats.as_ptr(), floats.len()) };
        Stored(room, Strides::new([(floats.len(), 1)]))
    });
    store.kept.push(Box::new(Copied { source, floats: copy }));
    copy.0
}

/// What a rule can take or give.
#[diagnostic::on_unimplemented(
    message = "this operation has no derivative for `{Self}`",
    note = "whole arrays of `f64` and `f32` have arithmetic; for other elements, write it with `map`, `Zip` or a loop"
)]
pub trait Numbers<F: Scalar> {
    /// Whose meaning the operators have for it.
    type Library;
    /// See [`cell_layout`](Self::cell_layout).
    type Layout: Layout;
    /// See [`values`](Self::values).
    type Values: Values<F>;

    /// Where its floats have their cells.
    fn cell_layout(&self) -> Self::Layout;
    /// A copy of its floats.
    fn values(&self, keeper: Option<Keeper<F>>) -> Self::Values;
}

/// The `Library` of a float.
pub struct Number;

impl<F: Scalar> Numbers<F> for F {
    type Library = Number;
    type Layout = Packed<1, 1>;
    type Values = Held<F, 1, 1>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn cell_layout(&self) -> Packed<1, 1> {
        Packed
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn values(&self, _: Option<Keeper<F>>) -> Self::Values {
        Held([[*self]])
    }
}

/// Implements [`Numbers`] for a type and for references to it. Impls for any reference would overlap that for floats.
macro_rules! numbers {
    ([$($generics:tt)*] $Type:ty where [$($bounds:tt)*]: $Library:ty, $Layout:ty, $Values:ty, |$this:pat_param, $keeper:pat_param| $layout:expr, $values:expr) => {
        $crate::library::operand::numbers!(@each [$($generics)*] [$($bounds)*] $Type, $Library, $Layout, $Values, $this, $keeper, $layout, $values; $Type);
        $crate::library::operand::numbers!(@each [$($generics)*] [$($bounds)*] $Type, $Library, $Layout, $Values, $this, $keeper, $layout, $values; &$Type);
        $crate::library::operand::numbers!(@each [$($generics)*] [$($bounds)*] $Type, $Library, $Layout, $Values, $this, $keeper, $layout, $values; &mut $Type);
        $crate::library::operand::numbers!(@each [$($generics)*] [$($bounds)*] $Type, $Library, $Layout, $Values, $this, $keeper, $layout, $values; &&$Type);
        $crate::library::operand::numbers!(@each [$($generics)*] [$($bounds)*] $Type, $Library, $Layout, $Values, $this, $keeper, $layout, $values; &&mut $Type);
    };
    (strided [$($generics:tt)*] $Type:ty where [$($bounds:tt)*]: $Library:ty) => {
        $crate::library::operand::numbers!(
            [$($generics)*] $Type where [$Type: $crate::library::twin::Strided<Element = F>, $($bounds)*]: $Library,
            <$Type as $crate::library::twin::Strided>::Layout,
            $crate::library::operand::ValuesOf<$Type, F>,
            |this, keeper| $crate::library::twin::Strided::layout(this), $crate::library::operand::Values::of(this, keeper)
        );
    };
    (integer $Type:ty, $number:expr) => {
        impl<F: $crate::scalar::Scalar> $crate::library::operand::Numbers<F> for $Type {
            type Library = ();
            type Layout = $crate::library::layout::Integer;
            type Values = ();

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn cell_layout(&self) -> Self::Layout {
                $crate::library::layout::Integer($number(self) as isize)
            }

            fn values(&self, _: Option<$crate::library::operand::Keeper<F>>) {}
        }
    };
    (@each [$($generics:tt)*] [$($bounds:tt)*] $Type:ty, $Library:ty, $Layout:ty, $Values:ty, $this:pat_param, $keeper:pat_param, $layout:expr, $values:expr; $For:ty) => {
        impl<F: $crate::scalar::Scalar, $($generics)*> $crate::library::operand::Numbers<F> for $For where $($bounds)* {
            type Library = $Library;
            type Layout = $Layout;
            type Values = $Values;

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn cell_layout(&self) -> $Layout {
                let $this: &$Type = self;
                $layout
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn values(&self, $keeper: Option<$crate::library::operand::Keeper<F>>) -> $Values {
                let $this: &$Type = self;
                $values
            }
        }
    };
}

pub(super) use numbers;

pub(super) type ValuesOf<X, F> = <<X as Strided>::Kind as Kind>::Values<F, <X as Strided>::Layout>;

numbers!(integer usize, |&number| number);
numbers!(integer u32, |&number| number);
numbers!(integer i32, |&number| number);

macro_rules! float_references {
    ($($F:ty),*) => {$(
        impl Numbers<$F> for &$F {
            type Library = Number;
            type Layout = Packed<1, 1>;
            type Values = Held<$F, 1, 1>;

            fn cell_layout(&self) -> Packed<1, 1> {
                Packed
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn values(&self, _: Option<Keeper<$F>>) -> Self::Values {
                Held([[**self]])
            }
        }
    )*};
}

float_references!(f32, f64);

/// What stands for an operand that a call lacks.
impl<F: Scalar> Numbers<F> for () {
    type Library = ();
    type Layout = Packed<1, 1>;
    type Values = ();

    fn cell_layout(&self) -> Packed<1, 1> {
        Packed
    }

    fn values(&self, _: Option<Keeper<F>>) {}
}

/// A float, or arrays of them one inside another.
pub trait Run<F>: 'static {
    /// How many floats.
    const LEN: usize;
}

impl<F: Scalar> Run<F> for F {
    const LEN: usize = 1;
}

impl<F, X: Run<F>, const N: usize> Run<F> for [X; N] {
    const LEN: usize = N * X::LEN;
}

/// The layout of a [`Run`], as one axis.
pub struct Flattened<X, F>(PhantomData<fn(X, F)>);

impl<X, F> Clone for Flattened<X, F> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<X, F> Copy for Flattened<X, F> {}

impl<X: Run<F>, F: 'static> Layout for Flattened<X, F> {
    const RANK: usize = 1;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn dim(&self, axis: usize) -> usize {
        if axis == 0 { X::LEN } else { 1 }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn stride(&self, axis: usize) -> isize {
        isize::from(self.dim(axis) != 1)
    }
}

numbers!([X: Run<F>, const N: usize] [X; N] where []: (), Flattened<[X; N], F>, (), |_, _| Flattened(PhantomData), ());
numbers!([X: Run<F>] Vec<X> where []: (), Strides<1>, (), |this, _| Strides::new([(this.len() * X::LEN, 1)]), _ = this);
numbers!([X: Run<F>] [X] where []: (), Strides<1>, (), |this, _| Strides::new([(this.len() * X::LEN, 1)]), _ = this);

/// An operand or a result, as a rule sees it.
pub trait Known<F: Scalar>: Layout {
    /// See [`dual`](Self::dual).
    type Dual: Known<Dual<F>>;

    /// One of its floats.
    fn value(&self, index: Index) -> F;
    /// All of them, with the layout of the slice.
    fn all(&self) -> (&[F], impl Layout);
    /// For a second derivative, keeps the tangents in `cells` of the floats that are kept.
    fn keep_tangents<M: Mode>(&mut self, store: &mut Store, cells: Span<Real<F, M>>);
    /// Whether it has kept any.
    fn has_tangents(&self) -> bool;
    /// The same with those tangents. It may point into `room`, and must not be used after that.
    fn dual(&self, room: &mut Vec<Dual<F>>) -> Self::Dual;

    /// The same as a matrix.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn matrix(&self) -> (&[F], Strides<2>) {
        let (values, layout) = self.all();
        (values, layout.plane())
    }
}

/// The layout of an operand's cells, its floats, and any tangents of those.
#[derive(Clone, Copy)]
pub struct Kept<L, V: Copy + Send + Sync + 'static, D: Directions>(L, V, IfSecond<Option<V>, D>);

impl<L, V: Copy + Send + Sync + 'static, D: Directions> Kept<L, V, D> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn new(layout: L, values: V) -> Self {
        Self(layout, values, D::Order::extra(|| None::<V>))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn tangents(&self) -> Option<V> {
        D::Order::get::<Option<V>>(self.2).flatten()
    }
}

// SAFETY: the copy is only read.
unsafe impl<F: Scalar, L: Layout> Send for Stored<F, L> {}
// SAFETY: the copy is only read.
unsafe impl<F: Scalar, L: Layout> Sync for Stored<F, L> {}

impl<L: Layout, V: Copy + Send + Sync + 'static, D: Directions> Layout for Kept<L, V, D> {
    const RANK: usize = L::RANK;
    const IS_FIXED: bool = L::IS_FIXED;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn dim(&self, axis: usize) -> usize {
        self.0.dim(axis)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn stride(&self, axis: usize) -> isize {
        self.0.stride(axis)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn first(&self) -> usize {
        self.0.first()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn packed(&self) -> Self {
        Self(self.0.packed(), self.1, self.2)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn number(&self) -> isize {
        self.0.number()
    }
}

impl<F: Scalar, L: Layout, V: Values<F>, D: Directions> Known<F> for Kept<L, V, D> {
    type Dual = Kept<L, V::Dual, One>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn keep_tangents<M: Mode>(&mut self, store: &mut Store, cells: Span<Real<F, M>>) {
        if !cells.start().is_passive() {
            let tangent = |index| crate::second::tangent(Real::load(cells.at(self.0.offset(index))));
            self.2 = D::Order::extra(|| self.1.tangents(store, self.0, tangent));
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn has_tangents(&self) -> bool {
        self.tangents().is_some()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn dual(&self, room: &mut Vec<Dual<F>>) -> Self::Dual {
        Kept::new(self.0, self.1.dual(self.tangents(), room))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn value(&self, index: Index) -> F {
        self.1.get(index)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn all(&self) -> (&[F], impl Layout) {
        self.1.all()
    }
}

/// The twin of something whose cells are consecutive floats, or of a reference to it.
#[diagnostic::on_unimplemented(
    message = "this operation has no derivative for values of this type",
    note = "whole arrays of `f64` and `f32` have arithmetic; for other elements, write it with `map`, `Zip` or a loop"
)]
pub trait Floats<F: Scalar, M: Mode>: Twin {
    /// Those cells if they are elsewhere, and `()` if they are the twin's own.
    type Handle: Handle<F, M>;

    /// The cells of the twin that is in memory.
    fn floats(at: At<Self>) -> Span<Real<F, M>>;
    /// See [`Self::Handle`].
    fn handle(&self) -> Self::Handle;
}

/// See [`Floats::Handle`].
pub trait Handle<F: Scalar, M: Mode>: Copy {
    /// The cells, if they are elsewhere.
    fn elsewhere(self) -> Option<Span<Real<F, M>>>;

    /// Whether the operand has a derivative.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_active(self) -> bool {
        self.elsewhere().is_none_or(|cells| !cells.start().is_passive())
    }
}

macro_rules! handles {
    ($($Handle:ty, $elsewhere:expr;)*) => {$(
        impl<F: Scalar, M: Mode> Handle<F, M> for $Handle {
            #[cfg_attr(not(debug_assertions), inline(always))]
            fn elsewhere(self) -> Option<Span<Real<F, M>>> {
                $elsewhere(self)
            }
        }
    )*};
}

handles! {
    (), |()| None;
    Passive, |_| Some(Span::blank());
    Span<Real<F, M>>, Some;
}

/// The floats in `cells`, which hold nothing else.
#[cfg_attr(not(debug_assertions), inline(always))]
fn flattened<G: Floats<F, M, Handle = ()>, F: Scalar, M: Mode>(cells: Span<G>) -> Span<Real<F, M>> {
    let each = size_of::<G::Cell>() / size_of::<<Real<F, M> as Twin>::Cell>().max(1);
    Span::new(cells.start().cell().cast(), cells.len() * each, cells.start().owner())
}

macro_rules! floats {
    ($([$($generics:tt)*] $Twin:ty $(where [$($bounds:tt)*])? => $Handle:ty, |$this:pat_param| $handle:expr, |$at:pat_param| $floats:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<F: Scalar, M: Mode, $($generics)*> Floats<F, M> for $Twin $(where $($bounds)*)? {
            type Handle = $Handle;

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn floats($at: At<Self>) -> Span<Real<F, M>> {
                $floats
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn handle(&self) -> $Handle {
                let $this = self;
                $handle
            }
        }
    )*};
}

floats! {
    [] Passive => Passive, |_| Passive, |_| Span::blank();
    [] Real<F, M> => (), |_| (), |at| Span::new(at.cell(), 1, at.owner());
    [G: Floats<F, M, Handle = ()>, const N: usize] [G; N] => (), |_| (), |at| flattened(at.elements());
    [G: Floats<F, M, Handle = ()>] Span<G> => Span<Real<F, M>>, |this| flattened(*this), |at| flattened(Span::load(at));
    [G: Floats<F, M, Handle = ()>] Buffer<G, M> => Span<Real<F, M>>, |this| flattened(this.elements()), |at| flattened(at.elements());
    [G: Floats<F, M>] At<G> => Span<Real<F, M>>, |this| G::floats(*this), |at| G::floats(At::load(at));
    [G: Floats<F, M>] Boxed<G, M> => Span<Real<F, M>>, |this| G::floats(this.target()), |at| G::floats(at.boxed());
    [G: Floats<F, M>] (G,) => G::Handle, |this| this.0.handle(), |at| G::floats(crate::twin::Field::<0>::field(at));
    [K: Kind, G: Element] Dense<K, G, M> where [Cells<K, G, M>: Floats<F, M>]
        => <Cells<K, G, M> as Floats<F, M>>::Handle, |this| this.0.handle(), |at| Floats::floats(at.inner());
}
