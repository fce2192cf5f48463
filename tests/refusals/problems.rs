use std::cell::Cell;

use rayon_ad::differentiate;

struct Generator(u32);

#[differentiate(passive(generator))]
fn noisy(x: f64, generator: &mut Generator) -> f64 {
    generator.0 += 1;
    x * f64::from(generator.0)
}

#[differentiate(passive(calls))]
fn counted(x: f64, calls: &Cell<u32>) -> f64 {
    calls.set(calls.get() + 1);
    x * x
}

#[differentiate]
fn square(x: f64) -> f64 {
    x * x
}

fn main() {
    let _ = noisy::problem(1.0, &Generator(0));
    counted::problem(1.0, &Cell::new(0)).jacobian();
    square::problem(1.0).hessian();
}
