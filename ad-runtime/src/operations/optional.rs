//! One view of `Option` and `Result`, so that `?` and their combinators are lowered once for both.

use crate::context::{Context, Pullback};
use crate::twin::{Passive, Through, Twin};

/// `Option` or `Result`.
#[diagnostic::on_unimplemented(
    message = "this method has no derivative for `{Self}`",
    note = "it is differentiated on `Option`, on `Result`, and in iterator chains that start from `.iter()` or the like",
    note = "for an array, give the variable its type, as in `let a: [f64; 3] = ..`"
)]
pub trait Optional {
    /// What it holds on success.
    type Payload;
    /// What is left of it on failure.
    type Residual;
    /// Tells the two apart.
    fn split(self) -> Result<Self::Payload, Self::Residual>;
}

/// What is left of a `None`.
pub struct Nothing;

/// What is left of an `Err`.
pub struct Failure<E>(pub E);

impl<T> Optional for Option<T> {
    type Payload = T;
    type Residual = Nothing;

    #[inline(always)]
    fn split(self) -> Result<T, Nothing> {
        self.ok_or(Nothing)
    }
}

impl<T, E> Optional for Result<T, E> {
    type Payload = T;
    type Residual = Failure<E>;

    #[inline(always)]
    fn split(self) -> Result<T, Failure<E>> {
        self.map_err(Failure)
    }
}

/// The kind of failure that a residual came from.
pub trait Residual: Sized {
    /// That kind, with a payload of `T`.
    type With<T>;
    /// Undoes [`Optional::split`].
    fn rejoin<T>(parts: Result<T, Self>) -> Self::With<T>;
}

impl Residual for Nothing {
    type With<T> = Option<T>;

    #[inline(always)]
    fn rejoin<T>(parts: Result<T, Self>) -> Option<T> {
        parts.ok()
    }
}

impl<E> Residual for Failure<E> {
    type With<T> = Result<T, E>;

    #[inline(always)]
    fn rejoin<T>(parts: Result<T, Self>) -> Result<T, E> {
        parts.map_err(|Failure(error)| error)
    }
}

/// What `?` can return after the failure `R`.
pub trait Propagate<R> {
    /// Converts the failure.
    fn propagate(residual: R) -> Self;
}

impl<T> Propagate<Nothing> for Option<T> {
    #[inline(always)]
    fn propagate(_: Nothing) -> Self {
        None
    }
}

impl<T, E, Wider: From<E>> Propagate<Failure<E>> for Result<T, Wider> {
    #[inline(always)]
    fn propagate(Failure(error): Failure<E>) -> Self {
        Err(error.into())
    }
}

/// See [`Optional::split`].
#[inline(always)]
pub fn split<O: Optional>(optional: O) -> Result<O::Payload, O::Residual> {
    optional.split()
}

/// Undoes [`split`].
#[inline(always)]
pub fn rejoin<T, R: Residual>(parts: Result<T, R>) -> R::With<T> {
    R::rejoin(parts)
}

/// See [`Propagate`].
#[inline(always)]
pub fn propagate<R, P: Propagate<R>>(residual: R) -> P {
    P::propagate(residual)
}

/// The twin of an `Option` or a `Result`.
#[diagnostic::on_unimplemented(
    message = "this method has no derivative here",
    note = "it is differentiated on an `Option` or a `Result` that is taken by value; dereference it first"
)]
pub trait Wrapper {
    /// The twin of the payload.
    type Payload;
    /// The reverse.
    type Pullback;
    /// Takes the payload out.
    fn open(self) -> (Self::Payload, Self::Pullback);
}

impl Wrapper for Passive {
    type Payload = Passive;
    type Pullback = Through;

    #[inline(always)]
    fn open(self) -> (Passive, Through) {
        (Passive, Through)
    }
}

impl<G: Twin> Wrapper for (G,) {
    type Payload = G;
    type Pullback = Rewrap;

    #[inline(always)]
    fn open(self) -> (G, Rewrap) {
        (self.0, Rewrap)
    }
}

/// The reverse of [`payload`].
#[derive(Clone, Copy)]
pub struct Rewrap;

impl<M, Bar> Pullback<M, Bar> for Rewrap {
    type Adjoints = ((Bar,),);

    #[inline(always)]
    fn pull(self, _: &mut Context<M>, bar: Bar) -> ((Bar,),) {
        ((bar,),)
    }
}

/// Mirrors `unwrap`.
#[inline(always)]
pub fn payload<M, W: Wrapper>(_: &mut Context<M>, twin: W) -> (W::Payload, W::Pullback) {
    twin.open()
}
