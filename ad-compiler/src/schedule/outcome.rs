//! Which loops got the schedules that the options insist on, and the errors if none did.

use proc_macro2::Span;
use syn::Error;

use crate::options::Options;

/// What became of the loops, for the options that insist on a schedule.
#[derive(Default)]
pub(crate) struct Outcome {
    pub(super) split: Attempts,
    pub(super) nested: Attempts,
}

/// Whether any loop got a schedule, and why each other did not.
#[derive(Default)]
pub(super) struct Attempts {
    succeeded: bool,
    reasons: Vec<(Span, String)>,
}

impl Attempts {
    pub(super) fn note<T>(&mut self, span: Span, attempt: Result<T, String>) -> Option<T> {
        self.succeeded |= attempt.is_ok();
        attempt.map_err(|reason| self.reasons.push((span, reason))).ok()
    }

    fn errors(&self, asked_at: Span, failure: &str, cure: &str) -> Vec<Error> {
        let say = |span, reason: &str| Error::new(span, format!("{failure}\n{reason}; {cure}"));
        match &self.reasons[..] {
            _ if self.succeeded => Vec::new(),
            [] => vec![say(asked_at, "the function has no elementwise rayon loop over differentiated values")],
            reasons => reasons
                .iter()
                .rev()
                .map(|(span, reason)| say(*span, &format!("this one cannot, because {reason}")))
                .collect(),
        }
    }
}

impl Outcome {
    pub(crate) fn errors(&self, options: &Options) -> Vec<Error> {
        let split = options.split.map(|span| {
            self.split.errors(span, "no loop can have its adjoint split into sections", "remove `sections = \"split\"`")
        });
        let nested = options.parallel_directions.filter(|&(parallel, _)| parallel);
        let nested = nested.map(|(_, span)| {
            self.nested.errors(span, "no loop can run its directions in parallel", "remove `directions = \"parallel\"`")
        });
        split.into_iter().chain(nested).flatten().collect()
    }
}
