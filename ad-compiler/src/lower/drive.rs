//! The loops that iterators become: making an item, and running code on each.

use super::stream::{Adaptor, Elements, Kind, Share, Sink, Slicing, Stream};
use std::rc::Rc;

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;

use super::pattern::{BindingMode, Part};
use super::{Lowerer, Node, Value, prelude};
use crate::ir::{Effect, Label, LoopKind, Op, Operand, Shape, Step, Stmt, Var, code};
use crate::ty::Ty;

impl<'a, 'f> Lowerer<'a, 'f> {
    /// The counter's value, after which it goes up by one.
    pub(super) fn advance(&mut self, counter: Var, span: Span) -> Var {
        let value = self.vars().index("k");
        self.emit(Stmt::plain(span, [value], Effect::Writes, code!(span=> { #counter += 1; #counter - 1 })));
        value
    }

    fn condition(&mut self, span: Span, tokens: TokenStream) -> Var {
        self.compute(span, Ty::Bool, Effect::Reads, tokens)
    }

    fn stop_if(&mut self, done: Label, span: Span, tokens: TokenStream) {
        let condition = self.condition(span, tokens);
        self.when(condition, span, |this| _ = this.leave(done, Value::unit(), span));
    }

    pub(super) fn offset(&mut self, span: Span, shape: Shape, tokens: TokenStream) -> Var {
        let index = self.vars().index("k");
        self.emit(Stmt::plain(span, [index], Effect::Pure, tokens).shaped(shape));
        index
    }

    /// Item number `k` of an indexed iterator.
    pub(super) fn item_at(&mut self, stream: &Stream<'a>, k: Var) -> Value<'a> {
        let span = stream.span;
        match &stream.kind {
            Kind::Range(steps) => {
                let item = self.vars().temporary("i", Ty::Int);
                self.emit(Stmt::plain(span, [item], Effect::Pure, code!(span=> #steps.get(#k))).shaped(Shape::Nth));
                Value::passive(item)
            }
            Kind::Elements(elements) => {
                let items = elements.items;
                self.handed_out(
                    elements,
                    elements.part.ty.clone(),
                    code!(span=> #items.get(#k)),
                    (Step::Index, &[k]),
                    span,
                )
            }
            Kind::Slices { elements, slicing, size } => self.slice_at(elements, *slicing, *size, k, span),
            Kind::Zip(parts) => Value::Tuple(parts.iter().map(|part| self.item_at(part, k)).collect()),
            Kind::Chain([first, second]) => {
                let len = first.len;
                let is_first = self.condition(span, code!(span=> #k < #len));
                self.either(
                    is_first,
                    span,
                    [&mut |this| this.item_at(first, k), &mut |this| {
                        let k = this.offset(span, Shape::Difference, code!(span=> #k - #len));
                        this.item_at(second, k)
                    }],
                )
            }
            Kind::Adapted(_, inner, adaptor) => {
                let len = inner.len;
                let inner_k = match adaptor {
                    Adaptor::Reverse => {
                        let last = self.count(span, "last", code!(span=> #len - 1));
                        self.offset(span, Shape::Difference, code!(span=> #last - #k))
                    }
                    Adaptor::Skip(count) => self.offset(span, Shape::Sum, code!(span=> #k + #count)),
                    Adaptor::Cycle => self.offset(span, Shape::Other, code!(span=> #k % #len)),
                    Adaptor::StepBy(step) => self.offset(span, Shape::Other, code!(span=> #k * #step)),
                    _ => k,
                };
                let item = self.item_at(inner, inner_k);
                self.transform(adaptor, item, k, span)
            }
            Kind::Foreign(_) | Kind::Optional(_) | Kind::Chunk(..) | Kind::Resumable(..) => Value::Never,
        }
    }

    fn handed_out(
        &mut self,
        elements: &Elements,
        ty: Ty,
        tokens: TokenStream,
        (step, keys): (Step, &[Var]),
        span: Span,
    ) -> Value<'a> {
        let primal = self.vars().temporary(&format!("{}_k", elements.name), Ty::Unknown);
        let effect = match elements.part.mode {
            BindingMode::Borrow { mutable: false } => Effect::Pure,
            BindingMode::Borrow { mutable: true } => Effect::Reads,
            // Moving numbers out only copies them.
            BindingMode::Move if super::source::is_only_numbers(&ty) => Effect::Reads,
            _ => Effect::Writes,
        };
        self.emit(Stmt::plain(span, [primal], effect, tokens));
        let address = elements.part.address.map(|cells| self.step(span, step, cells, keys));
        let twin = self.bound_twin(primal, &Part { ty, address, mode: elements.part.mode }, span);
        self.set_origins(primal, elements.origins.clone());
        Value::Operand(self.paired(primal, twin))
    }

    fn slice_at(&mut self, elements: &Elements, slicing: Slicing, size: Var, k: Var, span: Span) -> Value<'a> {
        let total = elements.len;
        let start = match slicing {
            Slicing::Windows => k,
            Slicing::Runs => self.compute(span, Ty::Int, Effect::Reads, code!(span=> #size[#k].0)),
            Slicing::Chunks { from_end: false, .. } => self.count(span, "start", code!(span=> #k * #size)),
            Slicing::Chunks { from_end: true, .. } => {
                self.count(span, "start", code!(span=> (#total - #k * #size).saturating_sub(#size)))
            }
        };
        let end = match slicing {
            Slicing::Runs => self.compute(span, Ty::Int, Effect::Reads, code!(span=> #size[#k].1)).to_token_stream(),
            Slicing::Chunks { from_end: true, .. } => code!(span=> #total - #k * #size),
            Slicing::Chunks { exact: false, .. } => code!(span=> #start + #size.min(#total - #start)),
            _ => code!(span=> #start + #size),
        };
        let is_clipped = matches!(slicing, Slicing::Chunks { exact: false, from_end: false });
        let (tokens, end) = (end, self.vars().index("end"));
        self.emit(Stmt::plain(span, [end], Effect::Pure, tokens).shaped(if is_clipped {
            Shape::ChunkEnd
        } else {
            Shape::Other
        }));
        let slice = self.slice_between(elements, start, end, span);
        if let (Slicing::Chunks { .. } | Slicing::Runs, Value::Operand(Operand { twin: Some(chunk), .. })) =
            (slicing, &slice)
        {
            self.program.chunk_numbers.insert(*chunk, k);
        }
        slice
    }

    /// What `chunks_exact` leaves over.
    pub(super) fn remainder(&mut self, stream: &Stream<'a>, span: Span) -> Option<Value<'a>> {
        match &stream.kind {
            Kind::Resumable(inner, _) => self.remainder(inner, span),
            Kind::Slices { elements, slicing: Slicing::Chunks { exact: true, from_end: false }, size } => {
                let total = elements.len;
                let start = self.count(span, "start", code!(span=> #total - #total % #size));
                Some(self.slice_between(elements, start, total, span))
            }
            _ => None,
        }
    }

    fn slice_between(&mut self, elements: &Elements, start: Var, end: Var, span: Span) -> Value<'a> {
        let items = elements.items;
        let get = if matches!(elements.part.mode, BindingMode::Borrow { mutable: true }) {
            code!(span=> get_many_mut)
        } else {
            code!(span=> get_many)
        };
        let step = Step::Slice { start: true, end: true, inclusive: false };
        self.handed_out(
            elements,
            Ty::Slice(Rc::new(elements.part.ty.clone())),
            code!(span=> #items.#get(#start, #end)),
            (step, &[start, end]),
            span,
        )
    }

    /// What an adaptor that keeps every item makes of item number `k`.
    fn transform(&mut self, adaptor: &Adaptor<'a>, item: Value<'a>, k: Var, span: Span) -> Value<'a> {
        match adaptor {
            Adaptor::Map(f) => self.apply(f.clone(), vec![item], span),
            // An item that is made out of turn has a state to itself.
            Adaptor::MapInit { start, f } => {
                let step = self.expand(Node::NONE, prelude::TASK_STATE, vec![start.clone(), f.clone()], span);
                self.apply(step, vec![item], span)
            }
            Adaptor::Inspect(f) => self.show(f, item, span).0,
            Adaptor::Paired(pairing) => self.paired_item(pairing, item, k, span),
            Adaptor::Found(wholes) => self.found_item(wholes, item, span),
            Adaptor::Enumerate => Value::Tuple(vec![Value::passive(k), item]),
            Adaptor::Dereference => match item {
                Value::Operand(operand) if matches!(self.ty(operand.primal), Ty::Ref { .. }) => {
                    let pointer = self.place_of(item, span);
                    let place = self.deref(&pointer);
                    Value::Operand(self.read(&place))
                }
                item => item,
            },
            _ => item,
        }
    }

    /// Calls `f` on a reference to the item. Returns the item, and what `f` returns.
    fn show(&mut self, f: &Value<'a>, item: Value<'a>, span: Span) -> (Value<'a>, Value<'a>) {
        let place = self.place_of(item, span);
        let reference = self.borrow(&place, false);
        let result = self.apply(f.clone(), vec![Value::Operand(reference)], span);
        (Value::Operand(self.read(&place)), result)
    }

    /// A counted loop.
    pub(super) fn repeat_for(
        &mut self,
        Share { start, end, kind }: Share,
        span: Span,
        body: impl FnOnce(&mut Self, Var),
    ) {
        let k = self.vars().index("k");
        let outer = self.first_in_task;
        self.first_in_task = if kind == LoopKind::Elementwise { Some(k) } else { outer };
        let (region, ()) = self.region(|this| body(this, k));
        self.first_in_task = outer;
        self.emit(Stmt::new(span, [], Op::Loop { descending: false, kind }, [start, end]).with(region.taking([k])));
    }

    /// Runs `sink` on each item, in order.
    pub(super) fn drive(&mut self, stream: &Stream<'a>, sink: Sink<'_, 'a, 'f>) {
        self.drive_share(stream, None, sink);
    }

    pub(super) fn drive_share(&mut self, stream: &Stream<'a>, share: Option<Share>, sink: Sink<'_, 'a, 'f>) {
        let (span, start) = (stream.span, self.vars().count(0));
        let whole = Share { start, end: stream.len.unwrap_or(start), kind: LoopKind::Sequential };
        let (stream, range) = self.started(stream, share.unwrap_or(whole));
        let (stream, share) = (&stream, share.map(|_| range));
        if stream.len.is_some() {
            return self.repeat_for(range, span, |this, k| {
                let item = this.item_at(stream, k);
                sink(this, item);
            });
        }
        self.leavable(span, |this, done| {
            match &stream.kind {
                Kind::Chunk(inner, share) => this.drive_share(inner, Some(*share), sink),
                Kind::Chain(parts) => parts.iter().for_each(|part| this.drive(part, sink)),
                Kind::Optional(place) => this.if_payload(Node::NONE, Value::Place(place.clone()), None, span, sink),
                Kind::Adapted(node, inner, adaptor) => {
                    this.drive_adapted((*node, inner, adaptor), share, (done, span), sink)
                }
                Kind::Zip(parts) => this.drive_zip(parts, (done, span), sink),
                _ => {
                    this.forever(span, |this| {
                        let item = this.pull(stream, None, done);
                        sink(this, item);
                    });
                }
            }
            Value::unit()
        });
    }

    /// The next item, or a jump to `done`. An indexed iterator needs the count of items taken.
    fn pull(&mut self, stream: &Stream<'a>, taken: Option<Var>, done: Label) -> Value<'a> {
        let span = stream.span;
        match (&stream.kind, taken) {
            (Kind::Resumable(inner, taken), _) => self.pull(inner, Some(*taken), done),
            (Kind::Foreign(items), _) => {
                let next = self.compute(
                    span,
                    Ty::Unknown,
                    Effect::Writes,
                    code!(span=> ::core::iter::Iterator::next(&mut #items)),
                );
                self.stop_if(done, span, code!(span=> #next.is_none()));
                let item = self.compute(span, Ty::Unknown, Effect::Writes, code!(span=> #next.unwrap()));
                self.inherit_origins(item, *items);
                Value::passive(item)
            }
            (_, Some(taken)) => {
                let len = stream.len;
                self.stop_if(done, span, code!(span=> #taken >= #len));
                let k = self.advance(taken, span);
                self.item_at(stream, k)
            }
            // It resumes by itself, so it can be run up to its next item.
            _ => self.leavable(span, |this, found| {
                this.drive(stream, &mut |this, item| _ = this.leave(found, item, span));
                this.leave(done, Value::unit(), span)
            }),
        }
    }

    fn drive_zip(&mut self, parts: &[Rc<Stream<'a>>], (done, span): (Label, Span), sink: Sink<'_, 'a, 'f>) {
        let pushed = parts.iter().position(|part| !part.can_be_pulled()).unwrap_or(0);
        let counters: Vec<_> = parts.iter().map(|part| part.len.map(|_| self.counter("taken", span))).collect();
        // A part is not asked for an item once an earlier one has ended.
        let earlier = parts.iter().zip(&counters).take(pushed).filter(|_| parts[pushed].has_effects);
        let ends = Vec::from_iter(earlier.filter_map(|(part, taken)| taken.zip(part.len)));
        let stop_at_end = |this: &mut Self| {
            ends.iter().for_each(|(taken, len)| this.stop_if(done, span, code!(span=> #taken >= #len)))
        };
        stop_at_end(self);
        self.drive(&parts[pushed], &mut |this, item| {
            let items = (0..parts.len())
                .map(|at| if at == pushed { item.clone() } else { this.pull(&parts[at], counters[at], done) });
            let items = items.collect();
            sink(this, Value::Tuple(items));
            stop_at_end(this);
        });
    }

    /// Runs `sink` on the payload of an `Option` or a `Result`. Without one, it jumps to `otherwise`.
    fn if_payload(
        &mut self,
        node: Node,
        optional: Value<'a>,
        otherwise: Option<Label>,
        span: Span,
        sink: Sink<'_, 'a, 'f>,
    ) {
        let Value::Closure(definition) = self.definition(node, prelude::PAYLOAD, span) else { return };
        let split = self.same_payload(optional, span, |source| code!(span=> __ad::split(#source)));
        let (split, pattern) = (self.place_of(split, span), &definition.syntax.inputs[0]);
        let mut found = |this: &mut Self| {
            let payload = this.expr(&definition.syntax.body);
            sink(this, payload);
            Value::unit()
        };
        self.match_or(&split, pattern, &mut found, &mut |this| {
            otherwise.map_or_else(Value::unit, |done| this.leave(done, Value::unit(), span))
        });
    }

    fn drive_adapted(
        &mut self,
        (node, inner, adaptor): (Node, &Stream<'a>, &Adaptor<'a>),
        share: Option<Share>,
        (done, span): (Label, Span),
        sink: Sink<'_, 'a, 'f>,
    ) {
        let is_counted = matches!(
            adaptor,
            Adaptor::Enumerate | Adaptor::Skip(_) | Adaptor::Take(_) | Adaptor::StepBy(_) | Adaptor::SkipWhile(_)
        );
        let counter = if is_counted { self.counter("seen", span) } else { self.vars().count(0) };
        if let Adaptor::Take(count) = adaptor {
            self.stop_if(done, span, code!(span=> #count == 0));
        }
        let step = match adaptor {
            Adaptor::Scan { start, f } => self.expand(node, prelude::SCANNER, vec![start.clone(), f.clone()], span),
            _ => Value::Never,
        };
        self.drive_share(inner, share, &mut |this, item| match adaptor {
            Adaptor::Skip(count) | Adaptor::StepBy(count) => {
                let k = this.advance(counter, span);
                let kept = this.condition(
                    span,
                    if let Adaptor::Skip(_) = adaptor {
                        code!(span=> #k >= #count)
                    } else {
                        code!(span=> #k % #count == 0)
                    },
                );
                this.when(kept, span, |this| sink(this, item));
            }
            Adaptor::Take(count) => {
                this.advance(counter, span);
                sink(this, item);
                this.stop_if(done, span, code!(span=> #counter == #count));
            }
            Adaptor::Filter(f) | Adaptor::TakeWhile(f) => {
                let (item, kept) = this.show(f, item, span);
                let kept = this.boolean(kept, span);
                if let Adaptor::TakeWhile(_) = adaptor {
                    this.stop_if(done, span, code!(span=> !#kept));
                }
                this.when(kept, span, |this| sink(this, item));
            }
            Adaptor::SkipWhile(f) => {
                let place = this.place_of(item, span);
                let is_skipping = this.condition(span, code!(span=> #counter == 0));
                this.when(is_skipping, span, |this| {
                    let reference = Value::Operand(this.borrow(&place, false));
                    let skipped = this.apply(f.clone(), vec![reference], span);
                    let skipped = this.boolean(skipped, span);
                    this.perform(span, code!(span=> #counter = usize::from(!#skipped)));
                });
                let kept = this.condition(span, code!(span=> #counter == 1));
                this.when(kept, span, |this| {
                    let item = Value::Operand(this.read(&place));
                    sink(this, item);
                });
            }
            Adaptor::FilterMap { f, stops } => {
                let optional = this.apply(f.clone(), vec![item], span);
                this.if_payload(node, optional, stops.then_some(done), span, sink);
            }
            Adaptor::Scan { .. } => {
                let optional = this.apply(step.clone(), vec![item], span);
                this.if_payload(node, optional, Some(done), span, sink);
            }
            Adaptor::FlatMap(f) => {
                let items = this.apply_for_items(f, item, span);
                this.drive(&items, sink);
            }
            _ => {
                let k = if is_counted { this.advance(counter, span) } else { counter };
                let item = this.transform(adaptor, item, k, span);
                sink(this, item);
            }
        });
    }

    /// The iterator that `f` returns for `item`.
    pub(super) fn apply_for_items(&mut self, f: &Value<'a>, item: Value<'a>, span: Span) -> Rc<Stream<'a>> {
        if let Value::Closure(closure) = f {
            let tail = super::expr::tail_of(&closure.syntax.body);
            self.wanted_as_iterators.insert(Node::of(tail));
        }
        let items = self.apply(f.clone(), vec![item], span);
        self.stream_of(items, false, span)
    }
}
