//! nalgebra's matrices, views, points, rotations and decompositions.

use nalgebra::allocator::Allocator;
use nalgebra::{
    ArrayStorage, Cholesky, Const, DMatrix, DefaultAllocator, Dim, DimMin, Dyn, LU, Matrix, OMatrix, Point, QR,
    RawStorage, RawStorageMut, RealField, Rotation, SMatrix, SVector, Unit, VecStorage, ViewStorage, ViewStorageMut,
};

use super::call::{Computed, outcome};
use super::container::{Container, Mutable, Plain, differentiable};
use super::layout::{Layout, Packed, Strides};
use super::methods_of;
use super::operand::{Number, Stored, Values, numbers};
use super::operators::overloads;
use super::parts::{self, Observed, Viewed, indexed, part};
use super::rules::*;
use super::twin::{Dense, Heap, Inline, Kind, Strided, View, strided};
use crate::dispatch::operator::{Add, Assign, Div, Mul, Neg, Sub};
use crate::scalar::Scalar;

/// The `Library` of a matrix.
pub struct Linear;

/// What holds a matrix's elements.
pub trait Storage<T, R: Dim, C: Dim>: RawStorage<T, R, C> {
    /// See [`Strided::Kind`].
    type Kind: Kind;
    /// See [`Strided::Layout`].
    type Layout: Layout;
    /// See [`Strided::WRITES`].
    const WRITES: bool = false;

    /// See [`Strided::layout`].
    fn layout(&self) -> Self::Layout;
}

impl<T, const R: usize, const C: usize> Storage<T, Const<R>, Const<C>> for ArrayStorage<T, R, C> {
    type Kind = Inline<R, C>;
    type Layout = Packed<R, C>;

    #[inline(always)]
    fn layout(&self) -> Packed<R, C> {
        Packed
    }
}

macro_rules! storage {
    ($([$($generics:tt)*] $Storage:ty: $Kind:ty, $writes:literal;)*) => {$(
        impl<T, R: Dim, C: Dim, $($generics)*> Storage<T, R, C> for $Storage where Self: RawStorage<T, R, C> {
            type Kind = $Kind;
            type Layout = Strides<2>;
            const WRITES: bool = $writes;

            #[inline(always)]
            fn layout(&self) -> Strides<2> {
                let ((rows, columns), (down, across)) = (self.shape(), self.strides());
                Strides::new([(rows.value(), down.value() as isize), (columns.value(), across.value() as isize)])
            }
        }
    )*};
}

storage! {
    [] VecStorage<T, R, C>: Heap, false;
    [Down: Dim, Across: Dim] ViewStorage<'_, T, R, C, Down, Across>: View, false;
    [Down: Dim, Across: Dim] ViewStorageMut<'_, T, R, C, Down, Across>: View, true;
}

impl<T, R: Dim, C: Dim, S: Storage<T, R, C>> Strided for Matrix<T, R, C, S> {
    type Element = T;
    type Kind = S::Kind;
    type Layout = S::Layout;
    const WRITES: bool = S::WRITES;

    #[inline(always)]
    fn layout(&self) -> S::Layout {
        self.data.layout()
    }

    #[inline(always)]
    fn origin(&self) -> *const T {
        self.data.ptr()
    }
}

strided! {
    [T: nalgebra::Scalar, const D: usize] Point<T, D>: T, Inline<D, 1>, Packed<D, 1>, |_| Packed, |this: &Self| this.coords.origin();
    [T: nalgebra::Scalar, const D: usize] Rotation<T, D>: T, Inline<D, D>, Packed<D, D>, |_| Packed, |this: &Self| this.matrix().origin();
    [T, const D: usize] Unit<SVector<T, D>>: T, Inline<D, 1>, Packed<D, 1>, |_| Packed, |this: &Self| this.as_ref().origin();
}

/// The lengths of a matrix, and the owned matrix that has them.
pub trait Shape: Sized {
    /// That matrix.
    type Of<S: Plain>: Plain + Mutable<Element = S>;

    /// Makes one, column after column.
    fn filled<S: Plain>(self, elements: Vec<S>) -> Self::Of<S>;
}

