//! Parallel loops whose callees reach shared floats and fill long tapes.

use rayon::prelude::*;
use rayon_ad::{Differentiable, differentiate};

use crate::support::{anywhere, pool};

/// Its floats lie between addresses.
#[derive(Differentiable)]
pub struct Node {
    wide: [f64; 3],
    halves: Option<Box<[Node; 2]>>,
}

#[differentiate]
impl Node {
    fn of(x: &[f64]) -> Self {
        let (left, right) = x.split_at(x.len() / 2);
        let halves = if x.len() > 2 { Some(Box::new([Self::of(left), Self::of(right)])) } else { None };
        Self { wide: [x[0], x[x.len() / 2], x[x.len() - 1]], halves }
    }

    fn seen_from(&self, place: f64, path: usize) -> f64 {
        let wide = self.wide;
        let own = wide[0] * wide[1] * place + wide[2];
        match &self.halves {
            Some(halves) => own + 0.5 * halves[path % 2].seen_from(place, path / 2),
            None => own,
        }
    }
}

compared! {
    #[lengths(9, 3000)]
    fn walks_of_a_tree(x: &[f64]) -> f64 {
        let tree = Node::of(x);
        x.par_iter().enumerate().map(|(i, &place)| tree.seen_from(place, anywhere(i, 1 << 20))).sum()
    }

    fn down_a_column(points: &[[f64; 3]], column: usize, width: usize) -> f64 {
        if column >= points.len() {
            return 0.0;
        }
        let point = points[column];
        point[0] * point[1] - point[2] + 0.9 * down_a_column(points, column + width, width)
    }

    // Each task returns to more tiles than it has shortcuts, and its tape has several segments.
    #[lengths(45_000)]
    fn columns_again_and_again(x: &[f64]) -> f64 {
        let points = x.as_chunks::<3>().0;
        let column = |i: usize| (0..30).map(|k| down_a_column(points, i + k % 2, 150)).sum::<f64>();
        (0..5).into_par_iter().map(column).sum::<f64>().sin()
    }
}

#[derive(Differentiable)]
struct Table {
    rows: Vec<(f32, f64)>,
}

#[differentiate(adjoint)]
impl Table {
    #[inline(never)]
    fn product(&self, row: usize) -> f64 {
        self.rows[row].0 as f64 * self.rows[row].1
    }
}

#[differentiate(adjoint)]
fn products(table: &Table, picks: &[Vec<usize>]) -> f64 {
    picks.par_iter().map(|picks| picks.par_iter().map(|&row| table.product(row)).sum::<f64>()).sum()
}

#[test]
fn floats_of_two_widths_in_one_line_get_their_own_sums() {
    let table = Table { rows: (0..500).map(|row| (row as f32, 2.0 - row as f64)).collect() };
    for outer in [1, 3, 200] {
        let picks =
            Vec::from_iter((0..outer).map(|i| Vec::from_iter((0..60_000 / outer).map(|k| anywhere(i + k, 500)))));
        let mut expected = vec![(0.0, 0.0); 500];
        for &row in picks.iter().flatten() {
            expected[row] = (expected[row].0 + table.rows[row].1 as f32, expected[row].1 + row as f64);
        }
        assert_eq!(pool(3).install(|| products::gradient(&table, &picks)).1.rows, expected);
    }
}
