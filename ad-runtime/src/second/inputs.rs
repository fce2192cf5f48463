//! Where `hessian_vector` meets its caller's direction and its two results.
//!
//! Invariants: the direction has been checked to have the value's shape, and the other shadows are
//! made from the value, so all list the same floats in the same order. Each is borrowed or owned by the
//! [`Input`] for as long as its [`Run`]s are kept, and no sweep runs while those are used.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use crate::boundary::{Bound, Run, tangent_input};
use crate::context::{Context, Store};
use crate::directions::{Directions, Lanes, One, Second};
use crate::mode::{Adjoint, Mode, Tangent};
use crate::scalar::Scalar;
use crate::schedule::{Chunks, Cost};
use crate::shadow::{Shadow, ShadowIn};
use crate::twin::{AddressOf, BarOf, Pointee, Span, Twin, TwinOf, Twinned, pair_all};

/// A differentiated parameter, from entry to return.
pub struct Input<'s, P: Pointee + ?Sized> {
    /// The address of its cells.
    pub address: AddressOf<P, Adjoint<Second>>,
    bound: Bound<P, Second>,
    /// Where the floats are of the shadow that has all three lanes, of the gradient and of the product.
    runs: [Vec<Run>; 3],
    /// That first shadow, which stays where it is.
    _lanes: Vec<ShadowIn<P, Second>>,
    results: PhantomData<&'s mut ()>,
}

/// Pairs the floats of `shadow` with those of `cells`.
fn runs_of<P: Pointee + ?Sized, M: Mode>(
    value: &P,
    cells: Span<TwinOf<P::Element, M>>,
    shadow: &mut ShadowIn<P, M::Directions>,
) -> Vec<Run> {
    let mut runs = Vec::new();
    pair_all::<_, M>(value.values(), cells, P::shadows_mut(P::lend(shadow)), &mut runs);
    runs.retain(|run| run.len > 0);
    runs
}

impl<'s, P: Pointee + ?Sized> Input<'s, P> {
    /// Gives the parameter cells that hold `direction`. `gradient` and `product` must be its zero shadows.
    #[track_caller]
    pub fn new(
        cx: &mut Context<Adjoint<Second>>,
        name: &str,
        value: &P,
        direction: &P::Lent<One>,
        [gradient, product]: [&'s mut Shadow<P>; 2],
    ) -> Self {
        let copies = &mut Context::default();
        let tangents = P::cells::<Tangent<One>>(&tangent_input::<P, One>(copies, name, value, direction));
        let mut lanes = vec![value.zero_shadow::<Second>()];
        let runs = [
            runs_of::<P, Tangent<Second>>(value, Span::blank(), &mut lanes[0]),
            runs_of::<P, Tangent<One>>(value, tangents, gradient),
            runs_of::<P, Tangent<One>>(value, Span::blank(), product),
        ];
        transpose::<true>(&runs[0], &runs[1], Second::TANGENT);
        let bound = Bound::<P, Second>::new(cx, name, value, P::lend(&mut lanes[0]), false);
        let address = P::address::<Adjoint<Second>>(P::cells::<Adjoint<Second>>(&bound.address));
        Self { address, bound, runs, _lanes: lanes, results: PhantomData }
    }

    /// Writes the gradient and the product.
    pub fn finish(self) {
        self.bound.finish();
        transpose::<false>(&self.runs[0], &self.runs[1], Second::ADJOINT);
        transpose::<false>(&self.runs[0], &self.runs[2], Second::CHANGE);
    }
}

/// Copies a `lane` of the shadow of `wide` to the shadow of `narrow`, or with `FILLS` from the cells of `narrow`.
fn transpose<const FILLS: bool>(wide: &[Run], narrow: &[Run], lane: usize) {
    let (mut narrow, mut done) = (narrow.iter().peekable(), 0);
    for run in wide {
        let (mut first, count) = (0, run.len / Second::COUNT);
        while first < count {
            let other = narrow.peek().expect("the shapes were compared");
            let (len, floats) = ((count - first).min(other.len - done), if FILLS { other.cells } else { other.shadow });
            let copy = if run.is_f32() { copy_lane::<f32, FILLS> } else { copy_lane::<f64, FILLS> };
            // SAFETY: by the invariants, each side has that many floats of this type from there on.
            unsafe { copy((run.shadow, first), (floats, done), len, lane) };
            (first, done) = (first + len, done + len);
            if done == other.len {
                (_, done) = (narrow.next(), 0);
            }
        }
    }
}

/// The floats that the chunks of one copy share out.
struct Floats<F>(*mut [F; Second::COUNT], *mut F);

// SAFETY: each chunk touches its own.
unsafe impl<F> Sync for Floats<F> {}

/// # Safety
///
/// Each side has `len` floats from its offset on, which nothing else writes meanwhile.
unsafe fn copy_lane<F: Scalar, const FILLS: bool>(
    wide: (*mut u8, usize),
    narrow: (*mut u8, usize),
    len: usize,
    lane: usize,
) {
    let floats =
        &Floats::<F>(wide.0.cast::<[F; 3]>().wrapping_add(wide.1), narrow.0.cast::<F>().wrapping_add(narrow.1));
    let copy = |part: std::ops::Range<usize>| {
        let &Floats(wide, narrow) = floats;
        // SAFETY: the caller's promise.
        part.for_each(|k| unsafe {
            if FILLS { (*wide.add(k))[lane] = *narrow.add(k) } else { *narrow.add(k) = (*wide.add(k))[lane] }
        });
    };
    let chunks = Chunks::new(len, Cost::Nanos(0.5));
    if chunks.count() > 1 { chunks.run(&|chunk| copy(chunks.range(chunk))) } else { copy(0..len) }
}

/// The shadow of `_value`, as an adjoint form takes it.
#[inline(always)]
pub fn lend<'s, P: Pointee + ?Sized>(_value: &P, shadow: &'s mut Shadow<P>) -> &'s mut P::Lent<One> {
    P::lend(shadow)
}

/// The same context, for the plane of tangents in an adjoint.
#[inline(always)]
pub fn of_tangents<D: Directions>(cx: &mut Context<Adjoint<D>>) -> &mut Context<Tangent<D>> {
    const { assert!(size_of::<Context<Tangent<D>>>() == size_of::<Store>()) };
    // SAFETY: a context of that size is its store and nothing else.
    unsafe { &mut *(&raw mut cx.store).cast() }
}

/// The adjoint of a float result: one, and it does not change.
#[inline(always)]
pub fn seed<R: Twinned>() -> BarOf<R, Adjoint<Second>>
where
    Shadow<R>: Scalar,
{
    let mut lanes = <[Shadow<R>; Second::COUNT]>::splat(<Shadow<R>>::ZERO);
    lanes[Second::ADJOINT] = <Shadow<R>>::one();
    assert!(R::IN_PLACE && size_of_val(&lanes) == size_of::<ShadowIn<R, Second>>());
    <TwinOf<R, Adjoint<Second>>>::peek(crate::twin::At::exclusive((&raw mut lanes).cast()))
}
