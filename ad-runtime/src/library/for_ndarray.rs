//! ndarray's arrays and views. Only what all its supported versions have is named here.

use ndarray::{
    Array, ArrayBase, ArrayView, ArrayViewMut, Axis, Data, Dim, Dimension, IxDyn, OwnedRepr, RawData, ShapeBuilder,
    ViewRepr,
};

use super::call::{Argument, Computed, outcome};
use super::container::{self, Container, Mutable, Plain, differentiable};
use super::layout::{Layout, MOST_AXES, Strides};
use super::methods_of;
use super::operand::{Number, numbers};
use super::operators::overloads;
use super::parts::{self, Observed, Rearranged, Viewed, indexed, part};
use super::rules::*;
use super::twin::{Dense, Heap, Kind, Strided, View};
use crate::check::{Floats, Rebuild};
use crate::dispatch::operator::{Add, Assign, Div, Mul, Neg, Rem, Sub};
use crate::shadow::Flat;
use crate::twin::Passive;

/// The `Library` of an array.
pub struct Elementwise;

/// A number of axes.
#[diagnostic::on_unimplemented(
    message = "an array of the dimension `{Self}` cannot be differentiated",
    note = "name the dimension, use `IxDyn`, or make it a type parameter of an annotated function"
)]
pub trait Rank: Dimension + 'static {
    /// The layout of such an array.
    type Layout: Layout;

    /// Makes it from the length and the stride of each axis.
    fn layout(axes: impl Iterator<Item = (usize, isize)>) -> Self::Layout;
}

macro_rules! rank {
    ([$($generics:tt)*] $Dimension:ty, $axes:expr) => {
        impl<$($generics)*> Rank for $Dimension where Self: Dimension {
            type Layout = Strides<{ $axes }>;

            #[inline(always)]
            fn layout(axes: impl Iterator<Item = (usize, isize)>) -> Self::Layout {
                Strides::new(axes)
            }
        }
    };
}

rank!([const N: usize] Dim<[usize; N]>, N);
rank!([] IxDyn, MOST_AXES);

/// The bound on a generic dimension, which lets a function take an axis away or add one.
pub trait GenericRank: Rank<Smaller: Rank, Larger: Rank> {}

impl<D: Rank<Smaller: Rank, Larger: Rank>> GenericRank for D {}

/// What holds an array's elements.
#[diagnostic::on_unimplemented(
    message = "an array that is stored as `{Self}` cannot be differentiated",
    note = "use an `Array`, an `ArrayView` or an `ArrayViewMut`, as `.view()` gives"
)]
pub trait Storage: Data {
    /// See [`Strided::Kind`].
    type Kind: Kind;
    /// See [`Strided::WRITES`].
    const WRITES: bool = false;

    /// [`Flat::replace_floats`].
    fn overwrite<D: Rank>(array: &mut ArrayBase<Self, D>, next: &mut impl FnMut() -> f64)
    where
        Self::Elem: Flat;
}

macro_rules! storage {
    ($($Storage:ty: $Kind:ty, $writes:literal, $overwrite:path;)*) => {$(
        impl<T> Storage for $Storage {
            type Kind = $Kind;
            const WRITES: bool = $writes;

            fn overwrite<D: Rank>(array: &mut ArrayBase<Self, D>, next: &mut impl FnMut() -> f64)
            where
                Self::Elem: Flat,
            {
                $overwrite(array, next);
            }
        }
    )*};
}

storage! {
    OwnedRepr<T>: Heap, false, container::replace_floats;
    ViewRepr<&T>: View, false, container::refuse_to_replace;
    ViewRepr<&mut T>: View, true, container::replace_floats;
}

impl<S: Storage, D: Rank> Strided for ArrayBase<S, D> {
    type Element = S::Elem;
    type Kind = S::Kind;
    type Layout = D::Layout;
    const WRITES: bool = S::WRITES;

    #[inline(always)]
    fn layout(&self) -> D::Layout {
        D::layout(super::lines::ndarray::axes(self))
    }

    #[inline(always)]
    fn origin(&self) -> *const S::Elem {
        self.as_ptr()
    }
}

impl<S: Storage, D: Rank> Container for ArrayBase<S, D> {
    type Of<E: Plain> = Array<E, D>;

    fn mapped<E: Plain>(&self, change: impl FnMut(&S::Elem) -> E) -> Array<E, D> {
        self.map(change)
    }

