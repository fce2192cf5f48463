//! The gradient check finds a wrong second derivative.

use rayon_ad::check::{Check, Failure, input};
use rayon_ad::differentiate;

use crate::support::panic_message;

#[test]
fn a_wrong_rule_is_named_with_its_entry() {
    #[differentiate(partials = slope, hessian = without_curvature)]
    fn cube(x: f64) -> f64 {
        x * x * x
    }
    fn slope(x: f64, _: f64) -> f64 {
        3.0 * x * x
    }
    fn without_curvature(x: f64, _: f64, value: f64, _: f64) -> (f64, f64) {
        (slope(x, value), 0.0)
    }
    let message = panic_message(|| cube::check(2.0));
    assert!(
        message.contains("`hessian_vector` has the wrong derivative of `gradient.x` with respect to `x`"),
        "{message}"
    );
}

/// Checks `x[0] * x[1]`, with these errors in the value, in the gradient and above the Hessian's diagonal.
fn check_with_errors([value, gradient, corner]: [f64; 3]) -> Result<(), Failure> {
    let check = Check::new(input("x", &[2.0, 3.0]), |x| x[0] * x[1]).hessian_vector(|x, along| {
        (x[0] * x[1] + value, [x[1] + gradient, x[0]], [(1.0 + corner) * along[1], along[0]])
    });
    check.run().map(drop)
}

#[test]
fn each_of_the_three_results_is_checked() {
    assert_eq!(check_with_errors([0.0; 3]), Ok(()));
    assert!(matches!(check_with_errors([0.1, 0.0, 0.0]), Err(Failure::Value { .. })));
    assert!(
        matches!(check_with_errors([0.0, 0.1, 0.0]), Err(Failure::Derivative { output, .. }) if output == "result")
    );
    assert!(
        matches!(check_with_errors([0.0, 0.0, 1e-4]), Err(Failure::Derivative { output, .. }) if output.starts_with("gradient"))
    );
}
