//! The methods that use a sequential iterator up.

#![allow(clippy::double_ended_iterator_last, clippy::iter_nth)]

use crate::programs::{X, Y};

programs!(
    #[check(&X)]
    #[check(&[0.0, 2.0, 3.0])]
    #[check(&[])]
    fn sums_and_products(x: &[f64]) -> f64 {
        let product: f64 = x.iter().product();
        product + x.iter().map(|v| v * v).sum::<f64>() * x.iter().filter(|v| **v > 0.5).count() as f64
    }

    #[check(&X, 0.8)]
    fn folds(x: &[f64], t: f64) -> [f64; 4] {
        let (sum, squares) = x.iter().fold((0.0, 0.0), |(sum, squares), v| (sum + v, squares + v * v));
        let horner = x.iter().rfold(0.0, |value, c| value * t + c);
        let grown = x.iter().fold(vec![t], |mut all, v| {
            all.push(all[all.len() - 1] * v);
            all
        });
        [sum * squares, horner, grown[3], x.iter().copied().reduce(|a, b| a * b.cos()).unwrap()]
    }

    #[check(&X)]
    fn log_sum_exp(x: &[f64]) -> f64 {
        let largest = x.iter().cloned().fold(f64::NEG_INFINITY, f64::max);
        let smallest = x.iter().fold(f64::INFINITY, |a, &b| a.min(b));
        largest + x.iter().map(|v| (v - largest).exp()).sum::<f64>().ln() * smallest
    }

    #[check(&X)]
    fn extremes(x: &[f64]) -> [f64; 5] {
        let (at, largest) = x.iter().enumerate().max_by(|a, b| a.1.partial_cmp(b.1).unwrap()).unwrap();
        [
            largest * x[at - 1],
            x.iter().copied().min_by(f64::total_cmp).unwrap(),
            *x.iter().min_by_key(|v| (v.abs() * 7.3) as i64).unwrap(),
            *x.iter().max_by_key(|v| (**v * 7.3) as i64).unwrap(),
            x.iter().map(|v| v.abs()).reduce(f64::max).unwrap_or(0.0),
        ]
    }

    #[check(&X)]
    fn searches(x: &[f64]) -> [f64; 5] {
        let at = x.iter().position(|&v| v > 1.0).unwrap();
        let sign = if x.iter().any(|v| *v < 0.0) && x.iter().all(|v| v.is_finite()) { -1.0 } else { 1.0 };
        [
            sign * x[at],
            *x.iter().find(|v| **v < 0.0).unwrap(),
            x.iter().find_map(|v| (*v > 1.0).then(|| v * v)).unwrap(),
            x.iter().map(|v| v.exp()).last().unwrap(),
            x.iter().nth(3).unwrap() * x.iter().next_back().unwrap(),
        ]
    }

    #[check(&X)]
    fn searches_from_the_end(x: &[f64]) -> f64 {
        x[x.iter().rposition(|&v| v < 0.0).unwrap()] * x.iter().rfind(|v| **v < 1.0).unwrap()
    }

    #[check(&X)]
    fn unzip_and_partition(x: &[f64]) -> f64 {
        let (sines, cosines): (Vec<f64>, Vec<f64>) = x.iter().map(|v| v.sin_cos()).unzip();
        let (up, down): (Vec<f64>, Vec<f64>) = sines.into_iter().partition(|v| *v > 0.0);
        up[1] * down[1] * cosines[2]
    }

    #[check(&X)]
    fn partition_of_references(x: &[f64]) -> f64 {
        let (up, down): (Vec<f64>, Vec<f64>) = x.iter().partition(|v| **v > 0.0);
        up[1] * down[1]
    }

    #[check(&X)]
    #[check(&Y)]
    fn fallible_consumers(x: &[f64]) -> f64 {
        let mut seen = 1.0;
        let outcome = x.iter().try_for_each(|&v| {
            if v < 0.0 {
                return Err("negative");
            }
            seen *= v;
            Ok(())
        });
        let logs = x.iter().try_fold(0.0, |total, &v| (v > 0.0).then(|| total + v.ln()));
        if outcome.is_ok() { seen * logs.unwrap() } else { seen + logs.unwrap_or(0.0) }
    }

    #[check(&X)]
    #[check(&Y)]
    fn fallible_collections(x: &[f64]) -> Result<f64, String> {
        let total: Option<f64> = x.iter().map(|&v| (v > 0.0).then_some(v * v)).sum();
        let roots = x
            .iter()
            .map(|&v| if v > -2.0 { Ok((v + 2.0).sqrt()) } else { Err(format!("{v} is too low")) })
            .collect::<Result<Vec<_>, _>>()?;
        Ok(roots[1] * total.unwrap_or(1.0))
    }

    #[check(&X)]
    fn passive_results(x: &[f64]) -> f64 {
        let bins: Vec<usize> = x.iter().map(|v| v.abs() as usize).collect();
        let highest = x.iter().map(|v| v.abs() as usize).max().unwrap();
        let signs: String = x.iter().map(|v| if *v > 0.0 { '+' } else { '-' }).collect();
        let positive: usize = x.iter().map(|v| usize::from(*v > 0.0)).sum();
        x[bins[1]] * x[highest] * x[positive] * signs.len() as f64
    }

    #[check(&X)]
    fn collected_with_inferred_types(x: &[f64]) -> Vec<Vec<f64>> {
        let squares: Vec<_> = x.iter().map(|v| v * v).collect();
        let cubes = Vec::from_iter(squares.iter().zip(x).map(|(a, b)| a * b));
        cubes.iter().map(|a| x.iter().map(|b| a * b).collect()).collect()
    }

    #[check(&X)]
    fn sum_of_an_inferred_type(x: &[f64]) -> Vec<f64> {
        let mut means = vec![0.0; 3];
        for (mean, pair) in means.iter_mut().zip(x.chunks(2)) {
            *mean = pair.iter().sum();
        }
        means.push(x.iter().map(|v| v * v).sum());
        means
    }
);
