//! Waiting for another thread without paying for a sleep when the wait is short.

use std::cell::Cell;
use std::time::{Duration, Instant};
use std::{hint, thread};

use rayon::Yield;

/// After this long a spinning thread offers its core to others, in case the thread that it waits
/// for needs that core.
const SPIN_BEFORE_YIELDING: Duration = Duration::from_micros(5);

/// About what it costs to sleep and be woken.
const SPIN_BEFORE_PARKING: Duration = Duration::from_micros(50);

/// The longest that a parked worker leaves new rayon tasks unseen.
const LONGEST_NAP: Duration = Duration::from_millis(1);

thread_local! {
    static IS_YIELDING: Cell<bool> = const { Cell::new(false) };
}

/// Spins until `ready` holds or `limit` has passed, and says whether it held.
pub(super) fn briefly(limit: Duration, ready: impl Fn() -> bool) -> bool {
    if ready() {
        return true;
    }
    let start = Instant::now();
    while !ready() {
        match start.elapsed() {
            waited if waited > limit => return false,
            waited if waited > SPIN_BEFORE_YIELDING => thread::yield_now(),
            _ => hint::spin_loop(),
        }
    }
    true
}

/// Waits until `done` holds. Whoever makes it hold must then unpark this thread. Never unwinds,
/// since rayon catches the panics of its tasks.
pub(super) fn until_unparked(done: impl Fn() -> bool) {
    if briefly(SPIN_BEFORE_PARKING, &done) {
        return;
    }
    let mut nap = SPIN_BEFORE_PARKING;
    while !done() {
        // A worker runs other tasks, which may be loops nested in the chunks that it waits for.
        // Rayon wakes only threads that it put to sleep itself, so a worker has to poll.
        match yield_to_rayon() {
            Some(Yield::Executed) => nap = SPIN_BEFORE_PARKING,
            Some(Yield::Idle) => {
                thread::park_timeout(nap);
                nap = LONGEST_NAP.min(2 * nap);
            }
            None => thread::park(),
        }
    }
}

/// Runs one pending rayon task, if this thread is a worker and finds any.
pub(super) fn yield_to_rayon() -> Option<Yield> {
    let was_yielding = IS_YIELDING.replace(true);
    let outcome = rayon::yield_now();
    IS_YIELDING.set(was_yielding);
    outcome
}

/// Whether the running task was started by [`yield_to_rayon`], and so holds up another wait.
pub(super) fn is_yielding() -> bool {
    IS_YIELDING.get()
}
