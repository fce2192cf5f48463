//! The checks that a public form makes of its shadows before it writes anything.

use super::{Differentiable, Step};
use crate::directions::Directions;

/// Panics unless `shadow` has the shape of `value`, the parameter called `name`.
#[inline]
#[track_caller]
pub fn check_shape<T: Differentiable + ?Sized, D: Directions>(name: &str, value: &T, shadow: &T::Shadow<D>) {
    if !T::FIXED_SHAPE
        && let Err(mismatch) = value.compare_shape::<D>(shadow)
    {
        mismatch.panic(name);
    }
}

/// [`check_shape`] for a slice parameter, whose shadow is passed as a slice too.
///
/// It compares only the lengths if the elements have a fixed shape.
#[inline]
#[track_caller]
pub fn check_slice_shape<T: Differentiable, D: Directions>(name: &str, value: &[T], shadow: &[T::Shadow<D>]) {
    if let Err(mismatch) = compare_slices::<T, D>(value, shadow) {
        mismatch.panic(name);
    }
}

#[inline]
pub(super) fn compare_slices<T: Differentiable, D: Directions>(
    values: &[T],
    shadows: &[T::Shadow<D>],
) -> Result<(), ShapeMismatch> {
    if values.len() != shadows.len() {
        return Err(ShapeMismatch::lengths(values.len(), shadows.len()));
    }
    if !T::FIXED_SHAPE {
        for (index, (value, shadow)) in values.iter().zip(shadows).enumerate() {
            value.compare_shape::<D>(shadow).map_err(|mismatch| mismatch.inside(Step::Index(index)))?;
        }
    }
    Ok(())
}

/// Where and how a shadow's shape differs from its value's.
// Boxed so that a comparison that succeeds returns in one register.
#[derive(Debug)]
pub struct ShapeMismatch(Box<Difference>);

#[derive(Debug)]
struct Difference {
    path: String,
    value: String,
    shadow: String,
}

impl ShapeMismatch {
    /// Two sequences of different lengths.
    #[cold]
    pub fn lengths(value: usize, shadow: usize) -> Self {
        Self::new(format!("has length {value}"), format!("has length {shadow}"))
    }

    /// Two different variants of an enum.
    #[cold]
    pub fn variants(value: &str, shadow: &str) -> Self {
        Self::new(format!("is `{value}`"), format!("is `{shadow}`"))
    }

    fn new(value: String, shadow: String) -> Self {
        Self(Box::new(Difference { path: String::new(), value, shadow }))
    }

    /// The same mismatch, seen from the value that holds the mismatched part at `step`.
    #[cold]
    #[must_use]
    pub fn inside(mut self, step: Step) -> Self {
        self.0.path.insert_str(0, &step.to_string());
        self
    }

    /// Words the mismatch for a value called `name`.
    pub(crate) fn describe(&self, name: &str) -> String {
        let Difference { path, value, shadow } = &*self.0;
        format!("`{name}{path}` {value}, but its shadow {shadow}")
    }

    #[cold]
    #[inline(never)]
    #[track_caller]
    fn panic(self, name: &str) -> ! {
        panic!("{}", self.describe(name))
    }
}
