//! A heat stencil, applied many times with swapped buffers. One adjoint shows where the heat that
//! reaches a sensor came from.

use rayon::prelude::*;
use rayon_ad::differentiate;

/// One explicit step on a square plate, whose border keeps its temperature.
#[differentiate]
fn step(next: &mut [f64], now: &[f64], side: usize, diffusivity: f64) {
    next.par_chunks_mut(side).enumerate().skip(1).take(side - 2).for_each(|(row, cells)| {
        for (column, cell) in cells.iter_mut().enumerate().take(side - 1).skip(1) {
            let at = row * side + column;
            let around = now[at - 1] + now[at + 1] + now[at - side] + now[at + side];
            *cell = now[at] + diffusivity * (around - 4.0 * now[at]);
        }
    });
}

/// The temperature in the middle of the plate after `steps`.
#[differentiate]
pub fn sensor(start: &[f64], side: usize, diffusivity: f64, steps: usize) -> f64 {
    let (mut now, mut next) = (start.to_vec(), start.to_vec());
    for _ in 0..steps {
        step(&mut next, &now, side, diffusivity);
        std::mem::swap(&mut now, &mut next);
    }
    now[side / 2 * side + side / 2]
}

fn main() {
    let (side, steps) = (101, 400);
    let start: Vec<f64> = (0..side * side).map(|at| if at % side < 40 { 100.0 } else { 20.0 }).collect();
    let (temperature, (by_start, by_diffusivity)) = sensor::gradient(&start, side, 0.2, steps);
    println!(
        "after {steps} steps the sensor reads {temperature:.3}, with a slope of {by_diffusivity:.3} in the diffusivity"
    );
    for distance in [0, 10, 20, 30, 40] {
        println!(
            "  weight of the start {distance:2} cells away: {:.3e}",
            by_start[side / 2 * side + side / 2 + distance]
        );
    }
}
