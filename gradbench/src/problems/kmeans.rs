//! The cost of a clustering, and the Newton step that lowers it.

use crate::request::{Outcome, Request, require, require_shape};
use rayon::prelude::*;
use rayon_ad::{detach, differentiate};
use serde::Deserialize;
use std::array;

/// The sum of each point's squared distance from the nearest centroid. Both are rows of `dimensions` floats.
#[differentiate(hessian, wrt(centroids))]
fn cost(centroids: &[f64], points: &[f64], dimensions: usize) -> f64 {
    // Which one is nearest has no derivative.
    let search = Search::new(detach(centroids), dimensions);
    let distances = points.par_chunks_exact(dimensions).map(|point| {
        let centroid = &centroids[search.nearest(point) * dimensions..][..dimensions];
        centroid.iter().zip(point).map(|(c, p)| (c - p) * (c - p)).sum::<f64>()
    });
    distances.sum()
}

/// The Hessian is diagonal, so its product with a direction of ones is that diagonal.
fn newton_step(centroids: &[f64], points: &[f64], dimensions: usize) -> Vec<f64> {
    let (_, gradient, diagonal) = cost::hessian_vector(centroids, &vec![1.0; centroids.len()], points, dimensions);
    gradient.iter().zip(diagonal).map(|(slope, curvature)| slope / curvature).collect()
}

/// The centroids that are compared with a point together.
const GROUP: usize = 8;

/// Each coordinate of each group of centroids. The last group is filled up with some at infinity.
struct Search(Vec<[f64; GROUP]>);

impl Search {
    fn new(centroids: &[f64], dimensions: usize) -> Self {
        let coordinates = centroids.chunks(GROUP * dimensions).flat_map(|group| {
            (0..dimensions)
                .map(move |axis| array::from_fn(|k| *group.get(k * dimensions + axis).unwrap_or(&f64::INFINITY)))
        });
        Self(coordinates.collect())
    }

    fn nearest(&self, point: &[f64]) -> usize {
        let (mut nearest, mut least) = (0, f64::INFINITY);
        for (group, coordinates) in self.0.chunks_exact(point.len()).enumerate() {
            let add =
                |sums: [f64; GROUP], (c, p): (&[f64; GROUP], _)| array::from_fn(|k| sums[k] + (c[k] - p) * (c[k] - p));
            for (k, distance) in coordinates.iter().zip(point).fold([0.0; GROUP], add).into_iter().enumerate() {
                if distance < least {
                    (nearest, least) = (group * GROUP + k, distance);
                }
            }
        }
        nearest
    }
}

#[derive(Deserialize)]
struct Input {
    points: Vec<Vec<f64>>,
    centroids: Vec<Vec<f64>>,
}

pub fn evaluate(request: &Request) -> Outcome {
    let Input { points, centroids } = request.read()?;
    let dimensions = centroids.first().map_or(0, Vec::len);
    require(dimensions > 0, "there must be a centroid, with a coordinate")?;
    require_shape("centroids", &centroids, centroids.len(), dimensions)?;
    require_shape("points", &points, points.len(), dimensions)?;
    let (centroids, points) = (centroids.concat(), points.concat());
    match request.function.as_str() {
        "cost" => request.time(|| cost(&centroids, &points, dimensions)),
        "dir" => request.time_and_encode(
            || newton_step(&centroids, &points, dimensions),
            |step| Vec::from_iter(step.chunks(dimensions).map(<[f64]>::to_vec)),
        ),
        _ => request.unknown_function(["cost", "dir"]),
    }
}

#[test]
fn derivatives_match_finite_differences() {
    cost::check(&super::samples(0, 3 * 11), &super::samples(1, 3 * 60), 3);
}
