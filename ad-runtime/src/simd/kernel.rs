//! Running straight-line arithmetic over the lanes of a block, a vector at a time.
//!
//! In the chain rule a zero beats an infinity or a NaN, but to test each product for that would take
//! half of a kernel's time. So a vector is first tried with plain products. If a NaN shows, nothing is
//! stored, and it runs again with *care*.
//!
//! Invariants, which the compiler's `schedule::kernel` upholds: each array has a float or a `bool` for every lane,
//! and may be written if the kernel does so. No lane reads what another writes. Lanes may add to one
//! float, but only through different arrays.
#![allow(unsafe_code)]
#![expect(clippy::not_unsafe_ptr_arg_deref, reason = "only generated kernels call these, with their own arrays")]

use std::hint::cold_path;

use super::Tier;
use super::lanes::Element;
use super::vector::{Pack, Vector};
use crate::scalar::Scalar;

/// The body of a loop, with `U` floats that are the same in every lane, `A` arrays and `S` sums.
pub trait Kernel<const U: usize, const A: usize, const S: usize> {
    /// Whether [`Self::head`] does anything.
    const HAS_HEAD: bool = false;

    /// Runs the divisions and roots of one vector, and puts their results among the uniforms for its step.
    #[inline(always)]
    fn head<V: Vector>(_: Group<V>, uniforms: [V; U], _: [*mut V::Float; A]) -> [V; U] {
        uniforms
    }

    /// Runs the lanes of one vector and gives the new sums, unless it has [doubts](Group::doubts).
    fn step<V: Vector>(at: Group<V>, uniforms: [V; U], arrays: [*mut V::Float; A], sums: [V; S]) -> Option<[V; S]>;
}

/// The lanes that a vector holds: as many as it can, except at the end of the block.
#[derive(Clone, Copy)]
pub struct Group<V> {
    /// `-0.0`, the sum of nothing.
    pub zero: V,
    first: usize,
    /// How many lanes there are, if they are to be run with care. A hasty vector is a whole one.
    careful: Option<usize>,
}

impl<V: Vector> Group<V> {
    /// These lanes of an array.
    #[inline(always)]
    pub fn load(self, array: *mut V::Float) -> V {
        // SAFETY: by the invariants.
        unsafe { self.zero.load(array.add(self.first), self.careful) }
    }

    /// Overwrites these lanes of an array.
    #[inline(always)]
    pub fn store(self, array: *mut V::Float, value: V) {
        // SAFETY: by the invariants.
        unsafe { value.store(array.add(self.first), self.careful) }
    }

    /// Asks for later lanes of a column, which in a long run comes from main memory.
    #[inline(always)]
    pub fn look_ahead(self, column: *mut V::Float) {
        const BYTES: usize = 4096;
        crate::loops::prefetch_line(column.wrapping_add(self.first).addr().wrapping_add(BYTES));
    }

    /// The same truth in every lane.
    #[inline(always)]
    pub fn everywhere(self, truth: bool) -> V::Mask {
        self.zero.mask(if truth { (1 << V::LEN) - 1 } else { 0 })
    }

    /// These lanes of an array of `bool`s.
    #[inline(always)]
    pub fn load_truths(self, array: *mut V::Float) -> V::Mask {
        /// Moves the lowest bit of each byte into the highest byte.
        const PACK: u64 = 0x0102_0408_1020_4080;
        let mut bytes = [[0; 8]; 2];
        // SAFETY: by the invariants, and no vector has more than 16 lanes.
        unsafe { self.copy_bytes(array.cast::<u8>().add(self.first), bytes.as_mut_ptr().cast()) };
        let bits = |bytes| u64::from_le_bytes(bytes).wrapping_mul(PACK) >> 56;
        self.zero.mask(bits(bytes[0]) | bits(bytes[1]) << 8)
    }

    /// Overwrites these lanes of an array of `bool`s.
    #[inline(always)]
    pub fn store_truths(self, array: *mut V::Float, truths: V::Mask) {
        /// Gives each of seven bits a byte of its own. An eighth would carry into the first one's neighbour.
        const SPREAD: u64 = 0x0002_0408_1020_4081;
        let spread = |bits: u64| {
            ((bits & 0x7f).wrapping_mul(SPREAD) & 0x0101_0101_0101_0101 | (bits & 0x80) << 49).to_le_bytes()
        };
        let bytes = [spread(V::bits(truths)), spread(V::bits(truths) >> 8)];
        // SAFETY: as above.
        unsafe { self.copy_bytes(bytes.as_ptr().cast(), array.cast::<u8>().add(self.first)) };
    }

    /// # Safety
    /// Both must have a byte for each of these lanes.
    #[inline(always)]
    unsafe fn copy_bytes(self, from: *const u8, to: *mut u8) {
        // SAFETY: the caller's.
        unsafe {
            match self.careful {
                None => to.copy_from_nonoverlapping(from, V::LEN),
                Some(len) => (0..V::LEN).filter(|&lane| lane < len).for_each(|lane| *to.add(lane) = *from.add(lane)),
            }
        }
    }

    /// One link of the chain rule.
    #[inline(always)]
    pub fn chain(self, derivative: V, partial: V) -> V {
        let product = derivative * partial;
        if self.careful.is_some() { V::select(counts(derivative, partial), product, self.zero) } else { product }
    }

