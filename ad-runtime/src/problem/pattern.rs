//! Where a sparse matrix may be nonzero.

use std::fmt;
use std::sync::{Arc, OnceLock};

use super::colouring::Colouring;

/// The places where a matrix may be nonzero, in compressed rows.
///
/// It remembers its colouring, so make it once and use it at every point. A clone shares its memory.
#[derive(Clone)]
pub struct Pattern(Arc<Shared>);

#[derive(Default)]
struct Shared {
    columns: usize,
    row_starts: Vec<usize>,
    column_indices: Vec<usize>,
    longest_row: usize,
    transposed: OnceLock<Pattern>,
    colouring: OnceLock<Colouring>,
    symmetric: OnceLock<(Pattern, Colouring)>,
}

impl Pattern {
    /// The pattern of these `(row, column)` pairs. They may come in any order, and more than once.
    ///
    /// # Panics
    ///
    /// If one is outside the matrix.
    #[track_caller]
    pub fn new(rows: usize, columns: usize, entries: impl IntoIterator<Item = (usize, usize)>) -> Self {
        let mut entries = Vec::from_iter(entries);
        if let Some(outside) = entries.iter().find(|&&(row, column)| row >= rows || column >= columns) {
            panic!("the entry {outside:?} is outside a pattern of {rows} rows and {columns} columns");
        }
        entries.sort_unstable();
        entries.dedup();
        Self::of_ordered(rows, columns, entries.iter().copied())
    }

    /// A square pattern with the diagonal, and so many more `below` and `above` it.
    pub fn banded(size: usize, below: usize, above: usize) -> Self {
        let columns = |row: usize| row.saturating_sub(below)..=row.saturating_add(above).min(size - 1);
        Self::of_ordered(size, size, (0..size).flat_map(|row| columns(row).map(move |column| (row, column))))
    }

    /// The diagonal and its two neighbours.
    pub fn tridiagonal(size: usize) -> Self {
        Self::banded(size, 1, 1)
    }

    /// The entries of each row come in the order of their columns.
    fn of_ordered(rows: usize, columns: usize, entries: impl Iterator<Item = (usize, usize)> + Clone) -> Self {
        let mut row_starts = vec![0; rows + 1];
        entries.clone().for_each(|(row, _)| row_starts[row + 1] += 1);
        let longest_row = row_starts.iter().copied().max().unwrap_or(0);
        // Each start is one place late until its row has been filled.
        let count = row_starts.iter_mut().fold(0, |start, len| start + std::mem::replace(len, start));
        let mut column_indices = vec![0; count];
        entries.for_each(|(row, column)| {
            column_indices[row_starts[row + 1]] = column;
            row_starts[row + 1] += 1;
        });
        Self(Arc::new(Shared { columns, row_starts, column_indices, longest_row, ..Shared::default() }))
    }

    /// The numbers of rows and of columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.0.row_starts.len() - 1, self.0.columns)
    }

    /// Where each row starts among the entries, and then their number.
    pub fn row_starts(&self) -> &[usize] {
        &self.0.row_starts
    }

    /// The column of each entry. They ascend within a row.
    pub fn column_indices(&self) -> &[usize] {
        &self.0.column_indices
    }

    /// The row and the column of each entry.
    pub fn entries(&self) -> impl Iterator<Item = (usize, usize)> + Clone {
        (0..self.shape().0).flat_map(move |row| self.row(row).iter().map(move |&column| (row, column)))
    }

    #[inline]
    pub(super) fn row(&self, row: usize) -> &[usize] {
        &self.0.column_indices[self.0.row_starts[row]..self.0.row_starts[row + 1]]
    }

    /// No colouring has fewer colours.
    pub(super) fn longest_row(&self) -> usize {
        self.0.longest_row
    }

    pub(super) fn transposed(&self) -> &Self {
        self.0.transposed.get_or_init(|| {
            let (rows, columns) = self.shape();
            Self::of_ordered(columns, rows, self.entries().map(|(row, column)| (column, row)))
        })
    }

    pub(super) fn colouring(&self) -> &Colouring {
        self.0.colouring.get_or_init(|| Colouring::of_columns(self))
    }

    /// The union with its transpose, and a colouring of that which relies on the symmetry.
    pub(super) fn symmetric(&self) -> &(Self, Colouring) {
        self.0.symmetric.get_or_init(|| {
            let both = self.entries().flat_map(|(row, column)| [(row, column), (column, row)]);
            let pattern = Self::new(self.0.columns, self.0.columns, both);
            let colouring = Colouring::of_symmetric(&pattern);
            (pattern, colouring)
        })
    }

    #[track_caller]
    pub(super) fn require_shape(&self, rows: usize, columns: usize) {
        let (own_rows, own_columns) = self.shape();
        assert!(
            (own_rows, own_columns) == (rows, columns),
            "the matrix has {rows} rows and {columns} columns, but its pattern has {own_rows} and {own_columns}"
        );
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.shape() == other.shape() && self.entries().eq(other.entries())
    }
}

impl fmt::Debug for Pattern {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Pattern");
        fields.field("shape", &self.shape()).field("entries", &Vec::from_iter(self.entries())).finish()
    }
}
