//! How many derivatives travel with each float: one in the scalar forms, `N` in the vector forms.

mod order;

use std::fmt::Debug;

use crate::scalar::Scalar;
pub use order::{Ahead, First, FirstOrder, IfSecond, Order, Second, is_second};

/// The most iterations of an elementwise loop that run together.
pub const BLOCK: usize = 128;

/// How far a stencil may reach beyond either end of a block.
pub const MARGIN: usize = 16;

/// A number of directions, known at compile time.
pub trait Directions: Copy + Send + Sync + 'static {
    /// The number of directions.
    const COUNT: usize;
    /// The lanes that arithmetic on derivatives acts on.
    const OWN: std::ops::Range<usize> = 0..Self::COUNT;
    /// Whether this is a scalar form.
    const IS_SCALAR: bool;
    /// Whether an adjoint in these directions gives first or second derivatives.
    type Order: Order;
    /// The shadow of one float.
    type Of<F: Scalar>: Lanes<F>;
    /// The directions that one pass of a direction loop handles.
    type Tile: Directions;
    /// Room for a running sum over a block of iterations. With one direction the iterations run on
    /// SIMD lanes, so each needs a term of its own; with more, the directions fill the lanes.
    type Terms<F: Scalar>: Lanes<F>;
    /// Room for a value from each iteration of a block, with margins. Only the scalar forms use it.
    type PerLane<T>;
}

/// The scalar forms: the shadow of a float is a float.
#[derive(Clone, Copy, Debug)]
pub struct One;

/// The vector forms: the shadow of a float is an array of `N`.
#[derive(Clone, Copy, Debug)]
pub struct Many<const N: usize>;

impl Directions for One {
    const COUNT: usize = 1;
    const IS_SCALAR: bool = true;
    type Order = First;
    type Of<F: Scalar> = F;
    type Tile = One;
    type Terms<F: Scalar> = [F; BLOCK];
    type PerLane<T> = [T; BLOCK + 2 * MARGIN];
}

impl<const N: usize> Directions for Many<N> {
    const COUNT: usize = N;
    const IS_SCALAR: bool = false;
    type Order = First;
    type Of<F: Scalar> = [F; N];
    type Tile = Many<8>;
    type Terms<F: Scalar> = [F; N];
    type PerLane<T> = ();
}

/// One float for each direction.
pub trait Lanes<F>: Copy + Debug + PartialEq + Send + Sync + 'static {
    /// The same float in every direction.
    fn splat(value: F) -> Self;
    /// The floats, by direction.
    fn lanes(&self) -> &[F];
    /// The floats, by direction.
    fn lanes_mut(&mut self) -> &mut [F];
}

impl<F: Scalar> Lanes<F> for F {
    #[inline(always)]
    fn splat(value: F) -> Self {
        value
    }

    #[inline(always)]
    fn lanes(&self) -> &[F] {
        std::slice::from_ref(self)
    }

    #[inline(always)]
    fn lanes_mut(&mut self) -> &mut [F] {
        std::slice::from_mut(self)
    }
}

impl<F: Scalar, const N: usize> Lanes<F> for [F; N] {
    #[inline(always)]
    fn splat(value: F) -> Self {
        [value; N]
    }

    #[inline(always)]
    fn lanes(&self) -> &[F] {
        self
    }

    #[inline(always)]
    fn lanes_mut(&mut self) -> &mut [F] {
        self
    }
}
