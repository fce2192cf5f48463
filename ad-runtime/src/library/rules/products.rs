//! Products of vectors and matrices.

use super::rules;
use crate::library::layout::{Layout, Strides, at};
use crate::library::link::Link;
use crate::library::operand::Known;
use crate::mode::Mode;
use crate::scalar::Scalar;

/// `out = left * right`, for a change in one side. `turns` says whether to transpose `left` first, and `out`.
#[cfg_attr(not(debug_assertions), inline(always))]
fn product<F: Scalar, M: Mode>(
    link: Link<F, M>,
    is_left: bool,
    left: impl Known<F>,
    right: impl Known<F>,
    out: impl Layout,
    turns: [bool; 2],
) {
    let turned = |plane: Strides<2>, which: usize| if turns[which] { plane.transposed() } else { plane };
    let out = turned(out.plane(), 1);
    if is_left {
        link.product_on_right(out, F::one(), turned(left.plane(), 0), right.matrix());
    } else {
        link.product(out, F::one(), (left.matrix().0, turned(left.matrix().1, 0)), right.plane());
    }
}

/// The position of the vector element `k`, in a row or in a column.
#[cfg_attr(not(debug_assertions), inline(always))]
fn along(k: usize) -> crate::library::layout::Index {
    at(k % 3, k % 3)
}

rules! {
    /// nalgebra's `a * b`, or that with `a` transposed.
    MatrixProduct<const IS_TRANSPOSED: bool>(Others, Nothing): |operand, link, (a, b, _), out| {
        product(link, operand == 0, a, b, out, [IS_TRANSPOSED, false])
    };
    /// ndarray's `a.dot(b)`. Its matrices are laid out as their transposes, and its vectors as columns.
    Dot(Others, Nothing): |operand, link, (a, b, _), out| product(link, operand == 1, b, a, out, [b.number() == 1; 2]);
    /// The cross product.
    Cross(Others, Nothing): |operand, link, (a, b, _), out| for k in 0..3 {
        for (i, j, sign) in [(k + 1, k + 2, F::one()), (k + 2, k + 1, -F::one())] {
            let (from, factor) = if operand == 0 { (a.offset(along(i)), b.value(along(j))) } else { (b.offset(along(j)), a.value(along(i))) };
            link.term(out.offset(along(k)), from, sign * factor);
        }
    };
    /// The matrix that takes the cross product with `a`.
    CrossMatrix(Nothing, Nothing): |_, link, (a, _, _), out| for k in 0..3 {
        let (i, j) = ((k + 1) % 3, (k + 2) % 3);
        link.unit(out.offset(at(j, i)), a.offset(along(k)));
        link.term(out.offset(at(i, j)), a.offset(along(k)), -F::one());
    };
    /// The cross product in a plane.
    Perpendicular(Others, Nothing): |operand, link, (a, b, _), _| for (i, sign) in [(0, F::one()), (1, -F::one())] {
        let (from, factor) = if operand == 0 { (a.offset(along(i)), b.value(along(1 - i))) } else { (b.offset(along(1 - i)), a.value(along(i))) };
        link.term(0, from, sign * factor);
    };
    /// The Kronecker product.
    Kronecker(Others, Nothing): |operand, link, (a, b, _), out| out.each(|index @ [i, j, ..]| {
        let (outer, inner) = (at(i / b.dim(0), j / b.dim(1)), at(i % b.dim(0), j % b.dim(1)));
        let (from, factor) = if operand == 0 { (a.offset(outer), b.value(inner)) } else { (b.offset(inner), a.value(outer)) };
        link.term(out.offset(index), from, factor);
    });
}
