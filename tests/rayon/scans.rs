//! `rayon_ad::scan`, alone and differentiated. rayon's traits are not in scope, since it needs none.

use rayon_ad::scan::{self, exclusive_scan, inclusive_scan, pack, scatter_add};

use crate::support::{on_threads, wave, weigh};

/// The composition of two maps `t -> a * t + b`, which is not commutative.
#[rayon_ad::differentiate]
fn compose(first: (f64, f64), second: (f64, f64)) -> (f64, f64) {
    (first.0 * second.0, first.1 * second.0 + second.1)
}

mod own {
    #[rayon_ad::differentiate]
    pub fn pack(values: &[f64], scale: f64) -> f64 {
        values.iter().map(|value| value * scale).sum()
    }

    #[rayon_ad::differentiate]
    pub fn scatter_add(a: f64, b: f64, c: f64) -> f64 {
        a * b - c
    }

    #[rayon_ad::differentiate]
    pub fn caller(x: &[f64]) -> f64 {
        let total = pack(x, 2.0);
        scatter_add(total, total, total)
    }
}

programs! {
    fn running_sum(x) { weigh(&inclusive_scan(x, |a, b| a + b)) }

    fn running_max(x) { weigh(&rayon_ad::scan::exclusive_scan(x, -2.0, f64::max)) }

    fn recurrence(x) {
        let maps: Vec<_> = x.iter().map(|v| (0.9 * v.cos(), v * v)).collect();
        scan::inclusive_scan(&maps, compose).iter().map(|map| map.1.sin()).sum()
    }

    fn only_the_start_varies(x) {
        let steps = vec![0.25; x.len()];
        let add = |a: f64, b: f64| a + b;
        weigh(&exclusive_scan(&steps, weigh(x), add))
    }

    fn only_the_operator_varies(x) {
        let (steps, c) = (vec![0.001; x.len()], 0.01 * weigh(x).sin());
        weigh(&inclusive_scan(&steps, |a, b| a + b + c * a * b))
    }

    fn scan_of_vecs(x) {
        let rows: Vec<Vec<f64>> = x.iter().map(|&v| vec![v, v * v]).collect();
        inclusive_scan(&rows, |a, b| vec![a[0] + b[0], a[1].max(b[1])]).iter().map(|row| row[0].sin() * row[1]).sum()
    }

    fn packed(x) {
        let flags: Vec<bool> = x.iter().map(|v| *v > 0.2).collect();
        let (high, low) = pack(x, &flags);
        weigh(&high) * weigh(&low).cos()
    }

    fn packed_pairs(x) {
        let pairs: Vec<_> = x.iter().enumerate().map(|(k, v)| (k, v.exp())).collect();
        let flags: Vec<bool> = (0..x.len()).map(|k| k % 3 == 0).collect();
        scan::pack(&pairs, &flags).1.iter().map(|&(k, v)| v / (k + 1) as f64).sum()
    }

    fn scattered_to_few(x) {
        let (mut bins, indices) = (vec![0.5; 4], (0..x.len()).map(|k| k * k % 4).collect::<Vec<_>>());
        scatter_add(&mut bins, &indices, x);
        bins.iter().map(|bin| bin.sin()).sum()
    }

    fn scattered_to_many(x) {
        let mut forces: Vec<[f64; 2]> = x.iter().map(|&v| [v, 1.0]).collect();
        let terms: Vec<[f64; 2]> = x.iter().map(|&v| [v * v, v.sin()]).collect();
        let indices: Vec<usize> = (0..x.len()).map(|k| k * k % x.len()).collect();
        rayon_ad::scan::scatter_add(&mut forces, &indices, &terms);
        forces.iter().map(|force| force[0] * force[1]).sum()
    }

    fn inside_a_parallel_loop(x) {
        use rayon::prelude::*;
        (2..6usize).into_par_iter().map(|step| {
            let (flags, indices): (Vec<bool>, Vec<usize>) = (0..x.len()).map(|k| (k % step == 0, k % step)).unzip();
            let mut bins = vec![0.0; step];
            scatter_add(&mut bins, &indices, x);
            weigh(&pack(x, &flags).0) * weigh(&bins) + weigh(&inclusive_scan(x, |a, b| a + b))
        }).sum()
    }

    fn functions_of_the_same_names(x) { own::caller(x) }
}

#[test]
fn scans_match_a_loop() {
    let join = |a: (u64, u64), b: (u64, u64)| (a.0.wrapping_mul(b.0), a.1.wrapping_mul(b.0).wrapping_add(b.1));
    for len in [0, 1, 2, 1024, 1025, 1026, 2049, 300_001] {
        let maps: Vec<_> = (0..len).map(|k| (2 * k + 3, k)).collect();
        let mut running = vec![(1, 0)];
        maps.iter().for_each(|&map| running.push(join(running[running.len() - 1], map)));
        assert!(inclusive_scan(&maps, join) == running[1..], "at length {len}");
        assert!(exclusive_scan(&maps, (1, 0), join) == running[..maps.len()], "at length {len}");
    }
}

#[test]
fn pack_and_scatter_add_match_a_loop() {
    for (len, bins) in [(0, 0), (5, 3), (100_000, 7), (100_000, 60_001)] {
        let values: Vec<usize> = (0..len).collect();
        let flags: Vec<_> = values.iter().map(|k| k * k % 7 < 2).collect();
        assert!(pack(&values, &flags) == values.iter().partition(|&&k| flags[k]));

        let (indices, mut expected): (Vec<_>, _) = (values.iter().map(|k| k * k % bins).collect(), vec![1; bins]);
        indices.iter().zip(&values).for_each(|(&index, value)| expected[index] += value);
        for threads in [1, 7] {
            let mut sums = vec![1; bins];
            on_threads(threads, || scatter_add(&mut sums, &indices, &values));
            assert!(sums == expected, "{len} values in {bins} bins on {threads} threads");
        }
    }
}

#[test]
fn the_functions_keep_their_bits() {
    let values = wave(100_000, 0.1);
    let run = || {
        let sums = [9, 50_000].map(|bins| {
            let mut sums = vec![0.1; bins];
            scatter_add(&mut sums, &(0..values.len()).map(|k| k * k % bins).collect::<Vec<_>>(), &values);
            sums
        });
        (sums, inclusive_scan(&values, |a, b| a + b))
    };
    assert!([2, 7].iter().all(|&threads| on_threads(threads, run) == on_threads(1, run)));
}

#[test]
#[should_panic = "`pack` has 2 values but 1 flags"]
fn pack_needs_a_flag_for_each_value() {
    pack(&[1.0, 2.0], &[true]);
}

#[test]
#[should_panic = "`scatter_add` has 1 values but 2 indices"]
fn scatter_add_needs_an_index_for_each_value() {
    scatter_add(&mut [0.0], &[0, 0], &[1.0]);
}

#[test]
fn an_index_out_of_bounds_writes_nothing() {
    let mut sums = [0.0; 2];
    let panic = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| scatter_add(&mut sums, &[0, 2], &[1.0; 2])));
    let message = *panic.unwrap_err().downcast::<String>().unwrap();
    assert_eq!(message, "`scatter_add` has the index 2 at position 1, but its target has length 2");
    assert_eq!(sums, [0.0; 2]);
}
