//! Random access to what an iterator would yield, so that every chain becomes a counted loop.
//!
//! Invariants, which the compiler's `lower::stream` upholds:
//! - an index is less than the length;
//! - what `get` gave for an index is gone before that index is asked for again;
//! - [`Items`] are not used after the `Vec` or the [`Collector`] that came with them is gone;
//! - every element of a [`Collector`] is put exactly once before it is finished.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem::{MaybeUninit, needs_drop};
use std::ops::{Range, RangeFrom, RangeInclusive};

use std::slice;

use num_traits::{AsPrimitive, PrimInt, WrappingAdd};
use rayon::prelude::*;

use crate::twin::Twinned;

/// A range of integers.
#[derive(Clone, Copy)]
pub struct Steps<T> {
    first: T,
    len: usize,
}

impl<T: PrimInt + WrappingAdd + AsPrimitive<i128>> Steps<T>
where
    usize: AsPrimitive<T>,
{
    #[inline(always)]
    fn between(first: T, last: T, inclusive: bool) -> Self {
        let len = if last < first { 0 } else { last.as_().wrapping_sub(first.as_()).saturating_add(inclusive.into()) };
        Self { first, len: len.try_into().unwrap_or(usize::MAX) }
    }

    /// `a..b`.
    #[inline(always)]
    pub fn exclusive(range: Range<T>) -> Self {
        Self::between(range.start, range.end, false)
    }

    /// `a..=b`.
    #[inline(always)]
    pub fn inclusive(range: RangeInclusive<T>) -> Self {
        Self::between(*range.start(), *range.end(), true)
    }

    /// `a..`.
    #[inline(always)]
    pub fn endless(range: RangeFrom<T>) -> Self {
        Self::between(range.start, T::max_value(), true)
    }

    /// How many integers there are.
    #[inline(always)]
    pub fn count(self) -> usize {
        self.len
    }

    /// The index of an integer, or one beyond all if it is not among them.
    #[inline(always)]
    pub fn position(self, integer: T) -> usize {
        let offset = integer.as_().wrapping_sub(self.first.as_());
        usize::try_from(offset).ok().filter(|_| integer >= self.first).unwrap_or(usize::MAX)
    }

    /// The integer at `index`.
    #[inline(always)]
    pub fn get(self, index: usize) -> T {
        self.first.wrapping_add(&AsPrimitive::<T>::as_(index))
    }
}

/// The elements of a slice, an array or a `Vec`, each of which comes out as an `Item`.
pub struct Items<Stored, Item> {
    first: *mut Stored,
    len: usize,
    item: PhantomData<fn() -> Item>,
}

impl<Stored, Item> Clone for Items<Stored, Item> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Stored, Item> Copy for Items<Stored, Item> {}

// SAFETY: all that another thread can get from it is an `Item`, or a slice of the same kind.
unsafe impl<Stored, Item: Send> Send for Items<Stored, Item> {}
// SAFETY: as above.
unsafe impl<Stored, Item: Send> Sync for Items<Stored, Item> {}

/// An element that stays in its owner's collection.
#[repr(transparent)]
pub struct Lent<T>(T);

/// An element that is moved out, unless the loop ends before it. One with no `Drop` is a bare `T`.
pub struct Movable<T>(Option<T>);

impl<Stored, Item> Items<Stored, Item> {
    #[inline(always)]
    fn new(first: *mut Stored, len: usize) -> Self {
        Self { first, len, item: PhantomData }
    }

    #[inline(always)]
    pub(super) fn first(self) -> *mut Stored {
        self.first
    }

    /// How many elements there are.
    #[inline(always)]
    pub fn count(self) -> usize {
        self.len
    }

    /// The element at `index`.
    #[inline(always)]
    pub fn get(self, index: usize) -> Item
    where
        Item: HandedOut<Stored>,
    {
        debug_assert!(index < self.len);
        // SAFETY: by the invariants.
        unsafe { Item::from_address(self.first, index) }
    }
}

