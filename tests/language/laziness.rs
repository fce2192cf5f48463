//! Iterators make an item only when it is asked for, and make it once.

use crate::programs::X;

programs!(
    #[check(&X)]
    fn reversed_filter_runs_backwards(x: &[f64]) -> f64 {
        let mut seen = 0.0;
        x.iter()
            .filter(|v| **v > 0.0)
            .map(|v| {
                seen += 1.0;
                v * seen
            })
            .rev()
            .sum()
    }

    #[check(&X)]
    fn mutable_iterator_stays_lazy(x: &[f64]) -> f64 {
        let mut tested = 0.0;
        let mut positive = x.iter().filter(|v| {
            tested += 1.0;
            **v > 0.0
        });
        let first = *positive.next().unwrap();
        first * tested
    }

    #[check(0.7)]
    fn endless_filter_in_a_variable(x: f64) -> f64 {
        let mut terms = (1..).filter(|k| k % 2 == 1).map(|k| x.powi(k));
        terms.next().unwrap() + terms.next().unwrap()
    }

    #[check(&X)]
    fn zip_with_an_endless_filter(x: &[f64]) -> f64 {
        x.iter().filter(|v| **v > 0.0).zip((1..).filter(|k| k % 2 == 1)).map(|(v, k)| v.powi(k)).sum()
    }

    #[check(&X)]
    fn skipped_items_still_have_effects(x: &[f64]) -> f64 {
        let mut state = 0.0;
        let a: f64 = x
            .iter()
            .map(|v| {
                state += v;
                state
            })
            .skip(2)
            .step_by(2)
            .sum();
        a * state
    }

    #[check(&X)]
    fn skipped_items_call_a_local_closure(x: &[f64]) -> f64 {
        let mut state = 0.0;
        let mut add = |v: f64| {
            state += v;
            state
        };
        let a: f64 = x.iter().copied().map(&mut add).skip(2).sum();
        a * state
    }

    #[check(&X)]
    fn keys_are_computed_once(x: &[f64]) -> f64 {
        let mut calls = 0;
        let best = x
            .iter()
            .min_by_key(|_| {
                calls += 1;
                (calls - 3) * (calls - 3)
            })
            .unwrap();
        best * f64::from(calls)
    }

    #[check(&X)]
    fn chained_scan_and_flat_map(x: &[f64]) -> f64 {
        (0..2)
            .flat_map(|k| {
                x[k..].iter().scan(1.0, |s, v| {
                    *s *= v;
                    Some(*s)
                })
            })
            .chain(x.iter().filter(|v| **v < 0.0).copied())
            .enumerate()
            .map(|(i, v)| v * i as f64)
            .sum()
    }

    #[check(&X)]
    fn passive_iterator_is_shared_by_two_loops(x: &[f64]) -> f64 {
        let (mut indices, mut total) = (0..6usize, 0.0);
        for i in indices.by_ref().take(2) {
            total += x[i];
        }
        for i in indices {
            total *= x[i];
        }
        total
    }

    #[check(&X)]
    fn passive_slice_iterator_is_shared_by_two_zips(x: &[f64]) -> f64 {
        let weights = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
        let mut w = weights.iter();
        let a: f64 = x[..2].iter().zip(&mut w).map(|(x, w)| x * w).sum();
        let b: f64 = x[2..3].iter().zip(w.by_ref()).map(|(x, w)| x * w).sum();
        a * b * w.next().unwrap()
    }

    #[check(&X)]
    fn drain_dropped_and_partly_used(x: &[f64]) -> f64 {
        let mut v = x.to_vec();
        v.drain(..1);
        let first = v.drain(1..3).next().unwrap();
        first * v[1] + v[0]
    }

    #[check(&X)]
    fn two_filters_are_zipped(x: &[f64]) -> f64 {
        x.iter().filter(|v| **v > 0.0).zip(x.iter().filter(|v| **v < 0.0)).map(|(a, b)| a * b).sum()
    }

    #[check(&X)]
    fn iterator_outlives_its_block(x: &[f64]) -> f64 {
        let it = {
            let mut s = 1.0;
            x.iter().map(move |v| {
                s *= v;
                s
            })
        };
        let mut t = 0.0;
        for v in it {
            t += v;
        }
        t
    }

    #[check(&X)]
    fn flat_map_with_state(x: &[f64]) -> f64 {
        (0..2)
            .flat_map(|k| {
                let mut s = 1.0;
                x[k..].iter().map(move |v| {
                    s *= v;
                    s
                })
            })
            .sum()
    }
);
