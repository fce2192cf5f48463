//! Checkpointed loops, fixed-point loops and the `watch` option.

#![forbid(unsafe_code)]
#![deny(unused)]
#![allow(clippy::needless_range_loop)]

#[path = "../common/outcomes.rs"]
mod outcomes;
#[path = "../common/threads.rs"]
mod threads;

mod checkpoints;
mod fixed_points;
mod schedules;
mod study;
mod watch;

/// Values with no pattern that a wrong derivative could hide behind.
fn wavy(len: usize, offset: f64) -> Vec<f64> {
    (0..len).map(|i| offset + 0.3 * (1.7 * i as f64 + offset).sin()).collect()
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    let scale = expected.iter().fold(0.0_f64, |scale, float| scale.max(float.abs()));
    assert_eq!(found.len(), expected.len());
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance * scale), "{found:?}\n{expected:?}");
}