    /// `sum` plus such a link.
    #[inline(always)]
    pub fn chain_add(self, derivative: V, partial: V, sum: V) -> V {
        let total = derivative.quick_mul_add(partial, sum);
        if self.careful.is_some() { V::select(counts(derivative, partial), total, sum) } else { total }
    }

    /// Whether the lanes must run again with care. Every link has gone into one of `a` and `b`.
    #[inline(always)]
    pub fn doubts(self, a: V, b: V) -> bool {
        self.careful.is_none() && a.has_nan(b)
    }
}

#[inline(always)]
fn counts<V: Vector>(derivative: V, partial: V) -> V::Mask {
    let zero = partial.constant(0.0);
    derivative.ne(zero) & partial.ne(zero)
}

/// Runs a kernel on `len` lanes, and returns its sums. Their order depends on `len` and the level alone.
#[inline(always)]
pub fn run<K: Kernel<U, A, S>, F: Scalar, const U: usize, const A: usize, const S: usize>(
    _: K,
    tier: Tier,
    len: usize,
    uniforms: [F; U],
    arrays: [*mut F; A],
) -> [F; S] {
    if const { cfg!(debug_assertions) } {
        on_vectors::<K, F, F, U, A, S>(F::ZERO, len, uniforms, arrays)
    } else if const { size_of::<F>() == size_of::<f64>() } {
        at_tier::<K, f64, F, U, A, S>(tier, len, uniforms, arrays)
    } else {
        at_tier::<K, f32, F, U, A, S>(tier, len, uniforms, arrays)
    }
}

/// `E` is `F` under its own name.
#[inline(always)]
fn at_tier<K: Kernel<U, A, S>, E: Element, F: Scalar, const U: usize, const A: usize, const S: usize>(
    tier: Tier,
    len: usize,
    uniforms: [F; U],
    arrays: [*mut F; A],
) -> [F; S] {
    match tier {
        #[cfg(target_arch = "x86_64")]
        Tier::Avx512(simd) => on_vectors::<K, _, F, U, A, S>(Pack::<_, E>::zero(simd), len, uniforms, arrays),
        #[cfg(target_arch = "x86_64")]
        Tier::Avx2(simd) => on_vectors::<K, _, F, U, A, S>(Pack::<_, E>::zero(simd), len, uniforms, arrays),
        #[cfg(target_arch = "aarch64")]
        Tier::Baseline if let Some(simd) = fearless_simd::Level::baseline().as_neon() => {
            on_vectors::<K, _, F, U, A, S>(Pack::<_, E>::zero(simd), len, uniforms, arrays)
        }
        Tier::Baseline => on_vectors::<K, E, F, U, A, S>(E::ZERO, len, uniforms, arrays),
    }
}

/// The array of `$element` for each `$index`. A closure could be left out of line, where it would lose
/// the caller's instruction set.
macro_rules! each {
    ($blank:expr; $len:expr, $index:ident => $element:expr) => {{
        let (mut array, mut $index) = ([$blank; $len], 0);
        while $index < $len {
            array[$index] = $element;
            $index += 1;
        }
        array
    }};
}

#[inline(always)]
fn on_vectors<K: Kernel<U, A, S>, V: Vector, F: Scalar, const U: usize, const A: usize, const S: usize>(
    like: V,
    len: usize,
    uniforms: [F; U],
    arrays: [*mut F; A],
) -> [F; S] {
    let zero = like.constant(-0.0);
    let uniforms = each!(zero; U, k => like.constant(uniforms[k].into_f64()));
    let arrays = each!(std::ptr::null_mut(); A, k => arrays[k].cast());
    let (mut sums, mut first) = ([zero; S], 0);
    let whole = if const { V::LEN > 1 } { len - len % V::LEN } else { 0 };
    // A step that waited for the divider would fill the processor's queues. So where there are registers enough,
    // each head runs two vectors before its step.
    let (mut next, mut started) = (0, [uniforms; 2]);
    while first < whole {
        let mut own = uniforms;
        if const { K::HAS_HEAD && size_of::<V>() >= 64 } {
            let latest = if next < whole {
                K::head(Group { zero, first: next, careful: None }, uniforms, arrays)
            } else {
                uniforms
            };
            (own, started, next) = (started[0], [started[1], latest], next + V::LEN);
            if next <= 2 * V::LEN {
                continue;
            }
        } else if const { K::HAS_HEAD } {
            own = K::head(Group { zero, first, careful: None }, uniforms, arrays);
        }
        let Some(more) = K::step(Group { zero, first, careful: None }, own, arrays, sums) else {
            cold_path();
            break;
        };
        (sums, first) = (more, first + V::LEN);
    }
    // Where there is one NaN there may be more, so the rest of the block is run with care.
    while first < len {
        let lanes = V::LEN.min(len - first);
        let group = Group { zero, first, careful: Some(lanes) };
        if let Some(more) = K::step(group, K::head(group, uniforms, arrays), arrays, sums) {
            sums = each!(zero; S, k => V::select(like.mask((1 << lanes) - 1), more[k], sums[k]));
        }
        first += V::LEN;
    }
    each!(F::ZERO; S, k => F::from_f64(sums[k].total().into_f64()))
}
