//! The twin of an array, a matrix or a complex number.

use std::marker::PhantomData;

use super::layout::{Layout, Packed, Strides};
use super::operand::{Floats, Handle, Held, Stored, Values};
use crate::context::{Context, Deferred, Store};
use crate::mode::Mode;
use crate::operations::Loaded;
use crate::scalar::Scalar;
use crate::twin::{
    Active, At, Buffer, Family, In, Inactive, Inert, Owned, OwnedFamily, Owning, Passive, Real, Record, Slot, Span,
    Twin, Twinned,
};

/// The twins of an element.
pub trait Element: Family {
    /// See [`Owned::Activity`].
    type Activity;
}

impl Element for Passive {
    type Activity = Inactive;
}

impl<G: OwnedFamily> Element for Owning<G> {
    type Activity = Active;
}

/// Where a value keeps its elements.
pub trait Kind: 'static {
    /// What holds their cells, or leads to them.
    type Cells<G: Twin, M: Mode>: Twin;
    /// A copy of the elements.
    type Values<F: Scalar, L: Layout>: Values<F>;

    /// See [`Floats::Handle`].
    type Handle<F: Scalar, M: Mode>: Handle<F, M>;

    /// Whether another value owns them.
    const IS_VIEW: bool = false;

    /// Blank cells. A view of passive data gets none unless it is `deep`.
    fn blank<G: Twin, M: Mode>(store: &mut Store, extent: usize, deep: bool) -> Self::Cells<G, M>;
    /// The twin that has `_cells`, which something else keeps alive, if it can.
    fn over<G: Twin, M: Mode>(_cells: Span<G>) -> Option<Self::Cells<G, M>> {
        None
    }

    /// The cells.
    fn elements<G: Twin, M: Mode>(at: At<Self::Cells<G, M>>) -> Span<G>;

    /// See [`Floats::handle`].
    fn handle<G: Floats<F, M, Handle = ()>, F: Scalar, M: Mode>(cells: &Self::Cells<G, M>) -> Self::Handle<F, M>;
}

/// A twin, and where its inline floats were loaded from.
type Taken<G> = (G, At<G>);
type Adopted<G> = (G, Loaded<At<G>>);

/// A kind whose values own their elements.
pub trait Owner: Kind {
    /// The cells of a `Vec` whose elements have been moved, in their order, into such a value.
    fn take<G: Twin, M: Mode>(buffer: Buffer<G, M>) -> Taken<Self::Cells<G, M>>;
}

/// Inside the value, as `R` rows and `C` columns.
pub struct Inline<const R: usize, const C: usize>;
/// In an allocation of its own.
pub struct Heap;
/// In another value.
pub struct View;

impl<const R: usize, const C: usize> Kind for Inline<R, C> {
    type Cells<G: Twin, M: Mode> = [[G; R]; C];
    type Values<F: Scalar, L: Layout> = Held<F, R, C>;
    type Handle<F: Scalar, M: Mode> = ();

    #[inline(always)]
    fn handle<G: Floats<F, M, Handle = ()>, F: Scalar, M: Mode>(_: &[[G; R]; C]) {}

    #[inline(always)]
    fn blank<G: Twin, M: Mode>(_: &mut Store, _: usize, _: bool) -> [[G; R]; C] {
        Twin::blank()
    }

    #[inline(always)]
    fn elements<G: Twin, M: Mode>(at: At<[[G; R]; C]>) -> Span<G> {
        Span::new(at.cell().cast(), R * C, at.owner())
    }
}

impl<const R: usize, const C: usize> Owner for Inline<R, C> {
    #[inline(always)]
    fn take<G: Twin, M: Mode>(buffer: Buffer<G, M>) -> ([[G; R]; C], At<[[G; R]; C]>) {
        assert!(G::INERT || buffer.elements().len() >= R * C, "there are too few elements for the matrix");
        let at = buffer.elements().start().part(0);
        (Twin::load(at), at)
    }
}

/// The items of a [`Kind`] whose cells are elsewhere.
macro_rules! elsewhere {
    () => {
        type Values<F: Scalar, L: Layout> = Stored<F, L>;
        type Handle<F: Scalar, M: Mode> = Span<Real<F, M>>;

        #[inline(always)]
        fn handle<G: Floats<F, M, Handle = ()>, F: Scalar, M: Mode>(cells: &Self::Cells<G, M>) -> Span<Real<F, M>> {
            cells.handle()
        }
    };
}

impl Kind for Heap {
    type Cells<G: Twin, M: Mode> = Buffer<G, M>;
    elsewhere!();

    #[inline]
    fn blank<G: Twin, M: Mode>(store: &mut Store, extent: usize, _: bool) -> Buffer<G, M> {
        Buffer::new(store, extent)
    }

    fn over<G: Twin, M: Mode>(cells: Span<G>) -> Option<Buffer<G, M>> {
        Some(Buffer::over(cells))
    }

