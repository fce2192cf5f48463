//! Iterators at compile time, and the loops that they become.
//!
//! An iterator whose length is known before it runs is *indexed*: its item number `k` can be made
//! directly, so `zip`, `rev` and `skip` are arithmetic on `k` and one counted loop drives the whole
//! chain. Any other iterator pushes each item into the code of whatever follows it.

use std::rc::Rc;

use proc_macro2::{Span, TokenStream};

use super::activity::Activation;
use super::pattern::{BindingMode, Part};
use super::place::Place;
use super::{Lowerer, Node, Value, prelude};
use crate::ir::{Effect, Label, LoopKind, Op, Shape, Step, Stmt, Var, code};
use crate::ty::Ty;

#[derive(Clone)]
pub(super) struct Stream<'a> {
    pub(super) kind: Kind<'a>,
    /// The length, if it is indexed.
    pub(super) len: Option<Var>,
    pub(super) is_parallel: bool,
    /// Whether making an item may have an effect, so that none can be passed over.
    pub(super) has_effects: bool,
    pub(super) is_endless: bool,
    /// Whether its own closure changes a variable.
    pub(super) has_state: bool,
    pub(super) span: Span,
}

#[derive(Clone)]
pub(super) enum Kind<'a> {
    Range(Var),
    Elements(Elements),
    Slices {
        elements: Elements,
        slicing: Slicing,
        size: Var,
    },
    /// A passive iterator, in this variable.
    Foreign(Var),
    Optional(Place),
    Adapted(Node, Rc<Stream<'a>>, Adaptor<'a>),
    Zip(Vec<Rc<Stream<'a>>>),
    Chain([Rc<Stream<'a>>; 2]),
    /// One task's share of a parallel iterator.
    Chunk(Rc<Stream<'a>>, Share),
    /// An indexed iterator in a `mut` variable, and the variable that counts the items taken.
    Resumable(Rc<Stream<'a>>, Var),
}

/// The indices that one task runs.
#[derive(Clone, Copy)]
pub(super) struct Share {
    pub(super) start: Var,
    pub(super) end: Var,
    pub(super) kind: LoopKind,
}

#[derive(Clone)]
pub(super) struct Elements {
    /// The runtime's `Items`.
    pub(super) items: Var,
    pub(super) len: Var,
    /// An element's type and how it is handed out, with the address of all the elements.
    pub(super) part: Part,
    pub(super) origins: Vec<Activation>,
    pub(super) name: String,
}

#[derive(Clone, Copy)]
pub(super) enum Slicing {
    Chunks { exact: bool, from_end: bool },
    Windows,
}

#[derive(Clone)]
pub(super) enum Adaptor<'a> {
    Map(Value<'a>),
    Inspect(Value<'a>),
    /// Copies out of an item that is known to be a reference.
    Dereference,
    Enumerate,
    Reverse,
    Cycle,
    Skip(Var),
    Take(Var),
    StepBy(Var),
    Filter(Value<'a>),
    FilterMap {
        f: Value<'a>,
        stops: bool,
    },
    FlatMap(Value<'a>),
    TakeWhile(Value<'a>),
    SkipWhile(Value<'a>),
    Scan {
        start: Value<'a>,
        f: Value<'a>,
    },
}

impl<'a> Adaptor<'a> {
    fn function(&self) -> Option<&Value<'a>> {
        match self {
            Self::Map(f)
            | Self::Inspect(f)
            | Self::Filter(f)
            | Self::FlatMap(f)
            | Self::TakeWhile(f)
            | Self::SkipWhile(f) => Some(f),
            Self::FilterMap { f, .. } | Self::Scan { f, .. } => Some(f),
            _ => None,
        }
    }

    fn is_stateless(&self) -> bool {
        matches!(
            self,
            Self::Map(_)
                | Self::Inspect(_)
                | Self::Dereference
                | Self::Filter(_)
                | Self::FilterMap { stops: false, .. }
        )
    }
}

/// Replaces the iterator at the bottom of a chain, if it can.
type Rebase<'r, 'a, 'f> = &'r mut dyn FnMut(&mut Lowerer<'a, 'f>, &Rc<Stream<'a>>) -> Option<Rc<Stream<'a>>>;

/// The code that takes each item.
pub(super) type Sink<'s, 'a, 'f> = &'s mut dyn FnMut(&mut Lowerer<'a, 'f>, Value<'a>);

impl<'a> Stream<'a> {
    pub(super) fn new(kind: Kind<'a>, len: Option<Var>, span: Span) -> Self {
        let inner = match &kind {
            Kind::Adapted(_, inner, _) | Kind::Chunk(inner, _) | Kind::Resumable(inner, _) => {
                std::slice::from_ref(inner)
            }
            Kind::Zip(parts) => parts,
            Kind::Chain(parts) => parts,
            _ => &[],
        };
        let is_parallel = inner.iter().any(|inner| inner.is_parallel) && !matches!(kind, Kind::Chunk(..));
        let has_effects = inner.iter().any(|inner| inner.has_effects) || matches!(kind, Kind::Resumable(..));
        let is_endless = match &kind {
            Kind::Adapted(_, _, Adaptor::Take(_)) => false,
            Kind::Adapted(_, _, Adaptor::Cycle) => true,
            Kind::Zip(parts) => parts.iter().all(|part| part.is_endless),
            _ => inner.iter().any(|inner| inner.is_endless),
        };
        Self { kind, len, is_parallel, has_effects, is_endless, has_state: false, span }
    }

    /// The length of the indexed iterator that it is built on, whose indices tasks share out.
    pub(super) fn base_len(&self) -> Option<Var> {
        self.len.or_else(|| if let Kind::Adapted(_, inner, _) = &self.kind { inner.base_len() } else { None })
    }

    /// Whether running it again gives the same items. A stream is only a description, so it is its own clone.
    pub(super) fn can_be_repeated(&self) -> bool {
        let is_repeatable = match &self.kind {
            Kind::Range(_) | Kind::Slices { .. } => true,
            Kind::Elements(elements) => matches!(elements.part.mode, BindingMode::Borrow { .. }),
            Kind::Adapted(_, inner, _) => inner.can_be_repeated(),
            Kind::Zip(parts) => parts.iter().all(|part| part.can_be_repeated()),
            Kind::Chain(parts) => parts.iter().all(|part| part.can_be_repeated()),
            _ => false,
        };
        is_repeatable && !self.has_state
    }

    /// Whether it can be asked for one item at a time.
    fn can_be_pulled(&self) -> bool {
        self.len.is_some() || matches!(self.kind, Kind::Foreign(_) | Kind::Resumable(..))
    }
}

impl<'a, 'f> Lowerer<'a, 'f> {
    pub(super) fn adapted(
        &mut self,
        node: Node,
        mut inner: Rc<Stream<'a>>,
        adaptor: Adaptor<'a>,
        span: Span,
    ) -> Rc<Stream<'a>> {
        if matches!(adaptor, Adaptor::Reverse) && inner.len.is_none() {
            if let Some(reversed) = self.rebuilt(&inner, &mut |this, base| {
                base.len.map(|_| this.adapted(node, base.clone(), Adaptor::Reverse, span))
            }) {
                return reversed;
            }
            inner = self.buffered(node, inner, span);
        }
        let may_pass_over = inner.is_parallel || !inner.has_effects;
        let len = inner.len.and_then(|len| match adaptor {
            Adaptor::Map(_) | Adaptor::Inspect(_) | Adaptor::Dereference | Adaptor::Enumerate | Adaptor::Reverse => {
                Some(len)
            }
            Adaptor::Cycle => Some(self.count(span, "len", code!(span=> #len.saturating_mul(usize::MAX)))),
            Adaptor::Take(count) => Some(self.count(span, "len", code!(span=> #len.min(#count)))),
            Adaptor::Skip(count) if may_pass_over => {
                Some(self.count(span, "len", code!(span=> #len.saturating_sub(#count))))
            }
            Adaptor::StepBy(step) if may_pass_over => Some(self.count(span, "len", code!(span=> #len.div_ceil(#step)))),
            _ => None,
        });
        let has_effects = adaptor.function().is_some_and(|f| !self.is_pure(f));
        let has_state = matches!(adaptor.function(), Some(Value::Closure(closure)) if self.survey_closure(closure, false, false).may_store);
        let stream = Stream::new(Kind::Adapted(node, inner, adaptor), len, span);
        Rc::new(Stream { has_effects: stream.has_effects || has_effects, has_state, ..stream })
    }

    pub(super) fn dereferenced(&mut self, stream: Rc<Stream<'a>>) -> Rc<Stream<'a>> {
        let span = stream.span;
        self.adapted(Node::of(&*stream), stream, Adaptor::Dereference, span)
    }

    fn is_pure(&self, function: &Value<'a>) -> bool {
        match function {
            Value::Closure(closure) => !self.survey_closure(closure, false, false).has_effects,
            Value::Path(path) => {
                super::call::owner_and_name(path).is_some_and(|(owner, _)| Ty::named(&owner).is_number())
            }
            _ => false,
        }
    }

    /// The same adaptors on another base, if each of them treats every item alike.
    fn rebuilt(&mut self, stream: &Rc<Stream<'a>>, change: Rebase<'_, 'a, 'f>) -> Option<Rc<Stream<'a>>> {
        match &stream.kind {
            Kind::Adapted(node, inner, adaptor) if stream.len.is_none() && adaptor.is_stateless() => {
                let inner = self.rebuilt(inner, change)?;
                Some(self.adapted(*node, inner, adaptor.clone(), stream.span))
            }
            _ => change(self, stream),
        }
    }

    /// The same items, collected first, so that they are indexed.
    pub(super) fn buffered(&mut self, node: Node, stream: Rc<Stream<'a>>, span: Span) -> Rc<Stream<'a>> {
        if !stream.is_parallel && (stream.has_effects || stream.is_endless) {
            self.refuse_at(
                span,
                "to be differentiated, this iterator would have to run ahead of its use, and it may be endless or have effects",
                "`.collect()` it into a `Vec` first, or write a loop with an index",
            );
        }
        let all = self.collect(node, &stream, span);
        self.stream_of(all, false, span)
    }

    pub(super) fn zipped(&mut self, mut parts: Vec<Rc<Stream<'a>>>, span: Span) -> Rc<Stream<'a>> {
        // One part can push its items. The others must be pulled.
        let pushed = parts.iter().position(|part| !part.can_be_pulled());
        let rest = parts.iter_mut().skip(pushed.map_or(usize::MAX, |position| position + 1));
        rest.filter(|part| !part.can_be_pulled()).for_each(|part| *part = self.resumable(part.clone()));
        let lens: Option<Vec<_>> = parts.iter().map(|part| part.len).collect();
        let len = lens.and_then(|lens| {
            let (first, rest) = lens.split_first()?;
            Some(self.count(span, "len", code!(span=> #first #(.min(#rest))*)))
        });
        Rc::new(Stream::new(Kind::Zip(parts), len, span))
    }

    pub(super) fn chained(&mut self, node: Node, mut parts: [Rc<Stream<'a>>; 2], span: Span) -> Rc<Stream<'a>> {
        let is_parallel = parts[0].is_parallel;
        for part in parts.iter_mut().filter(|part| is_parallel && part.len.is_none()) {
            *part = self.buffered(node, part.clone(), span);
        }
        let len =
            parts[0].len.zip(parts[1].len).map(|(a, b)| self.count(span, "len", code!(span=> #a.saturating_add(#b))));
        Rc::new(Stream { is_parallel, ..Stream::new(Kind::Chain(parts), len, span) })
    }

    /// An iterator in a `mut` variable goes on from where it was left.
    pub(super) fn resumable(&mut self, stream: Rc<Stream<'a>>) -> Rc<Stream<'a>> {
        let span = stream.span;
        if stream.is_parallel {
            return stream;
        }
        let mut resume = |this: &mut Self, base: &Rc<Stream<'a>>| match base.kind {
            Kind::Foreign(_) | Kind::Resumable(..) => Some(base.clone()),
            _ => base
                .len
                .map(|_| Rc::new(Stream::new(Kind::Resumable(base.clone(), this.counter("taken", span)), None, span))),
        };
        self.rebuilt(&stream, &mut resume).unwrap_or_else(|| {
            let buffered = self.buffered(Self::node_of(&stream), stream.clone(), span);
            resume(self, &buffered).unwrap_or(buffered)
        })
    }

    /// A node for the statements that are made for a stream, the same in every pass.
    fn node_of(stream: &Stream) -> Node {
        match &stream.kind {
            Kind::Adapted(node, ..) => *node,
            Kind::Zip(parts) => Self::node_of(&parts[0]),
            Kind::Chain(parts) => Self::node_of(&parts[0]),
            _ => Node::NONE,
        }
    }

    fn counter(&mut self, name: &str, span: Span) -> Var {
        let counter = self.vars().index(name);
        self.emit(Stmt::plain(span, [counter], Effect::Writes, code!(span=> 0usize)));
        self.vars().mutable(counter)
    }

    /// The counter's value, after which it goes up by one.
    fn advance(&mut self, counter: Var, span: Span) -> Var {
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

    fn offset(&mut self, span: Span, shape: Shape, tokens: TokenStream) -> Var {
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
            _ => Effect::Writes,
        };
        self.emit(Stmt::plain(span, [primal], effect, tokens));
        let address = elements.part.address.map(|cells| self.step(span, step, cells, keys));
        let twin = self.bound_twin(primal, &Part { ty, address, mode: elements.part.mode }, span);
        self.set_origins(primal, elements.origins.clone());
        Value::Operand(self.paired(primal, twin))
    }

    fn slice_at(&mut self, elements: &Elements, slicing: Slicing, size: Var, k: Var, span: Span) -> Value<'a> {
        let (items, total) = (elements.items, elements.len);
        let start = match slicing {
            Slicing::Windows => k,
            Slicing::Chunks { from_end: false, .. } => self.count(span, "start", code!(span=> #k * #size)),
            Slicing::Chunks { from_end: true, .. } => {
                self.count(span, "start", code!(span=> (#total - #k * #size).saturating_sub(#size)))
            }
        };
        let end = match slicing {
            Slicing::Chunks { from_end: true, .. } => code!(span=> #total - #k * #size),
            Slicing::Chunks { exact: false, .. } => code!(span=> #start + #size.min(#total - #start)),
            _ => code!(span=> #start + #size),
        };
        let end = self.count(span, "end", end);
        let get = if matches!(elements.part.mode, BindingMode::Borrow { mutable: true }) {
            code!(span=> get_many_mut)
        } else {
            code!(span=> get_many)
        };
        let step = Step::Slice { start: true, end: true, inclusive: false };
        let slice = self.handed_out(
            elements,
            Ty::Slice(Rc::new(elements.part.ty.clone())),
            code!(span=> #items.#get(#start, #end)),
            (step, &[start, end]),
            span,
        );
        if let (Slicing::Chunks { .. }, Value::Operand(crate::ir::Operand { twin: Some(chunk), .. })) =
            (slicing, &slice)
        {
            self.program.chunk_numbers.insert(*chunk, k);
        }
        slice
    }

    /// What an adaptor that keeps every item makes of item number `k`.
    fn transform(&mut self, adaptor: &Adaptor<'a>, item: Value<'a>, k: Var, span: Span) -> Value<'a> {
        match adaptor {
            Adaptor::Map(f) => self.apply(f.clone(), vec![item], span),
            Adaptor::Inspect(f) => self.show(f, item, span).0,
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
        let (region, ()) = self.region(|this| body(this, k));
        self.emit(Stmt::new(span, [], Op::Loop { descending: false, kind }, [start, end]).with(region.taking([k])));
    }

    /// Runs `sink` on each item, in order.
    pub(super) fn drive(&mut self, stream: &Stream<'a>, sink: Sink<'_, 'a, 'f>) {
        self.drive_share(stream, None, sink);
    }

    pub(super) fn drive_share(&mut self, stream: &Stream<'a>, share: Option<Share>, sink: Sink<'_, 'a, 'f>) {
        let span = stream.span;
        if let Some(len) = stream.len {
            let whole = Share { start: self.vars().count(0), end: len, kind: LoopKind::Sequential };
            return self.repeat_for(share.unwrap_or(whole), span, |this, k| {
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
        self.drive(&parts[pushed], &mut |this, item| {
            let items = (0..parts.len())
                .map(|at| if at == pushed { item.clone() } else { this.pull(&parts[at], counters[at], done) });
            let items = items.collect();
            sink(this, Value::Tuple(items));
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
    fn apply_for_items(&mut self, f: &Value<'a>, item: Value<'a>, span: Span) -> Rc<Stream<'a>> {
        if let Value::Closure(closure) = f {
            let tail = super::expr::tail_of(&closure.syntax.body);
            self.wanted_as_iterators.insert(Node::of(tail));
        }
        let items = self.apply(f.clone(), vec![item], span);
        self.stream_of(items, false, span)
    }
}
