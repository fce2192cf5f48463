//! A problem's own copies of the differentiated arguments. Each is in a box, whether or not its type has a size.

use crate::check::{EachParameter, Floats, Parameters, RebuildOwned};
use crate::directions::Directions;
use crate::shadow::{Differentiable, ShadowIn, for_each_tuple};

/// [`RebuildOwned`], as a bound in generated code. It has no supertrait, since a bound that implied
/// `Differentiable` would keep rustc from seeing what the type's shadow is.
#[diagnostic::on_unimplemented(
    message = "the function runs on copies of its arguments, but `{Self}` cannot be copied",
    note = "the parts of a differentiated parameter that carry no derivative must be `Clone`"
)]
pub trait Boxable {
    /// A copy that takes its floats from `floats`.
    fn boxed(&self, floats: &mut Floats) -> Box<Self>;
}

#[diagnostic::do_not_recommend]
impl<T: RebuildOwned + ?Sized> Boxable for T {
    fn boxed(&self, floats: &mut Floats) -> Box<T> {
        self.rebuild_owned(floats).into()
    }
}

/// A copy for a function that takes the argument by value.
pub fn moved<T: Boxable>(value: &T) -> T {
    *value.boxed(&mut Floats::unchanged())
}

/// A named copy of an argument.
pub struct Argument<T: ?Sized> {
    name: &'static str,
    is_output: bool,
    value: Box<T>,
}

/// Copies the argument of the parameter `name`.
pub fn argument<T: Boxable + ?Sized>(name: &'static str, is_output: bool, value: &T) -> Argument<T> {
    Argument { name, is_output, value: value.boxed(&mut Floats::unchanged()) }
}

impl<T: Differentiable + Boxable + ?Sized> Parameters for Argument<T> {
    type Values = Box<T>;

    fn values(&self, floats: &mut Floats) -> Box<T> {
        T::boxed(&self.value, floats)
    }

    fn for_each<D: Directions>(&self, value: &Box<T>, shadow: &mut Box<ShadowIn<T, D>>, each: &mut impl EachParameter) {
        each.parameter::<Box<T>, D>(self.name, self.is_output, value, shadow);
    }
}

/// The arguments of a [`Problem`](super::Problem).
pub trait Arguments {
    /// One owned value, such as a `Vec<f64>` for a `&[f64]`, or a tuple of several.
    type Owned;

    #[doc(hidden)]
    fn unboxed(&self) -> Self::Owned;
}

impl<T: RebuildOwned + ?Sized> Arguments for Box<T> {
    type Owned = T::Owned;

    fn unboxed(&self) -> T::Owned {
        T::rebuild_owned(self, &mut Floats::unchanged())
    }
}

macro_rules! tuple {
    ($($index:tt $part:ident),+) => {
        impl<$($part: Arguments),+> Arguments for ($($part,)+) {
            type Owned = ($($part::Owned,)+);

            fn unboxed(&self) -> Self::Owned {
                ($(self.$index.unboxed(),)+)
            }
        }
    };
}
for_each_tuple!(tuple);
