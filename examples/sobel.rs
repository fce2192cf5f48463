//! Sobel edges of an image, and how their total strength depends on each pixel.
//!
//! It writes the image, its edges and the sensitivity map side by side, to the path on the command
//! line or to `target/sobel.png`. Red pixels add to the edges as they brighten, and blue ones take away.

use std::error::Error;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rayon_ad::differentiate;

/// The strength of the edge at each pixel of a square image, and zero on its border.
#[differentiate]
pub fn edges(image: &[f64], side: usize) -> Vec<f64> {
    let mut strengths = vec![0.0; side * side];
    strengths.par_chunks_mut(side).enumerate().skip(1).take(side - 2).for_each(|(y, row)| {
        let (above, here, below) = (&image[(y - 1) * side..], &image[y * side..], &image[(y + 1) * side..]);
        for x in 1..side - 1 {
            let across = above[x + 1] - above[x - 1] + 2.0 * (here[x + 1] - here[x - 1]) + below[x + 1] - below[x - 1];
            let down = below[x - 1] - above[x - 1] + 2.0 * (below[x] - above[x]) + below[x + 1] - above[x + 1];
            // The small constant rounds off the kink where the image is flat.
            row[x] = (across * across + down * down + 1e-2).sqrt();
        }
    });
    strengths
}

/// The sum of those strengths.
#[differentiate]
pub fn total_strength(image: &[f64], side: usize) -> f64 {
    edges(image, side).par_iter().sum()
}

/// A bright disc and a grey square on a dark ground.
pub fn scene(side: usize) -> Vec<f64> {
    let inside = |depth: f64| 0.5 + 0.5 * (80.0 * depth).tanh();
    let pixel = |x: f64, y: f64| {
        let disc = inside(0.24 - (x - 0.36).hypot(y - 0.38));
        let square = inside(0.19 - (x - 0.66).abs().max((y - 0.66).abs()));
        0.1 + 0.5 * disc + 0.35 * square
    };
    (0..side * side).map(|at| pixel((at % side) as f64 / side as f64, (at / side) as f64 / side as f64)).collect()
}

/// Draws the three panels.
pub fn draw(path: &Path, side: usize) -> Result<(), Box<dyn Error>> {
    let image = scene(side);
    let (strengths, (_, slopes)) = (edges(&image, side), total_strength::gradient(&image, side));
    let largest = |values: &[f64]| values.iter().fold(0.0, |most, value| value.abs().max(most));
    let (strongest, steepest) = (largest(&strengths), largest(&slopes));
    let signed = |slope: f64| [1.0 + slope.min(0.0), 1.0 - slope.abs(), 1.0 - slope.max(0.0)];
    let mut colours = Vec::new();
    for row in (0..side).map(|y| y * side..(y + 1) * side) {
        colours.extend(image[row.clone()].iter().map(|&grey| [grey; 3]));
        colours.extend(strengths[row.clone()].iter().map(|strength| [strength / strongest; 3]));
        colours.extend(slopes[row].iter().map(|slope| signed(slope / steepest)));
    }
    let bytes: Vec<u8> = colours.as_flattened().iter().map(|channel| (255.0 * channel).round() as u8).collect();

    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let mut encoder = png::Encoder::new(File::create(path)?, 3 * side as u32, side as u32);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&bytes)?;
    Ok(writer.finish()?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os().nth(1).map_or_else(|| PathBuf::from("target/sobel.png"), PathBuf::from);
    draw(&path, 256).map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    println!("wrote {}", path.display());
    Ok(())
}
