//! What every form promises about values, accumulation, effects, bits and zero factors.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;
use rayon_ad::differentiate;
use rayon_ad::simd::{self, Level};

use crate::support::{LEN, bits, on_threads, values};

#[differentiate]
fn step(x: &mut [f64], y: &[f64], a: f64, steps: &mut u32) -> f64 {
    *steps += 1;
    x[1..].par_iter_mut().zip(y).for_each(|(x, y)| *x = *x * *x * y);
    x[1] = a;
    x.par_iter().map(|x| a * x).sum()
}

#[test]
fn every_form_returns_the_value_and_leaves_outputs_as_the_function_would() {
    const Y: &[f64] = &[4.0, 5.0];
    let forms: [fn(&mut [f64], &mut u32) -> f64; 5] = [
        |x, n| step(x, Y, 2.0, n),
        |x, n| step::tangent(x, &mut [1.0; 3], Y, &[1.0; 2], 2.0, 1.0, n).0,
        |x, n| step::adjoint(x, &mut [1.0; 3], Y, &mut [1.0; 2], 2.0, &mut 1.0, n, 1.0),
        |x, n| step::tangent_vector(x, &mut [[1.0]; 3], Y, &[[1.0]; 2], 2.0, [1.0], n).0,
        |x, n| step::adjoint_vector(x, &mut [[1.0]; 3], Y, &mut [[1.0]; 2], 2.0, &mut [1.0], n, [1.0]),
    ];
    for form in forms {
        let (mut x, mut steps) = ([1.0, 2.0, 3.0], 0);
        assert_eq!((form(&mut x, &mut steps), x, steps), (96.0, [1.0, 2.0, 45.0], 1));
    }
}

#[test]
fn adjoints_of_inputs_are_added_to_and_those_of_outputs_replaced() {
    let (mut x_b, mut y_b, mut a_b) = ([1.0, 10.0, 100.0], [0.5, 0.5], 0.25);
    step::adjoint(&mut [1.0, 2.0, 3.0], &mut x_b, &[4.0, 5.0], &mut y_b, 2.0, &mut a_b, &mut 0, 0.0);
    assert_eq!(x_b, [1.0, 0.0, 3000.0], "untouched, overwritten and updated");
    assert_eq!((y_b, a_b), ([0.5, 900.5], 10.25));
}

#[test]
fn effects_run_as_often_as_in_the_function() {
    fn draw(calls: &AtomicUsize) -> f64 {
        calls.fetch_add(1, Relaxed) as f64
    }
    #[differentiate(passive(calls))]
    fn f(x: &mut [f64], y: &[f64], calls: &AtomicUsize) -> f64 {
        let _unused = draw(calls);
        x.par_iter_mut().zip(y).for_each(|(x, y)| *x = y * draw(calls));
        let terms = y.par_iter().map(|y| {
            calls.fetch_add(1, Relaxed);
            y * 0.0
        });
        terms.sum::<f64>().sin()
    }
    let (mut x, y, calls) = (vec![0.0; LEN], vec![1.0; LEN], AtomicUsize::new(0));
    let assert_ran_once = || assert_eq!(calls.swap(0, Relaxed), 1 + 2 * LEN);
    f::tangent(&mut x, &mut y.clone(), &y, &y, &calls);
    assert_ran_once();
    f::tangent_vector(&mut x, &mut [[0.0; 70]; LEN], &y, &[[1.0; 70]; LEN], &calls);
    assert_ran_once();
    f::adjoint_vector(&mut x, &mut [[1.0; 70]; LEN], &y, &mut [[0.0; 70]; LEN], &calls, [1.0; 70]);
    assert_ran_once();
    let mut y_b = vec![0.0; LEN];
    f::adjoint(&mut x, &mut y.clone(), &y, &mut y_b, &calls, 1.0);
    assert_ran_once();
    assert_eq!(y_b, x, "the reverse sweep uses the numbers that the forward sweep drew");
}

#[test]
fn effects_run_once_in_split_sections() {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    #[differentiate(adjoint, sections = "split")]
    fn f(x: &mut [f64], y: &[f64], z: &[f64]) {
        x.par_iter_mut().enumerate().for_each(|(i, x)| {
            CALLS.fetch_add(1, Relaxed);
            *x = y[i] * z[i];
        });
    }
    f::adjoint(&mut [0.0; LEN], &mut [1.0; LEN], &[2.0; LEN], &mut [0.0; LEN], &[3.0; LEN], &mut [0.0; LEN]);
    assert_eq!(CALLS.load(Relaxed), LEN);
}

#[test]
fn sums_and_gathers_have_the_same_bits_at_any_thread_count() {
    #[differentiate]
    fn f(v: &[f64], a: f64) -> f64 {
        (0..v.len()).into_par_iter().map(|i| (a * v[i]).sin() * v[i * 7 % 1000]).sum()
    }
    let _level_stays_put = simd::limit(Level::Avx512);
    let v = values(100_000, 0);
    let all_bits = || {
        let ((value, (v_b, a_b)), tangent) = (f::gradient(&v, 0.7), f::tangent(&v, &v, 0.7, 1.0));
        (bits(&[value, a_b, tangent.0, tangent.1]), bits(&v_b))
    };
    let [one, two, seven] = [1, 2, 7].map(|count| on_threads(count, all_bits));
    assert!(one == two && one == seven);
}

