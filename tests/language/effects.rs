//! Code with effects runs as often, and in the same order, as it does in the function.

use std::cell::RefCell;

use crate::programs::X;

/// The calls that a run has made.
#[derive(Default)]
pub struct Log(RefCell<Vec<&'static str>>);

impl Log {
    /// Each call returns another value, so that running one again also spoils the derivative.
    fn draw(&self, site: &'static str) -> f64 {
        self.0.borrow_mut().push(site);
        1.0 + 0.01 * self.0.borrow().len() as f64
    }
}

fn calls_of(run: impl FnOnce(&Log)) -> Vec<&'static str> {
    let log = Log::default();
    run(&log);
    log.0.into_inner()
}

programs!(
    #[options(passive(log))]
    fn callee(v: f64, log: &Log) -> f64 {
        v * v * log.draw("callee")
    }

    #[options(passive(log))]
    fn in_statements(x: &[f64], log: &Log) -> f64 {
        let mut total = log.draw("start");
        let _unused = x[0] * log.draw("unused");
        let mut i = 0;
        while i < 4 && log.draw("condition") > 0.0 {
            total *= x[log.draw("index") as usize + i] * log.draw("factor");
            if total > 0.0 || log.draw("short circuit") < 0.0 {
                total += callee(x[i], log);
            }
            i += 1;
        }
        assert!(total * log.draw("assertion") != 0.0, "{}", log.draw("message"));
        vec![total * log.draw("element"); 3][1]
    }

    #[options(passive(log))]
    fn in_iterators(x: &[f64], log: &Log) -> f64 {
        let noisy = |v: &f64| v * log.draw("map");
        let total: f64 = x.iter().map(noisy).skip(1).filter(|v| *v < log.draw("filter")).take(2).sum();
        let found = x.iter().map(noisy).find(|v| *v > 2.0).unwrap_or_else(|| log.draw("fallback"));
        total * found * x.iter().fold(log.draw("start"), |product, v| product * v * log.draw("fold"))
    }
);

macro_rules! same_calls_in_every_form {
    ($($test:ident: $module:ident::$function:ident,)*) => {$(
        #[test]
        fn $test() {
            use $module::$function as f;
            let expected = calls_of(|log| _ = f(&X, log));
            assert_eq!(calls_of(|log| _ = f::tangent(&X, &[1.0; 6], log)), expected);
            assert_eq!(calls_of(|log| _ = f::adjoint(&X, &mut [0.0; 6], log, 1.0)), expected);
            assert_eq!(calls_of(|log| _ = f::tangent_vector(&X, &[[1.0; 3]; 6], log)), expected);
            assert_eq!(calls_of(|log| _ = f::adjoint_vector(&X, &mut [[0.0; 3]; 6], log, [1.0; 3])), expected);
        }
    )*};
}

same_calls_in_every_form! {
    statements_with_analyses: analyses_on::in_statements,
    statements_without_analyses: analyses_off::in_statements,
    iterators_with_analyses: analyses_on::in_iterators,
    iterators_without_analyses: analyses_off::in_iterators,
}
