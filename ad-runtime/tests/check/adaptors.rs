//! The `check` functions that `#[differentiate]` emits, over forms with the signatures it emits.

#![allow(non_camel_case_types, clippy::ptr_arg)]

use std::borrow::BorrowMut;

use ad_runtime::check::{Check, Report, copy, in_out, input};

/// Lends a scalar shadow to a vector form as one lane.
fn lane<F>(shadow: &mut [F]) -> &mut [[F; 1]] {
    shadow.as_chunks_mut().0
}

fn wave(x: &mut [f64], y: &[f64], z: &[f64]) {
    for i in 0..x.len() {
        x[i] = y[i] * z[i].sin();
    }
}

struct wave {}

impl wave {
    #[inline]
    #[track_caller]
    fn check(x: &mut [f64], y: &[f64], z: &[f64]) -> Report {
        Check::new((in_out("x", &*x), (input("y", y), (input("z", z), ()))), |(x, (y, (z, ())))| wave(x, y, z))
            .tangent(|(x, (y, (z, ()))), (x_d, (y_d, (z_d, ())))| Self::tangent(x, x_d, y, y_d, z, z_d))
            .adjoint(|(x, (y, (z, ()))), (x_b, (y_b, (z_b, ()))), _| Self::adjoint(x, x_b, y, y_b, z, z_b))
            .tangent_vector(|(x, (y, (z, ()))), (x_d, (y_d, (z_d, ())))| Self::tangent_vector(x, x_d, y, y_d, z, z_d))
            .adjoint_vector(|(x, (y, (z, ()))), (x_b, (y_b, (z_b, ()))), _| {
                Self::adjoint_vector(x, x_b, y, y_b, z, z_b)
            })
            .assert()
    }

    fn tangent(x: &mut [f64], x_d: &mut [f64], y: &[f64], y_d: &[f64], z: &[f64], z_d: &[f64]) {
        Self::tangent_vector(x, lane(x_d), y, y_d.as_chunks().0, z, z_d.as_chunks().0);
    }

    fn adjoint(x: &mut [f64], x_b: &mut [f64], y: &[f64], y_b: &mut [f64], z: &[f64], z_b: &mut [f64]) {
        Self::adjoint_vector(x, lane(x_b), y, lane(y_b), z, lane(z_b));
    }

    fn tangent_vector<const N: usize>(
        x: &mut [f64],
        x_d: &mut [[f64; N]],
        y: &[f64],
        y_d: &[[f64; N]],
        z: &[f64],
        z_d: &[[f64; N]],
    ) {
        for i in 0..x.len() {
            x_d[i] = std::array::from_fn(|k| y_d[i][k] * z[i].sin() + y[i] * z[i].cos() * z_d[i][k]);
        }
        wave(x, y, z);
    }

    fn adjoint_vector<const N: usize>(
        x: &mut [f64],
        x_b: &mut [[f64; N]],
        y: &[f64],
        y_b: &mut [[f64; N]],
        z: &[f64],
        z_b: &mut [[f64; N]],
    ) {
        for i in 0..x.len() {
            for k in 0..N {
                let seed = std::mem::take(&mut x_b[i][k]);
                y_b[i][k] += seed * z[i].sin();
                z_b[i][k] += seed * y[i] * z[i].cos();
            }
        }
        wave(x, y, z);
    }
}

fn f(a: f64, n: usize, p: &[[f64; 3]]) -> f64 {
    a * p[..n].iter().map(|p| p[0] * p[2]).sum::<f64>()
}

struct f {}

impl f {
    #[inline]
    #[track_caller]
    fn check(a: f64, n: usize, p: &[[f64; 3]]) -> Report
    where
        for<'check> usize: Clone,
    {
        Check::new((input("a", &a), (input("p", p), ())), |(a, (p, ()))| f(copy(a), Clone::clone(&n), p))
            .tangent(|(a, (p, ())), (a_d, (p_d, ()))| {
                Self::tangent(copy(a), Clone::clone(a_d), Clone::clone(&n), p, p_d)
            })
            .adjoint(|(a, (p, ())), (a_b, (p_b, ())), value_b| {
                Self::adjoint(copy(a), a_b, Clone::clone(&n), p, p_b, value_b)
            })
            .assert()
    }

