//! Methods that use an iterator up. Sums and products are here, and most of the rest are in the prelude.

mod collect;
mod lookahead;

use std::rc::Rc;

use syn::{Expr, ExprMethodCall};

use super::builder::Refusal;
use super::infer::turbofish;
use super::stream::{Kind, Stream};
use super::{Lowerer, Node, Value, prelude};
use crate::ir::{Effect, LoopKind, Op, Operand, Role, Stmt, code};
use crate::ty::Ty;

/// Whether `call` is a consumer that needs more than a definition from the prelude.
fn is_native(call: &ExprMethodCall, parallel: bool) -> bool {
    match (call.method.to_string().as_str(), call.args.len()) {
        ("sum" | "product" | "collect" | "unzip", 0) | ("for_each" | "partition", 1) => true,
        ("partition_map" | "cmp" | "partial_cmp" | "eq" | "ne" | "lt" | "le" | "gt" | "ge", 1) => parallel,
        _ => false,
    }
}

/// Whether `call`, on a parallel iterator, is known to give something else.
pub(super) fn ends_parallel_iterator(call: &ExprMethodCall) -> bool {
    is_native(call, true)
        || prelude::find(prelude::PARALLEL, &call.method.to_string(), call.args.len() + 1).is_some()
        || ["min", "max", "len"].iter().any(|name| call.method == name)
}

/// The function of the result's type that `call` hands its iterator to.
fn function_of_result(call: &ExprMethodCall) -> Option<&'static str> {
    let functions = [("sum", "sum"), ("product", "product"), ("collect", "from_iter")];
    functions.into_iter().find(|(method, _)| call.method == method).map(|(_, function)| function)
}

fn is_fold(expr: &Expr) -> bool {
    matches!(super::expr::bare(expr), Expr::MethodCall(call) if call.method == "fold" || call.method == "fold_with")
}

