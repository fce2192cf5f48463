//! The matrices that Jacobians and Hessians come in. They lend their entries to any linear algebra crate.

use std::fmt;
use std::ops::Index;

use super::Pattern;

/// A dense matrix, stored row by row. Index it with `[(row, column)]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix {
    rows: usize,
    columns: usize,
    entries: Vec<f64>,
}

impl Matrix {
    pub(super) fn new(rows: usize, columns: usize, entries: Vec<f64>) -> Self {
        debug_assert_eq!(entries.len(), rows * columns);
        Self { rows, columns, entries }
    }

    pub(super) fn from_fn(rows: usize, columns: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        Self::new(rows, columns, (0..rows * columns).map(|at| entry(at / columns, at % columns)).collect())
    }

    /// The numbers of rows and of columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.rows, self.columns)
    }

    /// One row.
    ///
    /// # Panics
    ///
    /// If there is no such row.
    #[track_caller]
    pub fn row(&self, row: usize) -> &[f64] {
        assert!(row < self.rows, "no row {row} among {}", self.rows);
        &self.entries[row * self.columns..][..self.columns]
    }

    /// Each row.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[f64]> {
        (0..self.rows).map(|row| self.row(row))
    }

    /// The entries, row by row.
    pub fn as_slice(&self) -> &[f64] {
        &self.entries
    }

    /// The entries, row by row.
    pub fn into_vec(self) -> Vec<f64> {
        self.entries
    }

    /// Copies the lower triangle over the upper, which differs from it by rounding.
    pub(super) fn symmetrised(mut self) -> Self {
        for row in 0..self.rows {
            (0..row).for_each(|column| self.entries[column * self.columns + row] = self[(row, column)]);
        }
        self
    }
}

impl Index<(usize, usize)> for Matrix {
    type Output = f64;

    #[track_caller]
    fn index(&self, (row, column): (usize, usize)) -> &f64 {
        assert!(column < self.columns, "no column {column} among {}", self.columns);
        &self.row(row)[column]
    }
}

/// One line for each row. A precision, as in `{:.2}`, applies to the entries.
impl fmt::Display for Matrix {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = formatter.precision().unwrap_or(4);
        for row in self.rows() {
            row.iter().try_for_each(|entry| write!(formatter, "{entry:>0$.digits$e}", digits + 9))?;
            writeln!(formatter)?;
        }
        Ok(())
    }
}

/// A matrix in compressed rows, with a value for each entry of its [`Pattern`]. Index it with `[(row, column)]`.
#[derive(Clone, Debug, PartialEq)]
pub struct SparseMatrix {
    pub(super) pattern: Pattern,
    pub(super) values: Vec<f64>,
    pub(super) directions: usize,
}

impl SparseMatrix {
    /// The numbers of rows and of columns.
    pub fn shape(&self) -> (usize, usize) {
        self.pattern.shape()
    }

    /// Where the entries are.
    pub fn pattern(&self) -> &Pattern {
        &self.pattern
    }

    /// The entries, in the pattern's order.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The row, the column and the value of each entry.
    pub fn entries(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        self.pattern.entries().zip(&self.values).map(|((row, column), &value)| (row, column, value))
    }

    /// How many directions gave the entries. One more checked them.
    pub fn directions(&self) -> usize {
        self.directions
    }

    /// The same matrix, with its zeros.
    pub fn to_dense(&self) -> Matrix {
        let (rows, columns) = self.shape();
        Matrix::from_fn(rows, columns, |row, column| self[(row, column)])
    }
}

impl Index<(usize, usize)> for SparseMatrix {
    type Output = f64;

    #[track_caller]
    fn index(&self, (row, column): (usize, usize)) -> &f64 {
        let (rows, columns) = self.shape();
        assert!(row < rows && column < columns, "no entry ({row}, {column}) in {rows} rows and {columns} columns");
        let found = self.pattern.row(row).binary_search(&column);
        found.map_or(&0.0, |offset| &self.values[self.pattern.row_starts()[row] + offset])
    }
}
