//! Each pass, switched off by itself, changes the code and leaves the results as they were.

use rayon::prelude::*;
use rayon_ad::differentiate;

use crate::support::{Forms, compare};

/// For each pass, a test of the function with and without it.
macro_rules! switched {
    ($($pass:ident: |$x:ident| $body:block)*) => {$(
        #[test]
        fn $pass() {
            #[differentiate(without($pass), source)]
            fn without($x: &[f64]) -> f64 $body

            // The name is as long as the other, so that the sources differ only by the pass.
            #[differentiate(source)]
            fn running($x: &[f64]) -> f64 $body

            assert_ne!(without::SOURCE.len(), running::SOURCE.len(), "the pass has done nothing");
            let forms = Forms {
                function: without,
                gradient: without::gradient,
                tangent: without::tangent,
                adjoint_vector: without::adjoint_vector,
                plain_gradient: running::gradient,
            };
            [9, 300, 20_000].into_iter().for_each(|len| compare(&forms, len));
        }
    )*};
}

switched! {
    fusion: |x| { x.par_iter().map(|v| (v * x[0]).sin() * v).sum() }
    recomputation: |x| { x.par_iter().map(|v| (v - 0.5) * (v + x[0])).sum::<f64>().powi(2) }
    windows: |x| { (0..x.len()).into_par_iter().map(|i| x[i] * x[i].cos()).sum() }
    lanes: |x| { x.par_iter().map(|&v| (0..x.len() % 7).fold(v, |state, _| state * (0.1 * state).exp())).sum() }
    kernels: |x| { (1..x.len()).into_par_iter().map(|i| if x[i] > 0.0 { x[i] * x[i - 1] } else { x[i] / 3.0 }).sum() }
    reductions: |x| { x.par_chunks(30).map(|row| row.iter().map(|v| v * x[1]).sum::<f64>().powi(2)).sum() }
    gathers: |x| { (1..x.len() - 1).into_par_iter().map(|i| (x[i - 1] - 2.0 * x[i] * x[i + 1]).powi(2)).sum() }
    reuse: |x| { x.chunks(30).map(|row| row.iter().fold(1.0, |state, v| (state * v).cos())).sum() }
}