macro_rules! shapes {
    ($([$($generics:tt)*] $R:ty, $C:ty, $Storage:ty;)*) => {$(
        impl<$($generics)*> Shape for ($R, $C) {
            type Of<S: Plain> = Matrix<S, $R, $C, $Storage>;

            fn filled<S: Plain>(self, elements: Vec<S>) -> Self::Of<S> {
                OMatrix::<S, $R, $C>::from_vec_generic(self.0, self.1, elements)
            }
        }
    )*};
}

shapes! {
    [const R: usize, const C: usize] Const<R>, Const<C>, ArrayStorage<S, R, C>;
    [const R: usize] Const<R>, Dyn, VecStorage<S, Const<R>, Dyn>;
    [const C: usize] Dyn, Const<C>, VecStorage<S, Dyn, Const<C>>;
    [] Dyn, Dyn, VecStorage<S, Dyn, Dyn>;
}

impl<T, R: Dim, C: Dim, S: Storage<T, R, C>> Container for Matrix<T, R, C, S>
where
    (R, C): Shape,
{
    type Of<E: Plain> = <(R, C) as Shape>::Of<E>;

    fn mapped<E: Plain>(&self, change: impl FnMut(&T) -> E) -> Self::Of<E> {
        self.shape_generic().filled(self.iter().map(change).collect())
    }
}

impl<T, R: Dim, C: Dim, S: Storage<T, R, C> + RawStorageMut<T, R, C>> Mutable for Matrix<T, R, C, S> {
    fn elements_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.iter_mut()
    }
}

/// Types that are a matrix under another name. Their shadow need not be a rotation, nor of unit length.
macro_rules! wrappers {
    ($($Type:ty => $Shadow:ty, $Kind:ty, $inner:expr, $inner_mut:expr;)*) => {$(
        impl<T: nalgebra::Scalar, const D: usize> Container for $Type {
            type Of<S: Plain> = $Shadow;

            fn mapped<S: Plain>(&self, change: impl FnMut(&T) -> S) -> $Shadow {
                let inner: fn(&Self) -> &_ = $inner;
                Container::mapped(inner(self), change).into()
            }
        }

        impl<T: nalgebra::Scalar, const D: usize> Mutable for $Type {
            fn elements_mut(&mut self) -> impl Iterator<Item = &mut T> {
                let inner: fn(&mut Self) -> &mut _ = $inner_mut;
                Mutable::elements_mut(inner(self))
            }
        }

        differentiable!(owned [const D: usize] $Type where [T: nalgebra::Scalar]: $Kind, reversed false);
    )*};
}

wrappers! {
    Point<T, D> => Point<S, D>, Inline<D, 1>, |this| &this.coords, |this| &mut this.coords;
    Rotation<T, D> => SMatrix<S, D, D>, Inline<D, D>, Rotation::matrix, Rotation::matrix_mut_unchecked;
    Unit<SVector<T, D>> => SVector<S, D>, Inline<D, 1>, Unit::as_ref, Unit::as_mut_unchecked;
}

type Viewing<'v, T, R, C, Down, Across> = Matrix<T, R, C, ViewStorage<'v, T, R, C, Down, Across>>;
type Changing<'v, T, R, C, Down, Across> = Matrix<T, R, C, ViewStorageMut<'v, T, R, C, Down, Across>>;

