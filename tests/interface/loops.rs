//! The ways to spell an elementwise loop.

use rayon::prelude::*;
use rayon_ad::differentiate;

use crate::support::{LEN, arrays, assert_close, assert_decided, narrowed, values};

#[test]
fn zips_with_slices_and_iterators() {
    #[differentiate]
    fn f(x: &mut [f64], y: &[f64], z: &[f64]) {
        x.par_iter_mut().zip(y).zip(z.par_iter()).for_each(|((x, &y), z)| *x = y * z.sin());
    }
    let [mut x, y, z] = arrays();
    assert_decided(f::check(&mut x, &y, &z));
}

#[test]
fn zip_nested_to_the_right_with_the_output_last() {
    #[differentiate]
    fn f(x: &mut [f64], y: &[f64], z: &[f64]) {
        y.par_iter().zip(z.into_par_iter().zip(x)).enumerate().for_each(|(i, (y, (z, x)))| *x = y / z + i as f64 * y);
    }
    let [mut x, y, z] = arrays();
    assert_decided(f::check(&mut x, &y, &z));
}

#[test]
fn tuple_of_slices() {
    #[differentiate]
    fn f(x: &mut [f64], y: &[f64], z: &[f64]) {
        (x, y, z).into_par_iter().for_each(|(x, y, z)| *x -= y * z);
    }
    let [mut x, y, z] = arrays();
    assert_decided(f::check(&mut x, &y, &z));
}

#[test]
fn sums_over_ranges() {
    #[differentiate]
    fn f(y: &[f64], z: &[f64]) -> f64 {
        let all: f64 = (0..y.len()).into_par_iter().map(|i| y[i] * z[i].cos()).sum();
        let inner = (1..=y.len() - 2).into_par_iter().map(|i| y[i] * y[i]).sum::<f64>();
        all * inner
    }
    let [y, z] = arrays();
    assert_decided(f::check(&y, &z));
}

#[test]
fn range_of_signed_integers_zipped_with_the_output() {
    #[differentiate]
    fn f(x: &mut [f64], a: f64) {
        (-3..1000_i32).into_par_iter().zip(x.par_iter_mut()).for_each(|(k, x)| *x = (a * f64::from(k)).sin());
    }
    assert_decided(f::check(&mut values(LEN, 0), 0.1));
}

#[test]
fn chained_maps_and_a_method_path() {
    #[differentiate]
    fn f(y: &[f64]) -> f64 {
        y.par_iter().copied().map(f64::ln).map(|l| (l, l * l)).map(|(l, square)| l.exp() * square).sum()
    }
    assert_decided(f::check(&values(LEN, 0)));
}

#[test]
fn sum_of_references() {
    #[differentiate]
    fn f(y: &[f64]) -> f64 {
        y.par_iter().sum::<f64>().powi(2)
    }
    let (value, gradient) = f::gradient(&[1.0, 2.0, 4.0]);
    assert_eq!((value, gradient), (49.0, vec![14.0; 3]));
}

#[test]
fn map_before_zip_and_for_each() {
    #[differentiate]
    fn f(x: &mut [f64], y: &[f64]) {
        y.par_iter().map(|y| y.exp()).zip(x.par_iter_mut()).for_each(|(e, x)| *x *= e);
    }
    let [mut x, y] = arrays();
    assert_decided(f::check(&mut x, &y));
}

#[test]
fn private_temporaries_are_reassigned_and_shadowed() {
    #[differentiate]
    fn f(x: &mut [f64], y: &[f64], z: &[f64]) {
        x.par_iter_mut().enumerate().for_each(|(i, x)| {
            let mut t = y[i];
            t = t.sin() * t;
            t *= t;
            let late = t + z[i];
            t /= late;
            t -= z[i] * t;
            let t = t.exp();
            *x = -t * late;
        });
    }
    let [mut x, y, z] = arrays();
    assert_decided(f::check(&mut x, &y, &z));
}

