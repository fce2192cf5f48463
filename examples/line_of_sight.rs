//! What an observer sees along a terrain, by a max scan, and which altitudes decide it.

use rayon::prelude::*;
use rayon_ad::differentiate;
use rayon_ad::scan::exclusive_scan;

/// For each point after the first, where the observer stands, the angle by which it rises above all
/// that is nearer. A point is visible if its margin is positive.
#[differentiate(wrt(altitudes))]
pub fn margins(altitudes: &[f64], spacing: f64) -> Vec<f64> {
    let angles: Vec<f64> = (1..altitudes.len())
        .into_par_iter()
        .map(|k| ((altitudes[k] - altitudes[0]) / (k as f64 * spacing)).atan())
        .collect();
    let horizons = exclusive_scan(&angles, -std::f64::consts::FRAC_PI_2, f64::max);
    angles.par_iter().zip(&horizons).map(|(angle, horizon)| angle - horizon).collect()
}

/// In metres, at points 100 m apart.
pub const TERRAIN: [f64; 10] = [120.0, 104.0, 131.0, 125.0, 118.0, 162.0, 150.0, 171.0, 215.0, 190.0];

fn main() {
    // One direction for each altitude gives the whole Jacobian in one call.
    let directions: [[f64; 10]; 10] = std::array::from_fn(|k| std::array::from_fn(|j| f64::from(j == k)));
    let (margins, jacobian) = margins::tangent_vector(&TERRAIN, &directions, 100.0);
    println!("point  margin (mrad)           slope in each altitude that matters (mrad/m)");
    for (k, (margin, row)) in margins.iter().zip(jacobian).enumerate() {
        let slopes = row.iter().enumerate().filter(|(_, slope)| **slope != 0.0);
        let slopes: String = slopes.map(|(point, slope)| format!("  {point}: {:+6.2}", 1e3 * slope)).collect();
        println!("{:5} {:14.1} {:7} {slopes}", k + 1, 1e3 * margin, if *margin > 0.0 { "visible" } else { "hidden" });
    }
}
