//! Calls of methods.
//!
//! Beside an annotated method `m` stand its sweeps, and `__how_m(&self)`, whose result tells how `m`
//! takes its receiver. A call first asks that, of the receiver with its pointers peeled off. If no
//! operand has a derivative, it asks [`Inactive`] instead. Generated code gives every type a
//! `__how_m` of lower priority, which is the refusal for any type but that one.

use std::marker::PhantomData;
use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;

use super::object::{Dynamic, LeadsToObject};
use super::{AllInert, Closed, Else, Open, Plain, closed, never};
use crate::context::{Context, Pullback, Store};
use crate::operations::Loaded;
use crate::twin::{Accept, Address, At, Ignore, Inactive, Inert, Passive, Pointer, Span, Twin};

/// A type that method lookup sees through, and that has no differentiated methods of its own.
pub trait Transparent: Deref {}

impl<T: ?Sized> Transparent for &T {}
impl<T: ?Sized> Transparent for &mut T {}
impl<T: ?Sized> Transparent for Box<T> {}
impl<T: ?Sized> Transparent for Rc<T> {}
impl<T: ?Sized> Transparent for Arc<T> {}

/// A receiver, and the witnesses of the call's twins.
pub struct Route<'r, R: ?Sized, Twins>(&'r R, PhantomData<Twins>);

/// One pointer more than `Depth`. No pointer at all is `()`.
#[derive(Clone, Copy, Default)]
pub struct Through<Depth>(Depth);

type Once = Through<()>;
type Twice = Through<Once>;
type Thrice = Through<Twice>;
type Routes<R> = Else<Else<Else<Else<R, Once>, Twice>, Thrice>, Inactive>;

/// Starts the search: `route(&receiver, twins).peel()`.
#[inline(always)]
pub fn route<R: ?Sized, Twins>(receiver: &R, _: Twins) -> Routes<Route<'_, R, Twins>> {
    Else::new(Else::new(Else::new(Else::new(Route(receiver, PhantomData)))))
}

type Inside<P> = <P as Deref>::Target;

macro_rules! peel {
    ($($Route:ty [$($bounds:tt)*] => $Target:ty, $Depth:ty, |$receiver:pat_param| $target:expr;)*) => {$(
        impl<'r, R: ?Sized, Twins> $Route where $($bounds)* {
            /// What to ask for the method, and how many pointers lead to it.
            #[inline(always)]
            pub fn peel(&self) -> (Peeled<'r, $Target>, $Depth) {
                let $receiver = Route::receiver(self);
                (Else::new(Any($target)), Default::default())
            }
        }
    )*};
}

impl<'r, R: ?Sized, Twins> Route<'r, R, Twins> {
    #[inline(always)]
    fn receiver(&self) -> &'r R {
        self.0
    }
}

peel! {
    Routes<Route<'r, R, Twins>> [Twins: AllInert] => Inactive, (), |_| &Inactive;
    Else<Else<Else<Route<'r, R, Twins>, Once>, Twice>, Thrice> [R: Transparent<Target: Transparent<Target: Transparent>>]
        => Inside<Inside<Inside<R>>>, Thrice, |receiver| &****receiver;
    Else<Else<Route<'r, R, Twins>, Once>, Twice> [R: Transparent<Target: Transparent>]
        => Inside<Inside<R>>, Twice, |receiver| &***receiver;
    Else<Route<'r, R, Twins>, Once> [R: Transparent] => Inside<R>, Once, |receiver| &**receiver;
    Route<'r, R, Twins> [] => R, (), |receiver| receiver;
}

/// A receiver behind its pointers.
pub type Peeled<'r, S> = Else<Any<'r, S>, Elements<'r, ()>>;

/// See [`Peeled`].
pub struct Any<'r, S: ?Sized>(&'r S);

/// A `Vec` or an array, whose methods may be those of a slice.
pub struct Elements<'r, S>(&'r S);

impl<S> Deref for Elements<'_, S> {
    type Target = S;

    #[inline(always)]
    fn deref(&self) -> &S {
        self.0
    }
}

