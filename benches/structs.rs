//! Times loops that read fields and call methods, as multiples of the same loops on bare slices.

mod common;

use rayon::prelude::*;
use rayon_ad::{Differentiable, differentiate, zero_shadow};

#[derive(Clone, Differentiable)]
struct Chain {
    positions: Vec<f64>,
    stiffness: Vec<f64>,
    rest: f64,
}

#[differentiate]
impl Chain {
    fn stretch(&self, i: usize) -> f64 {
        self.positions[i + 1] - self.positions[i] - self.rest
    }

    fn spring(&self, i: usize) -> f64 {
        0.5 * self.stiffness[i] * self.stretch(i).powi(2)
    }

    fn fields(&self) -> f64 {
        let mut energy = 0.0;
        for i in 0..self.positions.len() - 1 {
            energy += 0.5 * self.stiffness[i] * (self.positions[i + 1] - self.positions[i] - self.rest).powi(2);
        }
        energy
    }

    fn methods(&self) -> f64 {
        let mut energy = 0.0;
        for i in 0..self.positions.len() - 1 {
            energy += self.spring(i);
        }
        energy
    }

    fn parallel_fields(&self) -> f64 {
        let spring =
            |i: usize| 0.5 * self.stiffness[i] * (self.positions[i + 1] - self.positions[i] - self.rest).powi(2);
        (0..self.positions.len() - 1).into_par_iter().map(spring).sum()
    }

    fn parallel_methods(&self) -> f64 {
        (0..self.positions.len() - 1).into_par_iter().map(|i| self.spring(i)).sum()
    }

    fn relax(&mut self) {
        for i in 0..self.positions.len() - 1 {
            self.positions[i] += 1e-9 * self.stiffness[i] * self.stretch(i);
        }
    }

    fn parallel_relax(&mut self) {
        self.positions.par_iter_mut().enumerate().for_each(|(i, x)| *x += 1e-9 * self.stiffness[i] * (self.rest - *x));
    }
}

#[differentiate]
fn energy(positions: &[f64], stiffness: &[f64], rest: f64) -> f64 {
    let mut energy = 0.0;
    for i in 0..positions.len() - 1 {
        energy += 0.5 * stiffness[i] * (positions[i + 1] - positions[i] - rest).powi(2);
    }
    energy
}

#[differentiate]
fn parallel_energy(positions: &[f64], stiffness: &[f64], rest: f64) -> f64 {
    let spring = |i: usize| 0.5 * stiffness[i] * (positions[i + 1] - positions[i] - rest).powi(2);
    (0..positions.len() - 1).into_par_iter().map(spring).sum()
}

#[differentiate]
fn relax(positions: &mut [f64], stiffness: &[f64], rest: f64) {
    for i in 0..positions.len() - 1 {
        positions[i] += 1e-9 * stiffness[i] * (positions[i + 1] - positions[i] - rest);
    }
}

#[differentiate]
fn parallel_relax(positions: &mut [f64], stiffness: &[f64], rest: f64) {
    positions.par_iter_mut().enumerate().for_each(|(i, x)| *x += 1e-9 * stiffness[i] * (rest - *x));
}

#[derive(Clone, Copy, Differentiable)]
struct Point {
    x: f64,
    y: f64,
    z: f64,
}

#[differentiate]
impl Point {
    fn dot(&self, other: &Self) -> f64 {
        self.x * other.x + self.y * other.y + self.z * other.z
    }
}

#[differentiate]
impl std::ops::Sub for Point {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { x: self.x - other.x, y: self.y - other.y, z: self.z - other.z }
    }
}

#[differentiate]
fn length(points: &[Point]) -> f64 {
    let mut length = 0.0;
    for i in 1..points.len() {
        let step = points[i] - points[i - 1];
        length += step.dot(&step).sqrt();
    }
    length
}

#[differentiate]
fn parallel_length(points: &[Point]) -> f64 {
    let each = (1..points.len()).into_par_iter().map(|i| {
        let step = points[i] - points[i - 1];
        step.dot(&step).sqrt()
    });
    each.sum()
}

