//! One link of the chain rule: a linear map from the cells of an operand to those of the result.
//!
//! A rule gives its terms as a tangent would apply them. The reverse sweep transposes each, and
//! takes [`Link::steps`] in the opposite order.
//!
//! Invariants: no other task touches the cells that are added to; the two sides overlap only where a
//! rule says that it works in place; offsets come from the layouts of the two sides.
#![allow(unsafe_code)]

use super::bulk::{Axis, Terms};
use super::layout::{Layout, MOST_AXES, Packed, Strides, at};
use super::operand::Known;
use crate::directions::{Directions, Lanes};
use crate::mode::{LanesOf, Mode};
use crate::scalar::Scalar;
use crate::twin::{Derivative, Real, Span};

/// Fewer terms are applied one by one, and so are several times as many if their number is a constant.
const FEWEST_IN_BULK: usize = 16;

/// Access to a cell's own lanes. Other tasks may be using the rest.
impl<F: Scalar, D: Directions> Derivative<F, D> {
    /// # Safety
    ///
    /// The cell is alive, and nothing else writes those lanes.
    #[inline(always)]
    pub(super) unsafe fn read(cell: *const D::Of<F>) -> Self {
        if const { D::OWN.end - D::OWN.start == D::COUNT } {
            // SAFETY: the caller's promise.
            return Real(unsafe { *cell });
        }
        let mut lanes: D::Of<F> = Lanes::splat(F::NEG_ZERO);
        // SAFETY: the caller's promise.
        D::OWN.for_each(|lane| lanes.lanes_mut()[lane] = unsafe { *cell.cast::<F>().add(lane) });
        Real(lanes)
    }

    /// # Safety
    ///
    /// The cell is alive, and nothing else uses those lanes.
    #[inline(always)]
    pub(super) unsafe fn write(self, cell: *mut D::Of<F>) {
        if const { D::OWN.end - D::OWN.start == D::COUNT } {
            // SAFETY: the caller's promise.
            return unsafe { *cell = self.0 };
        }
        // SAFETY: the caller's promise.
        D::OWN.for_each(|lane| unsafe { *cell.cast::<F>().add(lane) = self.0.lanes()[lane] });
    }
}

/// The cells of one side of a link.
#[derive(Clone, Copy)]
pub struct Side<F: Scalar, M: Mode>(*mut LanesOf<F, M>, usize);

impl<F: Scalar, M: Mode> Side<F, M> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn of(cells: Span<Real<F, M>>) -> Self {
        Self(cells.start().cell(), cells.len())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn get(self, offset: usize) -> Derivative<F, M::Directions> {
        debug_assert!(offset < self.1);
        // SAFETY: by the invariants.
        unsafe { Derivative::read(self.0.add(offset)) }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn set(self, offset: usize, derivative: Derivative<F, M::Directions>) {
        debug_assert!(offset < self.1);
        // SAFETY: by the invariants.
        unsafe { derivative.write(self.0.add(offset)) };
    }

    /// Lends `len` cells of zeros.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn scratch<R>(len: usize, work: impl FnOnce(Self) -> R) -> R {
        const ON_STACK: usize = 16;
        let zero = Lanes::splat(F::NEG_ZERO);
        let (mut few, mut many) = ([zero; ON_STACK], Vec::new());
        if len > ON_STACK {
            many = vec![zero; len];
        }
        work(Self(if len > ON_STACK { many.as_mut_ptr() } else { few.as_mut_ptr() }, len))
    }
}

/// See the module.
#[derive(Clone, Copy)]
pub struct Link<F: Scalar, M: Mode> {
    pub(super) to: Side<F, M>,
    pub(super) from: Side<F, M>,
    /// Whether each result overwrites the one float that it depends on.
    pub(super) overwrites: bool,
}

