//! Shadows of the types that have no parts: floats, and what carries no derivative.

use super::{Differentiable, Flat, ShapeMismatch, Visitor};
use crate::directions::{Directions, Lanes};
use crate::scalar::Scalar;

macro_rules! floats {
    ($($float:ty),*) => {$(
        impl Flat for $float {
            fn for_each_float(&self, read: &mut impl FnMut(f64)) {
                read(self.into_f64());
            }

            fn replace_floats(&mut self, next: &mut impl FnMut() -> f64) {
                *self = Self::from_f64(next());
            }
        }

        impl Differentiable for $float {
            type Shadow<D: Directions> = D::Of<$float>;
            const FIXED_SHAPE: bool = true;

            #[inline]
            fn zero_shadow<D: Directions>(&self) -> D::Of<$float> {
                Lanes::splat(0.0)
            }

            #[inline]
            fn compare_shape<D: Directions>(&self, _: &D::Of<$float>) -> Result<(), ShapeMismatch> {
                Ok(())
            }

            #[inline]
            fn visit<D: Directions>(&self, shadow: &mut D::Of<$float>, visitor: &mut impl Visitor) {
                visitor.float(*self, shadow.lanes_mut());
            }

            #[inline]
            fn visit_each<D: Directions>(values: &[Self], shadows: &mut [D::Of<$float>], visitor: &mut impl Visitor) {
                visitor.floats::<$float, D>(values, shadows);
            }
        }
    )*};
}
floats!(f32, f64);

macro_rules! discrete {
    ($($discrete:ty),*) => {$(
        impl Flat for $discrete {
            fn for_each_float(&self, _: &mut impl FnMut(f64)) {}
            fn replace_floats(&mut self, _: &mut impl FnMut() -> f64) {}
        }

        impl Differentiable for $discrete {
            type Shadow<D: Directions> = ();
            const FIXED_SHAPE: bool = true;

            #[inline]
            fn zero_shadow<D: Directions>(&self) {}

            #[inline]
            fn compare_shape<D: Directions>(&self, (): &()) -> Result<(), ShapeMismatch> {
                Ok(())
            }

            #[inline]
            fn visit<D: Directions>(&self, (): &mut (), visitor: &mut impl Visitor) {
                visitor.discrete(&self);
            }
        }
    )*};
}
discrete!(u8, u16, u32, u64, u128, usize);
discrete!(i8, i16, i32, i64, i128, isize);
discrete!(bool, char, (), str, String);
discrete!(std::ops::Range<usize>, std::cmp::Ordering, std::time::Duration);