#[test]
fn captured_scalars_and_constants() {
    const GAIN: f64 = 1.5;
    static OFFSET: f64 = 0.25;
    #[differentiate]
    fn f(x: &mut [f64], y: &[f64], a: f64, b: &f64, n: usize) {
        const LOCAL: f64 = 2.0;
        let (scale, step) = (a * b.exp(), 1.0 / n as f64);
        x.par_iter_mut().zip(y).for_each(move |(x, y)| {
            *x = scale * (std::f64::consts::PI * y * step).sin() + GAIN * a * a + LOCAL * b - OFFSET;
        });
    }
    let [mut x, y] = arrays();
    assert_decided(f::check(&mut x, &y, 0.7, &0.3, 5));
}

#[test]
fn captured_scalar_changes_between_loops() {
    #[differentiate]
    fn f(x: &mut [f64], mut a: f64) -> f64 {
        x.par_iter_mut().for_each(|x| *x *= a);
        a = a.cos() * x.par_iter().map(|x| x * a).sum::<f64>() / 100.0;
        x.par_iter_mut().for_each(|x| *x = (*x * a).sin());
        a
    }
    assert_decided(f::check(&mut values(LEN, 0), 0.7));
}

#[test]
fn one_element_is_read_by_every_iteration() {
    #[differentiate]
    fn f(x: &mut [f64], y: &[f64]) {
        x.par_iter_mut().enumerate().for_each(|(i, x)| *x = y[i] * y[0] + y[y.len() - 1 - i].sin());
    }
    let [mut x, y] = arrays();
    assert_decided(f::check(&mut x, &y));
}

#[test]
fn casts_between_floats() {
    #[differentiate]
    fn f(x: &mut [f32], y: &[f64], z: &[f32], a: f32) -> f64 {
        x.par_iter_mut().enumerate().for_each(|(i, x)| *x = (y[i] * f64::from(z[i])).sin() as f32 * a);
        x.par_iter().map(|&x| x as f64 * a as f64).sum()
    }
    let (y, z, a) = ([0.5, 1.0], [0.25_f32, 2.0], 3.0);
    let (mut y_b, mut z_b, mut a_b) = ([0.0; 2], [0.0; 2], 0.0);
    f::adjoint(&mut [0.0; 2], &mut [0.0; 2], &y, &mut y_b, &z, &mut z_b, a, &mut a_b, 1.0);
    let (sin, cos) = ([0.125_f32.sin(), 2.0_f32.sin()], [0.125_f32.cos(), 2.0_f32.cos()]);
    let found = [y_b[0] as f32, y_b[1] as f32, z_b[0], z_b[1], a_b];
    let expected = [2.25 * cos[0], 18.0 * cos[1], 4.5 * cos[0], 9.0 * cos[1], 6.0 * (sin[0] + sin[1])];
    approx::assert_relative_eq!(found[..], expected[..], max_relative = 1e-5);
    let [x, y, z] = arrays();
    f::check(&mut narrowed(&x), &y, &narrowed(&z), a);
}

#[test]
fn in_place_updates() {
    #[differentiate]
    fn f(x: &mut [f64], y: &[f64]) {
        x.par_iter_mut().zip(y).for_each(|(x, y)| {
            *x *= *x;
            *x += y;
            let before = *x;
            *x = x.sin();
            *x /= y;
            *x -= before * *x;
        });
    }
    let [mut x, y] = arrays();
    assert_decided(f::check(&mut x, &y));
}

#[test]
fn several_outputs_that_feed_each_other() {
    #[differentiate]
    fn f(position: &mut [f64], velocity: &mut [f64], dt: f64) {
        position.par_iter_mut().zip(velocity.par_iter_mut()).for_each(|(p, v)| {
            *v -= dt * p.sin();
            *p += dt * *v;
            (*p, *v) = (*v * *p, *p);
        });
    }
    let [mut position, mut velocity] = arrays();
    assert_decided(f::check(&mut position, &mut velocity, 0.1));
}

#[test]
fn map_that_writes_and_sums() {
    #[differentiate]
    fn f(x: &mut [f64], y: &[f64]) -> f64 {
        x.par_iter_mut()
            .zip(y)
            .map(|(x, y)| {
                let change = *x * y.sin();
                *x += change;
                change * *x
            })
            .sum::<f64>()
            .sqrt()
    }
    let [mut x, y] = arrays();
    assert_decided(f::check(&mut x, &y));
}

