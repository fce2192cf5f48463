//! The methods of slices, `Vec`s and `Option`s, on differentiated values. Most are sent to the prelude.

use crate::ir::{Effect, Operand, OperationKind, code};
use crate::lower::builder::Refusal;
use crate::lower::expr::bare;
use crate::lower::place::Place;
use crate::lower::sort::{is_selection, is_sort};
use crate::lower::{Lowerer, Node, Value, prelude};
use crate::ty::Ty;
use proc_macro2::{Span, TokenStream};
use std::rc::Rc;
use syn::{Expr, ExprMethodCall};

impl<'a> Lowerer<'a, '_> {
    pub(super) fn differentiated_method(
        &mut self,
        node: Node,
        receiver: Place,
        call: &'a ExprMethodCall,
        mut arguments: Vec<Value<'a>>,
    ) -> Value<'a> {
        let (name, method, span) = (call.method.to_string(), &call.method, call.method.span());
        if let ("as_ref" | "as_mut", [], Some(_)) = (name.as_str(), &arguments[..], receiver.ty.peeled().boxed()) {
            let target = self.peel(&receiver);
            return Value::Operand(self.borrow(&target, name == "as_mut"));
        }
        if matches!(receiver.ty.unboxed(), Ty::Named(_))
            && !["clone", "to_owned", "clone_from", "into", "install"].contains(&name.as_str())
        {
            return self.other_method(&receiver, call, arguments);
        }
        // A constant with a `map` is far more likely to be an array than an `Option`.
        let is_array = matches!(receiver.ty.peeled(), Ty::Array(_))
            || receiver.root.is_none()
            || self.facts.arrays.contains(&node)
            || matches!(self.expected.get(&node), Some(Ty::Array(_)));
        let definition = match (name.as_str(), &arguments[..]) {
            ("clone" | "to_owned" | "to_vec", []) => return self.duplicate(&receiver, call),
            ("push", [_]) => return self.push(&receiver, arguments.remove(0), span),
            ("truncate", [_]) => return self.truncate(&receiver, arguments.remove(0), span),
            ("unwrap", []) | ("expect", [_]) => return self.unwrap(&receiver, call, arguments),
            ("into_boxed_slice" | "into_vec" | "into", [])
                if let Some(ty) = self.reboxed(node, &name, &receiver.ty) =>
            {
                return self.same_elements(Value::Place(receiver), ty, span, |source| code!(span=> #source.#method()));
            }
            ("into", [])
                if [Some(receiver.ty.peeled()), self.expected.get(&node)]
                    .iter()
                    .any(|ty| matches!(ty, Some(Ty::Named(_)))) =>
            {
                let (source, expected) =
                    (Value::Operand(self.read(&receiver)), self.expected.get(&node).cloned().unwrap_or_default());
                return self.call_of_result("from", source, |source| code!(span=> #source.#method()), expected, span);
            }
            ("into", []) if receiver.ty.element().is_some() => prelude::function("Vec", "from", 1),
            (name, [])
                if name == "into"
                    || *receiver.ty.peeled() == Ty::Float
                        && (name == "as_" || name.strip_prefix("to_").is_some_and(|to| Ty::named(to).is_number())) =>
            {
                let operand = self.read(&receiver);
                let source = operand.primal;
                return Value::Operand(self.conversion(operand, Ty::Unknown, code!(span=> #source.#method()), span));
            }
            ("as_chunks" | "as_chunks_mut" | "as_flattened" | "as_flattened_mut", []) => {
                return self.regroup(&receiver, call);
            }
            ("ok", [])
            | ("ok_or" | "ok_or_else" | "map_err" | "context" | "with_context" | "wrap_err" | "wrap_err_with", [_]) => {
                let arguments: Vec<_> =
                    arguments.into_iter().map(|argument| self.error_tokens(argument, span)).collect();
                return self.same_payload(
                    Value::Place(receiver),
                    span,
                    |source| code!(span=> #source.#method(#(#arguments),*)),
                );
            }
            (name, [_]) if is_sort(name) => return self.sort(node, receiver, call, arguments.remove(0)),
            (name, [_, _]) if is_selection(name) => return self.select(node, receiver, call, arguments),
            ("install", [_]) => return self.install(&receiver, arguments.remove(0), span),
            ("map", [_]) if is_array => return self.array_map(node, &receiver, arguments.remove(0), span),
            ("as_ref", []) if receiver.ty.element().is_some() => prelude::method("as_slice", 0),
            ("as_mut", []) if receiver.ty.element().is_some() => prelude::method("as_mut_slice", 0),
            (name @ ("unwrap_or_else" | "or_else" | "map_or_else"), [fallback, ..]) => {
                let takes = if let Value::Closure(closure) = fallback { closure.syntax.inputs.len() } else { 0 };
                prelude::find(prelude::FALLBACKS, &format!("{name}/{takes}"), arguments.len() + 1)
            }
            (name, _) => prelude::method(name, arguments.len()),
        };
        let Some(definition) = definition else { return self.other_method(&receiver, call, arguments) };
        if *receiver.ty.peeled() == Ty::Unknown
            && prelude::find(prelude::SLICES, &name, arguments.len() + 1).is_some()
            && self.types.wrapper_declares(&name)
            && let Some(cells) = self.elements(&receiver)
        {
            // The definition would compile for that wrapper too, and this does not.
            self.confirm_statically(span, code!(span=> let _ = &#cells;));
        }
        self.make_mutable(&receiver);
        let receiver = if matches!(receiver.ty.peeled(), Ty::Optional(_) | Ty::Bool) || name == "clone_from" {
            self.peel(&receiver)
        } else {
            receiver
        };
        let may_be_array = name == "map" && *receiver.ty.peeled() == Ty::Unknown;
        let root = receiver.root.filter(|_| receiver.whole);
        arguments.insert(0, Value::Place(receiver));
        let value = self.expand(node, definition, arguments, span);
        if let (true, Value::Operand(result)) = (may_be_array, &value) {
            [root, Some(result.primal)].into_iter().flatten().for_each(|var| self.note_array_evidence(var, Some(node)));
        }
        value
    }

    /// The result's type, if the method `name` turns a `Vec` into a boxed slice or back.
    fn reboxed(&self, node: Node, name: &str, receiver: &Ty) -> Option<Ty> {
        let element = Rc::new(receiver.unboxed().element().cloned().unwrap_or_default());
        match (name, receiver) {
            ("into_boxed_slice", Ty::Vec(_) | Ty::Unknown) => Some(Ty::of_std("Box", vec![Ty::Slice(element)])),
            ("into_vec", _) if matches!(receiver.boxed(), Some(Ty::Slice(_))) => Some(Ty::Vec(element)),
            ("into", Ty::Vec(_)) => {
                self.expected.get(&node).filter(|ty| matches!(ty.boxed(), Some(Ty::Slice(_)))).cloned()
            }
            _ => None,
        }
    }

    /// A `map` on a value of unknown type is taken for an `Option`'s, until the value or the result is
    /// seen to have elements. This notes that `var` is mapped at `map`, or else that it has elements.
    pub(in crate::lower) fn note_array_evidence(&mut self, var: crate::ir::Var, map: Option<Node>) {
        let (has_elements, maps) = self.array_evidence.entry(var).or_default();
        *has_elements |= map.is_none();
        maps.extend(map);
        if *has_elements {
            self.facts.arrays.extend(maps.iter());
        }
    }

    /// The error of a `Result` may be made from differentiated values, by formatting them.
    fn error_tokens(&mut self, error: Value<'a>, span: Span) -> TokenStream {
        if let Value::Closure(closure) = &error
            && matches!(bare(&closure.syntax.body), Expr::Macro(invocation) if invocation.mac.path.is_ident("format"))
        {
            return self.read_only_closure(closure);
        }
        self.inert_tokens(
            error,
            span,
            &Refusal::new(
                "the error of a `Result` carries no derivative",
                "make it from `rayon_ad::detach(..)` of the value",
            ),
        )
    }

    fn duplicate(&mut self, receiver: &Place, call: &ExprMethodCall) -> Value<'a> {
        let (method, span, tokens) = (&call.method, call.method.span(), receiver.operand_tokens());
        // A method call finds `clone` behind one reference, unless what is there has no size.
        let source = match &receiver.ty {
            Ty::Ref { to, .. } if !matches!(**to, Ty::Slice(_)) || method != "clone" => self.deref(receiver),
            _ => receiver.clone(),
        };
        if method != "to_vec"
            && (source.ty.is_flat() && !matches!(source.ty, Ty::Slice(_)) || matches!(source.ty, Ty::Ref { .. }))
        {
            return Value::Operand(self.read(&source));
        }
        let (ty, address) = if method == "to_vec" || matches!(source.ty, Ty::Slice(_)) {
            (Ty::Vec(Rc::new(source.ty.element().cloned().unwrap_or_default())), self.elements(&source))
        } else {
            (source.ty.clone(), self.address(&source))
        };
        let primal = self.compute(span, ty, Effect::Writes, code!(span=> #tokens.#method()));
        let function =
            if self.ty(primal).boxed().is_some() { code!(span=> duplicate_pointer) } else { code!(span=> duplicate) };
        let twin = self.operation(
            span,
            primal,
            OperationKind::Taped,
            code!(span=> __ad::#function(__cx, &#primal)),
            &[address],
        );
        Value::Operand(Operand { primal, twin: Some(twin) })
    }

    /// `as_chunks` or `as_flattened`, which see the same cells in other groups.
    fn regroup(&mut self, receiver: &Place, call: &ExprMethodCall) -> Value<'a> {
        let (method, turbofish, span) = (&call.method, &call.turbofish, call.method.span());
        let (is_mutable, element) =
            (method.to_string().ends_with("_mut"), receiver.ty.element().cloned().unwrap_or_default());
        let (tokens, cells) = (receiver.operand_tokens(), self.elements(receiver));
        let slice_of = |element: Ty| Ty::Slice(Rc::new(element)).borrowed(is_mutable);
        let is_chunked = method.to_string().starts_with("as_chunks");
        let ty = if is_chunked {
            Ty::Tuple(Rc::new([slice_of(Ty::Array(Rc::new(element.clone()))), slice_of(element)]))
        } else {
            slice_of(element.element().cloned().unwrap_or_default())
        };
        let primal = self.compute(span, ty, Effect::Writes, code!(span=> #tokens[..].#method #turbofish()));
        let mirror = if is_chunked {
            code!(span=> __ad::as_chunks(__cx, &*#primal.0))
        } else {
            code!(span=> __ad::as_flattened(__cx))
        };
        let twin = self.operation(span, primal, OperationKind::Pure, mirror, &[cells]);
        Value::Operand(self.paired(primal, Some(twin)))
    }

    /// The address of a `Vec` that is about to change its length.
    fn growable(&mut self, receiver: &Place) -> Option<crate::ir::Var> {
        self.make_mutable(receiver);
        let vec = self.peel(receiver);
        self.address(&vec)
    }

    fn push(&mut self, receiver: &Place, element: Value<'a>, span: Span) -> Value<'a> {
        let element = self.materialise(element, span);
        let (tokens, value) = (receiver.operand_tokens(), element.primal);
        let Some(address) = self.growable(receiver) else {
            if !receiver.ty.is_inert() {
                self.activate_place(receiver);
            }
            self.perform(span, code!(span=> #tokens.push(#value)));
            return Value::unit();
        };
        if let (true, Some(root), Ty::Vec(_)) = (receiver.whole, receiver.root, &receiver.ty)
            && !(self.ty(value).has_refs() && self.ty(value).element().is_some())
        {
            self.vars()[root].ty = receiver.ty.merge(&Ty::Vec(Rc::new(self.ty(value))));
        }
        let twin = self.fitted_twin(element, span);
        self.perform(span, code!(span=> #tokens.push(#value)));
        let nothing = self.vars().temporary("pushed", Ty::unit());
        self.operation(
            span,
            nothing,
            OperationKind::Mutating,
            code!(span=> __ad::push(__cx)),
            &[Some(address), Some(twin)],
        );
        Value::unit()
    }

    fn truncate(&mut self, receiver: &Place, len: Value<'a>, span: Span) -> Value<'a> {
        let (tokens, len, address) =
            (receiver.operand_tokens(), self.materialise(len, span).primal, self.growable(receiver));
        self.perform(span, code!(span=> #tokens.truncate(#len)));
        address.inspect(|address| self.perform(span, code!(span=> __ad::truncate(__cx, #address, #len))));
        Value::unit()
    }

    pub(super) fn extend(&mut self, expr: &'a Expr, call: &'a ExprMethodCall, receiver: Place) -> Value<'a> {
        let (node, span, items) = (Node::of(expr), call.method.span(), &call.args[0]);
        if !receiver.is_active()
            && (!self.must_lower(items) || receiver.ty.element().is_none() && !self.is_stream(items))
        {
            let items = self.argument(items);
            if !self.carries_derivative(&items) {
                return self.plain_method(&receiver, call, vec![items]);
            }
            self.activate_place(&receiver);
            return Value::unit();
        }
        let mut stream = self.stream(items, call.method == "par_extend");
        if stream.is_parallel {
            stream = self.buffered(node, stream, span);
        }
        // `Vec<T>` is also extended by `&T`.
        let holds_references = matches!(receiver.ty.element(), Some(Ty::Ref { .. }));
        let stream = if holds_references { stream } else { self.dereferenced(stream) };
        self.expand(node, prelude::EXTEND, vec![Value::Place(receiver), Value::Stream(stream)], span)
    }

    fn unwrap(&mut self, receiver: &Place, call: &ExprMethodCall, arguments: Vec<Value<'a>>) -> Value<'a> {
        let (method, span, receiver) = (&call.method, call.method.span(), self.peel(receiver));
        let Operand { primal: source, twin } = self.read(&receiver);
        let arguments: Vec<_> = arguments.into_iter().map(|message| self.materialise(message, span).primal).collect();
        let primal =
            self.compute(span, receiver.ty.field(0), Effect::Writes, code!(span=> #source.#method(#(#arguments),*)));
        let twin = self.operation(span, primal, OperationKind::Pure, code!(span=> __ad::payload(__cx)), &[twin]);
        Value::Operand(self.paired(primal, Some(twin)))
    }
}
