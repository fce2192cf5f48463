//! The directions of a Hessian-vector product, and what sets them apart from all others.

use super::{BLOCK, Directions, MARGIN, Many, One};
use crate::scalar::Scalar;

/// The directions of an adjoint whose forward sweep also carries a tangent, and whose reverse sweep
/// gives each adjoint together with its change along that tangent.
///
/// A cell holds all three. The tangent is no part of an adjoint, so the reverse sweep leaves it alone.
#[derive(Clone, Copy, Debug)]
pub struct Second;

impl Second {
    /// The lane of the adjoint.
    pub const ADJOINT: usize = 0;
    /// The lane of the adjoint's change.
    pub const CHANGE: usize = 1;
    /// The lane of the tangent, which comes after those that the reverse sweep uses.
    pub const TANGENT: usize = 2;
}

/// The cells of [`Second`] as a tangent form would see them, with the tangent for their only lane.
#[derive(Clone, Copy, Debug)]
pub struct Ahead;

macro_rules! three_lanes {
    ($($Directions:ty: $Order:ty, $own:expr;)*) => {$(
        impl Directions for $Directions {
            const COUNT: usize = 3;
            const OWN: std::ops::Range<usize> = $own;
            const IS_SCALAR: bool = true;
            type Order = $Order;
            type Of<F: Scalar> = [F; 3];
            type Tile = Self;
            type Terms<F: Scalar> = [F; 3 * BLOCK];
            type PerLane<T> = [T; BLOCK + 2 * MARGIN];
        }
    )*};
}

three_lanes! {
    Second: Second, 0..Second::TANGENT;
    Ahead: First, Second::TANGENT..3;
}

/// Any directions but [`Second`]. It bounds the sweeps of a function that lacks `hessian`.
#[diagnostic::on_unimplemented(
    message = "this function's second derivative is needed, but it has only a first",
    label = "called from a function that has `hessian`",
    note = "add `hessian` to its `#[differentiate(..)]`, and to its trait's if it has one"
)]
pub trait FirstOrder: Directions {}

#[diagnostic::do_not_recommend]
impl FirstOrder for One {}

#[diagnostic::do_not_recommend]
impl<const N: usize> FirstOrder for Many<N> {}

/// Whether `D` is [`Second`].
#[inline(always)]
pub const fn is_second<D: Directions>() -> bool {
    D::Order::IS_SECOND
}

/// A `T` in [`Second`], and nothing in any other directions.
pub type IfSecond<T, D> = <<D as Directions>::Order as Order>::Extra<T>;

/// The order of every other [`Directions`] than [`Second`].
#[derive(Clone, Copy, Debug)]
pub struct First;

/// Types that take no room in the order that has no use for them.
pub trait Order: Copy {
    /// Whether it is [`Second`].
    const IS_SECOND: bool;
    /// See [`IfSecond`].
    type Extra<T: Copy + Send + Sync + 'static>: Copy + Send + Sync + 'static;
    /// An `A` in the first order, and a `B` in the second.
    type Either<A: Copy, B: Copy>: Copy;

    /// Makes the value, if this order has it.
    fn extra<T: Copy + Send + Sync + 'static>(make: impl FnOnce() -> T) -> Self::Extra<T>;
    /// The value, if this order has it.
    fn get<T: Copy + Send + Sync + 'static>(extra: Self::Extra<T>) -> Option<T>;
    /// Keeps the side that belongs to this order, which must be the one that is given.
    fn either<A: Copy, B: Copy>(side: Result<A, B>) -> Self::Either<A, B>;
    /// Undoes [`Self::either`].
    fn side<A: Copy, B: Copy>(either: Self::Either<A, B>) -> Result<A, B>;
}

macro_rules! order {
    ($Order:ty, $is_second:literal, $Extra:ty, $Either:ty, $Side:ident, $extra:expr, $get:expr) => {
        impl Order for $Order {
            const IS_SECOND: bool = $is_second;
            type Extra<T: Copy + Send + Sync + 'static> = $Extra;
            type Either<A: Copy, B: Copy> = $Either;

            #[inline(always)]
            fn extra<T: Copy + Send + Sync + 'static>(make: impl FnOnce() -> T) -> $Extra {
                $extra(make)
            }

            #[inline(always)]
            fn get<T: Copy + Send + Sync + 'static>(extra: $Extra) -> Option<T> {
                $get(extra)
            }

            #[inline(always)]
            fn either<A: Copy, B: Copy>(side: Result<A, B>) -> $Either {
                let $Side(own) = side else { unreachable!("each order runs its own sweep") };
                own
            }

            #[inline(always)]
            fn side<A: Copy, B: Copy>(either: $Either) -> Result<A, B> {
                $Side(either)
            }
        }
    };
}

order!(First, false, (), A, Ok, drop, |()| None);
order!(Second, true, T, B, Err, crate::support::call, Some);