impl<'r, S: ?Sized> Any<'r, S> {
    /// What `__how_m` is called on.
    #[inline(always)]
    pub fn asked(&self) -> &'r S {
        self.0
    }
}

macro_rules! elements {
    ($([$($generics:tt)*] $S:ty),*) => {$(
        impl<'r, $($generics)*> Peeled<'r, $S> {
            /// What `__how_m` is called on.
            #[inline(always)]
            pub fn asked(&self) -> Elements<'r, $S> {
                Elements(self.0.0)
            }
        }
    )*};
}

elements!([T] Vec<T>, [T, const K: usize] [T; K]);

impl<S: LeadsToObject + ?Sized> Peeled<'_, S> {
    /// What `__how_m` is called on.
    #[inline(always)]
    pub fn asked(&self) -> <S::Trait as Dynamic>::Handle<()> {
        S::Trait::handle(())
    }
}

/// The receivers that lookup tries only after those of a real `__how_m`.
pub trait Unanswered {
    /// The type that was asked.
    type Asked: ?Sized;
}

impl<S: ?Sized> Unanswered for &&S {
    type Asked = S;
}

impl<T> Unanswered for &mut [T] {
    type Asked = [T];
}

/// The method takes `&self`.
pub struct Shared;
/// The method takes `&mut self`.
pub struct Mutable;
/// The method takes `self`.
pub struct Moved;

/// The method is one of the trait `K`, and is called on an object.
pub struct Virtual<Passing, K: ?Sized>(PhantomData<fn(Passing, &K)>);

/// The method is a library's, and the gate `R` leads to its rule.
pub struct Ruled<R>(PhantomData<R>);

#[expect(missing_docs, reason = "these stand in for those of the libraries' gates, and never run")]
impl Closed {
    pub fn tie(self, _: impl Sized, _: impl Sized, _: impl Sized) -> Self {
        self
    }

    pub fn start(self, _: impl Sized, _: impl Sized, _: impl Sized) -> Self {
        self
    }

    pub fn finish(self, _: impl Sized, _: impl Sized) -> ((), (), ()) {
        match self {}
    }
}

/// What `__how_m` returns: how the receiver is passed, the gate of the user's own call, and the receiver.
pub struct How<'r, Passing, Gate, S: ?Sized>(&'r S, PhantomData<fn(Passing, Gate)>);

impl<Passing, Gate, S: ?Sized> Clone for How<'_, Passing, Gate, S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Passing, Gate, S: ?Sized> Copy for How<'_, Passing, Gate, S> {}

impl<'r, Passing, Gate, S: ?Sized> How<'r, Passing, Gate, S> {
    /// The answer for `receiver`.
    #[inline(always)]
    pub fn new(receiver: &'r S) -> Self {
        Self(receiver, PhantomData)
    }

    /// The same without the borrow.
    #[inline(always)]
    pub fn gates(&self) -> Gates<Passing, Gate> {
        Gates(PhantomData)
    }
}

/// The answer where no derivative is needed.
pub type NoDerivative = How<'static, Inactive, Plain, Inactive>;

/// That answer.
#[inline(always)]
pub fn no_derivative() -> NoDerivative {
    How::new(&Inactive)
}

/// The gates of a call.
pub struct Gates<Passing, Gate>(PhantomData<fn(Passing, Gate)>);

impl<Passing, Gate> Clone for Gates<Passing, Gate> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Passing, Gate> Copy for Gates<Passing, Gate> {}

/// The receiver of a sweep that never runs. Generated code gives it a sweep of each name.
pub enum StandIn {}

impl StandIn {
    /// Never runs.
    pub fn pass<T>(self, _: T) -> Self {
        self
    }
}

/// The open gate of a call on an object.
pub struct Handled<K: ?Sized>(PhantomData<K>);

impl<K: Dynamic + ?Sized> Handled<K> {
    /// What has the sweeps.
    #[inline(always)]
    pub fn pass<P>(self, pointer: P) -> K::Handle<P> {
        K::handle(pointer)
    }
}

