//! Calls through `dyn Trait`.
//!
//! A sweep is generic over the directions, so it cannot be in a vtable. Instead each annotated trait
//! has a companion that is generic over the mode, and the twin of an object holds the way to it, from
//! where the object was made. An object that passive code made has no twin, and is asked itself. It
//! can answer for the modes in [`offer`], which are compiled in advance. For any other it tells its type, which
//! the trait looks up among the impls that it [`Lists`].
//!
//! Invariant: an [`Upcast`] is applied only to the value whose twin or vtable it came from.
#![allow(unsafe_code)]

use std::any::{Any, TypeId};
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::Arc;

use super::closure::{Captures, Hidden};
use crate::boundary::Run;
use crate::context::Store;
use crate::directions::{Directions, Many, One, Second};
use crate::mode::{Adjoint, Mode, Tangent};
use crate::twin::{Accept, Active, At, Boxed, Owned, OwnedFamily, Reaches, Record, Through, Twin};

/// `dyn Trait`, for an annotated trait.
pub trait Dynamic: 'static {
    /// Has each method of the trait, for a pointer `P` to an object.
    type Handle<P>;

    /// Wraps the pointer.
    fn handle<P>(pointer: P) -> Self::Handle<P>;
}

/// Its companion in mode `M`.
pub trait Companion<M>: Dynamic {
    /// `dyn` of the companion.
    type Sweeps: ?Sized + 'static;
}

/// A trait that `T` implements.
#[diagnostic::on_unimplemented(
    message = "no derivative follows a `{T}` into a `{Self}`",
    note = "put `#[differentiate]` on the trait and on its impls, with `hessian` if this function has that"
)]
pub trait Dispatches<T, M>: Companion<M> {
    /// See [`Upcast`].
    fn upcast(object: *mut ()) -> *mut Self::Sweeps;
}

/// Views an object as the companion.
pub type Upcast<K, M> = fn(*mut ()) -> *mut <K as Companion<M>>::Sweeps;

/// A trait that knows the impls in its own crate, which the macro has found in the source.
pub trait Lists<M>: Companion<M> {
    /// The way to the sweeps of the type `id`, if it is one of those.
    fn find(id: TypeId) -> Option<Upcast<Self, M>>;
}

/// The impl of the trait `K` whose text has the hash `KEY`. The trait may not be able to name its type.
pub struct Entry<const KEY: usize, K: ?Sized, M>(PhantomData<fn(&K, M)>);

impl<const KEY: usize, K: ?Sized, M> Entry<KEY, K, M> {
    /// The only value.
    pub const NEW: Self = Self(PhantomData);
}

/// An [`Entry`] that an impl has claimed. `Via` is a type beside that impl.
pub trait Listed<Via, K: Companion<M> + ?Sized, M> {
    /// The way to its sweeps, if its type is `id`.
    fn upcast_if(&self, id: TypeId) -> Option<Upcast<K, M>>;
}

/// What method lookup finds for any other, such as one that a `#[cfg]` has removed.
pub trait Unlisted<K: Companion<M> + ?Sized, M> {
    /// None.
    fn upcast_if(&self, _: TypeId) -> Option<Upcast<K, M>> {
        None
    }
}

impl<const KEY: usize, K: Companion<M> + ?Sized, M> Unlisted<K, M> for &Entry<KEY, K, M> {}

/// Claims an [`Entry`] for the type `$Own`.
#[doc(hidden)]
#[macro_export]
macro_rules! list_impl {
    ($key:literal, $Own:ty) => {
        pub enum __Via {}

        impl<__K: $crate::dispatch::object::Dispatches<$Own, __M> + ?Sized, __M>
            $crate::dispatch::object::Listed<__Via, __K, __M> for $crate::dispatch::object::Entry<$key, __K, __M>
        {
            fn upcast_if(
                &self,
                id: ::core::any::TypeId,
            ) -> ::core::option::Option<$crate::dispatch::object::Upcast<__K, __M>> {
                (id == ::core::any::TypeId::of::<$Own>()).then_some(__K::upcast)
            }
        }
    };
}

