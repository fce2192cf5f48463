//! Calls to annotated functions of another crate.

use upstream::squash as renamed_squash;

use crate::programs::{X, Y};

programs!(
    #[check(&X, 0.8)]
    fn aliased_and_mutable_arguments(x: &[f64], gain: f64) -> f64 {
        let mut squashed = x.to_vec();
        renamed_squash(&mut squashed, gain);
        upstream::dot(&squashed, x) * upstream::dot(x, x)
    }

    #[check(&X, &Y)]
    #[options(wrt(x))]
    fn passive_argument(x: &[f64], weights: &[f64]) -> f64 {
        upstream::dot(x, weights)
    }
);

#[test]
fn the_gradient_of_a_dot_product_is_the_other_factor() {
    assert_eq!(analyses_on::passive_argument::gradient(&X, &Y).1, Y);
}
