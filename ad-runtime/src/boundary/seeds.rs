//! Seeds that a joint adjoint puts in the cells of a `Vec` while it runs, before the loop that fills it.
//!
//! Invariant: the seed of an [`Announced`] is the form's, and unchanged until the sweep has returned.

use std::ops::Deref;

use crate::context::Context;
use crate::directions::Directions;
use crate::mode::Adjoint;
use crate::twin::{Span, Twin, TwinOf, Twinned, add_to, peek, take};

/// The seeds of the result's elements.
struct Announced<G: Twin>(Span<G>);

/// Leaves the seed of a result that is the `Vec` `V` where [`seed_elements`] finds it.
#[inline]
pub fn announce_seed<V: Deref<Target = [T]>, T: Twinned, D: Directions>(
    cx: &mut Context<Adjoint<D>>,
    seed: &[T::Shadow<D>],
) {
    assert!(T::IN_PLACE);
    let cells = Span::<TwinOf<T, Adjoint<D>>>::exclusive(seed.as_ptr().cast_mut().cast(), seed.len());
    cx.store.kept.push(Box::new(Announced(cells)));
}

/// Seeds the cells that the result will have. A seed of another length adds nothing to any shadow, and
/// the form refuses it afterwards.
#[inline]
pub fn seed_elements<G: Twin, M>(cx: &mut Context<M>, cells: Span<G>) {
    let &Announced::<G>(seeds) =
        cx.store.kept.iter().find_map(|kept| kept.downcast_ref()).expect("the form has announced the seed");
    if seeds.len() == cells.len() {
        (0..cells.len()).for_each(|k| add_to(cx, cells.at(k), peek(seeds.at(k))));
    }
}

/// Takes the seeds of a `Vec`'s elements from the cells that they had to those that they have now.
#[inline]
pub fn move_seeds<G: Twin, M>(cx: &mut Context<M>, old: Span<G>, new: Span<G>) {
    const { assert!(G::FLAT) };
    if old.start().cell() != new.start().cell() {
        (0..old.len().min(new.len())).for_each(|k| add_to(cx, new.at(k), take(old.at(k))));
    }
}

/// Panics if the cells of a `Vec` have moved since their seeds were put in them.
#[inline]
#[track_caller]
pub fn confirm_seeded<G: Twin>(seeded: Span<G>, now: Span<G>) {
    assert!(
        seeded.start().cell() == now.start().cell(),
        "rayon-ad misjudged what happens to a `Vec`, through a fault of its own: please report it"
    );
}
