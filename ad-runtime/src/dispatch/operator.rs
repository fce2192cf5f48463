//! Operators on operands whose types the macro cannot see.
//!
//! The twins tell whether any operand has a derivative. If one has, rustc looks for an impl of
//! [`Operator`] for the operands' types: that of floats, or one that `#[differentiate]` made from an
//! `impl Add` or the like.

use std::ops;

use super::Idle;
use crate::context::{Context, Pullback};
use crate::directions::{Directions, IfSecond, One, Order, is_second};
use crate::mode::Mode;
use crate::operations::{AsFloat, Operand, Source};
use crate::rules::{self, curvature};
use crate::scalar::Scalar;
use crate::second::{self, Change};
use crate::twin::{Accept, Active, At, Derivative, Inactive, Passive, Real, Target, Total, Twin, add_to, take};

/// The derivative of the operator `Op`. `Self` is the [`Activity`] of the `Twins`, and `Via` a type
/// of the crate that defines it.
#[diagnostic::on_unimplemented(
    message = "this operator has no derivative for `{Operands}`",
    label = "an operand is differentiated",
    note = "if the operator is yours, put `#[differentiate]` on its `impl`, with `hessian` if the caller has that; if it is a library's, turn on that feature of rayon-ad",
    note = "if it changes a `#[passive]` field or a passive parameter, make that differentiated, or write `rayon_ad::detach(..)`",
    note = "if an operand is a generic float, name its type in `#[differentiate(float(..))]`"
)]
pub trait Operator<Via, Op, Operands, Twins, R, M>: Sized {
    /// The twin of the result.
    type Twin: Twin;
    /// The adjoints of the operands.
    type Adjoints;

    /// The sweep.
    fn sweep(
        self,
        op: Op,
        operands: Operands,
        cx: &mut Context<M>,
        twins: Twins,
    ) -> (
        R,
        Self::Twin,
        impl Pullback<M, <Self::Twin as Twin>::Bar, Adjoints = Self::Adjoints> + use<Self, Via, Op, Operands, Twins, R, M>,
    );
}

/// The twins of some operands.
pub trait Activity {
    /// [`Active`] or [`Inactive`].
    type Kind: Default;
}

impl<G: Target<Activity: Default>> Activity for (G,) {
    type Kind = G::Activity;
}

impl<G: Target<Activity: Either<K::Activity>>, K: Target> Activity for (G, K) {
    type Kind = <G::Activity as Either<K::Activity>>::Kind;
}

/// One kind of [`Activity`] beside another.
#[diagnostic::on_unimplemented(
    message = "this operator has no derivative for a type parameter that is not known to be a float",
    label = "an operand is differentiated",
    note = "if it stands for a float, name it in `#[differentiate(float(..))]`; otherwise call a method of an annotated trait"
)]
pub trait Either<Other> {
    /// That of both together.
    type Kind: Default;
}

impl<Other> Either<Other> for Active {
    type Kind = Active;
}

impl<Other: Default> Either<Other> for Inactive {
    type Kind = Other;
}

/// What to seek an [`Operator`] on.
#[inline(always)]
pub fn activity<Twins: Activity>(_: &Twins) -> Twins::Kind {
    Default::default()
}

/// The operator itself.
pub trait Apply<Operands> {
    /// Its result.
    type Output;
    /// Applies it.
    fn apply(operands: Operands) -> Self::Output;
}

#[expect(refining_impl_trait)]
#[diagnostic::do_not_recommend]
impl<Op: Apply<Operands, Output = R>, Operands, Twins: Twin, R, M> Operator<(), Op, Operands, Twins, R, M>
    for Inactive
{
    type Twin = Passive;
    type Adjoints = Twins::Bar;

    #[inline(always)]
    fn sweep(self, _: Op, operands: Operands, _: &mut Context<M>, _: Twins) -> (R, Passive, Idle<Twins::Bar>) {
        (Op::apply(operands), Passive, Idle(Total::zero()))
    }
}

/// An operator of two floats.
pub trait Arithmetic: Copy {
    /// What its partial derivatives take to keep.
    type Slopes<F: Scalar>: Copy + Send + Sync + 'static;
    /// Whether the first partial derivative is 1.
    const IS_ADDITIVE: bool;

    /// The result, and the partial derivatives.
    fn rule<F: Scalar>(a: F, b: F) -> (F, Self::Slopes<F>);
    /// `derivative` times one partial derivative.
    fn chain<F: Scalar, D: Directions>(
        slopes: Self::Slopes<F>,
        operand: usize,
        derivative: Derivative<F, D>,
    ) -> Derivative<F, D>;
    /// The second derivatives, unless they are all zero.
    fn curvature<F: Scalar>(a: F, b: F) -> Option<[[F; 2]; 2]>;
}

