//! Arithmetic that keeps its rounding errors.

use fearless_simd::Simd;

use crate::simd::lanes::{Element, Lanes};

/// The unrounded sum of a float and a much smaller one.
#[derive(Clone, Copy)]
pub(super) struct Wide<S: Simd, F: Element> {
    pub high: Lanes<S, F>,
    pub low: Lanes<S, F>,
}

impl<S: Simd, F: Element> Wide<S, F> {
    /// `large + small`, exactly if `large` is a multiple of the spacing of floats at `small`.
    #[inline(always)]
    pub fn sum(large: Lanes<S, F>, small: Lanes<S, F>) -> Self {
        let high = large + small;
        let low = (large - high) + small;
        Self { high, low }
    }

    /// `a * b`, exactly. Needs FMA.
    #[inline(always)]
    pub fn product(a: Lanes<S, F>, b: Lanes<S, F>) -> Self {
        let high = a * b;
        let low = a.mul_add(b, -high);
        Self { high, low }
    }

    /// `self * factor`. Needs FMA.
    #[inline(always)]
    pub fn times(self, factor: Lanes<S, F>) -> Self {
        let Self { high, low } = Self::product(self.high, factor);
        let low = self.low.mul_add(factor, low);
        Self { high, low }
    }
}
