//! Scatter-add. Its tangent is another scatter-add, and its adjoint is a gather.

use super::sweeps::{Saved, add_to_input, confirm, light_chunks};
use crate::context::{Context, Deferred};
use crate::directions::{Directions, is_second};
use crate::dispatch::free::Annotated;
use crate::loops::items_mut;
use crate::mode::{Adjoint, Tangent};
use crate::schedule::{Chunks, Cost};
use crate::twin::{Passive, Span, Total, Twin, TwinOf, Twinned};

/// Adds `values[k]` to `target[indices[k]]` for each `k`. Indices may repeat.
///
/// ```
/// # use ad_runtime::scan::scatter_add;
/// let mut bins = [0.0, 10.0];
/// scatter_add(&mut bins, &[1, 0, 1], &[1.0, 2.0, 3.0]);
/// assert_eq!(bins, [2.0, 14.0]);
/// ```
///
/// # Panics
///
/// Before anything is written, if there is not one index for each value or an index is out of bounds.
#[track_caller]
pub fn scatter_add<T: Addend>(target: &mut [T], indices: &[usize], values: &[T]) {
    let len = target.len();
    assert!(values.len() == indices.len(), "`scatter_add` has {} values but {} indices", values.len(), indices.len());
    let chunks = light_chunks(indices.len());
    let strays = chunks.map(|chunk| chunks.range(chunk).find(|&k| indices[k] >= len));
    if let Some(k) = strays.into_iter().flatten().next() {
        panic!("`scatter_add` has the index {} at position {k}, but its target has length {len}", indices[k]);
    }
    let target = items_mut(target);
    scatter(len, indices, (T::ZERO, T::add), |k| values[k], || |index, term| target.get(index).add(term));
}

/// What [`scatter_add`] can add: floats, integers, and arrays of them.
pub trait Addend: sealed::Sum {}

impl<T: sealed::Sum> Addend for T {}

/// The sweeps rely on addition being that of each float, so no other crate may define it.
mod sealed {
    use crate::mode::Mode;
    use crate::second::{carrying, tangent};
    use crate::twin::{TwinOf, Twinned};

    pub trait Sum: Copy + Send + Sync + Twinned {
        const ZERO: Self;
        fn add(&mut self, term: Self);
        /// The tangents that a twin carries for second derivatives.
        fn tangent<M: Mode>(twin: TwinOf<Self, M>) -> Self;
        /// The twin that carries these.
        fn carried<M: Mode>(self) -> TwinOf<Self, M>;
    }

    macro_rules! numbers {
        ($zero:expr, $tangent:expr, $carried:expr, $($number:ty),*) => {$(
            impl Sum for $number {
                const ZERO: Self = $zero;

                #[inline(always)]
                fn add(&mut self, term: Self) {
                    *self += term;
                }

                #[inline(always)]
                fn tangent<M: Mode>(twin: TwinOf<Self, M>) -> Self {
                    $tangent(twin)
                }

                #[inline(always)]
                fn carried<M: Mode>(self) -> TwinOf<Self, M> {
                    $carried(crate::twin::Twin::blank(), self)
                }
            }
        )*};
    }

    numbers!(-0.0, tangent, carrying, f32, f64);
    numbers!(0, |_| 0, |twin, _| twin, u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);

    impl<T: Sum, const K: usize> Sum for [T; K] {
        const ZERO: Self = [T::ZERO; K];

        #[inline(always)]
        fn add(&mut self, term: Self) {
            self.iter_mut().zip(term).for_each(|(sum, term)| sum.add(term));
        }

        #[inline(always)]
        fn tangent<M: Mode>(twin: TwinOf<Self, M>) -> Self {
            twin.map(T::tangent::<M>)
        }

        #[inline(always)]
        fn carried<M: Mode>(self) -> TwinOf<Self, M> {
            self.map(T::carried::<M>)
        }
    }
}

