//! The few things that the prelude cannot say in Rust, because the value and its twin part ways.

use std::rc::Rc;

use proc_macro2::Span;
use quote::ToTokens;
use syn::Expr;

use super::expr::bare;
use super::stream::Stream;
use super::{Lowerer, Node, Value, prelude};
use crate::ir::{Effect, Op, Operand, OperationKind, Stmt, code};
use crate::ty::Ty;

pub(super) fn is_intrinsic(name: &str) -> bool {
    name.starts_with("__ad_")
}

/// The name of the method, if the operator is like `f64::max` or `|a, b| a.max(b)`.
fn method_of(operator: &Value) -> Option<String> {
    let closure = match operator {
        Value::Path(path) => {
            return super::call::owner_and_name(path)
                .filter(|(owner, _)| Ty::named(owner) == Ty::Float)
                .map(|(_, name)| name);
        }
        Value::Closure(closure) => closure.syntax,
        _ => return None,
    };
    let Expr::MethodCall(call) = bare(&closure.body) else { return None };
    let operands = std::iter::once(&*call.receiver).chain(&call.args);
    let operands = operands.map(|operand| if let Expr::Path(name) = operand { name.path.get_ident() } else { None });
    let parameters = closure.inputs.iter().map(|pattern| super::pattern::simple_name(pattern).map(|name| &name.ident));
    (parameters.clone().all(|name| name.is_some()) && operands.eq(parameters)).then(|| call.method.to_string())
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn intrinsic(&mut self, name: &str, arguments: &[&'a Expr], span: Span) -> Value<'a> {
        match (name, arguments) {
            // The expression as written, with no mirror.
            ("__ad_primal", &[expr]) => self.verbatim(expr),
            // A closure that is inlined even if it is passive.
            ("__ad_closure", &[closure]) => self.argument(closure),
            // A value, with the twin of a place or of a reference to one.
            ("__ad_paired", &[value, twin_of]) => {
                let value = self.expr(value);
                let primal = self.materialise(value, span).primal;
                if let Expr::Reference(reference) = bare(twin_of) {
                    let place = self.place(&reference.expr);
                    self.vars()[primal].ty = place.ty.clone().borrowed(true);
                    return Value::Operand(self.borrowed_from(primal, &place, true));
                }
                let place = self.place(twin_of);
                self.vars()[primal].ty = place.ty.clone();
                Value::Operand(Operand { primal, twin: self.load(&place, primal) })
            }
            // A statement that exchanges two places.
            ("__ad_exchange", &[exchange, a, b]) => {
                self.exchange(exchange, [a, b], span);
                Value::unit()
            }
            // A function from one `Option` or `Result` to another, which keeps the payload.
            ("__ad_same", &[function, value]) => {
                let value = self.expr(value);
                self.same_payload(value, span, |source| code!(span=> #function(#source)))
            }
            // An array of the given `Length`, from a `Vec`.
            ("__ad_array", &[length, elements]) => {
                let (length, elements) = (self.expr(length), self.expr(elements));
                let (length, Operand { primal: source, twin }) =
                    (self.materialise(length, span).primal, self.materialise(elements, span));
                let ty = Ty::Array(Rc::new(self.ty(source).element().cloned().unwrap_or_default()));
                let primal = self.compute(span, ty, Effect::Writes, code!(span=> #length.array(#source)));
                let call = code!(span=> __ad::into_array(__cx, &#primal));
                Value::Operand(Operand {
                    primal,
                    twin: twin.map(|twin| self.operation(span, primal, OperationKind::Pure, call, &[Some(twin)])),
                })
            }
            // A `Vec` of what a closure makes of each chunk of a parallel iterator.
            ("__ad_chunks", &[stream, each]) => {
                let (stream, each) = (self.stream(stream, true), self.argument(each));
                self.each_chunk(&stream, &each, span)
            }
            // What can be iterated over, as a parallel iterator or as a sequential one.
            ("__ad_parallel" | "__ad_serial", &[items]) => {
                let stream = self.stream(items, name == "__ad_parallel");
                Value::Stream(Rc::new(Stream { is_parallel: name == "__ad_parallel", ..Stream::clone(&stream) }))
            }
            // A parallel iterator that has a length.
            ("__ad_indexed", &[items]) => {
                let stream = self.stream(items, true);
                Value::Stream(self.indexed(Node::of(items), stream, span))
            }
            // One item of such an iterator. No item may be asked for twice.
            ("__ad_item", &[items, index]) => {
                let (stream, index) = (self.stream(items, true), self.expr(index));
                let index = self.materialise(index, span).primal;
                self.vars()[index].ty = Ty::Int;
                self.item_at(&stream, index)
            }
            // An associative operator applied to the total so far and the next item.
            ("__ad_combine", &[operator, so_far, next]) => self.combined(operator, [so_far, next], span),
            ("__ad_concat", &[parts]) => {
                let value = self.expr(parts);
                self.concat(Node::of(parts), value, span)
            }
            ("__ad_segments", &[len, placed, each, ref first @ ..]) => {
                let (node, len) = (Node::of(len), self.expr(len));
                let (len, placed, each) =
                    (self.materialise(len, span).primal, self.stream(placed, true), self.argument(each));
                let first = first.first().map(|first| self.expr(first));
                self.segments(node, len, (&placed, &each), first, span)
            }

            ("__ad_rule", &[rule, call, ref operands @ ..]) => self.ruled(rule, call, operands, span),
            ("__ad_adopted" | "__ad_checked", &[made, values]) => {
                self.adopted(made, values, name == "__ad_checked", span)
            }
            ("__ad_tasks", &[function]) => self.refuse_at(
                span,
                &format!("`rayon::{}` has no derivative", function.to_token_stream()),
                "use `rayon::join` for two tasks, or a parallel iterator for more",
            ),
            _ => self.refuse_at(span, "this macro is reserved for the differentiator", "rename it"),
        }
    }

    fn combined(&mut self, operator: &'a Expr, operands: [&'a Expr; 2], span: Span) -> Value<'a> {
        let is_float = operands.iter().any(|operand| self.type_of(operand) == Ty::Float);
        let (f, mut arguments) = (self.callable(operator), Vec::from(operands.map(|operand| self.expr(operand))));
        let definition = match method_of(&f).filter(|_| is_float).as_deref() {
            Some("max") => prelude::RUNNING_MAX,
            Some("min") => prelude::RUNNING_MIN,
            _ => return self.apply(f, arguments, span),
        };
        arguments.push(f);
        self.expand(Node::of(operator), definition, arguments, span)
    }

    pub(super) fn same_payload(
        &mut self,
        value: Value<'a>,
        span: Span,
        tokens: impl FnOnce(&dyn ToTokens) -> proc_macro2::TokenStream,
    ) -> Value<'a> {
        // A method of `Option` copies out of a reference to one.
        let place = self.place_of(value, span);
        let place = self.peel(&place);
        let Operand { primal: source, twin } = self.read(&place);
        let ty = Ty::Optional(Rc::new(if let Ty::Optional(_) = self.ty(source) {
            self.ty(source).field(0)
        } else {
            Ty::Unknown
        }));
        let primal = self.compute(span, ty, Effect::Writes, tokens(&source));
        self.inherit_origins(primal, source);
        let twin = twin.map(|twin| self.mirror(span, primal, Op::Copy, [twin]));
        Value::Operand(self.paired(primal, twin))
    }

    fn exchange(&mut self, exchange: &Expr, places: [&'a Expr; 2], span: Span) {
        let places = places.map(|place| self.place(place));
        let tokens = self.survey(exchange, false).tokens;
        self.perform(span, tokens);
        let [a, b] = match places.each_ref().map(|place| self.address(place)) {
            [Some(a), Some(b)] => [a, b],
            [None, None] => return,
            _ => return places.iter().filter(|place| !place.is_active()).for_each(|place| self.activate_place(place)),
        };
        let held = self.vars().temporary("held", places[0].ty.merge(&places[1].ty));
        let [from_a, from_b] = [a, b].map(|address| self.mirror(span, held, Op::Load, [address]));
        // In this order, exchanging a place with itself puts back what the first load took.
        self.emit(Stmt::new(span, [], Op::Store, [a, from_b]));
        self.emit(Stmt::new(span, [], Op::Store, [b, from_a]));
    }
}
