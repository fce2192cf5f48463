//! Options that are misspelt, malformed or at odds with each other.

use rayon_ad::differentiate;

#[differentiate(tangnet)]
fn misspelt(a: f64) -> f64 { a }

#[differentiate(reverse)]
fn unknown(a: f64) -> f64 { a }

#[differentiate(adjont, vectr, sections = "splt")]
fn three_mistakes(a: f64) -> f64 { a }

#[differentiate(adjoint, adjoint)]
fn repeated(a: f64) -> f64 { a }

#[differentiate(tangent adjoint)]
fn missing_comma(a: f64) -> f64 { a }

#[differentiate(tangent = true)]
fn flag_with_a_value(a: f64) -> f64 { a }

#[differentiate(vector(8))]
fn direction_count(a: f64) -> f64 { a }

#[differentiate("adjoint")]
fn quoted_option(a: f64) -> f64 { a }

#[differentiate(wrt = a)]
fn wrt_without_parentheses(a: f64) -> f64 { a }

#[differentiate(wrt("a"))]
fn quoted_parameter(a: f64) -> f64 { a }

#[differentiate(wrt(velocty), passive(q))]
fn unknown_parameters(velocity: f64, mass: f64) -> f64 { velocity * mass }

#[differentiate(wrt(a, n), passive(a))]
fn contradictions(a: f64, n: i32) -> f64 { a.powi(n) }

#[differentiate(name = "forms")]
fn quoted_name(a: f64) -> f64 { a }

#[differentiate(directions = parallel)]
fn unquoted_choice(a: f64) -> f64 { a }

#[differentiate(prefetch)]
fn prefetch_without_a_value(a: f64) -> f64 { a }

#[differentiate(tangent, sections = "split", directions = "parallel")]
fn schedules_of_absent_forms(a: f64) -> f64 { a }

#[differentiate(hessian = by_hand)]
fn second_derivatives(a: f64) -> f64 { a }

#[differentiate(without(fusion, loops))]
fn unknown_pass(a: f64) -> f64 { a }

fn main() {
    // A mistake in the options does not spread to the callers of the forms.
    misspelt::tangent(1.0, 1.0);
    unknown_parameters::check(1.0, 1.0);
}
