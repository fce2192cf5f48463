//! The twin of a float, and arithmetic on derivatives.

use std::hint::{cold_path, select_unpredictable};
use std::ops::{Add, AddAssign, Mul, Neg, Sub, SubAssign};

use super::{At, Span, Total, Twin};
use crate::context::{Context, Deferred, Witness};
use crate::directions::{Directions, Lanes, Second, is_second};
use crate::mode::{LanesOf, Mode, Tangent};
use crate::scalar::Scalar;

/// The twin of a float: its tangent, or nothing in the forward sweep of a first-order adjoint.
#[derive(Clone, Copy)]
pub struct Real<F: Scalar, M: Mode>(pub(crate) M::Carried<F>);

/// A tangent or an adjoint of one float, in each direction.
pub type Derivative<F, D> = Real<F, Tangent<D>>;

impl<F: Scalar, M: Mode> Twin for Real<F, M> {
    type Cell = LanesOf<F, M>;
    type Bar = Derivative<F, M::Directions>;
    const INERT: bool = false;
    const FLAT: bool = true;

    #[inline(always)]
    fn blank() -> Self {
        Self(M::carry(Self::blank_cell))
    }

    #[inline(always)]
    fn blank_cell() -> Self::Cell {
        Lanes::splat(F::ZERO)
    }

    #[inline(always)]
    fn load(at: At<Self>) -> Self {
        if const { is_second::<M::Directions>() } {
            // Other tasks may be adding to the other lanes.
            let mut cell = Self::blank_cell();
            at.read_floats(Second::TANGENT, &mut cell.lanes_mut()[Second::TANGENT..]);
            return Self(M::carry(|| cell));
        }
        Self(M::carry(|| at.read(|cell| *cell).unwrap_or_else(Self::blank_cell)))
    }

    #[inline(always)]
    fn store(self, at: At<Self>) {
        // An adjoint form leaves the adjoints alone: they may be seeds.
        if const { is_second::<M::Directions>() } {
            at.write_floats(Second::TANGENT, &M::carried(self.0).lanes()[Second::TANGENT..]);
        } else if M::TANGENT {
            at.update(|cell| *cell = M::carried(self.0));
        }
    }

    #[inline(always)]
    fn add(deferred: &mut Deferred, at: At<Self>, bar: Self::Bar) {
        if at.is_exclusive() {
            if const { is_second::<M::Directions>() } {
                at.write_floats(0, (Self::peek(at) + bar).floats());
            } else {
                at.update(|cell| *cell = (Real(*cell) + bar).0);
            }
        } else if !at.is_passive() {
            // A copy, so that only this branch needs the adjoint in memory.
            let copy = bar;
            deferred.add(at.cell().cast(), at.owner(), copy.floats());
        }
    }

    #[inline(always)]
    fn add_each(deferred: &mut Deferred, cells: Span<Self>, bars: &[Self::Bar]) {
        if let Some(own) = deferred.known_stand_in(cells) {
            for (k, &bar) in bars.iter().enumerate() {
                Self::add(deferred, At::exclusive(own.at(k).cell()), bar);
            }
        } else if !cells.start().is_passive() {
            cold_path();
            for (k, &bar) in bars.iter().enumerate() {
                let copy = bar;
                deferred.add_elsewhere(cells.at(k).cell().cast(), cells.start().owner(), copy.floats());
            }
        }
    }

    #[inline(always)]
    fn peek(at: At<Self>) -> Self::Bar {
        if const { is_second::<M::Directions>() } {
            let mut bar = Self::Bar::zero();
            at.read_floats(0, &mut bar.0.lanes_mut()[..Second::TANGENT]);
            return bar;
        }
        at.read(|cell| Real(*cell)).unwrap_or_else(Total::zero)
    }

    fn inspect(at: At<Self>, inspection: &mut super::Inspection) {
        inspection.float(at);
    }

