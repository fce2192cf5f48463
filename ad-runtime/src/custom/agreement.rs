//! Applies the convention of [`seeds`](super::seeds) to a form's seeds, and refuses those that look like a mistake.
//!
//! Equal values are no proof that an output is one that every process holds, since the parts of a symmetric problem
//! are equal too. So only its type, an option or the call that filled it lets it count once. Values can only refuse.

use super::seeds::{Convention, Partners, Peers};
use super::survey::{Digest, Fingerprint, Listed, Survey, Uncounted};
use crate::boundary::Bound;
use crate::directions::Directions;
use crate::shadow::{Differentiable, Flat};
use crate::twin::Pointee;

/// The processes that one call of a form has worked with. They all make the same calls of its methods.
pub struct Agreement {
    pub(super) function: &'static str,
    pub(super) convention: Convention,
    /// The outputs that a call has filled with the same floats on every process. The result has no name.
    pub(super) copies: &'static [Option<&'static str>],
    pub(super) leads: bool,
    pub(super) partners: Vec<Partners>,
}

impl Agreement {
    /// Makes zero those of the result's seeds that do not count.
    #[track_caller]
    pub fn settle_result<T: Differentiable, D: Directions>(&self, value: &T, seed: &mut T::Shadow<D>) {
        let survey = Survey::dropping(Uncounted::default(), D::COUNT).result::<T, D>(value, seed);
        if let Some(dropping) = self.judge(None, &survey, &|| Fingerprint::of(value)) {
            dropping.result::<T, D>(value, seed);
        }
    }

    /// The same for a `&mut` parameter, whose seeds were surveyed on entry. A joint adjoint has used them by now,
    /// so the compiler chooses none where they might not count.
    #[track_caller]
    pub fn settle_parameter<P: Pointee + Flat + ?Sized, D: Directions>(
        &self,
        name: &str,
        value: &P,
        bound: &Bound<P, D>,
        survey: &Survey,
    ) {
        if let Some(dropping) = self.judge(Some(name), survey, &|| Fingerprint::of(value)) {
            bound.with_shadow(|seed| dropping.parameter::<P, D>(value, seed));
        }
    }

    /// The same for seeds in a row: those of the parameter `name`, or else of the `result`.
    #[track_caller]
    pub(crate) fn settle_flat(&self, name: &str, result: Option<&Listed>, values: Fingerprint, seeds: &mut [f64]) {
        let survey = Survey::dropping(Uncounted::default(), 1).flat(result, seeds);
        if let Some(dropping) = self.judge(result.is_none().then_some(name), &survey, &|| values) {
            dropping.flat(result, seeds);
        }
    }

    /// The pass that drops this process's seeds of one output, if any of them do not count.
    #[track_caller]
    fn judge(&self, name: Option<&str>, survey: &Survey, values: &dyn Fn() -> Fingerprint) -> Option<Survey> {
        let is_once = self.convention == Convention::Copies || self.convention == Convention::Once && name.is_none();
        if is_once || name.is_none() {
            self.require_leader();
        }
        if !is_once && name.is_none() {
            self.require_shared(survey.inline_values, survey.inline_seeds);
        }
        let directions = survey.other_seeds.len();
        let others = match self.convention {
            _ if is_once => vec![true; directions],
            Convention::Parts => Vec::new(),
            _ => self.repeated(name, &survey.other_seeds, values),
        };
        let others = if others.contains(&true) { others } else { Vec::new() };
        let drops = !self.leads && (!survey.inline_seeds.is_zero() || !others.is_empty());
        drops.then(|| Survey::dropping(Uncounted { inline: true, others }, directions))
    }

    /// Each set has a leader, but with several sets there may be no process that leads all of its own.
    #[track_caller]
    fn require_leader(&self) {
        let mut leaders = [f64::from(self.leads)];
        // The news of one spreads through the sets, which overlap.
        self.partners.iter().chain(&self.partners).for_each(|partners| partners.peers.sum(&mut leaders));
        assert!(
            leaders[0] > 0.0,
            "no rank is the first, or the last root, of all the communicators that it uses in `{}`, so no seed would \
             count: write `#[differentiate(seeds = \"each\")]`, and give the seed to one rank",
            self.function
        );
    }

    /// A seed that does not count must repeat the leader's, and be that of the same value or of zero.
    #[track_caller]
    fn require_shared(&self, values: Digest, seeds: Digest) {
        for Partners { peers, .. } in &self.partners {
            let mut leaders = [values.sums, seeds.sums];
            hear_leader(&**peers, leaders.as_flattened_mut());
            let has_other_values = !values.is_zero() && !values.is_near(leaders[0]);
            assert!(
                seeds.is_zero() || !has_other_values && seeds.is_near(leaders[1]),
                "the result of `{}` counts once, as one that every rank holds, but the ranks have different {}: \
                 return their `mpi::sum`, or write `#[differentiate(seeds = \"each\")]` if each rank's is its own, \
                 or `seeds = \"once\"` if only one rank's is meant",
                self.function,
                if has_other_values { "results" } else { "seeds for it" }
            );
        }
    }

    /// The directions in which every process gives the same seeds to its copy of an output. Where the output is only
    /// equal on all of them, and may as well be each one's own, such seeds are refused.
    #[track_caller]
    fn repeated(&self, name: Option<&str>, seeds: &[Fingerprint], values: &dyn Fn() -> Fingerprint) -> Vec<bool> {
        for Partners { peers, .. } in self.partners.iter().filter(|partners| partners.have_copies) {
            let is_repeated = |(is_same, seeds): (bool, &Fingerprint)| is_same && seeds.to_float() != 0.0;
            let repeated = Vec::from_iter(are_everywhere(&**peers, seeds).into_iter().zip(seeds).map(is_repeated));
            if repeated.contains(&true) && are_everywhere(&**peers, &[values()])[0] {
                let (output, once) = name.map_or(("result".to_owned(), "once"), |name| (format!("`{name}`"), "copies"));
                assert!(
                    self.copies.contains(&name),
                    "every rank has the same {output} of `{}` and the same seed for it: write \
                     `#[differentiate(seeds = \"{once}\")]` if it is one value that they all hold, which counts once, \
                     or `seeds = \"parts\"` if each rank's is its own",
                    self.function
                );
                return repeated;
            }
        }
        Vec::new()
    }
}

/// Replaces `floats` by the leader's.
fn hear_leader(peers: &dyn Peers, floats: &mut [f64]) {
    if !peers.leads() {
        floats.fill(0.0);
    }
    peers.sum(floats);
}

/// Whether each of `prints` is the same on every process.
fn are_everywhere(peers: &dyn Peers, prints: &[Fingerprint]) -> Vec<bool> {
    let mut floats = Vec::from_iter(prints.iter().map(|print| print.to_float()));
    hear_leader(peers, &mut floats);
    floats.iter_mut().zip(prints).for_each(|(leaders, own)| *leaders = f64::from(*leaders != own.to_float()));
    peers.sum(&mut floats);
    floats.into_iter().map(|differing| differing == 0.0).collect()
}
