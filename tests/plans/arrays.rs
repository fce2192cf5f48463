//! Each plan for a shared array, at lengths that take it through homes, logs, tiles and whole copies.

use rayon::prelude::*;

use crate::support::anywhere;

compared! {
    #[lengths(3, 700, 60_000)]
    fn stencil(x: &[f64]) -> f64 {
        (1..x.len() - 1).into_par_iter().map(|i| x[i - 1] * x[i] - x[i + 1].sin()).sum()
    }

    #[lengths(50_000)]
    fn stencil_far_from_home(x: &[f64]) -> f64 {
        let half = x.len() / 2;
        (0..half - 1).into_par_iter().map(|i| x[i + half] * x[i + half + 1] * x[i]).sum()
    }

    #[lengths(5, 3000, 80_000)]
    fn local_gather(x: &[f64]) -> f64 {
        (0..x.len()).into_par_iter().map(|i| x[i] * x[(i + anywhere(i, 300)) % x.len()]).sum()
    }

    #[lengths(80_000)]
    fn hot_spot(x: &[f64]) -> f64 {
        let picks: Vec<usize> = (0..x.len()).map(|i| if i % 4 == 0 { i } else { 777 + i % 3 }).collect();
        picks.par_iter().zip(x).map(|(&pick, own)| x[pick] * own).sum()
    }

    #[lengths(1000, 140_000)]
    fn random_gather(x: &[f64]) -> f64 {
        let picks: Vec<usize> = (0..3 * x.len()).map(|i| anywhere(i, x.len())).collect();
        picks.par_iter().map(|&pick| x[pick] * x[pick / 2]).sum()
    }

    #[lengths(40_000)]
    fn random_runs(x: &[f64]) -> f64 {
        let run = |i: usize| {
            let first = anywhere(i, x.len() - 100);
            (0..i % 100).map(|k| x[first + k] * x[first]).sum::<f64>()
        };
        (0..2000usize).into_par_iter().map(run).sum()
    }

    fn overlapping(whole: &[f64], part: &[f64], pairs: &[[f64; 2]], pair: &[f64]) -> f64 {
        let term = |i: usize| whole[anywhere(i, whole.len())] * part[i] + part[i / 2] * pairs[i / 3][0] * pair[i % 2];
        (0..part.len()).into_par_iter().map(term).sum()
    }

    #[lengths(30_000)]
    fn arrays_that_overlap(x: &[f64]) -> f64 {
        let pairs: Vec<[f64; 2]> = x.iter().map(|&v| [v, v * v]).collect();
        overlapping(x, &x[1000..], &pairs, &pairs[17])
    }

    fn entry(rows: &[Vec<f64>], i: usize) -> f64 {
        rows[anywhere(i, rows.len())][i % 10]
    }

    #[lengths(30_000)]
    fn rows_that_a_callee_reaches(x: &[f64]) -> f64 {
        let rows: Vec<Vec<f64>> = x.chunks(10).map(|row| row.to_vec()).collect();
        (0..x.len()).into_par_iter().map(|i| entry(&rows, i) * x[i]).sum()
    }

    #[lengths(20_000)]
    fn many_overlapping_parts_of_a_row(x: &[f64]) -> f64 {
        let rows = [x.to_vec()];
        let run = |i: usize| rows[0][7 * i..7 * i + 300].iter().map(|v| v * v).sum::<f64>();
        (0..2000usize).into_par_iter().map(run).sum()
    }

    #[lengths(20_000)]
    fn nested_gathers(x: &[f64]) -> f64 {
        let row = |r: usize| (0..9000usize).into_par_iter().map(|c| x[anywhere(r * c, x.len())] * x[c + r]).sum::<f64>();
        (0..5usize).into_par_iter().map(|r| (row(r) / 100.0).sin()).sum()
    }

    #[lengths(30_000)]
    fn references_that_outlive_their_loop(x: &[f64]) -> f64 {
        let picked: Vec<&f64> = (0..x.len()).into_par_iter().map(|i| &x[anywhere(i, x.len())]).collect();
        (0..x.len()).into_par_iter().map(|i| picked[i / 2] * picked[i] * x[i / 3]).sum()
    }

    #[lengths(30_000)]
    fn cells_of_both_floats(x: &[f64]) -> f64 {
        let mixed: Vec<(f32, f64, usize)> = x.iter().map(|&v| (0.5, v, 3)).collect();
        let term = |i: usize| mixed[anywhere(i, x.len())].1 * mixed[i].0 as f64 * mixed[i / 2].1;
        (0..x.len()).into_par_iter().map(term).sum()
    }
}
