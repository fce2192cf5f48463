//! Asserting on, printing and logging differentiated values.

use std::collections::HashMap;
use std::fmt::Write;

use crate::programs::{X, Y};

macro_rules! bump {
    ($counter:ident) => {
        $counter += 1
    };
}

mod log {
    macro_rules! info {
        (target: $target:expr, $($message:tt)*) => { println!("{}: {}", $target, format_args!($($message)*)) };
        ($($message:tt)*) => { println!($($message)*) };
    }
    pub(super) use info;
}

macro_rules! debug {
    ($($field:ident = $value:expr),*; $message:literal) => {
        println!("{} {:?}", $message, [$((stringify!($field), $value)),*])
    };
}

macro_rules! ensure {
    ($condition:expr, $error:expr) => {
        if !$condition {
            return Err($error);
        }
    };
}

programs!(
    #[check(&X)]
    fn assertions(x: &[f64]) -> f64 {
        assert!(!x.is_empty() && x.iter().all(|v| v.is_finite()), "bad input {x:?}");
        assert_eq!(x.len() % 2, 0, "{} values, from {}", x.len(), x[0]);
        let total: f64 = x.iter().map(|v| v * v).sum();
        debug_assert!(total >= 0.0);
        assert_ne!(total, -1.0);
        if total.is_nan() {
            panic!("the total of {x:?} is {total}")
        }
        total
    }

    #[check(&mut X.clone())]
    fn printing(x: &mut [f64]) {
        let (width, precision) = (9, 2);
        for i in 1..x.len() {
            x[i] *= x[i - 1];
            let value = x[i];
            println!("{i}: {value:width$.precision$} {{{0:e}}} {next:.1$}", x[0], precision, next = value * 2.0);
        }
        print!("{x:?} {:?}", &x[1..]);
    }

    #[check(0.7)]
    fn text_is_passive(x: f64) -> Result<f64, std::fmt::Error> {
        let mut report = format!("{:.0}", x * x + 10.0);
        write!(report, " {x:.0}")?;
        writeln!(&mut report, " {:.0}", x.sin()).unwrap();
        Ok(x * x * report.len() as f64)
    }

    #[check(0.7)]
    fn logging(x: f64) -> f64 {
        let residual = x.sin();
        log::info!("residual {residual:.3} at {}", x);
        log::info!(target: "solver", "residual {residual}");
        debug!(residual = residual, square = x * x; "step");
        residual * x
    }

    #[check(0.7)]
    fn debugging(x: f64) -> f64 {
        let square = |t: f64| t * t;
        println!("{}", square(x));
        #[cfg(debug_assertions)]
        println!("{x}");
        if cfg!(test) { dbg!(square(x)) * x } else { x }
    }

    #[check(0.7, 2)]
    #[check(0.7, 0)]
    fn passive_macro_returns_early(x: f64, n: i32) -> Result<f64, &'static str> {
        let y = x.sin();
        ensure!(n > 0, "the power must be positive");
        Ok(y.powi(n))
    }

    #[check(0.7, 2)]
    #[check(0.7, 0)]
    fn passive_macro_returns_from_a_closure(x: f64, n: i32) -> f64 {
        let power = |t: f64| {
            ensure!(n > 0, ());
            Ok(t.powi(n))
        };
        power(x).unwrap_or(x)
    }

    #[check(&X)]
    fn argument_of_a_macro_changes_a_vector(x: &[f64]) -> f64 {
        let mut v = vec![x[0], x[1] * x[2], x[3]];
        assert!(v.pop().is_some());
        println!("{:?}", v.remove(0));
        v[0]
    }

    #[check(&X)]
    fn macro_changes_an_index(x: &[f64]) -> f64 {
        let (mut i, mut total) = (0, 1.0);
        for _ in 0..3 {
            total *= x[i + 1];
            bump!(i);
            total += x[i + 1] * x[i];
        }
        total
    }

    #[check(0.7)]
    fn store_inside_an_assertion(x: f64) -> f64 {
        let mut slot = None;
        assert!(slot.replace(x * x).is_none());
        slot.unwrap_or(0.0) + x
    }

    #[check(0.7)]
    fn closure_stores_inside_an_assertion(x: f64) -> f64 {
        let mut last = 0.0;
        let mut accept = |v: f64| {
            last += v;
            v > 0.0
        };
        assert!(accept(x));
        last * x
    }

    #[check(&X)]
    fn harmless_looks(x: &[f64]) -> f64 {
        let (names, limits) = (["a", "b"], HashMap::from([(1, 9.0)]));
        debug_assert!(x.iter().all(|v| limits.values().any(|l| v < l)), "{}", names.join(&x[0].to_string()));
        let mut sorted = x.to_vec();
        sorted.sort_by(|a, b| f64::total_cmp(a, b).then_with(|| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal)));
        match x.len() {
            n if x[0] < Y.iter().sum::<f64>() && limits.contains_key(&(n - 5)) => sorted[0],
            _ => 0.0,
        }
    }
);