#[test]
fn zero_factor_wins_against_an_infinite_one() {
    #[differentiate]
    fn squared_norm(v: &[f64]) -> f64 {
        v.par_iter().map(|v| v * v).sum::<f64>().sqrt().powi(2)
    }
    assert_eq!(squared_norm::gradient(&[0.0; 2]), (0.0, vec![0.0; 2]));
    assert_eq!(squared_norm::tangent(&[0.0; 2], &[1.0; 2]), (0.0, 0.0));
}

#[test]
fn zero_seed_wins_in_every_form_of_a_loop() {
    #[differentiate]
    fn f(x: &mut [f64], y: &[f64], z: &[f64]) {
        x.par_iter_mut().enumerate().for_each(|(i, x)| *x = y[i].sqrt() * z[i] + y[i].ln() / z[i]);
    }
    let (y, z) = ([0.0, -1.0, 1.0, 1.0, f64::NAN], [1.0, 1.0, 0.0, f64::INFINITY, 1.0]);
    let [mut x_s, mut y_s, mut z_s] = [[0.0; 5]; 3];
    f::tangent(&mut [0.0; 5], &mut x_s, &y, &y_s, &z, &z_s);
    assert_eq!(x_s, [0.0; 5]);
    f::adjoint(&mut [0.0; 5], &mut x_s, &y, &mut y_s, &z, &mut z_s);
    assert_eq!([y_s, z_s], [[0.0; 5]; 2]);

    // The second direction is seeded, and its NaNs must stay out of the first.
    let (mut x_dv, mut y_bv, mut z_bv, seeds) = ([[0.0; 2]; 5], [[0.0; 2]; 5], [[0.0; 2]; 5], [[0.0, 1.0]; 5]);
    f::tangent_vector(&mut [0.0; 5], &mut x_dv, &y, &seeds, &z, &seeds);
    f::adjoint_vector(&mut [0.0; 5], &mut { seeds }, &y, &mut y_bv, &z, &mut z_bv);
    assert_eq!([x_dv, y_bv, z_bv].map(|shadow| shadow.map(|lanes| lanes[0])), [[0.0; 5]; 3]);
}

#[test]
fn zero_partial_wins_against_an_infinite_seed() {
    #[differentiate]
    fn f(a: f64, b: f64) -> f64 {
        let _unused = (-b).ln();
        0.0 * a + a * b + a.sqrt() * a.sqrt() + b.max(a)
    }
    assert_eq!(f::gradient(0.0, 2.0), (2.0, (2.0, 1.0)));
    assert_eq!(f::tangent(0.0, f64::INFINITY, 0.0, 0.0).1, f64::INFINITY);
    assert_eq!(f::tangent(0.0, 0.0, -1.0, f64::NAN), (0.0, 0.0));
}

#[test]
fn kinks_follow_the_conventions() {
    #[differentiate]
    fn f(a: &[f64], b: &[f64]) -> f64 {
        a.par_iter().zip(b).map(|(&a, &b)| a.abs() + 2.0 * a.max(b) + 8.0 * a.min(b)).sum()
    }
    assert_eq!(f::gradient(&[0.0, -1.0], &[0.0, 1.0]).1, (vec![5.0, 7.0], vec![5.0, 2.0]));
    assert_eq!(f::tangent(&[0.0], &[1.0], &[0.0], &[0.0]).1, 5.0);
}

#[test]
fn ties_among_many_values_share_one_and_agree_between_forms() {
    #[differentiate]
    fn largest(v: &[f64]) -> f64 {
        v.par_iter().copied().reduce(|| f64::NEG_INFINITY, f64::max)
    }
    let (v, units) = ([2.0; 3], [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]);
    let (_, shares) = largest::gradient(&v);
    assert_eq!(shares.iter().sum::<f64>(), 1.0);
    assert_eq!(shares, largest::tangent_vector(&v, &units).1);
}

#[test]
fn derivative_ends_at_comparisons_integer_casts_text_and_detach() {
    #[differentiate]
    fn f(a: f64) -> f64 {
        assert!(a > 0.0, "{a} is not positive");
        let digits = format!("{a:.1}").len();
        let branch = if a > 2.0 { a * a } else { a };
        branch + a * (a as i32 as f64) + a * rayon_ad::detach(a) + a * digits as f64
    }
    assert_eq!(f::gradient(2.5).1, 5.0 + 2.0 + 2.5 + 3.0);
    assert_eq!(f::tangent(1.5, 1.0).1, 1.0 + 1.0 + 1.5 + 3.0);
}

#[test]
fn assignments_in_the_arguments_of_assert_and_format_keep_their_derivatives() {
    #[differentiate]
    fn f(a: f64) -> f64 {
        let mut s = a;
        assert!({
            s *= a;
            s > 0.0
        });
        let text = format!("{}", {
            s *= a;
            1
        });
        s * text.len() as f64
    }
    assert_eq!(f::gradient(2.0), (8.0, 12.0));
}
