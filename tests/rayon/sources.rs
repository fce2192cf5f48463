//! The sources that only rayon has, and its sorts.

use rayon::prelude::*;

use crate::support::weigh;

programs! {
    fn split(x) {
        x.par_split(|v| *v > 0.9).map(|run| weigh(run).sin()).sum::<f64>()
            + x.par_split_inclusive(|v| *v < -0.9).map(|run| weigh(run).cos()).sum::<f64>()
    }

    fn chunk_by(x) { x.par_chunk_by(|a, b| a < b).map(|run| run[0] * weigh(run)).sum() }

    fn mutable_runs(x) {
        let mut y = x.to_vec();
        y.par_chunk_by_mut(|a, b| a < b).for_each(|run| run[0] *= run[run.len() - 1]);
        y.par_split_mut(|v| *v > 0.8).for_each(|run| run.reverse());
        let mut passive = vec![1.0, 2.0, 0.0, 3.0];
        passive.par_split_inclusive_mut(|v| *v == 0.0).for_each(|run| run[0] *= weigh(x));
        weigh(&y) + weigh(&passive)
    }

    fn drain(x) {
        let mut y = x.to_vec();
        let middle: f64 = y.par_drain(x.len() / 4..x.len() / 2).map(|v| v * v).sum();
        middle * weigh(&y)
    }

    fn bridge(x) {
        let mut total = 0.0;
        let running: f64 = x.iter().map(|v| { total += v; total }).par_bridge().map(|v| v.sin()).sum();
        running
            + x.windows(2).par_bridge().map(|pair| pair[0] * pair[1]).sum::<f64>()
            + (0..x.len()).filter(|k| k % 3 == 0).par_bridge().map(|k| x[k].exp()).sum::<f64>()
    }

    fn repeat_once_and_empty(x) {
        let a = weigh(x);
        let all: Vec<f64> = rayon::iter::repeat_n(a, 3)
            .chain(rayon::iter::once(a * a))
            .chain(rayon::iter::empty())
            .chain(rayon::iter::repeat(a.sin()).take(2))
            .collect();
        weigh(&all) + rayon::iter::repeat(2.0).zip(x).map(|(two, v)| two * v * v).sum::<f64>()
    }

    fn multizip(x) {
        let mut y = vec![1.0; x.len()];
        (&mut y, x, 0..x.len()).into_par_iter().for_each(|(y, v, k)| *y += v * x[k / 2]);
        weigh(&y)
    }

    fn sort_floats(x) {
        let mut y = x.to_vec();
        y.par_sort_unstable_by(f64::total_cmp);
        weigh(&y)
    }

    fn sort_pairs(x) {
        let mut pairs: Vec<_> = x.par_iter().enumerate().map(|(k, v)| (k * k % 11, v.exp())).collect();
        pairs.par_sort_by_key(|pair| pair.0);
        pairs[x.len() / 2..].par_sort_by_cached_key(|pair| pair.0 % 3);
        weigh(&pairs.par_iter().map(|pair| pair.1).collect::<Vec<_>>())
    }

    fn sort_rows_and_references(x) {
        let mut rows: Vec<Vec<f64>> = x.par_chunks(3).map(|row| row.to_vec()).collect();
        rows.par_sort_by(|a, b| a[0].total_cmp(&b[0]));
        let mut references: Vec<&f64> = x.par_iter().collect();
        references.par_sort_by(|a, b| b.total_cmp(a));
        weigh(&rows.concat()) * weigh(&references.into_par_iter().copied().collect::<Vec<_>>())
    }
}
