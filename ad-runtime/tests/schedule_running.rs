//! Running chunks: coverage, concurrency, nesting and panics.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;
use std::{hint, thread};

use ad_runtime::schedule::{Chunks, Cost};
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

fn pool(threads: usize) -> ThreadPool {
    let builder = ThreadPoolBuilder::new().num_threads(threads);
    builder.thread_name(|_| "installed".into()).build().unwrap()
}

/// Runs `check` outside any pool, then inside pools of several sizes.
fn in_every_pool(check: impl Fn() + Sync) {
    check();
    for threads in [1, 2, 7] {
        pool(threads).install(&check);
    }
}

fn check_coverage(iterations: usize, cost: Cost, body: impl Fn(usize) + Sync) {
    let visits: Vec<_> = (0..iterations).map(|_| AtomicUsize::new(0)).collect();
    let chunks = Chunks::new(iterations, cost);
    chunks.run(&|chunk| {
        for iteration in chunks.range(chunk) {
            body(iteration);
            visits[iteration].fetch_add(1, Relaxed);
        }
    });
    let once_each = visits.iter().all(|visits| visits.load(Relaxed) == 1);
    assert!(once_each, "{iterations} at {cost:?}");
}

/// A barrier for one use that fails instead of hanging.
struct Rendezvous {
    missing: Mutex<usize>,
    arrival: Condvar,
}

impl Rendezvous {
    fn of(threads: usize) -> Self {
        Self { missing: Mutex::new(threads), arrival: Condvar::new() }
    }

    fn meet(&self) {
        let mut missing = self.missing.lock().unwrap();
        *missing -= 1;
        self.arrival.notify_all();
        let limit = Duration::from_secs(60);
        let waited = self.arrival.wait_timeout_while(missing, limit, |missing| *missing > 0);
        assert!(!waited.unwrap().1.timed_out(), "a thread never came");
    }
}

fn check_concurrent(threads: usize) {
    let all = Rendezvous::of(threads);
    Chunks::new(threads, Cost::Unknown).run(&|_| all.meet());
}

#[test]
fn every_iteration_runs_once() {
    in_every_pool(|| {
        for iterations in (0..140).chain([1_000, 4_097, 33_333, 300_001]) {
            for cost in [Cost::Nanos(0.3), Cost::Nanos(100.0), Cost::Unknown] {
                check_coverage(iterations, cost, |_| {});
            }
        }
    });
}

#[test]
fn results_come_in_chunk_order() {
    in_every_pool(|| {
        for count in [0, 1, 2, 7, 64] {
            let results = Chunks::new(count, Cost::Unknown).map(Box::new);
            assert!(results.into_iter().map(|chunk| *chunk).eq(0..count));
        }
    });
}

#[test]
fn few_unknown_iterations_use_every_thread() {
    for threads in [2, 7] {
        pool(threads).install(|| {
            // The pauses catch helpers as they linger, leave and sleep.
            for pause in 0..200 {
                check_concurrent(threads);
                (0..pause * 20).for_each(|_| hint::spin_loop());
            }
        });
    }
}

#[test]
fn a_caller_outside_the_pool_gets_help() {
    check_concurrent(rayon::current_num_threads().min(2));
}

#[test]
fn chunks_stay_in_the_installed_pool() {
    pool(3).install(|| {
        let all = Rendezvous::of(3);
        Chunks::new(3, Cost::Unknown).run(&|_| {
            all.meet();
            assert_eq!(thread::current().name(), Some("installed"));
        });
    });
}

#[test]
fn the_caller_does_not_wait_for_a_busy_pool() {
    let (started, finished) = (Rendezvous::of(2), Rendezvous::of(2));
    let caller = || {
        started.meet();
        (0..100).for_each(|_| check_coverage(64, Cost::Unknown, |_| {}));
        finished.meet();
    };
    pool(2).join(caller, || (started.meet(), finished.meet()));
}