impl<F: Scalar, M: Mode> Link<F, M> {
    /// The cells that are added to and those that are read, each with its offset.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn directed<T>(self, to: T, from: T) -> [(Side<F, M>, T); 2] {
        if M::TANGENT { [(self.to, to), (self.from, from)] } else { [(self.from, from), (self.to, to)] }
    }

    /// The float at `to` changes by `partial` times the change in that at `from`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn term(self, to: usize, from: usize, partial: F) {
        let [(target, to), (source, from)] = self.directed(to, from);
        let term = source.get(from).chain(partial);
        target.set(to, if self.overwrites { term } else { target.get(to) + term });
    }

    /// The same with a partial derivative of 1.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn unit(self, to: usize, from: usize) {
        let [(target, to), (source, from)] = self.directed(to, from);
        if !self.overwrites {
            target.set(to, target.get(to) + source.get(from));
        }
    }

    /// A [`unit`](Self::unit) for each index of `over`, between the floats that have it in `to` and in `from`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn units(self, over: impl Layout, to: impl Layout, from: impl Layout) {
        if self.overwrites {
            return;
        }
        if is_bulk(over) {
            self.scaled(over, to, from, F::one());
        } else {
            over.each(
                #[cfg_attr(not(debug_assertions), inline(always))]
                |index| self.unit(to.offset(index), from.offset(index)),
            );
        }
    }

    /// The same with one `partial` derivative for all.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn scaled(self, over: impl Layout, to: impl Layout, from: impl Layout, partial: F) {
        self.terms(over, to, from, F::one(), (&[partial], Packed::<1, 1>));
    }

    /// The same with `scale` times the float that has the index in `partials`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn weighted(self, over: impl Layout, to: impl Layout, from: impl Layout, scale: F, partials: impl Known<F>) {
        self.terms(over, to, from, scale, partials.all());
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn terms<L: Layout>(
        self,
        over: L,
        to: impl Layout,
        from: impl Layout,
        scale: F,
        (values, at): (&[F], impl Layout),
    ) {
        if !is_bulk(over) {
            return over.each(
                #[cfg_attr(not(debug_assertions), inline(always))]
                |index| self.term(to.offset(index), from.offset(index), scale * values[at.offset(index)]),
            );
        }
        let axes: [_; MOST_AXES] =
            std::array::from_fn(|axis| (over.dim(axis), [to.stride(axis), from.stride(axis), at.stride(axis)]));
        self.in_bulk(axes, [to.first(), from.first()], scale, values.as_ptr().wrapping_add(at.first()));
    }

    /// `axes` have the strides of `to`, of `from` and of the factors, which start at `factors`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn in_bulk<const N: usize>(
        self,
        axes: [(usize, [isize; 3]); N],
        [to, from]: [usize; 2],
        scale: F,
        factors: *const F,
    ) {
        let [target, source] = self.directed(to, from).map(|(side, first)| side.0.wrapping_add(first));
        let axes = axes.map(|(len, [to, from, factor])| {
            Axis(len, if M::TANGENT { [to, from, factor] } else { [from, to, factor] })
        });
        Terms::<F, M::Directions> { target, source, factors, scale, overwrites: self.overwrites }.apply(&axes);
    }

    /// `0..count`, for terms that depend on those before them.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn steps(self, count: usize) -> impl Iterator<Item = usize> {
        (0..count).map(move |step| if M::TANGENT { step } else { count - 1 - step })
    }

    /// Goes through `len` intermediate floats. `step` is given its number, up to `count`, and the links
    /// into them, among them and out of them.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn through(self, len: usize, count: usize, mut step: impl FnMut(usize, [Self; 3])) {
        Side::scratch(len, |between| {
            let links = [
                Self { to: between, ..self },
                Self { to: between, from: between, ..self },
                Self { from: between, ..self },
            ];
            self.steps(count).for_each(|number| step(number, links));
        });
    }

    /// Multiplies a float, in a link among intermediate ones.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn scale(self, offset: usize, factor: F) {
        Self { overwrites: true, ..self }.term(offset, offset, factor);
    }

    /// The matrix `to` changes by `scale * left * from`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn product(self, to: Strides<2>, scale: F, (values, left): (&[F], Strides<2>), from: Strides<2>) {
        #[cfg(any(feature = "nalgebra", feature = "ndarray"))]
        if left.count().min(to.count()).min(from.count()) >= 64 && left.dim(0).min(left.dim(1)).min(to.dim(1)) >= 4 {
            let [target, source] = self.directed(to, from);
            if multiply(target, scale, (values, if M::TANGENT { left } else { left.transposed() }), source) {
                return;
            }
        }
        if to.count() * from.dim(0) > 4 * FEWEST_IN_BULK {
            let axes = [
                (to.dim(0), [to.stride(0), 0, left.stride(0)]),
                (from.dim(0), [0, from.stride(0), left.stride(1)]),
                (to.dim(1), [to.stride(1), from.stride(1), 0]),
            ];
            return self.in_bulk(axes, [to.first(), from.first()], scale, values.as_ptr().wrapping_add(left.first()));
        }
        let term =
            |i, k, j| self.term(to.offset(at(i, j)), from.offset(at(k, j)), scale * values[left.offset(at(i, k))]);
        // The innermost loop is the one that runs along memory.
        if to.dim(0) == 1 || to.dim(1) > 1 && to.stride(1) == 1 && from.stride(1) == 1 {
            left.each(|[i, k, ..]| (0..to.dim(1)).for_each(|j| term(i, k, j)));
        } else {
            from.each(|[k, j, ..]| (0..to.dim(0)).for_each(|i| term(i, k, j)));
        }
    }

    /// The matrix `to` changes by `scale * from * right`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn product_on_right(self, to: Strides<2>, scale: F, from: Strides<2>, (values, right): (&[F], Strides<2>)) {
        self.product(to.transposed(), scale, (values, right.transposed()), from.transposed());
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn is_bulk<L: Layout>(over: L) -> bool {
    over.count() >= if L::IS_FIXED { 8 * FEWEST_IN_BULK } else { FEWEST_IN_BULK }
}

