//! A forward sweep that has run, and whose reverse can be run later with any seeds.
//!
//! The user's values are gone by then, so nothing can be paired with a shadow any more. Instead the pullback owns
//! one shadow for the seeds and one for the adjoints, which were paired with their cells during the call.
//!
//! Invariants: those two shadows neither move nor change shape; the runs lead into them and into the replay.

use std::mem::replace;

use super::{Bound, Run, add_to_shadow, runs_of};
use crate::context::{Context, Erased, Replay, erase};
use crate::custom::{Agreement, Convention, Fingerprint, Ledger, Listed};
use crate::directions::One;
use crate::mode::Adjoint;
use crate::shadow::{Flat, Shadow};
use crate::twin::{AddressOf, At, Pointee, Span, Twin, TwinOf, Twinned, pair_all};

type Reverse = Adjoint<One>;

/// A shadow that stays where it is.
pub struct Fixed<T>(Vec<T>);

impl<T> Fixed<T> {
    /// Moves it to the heap.
    pub fn new(shadow: T) -> Self {
        Self(vec![shadow])
    }

    /// The shadow.
    pub fn get(&mut self) -> &mut T {
        &mut self.0[0]
    }
}

/// A [`Pullback`] during its forward sweep.
#[derive(Default)]
pub struct Recording {
    /// The context of the sweep.
    pub cx: Context<Reverse>,
    links: Links,
}

#[derive(Default)]
struct Links {
    /// All the floats of the adjoints.
    adjoints: Vec<Run>,
    /// The adjoints that are not their own cells.
    apart: Vec<Run>,
    seeds: Vec<Run>,
    /// The name of each output, and its number of floats.
    outputs: Vec<(&'static str, usize)>,
    shared: Option<Shared>,
}

/// What is kept of the outputs, if other processes have taken part.
struct Shared {
    agreement: Agreement,
    values: Vec<Fingerprint>,
    result: Option<Listed>,
}

impl Recording {
    /// Gives a parameter its cells. One that `is_shared` cannot be overwritten.
    pub fn input<P: Pointee + ?Sized>(
        &mut self,
        value: &P,
        adjoint: &mut Shadow<P>,
        is_shared: bool,
    ) -> AddressOf<P, Reverse> {
        let lent = P::lend(adjoint);
        pair_all::<_, Reverse>(value.values(), Span::blank(), P::shadows_mut(lent), &mut self.links.adjoints);
        let Bound { address, runs, .. } = Bound::<P, One>::new(&mut self.cx, "", value, lent, !is_shared);
        self.links.apart.extend(runs);
        address
    }

    /// Pairs the seed of a `&mut` parameter with the cells that it has ended up with.
    pub fn output<P: Pointee + ?Sized>(
        &mut self,
        name: &'static str,
        value: &P,
        address: AddressOf<P, Reverse>,
        seed: &mut Shadow<P>,
    ) {
        let runs = runs_of::<_, Reverse>(value.values(), P::cells(&address), P::shadows_mut(P::lend(seed)));
        self.links.seeds.extend(runs);
        self.links.shared.iter_mut().for_each(|shared| shared.values.push(Fingerprint::of(value)));
        self.links.outputs.push((name, value.flat_len()));
    }

    /// Notes the processes that the forward sweep has worked with, and any result. It comes before the outputs.
    pub fn agree<T: Twinned>(&mut self, agreement: Option<Agreement>, result: Option<&T>) {
        let shared = |agreement| Shared { agreement, values: Vec::new(), result: result.map(Listed::of) };
        self.links.shared = agreement.map(shared);
    }

    /// Puts the result's twin in a cell, where it can be seeded as a parameter is.
    pub fn result<T: Twinned>(&mut self, _: &T, twin: TwinOf<T, Reverse>) -> At<TwinOf<T, Reverse>> {
        let at = At::exclusive(self.cx.store.arena.cells::<TwinOf<T, Reverse>>(1));
        twin.store(at);
        at
    }

