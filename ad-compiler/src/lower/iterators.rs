//! Iterators that cross a call. The caller collects the items, and passes their twins beside an
//! iterator over them. The callee runs that iterator as it is, and pairs each item with its twin.

use std::rc::Rc;

use proc_macro2::Span;

use super::pattern::{BindingMode, Part};
use super::place::Place;
use super::stream::{Adaptor, Kind, Stream};
use super::{Lowerer, Node, Value};
use crate::generics::Yielding;
use crate::ir::{Effect, Operand, OperationKind, Step, Var, code};
use crate::ty::Ty;

/// Where the twins of an iterator's items are.
#[derive(Clone)]
pub(super) struct Pairing {
    /// An item's type and how it is handed out, with the address of all the twins.
    part: Part,
    /// Counts the items, unless the iterator is indexed.
    pub(super) counter: Option<Var>,
}

impl<'a> Lowerer<'a, '_> {
    /// The iterator as an argument or a result.
    pub(super) fn passed_iterator(&mut self, stream: &Rc<Stream<'a>>, span: Span) -> Operand {
        if stream.is_endless || self.changes_state(stream) {
            let what = "this iterator may be endless or change a variable, so it cannot be run ahead of its use, as one that is passed on must";
            let refused = self.refuse_at(stream.span, what, "`.collect()` it into a `Vec`, and pass that on");
            return self.materialise(refused, span);
        }
        let all = self.collect(Self::node_of(stream), stream, span);
        let Operand { primal: all, twin } = self.materialise(all, span);
        let items = if stream.is_parallel {
            code!(span=> __ad::IntoParallelIterator::into_par_iter(#all))
        } else {
            code!(span=> #all.into_iter())
        };
        Operand { primal: self.compute(span, Ty::Unknown, Effect::Writes, items), twin }
    }

    /// The iterator as a `for` loop takes it, by `next`. A `zip` then takes one more item from a longer part before the
    /// shortest, which shows if that part changes a variable.
    pub(super) fn item_by_item(&self, stream: Rc<Stream<'a>>) -> Rc<Stream<'a>> {
        let kind = match &stream.kind {
            Kind::Zip(parts) if parts.iter().rev().skip(1).any(|part| part.has_effects && self.changes_state(part)) => {
                stream.kind.clone()
            }
            Kind::Adapted(node, inner, adaptor @ (Adaptor::Enumerate | Adaptor::Map(_)))
                if let inner = self.item_by_item(inner.clone())
                    && inner.len.is_none() =>
            {
                Kind::Adapted(*node, inner, adaptor.clone())
            }
            _ => return stream,
        };
        Rc::new(Stream { kind, len: None, ..Stream::clone(&stream) })
    }

    fn changes_state(&self, stream: &Stream<'a>) -> bool {
        let is_changeable = |&id: &super::scope::BindingId| {
            let is_mutable = matches!(self.bindings[id.0].value, Value::Operand(Operand { primal, .. }) if self.program.vars[primal].mutable);
            !self.is_active(id)
                && (is_mutable || self.binding_ty(id).is_mutable_ref())
                && !self.binding_ty(id).peeled().is_known()
        };
        stream.has_state
            || match &stream.kind {
                Kind::Adapted(_, inner, adaptor) => {
                    let draws = matches!(adaptor.function(), Some(Value::Closure(closure)) if closure.captured.iter().any(is_changeable));
                    draws || self.changes_state(inner)
                }
                Kind::Zip(parts) => parts.iter().any(|part| self.changes_state(part)),
                Kind::Chain(parts) => parts.iter().any(|part| self.changes_state(part)),
                Kind::Resumable(..) => true,
                _ => false,
            }
    }

    /// A parameter that is an iterator.
    pub(super) fn received_iterator(&mut self, parameter: Operand, yielding: &Yielding, span: Span) -> Value<'a> {
        let (place, item) = (self.place_of(Value::Operand(parameter), span), self.types.of(&yielding.item));
        if !yielding.is_eager {
            return Value::Stream(self.paired_lazily(&place, item, BindingMode::Move));
        }
        let (items, address) = (parameter.primal, self.elements(&place));
        let all =
            if yielding.is_parallel { code!(span=> __ad::gather(#items)) } else { code!(span=> __ad::finite(#items)) };
        let all = Value::passive(self.compute(span, Ty::Vec(Rc::new(item.clone())), Effect::Writes, all));
        let all = if yielding.is_clone && (item.is_flat() || matches!(item, Ty::Ref { .. })) {
            self.expand(
                Node::of(yielding),
                "|all| __ad_serial!(__ad_serial!(all.iter()).map(|item| *item))",
                vec![all],
                span,
            )
        } else {
            all
        };
        let values = self.stream_of(all, yielding.is_parallel, span);
        let pairing = Pairing { part: Part { ty: item, address, mode: BindingMode::Move }, counter: None };
        let stream = self.adapted(Node::of(yielding), values, Adaptor::Paired(pairing), span);
        Value::Stream(Rc::new(Stream { is_parallel: yielding.is_parallel, ..Stream::clone(&stream) }))
    }

    /// What a call returned, which may be an iterator, a collection or a reference to one.
    pub(super) fn returned_iterator(&mut self, place: &Place, parallel: bool) -> Rc<Stream<'a>> {
        if let Some(member) = self.types.iterated(&place.ty) {
            return self.field_iterator(place, &member);
        }
        let whole = Part { ty: Ty::Unknown, address: self.address(place), mode: BindingMode::Move };
        let (span, mode) = (place.span, self.mode_inside(&whole, place.span));
        let (item, mode) =
            place.ty.yielded().map_or((Ty::Unknown, mode), |item| (item.without_inert_parts(), BindingMode::Move));
        if !parallel {
            return self.paired_lazily(place, item, mode);
        }
        let (address, tokens) = (self.elements(place), place.tokens());
        let all = Value::passive(self.compute(
            span,
            Ty::Vec(Rc::default()),
            Effect::Writes,
            code!(span=> __ad::gather(#tokens)),
        ));
        let values = self.stream_of(all, true, span);
        self.adapted(
            Node::NONE,
            values,
            Adaptor::Paired(Pairing { part: Part { ty: item, address, mode }, counter: None }),
            span,
        )
    }

    /// The user's own iterator over a struct, whose items are the elements of its field `member`.
    fn field_iterator(&mut self, place: &Place, member: &syn::Member) -> Rc<Stream<'a>> {
        let (span, owner) = (place.span, self.peel(place));
        let whole = self.address(&owner);
        let (ty, field) = self.member(&owner.ty, whole, None, member, span);
        let address = field.map(|field| self.step(span, Step::Elements { follows: true }, field, &[]));
        let mode =
            if let Ty::Ref { mutable, .. } = place.ty { BindingMode::Borrow { mutable } } else { BindingMode::Move };
        let ty = ty.unboxed().element().map(Ty::without_inert_parts).unwrap_or_default();
        self.paired_with(place, Part { ty, address, mode })
    }

    fn paired_lazily(&mut self, place: &Place, ty: Ty, mode: BindingMode) -> Rc<Stream<'a>> {
        let address = self.elements(place);
        self.paired_with(place, Part { ty, address, mode })
    }

    fn paired_with(&mut self, place: &Place, part: Part) -> Rc<Stream<'a>> {
        let span = place.span;
        let values = self.foreign_items(place.tokens(), Vec::new(), false, span);
        if let Kind::Foreign(items) = values.kind {
            self.iterators.insert(items, false);
        }
        let pairing = Pairing { part, counter: Some(self.counter("paired", span)) };
        let stream = self.adapted(Node::NONE, values, Adaptor::Paired(pairing), span);
        // One that is reversed is finite, and may be collected first.
        Rc::new(Stream { has_effects: false, ..Stream::clone(&stream) })
    }

    /// Drops the iterators that calls have returned since statement number `first` of this region. The
    /// type of one is opaque, so rustc takes it to use what it borrows for as long as it is there.
    pub(super) fn drop_returned_iterators(&mut self, first: usize) {
        let made: Vec<_> =
            self.current().stmts.iter().skip(first).filter_map(|stmt| Some((*stmt.outs.first()?, stmt.span))).collect();
        for (items, span) in made {
            if self.program.vars[items].temporary
                && self.program.vars[items].mutable
                && self.iterators.remove(&items).is_some()
            {
                self.perform(span, code!(span=> ::core::mem::drop(#items)));
            }
        }
    }

    /// Item number `k`, with its twin.
    pub(super) fn paired_item(
        &mut self,
        Pairing { part, counter }: &Pairing,
        item: Value<'a>,
        k: Var,
        span: Span,
    ) -> Value<'a> {
        let (item, k) = (self.materialise(item, span).primal, counter.map_or(k, |counter| self.advance(counter, span)));
        let primal = self.compute(span, Ty::Unknown, Effect::Writes, code!(span=> #item));
        let address = part.address.map(|items| self.step(span, Step::Index, items, &[k]));
        let mut twin = self.bound_twin(primal, &Part { address, ..part.clone() }, span);
        if let (Some(read), Some(items), false) =
            (twin, part.address, part.ty.is_flat() || matches!(part.ty, Ty::Ref { .. }))
        {
            twin = Some(self.operation(
                span,
                primal,
                OperationKind::Pure,
                code!(span=> __ad::or_adopted(__cx, #items, &#primal)),
                &[Some(read)],
            ));
        }
        Value::Operand(self.paired(primal, twin))
    }
}
