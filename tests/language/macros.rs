//! Asserting on, printing and logging differentiated values.

use std::fmt::Write;

use crate::programs::X;

macro_rules! bump {
    ($counter:ident) => {
        $counter += 1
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
    fn debugging(x: f64) -> f64 {
        let square = |t: f64| t * t;
        println!("{}", square(x));
        #[cfg(debug_assertions)]
        println!("{x}");
        if cfg!(test) { dbg!(square(x)) * x } else { x }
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
);
