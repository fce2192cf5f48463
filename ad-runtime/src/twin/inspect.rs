//! Looking for a NaN or an infinity among all the derivatives that a twin leads to.

use super::{At, Owner, Real, Span, Twin};
use crate::directions::Lanes;
use crate::mode::Mode;
use crate::scalar::Scalar;

/// Cells that hold only floats, with their type hidden.
#[derive(Clone, Copy)]
struct Part {
    cells: Span<super::Passive>,
    scan: fn(Span<super::Passive>, &mut Inspection),
}

/// A walk through cells. It can note where they are and look at them later, as a reverse sweep must.
#[derive(Default)]
pub struct Inspection {
    /// Whether it leaves the floats for [`Self::scan_noted`].
    only_notes: bool,
    /// Whether it goes on from a cell to those whose address is in it.
    is_deep: bool,
    /// Whether it has left the cell that it began at.
    has_left: bool,
    noted: Vec<Part>,
    /// The first derivative that was found not to be finite.
    pub(crate) found: Option<f64>,
}

impl Inspection {
    /// Looks at the floats in the cell, and if `is_deep`, at those that it leads to.
    pub(crate) fn scanning<G: Twin>(at: At<G>, is_deep: bool) -> Self {
        let mut inspection = Self { is_deep, ..Self::default() };
        G::inspect(at, &mut inspection);
        inspection
    }

    /// Notes the floats that the cell leads to, but not its own.
    pub(crate) fn noting<G: Twin>(at: At<G>) -> Self {
        let mut inspection = Self { only_notes: true, is_deep: true, ..Self::default() };
        G::inspect(at, &mut inspection);
        inspection
    }

    pub(crate) fn scan_noted(&self) -> Option<f64> {
        let mut inspection = Self::default();
        self.noted.iter().for_each(|part| (part.scan)(part.cells, &mut inspection));
        inspection.found
    }

    pub(super) fn float<F: Scalar, M: Mode>(&mut self, at: At<Real<F, M>>) {
        if !self.only_notes {
            let found = at.read(|cell| cell.lanes().iter().map(|lane| lane.into_f64()).find(|lane| !lane.is_finite()));
            self.found = self.found.or(found.flatten());
        } else if self.has_left {
            self.follow(Span::<Real<F, M>>::exclusive(at.cell(), 1));
        }
    }

    /// Goes on to `cells`, unless other tasks may be adding to them.
    pub(crate) fn follow<G: Twin>(&mut self, cells: Span<G>) {
        if !self.is_deep || G::INERT || cells.start().owner() != Owner::EXCLUSIVE {
            return;
        }
        if self.only_notes && G::FLAT {
            let scan = |cells: Span<super::Passive>, inspection: &mut Self| {
                inspection.each(Span::<G>::exclusive(cells.start().cell().cast(), cells.len()));
            };
            return self.noted.push(Part { cells: Span::exclusive(cells.start().cell().cast(), cells.len()), scan });
        }
        let had_left = std::mem::replace(&mut self.has_left, true);
        self.each(cells);
        self.has_left = had_left;
    }

    pub(super) fn each<G: Twin>(&mut self, cells: Span<G>) {
        (0..cells.len()).for_each(|k| G::inspect(cells.at(k), self));
    }
}
