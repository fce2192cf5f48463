//! Loops that index arrays, whether or not the lines that they run along are slices.

use nalgebra::{DMatrix, DVector};
use ndarray::prelude::*;
use rayon::prelude::*;
use rayon_ad::{Differentiable, differentiate};

use crate::arrays::{matrix, vector};
use crate::outcomes::panic_message;

#[differentiate]
fn stencil(u: &Array2<f64>) -> f64 {
    let (rows, columns) = u.dim();
    let row = |i: usize| {
        let each = (0..columns - 1).map(|j| {
            let above = if i > 0 { u[[i - 1, j]] } else { 0.0 };
            (u[[(i + 1) % rows, j]] + above - u[(i, j + 1)] * u[[j % rows, i]]).powi(2)
        });
        each.sum::<f64>()
    };
    (0..rows).into_par_iter().map(row).sum()
}

#[differentiate(passive(weights))]
fn slopes(x: &Array1<f64>, weights: &ArcArray<f64, Ix1>, scale: &Array1<f64>) -> f64 {
    let slopes = (1..x.len()).into_par_iter().map(|i| (x[i] - x[i - 1]).sin() * weights[i] * scale[i] * x[0]);
    slopes.sum::<f64>() + x.iter().zip(scale).map(|(x, scale)| x * x * scale).sum::<f64>()
}

#[derive(Differentiable)]
struct Plate {
    old: Array2<f64>,
    new: Array2<f64>,
    rate: f64,
}

#[differentiate]
impl Plate {
    fn sweep(&mut self) {
        for i in 1..self.old.nrows() {
            for j in 1..self.old.ncols() {
                self.new[[i, j]] += self.rate * self.old[[i - 1, j]] * self.new[[i, j - 1]];
            }
            for j in (0..self.old.ncols()).rev() {
                self.old[[i, j]] *= self.old[[i - 1, j]] + self.new[[i, j]];
            }
        }
    }
}

#[differentiate]
fn of_matrices(a: &mut DMatrix<f64>, x: &DVector<f64>) -> f64 {
    let mut sum = 0.0;
    for j in 0..a.ncols() {
        for i in 0..a.nrows() {
            a[(i, j)] *= x[i] + x[j];
        }
        let row = a.row(j);
        sum += (0..row.len()).map(|k| row[k] * x[k]).sum::<f64>();
    }
    sum
}

#[differentiate]
fn with_patterns(u: &Array1<f64>, pairs: &[(f64, Option<f64>)]) -> f64 {
    let mut sum = 0.0;
    for i in 0..u.len() {
        let (weight, shift) = pairs[i % 2];
        sum += match shift {
            Some(shift) => weight * (u[i] + shift).sin(),
            None => u[i] * u[i],
        };
    }
    sum
}

#[differentiate]
fn too_far(u: &Array2<f64>, row: usize, end: usize) -> f64 {
    (0..end).map(|j| u[[row, j]]).sum()
}

crate::checked! {
    of_matrices(&mut DMatrix::from_vec(9, 4, vector(36).to_vec()), &DVector::from_vec(vector(9).to_vec()));
}

#[test]
fn every_layout_has_the_same_derivative() {
    let (all, turned) = (matrix(8, 24), matrix(12, 4));
    for part in [s![..4, ..12], s![..;-2, 5..17], s![..4, ..;2]] {
        stencil::check(&all.clone().slice_move(part));
    }
    stencil::check(&turned.reversed_axes());
    for part in [s![1, ..12], s![1, ..;-2]] {
        with_patterns::check(&all.clone().slice_move(part), &[(0.5, Some(0.2)), (0.7, None)]);
        slopes::check(&all.clone().slice_move(part), &vector(12).into_shared(), &vector(12));
    }
    for (old, new) in [(matrix(3, 10), matrix(3, 10)), (matrix(3, 10), matrix(10, 3).reversed_axes())] {
        Plate { old, new, rate: 0.1 }.sweep_check();
    }
}

#[test]
fn an_index_beyond_a_line_panics() {
    let u = matrix(3, 10);
    for (row, end) in [(0, 11), (3, 10)] {
        assert!(panic_message(|| too_far::gradient(&u, row, end)).contains("out of bounds"));
    }
    assert_eq!(too_far::gradient(&u, 7, 0).0, 0.0);
}
