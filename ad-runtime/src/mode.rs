//! The two sweeps that run a function's statements in their own order.

use std::marker::PhantomData;

use crate::context::{Pooled, Store};
use crate::directions::{Directions, IfSecond, Lanes, Order, Second, is_second};
use crate::scalar::Scalar;
use crate::twin::Twin;

/// The shadow of the float `F` in mode `M`.
pub type LanesOf<F, M> = <<M as Mode>::Directions as Directions>::Of<F>;

/// What a sweep carries along with each value.
pub trait Mode: Copy + Send + Sync + 'static {
    /// Whether derivatives travel with the values, or are left for a reverse sweep.
    const TANGENT: bool;
    /// Whether a float's twin carries anything: in a tangent, and in the forward sweep of a second derivative.
    const CARRIES: bool = Self::TANGENT || is_second::<Self::Directions>();
    /// The number of directions.
    type Directions: Directions;
    /// What travels with a float.
    type Carried<F: Scalar>: Copy + Send + Sync + 'static;
    /// What keeps the cells of a `Vec` alive.
    type Owner<G: Twin>: Default + Send + Sync + 'static;

    /// Picks up the derivative in a cell.
    fn carry<F: Scalar>(cell: impl FnOnce() -> LanesOf<F, Self>) -> Self::Carried<F>;
    /// The derivative that was picked up, or zero if the mode carries none.
    fn carried<F: Scalar>(carried: Self::Carried<F>) -> LanesOf<F, Self>;
    /// Makes `count` blank cells.
    fn allocate<G: Twin>(store: &mut Store, count: usize) -> (*mut G::Cell, Self::Owner<G>);
}

/// The only sweep of a tangent form.
#[derive(Clone, Copy, Debug)]
pub struct Tangent<D>(PhantomData<D>);

/// The forward sweep of an adjoint form.
#[derive(Clone, Copy, Debug)]
pub struct Adjoint<D>(PhantomData<D>);

impl<D: Directions> Mode for Tangent<D> {
    const TANGENT: bool = true;
    type Directions = D;
    type Carried<F: Scalar> = D::Of<F>;
    // Freed with the user's `Vec`, so a long run needs no more memory than a short one.
    type Owner<G: Twin> = Pooled<G::Cell>;

    #[inline(always)]
    fn carry<F: Scalar>(cell: impl FnOnce() -> D::Of<F>) -> D::Of<F> {
        cell()
    }

    #[inline(always)]
    fn carried<F: Scalar>(carried: D::Of<F>) -> D::Of<F> {
        carried
    }

    fn allocate<G: Twin>(_: &mut Store, count: usize) -> (*mut G::Cell, Pooled<G::Cell>) {
        Pooled::cells::<G>(count)
    }
}

impl<D: Directions> Mode for Adjoint<D> {
    const TANGENT: bool = false;
    type Directions = D;
    type Carried<F: Scalar> = IfSecond<F, D>;
    // The reverse sweep needs the cells after the user's `Vec` is gone, so the arena owns them.
    type Owner<G: Twin> = ();

    #[inline(always)]
    fn carry<F: Scalar>(cell: impl FnOnce() -> D::Of<F>) -> IfSecond<F, D> {
        D::Order::extra(
            #[inline(always)]
            || cell().lanes()[Second::TANGENT],
        )
    }

    #[inline(always)]
    fn carried<F: Scalar>(carried: IfSecond<F, D>) -> D::Of<F> {
        let mut lanes: D::Of<F> = Lanes::splat(F::ZERO);
        if let Some(tangent) = D::Order::get::<F>(carried) {
            lanes.lanes_mut()[Second::TANGENT] = tangent;
        }
        lanes
    }

    #[inline]
    fn allocate<G: Twin>(store: &mut Store, count: usize) -> (*mut G::Cell, ()) {
        (store.arena.cells::<G>(count), ())
    }
}
