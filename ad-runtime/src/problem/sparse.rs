//! Sparse matrices from one direction for each colour, and the check that their patterns miss nothing.
//!
//! An entry that a pattern misses would be lost, or added to another of its colour. So one more direction, the
//! *probe*, has a random seed on every column, and must agree with the matrix that was found. A row that does not
//! may only have lost digits to cancellation. Such rows are settled by running the colours again with each seed
//! scaled by a power of two, which changes no rounding: a true entry scales exactly, and a sum of two does not.
//!
//! Here a *row* is a float that is read and a *column* one that is seeded, so an adjoint has the transposed pattern.

use std::error::Error;
use std::fmt;

use rayon::prelude::*;

use super::colouring::Colouring;
use super::sweeps::{Compressed, Seeds, Sweeps, UNSEEDED};
use super::{ADJOINT_COST, Mode, Pattern, SparseMatrix};

/// Two columns get the same scale in one round of 32, and so in all of these about once in 30 million.
const ROUNDS: u64 = 5;
/// Fewer rows than this are not worth a task.
const FEWEST_ROWS: usize = 4096;

/// A derivative that is not zero, in a place that its pattern leaves out.
#[derive(Clone, Debug, PartialEq)]
pub struct MissingEntry {
    /// Its row.
    pub row: usize,
    /// Its column.
    pub column: usize,
    /// The derivative.
    pub value: f64,
    names: [String; 2],
}

impl MissingEntry {
    pub(super) fn named(self, rows: &[String], columns: &[String]) -> Self {
        Self { names: [rows[self.row].clone(), columns[self.column].clone()], ..self }
    }
}

impl fmt::Display for MissingEntry {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { row, column, value, names: [of, by] } = self;
        write!(formatter, "the pattern lacks the entry ({row}, {column}), for `{of}` and `{by}`, which is {value:e}")
    }
}

impl Error for MissingEntry {}

/// A colouring takes time that grows as the square of a row's length, so a hopeless one is never made.
pub(super) fn faster_mode(pattern: &Pattern) -> Mode {
    let transposed = pattern.transposed();
    let tangents = match pattern.longest_row() {
        fewest if fewest > ADJOINT_COST * transposed.longest_row() => fewest,
        _ => pattern.colouring().count,
    };
    match super::faster_mode(tangents, transposed.longest_row()) {
        Mode::Forward => Mode::Forward,
        Mode::Reverse => super::faster_mode(tangents, transposed.colouring().count),
    }
}

pub(super) fn jacobian(sweeps: &Sweeps, pattern: &Pattern, mode: Mode) -> Result<SparseMatrix, MissingEntry> {
    if mode == Mode::Forward {
        let found = Found::checked(sweeps, pattern, pattern.colouring())?;
        return Ok(found.matrix(pattern, |row, column| found.entry(row, column)));
    }
    let found = Found::checked(sweeps, pattern.transposed(), pattern.transposed().colouring())
        .map_err(|missing| MissingEntry { row: missing.column, column: missing.row, ..missing })?;
    Ok(found.matrix(pattern, |row, column| found.entry(column, row)))
}

pub(super) fn hessian(products: &Sweeps, pattern: &Pattern) -> Result<SparseMatrix, MissingEntry> {
    let (pattern, colouring) = pattern.symmetric();
    let found = Found::checked(products, pattern, colouring)?;
    Ok(found.matrix(pattern, |row, column| {
        // Both triangles come from one, and a hub's row is of no use.
        let (later, earlier) = (row.max(column), row.min(column));
        if colouring.is_hub(later) { found.entry(earlier, later) } else { found.entry(later, earlier) }
    }))
}

/// The sums of the columns of each colour.
struct Found<'f> {
    sweeps: &'f Sweeps<'f>,
    pattern: &'f Pattern,
    colouring: &'f Colouring,
    probe: Vec<f32>,
    probed: Compressed,
    sums: Compressed,
    /// An entry may be missed if it is no more than this share of its row.
    tolerance: f64,
}

impl<'f> Found<'f> {
    fn checked(sweeps: &'f Sweeps, pattern: &'f Pattern, colouring: &'f Colouring) -> Result<Self, MissingEntry> {
        let probe = each_column(pattern, 0, |bits| 0.5 + (bits >> 41) as f32 / (1 << 23) as f32);
        let (sums, probed) = rayon::join(
            || sweeps.compressed(Seeds::units(&colouring.colours, colouring.count)),
            || sweeps.compressed(Seeds { colours: &vec![0; probe.len()], count: 1, weights: Some(&probe) }),
        );
        let tolerance = sweeps.seeded.epsilon.max(sweeps.read.epsilon).powf(0.75);
        let found = Self { sweeps, pattern, colouring, probe, probed, sums, tolerance };
        found.find_fault().map_or(Ok(()), |(row, colour)| Err(found.locate(row, colour))).map(|()| found)
    }

    #[inline]
    fn entry(&self, row: usize, column: usize) -> f64 {
        self.sums.get(row, self.colouring.colour(column))
    }

