//! `directions`, `sections` and `prefetch` change how a loop runs, and never what it computes.

use rayon::prelude::*;
use rayon_ad::differentiate;
use rayon_ad::simd::{self, Level};

use crate::support::{LEN, arrays, assert_close, assert_decided, bits, directions, on_threads, values};

/// The bits that one loop's vector forms produce under the given options.
macro_rules! vector_bits {
    ($($options:tt)*) => {{
        #[differentiate($($options)*)]
        fn f(x: &mut [f64], y: &[f64], z: &[f64], a: f64) -> f64 {
            let terms = x.par_iter_mut().enumerate().map(|(i, x)| {
                let term = a * y[i] * z[i].sin();
                *x = term;
                term * term
            });
            terms.sum()
        }

        fn run<const N: usize>(len: usize) -> Vec<u64> {
            let [mut x, y, z] = [0, 1, 2].map(|stream| values(len, stream));
            let [mut x_s, mut y_s, mut z_s] = [3, 4, 5].map(|stream| directions::<N>(len, stream));
            let mut a_s = directions(1, 6)[0];
            let (_, value_s) = f::tangent_vector(&mut x, &mut x_s, &y, &y_s, &z, &z_s, 0.7, a_s);
            f::adjoint_vector(&mut x, &mut x_s, &y, &mut y_s, &z, &mut z_s, 0.7, &mut a_s, value_s);
            bits([x_s, y_s, z_s, vec![a_s, value_s]].concat().as_flattened())
        }

        let [mut x, y, z] = arrays();
        assert_decided(on_threads(1, || f::check(&mut x, &y, &z, 0.7)));
        on_threads(3, || [run::<3>(20_000), run::<17>(LEN), run::<1000>(LEN), run::<2051>(2)])
    }};
}

#[test]
fn direction_loops_and_prefetching_give_the_same_bits() {
    let _level_stays_put = simd::limit(Level::Avx512);
    let chosen = vector_bits!();
    assert!(vector_bits!(directions = "simd") == chosen);
    assert!(vector_bits!(directions = "parallel") == chosen);
    assert!(vector_bits!(prefetch = true) == chosen);
}

#[test]
fn split_and_fused_sections_give_the_same_bits() {
    let _level_stays_put = simd::limit(Level::Avx512);
    let fused = vector_bits!(sections = "fused");
    assert!(vector_bits!(sections = "split") == fused);
    assert!(vector_bits!(sections = "split", directions = "parallel", prefetch = true) == fused);
}

#[test]
fn parallel_directions_with_an_update_in_place_and_a_gather() {
    #[differentiate(directions = "parallel")]
    fn f(x: &mut [f64], y: &[f64]) {
        x.par_iter_mut().enumerate().for_each(|(i, x)| *x *= y[i / 3] * y[0] * x.sin());
    }
    let len = 50;
    let (x, y, seeds) = (values(len, 0), values(len, 1), directions::<1000>(len, 2));
    let mut y_bv = vec![[0.0; 1000]; len];
    on_threads(3, || f::adjoint_vector(&mut x.clone(), &mut seeds.clone(), &y, &mut y_bv));
    for direction in [0, 511, 999] {
        let column = |shadow: &[[f64; 1000]]| shadow.iter().map(|lanes| lanes[direction]).collect::<Vec<_>>();
        let mut y_b = vec![0.0; len];
        f::adjoint(&mut x.clone(), &mut column(&seeds), &y, &mut y_b);
        assert_close(&column(&y_bv), &y_b);
    }
}

#[test]
fn split_three_arrays() {
    #[differentiate(adjoint, vector, sections = "split")]
    fn f(x: &mut [f64], u: &[f64], v: &[f64], w: &[f64]) {
        x.par_iter_mut().zip(u).zip(v).zip(w).for_each(|(((x, u), v), w)| {
            let mut t = (u * v).sin();
            t *= w.exp() + t;
            *x = t / u;
        });
    }
    let [mut x, u, v, w] = arrays();
    assert_decided(f::check(&mut x, &u, &v, &w));
}

