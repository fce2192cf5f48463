//! `rayon::join`. Each side is a task with a context of its own, and the two are merged in order.

use std::ops::Range;

use super::{Sharing, Task};
use crate::context::{Context, Deferred, Store, Witness, overlap};
use crate::twin::{Twin, Twinned};

/// How a variable holds the differentiated data that it leads to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hold {
    /// It owns it, or has it by `&mut`.
    Sole,
    /// It can only read it.
    Lent,
    /// Some of each, or nobody knows.
    Mixed,
}

/// Finds the [`Hold`] of any type: `(&&HoldOf(witness)).hold()`. Method lookup tries the traits in
/// the order in which they are written here.
pub struct HoldOf<T>(pub Witness<T>);

/// See [`HoldOf`].
pub trait HoldOfReference {
    /// A `&` only lends.
    fn hold(&self) -> Hold {
        Hold::Lent
    }
}

impl<T: ?Sized> HoldOfReference for &&HoldOf<&T> {}

/// See [`HoldOf`].
pub trait HoldOfTwinned<T: Twinned> {
    /// The type knows what it holds.
    fn hold(&self) -> Hold {
        if T::HOLDS_SHARED { Hold::Mixed } else { Hold::Sole }
    }
}

impl<T: Twinned> HoldOfTwinned<T> for &HoldOf<T> {}

/// See [`HoldOf`].
pub trait HoldOfAny {
    /// Nothing is known.
    fn hold(&self) -> Hold {
        Hold::Mixed
    }
}

impl<T> HoldOfAny for HoldOf<T> {}

/// What one side of a `join` does with a twin from outside.
pub struct Capture {
    side: usize,
    hold: Hold,
    extent: Range<usize>,
}

/// Describes a captured twin. `may_write` is false if the side is seen only to read through it.
pub fn capture<G: Twin>(side: usize, hold: Hold, may_write: bool, twin: G) -> Capture {
    let hold = if may_write { hold } else { Hold::Lent };
    Capture { side, hold, extent: if hold == Hold::Mixed { 0..usize::MAX } else { Deferred::extent_of(twin) } }
}

/// How each capture is shared, and whether the reverse sweeps of the sides can run side by side.
///
/// What a side may write, it must add to in place, since it reads those adjoints again. What it only
/// reads is added to in place if the other side adds to nothing there.
pub fn plan_sides<const K: usize>(captures: [Capture; K]) -> ([Sharing; K], bool) {
    let mut sharings =
        captures.each_ref().map(|own| if own.hold == Hold::Lent { Sharing::Shared } else { Sharing::Exclusive });
    let mut are_apart = true;
    for (position, own) in captures.iter().enumerate() {
        let others = captures
            .iter()
            .zip(sharings)
            .filter(|&(other, sharing)| other.side != own.side && sharing == Sharing::Exclusive);
        let mut rivals = others.map(|(other, _)| other).filter(|other| overlap(&own.extent, &other.extent));
        match own.hold {
            Hold::Lent if rivals.next().is_none() => sharings[position] = Sharing::Exclusive,
            Hold::Mixed => are_apart &= rivals.next().is_none(),
            _ => {}
        }
    }
    (sharings, are_apart)
}

/// One side of a `join`.
pub trait Side<M, R>: FnOnce(&mut Context<M>, Task) -> R + Send {}

impl<M, R, S: FnOnce(&mut Context<M>, Task) -> R + Send> Side<M, R> for S {}

fn run_side<M, R>(store: Store, side: impl Side<M, R>) -> (Store, R) {
    let mut cx = Context::from(store);
    let result = side(&mut cx, Task::SIDE);
    (cx.store, result)
}

/// Runs both sides in a tangent or a forward sweep. With `keeps`, they wait for [`reverse_sides`].
#[inline]
pub fn run_sides<M, A: Send, B: Send>(
    cx: &mut Context<M>,
    keeps: bool,
    a: impl FnOnce(&mut Context<M>, Task) -> A + Send,
    b: impl FnOnce(&mut Context<M>, Task) -> B + Send,
) -> (A, B) {
    let depth = cx.store.deferred.depth() + 1;
    let ((a_store, a), (b_store, b)) =
        rayon::join(move || run_side(Store::at_depth(depth), a), move || run_side(Store::at_depth(depth), b));
    if keeps {
        cx.store.tasks.push(vec![a_store, b_store]);
    }
    (a, b)
}

/// Runs the reverse sweeps of the latest sides that [`run_sides`] kept.
#[inline]
pub fn reverse_sides<M, A: Send, B: Send>(
    cx: &mut Context<M>,
    are_apart: bool,
    a: impl FnOnce(&mut Context<M>, Task) -> A + Send,
    b: impl FnOnce(&mut Context<M>, Task) -> B + Send,
) -> (A, B) {
    let kept = cx.store.tasks.pop().and_then(|kept| <[Store; 2]>::try_from(kept).ok());
    let [a_store, b_store] = kept.expect("a forward sweep precedes each reverse sweep");
    let (a, b) = (move || run_side(a_store, a), move || run_side(b_store, b));
    let ((a_store, a), (b_store, b)) = if are_apart { rayon::join(a, b) } else { (a(), b()) };
    cx.store.deferred.merge([&a_store.deferred, &b_store.deferred].into_iter());
    (a, b)
}

/// Runs `body` in `pool`.
#[inline]
pub fn install<M, R: Send>(
    cx: &mut Context<M>,
    pool: &rayon::ThreadPool,
    body: impl FnOnce(&mut Context<M>) -> R + Send,
) -> R
where
    Context<M>: Send,
{
    pool.install(move || body(cx))
}
