//! Rules that are `flat`: they run the function themselves, and see all directions at once, as rows of floats.
//!
//! Invariants: an [`Element`] is `COUNT` floats with nothing between them, and its cell is theirs in the same order,
//! each with its directions. A [`Row`] is used only where the address that it was made from may be.

#![allow(unsafe_code)]

use std::borrow::Cow;
use std::slice;

use super::scratch::Scratch;
use super::seeds::{Peers, share_result};
use crate::context::Context;
use crate::directions::{Directions, FirstOrder, Lanes};
use crate::mode::{Adjoint, Mode, Tangent};
use crate::scalar::Scalar;
use crate::twin::{AddressOf, At, Derivative, GenericFloat, Pointee, Real, Span, Twin, TwinOf, Twinned};

mod sealed {
    pub trait Sealed {}
}

/// A float, or an array of floats or of such arrays.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a float or an array of floats",
    note = "pass `f64`, `f32`, or an array, a slice or a `Vec` of those; a generic float needs the bound `rayon_ad::GenericFloat`"
)]
pub trait Element: Twinned + Copy + sealed::Sealed {
    /// `f64` or `f32`.
    type Float: GenericFloat;
    /// How many floats it has.
    const COUNT: usize;
}

impl<F: GenericFloat> sealed::Sealed for F {}
impl<T: Element, const K: usize> sealed::Sealed for [T; K] {}
impl<T: Element> sealed::Sealed for [T] {}
impl<T: Element> sealed::Sealed for Vec<T> {}

#[diagnostic::do_not_recommend]
impl<F: GenericFloat> Element for F {
    type Float = F;
    const COUNT: usize = 1;
}

impl<T: Element, const K: usize> Element for [T; K] {
    type Float = T::Float;
    const COUNT: usize = K * T::COUNT;
}

/// Floats in a row: an [`Element`], or a slice or a `Vec` of them.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a row of floats",
    note = "pass `f64`, `f32`, or an array, a slice or a `Vec` of those; a generic float needs the bound `rayon_ad::GenericFloat`"
)]
pub trait Floats: Pointee + sealed::Sealed {
    /// `f64` or `f32`.
    type Float: GenericFloat;
    /// All of them.
    fn floats(&self) -> &[Self::Float];
    /// All of them.
    fn floats_mut(&mut self) -> &mut [Self::Float];
    #[doc(hidden)]
    fn row<M: Mode>(&self, address: &AddressOf<Self, M>) -> Row<Self::Float, M::Directions>;
}

macro_rules! floats {
    ($($Floats:ty: $view:expr, $view_mut:expr, |$address:ident| $first:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Element> Floats for $Floats {
            type Float = T::Float;

            #[inline]
            fn floats(&self) -> &[T::Float] {
                let elements: &[T] = $view(self);
                // SAFETY: by the first invariant.
                unsafe { slice::from_raw_parts(elements.as_ptr().cast(), elements.len() * T::COUNT) }
            }

            #[inline]
            fn floats_mut(&mut self) -> &mut [T::Float] {
                let elements: &mut [T] = $view_mut(self);
                // SAFETY: by the first invariant.
                unsafe { slice::from_raw_parts_mut(elements.as_mut_ptr().cast(), elements.len() * T::COUNT) }
            }

            #[inline]
            fn row<M: Mode>(&self, $address: &AddressOf<Self, M>) -> Row<T::Float, M::Directions> {
                Row::starting($first, self.floats().len())
            }
        }
    )*};
}

floats! {
    T: slice::from_ref, slice::from_mut, |at| *at;
    [T]: std::convert::identity, std::convert::identity, |span| span.start();
    Vec<T>: Vec::as_slice, Vec::as_mut_slice, |at| at.elements().start();
}

/// The bound on the sweeps of a flat rule. It is [`FirstOrder`], whose advice would be of no use here.
#[diagnostic::on_unimplemented(
    message = "this call has no second derivative: it communicates, or has another `flat` rule",
    label = "called from a function that has `hessian`",
    note = "remove `hessian` here, or move the work between such calls to a function of its own that has it",
    note = "the difference of two nearby gradients is an approximate product"
)]
pub trait FlatOrder: Directions {}

#[diagnostic::do_not_recommend]
impl<D: FirstOrder> FlatOrder for D {}

/// What a flat rule is told of the form that runs it.
#[derive(Debug)]
pub struct Sweep {
    directions: usize,
}

impl Sweep {
    #[doc(hidden)]
    #[inline]
    pub fn of<D: Directions>() -> Self {
        Self { directions: D::COUNT }
    }

    /// How many derivatives each float has. They are next to each other.
    #[inline]
    pub fn directions(&self) -> usize {
        self.directions
    }

    /// For an adjoint rule: says that the form computes its result together with `peers`, so that it counts the
    /// seed once.
    pub fn share_result(&self, peers: impl Peers) {
        share_result(peers);
    }
}

/// The cells of some [`Floats`].
#[derive(Clone, Copy)]
pub struct Row<F: Scalar, D: Directions>(Span<Derivative<F, D>>);

impl<F: Scalar, D: Directions> Row<F, D> {
    fn starting<G: Twin>(first: At<G>, len: usize) -> Self {
        Self(Span::new(first.cell().cast(), len, first.owner()))
    }

    /// Those of a result, whose twin is at `at`.
    pub fn of_result<R: Element<Float = F>, M: Mode<Directions = D>>(at: At<TwinOf<R, M>>) -> Self {
        Self::starting(at, R::COUNT)
    }

    fn len(&self) -> usize {
        self.0.len() * D::COUNT
    }

    /// The tangents of an input.
    pub fn tangents(&self) -> Cow<'_, [F]> {
        if self.0.start().is_passive() || self.len() == 0 {
            return vec![F::ZERO; self.len()].into();
        }
        // SAFETY: by the invariants, and nothing changes the tangents of what is borrowed.
        unsafe { slice::from_raw_parts(self.0.start().cell().cast(), self.len()) }.into()
    }

    /// The tangents or the adjoints of an output.
    pub fn own(&mut self) -> &mut [F] {
        if self.len() == 0 {
            return &mut [];
        }
        assert!(self.0.start().is_exclusive(), "a differentiated value was changed through a shared reference");
        // SAFETY: by the invariants, and the user's `&mut` kept all other rows apart from it.
        unsafe { slice::from_raw_parts_mut(self.0.start().cell().cast(), self.len()) }
    }

    /// Room for the adjoints of an input, whose cells another input or another task may have too.
    pub fn zeros(&self) -> Scratch<F> {
        Scratch::zeros(self.len())
    }

    /// Adds those to its cells.
    pub fn add(mut self, cx: &mut Context<Adjoint<D>>, adjoints: &[F]) {
        if self.0.start().is_exclusive() {
            self.own().iter_mut().zip(adjoints).for_each(|(cell, adjoint)| *cell += *adjoint);
        } else if !self.0.start().is_passive() {
            for (k, adjoint) in adjoints.chunks_exact(D::COUNT).enumerate() {
                let mut lanes: D::Of<F> = Lanes::splat(F::ZERO);
                lanes.lanes_mut().copy_from_slice(adjoint);
                Twin::add(&mut cx.store.deferred, self.0.at(k), Real::<F, Tangent<D>>(lanes));
            }
        }
    }

    /// Panics if the rule of `function` has changed the length of the parameter `name`, which is now `value`.
    #[track_caller]
    pub fn require_length<B: Floats + ?Sized>(&self, value: &B, function: &str, name: &str) {
        assert!(
            value.floats().len() == self.0.len(),
            "the flat rule of `{function}` has changed the length of `{name}`"
        );
    }
}
