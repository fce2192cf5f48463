//! The macro that turns functions of one slice into tests.

#[path = "../common/floats.rs"]
mod floats;
#[path = "../common/threads.rs"]
mod threads;

pub use floats::wave;
pub use threads::on_threads;

/// Long enough for every loop to be split among several tasks, and for a scan to have several blocks.
pub const LONG: usize = 9_001;

/// A sum in which every position has its own weight, so that it shows any change of order.
#[rayon_ad::differentiate]
pub fn weigh(values: &[f64]) -> f64 {
    values.iter().enumerate().map(|(k, value)| value * (k as f64 + 0.3).cos()).sum()
}

#[track_caller]
pub fn assert_close(a: f64, b: f64, tolerance: f64) {
    assert!((a - b).abs() <= tolerance * (1.0 + a.abs()), "{a} is not {b}");
}

/// Checks each function of `x` against finite differences at a short input. At inputs from empty to
/// long, its forms must have the function's value, agree with each other, and keep their bits on
/// any number of threads. A function that rayon lets vary is given one to compare with, after `==`.
macro_rules! programs {
    ($(fn $name:ident($x:ident) { $($body:tt)* } $(== $reference:expr;)?)*) => {
        $(
            #[rayon_ad::differentiate]
            fn $name($x: &[f64]) -> f64 { $($body)* }
        )*

        mod checks {
            use super::*;

            $(verified!($name $x $($reference)?);)*
        }
    };
}

macro_rules! verified {
    ($name:ident $x:ident) => {
        verified!($name $x super::$name($x));
    };
    ($name:ident $x:ident $reference:expr) => {
        #[test]
        fn $name() {
            use $crate::support::{LONG, assert_close, on_threads, wave};
            let reference = |$x: &[f64]| -> f64 { $reference };
            for len in [0, 1, 2, 23, LONG] {
                let (x, x_d) = (wave(len, 0.1), wave(len, 0.9));
                let forms = || {
                    let (x_dv, mut x_bv): (Vec<_>, _) = (x_d.iter().map(|&d| [d]).collect(), vec![[0.0]; len]);
                    $name::adjoint_vector(&x, &mut x_bv, [1.0]);
                    ($name::tangent(&x, &x_d), $name::gradient(&x), $name::tangent_vector(&x, &x_dv).1, x_bv)
                };
                let results = on_threads(1, forms);
                for threads in [2, 7] {
                    assert!(results == on_threads(threads, forms), "{threads} threads differ at length {len}");
                }
                let ((value, slope), (adjoint_value, gradient), [vector_slope], x_bv) = results;
                assert_close(reference(&x), value, 1e-9);
                assert_close(value, adjoint_value, 1e-9);
                assert_close(slope, vector_slope, 1e-9);
                assert_close(slope, gradient.iter().zip(&x_d).map(|(b, d)| b * d).sum(), 1e-9);
                gradient.iter().zip(x_bv).for_each(|(&b, [vector_b])| assert_close(b, vector_b, 1e-9));
                if len < LONG {
                    let moved = |step: f64| x.iter().zip(&x_d).map(|(x, d)| x + step * d).collect::<Vec<_>>();
                    assert_close(slope, (reference(&moved(1e-6)) - reference(&moved(-1e-6))) / 2e-6, 1e-6);
                }
            }
        }
    };
}
