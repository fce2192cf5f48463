//! Memory for iterations that run in lockstep, each on its own *lane*: values that pass from one
//! loop over the lanes to the next, and the lanes' terms of sums.
//!
//! Only the scalar forms run in lockstep, since the directions of the others fill the SIMD lanes.
//!
//! Invariants, which the compiler's `schedule::lanes` upholds: a lane is less than the length of its
//! block, which is at most [`BLOCK`], or [`NARROW`] for a [`Row`]; a lane is set before it is read.

#![allow(unsafe_code)]

use std::hint::black_box;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use super::arrays::{derivatives, place};
use crate::context::{Column, Context, Deferred};
use crate::directions::{BLOCK, Directions, MARGIN};
use crate::mode::Mode;
use crate::scalar::Scalar;
use crate::simd::kernel::{self, Group, Kernel};
use crate::simd::{Tier, Vector};
use crate::twin::{At, Derivative, Passive, Real, Slot, Span, Total, Twin};

/// See [`Derivative::chain`]. Unlike a method call, this compiles before rustc knows the types.
#[inline(always)]
pub fn chain<F: Scalar, D: Directions>(derivative: Derivative<F, D>, partial: F) -> Derivative<F, D> {
    derivative.chain(partial)
}

/// Hides the index of a descending loop around a block's lanes. LLVM would otherwise test their arrays
/// once for all of its passes, in a way that always fails.
#[inline(always)]
pub fn opaque(index: usize) -> usize {
    black_box(index)
}

/// The length of a block whose lanes each need much memory.
pub const NARROW: usize = 32;

/// What a kernel takes at once at the highest level of SIMD.
const KERNEL_GROUP_BYTES: usize = 256;

/// How many terms of a sum are added side by side.
const WAYS: usize = MARGIN;

/// An argument or a result of a math kernel, for each iteration of a block in any form.
#[repr(align(64))]
pub struct Floats<F>([F; BLOCK]);

impl<F: Scalar> Floats<F> {
    /// All one, which is an ordinary argument of every kernel.
    #[inline(always)]
    pub fn ones() -> Self {
        Self([F::one(); BLOCK])
    }

    /// Sets a lane.
    #[inline(always)]
    pub fn set(&mut self, lane: usize, value: F) {
        Row::<F, 1>(self.0.as_mut_ptr()).set(lane, value);
    }

    /// The value of a lane.
    #[inline(always)]
    pub fn get(&self, lane: usize) -> F {
        Row::<F, 1>(self.0.as_ptr().cast_mut()).get(lane)
    }

    /// The first `len` lanes, and as many more as spare a kernel the copying of a partial group.
    #[inline(always)]
    pub fn first(&mut self, len: usize) -> &mut [F] {
        &mut self.0[..len.next_multiple_of(KERNEL_GROUP_BYTES / size_of::<F>())]
    }
}

/// A `T` for each lane, and a margin on either side.
#[repr(align(64))]
pub struct PerLane<T, D: Directions>(MaybeUninit<D::PerLane<T>>);

impl<T: Copy, D: Directions> PerLane<T, D> {
    /// With no lane set.
    #[inline(always)]
    #[expect(clippy::new_without_default, reason = "only generated code calls this")]
    pub fn new() -> Self {
        assert!(D::IS_SCALAR);
        Self(MaybeUninit::uninit())
    }

    /// The same, off the stack, for values that may be large.
    #[inline]
    pub fn boxed() -> Box<Self> {
        assert!(D::IS_SCALAR);
        // SAFETY: it holds nothing that must be initialised.
        unsafe { Box::new_uninit().assume_init() }
    }

    #[inline(always)]
    pub(super) fn row(&mut self) -> Row<T, 1> {
        Row(self.0.as_mut_ptr().cast::<T>().wrapping_add(MARGIN))
    }

    /// Sets a lane.
    #[inline(always)]
    pub fn set(&mut self, lane: usize, value: T) {
        self.row().set(lane, value);
    }

    /// The value of a lane.
    #[inline(always)]
    pub fn get(&self, lane: usize) -> T {
        // SAFETY: by the invariants.
        unsafe { self.0.as_ptr().cast::<T>().add(MARGIN + lane).read() }
    }
}

impl<T: Total, D: Directions> PerLane<T, D> {
    /// The sum of the first `len` lanes, in an order that depends on `len` alone.
    #[inline(always)]
    pub fn sum(&mut self, len: usize) -> T {
        self.row().sum(len)
    }
}

/// The sum of nothing, with the type of `like`.
#[inline(always)]
pub fn nothing_like<T: Total>(_like: &T) -> T {
    T::zero()
}

type LaneTerms<F, D> = PerLane<Derivative<F, D>, D>;