impl<'a> Lowerer<'a, '_> {
    /// Lowers `call` if it is a method of an iterator.
    pub(super) fn iterator_method(&mut self, expr: &'a Expr, call: &'a ExprMethodCall) -> Option<Value<'a>> {
        let (name, count, span, node) = (call.method.to_string(), call.args.len(), call.method.span(), Node::of(expr));
        let (is_stream, parallel) = (self.is_stream(&call.receiver), self.is_parallel(&call.receiver));
        let definition = prelude::consumer(&name, count, parallel);

        // Slices have a `last`, and passive values may have any method.
        let is_consumer = (is_native(call, parallel) || definition.is_some())
            && (is_stream || name != "last" && self.could_be_iterator(call));
        if !is_consumer && self.is_stream(expr) && name != "drain" {
            return Some(Value::Stream(self.stream(expr, false)));
        }
        if !is_consumer && !is_stream {
            return None;
        }
        let stream = self.stream(&call.receiver, false);
        let expected = self.wanted_of(node, call);
        Some(match (name.as_str(), definition) {
            ("collect", _) => self.collect_as(node, &stream, call, &expected),
            ("sum" | "product", _) => self.total(node, &stream, call, &expected),
            ("for_each", _) if stream.is_parallel => {
                let f = self.callable(&call.args[0]);
                self.parallel_for_each(&stream, &f, span)
            }
            ("remainder" | "into_remainder", _) if let Some(rest) = self.remainder(&stream, span) => rest,
            ("len", _) if let Some(len) = stream.len => Value::passive(len),
            ("unzip", _) => self.unzip(node, &stream, span),
            ("partition", _) => {
                // A `Vec<T>` is also filled from `&T`.
                let is_flat = expected.field(0).element().is_some_and(Ty::is_flat);
                let definition = if is_flat { prelude::PARTITION_INTO_VALUES } else { prelude::PARTITION };
                let mut arguments = vec![Value::Stream(stream.clone()), self.callable(&call.args[0])];
                arguments.extend(stream.is_parallel.then(|| self.definition(node, definition, span)));
                self.expand(
                    node,
                    if stream.is_parallel { prelude::PARTITION_CHUNKS } else { definition },
                    arguments,
                    span,
                )
            }
            ("partition_map", _)
                if parallel && let Some(sides) = self.partition_map(node, &stream, &call.args[0], span) =>
            {
                sides
            }
            ("cmp" | "partial_cmp" | "eq" | "ne" | "lt" | "le" | "gt" | "ge", _) if count == 1 => {
                let other = self.stream(&call.args[0], parallel);
                let sides = vec![self.collect(node, &stream, span), self.collect(node, &other, span)];
                self.expand(node, &format!("|a, b| __ad_primal!(a.iter().{name}(&b))"), sides, span)
            }
            (_, Some(definition)) => {
                let merges_folds = parallel && name == "reduce" && is_fold(&call.receiver);
                let mut arguments = vec![Value::Stream(stream)];
                for argument in &call.args {
                    let is_stream = name.starts_with("interleave");
                    arguments.push(if is_stream {
                        Value::Stream(self.stream(argument, true))
                    } else {
                        self.callable(argument)
                    });
                }
                self.expand(node, if merges_folds { prelude::MERGE_FOLDS } else { definition }, arguments, span)
            }
            _ => self.look_ahead(node, &stream, call).unwrap_or_else(|| self.on_passive_items(node, &stream, call)),
        })
    }

    /// The type that the call's turbofish or its context asks for.
    fn wanted_of(&self, node: Node, call: &ExprMethodCall) -> Ty {
        turbofish(call).map(|ty| self.types.of(ty)).or_else(|| self.expected.get(&node).cloned()).unwrap_or_default()
    }

    /// Whether a receiver that does not show itself to be an iterator must be treated as one.
    fn could_be_iterator(&self, call: &ExprMethodCall) -> bool {
        // A collection is none, so it has a method of that name from somewhere that the macro has not read.
        let ty = self.type_of(&call.receiver);
        if ty.element().is_some() || self.is_record(&ty) && self.must_lower(&call.receiver) {
            return false;
        }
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
            match method.to_string().as_str() {
                "collect" | "collect_vec_list" => "collect differentiated values into a `Vec`",
                "partition_map" => "write its closure here, with `Left(..)` or `Right(..)` as the value of each branch",
                "remainder" | "into_remainder" | "take_remainder" => {
                    "take the remainder as a slice, as in `&values[len / size * size..]`"
                }
                "tuple_windows" => "`.collect()` the values into a `Vec`, and take its `windows`",
                _ => "write it as a `for` loop, or `.collect()` the values into a `Vec` and index that",
            },
        );
        let all = self.collect(node, stream, span);
        let expected = self.wanted_of(node, call);
        if let Some(value) = self.library_total(node, call, &all, &expected) {
            return value;
        }
        if let (Value::Operand(Operand { primal, twin: twin @ Some(_) }), Some(name)) = (&all, function_of_result(call))
            && (matches!(&expected, Ty::Named(named) if !named.is_of("std"))
                || method != "collect"
                    && self.ty(*primal).element().is_some_and(|item| matches!(item.peeled(), Ty::Named(_))))
        {
            let items = Operand {
                primal: self.compute(span, Ty::Unknown, Effect::Writes, code!(span=> #primal.into_iter())),
                twin: *twin,
            };
            return self.call_of_result(
                name,
                Value::Operand(items),
                |items| code!(span=> #items.#method #turbofish()),
                expected,
                span,
            );
        }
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
            self.vars()[result.primal].ty = self.method_result(&Ty::Unknown, call).merge(&expected);
        }
        value
    }

    fn total(&mut self, node: Node, stream: &Rc<Stream<'a>>, call: &'a ExprMethodCall, expected: &Ty) -> Value<'a> {
        let (span, is_sum) = (call.method.span(), call.method == "sum");
        if let Ty::Optional(payload) = expected {
            return self.try_total(node, stream, call, payload);
        }
        if *expected == Ty::Int || matches!(expected, Ty::Named(_)) || self.facts.not_floats.contains(&node) {
            return self.on_passive_items(node, stream, call);
        }
        let is_float = *expected == Ty::Float || stream.has_floats;
        let accumulate = |this: &mut Self, stream: &Stream<'a>| this.accumulate(node, stream, call, is_float);
        // The results of a `fold` are too few to share out again.
        if !stream.is_parallel || is_fold(&call.receiver) {
            return Value::Operand(accumulate(self, stream));
        }
        if !is_sum {
            let factors = Value::Stream(Rc::new(Stream { has_floats: is_float, ..Stream::clone(stream) }));
            let each = self.definition(node, "|chunk| chunk.product()", span);
            let parts = self.expand(node, prelude::OF_CHUNKS, vec![factors, each], span);
            let parts = self.stream_of(parts, false, span);
            return Value::Operand(accumulate(self, &parts));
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

    /// The sum or the product of `Option`s or `Result`s.
    fn try_total(&mut self, node: Node, stream: &Rc<Stream<'a>>, call: &ExprMethodCall, payload: &Ty) -> Value<'a> {
        let (method, span) = (&call.method, call.method.span());
        let total = if *payload == Ty::Float {
            let definition = if method == "sum" { prelude::TRY_SUM } else { prelude::TRY_PRODUCT };
            let mut items = Value::Stream(stream.clone());
            if stream.is_parallel {
                let each = self.definition(node, definition, span);
                items = self.expand(node, prelude::OF_CHUNKS, vec![items, each], span);
            }
            self.expand(node, definition, vec![items], span)
        } else {
            let all = self.try_collect(node, stream, span);
            self.expand(node, &format!("|all| all.map(|all| all.into_iter().{method}())"), vec![all], span)
        };
        self.with_turbofish(total, call)
    }

    pub(super) fn with_turbofish(&mut self, value: Value<'a>, call: &ExprMethodCall) -> Value<'a> {
        let (span, Some(written)) = (call.method.span(), turbofish(call)) else { return value };
        let operand = self.materialise(value, span);
        Value::Operand(self.ascribe(operand, self.types.of(written), quote::ToTokens::to_token_stream(written), span))
    }

    /// The sum or the product of floats, in order.
    fn accumulate(&mut self, node: Node, stream: &Stream<'a>, call: &ExprMethodCall, is_float: bool) -> Operand {
        let (span, is_sum) = (call.method.span(), call.method == "sum");
        let primal = self.vars().named(&call.method.to_string(), Role::Value, Ty::Float);
        self.vars()[primal].annotation = turbofish(call).map(quote::ToTokens::to_token_stream);
        let mut start = if is_sum { code!(span=> -0.0) } else { code!(span=> 1.0) };
        if self.types.generic_floats().next().is_some() {
            start = code!(span=> __ad::Scalar::from_f64(#start));
        }
        self.emit(Stmt::plain(span, [primal], Effect::Writes, start));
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