    fn filled<E: Plain>(&self, zero: E) -> Array<E, D> {
        Frame::of_map(self).pack(crate::context::zeros(zero, self.len()))
    }
}

impl<S: Storage + ndarray::DataMut, D: Rank> Mutable for ArrayBase<S, D> {
    fn elements_mut(&mut self) -> impl Iterator<Item = &mut S::Elem> {
        self.iter_mut()
    }
}

differentiable!(of S::Elem [S: Storage, D: Rank] ArrayBase<S, D> where []: S::Kind, reversed true, S::overwrite);
differentiable!(rebuilt [D: Rank] Array<T, D> where []);
numbers!(strided [S: Storage<Elem = F>, D: Rank] ArrayBase<S, D> where []: Elementwise);
numbers!(integer Axis, |axis: &Axis| axis.0);
outcome!([D: Rank] Array<F, D>);
indexed!([S: Storage<Elem = T>, D: Rank] ArrayBase<S, D>);

part! {
    [D: Rank] ArrayView<'_, T, D> => Dense<View, T::Twins, M>, |this, anchor, cells| parts::view(this, anchor, cells);
    [D: Rank] ArrayViewMut<'_, T, D> => Dense<View, T::Twins, M>, |this, anchor, cells| parts::view(this, anchor, cells);
}

impl Argument for Axis {
    type Twins = Passive;
}

/// The copy is leaked, as what a `&` leads to is.
impl<T: Rebuild + Clone + 'static, D: Rank> Rebuild for ArrayView<'_, T, D> {
    fn rebuild(&self, floats: &mut Floats) -> Self {
        if floats.skip_if_unchanged(self) {
            return self.clone();
        }
        Box::leak(Box::new(self.to_owned().rebuild(floats))).view()
    }
}

overloads! {
    Add: (Elementwise, Elementwise), (Elementwise, Number), (Number, Elementwise) => Plus;
    Sub: (Elementwise, Elementwise), (Elementwise, Number), (Number, Elementwise) => Minus;
    Mul: (Elementwise, Elementwise), (Elementwise, Number), (Number, Elementwise) => Times;
    Div: (Elementwise, Elementwise), (Elementwise, Number), (Number, Elementwise) => Over;
    Rem: (Elementwise, Elementwise), (Elementwise, Number), (Number, Elementwise) => Modulo;
    Neg: (Elementwise,) => Negated;
    Assign<Add>: (Elementwise, Elementwise), (Elementwise, Number) => Updating<Plus>;
    Assign<Sub>: (Elementwise, Elementwise), (Elementwise, Number) => Updating<Minus>;
    Assign<Mul>: (Elementwise, Elementwise), (Elementwise, Number) => Updating<Times>;
    Assign<Div>: (Elementwise, Elementwise), (Elementwise, Number) => Updating<Over>;
    Assign<Rem>: (Elementwise, Elementwise), (Elementwise, Number) => Updating<Modulo>;
}

