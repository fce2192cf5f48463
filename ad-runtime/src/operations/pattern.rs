//! Default binding modes, worked out by rustc: matching through a reference binds references.

use crate::context::{Context, Pullback};
use crate::twin::{Address, Passive, Settle, Span, Through, Twin, add_to, load};

/// A pattern that moves or copies what it binds.
#[derive(Clone, Copy, Default)]
pub struct ByValue;

/// A pattern that has passed through a reference, and so borrows what it binds.
#[derive(Clone, Copy, Default)]
pub struct ByReference;

/// The binding mode inside a pattern that is matched at `address`.
#[inline(always)]
pub fn binding_mode<Outer, A: Settle<Binding<Outer>: Default>>(_: Outer, _address: A) -> A::Binding<Outer> {
    Default::default()
}

/// A binding mode.
pub trait Bind<A> {
    /// The twin of the variable.
    type Bound;
    /// The reverse.
    type Pullback;
    /// Binds what is at `address`.
    fn bind(address: A) -> (Self::Bound, Self::Pullback);
}

impl<A> Bind<A> for ByReference {
    type Bound = A;
    type Pullback = Through;

    #[inline(always)]
    fn bind(address: A) -> (A, Through) {
        (address, Through)
    }
}

impl<A: Address> Bind<A> for ByValue {
    type Bound = A::Value;
    type Pullback = Loaded<A>;

    #[inline(always)]
    fn bind(address: A) -> (A::Value, Loaded<A>) {
        (load(address), Loaded(address))
    }
}

/// The reverse of a read.
#[derive(Clone, Copy)]
pub struct Loaded<A>(pub(crate) A);

impl<M, A: Address> Pullback<M, <A::Value as Twin>::Bar> for Loaded<A> {
    type Adjoints = ((),);

    #[inline(always)]
    fn pull(self, cx: &mut Context<M>, bar: <A::Value as Twin>::Bar) -> ((),) {
        (add_to(cx, self.0, bar),)
    }
}

/// The twin of a variable that a pattern binds at `address`.
#[inline(always)]
pub fn bind<M, B: Bind<A>, A>(_: &mut Context<M>, address: A, _mode: &B) -> (B::Bound, B::Pullback) {
    B::bind(address)
}

/// The cells that a slice pattern is matched against.
pub trait Counted {
    /// How many there are. Passive data has none, and any index will do for it.
    fn count(self) -> usize;
}

impl Counted for Passive {
    #[inline(always)]
    fn count(self) -> usize {
        0
    }
}

impl<G: Twin> Counted for Span<G> {
    #[inline(always)]
    fn count(self) -> usize {
        self.len()
    }
}

/// The index that is `distance` before the end.
#[inline(always)]
pub fn before_end(elements: impl Counted, distance: usize) -> usize {
    elements.count().wrapping_sub(distance)
}
