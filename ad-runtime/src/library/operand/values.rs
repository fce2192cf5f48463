//! Copies of an operand's floats, for a rule that reads them.
//!
//! Invariants: a [`Stored`] copy lasts as long as its [`Keeper`] in a tangent form, and until its
//! reverse has run in an adjoint form, unless it is memory that is lent for longer; a rule reads only indices within the lengths, and only what it asked to keep.
#![allow(unsafe_code)]

use crate::context::{Loans, Pooled, Store};
use crate::library::layout::{Index, Layout, Packed, Strides};
use crate::library::twin::Strided;
use crate::mode::Mode;
use crate::scalar::Scalar;
use crate::second::Dual;

/// Fewer floats are copied again in less time than it takes to find an earlier copy.
const FEWEST_SHARED: usize = 256;
/// How many of the latest copies are tried.
const MOST_TRIED: usize = 16;

/// Where the copy of an operand goes, if it needs one.
pub struct Keeper<'k, F> {
    place: Place<'k, F>,
    loans: Loans,
    is_needless: bool,
}

enum Place<'k, F> {
    Store(&'k mut Store),
    /// A tangent form must not fill the arena with copies.
    Own(&'k mut Vec<Pooled<F>>),
}

impl<'k, F> Keeper<'k, F> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::library) fn new<M: Mode>(store: &'k mut Store, own: &'k mut Vec<Pooled<F>>) -> Self {
        let loans = store.deferred.loans;
        Self { place: if M::TANGENT { Place::Own(own) } else { Place::Store(store) }, loans, is_needless: false }
    }

    /// For the operand's own elements. If it `is_reference`, they outlast the library's call, and a tangent needs no more.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::library) fn of_elements(self, is_reference: bool) -> Self {
        Self { is_needless: is_reference && matches!(self.place, Place::Own(_)), ..self }
    }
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
pub struct Held<F, const R: usize, const C: usize>(pub(super) [[F; R]; C]);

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

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn of<X: Strided<Element = F> + ?Sized>(value: &X, keeper: Option<Keeper<F>>) -> Self {
        let layout: L =
            *(&value.layout() as &dyn std::any::Any).downcast_ref().expect("a value is stored with its own layout");
        let Some(Keeper { place, loans, is_needless }) = keeper else { return Self(std::ptr::null(), layout) };
        if is_needless || loans.cover(std::ptr::slice_from_raw_parts(value.lowest(), layout.extent())) {
            return Self(value.lowest(), layout);
        }
        let is_whole = layout.extent() == layout.count();
        Self(copy(value, is_whole, place), if is_whole { layout } else { layout.packed() })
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
            crate::library::second::factor_tangents(values, copy, cells.dim(0), tangent);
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

/// Copies the elements: as they lie if they fill their extent, and otherwise in order.
#[inline]
fn copy<F: Scalar, X: Strided<Element = F> + ?Sized>(value: &X, is_whole: bool, place: Place<F>) -> *const F {
    let count = value.layout().count();
    let room = match place {
        Place::Store(store) if is_whole && count >= FEWEST_SHARED => {
            // SAFETY: the elements fill their extent.
            return shared_copy(store, unsafe { std::slice::from_raw_parts(value.lowest(), count) });
        }
        Place::Store(store) => store.columns.reserve::<F>(count),
        Place::Own(own) => {
            let (room, owner) = Pooled::reserve(count);
            own.push(owner);
            room
        }
    };
    if is_whole {
        // SAFETY: the elements fill their extent, and there is room for them.
        unsafe { room.copy_from_nonoverlapping(value.lowest(), count) };
    } else {
        let mut next = room;
        crate::library::container::each_element(value, |&element, _| {
            // SAFETY: there is room for each element.
            unsafe { next.write(element) };
            next = next.wrapping_add(1);
        });
    }
    room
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

// SAFETY: the copy is only read.
unsafe impl<F: Scalar, L: Layout> Send for Stored<F, L> {}
// SAFETY: the copy is only read.
unsafe impl<F: Scalar, L: Layout> Sync for Stored<F, L> {}
