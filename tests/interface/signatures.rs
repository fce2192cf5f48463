//! The types that parameters and results may have, and the shadows that go with them.

use rayon::prelude::*;
use rayon_ad::differentiate;

use crate::support::assert_decided;

#[test]
fn floats_by_value_and_by_reference() {
    #[differentiate]
    fn f(a: f64, b: &f64, out: &mut f64) -> f64 {
        *out *= a * b;
        a + *out
    }
    let (mut out, mut out_d) = (5.0, 0.0);
    assert_eq!(f::tangent(2.0, 1.0, &3.0, &0.0, &mut out, &mut out_d), (32.0, 16.0));
    assert_eq!((out, out_d), (30.0, 15.0));
    assert_decided(f::check(2.0, &3.0, &mut 5.0));
}

#[test]
fn arrays() {
    #[differentiate]
    fn f(a: [f64; 2], b: &[f64; 2], points: &[[f64; 3]], out: &mut [f64; 2]) -> [f64; 2] {
        out[1] = points.par_iter().map(|p| p[0] * p[1] * p[2]).sum::<f64>() * a[0];
        [a[0] * b[1], a[1] * b[0] * out[0]]
    }
    assert_decided(f::check([1.0, 2.0], &[3.0, 4.0], &[[0.5, 0.6, 0.7], [0.8, 0.9, 1.1]], &mut [1.5, 2.5]));
}

#[test]
fn tuples_with_integers_among_the_floats() {
    #[differentiate]
    fn f(term: (f64, i32), pairs: &[(f64, f64)]) -> (f64, usize, (f64, bool)) {
        let dot: f64 = pairs.par_iter().map(|(a, b)| a * b).sum();
        (term.0.powi(term.1), pairs.len(), (dot * term.0, dot > 0.0))
    }
    assert_decided(f::check((1.5, 3), &[(1.0, 2.0), (3.0, 4.0)]));
}

#[test]
fn vectors() {
    #[differentiate]
    #[allow(clippy::ptr_arg)]
    fn f(mut owned: Vec<f64>, shared: &Vec<f64>, out: &mut Vec<f64>) -> Vec<f64> {
        owned.par_iter_mut().zip(shared).for_each(|(o, s)| *o *= s);
        out.par_iter_mut().enumerate().for_each(|(i, out)| *out += owned[i].sin());
        owned
    }
    assert_decided(f::check(vec![1.0, 2.0], &vec![3.0, 4.0], &mut vec![5.0, 6.0]));
}

#[test]
fn ragged_nested_vectors() {
    #[differentiate]
    fn f(rows: &[Vec<f64>], out: &mut [Vec<f64>]) {
        out.par_iter_mut().zip(rows).for_each(|(out, row)| out[0] = row.iter().map(|v| v * v).sum());
    }
    assert_decided(f::check(&[vec![1.0, 2.0], vec![], vec![3.0]], &mut [vec![1.0], vec![2.0, 3.0], vec![4.0]]));
}

#[test]
fn slices_of_slices() {
    #[differentiate]
    fn f(rows: &[&[f64]]) -> f64 {
        rows.par_iter().map(|row| row[0] * row[1]).sum()
    }
    assert_decided(f::check(&[&[1.0, 2.0], &[3.0, 4.0, 5.0]]));
}

#[test]
fn options() {
    #[differentiate]
    fn f(a: f64, scale: Option<f64>, weights: Option<&[f64]>) -> Option<f64> {
        let weights = weights?;
        Some(a * a * scale.unwrap_or(2.0) * weights[0])
    }
    assert_decided(f::check(3.0, Some(1.5), Some(&[0.5])));
    assert_decided(f::check(3.0, None, Some(&[0.5])));
    assert_decided(f::check(3.0, Some(1.5), None));
}

#[test]
fn result_with_a_string_error() {
    #[differentiate]
    fn f(a: f64) -> Result<f64, String> {
        if a < 0.0 {
            return Err(format!("{a} is negative"));
        }
        Ok(a.sqrt())
    }
    assert_eq!(f::tangent(-1.0, 1.0).0, Err("-1 is negative".to_owned()));
    assert_decided(f::check(4.0));
    assert_decided(f::check(-4.0));
}

#[test]
fn result_with_an_error_type_of_the_users() {
    #[derive(Debug, PartialEq)]
    struct Empty;
    #[differentiate]
    fn f(v: &[f64]) -> Result<f64, Empty> {
        let first = v.first().ok_or(Empty)?;
        Ok(first * first)
    }
    assert_eq!(f::tangent(&[], &[]).0, Err(Empty));
    assert_decided(f::check(&[3.0]));
}

#[test]
fn aliases_of_floats_and_arrays() {
    type Real = f32;
    type Point = [Real; 2];
    #[differentiate]
    fn f(points: &[Point], scale: Real) -> Real {
        points.par_iter().map(|p| (p[0] * scale).sin() * p[1]).sum()
    }
    assert_decided(f::check(&[[0.5, 1.0], [0.25, 2.0]], 1.5));
}

#[test]
fn alias_of_a_vector() {
    type Field = Vec<f64>;
    #[differentiate]
    fn f(out: &mut Field, field: &Field) {
        out.par_iter_mut().zip(field).for_each(|(out, v)| *out = v.sin() * v);
    }
    assert_decided(f::check(&mut vec![0.5, 1.0], &vec![0.25, 2.0]));
}

#[test]
fn alias_of_an_integer_may_be_passive() {
    type Count = usize;
    #[differentiate(passive(n))]
    fn f(a: f64, n: Count) -> f64 {
        a * n as f64
    }
    assert_eq!(f::gradient(2.0, 3), (6.0, 3.0));
}

