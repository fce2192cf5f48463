//! The rule of each operator, by the libraries of its operands.

use super::call::{Computed, Input, Outcome, Output, Reverse};
use super::operand::{Floats, Numbers};
use super::rules::Rule;
use crate::context::Context;
use crate::dispatch::operator::{Apply, Operator};
use crate::dispatch::{Leading, leading};
use crate::mode::Mode;
use crate::scalar::Scalar;
use crate::twin::{Active, Family, Passive, TwinOf};

/// The `Library` of each operand, as a tuple.
pub trait Overloads<Op> {
    /// The operator's rule.
    type Rule: Rule;
}

macro_rules! overloads {
    ($($Op:ty: $($Libraries:ty),+ => $Rule:ty;)*) => {$($(
        impl $crate::library::operators::Overloads<$Op> for $Libraries {
            type Rule = $Rule;
        }
    )+)*};
}

pub(super) use overloads;

/// The `Via` of these operators.
pub struct Libraries<F>(F);

macro_rules! operator {
    ($count:literal: $($value:ident $A:ident $twin:ident $G:ident),*; $($None:ty, $Passive:ty, $none:expr, $passive:expr);*) => {

#[expect(refining_impl_trait)]
        #[diagnostic::do_not_recommend]
        impl<Op, R: Rule, $($A: Numbers<F>, $G: Floats<F, M>,)* V, F: Scalar, M: Mode> Operator<Libraries<F>, Op, ($($A,)*), ($($G,)*), V, M> for Active
        where
            ($($A::Library,)*): Overloads<Op, Rule = R>,
            Op: Apply<($($A,)*), Output = V>,
            V: Outcome<F, Twins: Family<In<M>: Floats<F, M>>>,
        {
            type Twin = TwinOf<V, M>;
            type Adjoints = ($($G::Bar,)*);

            #[cfg_attr(not(debug_assertions), inline(always))]
            #[track_caller]
            fn sweep(self, _: Op, ($($value,)*): ($($A,)*), cx: &mut Context<M>, ($($twin,)*): ($($G,)*))
                -> (V, TwinOf<V, M>, Leading<Reverse<R, F, ($(Input<R, $A, $G, F, M>,)* $(Input<R, $None, $Passive, F, M>,)*), Output<R, V, F, M>>, $count>)
            {
                let started = Computed::<R>::default().start(($(&$value,)* $(&$none,)*), cx, ($($twin,)* $($passive,)*));
                leading(started.finish(Op::apply(($($value,)*)), cx))
            }
        }
    };
}

operator!(1: a A g G; (), Passive, (), Passive; (), Passive, (), Passive);
operator!(2: a A g G, b B k K; (), Passive, (), Passive);