/// An object, or a chain of pointers to one.
pub trait LeadsToObject {
    /// Its trait, without `Send` and `Sync`.
    type Trait: Dynamic + ?Sized;
    /// The object's address, for reading.
    fn shared(&self) -> *mut ();
    /// The same for writing, if every pointer allows that.
    fn mutable(&mut self) -> *mut ();
    /// Has the object fill in `request`, an `Option` of an [`Upcast`] or of its `TypeId`, if it can.
    fn ask(&self, request: &mut dyn Any);
}

macro_rules! pointers {
    ($($Pointer:ty: $mutable:ident),*) => {$(
        impl<T: LeadsToObject + ?Sized> LeadsToObject for $Pointer {
            type Trait = T::Trait;

            #[inline(always)]
            fn shared(&self) -> *mut () {
                T::shared(self)
            }

            #[inline(always)]
            fn mutable(&mut self) -> *mut () {
                T::$mutable(self)
            }

            fn ask(&self, request: &mut dyn Any) {
                T::ask(self, request);
            }
        }
    )*};
}

pointers!(&T: shared, Rc<T>: shared, Arc<T>: shared, &mut T: mutable, Box<T>: mutable);

/// The twin of an object: where its own twin is, and the way to its sweeps.
pub struct Object<K: Dynamic + ?Sized, M: Mode> {
    inner: Captures,
    /// An [`Upcast`], whose type only a trait and a mode that go together can name.
    upcast: Option<fn()>,
    types: PhantomData<fn(&K, M)>,
    /// In a tangent form, the box that the own twin is in.
    _owner: Option<Box<dyn Any + Send + Sync>>,
}

impl<K: Dynamic + ?Sized, M: Mode> Object<K, M> {
    fn of<G: Record>(own: At<G>, _owner: Option<Box<dyn Any + Send + Sync>>) -> Self
    where
        K: Dispatches<G::Value, M>,
    {
        // SAFETY: it is turned back before it is called.
        let upcast = unsafe { std::mem::transmute::<Upcast<K, M>, fn()>(K::upcast) };
        Self { inner: own.part(0), upcast: Some(upcast), types: PhantomData, _owner }
    }

    fn upcast(&self) -> Option<Upcast<K, M>>
    where
        K: Companion<M>,
    {
        // SAFETY: `of` made it from one of this type.
        self.upcast.map(|upcast| unsafe { std::mem::transmute::<fn(), Upcast<K, M>>(upcast) })
    }
}

/// The family of [`Object`].
pub struct Objects<K: ?Sized>(PhantomData<K>);

impl<K: Dynamic + ?Sized> OwnedFamily for Objects<K> {
    type In<M: Mode> = Object<K, M>;
}

impl<K: Dynamic + ?Sized, M: Mode> Owned for Object<K, M> {
    type Activity = Active;
}

impl<K: Dynamic + ?Sized, M: Mode> Twin for Object<K, M> {
    type Cell = Self;
    type Bar = ();
    const INERT: bool = false;
    const FLAT: bool = false;

    fn blank() -> Self {
        Self { inner: At::blank(), upcast: None, types: PhantomData, _owner: None }
    }

    fn blank_cell() -> Self {
        Self::blank()
    }

    /// An object has no size, so only a `clone` of its box could ask for this.
    fn load(_: At<Self>) -> Self {
        panic!("no derivative follows a clone of a `Box<dyn ..>`: clone the value before it is boxed")
    }

    fn store(self, at: At<Self>) {
        at.update(|cell| *cell = self);
    }
}

impl<G: Record, K: Dispatches<G::Value, M> + ?Sized, M: Mode> Reaches<Object<K, M>> for G {
    fn reach(store: &mut Store, at: At<G>) -> At<Object<K, M>> {
        let cell = At::exclusive(store.arena.cells::<Object<K, M>>(1));
        Object::of(at, None).store(cell);
        cell
    }
}

impl<G: Record, K: Dispatches<G::Value, M> + ?Sized, T, M: Mode> Accept<Boxed<G, M>, T, M> for Boxed<Object<K, M>, M> {
    type Pullback = Through;

    fn accept(store: &mut Store, _: &T, source: Boxed<G, M>) -> Self {
        let own = source.target();
        Self::new(store, Object::of(own, M::TANGENT.then(|| Box::new(source) as _)))
    }
}

