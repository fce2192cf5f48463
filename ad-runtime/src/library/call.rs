//! A call whose value the library computes, and whose derivative a rule gives.

use std::any::Any;
use std::marker::PhantomData;

use super::layout::{Layout, MOST_AXES};
use super::link::{Link, Side};
use super::operand::{Floats, Handle, Keeper, Kept, Known, Numbers};
use super::rules::{Reading, Rule, Target};
use super::second;
use super::twin::check_extent;
use crate::context::{Context, Deferred, Pooled, Pullback, Store};
use crate::directions::{Lanes, is_second};
use crate::mode::Mode;
use crate::scalar::Scalar;
use crate::twin::{At, Family, In, Real, Slot, Span, Total, Twin, TwinOf, Twinned};

/// Fewer floats than this are summed in registers, if their number is a constant.
const MANY_FLOATS: usize = 32;
/// From this many floats on, a task adds to a shared array's mirror as a whole.
const FEWEST_TOGETHER: usize = 4;

/// The gate of a call with the rule `R`.
pub struct Computed<R>(PhantomData<R>);

impl<R> Default for Computed<R> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn default() -> Self {
        Self(PhantomData)
    }
}

/// An argument of a method.
pub trait Argument {
    /// The twins that it comes with.
    type Twins: Family;
}

#[diagnostic::do_not_recommend]
impl<T: Twinned> Argument for T {
    type Twins = T::Twins;
}

type Given<X, M> = In<<X as Argument>::Twins, M>;

/// What a rule can give: numbers that it owns, perhaps in an `Option` or a `Result`.
#[diagnostic::on_unimplemented(
    message = "no derivative follows this operation to a `{Self}`",
    note = "write it with `map`, `Zip` or a loop"
)]
pub trait Outcome<F: Scalar>: Twinned {
    /// The numbers.
    type Numbers: Numbers<F>;

    /// The numbers, if there are any.
    fn numbers(&self) -> Option<&Self::Numbers>;
}

macro_rules! outcome {
    ($([$($generics:tt)*] $Type:ty $(where [$($bounds:tt)*])?),*) => {$(
        impl<F: $crate::scalar::Scalar, $($generics)*> $crate::library::call::Outcome<F> for $Type
        where
            Self: $crate::twin::Twinned + $crate::library::operand::Numbers<F>,
            $($($bounds)*)?
        {
            type Numbers = Self;

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn numbers(&self) -> Option<&Self> {
                Some(self)
            }
        }
    )*};
}

pub(super) use outcome;

outcome!([] F, [] (), [X] Vec<X>, [X, const N: usize] [X; N]);

macro_rules! optional {
    ($([$($generics:tt)*] $Type:ty),*) => {$(
        impl<F: Scalar, X: Outcome<F>, $($generics)*> Outcome<F> for $Type {
            type Numbers = X::Numbers;

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn numbers(&self) -> Option<&X::Numbers> {
                self.iter().next()?.numbers()
            }
        }
    )*};
}

optional!([] Option<X>, [E] Result<X, E>);

/// An operand or the result: what the rule knows of it, and the way to its cells. `G` is its twin.
pub struct Operand<X, H, G>(X, H, PhantomData<fn(G)>);

impl<X: Copy, H: Copy, G> Clone for Operand<X, H, G> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<X: Copy, H: Copy, G> Copy for Operand<X, H, G> {}

type KeptOf<Reads, X, F, M> =
    Kept<<X as Numbers<F>>::Layout, <Reads as Reading>::Of<F, <X as Numbers<F>>::Values>, <M as Mode>::Directions>;
pub(super) type Input<R, X, G, F, M> = Operand<KeptOf<<R as Rule>::Inputs, X, F, M>, <G as Floats<F, M>>::Handle, G>;
pub(super) type Output<R, V, F, M> = Operand<
    Option<KeptOf<<R as Rule>::Output, <V as Outcome<F>>::Numbers, F, M>>,
    <TwinOf<V, M> as Floats<F, M>>::Handle,
    TwinOf<V, M>,
>;

/// A call that the library has yet to make.
pub struct Started<R, F, Inputs, Twins> {
    inputs: Inputs,
    twins: Twins,
    copies: Vec<Pooled<F>>,
    rule: PhantomData<R>,
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn keep<Reads: Reading, X: Numbers<F> + ?Sized, F: Scalar, M: Mode>(
    value: &X,
    is_read: bool,
    store: &mut Store,
    own: &mut Vec<Pooled<F>>,
) -> KeptOf<Reads, X, F, M> {
    let keeper = is_read.then(|| Keeper::new::<M>(store, own));
    Kept::new(value.cell_layout(), Reads::read(|| value.values(keeper)))
}

impl<R: Rule> Computed<R> {
    /// Tells rustc the twins of a method's arguments.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn tie<A, B: Argument, C: Argument, G, M: Mode>(
        self,
        _: (&A, &B, &C),
        _: &Context<M>,
        _: &(G, Given<B, M>, Given<C, M>),
    ) -> Self {
        self
    }

