//! The calling thread's side of a loop: whether to ask for help, dealing out chunks, and panics.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use super::gate::Host;
use super::team::{SHORTEST_LINGER, Seat, Team};

type Task<'a> = &'a (dyn Fn(usize) + Sync);

/// The estimated work that repays waking a thread, in one loop or in an unbroken run of them.
const NANOS_WORTH_WAKING: f32 = 60e3;

thread_local! {
    /// A stack, so that each depth of nesting has a team of its own.
    static IDLE_LEADERS: RefCell<Vec<Leader>> = const { RefCell::new(Vec::new()) };
    /// Whether a leader made now would be this thread's first, which serves its outermost loops.
    static IS_FIRST_LEADER: Cell<bool> = const { Cell::new(true) };
}

/// Calls `task` for each of `count` chunks, which together take about `nanos`.
pub(super) fn run(count: usize, nanos: f32, task: Task<'_>) {
    let threads = rayon::current_num_threads();
    if threads == 1 {
        return (0..count).for_each(task);
    }
    // The thread-local is gone if this is called from the destructor of another.
    let idle = IDLE_LEADERS.try_with(|idle| idle.borrow_mut().pop());
    let mut leader = (idle.ok().flatten())
        .filter(|leader| leader.team.seats.len() == threads)
        .unwrap_or_else(|| Leader::new(threads));
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| leader.run(count, nanos, task)));
    let _ = IDLE_LEADERS.try_with(|idle| idle.borrow_mut().push(leader));
    outcome.unwrap_or_else(|payload| panic::resume_unwind(payload));
}

/// The calling thread's side of a team.
struct Leader {
    host: Host,
    team: Arc<Team>,
    /// The estimated work of the latest unbroken run of loops without a helper, and when it ended.
    unaided: Option<(f32, Instant)>,
}

impl Leader {
    fn new(threads: usize) -> Self {
        let host = Host::new();
        let may_linger_long = IS_FIRST_LEADER.replace(false) && rayon::current_thread_index().is_none();
        let team = Arc::new(Team::new(host.gate(), threads, may_linger_long));
        Self { host, team, unaided: None }
    }

    fn run(&mut self, count: usize, nanos: f32, task: Task<'_>) {
        if nanos < NANOS_WORTH_WAKING && !self.team.has_helper() {
            let recent = self.unaided.take().filter(|(_, end)| end.elapsed() < SHORTEST_LINGER);
            let unaided_nanos = nanos + recent.map_or(0.0, |(nanos, _)| nanos);
            if unaided_nanos < NANOS_WORTH_WAKING {
                (0..count).for_each(task);
                self.unaided = Some((unaided_nanos, Instant::now()));
                return;
            }
        }
        self.run_with_helpers(count, task);
    }

    fn run_with_helpers(&mut self, count: usize, task: Task<'_>) {
        let team = &self.team;
        let seats = &team.seats[..count.min(team.seats.len())];
        for (index, seat) in seats.iter().enumerate() {
            seat.share.set(index * count / seats.len()..(index + 1) * count / seats.len());
        }
        let first_panic = Mutex::new(None);
        let work = |seat: usize| {
            // Helpers recruit as a binary tree, so the caller pays for one spawn at most.
            for recruit in (2 * seat).max(1)..(2 * seat + 2).min(seats.len()) {
                team.recruit(recruit);
            }
            let outcome = panic::catch_unwind(AssertUnwindSafe(|| drain(seats, seat, task)));
            if let Err(payload) = outcome {
                seats.iter().for_each(|seat| seat.share.set(0..0));
                let mut first = first_panic.lock().unwrap_or_else(PoisonError::into_inner);
                first.get_or_insert(payload);
            }
        };
        self.host.lend(seats.len(), &work, || work(0));
        if let Some(payload) = first_panic.into_inner().unwrap_or_else(PoisonError::into_inner) {
            panic::resume_unwind(payload);
        }
    }
}

/// Runs the chunks of seat `own`, then whatever the others have not yet claimed.
fn drain(seats: &[Seat], own: usize, task: Task<'_>) {
    while let Some(chunk) = seats[own].share.claim_first() {
        task(chunk);
    }
    for other in seats[own + 1..].iter().chain(&seats[..own]) {
        while let Some(chunk) = other.share.claim_last() {
            task(chunk);
        }
    }
}
