//! The twin of an iterator that is passed to a function, or returned from one.

use super::{
    Accept, Active, At, Buffer, Family, Ignore, Passive, Sequence, Settle, Span, Target, Through, Twin, Twinned,
};
use crate::context::{Context, Store};
use crate::mode::Mode;

/// The twins of the items, in their order, or `None` if the iterator is passive.
pub struct Yields<G: Twin, M: Mode>(Option<Buffer<G, M>>);

impl<G: Twin, M: Mode> Twin for Yields<G, M> {
    type Cell = Self;
    type Bar = ();
    const INERT: bool = G::INERT;
    const FLAT: bool = false;

    fn blank() -> Self {
        Self(None)
    }

    fn blank_cell() -> Self {
        Self(None)
    }

    fn load(at: At<Self>) -> Self {
        Self(at.update(|cell| cell.0.take()).flatten())
    }

    fn store(self, at: At<Self>) {
        at.update(|cell| *cell = self);
    }
}

impl<G: Twin, M: Mode> Target for Yields<G, M> {
    type Settled = At<Self>;
    type Binding<Outer> = Outer;
    type Activity = Active;

    fn settle(at: At<Self>) -> At<Self> {
        at
    }
}

impl<G: Twin, M: Mode> Sequence for At<Yields<G, M>> {
    type Elements = Span<G>;

    fn span(self) -> Span<G> {
        let elements = self.read(|yields| Some(yields.0.as_ref()?.elements().reached_by(self.owner())));
        elements.flatten().unwrap_or_else(Span::blank)
    }
}

macro_rules! accept {
    ($([$($generics:tt)*] $Source:ty => $G:ty $(where [$($bounds:tt)*])?, $Pullback:ty, |$store:pat_param, $source:pat_param| $items:expr;)*) => {$(
        impl<$($generics)* G: Twin, T, M: Mode> Accept<$Source, T, M> for Yields<$G, M> $(where $($bounds)*)? {
            type Pullback = $Pullback;

            fn accept($store: &mut Store, _: &T, $source: $Source) -> Self {
                Self($items)
            }
        }
    )*};
}

accept! {
    [] Passive => G, Ignore<()>, |_, _| None;
    [] Self => G, Through, |_, yields| yields.0;
    [] Buffer<G, M> => G, Through, |_, buffer| Some(buffer);
    [] Span<G> => At<G>, Through, |store, span| addresses(store, span);
    [S: Twin,] At<S> => At<G> where [At<S>: Settle<Settled: Sequence<Elements = Span<G>>>],
        Through, |store, at| addresses(store, super::span(at));
}

/// The twins of the items of a collection that is lent.
fn addresses<G: Twin, M: Mode>(store: &mut Store, elements: Span<G>) -> Option<Buffer<At<G>, M>> {
    let buffer = (!elements.start().is_passive()).then(|| Buffer::<_, M>::new(store, elements.len()))?;
    (0..elements.len()).for_each(|k| elements.at(k).store(buffer.elements().at(k)));
    Some(buffer)
}

/// The twins of an iterator's items, of which one is `G`.
pub trait ItemTwins<G, T, M> {
    /// See [`or_adopted`].
    fn or_adopted(self, store: &mut Store, twin: G, item: &T) -> G;
}

impl<G, T, M> ItemTwins<G, T, M> for Passive {
    #[inline(always)]
    fn or_adopted(self, _: &mut Store, twin: G, _: &T) -> G {
        twin
    }
}

impl<E: Twin, G, T: Twinned<Twins: Family<In<M> = G>>, M: Mode> ItemTwins<G, T, M> for Span<E> {
    #[inline(always)]
    fn or_adopted(self, store: &mut Store, twin: G, item: &T) -> G {
        if self.start().is_passive() && !E::FLAT { item.adopt::<M>(store, false) } else { twin }
    }
}

/// The twin that was read for `item`. If the iterator is passive that one is blank, and an item
/// that owns a `Vec` gets one with cells instead.
#[inline(always)]
pub fn or_adopted<M, G, T>(cx: &mut Context<M>, twin: G, items: impl ItemTwins<G, T, M>, item: &T) -> (G, Through) {
    (items.or_adopted(&mut cx.store, twin, item), Through)
}
