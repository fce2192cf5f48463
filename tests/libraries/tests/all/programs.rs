//! Code as it is written in the field, where few types are spelt out.

use nalgebra as na;
use nalgebra::{Cholesky, DMatrix, DVector, Matrix3, Point3, Rotation3, SVector, Unit};
use ndarray::Zip;
use ndarray::prelude::*;
use num_complex::Complex64;
use rayon::prelude::*;
use rayon_ad::{Differentiable, differentiate};
type Field = Array2<f64>;
type V3 = na::Vector3<f64>;
#[differentiate(adjoint)]
fn arrays_of_inferred_type(x: &[f64]) -> f64 {
    let mut a = Array::zeros((3, 4));
    for i in 0..3 {
        for j in 0..4 {
            a[[i, j]] = x[i] * x[j];
        }
    }
    let rows: Vec<f64> = a.axis_iter(Axis(0)).into_par_iter().map(|r| r.sum()).collect();
    a.as_slice_mut().unwrap().par_chunks_mut(4).for_each(|r| r[0] *= x[1]);
    a.indexed_iter_mut().par_bridge().for_each(|((i, _), v)| *v *= rows[i]);
    a.par_iter_mut().for_each(|v| *v = v.sin());
    let mut d = a.diag_mut();
    d += x[0];
    let f = a.to_shape((4, 3)).unwrap().dot(&a) + a.flatten().sum();
    f.iter().zip(a.iter()).map(|(p, q)| p * q).sum::<f64>() + (&a * 3.0).floor().sum()
}
#[differentiate(adjoint)]
fn folds_of_arrays(x: &[f64]) -> f64 {
    let n = x.len();
    let total = (0..20)
        .into_par_iter()
        .fold(
            || Array1::<f64>::zeros(n),
            |mut acc, k| {
                acc[k % n] += x[k % n] * x[0];
                acc
            },
        )
        .reduce(|| Array1::zeros(n), |a, b| a + b);
    let list: Vec<Array1<f64>> = (0..3).into_par_iter().map(|k| &total * x[k]).collect();
    let mut c = Array2::<f64>::ones((n, n));
    let m = Array2::from_shape_vec((1, n), list[1].to_vec()).unwrap();
    ndarray::linalg::general_mat_mul(x[0], &m.t(), &m, x[1], &mut c);
    list.iter().map(|v| v.mapv(f64::sqrt).sum()).sum::<f64>() + c.sum()
}
#[derive(Differentiable)]
struct Grid {
    u: Field,
    v: Array2<[f64; 2]>,
    #[passive]
    mask: Array2<bool>,
    dx: f64,
}
#[differentiate(adjoint)]
impl Grid {
    fn step(&mut self) {
        let old = self.u.clone();
        let dx = self.dx;
        Zip::from(&mut self.u).and(&self.v).and(&self.mask).par_for_each(|u, v, &m| {
            if m {
                *u += v[0] * dx
            }
        });
        self.u.slice_mut(s![1.., ..]).zip_mut_with(&old.slice(s![..-1, ..]), |a, &b| *a -= b * dx);
        let (nx, ny) = self.u.dim();
        for i in 1..nx {
            self.v[(i, ny - 1)][1] *= self.u[(i - 1, 0)];
        }
    }
    fn field(&self) -> ArrayView2<'_, f64> {
        self.u.view()
    }
}
fn make(n: usize) -> Field {
    Array2::from_elem((n, n), 0.5)
}
#[differentiate(adjoint)]
fn arrays_in_a_struct(x: &[f64]) -> f64 {
    let mut g = Grid {
        u: make(3) * x[0],
        v: Array2::from_shape_fn((3, 3), |(i, j)| [x[i], x[j]]),
        mask: Array2::from_elem((3, 3), true),
        dx: x[3],
    };
    g.step();
    let mut w = make(3);
    w.row_mut(1).assign(&g.field().column(0));
    let top = w.iter().cloned().fold(f64::MIN, f64::max);
    g.field().dot(&w).sum() * top + g.v.iter().map(|v| v[1]).sum::<f64>()
}
#[derive(Clone, Copy, Differentiable)]
struct Body {
    p: Point3<f64>,
    v: V3,
    m: f64,
}
#[differentiate(adjoint)]
fn bodies(x: &[f64]) -> f64 {
    let mut bodies: Vec<Body> =
        (0..5).map(|k| Body { p: Point3::new(k as f64, x[0], x[1] * k as f64), v: V3::zeros(), m: x[2] }).collect();
    let forces: Vec<V3> = bodies
        .par_iter()
        .map(|a| {
            bodies
                .iter()
                .filter(|b| b.p != a.p)
                .map(|b| {
                    let d = b.p - a.p;
                    d * (b.m / d.norm().powi(3))
                })
                .sum()
        })
        .collect();
    bodies.par_iter_mut().zip(&forces).for_each(|(b, f)| {
        b.v += f * 0.1;
        b.p += b.v;
        b.p.z -= 0.1 * b.v.x;
    });
    let mut c = na::Vector3::zeros();
    for b in &bodies {
        c += b.p.coords.map(f64::sin);
    }
    let u = Unit::new_normalize(c);
    let r = Rotation3::from_axis_angle(&u, x[3]);
    (r.matrix() * *u).dot(&c)
        + (r * c).cast::<f64>().norm()
        + u.x
        + u.into_inner()[1]
        + (bodies[0].p - Point3::origin()).magnitude()
}
#[differentiate(adjoint)]
fn gaussian_process(x: &[f64]) -> f64 {
    let n = x.len();
    let mut k = DMatrix::<f64>::identity(n, n);
    let mut y = DVector::zeros(n);
    for i in 0..n {
        y[i] = x[i].sin();
        for j in 0..n {
            k[(i, j)] += (-(x[i] - x[j]).powi(2)).exp();
        }
    }
    let mut z = y.clone();
    z.gemv(x[0], &k, &y, 0.0);
    k.ger(0.1, &y, &y, 1.0);
    let chol = Cholesky::new(k.clone()).expect("positive");
    let s = SVector::<f64, 4>::from_fn(|i, _| x[i]) + SVector::<f64, 4>::from_iterator(z.iter().copied());
    chol.solve(&z).dot(&y)
        + chol.l().diagonal().map(|d| d.ln()).sum()
        + s.norm()
        + k.column_iter().map(|c| c.sum()).product::<f64>().ln()
        + (Matrix3::from_diagonal_element(x[1]) * s.fixed_rows::<3>(1)).sum()
}
#[differentiate(adjoint)]
fn phases(x: &[f64]) -> f64 {
    let mut psi: Vec<Complex64> = x.iter().map(|&v| Complex64::new(v, 0.0)).collect();
    psi.par_iter_mut().enumerate().for_each(|(k, z)| *z *= (Complex64::i() * x[k]).exp());
    let mut acc = Complex64::new(0.0, 0.0);
    for z in &psi {
        acc += z * z.conj() + z;
    }
    let m = DMatrix::from_fn(2, 2, |i, j| psi[i] * psi[j + 1]);
    acc.re + acc.arg() + psi.iter().product::<Complex64>().im + m[(0, 1)].norm()
}
const X: [f64; 4] = [0.3, 0.7, 1.1, 0.5];

crate::checked! {
    arrays_of_inferred_type(&X);
    folds_of_arrays(&X);
    arrays_in_a_struct(&X);
    bodies(&X);
    gaussian_process(&X);
    phases(&X);
}