methods_of!(ArrayMethods for [S: RawData, D] ArrayBase<S, D> {
    Observed: __how_dim __how_raw_dim __how_shape __how_strides __how_stride_of __how_is_standard_layout
        __how_swap_axes __how_invert_axis __how_argmin __how_argmax __how_floor __how_ceil __how_round __how_trunc __how_signum;
    Viewed: __how_view __how_view_mut __how_reborrow __how_slice __how_slice_mut __how_slice_move __how_multi_slice_mut __how_multi_slice_move
        __how_slice_axis __how_slice_axis_mut __how_slice_axis_move __how_index_axis __how_index_axis_mut __how_index_axis_move __how_split_at
        __how_row __how_row_mut __how_column __how_column_mut __how_diag __how_diag_mut __how_into_diag __how_t __how_broadcast
        __how_get __how_get_mut __how_first __how_first_mut __how_last __how_last_mut __how_as_slice __how_as_slice_mut
        __how_as_slice_memory_order __how_as_slice_memory_order_mut __how_to_slice __how_into_slice __how_remove_axis
        __how_into_scalar __how_min __how_max;
    Rearranged: __how_insert_axis __how_into_dyn __how_into_dimensionality __how_into_shape __how_into_shape_with_order __how_reversed_axes __how_permuted_axes;
    Computed<Plus>: __how_to_owned __how_into_owned;
    Computed<InOrder>: __how_to_vec __how_into_flat;
    Computed<Updating<Assigned>>: __how_assign __how_fill;
    Computed<Updating<PlusTimes>>: __how_scaled_add;
    Computed<InMemory>: __how_into_raw_vec;
    Computed<Dot>: __how_dot;
    Computed<Inner>: __how_weighted_sum;
    Computed<SquaredDistance>: __how_sq_l2_dist;
    Computed<CityDistance>: __how_l1_dist;
    Computed<Sum>: __how_sum;
    Computed<Mean>: __how_mean;
    Computed<Product>: __how_product;
    Computed<AlongAxis<false>>: __how_sum_axis;
    Computed<AlongAxis<true>>: __how_mean_axis;
    Computed<Spread<false, true>>: __how_var;
    Computed<Spread<true, true>>: __how_std;
    Computed<Squared>: __how_pow2;
    Computed<Powi>: __how_powi;
    Computed<Powf>: __how_powf;
    Computed<Abs>: __how_abs;
    Computed<Acos>: __how_acos;
    Computed<Acosh>: __how_acosh;
    Computed<Asin>: __how_asin;
    Computed<Asinh>: __how_asinh;
    Computed<Atan>: __how_atan;
    Computed<Atanh>: __how_atanh;
    Computed<Cbrt>: __how_cbrt;
    Computed<Clamp>: __how_clamp;
    Computed<Cos>: __how_cos;
    Computed<Cosh>: __how_cosh;
    Computed<Exp>: __how_exp;
    Computed<Exp2>: __how_exp2;
    Computed<ExpM1>: __how_exp_m1;
    Computed<Fract>: __how_fract;
    Computed<Hypot>: __how_hypot;
    Computed<Ln>: __how_ln;
    Computed<Ln1p>: __how_ln_1p;
    Computed<Log>: __how_log;
    Computed<Log10>: __how_log10;
    Computed<Log2>: __how_log2;
    Computed<Recip>: __how_recip;
    Computed<Sin>: __how_sin;
    Computed<Sinh>: __how_sinh;
    Computed<Sqrt>: __how_sqrt;
    Computed<Tan>: __how_tan;
    Computed<Tanh>: __how_tanh;
    Computed<ToDegrees>: __how_to_degrees;
    Computed<ToRadians>: __how_to_radians;
});

/// A copy of `view`, if several of its indices lead to one element.
#[inline]
pub fn spread<T: Clone, D: Rank>(view: &ArrayView<T, D>) -> Option<Array<T, D>> {
    container::repeats(view.layout()).then(|| view.to_owned())
}

/// Compiles only for what `s![..]` makes, which holds no float.
#[inline(always)]
pub fn slicing<T, In: Dimension, Out: Dimension>(
    info: ndarray::SliceInfo<T, In, Out>,
) -> ndarray::SliceInfo<T, In, Out> {
    info
}

/// The lengths and the strides of an array that has no gaps.
pub struct Frame<D>(pub(super) ndarray::StrideShape<D>);

/// The elements of an array that `map` or its kin made, in the order of their memory, and its frame.
pub fn unpack<T, D: Dimension>(array: Array<T, D>) -> (Vec<T>, Frame<D>) {
    let frame = Frame::of_map(&array);
    #[allow(deprecated, reason = "ndarray 0.15 has nothing else")]
    (array.into_raw_vec(), frame)
}

/// The place of the first element in the memory of an array that has no gaps.
pub fn first_place<T, D: Rank>(array: &Array<T, D>) -> Option<usize> {
    (!array.is_empty()).then(|| array.layout().first())
}

impl<D: Dimension> Frame<D> {
    /// That of what `map` makes of `array`: its own if it has no gaps, and otherwise the standard one.
    pub fn of_map(array: &ArrayBase<impl Data, D>) -> Self {
        if array.as_slice_memory_order().is_none() {
            return Self(array.raw_dim().into());
        }
        let mut strides = array.raw_dim();
        strides.slice_mut().iter_mut().zip(array.strides()).for_each(|(own, &stride)| *own = stride as usize);
        Self(array.raw_dim().strides(strides))
    }

    /// The array of these elements.
    pub fn pack<T>(self, elements: Vec<T>) -> Array<T, D> {
        Array::from_shape_vec(self.0, elements).expect("there is an element for each that was unpacked")
    }
}
