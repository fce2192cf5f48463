//! Calls of the form `Type::function(..)`.
//!
//! Generated code names `Type::__tangent_function`. That is the sweep, if the function is in an
//! annotated `impl Type`, and otherwise an [`Unannotated`] constant that generated code gives every
//! type. The derivative may then still be an impl of [`Function`], as it is for the functions of
//! traits and of other crates, which cannot be added to the type itself.

use std::marker::PhantomData;

use super::{AllInert, Annotated, Closed, Else, Idle, Open, Plain, closed, never};
use crate::context::{Context, Pullback, Witness};
use crate::twin::{Inactive, Passive, Twin};

/// What stands for a sweep that `Owner` lacks.
pub struct Unannotated<Owner: ?Sized>(PhantomData<fn(&Owner)>);

impl<Owner: ?Sized> Unannotated<Owner> {
    /// The only value.
    pub const NEW: Self = Self(PhantomData);
}

/// What a call found, and the witnesses of its twins.
pub struct Found<Sweep, Twins>(PhantomData<(Sweep, Twins)>);

/// Starts the search: `found(&sweep, twins).gates()`.
#[inline(always)]
pub fn found<Sweep, Twins>(_: &Sweep, _: Twins) -> Else<Else<Found<Sweep, Twins>, Keyed<()>>, Inactive> {
    Else::new(Else::new(Found(PhantomData)))
}

/// The gates of a call whose sweep was found.
pub struct Own;
impl Own {
    /// What the last arm calls. Generated code gives the other gates a stand-in.
    #[inline(always)]
    pub fn callee<Sweep>(&self, sweep: Sweep) -> Sweep {
        sweep
    }
}

/// The gates of a call that needs an impl of [`Function`].
pub struct Keyed<Owner: ?Sized>(PhantomData<fn(&Owner)>);
/// The gates of a call that needs no derivative.
pub struct Needless<Owner: ?Sized>(PhantomData<fn(&Owner)>);

#[expect(missing_docs, reason = "see `found`")]
impl<Owner: ?Sized, Twins: AllInert> Else<Else<Found<Unannotated<Owner>, Twins>, Keyed<()>>, Inactive> {
    #[inline(always)]
    pub fn gates(&self) -> Needless<Owner> {
        Needless(PhantomData)
    }
}

#[expect(missing_docs, reason = "see `found`")]
impl<Owner: ?Sized, Twins> Else<Found<Unannotated<Owner>, Twins>, Keyed<()>> {
    #[inline(always)]
    pub fn gates(&self) -> Keyed<Owner> {
        Keyed(PhantomData)
    }
}

#[expect(missing_docs, reason = "see `found`")]
impl<Sweep, Twins> Found<Sweep, Twins> {
    #[inline(always)]
    pub fn gates(&self) -> Own {
        Own
    }
}

macro_rules! gates {
    ($(
        [$($Owner:ident)?] $Gates:ty: $is:literal, $Key:ty = $key:expr, $Tied:ty,
        $($name:ident -> $Out:ty = $gate:expr),*;
    )*) => {$(
        #[expect(missing_docs, reason = "each is the gate of the arm that it names")]
        impl<$($Owner: ?Sized)?> $Gates {
            #[inline(always)]
            pub fn is(&self, arm: char) -> bool {
                arm == $is
            }

            /// What an impl of [`Function`] is sought for.
            #[inline(always)]
            pub fn key<const NAME: usize>(&self) -> $Key {
                $key
            }


/// See [`Tie`].
            #[inline(always)]
            pub fn beside<R>(&self, _: &R) -> Ties<$Tied, R> {
                Else::new(Else::new(Else::new(Tie(PhantomData))))
            }

            $(
                #[inline(always)]
                pub fn $name(&self) -> $Out {
                    $gate
                }
            )*
        }
    )*};
}

gates! {
    [] Own: 'o', Closed = closed(), Inactive,
        plain -> Annotated = never(), keyed -> Closed = closed(), own -> Open = Open;
    [Owner] Keyed<Owner>: 'k', Key<NAME, Owner> = Key(PhantomData), Inactive,
        plain -> Annotated = never(), keyed -> Open = Open, own -> Closed = closed();
    [Owner] Needless<Owner>: 'p', Closed = closed(), Owner,
        plain -> Plain = Plain, keyed -> Closed = closed(), own -> Closed = closed();
}

/// In `Vec::__tangent_with_capacity`, nothing tells rustc what the `Vec` holds. `tie` makes the
/// owner the type that the user's own call gave, if that can be.
pub struct Tie<Owner: ?Sized, R>(PhantomData<fn(&Owner, R)>);

type Ties<Owner, R> = Else<Else<Else<Tie<Owner, R>, Result<(), ()>>, Option<()>>, Own>;

macro_rules! ties {
    ($([$($generics:tt)*] $Tie:ty;)*) => {$(
        impl<$($generics)*> $Tie {
            /// Finding this method is all that matters.
            #[inline(always)]
            pub fn tie(&self) {}
        }
    )*};
}

ties! {
    [Owner] Ties<Owner, Owner>;
    [Owner] Else<Else<Tie<Owner, Option<Owner>>, Result<(), ()>>, Option<()>>;
    [Owner, E] Else<Tie<Owner, Result<Owner, E>>, Result<(), ()>>;
    [Owner: ?Sized, R] Tie<Owner, R>;
}

/// The function of `Owner` whose name has the hash `NAME`.
pub struct Key<const NAME: usize, Owner: ?Sized>(PhantomData<fn(&Owner)>);

/// The key of a function of the witness's type.
#[inline(always)]
pub fn key_of<const NAME: usize, Owner>(_: Witness<Owner>) -> Key<NAME, Owner> {
    Key(PhantomData)
}

/// The derivative of the function that `Self` names. `Via` is a type of the crate that defines it.
#[diagnostic::on_unimplemented(
    message = "this function receives a differentiated value, but has no derivative",
    label = "no derivative follows the arguments from here",
    note = "if it is yours, put `#[differentiate]` on its `impl`, with `hessian` if the caller has that; if it is a trait's default, call it as `<Type as Trait>::function`",
    note = "if it is another crate's, turn on that crate's feature of rayon-ad, or wrap it in a function with a custom rule",
    note = "if the derivative is meant to end here, write `rayon_ad::detach(..)`"
)]
pub trait Function<Via, Arguments, Twins, R, M>: Sized {
    /// The twin of the result.
    type Twin: Twin;
    /// The adjoints of the arguments.
    type Adjoints;

    /// The sweep.
    fn sweep(
        self,
        arguments: Arguments,
        cx: &mut Context<M>,
        twins: Twins,
    ) -> (
        R,
        Self::Twin,
        impl Pullback<M, <Self::Twin as Twin>::Bar, Adjoints = Self::Adjoints> + use<Self, Via, Arguments, Twins, R, M>,
    );
}

#[expect(refining_impl_trait)]
#[diagnostic::do_not_recommend]
impl<Arguments, Twins, M> Function<(), Arguments, Twins, (), M> for Closed {
    type Twin = Passive;
    type Adjoints = ();

    fn sweep(self, _: Arguments, _: &mut Context<M>, _: Twins) -> ((), Passive, Idle<()>) {
        match self {}
    }
}
