//! A soft count of a pattern's occurrences in a signal. Climbing its gradient turns a rough guess
//! into the pattern that recurs.

use rayon::prelude::*;
use rayon_ad::differentiate;

/// Each window counts 1 if it equals `pattern`, and next to nothing if it is several `tolerance`s away.
#[differentiate(wrt(pattern))]
pub fn occurrences(pattern: &[f64], signal: &[f64], tolerance: f64) -> f64 {
    signal
        .par_windows(pattern.len())
        .map(|window| {
            let mismatch: f64 = window.iter().zip(pattern).map(|(sample, wanted)| (sample - wanted).powi(2)).sum();
            (-mismatch / (2.0 * tolerance * tolerance)).exp()
        })
        .sum()
}

/// What is hidden in the signal.
pub const MOTIF: [f64; 5] = [1.0, -1.0, 2.0, 0.5, -1.5];
/// Where the search starts.
pub const GUESS: [f64; 5] = [0.7, -0.6, 1.6, 0.9, -1.2];

/// Faint noise, with the motif added once in every 50 samples.
pub fn signal(motifs: usize) -> Vec<f64> {
    (0..50 * motifs).map(|k| 0.05 * ((k * k) as f64).sin() + MOTIF.get(k % 50).unwrap_or(&0.0)).collect()
}

/// The nearest pattern at which the count peaks.
pub fn refine(mut pattern: [f64; 5], signal: &[f64], tolerance: f64) -> [f64; 5] {
    for _ in 0..5 {
        let (count, gradient) = occurrences::gradient(&pattern, signal, tolerance);
        // A step of this length moves to the weighted mean of the windows.
        pattern.iter_mut().zip(gradient).for_each(|(sample, slope)| *sample += tolerance * tolerance * slope / count);
    }
    pattern
}

fn main() {
    let (signal, tolerance) = (signal(200), 0.5);
    for (name, pattern) in [("guess", GUESS), ("refined", refine(GUESS, &signal, tolerance)), ("motif", MOTIF)] {
        println!("{name:8} {pattern:+.3?} counts {:.1}", occurrences(&pattern, &signal, tolerance));
    }
}
