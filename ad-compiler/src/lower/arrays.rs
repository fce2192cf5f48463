//! `array::from_fn` and an array's `map`, which fill an array and its twin where they are.

use std::rc::Rc;

use proc_macro2::Span;

use super::place::Place;
use super::stream::{Adaptor, Share};
use super::{Lowerer, Node, Value};
use crate::ir::{Effect, LoopKind, Op, Operand, OperationKind, Role, Step, Stmt, Var, code};
use crate::ty::Ty;

/// The code that takes each element and its index.
type Put<'p, 'a, 'f> = &'p mut dyn FnMut(&mut Lowerer<'a, 'f>, Var, Value<'a>);

impl<'a, 'f> Lowerer<'a, 'f> {
    pub(super) fn array_from_fn(&mut self, f: &Value<'a>, span: Span) -> Value<'a> {
        let length = self.array_length(span);
        self.filled_array(length, span, |this, put| {
            this.each_position(length, span, |this, k| {
                let element = this.apply(f.clone(), vec![Value::passive(k)], span);
                put(this, k, element);
            });
        })
    }

    pub(super) fn array_map(&mut self, node: Node, array: &Place, f: Value<'a>, span: Span) -> Value<'a> {
        let (array, length) = (self.peel(array), self.array_length(span));
        let tokens = array.tokens();
        self.confirm_statically(span, code!(span=> __ad::arrays::as_long_as(&#length, &#tokens)));
        // Elements that are moved out wait on the heap.
        let is_copied = array.ty.element().is_some_and(|element| self.types.is_copy(element));
        let definition = if is_copied {
            "|this| { let all = this; __ad_serial!(all.iter().map(|&element| element)) }"
        } else {
            "|this| this"
        };
        let elements = self.expand(node, definition, vec![Value::Place(array)], span);
        let elements = self.stream_of(elements, false, span);
        let mapped = self.adapted(node, elements, Adaptor::Map(f), span);
        self.filled_array(length, span, |this, put| {
            if mapped.len.is_some() {
                return this.each_position(length, span, |this, k| {
                    let element = this.item_at(&mapped, k);
                    put(this, k, element);
                });
            }
            let counter = this.counter("mapped", span);
            this.drive(&mapped, &mut |this, element| {
                let k = this.advance(counter, span);
                put(this, k, element);
            });
        })
    }

    /// An array of units, so that the length is a constant in both sweeps.
    fn array_length(&mut self, span: Span) -> Var {
        let length = self.vars().named("length", Role::Helper, Ty::Array(Rc::new(Ty::unit())));
        self.emit(Stmt::plain(span, [length], Effect::Pure, code!(span=> __ad::arrays::length())));
        length
    }

    fn each_position(&mut self, length: Var, span: Span, body: impl FnOnce(&mut Self, Var)) {
        let (start, end) = (self.vars().count(0), self.count(span, "len", code!(span=> #length.len())));
        self.repeat_for(Share { start, end, kind: LoopKind::Sequential }, span, body);
    }

    /// The array whose elements `fill` puts, each once.
    fn filled_array(&mut self, length: Var, span: Span, fill: impl FnOnce(&mut Self, Put<'_, 'a, 'f>)) -> Value<'a> {
        let room = self.vars().named("room", Role::Value, Ty::Unknown);
        let cells = self.vars().named("room_at", Role::Twin, Ty::address());
        let (mut ty, mut is_active, mut elements) = (Ty::Unknown, false, Vec::new());
        let (filling, ()) = self.region(|this| {
            fill(this, &mut |this, k, element| {
                let element = this.materialise(element, span);
                let (value, twin) = (element.primal, element.twin.map(|_| this.canonical_twin(element, span)));
                this.update_place(span, code!(span=> #room[#k] = ::core::mem::MaybeUninit::new(#value)));
                if let Some(twin) = twin {
                    let address = this.step(span, Step::Index, cells, &[k]);
                    this.emit(Stmt::new(span, [], Op::Store, [address, twin]));
                }
                (ty, is_active) = (ty.merge(&this.ty(value)), is_active || twin.is_some());
                elements.push(value);
            });
        });
        let ty = Ty::Array(Rc::new(ty));
        let effect = if ty.is_flat() { Effect::Reads } else { Effect::Writes };
        (self.vars()[room].ty, self.vars()[room].mutable) = (ty.clone(), true);
        self.emit(Stmt::plain(span, [room], effect, code!(span=> __ad::arrays::room(#length))));
        let twin = is_active.then(|| {
            let call = code!(span=> __ad::arrays::blank(__cx, #length));
            let twin = self.operation(span, room, OperationKind::Pure, call, &[None]);
            let slot = self.slot_of(twin);
            self.emit(Stmt::new(span, [cells], Op::Address(Step::Elements { follows: false }), [slot]));
            self.vars().mutable(twin)
        });
        self.current().stmts.extend(filling.stmts);
        let primal = self.compute(span, ty, effect, code!(span=> __ad::arrays::filled(#room)));
        elements.into_iter().for_each(|element| self.inherit_origins(primal, element));
        let twin = twin.map(|twin| self.mirror(span, primal, Op::Copy, [twin]));
        if let Some(twin) = twin {
            // An adjoint's forward sweep stores no float in it, so its type must come from the value's.
            self.confirm_statically(span, code!(span=> (&__ad::Probe(&#primal)).twin_type(__cx).tie(&#twin)));
        }
        Value::Operand(Operand { primal, twin })
    }
}
