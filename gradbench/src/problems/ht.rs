//! Hand tracking: how far measured points lie from the skin of a posed hand, and the Jacobian of that.

use super::vector::{Vector, rotate};
use crate::request::{Outcome, Request, require, require_length, require_shape};
use rayon::prelude::*;
use rayon_ad::differentiate;
use serde::Deserialize;
use std::array;

/// A pose is a rotation (3), a translation (3) and four angles for each finger.
const POSE: usize = 6 + 4 * FINGERS;
const FINGERS: usize = 5;

/// An affine map in homogeneous coordinates, by rows.
type Transform = [[f64; 4]; 4];

#[derive(Deserialize)]
struct Hand {
    /// For each bone, an earlier one, or -1. The wrist is first, and then each finger has four bones.
    parents: Vec<isize>,
    base_relatives: Vec<Transform>,
    inverse_base_absolutes: Vec<Transform>,
    base_positions: Vec<[f64; 4]>,
    /// For each vertex, how much each bone moves it.
    weights: Vec<Vec<f64>>,
    triangles: Vec<[usize; 3]>,
    is_mirrored: bool,
}

#[derive(Deserialize)]
struct Scan {
    model: Hand,
    /// For each point, the vertex or the triangle that it should lie on.
    correspondences: Vec<usize>,
    points: Vec<Vector>,
}

/// Each point is matched with a vertex or, if it has barycentric coordinates in `places`, with a place on a triangle.
#[differentiate(passive(scan))]
fn residuals(pose: &[f64; POSE], places: &[[f64; 2]], scan: &Scan) -> Vec<[f64; 3]> {
    let skin = skin(pose, &scan.model);
    let residuals = scan.correspondences.par_iter().enumerate().map(|(i, &matched)| {
        let on_hand = if places.is_empty() {
            skin[matched]
        } else {
            let ([a, b, c], [u, v]) = (scan.model.triangles[matched], places[i]);
            u * skin[a] + v * skin[b] + (1.0 - u - v) * skin[c]
        };
        let residual = scan.points[i] - on_hand;
        [residual.x, residual.y, residual.z]
    });
    residuals.collect()
}

/// The vertices of the posed hand, by linear blend skinning.
#[differentiate(passive(hand))]
fn skin(pose: &[f64; POSE], hand: &Hand) -> Vec<Vector> {
    let bones = bone_motions(pose, hand);
    let rotation = Vector { x: pose[0], y: pose[1], z: pose[2] };
    let translation = Vector { x: pose[3], y: pose[4], z: pose[5] };
    let handedness = if hand.is_mirrored { -1.0 } else { 1.0 };
    let x_axis = rotate(Vector::from([handedness, 0.0, 0.0]), rotation);
    let y_axis = rotate(Vector::from([0.0, 1.0, 0.0]), rotation);
    let z_axis = rotate(Vector::from([0.0, 0.0, 1.0]), rotation);
    let vertices = hand.base_positions.par_iter().zip(&hand.weights).map(|(rest, weights)| {
        let mut blend = [0.0; 3];
        for (bone, &weight) in bones.iter().zip(weights) {
            if weight != 0.0 {
                for i in 0..3 {
                    blend[i] += weight * (0..4).map(|j| bone[i][j] * rest[j]).sum::<f64>();
                }
            }
        }
        blend[0] * x_axis + blend[1] * y_axis + blend[2] * z_axis + translation
    });
    vertices.collect()
}

/// For each bone, the map from the hand at rest to the posed hand.
#[differentiate(passive(hand))]
fn bone_motions(pose: &[f64; POSE], hand: &Hand) -> Vec<Transform> {
    // A finger's first bone is fixed, its second bends and spreads, and the other two only bend.
    let mut angles = vec![[0.0; 2]; hand.parents.len()];
    for (finger, joints) in pose[6..].chunks_exact(4).enumerate() {
        angles[4 * finger + 2] = [joints[0], joints[1]];
        angles[4 * finger + 3] = [joints[2], 0.0];
        angles[4 * finger + 4] = [joints[3], 0.0];
    }
    let mut frames: Vec<Transform> = Vec::with_capacity(angles.len());
    for (bone, &[bend, spread]) in angles.iter().enumerate() {
        let relative = compose(&hand.base_relatives[bone], &joint(bend, spread));
        let parent = hand.parents[bone];
        frames.push(if parent < 0 { relative } else { compose(&frames[parent as usize], &relative) });
    }
    frames.iter().zip(&hand.inverse_base_absolutes).map(|(frame, from_rest)| compose(frame, from_rest)).collect()
}

