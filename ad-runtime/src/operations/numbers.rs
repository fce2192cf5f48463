//! Arithmetic on operands whose types the macro cannot see. Each may turn out to be a float, a
//! reference to one, or something passive such as an integer.

use std::marker::PhantomData;

use crate::context::{Context, Pullback, Witness};
use crate::mode::{Mode, Tangent};
use crate::scalar::Scalar;
use crate::twin::{At, Derivative, Ignore, Passive, Real, Settle, Twin, convert};

/// A float, or a reference to one.
#[diagnostic::on_unimplemented(
    message = "this operation has no derivative for `{Self}`",
    note = "arithmetic on differentiated values is supported for `f64` and `f32`",
    note = "write it element by element, or end the derivative with `rayon_ad::detach(..)`"
)]
pub trait AsFloat {
    /// Which float.
    type Float: Scalar;
    /// Its value.
    fn get(&self) -> Self::Float;
}

macro_rules! as_float {
    ($([$($generics:tt)*] $T:ty => $Float:ty, |$this:ident| $get:expr;)*) => {$(
        impl<$($generics)*> AsFloat for $T {
            type Float = $Float;

            #[inline(always)]
            fn get(&self) -> $Float {
                let $this = self;
                $get
            }
        }
    )*};
}

as_float! {
    [] f32 => f32, |value| *value;
    [] f64 => f64, |value| *value;
    [T: AsFloat] &T => T::Float, |value| T::get(value);
    [T: AsFloat] &mut T => T::Float, |value| T::get(value);
}

/// The float that `value` is or refers to.
#[inline(always)]
pub fn float<T: AsFloat>(value: &T) -> T::Float {
    value.get()
}

/// The twin of an operand.
#[diagnostic::on_unimplemented(
    message = "this operation has no derivative for values of this type",
    note = "arithmetic on differentiated values is supported for `f64` and `f32`; write it element by element"
)]
pub trait Operand: Twin {
    /// The same, with at most one reference left.
    type Source: Twin<Bar = Self::Bar> + Copy;
    /// Follows the references.
    fn source(self) -> Self::Source;
}

impl Operand for Passive {
    type Source = Self;

    #[inline(always)]
    fn source(self) -> Self {
        self
    }
}

impl<F: Scalar, M: Mode> Operand for Real<F, M> {
    type Source = Self;

    #[inline(always)]
    fn source(self) -> Self {
        self
    }
}

impl<G: Twin> Operand for At<G>
where
    Self: Settle + Twin<Bar = ()>,
{
    type Source = <Self as Settle>::Settled;

    #[inline(always)]
    fn source(self) -> Self::Source {
        self.settle()
    }
}

/// The twin of a float or an integer, once references are followed.
#[diagnostic::on_unimplemented(
    message = "this method has no derivative for values of this type",
    note = "apply it to one float at a time"
)]
pub trait Number {}

impl Number for Passive {}
impl<F: Scalar, M: Mode> Number for Real<F, M> {}
impl<F: Scalar, M: Mode> Number for At<Real<F, M>> {}

/// Compiles only for a number, so that no other type's `round` or `floor` ends a derivative.
#[inline(always)]
pub fn require_number(_twin: &impl Operand<Source: Number>) {}

/// Where the derivative of a float operand comes from, and where its adjoint goes.
#[diagnostic::on_unimplemented(
    message = "this operation has no derivative for values of this type",
    note = "arithmetic on differentiated values is supported for `f64` and `f32`; write it element by element"
)]
pub trait Source<F: Scalar, M: Mode>: Twin + Copy {
    /// The float's twin.
    fn real(self) -> Real<F, M>;
    /// Passes the float's adjoint on.
    fn sink(self, cx: &mut Context<M>, bar: Derivative<F, M::Directions>) -> Self::Bar;
}

impl<F: Scalar, M: Mode> Source<F, M> for Passive {
    #[inline(always)]
    fn real(self) -> Real<F, M> {
        Real::blank()
    }

    #[inline(always)]
    fn sink(self, _: &mut Context<M>, _: Derivative<F, M::Directions>) {}
}

impl<F: Scalar, M: Mode> Source<F, M> for Real<F, M> {
    #[inline(always)]
    fn real(self) -> Self {
        self
    }

    #[inline(always)]
    fn sink(self, _: &mut Context<M>, bar: Self::Bar) -> Self::Bar {
        bar
    }
}

