//! Un-annotated functions with effects, which every form must call as often as the function does.

use std::sync::atomic::{AtomicUsize, Ordering};

static CALLS: AtomicUsize = AtomicUsize::new(0);

/// Its result does not depend on the order of calls, so rayon loops may use it.
pub fn counted(key: usize) -> f64 {
    CALLS.fetch_add(1, Ordering::Relaxed);
    0.317 + 0.173 * (key % 5) as f64
}

pub fn draw(state: &mut usize) -> f64 {
    *state = (*state * 37 + 11) % 101;
    counted(*state)
}

/// The number of calls since it was last asked.
pub fn take_calls() -> usize {
    CALLS.swap(0, Ordering::Relaxed)
}
