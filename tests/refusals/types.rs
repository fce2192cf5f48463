//! Parameters and results whose types have no shadow.

use rayon_ad::differentiate;

struct Spring {
    stiffness: f64,
}

#[differentiate]
fn takes_a_struct(spring: &Spring, x: f64) -> f64 { spring.stiffness * x }

#[differentiate]
fn returns_a_struct(x: f64) -> Spring { Spring { stiffness: x } }

#[differentiate]
fn takes_a_box(x: Box<f64>) -> f64 { *x * *x }

#[differentiate]
fn takes_a_function(g: fn(f64) -> f64, x: f64) -> f64 { g(x) }

#[differentiate]
fn takes_a_map(table: &std::collections::HashMap<u32, f64>) -> f64 { table[&0] }

#[differentiate]
fn takes_a_pointer(x: *const f64) -> f64 { unsafe { *x } }

fn main() {}
