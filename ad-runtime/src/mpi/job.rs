//! The life of the job: starting MPI, and ending every rank when one panics.
//!
//! Left alone, a panic would unwind into MPI's finaliser, which waits for ranks that are waiting for it. So the
//! finaliser is given a first step, which ends the job instead. A panic that is caught never gets there.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::fmt::Arguments;
use std::sync::Once;
use std::{panic, ptr, thread};

use mpi::environment::{Universe, threading_support};
use mpi::topology::SimpleCommunicator;
use mpi::traits::Communicator;
use mpi::{Threading, ffi};

use super::communicator::new_key;
use super::wire::ask;
use super::{Ranks, watch};

/// What Rust exits with after a panic.
const EXIT_CODE: c_int = 101;

/// Starts MPI for a program whose other threads do not call it, as rayon's do not. Returns `None` if it has been
/// started before.
///
/// The `mpi` crate's own functions do as well. With this one, ranks that all wait for each other are found from the
/// start, and not only after the first collective call that they all make.
pub fn initialize() -> Option<Universe> {
    let (universe, _) = mpi::initialize_with_threading(Threading::Funneled)?;
    watch::start(universe.world().__handle().link());
    Some(universe)
}

fn is_running() -> bool {
    mpi::is_initialized() && !mpi::is_finalized()
}

fn has_other_ranks() -> bool {
    is_running() && SimpleCommunicator::world().size() > 1
}

fn thread_may_call() -> bool {
    // SAFETY: MPI runs, and any thread may ask.
    ask(|flag| unsafe { ffi::MPI_Is_thread_main(flag) }) != 0 || threading_support() >= Threading::Serialized
}

/// Panics unless this thread may call MPI now.
pub(super) fn require_mpi() {
    assert!(is_running(), "MPI is not running: keep the result of `mpi::initialize()` until the last call");
    assert!(
        thread_may_call(),
        "only the thread that started MPI may communicate, and never inside a rayon loop or `join`: \
         collect what the loop computes, and make one call after it"
    );
    // A destructor may communicate, but the other ranks are not where this one is.
    end_if_panicking();
    guard_finaliser();
}

/// Ends every rank.
pub(super) fn end(why: Arguments<'_>) -> ! {
    let world = SimpleCommunicator::world();
    // One write, so that the ranks' lines do not mix.
    let line = format!("rank {} ends the job: {why}\n", world.rank());
    eprint!("{line}");
    world.abort(EXIT_CODE)
}

/// For a fault that leaves other ranks in the middle of an exchange, and so must not be caught.
pub(super) fn fail(why: Arguments<'_>) -> ! {
    if has_other_ranks() { end(why) } else { panic!("{why}") }
}

fn end_if_panicking() {
    if thread::panicking() && has_other_ranks() {
        end(format_args!("it has panicked"));
    }
}

static GUARD: Once = Once::new();

/// Gives MPI's finaliser its first step. It begins by freeing the attributes of `MPI_COMM_SELF`.
fn guard_finaliser() {
    extern "C" fn finish(_: ffi::MPI_Comm, _: c_int, _: *mut c_void, _: *mut c_void) -> c_int {
        end_if_panicking();
        watch::finish();
        0
    }
    // SAFETY: MPI runs, and nothing reads the attribute.
    GUARD.call_once(|| _ = unsafe { ffi::MPI_Comm_set_attr(ffi::RSMPI_COMM_SELF, new_key(finish), ptr::null_mut()) });
}

/// A rank may panic before it has made any call of ours. A thread that cannot guard the finaliser then ends the job.
extern "C" fn hook_early_panics() {
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        report(info);
        if is_running() && !GUARD.is_completed() {
            if thread_may_call() { guard_finaliser() } else { end_if_panicking() }
        }
    }));
}

/// Runs before `main`.
#[used]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
#[cfg_attr(not(any(target_vendor = "apple", windows)), unsafe(link_section = ".init_array"))]
static AT_START: extern "C" fn() = hook_early_panics;
