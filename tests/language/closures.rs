//! Closures that are defined and called inside a function.

#![allow(clippy::redundant_closure_call)]

use crate::programs::{X, Y};

programs!(
    #[check(0.7, 1.3)]
    fn called_with_and_without_derivatives(x: f64, width: f64) -> f64 {
        let square = |t: f64| t * t;
        let gaussian = |t: f64| -> f64 { (-square(t / width)).exp() };
        square(3.0) * gaussian(x) + gaussian(0.5) + square(x)
    }

    #[check(&X, 2)]
    fn index_helpers(u: &[f64], columns: usize) -> f64 {
        let index = |i: usize, j: usize| i * columns + j;
        let at = |i, j| u[index(i, j)];
        let mut total = 0.0;
        for i in 1..3 {
            total += at(i, 0) * at(i - 1, 1) * u[index(i, 1)];
        }
        total
    }

    #[check(&X)]
    fn closure_changes_its_captures(x: &[f64]) -> (f64, Vec<f64>) {
        let (mut total, mut history) = (0.0, Vec::new());
        let mut record = |v: f64| {
            total += v * v;
            history.push(total);
        };
        record(1.0);
        for &v in x {
            record(v);
        }
        (total, history)
    }

    #[check(&X)]
    fn return_leaves_only_the_closure(x: &[f64]) -> f64 {
        let limited = |v: f64| {
            if v < 0.0 {
                return 0.1 * v;
            }
            v.sqrt()
        };
        let ratio = |i: usize| -> Option<f64> { Some(x.get(i + 1)? / x.get(i)?) };
        x.iter().copied().map(limited).sum::<f64>() * (0..9).filter_map(ratio).sum::<f64>()
    }

    #[check(&mut X.clone(), 0.3)]
    fn closure_takes_slices(x: &mut [f64], a: f64) -> f64 {
        let axpy = |to: &mut [f64], from: &[f64]| to.iter_mut().zip(from).for_each(|(to, from)| *to += a * from);
        let norm = |v: &[f64]| v.iter().map(|v| v * v).sum::<f64>().sqrt();
        let mut scratch = vec![1.0; 6];
        axpy(&mut scratch, x);
        axpy(x, &scratch);
        norm(x) * norm(&[1.0, 2.0])
    }

    #[check(0.7)]
    fn move_takes_a_copy(mut x: f64) -> f64 {
        let scaled = move |t: f64| t * x;
        x = x.sin();
        scaled(x) + (|| x * x)()
    }

    #[check(0.7)]
    fn closure_returns_a_closure(x: f64) -> f64 {
        let power = |n: i32| move |t: f64| (t * x).powi(n);
        let cube = power(3);
        cube(x) + power(2)(1.5)
    }

    #[check(&X, &Y)]
    fn closure_returns_tuples_and_references(x: &[f64], y: &[f64]) -> f64 {
        let polar = |(a, b): (&f64, &f64)| (a.hypot(*b), b.atan2(*a));
        let row = |i: usize| &x[2 * i..2 * i + 2];
        x.iter().zip(y).map(polar).map(|(r, angle)| r * angle).sum::<f64>() * row(1)[1]
    }

    #[check(&X)]
    fn closure_with_a_passive_random_state(x: &[f64]) -> f64 {
        let mut seed = 12345_u64;
        let mut uniform = || {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1);
            (seed >> 11) as f64 / (1u64 << 53) as f64
        };
        x.iter().map(|v| (v * uniform()).sin()).sum::<f64>() * uniform()
    }

    #[check(&X)]
    fn closure_orders_twice(x: &[f64]) -> f64 {
        let by_size = |a: &f64, b: &f64| a.abs().total_cmp(&b.abs());
        let mut sorted = x.to_vec();
        sorted.sort_by(by_size);
        sorted[1] * x.iter().copied().max_by(by_size).unwrap()
    }

    #[check(&X)]
    fn local_macro(x: &[f64]) -> f64 {
        macro_rules! square {
            ($value:expr) => {
                $value * $value
            };
        }
        x[0] * square!(3.0)
    }

    #[check(0.7)]
    fn move_closure_keeps_state_over_passive_calls(x: f64) -> f64 {
        let mut calls = 0.0;
        let mut weigh = move |t: f64| {
            calls += 1.0;
            t * calls
        };
        weigh(x) + weigh(2.0) + weigh(x * x)
    }

    #[check(&X)]
    fn move_closure_made_in_each_pass(x: &[f64]) -> f64 {
        let (mut a, mut total) = (0.5, 0.0);
        for &v in x {
            let mut step = move |t: f64| {
                a += t;
                a
            };
            total += step(v) * step(v) + a;
            a += 0.25;
        }
        total
    }

    #[check(&X)]
    fn move_closure_of_an_adaptor_keeps_state(x: &[f64]) -> f64 {
        let mut running = 0.0;
        let total: f64 = x
            .iter()
            .map(move |v| {
                running += v;
                running * running
            })
            .sum();
        total + running
    }

    #[check(0.7)]
    fn copied_closure_has_its_own_state(x: f64) -> f64 {
        let mut a = x;
        let mut first = move || {
            a *= 2.0;
            a
        };
        let mut second = first;
        first() * second()
    }

    #[check(&X)]
    fn move_closure_copied_into_an_adaptor(x: &[f64]) -> f64 {
        let mut n = 0.0;
        let weigh = move |v: &f64| {
            n += 1.0;
            v * n
        };
        x.iter().map(weigh).sum::<f64>() * x.iter().map(weigh).sum::<f64>()
    }

    #[check(0.7)]
    fn function_named_by_a_variable(x: f64) -> f64 {
        let activation = f64::tanh;
        activation(x) * activation(0.5)
    }
);
