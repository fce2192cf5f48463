//! Parallel loops. Each chunk of iterations is a task with a context of its own, and whatever the
//! tasks produce is merged in their order, so the bits do not depend on the threads.

use std::mem::{replace, take};
use std::ops::Range;

use rayon::prelude::*;

use crate::context::{Context, Store, Stores, Witness};
use crate::directions::Directions;
use crate::mode::Mode;
use crate::schedule::{Chunks, Cost};
use crate::twin::Total;

/// The part of a parallel loop that one call of its body runs.
#[derive(Clone, Copy)]
pub struct Task {
    /// Its place among the chunks.
    pub chunk: usize,
    /// Its first iteration.
    pub start: usize,
    /// The iteration after its last.
    pub end: usize,
    /// Which of a split adjoint's sections it runs. The last one runs after all the others.
    pub section: usize,
    /// Whether it runs in the context around its loop, and so shares nothing.
    pub(super) is_alone: bool,
    /// All the chunks, unless it is a side of a `join`.
    pub(super) chunks: Option<Chunks>,
}

impl Task {
    /// One side of a `join`, which has no iterations.
    pub(super) const SIDE: Self = Self { chunk: 0, start: 0, end: 0, section: 0, is_alone: false, chunks: None };
}

/// What the pullback of a function without loops, calls or effects holds. A pullback's type is all
/// that a caller can learn of its callee before the call, and this shows in its alignment.
#[derive(Clone, Copy)]
#[repr(align(16))]
pub struct Brief;

impl Brief {
    /// Makes a closure capture it.
    #[inline(always)]
    pub fn mention(&self) {}
}

/// Nanoseconds for a call whose pullback is a `P`, judged by how much that holds. It is infinite if
/// the callee may take any time.
#[inline(always)]
pub fn callee_cost<P>(_: Witness<P>) -> f64 {
    const NANOS_PER_BYTE: f64 = 0.006;
    if align_of::<P>() == align_of::<Brief>() { size_of::<P>() as f64 * NANOS_PER_BYTE } else { f64::INFINITY }
}

/// An integer, for arithmetic on estimates that cannot overflow.
#[inline(always)]
pub fn amount(integer: impl Amount) -> f64 {
    integer.amount()
}

/// The mean of `measure` at a few indices below `len`, evenly spread on both sides of `around`. One row of a
/// sparse matrix would say little about the others.
#[inline]
pub fn typical(len: usize, around: f64, measure: impl Fn(usize) -> f64) -> f64 {
    const SAMPLES: usize = 9;
    let Some(last) = len.checked_sub(1) else { return 0.0 };
    let step = len / SAMPLES;
    let first = (around as usize).min(last).saturating_sub(SAMPLES / 2 * step);
    (0..SAMPLES).map(|sample| measure(last.min(first + sample * step))).sum::<f64>() / SAMPLES as f64
}

/// An integer, or a reference to one.
pub trait Amount {
    /// See [`amount`].
    fn amount(&self) -> f64;
}

macro_rules! amount {
    ($($T:ty),*) => {$(
        impl Amount for $T {
            #[inline(always)]
            fn amount(&self) -> f64 {
                *self as f64
            }
        }
    )*};
}

amount!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);

impl<T: Amount> Amount for &T {
    #[inline(always)]
    fn amount(&self) -> f64 {
        T::amount(self)
    }
}

/// The compiler's estimate of one iteration, in nanoseconds, unless it has turned out not to be finite.
#[inline(always)]
pub fn cost<M: Mode>(_: &Context<M>, value: f64, each_direction: f64) -> Cost {
    let nanos = (value + each_direction * M::Directions::COUNT as f64) as f32;
    if nanos.is_finite() { Cost::Nanos(nanos) } else { Cost::Unknown }
}

/// The body of a parallel loop, which returns its share of the loop's sums.
pub trait Body<M, Sums>: Fn(&mut Context<M>, Task) -> Sums + Sync {}

impl<M, Sums, B: Fn(&mut Context<M>, Task) -> Sums + Sync> Body<M, Sums> for B {}

fn task(chunks: Chunks, chunk: usize, section: usize, is_alone: bool) -> Task {
    let Range { start, end } = chunks.range(chunk);
    Task { chunk, start, end, section, is_alone, chunks: Some(chunks) }
}

fn new_stores<M>(cx: &Context<M>, chunks: Chunks) -> Stores {
    let (mut stores, outer) = (Stores::new(chunks.count()), cx.store.deferred.nesting());
    stores.iter_mut().for_each(|store| store.deferred.enter(outer, chunks.count()));
    stores
}

