//! The second derivative of a call, by the same rule as its first.
//!
//! The forward sweep applies the rule to the tangents in the cells, and keeps those of the floats that the
//! rule reads. The reverse sweep applies its transpose in [`Dual`] numbers, to copies of the adjoints.

use super::call::chain;
use super::layout::{Index, Layout, at};
use super::link::{Link, Side};
use super::operand::Known;
use super::rules::{Rule, Target};
use crate::context::{Deferred, Store};
use crate::directions::{Ahead, Lanes, One, Second};
use crate::mode::{Adjoint, Mode, Tangent};
use crate::scalar::Scalar;
use crate::second::Dual;
use crate::twin::{Derivative, Real, Span, Total, Twin};

/// Gives the result its tangents. The last `cells` are the result's.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn forward<R: Rule, F: Scalar, M: Mode>(
    store: &mut Store,
    cells: [Span<Real<F, M>>; 4],
    (a, b, c): (&mut impl Known<F>, &mut impl Known<F>, &mut impl Known<F>),
    result: &mut impl Known<F>,
) {
    a.keep_tangents(store, cells[0]);
    b.keep_tangents(store, cells[1]);
    c.keep_tangents(store, cells[2]);
    let ahead = cells.map(|cells| Span::new(cells.start().cell().cast(), cells.len(), cells.start().owner()));
    chain::<R, F, Tangent<Ahead>>(&mut store.deferred, ahead, (*a, *b, *c), *result);
    result.keep_tangents(store, cells[3]);
}

/// Hands the result's adjoints, and their changes, to the operands.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn reverse<R: Rule, F: Scalar, M: Mode>(
    deferred: &mut Deferred,
    cells: [Span<Real<F, M>>; 4],
    (a, b, c): (impl Known<F>, impl Known<F>, impl Known<F>),
    result: impl Known<F>,
) {
    // Partial derivatives that do not change treat the two lanes alike.
    if !(a.has_tangents() || b.has_tangents() || c.has_tangents() || result.has_tangents()) {
        return chain::<R, F, M>(deferred, cells, (a, b, c), result);
    }
    let [of_a, of_b, of_c, of_result] = &mut [const { Vec::new() }; 4];
    let operands = (a.dual(of_a), b.dual(of_b), c.dual(of_c));
    match R::TARGET {
        Target::Result => {
            pull::<R, F, M>(deferred, cells, (a, b, c), operands, (cells[3], result, result.dual(of_result)))
        }
        _ => pull::<R, F, M>(deferred, cells, (a, b, c), operands, (cells[0], a, operands.0)),
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn pull<R: Rule, F: Scalar, M: Mode>(
    deferred: &mut Deferred,
    cells: [Span<Real<F, M>>; 4],
    layouts: (impl Layout, impl Layout, impl Layout),
    operands: (impl Known<Dual<F>>, impl Known<Dual<F>>, impl Known<Dual<F>>),
    (seeds, layout, result): (Span<Real<F, M>>, impl Layout, impl Known<Dual<F>>),
) {
    let result = result.packed();
    Side::<Dual<F>, Adjoint<One>>::scratch(
        layout.count(),
        #[cfg_attr(not(debug_assertions), inline(always))]
        |to| {
            // The cells may be those of the first operand too.
            layout.each(
                #[cfg_attr(not(debug_assertions), inline(always))]
                |index| {
                    let seed = crate::twin::take(seeds.at(layout.offset(index))).0;
                    let (value, change) = (seed.lanes()[Second::ADJOINT], seed.lanes()[Second::CHANGE]);
                    to.set(result.offset(index), Real(Dual { value, change }));
                },
            );
            macro_rules! link {
                ($k:tt) => {
                    add_terms(
                        deferred,
                        cells[$k],
                        layouts.$k,
                        #[cfg_attr(not(debug_assertions), inline(always))]
                        |from| {
                            let mut operands = operands;
                            operands.$k = operands.$k.packed();
                            R::chain($k, Link { to, from, overwrites: false }, operands, result);
                        },
                    )
                };
            }
            link!(0);
            link!(1);
            link!(2);
        },
    );
}

/// Adds to `cells` what `work` puts in packed ones.
#[cfg_attr(not(debug_assertions), inline(always))]
fn add_terms<L: Layout, F: Scalar, M: Mode>(
    deferred: &mut Deferred,
    mut cells: Span<Real<F, M>>,
    layout: L,
    work: impl FnOnce(Side<Dual<F>, Adjoint<One>>),
) {
    if cells.start().is_passive() {
        return;
    }
    if super::call::is_worth_a_stand_in(layout.count(), cells.len())
        && !cells.start().owner().is_private_at(deferred.depth())
    {
        cells = deferred.stand_in(cells, 0..cells.len());
    }
    Side::scratch(
        layout.count(),
        #[cfg_attr(not(debug_assertions), inline(always))]
        |sums| {
            work(sums);
            let packed = layout.packed();
            layout.each(
                #[cfg_attr(not(debug_assertions), inline(always))]
                |index| {
                    let (Dual { value, change }, mut term) =
                        (sums.get(packed.offset(index)).0, Derivative::<F, M::Directions>::zero());
                    (term.0.lanes_mut()[Second::ADJOINT], term.0.lanes_mut()[Second::CHANGE]) = (value, change);
                    Real::add(deferred, cells.at(layout.offset(index)), term);
                },
            );
        },
    );
}

/// The `changes` of the factors of a decomposition, which are packed as `rules::solvers` describes.
/// `tangent` gives those of its matrix, which are what its cells hold.
pub(super) fn factor_tangents<F: Scalar>(factors: &[F], changes: &mut [F], n: usize, tangent: impl Fn(Index) -> F) {
    // Entry `(i, j)` of the permuted matrix is a sum of products of factors, of which only the last is unknown.
    for j in 0..n {
        for i in 0..n {
            let known = (0..i.min(j))
                .map(|k| changes[i + k * n] * factors[k + j * n] + factors[i + k * n] * changes[k + j * n]);
            let rest = known.fold(tangent(at(factors[i + n * n].into_f64() as usize, j)), |rest, term| rest - term);
            let (own, pivot) = (i + j * n, j + j * n);
            changes[own] = if i <= j { rest } else { (rest - factors[own] * changes[pivot]) / factors[pivot] };
        }
    }
    // A pivot of zero leaves the factors with no derivative, which a zero beside it must not hide.
    if !changes.iter().all(|change| change.is_finite()) {
        changes.fill(F::nan());
    }
}
