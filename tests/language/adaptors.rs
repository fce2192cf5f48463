//! The sources and adaptors of sequential iterators.

#![allow(clippy::while_let_on_iterator)]

use std::iter;

use crate::programs::{X, Y};

programs!(
    #[check(&X, &Y)]
    fn indexed_adaptors(x: &[f64], y: &[f64]) -> Vec<f64> {
        x.iter()
            .copied()
            .rev()
            .skip(1)
            .zip(y.iter().cloned().step_by(2))
            .enumerate()
            .take(2)
            .map(|(i, (a, b))| a * b + i as f64)
            .collect()
    }

    #[check(&X, &Y)]
    fn the_same_adaptors_after_a_filter(x: &[f64], y: &[f64]) -> Vec<f64> {
        x.iter()
            .chain(y)
            .filter(|&&v| v > 0.0)
            .skip(1)
            .step_by(2)
            .enumerate()
            .take(3)
            .zip(y)
            .map(|((i, a), b)| a * b + i as f64)
            .collect()
    }

    #[check(&X)]
    fn adaptors_that_stop(x: &[f64]) -> [f64; 4] {
        [
            x.iter().take_while(|v| **v < 2.0).product(),
            x.iter().skip_while(|v| **v < 2.0).fuse().product(),
            x.iter().map_while(|v| (*v < 2.0).then(|| v.exp())).sum(),
            x.iter().filter_map(|&v| if v > 0.0 { Some(v.ln()) } else { None }).sum(),
        ]
    }

    #[check(&X)]
    fn running_products(x: &[f64]) -> Vec<f64> {
        x.iter()
            .scan((1.0, 0), |(product, count), v| {
                *product *= v;
                *count += 1;
                (*count < 5).then_some(*product)
            })
            .collect()
    }

    #[check(&[X.to_vec(), Y[..2].to_vec()])]
    fn flattening(rows: &[Vec<f64>]) -> (f64, Vec<f64>) {
        let product = rows.iter().flatten().product();
        (product, rows.iter().flat_map(|row| row.iter().map(move |v| v * row[0])).flat_map(|v| [v, v * v]).collect())
    }

    #[check(&X)]
    fn all_pairs(x: &[f64]) -> f64 {
        (0..x.len()).flat_map(|i| (0..i).map(move |j| (i, j))).map(|(i, j)| (x[i] - x[j]).powi(2).recip()).sum()
    }

    #[check(&X)]
    fn chunks_and_windows(x: &[f64]) -> [f64; 5] {
        [
            x.windows(3).map(|w| w[0] * w[2] - w[1]).sum(),
            x.chunks(4).map(|c| c[0] * c[c.len() - 1]).sum(),
            x.chunks_exact(4).map(|c| c[0] * c[3]).sum(),
            x.rchunks(4).map(|c| c[0] * c[1]).sum(),
            x.rchunks_exact(4).map(|c| c[0] * c[1]).sum(),
        ]
    }

    #[check(&mut X.clone(), &Y)]
    fn mutable_chunks(x: &mut [f64], y: &[f64]) {
        for (row, scale) in x.chunks_mut(4).zip(y) {
            row[0] *= scale * row[1];
        }
        for row in x.chunks_exact_mut(2).rev() {
            row[1] += row[0].sin();
        }
        x.rchunks_mut(4).for_each(|row| row[0] *= row[1]);
        x.iter_mut().filter(|v| **v > 0.0).skip(1).for_each(|v| *v = v.sqrt());
    }

    #[check(&X, 0.3)]
    fn sources_from_std(x: &[f64], edge: f64) -> f64 {
        let padded: Vec<f64> =
            iter::once(edge).chain(x.iter().copied()).chain(iter::repeat_n(edge * edge, 2)).collect();
        iter::zip(&padded, iter::repeat(edge)).map(|(a, b)| (a * b).sin()).sum()
    }

    #[check(&X)]
    fn owned_sources(x: &[f64]) -> f64 {
        let pairs: Vec<(f64, Vec<f64>)> = x.iter().map(|&v| (v, vec![v * v, 1.0])).collect();
        let mut total = 0.0;
        for (v, powers) in pairs {
            for power in powers.into_iter().rev() {
                total = total * v + power;
            }
        }
        for v in [x[0], x[1]].into_iter().chain(Some(x[2])) {
            total *= v;
        }
        total
    }

    #[check(&X)]
    fn inspected_items(x: &[f64]) -> f64 {
        let mut seen = 0.0;
        let total: f64 = x.iter().map(|v| v * v).inspect(|v| seen += v).filter(|v| *v > 1.0).sum();
        total / seen
    }

    #[check(&X)]
    fn iterator_in_a_variable(x: &[f64]) -> f64 {
        let mut items = x.iter().map(|v| v.sin());
        let first = items.next().unwrap();
        let pair: f64 = items.by_ref().take(2).product();
        let skipped = items.nth(1).unwrap_or(0.0);
        let mut total = first * pair + skipped;
        while let Some(v) = items.next() {
            total *= v;
        }
        total
    }

    #[check(&X)]
    fn cloned_iterator(x: &[f64]) -> f64 {
        let squares = x.iter().map(|v| v * v);
        let mean = squares.clone().sum::<f64>() / squares.len() as f64;
        squares.map(|v| (v - mean).powi(2)).sum()
    }

    #[check(&X)]
    fn cyclic_neighbours(x: &[f64]) -> f64 {
        x.iter().zip(x.iter().cycle().skip(1)).map(|(a, b)| a * b).sum()
    }

    #[check(0.7)]
    fn successive_powers(x: f64) -> f64 {
        iter::successors(Some(1.0), |power| Some(power * x)).take(5).sum()
    }

    #[check(0.7)]
    fn repeated_calls(x: f64) -> f64 {
        let mut state = x;
        iter::repeat_with(|| {
            state = state.cos();
            state
        })
        .take(4)
        .sum()
    }

    #[check(0.7)]
    fn generated_items(x: f64) -> f64 {
        let mut term = x;
        iter::from_fn(|| {
            term *= x;
            (term > 0.1).then_some(term)
        })
        .sum()
    }

    #[check(&[Some(0.7), None, Some(1.3)])]
    fn missing_values(x: &[Option<f64>]) -> f64 {
        x.iter().flatten().product::<f64>()
            + x.iter().filter_map(|v| *v).map(f64::sin).sum::<f64>()
            + x[0].iter().sum::<f64>()
    }

    #[check(&X)]
    fn cycle_of_nothing(x: &[f64]) -> f64 {
        x[..0].iter().cycle().take(3).sum::<f64>()
            + x[..2].iter().enumerate().cycle().skip(1).take(5).map(|(i, v)| v * x[i]).sum::<f64>()
    }

    #[check(&X)]
    fn clone_of_a_scan(x: &[f64]) -> f64 {
        let it = x.iter().scan(1.0, |s, v| {
            *s *= v;
            Some(*s)
        });
        it.clone().sum::<f64>() * it.sum::<f64>()
    }
);
