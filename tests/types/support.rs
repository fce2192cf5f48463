//! Inputs and assertions that every topic uses.

#[path = "../common/floats.rs"]
mod floats;
#[path = "../common/outcomes.rs"]
mod outcomes;
#[path = "../common/threads.rs"]
mod threads;

pub use floats::{assert_close, wave};
pub use outcomes::{assert_decided, panic_message};

/// Distinct values of both signs, away from the kinks and ties that the programs have.
pub const X: [f64; 6] = [0.7, -1.3, 2.1, 0.4, -0.6, 1.6];

/// The floats that `work` gives, which must have the same bits on any number of threads.
#[track_caller]
pub fn same_on_any_threads(work: impl Fn() -> Vec<f64> + Sync) -> Vec<f64> {
    let on = |count| threads::on_threads(count, &work);
    let [one, others @ ..] = [1, 2, 7].map(on);
    for other in others {
        assert!(floats::bits(&one) == floats::bits(&other));
    }
    one
}
