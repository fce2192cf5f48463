//! Small things that generated code needs, most of them only to tell rustc a type.

use std::any::type_name;
use std::array::TryFromSliceError;
use std::cmp::Ordering;
use std::ops::RangeBounds;

pub use crossbeam_utils::CachePadded;
pub use rayon::iter::IndexedParallelIterator;

use crate::context::Witness;

/// Ends a derivative: the result is `value`, and counts as a constant.
///
/// Use it to hand a differentiated value to code that has no derivative, when that is what you mean.
/// It takes floats, shared references and whatever else can be cloned, and so never a `&mut`.
#[inline(always)]
pub fn detach<T: Clone>(value: T) -> T {
    value
}

/// Calls `body`. Only as an argument can a closure be marked `#[inline(always)]`.
#[inline(always)]
pub fn call<R>(body: impl FnOnce() -> R) -> R {
    body()
}

/// Compiles only if both have one type.
#[inline(always)]
pub fn same_type<T>(_: &T, _: &T) {}

/// Implemented by a function for itself alone.
#[diagnostic::on_unimplemented(
    message = "this function is named like one whose derivative is built in, but is not that one",
    note = "rename it, or call it by a path that ends in its module's name, as in `self::swap(..)`"
)]
pub trait SameAs<Known> {}

impl<F> SameAs<F> for F {}

/// Panics unless `called` is the function whose path the type `Annotated` has too. Forms are found by
/// name, and a plain function can hide an annotated one without hiding its forms.
#[inline(always)]
#[track_caller]
pub fn confirm_callee<Called, Annotated>(_called: &Called, _annotated: Option<&Annotated>) {
    let (called, annotated) = (type_name::<Called>(), type_name::<Annotated>());
    let is_same = called.strip_prefix(annotated).is_some_and(|rest| rest.is_empty() || rest.starts_with('<'));
    assert!(is_same, "`{called}` has no derivative, and hides `{annotated}`: annotate or rename it");
}

/// Compiles only if both name one function.
#[inline(always)]
pub fn same_function<F: SameAs<Known>, Known>(function: F, _: Known) -> F {
    function
}

/// The witness of `value`'s type.
#[inline(always)]
pub fn type_of<T>(_value: &T) -> Witness<T> {
    Witness::new()
}

/// For each function of `std::mem` that may be imported by name: tells rustc what it is used on.
pub mod confirm {
    /// For `swap`.
    pub fn swap<T>(_: &T, _: fn(&mut T, &mut T)) {}
    /// For `replace`.
    pub fn replace<T>(_: &T, _: fn(&mut T, T) -> T) {}
    /// For `take`.
    pub fn take<T>(_: &T, _: fn(&mut T) -> T) {}
}

/// A size or a step, which std requires to be positive.
#[inline(always)]
#[track_caller]
pub fn positive(size: usize) -> usize {
    assert!(size != 0, "a size or a step must not be zero");
    size
}

/// The start and the length of what `drain(range)` removes from `values`.
#[track_caller]
pub fn drained<T>(values: &[T], range: impl RangeBounds<usize>) -> (usize, usize) {
    let start = range.start_bound().cloned();
    let len = values[(start, range.end_bound().cloned())].len();
    (values.len() - values[(start, std::ops::Bound::Unbounded)].len(), len)
}

/// Gives a comparison the types of the elements being sorted.
pub fn order_for<T, F: Fn(&T, &T) -> Ordering>(_: &[(usize, &T)], order: F) -> F {
    order
}

/// Gives a key function the type of the elements being sorted.
pub fn key_for<T, K, F: Fn(&T) -> K>(_: &[(usize, &T)], key: F) -> F {
    key
}

/// The length of an array that is being built.
#[derive(Clone, Copy)]
pub struct Length<const K: usize>;

impl<const K: usize> Length<K> {
    /// Whatever rustc finds that it must be.
    pub fn inferred() -> Self {
        Self
    }

    /// That of `array`.
    pub fn of<T>(_array: &[T; K]) -> Self {
        Self
    }

    /// As a number.
    pub fn get(self) -> usize {
        K
    }

    /// Fails as `try_into` does unless there are that many `values`.
    pub fn check<T>(self, values: &[T]) -> Result<(), TryFromSliceError> {
        <&[T; K]>::try_from(values).map(drop)
    }

    /// The array of these `elements`.
    pub fn array<T>(self, elements: Vec<T>) -> [T; K] {
        elements.try_into().ok().expect("one element was made for each index")
    }
}

/// The items of an iterator that a differentiated function takes all at once.
#[track_caller]
pub fn finite<I: IntoIterator>(items: I) -> Vec<I::Item> {
    let items = items.into_iter();
    assert!(
        items.size_hint().0 < usize::MAX,
        "an endless iterator cannot be differentiated: name its parameter in `passive(..)`"
    );
    items.collect()
}

/// The `value` as a float of the type of `_other`.
#[inline(always)]
pub fn like<F: crate::scalar::Scalar>(_other: &F, value: f64) -> F {
    F::from_f64(value)
}
