//! Calls between annotated functions.

#![allow(clippy::unnecessary_to_owned)]

use crate::programs::{X, Y};

mod algebra {
    use rayon_ad::differentiate;

    #[differentiate]
    pub fn dot(a: &[f64], b: &[f64]) -> f64 {
        a.iter().zip(b).map(|(a, b)| a * b).sum()
    }

    #[differentiate]
    pub fn axpy(a: f64, x: &[f64], y: &mut [f64]) {
        for i in 0..y.len() {
            y[i] += a * x[i];
        }
    }

    pub mod norms {
        #[rayon_ad::differentiate]
        pub fn euclidean(v: &[f64]) -> f64 {
            super::dot(v, v).sqrt()
        }
    }
}

use algebra::{axpy, dot, norms::euclidean as length};

programs!(
    #[check(&X, &Y)]
    fn across_modules(x: &[f64], y: &[f64]) -> f64 {
        crate::calls::algebra::dot(x, y) / (length(x) * algebra::norms::euclidean(&y[1..]))
    }

    #[check(&X)]
    fn aliased_and_passive_arguments(x: &[f64]) -> f64 {
        let weights = vec![0.5; 6];
        dot(x, x) * dot(&x[1..], &x[..5]) + dot(&weights, x) * dot(&weights, &Y) + dot(&[x[0], 2.0], &x.to_vec())
    }

    #[check(&mut X.clone(), &Y)]
    fn mutable_arguments(x: &mut [f64], y: &[f64]) -> f64 {
        let mut sum = vec![0.0; 6];
        axpy(2.0, &Y, &mut sum);
        for _ in 0..2 {
            axpy(x[0], y, &mut sum);
            axpy(0.1, &sum, x);
        }
        let (low, high) = x.split_at_mut(3);
        axpy(high[0], high, low);
        dot(&sum, x)
    }

    #[check(0.9, 11)]
    fn power_by_squaring(x: f64, n: u32) -> f64 {
        match n {
            0 => 1.0,
            _ if n.is_multiple_of(2) => power_by_squaring(x * x, n / 2),
            _ => x * power_by_squaring(x, n - 1),
        }
    }

    #[check(&X)]
    fn even_terms(x: &[f64]) -> f64 {
        if x.is_empty() { 1.0 } else { x[0] * odd_terms(&x[1..]) }
    }
    fn odd_terms(x: &[f64]) -> f64 {
        x.split_first().map_or(0.0, |(head, rest)| head.sin() + even_terms(rest))
    }

    #[check(&mut [0.7, -1.3, 2.1, 0.4])]
    fn recursion_in_place(x: &mut [f64]) {
        if x.len() < 2 {
            return;
        }
        let (low, high) = x.split_at_mut(x.len() / 2);
        recursion_in_place(low);
        recursion_in_place(high);
        for (a, b) in low.iter_mut().zip(high) {
            (*a, *b) = (*a * *b, *a - *b);
        }
    }

    fn larger<'a>(a: &'a f64, b: &'a f64) -> &'a f64 {
        if a > b { a } else { b }
    }
    fn row_mut(matrix: &mut [f64], i: usize) -> &mut [f64] {
        &mut matrix[2 * i..2 * i + 2]
    }
    #[check(&mut X.clone())]
    fn returned_references(x: &mut [f64]) -> f64 {
        let scale = larger(&x[0], &x[2]) * larger(&x[1], &0.5);
        row_mut(x, 1)[1] *= scale;
        let mut local = [1.0; 4];
        row_mut(&mut local, 1)[0] = x[3];
        local[2] * scale
    }

    fn statistics(x: &[f64]) -> (f64, Vec<f64>, usize) {
        let mean = x.iter().sum::<f64>() / x.len() as f64;
        (mean, x.iter().map(|v| v - mean).collect(), x.len() / 2)
    }
    #[check(&X)]
    fn returned_tuples(x: &[f64]) -> f64 {
        let (mean, mut deviations, middle) = statistics(x);
        deviations[middle] *= mean;
        deviations.push(statistics(&deviations).0);
        let mut total = 0.0;
        for i in 0..middle {
            total += deviations[i + middle] * deviations[i];
        }
        for deviation in &deviations {
            total += deviation.powi(2) * middle as f64;
        }
        total + deviations.iter().map(|d| d.abs()).fold(0.0, f64::max) + deviations[1..].len() as f64
    }

    fn append_square(to: &mut Vec<f64>, v: f64) {
        to.push(v * v);
    }
    fn consumed(mut v: Vec<f64>) -> Vec<f64> {
        v[0] *= v[1];
        v
    }
    #[check(&X)]
    fn callee_grows_a_vector(x: &[f64]) -> f64 {
        let mut all = vec![x[0]];
        for i in 0..6 {
            let v = x[i] * all[i].cos();
            append_square(&mut all, v);
        }
        consumed(all).iter().sum()
    }

    fn cross(a: [f64; 3], b: &[f64; 3]) -> [f64; 3] {
        [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
    }
    #[check(&[[0.7, -1.3, 2.1], [0.4, -0.6, 1.6]])]
    fn arrays_in_and_out(p: &[[f64; 3]]) -> f64 {
        let normal = cross(p[0], &p[1]);
        let [x, y, _] = cross(normal, &[0.0, 0.0, 1.0]);
        x * y + dot(&normal, &normal) + normal.map(|v| v * x)[1]
    }

    fn softplus(x: f64) -> f64 {
        x.exp().ln_1p()
    }
    #[check(&X)]
    fn function_as_an_argument_of_map(x: &[f64]) -> f64 {
        x.iter().copied().map(softplus).map(f64::ln).sum::<f64>() + x.chunks(2).map(length).sum::<f64>() + softplus(1.0)
    }

    #[options(passive(data, calls))]
    fn misfit(model: f64, data: &[f64], calls: &mut usize, label: &str) -> f64 {
        *calls += label.len();
        data.iter().map(|d| (model - d).powi(2)).sum()
    }
    #[check(0.7, &Y)]
    #[options(wrt(a))]
    fn callee_with_passive_parameters(a: f64, data: &[f64]) -> f64 {
        let mut calls = 0;
        misfit(a * a, data, &mut calls, "fit") * calls as f64
    }

    fn trace<const N: usize>(m: &[[f64; N]; N]) -> f64 {
        (0..N).map(|i| m[i][i] * m[i][N - 1 - i]).sum()
    }
    #[check(&X)]
    fn const_generic_callee(x: &[f64]) -> f64 {
        trace(&[[x[0], x[1]], [x[2], 1.0]]) * trace::<1>(&[[x[3]]])
    }

    #[check(0.7)]
    fn nested_function(x: f64) -> f64 {
        #[rayon_ad::differentiate]
        fn cube(x: f64) -> f64 {
            x * x * x
        }
        fn factorial(n: u32) -> f64 {
            (1..=n).map(f64::from).product()
        }
        cube(x) / factorial(3)
    }

    fn accumulate(total: &mut f64, count: &mut u32, v: f64) {
        *total += v * v;
        *count += 1;
    }
    #[check(&X)]
    fn scalar_outputs(x: &[f64]) -> f64 {
        let (mut total, mut count) = (0.0, 0);
        accumulate(&mut total, &mut count, 1.0);
        for &v in x {
            accumulate(&mut total, &mut count, v);
        }
        total / f64::from(count)
    }

    fn is_inside(v: f64) -> bool {
        v.abs() < 1.0
    }
    fn cell_of(v: f64) -> usize {
        v.abs() as usize
    }
    #[check(&X)]
    fn callees_with_passive_results(x: &[f64]) -> f64 {
        let mut total = 0.0;
        for &v in x {
            if is_inside(v) || !is_inside(v * 0.5) {
                total += v * x[cell_of(v) + 1] * Y[cell_of(v)];
            }
        }
        total
    }

    fn first_square(x: &[f64], scratch: &mut [f64]) -> f64 {
        scratch[0] *= x[0];
        scratch[0] * x[0]
    }
    #[check(&X)]
    fn temporary_scratch(x: &[f64]) -> f64 {
        first_square(x, &mut vec![1.0; x.len()]) * first_square(x, &mut [2.0])
    }
);
