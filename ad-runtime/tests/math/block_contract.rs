//! What the block kernels promise beside accuracy.

use ad_runtime::scalar::Scalar;
use ad_runtime::simd::block;

use crate::support::*;

for_both_floats!(exact_values, exact_powers, position_and_neighbours_do_not_matter);

fn exact_values<F: Scalar>() {
    let check = |kernel, x: f64, expected: [f64; 2]| {
        assert_eq!(apply::<F>(kernel, &[F::from_f64(x)]), [expected.map(F::from_f64)]);
    };
    let value = |kernel, x: f64| apply::<F>(kernel, &[F::from_f64(x)])[0][0].into_f64();
    at_each_level(|_| {
        check(block::exp, 0.0, [1.0, 1.0]);
        check(block::ln, 1.0, [0.0, 1.0]);
        check(block::ln_1p, -1.0, [f64::NEG_INFINITY, f64::INFINITY]);
        check(block::exp, -1e4, [0.0, 0.0]);
        check(block::exp_m1, -1e4, [-1.0, 0.0]);
        check(block::tanh, -1e4, [-1.0, 0.0]);
        for n in -149..128 {
            assert_eq!(value(block::exp2, n.into()), 2f64.powi(n));
            assert_eq!(value(block::log2, 2f64.powi(n)), n.into());
        }
        for n in 0..=by_type::<F, _>(22, 10) {
            assert_eq!(value(block::log10, 10f64.powi(n)), n.into());
        }
    });
}

fn exact_powers<F: Scalar>() {
    let mut random = Random(3);
    let mut cases = Vec::new();
    for _ in 0..500 {
        for x in [random.any::<F>(), random.uniform(-4.0, 4.0)] {
            cases.extend([[x, 1.0, x], [x, 0.0, 1.0], [1.0, x, 1.0]]);
        }
    }
    for base in (-16..=16).map(f64::from) {
        cases.extend((0..=6).map(|n| [base, n.into(), base.powi(n)]));
        cases.push([base * base, 0.5, base.abs()]);
    }
    cases.extend((-149..128).map(|n| [2.0, n.into(), 2f64.powi(n)]));

    let pairs: Vec<_> = cases.iter().map(|&[x, y, _]| (F::from_f64(x), F::from_f64(y))).collect();
    at_each_level(|level| {
        for ([x, y, power], [found, ..]) in cases.iter().zip(apply_powf(&pairs)) {
            assert_eq!(found, F::from_f64(*power), "{x}^{y} at {level:?}");
        }
    });
}

fn position_and_neighbours_do_not_matter<F: Scalar>() {
    // Ordinary arguments among those that take the slow paths.
    let mut random = Random(4);
    let special = special_values::<F>();
    let mut draw = || match random.uniform(0.0, 8.0) {
        ..1.0 => special[random.uniform(0.0, special.len() as f64) as usize],
        _ => F::from_f64(random.uniform(-1.0, 9.0)),
    };
    let pairs: Vec<(F, F)> = (0..131).map(|_| (draw(), draw())).collect();
    let x: Vec<F> = pairs.iter().map(|pair| pair.0).collect();
    let kernels: [UnaryKernel<F>; _] = [
        block::sin,
        block::cos,
        block::exp,
        block::exp2,
        block::exp_m1,
        block::ln,
        block::ln_1p,
        block::log2,
        block::log10,
        block::sinh,
        block::cosh,
        block::tanh,
    ];
    at_each_level(|_| {
        for kernel in kernels {
            check_windows(&x, |window| apply(kernel, window));
        }
        check_windows(&pairs, apply_powf);
    });
}

/// Compares the results of windows of many lengths with those of each element alone.
fn check_windows<F: Scalar, T, const N: usize>(inputs: &[T], kernel: impl Fn(&[T]) -> Vec<[F; N]>) {
    let alone: Vec<_> = inputs.chunks(1).flat_map(&kernel).collect();
    for len in [0, 2, 3, 4, 7, 8, 15, 16, 17, 31, 32, 33, 63, 64, 65, 128, inputs.len()] {
        let start = inputs.len() - len;
        let together = kernel(&inputs[start..]);
        for (&a, &b) in together.as_flattened().iter().zip(alone[start..].as_flattened()) {
            assert_eq!(ulps(a, b), 0, "{a:?} among {len} elements, {b:?} alone");
        }
    }
}

#[test]
#[should_panic = "differ in length"]
fn a_short_output_is_refused() {
    block::sin(&[0.0; 3], &mut [0.0; 3], &mut [0.0; 2]);
}

#[test]
#[should_panic = "differ in length"]
fn a_long_argument_is_refused() {
    block::powf_base(&[0.0; 3], &[0.0; 4], &mut [0.0; 3], &mut [0.0; 3]);
}
