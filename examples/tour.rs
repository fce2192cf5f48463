//! The shortest round trip through a few cities by brute force, and how it changes as they move.

use rayon::prelude::*;
use rayon_ad::differentiate;

#[differentiate]
fn distance(cities: &[[f64; 2]], from: usize, to: usize) -> f64 {
    (cities[from][0] - cities[to][0]).hypot(cities[from][1] - cities[to][1])
}

/// The shortest way from `here` to city 0 through every city that has no bit in `visited`.
#[differentiate]
fn shortest_rest(cities: &[[f64; 2]], here: usize, visited: u32) -> f64 {
    (1..cities.len())
        .filter(|next| visited & (1 << next) == 0)
        .map(|next| distance(cities, here, next) + shortest_rest(cities, next, visited | (1 << next)))
        .reduce(f64::min)
        .unwrap_or_else(|| distance(cities, here, 0))
}

/// The length of the shortest tour of three or more cities. Each choice of the first two stops is a task.
#[differentiate]
pub fn shortest_tour(cities: &[[f64; 2]]) -> f64 {
    let count = cities.len();
    (0..count * count)
        .into_par_iter()
        .map(|pair| (pair / count, pair % count))
        .filter(|&(first, second)| first != 0 && second != 0 && first != second)
        .map(|(first, second)| {
            let rest = shortest_rest(cities, second, (1 << first) | (1 << second));
            distance(cities, 0, first) + distance(cities, first, second) + rest
        })
        .reduce(|| f64::INFINITY, f64::min)
}

/// The positions of eight cities.
pub const CITIES: [[f64; 2]; 8] =
    [[0.0, 0.0], [4.1, 0.7], [1.2, 3.3], [5.0, 4.2], [2.6, 1.4], [0.3, 5.1], [6.4, 2.0], [3.1, 5.6]];

fn main() {
    let (length, gradient) = shortest_tour::gradient(&CITIES);
    println!("the shortest tour has length {length:.4}");
    for (city, slope) in CITIES.iter().zip(gradient) {
        println!("  gradient at {city:?}: {slope:+.3?}");
    }
}
