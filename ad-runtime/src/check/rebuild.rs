//! Copies of an argument with other floats in it, which is what finite differences need.

use super::flat::floats_of;
use crate::scalar::Scalar;
use crate::shadow::{Differentiable, for_each_tuple};

/// A type whose values a check can copy and perturb.
#[diagnostic::on_unimplemented(
    message = "a derivative check cannot make perturbed copies of `{Self}`",
    note = "the parts of a checked parameter that carry no derivative must be `Clone`"
)]
pub trait Rebuild: Differentiable + Sized {
    /// Copies the value, taking its floats from `floats` in the order of
    /// [`Differentiable::visit`].
    #[must_use]
    fn rebuild(&self, floats: &mut Floats) -> Self;
}

/// [`Rebuild`] for what a reference may point to, which includes slices and `str`.
#[diagnostic::on_unimplemented(
    message = "a derivative check cannot make perturbed copies of `{Self}`",
    note = "the parts of a checked parameter that carry no derivative must be `Clone`"
)]
pub trait RebuildOwned: Differentiable {
    /// The type itself, or `Vec<T>` for `[T]`, or `String` for `str`.
    type Owned: Rebuild + Into<Box<Self>>;

    /// As [`Rebuild::rebuild`].
    fn rebuild_owned(&self, floats: &mut Floats) -> Self::Owned;
}

/// Copies an argument for a function that takes it by value. The type need not be `Clone`.
pub fn copy<T: Rebuild>(value: &T) -> T {
    value.rebuild(&mut Floats::unchanged())
}

/// The floats still to be put into a copy. Once they run out, the copy keeps the original's.
#[derive(Debug)]
pub struct Floats<'a>(pub(crate) &'a [f64]);

impl Floats<'_> {
    pub(crate) fn unchanged() -> Self {
        Self(&[])
    }

    /// Skips the floats of `value` if they are the ones that it already has.
    pub(crate) fn skip_if_unchanged<T: Differentiable + ?Sized>(&mut self, value: &T) -> bool {
        if self.0.is_empty() {
            return true;
        }
        let own = floats_of(value);
        let (next, rest) = self.0.split_at(own.len());
        let is_unchanged = own.iter().zip(next).all(|(a, b)| a.total_cmp(b).is_eq());
        if is_unchanged {
            self.0 = rest;
        }
        is_unchanged
    }
}

impl<T: Rebuild> RebuildOwned for T {
    type Owned = T;

    fn rebuild_owned(&self, floats: &mut Floats) -> T {
        self.rebuild(floats)
    }
}

impl<T: Rebuild> RebuildOwned for [T] {
    type Owned = Vec<T>;

    fn rebuild_owned(&self, floats: &mut Floats) -> Vec<T> {
        self.iter().map(|element| element.rebuild(floats)).collect()
    }
}

impl RebuildOwned for str {
    type Owned = String;

    fn rebuild_owned(&self, _: &mut Floats) -> String {
        self.to_owned()
    }
}

macro_rules! floats {
    ($($float:ty),*) => {$(
        impl Rebuild for $float {
            fn rebuild(&self, floats: &mut Floats) -> Self {
                let [next, rest @ ..] = floats.0 else {
                    return *self;
                };
                floats.0 = rest;
                Self::from_f64(*next)
            }
        }
    )*};
}
floats!(f32, f64);

macro_rules! discrete {
    ($($discrete:ty),*) => {$(
        impl Rebuild for $discrete {
            fn rebuild(&self, _: &mut Floats) -> Self {
                Clone::clone(self)
            }
        }
    )*};
}
discrete!(u8, u16, u32, u64, u128, usize);
discrete!(i8, i16, i32, i64, i128, isize);
discrete!(bool, char, (), String);
discrete!(std::ops::Range<usize>, std::cmp::Ordering, std::time::Duration);

impl<T: Rebuild> Rebuild for Vec<T> {
    fn rebuild(&self, floats: &mut Floats) -> Self {
        self.as_slice().rebuild_owned(floats)
    }
}

impl<T: Rebuild, const K: usize> Rebuild for [T; K] {
    fn rebuild(&self, floats: &mut Floats) -> Self {
        self.each_ref().map(|element| element.rebuild(floats))
    }
}

impl<T: Rebuild> Rebuild for Option<T> {
    fn rebuild(&self, floats: &mut Floats) -> Self {
        self.as_ref().map(|value| value.rebuild(floats))
    }
}

impl<T: Rebuild, E: Clone> Rebuild for Result<T, E> {
    fn rebuild(&self, floats: &mut Floats) -> Self {
        self.as_ref().map(|value| value.rebuild(floats)).map_err(E::clone)
    }
}

impl<T: RebuildOwned + ?Sized> Rebuild for Box<T> {
    fn rebuild(&self, floats: &mut Floats) -> Self {
        T::rebuild_owned(self, floats).into()
    }
}

/// A perturbed target is leaked: the function may keep the reference for its whole lifetime,
/// which can be `'static`. An unchanged target is shared.
impl<T: RebuildOwned + ?Sized> Rebuild for &T {
    fn rebuild(&self, floats: &mut Floats) -> Self {
        if floats.skip_if_unchanged(*self) { self } else { Box::leak(T::rebuild_owned(self, floats).into()) }
    }
}

/// The target is leaked, as for `&T`, and can never be shared.
impl<T: RebuildOwned + ?Sized> Rebuild for &mut T {
    fn rebuild(&self, floats: &mut Floats) -> Self {
        Box::leak(T::rebuild_owned(self, floats).into())
    }
}

macro_rules! tuple {
    ($($index:tt $part:ident),+) => {
        impl<$($part: Rebuild),+> Rebuild for ($($part,)+) {
            fn rebuild(&self, floats: &mut Floats) -> Self {
                ($(self.$index.rebuild(floats),)+)
            }
        }
    };
}
for_each_tuple!(tuple);

/// A field of a derived type: `(&&Part(&field)).rebuilt(floats)`, or `.cloned()` if it is passive.
///
/// Method lookup settles for [`Uncopyable`] if it must, so that a field which cannot be copied
/// spoils only the checks that meet it.
#[doc(hidden)]
pub struct Part<'a, T>(pub &'a T);

#[doc(hidden)]
pub trait Rebuilt<T> {
    fn rebuilt(self, floats: &mut Floats) -> T;
}

impl<T: Rebuild> Rebuilt<T> for &&Part<'_, T> {
    fn rebuilt(self, floats: &mut Floats) -> T {
        self.0.rebuild(floats)
    }
}

#[doc(hidden)]
pub trait Cloned<T> {
    fn cloned(self) -> T;
}

impl<T: Clone> Cloned<T> for &&Part<'_, T> {
    fn cloned(self) -> T {
        self.0.clone()
    }
}

#[doc(hidden)]
pub trait Uncopyable<T>: Sized {
    fn cloned(self) -> T {
        panic!(
            "the function runs on copies of its arguments, but a field of type `{}` is not `Clone`",
            std::any::type_name::<T>()
        )
    }

    fn rebuilt(self, _: &mut Floats) -> T {
        self.cloned()
    }
}

impl<T> Uncopyable<T> for &Part<'_, T> {}
