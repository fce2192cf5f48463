//! The user's own code, under a name that the macro knows, is not mistaken for what it knows.

use rayon_ad::differentiate;

fn swap(a: &mut f64, b: &mut f64) { *a *= *b }

#[differentiate]
fn own_swap(mut p: f64, mut q: f64) -> f64 {
    swap(&mut p, &mut q);
    p + q
}

mod mem {
    pub fn take(a: &mut f64) -> f64 { *a * *a }
}

#[differentiate]
fn own_module(mut a: f64) -> f64 {
    mem::take(&mut a)
}

#[differentiate]
fn power(a: f64) -> f64 { a * a }

#[differentiate]
fn shadowed_callee(a: f64) -> f64 {
    fn power(a: f64) -> f64 { a * a * a }
    power(a)
}

macro_rules! info {
    ($a:expr) => { $a * $a };
}

#[differentiate]
fn logging_macro_with_a_value(a: f64) -> f64 {
    info!(a) + a
}

struct Table([f64; 2]);

impl std::ops::Index<f64> for Table {
    type Output = f64;
    fn index(&self, a: f64) -> &f64 { &self.0[a as usize] }
}

#[differentiate]
fn float_as_an_index(a: f64) -> f64 {
    Table([1.0, 2.0])[a] + a
}

fn main() {}