#[test]
fn loops_nest_with_each_other_and_with_rayon() {
    in_every_pool(|| {
        check_coverage(9, Cost::Unknown, |_| {
            (0..5).into_par_iter().for_each(|_| {
                check_coverage(4, Cost::Unknown, |_| check_coverage(70, Cost::Unknown, |_| {}));
            });
        });
    });
}

#[test]
fn a_nested_loop_uses_the_threads_that_have_finished() {
    for slow_chunk in [0, 1] {
        pool(4).install(|| {
            let both = Rendezvous::of(2);
            Chunks::new(2, Cost::Unknown).run(&|chunk| {
                both.meet();
                if chunk == slow_chunk {
                    check_concurrent(4);
                }
            });
        });
    }
}

#[test]
fn a_panic_keeps_its_payload_and_drops_the_results() {
    in_every_pool(|| {
        for failing in [0_usize, 20, 63] {
            let result = Arc::new(());
            let outcome = panic::catch_unwind(|| {
                Chunks::new(64, Cost::Unknown).map(|chunk| {
                    if chunk == failing {
                        panic::resume_unwind(Box::new(chunk));
                    }
                    Arc::clone(&result)
                })
            });
            assert_eq!(outcome.unwrap_err().downcast_ref(), Some(&failing));
            assert_eq!(Arc::strong_count(&result), 1);
            check_coverage(1_000, Cost::Unknown, |_| {});
        }
    });
}

#[test]
fn a_panic_waits_for_running_chunks() {
    for failing in [0, 1] {
        let (both, finished) = (Rendezvous::of(2), AtomicUsize::new(0));
        let task = |chunk| {
            both.meet();
            assert_ne!(chunk, failing);
            thread::sleep(Duration::from_millis(20));
            finished.fetch_add(1, Relaxed);
        };
        pool(2).install(|| {
            let run = AssertUnwindSafe(|| Chunks::new(2, Cost::Unknown).run(&task));
            assert!(panic::catch_unwind(run).is_err());
            assert_eq!(finished.load(Relaxed), 1);
        });
    }
}

#[test]
fn a_panic_stops_further_chunks() {
    let (both, helper_left) = (Rendezvous::of(2), Arc::new(Rendezvous::of(2)));
    let started = AtomicUsize::new(0);
    let task = |chunk| {
        if started.fetch_add(1, Relaxed) >= 2 {
            return;
        }
        both.meet();
        if chunk == 0 {
            return helper_left.meet();
        }
        // The pool's only free thread is this one, after it has dealt with the panic.
        let helper_left = Arc::clone(&helper_left);
        rayon::spawn(move || helper_left.meet());
        panic!("the helper's first chunk fails");
    };
    let run = AssertUnwindSafe(|| pool(2).install(|| Chunks::new(64, Cost::Unknown).run(&task)));
    assert!(panic::catch_unwind(run).is_err());
    assert_eq!(started.load(Relaxed), 2);
}

/// Loops of every kind, back to back, some nested and some failing.
fn run_random_loops(mut seed: u64) {
    let mut below = |bound: u64| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        ((seed >> 33) % bound) as usize
    };
    for _ in 0..1_000 {
        let cost = [Cost::Unknown, Cost::Nanos(50.0), Cost::Nanos(5e3)][below(3)];
        let (iterations, nested, failing) = (below(200), below(400), below(2_000));
        let outcome = panic::catch_unwind(|| {
            check_coverage(iterations, cost, |iteration| {
                if iteration == nested {
                    rayon::join(|| check_coverage(9, cost, |_| {}), thread::yield_now);
                }
                if iteration == failing {
                    panic::resume_unwind(Box::new(failing));
                }
            });
        });
        let payload = outcome.err().map(|payload| *payload.downcast().unwrap());
        assert_eq!(payload, (failing < iterations).then_some(failing));
    }
}

#[test]
fn random_loops_from_several_callers() {
    let pools = [pool(2), pool(7)];
    thread::scope(|scope| {
        for seed in 0..2 {
            scope.spawn(move || run_random_loops(seed));
            for pool in &pools {
                scope.spawn(move || pool.install(|| run_random_loops(seed + 2)));
            }
        }
    });
}
