//! Finding the cells of a marked loop's variables.

use crate::boundary::Run;
use crate::context::{Context, Store};
use crate::mode::Mode;
use crate::shadow::Differentiable;
use crate::twin::{At, Family, Passive, Span, Twin, Twinned, lasting_cells, pair_all};

/// Where the derivatives of some values were at one moment, in the order of their floats.
#[derive(Default)]
pub(super) struct Cells(pub(super) Vec<Run>);

impl Cells {
    pub(super) fn read(&self, flat: &mut Vec<f64>) {
        flat.clear();
        self.0.iter().for_each(|run| run.read_cells(flat, false));
    }

    /// Reads, and leaves zeros.
    pub(super) fn take(&self, flat: &mut Vec<f64>) {
        flat.clear();
        self.0.iter().for_each(|run| run.read_cells(flat, true));
    }

    pub(super) fn write(&self, mut flat: &[f64]) {
        self.0.iter().for_each(|run| run.write_cells(&mut flat));
    }

    /// Adds to cells that the tasks of a parallel loop may share.
    pub(super) fn add<M: Mode>(&self, cx: &mut Context<M>, mut flat: &[f64]) {
        self.0.iter().for_each(|run| run.add_to_any_cells::<M::Directions>(&mut cx.store.deferred, &mut flat));
    }
}

/// The twin of a reference to a `P`.
#[diagnostic::on_unimplemented(
    message = "no derivative follows a `{P}` into this loop",
    label = "the loop uses this variable",
    note = "a loop that is run again cannot use a differentiated closure, iterator or `dyn` object from outside it"
)]
pub trait Follows<P: ?Sized, M: Mode>: Twin + Copy {
    /// Shadows of the elements. Cells are listed beside them, but they are never touched.
    type Scratch: Default + Send;

    /// Whether the cells hold no address, and so fit every value that the variable can have.
    const IS_FLAT: bool;

    /// Whether the value has no cells.
    fn is_passive(self) -> bool {
        true
    }

    /// New cells for `value`, with zero derivatives.
    fn adopt(_value: &P, _store: &mut Store) -> Self {
        Self::blank()
    }

    /// Makes the cells fit `value`, which has been overwritten.
    fn renew(self, _value: &P, _store: &mut Store) {}

    /// Appends the cells to `runs`.
    fn list(self, _value: &P, _scratch: &mut Self::Scratch, _runs: &mut Vec<Run>) {}

    /// Shows `read` each float that has a cell.
    fn each_float(_value: &P, _read: &mut impl FnMut(f64)) {}
}

#[diagnostic::do_not_recommend]
impl<P: ?Sized, M: Mode> Follows<P, M> for Passive {
    type Scratch = ();
    const IS_FLAT: bool = true;
}

#[diagnostic::do_not_recommend]
impl<T: Twinned<Twins: Family<In<M> = G>>, G: Twin, M: Mode> Follows<[T], M> for Span<G> {
    type Scratch = Vec<T::Shadow<M::Directions>>;
    const IS_FLAT: bool = G::FLAT;

    fn is_passive(self) -> bool {
        self.start().is_passive()
    }

    fn adopt(values: &[T], store: &mut Store) -> Self {
        lasting_cells::<T, M>(store, values)
    }

    fn renew(self, values: &[T], store: &mut Store) {
        if !G::FLAT && !G::INERT {
            values.iter().enumerate().for_each(|(k, value)| value.adopt::<M>(store, false).store(self.at(k)));
        }
    }

    fn list(self, values: &[T], scratch: &mut Self::Scratch, runs: &mut Vec<Run>) {
        if values.compare_shape::<M::Directions>(scratch).is_err() {
            *scratch = values.zero_shadow::<M::Directions>();
        }
        pair_all::<T, M>(values, self, scratch, runs);
    }

    #[inline(always)]
    fn each_float(values: &[T], read: &mut impl FnMut(f64)) {
        values.iter().for_each(|value| value.for_each_float(read));
    }
}

fn one<G: Twin>(at: At<G>) -> Span<G> {
    Span::new(at.cell(), 1, at.owner())
}

#[diagnostic::do_not_recommend]
impl<T: Twinned<Twins: Family<In<M> = G>>, G: Twin, M: Mode> Follows<T, M> for At<G> {
    type Scratch = Vec<T::Shadow<M::Directions>>;
    const IS_FLAT: bool = G::FLAT;

    fn is_passive(self) -> bool {
        At::is_passive(self)
    }

    fn adopt(value: &T, store: &mut Store) -> Self {
        lasting_cells::<T, M>(store, std::slice::from_ref(value)).start()
    }

    fn renew(self, value: &T, store: &mut Store) {
        Follows::<[T], M>::renew(one(self), std::slice::from_ref(value), store);
    }

    fn list(self, value: &T, scratch: &mut Self::Scratch, runs: &mut Vec<Run>) {
        Follows::<[T], M>::list(one(self), std::slice::from_ref(value), scratch, runs);
    }

    #[inline(always)]
    fn each_float(value: &T, read: &mut impl FnMut(f64)) {
        value.for_each_float(read);
    }
}
