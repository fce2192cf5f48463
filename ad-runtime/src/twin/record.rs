//! What the twins of structs and enums have in common. `#[derive(Differentiable)]` declares each.
//!
//! The twin of an enum has the fields of all its variants, and those of the others stay blank. A
//! field is known by hashes of its name and of its variant's.

use std::marker::PhantomData;

use super::{At, Field, Owned, Passive, Settle, Total, Twin};
use crate::context::{Context, Pullback};

/// The twin of a struct or an enum.
pub trait Record: Owned {
    /// The struct or the enum without its lifetimes, or `()` if the twin lacks some of its parameters.
    type Value;
}

/// A twin that has the field `K` in its variant `V`. A struct has it in every variant.
#[diagnostic::on_unimplemented(
    message = "no derivative follows this field",
    note = "if the struct is behind a `Deref` of yours, name the field that holds it"
)]
pub trait Member<const V: usize, const K: usize>: Twin {
    /// The field's twin.
    type Part: Twin;
    /// The address of the field's cell.
    type Address;

    /// Finds the field's cell.
    fn address(whole: At<Self>) -> Self::Address;
    /// Puts `part` in the field.
    fn set(&mut self, part: Self::Part);
    /// Moves the field's adjoint out of the whole's.
    fn take_bar(whole: &mut Self::Bar) -> <Self::Part as Twin>::Bar;
}

/// A differentiated field of a struct, which can be read where the twin has no cell.
pub trait Separable<const K: usize>: Member<0, K> {
    /// Moves the field's twin out of the whole's.
    fn into_part(self) -> Self::Part;

    /// Puts `bar` in the whole's adjoint.
    fn put_bar(whole: &mut Self::Bar, bar: <Self::Part as Twin>::Bar);
}

/// A struct that has no twin of its own takes only passive fields.
impl<const V: usize, const K: usize> Member<V, K> for Passive {
    crate::member!();
}

#[diagnostic::do_not_recommend]
impl<G: Record + Member<0, K>, const K: usize> Field<K> for At<G> {
    type Part = G::Address;

    #[inline(always)]
    fn field(self) -> G::Address {
        G::address(self)
    }
}

/// The address `offset` bytes into a cell.
#[inline(always)]
pub fn part<P: Twin, G: Twin>(whole: At<G>, offset: usize) -> At<P> {
    whole.part(offset)
}

/// The address of a field that a pattern names.
#[inline(always)]
pub fn member_at<const V: usize, const K: usize, G: Member<V, K>>(
    address: impl Settle<Settled: super::Address<Value = G>>,
) -> G::Address {
    G::address(super::Address::at(address.settle()))
}

/// Mirrors one field of a struct expression.
#[inline(always)]
pub fn with_member<const V: usize, const K: usize, M, G: Member<V, K>>(
    _: &mut Context<M>,
    mut whole: G,
    part: G::Part,
) -> (G, WithMember<V, K, G>) {
    whole.set(part);
    (whole, WithMember(PhantomData))
}

/// The reverse of [`with_member`].
pub struct WithMember<const V: usize, const K: usize, G>(PhantomData<fn(G)>);

impl<const V: usize, const K: usize, G> Clone for WithMember<V, K, G> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<const V: usize, const K: usize, G> Copy for WithMember<V, K, G> {}

impl<const V: usize, const K: usize, M, G: Member<V, K>> Pullback<M, G::Bar> for WithMember<V, K, G> {
    type Adjoints = (G::Bar, <G::Part as Twin>::Bar);

    #[inline(always)]
    fn pull(self, _: &mut Context<M>, mut whole: G::Bar) -> Self::Adjoints {
        let part = G::take_bar(&mut whole);
        (whole, part)
    }
}

/// Mirrors reading a field of a struct whose twin has no cell.
#[inline(always)]
pub fn member_of<const K: usize, M, G: Separable<K>>(_: &mut Context<M>, whole: G) -> (G::Part, MemberOf<K, G>) {
    (whole.into_part(), MemberOf(WithMember(PhantomData)))
}

/// The reverse of [`member_of`].
pub struct MemberOf<const K: usize, G>(WithMember<0, K, G>);

impl<const K: usize, G> Clone for MemberOf<K, G> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<const K: usize, G> Copy for MemberOf<K, G> {}