/// The adjoint of a stencil, as a gather. Lane `k` of each of `terms` belongs to element `k + offset`
/// of `window`, which then takes all that it is due in one addition. `A` is one more than `K`.
#[inline(always)]
pub fn gather_terms<F: Scalar, M: Mode, const K: usize, const A: usize>(
    cx: &mut Context<M>,
    tier: Tier,
    window: Span<Real<F, M>>,
    len: usize,
    mut terms: [(&mut LaneTerms<F, M::Directions>, usize); K],
) {
    struct Gather;

    impl<const A: usize> Kernel<0, A, 0> for Gather {
        #[inline(always)]
        fn step<V: Vector>(at: Group<V>, _: [V; 0], arrays: [*mut V::Float; A], sums: [V; 0]) -> Option<[V; 0]> {
            let mut sum = at.zero;
            for array in arrays {
                sum = sum + at.load(array);
            }
            at.store(arrays[A - 1], sum);
            Some(sums)
        }
    }

    let reach = terms[K - 1].1;
    assert!(reach <= MARGIN && A == K + 1);
    let rows = terms.each_mut().map(|(terms, offset)| {
        let row = Row::<_, 1>(terms.row().0.wrapping_sub(*offset));
        (0..*offset).for_each(|k| row.set(k, Total::zero()));
        (*offset..reach).for_each(|k| row.set(len + k, Total::zero()));
        row
    });
    if const { M::Directions::COUNT == 1 } {
        let mut arrays = [place(window, 0); A];
        arrays.iter_mut().zip(rows).for_each(|(array, row)| *array = derivatives(row.0));
        kernel::run(Gather, tier, len + reach, [], arrays);
        return;
    }
    for element in 0..len + reach {
        let mut sum = Derivative::zero();
        rows.iter().for_each(|row| sum += row.get(element));
        Real::add(&mut cx.store.deferred, window.at(element), sum);
    }
}

/// The same as [`gather_terms`] in one direction, where each term is a weight times the same `lanes`.
#[inline(always)]
pub fn gather_taps<F: Scalar, M: Mode, const K: usize, const A: usize>(
    _: &Context<M>,
    tier: Tier,
    window: Span<Real<F, M>>,
    len: usize,
    lanes: &mut LaneTerms<F, M::Directions>,
    taps: [(F, usize); K],
) {
    struct Filter;

    impl<const K: usize, const A: usize> Kernel<K, A, 0> for Filter {
        #[inline(always)]
        fn step<V: Vector>(at: Group<V>, weights: [V; K], arrays: [*mut V::Float; A], sums: [V; 0]) -> Option<[V; 0]> {
            let mut sum = at.zero;
            for tap in 0..K {
                sum = at.chain_add(at.load(arrays[tap]), weights[tap], sum);
            }
            if at.doubts(sum, sum) {
                return None;
            }
            at.store(arrays[K], at.load(arrays[K]) + sum);
            Some(sums)
        }
    }

    let (reach, first) = (taps[K - 1].1, lanes.row().0);
    assert!(reach <= MARGIN && A == K + 1);
    let padded = Row::<_, 1>(first.wrapping_sub(reach));
    (0..reach).for_each(|k| [k, reach + len + k].into_iter().for_each(|lane| padded.set(lane, Total::zero())));
    let mut arrays = [place(window, 0); A];
    arrays.iter_mut().zip(taps).for_each(|(array, (_, offset))| *array = derivatives(first.wrapping_sub(offset)));
    kernel::run(Filter, tier, len + reach, taps.map(|(weight, _)| weight), arrays);
}

/// Values that are taken apart into words, so that each word of neighbouring lanes is consecutive
/// and those of one lane are `STRIDE` apart. A stride of 1 leaves them whole.
pub struct Row<T, const STRIDE: usize>(*mut T);

impl<T, const STRIDE: usize> Clone for Row<T, STRIDE> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const STRIDE: usize> Copy for Row<T, STRIDE> {}

impl<T: Copy, const STRIDE: usize> Row<T, STRIDE> {
    /// The first word of the first lane.
    #[inline(always)]
    pub(super) fn origin(self) -> *mut T {
        self.0
    }

    /// Copies a lane to `value`, or with `IS_SET` the other way.
    #[inline(always)]
    fn exchange<const IS_SET: bool>(self, lane: usize, value: &mut MaybeUninit<T>) {
        match align_of::<T>() {
            8 if STRIDE > 1 => self.exchange_words::<u64, IS_SET>(lane, value),
            4 if STRIDE > 1 => self.exchange_words::<u32, IS_SET>(lane, value),
            _ => self.exchange_words::<T, IS_SET>(lane, value),
        }
    }

    #[inline(always)]
    fn exchange_words<Word: Copy, const IS_SET: bool>(self, lane: usize, value: &mut MaybeUninit<T>) {
        let (row, value) = (self.0.cast::<MaybeUninit<Word>>(), value.as_mut_ptr().cast::<MaybeUninit<Word>>());
        for word in 0..size_of::<T>().checked_div(size_of::<Word>()).unwrap_or(0) {
            // SAFETY: a `T` is a whole number of words, and the row has room for `STRIDE` of them.
            unsafe {
                let (stored, own) = (row.add(word * STRIDE + lane), value.add(word));
                if IS_SET { stored.write(own.read()) } else { own.write(stored.read()) }
            }
        }
    }

    /// Sets a lane.
    #[inline(always)]
    pub fn set(self, lane: usize, value: T) {
        self.exchange::<true>(lane, &mut MaybeUninit::new(value));
    }