    #[inline(always)]
    fn elements<G: Twin, M: Mode>(at: At<Buffer<G, M>>) -> Span<G> {
        at.elements()
    }
}

impl Owner for Heap {
    #[inline(always)]
    fn take<G: Twin, M: Mode>(buffer: Buffer<G, M>) -> (Buffer<G, M>, At<Buffer<G, M>>) {
        (buffer, At::blank())
    }
}

impl Kind for View {
    type Cells<G: Twin, M: Mode> = Span<G>;
    const IS_VIEW: bool = true;
    elsewhere!();

    #[inline]
    fn blank<G: Twin, M: Mode>(store: &mut Store, extent: usize, deep: bool) -> Span<G> {
        if deep { Buffer::<G, M>::new(store, extent).lasting(store) } else { Span::blank() }
    }

    fn over<G: Twin, M: Mode>(cells: Span<G>) -> Option<Span<G>> {
        Some(cells)
    }

    #[inline(always)]
    fn elements<G: Twin, M: Mode>(at: At<Span<G>>) -> Span<G> {
        Span::load(at)
    }
}

/// A value whose elements lie at strides in memory.
pub trait Strided {
    /// The type of the elements.
    type Element;
    /// Where it keeps them.
    type Kind: Kind;
    /// See [`layout`](Self::layout).
    type Layout: Layout;
    /// Whether it is a view or a reference that can change them.
    const WRITES: bool = false;

    /// Where each lies. Every index within its lengths must lead from the origin to an element.
    fn layout(&self) -> Self::Layout;
    /// The address of the element whose index is all zeros.
    fn origin(&self) -> *const Self::Element;

    /// The address that offsets count from.
    #[inline(always)]
    fn lowest(&self) -> *const Self::Element {
        self.origin().wrapping_sub(self.layout().first())
    }
}

macro_rules! strided {
    ($([$($generics:tt)*] $Type:ty: $Element:ty, $Kind:ty, $Layout:ty, |$this:pat_param| $layout:expr, $origin:expr;)*) => {$(
        impl<$($generics)*> Strided for $Type {
            type Element = $Element;
            type Kind = $Kind;
            type Layout = $Layout;

            #[inline(always)]
            fn layout(&self) -> $Layout {
                let $this = self;
                $layout
            }

            #[inline(always)]
            fn origin(&self) -> *const $Element {
                $origin(self)
            }
        }
    )*};
}

pub(super) use strided;

strided! {
    [X: Strided + ?Sized] &X: X::Element, X::Kind, X::Layout, |this| X::layout(this), X::origin;
    [T] [T]: T, View, Strides<1>, |this| Strides::new([(this.len(), 1)]), <[T]>::as_ptr;
    [T] Vec<T>: T, Heap, Strides<1>, |this| this[..].layout(), Vec::as_ptr;
    [T, const N: usize] [T; N]: T, Inline<N, 1>, Packed<N, 1>, |_| Packed, <[T]>::as_ptr;
}

impl<X: Strided + ?Sized> Strided for &mut X {
    type Element = X::Element;
    type Kind = X::Kind;
    type Layout = X::Layout;
    const WRITES: bool = true;

    #[inline(always)]
    fn layout(&self) -> X::Layout {
        X::layout(self)
    }

    #[inline(always)]
    fn origin(&self) -> *const X::Element {
        X::origin(self)
    }
}

/// The twin of a value of kind `K`, whose elements have the twins `G`.
pub struct Dense<K: Kind, G: Element, M: Mode>(pub(super) Cells<K, G, M>);

pub(super) type Cells<K, G, M> = <K as Kind>::Cells<In<G, M>, M>;
/// The twins of the elements of an `X`.
pub(super) type ElementsOf<X> = <<X as Strided>::Element as Twinned>::Twins;
/// The twin of an `X`.
pub(super) type DenseOf<X, M> = Dense<<X as Strided>::Kind, ElementsOf<X>, M>;

/// The family of [`Dense`].
pub struct Denses<K, G>(PhantomData<fn(K, G)>);

impl<K: Kind, G: Element> OwnedFamily for Denses<K, G> {
    type In<M: Mode> = Dense<K, G, M>;
}

impl<K: Kind, G: Element, M: Mode> At<Dense<K, G, M>> {
    #[inline(always)]
    pub(super) fn inner(self) -> At<Cells<K, G, M>> {
        self.part(0)
    }

    /// The cells, from the lowest element's to the highest's.
    #[inline(always)]
    pub(super) fn places(self) -> Span<In<G, M>> {
        K::elements::<_, M>(self.inner())
    }
}

/// Guards against a value that was laid out afresh while its twin was only copied.
#[inline(always)]
#[track_caller]
pub(super) fn check_extent<G: Twin>(cells: Span<G>, layout: impl Layout) -> Span<G> {
    assert!(
        cells.start().is_passive() || cells.len() == layout.extent(),
        "this array has been copied out of one with gaps, and its derivative has not: write `.view().to_owned()` for the copy",
    );
    cells
}

