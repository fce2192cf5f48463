//! A macro is written out only as rustc would, and no other is taken for it.

use rayon_ad::differentiate;

mod elsewhere {
    #[allow(unused_macros)]
    macro_rules! iproduct {
        ($a:expr, $b:expr) => { [($a, $b)].into_iter() };
    }
}

use itertools::iproduct;

#[differentiate]
fn namesake_out_of_scope(a: f64) -> f64 {
    iproduct!([a, 1.0], [a, 2.0]).count() as f64
}

fn gain(a: f64) -> f64 { 2.0 * a }

macro_rules! amplified {
    ($a:expr) => { $a * gain(1.0) };
}

#[differentiate]
fn variable_hides_what_it_calls(a: f64) -> f64 {
    let gain = |b: f64| a * b;
    amplified!(a) + gain(1.0)
}

macro_rules! by_kind {
    ($a:expr, $e:expr) => { $a };
    ($a:expr, $t:ty) => { $a * $a };
}

macro_rules! with_type {
    ($a:expr, $t:ty) => { by_kind!($a, $t) };
}

#[differentiate]
fn rule_depends_on_a_fragments_kind(a: f64) -> f64 {
    with_type!(a, f64)
}

#[differentiate]
fn condition_on_an_element(a: f64) -> f64 {
    vec![a, #[cfg(any())] a.sin()].iter().sum()
}

#[cfg(not(miri))]
macro_rules! vec {
    ($a:expr) => { [2.0 * $a] };
}

#[differentiate]
fn well_known_name_under_a_condition(a: f64) -> f64 {
    vec![a][0]
}

fn main() {}