    /// Ends the forward sweep.
    pub fn finish<Seeds, Adjoints>(
        mut self,
        seeds: Fixed<Seeds>,
        adjoints: Fixed<Adjoints>,
        reverse: impl FnOnce(&mut Context<Reverse>, ()) + Copy,
    ) -> Pullback<Seeds, Adjoints> {
        let reverse = erase(&mut self.cx, reverse);
        Pullback {
            replay: Replay::new(self.cx.store),
            reverse,
            links: self.links,
            seeds,
            adjoints,
            is_unfinished: false,
        }
    }
}

/// The reverse sweep of one call, which `f::pullback` returns. It borrows nothing, and can run any number of times.
///
/// `Seeds` has a shadow for each `&mut` parameter and then one for the result. `Adjoints` has one for each
/// differentiated parameter. Several come as a tuple.
#[must_use = "no derivative is computed until `pull` is called"]
pub struct Pullback<Seeds, Adjoints> {
    replay: Replay,
    reverse: Erased<Reverse, (), ()>,
    links: Links,
    seeds: Fixed<Seeds>,
    adjoints: Fixed<Adjoints>,
    /// Whether a reverse sweep has panicked, and so may have left adjoints in cells that no arena holds.
    is_unfinished: bool,
}

impl<Seeds: Flat + PartialEq, Adjoints: Clone> Pullback<Seeds, Adjoints> {
    /// The adjoints of the parameters, as they were on entry, for these seeds. None of the function's code runs.
    ///
    /// # Panics
    ///
    /// Unless the seeds have the shapes that the outputs had when the function returned. Also if an earlier
    /// reverse sweep has panicked.
    #[track_caller]
    pub fn pull(&mut self, seeds: Seeds) -> Adjoints {
        self.accept(seeds);
        self.settle();
        assert!(!replace(&mut self.is_unfinished, true), "this pullback has panicked before: run the function again");
        let cx = &mut Context::from(self.replay.rewind());
        self.links.adjoints.iter().for_each(Run::clear_shadow);
        self.links.seeds.iter().for_each(Run::add_to_cells);
        // Steps that run again make notes.
        let _ledger = Ledger::open("", Convention::Each);
        (self.reverse)(cx, ());
        add_to_shadow(&self.links.apart);
        self.is_unfinished = false;
        self.adjoints.get().clone()
    }

    /// Counts the seed of a result that several processes hold once.
    #[track_caller]
    fn settle(&mut self) {
        let Some(Shared { agreement, values, result }) = &self.links.shared else { return };
        let mut floats = self.seeds.get().to_flat();
        let mut rest = &mut floats[..];
        for (position, (&(name, len), &print)) in self.links.outputs.iter().zip(values).enumerate() {
            let own = rest.split_off_mut(..len).expect("the seeds have the outputs' shapes");
            agreement.settle_flat(name, result.as_ref().filter(|_| position + 1 == values.len()), print, own);
        }
        self.seeds.get().copy_from_flat(&floats);
    }

    /// Copies the floats into its own seeds. The two are then equal, unless their shapes differ or one is NaN.
    #[track_caller]
    fn accept(&mut self, mut given: Seeds) {
        let (own, floats) = (self.seeds.get(), given.to_flat());
        if own.flat_len() == floats.len() {
            own.copy_from_flat(&floats);
            if *own == given {
                return;
            }
            own.replace_floats(&mut || 0.0);
            given.replace_floats(&mut || 0.0);
            if *own == given {
                return own.copy_from_flat(&floats);
            }
        }
        let outputs = Vec::from_iter(self.links.outputs.iter().map(|(name, len)| format!("`{name}` ({len})")));
        panic!("the seeds have {} floats, and not the shape of {}", floats.len(), outputs.join(" and "))
    }
}

impl<Seeds, Adjoints> std::fmt::Debug for Pullback<Seeds, Adjoints> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Pullback").field("outputs", &self.links.outputs).finish_non_exhaustive()
    }
}