differentiable!(owned [const R: usize, const C: usize] SMatrix<T, R, C> where []: Inline<R, C>, reversed false);
differentiable!(owned [R: Dim, C: Dim] Matrix<T, R, C, VecStorage<T, R, C>> where [(R, C): Shape, VecStorage<T, R, C>: RawStorageMut<T, R, C>]: Heap, reversed false);
differentiable!([R: Dim, C: Dim, Down: Dim, Across: Dim] Viewing<'_, T, R, C, Down, Across> where [(R, C): Shape]: View, reversed false, container::refuse_to_replace);
differentiable!([R: Dim, C: Dim, Down: Dim, Across: Dim] Changing<'_, T, R, C, Down, Across> where [(R, C): Shape]: View, reversed false, container::replace_floats);
numbers!(strided [R: Dim, C: Dim, S: Storage<F, R, C>] Matrix<F, R, C, S> where []: Linear);
numbers!(strided [const D: usize] Point<F, D> where []: Linear);
numbers!(strided [const D: usize] Rotation<F, D> where []: Linear);
numbers!(strided [const D: usize] Unit<SVector<F, D>> where []: Linear);
outcome!([const R: usize, const C: usize] SMatrix<F, R, C>, [R: Dim, C: Dim] Matrix<F, R, C, VecStorage<F, R, C>>);
outcome!([const D: usize] Point<F, D>, [const D: usize] Rotation<F, D>, [const D: usize] Unit<SVector<F, D>>);
indexed!([R: Dim, C: Dim, S: Storage<T, R, C>] Matrix<T, R, C, S>, [const D: usize] Rotation<T, D>);
indexed!([const D: usize] Point<T, D> where [T: nalgebra::Scalar]);

/// The columns that `from_columns` takes are consecutive floats.
impl<F: Scalar, const R: usize, const C: usize> super::operand::Run<F> for SMatrix<F, R, C> {
    const LEN: usize = R * C;
}

part! {
    [R: Dim, C: Dim, Down: Dim, Across: Dim] Viewing<'_, T, R, C, Down, Across> => Dense<View, T::Twins, M>, |this, anchor, cells| parts::view(this, anchor, cells);
    [R: Dim, C: Dim, Down: Dim, Across: Dim] Changing<'_, T, R, C, Down, Across> => Dense<View, T::Twins, M>, |this, anchor, cells| parts::view(this, anchor, cells);
}

fn dynamic<F: Scalar, R: Dim, C: Dim>(matrix: &Matrix<F, R, C, impl RawStorage<F, R, C>>) -> DMatrix<F> {
    DMatrix::from_iterator(matrix.nrows(), matrix.ncols(), matrix.iter().copied())
}

/// The floats of a decomposition, as `rules::solvers` describes them.
fn packed<F: Scalar + RealField, D: DimMin<D, Output = D>>(factors: &LU<F, D, D>) -> DMatrix<F>
where
    DefaultAllocator: Allocator<D, D> + Allocator<D>,
{
    let (packed, dim) = (dynamic(factors.lu_internal()), factors.lu_internal().shape_generic().0);
    let mut rows = nalgebra::OVector::<F, D>::from_fn_generic(dim, Const, |i, _| Scalar::from_f64(i as f64));
    factors.p().permute_rows(&mut rows);
    DMatrix::from_fn(dim.value(), dim.value() + 1, |i, j| if j < dim.value() { packed[(i, j)] } else { rows[i] })
}

fn packed_cholesky<F: Scalar, D: Dim>(lower: &OMatrix<F, D, D>) -> DMatrix<F>
where
    DefaultAllocator: Allocator<D, D>,
{
    DMatrix::from_fn(lower.nrows(), lower.nrows() + 1, |i, j| match j {
        _ if j == lower.nrows() => Scalar::from_f64(i as f64),
        _ if j < i => lower[(i, j)] / lower[(j, j)],
        _ => lower[(i, i)] * lower[(j, i)],
    })
}

/// A decomposition has the twin of its matrix. No caller can lend a shadow for one.
macro_rules! decompositions {
    ($($Type:ty, $size:expr, $packed:expr;)*) => {$(
        const _: () = {
            use crate::directions::Directions;
            use crate::mode::Mode;
            use crate::shadow::{Differentiable, Flat, ShapeMismatch, Visitor};
            use crate::twin::{At, Twinned, TwinOf};

            impl<F: RealField, D: DimMin<D, Output = D>> Flat for $Type where DefaultAllocator: Allocator<D, D> + Allocator<D> {
                fn for_each_float(&self, _: &mut impl FnMut(f64)) {}
                fn replace_floats(&mut self, _: &mut impl FnMut() -> f64) {}
            }

            impl<F: RealField, D: DimMin<D, Output = D>> Differentiable for $Type where DefaultAllocator: Allocator<D, D> + Allocator<D> {
                type Shadow<Many: Directions> = ();
                const FIXED_SHAPE: bool = true;

                fn zero_shadow<Many: Directions>(&self) {}

                fn compare_shape<Many: Directions>(&self, (): &()) -> Result<(), ShapeMismatch> {
                    Ok(())
                }

                fn visit<Many: Directions>(&self, (): &mut (), _: &mut impl Visitor) {}
            }

            impl<F: RealField + Twinned<Twins: super::twin::Element>, D: DimMin<D, Output = D>> Twinned for $Type
            where
                DefaultAllocator: Allocator<D, D> + Allocator<D>,
            {
                type Twins = crate::twin::Owning<super::twin::Denses<Heap, F::Twins>>;

                fn adopt<M: Mode>(&self, store: &mut crate::context::Store, deep: bool) -> TwinOf<Self, M> {
                    let size: fn(&Self) -> usize = $size;
                    Dense(Heap::blank::<_, M>(store, size(self).pow(2), deep))
                }

                fn pair<M: Mode>(&self, _: At<TwinOf<Self, M>>, (): &mut (), _: &mut Vec<crate::boundary::Run>) {
                    panic!("a decomposition has no shadow: pass its matrix instead, or mark it passive");
                }
            }
        };

        numbers!(
            [D: DimMin<D, Output = D>] $Type where [F: RealField, DefaultAllocator: Allocator<D, D> + Allocator<D>]: (), Strides<2>, Stored<F, Strides<2>>,
            |this, keeper| square({ let size: fn(&$Type) -> usize = $size; size(this) }), Values::of(&$packed(this), keeper)
        );
        outcome!([D: DimMin<D, Output = D>] $Type where [F: RealField, DefaultAllocator: Allocator<D, D> + Allocator<D>]);
    )*};
}

fn side((rows, columns): (usize, usize)) -> usize {
    assert!(
        rows == columns,
        "only the decomposition of a square matrix can be differentiated: solve the normal equations instead"
    );
    rows
}

fn square(size: usize) -> Strides<2> {
    Strides::new([(size, 1), (size, size as isize)])
}

decompositions! {
    LU<F, D, D>, |this| side(this.lu_internal().shape()), packed;
    QR<F, D, D>, |this| side(this.qr_internal().shape()), |this: &QR<F, D, D>| packed(&(this.q() * this.r()).lu());
    Cholesky<F, D>, |this| this.l_dirty().nrows(), |this: &Cholesky<F, D>| packed_cholesky(this.l_dirty());
}

overloads! {
    Add: (Linear, Linear) => Plus;
    Sub: (Linear, Linear) => Minus;
    Mul: (Linear, Linear) => MatrixProduct<false>;
    Mul: (Linear, Number), (Number, Linear) => Times;
    Div: (Linear, Number) => Over;
    Neg: (Linear,) => Negated;
    Assign<Add>: (Linear, Linear) => Updating<Plus>;
    Assign<Sub>: (Linear, Linear) => Updating<Minus>;
    Assign<Mul>: (Linear, Linear) => Replacing<MatrixProduct<false>>;
    Assign<Mul>: (Linear, Number) => Updating<Times>;
    Assign<Div>: (Linear, Number) => Updating<Over>;
}

methods_of!(MatrixMethods for [T, R, C, S] Matrix<T, R, C, S>, [T, R, C, S] Unit<Matrix<T, R, C, S>> {
    Observed: __how_shape __how_shape_generic __how_strides __how_imax __how_imin __how_iamax __how_iamin __how_is_invertible;
    Viewed: __how_row __how_row_mut __how_column __how_column_mut __how_rows __how_rows_mut __how_columns __how_columns_mut
        __how_fixed_rows __how_fixed_rows_mut __how_fixed_columns __how_fixed_columns_mut __how_view __how_view_mut
        __how_fixed_view __how_fixed_view_mut __how_rows_range __how_rows_range_mut __how_columns_range __how_columns_range_mut
        __how_view_range __how_view_range_mut __how_row_part __how_column_part __how_as_view __how_as_view_mut
        __how_as_slice __how_as_mut_slice __how_get __how_get_mut __how_as_scalar;
    Computed<Plus>: __how_clone_owned __how_to_owned __how_into_owned __how_to_scalar __how_into_scalar __how_add_scalar __how_lu __how_qr;
    Computed<Mirrored>: __how_cholesky;
    Computed<Transposed>: __how_transpose __how_adjoint;
    Computed<Replacing<Transposed>>: __how_transpose_mut;
    Computed<Diagonal>: __how_diagonal;
    Computed<Triangle<true>>: __how_upper_triangle;
    Computed<Triangle<false>>: __how_lower_triangle;
    Computed<Corner>: __how_to_homogeneous __how_xy __how_xyz;
    Computed<Picked<0, 2, 0>>: __how_xz;
    Computed<Picked<1, 2, 0>>: __how_yz __how_yzx;
    Computed<Picked<1, 0, 2>>: __how_yx __how_yxz;
    Computed<Picked<2, 0, 1>>: __how_zx __how_zxy;
    Computed<Picked<2, 1, 0>>: __how_zy __how_zyx;
    Computed<Pushed>: __how_push;
    Computed<Updating<Assigned>>: __how_copy_from __how_fill;
    Computed<Updating<Plus>>: __how_add_scalar_mut;
    Computed<Updating<Negated>>: __how_neg_mut;
    Computed<Updating<Times>>: __how_scale_mut __how_component_mul_assign;
    Computed<Updating<Over>>: __how_unscale_mut __how_component_div_assign;
    Computed<Times>: __how_scale __how_component_mul;
    Computed<Over>: __how_unscale __how_component_div;
    Computed<Abs>: __how_abs;
    Computed<Larger>: __how_sup;
    Computed<Smaller>: __how_inf;
    Computed<Between>: __how_lerp;
    Computed<Sum>: __how_sum __how_row_sum __how_column_sum;
    Computed<Mean>: __how_mean __how_row_mean __how_column_mean;
    Computed<Product>: __how_product;
    Computed<Spread<false, false>>: __how_variance;
    Computed<Extreme<false>>: __how_max __how_min;
    Computed<Extreme<true>>: __how_amax __how_amin;
    Computed<Trace>: __how_trace;
    Computed<Inner>: __how_dot __how_dotc;
    Computed<Norm>: __how_norm __how_magnitude;
    Computed<NormSquared>: __how_norm_squared __how_magnitude_squared;
    Computed<PowerNorm>: __how_lp_norm;
    Computed<Distance>: __how_metric_distance;
    Computed<Normalized>: __how_normalize __how_try_normalize;
    Computed<Angle>: __how_angle;
    Computed<Cross>: __how_cross;
    Computed<CrossMatrix>: __how_cross_matrix;
    Computed<Perpendicular>: __how_perp;
    Computed<Kronecker>: __how_kronecker;
    Computed<MatrixProduct<true>>: __how_tr_mul __how_ad_mul;
    Computed<Inverse>: __how_try_inverse;
    Computed<Determinant>: __how_determinant;
    Computed<TriangularSolution<false, false>>: __how_solve_lower_triangular;
    Computed<TriangularSolution<true, false>>: __how_solve_upper_triangular;
    Computed<TriangularSolution<false, true>>: __how_tr_solve_lower_triangular;
    Computed<TriangularSolution<true, true>>: __how_tr_solve_upper_triangular;
});

methods_of!(UnitMethods for [T, R, C, S] Unit<Matrix<T, R, C, S>> {
    Computed<Plus>: __how_into_inner;
});

methods_of!(PointMethods for [T: nalgebra::Scalar, const D: usize] Point<T, D> {
    Computed<Corner>: __how_to_homogeneous __how_xy __how_xyz;
    Computed<Picked<0, 2, 0>>: __how_xz;
    Computed<Picked<1, 2, 0>>: __how_yz;
    Computed<Between>: __how_lerp;
    Computed<Larger>: __how_sup;
    Computed<Smaller>: __how_inf;
});

methods_of!(RotationMethods for [T, const D: usize] Rotation<T, D> {
    Computed<Plus>: __how_into_inner;
    Computed<Corner>: __how_to_homogeneous;
    Computed<Transposed>: __how_transpose __how_inverse;
    Computed<MatrixProduct<false>>: __how_transform_point __how_transform_vector;
    Computed<MatrixProduct<true>>: __how_inverse_transform_point __how_inverse_transform_vector;
});

methods_of!(FactorMethods for
    [T: RealField, D: DimMin<D, Output = D>] LU<T, D, D> where [DefaultAllocator: Allocator<D, D> + Allocator<D>],
    [T: RealField, D: DimMin<D, Output = D>] QR<T, D, D> where [DefaultAllocator: Allocator<D, D> + Allocator<D>],
    [T: RealField, D: Dim] Cholesky<T, D> where [DefaultAllocator: Allocator<D, D>]
{
    Observed: __how_is_invertible;
    Computed<Solution>: __how_solve;
    Computed<Inverse>: __how_try_inverse __how_inverse;
    Computed<DeterminantOfFactors<false>>: __how_determinant;
    Computed<DeterminantOfFactors<true>>: __how_ln_determinant;
});

methods_of!(CholeskyMethods for [T: RealField, D: Dim] Cholesky<T, D> where [DefaultAllocator: Allocator<D, D>] {
    Computed<LowerFactor>: __how_l __how_unpack;
});