type Linear<F, M> = Derivative<F, <M as Mode>::Directions>;

/// The twin of a result, from those of its operands.
#[inline(always)]
fn combined<Op: Arithmetic, F: Scalar, M: Mode>(slopes: Op::Slopes<F>, twins: [Real<F, M>; 2]) -> Real<F, M> {
    if const { is_second::<M::Directions>() } {
        let term = |operand: usize| Op::chain::<F, One>(slopes, operand, Real(second::tangent(twins[operand])));
        return second::carrying(twins[0], (term(0) + term(1)).0);
    }
    let term = |operand: usize| Op::chain::<F, M::Directions>(slopes, operand, Real(M::carried(twins[operand].0)));
    Real(M::carry(|| (term(0) + term(1)).0))
}

/// The partial derivatives of one use of an operator and, for second derivatives, their tangents.
#[derive(Clone, Copy)]
struct Partials<Op: Arithmetic, F: Scalar, M: Mode>(Op::Slopes<F>, IfSecond<Option<[F; 2]>, M::Directions>);

impl<Op: Arithmetic, F: Scalar, M: Mode> Partials<Op, F, M> {
    /// Applies the operator. Also returns the result and its twin.
    #[inline(always)]
    fn apply(a: F, b: F, twins: [Real<F, M>; 2]) -> (F, Real<F, M>, Self) {
        let (value, slopes) = Op::rule(a, b);
        let term = |row: [F; 2], operand: usize| second::scaled(second::tangent(twins[operand]), row[operand]);
        let changes = <M::Directions as Directions>::Order::extra(
            #[inline(always)]
            || {
                Op::curvature(a, b)
                    .map(|[first, other]| [term(first, 0) + term(first, 1), term(other, 0) + term(other, 1)])
            },
        );
        (value, combined::<Op, F, M>(slopes, twins), Self(slopes, changes))
    }

    /// What the result's adjoint hands to an operand.
    #[inline(always)]
    fn pull(self, operand: usize, bar: Linear<F, M>) -> Linear<F, M> {
        let term = Op::chain(self.0, operand, bar);
        match <M::Directions as Directions>::Order::get::<Option<[F; 2]>>(self.1) {
            Some(Some(changes)) => term + second::curved(bar, Change(changes[operand])),
            _ => term,
        }
    }
}

/// The operator `Op` in its form that assigns, such as `+=`.
#[derive(Clone, Copy)]
pub struct Assign<Op>(pub Op);

