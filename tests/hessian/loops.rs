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
            // A product runs in another way where a call remains.
            #[differentiate(adjoint, hessian)]
            #[inline(never)]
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
    recursive_join[300]: |x| tree(x);
    join_that_writes[LEN]: |x| {
        let (mut squares, mut scale) = (x.to_vec(), x[2]);
        let (front, back) = squares.split_at_mut(x.len() / 2);
        let (first, ()) = rayon::join(
            || front.iter_mut().zip(x).map(|(own, x)| (*own *= x * x, *own).1).sum::<f64>(),
            || back.iter_mut().for_each(|own| (*own *= x[1] * scale, scale = scale.sin() + 0.5).0),
        );
        first * scale + squares.par_iter().map(|own| own.cos()).sum::<f64>()
    };
    passive_in_place_of_active[LEN]: |x| {
        let fixed = wave(x.len(), 1.0);
        let mut sum = 0.0;
        for pass in 0..2 {
            let weights = if pass == 0 { x } else { &fixed[..] };
            sum += (0..x.len()).into_par_iter().map(|i| weights[i] * x[i] * weights[i]).sum::<f64>();
        }
        sum
    };
    sums_into_elements[3000]: |x| {
        let (mut forces, mut total) = (vec![0.0; x.len()], [0.0; 2]);
        for i in 0..x.len() - 1 {
            forces[i] += if x[i] > 0.3 { x[i] * x[i + 1] } else { x[i + 1].powi(3) };
            forces[i] -= x[0] * x[i];
            total[1] += x[i] * x[i];
        }
        forces.iter().map(|force| force * force).sum::<f64>().sqrt() * total[1]
    };
    rules_on_vectors[1000]: |x| x.par_windows(2).map(|pair| {
        let (a, b) = (pair[0] + 2.0, pair[1] + 3.0);
        (a / b).powf(b) + a.hypot(b).log(b) * a.atan2(b) + a.mul_add(b, a).log2().powi(-3) + b.powf(1.5).atan()
    }).sum::<f64>();
    scans[5000]: |x| {
        let totals = inclusive_scan(x, |a, b| a + b);
        let (thirds, rest) = pack(&totals, &Vec::from_iter((0..x.len()).map(|i| i % 3 == 0)));
        let mut bins = x[..7].to_vec();
        scatter_add(&mut bins, &Vec::from_iter((0..rest.len()).map(|i| i % 7)), &rest);
        bins.iter().zip(&thirds).map(|(bin, third)| bin * bin * third).sum::<f64>()
    };
}

#[test]
fn a_zero_factor_gives_zero_on_simd_lanes() {
    #[differentiate(adjoint, hessian)]
    fn f(x: &[f32]) -> f32 {
        x.par_iter().map(|x| x.sqrt()).sum()
    }
    let every_third = |third, other| Vec::from_iter((0..100).map(|i| if i % 3 == 0 { third } else { other }));
    let (_, gradient, product) = f::hessian_vector(&every_third(0.0, 4.0), &every_third(0.0, 32.0));
    assert_eq!((gradient, product), (every_third(f32::INFINITY, 0.25), every_third(0.0, -1.0)));
}
