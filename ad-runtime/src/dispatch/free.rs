//! How a call finds out whether its callee has a derivative.
//!
//! `#[differentiate]` declares a type with the function's name, so `use callee` imports it too.
//! Where there is none, generated code sees one of the stand-ins here instead. A stand-in takes only
//! passive twins, so rustc accepts a plain callee exactly when no derivative would be lost.

use std::marker::PhantomData;

use crate::context::{Context, Pullback};
use crate::twin::Passive;

/// The `__KIND` of an annotated function.
pub struct Annotated;

/// The `__KIND` of any other function, whose arguments' adjoints are `Adjoints`.
#[derive(Clone, Copy)]
pub struct Plain<Adjoints>(PhantomData<Adjoints>);

/// Generated code names both ways to call, so that rustc infers types as for the user's own call.
impl Annotated {
    /// Never runs.
    pub fn __tangent<R, G>(self, _: R) -> (R, G, ()) {
        unreachable!()
    }

    /// Never runs.
    pub fn __forward<R, G, P>(self, _: R) -> (R, G, P) {
        unreachable!()
    }
}

/// The `__KIND` of an annotated function whose sweeps return another type than it does.
pub struct Opaque;

impl Opaque {
    /// Never runs.
    pub fn __tangent<Any>(self, _: impl Sized) -> Any {
        unreachable!()
    }

    /// Never runs.
    pub fn __forward<Any>(self, _: impl Sized) -> Any {
        unreachable!()
    }
}

impl<Adjoints> Plain<Adjoints> {
    /// The plain function's result, as a tangent sweep returns it.
    #[inline(always)]
    pub fn __tangent<R>(self, value: R) -> (R, Passive, ()) {
        (value, Passive, ())
    }

    /// The plain function's result, as a forward sweep returns it.
    #[inline(always)]
    pub fn __forward<R>(self, value: R) -> (R, Passive, Self) {
        (value, Passive, self)
    }
}

impl<M, Adjoints: Copy + Default> Pullback<M, ()> for Plain<Adjoints> {
    type Adjoints = Adjoints;

    #[inline(always)]
    fn pull(self, _: &mut Context<M>, (): ()) -> Adjoints {
        Adjoints::default()
    }
}

macro_rules! stand_ins {
    (@each $T:ident $then:ty) => { $then };
    ([$($A:ident)*]) => {};
    ([$($A:ident)*] $Name:ident $Next:ident $($rest:ident)*) => {
        stand_ins!(@define $Name $($A)* $Next);
        stand_ins!([$($A)* $Next] $($rest)*);
    };
    (@define $Name:ident $($A:ident)*) => {
        /// The stand-in for a plain function with this many parameters. Its sweeps never run.
        pub enum $Name {}

        #[allow(missing_docs, clippy::too_many_arguments, clippy::type_complexity)]
        impl $Name {
            pub const __KIND: Plain<($(stand_ins!(@each $A ()),)*)> = Plain(PhantomData);

            #[inline(always)]
            pub fn __is<Called>(_: &Called) -> bool {
                false
            }

            pub fn __tangent<M, R, $($A),*>(_: &mut Context<M>, $(_: $A,)* $(_: stand_ins!(@each $A Passive),)*) -> (R, Passive, ()) {
                unreachable!()
            }

            pub fn __forward<M, R, $($A),*>(_: &mut Context<M>, $(_: $A,)* $(_: stand_ins!(@each $A Passive),)*) -> (R, Passive, Plain<($(stand_ins!(@each $A ()),)*)>) {
                unreachable!()
            }
        }
    };
}
stand_ins!([] Takes1 A Takes2 B Takes3 C Takes4 D Takes5 E Takes6 F Takes7 G Takes8 H Takes9 I Takes10 J Takes11 K Takes12 L);

/// Implemented by nothing. It bounds the tangent of a function that was not given one.
#[diagnostic::on_unimplemented(
    message = "this function's derivative is needed in tangent mode, but it has only an adjoint",
    label = "called from a function that has a tangent",
    note = "add `tangent` to its `#[differentiate(..)]`"
)]
pub trait TangentWasRequested {}

/// Implemented by nothing. It bounds the adjoint of a function that was not given one.
#[diagnostic::on_unimplemented(
    message = "this function's derivative is needed in adjoint mode, but it has only a tangent",
    label = "called from a function that has an adjoint",
    note = "add `adjoint` to its `#[differentiate(..)]`"
)]
pub trait AdjointWasRequested {}