macro_rules! gates {
    ($([$($generics:tt)*] $Gates:ty: $is:literal, $($name:ident -> $Out:ty = $gate:expr),*;)*) => {$(
        #[expect(missing_docs, reason = "each is the gate of the arm that it names")]
        impl<$($generics)*> $Gates {
            #[inline(always)]
            pub fn is(self, arm: char) -> bool {
                arm == $is
            }

            $(
                #[inline(always)]
                pub fn $name(self) -> $Out {
                    $gate
                }
            )*
        }
    )*};
}

gates! {
    [Gate] Gates<Shared, Gate>: 's', plain -> Gate = never(), shared -> Open = Open, mutable -> Closed = closed(), moved -> Closed = closed(), ruled -> Closed = closed(), computed -> Closed = closed();
    [Gate] Gates<Mutable, Gate>: 'm', plain -> Gate = never(), shared -> Closed = closed(), mutable -> Open = Open, moved -> Closed = closed(), ruled -> Closed = closed(), computed -> Closed = closed();
    [Gate] Gates<Moved, Gate>: 'v', plain -> Gate = never(), shared -> Closed = closed(), mutable -> Closed = closed(), moved -> Open = Open, ruled -> Closed = closed(), computed -> Closed = closed();
    [Gate, K: ?Sized] Gates<Virtual<Shared, K>, Gate>: 's',
        plain -> Gate = never(), shared -> Handled<K> = Handled(PhantomData), mutable -> Closed = closed(), moved -> Closed = closed(), ruled -> Closed = closed(), computed -> Closed = closed();
    [Gate, K: ?Sized] Gates<Virtual<Mutable, K>, Gate>: 'm',
        plain -> Gate = never(), shared -> Closed = closed(), mutable -> Handled<K> = Handled(PhantomData), moved -> Closed = closed(), ruled -> Closed = closed(), computed -> Closed = closed();
    [Gate, R: Default] Gates<Ruled<R>, Gate>: 'r',
        plain -> Gate = never(), shared -> StandIn = never(), mutable -> Closed = closed(), moved -> Closed = closed(), ruled -> R = R::default(), computed -> Open = Open;
    [] Gates<Inactive, Plain>: 'p', plain -> Plain = Plain, shared -> StandIn = never(), mutable -> Closed = closed(), moved -> Closed = closed(), ruled -> Closed = closed(), computed -> Closed = closed();
}

/// `&mut place`, except that it reborrows a place that holds a `&mut`, as a method call does.
pub trait Reborrow {
    /// The borrow.
    #[inline(always)]
    fn __reborrow(&mut self) -> &mut Self {
        self
    }
}

impl<T: ?Sized> Reborrow for T {}

/// An address that leads on through `Depth` pointers.
pub trait Follows<Depth> {
    /// Where it ends.
    type End;
    /// Follows the pointers.
    fn follow(self) -> Self::End;
}

impl<A> Follows<()> for A {
    type End = A;

    #[inline(always)]
    fn follow(self) -> A {
        self
    }
}

impl<A: Pointer<Target: Follows<Depth>>, Depth> Follows<Through<Depth>> for A {
    type End = <A::Target as Follows<Depth>>::End;

    #[inline(always)]
    fn follow(self) -> Self::End {
        self.target().follow()
    }
}

/// A way to pass an `S` whose cell is at `A`, to a sweep that wants the twin `Wanted`.
pub trait Receives<A, Wanted, S: ?Sized, M> {
    /// The reverse.
    type Pullback;
    /// Makes the twin.
    fn receive(store: &mut Store, address: A, receiver: &S) -> (Wanted, Self::Pullback);
}

impl<A, M> Receives<A, Passive, Inactive, M> for Inactive {
    type Pullback = Ignore<()>;

    #[inline(always)]
    fn receive(_: &mut Store, _: A, _: &Inactive) -> (Passive, Ignore<()>) {
        (Passive, Ignore::default())
    }
}