/// The object's sweeps, and the address of its own twin.
#[inline]
#[track_caller]
fn resolve<P: LeadsToObject<Trait: Lists<M>>, M: Mode>(
    pointer: &P,
    at: At<Object<P::Trait, M>>,
) -> (Upcast<P::Trait, M>, Captures) {
    let inner = Captures::load(at.part(std::mem::offset_of!(Object<P::Trait, M>, inner)));
    let upcast = at.read(Object::upcast).flatten().or_else(|| {
        let (mut offered, mut id) = (None, None);
        pointer.ask(&mut offered);
        offered.or_else(|| {
            pointer.ask(&mut id);
            P::Trait::find(id?)
        })
    });
    let upcast = upcast.expect(
        "this `dyn` object was made by passive code, so it has derivatives only if its `impl` is not generic, and in \
         more than 4 directions only if that is written in its trait's crate: make it in an annotated function",
    );
    (upcast, inner)
}

/// The sweeps of a method that takes `&self`. The user's own call has passed the borrow checker.
#[inline]
#[track_caller]
pub fn shared<'a, P: LeadsToObject<Trait: Lists<M>>, M: Mode>(
    pointer: P,
    at: At<Object<P::Trait, M>>,
) -> (&'a <P::Trait as Companion<M>>::Sweeps, Captures) {
    let (upcast, inner) = resolve(&pointer, at);
    // SAFETY: by the invariant.
    (unsafe { &*upcast(pointer.shared()) }, inner)
}

/// The same for `&mut self`.
#[inline]
#[track_caller]
pub fn mutable<'a, P: LeadsToObject<Trait: Lists<M>>, M: Mode>(
    mut pointer: P,
    at: At<Object<P::Trait, M>>,
) -> (&'a mut <P::Trait as Companion<M>>::Sweeps, Captures) {
    let (upcast, inner) = resolve(&pointer, at);
    // SAFETY: by the invariant.
    (unsafe { &mut *upcast(pointer.mutable()) }, inner)
}

/// Lists a boxed object among the runs of its owner, unless passive code made it.
pub fn note_if_differentiated<K: Dynamic + ?Sized, M: Mode>(at: At<Boxed<Object<K, M>, M>>, runs: &mut Vec<Run>) {
    runs.extend(at.boxed().read(|object| object.upcast).flatten().map(|_| Run::object()));
}

/// The twin that an object's own sweep takes for `self`.
#[inline(always)]
pub fn own_twin<G: Twin>(inner: At<Hidden>) -> At<G> {
    inner.part(0)
}

/// Fills in `request` with the way to `T`'s sweeps, if it is for one of the modes that an object
/// made by passive code has, or else with its type.
pub fn offer<K, T: 'static>(request: &mut dyn Any)
where
    K: ?Sized
        + InBothModes<T, One>
        + InBothModes<T, Many<1>>
        + InBothModes<T, Many<2>>
        + InBothModes<T, Many<3>>
        + InBothModes<T, Many<4>>,
{
    if let Some(id) = request.downcast_mut() {
        *id = Some(TypeId::of::<T>());
    }
    <K as InBothModes<T, One>>::offer(request);
    <K as InBothModes<T, Many<1>>>::offer(request);
    <K as InBothModes<T, Many<2>>>::offer(request);
    <K as InBothModes<T, Many<3>>>::offer(request);
    <K as InBothModes<T, Many<4>>>::offer(request);
}

/// The same for second derivatives.
pub fn offer_second<K: ?Sized + Dispatches<T, Adjoint<Second>>, T>(request: &mut dyn Any) {
    if let Some(request) = request.downcast_mut::<Option<Upcast<K, Adjoint<Second>>>>() {
        *request = Some(K::upcast);
    }
}

/// See [`offer`].
pub trait InBothModes<T, D> {
    /// See [`offer`].
    fn offer(request: &mut dyn Any);
}

impl<K: ?Sized + Dispatches<T, Tangent<D>> + Dispatches<T, Adjoint<D>>, T, D: Directions> InBothModes<T, D> for K {
    fn offer(request: &mut dyn Any) {
        if let Some(request) = request.downcast_mut::<Option<Upcast<K, Tangent<D>>>>() {
            *request = Some(<K as Dispatches<T, Tangent<D>>>::upcast);
        } else if let Some(request) = request.downcast_mut::<Option<Upcast<K, Adjoint<D>>>>() {
            *request = Some(<K as Dispatches<T, Adjoint<D>>>::upcast);
        }
    }
}

