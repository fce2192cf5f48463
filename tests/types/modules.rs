//! An annotated module, aliases, constants, generators and structs that borrow.

use rayon::prelude::*;
use rayon_ad::{Differentiable, Flat, differentiate};

use crate::support::{X, assert_decided};

type Real = f64;
type Field = Vec<Real>;
const G: Real = 9.81;
static W: [f64; 2] = [0.3, 0.7];

#[differentiate]
pub mod model {
    use super::*;

    #[derive(Differentiable, Clone, Debug, Default, PartialEq)]
    pub struct Cfg {
        pub k: Real,
        pub u: Field,
        pub n: usize,
        pub opt: Option<f64>,
        pub pair: (f64, i32),
        #[passive]
        pub dt: f64,
        pub name: String,
        pub mode: Mode,
    }

    #[derive(Differentiable, Clone, Copy, Debug, Default, PartialEq)]
    pub enum Mode {
        #[default]
        A,
        B,
    }
    impl Cfg {
        pub fn new(k: Real, n: usize) -> Self {
            Cfg { k, u: vec![0.0; n], n, dt: 0.1, ..Default::default() }
        }

        pub fn with_opt(mut self, o: f64) -> Self {
            self.opt = Some(o);
            self
        }

        pub fn u_mut(&mut self) -> &mut [Real] {
            &mut self.u
        }

        pub fn n(&self) -> usize {
            self.n
        }

        pub fn try_k(&self) -> Result<f64, String> {
            if self.k > 5.0 { Err(format!("{}", self.k)) } else { Ok(self.k) }
        }
        pub fn set(&mut self, k: f64) -> &mut Self {
            self.k = k;
            self
        }
        pub fn step(&mut self) {
            let Self { k, u, dt, .. } = self;
            let old = u.clone();
            u.par_iter_mut()
                .enumerate()
                .skip(1)
                .for_each(|(i, u)| *u += *dt * *k * (old[i - 1] - old[i]) * G * W[i % 2]);
        }
    }
    impl std::fmt::Display for Cfg {
        fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
            write!(f, "{}", self.k)
        }
    }
    pub fn total(c: &Cfg) -> Real {
        c.u.iter().map(|u| u * u).sum::<Real>()
            * c.opt.unwrap_or(1.0)
            * match c.mode {
                Mode::A => 1.0,
                Mode::B => 2.0,
            }
    }
    pub fn idx(i: usize) -> usize {
        i + 1
    }
}
use model::Cfg;

#[differentiate]
fn builds(x: &[f64]) -> f64 {
    let mut c = Cfg::new(x[0], 4).with_opt(x[1]);
    c.u_mut().copy_from_slice(&x[2..]);
    for _ in 0..c.n() {
        c.step();
    }
    c.set(x[3]).step();
    c.pair.0 = x[model::idx(1)];
    c.mode = model::Mode::B;
    let _s = c.to_string();
    model::total(&c) * c.try_k().unwrap() * c.pair.0
}

#[test]
fn a_module_of_builders_and_accessors() {
    assert_decided(builds::check(&X));
    let mut c = Cfg::new(0.3, 6).with_opt(2.0);
    c.u = X.to_vec();
    assert_decided(c.step_check());
    let g = model::total::gradient(&c).1;
    assert_eq!(g.to_flat()[1..7], X.map(|u| 4.0 * u));
    assert!(format!("{g:?}").starts_with("Cfg { k: 0.0, u: [2.8, "));
    let mut near = g.clone();
    near.k += 1e-9;
    approx::assert_abs_diff_eq!(g, near, epsilon = 1e-8);
    approx::assert_abs_diff_ne!(g, near, epsilon = 1e-10);
    c.copy_from_flat(&near.to_flat());
    assert_eq!((c.k, c.dt), (1e-9, 0.1));
}
struct Rng(u64);
impl Rng {
    fn next(&mut self) -> f64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1);
        (self.0 >> 11) as f64 / (1u64 << 53) as f64
    }

    fn range(&mut self, a: f64, b: f64) -> f64 {
        a + (b - a) * self.next()
    }
}

#[derive(Differentiable)]
struct Walker {
    x: f64,
    #[passive]
    rng: Rng,
}

#[differentiate]
impl Walker {
    fn go(&mut self, s: f64) {
        self.x += s * self.x * self.rng.range(-1.0, 1.0);
    }
}

#[differentiate(passive(rng))]
fn draw(s: f64, rng: &mut Rng) -> f64 {
    s * rng.next()
}

#[differentiate]
fn walks(x: &[f64]) -> f64 {
    (0..5u64)
        .into_par_iter()
        .map(|i| {
            let mut w = Walker { x: x[0], rng: Rng(i) };
            let mut r = Rng(i + 9);
            for _ in 0..3 {
                w.go(x[1] + draw(x[2], &mut r));
            }
            w.x * draw(x[3], &mut w.rng)
        })
        .sum()
}

#[test]
fn random_numbers_are_drawn_in_loops() {
    assert_decided(walks::check(&X));
}
struct Mesh {
    h: Vec<f64>,
    cells: Vec<[usize; 2]>,
}
impl Mesh {
    fn len(&self, c: usize) -> f64 {
        self.h[c]
    }
}

#[derive(Differentiable)]
struct Prob<'a> {
    #[passive]
    mesh: &'a Mesh,
    k: &'a [f64],
    out: &'a mut Vec<f64>,
}

#[differentiate(passive(mesh))]
impl<'a> Prob<'a> {
    fn new(mesh: &'a Mesh, k: &'a [f64], out: &'a mut Vec<f64>) -> Self {
        Self { mesh, k, out }
    }

    fn run(&mut self) {
        for (c, &[a, b]) in self.mesh.cells.iter().enumerate() {
            self.out.push(self.k[a] * self.k[b] / self.mesh.len(c));
        }
    }
}

#[differentiate]
fn borrows(x: &[f64]) -> f64 {
    let mesh = Mesh { h: vec![1.0, 2.0], cells: vec![[0, 1], [1, 4]] };
    let mut out = Vec::new();
    Prob::new(&mesh, x, &mut out).run();
    out[0] * out[1]
}

#[test]
fn a_struct_borrows_its_input_and_its_output() {
    assert_decided(borrows::check(&X));
}