    /// The value of a lane.
    #[inline(always)]
    pub fn get(self, lane: usize) -> T {
        let mut value = MaybeUninit::uninit();
        self.exchange::<false>(lane, &mut value);
        // SAFETY: by the invariants.
        unsafe { value.assume_init() }
    }
}

impl<T: Total, const STRIDE: usize> Row<T, STRIDE> {
    /// The row must have room for a margin after the lanes.
    #[inline(always)]
    fn sum(self, len: usize) -> T {
        let plus = |mut a: T, b| (a.absorb(b), a).1;
        if len < WAYS / 2 {
            return (0..len).fold(T::zero(), |sum, lane| plus(sum, self.get(lane)));
        }
        if !len.is_multiple_of(WAYS) {
            (0..WAYS).for_each(|way| self.set(len + way, T::zero()));
        }
        let mut room = Aligned::<[T; WAYS]>(MaybeUninit::uninit());
        let sums = Row::<T, WAYS>(room.0.as_mut_ptr().cast());
        (0..WAYS).for_each(|way| sums.set(way, self.get(way)));
        for group in 1..len.div_ceil(WAYS) {
            for way in 0..WAYS {
                sums.set(way, plus(sums.get(way), self.get(group * WAYS + way)));
            }
        }
        (0..WAYS / 2).for_each(|way| sums.set(way, plus(sums.get(way), sums.get(way + WAYS / 2))));
        // Seeing the last steps, LLVM would choose narrow vectors for all the earlier ones.
        black_box(sums.0);
        let pair =
            |way: usize| plus(plus(sums.get(way), sums.get(way + 4)), plus(sums.get(way + 2), sums.get(way + 6)));
        plus(pair(0), pair(1))
    }
}

/// A vector that straddled two cache lines could not be read back at once.
#[repr(align(64))]
struct Aligned<T>(MaybeUninit<T>);

/// What the lanes of a block save in one pass of a loop that they run together.
#[inline(always)]
pub fn row_of<T: Copy>(column: Column<[T; NARROW]>, iteration: usize) -> Row<T, NARROW> {
    Row(column.place(iteration).cast())
}

/// The address of something that every lane of a block may add to.
pub trait Common: Twin + Copy {
    /// The twin of the one value that it leads to, if it does.
    type Value: Twin;

    /// That value's address.
    #[inline(always)]
    fn value(self) -> At<Self::Value> {
        At::blank()
    }

    /// The address of another such value.
    #[inline(always)]
    fn or_at(self, _: At<Self::Value>) -> Self {
        self
    }
}

impl Common for Passive {
    type Value = Passive;
}

impl<G: Twin> Common for Span<G> {
    type Value = Passive;
}

impl<G: Twin> Common for At<G> {
    type Value = G;

    #[inline(always)]
    fn value(self) -> Self {
        self
    }

    #[inline(always)]
    fn or_at(self, other: Self) -> Self {
        other
    }
}

const MOST_CELL_WORDS: usize = 8;
const CELL_STRIDE: usize = BLOCK + MARGIN;

/// Gives each lane a cell of its own in place of a common one, if that is small. The cell lives in
/// registers, so a callee that adds to it can run on SIMD lanes.
#[repr(align(64))]
pub struct CellTerms<A>(MaybeUninit<[[u64; CELL_STRIDE]; MOST_CELL_WORDS]>, PhantomData<A>);

type BarOf<A> = <<A as Common>::Value as Twin>::Bar;

impl<A: Common> CellTerms<A> {
    const APPLIES: bool =
        A::Value::FLAT && !A::Value::INERT && size_of::<BarOf<A>>() <= MOST_CELL_WORDS * size_of::<u64>();

    /// With no lane set.
    #[inline(always)]
    #[expect(clippy::new_without_default, reason = "only generated code calls this")]
    pub fn new() -> Self {
        Self(MaybeUninit::uninit(), PhantomData)
    }

    #[inline(always)]
    fn row(&mut self) -> Row<BarOf<A>, CELL_STRIDE> {
        Row(self.0.as_mut_ptr().cast())
    }

    /// A cell for one lane, with no adjoint in it.
    #[inline(always)]
    pub fn cell(&self, common: A) -> Slot<A::Value> {
        let cell = Slot::default();
        if Self::APPLIES {
            Deferred::stand_for(common.value(), cell.at());
        }
        cell
    }

    /// The address that the lane uses.
    #[inline(always)]
    pub fn redirect(&self, common: A, cell: &Slot<A::Value>) -> A {
        if Self::APPLIES { common.or_at(cell.at()) } else { common }
    }

    /// Keeps what the lane has added.
    #[inline(always)]
    pub fn keep(&mut self, lane: usize, cell: &Slot<A::Value>) {
        if Self::APPLIES {
            self.row().set(lane, Twin::peek(cell.at()));
        }
    }

    /// Adds the terms of the first `len` lanes to the common cell.
    #[inline(always)]
    pub fn hand_over<M>(&mut self, cx: &mut Context<M>, common: A, len: usize) {
        if Self::APPLIES {
            Twin::add(&mut cx.store.deferred, common.value(), self.row().sum(len));
        }
    }
}