impl<const K: usize, M, G: Separable<K>> Pullback<M, <G::Part as Twin>::Bar> for MemberOf<K, G> {
    type Adjoints = (G::Bar,);

    #[inline(always)]
    fn pull(self, _: &mut Context<M>, part: <G::Part as Twin>::Bar) -> (G::Bar,) {
        let mut whole = Total::zero();
        G::put_bar(&mut whole, part);
        (whole,)
    }
}

/// The twin of a struct expression, before it has any field.
#[inline(always)]
pub fn blank<G: Twin, M>(_: &mut Context<M>, _: Passive, _: crate::context::Witness<G>) -> (G, super::Ignore<()>) {
    (G::blank(), Default::default())
}

/// Implemented for every type that has a `Drop`, and by the derive, so that the two conflict.
/// Nothing would follow the derivatives that a destructor reads.
pub trait ATypeWithDropCannotBeDifferentiable {}

#[expect(drop_bounds, reason = "it is the impl itself that matters")]
impl<T: Drop + ?Sized> ATypeWithDropCannotBeDifferentiable for T {}

/// Declares a twin with the given parts, its cell, its adjoint and its family.
///
/// The cell is `repr(C)`, as the derived shadow is, so the two have one layout if their parts have.
#[doc(hidden)]
#[macro_export]
macro_rules! record {
    (
        $vis:vis [$($declared:tt)*] [$($passed:tt)*] [$($T:ident)*] [$($bounds:tt)*] $M:ident $Twin:ident $Cell:ident $Bar:ident $Twins:ident $Value:ty,
        { $($part:ident: $G:ty,)* }
    ) => {
        $vis struct $Twins<$($declared)*>(::core::marker::PhantomData<fn($($T),*)>) $($bounds)*;

        impl<$($declared)*> $crate::twin::OwnedFamily for $Twins<$($passed)*> $($bounds)* {
            type In<$M: $crate::mode::Mode> = $Twin<$($passed)* $M>;
        }

        $vis struct $Twin<$($declared)* $M: $crate::mode::Mode> $($bounds)* {
            $($part: $G,)*
            mode: ::core::marker::PhantomData<$M>,
        }

        #[repr(C)]
        $vis struct $Cell<$($declared)* $M: $crate::mode::Mode> $($bounds)* {
            $($part: <$G as $crate::twin::Twin>::Cell,)*
            mode: ::core::marker::PhantomData<$M>,
        }

        $vis struct $Bar<$($declared)* $M: $crate::mode::Mode> $($bounds)* {
            $($part: <$G as $crate::twin::Twin>::Bar,)*
            mode: ::core::marker::PhantomData<$M>,
        }

        impl<$($declared)* $M: $crate::mode::Mode> ::core::clone::Clone for $Twin<$($passed)* $M>
        $($bounds)* $(for<'copy> $G: ::core::marker::Copy,)*
        {
            #[inline(always)]
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<$($declared)* $M: $crate::mode::Mode> ::core::marker::Copy for $Twin<$($passed)* $M>
        $($bounds)* $(for<'copy> $G: ::core::marker::Copy,)*
        {
        }

        impl<$($declared)* $M: $crate::mode::Mode> ::core::clone::Clone for $Bar<$($passed)* $M> $($bounds)* {
            #[inline(always)]
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<$($declared)* $M: $crate::mode::Mode> ::core::marker::Copy for $Bar<$($passed)* $M> $($bounds)* {}

        impl<$($declared)* $M: $crate::mode::Mode> $crate::twin::Total for $Bar<$($passed)* $M> $($bounds)* {
            #[inline(always)]
            fn zero() -> Self {
                Self { $($part: $crate::twin::Total::zero(),)* mode: ::core::marker::PhantomData }
            }

            #[inline(always)]
            fn absorb(&mut self, term: Self) {
                $($crate::twin::Total::absorb(&mut self.$part, term.$part);)*
            }
        }

        impl<$($declared)* $M: $crate::mode::Mode> $Twin<$($passed)* $M> $($bounds)* {$(
            #[inline(always)]
            fn $part(at: $crate::twin::At<Self>) -> $crate::twin::At<$G> {
                $crate::twin::part(at, ::core::mem::offset_of!(<Self as $crate::twin::Twin>::Cell, $part))
            }
        )*}

        impl<$($declared)* $M: $crate::mode::Mode> $crate::twin::Record for $Twin<$($passed)* $M> $($bounds)* {
            type Value = $Value;
        }

        impl<$($declared)* $M: $crate::mode::Mode> $crate::twin::Owned for $Twin<$($passed)* $M> $($bounds)* {
            type Activity = $crate::twin::Active;
        }

        impl<$($declared)* $M: $crate::mode::Mode> $crate::twin::Twin for $Twin<$($passed)* $M> $($bounds)* {
            type Cell = $Cell<$($passed)* $M>;
            type Bar = $Bar<$($passed)* $M>;
            // Not that of the parts, which would never end for a recursive type.
            const INERT: bool = ::core::mem::size_of::<Self::Cell>() == 0;
            const FLAT: bool = true $(&& <$G as $crate::twin::Twin>::FLAT)*;

            #[inline(always)]
            fn blank() -> Self {
                Self { $($part: $crate::twin::Twin::blank(),)* mode: ::core::marker::PhantomData }
            }

            #[inline(always)]
            fn blank_cell() -> Self::Cell {
                $Cell { $($part: <$G as $crate::twin::Twin>::blank_cell(),)* mode: ::core::marker::PhantomData }
            }

            #[inline(always)]
            fn load(at: $crate::twin::At<Self>) -> Self {
                Self { $($part: $crate::twin::Twin::load(Self::$part(at)),)* mode: ::core::marker::PhantomData }
            }

            #[inline(always)]
            fn store(self, at: $crate::twin::At<Self>) {
                $($crate::twin::Twin::store(self.$part, Self::$part(at));)*
            }

            #[inline]
            fn duplicate(store: &mut $crate::context::Store, at: $crate::twin::At<Self>, buffers: &mut usize) -> Self {
                Self { $($part: $crate::twin::Twin::duplicate(store, Self::$part(at), buffers),)* mode: ::core::marker::PhantomData }
            }

            #[inline(always)]
            fn add(deferred: &mut $crate::context::Deferred, at: $crate::twin::At<Self>, bar: Self::Bar) {
                $($crate::twin::Twin::add(deferred, Self::$part(at), bar.$part);)*
            }

            #[inline(always)]
            fn peek(at: $crate::twin::At<Self>) -> Self::Bar {
                $Bar { $($part: $crate::twin::Twin::peek(Self::$part(at)),)* mode: ::core::marker::PhantomData }
            }

            #[inline(always)]
            fn clear(at: $crate::twin::At<Self>) {
                $($crate::twin::Twin::clear(Self::$part(at));)*
            }

            fn inspect(at: $crate::twin::At<Self>, inspection: &mut $crate::twin::Inspection) {
                $($crate::twin::Twin::inspect(Self::$part(at), inspection);)*
            }

            #[inline(always)]
            fn share(self, deferred: &mut $crate::context::Deferred, small: usize) -> Self {
                Self { $($part: $crate::twin::Twin::share(self.$part, deferred, small),)* mode: self.mode }
            }
        }
    };
}

/// The items of an impl of [`Member`] or [`Separable`], for a part of a [`record!`] or for a passive field.
#[doc(hidden)]
#[macro_export]
macro_rules! member {
    (separable $G:ty, $part:ident) => {
        #[inline(always)]
        fn into_part(self) -> $G {
            self.$part
        }

        #[inline(always)]
        fn put_bar(whole: &mut Self::Bar, bar: <$G as $crate::twin::Twin>::Bar) {
            whole.$part = bar;
        }
    };
    ($G:ty, $part:ident) => {
        type Part = $G;
        type Address = $crate::twin::At<$G>;

        #[inline(always)]
        fn address(whole: $crate::twin::At<Self>) -> Self::Address {
            Self::$part(whole)
        }

        #[inline(always)]
        fn set(&mut self, part: $G) {
            self.$part = part;
        }

        #[inline(always)]
        fn take_bar(whole: &mut Self::Bar) -> <$G as $crate::twin::Twin>::Bar {
            ::core::mem::replace(&mut whole.$part, $crate::twin::Total::zero())
        }
    };
    () => {
        type Part = $crate::twin::Passive;
        type Address = $crate::twin::Passive;

        #[inline(always)]
        fn address(_: $crate::twin::At<Self>) -> Self::Address {
            $crate::twin::Passive
        }

        #[inline(always)]
        fn set(&mut self, _: Self::Part) {}

        #[inline(always)]
        fn take_bar(_: &mut Self::Bar) {}
    };
}
