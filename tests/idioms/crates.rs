//! Functions and macros of other crates.

use std::iter::{once, repeat};

use itertools::{Itertools, izip, multizip};
use rand::prelude::*;
use rand_distr::{LogNormal, Normal};
use rayon::prelude::*;
use rayon_ad::differentiate;

use crate::{X, Y};

#[test]
fn special_functions_have_two_derivatives() {
    #[differentiate(hessian)]
    fn mixture(x: &[f64]) -> f64 {
        let each = x.par_iter().map(|&x| {
            let waves = libm::j0(x) * libm::j1(x) + libm::y0(x * x) + libm::y1(x * x + 1.0);
            libm::erf(x) * libm::lgamma(x) + libm::erfc(x) * libm::tgamma(x) + waves + libm::log(libm::fabs(x))
        });
        each.sum()
    }
    mixture::check(&X);
}

#[test]
fn zips_and_imported_sources_are_loops() {
    #[differentiate(adjoint)]
    fn products(x: &[f64], y: &[f64]) -> f64 {
        let mut each = vec![0.0; x.len()];
        for (product, a, &b) in izip!(&mut each, x, y) {
            *product = a * b;
        }
        let padded = once(x[0]).chain(each).map(|value| value * value).collect_vec();
        multizip((&padded, repeat(y[0]))).map(|(a, b)| a * b).sum()
    }
    products::check(&X, &Y);
}

#[test]
fn a_normal_sample_moves_with_its_parameters() {
    #[differentiate(adjoint)]
    fn draws(mean: f64, deviation: f64) -> f64 {
        let normal = Normal::new(mean, deviation).unwrap();
        let each = (0..8).into_par_iter().map(|seed| {
            let mut rng = StdRng::seed_from_u64(seed);
            let skewed = LogNormal::new(mean, 0.5).unwrap().sample(&mut rng);
            normal.sample(&mut rng) * rng.sample(normal) + skewed
        });
        each.sum()
    }
    draws::check(0.1, 0.3);
}

#[test]
fn tuples_of_neighbours_and_of_pairs() {
    #[differentiate(adjoint)]
    fn chain(x: &[f64]) -> f64 {
        let mut total: f64 = x.iter().tuple_windows().map(|(a, b)| a * b).sum();
        for (k, (a, b, c)) in x.iter().filter(|x| **x > 0.0).map(|x| x.sin()).tuple_windows().enumerate() {
            total += a * b * c * k as f64;
        }
        total + x.iter().tuple_combinations().map(|(a, b)| (a - b).powi(-2)).sum::<f64>()
    }
    chain::check(&X);
}

#[test]
fn patterns_of_an_earlier_edition() {
    upstream::old_patterns::check(&(0.3, Y.to_vec()), &mut Some((0.2, 0.4)));
}

#[test]
fn special_functions_of_statrs_and_puruspe() {
    use statrs::function::{erf, gamma};

    #[differentiate(adjoint, hessian)]
    fn mixture(x: &[f64]) -> f64 {
        let (a, b) = (x[0], x[1]);
        let errors = erf::erf(a) * erf::erfc(b) + erf::erf_inv(b) * erf::erfc_inv(a);
        let others = puruspe::erf(b) * puruspe::erfc(a) + puruspe::inverf(b) / puruspe::inverfc(a);
        let gammas = gamma::gamma(a) * gamma::ln_gamma(b) + puruspe::gamma(b) * puruspe::ln_gamma(a);
        errors + others + gammas * gamma::digamma(a)
    }
    mixture::check(&Y[..2]);
}

#[test]
fn literals_are_replaced_as_in_the_function() {
    macro_rules! halved {
        ($x:expr) => {
            0.5 * $x
        };
    }

    #[differentiate(adjoint)]
    #[numeric_literals::replace_float_literals(T::from(literal).unwrap())]
    fn generic<T: num_traits::Float>(x: T) -> T {
        2.5 * x.powi(2)
    }

    #[differentiate(adjoint)]
    #[numeric_literals::replace_float_literals(2.0 * literal)]
    fn doubled(x: f64) -> f64 {
        halved!(3.0 * x)
    }
    assert_eq!(generic::gradient(2.0_f32), (10.0, 10.0));
    assert_eq!((doubled(2.0), doubled::gradient(2.0)), (6.0, (6.0, 3.0)));
}

#[test]
fn errors_have_context() {
    use anyhow::Context;

    #[differentiate(adjoint)]
    fn scaled(x: &[f64], at: usize) -> anyhow::Result<f64> {
        let largest = x.iter().copied().reduce(f64::max).context("no values")?;
        Ok(largest * x.get(at).with_context(|| format!("no value at {at}"))?)
    }
    scaled::check(&X, 1);
    assert_eq!(scaled::adjoint(&X, &mut [0.0; 6], 9, None).unwrap_err().to_string(), "no value at 9");
}