/// Implements for `$Object`, which is `$Trait` with or without `Send` and `Sync`, what lets it be
/// borrowed and boxed among differentiated values. No caller can lend a shadow for one.
#[doc(hidden)]
#[macro_export]
macro_rules! object {
    ([$($generics:tt)*] [$($bounds:tt)*] $object:lifetime, $Trait:ty, $Object:ty, $Borrowed:ty, $ask:ident) => {
        impl<$object, $($generics)*> $crate::dispatch::object::LeadsToObject for $Borrowed $($bounds)* {
            type Trait = $Trait;

            #[inline(always)]
            fn shared(&self) -> *mut () {
                ::core::ptr::from_ref(self).cast_mut().cast()
            }

            #[inline(always)]
            fn mutable(&mut self) -> *mut () {
                ::core::ptr::from_mut(self).cast()
            }

            fn ask(&self, request: &mut dyn ::core::any::Any) {
                self.$ask(request);
            }
        }

        impl<$object, $($generics)*> $crate::shadow::Flat for $Borrowed $($bounds)* {
            fn for_each_float(&self, _: &mut impl FnMut(f64)) {}
            fn replace_floats(&mut self, _: &mut impl FnMut() -> f64) {}
        }

        impl<$object, $($generics)*> $crate::shadow::Differentiable for $Borrowed $($bounds)* {
            type Shadow<__D: $crate::directions::Directions> = ();
            const FIXED_SHAPE: bool = true;

            fn zero_shadow<__D: $crate::directions::Directions>(&self) {}

            fn compare_shape<__D: $crate::directions::Directions>(&self, _: &()) -> ::core::result::Result<(), $crate::shadow::ShapeMismatch> {
                ::core::result::Result::Ok(())
            }

            fn visit<__D: $crate::directions::Directions>(&self, _: &mut (), _: &mut impl $crate::shadow::Visitor) {}
        }

        impl<$object, $($generics)*> $crate::twin::Pointee for $Borrowed $($bounds)* {
            type Addresses = $crate::twin::Ats<$crate::twin::Owning<$crate::dispatch::object::Objects<$Trait>>>;
            // It is seen as no floats at all, so that a reference to it counts as one to floats.
            type Element = f64;
            type Lent<__D: $crate::directions::Directions> = ();

            fn values(&self) -> &[f64] {
                &[]
            }

            fn lend<__D: $crate::directions::Directions>(shadow: &mut ()) -> &mut () {
                shadow
            }

            fn shadows<__D: $crate::directions::Directions>(_: &()) -> &[__D::Of<f64>] {
                &[]
            }

            fn shadows_mut<__D: $crate::directions::Directions>(_: &mut ()) -> &mut [__D::Of<f64>] {
                &mut []
            }

            fn address<__M: $crate::mode::Mode>(_: $crate::twin::Span<$crate::twin::Real<f64, __M>>) -> $crate::twin::AddressOf<Self, __M> {
                $crate::twin::Twin::blank()
            }

            fn cells<__M: $crate::mode::Mode>(_: &$crate::twin::AddressOf<Self, __M>) -> $crate::twin::Span<$crate::twin::Real<f64, __M>> {
                $crate::twin::Twin::blank()
            }

            fn check<__D: $crate::directions::Directions>(&self, _: &str, _: &()) {}
        }

        impl<$($generics)*> $crate::twin::Twinned for ::std::boxed::Box<$Object> $($bounds)* {
            type Twins = $crate::twin::Boxes<$crate::twin::Owning<$crate::dispatch::object::Objects<$Trait>>>;

            fn adopt<__M: $crate::mode::Mode>(&self, _: &mut $crate::context::Store, _: bool) -> $crate::twin::TwinOf<Self, __M> {
                $crate::twin::Twin::blank()
            }

            fn pair<__M: $crate::mode::Mode>(
                &self,
                at: $crate::twin::At<$crate::twin::TwinOf<Self, __M>>,
                _: &mut ::std::boxed::Box<()>,
                runs: &mut ::std::vec::Vec<$crate::boundary::Run>,
            ) {
                $crate::dispatch::object::note_if_differentiated(at, runs);
            }
        }
    };
}