    /// Runs before the library's function, which may consume or change the operands.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[expect(clippy::type_complexity, reason = "it is one input for each operand")]
    pub fn start<
        F: Scalar,
        A: Numbers<F>,
        B: Numbers<F>,
        C: Numbers<F>,
        G: Floats<F, M>,
        K: Floats<F, M>,
        H: Floats<F, M>,
        M: Mode,
    >(
        self,
        operands: (&A, &B, &C),
        cx: &mut Context<M>,
        twins: (G, K, H),
    ) -> Started<R, F, (Input<R, A, G, F, M>, Input<R, B, K, F, M>, Input<R, C, H, F, M>), (G, K, H)> {
        let (handles, mut copies) = ((twins.0.handle(), twins.1.handle(), twins.2.handle()), Vec::new());
        let active = [handles.0.is_active(), handles.1.is_active(), handles.2.is_active()];
        macro_rules! input {
            ($k:tt) => {{
                let is_read = (0..3).any(|other| active[other] && (other != $k || R::Inputs::READS_OWN));
                handles.$k.elsewhere().map(|cells| check_extent(cells, operands.$k.cell_layout()));
                Operand(
                    keep::<R::Inputs, _, F, M>(operands.$k, is_read, &mut cx.store, &mut copies),
                    handles.$k,
                    PhantomData,
                )
            }};
        }
        Started { inputs: (input!(0), input!(1), input!(2)), twins, copies, rule: PhantomData }
    }
}

/// Whether the cells of the first operand could be the result's too.
#[cfg_attr(not(debug_assertions), inline(always))]
fn can_hand_on<R: Rule, F: Scalar, M: Mode>(first: impl Layout, cells: impl Handle<F, M>, result: impl Layout) -> bool {
    R::IS_ELEMENTWISE
        && cells.elsewhere().is_some_and(|cells| cells.start().is_exclusive() && cells.len() == result.extent())
        && (0..MOST_AXES).all(|axis| (first.dim(axis), first.stride(axis)) == (result.dim(axis), result.stride(axis)))
}

/// The cells of a twin: elsewhere, or else in `slot`.
#[cfg_attr(not(debug_assertions), inline(always))]
fn cells_of<G: Floats<F, M>, F: Scalar, M: Mode>(handle: G::Handle, slot: &Slot<G>) -> Span<Real<F, M>> {
    handle.elsewhere().unwrap_or_else(|| G::floats(slot.at()))
}

impl<R: Rule, F: Scalar, A: Known<F>, B: Known<F>, C: Known<F>, HA, HB, HC, G: Twin, K: Twin, H: Twin>
    Started<R, F, (Operand<A, HA, G>, Operand<B, HB, K>, Operand<C, HC, H>), (G, K, H)>
{
    /// Takes what the library's function returned.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[expect(clippy::type_complexity, reason = "it is one input for each operand")]
    pub fn finish<V: Outcome<F, Twins: Family<In<M>: Floats<F, M>>>, M: Mode>(
        mut self,
        value: V,
        cx: &mut Context<M>,
    ) -> (V, TwinOf<V, M>, Reverse<R, F, (Operand<A, HA, G>, Operand<B, HB, K>, Operand<C, HC, H>), Output<R, V, F, M>>)
    where
        G: Floats<F, M, Handle = HA>,
        K: Floats<F, M, Handle = HB>,
        H: Floats<F, M, Handle = HC>,
        HA: Handle<F, M>,
        HB: Handle<F, M>,
        HC: Handle<F, M>,
    {
        let mut result =
            value.numbers().map(|numbers| keep::<R::Output, _, F, M>(numbers, true, &mut cx.store, &mut self.copies));
        // An array that was given up hands its cells on, as the library does its memory.
        let mut first = Some(self.twins.0);
        let handed_on = (&mut first as &mut dyn Any)
            .downcast_mut::<Option<TwinOf<V, M>>>()
            .filter(|_| result.is_some_and(|result| can_hand_on::<R, F, M>(self.inputs.0.0, self.inputs.0.1, result)));
        let mut twin = handed_on.and_then(Option::take).unwrap_or_else(|| value.adopt::<M>(&mut cx.store, false));
        let ((mut a, mut b, mut c), handle) = (self.inputs, twin.handle());
        if let (true, Some(result)) = (M::CARRIES, &mut result) {
            let slots = (Slot::default(), Slot::default(), Slot::default(), Slot::default());
            first.into_iter().for_each(|first| first.store(slots.0.at()));
            self.twins.1.store(slots.1.at());
            self.twins.2.store(slots.2.at());
            twin.store(slots.3.at());
            let cells =
                [cells_of(a.1, &slots.0), cells_of(b.1, &slots.1), cells_of(c.1, &slots.2), cells_of(handle, &slots.3)];
            if const { is_second::<M::Directions>() } {
                second::forward::<R, F, M>(&mut cx.store, cells, (&mut a.0, &mut b.0, &mut c.0), result);
            } else {
                chain::<R, F, M>(&mut cx.store.deferred, cells, (a.0, b.0, c.0), *result);
            }
            twin = Twin::load(slots.3.at());
        }
        (value, twin, Reverse((a, b, c), Operand(result, handle, PhantomData), PhantomData))
    }
}

