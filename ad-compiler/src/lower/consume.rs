//! Methods that use an iterator up. Sums, products and `collect` are here; the rest are in the prelude.

use std::rc::Rc;

use proc_macro2::Span;
use syn::{Expr, ExprMethodCall};

use super::builder::Refusal;
use super::infer::turbofish;
use super::stream::{Kind, Share, Stream};
use super::{Lowerer, Node, Value, prelude};
use crate::ir::{Effect, LoopKind, Op, Operand, Role, Step, Stmt, Var, code};
use crate::ty::Ty;

/// A `Vec` that a loop fills by index.
pub(super) struct Collection {
    /// The runtime's `Collector`, and what puts its elements.
    collector: Var,
    places: Var,
    /// The address of the elements' cells.
    cells: Var,
    element: Ty,
    is_active: bool,
    origins: Vec<super::Activation>,
}

impl<'a> Lowerer<'a, '_> {
    /// Lowers `call` if it is a method of an iterator.
    pub(super) fn iterator_method(&mut self, expr: &'a Expr, call: &'a ExprMethodCall) -> Option<Value<'a>> {
        let (name, count, span, node) = (call.method.to_string(), call.args.len(), call.method.span(), Node::of(expr));
        let (is_stream, parallel) = (self.is_stream(&call.receiver), self.is_parallel(&call.receiver));
        let definition = prelude::consumer(&name, count, parallel);
        let is_native = matches!((name.as_str(), count), ("sum" | "product" | "collect", 0) | ("for_each", 1));
        // Slices have a `last`, and passive values may have any method.
        let is_consumer =
            (is_native || definition.is_some()) && (is_stream || name != "last" && self.could_be_iterator(call));
        if !is_consumer && self.is_stream(expr) && name != "drain" {
            return Some(Value::Stream(self.stream(expr, false)));
        }
        if !is_consumer && !is_stream {
            return None;
        }
        let stream = self.stream(&call.receiver, false);
        let expected = turbofish(call).map(Ty::of).or_else(|| self.expected.get(&node).cloned()).unwrap_or_default();
        Some(match (name.as_str(), definition) {
            ("collect", _) => self.collect_as(node, &stream, call, &expected),
            ("sum" | "product", _) => self.total(node, &stream, call, &expected),
            ("for_each", _) if stream.is_parallel => {
                let f = self.callable(&call.args[0]);
                self.parallel_for_each(&stream, &f, span)
            }
            ("len", _) if let Some(len) = stream.len => Value::passive(len),
            (_, Some(mut definition)) => {
                // A `Vec<T>` is also filled from `&T`.
                if name == "partition" && expected.field(0).element().is_some_and(Ty::is_flat) {
                    definition = prelude::PARTITION_INTO_VALUES;
                }
                let mut arguments = vec![Value::Stream(stream)];
                arguments.extend(call.args.iter().map(|argument| self.callable(argument)));
                self.expand(node, definition, arguments, span)
            }
            _ => self.on_passive_items(node, &stream, call),
        })
    }

    /// Whether a receiver that does not show itself to be an iterator must be treated as one.
    fn could_be_iterator(&self, call: &ExprMethodCall) -> bool {
        let takes_closure = call.args.iter().any(|argument| matches!(super::expr::bare(argument), Expr::Closure(_)));
        let is_adapted = matches!(super::expr::bare(&call.receiver), Expr::Range(_) | Expr::MethodCall(_));
        takes_closure
            || is_adapted && self.must_lower(&call.receiver)
            || matches!(super::expr::bare(&call.receiver), Expr::Range(_))
    }

    /// Any other method of an iterator, which is fine if the items have no derivative.
    fn on_passive_items(&mut self, node: Node, stream: &Rc<Stream<'a>>, call: &'a ExprMethodCall) -> Value<'a> {
        let (method, turbofish, span) = (&call.method, &call.turbofish, call.method.span());
        let refusal = Refusal::new(
            format!("`{method}` has no derivative for this iterator"),
            if method == "collect" {
                "collect differentiated values into a `Vec`"
            } else {
                "write it as a `for` loop, or `.collect()` the values into a `Vec` and index that"
            },
        );
        let all = self.collect(node, stream, span);
        let all = self.inert_tokens(all, span, &refusal);
        // A total is taken in order, so that its bits do not vary.
        let items = if stream.is_parallel && method != "sum" && method != "product" {
            code!(span=> __ad::IntoParallelIterator::into_par_iter(#all))
        } else {
            code!(span=> #all.into_iter())
        };
        let arguments = call.args.iter().map(|argument| self.argument(argument)).collect();
        let value = self.plain_call(code!(span=> #items.#method #turbofish), arguments, &refusal, span);
        if let Value::Operand(result) = &value {
            let expected = self.expected.get(&node).cloned().unwrap_or_default();
            self.vars()[result.primal].ty = self.method_result(&Ty::Unknown, call).merge(&expected);
        }
        value
    }

    fn collect_as(
        &mut self,
        node: Node,
        stream: &Rc<Stream<'a>>,
        call: &'a ExprMethodCall,
        expected: &Ty,
    ) -> Value<'a> {
        let span = call.method.span();
        let value = match expected {
            Ty::Optional(_) => self.try_collect(node, stream, span),
            Ty::Vec(_) | Ty::Unknown if !self.facts.not_floats.contains(&node) => self.collect(node, stream, span),
            _ => return self.on_passive_items(node, stream, call),
        };
        let operand = self.materialise(value, span);
        if *expected == Ty::Unknown && operand.twin.is_none() {
            // It may be meant to make anything at all.
            self.facts.not_floats.insert(node);
        }
        Value::Operand(match turbofish(call) {
            Some(written) => self.ascribe(operand, Ty::of(written), quote::ToTokens::to_token_stream(written), span),
            None => operand,
        })
    }

    fn try_collect(&mut self, node: Node, stream: &Rc<Stream<'a>>, span: Span) -> Value<'a> {
        let stream = if stream.is_parallel { self.buffered(node, stream.clone(), span) } else { stream.clone() };
        self.expand(node, prelude::TRY_COLLECT, vec![Value::Stream(stream)], span)
    }

    /// The items in a `Vec`.
    pub(super) fn collect(&mut self, node: Node, stream: &Rc<Stream<'a>>, span: Span) -> Value<'a> {
        let Some(len) = stream.len else {
            let definition = if stream.is_parallel { prelude::PUSH_ALL_CHUNKS } else { prelude::PUSH_ALL };
            return self.expand(node, definition, vec![Value::Stream(stream.clone())], span);
        };
        let mut collection = self.collection();
        let mut fill = |this: &mut Self, share| {
            this.repeat_for(share, span, |this, k| {
                let item = this.item_at(stream, k);
                this.put(&mut collection, k, item, span);
            });
        };
        let (filling, ()) = self.region(|this| {
            if stream.is_parallel {
                let chunks = this.vars().helper("chunks");
                let tasks =
                    this.tasks(chunks, LoopKind::Elementwise, span, |this, _, share| (fill(this, share), Vec::new()).1);
                this.run_tasks(tasks, len);
            } else {
                let start = this.vars().count(0);
                fill(this, Share { start, end: len, kind: LoopKind::Sequential });
            }
        });
        self.finish_collection(collection, len, filling.stmts, span)
    }

    pub(super) fn collection(&mut self) -> Collection {
        let (collector, places) =
            (self.vars().named("collector", Role::Value, Ty::Unknown), self.items_variable("places"));
        let cells = self.vars().named("collected_at", Role::Twin, Ty::address());
        self.program.exclusive.insert(cells, None);
        Collection { collector, places, cells, element: Ty::Unknown, is_active: false, origins: Vec::new() }
    }

    pub(super) fn put(&mut self, collection: &mut Collection, index: Var, item: Value<'a>, span: Span) {
        let item = self.materialise(item, span);
        let (places, value) = (collection.places, item.primal);
        let twin = item.twin.map(|_| self.canonical_twin(item, span));
        self.update_place(span, code!(span=> #places.put(#index, #value)));
        if let Some(twin) = twin {
            let address = self.step(span, Step::Index, collection.cells, &[index]);
            self.emit(Stmt::new(span, [], Op::Store, [address, twin]));
        }
        (collection.element, collection.is_active) = (self.ty(value), twin.is_some());
        collection.origins.extend(self.origins.get(&value).into_iter().flatten());
    }

    /// Emits `filling`, which puts all `len` elements, and gives the `Vec`.
    pub(super) fn finish_collection(
        &mut self,
        collection: Collection,
        len: Var,
        filling: Vec<Stmt>,
        span: Span,
    ) -> Value<'a> {
        let Collection { collector, places, cells, element, is_active, origins } = collection;
        self.emit(Stmt::plain(span, [collector, places], Effect::Writes, code!(span=> __ad::Collector::new(#len))));
        let primal = self.vars().temporary("t", Ty::Vec(Rc::new(element)));
        let twin = is_active.then(|| self.vars().like(primal, Role::Twin));
        if let Some(twin) = twin {
            self.emit(Stmt::plain(span, [twin], Effect::Writes, code!(span=> __ad::buffer(__cx, #len))));
            self.emit(Stmt::plain(span, [cells], Effect::Reads, code!(span=> #twin.elements())));
        }
        self.current().stmts.extend(filling);
        self.emit(Stmt::plain(span, [primal], Effect::Writes, code!(span=> #collector.finish())));
        self.set_origins(primal, origins);
        if let (Some(twin), Some(Ty::Float)) = (twin, self.ty(primal).element()) {
            // An adjoint's forward sweep stores no float in it, so its type must come from the value's.
            self.emit(Stmt::plain(
                span,
                [],
                Effect::Reads,
                code!(span=> (&__ad::Probe(&#primal)).twin_type(__cx).tie(&#twin)),
            ));
        }
        // The twin is handed on only now that it is full.
        let twin = twin.map(|twin| self.mirror(span, primal, Op::Copy, [twin]));
        Value::Operand(Operand { primal, twin })
    }

    fn total(&mut self, node: Node, stream: &Rc<Stream<'a>>, call: &'a ExprMethodCall, expected: &Ty) -> Value<'a> {
        let (span, is_sum) = (call.method.span(), call.method == "sum");
        if let Ty::Optional(_) = expected {
            let all = self.try_collect(node, stream, span);
            return self.expand(
                node,
                &format!("|all| all.map(|all| all.into_iter().{}())", call.method),
                vec![all],
                span,
            );
        }
        if *expected == Ty::Int || self.facts.not_floats.contains(&node) {
            return self.on_passive_items(node, stream, call);
        }
        if stream.is_parallel && !is_sum {
            return self.parallel_product(node, stream, *expected == Ty::Float, span);
        }
        let accumulate =
            |this: &mut Self, stream: &Stream<'a>| this.accumulate(node, stream, call, *expected == Ty::Float);
        if !stream.is_parallel {
            return Value::Operand(accumulate(self, stream));
        }
        let (chunks, mut sums) = (self.vars().helper("chunks"), Vec::new());
        let tasks = self.tasks(chunks, LoopKind::Elementwise, span, |this, _, share| {
            let part = accumulate(this, &Stream::new(Kind::Chunk(stream.clone(), share), None, span));
            let primal = this.vars().temporary("sum", Ty::Float);
            sums = vec![(primal, part.primal)];
            sums.extend(part.twin.map(|twin| (this.vars().like(primal, Role::Twin), twin)));
            sums.clone()
        });
        let len = self.shared_len(stream);
        self.run_tasks(tasks, len);
        Value::Operand(Operand { primal: sums[0].0, twin: sums.get(1).map(|&(twin, _)| twin) })
    }

    fn parallel_product(&mut self, node: Node, stream: &Rc<Stream<'a>>, is_float: bool, span: Span) -> Value<'a> {
        let definition = if is_float { prelude::PRODUCT_OF_FLOAT_CHUNKS } else { prelude::PRODUCT_OF_CHUNKS };
        let value = self.expand(node, definition, vec![Value::Stream(stream.clone())], span);
        let product = self.materialise(value, span);
        if !is_float && product.twin.is_none() && self.ty(product.primal) != Ty::Float {
            // Only the user's own call can tell rustc what type the chunks give.
            self.facts.not_floats.insert(node);
        }
        Value::Operand(product)
    }

    /// The sum or the product of floats, in order.
    fn accumulate(&mut self, node: Node, stream: &Stream<'a>, call: &ExprMethodCall, is_float: bool) -> Operand {
        let (span, is_sum) = (call.method.span(), call.method == "sum");
        let primal = self.vars().named(&call.method.to_string(), Role::Value, Ty::Float);
        self.vars()[primal].annotation = turbofish(call).map(quote::ToTokens::to_token_stream);
        self.emit(Stmt::plain(
            span,
            [primal],
            Effect::Writes,
            if is_sum { code!(span=> -0.0) } else { code!(span=> 1.0) },
        ));
        let twin = self.mirror(span, primal, Op::Zero, [primal]);
        [primal, twin].into_iter().for_each(|var| _ = self.vars().mutable(var));
        let (total, mut is_active) = (self.place_of(Value::Operand(Operand { primal, twin: Some(twin) }), span), false);
        self.drive(stream, &mut |this, item| {
            let term = this.number(item, span);
            let ty = this.ty(term.primal);
            if ty != Ty::Float && (ty != Ty::Unknown && *ty.peeled() != Ty::Unknown || term.twin.is_none() && !is_float)
            {
                this.facts.not_floats.insert(node);
            }
            is_active |= term.twin.is_some();
            let op = if is_sum {
                syn::BinOp::AddAssign(syn::Token![+=](span))
            } else {
                syn::BinOp::MulAssign(syn::Token![*=](span))
            };
            this.update(&total, op, term);
        });
        let result = self.read(&total);
        Operand { primal: result.primal, twin: result.twin.filter(|_| is_active) }
    }
}
