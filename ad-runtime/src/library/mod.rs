//! The arrays, matrices and complex numbers of other crates.
//!
//! Each has a cell for every place in its memory from its first element to its last, in the same
//! order. So the library itself can do any indexing, slicing or iterating: the address of what it
//! returns tells the cell.
//!
//! It does any arithmetic too. A [rule](rules) then lists the partial derivatives, once for both modes.
//! Unoptimised builds inline none of that, since they would only compile it again for every call.

mod bulk;
mod call;
mod container;
mod fields;
mod layout;
mod lending;
#[cfg(any(feature = "nalgebra", feature = "ndarray"))]
pub mod lines;
mod link;
mod operand;
mod operators;
#[cfg(any(feature = "nalgebra", feature = "ndarray"))]
pub mod parts;
pub mod rules;
#[cfg(feature = "ndarray")]
pub mod runs;
mod second;
mod twin;

#[cfg(feature = "nalgebra")]
pub mod for_nalgebra;
#[cfg(feature = "ndarray")]
pub mod for_ndarray;
#[cfg(feature = "num-complex")]
mod for_num_complex;

pub use call::Computed;
pub use lending::{Lender, lending};
#[cfg(feature = "nalgebra")]
pub use nalgebra;
#[cfg(feature = "ndarray")]
pub use ndarray;
pub use num_traits::NumCast;
pub use twin::{adopt_checked, adopt_elements};

/// The traits through which a call finds the rule of a method.
pub mod methods {
    #[cfg(feature = "nalgebra")]
    pub use super::for_nalgebra::methods::*;
    #[cfg(feature = "ndarray")]
    pub use super::for_ndarray::ArrayMethods as _;
    #[cfg(feature = "num-complex")]
    pub use super::for_num_complex::ComplexMethods as _;
    pub use super::lending::{LendsArray as _, LendsNothing as _};
}

/// Whether a routine in the style of BLAS must not multiply the `old` elements by `beta`. A zero
/// leaves them unread, which matters only if one is not finite.
pub fn is_unread<'o, F: crate::scalar::Scalar>(beta: F, mut old: impl Iterator<Item = &'o F>) -> bool {
    beta == F::ZERO && !old.all(|element| element.is_finite())
}

/// The sum of no items.
pub fn empty_sum<T: std::iter::Sum>() -> T {
    std::iter::empty().sum()
}

/// The product of no items.
pub fn empty_product<T: std::iter::Product>() -> T {
    std::iter::empty().product()
}

/// Declares a trait with the `__how` of each method, which names the gate that the call goes through.
macro_rules! methods_of {
    ($Trait:ident for $([$($generics:tt)*] $Type:ty $(where [$($bounds:tt)*])?),+ { $($Gate:ty: $($how:ident)+;)* }) => {
        #[doc(hidden)]
        pub trait $Trait {$($(
            #[inline(always)]
            fn $how(&self) -> $crate::dispatch::method::How<'_, $crate::dispatch::method::Ruled<$Gate>, $crate::dispatch::Annotated, Self> {
                $crate::dispatch::method::How::new(self)
            }
        )+)*}

        $(impl<$($generics)*> $Trait for $Type $(where $($bounds)*)? {})+
    };
}

use methods_of;
