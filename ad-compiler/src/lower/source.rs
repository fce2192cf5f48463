//! Reading an iterator chain: its source, then each adaptor.

mod rayon;
mod recognise;

use std::rc::Rc;

use proc_macro2::Span;
use quote::ToTokens;
use syn::{Expr, ExprMethodCall, ExprRange, RangeLimits};

use super::activity::is_guard;
use super::expr::{bare, span_of};
use super::pattern::{BindingMode, Part};
use super::place::Place;
use super::stream::{Adaptor, Elements, Kind, Slicing, Stream};
use super::wrappers::Wanted;
use super::{Lowerer, Node, Value, prelude};
use crate::declarations::library::Dense;
use crate::ir::{Effect, Operand, Role, Stmt, Var, code};
use crate::ty::Ty;
use rayon::{is_rayon_source, rayon_function};
pub(super) use recognise::starts_or_adapts;
use recognise::{Source, is_adaptor, is_conversion, source_method};

/// The start of a chain of methods, if that takes a lock or borrows a cell and the rest goes through its guard.
fn guard_in(expr: &Expr) -> Option<&Expr> {
    let Expr::MethodCall(call) = expr else { return None };
    if is_guard(&call.receiver) && !is_guard(expr) { Some(&call.receiver) } else { guard_in(&call.receiver) }
}

/// Whether the type is certainly `Copy`, and holds no reference.
pub(super) fn is_only_numbers(ty: &Ty) -> bool {
    match ty {
        Ty::Array(element) => is_only_numbers(element),
        Ty::Tuple(parts) => parts.iter().all(is_only_numbers),
        _ => ty.is_number() || *ty == Ty::Bool,
    }
}

