//! Operators on operands whose types the macro cannot see.
//!
//! The twins tell whether any operand has a derivative. If one has, rustc looks for an impl of
//! [`Operator`] for the operands' types: that of floats, or one that `#[differentiate]` made from an
//! `impl Add` or the like.

use std::ops;

use super::Idle;
use crate::context::{Context, Pullback};
use crate::mode::{Mode, Tangent};
use crate::operations::{AsFloat, Operand, Source};
use crate::rules;
use crate::scalar::Scalar;
use crate::twin::{Accept, Active, At, Derivative, Inactive, Passive, Real, Target, Total, Twin, add_to, take};

/// The derivative of the operator `Op`. `Self` is the [`Activity`] of the `Twins`, and `Via` a type
/// of the crate that defines it.
#[diagnostic::on_unimplemented(
    message = "this operator has no derivative for `{Operands}`",
    label = "an operand is differentiated",
    note = "if the operator is yours, put `#[differentiate]` on its `impl`; if it is a library's, turn on that feature of rayon-ad",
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
    type Slopes<F: Scalar>: Copy;
    /// Whether the first partial derivative is 1.
    const IS_ADDITIVE: bool;

    /// The result, and the partial derivatives.
    fn rule<F: Scalar>(a: F, b: F) -> (F, Self::Slopes<F>);
    /// `derivative` times one partial derivative.
    fn chain<F: Scalar, M: Mode>(slopes: Self::Slopes<F>, operand: usize, derivative: Linear<F, M>) -> Linear<F, M>;
}

type Linear<F, M> = Derivative<F, <M as Mode>::Directions>;

/// The twin of a result, from those of its operands.
#[inline(always)]
fn combined<Op: Arithmetic, F: Scalar, M: Mode>(slopes: Op::Slopes<F>, twins: [Real<F, M>; 2]) -> Real<F, M> {
    let term = |operand: usize| {
        Op::chain::<F, M>(slopes, operand, Real::<F, Tangent<M::Directions>>(M::carried(twins[operand].0)))
    };
    Real(M::carry(|| (term(0) + term(1)).0))
}

/// The operator `Op` in its form that assigns, such as `+=`.
#[derive(Clone, Copy)]
pub struct Assign<Op>(pub Op);

macro_rules! binary {
    ($($Op:ident $method:ident $Assign:ident $assign:ident: $Slopes:ty = $kept:expr, $is_additive:literal, $chain:expr;)*) => {$(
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
            fn chain<F: Scalar, M: Mode>(slopes: $Slopes, operand: usize, derivative: Linear<F, M>) -> Linear<F, M> {
                let chain: fn($Slopes, usize, Linear<F, M>) -> Linear<F, M> = $chain;
                chain(slopes, operand, derivative)
            }
        }
    )*};
}

binary! {
    Add add AddAssign add_assign: () = |_| (), true, |(), _, derivative| derivative;
    Sub sub SubAssign sub_assign: () = |_| (), true, |(), operand, derivative| if operand == 0 { derivative } else { -derivative };
    Mul mul MulAssign mul_assign: [F; 2] = std::convert::identity, false, |slopes, operand, derivative| derivative * slopes[operand];
    Div div DivAssign div_assign: [F; 2] = std::convert::identity, false, |slopes, operand, derivative| derivative * slopes[operand];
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
    ) -> (F, Real<F, M>, Chain<Op, F, G::Source, K::Source>) {
        let ((value, slopes), g, k) = (Op::rule(a.get(), b.get()), g.source(), k.source());
        (value, combined::<Op, F, M>(slopes, [g.real(), k.real()]), Chain(slopes, g, k))
    }
}

/// The reverse of an operator of two floats.
#[derive(Clone, Copy)]
pub struct Chain<Op: Arithmetic, F: Scalar, Left, Right>(Op::Slopes<F>, Left, Right);

impl<Op: Arithmetic, F: Scalar, M: Mode, Left: Source<F, M>, Right: Source<F, M>> Pullback<M, Linear<F, M>>
    for Chain<Op, F, Left, Right>
{
    type Adjoints = (Left::Bar, Right::Bar);

    #[inline(always)]
    fn pull(self, cx: &mut Context<M>, bar: Linear<F, M>) -> Self::Adjoints {
        let Self(slopes, left, right) = self;
        (left.sink(cx, Op::chain::<F, M>(slopes, 0, bar)), right.sink(cx, Op::chain::<F, M>(slopes, 1, bar)))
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
        let ((value, slopes), k) = (Op::rule(*a, b.get()), k.source());
        *a = value;
        combined::<Op, F, M>(slopes, [Real::load(at), k.real()]).store(at);
        ((), Passive, Updated(Chain(slopes, at, k)))
    }
}

/// The reverse of an operator that assigns to a float.
#[derive(Clone, Copy)]
pub struct Updated<Op: Arithmetic, F: Scalar, M: Mode, Right>(Chain<Op, F, At<Real<F, M>>, Right>);

impl<Op: Arithmetic, F: Scalar, M: Mode, Right: Source<F, M>> Pullback<M, ()> for Updated<Op, F, M, Right> {
    type Adjoints = ((), Right::Bar);

    #[inline(always)]
    fn pull(self, cx: &mut Context<M>, (): ()) -> Self::Adjoints {
        let Chain(slopes, at, right) = self.0;
        let bar = if Op::IS_ADDITIVE { Real::peek(at) } else { take(at) };
        if !Op::IS_ADDITIVE {
            add_to(cx, at, Op::chain::<F, M>(slopes, 0, bar));
        }
        ((), right.sink(cx, Op::chain::<F, M>(slopes, 1, bar)))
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
