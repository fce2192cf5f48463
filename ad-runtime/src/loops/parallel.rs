//! Parallel loops. Each chunk of iterations is a task with a context of its own, and whatever the
//! tasks produce is merged in their order, so the bits do not depend on the threads.

use std::mem;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use crate::context::{Context, Store, Witness};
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
    /// Whether it is the only task, and so shares nothing.
    pub(super) is_alone: bool,
    /// The length of the whole loop.
    pub(super) iterations: usize,
}

impl Task {
    /// One side of a `join`, which has no iterations.
    pub(super) const SIDE: Self = Self { chunk: 0, start: 0, end: 0, section: 0, is_alone: false, iterations: 0 };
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

fn task(chunks: Chunks, chunk: usize, section: usize) -> Task {
    let Range { start, end } = chunks.range(chunk);
    Task { chunk, start, end, section, is_alone: chunks.count() == 1, iterations: chunks.iterations() }
}

/// Runs one section of every chunk, each in the store that `store_of` gives it.
fn run_section<M, Sums: Total>(
    chunks: Chunks,
    section: usize,
    store_of: &(dyn Fn(usize) -> Store + Sync),
    body: &dyn Body<M, Sums>,
) -> Vec<(Store, Sums)> {
    chunks.map(|chunk| {
        let mut cx = Context::from(store_of(chunk));
        let sums = body(&mut cx, task(chunks, chunk, section));
        (cx.store, sums)
    })
}

fn run_and_merge<M, Sums: Total>(
    cx: &mut Context<M>,
    chunks: Chunks,
    sections: usize,
    store_of: &(dyn Fn(usize) -> Store + Sync),
    body: &dyn Body<M, Sums>,
) -> Sums {
    let run = |section| run_section(chunks, section, store_of, body);
    let side_by_side: Vec<_> = match sections {
        1 => Vec::new(),
        _ => (0..sections - 1).into_par_iter().map(run).collect(),
    };
    let mut total = Sums::zero();
    let last = run(sections - 1);
    let done = side_by_side.iter().flatten().chain(&last);
    cx.store.deferred.merge(&Vec::from_iter(done.clone().map(|(store, _)| &store.deferred)));
    done.for_each(|&(_, sums)| total.absorb(sums));
    total
}

/// A loop of at most one chunk needs no context of its own.
#[inline]
fn run_alone<M, Sums: Total>(cx: &mut Context<M>, chunks: Chunks, sections: usize, body: &impl Body<M, Sums>) -> Sums {
    let (mut total, saved) = (Sums::zero(), cx.store.tape.len);
    for section in 0..sections * chunks.count() {
        cx.store.tape.len = saved;
        total.absorb(body(cx, task(chunks, 0, section)));
    }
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
    if chunks.count() <= 1 {
        return run_alone(cx, chunks, sections, &body);
    }
    let depth = cx.store.deferred.depth() + 1;
    run_and_merge(cx, chunks, sections, &|_| Store::at_depth(depth), &body)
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
    if chunks.count() <= 1 {
        return run_alone(cx, chunks, 1, &body);
    }
    let depth = cx.store.deferred.depth() + 1;
    let mut total = Sums::zero();
    let done = run_section(chunks, 0, &|_| Store::at_depth(depth), &body).into_iter();
    cx.store.tasks.push(done.map(|(store, sums)| (total.absorb(sums), store).1).collect());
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
    if chunks.count() <= 1 {
        return run_alone(cx, chunks, sections, &body);
    }
    let kept = cx.store.tasks.pop().expect("a forward sweep precedes each reverse sweep");
    let kept: Vec<_> = kept.into_iter().map(Mutex::new).collect();
    let lock = |chunk: usize| kept[chunk].lock().unwrap_or_else(PoisonError::into_inner);
    if sections == 1 {
        return run_and_merge(cx, chunks, 1, &|chunk| mem::take(&mut *lock(chunk)), &body);
    }
    let total = run_and_merge(cx, chunks, sections, &|chunk| lock(chunk).fork(), &body);
    let kept = Vec::from_iter((0..kept.len()).map(lock));
    cx.store.deferred.merge(&Vec::from_iter(kept.iter().map(|store| &store.deferred)));
    total
}