/// A turn about the x axis, and then one about the z axis.
#[differentiate]
fn joint(bend: f64, spread: f64) -> Transform {
    let ((sx, cx), (sz, cz)) = (bend.sin_cos(), spread.sin_cos());
    [[cz, -sz * cx, sz * sx, 0.0], [sz, cz * cx, -cz * sx, 0.0], [0.0, sx, cx, 0.0], [0.0, 0.0, 0.0, 1.0]]
}

#[differentiate]
fn compose(outer: &Transform, inner: &Transform) -> Transform {
    array::from_fn(|i| array::from_fn(|j| (0..4).map(|k| outer[i][k] * inner[k][j]).sum::<f64>()))
}

/// The Jacobian by rows, from one tangent sweep in `N` directions, of which the pose has the last.
///
/// A residual depends on no place but its own, so all places can share the first two directions.
fn jacobian<const N: usize>(pose: &[f64; POSE], places: &[[f64; 2]], scan: &Scan) -> Vec<[f64; N]> {
    let unit = |direction: usize| -> [f64; N] { array::from_fn(|j| f64::from(j == direction)) };
    let pose_d = array::from_fn(|i| unit(N - POSE + i));
    let places_d = vec![[unit(0), unit(1)]; places.len()];
    residuals::tangent_vector(pose, &pose_d, places, &places_d, scan).1.into_flattened()
}

#[derive(Deserialize)]
struct Input {
    theta: [f64; POSE],
    us: Vec<[f64; 2]>,
    data: Scan,
}

pub fn evaluate(request: &Request) -> Outcome {
    let Input { theta, us, data } = request.read()?;
    validate(&us, &data)?;
    match request.function.as_str() {
        "objective" => request.time(|| residuals(&theta, &us, &data).into_flattened()),
        "jacobian" if us.is_empty() => request.time(|| jacobian::<POSE>(&theta, &us, &data)),
        "jacobian" => request.time(|| jacobian::<{ POSE + 2 }>(&theta, &us, &data)),
        _ => request.unknown_function(["objective", "jacobian"]),
    }
}

fn validate(places: &[[f64; 2]], Scan { model, correspondences, points }: &Scan) -> Result<(), String> {
    let (bones, vertices) = (model.parents.len(), model.base_positions.len());
    require(bones > 4 * FINGERS, "`parents` needs a wrist and four bones for each of five fingers")?;
    let ordered = model.parents.iter().zip(0..).all(|(parent, bone)| (-1..bone).contains(parent));
    require(ordered, "each of `parents` must be an earlier bone, or -1")?;
    require_length("base_relatives", &model.base_relatives, bones)?;
    require_length("inverse_base_absolutes", &model.inverse_base_absolutes, bones)?;
    require_shape("weights", &model.weights, vertices, bones)?;
    let corners = model.triangles.as_flattened();
    require(corners.iter().all(|&corner| corner < vertices), "`triangles` names a vertex that does not exist")?;
    require_length("points", points, correspondences.len())?;
    let (kind, count) = if places.is_empty() {
        ("vertex", vertices)
    } else {
        require_length("us", places, points.len())?;
        ("triangle", model.triangles.len())
    };
    let exist = correspondences.iter().all(|&matched| matched < count);
    require(exist, &format!("`correspondences` names a {kind} that does not exist"))
}

#[test]
fn derivatives_match_finite_differences() {
    use super::{sample_rows, samples};
    let bones = 1 + 4 * FINGERS;
    let transform = |seed| array::from_fn(|row| samples(4 * seed + row, 4).try_into().unwrap());
    let model = Hand {
        parents: (0..bones as isize).map(|bone| if bone % 4 == 1 { 0 } else { bone - 1 }).collect(),
        base_relatives: (0..bones).map(transform).collect(),
        inverse_base_absolutes: (bones..2 * bones).map(transform).collect(),
        base_positions: transform(99).to_vec(),
        weights: sample_rows(1, 4, bones),
        triangles: vec![[0, 1, 2], [3, 2, 1]],
        is_mirrored: true,
    };
    let scan = Scan { model, correspondences: vec![1, 0], points: vec![Vector::from([0.1, 0.2, 0.3]); 2] };
    let pose = samples(2, POSE).try_into().unwrap();
    residuals::check(&pose, &[], &scan);
    residuals::check(&pose, &[[0.2, 0.3], [0.6, 0.1]], &scan);
}
