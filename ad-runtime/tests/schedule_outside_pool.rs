//! Callers outside the pool. These tests set the size of the global pool, so they have a process of
//! their own.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Barrier, Mutex, Once};
use std::time::Duration;
use std::{hint, thread};

use ad_runtime::schedule::{Chunks, Cost};

fn use_two_threads() {
    static BUILD: Once = Once::new();
    BUILD.call_once(|| rayon::ThreadPoolBuilder::new().num_threads(2).build_global().unwrap());
}

#[test]
fn the_caller_counts_as_one_of_the_threads() {
    use_two_threads();
    let threads = Chunks::new(64, Cost::Unknown).map(|_| {
        thread::sleep(Duration::from_micros(200));
        thread::current().id()
    });
    assert!(HashSet::<_>::from_iter(threads).len() <= 2);
}

#[test]
fn helpers_of_alternating_callers_do_not_pile_up_on_a_stack() {
    const CALLERS: usize = 4;
    use_two_threads();
    let stack_addresses = Mutex::new([Vec::new(), Vec::new()]);
    let task = |_| {
        let local = 0_u8;
        if let Some(worker) = rayon::current_thread_index() {
            stack_addresses.lock().unwrap()[worker].push(hint::black_box(&raw const local).addr());
        }
        thread::sleep(Duration::from_micros(100));
    };
    let (step, callers) = (Barrier::new(CALLERS), AtomicUsize::new(0));
    let take_turns = || {
        let caller = callers.fetch_add(1, Relaxed);
        for turn in 0..1_000 {
            if turn % CALLERS == caller {
                Chunks::new(2, Cost::Unknown).run(&task);
            }
            step.wait();
        }
    };
    thread::scope(|scope| (0..CALLERS).for_each(|_| drop(scope.spawn(take_turns))));
    for addresses in stack_addresses.into_inner().unwrap() {
        let depths = HashSet::<_>::from_iter(addresses).len();
        assert!(depths <= 8, "a worker ran chunks at {depths} depths");
    }
}
