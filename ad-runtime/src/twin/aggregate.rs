//! The twins of tuples and arrays, which act part by part.

use std::array;
use std::mem::offset_of;

use super::project::Field;
use super::{At, Inert, Span, Total, Twin};
use crate::context::{Deferred, Store};
use crate::shadow::for_each_tuple;

macro_rules! tuple_fields {
    ([$($All:ident)*]) => {};
    ([$($All:ident)*] $k:tt $Part:ident $($rest:tt)*) => {
        impl<$($All: Twin),*> Field<$k> for At<($($All,)*)> {
            type Part = At<$Part>;

            #[inline(always)]
            fn field(self) -> At<$Part> {
                self.part(offset_of!(($($All::Cell,)*), $k))
            }
        }
        tuple_fields!([$($All)*] $($rest)*);
    };
}

macro_rules! tuple_twin {
    ($($k:tt $G:ident),*) => {
        tuple_fields!([$($G)*] $($k $G)*);

        #[diagnostic::do_not_recommend]
        impl<$($G: Inert),*> Inert for ($($G,)*) {}

        impl<$($G: Twin),*> Twin for ($($G,)*) {
            type Cell = ($($G::Cell,)*);
            type Bar = ($($G::Bar,)*);
            const INERT: bool = $($G::INERT)&&*;
            const FLAT: bool = $($G::FLAT)&&*;

            #[inline(always)]
            fn blank() -> Self {
                ($($G::blank(),)*)
            }

            #[inline(always)]
            fn blank_cell() -> Self::Cell {
                ($($G::blank_cell(),)*)
            }

            #[inline(always)]
            fn load(at: At<Self>) -> Self {
                ($($G::load(Field::<$k>::field(at)),)*)
            }

            #[inline(always)]
            fn store(self, at: At<Self>) {
                $(self.$k.store(Field::<$k>::field(at));)*
            }

            #[inline(always)]
            fn duplicate(store: &mut Store, at: At<Self>, buffers: &mut usize) -> Self {
                ($($G::duplicate(store, Field::<$k>::field(at), buffers),)*)
            }

            #[inline(always)]
            fn add(deferred: &mut Deferred, at: At<Self>, bar: Self::Bar) {
                $($G::add(deferred, Field::<$k>::field(at), bar.$k);)*
            }

            #[inline(always)]
            fn peek(at: At<Self>) -> Self::Bar {
                ($($G::peek(Field::<$k>::field(at)),)*)
            }

            #[inline(always)]
            fn clear(at: At<Self>) {
                $($G::clear(Field::<$k>::field(at));)*
            }

            fn inspect(at: At<Self>, inspection: &mut super::Inspection) {
                $($G::inspect(Field::<$k>::field(at), inspection);)*
            }

            #[inline(always)]
            fn share(self, deferred: &mut Deferred, small: usize) -> Self {
                ($(self.$k.share(deferred, small),)*)
            }
        }

        impl<$($G: Total),*> Total for ($($G,)*) {
            #[inline(always)]
            fn zero() -> Self {
                ($($G::zero(),)*)
            }

            #[inline(always)]
            fn absorb(&mut self, term: Self) {
                $(self.$k.absorb(term.$k);)*
            }
        }
    };
}
for_each_tuple!(tuple_twin);

impl<G: Twin, const K: usize> At<[G; K]> {
    #[inline(always)]
    pub(crate) fn elements(self) -> Span<G> {
        Span::new(self.cell().cast(), K, self.owner())
    }
}

#[diagnostic::do_not_recommend]
impl<G: Inert, const K: usize> Inert for [G; K] {}

impl<G: Twin, const K: usize> Twin for [G; K] {
    type Cell = [G::Cell; K];
    type Bar = [G::Bar; K];
    const INERT: bool = G::INERT;
    const FLAT: bool = G::FLAT;

    #[inline(always)]
    fn blank() -> Self {
        array::from_fn(|_| G::blank())
    }

    #[inline(always)]
    fn blank_cell() -> Self::Cell {
        array::from_fn(|_| G::blank_cell())
    }

    #[inline(always)]
    fn load(at: At<Self>) -> Self {
        array::from_fn(|k| G::load(at.elements().at(k)))
    }

    #[inline(always)]
    fn store(self, at: At<Self>) {
        for (k, element) in self.into_iter().enumerate() {
            element.store(at.elements().at(k));
        }
    }

    #[inline(always)]
    fn duplicate(store: &mut Store, at: At<Self>, buffers: &mut usize) -> Self {
        array::from_fn(|k| G::duplicate(store, at.elements().at(k), buffers))
    }

    #[inline(always)]
    fn add(deferred: &mut Deferred, at: At<Self>, bar: Self::Bar) {
        G::add_each(deferred, at.elements(), &bar);
    }

    #[inline(always)]
    fn add_each(deferred: &mut Deferred, cells: Span<Self>, bars: &[Self::Bar]) {
        let parts = Span::new(cells.start().cell().cast(), cells.len() * K, cells.start().owner());
        G::add_each(deferred, parts, bars.as_flattened());
    }

    #[inline(always)]
    fn peek(at: At<Self>) -> Self::Bar {
        array::from_fn(|k| G::peek(at.elements().at(k)))
    }

    #[inline(always)]
    fn clear(at: At<Self>) {
        for k in 0..K {
            G::clear(at.elements().at(k));
        }
    }

    fn inspect(at: At<Self>, inspection: &mut super::Inspection) {
        inspection.each(at.elements());
    }

    #[inline(always)]
    fn share(self, deferred: &mut Deferred, small: usize) -> Self {
        self.map(|element| element.share(deferred, small))
    }
}

impl<T: Total, const K: usize> Total for [T; K] {
    #[inline(always)]
    fn zero() -> Self {
        [T::zero(); K]
    }

    #[inline(always)]
    fn absorb(&mut self, term: Self) {
        for (sum, term) in self.iter_mut().zip(term) {
            sum.absorb(term);
        }
    }
}
