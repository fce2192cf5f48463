//! Seeding a result that several processes hold.
//!
//! The reverse sweeps of all processes together are one transpose, in which every seed counts. So a result that `n`
//! processes hold and seed would give `n` times its gradient. An adjoint form therefore keeps a [`Ledger`], in which
//! rules note the [`Peers`] that they have worked with. Only the seed of the leading process then counts for the floats
//! that the result holds inline, and for the outputs that are known to be copies.

use std::cell::RefCell;

use super::agreement::Agreement;
use crate::twin::Total;

/// A set of processes that compute one result together.
pub trait Peers: Send + 'static {
    /// A number that tells it from the other sets that this process is in.
    fn id(&self) -> usize;
    /// Whether this process is the one among them whose seed counts.
    fn leads(&self) -> bool;
    /// Replaces each of `floats` by its sum over the processes, which all call this together.
    fn sum(&self, floats: &mut [f64]);
    /// What the call has left them with.
    fn spread(&self) -> Spread {
        Spread::Copies
    }
}

/// What a call leaves its [`Peers`] with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spread {
    /// The same floats, so that an output may be the same on all of them too.
    Copies,
    /// Floats of their own.
    Parts,
    /// There is no other process.
    Alone,
}

/// The peers of some calls.
pub(super) struct Partners {
    pub(super) peers: Box<dyn Peers>,
    /// Whether any of the calls has left them with copies.
    pub(super) have_copies: bool,
}

/// Whose seeds count: the option `seeds`.
#[derive(Clone, Copy, PartialEq)]
pub enum Convention {
    /// The leader's for the result's inline floats, and everyone's for the rest.
    ByType,
    /// The same, even where the rest is equal everywhere.
    Parts,
    /// The leader's for the whole result.
    Once,
    /// The leader's for every output.
    Copies,
    /// Everyone's.
    Each,
}

#[derive(Default)]
struct Notes {
    partners: Vec<Partners>,
    /// Whether a call has had no other process in it.
    was_alone: bool,
    /// What [`counted`] has decided.
    counted: Option<bool>,
    counts_each: bool,
}

impl Notes {
    fn leads(&self) -> bool {
        self.counts_each || self.partners.iter().all(|partners| partners.peers.leads())
    }
}

thread_local! {
    /// Those of the innermost adjoint form that is running.
    static NOTES: RefCell<Option<Notes>> = const { RefCell::new(None) };
}

/// Notes that the adjoint form which is running computes its result together with `peers`.
pub(super) fn share_result(peers: impl Peers) {
    NOTES.with_borrow_mut(|notes| {
        if peers.spread() == Spread::Alone {
            return notes.iter_mut().for_each(|notes| notes.was_alone = true);
        }
        let notes = notes.as_mut().expect(
            "this call communicates on another thread than the one that called the form, or where the form cannot \
             expect it: move it out of any `install`, and give the form's function the option `effects`",
        );
        let have_copies = peers.spread() == Spread::Copies;
        let Some(known) = notes.partners.iter_mut().find(|known| known.peers.id() == peers.id()) else {
            return notes.partners.push(Partners { peers: Box::new(peers), have_copies });
        };
        known.have_copies |= have_copies;
        // Once the seed has been counted, these are steps that run again.
        if notes.counted.is_none() && known.peers.leads() != peers.leads() {
            known.peers = Box::new(peers);
        }
    });
}

/// The seed of a joint adjoint, or zero if another process's counts.
#[inline]
pub fn counted<Bar: Total>(seed: Bar) -> Bar {
    let leads = NOTES.with_borrow_mut(|notes| notes.as_mut().is_none_or(|notes| *notes.counted.insert(notes.leads())));
    if leads { seed } else { Total::zero() }
}

/// Collects the notes of one call of an adjoint form, until it is dropped.
pub struct Ledger {
    function: &'static str,
    convention: Convention,
    outer: Option<Notes>,
}

impl Ledger {
    /// Begins a call of a form of `function`.
    #[inline]
    pub fn open(function: &'static str, convention: Convention) -> Self {
        let notes = Notes { counts_each: convention == Convention::Each, ..Notes::default() };
        Self { function, convention, outer: NOTES.replace(Some(notes)) }
    }

    /// What the forward sweep has noted, if it has worked with other processes and not everyone's seeds count.
    /// `copies` names the outputs that a call which spreads copies was the last to touch.
    #[inline]
    pub fn agreement(&self, copies: &'static [Option<&'static str>]) -> Option<Agreement> {
        let notes =
            NOTES.replace(Some(Notes::default())).filter(|notes| !notes.partners.is_empty() && !notes.counts_each)?;
        let (function, leads) = (self.function, notes.leads());
        assert!(
            notes.counted.is_none_or(|counted| counted == leads),
            "`{function}` communicates in a loop whose two sweeps have been fused: give it the option `effects`"
        );
        // With several sets, nothing tells which of them holds the copies.
        let copies = if notes.partners.len() == 1 && !notes.was_alone { copies } else { &[] };
        Some(Agreement { function, convention: self.convention, copies, leads, partners: notes.partners })
    }
}

impl Drop for Ledger {
    #[inline]
    fn drop(&mut self) {
        NOTES.set(self.outer.take());
    }
}
