//! nalgebra's vectors, matrices, points and rotations.

use nalgebra::{
    DMatrix, DVector, Matrix2x3, Matrix3, Point3, Rotation2, Rotation3, SVector, Unit, Vector2, Vector3, dmatrix,
    dvector, point,
};
use rayon::prelude::*;
use rayon_ad::differentiate;

use crate::scrambled;

pub fn dynamic(rows: usize, columns: usize) -> DMatrix<f64> {
    DMatrix::from_fn(rows, columns, |i, j| scrambled(i * columns + j) + if i == j { 2.0 } else { 0.0 })
}

pub fn column(len: usize) -> DVector<f64> {
    DVector::from_fn(len, |k, _| scrambled(k + 50))
}

const A: Vector3<f64> = Vector3::new(0.3, -1.2, 0.8);
const B: Vector3<f64> = Vector3::new(1.1, 0.4, 0.6);

#[differentiate]
fn vectors(a: Vector3<f64>, b: &Vector3<f64>, k: f64) -> Vector3<f64> {
    let floats = a.dot(b)
        + a.norm() * b.norm_squared()
        + a.transpose().angle(&b.transpose())
        + a.metric_distance(b)
        + a.lp_norm(3)
        + a.amax() * b.min()
        + a.xy().perp(&b.zy());
    let mut sum = a.cross(b).normalize() * floats + a.lerp(b, k) - a.component_mul(b).component_div(&b.add_scalar(k))
        + a.abs().sup(b);
    sum.x *= sum[2];
    sum -= k * b;
    sum *= a.try_normalize(1e-9).unwrap().y;
    sum / sum.normalize_mut() + a.yz().push(k) + a.cross_matrix() * b
}

#[differentiate]
fn square(m: &Matrix3<f64>, v: &Vector3<f64>) -> Matrix3<f64> {
    let mut all = m * m.transpose() + v * v.transpose() + m.tr_mul(m) * m.m23 + m.upper_triangle()
        - m.symmetric_part() * m.trace();
    all *= m;
    all.transpose_mut();
    all.set_column(1, &(m.diagonal() + m.column_sum() + m.row_mean().transpose()));
    all.fixed_view_mut::<2, 2>(0, 1).copy_from(&m.fixed_view::<2, 2>(1, 0));
    all.swap_rows(0, 2);
    all.fill_diagonal(m.variance() + m.product() + m.column(2)[2]);
    all + Matrix3::from_rows(&[m.row(1), m.row(0), m.row(0)]) + Matrix3::from_columns(&[*v, v * 2.0, Vector3::x()])
}

#[differentiate]
fn constructors(x: &[f64]) -> (Matrix2x3<f64>, DMatrix<f64>, [f64; 3]) {
    let fixed = Matrix2x3::from_row_slice(x)
        + Matrix2x3::from_fn(|i, j| x[i] * x[j])
        + Matrix2x3::from_vec(x.to_vec()).component_mul(&Matrix2x3::repeat(x[1]));
    let grown = DMatrix::from_row_iterator(2, 2, x[..4].iter().map(|v| v * v)) * dmatrix![x[0], 1.0; x[2], x[3]]
        + DMatrix::from_diagonal(&dvector![x[4], x[5]]);
    (
        fixed,
        grown.kronecker(&DMatrix::from_column_slice(2, 1, &x[1..3])),
        (Vector3::from([x[0], x[1], x[2]]) * x[3]).into(),
    )
}

#[differentiate]
fn closures(m: &mut DMatrix<f64>, v: &DVector<f64>, k: f64) -> f64 {
    m.apply(|entry| *entry = entry.sin() * k);
    for (mut column, factor) in m.column_iter_mut().zip(v.iter()) {
        column *= *factor;
    }
    let mut mixed = m.zip_map(&m.map(|entry| entry.exp()), |a, b| a * b).column(1).into_owned();
    mixed.axpy(k, v, 0.5);
    m.row_iter().map(|row| row.norm()).sum::<f64>() * mixed.fold(1.0, |product, entry| product * entry)
        + m.view((1, 1), (2, 2)).iter().sum::<f64>()
}

#[differentiate]
fn geometry(p: &Point3<f64>, axis: &Vector3<f64>, angle: f64) -> (Point3<f64>, Vector2<f64>) {
    let turn = Rotation3::from_axis_angle(&Unit::new_normalize(*axis), angle)
        * Rotation3::from_euler_angles(p.x, angle, axis.z).inverse();
    let moved =
        turn * (p + axis) - turn.inverse_transform_vector(&p.coords) * nalgebra::distance(p, &point![angle, 0.0, 1.0]);
    (
        nalgebra::center(&moved, p),
        Rotation2::new(angle) * moved.xy().coords * moved.to_homogeneous().sum() * turn[(0, 1)],
    )
}

#[differentiate]
fn totals<const N: usize>(points: &[SVector<f64, N>]) -> SVector<f64, N> {
    let mean = points.iter().sum::<SVector<f64, N>>() / points.len() as f64;
    points.par_iter().map(|p| (p - mean) * p.norm()).sum()
}

#[differentiate]
fn large_products(a: &DMatrix<f64>, v: &DVector<f64>) -> f64 {
    let square = a.transpose() * a;
    (0..40).into_par_iter().map(|k| (&square * v * (0.01 * k as f64)).norm().sin()).sum()
}

crate::checked! {
    vectors(A, &B, 0.7);
    square(&Matrix3::from_fn(|i, j| scrambled(3 * i + j)), &A);
    constructors(column(6).as_slice());
    closures(&mut dynamic(3, 3), &column(3), 0.7);
    geometry(&A.into(), &B, 0.7);
    totals(&[A, B, A.cross(&B)]);
    large_products(&(dynamic(11, 9) * 0.2), &column(9));
}
