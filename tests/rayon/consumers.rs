//! Searches, collections and the `try_` family.

use rayon::iter::Either;
use rayon::prelude::*;

use crate::support::weigh;

programs! {
    fn find(x) {
        x.par_iter().find_last(|v| **v > 0.5).map_or(1.0, |v| v.exp())
            * x.par_iter().find_map_first(|v| (*v < -0.5).then(|| v * v)).unwrap_or(1.0)
            * x.par_iter().find_map_last(|v| (*v < -0.5).then(|| v.sin())).unwrap_or(1.0)
    }

    fn position(x) {
        let first = x.par_iter().position_first(|v| *v > 0.5);
        let last = x.par_iter().map(|v| v * v).position_last(|v| v > 0.5);
        first.map_or(1.0, |k| x[k]) * last.map_or(1.0, |k| x[k])
    }

    fn any_is_first(x) {
        x.par_iter().find_map_any(|v| (*v < -0.99).then(|| v * v)).unwrap_or(1.0)
            * x.par_iter().position_any(|v| *v > 0.99).map_or(1.0, |k| x[k])
    } == x.iter().find(|v| **v < -0.99).map_or(1.0, |v| v * v) * x.iter().find(|v| **v > 0.99).unwrap_or(&1.0);

    fn comparisons(x) {
        let is_less = x.par_iter().map(|v| v * v).lt(x.par_iter().copied());
        if is_less && x.par_iter().eq(x) { weigh(x) } else { weigh(x).sin() }
    }

    fn filtered(x) {
        let high: Vec<f64> = x.par_iter().filter(|v| **v > 0.2).map(|v| v.exp()).collect();
        let low: Vec<&f64> = x.par_iter().filter(|v| **v < 0.2).collect();
        let mut y = x.to_vec();
        let lent: Vec<_> = y.par_iter_mut().zip(x).filter(|(_, v)| **v > 0.0).collect();
        lent.into_iter().for_each(|(y, v)| *y *= v);
        weigh(&high) * low.par_iter().map(|v| v.sin()).sum::<f64>() + weigh(&y)
    }

    fn unzip(x) {
        let (a, b): (Vec<f64>, Vec<usize>) = x.par_iter().enumerate().map(|(k, v)| (v.exp(), k / 2)).unzip();
        let (c, d): (Vec<f64>, Vec<f64>) = b.par_iter().filter(|k| *k % 3 > 0).map(|&k| (a[k], x[k])).collect();
        let (mut e, mut f) = (Vec::new(), vec![1.0]);
        c.par_iter().zip(&d).map(|(c, d)| (c * d, c - d)).unzip_into_vecs(&mut e, &mut f);
        weigh(&e) * weigh(&f) + weigh(&Vec::from_par_iter(x.par_iter().map(|v| v * v)))
    }

    fn partition(x) {
        let (high, low): (Vec<f64>, Vec<f64>) = x.par_iter().partition(|v| **v > 0.2);
        let (large, small): (Vec<_>, Vec<_>) = x.par_iter().map(|v| v * v).partition(|v| *v > 0.2);
        weigh(&high) * weigh(&low) + weigh(&large) * weigh(&small)
    }

    fn partition_map(x) {
        let (logs, others): (Vec<f64>, Vec<(usize, f64)>) = x
            .par_iter()
            .enumerate()
            .partition_map(|(k, &v)| if v > 0.2 { Either::Left(v.ln()) } else { Either::Right((k, v * v)) });
        weigh(&logs) * others.iter().map(|&(k, v)| v * x[k / 2]).sum::<f64>()
    }

    fn collect_options(x) {
        let all: Option<Vec<f64>> = x.par_iter().map(|v| (*v > -2.0).then(|| v.exp())).collect();
        let some = x.par_iter().map(|&v| if v > -0.5 { Ok(v * v) } else { Err("low") }).collect::<Result<Vec<_>, _>>();
        weigh(&all.unwrap()) + some.map_or(0.5, |all| weigh(&all))
    }

    fn for_each_with_state(x) {
        let mut y = x.to_vec();
        y.par_iter_mut().for_each_with([0.0; 2], |held, v| { *held = [*v, v.sin()]; *v = held[0] * held[1]; });
        let a = y.par_iter_mut().try_for_each_init(|| 0.0, |held, v| { *held = v.cos(); *v *= *held; Some(()) });
        let b: Result<(), String> = y.par_iter_mut().try_for_each_with(weigh(x), |scale, v| { *v *= *scale; Ok(()) });
        if a.is_some() && b.is_ok() { weigh(&y) } else { 0.0 }
    }

    fn try_fold_and_reduce(x) {
        let sum = x.par_iter().try_fold(|| 0.0, |sum, v| (*v > -0.5).then(|| sum + v * v))
            .try_reduce(|| 0.0, |a, b| Some(a + b));
        let other: Result<f64, ()> =
            x.par_iter().try_fold_with(0.0, |sum, v| Ok(sum + v.exp())).try_reduce(|| 0.0, |a, b| Ok(a + b));
        let largest = x.par_iter().map(|&v| Some(v)).try_reduce_with(|a, b| Some(a.max(b)));
        sum.unwrap_or(0.5) * other.unwrap() + largest.flatten().unwrap_or(0.0)
    }
}

#[rayon_ad::differentiate]
fn passive_search(scale: f64, len: usize) -> f64 {
    let found = (0..len).into_par_iter().find_any(|k| k + 1 >= len / 2).unwrap();
    scale * found as f64
}

#[test]
fn a_search_of_passive_data_finds_the_first_match() {
    assert_eq!(crate::support::on_threads(7, || passive_search::gradient(1.0, 400_000).1), 199_999.0);
}
