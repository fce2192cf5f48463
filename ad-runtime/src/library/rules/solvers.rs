//! Inverses, determinants and linear solves, from identities between whole matrices.
//!
//! A decomposition has the cells of its matrix. Its floats are its triangular factors, packed in one
//! matrix as `L` below the diagonal and `U` above, with a last column for the row that each row came from.

use nalgebra::DMatrix;

use super::rules;
use crate::library::layout::{Layout, Strides, at};
use crate::library::link::Link;
use crate::library::operand::Known;
use crate::mode::Mode;
use crate::scalar::Scalar;

/// A matrix of intermediate floats with the lengths of `like`.
#[cfg_attr(not(debug_assertions), inline(always))]
fn between(like: impl Layout) -> Strides<2> {
    like.plane().packed()
}

/// Solves a triangular system in place for each column of `x`. Its diagonal is 1 if it `is_unit`.
#[cfg_attr(not(debug_assertions), inline(always))]
fn substitute<F: Scalar, M: Mode>(
    link: Link<F, M>,
    x: Strides<2>,
    entry: impl Fn(usize, usize) -> F,
    is_upper: bool,
    is_unit: bool,
) {
    let n = x.dim(0);
    let row = |k: usize| if is_upper { n - 1 - k } else { k };
    for column in 0..x.dim(1) {
        for j in link.steps(n) {
            let own = x.offset(at(row(j), column));
            for step in link.steps(2) {
                if step == 1 {
                    (j + 1..n).for_each(|i| link.term(x.offset(at(row(i), column)), own, -entry(row(i), row(j))));
                } else if !is_unit {
                    link.scale(own, entry(row(j), row(j)).recip());
                }
            }
        }
    }
}

/// The determinant's partial derivatives, which a singular matrix has too.
fn cofactors(matrix: DMatrix<f64>) -> DMatrix<f64> {
    let factors = matrix.clone().lu();
    if let (true, Some(inverse)) = (factors.determinant().is_normal(), factors.try_inverse()) {
        return inverse.transpose() * factors.determinant();
    }
    if !matrix.iter().all(|entry| entry.is_finite()) {
        return matrix.map(|_| f64::NAN);
    }
    let nalgebra::SVD { u: Some(u), v_t: Some(v_t), singular_values } = matrix.svd(true, true) else {
        unreachable!("both were asked for")
    };
    let others = singular_values.map_with_location(|i, _, _| singular_values.clone().remove_row(i).product());
    u.determinant() * v_t.determinant() * &u * DMatrix::from_diagonal(&others) * &v_t
}

/// How the cofactors change along `tangent`. Those of a diagonal matrix are products of its entries.
fn cofactor_changes(matrix: DMatrix<f64>, tangent: DMatrix<f64>) -> DMatrix<f64> {
    if !matrix.iter().all(|entry| entry.is_finite()) {
        return matrix.map(|_| f64::NAN);
    }
    let nalgebra::SVD { u: Some(u), v_t: Some(v_t), singular_values } = matrix.svd(true, true) else {
        unreachable!("both were asked for")
    };
    let (turned, all) = (u.tr_mul(&tangent) * v_t.transpose(), 0..tangent.nrows());
    let others = |i, j| all.clone().filter(|&k| k != i && k != j).map(|k| singular_values[k]).product::<f64>();
    let changes = turned.map_with_location(|i, j, _| match i == j {
        true => all.clone().filter(|&k| k != i).map(|k| turned[(k, k)] * others(i, k)).sum(),
        false => -turned[(j, i)] * others(i, j),
    });
    u.determinant() * v_t.determinant() * &u * changes * &v_t
}

fn link_cofactors<F: Scalar, M: Mode>(link: Link<F, M>, a: impl Layout, matrix: DMatrix<F>) {
    let part = |part: usize| matrix.map(|entry| entry.__into_parts()[part]);
    let (cofactors, changes) = (cofactors(part(0)), (F::__PARTS > 1).then(|| cofactor_changes(part(0), part(1))));
    a.each(|index @ [i, j, ..]| {
        let change = changes.as_ref().map_or(0.0, |changes| changes[(i, j)]);
        link.term(0, a.offset(index), F::__from_parts([cofactors[(i, j)], change]));
    });
}

