//! The loops that apply a rule to slices, and the table through which [`super::block`] finds them.

use fearless_simd::Simd;

use super::lanes::{Element, Lanes};
#[cfg(target_arch = "x86_64")]
use super::level;
use super::slices::Slices;
use crate::rules::shared::{self, Elementary};

/// A rule with `A` arguments and `P` partials. It is a type because a function cannot be passed on
/// while it is still generic.
trait Rule<const A: usize, const P: usize> {
    /// Whether the vector form relies on exact products. Emulating those is slower than the math
    /// library, so levels without FMA call that.
    #[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
    const NEEDS_FMA: bool;

    fn apply<E: Elementary>(arguments: [E; A]) -> (E, [E; P]);
}

macro_rules! kernels {
    ($(
        $name:ident($($argument:ident),*): <$arguments:literal, $partials:literal>,
        needs_fma: $needs_fma:literal;
    )*) => {
        /// The block kernels of one float type.
        pub struct Kernels<F> {
            $(pub(super) $name: fn(&mut Slices<F, $arguments, $partials>),)*
        }

        const fn all<F: Element>() -> Kernels<F> {
            Kernels {$(
                $name: {
                    struct This;
                    impl Rule<$arguments, $partials> for This {
                        const NEEDS_FMA: bool = $needs_fma;

                        #[inline(always)]
                        fn apply<E: Elementary>(
                            [$($argument),*]: [E; $arguments],
                        ) -> (E, [E; $partials]) {
                            shared::$name($($argument),*)
                        }
                    }
                    run::<F, This, $arguments, $partials>
                },
            )*}
        }
    };
}

kernels! {
    sin(x): <1, 1>, needs_fma: false;
    cos(x): <1, 1>, needs_fma: false;
    exp(x): <1, 1>, needs_fma: false;
    exp2(x): <1, 1>, needs_fma: false;
    exp_m1(x): <1, 1>, needs_fma: false;
    ln(x): <1, 1>, needs_fma: false;
    ln_1p(x): <1, 1>, needs_fma: false;
    log2(x): <1, 1>, needs_fma: false;
    log10(x): <1, 1>, needs_fma: true;
    sinh(x): <1, 1>, needs_fma: false;
    cosh(x): <1, 1>, needs_fma: false;
    tanh(x): <1, 1>, needs_fma: false;
    powf_base(x, y): <2, 1>, needs_fma: true;
    powf(x, y): <2, 2>, needs_fma: true;
}

impl Kernels<f64> {
    pub(crate) const ALL: Self = all();
}

impl Kernels<f32> {
    pub(crate) const ALL: Self = all();
}

/// Chooses the level.
fn run<F: Element, R: Rule<A, P>, const A: usize, const P: usize>(slices: &mut Slices<F, A, P>) {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = level::avx512() {
        return on_lanes::<_, F, R, A, P>(avx512, slices);
    } else if let Some(avx2) = level::avx2() {
        return on_lanes::<_, F, R, A, P>(avx2, slices);
    } else if const { !R::NEEDS_FMA }
        && let Some(sse2) = fearless_simd::Level::baseline().as_sse2()
    {
        return on_lanes::<_, F, R, A, P>(sse2, slices);
    }
    #[cfg(target_arch = "aarch64")]
    if let Some(neon) = fearless_simd::Level::baseline().as_neon() {
        return on_lanes::<_, F, R, A, P>(neon, slices);
    }
    on_scalars::<F, R, A, P>(slices);
}

#[inline(never)]
fn on_scalars<F: Element, R: Rule<A, P>, const A: usize, const P: usize>(slices: &mut Slices<F, A, P>) {
    for (i, value) in slices.value.iter_mut().enumerate() {
        let slopes;
        (*value, slopes) = R::apply(slices.arguments.map(|argument| argument[i]));
        for (partial, slope) in slices.partials.iter_mut().zip(slopes) {
            partial[i] = slope;
        }
    }
}

#[inline]
fn on_lanes<S: Simd, F: Element, R: Rule<A, P>, const A: usize, const P: usize>(simd: S, slices: &mut Slices<F, A, P>) {
    let len = Lanes::<S, F>::LEN;
    on_whole_lanes::<S, F, R, A, P>(simd, slices);
    if !slices.value.len().is_multiple_of(len) {
        slices.pad_rest(len, &|padded| on_whole_lanes::<S, F, R, A, P>(simd, padded));
    }
}

/// Leaves out the elements after the last whole [`Lanes`].
fn on_whole_lanes<S: Simd, F: Element, R: Rule<A, P>, const A: usize, const P: usize>(
    simd: S,
    slices: &mut Slices<F, A, P>,
) {
    simd.vectorize(
        #[inline(always)]
        move || {
            let len = Lanes::<S, F>::LEN;
            // Local slices of one known length stay in registers and need no bounds checks.
            let value = &mut *slices.value;
            let count = value.len();
            let arguments = slices.arguments.map(|argument| &argument[..count]);
            let partials = slices.partials.each_mut().map(|partial| &mut partial[..count]);
            let mut start = 0;
            while count - start >= len {
                let mut lanes = [Lanes::load(simd, &arguments[0][start..]); A];
                for i in 1..A {
                    lanes[i] = Lanes::load(simd, &arguments[i][start..]);
                }
                let (result, slopes) = R::apply(lanes);
                result.store(&mut value[start..]);
                for i in 0..P {
                    slopes[i].store(&mut partials[i][start..]);
                }
                start += len;
            }
        },
    );
}
