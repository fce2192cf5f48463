//! Items and signatures that the macro can tell it does not support.

use rayon_ad::differentiate;

#[differentiate]
struct Spring {
    stiffness: f64,
}

#[differentiate]
impl Spring {
    fn force(&self, x: f64) -> f64 { self.stiffness * x }
}

impl Spring {
    #[differentiate]
    fn energy(&self, x: f64) -> f64 { self.stiffness * x * x }

    #[differentiate]
    fn unit_energy(x: f64) -> f64 { x * x }
}

#[differentiate]
trait Potential {
    fn at(&self, x: f64) -> f64;
}

trait Field {
    #[differentiate]
    fn at(x: f64) -> f64;
}

#[differentiate]
mod physics {}

#[differentiate]
fn generic<T: std::ops::Mul<Output = T> + Copy>(a: T) -> T { a * a }

#[differentiate(float(T))]
fn declared_float<T>(a: T) -> T { a }

#[differentiate]
fn closures(g: impl Fn(f64) -> f64, h: &dyn Fn(f64) -> f64, a: f64) -> f64 { g(h(a)) }

#[differentiate]
fn returns_an_iterator(v: &[f64]) -> impl Iterator<Item = f64> { v.iter().map(|v| v * v) }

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
