//! The shadow of an array, a matrix or a complex number: an owned one of the same shape.
//!
//! Invariant: every impl of [`Strided`] takes its origin, lengths and strides from the library.
#![allow(unsafe_code)]

use std::fmt::Debug;

use super::layout::Layout;
use super::twin::{Dense, DenseOf, Element, Kind, Strided};
use crate::boundary::Run;
use crate::context::Store;
use crate::directions::Directions;
use crate::mode::Mode;
use crate::shadow::{Differentiable, ShadowIn, ShapeMismatch, Step, Visitor};
use crate::twin::{At, Slot, Span, Twin, Twinned};

/// What the shadow of an element is.
pub trait Plain: Clone + Debug + PartialEq + Send + Sync + 'static {}

impl<T: Clone + Debug + PartialEq + Send + Sync + 'static> Plain for T {}

/// A value that has a shadow.
pub trait Container: Strided {
    /// The owned value of the same shape, with other elements.
    type Of<S: Plain>: Plain + Mutable<Element = S>;

    /// Makes one.
    fn mapped<S: Plain>(&self, change: impl FnMut(&Self::Element) -> S) -> Self::Of<S>;

    /// Makes one whose elements are all `zero`.
    fn filled<S: Plain>(&self, zero: S) -> Self::Of<S> {
        self.mapped(|_| zero.clone())
    }
}

/// A value whose elements can be changed.
pub trait Mutable: Strided {
    /// The elements, in order.
    fn elements_mut(&mut self) -> impl Iterator<Item = &mut Self::Element>;
}

/// Visits each element in order, with its offset.
#[inline(always)]
pub(super) fn each_element<'v, X: Strided<Element: 'v> + ?Sized>(
    value: &'v X,
    mut visit: impl FnMut(&'v X::Element, usize),
) {
    let (layout, lowest) = (value.layout(), value.lowest());
    // SAFETY: by the invariant, this is an element of a value that is borrowed.
    layout.each(|index| visit(unsafe { &*lowest.wrapping_add(layout.offset(index)) }, layout.offset(index)));
}

type ShadowOf<X, D> = <X as Container>::Of<ShadowIn<<X as Strided>::Element, D>>;

/// Visits each element with its offset and its shadow.
fn each_pair<X: Container<Element: Differentiable + 'static> + ?Sized, D: Directions>(
    value: &X,
    shadow: &mut ShadowOf<X, D>,
    mut visit: impl FnMut(&X::Element, usize, &mut ShadowIn<X::Element, D>),
) {
    let mut shadows = shadow.elements_mut();
    each_element(value, |element, offset| shadows.next().into_iter().for_each(|shadow| visit(element, offset, shadow)));
}

pub(super) fn zero_shadow<X: Container<Element: Differentiable + 'static> + ?Sized, D: Directions>(
    value: &X,
) -> ShadowOf<X, D> {
    if !X::Element::FIXED_SHAPE || value.layout().count() == 0 {
        return value.mapped(X::Element::zero_shadow::<D>);
    }
    // SAFETY: by the invariant, since there is an element.
    value.filled(unsafe { &*value.origin() }.zero_shadow::<D>())
}

/// The lengths of the axes, in the library's order if `is_reversed` says which that is.
fn shape(layout: impl Layout, is_reversed: bool) -> String {
    let mut dims: Vec<_> = (0..layout.number() as usize).map(|axis| layout.dim(axis)).collect();
    if is_reversed {
        dims.reverse();
    }
    format!("{dims:?}")
}

pub(super) fn compare_shape<X: Container<Element: Differentiable + 'static> + ?Sized, D: Directions>(
    value: &X,
    shadow: &ShadowOf<X, D>,
    is_reversed: bool,
) -> Result<(), ShapeMismatch> {
    let (own, other) = (value.layout(), shadow.layout());
    if (0..super::layout::MOST_AXES).any(|axis| own.dim(axis) != other.dim(axis)) {
        return Err(ShapeMismatch::variants(&shape(own, is_reversed), &shape(other, is_reversed)));
    }
    if X::Element::FIXED_SHAPE {
        return Ok(());
    }
    let (mut values, mut shadows) = (Vec::new(), Vec::new());
    each_element(value, |element, _| values.push(element));
    each_element(shadow, |element, _| shadows.push(element));
    let mut pairs = values.into_iter().zip(shadows).enumerate();
    pairs.try_for_each(|(k, (value, shadow))| {
        value.compare_shape::<D>(shadow).map_err(|mismatch| mismatch.inside(Step::Index(k)))
    })
}

