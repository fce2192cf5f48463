//! What argmin's Newton, Gauss-Newton and trust-region solvers ask of a matrix. Its own `Vec<Vec<f64>>` has no
//! inverse.

use argmin_math::{ArgminDot, ArgminInv, ArgminTranspose, Error};
use rayon::prelude::*;

use crate::problem::Matrix;

impl ArgminDot<Vec<f64>, Vec<f64>> for Matrix {
    fn dot(&self, vector: &Vec<f64>) -> Vec<f64> {
        assert_eq!(self.shape().1, vector.len(), "the matrix has a column for each element of the vector");
        self.rows().map(|row| row.iter().zip(vector).map(|(a, b)| a * b).sum()).collect()
    }
}

impl ArgminDot<Self, Self> for Matrix {
    fn dot(&self, other: &Self) -> Self {
        let ((rows, inner), columns) = (self.shape(), other.shape().1);
        assert_eq!(inner, other.shape().0, "the first matrix has a column for each row of the second");
        let mut product = vec![0.0; rows * columns];
        product.par_chunks_mut(columns.max(1)).enumerate().for_each(|(row, sums)| {
            self.row(row).iter().zip(other.rows()).for_each(|(&factor, terms)| add_multiple(sums, factor, terms));
        });
        Self::new(rows, columns, product)
    }
}

impl ArgminTranspose<Self> for Matrix {
    fn t(self) -> Self {
        let (rows, columns) = self.shape();
        Self::from_fn(columns, rows, |row, column| self[(column, row)])
    }
}

/// Gauss-Jordan elimination, with partial pivoting.
impl ArgminInv<Self> for Matrix {
    fn inv(&self) -> Result<Self, Error> {
        let (size, columns) = self.shape();
        if size != columns {
            return Err(Error::msg(format!("a matrix of {size} rows and {columns} columns has no inverse")));
        }
        let unit = |row: usize| (0..size).map(move |column| f64::from(column == row));
        let mut rows =
            Vec::from_iter((0..size).map(|row| Vec::from_iter(self.row(row).iter().copied().chain(unit(row)))));
        for step in 0..size {
            let largest = (step..size).max_by(|&a, &b| rows[a][step].abs().total_cmp(&rows[b][step].abs()));
            rows.swap(step, largest.unwrap_or(step));
            let divisor = rows[step][step];
            if divisor == 0.0 || !divisor.is_finite() {
                return Err(Error::msg("the matrix is singular, or not finite"));
            }
            let pivot = Vec::from_iter(rows[step].iter().map(|entry| entry / divisor));
            for row in &mut rows {
                let factor = -row[step];
                add_multiple(row, factor, &pivot);
            }
            rows[step] = pivot;
        }
        Ok(Self::from_fn(size, size, |row, column| rows[row][size + column]))
    }
}

fn add_multiple(sums: &mut [f64], factor: f64, terms: &[f64]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += factor * term);
}