impl<F: Scalar, M: Mode> Source<F, M> for At<Real<F, M>> {
    #[inline(always)]
    fn real(self) -> Real<F, M> {
        Real::load(self)
    }

    #[inline(always)]
    fn sink(self, cx: &mut Context<M>, bar: Derivative<F, M::Directions>) {
        Real::add(&mut cx.store.deferred, self, bar);
    }
}

/// The sources of an operation on an `A` and a `B`.
#[diagnostic::on_unimplemented(
    message = "this operation has no derivative for `{A}` and `{B}`",
    note = "arithmetic on differentiated values is supported for `f64` and `f32`; write it element by element"
)]
pub trait Pair<A, B, M> {
    /// The float that it computes with, if it does.
    type Float;
    /// The twin of the result.
    type Twin;
    /// The reverse.
    type Pullback;
    /// Applies the rule.
    fn apply(self, rule: impl Rule<Self::Float>, a: &A, b: &B) -> (Self::Twin, Self::Pullback);
}

/// A function from [`rules`](crate::rules) of two floats.
pub trait Rule<F>: FnOnce(F, F) -> (F, [F; 2]) {}

impl<F, R: FnOnce(F, F) -> (F, [F; 2])> Rule<F> for R {}

impl<A, B, M> Pair<A, B, M> for (Passive, Passive) {
    type Float = f64;
    type Twin = Passive;
    type Pullback = Neither;

    #[inline(always)]
    fn apply(self, _: impl Rule<f64>, _: &A, _: &B) -> (Passive, Neither) {
        (Passive, Neither)
    }
}

/// The reverse of an operation on two passive operands.
#[derive(Clone, Copy)]
pub struct Neither;

impl<M> Pullback<M, ()> for Neither {
    type Adjoints = ((), ());

    #[inline(always)]
    fn pull(self, _: &mut Context<M>, (): ()) -> ((), ()) {
        ((), ())
    }
}

/// The reverse of an operation on two floats.
#[derive(Clone, Copy)]
pub struct Chain<F, Left, Right>([F; 2], Left, Right);

impl<F: Scalar, M: Mode, Left: Source<F, M>, Right: Source<F, M>> Pullback<M, Derivative<F, M::Directions>>
    for Chain<F, Left, Right>
{
    type Adjoints = (Left::Bar, Right::Bar);

    #[inline(always)]
    fn pull(self, cx: &mut Context<M>, bar: Derivative<F, M::Directions>) -> Self::Adjoints {
        let Self([by_left, by_right], left, right) = self;
        (left.sink(cx, bar * by_left), right.sink(cx, bar * by_right))
    }
}

macro_rules! pair {
    ($([$($generics:tt)*] $Left:ty, $Right:ty;)*) => {$(
        impl<F: Scalar, M: Mode, A: AsFloat<Float = F>, B: AsFloat<Float = F>, $($generics)*> Pair<A, B, M> for ($Left, $Right) {
            type Float = F;
            type Twin = Real<F, M>;
            type Pullback = Chain<F, $Left, $Right>;

            #[inline(always)]
            fn apply(self, rule: impl Rule<F>, a: &A, b: &B) -> (Real<F, M>, Self::Pullback) {
                let (_, partials) = rule(a.get(), b.get());
                let term = |real: Real<F, M>, partial| Real::<F, Tangent<M::Directions>>(M::carried(real.0)) * partial;
                let twin = M::carry(|| (term(self.0.real(), partials[0]) + term(self.1.real(), partials[1])).0);
                (Real(twin), Chain(partials, self.0, self.1))
            }
        }
    )*};
}

pair! {
    [S: Source<F, M>] Real<F, M>, S;
    [S: Source<F, M>] At<Real<F, M>>, S;
    [] Passive, Real<F, M>;
    [] Passive, At<Real<F, M>>;
}

type Sources<G, K> = (<G as Operand>::Source, <K as Operand>::Source);

/// Mirrors an operator or a method of two operands.
#[inline(always)]
pub fn binary<M, A, B, G: Operand, K: Operand, F, Out, Back>(
    _: &mut Context<M>,
    a_twin: G,
    b_twin: K,
    rule: impl Rule<F>,
    a: &A,
    b: &B,
) -> (Out, Back)
where
    Sources<G, K>: Pair<A, B, M, Float = F, Twin = Out, Pullback = Back>,
{
    (a_twin.source(), b_twin.source()).apply(rule, a, b)
}

