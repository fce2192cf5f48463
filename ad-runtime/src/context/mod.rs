//! The state of one call of a form, or of one task of a parallel loop inside it.

mod arena;
mod block;
mod deferred;
#[cfg_attr(not(any(feature = "nalgebra", feature = "ndarray", feature = "num-complex")), expect(dead_code))]
mod loans;
mod loose;
mod merge;
mod mirror;
mod pages;
mod pooled;
mod recycle;
mod replay;
mod shortcuts;
mod stack;
mod tape;

use std::any::Any;
use std::marker::PhantomData;

pub(crate) use arena::Arena;
pub use deferred::Deferred;
pub(crate) use deferred::{Request, overlap};
#[cfg(any(feature = "nalgebra", feature = "ndarray", feature = "num-complex"))]
pub(crate) use loans::Loans;
pub(crate) use pages::zeros;
pub use pooled::Pooled;
pub(crate) use recycle::Stores;
pub(crate) use replay::Replay;
pub use tape::{Column, Kept, Witness, mark_columns, recall, release_columns, save};

use crate::mode::Mode;

/// What generated code passes to everything that it calls, as `cx`.
pub struct Context<M> {
    pub(crate) store: Store,
    mode: PhantomData<M>,
}

/// The part of a [`Context`] that is the same in every mode. Nothing is allocated until it is used.
#[derive(Default)]
pub struct Store {
    pub(crate) tape: stack::Tape,
    pub(crate) arena: Arena,
    /// The memory of [`Column`]s, and of whatever else no sweep reads after the reverse of the statement that made it.
    pub(crate) columns: Arena,
    pub(crate) deferred: Deferred,
    /// The tasks of each parallel loop that still has to be reversed, latest last.
    pub(crate) tasks: Vec<Vec<Store>>,
    /// Cells that stand in for the caller's shadows.
    pub(crate) kept: Vec<Box<dyn Any + Send>>,
    /// Whether it is running the chunks of a parallel loop that is too short to share.
    pub(crate) runs_alone: bool,
}

impl<M: Mode> Default for Context<M> {
    #[inline]
    fn default() -> Self {
        Self::from(Store::default())
    }
}

impl<M> From<Store> for Context<M> {
    #[inline]
    fn from(store: Store) -> Self {
        Self { store, mode: PhantomData }
    }
}

impl Store {
    /// The store of a task that runs inside this one.
    pub(crate) fn at_depth(depth: u32) -> Self {
        Self { deferred: Deferred::at_depth(depth), ..Self::default() }
    }

    /// A second reader of what this task saved, for one section of its reverse sweep.
    pub(crate) fn fork(&self) -> Self {
        Self { tape: self.tape.clone(), deferred: self.deferred.fork(), ..Self::default() }
    }
}

/// The reverse of one operation: it takes the adjoint of the result and gives the operands'.
pub trait Pullback<M, Seed>: Copy {
    /// One adjoint for each operand.
    type Adjoints;

    /// Runs the reverse.
    fn pull(self, cx: &mut Context<M>, seed: Seed) -> Self::Adjoints;
}

impl<M, Seed, Adjoints, P> Pullback<M, Seed> for P
where
    P: FnOnce(&mut Context<M>, Seed) -> Adjoints + Copy,
{
    type Adjoints = Adjoints;

    #[inline(always)]
    fn pull(self, cx: &mut Context<M>, seed: Seed) -> Adjoints {
        self(cx, seed)
    }
}

/// Runs a pullback. Unlike a method call, this compiles before rustc knows the pullback's type.
#[inline(always)]
pub fn pull<M, Seed, P: Pullback<M, Seed>>(cx: &mut Context<M>, pullback: P, seed: Seed) -> P::Adjoints {
    pullback.pull(cx, seed)
}

/// A closure that is only `FnOnce` is called without a shim, which LLVM might decline to inline.
#[inline(always)]
pub fn once<M, Seed, Adjoints, P: FnOnce(&mut Context<M>, Seed) -> Adjoints>(pullback: P) -> P {
    pullback
}

/// A pullback whose saved values are on the tape. Its type has a name, which recursion needs.
pub type Erased<M, Seed, Adjoints> = fn(&mut Context<M>, Seed) -> Adjoints;

/// Moves what `pullback` captured to the tape.
#[inline(always)]
pub fn erase<M, Seed, Adjoints, P>(cx: &mut Context<M>, pullback: P) -> Erased<M, Seed, Adjoints>
where
    P: FnOnce(&mut Context<M>, Seed) -> Adjoints + Copy,
{
    save(cx, Witness::new(), pullback);
    |cx, seed| recall::<P, M>(cx, Witness::new())(cx, seed)
}