    #[inline(always)]
    fn clear(at: At<Self>) {
        if const { is_second::<M::Directions>() } {
            at.write_floats(0, &[F::ZERO; Second::TANGENT]);
        } else {
            at.update(|cell| *cell = Self::blank_cell());
        }
    }
}

impl<F: Scalar, D: Directions> Derivative<F, D> {
    #[inline(always)]
    fn floats(&self) -> &[F] {
        &self.0.lanes()[D::OWN]
    }

    #[inline(always)]
    fn map(mut self, change: impl Fn(usize, F) -> F) -> Self {
        let lanes = self.0.lanes_mut();
        for lane in D::OWN {
            lanes[lane] = change(lane, lanes[lane]);
        }
        self
    }
}

/// The product with a factor that is known to be finite and not zero.
#[inline(always)]
pub fn times<F: Scalar, D: Directions>(derivative: Derivative<F, D>, factor: F) -> Derivative<F, D> {
    derivative.map(|_, lane| lane * factor)
}

impl<F: Scalar, D: Directions> Derivative<F, D> {
    /// The same as `self * partial`, for a loop that does not run on SIMD lanes. There a branch that
    /// is never taken costs less than a choice that each product must wait for.
    #[inline(always)]
    pub fn chain(self, partial: F) -> Self {
        if !D::IS_SCALAR && D::COUNT > 1 {
            return self * partial;
        }
        let product = times(self, partial);
        if product.0.lanes()[0].is_nan() | product.0.lanes()[D::OWN.end - 1].is_nan() {
            cold_path();
            return self * partial;
        }
        product
    }
}

/// One link of the chain rule: a zero on either side gives zero, even against infinity or NaN.
impl<F: Scalar, D: Directions> Mul<F> for Derivative<F, D> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, partial: F) -> Self {
        self.map(|_, lane| {
            // As two choices, each is one masked instruction.
            let product = select_unpredictable(!lane.is_nothing(), lane * partial, lane);
            select_unpredictable(!partial.is_nothing(), product, F::ZERO)
        })
    }
}

impl<F: Scalar, D: Directions> Neg for Derivative<F, D> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        self.map(|_, lane| -lane)
    }
}

macro_rules! lanewise {
    ($($Op:ident $op:ident $Assign:ident $assign:ident),*) => {$(
        impl<F: Scalar, D: Directions> $Op for Derivative<F, D> {
            type Output = Self;

            #[inline(always)]
            fn $op(self, other: Self) -> Self {
                self.map(|index, lane| lane.$op(other.0.lanes()[index]))
            }
        }

        impl<F: Scalar, D: Directions> $Assign for Derivative<F, D> {
            #[inline(always)]
            fn $assign(&mut self, other: Self) {
                *self = self.$op(other);
            }
        }
    )*};
}
lanewise!(Add add AddAssign add_assign, Sub sub SubAssign sub_assign);

impl<F: Scalar, D: Directions> Total for Derivative<F, D> {
    #[inline(always)]
    fn zero() -> Self {
        Real(Lanes::splat(F::NEG_ZERO))
    }

    #[inline(always)]
    fn absorb(&mut self, term: Self) {
        *self += term;
    }
}

impl<F: Scalar> Total for F {
    #[inline(always)]
    fn zero() -> Self {
        F::NEG_ZERO
    }

    #[inline(always)]
    fn absorb(&mut self, term: Self) {
        *self += term;
    }
}

/// The twin of a float that has no derivative.
#[inline(always)]
pub fn zero<F: Scalar, M: Mode>(_: &Context<M>, _like: &F) -> Real<F, M> {
    Real::blank()
}

/// Mirrors a cast between float types.
#[inline(always)]
pub fn convert<From: Scalar, To: Scalar, M: Mode>(_: Witness<To>, twin: Real<From, M>) -> Real<To, M> {
    Real(M::carry(|| {
        let (from, mut to) = (M::carried(twin.0), Real::<To, M>::blank_cell());
        for (to, from) in to.lanes_mut().iter_mut().zip(from.lanes()) {
            *to = To::from_f64(from.into_f64());
        }
        to
    }))
}
