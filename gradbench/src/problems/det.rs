//! A determinant by Laplace expansion, which takes a factorial number of steps.

use crate::request::{Outcome, Request, require, require_length};
use rayon::prelude::*;
use rayon_ad::differentiate;
use serde::Deserialize;

/// A set of columns, one bit for each.
type Columns = u32;

/// `matrix` holds `size` rows, one after another.
#[differentiate]
fn determinant(matrix: &[f64], size: usize) -> f64 {
    let all = Columns::MAX >> (Columns::BITS as usize - size);
    let (top, below) = matrix.split_at(size);
    let terms = top.par_iter().enumerate().map(|(column, entry)| {
        let sign = if column % 2 == 0 { 1.0 } else { -1.0 };
        sign * entry * minor(below, size, all & !(1 << column))
    });
    terms.sum()
}

/// The determinant of the given columns of `rows`, which are as many.
#[differentiate(wrt(rows))]
fn minor(rows: &[f64], size: usize, columns: Columns) -> f64 {
    match columns.count_ones() {
        0 => 1.0,
        1 => rows[columns.trailing_zeros() as usize],
        _ => {
            let (mut sum, mut sign, mut left) = (0.0, 1.0, columns);
            while left != 0 {
                let column = left.trailing_zeros();
                sum += sign * rows[column as usize] * minor(&rows[size..], size, columns & !(1 << column));
                sign = -sign;
                left &= left - 1;
            }
            sum
        }
    }
}

#[derive(Deserialize)]
struct Input {
    #[serde(rename = "A")]
    matrix: Vec<f64>,
    ell: usize,
}

pub fn evaluate(request: &Request) -> Outcome {
    let Input { matrix, ell } = request.read()?;
    require((1..=Columns::BITS as usize).contains(&ell), &format!("`ell` must be from 1 to {}", Columns::BITS))?;
    require_length("A", &matrix, ell * ell)?;
    match request.function.as_str() {
        "primal" => request.time(|| determinant(&matrix, ell)),
        "gradient" => request.time(|| determinant::gradient(&matrix, ell).1),
        _ => request.unknown_function(["primal", "gradient"]),
    }
}

#[test]
fn derivatives_match_finite_differences() {
    determinant::check(&super::samples(0, 16), 4);
}
