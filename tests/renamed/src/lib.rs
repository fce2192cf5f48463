//! Differentiates through another crate's types, with `rayon-ad` under another name.
#![cfg(test)]

use autodiff::{Differentiable, differentiate};
use upstream::springs::{Point, Potential, Spring, integral, softened};

#[derive(Clone, Differentiable)]
struct Well {
    depth: f64,
    centre: Point,
}

#[differentiate]
impl Potential for Well {
    fn energy(&self, at: Point) -> f64 {
        -self.depth * (-(at - self.centre).length()).exp()
    }
}

#[differentiate]
fn total(well: &Well, spring: &Spring, x: f64) -> f64 {
    let (mut stiffer, mut at) = (Spring::new(spring.stiffness()), Point { x, y: 1.0 });
    stiffer.stiffen(x);
    at.y *= softened(x);
    let all: [&dyn Potential; 3] = [well, spring, &stiffer];
    all.iter().map(|each| each.doubled(at)).sum::<f64>() + integral(|t| well.energy(Point { x: t, y: x }), x)
}

#[test]
fn types_traits_closures_and_rules_cross_crates() {
    let well = Well { depth: 2.0, centre: Point { x: 0.1, y: -0.4 } };
    assert!(total::check(&well, &Spring::new(1.5), 0.7).undecided.is_empty());
    assert_eq!(Spring::new(2.0).energy_gradient(Point { x: 3.0, y: 4.0 }).1.1.x, 12.0);
}
