//! Choosing and limiting the instruction set.

use std::{panic, thread};

use ad_runtime::simd::{self, Level};

use crate::support::at_each_level;

#[test]
fn a_limit_holds_on_other_threads() {
    at_each_level(|level| assert_eq!(thread::spawn(Level::current).join().unwrap(), level));
}

#[test]
fn a_limit_above_the_machine_gives_its_best() {
    let _limit = simd::limit(Level::Avx512);
    assert_eq!(Level::available().last(), Some(&Level::current()));
}

#[test]
fn a_limit_can_be_set_after_its_last_holder_panicked() {
    let outcome = panic::catch_unwind(|| {
        let _limit = simd::limit(Level::Baseline);
        panic!("a failing test");
    });
    assert!(outcome.is_err());
    at_each_level(|level| assert_eq!(Level::current(), level));
}

#[test]
fn dispatch_does_not_change_rounding() {
    // A fused multiply-add would leave the product's rounding error.
    let factors: Vec<f64> = (1..100).map(|i| 1.0 / f64::from(i)).collect();
    at_each_level(|_| {
        let mut sums: Vec<f64> = factors.iter().map(|factor| -factor * factor).collect();
        let sums = simd::dispatch(
            #[inline(always)]
            || {
                for (sum, factor) in sums.iter_mut().zip(&factors) {
                    *sum += factor * factor;
                }
                sums
            },
        );
        assert_eq!(sums, [0.0; 99]);
    });
}
