//! How a gradient check or a panic ended, for several test crates.

use std::panic::{AssertUnwindSafe, catch_unwind};

use rayon_ad::check::Report;

/// `f::check` passes where it cannot tell, and a test must not.
///
/// Work stealing makes a parallel sum noisy, which hides a slope of exactly zero. Check such a
/// function on one thread.
#[track_caller]
pub fn assert_decided(report: Report) {
    assert!(report.undecided.is_empty(), "{:#?}", report.undecided);
}

#[track_caller]
pub fn panic_message<R>(work: impl FnOnce() -> R) -> String {
    let Err(payload) = catch_unwind(AssertUnwindSafe(work)) else { panic!("expected a panic") };
    match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(payload) => (*payload.downcast::<&str>().unwrap()).to_owned(),
    }
}