/// Runs one section of every chunk, each in its own store.
fn run_section<M, Sums: Total>(chunks: Chunks, section: usize, stores: &mut [Store], body: &dyn Body<M, Sums>) -> Sums {
    let sums = chunks.map_with(stores, move |chunk, store| {
        let mut cx = Context::from(take(store));
        let sums = body(&mut cx, task(chunks, chunk, section, false));
        *store = cx.store;
        sums
    });
    sums.into_iter().fold(Sums::zero(), |mut total, sums| (total.absorb(sums), total).1)
}

fn run_and_merge<M, Sums: Total>(
    cx: &mut Context<M>,
    chunks: Chunks,
    sections: usize,
    mut stores: Stores,
    body: &dyn Body<M, Sums>,
) -> Sums {
    let mut forks = Vec::from_iter((1..sections).map(|_| Vec::from_iter(stores.iter().map(Store::fork))));
    let mut total = Sums::zero();
    if !forks.is_empty() {
        let each = forks.par_iter_mut().enumerate().map(|(section, stores)| run_section(chunks, section, stores, body));
        each.collect::<Vec<_>>().into_iter().for_each(|sums| total.absorb(sums));
    }
    // The last task most likely runs on another core, and the merge would wait for each link to its additions in turn.
    let additions = stores.last().map(|store| store.deferred.likely_extents());
    total.absorb(run_section(chunks, sections - 1, &mut stores, body));
    additions.into_iter().flatten().for_each(|extent| super::prefetch(extent.start, extent.len()));
    cx.store.deferred.merge(forks.iter().flatten().chain(stores.iter()).map(|store| &store.deferred));
    total
}

/// Whether the chunks are to run one after another, in the context around their loop.
#[inline]
fn stays_alone<M>(cx: &Context<M>, chunks: Chunks) -> bool {
    !chunks.is_worth_sharing(cx.store.deferred.nesting().crowd)
}

/// Runs the chunks in the order given, which for a reverse sweep is that of the tape.
#[inline]
fn run_alone<M, Sums: Total>(
    cx: &mut Context<M>,
    chunks: Chunks,
    order: impl Iterator<Item = usize>,
    sections: usize,
    body: &impl Body<M, Sums>,
) -> Sums {
    let (mut total, outer) = (Sums::zero(), replace(&mut cx.store.runs_alone, true));
    for chunk in order {
        let saved = cx.store.tape.height();
        for section in 0..sections {
            cx.store.tape.return_to(saved);
            total.absorb(body(cx, task(chunks, chunk, section, true)));
        }
    }
    cx.store.runs_alone = outer;
    total
}

/// Runs a loop that leaves nothing for later: a tangent, or a forward sweep fused with its reverse.
#[inline]
pub fn run_tasks<M, Sums: Total>(
    cx: &mut Context<M>,
    chunks: Chunks,
    sections: usize,
    body: impl Fn(&mut Context<M>, Task) -> Sums + Sync,
) -> Sums {
    if stays_alone(cx, chunks) {
        return run_alone(cx, chunks, 0..chunks.count(), sections, &body);
    }
    run_and_merge(cx, chunks, sections, new_stores(cx, chunks), &body)
}

/// Runs the forward sweep of a loop, and keeps its tasks for [`reverse_tasks`].
#[inline]
pub fn forward_tasks<M, Sums: Total>(
    cx: &mut Context<M>,
    chunks: Chunks,
    sections: usize,
    body: impl Fn(&mut Context<M>, Task) -> Sums + Sync,
) -> Sums {
    debug_assert_eq!(sections, 1, "only adjoint statements are split");
    if stays_alone(cx, chunks) {
        return run_alone(cx, chunks, 0..chunks.count(), 1, &body);
    }
    let mut stores = new_stores(cx, chunks);
    let total = run_section(chunks.all_at_once(), 0, &mut stores, &body);
    cx.store.tasks.push(stores.into_vec());
    total
}

/// Runs the reverse sweep of the latest loop that [`forward_tasks`] ran.
#[inline]
pub fn reverse_tasks<M, Sums: Total>(
    cx: &mut Context<M>,
    chunks: Chunks,
    sections: usize,
    body: impl Fn(&mut Context<M>, Task) -> Sums + Sync,
) -> Sums {
    if stays_alone(cx, chunks) {
        return run_alone(cx, chunks, (0..chunks.count()).rev(), sections, &body);
    }
    let kept = cx.store.tasks.pop().expect("a forward sweep precedes each reverse sweep");
    run_and_merge(cx, chunks, sections, kept.into(), &body)
}
