//! `f::check`, which is the gradient check of the same forms that `f::problem` runs.

use super::Forms;
use crate::check::{Check, DIRECTIONS, Report};
use crate::directions::Many;

/// Checks the scalar forms that the function has, and the others if they were asked for.
#[track_caller]
pub fn check<const VECTOR: bool, const HESSIAN: bool, F: Forms<Wide = Many<DIRECTIONS>>>(forms: F) -> Report {
    let mut check = Check::new(forms.parameters(), |values| forms.function(values));
    if F::TANGENT {
        check = check.tangent(|values, shadows| forms.tangent((values, shadows)));
    }
    if const { F::TANGENT && VECTOR } {
        check = check.tangent_vector(|values, shadows| forms.tangent_vector((values, shadows)));
    }
    if F::ADJOINT {
        check = check.adjoint(|values, shadows, seed| forms.adjoint((values, shadows), seed));
    }
    if const { F::ADJOINT && VECTOR } {
        check = check.adjoint_vector(|values, shadows, seed| forms.adjoint_vector((values, shadows), seed));
    }
    if HESSIAN {
        check = check.hessian_vector(|values, directions| forms.hessian_vector((values, directions)));
    }
    check.assert()
}