    fn tangent(a: f64, a_d: f64, n: usize, p: &[[f64; 3]], p_d: &[[f64; 3]]) -> (f64, f64) {
        let terms = (0..n).map(|i| p_d[i][0] * p[i][2] + p[i][0] * p_d[i][2]);
        (f(a, n, p), f(a_d, n, p) + a * terms.sum::<f64>())
    }

    fn adjoint(a: f64, a_b: &mut f64, n: usize, p: &[[f64; 3]], p_b: &mut [[f64; 3]], value_b: f64) -> f64 {
        *a_b += f(value_b, n, p);
        for i in 0..n {
            p_b[i][0] += value_b * a * p[i][2];
            p_b[i][2] += value_b * a * p[i][0];
        }
        f(a, n, p)
    }
}

fn g(v: Vec<f32>, s: &mut f64) -> Vec<f32> {
    *s *= *s;
    v.into_iter().map(|v| v * *s as f32).collect()
}

struct g {}

impl g {
    #[inline]
    #[track_caller]
    fn check(v: Vec<f32>, s: &mut f64) -> Report {
        Check::new((input("v", &v), (in_out("s", &*s), ())), |(v, (s, ()))| g(copy(v), s))
            .tangent(|(v, (s, ())), (v_d, (s_d, ()))| Self::tangent(copy(v), Clone::clone(v_d), s, s_d))
            .adjoint(|(v, (s, ())), (v_b, (s_b, ())), value_b| Self::adjoint(copy(v), v_b, s, s_b, value_b))
            .assert()
    }

    fn tangent(v: Vec<f32>, v_d: Vec<f32>, s: &mut f64, s_d: &mut f64) -> (Vec<f32>, Vec<f32>) {
        *s_d *= 2.0 * *s;
        let terms = (0..v.len()).map(|i| v_d[i] * (*s * *s) as f32 + v[i] * *s_d as f32);
        let value_d = terms.collect();
        (g(v, s), value_d)
    }

    fn adjoint(v: Vec<f32>, v_b: &mut Vec<f32>, s: &mut f64, s_b: &mut f64, value_b: Vec<f32>) -> Vec<f32> {
        for i in 0..v.len() {
            v_b[i] += value_b[i] * (*s * *s) as f32;
            *s_b += f64::from(value_b[i] * v[i]);
        }
        *s_b *= 2.0 * *s;
        g(v, s)
    }
}

struct Log(#[expect(dead_code)] std::fs::File);

/// A passive parameter that cannot be cloned must not stop the function from compiling. With a
/// higher-ranked bound it is an error only where `check` is called.
#[expect(dead_code)]
fn check_that_cannot_be_called(a: f64, log: &mut Log, counts: &mut [usize]) -> Report
where
    for<'check> Log: ToOwned<Owned: BorrowMut<Log>>,
    for<'check> [usize]: ToOwned<Owned: BorrowMut<[usize]>>,
{
    fn logged(a: f64, _: &mut Log, _: &mut [usize]) -> f64 {
        a
    }
    Check::new((input("a", &a), ()), |(a, ())| {
        logged(
            copy(a),
            BorrowMut::borrow_mut(&mut ToOwned::to_owned(&*log)),
            BorrowMut::borrow_mut(&mut ToOwned::to_owned(&*counts)),
        )
    })
    .assert()
}

#[test]
fn slices_and_no_result() {
    let mut x = [7.0, 8.0, 9.0];
    let report = wave::check(&mut x, &[1e-8, 0.0, 1e6], &[0.3, -2.0, 0.0]);
    assert_eq!(report, Report::default());
    assert_eq!(x, [7.0, 8.0, 9.0], "the caller's argument is untouched");
}

#[test]
fn long_slices() {
    let y = crate::support::scattered(5_000);
    let z: Vec<f64> = y.iter().rev().map(|y| 6.0 * y - 3.0).collect();
    assert_eq!(wave::check(&mut [0.0; 5_000], &y, &z), Report::default());
}

#[test]
fn empty_slices() {
    assert_eq!(wave::check(&mut [], &[], &[]), Report::default());
}

#[test]
fn a_passive_parameter_and_arrays() {
    let p = [[1.0, 2.0, 3.0], [-0.5, 0.0, 0.25], [4.0, 5.0, 6.0]];
    assert_eq!(f::check(1.5, 2, &p), Report::default());
}

#[test]
fn a_vec_by_value_and_mixed_floats() {
    assert_eq!(g::check(vec![0.1, -3.0, 0.0], &mut 1.7), Report::default());
}
