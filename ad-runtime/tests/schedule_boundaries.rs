//! Where loops are cut into chunks.

use std::ops::Range;

use ad_runtime::schedule::{Chunks, Cost};

fn ranges(iterations: usize, cost: Cost) -> Vec<Range<usize>> {
    let chunks = Chunks::new(iterations, cost);
    (0..chunks.count()).map(|chunk| chunks.range(chunk)).collect()
}

fn sizes() -> impl Iterator<Item = usize> {
    let around_powers = (9..usize::BITS).flat_map(|bit| {
        let power = 1_usize << bit;
        [power - 1, power, power + 1, power + power / 3]
    });
    (0..300).chain(around_powers).chain([usize::MAX])
}

#[test]
fn chunks_tile_the_loop() {
    let nanos = [0.0, 0.05, 1.0, 30.0, 1e9, -1.0, f32::INFINITY, f32::NAN];
    for cost in nanos.map(Cost::Nanos).into_iter().chain([Cost::Unknown]) {
        for iterations in sizes() {
            let ranges = ranges(iterations, cost);
            assert!(ranges.len() <= 256);
            let mut end = 0;
            for range in ranges {
                assert!(range.start == end && range.end > end, "{iterations} at {cost:?}");
                end = range.end;
            }
            assert_eq!(end, iterations);
        }
    }
}

#[test]
fn counts_follow_the_cost() {
    for (iterations, cost, count) in [
        (0, Cost::Nanos(1.0), 0),
        (0, Cost::Unknown, 0),
        (1_000, Cost::Nanos(1.0), 1),
        (20_000, Cost::Nanos(0.1), 1),
        (5_000, Cost::Nanos(1.0), 2),
        (1_000_000, Cost::Nanos(1.0), 32),
        (1_000_000_000, Cost::Nanos(1.0), 256),
        (3, Cost::Nanos(1e6), 3),
        (8, Cost::Unknown, 8),
        (10_000, Cost::Unknown, 64),
        (10_000_000, Cost::Unknown, 256),
    ] {
        assert_eq!(ranges(iterations, cost).len(), count, "{iterations} at {cost:?}");
    }
}

#[test]
fn long_chunks_start_at_whole_blocks() {
    for (cost, block) in [(Cost::Nanos(0.3), 128), (Cost::Nanos(20.0), 128), (Cost::Unknown, 32)] {
        for iterations in sizes() {
            let ranges = ranges(iterations, cost);
            if iterations >= block * ranges.len() {
                assert!(ranges.iter().all(|range| range.start % block == 0));
            }
        }
    }
}

#[test]
fn boundaries_do_not_depend_on_the_pool() {
    let all = || -> Vec<_> {
        let both = |size| [ranges(size, Cost::Nanos(2.0)), ranges(size, Cost::Unknown)];
        sizes().map(both).collect()
    };
    let expected = all();
    for threads in [1, 2, 7] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        assert!(pool.unwrap().install(all) == expected);
    }
}

#[test]
#[should_panic(expected = "no chunk 8 among 8")]
fn a_chunk_past_the_end_panics() {
    Chunks::new(8, Cost::Unknown).range(8);
}

#[test]
fn neighbours_never_run_together_in_a_staggered_loop() {
    let chunks = Chunks::new(100_000, Cost::Nanos(2.0)).staggered();
    let order = std::sync::Mutex::new(Vec::new());
    chunks.run(&|chunk| order.lock().unwrap().push(chunk % 2));
    let order = order.into_inner().unwrap();
    assert!(order.len() == 16 && order.is_sorted());
}