pub(super) fn visit<X: Container<Element: Differentiable + 'static> + ?Sized, D: Directions>(
    value: &X,
    shadow: &mut ShadowOf<X, D>,
    visitor: &mut impl Visitor,
) {
    visitor.discrete(&format_args!("of {} elements", value.layout().count()));
    let mut number = 0;
    each_pair::<X, D>(value, shadow, |element, _, shadow| {
        visitor.inside(Step::Index(number), |visitor| element.visit::<D>(shadow, visitor));
        number += 1;
    });
}

/// Whether the shadow's memory could be the value's cells.
fn is_alike<X: Container<Element: Twinned + 'static> + ?Sized, D: Directions>(
    value: &X,
    shadow: &ShadowOf<X, D>,
) -> bool {
    let (own, other) = (value.layout(), shadow.layout());
    X::Element::IN_PLACE
        && own.extent() == own.count()
        && (0..X::Layout::RANK).all(|axis| own.stride(axis) == other.stride(axis))
}

/// [`Twinned::over_shadow`].
pub(super) fn over_shadow<X, M: Mode>(
    value: &X,
    store: &mut Store,
    shadow: &ShadowOf<X, M::Directions>,
) -> DenseOf<X, M>
where
    X: Container<Element: Twinned<Twins: Element> + 'static>,
{
    let (layout, slot) = (value.layout(), Slot::<DenseOf<X, M>>::default());
    if store.deferred.loans.are_open {
        super::lending::lend(store, value);
    }
    let in_place = Span::exclusive(shadow.lowest().cast_mut().cast(), layout.extent());
    if let Some(cells) = X::Kind::over::<_, M>(in_place).filter(|_| is_alike::<X, M::Directions>(value, shadow)) {
        return Dense(cells);
    }
    Dense(X::Kind::blank::<_, M>(store, layout.extent(), true)).store(slot.at());
    let (cells, mut shadows) = (slot.at().places(), Vec::new());
    each_element(shadow, |element, _| shadows.push(element));
    let mut shadows = shadows.into_iter();
    each_element(value, |element, offset| {
        shadows.next().into_iter().for_each(|shadow| element.over_shadow::<M>(store, shadow).store(cells.at(offset)))
    });
    refuse_repeats(layout);
    Twin::load(slot.at())
}

/// Whether several indices lead to one element, as in a broadcast.
pub(super) fn repeats<L: Layout>(layout: L) -> bool {
    layout.count() > layout.extent()
        || layout.count() > 0 && (0..L::RANK).any(|axis| layout.dim(axis) > 1 && layout.stride(axis) == 0)
}

/// A shadow has a float for each element, and a cell would stand for several.
pub(super) fn refuse_repeats(layout: impl Layout) {
    assert!(!repeats(layout), "a view that repeats its elements has no shadow: pass `.to_owned()` of it");
}

pub(super) fn pair<X: Container<Element: Twinned<Twins: Element> + 'static> + ?Sized, M: Mode>(
    value: &X,
    at: At<DenseOf<X, M>>,
    shadow: &mut ShadowOf<X, M::Directions>,
    runs: &mut Vec<Run>,
) {
    let cells = super::twin::check_extent(at.places(), value.layout());
    if is_alike::<X, M::Directions>(value, shadow) && cells.start().cell().addr() == shadow.lowest().addr() {
        return;
    }
    each_pair::<X, M::Directions>(value, shadow, |element, offset, shadow| {
        element.pair::<M>(cells.at(offset), shadow, runs)
    });
}

