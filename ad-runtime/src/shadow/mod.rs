//! Which types carry derivatives, and the types that hold those derivatives.

mod containers;
mod flat;
mod leaves;
mod shape;
mod visit;

use std::fmt::Debug;

use crate::directions::{Directions, Many, One};

pub(crate) use containers::for_each_tuple;
pub use flat::{Flat, all_close};
pub use shape::{ShapeMismatch, check_shape, check_slice_shape};
pub use visit::{Step, Visitor};

/// A type with a shadow: a value of the same shape that holds a derivative for each float.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot carry a derivative",
    label = "this type has no shadow",
    note = "if it is your own type, add `#[derive(Differentiable)]` to it",
    note = "if no derivative is wanted, name the parameter in `#[differentiate(passive(..))]`, \
            or mark the field `#[passive]`"
)]
pub trait Differentiable: Flat {
    /// Owns the derivatives of the floats in `Self`, in the directions `D`.
    type Shadow<D: Directions>: Clone + Debug + PartialEq + Send + Sync;

    /// Whether every shadow fits every value, so that shapes need not be compared.
    const FIXED_SHAPE: bool;

    /// A shadow of this value's shape, with every derivative zero.
    fn zero_shadow<D: Directions>(&self) -> Self::Shadow<D>;

    /// Finds the first place where `shadow` does not have this value's shape.
    fn compare_shape<D: Directions>(&self, shadow: &Self::Shadow<D>) -> Result<(), ShapeMismatch>;

    /// Shows `visitor` each float beside its derivatives, in the order of declaration.
    ///
    /// Parts that `shadow` lacks are left out.
    fn visit<D: Directions>(&self, shadow: &mut Self::Shadow<D>, visitor: &mut impl Visitor);

    /// [`visit`](Self::visit) for the elements of a sequence.
    #[doc(hidden)]
    #[inline]
    fn visit_each<D: Directions>(values: &[Self], shadows: &mut [Self::Shadow<D>], visitor: &mut impl Visitor)
    where
        Self: Sized,
    {
        for (index, (value, shadow)) in values.iter().zip(shadows).enumerate() {
            visitor.inside(Step::Index(index), |visitor| value.visit::<D>(shadow, visitor));
        }
    }
}

/// The shadow of `T` in the forms `tangent` and `adjoint`.
pub type Shadow<T> = <T as Differentiable>::Shadow<One>;

/// The shadow of `T` in the directions `D`.
pub type ShadowIn<T, D> = <T as Differentiable>::Shadow<D>;

/// The shadow of `T` in the vector forms: each float becomes an array of `N`.
pub type VectorShadow<T, const N: usize> = <T as Differentiable>::Shadow<Many<N>>;

/// A shadow of the shape of `value`, with every derivative zero.
#[inline]
pub fn zero_shadow<T: Differentiable + ?Sized>(value: &T) -> Shadow<T> {
    value.zero_shadow::<One>()
}

/// A shadow of the shape of `value` for the vector forms, zero in all `N` directions.
#[inline]
pub fn zero_vector_shadow<const N: usize, T: Differentiable + ?Sized>(value: &T) -> VectorShadow<T, N> {
    value.zero_shadow::<Many<N>>()
}