    fn matrix(&self, pattern: &Pattern, entry: impl Fn(usize, usize) -> f64 + Sync) -> SparseMatrix {
        let (starts, columns) = (pattern.row_starts(), pattern.column_indices());
        let mut values = vec![0.0; columns.len()];
        values.par_chunks_mut(FEWEST_ROWS).enumerate().for_each(|(chunk, values)| {
            let first = chunk * FEWEST_ROWS;
            let mut row = starts.partition_point(|&start| start <= first) - 1;
            for (at, value) in (first..).zip(values) {
                while starts[row + 1] <= at {
                    row += 1;
                }
                *value = entry(row, columns[at]);
            }
        });
        SparseMatrix { pattern: pattern.clone(), values, directions: self.colouring.count }
    }

    /// Whether `difference` is more than rounding, beside the finite entries of the row.
    fn matters(&self, row: usize, difference: f64) -> bool {
        let sizes = self.pattern.row(row).iter().map(|&column| self.entry(row, column).abs());
        difference.is_nan() || difference.abs() > self.tolerance * sizes.filter(|size| size.is_finite()).sum::<f64>()
    }

    /// A row and a colour whose sum holds an entry that the pattern lacks.
    fn find_fault(&self) -> Option<(usize, usize)> {
        let (pattern, colouring) = (self.pattern, self.colouring);
        let disagrees = |&row: &usize| {
            let terms = pattern.row(row).iter().map(|&column| self.entry(row, column) * f64::from(self.probe[column]));
            self.matters(row, self.probed.get(row, 0) - terms.sum::<f64>())
        };
        let rows = (0..pattern.shape().0).into_par_iter().with_min_len(FEWEST_ROWS);
        let mut doubtful: Vec<_> = rows.filter(|row| colouring.is_hub(*row) || disagrees(row)).collect();
        doubtful.iter().find_map(|&row| Some((row, self.stray_colour(row)?))).or_else(|| {
            doubtful.retain(|&row| !colouring.is_hub(row));
            (1..=ROUNDS).take_while(|_| !doubtful.is_empty()).find_map(|round| self.mixed_entry(&doubtful, round))
        })
    }

    /// A colour that has a sum in the row, and no column there.
    fn stray_colour(&self, row: usize) -> Option<usize> {
        let colouring = self.colouring;
        let mut is_stray = vec![true; colouring.count];
        self.pattern.row(row).iter().for_each(|&column| is_stray[colouring.colour(column)] = false);
        let usable = if colouring.is_hub(row) { colouring.hubs } else { colouring.count };
        (0..usable).find(|&colour| is_stray[colour] && self.matters(row, self.sums.get(row, colour)))
    }

    /// An entry of these rows that does not scale with its own column's seed.
    fn mixed_entry(&self, rows: &[usize], round: u64) -> Option<(usize, usize)> {
        let scales = each_column(self.pattern, round, |bits| {
            let size = f32::from(1_u16 << (bits >> 60)) / 256.0;
            if bits >> 59 & 1 == 0 { size } else { -size }
        });
        let Colouring { colours, count, .. } = self.colouring;
        let seeds = Seeds { colours, count: *count, weights: Some(&scales) };
        let scaled = self.sweeps.compressed(seeds);
        let entries = rows.iter().flat_map(|&row| self.pattern.row(row).iter().map(move |&column| (row, column)));
        entries.filter(|&(row, column)| self.entry(row, column).is_finite()).find_map(|(row, column)| {
            let colour = self.colouring.colour(column);
            let difference = scaled.get(row, colour) / f64::from(scales[column]) - self.entry(row, column);
            (difference != 0.0 && self.matters(row, difference)).then_some((row, colour))
        })
    }

    /// Finds the column of that colour, by halving those that the row lacks.
    fn locate(&self, row: usize, colour: usize) -> MissingEntry {
        let columns = self.pattern.shape().1;
        let is_suspect = |column: &usize| {
            self.colouring.colour(*column) == colour && self.pattern.row(row).binary_search(column).is_err()
        };
        let suspects = Vec::from_iter((0..columns).filter(is_suspect));
        let (mut suspects, mut value) = (&suspects[..], None);
        while value.is_none() && !suspects.is_empty() {
            let (halves, mut colours) = (suspects.split_at(suspects.len().div_ceil(2)), vec![UNSEEDED; columns]);
            halves.0.iter().for_each(|&column| colours[column] = 0);
            halves.1.iter().for_each(|&column| colours[column] = 1);
            let sums = self.sweeps.compressed(Seeds { weights: Some(&self.probe), ..Seeds::units(&colours, 2) });
            let both = [(halves.0, sums.get(row, 0)), (halves.1, sums.get(row, 1))];
            let (half, sum) = if both[1].1.abs().total_cmp(&both[0].1.abs()).is_gt() { both[1] } else { both[0] };
            (suspects, value) = (half, (half.len() == 1).then(|| sum / f64::from(self.probe[half[0]])));
        }
        match value {
            Some(value) if value != 0.0 => MissingEntry { row, column: suspects[0], value, names: Default::default() },
            _ => panic!(
                "the derivatives differ from one run to the next: does the function draw its own random numbers?"
            ),
        }
    }
}

/// A number for each column, from bits that look random and are the same in every run.
fn each_column(pattern: &Pattern, round: u64, number: impl Fn(u64) -> f32) -> Vec<f32> {
    let mix = |bits: u64| (bits ^ bits >> 32).wrapping_mul(0xD6E8_FEB8_6659_FD93);
    (0..pattern.shape().1 as u64).map(|column| number(mix(mix(mix((round << 32) + column + 1))))).collect()
}
