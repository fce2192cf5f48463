//! Choosing an instruction set at run time.

use std::sync::atomic::{AtomicU8, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use fearless_simd::Simd;
#[cfg(target_arch = "x86_64")]
use fearless_simd::x86::{Avx2, Avx512};

/// Runs `body` in a function that is compiled for [`Level::current`].
///
/// Only code that is inlined into that function gains, so mark `body` and all that it calls
/// `#[inline(always)]`. A build with debug assertions compiles `body` once, for the baseline.
///
/// ```
/// let (mut sums, terms) = ([1.0; 100], [2.0; 100]);
/// ad_runtime::simd::dispatch(
///     #[inline(always)]
///     || sums.iter_mut().zip(&terms).for_each(|(sum, term)| *sum += term),
/// );
/// assert_eq!(sums, [3.0; 100]);
/// ```
#[inline(always)]
pub fn dispatch<R>(body: impl FnOnce() -> R) -> R {
    dispatch_at_level(
        #[inline(always)]
        |_| body(),
    )
}

/// A [`Level`], with the proof that the machine has it.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "the variants are those of `Level`")]
pub enum Tier {
    Baseline,
    #[cfg(target_arch = "x86_64")]
    Avx2(Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(Avx512),
}

/// The same as [`dispatch`], and tells `body` the level, which in each of its copies is a constant.
#[inline(always)]
pub fn dispatch_at_level<R>(body: impl FnOnce(Tier) -> R) -> R {
    #[cfg(all(target_arch = "x86_64", not(debug_assertions)))]
    if let Some(avx512) = avx512() {
        return avx512.vectorize(
            #[inline(always)]
            move || body(Tier::Avx512(avx512)),
        );
    } else if let Some(avx2) = avx2() {
        return avx2.vectorize(
            #[inline(always)]
            move || body(Tier::Avx2(avx2)),
        );
    }
    on_baseline(
        #[inline(always)]
        move || body(Tier::Baseline),
    )
}

/// Its own frame, so that a recursive caller does not hold the buffers of a loop at every depth.
#[inline(never)]
fn on_baseline<R>(body: impl FnOnce() -> R) -> R {
    body()
}

/// An instruction set that loops are compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Level {
    /// What the compilation target guarantees: SSE2 on x86-64, NEON on AArch64.
    Baseline,
    /// AVX2 with FMA.
    Avx2,
    /// AVX-512, as of Ice Lake and Zen 4.
    Avx512,
}

impl Level {
    /// The levels that this machine has, lowest first, whatever the [`limit`].
    pub fn available() -> Vec<Level> {
        let levels = [Level::Baseline, Level::Avx2, Level::Avx512].into_iter();
        levels.filter(|&level| level <= Level::best()).collect()
    }

    /// The level in use: the machine's best, within any [`limit`].
    pub fn current() -> Level {
        let mut levels = [Level::Avx512, Level::Avx2].into_iter();
        let usable = levels.find(|&level| level <= Level::best() && level.is_allowed());
        usable.unwrap_or(Level::Baseline)
    }

    fn best() -> Level {
        #[cfg(target_arch = "x86_64")]
        if fearless_simd::Level::new().as_avx512().is_some() {
            return Level::Avx512;
        } else if fearless_simd::Level::new().as_avx2().is_some() {
            return Level::Avx2;
        }
        Level::Baseline
    }

    #[inline(always)]
    fn is_allowed(self) -> bool {
        // Relaxed is enough: handing work to another thread orders it after the limit was set.
        self as u8 <= HIGHEST_ALLOWED.load(Ordering::Relaxed)
    }
}

static HIGHEST_ALLOWED: AtomicU8 = AtomicU8::new(u8::MAX);

/// Keeps every thread at or below `level` until the result is dropped. This is meant for tests.
///
/// There is one limit at a time: a second call waits for the first to end, so calls must not nest.
/// Levels round differently, so a test that compares bits while others in its process set limits
/// must hold one too.
///
/// ```
/// use ad_runtime::simd::{self, Level};
///
/// for level in Level::available() {
///     let _limit = simd::limit(level);
///     assert_eq!(Level::current(), level);
/// }
/// ```
pub fn limit(level: Level) -> Limit {
    static TURN: Mutex<()> = Mutex::new(());
    // A holder that panicked has still lifted its limit.
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    HIGHEST_ALLOWED.store(level as u8, Ordering::Relaxed);
    Limit { _turn: turn }
}

/// A [`limit`] in force.
#[derive(Debug)]
#[must_use = "the limit ends when this is dropped"]
pub struct Limit {
    _turn: MutexGuard<'static, ()>,
}

impl Drop for Limit {
    fn drop(&mut self) {
        HIGHEST_ALLOWED.store(u8::MAX, Ordering::Relaxed);
    }
}

/// The proof that AVX-512 may be used.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(super) fn avx512() -> Option<Avx512> {
    let token = fearless_simd::Level::new().as_avx512();
    token.filter(|_| Level::Avx512.is_allowed())
}

/// The proof that AVX2 and FMA may be used.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(super) fn avx2() -> Option<Avx2> {
    let token = fearless_simd::Level::new().as_avx2();
    token.filter(|_| Level::Avx2.is_allowed())
}

/// Whether `mul_add` rounds once at this level. Elsewhere `fearless_simd` multiplies, then adds.
#[inline(always)]
pub(super) fn has_fma(simd: impl Simd) -> bool {
    let level = simd.level();
    cfg_select! {
        target_arch = "x86_64" => level.as_avx2().is_some(),
        _ => cfg!(target_arch = "aarch64") && !level.is_fallback(),
    }
}