#[test]
fn patterns_as_parameters() {
    #[differentiate]
    fn f((a, mut b): (f64, f64), [c, _]: [f64; 2], &d: &f64, _: f64, _unused: &[f64]) -> f64 {
        b *= a;
        b * c * d
    }
    let (value, gradient) = f::gradient((2.0, 3.0), [5.0, 6.0], &7.0, 8.0, &[9.0]);
    assert_eq!((value, gradient), (210.0, ((105.0, 70.0), [42.0, 0.0], 30.0, 0.0, vec![0.0])));
    assert_decided(f::check((2.0, 3.0), [5.0, 6.0], &7.0, 8.0, &[9.0]));
}

#[test]
fn const_generics_named_like_the_direction_count() {
    #[differentiate]
    fn f<const N: usize, const D: usize>(points: &[[f64; D]; N]) -> f64 {
        points.par_iter().map(|p| p[0] * p[D - 1] / N as f64).sum()
    }
    assert_eq!(f::gradient(&[[2.0, 3.0, 4.0]]), (8.0, [[4.0, 0.0, 2.0]]));
    assert_decided(f::check(&[[1.0, 2.0], [3.0, 4.0]]));
}

#[test]
fn lifetimes() {
    #[differentiate]
    fn f<'a, 'b: 'a>(x: &'a mut [f64], y: &'b [f64], label: &'static str) -> f64 {
        x[0] = y[0] * y[1] * label.len() as f64;
        x[0] * x[1]
    }
    assert_decided(f::check(&mut [1.0, 2.0], &[3.0, 4.0], "abc"));
}

#[test]
fn passive_parameters_of_the_users_types() {
    struct Grid {
        spacing: f64,
        weights: Vec<f64>,
    }
    impl Grid {
        fn position(&self, i: usize) -> f64 {
            self.spacing * i as f64
        }
    }
    #[derive(Clone, Copy)]
    enum Norm {
        Square,
        Power(f64),
    }
    #[differentiate(passive(grid, norm))]
    fn f(v: &[f64], grid: &Grid, norm: Norm) -> f64 {
        let total: f64 = v.par_iter().enumerate().map(|(i, v)| v * grid.weights[i] + grid.position(i) * v * v).sum();
        match norm {
            Norm::Square => total * total,
            Norm::Power(p) => total.powf(p) * grid.spacing,
        }
    }
    let grid = Grid { spacing: 0.5, weights: vec![1.0, 2.0] };
    assert_decided(f::check(&[3.0, 4.0], &grid, Norm::Square));
    assert_decided(f::check(&[3.0, 4.0], &grid, Norm::Power(1.5)));
}

#[test]
fn passive_parameter_that_cannot_be_cloned() {
    struct Token(f64);
    #[differentiate(passive(token))]
    fn f(a: f64, token: Token) -> f64 {
        a * token.0
    }
    assert_eq!(f::gradient(2.0, Token(3.0)), (6.0, 3.0));
}

#[test]
fn passive_generic_parameter() {
    #[differentiate(passive(weight))]
    fn f<W>(v: &[f64], weight: W) -> f64
    where
        W: Fn(usize) -> f64 + Sync,
    {
        v.par_iter().enumerate().map(|(i, v)| v * weight(i)).sum()
    }
    assert_eq!(f::gradient(&[1.0, 1.0], |i| i as f64 + 2.0), (5.0, vec![2.0, 3.0]));
}

#[test]
fn integers_flags_and_strings_need_no_shadow() {
    #[differentiate]
    fn f(v: &[f64], picks: &[usize], signs: Vec<bool>, name: &str, calls: &mut u32, limit: Option<u8>) -> f64 {
        *calls += 1;
        let scale = if signs[0] { name.len() as f64 } else { f64::from(limit.unwrap_or(1)) };
        picks.par_iter().map(|&pick| scale * v[pick]).sum()
    }
    let mut calls = 0;
    assert_eq!(f::gradient(&[1.0, 2.0], &[1, 1], vec![true], "abc", &mut calls, None), (12.0, vec![0.0, 6.0]));
    assert_eq!(calls, 1);
}

#[test]
fn function_without_inputs() {
    #[differentiate]
    fn f() -> f64 {
        2.0
    }
    assert_eq!(f::tangent(), (2.0, 0.0));
    assert_eq!(f::adjoint(1.0), 2.0);
}

#[test]
fn const_function_with_attributes() {
    /// Documented before the attribute.
    #[inline]
    #[differentiate]
    #[must_use]
    #[allow(non_snake_case)]
    const fn Square(X: f64) -> f64 {
        X * X
    }
    const NINE: f64 = Square(3.0);
    assert_eq!(Square::gradient(3.0), (NINE, 6.0));
}

#[test]
fn returned_reference_is_differentiated_in_the_caller() {
    #[differentiate]
    fn tail(v: &[f64]) -> &[f64] {
        &v[1..]
    }
    #[differentiate]
    fn f(v: &[f64]) -> f64 {
        tail(v)[0] * v[0]
    }
    assert_eq!(f::gradient(&[2.0, 3.0]), (6.0, vec![3.0, 2.0]));
}

#[test]
fn function_with_nothing_to_differentiate() {
    #[differentiate]
    fn double(n: usize) -> usize {
        2 * n
    }
    assert_eq!(double::tangent(2).0, 4);
}

#[test]
fn mutable_parameter_is_lent_twice_to_a_callee_that_only_reads() {
    #[differentiate]
    fn dot(a: &[f64], b: &[f64]) -> f64 {
        a.par_iter().zip(b).map(|(a, b)| a * b).sum()
    }
    #[differentiate]
    fn f(x: &mut [f64]) -> f64 {
        dot(x, x) * dot(&x[1..], x)
    }
    assert_decided(f::check(&mut [1.0, 2.0]));
}
