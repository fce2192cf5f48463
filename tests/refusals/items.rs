//! Items and signatures that the macro can tell it does not support.

use rayon_ad::differentiate;

#[differentiate]
struct Spring {
    stiffness: f64,
}


impl Spring {
    #[differentiate]
    fn energy(&self, x: f64) -> f64 { self.stiffness * x * x }

    #[differentiate]
    fn unit_energy(x: f64) -> f64 { x * x }
}


trait Field {
    #[differentiate]
    fn at(x: f64) -> f64;
}


#[differentiate]
fn generic<T: std::ops::Mul<Output = T> + Copy>(a: T) -> T { a * a }


#[differentiate]
async fn asynchronous(a: f64) -> f64 { a }

#[differentiate]
unsafe fn unchecked(a: f64) -> f64 { a }

#[differentiate]
fn counts_its_calls(a: f64) -> f64 {
    static CALLS: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(0);
    a
}

fn main() {}
