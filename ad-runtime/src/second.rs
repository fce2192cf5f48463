//! Second derivatives: an adjoint in the directions [`Second`].
//!
//! Its forward sweep carries a tangent with each float, and so knows how each partial derivative changes.
//! Its reverse sweep then gives each adjoint with its own change, by the product rule:
//!
//! ```text
//! forward                    reverse
//! t = f(a);  p = f'(a)       a_b  += t_b * p
//! t_d = a_d * p              a_bd += t_bd * p + t_b * p_d
//! p_d = a_d * f''(a)
//! ```
//!
//! Everything here is valid in any other directions too, where every tangent is zero.

#[cfg(any(feature = "nalgebra", feature = "ndarray", feature = "num-complex"))]
mod dual;
mod inputs;

use std::hint::{black_box, select_unpredictable};
use std::sync::Once;

use crate::context::{Context, Pullback, Witness};
use crate::directions::{Directions, Lanes, Order, Second, is_second};
use crate::mode::Mode;
use crate::scalar::Scalar;
use crate::twin::{Derivative, Real, Total, Twin};
#[cfg(any(feature = "nalgebra", feature = "ndarray", feature = "num-complex"))]
pub use dual::Dual;
pub use inputs::{Input, lend, of_tangents, seed};

/// Keeps glibc from returning the two results of each product to the system, whose fresh pages would take
/// many times as long as the next product. It holds on to twice the largest block that it has seen freed,
/// up to 32 MiB, and a gradient and a product of one size are just beyond that.
#[inline]
pub fn keep_freed_results() {
    static ONCE: Once = Once::new();
    if cfg!(all(target_os = "linux", target_env = "gnu")) {
        ONCE.call_once(|| {
            // Nothing touches it, so it takes no memory.
            let mut block = Vec::<u8>::new();
            _ = block.try_reserve_exact(31 << 20);
            black_box(block);
        });
    }
}

/// The tangent that a float's twin carries in a forward sweep.
#[inline(always)]
pub fn tangent<F: Scalar, M: Mode>(twin: Real<F, M>) -> F {
    if const { is_second::<M::Directions>() } { M::carried(twin.0).lanes()[Second::TANGENT] } else { F::ZERO }
}

/// A twin like `_like` that carries `tangent`.
#[inline(always)]
pub fn carrying<F: Scalar, M: Mode>(_like: Real<F, M>, tangent: F) -> Real<F, M> {
    Real(M::carry(
        #[inline(always)]
        || {
            let mut cell = Real::<F, M>::blank_cell();
            cell.lanes_mut()[Second::TANGENT] = tangent;
            cell
        },
    ))
}

/// A twin that carries the sum of two tangents.
#[inline(always)]
pub fn added<F: Scalar, M: Mode>(a: Real<F, M>, b: Real<F, M>) -> Real<F, M> {
    carrying(a, tangent(a) + tangent(b))
}

/// One link of the chain rule for a tangent: a zero on either side gives zero.
#[inline(always)]
pub fn scaled<F: Scalar>(tangent: F, partial: F) -> F {
    // LLVM drops the addition of `-0.0`, where the partial is a constant.
    select_unpredictable((tangent != F::ZERO) & (partial != F::ZERO), tangent * partial, F::NEG_ZERO)
}

/// `tangent * factor`. Unlike the operators, these compile before rustc knows the types.
#[inline(always)]
pub fn times<F: Scalar>(tangent: F, factor: F) -> F {
    tangent * factor
}

/// `a + b`.
#[inline(always)]
pub fn plus<F: Scalar>(a: F, b: F) -> F {
    a + b
}

/// `-tangent`.
#[inline(always)]
pub fn negated<F: Scalar>(tangent: F) -> F {
    -tangent
}

/// `tangent as To`.
#[inline(always)]
pub fn cast<From: Scalar, To: Scalar>(_: Witness<To>, tangent: From) -> To {
    To::from_f64(tangent.into_f64())
}

/// The tangent of a partial derivative. It has a type of its own so that nothing takes it for the partial.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Change<F>(pub F);

/// The second-order term: what an operand's adjoint gains because its partial derivative changes.
#[inline(always)]
pub fn curved<F: Scalar, D: Directions>(adjoint: Derivative<F, D>, Change(change): Change<F>) -> Derivative<F, D> {
    let mut term = Derivative::<F, D>::zero();
    if const { is_second::<D>() } {
        term.0.lanes_mut()[Second::CHANGE] = scaled(adjoint.0.lanes()[Second::ADJOINT], change);
    }
    term
}

/// The pullback of a sweep that has a body for each order. It holds only what its own order saved.
#[derive(Clone, Copy)]
pub struct ByOrder<A: Copy, B: Copy, D: Directions>(<D::Order as Order>::Either<A, B>);

/// The results of the first-order body.
#[inline(always)]
pub fn of_first<D: Directions, R, G, A: Copy, B: Copy>((value, twin, back): (R, G, A)) -> (R, G, ByOrder<A, B, D>) {
    (value, twin, ByOrder(D::Order::either::<A, B>(Ok(back))))
}

/// The results of the second-order body.
#[inline(always)]
pub fn of_second<D: Directions, R, G, A: Copy, B: Copy>((value, twin, back): (R, G, B)) -> (R, G, ByOrder<A, B, D>) {
    (value, twin, ByOrder(D::Order::either::<A, B>(Err(back))))
}

impl<M, Seed, A: Pullback<M, Seed>, B: Pullback<M, Seed, Adjoints = A::Adjoints>, D: Directions> Pullback<M, Seed>
    for ByOrder<A, B, D>
{
    type Adjoints = A::Adjoints;

    #[inline(always)]
    fn pull(self, cx: &mut Context<M>, seed: Seed) -> A::Adjoints {
        // The constants keep the other order's reverse from being compiled.
        match D::Order::side::<A, B>(self.0) {
            Ok(first) if const { !is_second::<D>() } => first.pull(cx, seed),
            Err(second) if const { is_second::<D>() } => second.pull(cx, seed),
            _ => unreachable!("each order runs its own sweep"),
        }
    }
}