macro_rules! operators {
    ($($Op:ident $method:ident),*) => {$(
        #[doc = concat!("[`ops::", stringify!($Op), "`].")]
        #[derive(Clone, Copy)]
        pub struct $Op;

        impl<A: ops::$Op<B>, B> Apply<(A, B)> for $Op {
            type Output = A::Output;

            #[inline(always)]
            fn apply((a, b): (A, B)) -> A::Output {
                a.$method(b)
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div, Rem rem);
// A vector type may have these for its products.
operators!(BitAnd bitand, BitOr bitor, BitXor bitxor);

macro_rules! arithmetic {
    ($($Op:ident $method:ident $Assign:ident $assign:ident: $Slopes:ty = $kept:expr, $is_additive:literal, $chain:expr $(, $curvature:path)?;)*) => {$(
        impl<A: ops::$Assign<B> + ?Sized, B> Apply<(&mut A, B)> for Assign<$Op> {
            type Output = ();

            #[inline(always)]
            fn apply((a, b): (&mut A, B)) {
                a.$assign(b);
            }
        }

        impl Arithmetic for $Op {
            type Slopes<F: Scalar> = $Slopes;
            const IS_ADDITIVE: bool = $is_additive;

            #[inline(always)]
            fn rule<F: Scalar>(a: F, b: F) -> (F, $Slopes) {
                let (value, slopes) = rules::$method(a, b);
                (value, ($kept)(slopes))
            }

            #[inline(always)]
            fn chain<F: Scalar, D: Directions>(slopes: $Slopes, operand: usize, derivative: Derivative<F, D>) -> Derivative<F, D> {
                let chain: fn($Slopes, usize, Derivative<F, D>) -> Derivative<F, D> = $chain;
                chain(slopes, operand, derivative)
            }

            #[inline(always)]
            fn curvature<F: Scalar>(_a: F, _b: F) -> Option<[[F; 2]; 2]> {
                None $(.or(Some($curvature(_a, _b, rules::$method(_a, _b)))))?
            }
        }
    )*};
}

arithmetic! {
    Add add AddAssign add_assign: () = |_| (), true, |(), _, derivative| derivative;
    Sub sub SubAssign sub_assign: () = |_| (), true, |(), operand, derivative| if operand == 0 { derivative } else { -derivative };
    Mul mul MulAssign mul_assign: [F; 2] = std::convert::identity, false, |slopes, operand, derivative| derivative * slopes[operand], curvature::mul;
    Div div DivAssign div_assign: [F; 2] = std::convert::identity, false, |slopes, operand, derivative| derivative * slopes[operand], curvature::div;
    Rem rem RemAssign rem_assign: [F; 2] = std::convert::identity, false, |slopes, operand, derivative| derivative * slopes[operand];
}

/// [`ops::Neg`].
#[derive(Clone, Copy)]
pub struct Neg;

impl<A: ops::Neg> Apply<(A,)> for Neg {
    type Output = A::Output;

    #[inline(always)]
    fn apply((a,): (A,)) -> A::Output {
        -a
    }
}

/// The `Via` of the operators of floats.
pub struct Floats;

#[expect(refining_impl_trait)]
#[diagnostic::do_not_recommend]
impl<Op: Arithmetic, A, B, G, K, F: Scalar, M: Mode> Operator<Floats, Op, (A, B), (G, K), F, M> for Active
where
    A: AsFloat<Float = F>,
    B: AsFloat<Float = F>,
    G: Operand<Source: Source<F, M>>,
    K: Operand<Source: Source<F, M>>,
{
    type Twin = Real<F, M>;
    type Adjoints = (G::Bar, K::Bar);

    #[inline(always)]
    fn sweep(
        self,
        _: Op,
        (a, b): (A, B),
        _: &mut Context<M>,
        (g, k): (G, K),
    ) -> (F, Real<F, M>, Chain<Op, F, M, G::Source, K::Source>) {
        let (g, k) = (g.source(), k.source());
        let (value, twin, partials) = Partials::apply(a.get(), b.get(), [g.real(), k.real()]);
        (value, twin, Chain(partials, g, k))
    }
}

/// The reverse of an operator of two floats.
#[derive(Clone, Copy)]
pub struct Chain<Op: Arithmetic, F: Scalar, M: Mode, Left, Right>(Partials<Op, F, M>, Left, Right);

impl<Op: Arithmetic, F: Scalar, M: Mode, Left: Source<F, M>, Right: Source<F, M>> Pullback<M, Linear<F, M>>
    for Chain<Op, F, M, Left, Right>
{
    type Adjoints = (Left::Bar, Right::Bar);

    #[inline(always)]
    fn pull(self, cx: &mut Context<M>, bar: Linear<F, M>) -> Self::Adjoints {
        let Self(partials, left, right) = self;
        (left.sink(cx, partials.pull(0, bar)), right.sink(cx, partials.pull(1, bar)))
    }
}

#[expect(refining_impl_trait)]
#[diagnostic::do_not_recommend]
impl<A: AsFloat<Float = F>, G: Operand<Source: Source<F, M>>, F: Scalar, M: Mode>
    Operator<Floats, Neg, (A,), (G,), F, M> for Active
{
    type Twin = Real<F, M>;
    type Adjoints = (G::Bar,);

    #[inline(always)]
    fn sweep(self, _: Neg, (a,): (A,), _: &mut Context<M>, (g,): (G,)) -> (F, Real<F, M>, Negated<G::Source>) {
        let source = g.source();
        (-a.get(), combined::<Sub, F, M>((), [Real::blank(), source.real()]), Negated(source))
    }
}

/// The reverse of negating a float.
#[derive(Clone, Copy)]
pub struct Negated<S>(S);

impl<F: Scalar, M: Mode, S: Source<F, M>> Pullback<M, Linear<F, M>> for Negated<S> {
    type Adjoints = (S::Bar,);

    #[inline(always)]
    fn pull(self, cx: &mut Context<M>, bar: Linear<F, M>) -> (S::Bar,) {
        (self.0.sink(cx, -bar),)
    }
}

#[expect(refining_impl_trait)]
#[diagnostic::do_not_recommend]
impl<Op: Arithmetic, B, K, F: Scalar, M: Mode> Operator<Floats, Assign<Op>, (&mut F, B), (At<Real<F, M>>, K), (), M>
    for Active
where
    B: AsFloat<Float = F>,
    K: Operand<Source: Source<F, M>>,
{
    type Twin = Passive;
    type Adjoints = ((), K::Bar);

    #[inline(always)]
    fn sweep(
        self,
        _: Assign<Op>,
        (a, b): (&mut F, B),
        _: &mut Context<M>,
        (at, k): (At<Real<F, M>>, K),
    ) -> ((), Passive, Updated<Op, F, M, K::Source>) {
        let k = k.source();
        let (value, twin, partials) = Partials::apply(*a, b.get(), [Real::load(at), k.real()]);
        *a = value;
        twin.store(at);
        ((), Passive, Updated(Chain(partials, at, k)))
    }
}

/// The reverse of an operator that assigns to a float.
#[derive(Clone, Copy)]
pub struct Updated<Op: Arithmetic, F: Scalar, M: Mode, Right>(Chain<Op, F, M, At<Real<F, M>>, Right>);

impl<Op: Arithmetic, F: Scalar, M: Mode, Right: Source<F, M>> Pullback<M, ()> for Updated<Op, F, M, Right> {
    type Adjoints = ((), Right::Bar);

    #[inline(always)]
    fn pull(self, cx: &mut Context<M>, (): ()) -> Self::Adjoints {
        let Chain(partials, at, right) = self.0;
        let bar = if Op::IS_ADDITIVE { Real::peek(at) } else { take(at) };
        if !Op::IS_ADDITIVE {
            add_to(cx, at, partials.pull(0, bar));
        }
        ((), right.sink(cx, partials.pull(1, bar)))
    }
}

/// The twins that some operands came with, which a sweep that takes `Wanted` can be given.
pub trait Fits<Wanted: Twin, Operands, M>: Twin {
    /// The reverse.
    type Pullback: Pullback<M, Wanted::Bar, Adjoints = Self::Bar>;
    /// Fits each.
    fn fit(self, cx: &mut Context<M>, operands: &Operands) -> (Wanted, Self::Pullback);
}

/// A reverse for each operand.
#[derive(Clone, Copy)]
pub struct Each<Pullbacks>(Pullbacks);

macro_rules! fits {
    ($($k:tt $G:ident $Wanted:ident $A:ident),*) => {
        impl<$($G: Twin, $Wanted, $A,)* M> Fits<($($Wanted,)*), ($($A,)*), M> for ($($G,)*)
        where
            $($Wanted: Accept<$G, $A, M, Pullback: Pullback<M, <$Wanted as Twin>::Bar, Adjoints = ($G::Bar,)>>,)*
        {
            type Pullback = Each<($($Wanted::Pullback,)*)>;

            #[inline(always)]
            fn fit(self, cx: &mut Context<M>, operands: &($($A,)*)) -> (($($Wanted,)*), Self::Pullback) {
                (($($Wanted::accept(&mut cx.store, &operands.$k, self.$k),)*), Each(Default::default()))
            }
        }

        impl<$($G: Pullback<M, $Wanted, Adjoints = ($A,)>, $Wanted, $A,)* M> Pullback<M, ($($Wanted,)*)> for Each<($($G,)*)> {
            type Adjoints = ($($A,)*);

            #[inline(always)]
            fn pull(self, cx: &mut Context<M>, adjoints: ($($Wanted,)*)) -> Self::Adjoints {
                ($(self.0.$k.pull(cx, adjoints.$k).0,)*)
            }
        }
    };
}

fits!(0 G W A);
fits!(0 G W A, 1 K X B);

/// The reverse of a sweep, and then that of [`Fits::fit`].
#[derive(Clone, Copy)]
pub struct Fitted<Sweep, Fit>(pub Sweep, pub Fit);

impl<M, Seed, Sweep: Pullback<M, Seed>, Fit: Pullback<M, Sweep::Adjoints>> Pullback<M, Seed> for Fitted<Sweep, Fit> {
    type Adjoints = Fit::Adjoints;

    #[inline(always)]
    fn pull(self, cx: &mut Context<M>, seed: Seed) -> Fit::Adjoints {
        let adjoints = self.0.pull(cx, seed);
        self.1.pull(cx, adjoints)
    }
}

/// The pullback that a tangent sweep returns where a trait asks for one. It never runs.
pub fn no_reverse<M, Seed, Adjoints>() -> crate::context::Erased<M, Seed, Adjoints> {
    |_, _| unreachable!("a tangent has no reverse")
}
