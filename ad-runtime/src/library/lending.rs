//! How a form tells the rules which arrays its caller has lent, so that they need not copy those.

use std::any::TypeId;

use super::layout::Layout;
use super::twin::{Kind, Strided};
use crate::context::{Context, Store};
use crate::scalar::Scalar;

/// An argument of a form, and whether it was passed by `&`: `(&Lender(..)).__lend(cx)` notes it if it is an array.
pub struct Lender<'a, X: ?Sized>(pub &'a X, pub bool);

/// See [`Lender`].
pub trait LendsArray {
    /// Notes the loan, unless the function may change the array or drop it.
    fn __lend<M>(&self, cx: &mut Context<M>);
}

impl<X: Strided<Element: Scalar> + ?Sized> LendsArray for Lender<'_, X> {
    #[inline]
    fn __lend<M>(&self, cx: &mut Context<M>) {
        if self.1 || X::Kind::IS_VIEW && !X::WRITES {
            lend(&mut cx.store, self.0);
        }
    }
}

/// See [`Lender`].
pub trait LendsNothing {
    /// Anything else has no loan of its own.
    #[inline(always)]
    fn __lend<M>(&self, _: &mut Context<M>) {}
}

impl<X: ?Sized> LendsNothing for &Lender<'_, X> {}

/// Says whether the arguments that get cells from now on were passed by `&`. That finds the arrays inside them.
#[inline(always)]
pub fn lending<M>(cx: &mut Context<M>, are_open: bool) {
    cx.store.deferred.loans.are_open = are_open;
}

/// The gaps between elements may be another view's to change, and any element but a float may hold a lock.
#[inline]
pub(super) fn lend<X: Strided<Element: 'static> + ?Sized>(store: &mut Store, array: &X) {
    let layout = array.layout();
    let is_of_floats = [TypeId::of::<f32>(), TypeId::of::<f64>()].contains(&TypeId::of::<X::Element>());
    if is_of_floats && !X::Layout::IS_FIXED && layout.extent() == layout.count() && !super::container::repeats(layout) {
        store.note_loan(std::ptr::slice_from_raw_parts(array.lowest(), layout.count()));
    }
}
