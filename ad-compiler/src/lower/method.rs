//! Method calls on anything but an iterator.

use std::rc::Rc;

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::{Expr, ExprMethodCall};

use super::arithmetic::float_rule;
use super::builder::Refusal;
use super::expr::bare;
use super::place::Place;
use super::sort::{is_selection, is_sort};
use super::wrappers::Wanted;
use super::{Lowerer, Node, Value, prelude};
use crate::declarations::Function;
use crate::ir::{Effect, Operand, OperationKind, code};
use crate::ty::{OTHER_COLLECTIONS, Ty};

const LOSE_DERIVATIVES: [&str; 6] = ["to_bits", "to_le_bytes", "to_be_bytes", "to_ne_bytes", "as_ptr", "as_mut_ptr"];

/// The result type of a method that looks at its operands and ends their derivatives. It is written
/// into the generated code, so that a user's method of the same name cannot return a float.
fn observation(name: &str, arguments: usize, span: Span) -> Option<(Ty, TokenStream)> {
    Some(match (name, arguments) {
        ("len" | "capacity" | "nrows" | "ncols" | "ndim", 0) | ("partition_point" | "len_of", 1) => {
            (Ty::Int, code!(span=> usize))
        }
        (
            "is_empty" | "is_nan" | "is_finite" | "is_infinite" | "is_normal" | "is_subnormal" | "is_sign_positive"
            | "is_sign_negative",
            0,
        )
        | ("is_some" | "is_none" | "is_ok" | "is_err" | "is_sorted" | "is_square", 0)
        | ("eq" | "ne" | "lt" | "le" | "gt" | "ge" | "contains" | "starts_with" | "ends_with" | "is_sorted_by", 1) => {
            (Ty::Bool, code!(span=> bool))
        }
        ("total_cmp" | "cmp", 1) => (Ty::Other, code!(span=> ::core::cmp::Ordering)),
        ("partial_cmp", 1) => (Ty::Other, code!(span=> ::core::option::Option<::core::cmp::Ordering>)),
        ("binary_search_by", 1) => (Ty::Optional(Rc::new(Ty::Int)), code!(span=> ::core::result::Result<usize, usize>)),
        ("classify", 0) => (Ty::Other, code!(span=> ::core::num::FpCategory)),
        ("to_string", 0) => (Ty::Other, code!(span=> ::std::string::String)),
        ("reserve" | "reserve_exact", 1) | ("shrink_to_fit", 0) => (Ty::unit(), code!(span=> ())),
        _ => return None,
    })
}

pub(super) fn is_observation(call: &ExprMethodCall) -> bool {
    observation(&call.method.to_string(), call.args.len(), Span::call_site()).is_some()
}

pub(super) fn is_piecewise_constant(name: &str, arguments: usize) -> bool {
    matches!(
        (name, arguments),
        ("floor" | "ceil" | "round" | "round_ties_even" | "trunc" | "signum", 0) | ("div_euclid", 1)
    )
}