/// Implements, for a [`Container`] of `T`, all that a differentiated type needs. `replace` overwrites its floats.
macro_rules! differentiable {
    ([$($generics:tt)*] $Type:ty where [$($bounds:tt)*]: $Kind:ty, reversed $is_reversed:literal, $replace:expr) => {
        $crate::library::container::differentiable!(of T [T, $($generics)*] $Type where [$($bounds)*]: $Kind, reversed $is_reversed, $replace);
    };
    (of $T:ty [$($generics:tt)*] $Type:ty where [$($bounds:tt)*]: $Kind:ty, reversed $is_reversed:literal, $replace:expr) => {
        const _: () = {
            use $crate::directions::Directions;
            use $crate::library::container::{self, Container};
            use $crate::library::layout::Layout;
            use $crate::library::twin::{self, Dense, Denses, Element, Strided};
            use $crate::mode::Mode;
            use $crate::shadow::{Differentiable, Flat, ShapeMismatch, Visitor};
            use $crate::twin::{At, Carries, Owning, Twinned};

            impl<$($generics)*> Flat for $Type where $T: Flat, $($bounds)* {
                fn for_each_float(&self, read: &mut impl FnMut(f64)) {
                    container::each_element(self, |element, _| element.for_each_float(read));
                }

                fn replace_floats(&mut self, next: &mut impl FnMut() -> f64) {
                    $replace(self, next);
                }
            }

            impl<$($generics)*> Differentiable for $Type where $T: Differentiable + 'static, $($bounds)* {
                type Shadow<Many: Directions> = <Self as Container>::Of<<$T as Differentiable>::Shadow<Many>>;
                const FIXED_SHAPE: bool = <$T>::FIXED_SHAPE && <Self as Strided>::Layout::IS_FIXED;

                fn zero_shadow<Many: Directions>(&self) -> Self::Shadow<Many> {
                    container::zero_shadow::<Self, Many>(self)
                }

                fn compare_shape<Many: Directions>(&self, shadow: &Self::Shadow<Many>) -> Result<(), ShapeMismatch> {
                    container::compare_shape::<Self, Many>(self, shadow, $is_reversed)
                }

                fn visit<Many: Directions>(&self, shadow: &mut Self::Shadow<Many>, visitor: &mut impl Visitor) {
                    container::visit::<Self, Many>(self, shadow, visitor);
                }
            }

            impl<$($generics)*> Twinned for $Type where $T: Twinned<Twins: Element> + 'static, $($bounds)* {
                type Twins = Owning<Denses<$Kind, <$T as Twinned>::Twins>>;
                const IN_PLACE: bool = <$T>::IN_PLACE && <Self as Strided>::Layout::IS_FIXED;
                const IS_VIEW: bool = container::lends::<Self>();
                const HOLDS_SHARED: bool = <$T>::HOLDS_SHARED || container::lends::<Self>() && !<Self as Strided>::WRITES;
                const HOLDS_MUTABLE: bool = <$T>::HOLDS_MUTABLE || container::lends::<Self>() && <Self as Strided>::WRITES;

                #[inline(always)]
                fn adopt<M: Mode>(&self, store: &mut $crate::context::Store, deep: bool) -> Dense<$Kind, <$T as Twinned>::Twins, M> {
                    twin::adopt(self, store, deep)
                }

                fn over_shadow<M: Mode>(&self, store: &mut $crate::context::Store, shadow: &Self::Shadow<M::Directions>) -> Dense<$Kind, <$T as Twinned>::Twins, M> {
                    container::over_shadow(self, store, shadow)
                }

                fn pair<M: Mode>(&self, at: At<Dense<$Kind, <$T as Twinned>::Twins, M>>, shadow: &mut Self::Shadow<M::Directions>, runs: &mut Vec<$crate::boundary::Run>) {
                    container::pair(self, at, shadow, runs);
                }
            }

            impl<$($generics)*> Carries for $Type where $T: Twinned<Twins: Element> + 'static, $($bounds)* {
                type Owned = Denses<$Kind, <$T as Twinned>::Twins>;
            }
        };
    };
    (owned [$($generics:tt)*] $Type:ty where [$($bounds:tt)*]: $Kind:ty, reversed $is_reversed:literal) => {
        $crate::library::container::differentiable!([$($generics)*] $Type where [$($bounds)*]: $Kind, reversed $is_reversed, container::replace_floats);
        $crate::library::container::differentiable!(rebuilt [$($generics)*] $Type where [$($bounds)*]);
    };
    (rebuilt [$($generics:tt)*] $Type:ty where [$($bounds:tt)*]) => {

        impl<T: $crate::check::Rebuild + Clone + 'static, $($generics)*> $crate::check::Rebuild for $Type where $($bounds)* {
            fn rebuild(&self, floats: &mut $crate::check::Floats) -> Self {
                let mut copy = self.clone();
                $crate::library::container::Mutable::elements_mut(&mut copy).for_each(|element| *element = T::rebuild(element, floats));
                copy
            }
        }
    };
}

pub(super) use differentiable;

/// Whether `X` is a view of differentiated data.
pub(super) const fn lends<X: Strided<Element: Twinned<Twins: Element>>>() -> bool {
    X::Kind::IS_VIEW && !<DenseOf<X, crate::mode::Tangent<crate::directions::One>>>::INERT
}

pub(super) fn replace_floats<X: Mutable<Element: crate::shadow::Flat>>(value: &mut X, next: &mut impl FnMut() -> f64) {
    value.elements_mut().for_each(|element| crate::shadow::Flat::replace_floats(element, next));
}

#[cfg(any(feature = "nalgebra", feature = "ndarray"))]
pub(super) fn refuse_to_replace<X>(_: &mut X, _: &mut impl FnMut() -> f64) {
    panic!("floats behind a shared view cannot be overwritten");
}
