//! Values and shadows as flat lists of floats, which is how optimisers take them.

use super::for_each_tuple;

/// Something whose floats can be listed: any differentiable value, or its shadow.
///
/// The order is that of declaration, and passive fields are left out, so a value's list lines up
/// with its gradient's.
///
/// ```
/// use ad_runtime::shadow::Flat;
///
/// let mut state = (1.0_f32, vec![2.0_f64, 3.0]);
/// assert_eq!(state.to_flat(), [1.0, 2.0, 3.0]);
/// state.copy_from_flat(&[4.0, 5.0, 6.0]);
/// assert_eq!(state, (4.0, vec![5.0, 6.0]));
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot carry a derivative",
    label = "this type has no shadow",
    note = "if it is your own type, add `#[derive(Differentiable)]` to it",
    note = "if no derivative is wanted, name the parameter in `#[differentiate(passive(..))]`, or mark the field `#[passive]`"
)]
pub trait Flat {
    /// Shows `read` each float.
    fn for_each_float(&self, read: &mut impl FnMut(f64));

    /// Overwrites each float with what `next` gives.
    fn replace_floats(&mut self, next: &mut impl FnMut() -> f64);

    /// The number of floats.
    fn flat_len(&self) -> usize {
        let mut len = 0;
        self.for_each_float(&mut |_| len += 1);
        len
    }

    /// The floats.
    fn to_flat(&self) -> Vec<f64> {
        let mut floats = Vec::new();
        self.for_each_float(&mut |float| floats.push(float));
        floats
    }

    /// Overwrites the floats, and keeps everything else.
    ///
    /// # Panics
    ///
    /// Before anything is written, unless there are [`flat_len`](Self::flat_len) `floats`.
    #[track_caller]
    fn copy_from_flat(&mut self, floats: &[f64]) {
        let (wanted, given) = (self.flat_len(), floats.len());
        assert!(wanted == given, "the value holds {wanted} floats, but the slice has {given}");
        let mut floats = floats.iter();
        self.replace_floats(&mut || *floats.next().expect("they were counted"));
    }
}

/// Whether the two have as many floats, and each pair `is_close`.
pub fn all_close<T: Flat>(a: &T, b: &T, is_close: impl Fn(&f64, &f64) -> bool) -> bool {
    let (a, b) = (a.to_flat(), b.to_flat());
    a.len() == b.len() && a.iter().zip(&b).all(|(a, b)| is_close(a, b))
}

macro_rules! elements {
    ($([$($generics:tt)*] $Container:ty),*) => {$(
        impl<T: Flat, $($generics)*> Flat for $Container {
            fn for_each_float(&self, read: &mut impl FnMut(f64)) {
                self.iter().for_each(|element| element.for_each_float(read));
            }

            fn replace_floats(&mut self, next: &mut impl FnMut() -> f64) {
                self.iter_mut().for_each(|element| element.replace_floats(next));
            }
        }
    )*};
}

elements!([] [T], [] Vec<T>, [const K: usize] [T; K], [] Option<T>, [E] Result<T, E>);

macro_rules! pointer {
    ($($Pointer:ty),*) => {$(
        impl<T: Flat + ?Sized> Flat for $Pointer {
            fn for_each_float(&self, read: &mut impl FnMut(f64)) {
                T::for_each_float(self, read);
            }

            fn replace_floats(&mut self, next: &mut impl FnMut() -> f64) {
                T::replace_floats(self, next);
            }
        }
    )*};
}

pointer!(&mut T, Box<T>);

impl<T: Flat + ?Sized> Flat for &T {
    fn for_each_float(&self, read: &mut impl FnMut(f64)) {
        T::for_each_float(self, read);
    }

    fn replace_floats(&mut self, _: &mut impl FnMut() -> f64) {
        assert!(self.flat_len() == 0, "floats behind a shared reference cannot be overwritten");
    }
}

macro_rules! tuple {
    ($($index:tt $part:ident),+) => {
        impl<$($part: Flat),+> Flat for ($($part,)+) {
            fn for_each_float(&self, read: &mut impl FnMut(f64)) {
                $(self.$index.for_each_float(read);)+
            }

            fn replace_floats(&mut self, next: &mut impl FnMut() -> f64) {
                $(self.$index.replace_floats(next);)+
            }
        }
    };
}

for_each_tuple!(tuple);

/// The items of an impl of one of approx's traits, for a derived shadow.
#[doc(hidden)]
#[macro_export]
macro_rules! compare_flat {
    (absolute) => {
        type Epsilon = f64;

        fn default_epsilon() -> f64 {
            f64::EPSILON
        }

        fn abs_diff_eq(&self, other: &Self, epsilon: f64) -> bool {
            $crate::shadow::all_close(self, other, |a, b| $crate::approx::AbsDiffEq::abs_diff_eq(a, b, epsilon))
        }
    };
    (relative) => {
        fn default_relative_epsilon() -> f64 {
            <f64 as $crate::approx::RelativeEq>::default_relative_epsilon()
        }

        fn default_max_relative() -> f64 {
            f64::EPSILON
        }

        fn relative_eq(&self, other: &Self, epsilon: f64, max_relative: f64) -> bool {
            $crate::shadow::all_close(self, other, |a, b| {
                $crate::approx::RelativeEq::relative_eq(a, b, epsilon, max_relative)
            })
        }
    };
}
