//! Bundle adjustment: the errors of points as seen by cameras, and their sparse Jacobian.

use super::vector::{Vector, rotate};
use crate::request::{Outcome, Request, require};
use rayon::prelude::*;
use rayon_ad::differentiate;
use serde::Deserialize;
use serde_json::{Value, json};
use std::array;

/// A rotation (3), a centre (3), a focal length, a principal point (2) and coefficients of radial distortion (2).
type Camera = [f64; CAMERA];
const CAMERA: usize = 11;

/// A reprojection error depends on one camera, one point and one weight.
const ROW: usize = CAMERA + 3 + 1;

#[differentiate(passive(feature))]
fn reprojection_error(camera: &Camera, point: &[f64; 3], weight: f64, feature: [f64; 2]) -> [f64; 2] {
    let [rx, ry, rz, cx, cy, cz, focal_length, u0, v0, k1, k2] = *camera;
    let offset = Vector { x: point[0] - cx, y: point[1] - cy, z: point[2] - cz };
    let seen = rotate(offset, Vector { x: rx, y: ry, z: rz });
    let (u, v) = (seen.x / seen.z, seen.y / seen.z);
    let r2 = u * u + v * v;
    let scale = focal_length * (1.0 + r2 * (k1 + r2 * k2));
    [weight * (scale * u + u0 - feature[0]), weight * (scale * v + v0 - feature[1])]
}

#[differentiate]
fn weight_error(weight: f64) -> f64 {
    1.0 - weight * weight
}

struct Scene {
    cameras: Vec<Camera>,
    points: Vec<[f64; 3]>,
    observations: Vec<Observation>,
}

struct Observation {
    camera: usize,
    point: usize,
    weight: f64,
    feature: [f64; 2],
}

/// A matrix in compressed rows.
struct Sparse {
    row_starts: Vec<u32>,
    columns: Vec<u32>,
    values: Vec<f64>,
}

impl Scene {
    fn errors(&self) -> (Vec<[f64; 2]>, Vec<f64>) {
        let errors = self.observations.par_iter().map(|&Observation { camera, point, weight, feature }| {
            (reprojection_error(&self.cameras[camera], &self.points[point], weight, feature), weight_error(weight))
        });
        errors.unzip()
    }

    /// The rows are all reprojection errors, then all weight errors. The columns are cameras, points, then weights.
    fn jacobian(&self) -> Sparse {
        let count = self.observations.len();
        let first_point = CAMERA * self.cameras.len();
        let first_weight = first_point + 3 * self.points.len();
        let split = 2 * ROW * count;
        let (mut columns, mut values) = (vec![0; split + count], vec![0.0; split + count]);

        let blocks = (columns[..split].par_chunks_mut(2 * ROW), values[..split].par_chunks_mut(2 * ROW));
        (&self.observations, blocks).into_par_iter().enumerate().for_each(|(i, (observation, (columns, values)))| {
            let indices: [u32; ROW] = array::from_fn(|j| match j {
                ..CAMERA => CAMERA * observation.camera + j,
                _ if j < ROW - 1 => first_point + 3 * observation.point + (j - CAMERA),
                _ => first_weight + i,
            } as u32);
            columns.copy_from_slice([indices; 2].as_flattened());
            values.copy_from_slice(self.block(observation).as_flattened());
        });
        for (i, observation) in self.observations.iter().enumerate() {
            columns[split + i] = (first_weight + i) as u32;
            values[split + i] = weight_error::gradient(observation.weight).1;
        }

        let row_starts = (0..split as u32).step_by(ROW).chain(split as u32..=(split + count) as u32).collect();
        Sparse { row_starts, columns, values }
    }

    /// Both rows of one observation, from one reverse sweep in two directions.
    fn block(&self, &Observation { camera, point, weight, feature }: &Observation) -> [[f64; ROW]; 2] {
        let (mut by_camera, mut by_point, mut by_weight) = ([[0.0; 2]; CAMERA], [[0.0; 2]; 3], [0.0; 2]);
        reprojection_error::adjoint_vector(
            &self.cameras[camera],
            &mut by_camera,
            &self.points[point],
            &mut by_point,
            weight,
            &mut by_weight,
            feature,
            [[1.0, 0.0], [0.0, 1.0]],
        );
        array::from_fn(|row| {
            array::from_fn(|j| match j {
                ..CAMERA => by_camera[j][row],
                _ if j < ROW - 1 => by_point[j - CAMERA][row],
                _ => by_weight[row],
            })
        })
    }
}

/// One camera, point and observation, which stand for `n`, `m` and `p` copies.
#[derive(Deserialize)]
struct Input {
    n: usize,
    m: usize,
    p: usize,
    cam: Camera,
    x: [f64; 3],
    w: f64,
    feat: [f64; 2],
}

pub fn evaluate(request: &Request) -> Outcome {
    let Input { n, m, p, cam, x, w, feat } = request.read()?;
    // This keeps every index of the Jacobian within 32 bits.
    let largest = u32::MAX as usize / (2 * ROW + 1);
    let fits = [n, m, p].iter().all(|count| (1..=largest).contains(count));
    require(fits, &format!("`n`, `m` and `p` must be from 1 to {largest}"))?;
    let observations = (0..p).map(|i| Observation { camera: i % n, point: i % m, weight: w, feature: feat }).collect();
    let scene = Scene { cameras: vec![cam; n], points: vec![x; m], observations };
    match request.function.as_str() {
        "objective" => request.time_and_encode(
            || scene.errors(),
            |(reprojections, weights)| {
                json!({
                    "reproj_error": { "elements": reprojections[0], "repeated": p },
                    "w_err": { "element": weights[0], "repeated": p },
                })
            },
        ),
        "jacobian" => request.time_and_encode(
            || scene.jacobian(),
            |it| json!({ "rows": excerpt(&it.row_starts), "cols": excerpt(&it.columns), "vals": excerpt(&it.values) }),
        ),
        _ => request.unknown_function(["objective", "jacobian"]),
    }
}

/// The eval wants only as many entries as one observation's block has, and the last.
fn excerpt<T: Copy + Into<Value>>(entries: &[T]) -> Value {
    entries.iter().take(2 * ROW).chain(entries.last()).copied().collect()
}

#[test]
fn derivatives_match_finite_differences() {
    let mut camera = [0.3, -0.2, 0.5, 0.1, 0.4, -3.0, 2.0, 0.2, -0.1, 0.05, 0.01];
    reprojection_error::check(&camera, &[0.5, -0.7, 1.0], 0.8, [0.3, 0.6]);
    camera[..3].fill(0.0);
    reprojection_error::check(&camera, &[0.5, -0.7, 1.0], 0.8, [0.3, 0.6]);
    weight_error::check(0.8);
}
