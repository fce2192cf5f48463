//! Shadows of the types that have no parts: floats, and what carries no derivative.

use super::{Differentiable, ShapeMismatch, Visitor};
use crate::directions::{Directions, Lanes};

macro_rules! floats {
    ($($float:ty),*) => {$(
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

            fn visit<D: Directions>(&self, shadow: &mut D::Of<$float>, visitor: &mut impl Visitor) {
                visitor.float(*self, shadow.lanes_mut());
            }
        }
    )*};
}
floats!(f32, f64);

macro_rules! discrete {
    ($($discrete:ty),*) => {$(
        impl Differentiable for $discrete {
            type Shadow<D: Directions> = ();
            const FIXED_SHAPE: bool = true;

            #[inline]
            fn zero_shadow<D: Directions>(&self) {}

            #[inline]
            fn compare_shape<D: Directions>(&self, (): &()) -> Result<(), ShapeMismatch> {
                Ok(())
            }

            fn visit<D: Directions>(&self, (): &mut (), visitor: &mut impl Visitor) {
                visitor.discrete(&self);
            }
        }
    )*};
}
discrete!(u8, u16, u32, u64, u128, usize);
discrete!(i8, i16, i32, i64, i128, isize);
discrete!(bool, char, (), str, String);