/// Whether a method of this name neither changes anything nor keeps its arguments.
pub(super) fn only_looks(call: &ExprMethodCall) -> bool {
    let (name, count) = (call.method.to_string(), call.args.len());
    let others =
        ["clone", "get", "unwrap", "expect", "unwrap_or", "sin_cos", "pow", "abs_diff", "then", "is_lt", "is_gt"];
    is_observation(call)
        || is_piecewise_constant(&name, count)
        || float_rule(&name, count).is_some()
        || super::infer::is_cheap_method(&Ty::Int, &call.method)
        || super::source::starts_or_adapts(call) && !name.ends_with("_mut")
        || others.contains(&name.as_str())
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn method_call(&mut self, expr: &'a Expr, call: &'a ExprMethodCall) -> Value<'a> {
        let (name, span, count) = (call.method.to_string(), call.method.span(), call.args.len());
        let receiver_ty = self.type_with(&call.receiver, Wanted::Method(call));
        let declared = self.types.method(&receiver_ty, &name, |function| function.syntax.sig.receiver().is_some());
        if let Some(value) = self
            .named_operator(expr, call, &receiver_ty, declared.as_ref())
            .or_else(|| self.normal_distribution(expr, call))
        {
            return value;
        }
        // The derive has seen to it that a `Clone` of the user's is a plain copy.
        let declared = declared.filter(|function| !(function.is_of_trait && name == "clone"));
        let declared = declared.filter(|_| name != "into_iter" || self.types.iterated(&receiver_ty).is_none());
        // A method of the user's may have any name of std's.
        if let Some(declared) =
            declared.filter(|function| !function.is_plain || observation(&name, count, span).is_none())
        {
            let receiver = self.place_with(&call.receiver, Wanted::Method(call));
            let arguments = self.arguments_of(&call.args, Some(&declared), 1);
            return self.other_method(&receiver, call, arguments);
        }
        if let Some(value) = self.library_method(expr, call).or_else(|| self.iterator_method(expr, call)) {
            return value;
        }
        if let Some((ty, written)) = observation(&name, count, span) {
            return self.observe(call, ty, Some(written));
        }
        if is_piecewise_constant(&name, count)
            && (receiver_ty.peeled().is_number() || *receiver_ty.peeled() == Ty::Unknown)
        {
            return self.observe(call, Ty::Unknown, None);
        }
        if let Some(rule) = float_rule(&name, count) {
            return self.named_as_float_method(rule, call);
        }

        let mut receiver = self.place_with(&call.receiver, Wanted::Method(call));
        if matches!(receiver.ty, Ty::Optional(_))
            && count > 0
            && name != "replace"
            && !name.starts_with("get_or")
            && prelude::method(&name, count).is_some()
        {
            // It is taken by value, before the arguments can change it.
            let value = Value::Operand(self.read(&receiver));
            receiver = self.place_of(value, span);
        }
        if matches!((name.as_str(), count), ("extend" | "par_extend", 1)) {
            return self.extend(expr, call, receiver);
        }
        let arguments: Vec<_> = call
            .args
            .iter()
            .map(|argument| if receiver.is_active() { self.callable(argument) } else { self.argument(argument) })
            .collect();
        // Maps and the user's own types have these too.
        let is_foreign =
            *receiver.ty.peeled() == Ty::Unknown && ["get", "get_mut", "insert", "remove"].contains(&name.as_str());
        if !receiver.is_active() && (is_foreign || !arguments.iter().any(|argument| self.carries_derivative(argument)))
        {
            return self.other_method(&receiver, call, arguments);
        }
        self.differentiated_method(Node::of(expr), receiver, call, arguments)
    }

    /// `a.add(b)` and its kin, where they are known to be std's operators.
    fn named_operator(
        &mut self,
        expr: &'a Expr,
        call: &'a ExprMethodCall,
        ty: &Ty,
        declared: Option<&Function>,
    ) -> Option<Value<'a>> {
        let name = call.method.to_string();
        let is_named = matches!((name.as_str(), call.args.len()), ("add" | "sub" | "mul" | "div", 1) | ("neg", 0));
        let is_operator =
            |function: &Function| function.trait_name().is_some_and(|of| of.to_string().eq_ignore_ascii_case(&name));
        (is_named && (*ty.peeled() == Ty::Float || matches!(ty, Ty::Named(_)) && declared.is_some_and(is_operator)))
            .then_some(())?;
        let operands = std::iter::once(&*call.receiver).chain(&call.args).map(|operand| self.expr(operand)).collect();
        Some(self.as_method(Node::of(expr), &name, None, operands, call.method.span()))
    }

    /// A method that has the name of one with a `rule`. Integers, complex numbers and vectors have some too.
    fn named_as_float_method(&mut self, rule: &'static str, call: &'a ExprMethodCall) -> Value<'a> {
        let (node, span) = (Node::of(call), call.method.span());
        let may_be_lent = super::place::is_place(&call.receiver)
            && !self.is_in_temporary(&call.receiver)
            && self.type_of(&call.receiver).peeled().is_opaque();
        let receiver = if may_be_lent {
            Value::Place(self.place_with(&call.receiver, Wanted::Method(call)))
        } else {
            self.expr(&call.receiver)
        };
        let arguments: Vec<_> = call.args.iter().map(|argument| self.expr(argument)).collect();
        let ty_of = |value: &Value| match value {
            Value::Operand(operand) => self.ty(operand.primal).peeled().clone(),
            Value::Place(place) => place.ty.peeled().clone(),
            _ => Ty::Unknown,
        };
        let (ty, is_active) =
            (ty_of(&receiver), arguments.iter().chain([&receiver]).any(|value| self.carries_derivative(value)));
        let takes_its_like =
            !["powf", "powi", "log"].contains(&rule) && arguments.iter().any(|argument| ty_of(argument) == Ty::Float);
        if ty == Ty::Float || ty == Ty::Unknown && is_active && (takes_its_like || self.facts.floats.contains(&node)) {
            return Value::Operand(self.float_method(rule, receiver, arguments, span));
        }
        let (receiver, operands) = (self.place_of(receiver, span), arguments.clone());
        if ty == Ty::Int {
            let refusal = Refusal::new("an integer's method has no derivative", "cast the integer to a float first");
            let (method, tokens) = (&call.method, receiver.operand_tokens());
            let arguments: Vec<_> =
                arguments.into_iter().map(|argument| self.inert_tokens(argument, span, &refusal)).collect();
            return Value::passive(self.compute(
                span,
                Ty::Int,
                self.effect_of_reading(&receiver),
                code!(span=> #tokens.#method(#(#arguments),*)),
            ));
        }
        let value = self.other_method(&receiver, call, arguments);
        // The `abs` of a complex number is a float too.
        if let (Value::Operand(result), Ty::Unknown, true) = (&value, ty, rule != "abs") {
            let operands = operands
                .iter()
                .filter_map(|value| if let Value::Operand(operand) = value { Some(operand.primal) } else { None });
            let operands =
                receiver.root.filter(|_| receiver.whole).into_iter().chain(operands.filter(|_| rule != "powi"));
            self.undecided(result.primal, node, operands.collect());
        }
        value
    }

    /// A method that the prelude does not define.
    pub(super) fn other_method(
        &mut self,
        receiver: &Place,
        call: &ExprMethodCall,
        arguments: Vec<Value<'a>>,
    ) -> Value<'a> {
        let is_active = receiver.is_active() || arguments.iter().any(|argument| self.carries_derivative(argument));
        let declared = self.types.method(&receiver.ty, &call.method.to_string(), |_| true);
        let is_active = self.order_method(call, declared.as_ref()) || is_active;
        if let Ty::Named(named) = receiver.ty.peeled()
            && arguments.iter().any(|argument| self.carries_derivative(argument))
            && OTHER_COLLECTIONS.contains(&named.name.as_str())
            && !self.types.is_concrete(receiver.ty.peeled())
            && ["insert", "push", "push_back", "push_front"].iter().any(|name| call.method == name)
        {
            let what = format!("a `{}` cannot carry a derivative", named.name);
            return self.refuse(&call.method, &what, "use a `Vec`; a queue, a heap or a map can hold indices into it");
        }
        let loses_derivatives = LOSE_DERIVATIVES.iter().any(|name| call.method == name);
        if !is_active
            || loses_derivatives
            || receiver.ty.is_inert()
            || declared.is_some_and(|function| function.is_plain)
        {
            return self.plain_method(receiver, call, arguments);
        }
        self.call_method(receiver, call, arguments)
    }

    fn differentiated_method(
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
    pub(super) fn note_array_evidence(&mut self, var: crate::ir::Var, map: Option<Node>) {
        let (has_elements, maps) = self.array_evidence.entry(var).or_default();
        *has_elements |= map.is_none();
        maps.extend(map);
        if *has_elements {
            self.facts.arrays.extend(maps.iter());
        }
    }

    /// A method that the compiler knows nothing of, which is fine for passive values alone.
    pub(super) fn plain_method(
        &mut self,
        receiver: &Place,
        call: &ExprMethodCall,
        arguments: Vec<Value<'a>>,
    ) -> Value<'a> {
        let (method, turbofish, span) = (&call.method, &call.turbofish, call.method.span());
        let refusal = if LOSE_DERIVATIVES.iter().any(|name| method == name) {
            Refusal::new(
                format!("no derivative follows a value through `{method}`"),
                "if it is meant to end here, call the method on `rayon_ad::detach(..)` of the value",
            )
        } else {
            Refusal::new(
                format!("the method `{method}` has no derivative"),
                "if it is yours, put `#[differentiate]` on its `impl`; if the derivative is meant to end here, use `rayon_ad::detach(..)`",
            )
        };
        let errors = self.errors.len();
        let address = self.address(receiver);
        self.require_inert(&receiver.ty, address, span, &refusal);
        self.make_mutable(receiver);
        let tokens = receiver.operand_tokens();
        let value = self.plain_call(code!(span=> #tokens.#method #turbofish), arguments, &refusal, span);
        self.errors.truncate(errors + 1);
        if let Value::Operand(result) = &value {
            self.confirm_if_hinted(span, |this| {
                this.vars()[result.primal].ty = this.method_result(&receiver.ty, call);
                result.primal
            });
            let pointed = receiver.root.and_then(|root| self.origins.get(&root)).cloned().unwrap_or_default();
            self.set_origins(
                result.primal,
                if method.to_string().contains("_mut") { self.origins_of_place(receiver) } else { pointed },
            );
        }
        value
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

    fn observe(&mut self, call: &'a ExprMethodCall, ty: Ty, written: Option<TokenStream>) -> Value<'a> {
        let (method, span) = (&call.method, call.method.span());
        let (receiver, receiver_ty) = match bare(&call.receiver) {
            range @ Expr::Range(_) => (self.read_only(range), Ty::Unknown),
            receiver => {
                let place = self.place_with(receiver, Wanted::Method(call));
                if written.is_none()
                    && *place.ty.peeled() == Ty::Unknown
                    && let Some(twin) = self.read(&place).twin
                {
                    self.emit(crate::ir::Stmt::plain(
                        span,
                        [],
                        Effect::Pure,
                        code!(span=> __ad::require_number(&#twin)),
                    ));
                }
                (place.operand_tokens(), place.ty)
            }
        };
        let arguments: Vec<_> = call
            .args
            .iter()
            .map(|argument| match self.callable(argument) {
                Value::Closure(closure) => self.read_only_closure(&closure),
                value => self.materialise(value, span).primal.to_token_stream(),
            })
            .collect();
        let ty = if written.is_none() && receiver_ty.peeled().is_number() { receiver_ty.peeled().clone() } else { ty };
        let effect = if ty == Ty::unit() || receiver_ty.peeled().is_opaque() { Effect::Writes } else { Effect::Reads };
        let receiver =
            if matches!(bare(&call.receiver), Expr::Range(_)) { code!(span=> (#receiver)) } else { receiver };
        let result = self.compute(span, ty, effect, code!(span=> #receiver.#method(#(#arguments),*)));
        self.vars()[result].annotation = written;
        Value::passive(result)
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

    fn extend(&mut self, expr: &'a Expr, call: &'a ExprMethodCall, receiver: Place) -> Value<'a> {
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