/// Hands each `term(k)`, alone or in a sum, to a task's adder with `indices[k]`. No two threads add at one index.
fn scatter<V: Copy + Send + Sync, Add: FnMut(usize, V)>(
    len: usize,
    indices: &[usize],
    (zero, absorb): (V, impl Fn(&mut V, V) + Sync),
    term: impl Fn(usize) -> V + Sync,
    adder: impl Fn() -> Add + Sync,
) {
    /// Sorting the terms by owner is several times the work of adding them.
    const FEWEST_THREADS_TO_SORT: usize = 4;
    const MOST_OWNERS: usize = 256;

    let chunks = light_chunks(indices.len());
    // Each chunk can have a copy of a short target, and all the copies are still smaller than the terms.
    if chunks.count() > 1 && len <= indices.len() / chunks.count() / 2 {
        let copies = chunks.map(|chunk| {
            let mut copy = vec![zero; len];
            chunks.range(chunk).for_each(|k| absorb(&mut copy[indices[k]], term(k)));
            copy
        });
        let merged = Chunks::new(len, Cost::Nanos(copies.len() as f32 / 2.0));
        return merged.run(&|chunk| {
            let mut add = adder();
            copies.iter().for_each(|copy| merged.range(chunk).for_each(|index| add(index, copy[index])));
        });
    }
    // Both of the other ways add each element's terms in their order, so threads may decide between them.
    if chunks.count() <= 1 || rayon::current_num_threads() < FEWEST_THREADS_TO_SORT {
        let mut add = adder();
        return indices.iter().enumerate().for_each(|(k, &index)| add(index, term(k)));
    }

    let shift = len.div_ceil(chunks.count().min(MOST_OWNERS)).next_power_of_two().ilog2();
    let owners = len.div_ceil(1 << shift);
    let sorted = chunks.map(|chunk| {
        let mut by_owner = vec![Vec::new(); owners];
        chunks.range(chunk).for_each(|k| by_owner[indices[k] >> shift].push((indices[k], term(k))));
        by_owner
    });
    let groups = Chunks::new(owners, Cost::Unknown);
    groups.run(&|group| {
        let terms = groups.range(group).flat_map(|owner| sorted.iter().flat_map(move |by_owner| &by_owner[owner]));
        let mut add = adder();
        terms.for_each(|&(index, term)| add(index, term));
    });
}

#[doc(hidden)]
#[expect(non_camel_case_types, reason = "a call finds the sweeps by the function's name")]
pub enum scatter_add {}

#[doc(hidden)]
#[expect(clippy::type_complexity, reason = "the signatures are those that generated code calls")]
impl scatter_add {
    pub const __KIND: Annotated = Annotated;

    #[track_caller]
    pub fn __is<Called>(_: &Called) -> bool {
        confirm::<Called>(concat!(module_path!(), "::scatter_add"))
    }

    #[track_caller]
    pub fn __tangent<T: Twinned + Addend, D: Directions>(
        _: &mut Context<Tangent<D>>,
        target: &mut [T],
        indices: &[usize],
        values: &[T],
        sums: Span<TwinOf<T, Tangent<D>>>,
        _: Passive,
        terms: Span<TwinOf<T, Tangent<D>>>,
    ) -> ((), Passive, ()) {
        scatter_add(target, indices, values);
        if !terms.start().is_passive() {
            assert!(sums.start().is_exclusive(), "the target is a `&mut`, so no addition to it is deferred");
            let adder = || {
                let mut unused = Deferred::default();
                move |index, term| Twin::add(&mut unused, sums.at(index), term)
            };
            scatter(target.len(), indices, (Total::zero(), Total::absorb), |k| Twin::peek(terms.at(k)), adder);
        }
        ((), Passive, ())
    }

    #[track_caller]
    pub fn __forward<T: Twinned + Addend, D: Directions>(
        cx: &mut Context<Adjoint<D>>,
        target: &mut [T],
        indices: &[usize],
        values: &[T],
        sums: Span<TwinOf<T, Adjoint<D>>>,
        _: Passive,
        terms: Span<TwinOf<T, Adjoint<D>>>,
    ) -> ((), Passive, impl FnOnce(&mut Context<Adjoint<D>>, ()) -> ((), (), ()) + Copy + use<T, D>) {
        scatter_add(target, indices, values);
        if is_second::<D>() && !terms.start().is_passive() {
            let tangent = |at| T::tangent::<Adjoint<D>>(Twin::load(at));
            let add = move |index, mut term: T| {
                term.add(tangent(sums.at(index)));
                term.carried::<Adjoint<D>>().store(sums.at(index));
            };
            scatter(target.len(), indices, (T::ZERO, T::add), |k| tangent(terms.at(k)), || add);
        }
        let saved = Saved::new(&mut cx.store, if terms.start().is_passive() { &[] } else { indices });
        let pullback = move |cx: &mut Context<Adjoint<D>>, ()| {
            let indices = saved.get();
            let chunks = light_chunks(indices.len());
            add_to_input(&mut cx.store, terms, chunks, |deferred, chunk| {
                chunks.range(chunk).for_each(|k| Twin::add(deferred, terms.at(k), Twin::peek(sums.at(indices[k]))));
            });
            ((), (), ())
        };
        ((), Passive, pullback)
    }
}