rules! {
/// `Y = inverse(A)` changes by `-Y dA Y`.
Inverse(Nothing, All): |_, link, (a, _, _), out| link.through(out.count(), 2, #[cfg_attr(not(debug_assertions), inline(always))] |step, [into, _, out_of]| match step {
    0 => into.product(between(out), -F::one(), out.matrix(), a.plane()),
    _ => out_of.product_on_right(out.plane(), F::one(), between(out), out.matrix()),
});
/// The determinant of a matrix.
Determinant(All, Nothing): |_, link, (a, _, _), _| {
    let (n, entry) = (a.dim(0), |i: usize, j: usize| a.value(at(i % a.dim(0), j % a.dim(0))));
    if n > 3 {
        return link_cofactors(link, a, DMatrix::from_fn(n, n, entry));
    }
    a.each(#[cfg_attr(not(debug_assertions), inline(always))] |index @ [i, j, ..]| link.term(0, a.offset(index), match n {
        1 => F::one(),
        2 if i == j => entry(i + 1, j + 1),
        2 => -entry(i + 1, j + 1),
        _ => entry(i + 1, j + 1) * entry(i + 2, j + 2) - entry(i + 1, j + 2) * entry(i + 2, j + 1),
    }));
};
/// The determinant of a decomposition, or its logarithm.
DeterminantOfFactors<const IS_LOGARITHM: bool>(All, Nothing): |_, link, (a, _, _), _| {
    let n = a.dim(0);
    if IS_LOGARITHM {
        // It is the trace of the solution for `dA`, and cannot overflow as the determinant may.
        return solve(link, a, a, |link, x| a.each(|index @ [i, j, ..]| link.unit(x.offset(index), a.offset(at(source_row(a, i), j)))), |link, x| {
            (0..n).for_each(|i| link.unit(0, x.offset(at(i, i))));
        });
    }
            let (mut matrix, lower) = (DMatrix::from_element(n, n, F::ZERO), |i, k| if i == k { F::one() } else { a.value(at(i, k)) });
        a.each(|[i, j, ..]| (0..=i.min(j)).for_each(|k| matrix[(source_row(a, i), j)] += lower(i, k) * a.value(at(k, j))));
        link_cofactors(link, a, matrix);
};
/// `X = solve(A, B)` for a decomposition changes by `solve(A, dB - dA X)`.
Solution(All, All): |operand, link, (a, b, _), out| {
    let into = |link: Link<F, M>, x: Strides<2>| out.each(|index @ [i, j, ..]| {
        let row = source_row(a, i);
        if operand == 0 {
            (0..a.dim(1)).for_each(|k| link.term(x.offset(index), a.offset(at(row, k)), -out.value(at(k, j))));
        } else {
            link.unit(x.offset(index), b.offset(at(row, j)));
        }
    });
    solve(link, a, out, into, |link, x| out.each(|index| link.unit(out.offset(index), x.offset(index))));
};
/// The same for one triangle of the matrix `a`, which may be transposed.
TriangularSolution<const IS_UPPER: bool, const IS_TRANSPOSED: bool>(All, All): |operand, link, (a, b, _), out| {
    let (x, is_upper, place) = (between(out), IS_UPPER != IS_TRANSPOSED, |i, j| if IS_TRANSPOSED { at(j, i) } else { at(i, j) });
    link.through(out.count(), 3, |step, [into, among, out_of]| match step {
        0 if operand == 0 => out.each(|index @ [i, j, ..]| {
            for k in if is_upper { i..a.dim(0) } else { 0..i + 1 } {
                into.term(x.offset(index), a.offset(place(i, k)), -out.value(at(k, j)));
            }
        }),
        0 => out.each(|index| into.unit(x.offset(index), b.offset(index))),
        1 => substitute(among, x, |i, j| a.value(place(i, j)), is_upper, false),
        _ => out.each(|index| out_of.unit(out.offset(index), x.offset(index))),
    });
};
/// Cholesky's `L` changes by `L` times the lower triangle of `inverse(L) dA inverse(L)'`, with its diagonal halved.
LowerFactor(Nothing, All): |_, link, (a, _, _), out| {
    let (x, entry) = (between(out), |i, j| out.value(at(i, j)));
    link.through(out.count(), 5, |step, [into, among, out_of]| match step {
        0 => x.each(|index| into.unit(x.offset(index), a.offset(index))),
        1 => substitute(among, x, entry, false, false),
        2 => substitute(among, x.transposed(), entry, false, false),
        3 => x.each(|index @ [i, j, ..]| among.scale(x.offset(index), F::from_f64(if i == j { 0.5 } else { f64::from(i > j) }))),
        _ => out_of.product(out.plane(), F::one(), out.matrix(), x),
    });
};
}

/// The row of the matrix that became row `i` of its factors.
fn source_row<F: Scalar>(factors: impl Known<F>, i: usize) -> usize {
    factors.value(at(i, factors.dim(0))).into_f64() as usize
}

/// Solves with `factors` for a right-hand side like `shape`. `into` makes that, with its rows in the
/// factors' order, and `out_of` takes the solution.
fn solve<F: Scalar, M: Mode>(
    link: Link<F, M>,
    factors: impl Known<F>,
    shape: impl Layout,
    into: impl Fn(Link<F, M>, Strides<2>),
    out_of: impl Fn(Link<F, M>, Strides<2>),
) {
    let (x, entry) = (between(shape), |i, j| factors.value(at(i, j)));
    link.through(shape.count(), 4, |step, [first, among, last]| match step {
        0 => into(first, x),
        1 => substitute(among, x, entry, false, true),
        2 => substitute(among, x, entry, true, false),
        _ => out_of(last, x),
    });
}
