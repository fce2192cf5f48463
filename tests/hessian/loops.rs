//! Loops long enough for many tasks and for SIMD lanes, whose shared arrays are read through stand-ins.

use rayon::prelude::*;
use rayon_ad::differentiate;
use rayon_ad::scan::{inclusive_scan, pack, scatter_add};

use crate::support::{same_on_any_threads, wave};

const LEN: usize = 30_001;

type Gradient = fn(&[f64]) -> (f64, Vec<f64>);
type HessianVector = fn(&[f64], &[f64]) -> (f64, Vec<f64>, Vec<f64>);

/// Compares with the first-order gradient and with its central differences, on several numbers of threads.
#[track_caller]
fn compare(gradient: Gradient, hessian_vector: HessianVector, len: usize) {
    const STEP: f64 = 1e-5;
    let (x, direction) = (wave(len, 0.1), wave(len, 2.0));
    let found = same_on_any_threads(|| {
        let (value, gradient, product) = hessian_vector(&x, &direction);
        [vec![value], gradient, product].concat()
    });
    let moved = |step: f64| gradient(&Vec::from_iter(x.iter().zip(&direction).map(|(x, along)| x + step * along)));
    let ((value, at_x), ahead, behind) = (moved(0.0), moved(STEP).1, moved(-STEP).1);
    let differences = Vec::from_iter(ahead.iter().zip(behind).map(|(ahead, behind)| (ahead - behind) / (2.0 * STEP)));
    for (found, expected) in [(&found[..1], &[value][..]), (&found[1..=len], &at_x), (&found[len + 1..], &differences)]
    {
        let largest = expected.iter().fold(0.0, |largest: f64, entry| largest.max(entry.abs()));
        assert!(largest > 0.0);
        let wrong = found
            .iter()
            .zip(expected)
            .position(|(found, expected)| (found - expected).abs() >= 1e-6 * largest || found.is_nan());
        assert_eq!(wrong.map(|i| (i, found[i], expected[i])), None);
    }
}

macro_rules! compared {
    ($($name:ident[$len:expr]: |$x:ident| $body:expr;)*) => {$(
        #[test]
        fn $name() {
            #[differentiate(adjoint, hessian)]
            fn f($x: &[f64]) -> f64 {
                $body
            }
            #[differentiate(adjoint, hessian)]
            fn caller(x: &[f64]) -> f64 {
                f(x)
            }
            compare(f::gradient, f::hessian_vector, $len);
            compare(f::gradient, caller::hessian_vector, $len);
        }
    )*};
}

#[differentiate(adjoint, hessian)]
fn relax(old: &[f64], new: &mut [f64], rate: f64) {
    let n = old.len();
    new.par_iter_mut().enumerate().for_each(|(i, new)| {
        *new = old[i] + rate * old[i].sin() * (old[(i + 1) % n] - old[(i + n - 1) % n]);
    });
}

#[differentiate(adjoint, hessian)]
fn tree(x: &[f64]) -> f64 {
    if x.len() < 8 {
        return x.iter().map(|x| x * x).product::<f64>() + x[0];
    }
    let (left, right) = rayon::join(|| tree(&x[..x.len() / 2 + 1]), || tree(&x[x.len() / 2..]));
    (left * right).sin() + left
}

compared! {
    sequential_stencil[300]: |x| {
        let mut sum = 0.0;
        for i in 1..x.len() {
            sum += 100.0 * (x[i] - x[i - 1] * x[i - 1]).powi(2) + (1.0 - x[i - 1]).exp();
        }
        sum
    };
    parallel_stencil[LEN]: |x| x.par_windows(3).map(|w| (w[0] * w[2] - w[1]).cos()).sum::<f64>().powi(2);
    gather[LEN]: |x| (0..x.len()).into_par_iter().map(|i| x[i] * x[i * 7919 % x.len()].exp() * x[3]).sum::<f64>();
    time_steps[LEN]: |x| {
        let (mut old, mut new) = (x.to_vec(), vec![0.0; x.len()]);
        for _ in 0..3 {
            relax(&old, &mut new, x[1]);
            std::mem::swap(&mut old, &mut new);
        }
        old.par_iter().map(|u| u.powi(3)).sum::<f64>()
    };
    all_pairs[400]: |x| (0..x.len()).into_par_iter().map(|i| {
        let mut sum = 0.0;
        for j in 0..x.len() {
            sum += ((x[i] - x[j]).powi(2) + 0.5).sqrt().recip();
        }
        sum.ln()
    }).sum::<f64>();
    recurrences[3000]: |x| x.par_iter().map(|&start| {
        let mut state = start;
        for t in 0..20 {
            state = if t % 3 == 0 { (state * x[t]).tanh() + 0.5 } else { state * state };
        }
        state
    }).sum::<f64>();
    join[300]: |x| tree(x);
    scans[5000]: |x| {
        let totals = inclusive_scan(x, |a, b| a + b);
        let (thirds, rest) = pack(&totals, &Vec::from_iter((0..x.len()).map(|i| i % 3 == 0)));
        let mut bins = x[..7].to_vec();
        scatter_add(&mut bins, &Vec::from_iter((0..rest.len()).map(|i| i % 7)), &rest);
        bins.iter().zip(&thirds).map(|(bin, third)| bin * bin * third).sum::<f64>()
    };
}