impl<'a, T> Items<Lent<T>, &'a T> {
    /// The elements at `start..end`.
    #[inline(always)]
    pub fn get_many(self, start: usize, end: usize) -> &'a [T] {
        debug_assert!(start <= end && end <= self.len);
        // SAFETY: by the invariants.
        unsafe { slice::from_raw_parts(self.first.add(start).cast(), end - start) }
    }
}

impl<'a, T> Items<Lent<T>, &'a mut T> {
    /// The elements at `start..end`.
    #[inline(always)]
    pub fn get_many_mut(self, start: usize, end: usize) -> &'a mut [T] {
        debug_assert!(start <= end && end <= self.len);
        // SAFETY: by the invariants.
        unsafe { slice::from_raw_parts_mut(self.first.add(start).cast(), end - start) }
    }
}

/// What a source can make of one `Stored`.
pub trait HandedOut<Stored> {
    /// Whether the element is the receiver's alone.
    const EXCLUSIVE: bool = true;

    /// # Safety
    /// `first` and `index` are those of a source, and the module's invariants hold.
    unsafe fn from_address(first: *mut Stored, index: usize) -> Self;
}

impl<T> HandedOut<Lent<T>> for &T {
    const EXCLUSIVE: bool = false;

    #[inline(always)]
    unsafe fn from_address(first: *mut Lent<T>, index: usize) -> Self {
        // SAFETY: the caller's.
        unsafe { &(*first.add(index)).0 }
    }
}

impl<T> HandedOut<Lent<T>> for &mut T {
    #[inline(always)]
    unsafe fn from_address(first: *mut Lent<T>, index: usize) -> Self {
        // SAFETY: the caller's.
        unsafe { &mut (*first.add(index)).0 }
    }
}

impl<T> HandedOut<Movable<T>> for T {
    #[inline(always)]
    unsafe fn from_address(first: *mut Movable<T>, index: usize) -> T {
        if !needs_drop::<T>() {
            // SAFETY: the caller's. Such elements wait as they are, and a copy left behind does nothing.
            return unsafe { first.cast::<T>().add(index).read() };
        }
        // SAFETY: the caller's.
        unsafe { &mut *first.add(index) }.0.take().expect("each element is moved out once")
    }
}

/// The elements of `slice.iter()`.
#[inline(always)]
pub fn items<T>(slice: &[T]) -> Items<Lent<T>, &T> {
    Items::new(slice.as_ptr().cast_mut().cast(), slice.len())
}

/// The elements of `slice.iter_mut()`.
#[inline(always)]
pub fn items_mut<T>(slice: &mut [T]) -> Items<Lent<T>, &mut T> {
    Items::new(slice.as_mut_ptr().cast(), slice.len())
}

/// Elements, and what keeps them alive.
pub type Source<Stored, Item> = (Items<Stored, Item>, (Vec<Stored>, Vec<Item>));

/// Something differentiated that a loop takes by value.
#[diagnostic::on_unimplemented(
    message = "a loop over `{Self}` has no derivative",
    note = "loop over a slice, an array, a `Vec` or a range, or collect the values into a `Vec` first"
)]
pub trait IntoSource: Sized {
    /// How the elements wait.
    type Stored;
    /// How they come out.
    type Item;
    /// Takes the elements.
    fn into_source(self) -> Source<Self::Stored, Self::Item>;
}

macro_rules! lent {
    ($([$($generics:tt)*] $Collection:ty),*) => {$(
        impl<'a, T, $($generics)*> IntoSource for &'a $Collection {
            type Stored = Lent<T>;
            type Item = &'a T;

            #[inline(always)]
            fn into_source(self) -> Source<Lent<T>, &'a T> {
                (items(self), Default::default())
            }
        }

        impl<'a, T, $($generics)*> IntoSource for &'a mut $Collection {
            type Stored = Lent<T>;
            type Item = &'a mut T;

            #[inline(always)]
            fn into_source(self) -> Source<Lent<T>, &'a mut T> {
                (items_mut(self), Default::default())
            }
        }
    )*};
}
lent!([] [T], [] Vec<T>, [const K: usize] [T; K]);

