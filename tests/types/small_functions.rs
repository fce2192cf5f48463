//! Free functions that are lowered in place of their calls.

use rayon::prelude::*;
use rayon_ad::{Differentiable, differentiate};

use crate::support::{X, assert_decided};

#[derive(Differentiable, Clone, Copy, Default, Debug, PartialEq)]
struct Vec2 {
    x: f64,
    y: f64,
}
const K: usize = 2;
const SCALE: f64 = 3.0;

#[differentiate]
fn scaled(x: f64) -> f64 {
    x * SCALE + K as f64
}

#[differentiate]
fn hides_a_constant<const K: usize>(x: f64) -> f64 {
    scaled(x) * K as f64
}

#[differentiate]
fn half(x: f32, n: u8) -> f32 {
    x / n as f32
}

#[differentiate]
fn add_to(out: &mut [f64], i: usize, v: f64) {
    out[i] += v;
}

#[differentiate]
fn bump(a: &mut f64, mut b: f64) -> f64 {
    b *= 2.0;
    *a += b;
    *a
}

#[differentiate]
fn first(v: &[f64]) -> &f64 {
    &v[0]
}

#[differentiate]
fn pair((a, b): (f64, f64), Vec2 { x, .. }: Vec2) -> (f64, usize) {
    (a * b * x, 3)
}

#[differentiate]
fn owned(mut v: Vec<f64>, k: f64) -> Vec<f64> {
    v.push(k);
    v
}

#[differentiate]
fn zeros(n: usize, k: f64) -> Vec<f64> {
    let mut v = Vec::with_capacity(n);
    for _ in 0..n {
        v.push(1.0);
    }
    if n > 5 {
        v[0] = k;
    }
    v
}

#[differentiate]
fn constant(_x: f64) -> f64 {
    2.0
}

#[differentiate]
fn at_least(x: f64, lo: f64) -> f64 {
    if x < lo {
        return lo;
    }
    x
}

#[differentiate]
fn cell(x: f64) -> usize {
    x.abs() as usize
}

#[differentiate]
fn is_positive(x: f64) -> bool {
    x > 0.0
}

#[differentiate]
fn scaled_by_first(a: [f64; 2]) -> [f64; 2] {
    a.map(|v| v * a[0])
}

#[differentiate]
fn sum(a: &[f64]) -> f64 {
    a.iter().sum()
}

#[differentiate]
fn squares(a: &[f64]) -> Vec<f64> {
    a.iter().map(|v| v * v).collect()
}

#[differentiate]
fn checked(x: f64) -> Result<f64, String> {
    if x > 9.0 {
        return Err("big".into());
    }
    Ok(x * x)
}

#[differentiate]
fn if_large(x: f64) -> Option<f64> {
    if x > 9.0 { Some(x) } else { None }
}

#[differentiate]
fn calls_them_all(x: &[f64]) -> f64 {
    let mut o = vec![0.0; 3];
    let mut a = 1.0;
    let b = x[1];
    add_to(&mut o, 1, x[0]);
    add_to(&mut o[1..], 0, x[2]);
    let r = bump(&mut a, b) + bump(&mut a, head(x)) + a + b;
    let (p, n) = pair((x[0], 2.0), Vec2 { x: x[3], y: 0.0 });
    let mut z = zeros(2, x[0]);
    z[1] *= x[4];
    let mut c = constant(x[0]);
    c *= x[5];
    let mut m = at_least(x[0], 0.0);
    m += at_least(x[1], x[3]);
    let fs = x.iter().copied().map(scaled).sum::<f64>();
    hides_a_constant::<5>(x[0])
        + 0.0 * half(x[0] as f32, 2) as f64
        + o[1] * r
        + first(&o[1..]) * p * n as f64
        + owned(o, x[1])[3]
        + z[1]
        + c * m
        + x[cell(x[2])]
        + if is_positive(x[0]) { scaled_by_first([x[0], 1.0])[0] } else { 0.0 }
        + sum(&squares(x)) * sum(&[x[0], x[1]])
        + checked(x[0]).unwrap()
        + if_large(x[1]).unwrap_or(x[2])
        + fs
}

#[differentiate]
fn head(x: &[f64]) -> f64 {
    x[0]
}

#[test]
fn each_kind_of_parameter_and_result() {
    assert_decided(calls_them_all::check(&X));
}

#[differentiate]
fn keeps(x: &[f64]) -> f64 {
    let mut a = x[0];
    let b = same(a);
    a *= 3.0;
    let mut c = same(b);
    c *= c;
    let v = Vec2 { x: a, y: c };
    let mut w = same_vector(v);
    w.x *= 2.0;
    a + b + c + v.x * w.x
}

#[differentiate]
fn same(x: f64) -> f64 {
    x
}

#[differentiate]
fn same_vector(v: Vec2) -> Vec2 {
    v
}

#[test]
fn a_result_is_not_its_argument() {
    assert_decided(keeps::check(&X));
}

#[differentiate]
fn fill(o: &mut [f64], x: &[f64]) {
    o.par_iter_mut().enumerate().for_each(|(i, o)| put(o, x, i));
}

#[differentiate]
fn put(o: &mut f64, x: &[f64], i: usize) {
    *o = *o * x[i] + x[(i + 1) % x.len()];
}

#[test]
fn a_callee_writes_in_a_parallel_loop() {
    assert_decided(fill::check(&mut X.clone(), &X));
}

#[differentiate(plans)]
fn typed_index(x: &[f64]) -> f64 {
    (0..x.len()).into_par_iter().map(|i: usize| head(&[x[i]]) * x[i]).sum()
}

#[test]
fn a_typed_index_is_still_known() {
    assert!(typed_index::PLANS.contains("`x`: own element"), "{}", typed_index::PLANS);
}
