//! Impls that would run other code than the derivative follows.

use std::ops::{Index, IndexMut};

use rayon_ad::{Differentiable, differentiate};

#[derive(Differentiable)]
struct Grid {
    cells: Vec<f64>,
    outside: f64,
    discarded: f64,
}

impl Clone for Grid {
    fn clone(&self) -> Self { Self { cells: self.cells.clone(), outside: self.outside, discarded: 0.0 } }
}

#[differentiate]
impl Index<usize> for Grid {
    type Output = f64;
    fn index(&self, i: usize) -> &f64 { self.cells.get(i).unwrap_or(&self.outside) }
}

impl IndexMut<usize> for Grid {
    fn index_mut(&mut self, i: usize) -> &mut f64 { self.cells.get_mut(i).unwrap_or(&mut self.discarded) }
}

#[differentiate]
trait Total {
    fn total(&self) -> f64;
}

#[differentiate]
impl Total for Grid {
    fn total(&self) -> f64 { self.cells.iter().sum() }
}

impl Grid {
    fn total(&self) -> f64 { self.outside }
}

#[derive(Differentiable)]
struct Strided {
    cells: Vec<f64>,
}

#[differentiate]
impl Index<usize> for Strided {
    type Output = f64;
    fn index(&self, i: usize) -> &f64 { &self.cells[(i + 1) * 2] }
}

impl IndexMut<usize> for Strided {
    fn index_mut(&mut self, i: usize) -> &mut f64 { &mut self.cells[i + (1 * 2)] }
}

fn main() {}
