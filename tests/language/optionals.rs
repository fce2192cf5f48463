//! `Option`, `Result` and `?`.

#![allow(clippy::or_then_unwrap, clippy::unnecessary_lazy_evaluations)]

use crate::programs::{X, Y};

programs!(
    #[check(Some(0.7), 1.3)]
    #[check(None, 1.3)]
    fn fallbacks(a: Option<f64>, b: f64) -> [f64; 7] {
        [
            a.unwrap_or(b * b),
            a.unwrap_or_default(),
            a.unwrap_or_else(|| b.sin()),
            a.map_or(b, |a| a * b),
            a.map_or_else(|| b.exp(), |a| a / b),
            a.or(Some(b)).unwrap(),
            a.or_else(|| Some(b * b)).expect("there is a fallback"),
        ]
    }

    #[check(Some(0.7), Some(1.3))]
    #[check(Some(-0.7), None)]
    fn combinators(a: Option<f64>, b: Option<f64>) -> [Option<f64>; 4] {
        let is_small = a.is_some_and(|a| a < 1.0) && b.is_none_or(|b| b < 2.0);
        [
            a.filter(|a| *a > 0.0).map(f64::sqrt),
            a.and_then(|a| b.map(|b| a * b)),
            a.zip(b).map(|(a, b)| a / b),
            is_small.then_some(a).flatten(),
        ]
    }

    #[check(&X)]
    fn option_as_state(x: &[f64]) -> f64 {
        let (mut previous, mut best, mut total) = (None, None::<f64>, 0.0);
        for &v in x {
            if let Some(before) = previous.replace(v) {
                total += before * v;
            }
            match best.as_mut() {
                Some(best) => *best = best.max(v),
                None => best = Some(v),
            }
        }
        total * best.take().unwrap() + previous.as_ref().cloned().unwrap() + best.unwrap_or(0.0)
    }

    #[check(&X)]
    fn option_filled_on_first_use(x: &[f64]) -> f64 {
        let (mut origin, mut total) = (None, 0.0);
        for &v in x {
            total += v * *origin.get_or_insert(v * v);
        }
        total
    }

    #[check(&X, Some(&Y))]
    #[check(&X, None)]
    fn optional_weights(x: &[f64], weights: Option<&[f64]>) -> f64 {
        (0..x.len()).map(|i| x[i] * weights.map_or(1.0, |w| w[i])).sum()
    }

    fn optional_output(x: &[f64], mut squares: Option<&mut [f64]>) -> f64 {
        for i in 0..x.len() {
            if let Some(squares) = squares.as_deref_mut() {
                squares[i] = x[i] * x[i];
            }
        }
        x[0] * x[1]
    }
    #[check(&X, &mut [0.0; 6])]
    fn output_is_given_or_not(x: &[f64], squares: &mut [f64]) -> f64 {
        optional_output(x, Some(squares)) * optional_output(x, None)
    }

    #[check(&Some(X.to_vec()))]
    fn borrowed_payloads(x: &Option<Vec<f64>>) -> f64 {
        let first = if let Some(x) = x { x[0] } else { 0.0 };
        first * x.as_ref().map(|x| x[1]).unwrap() * x.clone().unwrap()[2]
    }

    #[check(&X, 1)]
    #[check(&X, 5)]
    fn question_mark_on_options(x: &[f64], at: usize) -> Option<f64> {
        let before = x.get(at.checked_sub(1)?)?;
        Some(before * x.get(at + 1)?)
    }

    fn checked_root(v: f64) -> Result<f64, String> {
        if v < 0.0 {
            return Err(format!("{v} is negative"));
        }
        Ok(v.sqrt())
    }
    #[check(&mut X.clone())]
    #[check(&mut Y.clone())]
    fn question_mark_in_a_loop(x: &mut [f64]) -> Result<(), Box<dyn std::error::Error>> {
        let scale: f64 = "1.5".parse()?;
        for v in x {
            *v = scale * checked_root(*v)?;
        }
        Ok(())
    }

    fn checked_log(v: f64) -> Result<f64, String> {
        if v > 0.0 { Ok(v.ln_1p()) } else { Err(format!("{v} is not positive")) }
    }
    #[check(0.7)]
    #[check(-0.7)]
    fn result_methods(x: f64) -> [f64; 6] {
        [
            checked_log(x).unwrap_or(x),
            checked_log(x).map(|r| r * x).unwrap_or_else(|error| error.len().min(1) as f64),
            checked_log(x).and_then(checked_log).ok().unwrap_or_default(),
            checked_log(x).or_else(|_| checked_log(-x)).unwrap(),
            checked_log(x).map_err(|error| error.len()).map_or_else(|_| x * x, f64::exp),
            match checked_log(x) {
                Ok(root) if root > 0.1 => root,
                Ok(_) => 0.0,
                Err(_) => -x,
            },
        ]
    }

    #[check(&X)]
    fn options_into_results(x: &[f64]) -> Result<f64, String> {
        let first = x.first().ok_or("empty")?;
        let large = x.iter().find(|v| **v > 2.0).ok_or_else(|| format!("nothing after {first} is large"))?;
        Ok(first * large)
    }

    fn root(v: f64) -> Result<f64, u8> {
        if v > 0.0 { Ok(v.sqrt()) } else { Err(1) }
    }
    #[check(&X)]
    fn results_of_references_and_results(x: &[f64]) -> f64 {
        let cell: Result<&f64, u8> = Ok(&x[0]);
        let nested: Result<Result<f64, u8>, u8> = Ok(root(x[2]));
        let scale = if root(x[0]).is_ok_and(|r| r < 1.0) { 2.0 } else { 1.0 };
        scale * cell.copied().unwrap() * nested.flatten().map_or(0.0, |r| r * r)
    }

    #[check(&Some(X.to_vec()), 0.7)]
    fn option_as_a_cache(x: &Option<Vec<f64>>, a: f64) -> f64 {
        let mut cache = None;
        *cache.get_or_insert_with(|| a * a) *= x.as_deref().unwrap_or(&[1.0, 2.0])[1];
        cache.unwrap()
    }
);