impl<'a> Lowerer<'a, '_> {
    /// The expression that a chain of calls starts from.
    fn start_of(mut expr: &Expr) -> &Expr {
        while let Expr::MethodCall(call) = bare(expr) {
            expr = &call.receiver;
        }
        bare(expr)
    }

    /// The iterator that `expr` is or can be turned into.
    pub(super) fn stream(&mut self, expr: &'a Expr, parallel: bool) -> Rc<Stream<'a>> {
        let (expr, span) = (bare(expr), span_of(expr));
        let parallel = parallel || self.is_stream(expr) && self.is_parallel(expr);
        if !self.has_known_source(expr) && !self.must_lower(expr) {
            return self.foreign(expr, parallel);
        }
        let stream = match expr {
            Expr::Range(range) => self.range(range, span),
            Expr::Tuple(tuple) if parallel => {
                let parts: Vec<_> = tuple.elems.iter().map(|part| self.stream(part, true)).collect();
                self.zipped(parts, span)
            }
            Expr::Reference(reference) if !self.is_stream(&reference.expr) => {
                let (place, mutable) = (self.place(&reference.expr), reference.mutability.is_some());
                if place.is_active() && !matches!(place.ty.unboxed(), Ty::Named(_)) || place.ty.element().is_some() {
                    self.borrowed_elements(&place, mutable)
                } else {
                    let borrowed = Value::Operand(self.borrow(&place, mutable));
                    self.stream_of(borrowed, parallel, span)
                }
            }
            Expr::MethodCall(call) if self.is_users_own(call) => self.stream_of_call(expr, parallel),
            Expr::MethodCall(call) if let Some(items) = self.items_of(call) => self.library_source(call, items),
            Expr::MethodCall(call) if !is_conversion(call) && self.dense_receiver(call).is_some() => {
                self.stream_of_call(expr, parallel)
            }
            Expr::Reference(reference) => self.stream(&reference.expr, parallel),
            Expr::Call(call) if let Some(name) = rayon_function(call) => self.rayon_function(call, &name),
            Expr::MethodCall(call) if is_rayon_source(call) => self.rayon_source(Node::of(expr), call),
            Expr::MethodCall(call)
                if self.is_composite(call)
                    && let Some(value) = self.iterator_method(expr, call) =>
            {
                self.stream_of(value, true, span)
            }
            Expr::MethodCall(call) if is_conversion(call) => self.stream(&call.receiver, parallel),
            Expr::MethodCall(call) if let Some(source) = source_method(call) => self.source(call, &source),
            Expr::MethodCall(call)
                if is_adaptor(call) && !matches!(self.type_of(&call.receiver), Ty::Optional(_))
                    || call.method == "clone" && self.is_stream(expr) =>
            {
                let inner = self.stream(&call.receiver, parallel);
                self.adaptor(Node::of(expr), inner, call)
            }
            Expr::Call(_) | Expr::MethodCall(_) => self.stream_of_call(expr, parallel),
            _ => {
                let value = self.expr(expr);
                self.stream_of(value, parallel, span)
            }
        };
        if stream.is_parallel == parallel {
            stream
        } else {
            Rc::new(Stream { is_parallel: parallel, ..Stream::clone(&stream) })
        }
    }

    fn stream_of_call(&mut self, call: &'a Expr, parallel: bool) -> Rc<Stream<'a>> {
        match self.expr(call) {
            value @ Value::Operand(Operand { primal, twin: Some(_) })
                if self.ty(primal) == Ty::Unknown && !parallel && !self.is_in_prelude =>
            {
                let place = self.place_of(value, span_of(call));
                self.returned_iterator(&place, false)
            }
            value => self.stream_of(value, parallel, span_of(call)),
        }
    }

    /// A passive iterator that the compiler cannot see into.
    fn foreign(&mut self, expr: &'a Expr, parallel: bool) -> Rc<Stream<'a>> {
        let (span, start) = (span_of(expr), Self::start_of(expr));
        if parallel || !self.origins_of_expr(start).is_empty() && self.is_stream(start) {
            self.ask_to_inline(start);
        }
        let (mut tokens, origins) = (self.survey(expr, false).tokens, self.origins_of_expr(expr));
        // The guard is a temporary, which lasts until the statement that has the loop ends.
        if let Some(guard) = guard_in(expr) {
            let taken = self.survey(guard, false).tokens;
            let rest = tokens.into_iter().skip(taken.clone().into_iter().count());
            let held = self.compute(span, Ty::Unknown, Effect::Writes, taken);
            self.vars().mutable(held);
            self.iterators.insert(held, false);
            tokens = held.to_token_stream().into_iter().chain(rest).collect();
        }
        self.foreign_items(tokens, origins, parallel, span)
    }

    pub(super) fn foreign_items(
        &mut self,
        tokens: proc_macro2::TokenStream,
        origins: Vec<super::Activation>,
        parallel: bool,
        span: Span,
    ) -> Rc<Stream<'a>> {
        let (ty, tokens) = if parallel {
            (Ty::Vec(Rc::default()), code!(span=> __ad::gather(#tokens)))
        } else {
            (Ty::Unknown, code!(span=> ::core::iter::IntoIterator::into_iter(#tokens)))
        };
        let items = self.compute(span, ty, Effect::Writes, tokens);
        self.set_origins(items, origins);
        if parallel {
            return self.stream_of(Value::passive(items), true, span);
        }
        self.vars().mutable(items);
        Rc::new(Stream { has_effects: true, ..Stream::new(Kind::Foreign(items), None, span) })
    }

    /// The iterator that a value can be turned into.
    pub(super) fn stream_of(&mut self, value: Value<'a>, parallel: bool, span: Span) -> Rc<Stream<'a>> {
        if let Value::Stream(stream) = value {
            return stream;
        }
        let place = self.place_of(value, span);
        let stream = match &place.ty {
            Ty::Ref { mutable, .. } if place.ty.element().is_some() => self.borrowed_elements(&place, *mutable),
            Ty::Ref { mutable, to } if matches!(**to, Ty::Optional(_)) && place.is_active() => {
                self.borrowed_payload(&place, *mutable)
            }
            Ty::Optional(_) if place.is_active() => Rc::new(Stream::new(Kind::Optional(place), None, span)),
            // A range in a `mut` variable may be meant to go on from where it was left.
            ty if ty.is_range() && place.whole && place.root.is_some_and(|root| !self.program.vars[root].mutable) => {
                let range = place.tokens();
                self.steps(code!(span=> exclusive(::core::clone::Clone::clone(&#range))), span)
            }
            // An array of numbers is copied, which spares putting its elements on the heap.
            Ty::Array(element) if is_only_numbers(element) => {
                let copy = Value::Operand(self.read(&place));
                let copy = self.place_of(copy, span);
                let elements = self.borrowed_elements(&copy, false);
                self.dereferenced(elements)
            }
            ty if let Some(dense) = Dense::of(ty).filter(|_| place.is_active()) => self.library_stream(&place, &dense),
            ty if place.is_active() && matches!(ty.unboxed(), Ty::Named(_)) => self.returned_iterator(&place, parallel),
            ty if ty.element().is_some() || place.is_active() => self.owned_elements(&place),
            _ => {
                let operand = self.read(&place).primal;
                let origins = self.origins.get(&operand).cloned().unwrap_or_default();
                self.foreign_items(operand.to_token_stream(), origins, parallel, span)
            }
        };
        Rc::new(Stream { is_parallel: parallel, ..Stream::clone(&stream) })
    }

    fn range(&mut self, range: &'a ExprRange, span: Span) -> Rc<Stream<'a>> {
        let [start, end] =
            [&range.start, &range.end].map(|bound| bound.as_deref().map(|bound| self.integer(bound, span)));
        let limits = range.limits;
        let kind = match (end, limits) {
            (None, _) => code!(span=> endless),
            (_, RangeLimits::Closed(_)) => code!(span=> inclusive),
            _ => code!(span=> exclusive),
        };
        Rc::new(Stream {
            is_endless: end.is_none(),
            ..Stream::clone(&self.steps(code!(span=> #kind(#start #limits #end)), span))
        })
    }

    /// A bound of a range, which rustc sees to be an integer. Indices that are made from it can then be analysed.
    fn integer(&mut self, bound: &'a Expr, span: Span) -> Var {
        let value = self.expr(bound);
        let Operand { primal, twin } = self.materialise(value, span);
        if twin.is_none() && self.ty(primal) == Ty::Unknown {
            self.vars()[primal].ty = Ty::Int;
        }
        primal
    }

    /// The integers that a `call` of the runtime's `Steps` gives.
    fn steps(&mut self, call: proc_macro2::TokenStream, span: Span) -> Rc<Stream<'a>> {
        let steps = self.vars().helper("range");
        self.emit(Stmt::plain(span, [steps], Effect::Pure, code!(span=> __ad::Steps::#call)));
        let len = self.count(span, "len", code!(span=> #steps.count()));
        Rc::new(Stream::new(Kind::Range(steps), Some(len), span))
    }

    fn source(&mut self, call: &'a ExprMethodCall, source: &Source) -> Rc<Stream<'a>> {
        let (place, span) = (self.place_with(&call.receiver, Wanted::Method(call)), call.method.span());
        let size = call.args.first().map(|size| self.expr(size)).map(|size| self.materialise(size, span).primal);
        let is_opaque = !place.is_active() && place.ty.element().is_none() && source.slicing.is_none();
        if let (Ty::Optional(_), true) = (place.ty.peeled(), place.is_active()) {
            return self.borrowed_payload(&place, source.mutable);
        }
        if is_opaque || size.is_none() && matches!(place.ty.unboxed(), Ty::Named(_)) {
            let value = self.other_method(&place, call, Vec::new());
            return self.stream_of(value, call.method.to_string().starts_with("par_"), span);
        }
        let elements = self.borrowed(&place, source.mutable);
        let (Some(slicing), Some(size)) = (source.slicing, size) else { return self.each_element(elements, span) };
        let total = elements.len;
        let tokens = match slicing {
            Slicing::Chunks { exact: true, .. } => code!(span=> #total / __ad::positive(#size)),
            Slicing::Chunks { exact: false, .. } => code!(span=> #total.div_ceil(__ad::positive(#size))),
            Slicing::Windows | Slicing::Runs => code!(span=> #total.saturating_sub(__ad::positive(#size) - 1)),
        };
        let (size, len) =
            (self.count(span, "size", code!(span=> __ad::positive(#size))), self.count(span, "len", tokens));
        Rc::new(Stream::new(Kind::Slices { elements, slicing, size }, Some(len), span))
    }

    /// A variable for the runtime's `Items`, which is copied and borrows as a `&` does.
    pub(super) fn items_variable(&mut self, name: &str) -> Var {
        self.vars().named(name, Role::Value, Ty::Other.borrowed(false))
    }

    fn each_element(&mut self, elements: Elements, span: Span) -> Rc<Stream<'a>> {
        let len = elements.len;
        Rc::new(Stream::new(Kind::Elements(elements), Some(len), span))
    }

    fn borrowed_payload(&mut self, place: &Place, mutable: bool) -> Rc<Stream<'a>> {
        let definition = prelude::method(if mutable { "as_mut" } else { "as_ref" }, 0).unwrap_or_default();
        let arguments = vec![Value::Place(self.peel(place))];
        let payload = self.expand(Node::NONE, definition, arguments, place.span);
        self.stream_of(payload, false, place.span)
    }

    fn borrowed_elements(&mut self, place: &Place, mutable: bool) -> Rc<Stream<'a>> {
        let elements = self.borrowed(place, mutable);
        self.each_element(elements, place.span)
    }

    fn borrowed(&mut self, place: &Place, mutable: bool) -> Elements {
        let (span, tokens, cells) = (place.span, place.operand_tokens(), self.elements(place));
        let items = self.items_variable(&format!("{}_items", place.name()));
        if mutable {
            self.make_mutable(place);
            self.emit(Stmt::plain(span, [items], Effect::Writes, code!(span=> __ad::items_mut(&mut #tokens[..]))));
        } else {
            self.emit(Stmt::plain(
                span,
                [items],
                self.effect_of_reading(place),
                code!(span=> __ad::items(&#tokens[..])),
            ));
        }
        let origins = if mutable && cells.is_none() { self.origins_of_place(place) } else { Vec::new() };
        let part = Part {
            ty: place.ty.element().cloned().unwrap_or_default(),
            address: cells,
            mode: BindingMode::Borrow { mutable },
        };
        self.elements_of(items, part, origins, place.name(), span)
    }

    /// The elements of something that the loop takes by value. It may still be a reference.
    fn owned_elements(&mut self, place: &Place) -> Rc<Stream<'a>> {
        let (span, cells) = (place.span, self.elements(place));
        let whole = Part { ty: place.ty.clone(), address: self.address(place), mode: BindingMode::Move };
        let mode = self.mode_inside(&whole, span);
        let items = self.items_variable(&format!("{}_items", place.name()));
        let (owner, tokens) = (self.vars().named("owner", Role::Value, Ty::Unknown), place.tokens());
        self.emit(Stmt::plain(span, [items, owner], Effect::Writes, code!(span=> __ad::into_source(#tokens))));
        let origins = place.root.and_then(|root| self.origins.get(&root)).cloned().unwrap_or_default();
        let part = Part { ty: place.ty.element().cloned().unwrap_or_default(), address: cells, mode };
        let elements = self.elements_of(items, part, origins, place.name(), span);
        self.each_element(elements, span)
    }

    fn elements_of(
        &mut self,
        items: Var,
        mut part: Part,
        origins: Vec<super::Activation>,
        name: &str,
        span: Span,
    ) -> Elements {
        let len = self.count(span, "len", code!(span=> #items.count()));
        if let Some(cells) = part.address.filter(|_| !matches!(part.mode, BindingMode::Borrow { mutable: false })) {
            // A variable of its own, since only this loop has the cells to itself.
            let own = self.mirror(span, cells, crate::ir::Op::Copy, [cells]);
            self.program.exclusive.insert(own, Some(items));
            part.address = Some(own);
        }
        Elements { items, len, part, origins, name: name.to_owned() }
    }

    fn adaptor(&mut self, node: Node, inner: Rc<Stream<'a>>, call: &'a ExprMethodCall) -> Rc<Stream<'a>> {
        let (name, span) = (call.method.to_string(), call.method.span());
        if let ("zip" | "zip_eq" | "chain", Some(other)) = (name.as_str(), call.args.first()) {
            let other = self.stream(other, inner.is_parallel);
            if let ("zip_eq", Some(a), Some(b)) = (name.as_str(), inner.len, other.len) {
                self.perform(span, code!(span=> ::core::assert_eq!(#a, #b, "iterators must have the same length")));
            }
            return if name == "chain" {
                self.chained(node, [inner, other], span)
            } else {
                self.zipped(vec![inner, other], span)
            };
        }
        let mut arguments: Vec<_> = call.args.iter().map(|argument| self.callable(argument)).collect();
        let adaptor = match (name.as_str(), arguments.pop()) {
            ("enumerate", _) => Adaptor::Enumerate,
            ("rev", _) => Adaptor::Reverse,
            ("cycle", _) if inner.len.is_some() && inner.can_be_repeated() => Adaptor::Cycle,
            ("clone", _) if inner.can_be_repeated() => return inner,
            ("cycle" | "clone", _) => {
                self.refuse_at(
                    span,
                    "this iterator cannot be differentiated twice over",
                    "`.collect()` it into a `Vec`, and iterate over that",
                );
                return inner;
            }
            ("copied" | "cloned", _) => Adaptor::Map(self.definition(node, "|item| (*item).clone()", span)),
            ("flatten" | "flatten_iter", _) => Adaptor::FlatMap(self.definition(node, "|item| item", span)),
            ("map", Some(f)) => Adaptor::Map(f),
            ("inspect", Some(f)) => Adaptor::Inspect(f),
            ("filter", Some(f)) => Adaptor::Filter(f),
            ("filter_map", Some(f)) => Adaptor::FilterMap { f, stops: false },
            ("map_while", Some(f)) => Adaptor::FilterMap { f, stops: true },
            ("flat_map" | "flat_map_iter", Some(f)) => Adaptor::FlatMap(f),
            ("take_while", Some(f)) => Adaptor::TakeWhile(f),
            ("skip_while", Some(f)) => Adaptor::SkipWhile(f),
            ("map_init", Some(f)) => Adaptor::MapInit { start: arguments.remove(0), f },
            ("scan", Some(f)) => Adaptor::Scan { start: arguments.remove(0), f },
            ("skip" | "take" | "step_by", Some(count)) => {
                let Operand { primal: count, .. } = self.materialise(count, span);
                match name.as_str() {
                    "skip" => Adaptor::Skip(self.count(
                        span,
                        "skipped",
                        code!(span=> ::core::convert::identity::<usize>(#count)),
                    )),
                    "take" => Adaptor::Take(self.count(
                        span,
                        "taken",
                        code!(span=> ::core::convert::identity::<usize>(#count)),
                    )),
                    _ => Adaptor::StepBy(self.count(span, "step", code!(span=> __ad::positive(#count)))),
                }
            }
            // Chunks are chosen so that the bits never vary, so hints about their length are ignored.
            _ => return inner,
        };
        self.adapted(node, inner, adaptor, span)
    }
}
