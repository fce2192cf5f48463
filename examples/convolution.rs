//! Convolution with five ways to treat the edges, and its filter learned by gradient descent.

use rayon::prelude::*;
use rayon_ad::differentiate;

/// What lies beyond the ends of the signal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Edge {
    /// Nothing: the output is shorter than the signal.
    Valid,
    /// Zeros.
    Zero,
    /// The nearest sample.
    Copied,
    /// The signal, reflected in its last sample.
    Mirrored,
    /// The other end.
    Wrapped,
}

/// All of them.
pub const EDGES: [Edge; 5] = [Edge::Valid, Edge::Zero, Edge::Copied, Edge::Mirrored, Edge::Wrapped];

/// The sample that stands at `position`, which may be outside `0..len`.
fn sample(position: isize, len: usize, edge: Edge) -> Option<usize> {
    let last = len as isize - 1;
    let index = match edge {
        Edge::Valid | Edge::Zero => position,
        Edge::Copied => position.clamp(0, last),
        Edge::Mirrored => last - (last - position.abs()).abs(),
        Edge::Wrapped => position.rem_euclid(last + 1),
    };
    (0..=last).contains(&index).then_some(index as usize)
}

/// The convolution of `signal` with a shorter `filter` of odd length.
#[differentiate(passive(edge))]
pub fn convolve(signal: &[f64], filter: &[f64], edge: Edge) -> Vec<f64> {
    let (len, reach) = (signal.len(), filter.len() / 2);
    let margin = if edge == Edge::Valid { reach } else { 0 };
    (margin..len - margin)
        .into_par_iter()
        .map(|centre| {
            let mut sum = 0.0;
            for (k, weight) in filter.iter().enumerate() {
                if let Some(index) = sample((centre + reach) as isize - k as isize, len, edge) {
                    sum += weight * signal[index];
                }
            }
            sum
        })
        .collect()
}

/// The mean squared error of the filtered signal.
#[differentiate(wrt(filter))]
pub fn loss(filter: &[f64], signal: &[f64], wanted: &[f64], edge: Edge) -> f64 {
    let found = convolve(signal, filter, edge);
    found.par_iter().zip(wanted).map(|(found, wanted)| (found - wanted).powi(2)).sum::<f64>() / wanted.len() as f64
}

/// Recovers `hidden` from what it does to a noisy signal.
pub fn learn(hidden: &[f64], edge: Edge) -> Vec<f64> {
    let signal: Vec<f64> = (0..500).map(|k| f64::from(k * k).sin()).collect();
    let (wanted, mut filter) = (convolve(&signal, hidden, edge), vec![0.0; hidden.len()]);
    for _ in 0..40 {
        let (_, gradient) = loss::gradient(&filter, &signal, &wanted, edge);
        filter.iter_mut().zip(gradient).for_each(|(weight, slope)| *weight -= 0.5 * slope);
    }
    filter
}

fn main() {
    let hidden = [0.1, -0.4, 1.0, 0.3, 0.2];
    println!("hidden    {hidden:.6?}");
    for edge in EDGES {
        println!("{:9} {:.6?}", format!("{edge:?}"), learn(&hidden, edge));
    }
}