/// The reverse of a call.
pub struct Reverse<R, F, Inputs, Output>(Inputs, Output, PhantomData<fn(R, F)>);

impl<R, F, Inputs: Copy, Output: Copy> Clone for Reverse<R, F, Inputs, Output> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<R, F, Inputs: Copy, Output: Copy> Copy for Reverse<R, F, Inputs, Output> {}

impl<R: Rule, F: Scalar, M: Mode, A: Known<F>, B: Known<F>, C: Known<F>, O: Known<F>, HA, HB, HC, HO, G, K, H, T, Seed>
    Pullback<M, Seed>
    for Reverse<R, F, (Operand<A, HA, G>, Operand<B, HB, K>, Operand<C, HC, H>), Operand<Option<O>, HO, T>>
where
    G: Floats<F, M, Handle = HA>,
    K: Floats<F, M, Handle = HB>,
    H: Floats<F, M, Handle = HC>,
    T: Floats<F, M, Handle = HO, Bar = Seed>,
    HA: Handle<F, M>,
    HB: Handle<F, M>,
    HC: Handle<F, M>,
    HO: Handle<F, M>,
{
    type Adjoints = (G::Bar, K::Bar, H::Bar);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn pull(self, cx: &mut Context<M>, seed: Seed) -> Self::Adjoints {
        let Self((a, b, c), Operand(Some(result), output, _), _) = self else { return Total::zero() };
        let slots = (Slot::<G>::default(), Slot::<K>::default(), Slot::<H>::default(), Slot::<T>::default());
        T::add(&mut cx.store.deferred, slots.3.at(), seed);
        let cells =
            [cells_of(a.1, &slots.0), cells_of(b.1, &slots.1), cells_of(c.1, &slots.2), cells_of(output, &slots.3)];
        // Of many distances or products, often only the least or the largest counts.
        if const { O::IS_FIXED && O::RANK == 0 && !A::IS_FIXED && matches!(R::TARGET, Target::Result) }
            && is_nothing(cells[3])
        {
            return Total::zero();
        }
        if const { is_second::<M::Directions>() && (R::Inputs::READS_ANY || R::Output::READS_ANY) } {
            second::reverse::<R, F, M>(&mut cx.store.deferred, cells, (a.0, b.0, c.0), result);
        } else {
            chain::<R, F, M>(&mut cx.store.deferred, cells, (a.0, b.0, c.0), result);
        }
        (G::peek(slots.0.at()), K::peek(slots.1.at()), H::peek(slots.2.at()))
    }
}

/// Whether these are the cell of one float, whose adjoint is zero.
#[cfg_attr(not(debug_assertions), inline(always))]
fn is_nothing<F: Scalar, M: Mode>(cells: Span<Real<F, M>>) -> bool {
    cells.len() == 1 && Real::peek(cells.start()).0.lanes().iter().all(|&lane| lane == F::ZERO)
}