/// Mirrors an operator or a method of one operand.
#[inline(always)]
pub fn unary<M, A, G: Operand, F: Scalar, Out, Back>(
    cx: &mut Context<M>,
    twin: G,
    rule: impl FnOnce(F) -> (F, [F; 1]),
    a: &A,
) -> (Out, First<Back>)
where
    Sources<G, Passive>: Pair<A, A, M, Float = F, Twin = Out, Pullback = Back>,
{
    let padded = |x, _| {
        let (value, [partial]) = rule(x);
        (value, [partial, F::ZERO])
    };
    let (twin, pullback) = binary(cx, twin, Passive, padded, a, a);
    (twin, First(pullback))
}

/// The reverse of [`unary`].
#[derive(Clone, Copy)]
pub struct First<P>(P);

impl<M, Seed, Bar, P: Pullback<M, Seed, Adjoints = (Bar, ())>> Pullback<M, Seed> for First<P> {
    type Adjoints = (Bar,);

    #[inline(always)]
    fn pull(self, cx: &mut Context<M>, seed: Seed) -> (Bar,) {
        (self.0.pull(cx, seed).0,)
    }
}

/// The twin of `value`, a float that [`float`] made from an operand.
#[inline(always)]
pub fn as_float<M: Mode, F: Scalar, G: Operand<Source: Source<F, M>>>(
    _: &mut Context<M>,
    twin: G,
    _value: &F,
) -> (Real<F, M>, Sink<G::Source>) {
    let source = twin.source();
    (source.real(), Sink(source))
}

/// The reverse of [`as_float`].
#[derive(Clone, Copy)]
pub struct Sink<S>(S);

impl<F: Scalar, M: Mode, S: Source<F, M>> Pullback<M, Derivative<F, M::Directions>> for Sink<S> {
    type Adjoints = (S::Bar,);

    #[inline(always)]
    fn pull(self, cx: &mut Context<M>, bar: Derivative<F, M::Directions>) -> (S::Bar,) {
        (self.0.sink(cx, bar),)
    }
}

/// A twin that can be cast to the type `To`.
#[diagnostic::on_unimplemented(
    message = "the derivative would be lost in this conversion to `{To}`",
    note = "a derivative follows casts between floats, and ends at a cast to an integer",
    note = "if it is meant to end here, write `rayon_ad::detach(..)`"
)]
pub trait Cast<To> {
    /// The twin of the result.
    type Twin;
    /// The reverse.
    type Pullback: Default;
    /// Converts the twin.
    fn cast(self) -> Self::Twin;
}

impl<To> Cast<To> for Passive {
    type Twin = Passive;
    type Pullback = Ignore<()>;

    #[inline(always)]
    fn cast(self) -> Passive {
        Passive
    }
}

macro_rules! cast {
    ($($To:ty),* => $Twin:ty, $Pullback:ty, $cast:expr) => {$(
        impl<F: Scalar, M: Mode> Cast<$To> for Real<F, M> {
            type Twin = $Twin;
            type Pullback = $Pullback;

            #[inline(always)]
            fn cast(self) -> $Twin {
                $cast(self)
            }
        }
    )*};
}
cast!(f32 => Real<f32, M>, CastBack<F>, |twin| convert(Witness::new(), twin));
cast!(f64 => Real<f64, M>, CastBack<F>, |twin| convert(Witness::new(), twin));
cast!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize => Passive, Ignore<Derivative<F, M::Directions>>, |_| Passive);

/// The reverse of a cast from the float `F`.
#[derive(Clone, Copy, Default)]
pub struct CastBack<F>(PhantomData<F>);

impl<F: Scalar, To: Scalar, M: Mode> Pullback<M, Derivative<To, M::Directions>> for CastBack<F> {
    type Adjoints = (Derivative<F, M::Directions>,);

    #[inline(always)]
    fn pull(self, _: &mut Context<M>, bar: Derivative<To, M::Directions>) -> Self::Adjoints {
        (convert(Witness::new(), bar),)
    }
}

/// Mirrors `as`, `From` or `Into`, given what it made.
#[inline(always)]
pub fn cast<M, To, G: Cast<To>>(_: &mut Context<M>, twin: G, _result: &To) -> (G::Twin, G::Pullback) {
    (twin.cast(), Default::default())
}
