//! The block kernels against `pxfm`'s correctly rounded functions, at every level.

use std::f64::consts::{FRAC_PI_2, LN_2, LOG2_E, LOG10_E};

use ad_runtime::rules;
use ad_runtime::scalar::Scalar;
use ad_runtime::simd::block;
use pxfm::{f_cos, f_cosh, f_exp, f_exp2, f_expm1, f_log, f_log1p, f_log2, f_log10, f_pow, f_sin, f_sinh, f_tanh};

use crate::support::*;

for_both_floats!(circular, exponentials, logarithms, hyperbolic, powers, special_powers);

/// How many arguments are drawn from each distribution.
const SAMPLES: usize = if cfg!(debug_assertions) { 500 } else { 100_000 };

fn circular<F: Scalar>() {
    check::<F>("sin", block::sin, |x| [f_sin(x), f_cos(x)], [2, 2]);
    check::<F>("cos", block::cos, |x| [f_cos(x), -f_sin(x)], [2, 2]);
}

fn exponentials<F: Scalar>() {
    check::<F>("exp", block::exp, |x| [f_exp(x); 2], [1, 1]);
    check::<F>("exp_m1", block::exp_m1, |x| [f_expm1(x), f_exp(x)], [2, 1]);
    // Like the rule, the reference overflows with the value.
    let slope = |x| F::from_f64(f_exp2(x)).into_f64() * LN_2;
    check::<F>("exp2", block::exp2, |x| [f_exp2(x), slope(x)], [1, 2]);
}

fn logarithms<F: Scalar>() {
    check::<F>("ln", block::ln, |x| [f_log(x), 1.0 / x], [1, 0]);
    check::<F>("ln_1p", block::ln_1p, |x| [f_log1p(x), 1.0 / (1.0 + x)], [1, 1]);
    check::<F>("log2", block::log2, |x| [f_log2(x), LOG2_E / x], [2, 1]);
    check::<F>("log10", block::log10, |x| [f_log10(x), LOG10_E / x], [2, 1]);
}

fn hyperbolic<F: Scalar>() {
    check::<F>("sinh", block::sinh, |x| [f_sinh(x), f_cosh(x)], [3, 2]);
    check::<F>("cosh", block::cosh, |x| [f_cosh(x), f_sinh(x)], [2, 3]);
    let slope = |x| f_cosh(x).recip() / f_cosh(x);
    check::<F>("tanh", block::tanh, |x| [f_tanh(x), slope(x)], [3, 6]);
}

fn powers<F: Scalar>() {
    let mut random = Random(2);
    let reach = F::max_value().ln().into_f64() * 1.2;
    let mut pairs = Vec::new();
    for _ in 0..SAMPLES {
        // Results of every size, from bases whose logarithm must be known to extra precision.
        for x in [random.any::<F>().abs(), random.uniform(0.5, 2.0), 1.0 + random.scaled(-20.0, -2.0)] {
            pairs.push((x, random.uniform(-reach, reach) / x.ln()));
        }
        pairs.push((random.uniform(0.0, 10.0), random.uniform(-10.0, 10.0)));
        pairs.push((random.uniform(-10.0, 0.0), random.uniform(-40.0, 40.0).round()));
    }
    let pairs: Vec<_> = pairs.into_iter().map(|(x, y)| (F::from_f64(x), F::from_f64(y))).collect();

    at_each_level(|level| {
        let mut worst = [0; 3];
        for (&(x, y), found) in pairs.iter().zip(apply_powf(&pairs)) {
            let (x, y) = (x.into_f64(), y.into_f64());
            let power = f_pow(x, y);
            let exact = [power, power / x * y, power * f_log(x)].map(F::from_f64);
            // The partials' references hold only while their factors are in range.
            let in_range = exact[0].is_normal() && F::from_f64(power / x).is_normal() && y != 0.0;
            for i in 0..if in_range { 3 } else { 1 } {
                let error = ulps(found[i], exact[i]);
                assert!(error <= [1, 4, 4][i], "{x:e}^{y:e} at {level:?}: {found:?}, not {exact:?}");
                worst[i] = worst[i].max(error);
            }
        }
        println!("powf {} {level:?}: {worst:?} ulp", std::any::type_name::<F>());
    });
}

fn special_powers<F: Scalar>() {
    let values = special_values::<F>();
    let pairs: Vec<_> = values.iter().flat_map(|&x| values.iter().map(move |&y| (x, y))).collect();
    at_each_level(|level| {
        for (&(x, y), found) in pairs.iter().zip(apply_powf(&pairs)) {
            let (value, [in_x, in_y]) = rules::powf(x, y);
            let bound = if value.is_normal() || value.is_subnormal() { 1 } else { 0 };
            let agrees = ulps(found[0], value) <= bound
                && (value.is_nan() || ulps(found[1], in_x) <= 4 && ulps(found[2], in_y) <= 4);
            assert!(agrees, "{x:e}^{y:e} at {level:?}: {found:?}, not {:?}", [value, in_x, in_y]);
        }
    });
}

/// Holds the value and the partial to `bounds`, and prints the largest errors seen.
fn check<F: Scalar>(name: &str, kernel: UnaryKernel<F>, reference: impl Fn(f64) -> [f64; 2], bounds: [u64; 2]) {
    let x = arguments::<F>();
    let exact: Vec<_> = x.iter().map(|x| reference(x.into_f64()).map(F::from_f64)).collect();
    at_each_level(|level| {
        let mut worst = [0; 2];
        for ((x, exact), found) in x.iter().zip(&exact).zip(apply(kernel, &x)) {
            for i in 0..if exact[0].is_nan() { 1 } else { 2 } {
                let error = ulps(found[i], exact[i]);
                let bound = if *x == F::ZERO || x.is_infinite() { 0 } else { bounds[i] };
                assert!(error <= bound, "{name}({x:e}) at {level:?}: {found:?}, not {exact:?}");
                worst[i] = worst[i].max(error);
            }
        }
        println!("{name} {} {level:?}: {worst:?} ulp", std::any::type_name::<F>());
    });
}

fn arguments<F: Scalar>() -> Vec<F> {
    let mut random = Random(1);
    let reach = F::max_value().log2().into_f64() * 1.2;
    let mut arguments = special_values::<F>();
    for _ in 0..SAMPLES {
        let drawn = [
            random.any::<F>(),
            random.uniform(-2.0, 2.0),
            random.uniform(-reach, reach),
            random.scaled(-12.0, 6.0),
            random.scaled(6.0, by_type::<F, _>(42.0, 19.0)),
            1.0 + random.scaled(-24.0, -1.0),
            // Next to the zeros of sine and cosine, where the reduction cancels.
            random.scaled(0.0, by_type::<F, _>(41.0, 18.0)).round() * FRAC_PI_2,
        ];
        arguments.extend(drawn.map(F::from_f64));
    }
    arguments
}
