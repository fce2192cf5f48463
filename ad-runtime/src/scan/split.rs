//! A stable split by flags. A scan of each chunk's count tells it where its values go.

use super::sweeps::{Saved, add_to_input, confirm, light_chunks};
use crate::context::{Context, Store};
use crate::directions::Directions;
use crate::dispatch::free::Annotated;
use crate::loops::Collector;
use crate::mode::{Adjoint, Mode, Tangent};
use crate::schedule::Chunks;
use crate::twin::{Buffer, Passive, Span, Twin, TwinOf, Twinned};

/// The values whose flag is set, and the others, each in their order.
///
/// ```
/// # use ad_runtime::scan::pack;
/// assert_eq!(pack(&[1, 2, 3], &[true, false, true]), (vec![1, 3], vec![2]));
/// ```
///
/// # Panics
///
/// If there is not one flag for each value.
#[track_caller]
pub fn pack<T: Copy + Send + Sync>(values: &[T], flags: &[bool]) -> (Vec<T>, Vec<T>) {
    Split::of(values, flags).values(values)
}

/// Where each value goes.
struct Split<'f> {
    flags: &'f [bool],
    chunks: Chunks,
    /// How many flags are set before each chunk, and then in all.
    set_before: Vec<usize>,
}

impl<'f> Split<'f> {
    #[track_caller]
    fn of<T>(values: &[T], flags: &'f [bool]) -> Self {
        assert!(values.len() == flags.len(), "`pack` has {} values but {} flags", values.len(), flags.len());
        Self::new(flags)
    }

    fn new(flags: &'f [bool]) -> Self {
        let (chunks, mut set_before) = (light_chunks(flags.len()), vec![0]);
        for count in chunks.map(|chunk| flags[chunks.range(chunk)].iter().filter(|&&flag| flag).count()) {
            set_before.push(set_before[set_before.len() - 1] + count);
        }
        Self { flags, chunks, set_before }
    }

    /// The lengths of the two sides.
    fn lens(&self) -> [usize; 2] {
        let set = self.set_before[self.chunks.count()];
        [set, self.flags.len() - set]
    }

    /// Calls `visit` with the index of each value of `chunk`, its side, and its place on that side.
    #[inline]
    fn each(&self, chunk: usize, mut visit: impl FnMut(usize, usize, usize)) {
        let (range, mut set) = (self.chunks.range(chunk), self.set_before[chunk]);
        for (k, &flag) in range.clone().zip(&self.flags[range]) {
            visit(k, usize::from(!flag), std::hint::select_unpredictable(flag, set, k - set));
            set += usize::from(flag);
        }
    }

    fn values<T: Copy + Send + Sync>(&self, values: &[T]) -> (Vec<T>, Vec<T>) {
        let [(set, set_places), (unset, unset_places)] = self.lens().map(Collector::new);
        let places = [set_places, unset_places];
        self.chunks.run(&|chunk| self.each(chunk, |k, side, place| places[side].put(place, values[k])));
        (set.finish(), unset.finish())
    }

    fn cells<G: Twin, M: Mode>(&self, store: &mut Store, cells: Span<G>) -> (Buffer<G, M>, Buffer<G, M>) {
        let [set, unset] = self.lens().map(|len| Buffer::<G, M>::new(store, len));
        if (M::CARRIES || !G::FLAT) && !cells.start().is_passive() {
            let sides = [set.elements(), unset.elements()];
            self.chunks
                .run(&|chunk| self.each(chunk, |k, side, place| G::load(cells.at(k)).store(sides[side].at(place))));
        }
        (set, unset)
    }
}

type Sides<T> = (Vec<T>, Vec<T>);

#[doc(hidden)]
#[expect(non_camel_case_types, reason = "a call finds the sweeps by the function's name")]
pub enum pack {}

#[doc(hidden)]
#[expect(clippy::type_complexity, reason = "the signatures are those that generated code calls")]
impl pack {
    pub const __KIND: Annotated = Annotated;

    #[track_caller]
    pub fn __is<Called>(_: &Called) -> bool {
        confirm::<Called>(concat!(module_path!(), "::pack"))
    }

    #[track_caller]
    pub fn __tangent<T: Twinned + Copy + Send + Sync, D: Directions>(
        cx: &mut Context<Tangent<D>>,
        values: &[T],
        flags: &[bool],
        cells: Span<TwinOf<T, Tangent<D>>>,
        _: Passive,
    ) -> (Sides<T>, TwinOf<Sides<T>, Tangent<D>>, ()) {
        let split = Split::of(values, flags);
        (split.values(values), split.cells(&mut cx.store, cells), ())
    }

    #[track_caller]
    pub fn __forward<T: Twinned + Copy + Send + Sync, D: Directions>(
        cx: &mut Context<Adjoint<D>>,
        values: &[T],
        flags: &[bool],
        cells: Span<TwinOf<T, Adjoint<D>>>,
        _: Passive,
    ) -> (
        Sides<T>,
        TwinOf<Sides<T>, Adjoint<D>>,
        impl FnOnce(&mut Context<Adjoint<D>>, ((), ())) -> ((), ()) + Copy + use<T, D>,
    ) {
        let (split, saved) = (Split::of(values, flags), Saved::new(&mut cx.store, flags));
        let twins = split.cells::<_, Adjoint<D>>(&mut cx.store, cells);
        let sides = [twins.0.elements(), twins.1.elements()];
        let pullback = move |cx: &mut Context<Adjoint<D>>, _| {
            let split = Split::new(saved.get());
            add_to_input(&mut cx.store, cells, split.chunks, |deferred, chunk| {
                split.each(chunk, |k, side, place| Twin::add(deferred, cells.at(k), Twin::peek(sides[side].at(place))));
            });
            ((), ())
        };
        (split.values(values), twins, pullback)
    }
}
