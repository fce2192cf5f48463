//! Functions that a `macro_rules!` writes.

use rayon::prelude::*;
use rayon_ad::differentiate;

use crate::support::{arrays, assert_decided, narrowed, on_threads};

#[test]
fn type_fragments() {
    macro_rules! scaled {
        ($name:ident, $t:ty, $slice:ty) => {
            #[differentiate]
            fn $name(x: &mut [$t], y: $slice, n: usize) -> $t {
                x.par_iter_mut().zip(y).for_each(|(x, y)| *x = <$t>::sin(*y) / n as $t);
                x.par_iter().sum::<$t>() + <$t>::EPSILON
            }
        };
    }
    scaled!(double, f64, &[f64]);
    scaled!(single, f32, &[f32]);
    let [mut x, y] = arrays();
    assert_decided(on_threads(1, || double::check(&mut x, &y, 3)));
    assert_decided(on_threads(1, || single::check(&mut narrowed(&x), &narrowed(&y), 3)));
}

#[test]
fn expression_fragments_keep_their_precedence() {
    macro_rules! formula {
        ($a:ident => $e:expr, $constant:expr) => {
            #[differentiate]
            fn f($a: f64) -> f64 {
                $e * $e - $e.powi(2) / 2.0 + -$e + $a * $constant
            }
        };
    }
    formula!(a => a + 1.0, 5.0 - 3.0);
    assert_eq!(f::gradient(2.0), (5.5, 4.0));
    assert_eq!(f(2.0), 5.5);
}

#[test]
fn block_and_closure_fragments() {
    macro_rules! total {
        ($(#[$options:meta])* $vis:vis fn $name:ident($v:ident, $scale:pat) $each:expr, $body:block) => {
            $(#[$options])*
            $vis fn $name($v: &[f64], $scale: f64) -> f64 {
                let first = $body;
                first * $v.par_iter().map($each).sum::<f64>()
            }
        };
    }
    total!(#[differentiate(adjoint)] pub(crate) fn f(v, scale) |e| e * e * scale, { let first = v[0]; first + scale });
    assert_eq!(f::gradient(&[1.0, 2.0], 3.0), (60.0, (vec![39.0, 48.0], 35.0)));
}

#[test]
fn whole_body_is_a_fragment() {
    macro_rules! function {
        ($name:ident($($parameter:ident: $t:ty),*) -> $result:ty $body:block) => {
            #[differentiate]
            fn $name($($parameter: $t),*) -> $result $body
        };
    }
    function!(f(x: &mut [f64], a: f64, n: i32) -> f64 {
        x.par_iter_mut().for_each(|x| *x *= a.powi(n));
        x[0]
    });
    assert_decided(f::check(&mut [1.0, 2.0], 1.5, 3));
}

#[test]
fn locals_of_the_macro_and_of_its_caller_share_a_name() {
    macro_rules! product {
        ($theirs:ident, $e:expr) => {
            #[differentiate]
            fn f(v: &[f64]) -> f64 {
                v.par_iter()
                    .map(|v| {
                        let $theirs = v * v;
                        let t = 10.0 * v;
                        t + $e
                    })
                    .sum()
            }
        };
    }
    product!(t, t * t);
    assert_eq!(f::gradient(&[2.0]), (36.0, vec![42.0]));
}

#[test]
fn parameters_of_the_macro_and_of_its_caller_share_a_name() {
    macro_rules! weighted {
        ($theirs:ident) => {
            #[differentiate]
            fn f(a: f64, $theirs: f64) -> f64 {
                a * a * $theirs
            }
        };
    }
    weighted!(a);
    assert_eq!(f::gradient(2.0, 5.0), (20.0, (20.0, 4.0)));
    assert_decided(f::check(2.0, 5.0));
}

#[test]
fn passive_and_differentiated_locals_share_a_name() {
    macro_rules! scaled {
        ($theirs:ident) => {
            #[differentiate]
            fn f(a: f64) -> f64 {
                let $theirs = a * a;
                let k = 3.0_f64;
                $theirs * k.powi(2)
            }
        };
    }
    scaled!(k);
    assert_eq!(f::gradient(2.0), (36.0, 36.0));
}

#[test]
fn each_repetition_has_its_own_local() {
    macro_rules! polynomial {
        (@ [$($done:tt)*] $a:ident [$($terms:ident)*]) => {
            #[differentiate]
            fn f($a: f64) -> f64 {
                $($done)*
                0.0 $(+ $terms)*
            }
        };
        (@ [$($done:tt)*] $a:ident [$($terms:ident)*] $power:literal $($rest:literal)*) => {
            polynomial!(@ [$($done)* let term = $a.powi($power);] $a [$($terms)* term] $($rest)*);
        };
    }
    polynomial!(@ [] a [] 1 2 3);
    assert_eq!(f::gradient(2.0), (14.0, 17.0));
}

#[test]
fn options_and_operators_are_fragments() {
    macro_rules! combine {
        ($name:ident, $fixed:ident, $free:ident, $directions:literal, $prefetch:expr, $operator:tt, $function:path) => {
            #[differentiate(passive($fixed), name = $name, directions = $directions, prefetch = $prefetch)]
            fn f($free: &[f64], $fixed: f64) -> f64 {
                $free.par_iter().map(|&v| $function(v) $operator $fixed).sum()
            }
        };
    }
    combine!(forms, k, v, "simd", true, /, f64::sqrt);
    assert_eq!(forms::gradient(&[4.0], 2.0), (f(&[4.0], 2.0), vec![0.125]));
}

#[test]
fn whole_function_is_a_fragment() {
    macro_rules! annotated {
        ($item:item) => {
            #[differentiate]
            $item
        };
    }
    annotated! {
        fn f(a: f64) -> f64 {
            a * a
        }
    }
    assert_eq!(f::gradient(3.0), (9.0, 6.0));
}