/// Applies the rule, or its transpose. The last `cells` are the result's.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn chain<R: Rule, F: Scalar, M: Mode>(
    deferred: &mut Deferred,
    cells: [Span<Real<F, M>>; 4],
    operands: (impl Known<F>, impl Known<F>, impl Known<F>),
    result: impl Known<F>,
) {
    let (first, own) = (operands.0, Side::of(cells[0]));
    assert!(
        matches!(R::TARGET, Target::Result) || cells[0].start().is_exclusive(),
        "a differentiated value was stored in a passive array"
    );
    match R::TARGET {
        Target::Result => links::<R, F, M>(deferred, cells, operands, (Side::of(cells[3]), result)),
        Target::EachElement => links::<R, F, M>(deferred, cells, operands, (own, first)),
        Target::Receiver => Side::<F, M>::scratch(first.count(), |new| {
            let packed = first.packed();
            if !M::TANGENT {
                first.each(|index| {
                    new.set(packed.offset(index), own.get(first.offset(index)));
                    own.set(first.offset(index), Twin::blank());
                });
            }
            links::<R, F, M>(deferred, cells, operands, (new, packed));
            if M::TANGENT {
                first.each(|index| own.set(first.offset(index), new.get(packed.offset(index))));
            }
        }),
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn links<R: Rule, F: Scalar, M: Mode>(
    deferred: &mut Deferred,
    cells: [Span<Real<F, M>>; 4],
    operands: (impl Known<F>, impl Known<F>, impl Known<F>),
    (to, result): (Side<F, M>, impl Known<F>),
) {
    let is_handed_on = R::IS_ELEMENTWISE && !is_fixed(result) && cells[0].start().cell() == cells[3].start().cell();
    let overwrites = is_handed_on || matches!(R::TARGET, Target::EachElement);
    macro_rules! link {
        ($k:tt) => {
            with_cells(
                deferred,
                cells[$k],
                operands.$k,
                $k != 0 || matches!(R::TARGET, Target::Result) && !overwrites,
                #[cfg_attr(not(debug_assertions), inline(always))]
                |from, own| {
                    let (mut operands, overwrites) = (operands, $k == 0 && overwrites);
                    operands.$k = own;
                    R::chain($k, Link { to, from, overwrites }, operands, result);
                },
            )
        };
    }
    // What is overwritten goes first, so that the other terms are added to it.
    if M::TANGENT {
        link!(0);
    }
    link!(1);
    link!(2);
    if !M::TANGENT {
        link!(0);
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn is_fixed<L: Layout>(_: L) -> bool {
    L::IS_FIXED
}

/// Whether to add to `count` floats of a shared array through a mirror of all its `cells`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn is_worth_a_stand_in(count: usize, cells: usize) -> bool {
    count >= FEWEST_TOGETHER && 2 * count > cells
}

/// Lends `work` cells that only this task adds to, in place of `cells`, and their layout.
#[cfg_attr(not(debug_assertions), inline(always))]
fn with_cells<L: Layout, F: Scalar, M: Mode>(
    deferred: &mut Deferred,
    mut cells: Span<Real<F, M>>,
    layout: L,
    may_be_shared: bool,
    work: impl FnOnce(Side<F, M>, L),
) {
    if cells.start().is_passive() {
        return;
    }
    if M::TANGENT || !may_be_shared {
        return work(Side::of(cells), layout);
    }
    let (count, is_own) = (layout.count(), cells.start().owner().is_private_at(deferred.depth()));
    // A few floats are summed in registers first, whoever owns them.
    let is_long = !L::IS_FIXED || count >= MANY_FLOATS;
    // Whether loose floats are known depends on their address, which must not choose the order of a sum.
    let known = deferred.known_stand_in(cells).filter(|_| !is_long || cells.start().owner().route() > 0);
    let is_direct = is_long && (is_own || known.is_some() || is_worth_a_stand_in(count, cells.len()));
    if is_direct && !is_own {
        cells = known.unwrap_or_else(|| deferred.stand_in(cells, 0..cells.len()));
    } else if !is_direct && count >= MANY_FLOATS {
        deferred.expect_scattered(cells.start().owner(), count);
    }
    Side::scratch(
        if is_direct { 0 } else { count },
        #[cfg_attr(not(debug_assertions), inline(always))]
        |sums| {
            let (side, packed) = if is_direct { (Side::of(cells), layout) } else { (sums, layout.packed()) };
            work(side, packed);
            match known.filter(|_| !is_long) {
                _ if is_direct => {}
                Some(own) => layout.each(
                    #[cfg_attr(not(debug_assertions), inline(always))]
                    |index| {
                        Real::add(
                            deferred,
                            At::<Real<F, M>>::exclusive(own.at(layout.offset(index)).cell()),
                            sums.get(packed.offset(index)),
                        )
                    },
                ),
                None => layout.each(
                    #[cfg_attr(not(debug_assertions), inline(always))]
                    |index| Real::add(deferred, cells.at(layout.offset(index)), sums.get(packed.offset(index))),
                ),
            }
        },
    );
}