#[test]
fn array_written_twice_passes_its_adjoint_to_the_last_writer_only() {
    #[differentiate(adjoint)]
    fn f(x: &mut [f64], y: &[f64], z: &[f64]) {
        x.par_iter_mut().zip(y).for_each(|(x, y)| *x = y * y);
        x.par_iter_mut().zip(z).for_each(|(x, z)| *x = 3.0 * z);
    }
    let (mut x_b, mut y_b, mut z_b) = ([1.0], [0.0], [0.0]);
    f::adjoint(&mut [0.0], &mut x_b, &[2.0], &mut y_b, &[5.0], &mut z_b);
    assert_eq!([x_b, y_b, z_b], [[0.0], [0.0], [3.0]]);
}

#[test]
fn zip_stops_at_the_shortest() {
    #[differentiate]
    fn f(x: &mut [f64], y: &[f64], z: &[f64]) {
        x.par_iter_mut().zip(y).zip(z).for_each(|((x, y), z)| *x = y * z.exp());
    }
    for [x, y, z] in [[LEN, 5, 70], [5, 70, LEN], [LEN, 70, 0]] {
        assert_decided(f::check(&mut values(x, 0), &values(y, 1), &values(z, 2)));
    }
}

#[test]
fn subslices_and_reversal() {
    #[differentiate]
    fn f(x: &mut [f64], y: &[f64]) {
        x[1..].par_iter_mut().zip(&y[..y.len() - 1]).zip(y.par_iter().rev()).for_each(|((x, a), b)| *x = a * b.sin());
    }
    let [mut x, y] = arrays();
    assert_decided(f::check(&mut x, &y));
}

#[test]
fn annotated_closure_parameters_and_splitting_hints() {
    #[differentiate]
    fn f(x: &mut [f64], y: &[f64]) {
        x.par_iter_mut().zip_eq(y).with_min_len(16).for_each(|(x, y): (&mut f64, &f64)| *x = y.tanh());
    }
    let [mut x, y] = arrays();
    assert_decided(f::check(&mut x, &y));
}

#[test]
fn output_overwritten_with_a_constant_has_no_derivative() {
    #[differentiate]
    fn f(x: &mut [f64]) {
        x.par_iter_mut().enumerate().for_each(|(i, x)| *x = i as f64);
    }
    let (mut x, mut x_d, mut x_b) = ([7.0; 2], [1.0; 2], [1.0; 2]);
    f::tangent(&mut x, &mut x_d);
    f::adjoint(&mut x, &mut x_b);
    assert_close(&[x, x_d, x_b].concat(), &[0.0, 1.0, 0.0, 0.0, 0.0, 0.0]);
}

#[test]
fn index_that_never_runs_is_never_checked() {
    #[differentiate]
    fn f(v: &[f64], none: &[f64], a: f64) -> f64 {
        let guarded: f64 = (0..10_usize).into_par_iter().map(|i| if i < v.len() { a * v[i] } else { a }).sum();
        guarded + none.par_iter().map(|x| x * v[7].sin()).sum::<f64>()
    }
    assert_eq!(f::gradient(&[1.0, 2.0], &[], 3.0), (33.0, (vec![3.0; 2], vec![], 11.0)));
}

#[test]
fn index_and_item_are_changed_inside_the_body() {
    #[differentiate]
    fn f(v: &[f64]) -> f64 {
        let terms = v[1..].par_iter().copied().enumerate().map(|(mut i, mut x)| {
            x *= v[i];
            i += 1;
            x * v[i].sin()
        });
        terms.sum()
    }
    assert_decided(f::check(&values(LEN, 0)));
}

#[test]
fn ranges_that_end_at_their_types_limits() {
    #[differentiate]
    fn f(a: f64) -> f64 {
        (i8::MIN..=i8::MAX).into_par_iter().map(|i| a * f64::from(i)).sum()
    }
    assert_eq!(f::gradient(2.0), (-256.0, -128.0));
}
