//! The `watch` option: a panic that names the line where a derivative stops being finite.
//!
//! The compiler passes the operands and the result of each operation through [`through`] or
//! [`through_all`]. A tangent is looked at on its way through, and an adjoint on its way back.

use std::marker::PhantomData;

use crate::context::{Context, Erased, Pullback};
use crate::custom::later;
use crate::directions::is_second;
use crate::mode::Mode;
use crate::twin::{Inspection, Slot, Twin};

// The macro reads this variable. Naming it here makes cargo build everything again when it changes.
const _: Option<&str> = option_env!("RAYON_AD_WATCH");

/// An operand or the result of an operation.
#[derive(Clone, Copy)]
pub struct Site {
    /// The file, the line and the column of the operation.
    pub position: &'static str,
    /// Whether it is the result.
    pub is_result: bool,
}

impl Site {
    fn require_finite<M: Mode>(self, found: Option<f64>) {
        let Some(float) = found.filter(|_| !is_second::<M::Directions>()) else { return };
        let (kind, position) = (if M::TANGENT { "a tangent" } else { "an adjoint" }, self.position);
        let state = if float.is_nan() { "NaN" } else { "infinite" };
        if self.is_result == M::TANGENT {
            panic!("{kind} became {state} at {position}");
        }
        panic!("{kind} was already {state} at {position}: it came from a seed, or from code that is not watched");
    }
}

/// Shows `look` the twin in a cell.
fn in_cell<G: Twin, R>(twin: G, look: impl FnOnce(&Slot<G>) -> R) -> (G, R) {
    let slot = Slot::default();
    twin.store(slot.at());
    let seen = look(&slot);
    (G::load(slot.at()), seen)
}

fn tangent_through<M: Mode, G: Twin>(twin: G, site: Site, is_deep: bool) -> G {
    if !M::TANGENT {
        return twin;
    }
    let (twin, found) = in_cell(twin, |slot| Inspection::scanning(slot.at(), is_deep).found);
    site.require_finite::<M>(found);
    twin
}

/// Watches the floats that a value holds inline.
pub fn through<M: Mode, G: Twin>(_: &mut Context<M>, twin: G, site: Site) -> (G, Watched<G>) {
    (tangent_through::<M, G>(twin, site, false), Watched(site, PhantomData))
}

/// The reverse of [`through`].
pub struct Watched<G>(Site, PhantomData<fn(G)>);

impl<G> Clone for Watched<G> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<G> Copy for Watched<G> {}

impl<M: Mode, G: Twin> Pullback<M, G::Bar> for Watched<G> {
    type Adjoints = (G::Bar,);

    fn pull(self, cx: &mut Context<M>, bar: G::Bar) -> (G::Bar,) {
        let slot = Slot::<G>::default();
        G::add(&mut cx.store.deferred, slot.at(), bar);
        self.0.require_finite::<M>(Inspection::scanning(slot.at(), false).found);
        (bar,)
    }
}

/// The reverse of [`through_all`].
type WatchedAll<M, G> = Erased<M, <G as Twin>::Bar, (<G as Twin>::Bar,)>;

/// Watches all the floats of a call's operand, whose adjoints the callee may add to unwatched.
pub fn through_all<M: Mode, G: Twin>(cx: &mut Context<M>, twin: G, site: Site) -> (G, WatchedAll<M, G>) {
    let (twin, inline) = through(cx, twin, site);
    if M::TANGENT {
        return (twin, |_, bar| (bar,));
    }
    let (twin, noted) = in_cell(twin, |slot| Inspection::noting(slot.at()));
    let reverse = later(cx, move |cx, bar| {
        site.require_finite::<M>(noted.scan_noted());
        inline.pull(cx, bar)
    });
    (twin, reverse)
}

/// Watches all the tangents of what a call has returned or changed.
pub fn after_call<M: Mode, G: Twin>(_: &mut Context<M>, twin: G, site: Site) -> (G, Watched<G>) {
    (tangent_through::<M, G>(twin, site, true), Watched(site, PhantomData))
}
