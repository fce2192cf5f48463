//! What can be the operand of a rule. [`values`] copies its floats, and [`floats`] finds their cells.

mod floats;
mod known;
mod values;

use std::marker::PhantomData;

pub use floats::{Floats, Handle};
pub use known::{Kept, Known};
pub use values::{Held, Keeper, Stored, Values};

use super::layout::{Layout, Packed, Strides};
use super::twin::{Kind, Strided};
use crate::scalar::Scalar;

/// What a rule can take or give.
#[diagnostic::on_unimplemented(
    message = "this operation has no derivative for `{Self}`",
    note = "whole arrays of `f64` and `f32` have arithmetic; for other elements, write it with `map`, `Zip` or a loop"
)]
pub trait Numbers<F: Scalar> {
    /// Whose meaning the operators have for it.
    type Library;
    /// See [`cell_layout`](Self::cell_layout).
    type Layout: Layout;
    /// See [`values`](Self::values).
    type Values: Values<F>;
    /// Whether it is a `&`.
    const IS_REFERENCE: bool = false;

    /// Where its floats have their cells.
    fn cell_layout(&self) -> Self::Layout;
    /// A copy of its floats.
    fn values(&self, keeper: Option<Keeper<F>>) -> Self::Values;
}

/// The `Library` of a float.
pub struct Number;

impl<F: Scalar> Numbers<F> for F {
    type Library = Number;
    type Layout = Packed<1, 1>;
    type Values = Held<F, 1, 1>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn cell_layout(&self) -> Packed<1, 1> {
        Packed
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn values(&self, _: Option<Keeper<F>>) -> Self::Values {
        Held([[*self]])
    }
}

/// Implements [`Numbers`] for a type and for references to it. Impls for any reference would overlap that for floats.
macro_rules! numbers {
    ([$($generics:tt)*] $Type:ty where [$($bounds:tt)*]: $Library:ty, $Layout:ty, $Values:ty, |$this:pat_param, $keeper:pat_param| $layout:expr, $values:expr) => {
        $crate::library::operand::numbers!(@each [$($generics)*] [$($bounds)*] $Type, $Library, $Layout, $Values, $this, $keeper, $layout, $values; $Type, false);
        $crate::library::operand::numbers!(@each [$($generics)*] [$($bounds)*] $Type, $Library, $Layout, $Values, $this, $keeper, $layout, $values; &$Type, true);
        $crate::library::operand::numbers!(@each [$($generics)*] [$($bounds)*] $Type, $Library, $Layout, $Values, $this, $keeper, $layout, $values; &mut $Type, false);
        $crate::library::operand::numbers!(@each [$($generics)*] [$($bounds)*] $Type, $Library, $Layout, $Values, $this, $keeper, $layout, $values; &&$Type, true);
        $crate::library::operand::numbers!(@each [$($generics)*] [$($bounds)*] $Type, $Library, $Layout, $Values, $this, $keeper, $layout, $values; &&mut $Type, true);
    };
    (strided [$($generics:tt)*] $Type:ty where [$($bounds:tt)*]: $Library:ty) => {
        $crate::library::operand::numbers!(
            [$($generics)*] $Type where [$Type: $crate::library::twin::Strided<Element = F>, $($bounds)*]: $Library,
            <$Type as $crate::library::twin::Strided>::Layout,
            $crate::library::operand::ValuesOf<$Type, F>,
            |this, keeper| $crate::library::twin::Strided::layout(this), $crate::library::operand::Values::of(this, keeper.map(|keeper| keeper.of_elements(<Self as $crate::library::operand::Numbers<F>>::IS_REFERENCE)))
        );
    };
    (integer $Type:ty, $number:expr) => {
        impl<F: $crate::scalar::Scalar> $crate::library::operand::Numbers<F> for $Type {
            type Library = ();
            type Layout = $crate::library::layout::Integer;
            type Values = ();

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn cell_layout(&self) -> Self::Layout {
                $crate::library::layout::Integer($number(self) as isize)
            }

            fn values(&self, _: Option<$crate::library::operand::Keeper<F>>) {}
        }
    };
    (@each [$($generics:tt)*] [$($bounds:tt)*] $Type:ty, $Library:ty, $Layout:ty, $Values:ty, $this:pat_param, $keeper:pat_param, $layout:expr, $values:expr; $For:ty, $is_reference:literal) => {
        impl<F: $crate::scalar::Scalar, $($generics)*> $crate::library::operand::Numbers<F> for $For where $($bounds)* {
            type Library = $Library;
            type Layout = $Layout;
            type Values = $Values;
            const IS_REFERENCE: bool = $is_reference;

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn cell_layout(&self) -> $Layout {
                let $this: &$Type = self;
                $layout
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn values(&self, $keeper: Option<$crate::library::operand::Keeper<F>>) -> $Values {
                let $this: &$Type = self;
                $values
            }
        }
    };
}

pub(super) use numbers;

pub(super) type ValuesOf<X, F> = <<X as Strided>::Kind as Kind>::Values<F, <X as Strided>::Layout>;

numbers!(integer usize, |&number| number);
numbers!(integer u32, |&number| number);
numbers!(integer i32, |&number| number);

macro_rules! float_references {
    ($($F:ty),*) => {$(
        impl Numbers<$F> for &$F {
            type Library = Number;
            type Layout = Packed<1, 1>;
            type Values = Held<$F, 1, 1>;

            fn cell_layout(&self) -> Packed<1, 1> {
                Packed
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn values(&self, _: Option<Keeper<$F>>) -> Self::Values {
                Held([[**self]])
            }
        }
    )*};
}

float_references!(f32, f64);

/// What stands for an operand that a call lacks.
impl<F: Scalar> Numbers<F> for () {
    type Library = ();
    type Layout = Packed<1, 1>;
    type Values = ();

    fn cell_layout(&self) -> Packed<1, 1> {
        Packed
    }

    fn values(&self, _: Option<Keeper<F>>) {}
}

/// A float, or arrays of them one inside another.
pub trait Run<F>: 'static {
    /// How many floats.
    const LEN: usize;
}

impl<F: Scalar> Run<F> for F {
    const LEN: usize = 1;
}

impl<F, X: Run<F>, const N: usize> Run<F> for [X; N] {
    const LEN: usize = N * X::LEN;
}

/// The layout of a [`Run`], as one axis.
pub struct Flattened<X, F>(PhantomData<fn(X, F)>);

impl<X, F> Clone for Flattened<X, F> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<X, F> Copy for Flattened<X, F> {}

impl<X: Run<F>, F: 'static> Layout for Flattened<X, F> {
    const RANK: usize = 1;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn dim(&self, axis: usize) -> usize {
        if axis == 0 { X::LEN } else { 1 }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn stride(&self, axis: usize) -> isize {
        isize::from(self.dim(axis) != 1)
    }
}

numbers!([X: Run<F>, const N: usize] [X; N] where []: (), Flattened<[X; N], F>, (), |_, _| Flattened(PhantomData), ());
numbers!([X: Run<F>] Vec<X> where []: (), Strides<1>, (), |this, _| Strides::new([(this.len() * X::LEN, 1)]), _ = this);
numbers!([X: Run<F>] [X] where []: (), Strides<1>, (), |this, _| Strides::new([(this.len() * X::LEN, 1)]), _ = this);
