//! The same methods where the macro sees less: passive items, unseen types and stored iterators.

use rayon::iter::Either::{Left, Right};
use rayon::prelude::*;
use rayon_ad::scan::{exclusive_scan, inclusive_scan, pack, scatter_add};

use crate::support::{wave, weigh};

type Real = f64;

struct Site {
    index: usize,
    weight: f64,
}

fn sites(len: usize) -> Vec<Site> {
    (0..len).map(|k| Site { index: k * k % len, weight: 1.0 / (k + 1) as f64 }).collect()
}

#[rayon_ad::differentiate]
fn squares(x: &[f64]) -> Vec<Real> {
    x.iter().map(|v| v * v).collect()
}

programs! {
    fn passive_items(x) {
        let all = sites(x.len());
        let a: f64 = all.par_iter().chunks(3).map(|group| group[0].weight * x[group[0].index]).sum();
        let b: f64 = all.par_iter().interleave(&all).map(|site| site.weight * x[site.index].sin()).sum();
        let c: f64 = all.par_chunk_by(|a, b| a.index < b.index).map(|run| x[run[0].index]).sum();
        let (near, far): (Vec<&Site>, Vec<&Site>) = all.par_iter().partition(|site| x[site.index] > 0.2);
        let found = all.par_iter().find_last(|site| x[site.index] > 0.2).map_or(1.0, |site| site.weight);
        a * b + c * found * (near.len() as f64 / (1 + far.len()) as f64)
    }

    fn passive_results(x) {
        let high: Vec<usize> = x.par_iter().positions(|v| *v > 0.2).collect();
        let (even, odd): (Vec<usize>, Vec<usize>) =
            (0..x.len()).into_par_iter().partition_map(|k| match x[k] > 0.2 { true => Left(k), false => Right(k) });
        let (signs, ranks): (Vec<bool>, Vec<usize>) = x.par_iter().enumerate().map(|(k, v)| (*v > 0.0, k)).unzip();
        let counts: Option<Vec<u32>> = x.par_iter().map(|v| Some(u32::from(*v > 0.0))).collect();
        assert!(high == even && odd.len() + even.len() == signs.len() && counts.unwrap().len() == ranks.len());
        high.par_iter().map(|&k| x[k] * x[k]).sum()
    }

    fn passive_reductions(x) {
        let data = wave(100, 0.3);
        let a: f64 = data.par_iter().map(|v| 1.0 + 0.1 * v).product();
        let b = data.par_iter().fold_chunks(7, || 0.0, |a, v| a + v).map(|v: f64| v * v).sum::<f64>();
        let c: Option<f64> = data.par_iter().map(|&v| Some(v)).sum();
        let d = data.par_iter().copied().reduce(|| f64::NEG_INFINITY, f64::max);
        let e: u64 = (1..6u64).into_par_iter().product();
        let f = data.par_iter().fold(|| 0usize, |count, v| count + usize::from(*v > 0.0)).sum::<usize>();
        weigh(x) * (a + b + c.unwrap() + d + e as f64 + f as f64)
    }

    fn unseen_types(x) {
        let mut y = squares(x);
        y.par_sort_by(|a, b| b.total_cmp(a));
        let sums = inclusive_scan(&squares(x), |a, b| a + b);
        let flags: Vec<bool> = y.iter().map(|v| *v > 0.3).collect();
        let (high, _) = pack(&y, &flags);
        let product: Real = squares(x).into_par_iter().map(|v| 1.0 + 1e-3 * v).product();
        let kept: Vec<Real> = squares(x).into_par_iter().filter(|v| *v > 0.3).collect();
        weigh(&y) + weigh(&sums) + weigh(&high) * product + weigh(&kept)
    }

    fn stored_iterators(x) {
        let groups = x.par_iter().copied().chunks(2);
        let scaled = groups.map_init(|| 2.0, |scale, group| *scale * group[0]);
        let indices = (0..x.len()).into_par_iter().interleave(0..x.len() / 2);
        scaled.map(f64::sin).sum::<f64>() * indices.map(|k| x[k] * x[k]).sum::<f64>()
    }

    fn nested(x) {
        x.par_chunks(3000)
            .map(|part| {
                let kept: Vec<f64> = part.par_iter().filter(|v| **v > 0.2).map(|v| v * x[0]).collect();
                let mut sorted = exclusive_scan(&kept, part[0], |a, b| a + b);
                sorted.par_sort_by(|a, b| b.total_cmp(a));
                weigh(&sorted)
            })
            .sum()
    }

    fn time_steps(x) {
        let (mut state, indices) = (x.to_vec(), (0..x.len()).map(|k| k.div_ceil(2)).collect::<Vec<_>>());
        for _ in 0..3 {
            let flows = inclusive_scan(&state, |a, b| a + b);
            let flows: Vec<f64> = flows.into_par_iter().map(|v| 0.01 * v.sin()).collect();
            scatter_add(&mut state, &indices, &flows);
        }
        weigh(&state)
    }
}

#[rayon_ad::differentiate]
fn single(x: &mut [f32], indices: &[usize]) -> f32 {
    let peaks = inclusive_scan(x, f32::max);
    scatter_add(x, indices, &peaks);
    x.par_sort_unstable_by(f32::total_cmp);
    let product: f32 = x.par_iter().filter(|v| **v > 0.0).product();
    product + x.par_iter().map(|v| Some(v * v)).sum::<Option<f32>>().unwrap()
}

#[test]
fn single_precision() {
    single::check(&mut [0.3, -0.8, 1.1, 0.6], &[2, 0, 2, 3]);
}
