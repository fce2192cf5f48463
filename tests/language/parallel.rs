//! rayon's iterators. `thread_counts` runs some of these on inputs that are split among many tasks.

use rayon::prelude::*;

use crate::programs::{X, Y, wave};

type Count = u64;

/// The macro cannot see what type this gives.
fn opaque_cube(v: f64) -> f64 {
    v * v * v
}

programs!(
    #[check(&mut wave(50, 0.1), &wave(50, 0.2), 0.7)]
    fn elementwise(out: &mut [f64], x: &[f64], a: f64) {
        out.par_iter_mut()
            .zip(x)
            .enumerate()
            .for_each(|(i, (out, v))| *out = *out * (a * v).sin() + x[(i * 7) % x.len()]);
    }

    #[check(&wave(50, 0.1), &wave(50, 0.2))]
    fn indexed_adaptors(x: &[f64], y: &[f64]) -> Vec<f64> {
        x.par_iter()
            .copied()
            .zip_eq(y.par_iter().cloned())
            .rev()
            .skip(3)
            .step_by(2)
            .take(20)
            .with_min_len(4)
            .map(|(a, b)| a * b)
            .collect()
    }

    #[check(&wave(50, 0.1), &Y)]
    fn unindexed_adaptors(x: &[f64], y: &[f64]) -> Vec<f64> {
        x.par_iter()
            .chain(y)
            .filter(|v| **v > -0.5)
            .filter_map(|v| (*v < 0.93).then(|| v.exp()))
            .flat_map_iter(|v| [v, v * y[0]])
            .collect()
    }

    #[check(&wave(50, 0.1))]
    #[check(&wave(5_000, 0.1))]
    fn shared_reads(x: &[f64]) -> f64 {
        (0..x.len()).into_par_iter().filter(|i| i % 5 != 0).map(|i| (x[i] * x[0]).sin() * x[i * i % x.len()]).sum()
    }

    #[check(&wave(12, 0.1))]
    fn nested_loops(x: &[f64]) -> f64 {
        let inner: f64 = x.par_iter().map(|a| x.par_iter().map(|b| (a * b).cos()).sum::<f64>().sqrt()).sum();
        inner * (0..x.len()).into_par_iter().flat_map(|i| x[..i].par_iter().map(move |v| v * x[i])).sum::<f64>()
    }

    #[check(&mut wave(50, 0.1), &wave(52, 0.2))]
    fn chunks_and_windows(out: &mut [f64], x: &[f64]) -> f64 {
        out.par_iter_mut().zip(x.par_windows(3)).for_each(|(out, w)| *out += w[0] * w[2] - w[1]);
        out.par_chunks_mut(8).zip(x.par_chunks_exact(4)).for_each(|(row, c)| {
            for j in 1..row.len() {
                row[j] *= row[j - 1] + c[j % 4];
            }
        });
        out.par_chunks(7).map(|c| c[0] * c[c.len() - 1]).sum()
    }

    #[check(&wave(50, 0.1))]
    fn reductions(x: &[f64]) -> [f64; 5] {
        let (sum, squares) = x.par_iter().map(|&v| (v, v * v)).reduce(|| (0.0, 0.0), |a, b| (a.0 + b.0, a.1 + b.1));
        [
            sum * squares,
            x.par_iter().map(|v| 1.0 + 0.001 * v).product(),
            x.par_iter().fold(|| 0.0, |total, v| total + v.exp()).sum(),
            x.par_iter().fold_with(0.0, |total, v| total + v * v).reduce_with(|a, b| a + b).unwrap(),
            x.par_iter().map(|v| v * v).count() as f64 * x[0],
        ]
    }

    #[check(&X)]
    fn extremes_and_searches(x: &[f64]) -> [f64; 5] {
        assert!(x.par_iter().all(|v| v.is_finite()) && x.par_iter().any(|v| *v > 0.0));
        [
            x.par_iter().copied().reduce(|| f64::NEG_INFINITY, f64::max),
            *x.par_iter().min_by(|a, b| a.total_cmp(b)).unwrap(),
            x.par_iter().map(|v| v.cos()).max_by(f64::total_cmp).unwrap(),
            x.par_iter().min_by_key(|v| (v.abs() * 7.3) as i64).unwrap()
                * x.par_iter().max_by_key(|v| (**v * 7.3) as i64).unwrap(),
            *x.par_iter().find_first(|v| **v < 0.0).unwrap(),
        ]
    }

    #[check(&wave(50, 0.1))]
    fn histogram(x: &[f64]) -> Vec<f64> {
        x.par_iter()
            .enumerate()
            .fold(
                || vec![0.0; 4],
                |mut bins, (i, v)| {
                    bins[i % 4] += v * v;
                    bins
                },
            )
            .reduce(|| vec![0.0; 4], |a, b| a.iter().zip(&b).map(|(a, b)| a + b).collect())
    }

    #[check(&wave(50, 0.1))]
    fn collections(x: &[f64]) -> Vec<f64> {
        let (sines, cosines): (Vec<f64>, Vec<f64>) = x.par_iter().map(|v| v.sin_cos()).unzip();
        let (mut large, small): (Vec<f64>, Vec<f64>) = sines.into_par_iter().partition(|v| *v > -2.0);
        let mut squares = Vec::new();
        cosines.par_iter().map(|v| v * v).collect_into_vec(&mut squares);
        large.par_extend(squares.par_iter().chain(&small).map(|v| v * x[0]));
        large
    }

    #[check(&mut wave(50, 0.1))]
    fn scratch_for_each_task(x: &mut [f64]) -> f64 {
        x.par_iter_mut().for_each_init(
            || vec![0.0; 2],
            |scratch, v| {
                scratch[0] = v.sin();
                scratch[1] = v.cos();
                *v = scratch[0] * scratch[1];
            },
        );
        x.par_iter_mut().for_each_with(2.0, |scale, v| *v *= *scale * v.cos());
        let total: f64 = x
            .par_iter()
            .map_init(
                || [0.0; 1],
                |scratch, v| {
                    scratch[0] = v * v;
                    scratch[0]
                },
            )
            .sum();
        total + x.par_iter().map_with(0.5, |scale, v| *scale * v).sum::<f64>()
    }

    #[check(&mut wave(50, 0.1))]
    fn fallible_loops(x: &mut [f64]) -> Option<Vec<f64>> {
        x.par_iter_mut().try_for_each(|v| {
            *v = (*v > -2.0).then(|| (*v + 2.0).ln())?;
            Some(())
        })?;
        x.par_iter().map(|v| v.is_finite().then_some(v * v)).collect()
    }

    #[check(&wave(50, 0.1))]
    fn divide_and_conquer(x: &[f64]) -> f64 {
        if x.len() < 16 {
            return x.iter().map(|v| v * v).sum();
        }
        let (low, high) = x.split_at(x.len() / 2);
        let (a, b) = rayon::join(|| divide_and_conquer(low), || divide_and_conquer(high));
        a.hypot(b)
    }

    #[check(&X)]
    fn sorted_in_parallel(x: &[f64]) -> Vec<f64> {
        let mut sorted = x.to_vec();
        sorted.par_sort_unstable_by(f64::total_cmp);
        sorted
    }

    #[check(&wave(50, 0.1))]
    fn time_steps(initial: &[f64]) -> f64 {
        let rate = 0.2 * initial[0];
        let (n, mut u, mut next) = (initial.len(), initial.to_vec(), vec![0.0; initial.len()]);
        for _ in 0..3 {
            (&mut next, &u, 0..n)
                .into_par_iter()
                .for_each(|(next, v, i)| *next = v + rate * u[(i + 1) % n] * u[(i + n - 1) % n]);
            std::mem::swap(&mut u, &mut next);
        }
        u.par_iter().map(|v| v * v).sum()
    }

    #[check(&[X.to_vec(), Y.to_vec()])]
    fn flattening(rows: &[Vec<f64>]) -> f64 {
        let product: f64 = rows.par_iter().flatten().product();
        product
            * rows.par_iter().flatten_iter().inspect(|v| assert!(v.is_finite())).find_any(|v| **v > 2.2).unwrap_or(&0.0)
    }

    #[check(0.7, &Y, &[2, 3])]
    #[options(wrt(a))]
    fn passive_products(a: f64, data: &[f64], sizes: &[Count]) -> f64 {
        let volume: f64 = data.par_iter().map(|&v| opaque_cube(v)).product();
        let count = sizes.par_iter().product::<Count>();
        a * a * volume * count as f64 * data.par_iter().map(|&v| opaque_cube(v)).product::<f64>().sqrt()
    }

    #[check(0.7, &wave(50, 0.1))]
    #[options(wrt(a))]
    fn passive_sum(a: f64, data: &[f64]) -> f64 {
        a * data.par_iter().map(|v| v * v).sum::<f64>()
    }

    #[check(&X)]
    fn hints_are_ignored(x: &[f64]) -> f64 {
        x.par_rchunks(4).with_max_len(1).panic_fuse().map(|c| c[0] * c[1]).sum()
    }
);
