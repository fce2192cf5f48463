//! The operands of a `Zip`, cut into slices that line up, so that its loop is one over slices.
//!
//! Invariants: ndarray has checked that each view has the shape of the first or broadcasts to it, and
//! a mutable one has that very shape; so its slices cover each of its elements once.
#![allow(unsafe_code)]

use std::slice;

use ndarray::{ArrayView, ArrayViewMut};

use super::for_ndarray::Rank;
use super::layout::{Layout, MOST_AXES, Strides};
use super::twin::Strided;

/// The longest slice, so that a long line is shared among the threads too.
const LONGEST: usize = 2048;

/// How every operand is cut.
#[derive(Clone, Copy)]
pub struct Cut {
    /// The lengths of the axes that count the lines.
    lines: Strides<MOST_AXES>,
    /// The length of a line, or `None` if each operand is one whole line.
    line: Option<usize>,
}

/// The layout of an operand, as [`Cut::of`] takes it.
pub fn any_layout(view: &impl Strided) -> Strides<MOST_AXES> {
    let layout = view.layout();
    Strides::new((0..MOST_AXES).map(|axis| (layout.dim(axis), layout.stride(axis))))
}

impl Cut {
    /// The longest lines along which every operand is contiguous.
    pub fn of(layouts: &[Strides<MOST_AXES>]) -> Self {
        let (first, axes) = (layouts[0], 0..MOST_AXES);
        let is_alike = |other: &Strides<MOST_AXES>| axes.clone().all(|axis| other.stride(axis) == first.stride(axis));
        let has_no_gaps =
            first.extent() == first.count() && axes.clone().all(|axis| first.dim(axis) == 1 || first.stride(axis) != 0);
        if has_no_gaps && layouts.iter().all(is_alike) {
            return Self { lines: first, line: None };
        }
        let along = axes.clone().find(|&axis| layouts.iter().all(|layout| layout.stride(axis) == 1));
        let lines = Strides::new(axes.map(|axis| (if Some(axis) == along { 1 } else { first.dim(axis) }, 0)));
        Self { lines, line: Some(along.map_or(1, |axis| first.dim(axis))) }
    }

    /// What `make` gives for the offset and the length of each slice.
    fn each<S>(self, layout: impl Layout, make: impl Fn(usize, usize) -> S) -> Vec<S> {
        let mut slices = Vec::new();
        let mut cut = |start: usize, len: usize| {
            slices.extend((0..len).step_by(LONGEST).map(|done| make(start + done, LONGEST.min(len - done))))
        };
        match self.line {
            None => cut(0, self.lines.count()),
            Some(len) => self.lines.each(|index| cut(layout.offset(index), len)),
        }
        slices
    }
}

/// A view that a `Zip` takes the elements of.
pub trait Sliced {
    /// A slice of it.
    type Slice;

    /// Its slices.
    fn slices(self, cut: Cut) -> Vec<Self::Slice>;
}

impl<'v, T, D: Rank> Sliced for ArrayView<'v, T, D> {
    type Slice = &'v [T];

    fn slices(self, cut: Cut) -> Vec<&'v [T]> {
        // SAFETY: by the invariants, these are elements of the view.
        cut.each(self.layout(), |offset, len| unsafe { slice::from_raw_parts(self.lowest().add(offset), len) })
    }
}

impl<'v, T, D: Rank> Sliced for ArrayViewMut<'v, T, D> {
    type Slice = &'v mut [T];

    fn slices(mut self, cut: Cut) -> Vec<&'v mut [T]> {
        let (layout, origin) = (self.layout(), self.as_mut_ptr());
        // SAFETY: by the invariants, these are elements of the view, which is used up, and no two slices share one.
        cut.each(layout, |offset, len| unsafe {
            slice::from_raw_parts_mut(origin.sub(layout.first()).add(offset), len)
        })
    }
}