impl<K: Kind, G: Element, M: Mode> Clone for Dense<K, G, M>
where
    Cells<K, G, M>: Copy,
{
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<K: Kind, G: Element, M: Mode> Copy for Dense<K, G, M> where Cells<K, G, M>: Copy {}

impl<K: Kind, G: Element, M: Mode> Twin for Dense<K, G, M> {
    type Cell = <Cells<K, G, M> as Twin>::Cell;
    type Bar = <Cells<K, G, M> as Twin>::Bar;
    const INERT: bool = <Cells<K, G, M>>::INERT;
    const FLAT: bool = <Cells<K, G, M>>::FLAT;

    #[inline(always)]
    fn blank() -> Self {
        Self(Twin::blank())
    }

    #[inline(always)]
    fn blank_cell() -> Self::Cell {
        <Cells<K, G, M>>::blank_cell()
    }

    #[inline(always)]
    fn load(at: At<Self>) -> Self {
        Self(Twin::load(at.inner()))
    }

    #[inline(always)]
    fn store(self, at: At<Self>) {
        self.0.store(at.inner());
    }

    #[inline(always)]
    fn duplicate(store: &mut Store, at: At<Self>, buffers: &mut usize) -> Self {
        Self(Twin::duplicate(store, at.inner(), buffers))
    }

    #[inline(always)]
    fn add(deferred: &mut Deferred, at: At<Self>, bar: Self::Bar) {
        Twin::add(deferred, at.inner(), bar);
    }

    #[inline(always)]
    fn peek(at: At<Self>) -> Self::Bar {
        Twin::peek(at.inner())
    }

    #[inline(always)]
    fn clear(at: At<Self>) {
        Twin::clear(at.inner());
    }

    fn inspect(at: At<Self>, inspection: &mut crate::twin::Inspection) {
        Twin::inspect(at.inner(), inspection);
    }

    #[inline(always)]
    fn share(self, deferred: &mut Deferred, small: usize) -> Self {
        Self(self.0.share(deferred, small))
    }
}

impl<K: Kind, G: Element, M: Mode> Owned for Dense<K, G, M> {
    type Activity = G::Activity;
}

impl<K: Kind, G: Element, M: Mode> Record for Dense<K, G, M> {
    type Value = ();
}

/// What the libraries' own `Deref` leads to is the same elements.
impl<K: Kind, G: Element, M: Mode> crate::twin::Pointer for At<Dense<K, G, M>> {
    type Target = Self;

    #[inline(always)]
    fn target(self) -> Self {
        self
    }
}

#[diagnostic::do_not_recommend]
impl<K: Kind, M: Mode> Inert for Dense<K, Passive, M> {}

/// Mirrors moving the elements of a `Vec`, in their order, into the memory of `_made`.
#[inline(always)]
pub fn adopt_elements<X: Strided<Kind: Owner, Element: Twinned<Twins: Element>>, M: Mode>(
    _: &mut Context<M>,
    buffer: Buffer<In<ElementsOf<X>, M>, M>,
    _made: &X,
) -> Adopted<DenseOf<X, M>> {
    let (cells, source) = X::Kind::take::<_, M>(buffer);
    (Dense(cells), Loaded(source.part(0)))
}

/// The same where the library may refuse the `Vec`.
#[inline(always)]
pub fn adopt_checked<X: Strided<Kind = Heap, Element: Twinned<Twins: Element>>, E, M: Mode>(
    _: &mut Context<M>,
    buffer: Buffer<In<ElementsOf<X>, M>, M>,
    _made: &Result<X, E>,
) -> ((DenseOf<X, M>,), crate::twin::Ignore<()>) {
    ((Dense(buffer),), Default::default())
}

/// [`Twinned::adopt`].
#[inline(always)]
pub(super) fn adopt<X: Strided<Element: Twinned<Twins: Element>> + ?Sized, M: Mode>(
    value: &X,
    store: &mut Store,
    deep: bool,
) -> DenseOf<X, M> {
    // rustc refuses this, unless an `Option` or a `Vec` hides the view until now.
    assert!(
        deep || !X::WRITES || <In<ElementsOf<X>, M>>::INERT,
        "a passive mutable view cannot receive differentiated values: make its array differentiated"
    );
    if deep {
        super::container::refuse_repeats(value.layout());
    }
    let twin = Dense(X::Kind::blank::<_, M>(store, value.layout().extent(), deep));
    if <In<ElementsOf<X>, M>>::FLAT {
        return twin;
    }
    let slot = Slot::<DenseOf<X, M>>::default();
    twin.store(slot.at());
    let cells = slot.at().places();
    if !cells.start().is_passive() {
        super::container::each_element(value, |element, offset| {
            element.adopt::<M>(store, deep).store(cells.at(offset))
        });
    }
    Twin::load(slot.at())
}