impl<A: Twin, Wanted, S: ?Sized, M> Receives<A, Wanted, S, M> for Shared
where
    Wanted: for<'r> Accept<A, &'r S, M>,
{
    type Pullback = Ignore<()>;

    #[inline(always)]
    fn receive(store: &mut Store, address: A, receiver: &S) -> (Wanted, Ignore<()>) {
        (Wanted::accept(store, &receiver, address), Ignore::default())
    }
}

impl<R, A, S: ?Sized, M> Receives<A, A, S, M> for Ruled<R> {
    type Pullback = Ignore<()>;

    #[inline(always)]
    fn receive(_: &mut Store, address: A, _: &S) -> (A, Ignore<()>) {
        (address, Ignore::default())
    }
}

/// An address through which a sweep that wants the twin `Wanted` may write.
#[diagnostic::on_unimplemented(
    message = "this method could store a differentiated value in its passive receiver, and the derivative would be lost",
    note = "make the receiver differentiated, or give the method `#[differentiate(passive(self))]`"
)]
pub trait Writable<Wanted> {}

#[diagnostic::do_not_recommend]
impl<Wanted: Inert> Writable<Wanted> for Passive {}
impl<G: Twin, Wanted> Writable<Wanted> for At<G> {}
impl<G: Twin, Wanted> Writable<Wanted> for Span<G> {}

impl<A: Writable<Wanted>, Wanted, S: ?Sized, M> Receives<A, Wanted, S, M> for Mutable
where
    Shared: Receives<A, Wanted, S, M>,
{
    type Pullback = <Shared as Receives<A, Wanted, S, M>>::Pullback;

    #[inline(always)]
    fn receive(store: &mut Store, address: A, receiver: &S) -> (Wanted, Self::Pullback) {
        Shared::receive(store, address, receiver)
    }
}

impl<Passing: Receives<A, Wanted, S, M>, K: ?Sized, A, Wanted, S, M> Receives<A, Wanted, S, M> for Virtual<Passing, K> {
    type Pullback = Passing::Pullback;

    #[inline(always)]
    fn receive(store: &mut Store, address: A, receiver: &S) -> (Wanted, Self::Pullback) {
        Passing::receive(store, address, receiver)
    }
}

impl<A: Address, Wanted, S, M> Receives<A, Wanted, S, M> for Moved
where
    Wanted: Accept<A::Value, S, M> + Accept<Passive, S, M>,
{
    type Pullback = Then<<Wanted as Accept<A::Value, S, M>>::Pullback, Loaded<A>>;

    #[inline(always)]
    fn receive(store: &mut Store, address: A, receiver: &S) -> (Wanted, Self::Pullback) {
        let twin = if address.at().is_passive() {
            Wanted::accept(store, receiver, Passive)
        } else {
            Wanted::accept(store, receiver, crate::twin::load(address))
        };
        (twin, Then(Default::default(), Loaded(address)))
    }
}

/// One reverse, and then another on the adjoint that it gives.
#[derive(Clone, Copy)]
pub struct Then<First, Second>(First, Second);

impl<M, Seed, Bar, First, Second> Pullback<M, Seed> for Then<First, Second>
where
    First: Pullback<M, Seed, Adjoints = (Bar,)>,
    Second: Pullback<M, Bar>,
{
    type Adjoints = Second::Adjoints;

    #[inline(always)]
    fn pull(self, cx: &mut Context<M>, seed: Seed) -> Self::Adjoints {
        let (bar,) = self.0.pull(cx, seed);
        self.1.pull(cx, bar)
    }
}

/// The twin that a method's sweep takes for its receiver.
#[inline(always)]
pub fn receive<M, A: Follows<Depth>, Depth, Passing: Receives<A::End, Wanted, S, M>, Wanted, Gate, S: ?Sized>(
    cx: &mut Context<M>,
    address: A,
    _: Depth,
    how: How<'_, Passing, Gate, S>,
) -> (Wanted, Passing::Pullback) {
    Passing::receive(&mut cx.store, address.follow(), how.0)
}
