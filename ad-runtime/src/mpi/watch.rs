//! Finds out when every rank waits for a header that will never come, as when one has skipped a call.
//!
//! A rank that has waited for a while votes, on a communicator of its own. A round ends only when all have voted, so a
//! rank that is still computing holds it up. If in two rounds running every rank is in one and the same wait, nothing
//! can move any more. A rank that has come to MPI's finaliser votes until all have.

#![allow(unsafe_code)]

use std::cell::RefCell;
use std::fmt::Display;
use std::time::{Duration, Instant};

use mpi::Threading;
use mpi::environment::threading_support;
use mpi::topology::SimpleCommunicator;
use mpi::traits::Communicator;

use super::job;
use super::wire::{Link, Pending};

/// How long a rank waits before each vote. No header takes that long to arrive.
const PATIENCE: Duration = Duration::from_secs(2);
/// How often a transfer is tested between two looks at the clock.
const POLLS: usize = 1024;

struct Watch {
    link: Link,
    round: Option<Round>,
}

/// A round of votes that has begun. It may outlast the wait in which this rank voted.
struct Round {
    /// It borrows the votes, and so is dropped first.
    pending: Pending<'static>,
    /// This rank's, and the totals.
    votes: Vec<Votes>,
}

/// How many ranks are in the same wait as at their last vote, and how many have finished.
type Votes = [f64; 2];

thread_local! {
    /// That of the thread which started MPI.
    static WATCH: RefCell<Option<Watch>> = const { RefCell::new(None) };
}

/// Starts the watch, if it has not been and the ranks of `link`, which all call this, are all that there are.
pub(super) fn start(link: Link) {
    // At a higher level, another thread of a waiting rank could still send.
    let is_due = WATCH.with_borrow(Option::is_none) && link.size > 1 && link.size == SimpleCommunicator::world().size();
    if is_due && threading_support() <= Threading::Funneled {
        WATCH.set(Some(Watch { link: link.duplicate(), round: None }));
    }
}

impl Watch {
    fn vote(&mut self, is_stuck: bool, has_finished: bool) {
        let mut votes = vec![[is_stuck, has_finished].map(f64::from), Votes::default()];
        let own = votes.as_mut_ptr();
        // SAFETY: the round keeps the votes, and does not touch them, until the sum has ended.
        let pending = unsafe { self.link.begin_sum(&*own, &mut *own.add(1)) };
        self.round = Some(Round { pending, votes });
    }

    /// If the round has just ended: whether all are stuck, and whether all have finished.
    fn outcome(&mut self) -> Option<[bool; 2]> {
        let round = self.round.take_if(|round| round.pending.has_ended())?;
        Some(round.votes[1].map(|total| total == f64::from(self.link.size)))
    }
}

/// Waits for the end of `pending`, or ends the job. `doing` is what this rank has begun.
pub(super) fn wait(mut pending: Pending<'_>, doing: &dyn Display) {
    let (mut since, mut has_voted) = (None, false);
    while !(0..POLLS).any(|_| pending.has_ended()) {
        let since = since.get_or_insert_with(Instant::now);
        WATCH.with_borrow_mut(|watch| {
            let Some(watch) = watch else { return };
            match watch.outcome() {
                Some([true, _]) => job::end(format_args!(
                    "it waits in {doing}, but every other rank waits too or has finished: \
                     all must make matching calls, in the same order and in the same form"
                )),
                Some(_) => *since = Instant::now(),
                None if watch.round.is_none() && since.elapsed() > PATIENCE => {
                    watch.vote(std::mem::replace(&mut has_voted, true), false);
                }
                None => {}
            }
        });
    }
}

/// Waits until every rank has finished. If they are stuck, one that is in a call ends the job.
pub(super) fn finish() {
    let Some(mut watch) = WATCH.try_with(RefCell::take).ok().flatten() else { return };
    let mut has_voted = false;
    while !matches!(watch.outcome(), Some([_, true])) {
        if watch.round.is_none() {
            watch.vote(std::mem::replace(&mut has_voted, true), true);
        }
        std::thread::sleep(Duration::from_micros(100));
    }
}