macro_rules! owned {
    ($([$($generics:tt)*] $Collection:ty),*) => {$(
        impl<T, $($generics)*> IntoSource for $Collection {
            type Stored = Movable<T>;
            type Item = T;

            #[inline]
            fn into_source(self) -> Source<Movable<T>, T> {
                if !needs_drop::<T>() {
                    let mut bare = Vec::from(self);
                    return (Items::new(bare.as_mut_ptr().cast(), bare.len()), (Vec::new(), bare));
                }
                let mut stored: Vec<_> = self.into_iter().map(|element| Movable(Some(element))).collect();
                (Items::new(stored.as_mut_ptr(), stored.len()), (stored, Vec::new()))
            }
        }
    )*};
}
owned!([] Vec<T>, [const K: usize] [T; K]);

/// See [`IntoSource`].
#[inline(always)]
pub fn into_source<S: IntoSource>(source: S) -> Source<S::Stored, S::Item> {
    source.into_source()
}

/// Whether each iteration of a parallel loop has its element, and all that it leads to, to itself.
#[inline(always)]
pub fn is_exclusive<Stored, Item: HandedOut<Stored> + Twinned>(_: Items<Stored, Item>) -> bool {
    const {
        assert!(
            !(Item::HOLDS_SHARED && Item::HOLDS_MUTABLE),
            "a parallel loop cannot change elements that hold `&` references to differentiated data: store indices instead",
        );
    }
    Item::EXCLUSIVE && !Item::HOLDS_SHARED
}

/// A `Vec` whose elements are put in any order, from any thread.
pub struct Collector<T>(Vec<T>, usize);

impl<T> Collector<T> {
    /// Room for `len` elements, and the means to put them.
    #[inline]
    pub fn new(len: usize) -> (Self, Items<MaybeUninit<T>, T>) {
        let mut elements = Vec::<T>::with_capacity(len);
        let places = Items::new(elements.as_mut_ptr().cast(), len);
        (Self(elements, len), places)
    }

    /// The finished `Vec`.
    #[inline]
    pub fn finish(self) -> Vec<T> {
        let Self(mut elements, len) = self;
        // SAFETY: by the last invariant.
        unsafe { elements.set_len(len) };
        elements
    }
}

impl<T> Items<MaybeUninit<T>, T> {
    /// Sets the element at `index` of a [`Collector`].
    #[inline(always)]
    pub fn put(self, index: usize, element: T) {
        debug_assert!(index < self.len);
        // SAFETY: by the invariants.
        unsafe { self.first.add(index).write(MaybeUninit::new(element)) }
    }
}

/// The items of a parallel iterator that the compiler cannot see into, in their order.
pub fn gather<I: IntoParallelIterator>(items: I) -> Vec<I::Item> {
    items.into_par_iter().collect()
}

impl Steps<usize> {
    /// The start and the end of each of `parts` when they are laid in a row, `gap` apart.
    pub fn ranges<T>(parts: &[impl AsRef<[T]>], gap: usize) -> Vec<(usize, usize)> {
        let mut next = 0;
        let place = |part: &[T]| {
            let start = next;
            next = start + part.len() + gap;
            (start, start + part.len())
        };
        parts.iter().map(AsRef::as_ref).map(place).collect()
    }

    /// The indices of `values`, in the order that `sort` gives to a list of references to them.
    pub fn sorted<T: Sync>(values: &[T], sort: impl FnOnce(&mut [(usize, &T)])) -> Vec<usize> {
        let mut sorted: Vec<_> = values.par_iter().enumerate().collect();
        sort(&mut sorted);
        sorted.par_iter().map(|&(index, _)| index).collect()
    }
}

impl<T> Collector<T> {
    /// Whether these elements can be moved by copying them, with the originals overwritten later.
    #[inline(always)]
    pub fn can_lift(_elements: &[T]) -> bool {
        !needs_drop::<T>()
    }

    /// Such a copy. The original must not be used again.
    #[inline(always)]
    pub fn lift(element: &mut T) -> T {
        assert!(!needs_drop::<T>());
        // SAFETY: the original is not used again, and dropping it does nothing.
        unsafe { std::ptr::read(element) }
    }
}
