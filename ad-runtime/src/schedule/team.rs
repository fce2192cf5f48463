//! Runs the chunks of a loop on the calling thread and on helpers from the rayon pool.
//!
//! A team has as many seats as the pool has threads. The caller takes seat 0, whether or not it
//! belongs to the pool, and each other seat is for one spawned task. A team outlives its loops, and
//! a helper serves whichever loop is open when it arrives. So loops that run back to back share
//! their helpers, and a busy pool never holds more than one waiting task for each seat.

use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::gate::{Gate, Host};
use super::share::Share;
use super::wait;

type Task<'a> = &'a (dyn Fn(usize) + Sync);

/// The estimated work that repays waking a thread, in one loop or in an unbroken run of them.
const NANOS_WORTH_WAKING: f32 = 30e3;

/// How long a helper waits for the next loop before it gives its thread back to rayon.
const LINGER: Duration = Duration::from_micros(20);

thread_local! {
    /// A stack, so that each depth of nesting has a team of its own.
    static IDLE_LEADERS: RefCell<Vec<Leader>> = const { RefCell::new(Vec::new()) };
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
    leader.run(count, nanos, task);
    let _ = IDLE_LEADERS.try_with(|idle| idle.borrow_mut().push(leader));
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
        let team = Arc::new(Team {
            gate: host.gate(),
            seats: (0..threads).map(|_| Seat::default()).collect(),
        });
        Self {
            host,
            team,
            unaided: None,
        }
    }

    fn run(&mut self, count: usize, nanos: f32, task: Task<'_>) {
        if nanos < NANOS_WORTH_WAKING && !self.team.seats[1].is_taken.load(SeqCst) {
            let recent = self
                .unaided
                .take()
                .filter(|(_, end)| end.elapsed() < LINGER);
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
            seat.share
                .set(index * count / seats.len()..(index + 1) * count / seats.len());
        }
        let first_panic = Mutex::new(None);
        let work = |seat: usize| {
            if seat >= seats.len() {
                return;
            }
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
        self.host.lend(&work, || work(0));
        if let Some(payload) = first_panic
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner)
        {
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

struct Team {
    gate: Arc<Gate>,
    seats: Box<[Seat]>,
}

/// Aligned so that threads claiming from their own shares do not contend for a cache line.
#[derive(Default)]
#[repr(align(128))]
struct Seat {
    share: Share,
    /// Whether a helper for this seat is queued or running.
    is_taken: AtomicBool,
}

impl Seat {
    fn try_take(&self) -> bool {
        !self.is_taken.load(SeqCst) && !self.is_taken.swap(true, SeqCst)
    }
}

impl Team {
    fn recruit(self: &Arc<Self>, seat: usize) {
        if self.seats[seat].try_take() {
            let team = Arc::clone(self);
            rayon::spawn(move || team.help(seat));
        }
    }

    /// Serves loops until they stop coming.
    fn help(&self, seat: usize) {
        // The caller runs its own helper when it waits in rayon, and opens no loop meanwhile.
        let linger = if self.gate.is_hosted_here() {
            Duration::ZERO
        } else {
            LINGER
        };
        let mut served = None;
        loop {
            let has_new_loop = || {
                self.gate
                    .open_round()
                    .is_some_and(|round| Some(round) != served)
            };
            if !wait::briefly(linger, has_new_loop) {
                self.seats[seat].is_taken.store(false, SeqCst);
                // A loop that opened just now may have seen the seat taken and recruited nobody.
                if !(has_new_loop() && self.seats[seat].try_take()) {
                    return;
                }
            }
            served = self.gate.visit(seat);
        }
    }
}
