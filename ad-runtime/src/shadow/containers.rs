//! Shadows of the standard types that hold other values.

use super::shape::compare_slices;
use super::{Differentiable, ShapeMismatch, Step, Visitor};
use crate::directions::Directions;

impl<T: Differentiable> Differentiable for [T] {
    type Shadow<D: Directions> = Vec<T::Shadow<D>>;
    const FIXED_SHAPE: bool = false;

    #[inline]
    fn zero_shadow<D: Directions>(&self) -> Self::Shadow<D> {
        match self.first() {
            Some(first) if T::FIXED_SHAPE => crate::context::zeros(first.zero_shadow::<D>(), self.len()),
            _ => self.iter().map(T::zero_shadow::<D>).collect(),
        }
    }

    #[inline]
    fn compare_shape<D: Directions>(&self, shadow: &Self::Shadow<D>) -> Result<(), ShapeMismatch> {
        compare_slices::<T, D>(self, shadow)
    }

    #[inline]
    fn visit<D: Directions>(&self, shadow: &mut Self::Shadow<D>, visitor: &mut impl Visitor) {
        visitor.discrete(&format_args!("of length {}", self.len()));
        T::visit_each::<D>(self, shadow, visitor);
    }
}

impl<T: Differentiable, const K: usize> Differentiable for [T; K] {
    type Shadow<D: Directions> = [T::Shadow<D>; K];
    const FIXED_SHAPE: bool = T::FIXED_SHAPE;

    #[inline]
    fn zero_shadow<D: Directions>(&self) -> Self::Shadow<D> {
        self.each_ref().map(T::zero_shadow::<D>)
    }

    #[inline]
    fn compare_shape<D: Directions>(&self, shadow: &Self::Shadow<D>) -> Result<(), ShapeMismatch> {
        compare_slices::<T, D>(self, shadow)
    }

    #[inline]
    fn visit<D: Directions>(&self, shadow: &mut Self::Shadow<D>, visitor: &mut impl Visitor) {
        T::visit_each::<D>(self, shadow, visitor);
    }
}

/// Gives a type the shadow of what it dereferences to, passed through `$wrap`.
macro_rules! pointer {
    ([$($bound:tt)*] $pointer:ty => $target:ty, $shadow:ty, $wrap:path) => {
        impl<T: $($bound)*> Differentiable for $pointer {
            type Shadow<D: Directions> = $shadow;
            const FIXED_SHAPE: bool = <$target>::FIXED_SHAPE;

            #[inline]
            fn zero_shadow<D: Directions>(&self) -> $shadow {
                $wrap(<$target>::zero_shadow::<D>(self))
            }

            #[inline]
            fn compare_shape<D: Directions>(&self, shadow: &$shadow) -> Result<(), ShapeMismatch> {
                <$target>::compare_shape::<D>(self, shadow)
            }

            #[inline]
            fn visit<D: Directions>(&self, shadow: &mut $shadow, visitor: &mut impl Visitor) {
                <$target>::visit::<D>(self, shadow, visitor);
            }
        }
    };
}
pointer!([Differentiable] Vec<T> => [T], Vec<T::Shadow<D>>, std::convert::identity);
pointer!([Differentiable + ?Sized] &T => T, T::Shadow<D>, std::convert::identity);
pointer!([Differentiable + ?Sized] &mut T => T, T::Shadow<D>, std::convert::identity);
pointer!([Differentiable + ?Sized] Box<T> => T, Box<T::Shadow<D>>, Box::new);
pointer!([Differentiable + ?Sized] std::rc::Rc<T> => T, Box<T::Shadow<D>>, Box::new);
pointer!([Differentiable + ?Sized] std::sync::Arc<T> => T, Box<T::Shadow<D>>, Box::new);
pointer!([Differentiable] crossbeam_utils::CachePadded<T> => T, T::Shadow<D>, std::convert::identity);

/// Gives an `Option` for a shadow to an enum whose variant `$full` alone carries a derivative.
macro_rules! optional {
    ($enum:ident<T $(, $other:ident)?>, $full:ident, $empty:ident) => {
        impl<T: Differentiable $(, $other)?> Differentiable for $enum<T $(, $other)?> {
            type Shadow<D: Directions> = Option<T::Shadow<D>>;
            const FIXED_SHAPE: bool = false;

            #[inline]
            fn zero_shadow<D: Directions>(&self) -> Self::Shadow<D> {
                self.iter().next().map(T::zero_shadow::<D>)
            }

            #[inline]
            fn compare_shape<D: Directions>(
                &self,
                shadow: &Self::Shadow<D>,
            ) -> Result<(), ShapeMismatch> {
                match (self, shadow) {
                    ($full(value), Some(shadow)) => value.compare_shape::<D>(shadow),
                    ($full(_), None) => Err(ShapeMismatch::variants(stringify!($full), "None")),
                    (_, Some(_)) => Err(ShapeMismatch::variants(stringify!($empty), "Some")),
                    (_, None) => Ok(()),
                }
            }

            #[inline]
            fn visit<D: Directions>(&self, shadow: &mut Self::Shadow<D>, visitor: &mut impl Visitor) {
                let $full(value) = self else {
                    return visitor.discrete(&format_args!(stringify!($empty)));
                };
                visitor.discrete(&format_args!(stringify!($full)));
                if let Some(shadow) = shadow {
                    value.visit::<D>(shadow, visitor);
                }
            }
        }
    };
}
optional!(Option<T>, Some, None);
optional!(Result<T, E>, Ok, Err);

macro_rules! tuple {
    ($($index:tt $part:ident),+) => {
        impl<$($part: Differentiable),+> Differentiable for ($($part,)+) {
            type Shadow<D: Directions> = ($($part::Shadow<D>,)+);
            const FIXED_SHAPE: bool = $($part::FIXED_SHAPE)&&+;

            #[inline]
            fn zero_shadow<D: Directions>(&self) -> Self::Shadow<D> {
                ($(self.$index.zero_shadow::<D>(),)+)
            }

            #[inline]
            fn compare_shape<D: Directions>(
                &self,
                shadow: &Self::Shadow<D>,
            ) -> Result<(), ShapeMismatch> {
                $(self.$index
                    .compare_shape::<D>(&shadow.$index)
                    .map_err(|mismatch| mismatch.inside(Step::Field(stringify!($index))))?;)+
                Ok(())
            }

            #[inline]
            fn visit<D: Directions>(&self, shadow: &mut Self::Shadow<D>, visitor: &mut impl Visitor) {
                $(visitor.inside(Step::Field(stringify!($index)), |visitor| {
                    self.$index.visit::<D>(&mut shadow.$index, visitor);
                });)+
            }
        }
    };
}
for_each_tuple!(tuple);

/// Calls a macro with the indices and type parameters of each tuple that has a shadow.
macro_rules! for_each_tuple {
    ($implement:ident) => {
        $implement!(0 A);
        $implement!(0 A, 1 B);
        $implement!(0 A, 1 B, 2 C);
        $implement!(0 A, 1 B, 2 C, 3 E);
        $implement!(0 A, 1 B, 2 C, 3 E, 4 H);
        $implement!(0 A, 1 B, 2 C, 3 E, 4 H, 5 I);
        $implement!(0 A, 1 B, 2 C, 3 E, 4 H, 5 I, 6 J);
        $implement!(0 A, 1 B, 2 C, 3 E, 4 H, 5 I, 6 J, 7 L);
    };
}
pub(crate) use for_each_tuple;
