//! What a rule with `effects` needs to know of the code around its call. That is kept for each thread, since a
//! function that runs as written has no context.

use std::cell::Cell;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::context::Context;

/// The marked loops and the drivers that the current code runs in.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Surroundings {
    /// The innermost checkpointed loop, in an adjoint form. Its steps run again.
    pub checkpoints: Option<Replay>,
    /// The file, line and column of a `#[fixed_point]` loop, whose steps run as often as the derivatives need.
    pub fixed_point: Option<&'static str>,
    /// Whether `f::check` or `f::problem` is calling the function, as often as it likes.
    pub is_probed: bool,
    /// Whether a marked loop around it is inside a parallel loop. The steps' own context does not show that.
    is_in_task: bool,
}

/// A step of a checkpointed loop. Processes that agree on these run the same steps again, in the same order.
#[derive(Clone, Copy, Debug, Hash, PartialEq)]
#[non_exhaustive]
pub struct Replay {
    /// The number of the step.
    pub step: usize,
    /// The number of steps, if that is known from the start.
    pub steps: Option<usize>,
    /// The most states that are kept.
    pub snapshots: usize,
    /// A hash of the same for the checkpointed loops around this one, or zero.
    pub outer: u64,
}

const NOTHING: Surroundings =
    Surroundings { checkpoints: None, fixed_point: None, is_probed: false, is_in_task: false };

thread_local! {
    static CURRENT: Cell<Surroundings> = const { Cell::new(NOTHING) };
}

impl Surroundings {
    /// Those of the caller.
    #[inline]
    pub fn current() -> Self {
        CURRENT.get()
    }

    /// Those of the steps of a marked loop that begins now.
    pub(crate) fn of_loop<M>(cx: &Context<M>) -> Self {
        Self { is_in_task: is_in_task(cx), ..Self::current() }
    }

    pub(crate) fn with_checkpoints(self, snapshots: usize, steps: Option<usize>) -> Self {
        let outer = self.checkpoints.map_or(0, |outer| {
            let mut hasher = DefaultHasher::new();
            outer.hash(&mut hasher);
            hasher.finish()
        });
        Self { checkpoints: Some(Replay { step: 0, steps, snapshots, outer }), ..self }
    }

    pub(crate) fn with_fixed_point(self, position: &'static str) -> Self {
        Self { fixed_point: Some(position), ..self }
    }

    /// Makes them the current ones, until the result is dropped.
    #[inline]
    pub(crate) fn enter(self) -> Entered {
        Entered(CURRENT.replace(self))
    }
}

/// Restores the [`Surroundings`] when it is dropped.
#[must_use]
pub struct Entered(Surroundings);

impl Drop for Entered {
    #[inline]
    fn drop(&mut self) {
        CURRENT.set(self.0);
    }
}

/// Begins one of the calls that `f::check` and `f::problem` make.
pub fn probing() -> Entered {
    Surroundings { is_probed: true, ..Surroundings::current() }.enter()
}

fn is_in_task<M>(cx: &Context<M>) -> bool {
    cx.store.deferred.depth() > 0 || cx.store.runs_alone || Surroundings::current().is_in_task
}

/// Refuses a call of the rule of `function` whose turn depends on the threads.
#[inline]
pub fn require_order<M>(cx: &Context<M>, function: &str) {
    assert!(
        !is_in_task(cx),
        "`{function}` communicates, or has other `effects`, so it cannot be called inside a parallel loop or `join`: \
         collect what the loop computes, and make one call after it"
    );
}

/// Marks, for the compiler, a call that reaches a rule with `effects`.
#[inline(always)]
pub fn has_effects() {}

/// The same for one that may.
#[inline(always)]
pub fn may_have_effects() {}
