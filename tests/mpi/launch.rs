//! Running a test on several ranks.

use std::process::{Command, Output};

use rayon_ad::mpi::topology::SimpleCommunicator;
use rayon_ad::mpi::{self, traits::Communicator};

/// Set in the processes that `mpirun` starts.
const IS_RANK: &str = "RAYON_AD_TEST_IS_RANK";
const PASSED: &str = "this rank has passed";

/// Runs the current test under `mpirun`. A job that hangs is ended, with no message of ours.
fn launch(ranks: usize) -> (Output, String) {
    let test = std::thread::current().name().expect("a test's thread has its name").to_owned();
    // Jobs that share a folder make and remove it under each other.
    let folder = std::env::temp_dir().join(format!("rayon-ad-{}-{}", std::process::id(), test.replace(':', "-")));
    std::fs::create_dir_all(&folder).unwrap();
    let output = Command::new("mpirun")
        .env("TMPDIR", &folder)
        .args(["--oversubscribe", "--bind-to", "none", "--timeout", "120", "-n", &ranks.to_string()])
        .args(["--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "mpi_yield_when_idle", "1"])
        .arg(std::env::current_exe().unwrap())
        .args(["--exact", &test, "--nocapture"])
        .envs([(IS_RANK, "1"), ("OMPI_ALLOW_RUN_AS_ROOT", "1"), ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")])
        .output()
        .expect("these tests need Open MPI's `mpirun`");
    _ = std::fs::remove_dir_all(folder);
    let text = String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned();
    (output, text)
}

fn is_rank() -> bool {
    std::env::var_os(IS_RANK).is_some()
}

/// Runs `test` on the first rank, on the first two, and so on up to all of `ranks`.
pub fn on_up_to(ranks: usize, test: impl Fn(&SimpleCommunicator)) {
    on(ranks, |world| {
        for size in 1..world.size() {
            let color = if world.rank() < size {
                mpi::topology::Color::with_value(0)
            } else {
                mpi::topology::Color::undefined()
            };
            world.split_by_color(color).inspect(&test);
        }
        test(world);
    });
}

pub fn on(ranks: usize, test: impl Fn(&SimpleCommunicator)) {
    if is_rank() {
        test(&mpi::initialize().unwrap().world());
        return println!("{PASSED}");
    }
    let (output, text) = launch(ranks);
    assert!(output.status.success() && text.matches(PASSED).count() == ranks, "{text}");
}

/// Requires that `job` ends on two ranks with all of these `messages`.
pub fn job_ends_with(messages: &[&str], job: impl Fn()) {
    if is_rank() {
        return job();
    }
    let (output, text) = launch(2);
    assert!(!output.status.success() && text.contains("ends the job"), "{text}");
    messages.iter().for_each(|message| assert!(text.contains(message), "no {message:?} in\n{text}"));
}

pub fn ends_with(messages: &[&str], test: impl Fn(&SimpleCommunicator)) {
    job_ends_with(messages, || test(&mpi::initialize().unwrap().world()));
}

/// Floats that differ with the `stream`, and have no pattern that a wrong transpose could keep.
pub fn noise(stream: i32, len: usize) -> Vec<f64> {
    (0..len).map(|k| ((k * k + 3 * k) as f64 + 17.3 * f64::from(stream) + 0.5).sin()).collect()
}
