//! Which columns of a sparse matrix can share a direction: those with no row in common.

use std::cmp::Reverse;

use super::Pattern;
use super::sweeps::UNSEEDED;

pub(super) struct Colouring {
    /// The colour of each column.
    pub(super) colours: Vec<u32>,
    pub(super) count: usize,
    /// The first so many colours have one column each, a *hub*. A hub's row of a symmetric matrix is read from
    /// its column, and so keeps no other columns apart.
    pub(super) hubs: usize,
}

impl Colouring {
    pub(super) fn of_columns(pattern: &Pattern) -> Self {
        Self::greedy(pattern, pattern.transposed(), &[])
    }

    /// The longest rows become hubs if that saves colours, so that an arrowhead takes two.
    pub(super) fn of_symmetric(pattern: &Pattern) -> Self {
        let mut by_length = Vec::from_iter(0..pattern.shape().0);
        by_length.sort_by_key(|&row| Reverse(pattern.row(row).len()));
        let hubs = (0..by_length.len()).min_by_key(|&hubs| hubs + pattern.row(by_length[hubs]).len());
        Self::greedy(pattern, pattern, &by_length[..hubs.unwrap_or(0)])
    }

    /// Gives each column in turn the first colour that its rows lack. That is the fewest for a band.
    fn greedy(rows: &Pattern, columns: &Pattern, hubs: &[usize]) -> Self {
        let mut own = Self { colours: vec![UNSEEDED; rows.shape().1], count: hubs.len(), hubs: hubs.len() };
        (0..).zip(hubs).for_each(|(colour, &hub)| own.colours[hub] = colour);
        // For each colour, the latest column that could not have it.
        let mut barred = vec![usize::MAX; hubs.len()];
        for column in 0..own.colours.len() {
            if own.is_hub(column) {
                continue;
            }
            for &other in columns.row(column).iter().filter(|&&row| !own.is_hub(row)).flat_map(|&row| rows.row(row)) {
                if let Some(latest) = barred.get_mut(own.colours[other] as usize) {
                    *latest = column;
                }
            }
            let colour = (own.hubs..own.count).find(|&colour| barred[colour] != column).unwrap_or(own.count);
            own.colours[column] = colour as u32;
            own.count = own.count.max(colour + 1);
            barred.resize(own.count, usize::MAX);
        }
        own
    }

    #[inline]
    pub(super) fn colour(&self, column: usize) -> usize {
        self.colours[column] as usize
    }

    #[inline]
    pub(super) fn is_hub(&self, row: usize) -> bool {
        self.hubs > 0 && self.colour(row) < self.hubs
    }
}