#[differentiate]
fn bare_length(p: &[[f64; 3]]) -> f64 {
    let mut length = 0.0;
    for i in 1..p.len() {
        let (x, y, z) = (p[i][0] - p[i - 1][0], p[i][1] - p[i - 1][1], p[i][2] - p[i - 1][2]);
        length += (x * x + y * y + z * z).sqrt();
    }
    length
}

#[differentiate]
fn parallel_bare_length(p: &[[f64; 3]]) -> f64 {
    let each = (1..p.len()).into_par_iter().map(|i| {
        let (x, y, z) = (p[i][0] - p[i - 1][0], p[i][1] - p[i - 1][1], p[i][2] - p[i - 1][2]);
        (x * x + y * y + z * z).sqrt()
    });
    each.sum()
}

/// Prints the ratios of two pairs of calls: the tangent on structs and on slices, and then the adjoint.
macro_rules! compare {
    ($name:literal, $state:expr, |$pattern:pat_param| $($call:expr),*) => {
        let times = common::fastest($state, &[$(&|$pattern| _ = std::hint::black_box($call)),*]);
        println!("{:<28} {:>8.2} {:>8.2}", $name, times[0] / times[1], times[2] / times[3]);
    };
}

fn chains(len: usize) {
    let chain = Chain { positions: common::numbers(len, 0), stiffness: common::numbers(len, 1), rest: 0.3 };
    let mut shadow = zero_shadow(&chain);
    (shadow.positions, shadow.stiffness) = (common::numbers(len, 2), common::numbers(len, 3));
    let state = &mut (chain, shadow);
    macro_rules! reading {
        ($name:literal, $tangent:ident, $adjoint:ident, $bare:ident) => {
            compare!(
                $name,
                state,
                |(c, d)| c.$tangent(d),
                $bare::tangent(&c.positions, &d.positions, &c.stiffness, &d.stiffness, c.rest, d.rest),
                c.$adjoint(d, 1.0),
                $bare::adjoint(
                    &c.positions,
                    &mut d.positions,
                    &c.stiffness,
                    &mut d.stiffness,
                    c.rest,
                    &mut d.rest,
                    1.0
                )
            );
        };
    }
    macro_rules! writing {
        ($name:literal, $tangent:ident, $adjoint:ident, $bare:ident) => {
            compare!(
                $name,
                state,
                |(c, d)| c.$tangent(d),
                $bare::tangent(&mut c.positions, &mut d.positions, &c.stiffness, &d.stiffness, c.rest, d.rest),
                c.$adjoint(d),
                $bare::adjoint(&mut c.positions, &mut d.positions, &c.stiffness, &mut d.stiffness, c.rest, &mut d.rest)
            );
        };
    }
    reading!("fields", fields_tangent, fields_adjoint, energy);
    reading!("fields, parallel", parallel_fields_tangent, parallel_fields_adjoint, parallel_energy);
    reading!("methods", methods_tangent, methods_adjoint, energy);
    reading!("methods, parallel", parallel_methods_tangent, parallel_methods_adjoint, parallel_energy);
    writing!("&mut self", relax_tangent, relax_adjoint, relax);
    writing!("&mut self, parallel", parallel_relax_tangent, parallel_relax_adjoint, parallel_relax);
}

fn points(len: usize) {
    let bare: Vec<[f64; 3]> = common::numbers(3 * len, 0).as_chunks().0.to_vec();
    let points: Vec<_> = bare.iter().map(|&[x, y, z]| Point { x, y, z }).collect();
    let state = &mut (zero_shadow(&points), zero_shadow(&bare));
    macro_rules! lengths {
        ($name:literal, $own:ident, $bare:ident) => {
            compare!(
                $name,
                state,
                |d| $own::tangent(&points, &d.0),
                $bare::tangent(&bare, &d.1),
                $own::adjoint(&points, &mut d.0, 1.0),
                $bare::adjoint(&bare, &mut d.1, 1.0)
            );
        };
    }
    lengths!("small structs", length, bare_length);
    lengths!("small structs, parallel", parallel_length, parallel_bare_length);
}

fn main() {
    for len in [2_000, 500_000] {
        println!("{:<28} {:>8} {:>8}", format!("{len} elements"), "tangent", "adjoint");
        chains(len);
        points(len);
    }
}
