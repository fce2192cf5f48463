//! Objects that code without the attribute has made, in more directions than they have sweeps ready for.

use rayon_ad::differentiate;

use crate::support::assert_close;

#[differentiate]
trait Potential: Sync {
    fn at(&self, r: f64) -> f64;
}

/// The trait cannot name these types.
mod kinds {
    use rayon_ad::{Differentiable, differentiate};

    use super::Potential;

    #[derive(Differentiable)]
    struct Spring(f64);

    #[derive(Differentiable)]
    struct Ripple;

    #[differentiate]
    impl Potential for Spring {
        fn at(&self, r: f64) -> f64 {
            self.0 * r * r
        }
    }

    #[differentiate]
    impl Potential for Ripple {
        fn at(&self, r: f64) -> f64 {
            r.sin()
        }
    }

    #[cfg(any())]
    #[differentiate]
    impl Potential for Missing {}

    pub(super) fn all() -> Vec<Box<dyn Potential>> {
        vec![Box::new(Spring(3.0)), Box::new(Ripple)]
    }
}

#[differentiate(wrt(r))]
fn energy(potentials: &[Box<dyn Potential>], r: f64) -> f64 {
    potentials.iter().map(|potential| potential.at(r)).sum()
}

#[test]
fn a_passive_object_has_any_number_of_directions() {
    let (potentials, seeds, mut r_b) = (kinds::all(), [1.0, 2.0, 3.0, 4.0, 5.0], [0.0; 5]);
    let expected = seeds.map(|seed| seed * (3.0 + 0.5_f64.cos()));
    assert_close(&energy::tangent_vector(&potentials, 0.5, seeds).1, &expected);
    energy::adjoint_vector(&potentials, 0.5, &mut r_b, seeds);
    assert_close(&r_b, &expected);
}
