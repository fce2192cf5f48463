//! The memory that the caller of a form has lent by `&`. It lasts unchanged until the form returns, so a
//! rule can read it again in the reverse sweep where it would otherwise keep a copy.
//!
//! Invariants: only a form that runs all its sweeps before it returns notes a loan; the list lies in the arena
//! of that form's own store, which outlasts every task.
#![allow(unsafe_code)]

use std::ops::Range;

use super::Store;

/// Each operand that a rule reads is looked for among the loans.
const MOST_LOANS: usize = 32;
/// Less is soon copied, and would crowd out the rest.
const FEWEST_BYTES: usize = 256;

#[derive(Clone, Copy, Default)]
pub(crate) struct Loans {
    latest: *const Loan,
    /// Whether the values that get cells now are lent.
    pub(crate) are_open: bool,
}

struct Loan {
    memory: Range<usize>,
    earlier: *const Loan,
}

impl Loans {
    #[inline]
    fn each(&self) -> impl Iterator<Item = &Range<usize>> {
        // SAFETY: by the invariants.
        let loan = |link: *const Loan| unsafe { link.as_ref() };
        std::iter::successors(loan(self.latest), move |later| loan(later.earlier)).map(|loan| &loan.memory)
    }

    /// Whether all of `memory` is lent.
    #[inline]
    pub(crate) fn cover<T>(&self, memory: *const [T]) -> bool {
        let start = memory.addr();
        self.each().any(|lent| lent.start <= start && start + memory.len() * size_of::<T>() <= lent.end)
    }
}

impl Store {
    /// Notes that `memory` is lent.
    #[inline]
    pub(crate) fn note_loan<T>(&mut self, memory: *const [T]) {
        let (loans, bytes) = (&mut self.deferred.loans, memory.len() * size_of::<T>());
        if bytes >= FEWEST_BYTES && !loans.cover(memory) && loans.each().count() < MOST_LOANS {
            let loan = self.arena.reserve::<Loan>(1);
            // SAFETY: there is room for it.
            unsafe { loan.write(Loan { memory: memory.addr()..memory.addr() + bytes, earlier: loans.latest }) };
            loans.latest = loan;
        }
    }
}