#[test]
fn split_captured_scalars_from_an_array() {
    #[differentiate(adjoint, vector, sections = "split")]
    fn f(x: &mut [f64], y: &[f64], a: f64, b: f64) {
        x.par_iter_mut().zip(y).for_each(|(x, y)| *x = a * (b * y).cos());
    }
    let [mut x, y] = arrays();
    assert_decided(f::check(&mut x, &y, 0.7, 0.4));
}

#[test]
fn split_sum() {
    #[differentiate(adjoint, vector, sections = "split")]
    fn f(y: &[f64], z: &[f64]) -> f64 {
        (0..y.len()).into_par_iter().map(|i| y[i] * z[i].ln()).sum::<f64>().powi(2)
    }
    let [y, z] = arrays();
    assert_decided(f::check(&y, &z));
}

#[test]
fn split_two_outputs() {
    #[differentiate(adjoint, vector, sections = "split")]
    fn f(re: &mut [f64], im: &mut [f64], r: &[f64], angle: &[f64]) {
        re.par_iter_mut().zip(im).enumerate().for_each(|(i, (re, im))| {
            *re = r[i] * angle[i].cos();
            *im = r[i] * angle[i].sin();
        });
    }
    let [mut re, mut im, r, angle] = arrays();
    assert_decided(f::check(&mut re, &mut im, &r, &angle));
}

#[test]
fn split_loops_in_a_row() {
    #[differentiate(adjoint, vector, sections = "split")]
    fn f(x: &mut [f64], w: &mut [f64], y: &[f64], z: &[f64]) {
        x.par_iter_mut().enumerate().for_each(|(i, x)| *x = y[i] * z[i].sin());
        w.par_iter_mut().enumerate().for_each(|(i, w)| *w = x[i] * x[i] * y[i]);
        x.par_iter_mut().enumerate().for_each(|(i, x)| *x = w[i].exp() * z[i]);
    }
    let [mut x, mut w, y, z] = arrays();
    assert_decided(f::check(&mut x, &mut w, &y, &z));
}

#[test]
fn split_gathers() {
    #[differentiate(adjoint, vector, sections = "split")]
    fn f(x: &mut [f64], y: &[f64], z: &[f64], picks: &[usize]) {
        x.par_iter_mut().enumerate().for_each(|(i, x)| *x = y[picks[i]] * z[i / 2].sin() * y[i]);
    }
    let len = 20_000;
    let picks: Vec<_> = (0..len).map(|i| i * i % 97).collect();
    assert_decided(f::check(&mut values(len, 0), &values(len, 1), &values(len, 2), &picks));
}

#[test]
fn split_callee_with_aliased_arguments() {
    #[differentiate(adjoint, vector, sections = "split")]
    fn wave(x: &mut [f64], y: &[f64], z: &[f64]) {
        x.par_iter_mut().enumerate().for_each(|(i, x)| *x = y[i] * z[i].sin());
    }
    #[differentiate(adjoint, vector)]
    fn f(x: &mut [f64], w: &mut [f64], y: &[f64]) {
        wave(x, y, y);
        wave(&mut w[1..], &x[1..], &x[..]);
    }
    for len in [LEN, 20_000] {
        let [mut x, mut w, y] = [0, 1, 2].map(|stream| values(len, stream));
        assert_decided(on_threads(4, || f::check(&mut x, &mut w, &y)));
    }
}

#[test]
fn split_two_names_for_one_array() {
    #[differentiate(adjoint, sections = "split")]
    fn f(x: &mut [f64], y: &[f64]) {
        let (left, right) = (&y[..y.len() - 1], &y[1..]);
        x.par_iter_mut().zip(left).zip(right).for_each(|((x, left), right)| *x = left * right.sin());
    }
    assert_decided(on_threads(4, || f::check(&mut values(20_000, 0), &values(20_000, 1))));
}

#[test]
fn prefetching_stays_within_short_arrays() {
    #[differentiate(prefetch = true)]
    fn f(x: &mut [f64], y: &[f64], picks: &[usize]) {
        x.par_iter_mut().enumerate().for_each(|(i, x)| *x *= y[i] * y[picks[i]]);
    }
    for len in [0, 1, LEN] {
        let picks: Vec<_> = (0..len).rev().collect();
        assert_decided(f::check(&mut values(len, 0), &values(len, 1), &picks));
    }
}
