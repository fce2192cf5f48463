//! Parameters and results whose types have no shadow.

use rayon_ad::differentiate;


#[differentiate]
fn takes_a_map(table: &std::collections::HashMap<u32, f64>) -> f64 { table[&0] }

#[differentiate]
fn takes_a_pointer(x: *const f64) -> f64 { unsafe { *x } }

fn main() {}
