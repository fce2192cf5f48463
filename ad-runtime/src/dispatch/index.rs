//! `base[key]`, where the macro cannot see what `base` is.

use std::ops::Deref;

use crate::context::Context;
use crate::mode::Mode;
use crate::twin::{At, Boxed, Buffer, Ignore, Key, Passive, Pointer, Record, Sequence, Span, Twin};

/// A type with an `Index<K>` whose derivative is known.
#[diagnostic::on_unimplemented(
    message = "indexing `{Self}` by `{K}` has no derivative",
    note = "put `#[differentiate]` on its `impl Index`, with `hessian` if the caller has that"
)]
pub trait Indexed<K, M> {
    /// The twin of the type.
    type Twin: Twin;
    /// The address of an element's cell.
    type Found;

    /// Finds the cell.
    fn locate(&self, key: K, cx: &mut Context<M>, at: At<Self::Twin>) -> Self::Found;
}

/// The address of the cell of a `Base`.
#[diagnostic::on_unimplemented(
    message = "indexing `{Base}` by `{K}` has no derivative",
    note = "put `#[differentiate]` on its `impl Index`, with `hessian` if the caller has that, or index the field that holds the elements"
)]
pub trait Locate<Base: ?Sized, K, M> {
    /// The address of an element's cell.
    type Found;
    /// Finds the cell.
    fn locate(self, cx: &mut Context<M>, base: &Base, key: &K) -> Self::Found;
}

macro_rules! locate {
    ($([$($generics:tt)*] $Address:ty $(where [$($bounds:tt)*])? => $Found:ty, |$at:pat_param, $cx:pat_param, $base:pat_param, $key:pat_param| $found:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)* Base: ?Sized, K, M: Mode> Locate<Base, K, M> for $Address $(where $($bounds)*)? {
            type Found = $Found;

            #[inline(always)]
            #[track_caller]
            fn locate(self, $cx: &mut Context<M>, $base: &Base, $key: &K) -> $Found {
                let $at = self;
                $found
            }
        }
    )*};
}

type Selected<K, G> = <K as Key<Span<G>>>::Selected;
type Behind<A, Base, K, M> = <A as Locate<<Base as Deref>::Target, K, M>>::Found;

locate! {
    [] Passive => Passive, |_, _, _, _| Passive;
    [] At<Passive> => Passive, |_, _, _, _| Passive;
    [G: Twin,] Span<G> where [K: Key<Span<G>>] => Selected<K, G>, |span, _, _, key| key.select(span);
    [G: Twin,] At<Span<G>> where [K: Key<Span<G>>] => Selected<K, G>, |at, _, _, key| key.select(at.target());
    [G: Twin, const N: usize,] At<[G; N]> where [K: Key<Span<G>>] => Selected<K, G>, |at, _, _, key| key.select(at.span());
    [G: Twin,] At<Buffer<G, M>> where [K: Key<Span<G>>] => Selected<K, G>, |at, _, _, key| key.select(at.span());
    [G: Twin,] At<At<G>> where [Base: Deref, At<G>: Locate<Base::Target, K, M>]
        => Behind<At<G>, Base, K, M>, |at, cx, base, key| at.target().locate(cx, base, key);
    [G: Twin,] At<Boxed<G, M>> where [Base: Deref, At<G>: Locate<Base::Target, K, M>]
        => Behind<At<G>, Base, K, M>, |at, cx, base, key| at.target().locate(cx, base, key);
    [G: Record,] At<G> where [K: Clone, Base: Indexed<K, M, Twin = G>] => Base::Found, |at, cx, base, key| {
        // An address has no adjoint, so the sweep's reverse never runs to take back what it saved.
        let saved = cx.store.tape.height();
        let found = base.locate(key.clone(), cx, at);
        cx.store.tape.return_to(saved);
        found
    };
}

/// Mirrors `base[key]`.
#[inline(always)]
#[track_caller]
pub fn locate<M, A: Locate<Base, K, M>, Base: ?Sized, K>(
    cx: &mut Context<M>,
    address: A,
    base: &Base,
    key: &K,
) -> (A::Found, Ignore<()>) {
    (address.locate(cx, base, key), Ignore::default())
}
