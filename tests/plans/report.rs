//! The option `plans`.

use rayon::prelude::*;
use rayon_ad::differentiate;

const FIRST_LINE: u32 = line!();
#[differentiate(plans)]
fn step(next: &mut [f64], u: &[f64], k: &[f64], taps: &[f64], table: &[f64], picks: &[usize], gain: f64) -> f64 {
    let held = u.to_vec();
    next.par_iter_mut().enumerate().for_each(|(i, next)| {
        let filter: f64 = taps.iter().map(|tap| tap * gain).sum();
        *next = k[i] * (held[i] + held[i + 1]) * filter;
        *next += table[picks[i]];
    });
    next.par_iter().sum()
}

#[test]
fn each_array_has_a_plan_and_a_reason() {
    let [first, gather, second] = [4, 7, 9].map(|offset| FIRST_LINE + offset);
    let expected = format!(
        "the parallel loop at line {first}:
    `gain`: private accumulator, because every iteration reads it
    `held`: stencil, because iterations read runs of consecutive elements, which may overlap
    `k`: own element, because no two iterations read the same element
    `next`: own element, because each iteration has its elements to itself
    `table`: sparse scatter, because line {gather} may read any element
    `taps`: private accumulator, because every iteration reads the same elements
the parallel loop at line {second}:
    `next`: own element, because no two iterations read the same element
"
    );
    assert_eq!(step::PLANS, expected);
    step::check(&mut [0.0], &[1.0, 2.0], &[3.0], &[0.5], &[4.0], &[0], 0.7);
}