/// Adds `scale * left * source` to `target`, in each direction, by the kernel that both libraries use.
/// It does nothing if a factor is not finite, since the kernel would not let a zero cancel that.
#[cfg(any(feature = "nalgebra", feature = "ndarray"))]
fn multiply<F: Scalar, M: Mode>(
    (target, to): (Side<F, M>, Strides<2>),
    scale: F,
    (values, left): (&[F], Strides<2>),
    (source, from): (Side<F, M>, Strides<2>),
) -> bool {
    let has_finite_parts = |float: &F| float.__into_parts().iter().all(|part| part.is_finite());
    let mut is_finite = values.iter().fold(true, |is_finite, value| is_finite & has_finite_parts(value));
    from.each(|index| is_finite &= source.get(from.offset(index)).0.lanes().iter().all(has_finite_parts));
    // The kernel needs the cells that it writes to be distinct, which those of a broadcast are not.
    if !is_finite || scale.__into_parts()[1] != 0.0 || to.stride(0) == 0 || to.stride(1) == 0 {
        return false;
    }
    // A dual number's value gets one product of parts, and its tangent the other two.
    let (parts, products) = (F::__PARTS, &[(0, 0), (0, 1), (1, 0)][..2 * F::__PARTS - 1]);
    let (lanes, size) = (M::Directions::COUNT * parts, size_of::<F>() / parts);
    for (lane, &(of_left, of_source)) in
        M::Directions::OWN.flat_map(|lane| products.iter().map(move |parts| (lane, parts)))
    {
        let [(b, b_rows, b_columns), (c, c_rows, c_columns)] =
            [(source, from, of_source), (target, to, of_left + of_source)].map(|(side, layout, part)| {
                (
                    side.0.wrapping_add(layout.first()).cast::<F>().wrapping_add(lane).wrapping_byte_add(part * size),
                    layout.stride(0) * lanes as isize,
                    layout.stride(1) * lanes as isize,
                )
            });
        let (a, scale) =
            (values.as_ptr().wrapping_add(left.first()).wrapping_byte_add(of_left * size), scale.into_f64());
        macro_rules! call {
            ($gemm:ident) => {
                // SAFETY: by the invariants, and `F` is made of floats of that size.
                unsafe {
                    matrixmultiply::$gemm(
                        to.dim(0),
                        from.dim(0),
                        to.dim(1),
                        scale as _,
                        a.cast(),
                        left.stride(0) * parts as isize,
                        left.stride(1) * parts as isize,
                        b.cast(),
                        b_rows,
                        b_columns,
                        1.0,
                        c.cast(),
                        c_rows,
                        c_columns,
                    )
                }
            };
        }
        if size == size_of::<f32>() { call!(sgemm) } else { call!(dgemm) }
    }
    true
}
