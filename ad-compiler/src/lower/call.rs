//! Calls of functions and closures.

use std::rc::Rc;

use proc_macro2::Span;
use quote::ToTokens;
use syn::{Expr, ExprCall, ExprClosure, ReturnType};

use super::arithmetic::is_float_method;
use super::builder::Refusal;
use super::expr::{bare, span_of};
use super::prelude;
use super::scope::{Binding, BindingId, Closure};
use super::{Lowerer, Node, Value};
use crate::ir::{Aggregate, Effect, Op, Operand, Role, Stmt, code, generated};
use crate::ty::Ty;

/// The most closures that are inlined one inside another.
const DEEPEST_INLINING: usize = 100;

/// The last two segments of a path, as in `Vec::new`. The first is empty for a bare name.
pub(super) fn owner_and_name(function: &Expr) -> Option<(String, String)> {
    let Expr::Path(path) = bare(function) else { return None };
    let mut names = path.path.segments.iter().rev().map(|segment| segment.ident.to_string());
    let name = names.next()?;
    let owner = path.qself.as_ref().map(|qself| qself.ty.to_token_stream().to_string());
    Some((owner.or_else(|| names.next()).unwrap_or_default(), name))
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn closure(&mut self, syntax: &'a ExprClosure, expr: &Expr) -> Value<'a> {
        self.copy_closure(&Closure { syntax, captured: self.glance(expr).mentions, is_in_prelude: self.is_in_prelude })
    }

    /// The closure, with state of its own if it is a `move` closure.
    pub(super) fn copy_closure(&mut self, &Closure { syntax, ref captured, is_in_prelude }: &Closure<'a>) -> Value<'a> {
        let mut captured = captured.clone();
        if syntax.capture.is_some() {
            captured.iter_mut().for_each(|id| *id = self.moved_into_closure(*id, syntax.inputs_begin.span));
        }
        Value::Closure(Rc::new(Closure { syntax, captured, is_in_prelude }))
    }

    /// A `move` closure has its own copy of a variable, which matters if the variable can change.
    fn moved_into_closure(&mut self, id: BindingId, span: Span) -> BindingId {
        let Value::Operand(operand) = self.bindings[id.0].value else { return id };
        if !self.vars()[operand.primal].mutable {
            return id;
        }
        let place = self.place_of(Value::Operand(operand), span);
        let (value, name) = (self.read(&place), self.bindings[id.0].name.clone());
        let value = Value::Operand(self.variable(name.text(), value, true, span));
        let original = &self.bindings[id.0];
        self.bindings.push(Binding {
            name,
            node: original.node,
            value,
            named_by_macro: Vec::new(),
            region: None,
            block: original.block,
        });
        BindingId(self.bindings.len() - 1)
    }

    /// The initialiser of a variable that must not exist at run time.
    pub(super) fn inlined(&mut self, expr: &'a Expr) -> Value<'a> {
        match expr {
            Expr::Closure(_) | Expr::Path(_) => self.argument(expr),
            _ => Value::Stream(self.stream(expr, false)),
        }
    }

    /// An argument. Closures and the names of functions stay as they are, in case they are called.
    pub(super) fn argument(&mut self, expr: &'a Expr) -> Value<'a> {
        match bare(expr) {
            expr @ Expr::Closure(closure) => self.closure(closure, expr),
            path @ Expr::Path(_) if self.local(path).is_none() => Value::Path(path),
            Expr::Reference(reference)
                if let Some(id) = self.local(&reference.expr)
                    && let closure @ Value::Closure(_) = &self.bindings[id.0].value =>
            {
                closure.clone()
            }
            expr => self.expr(expr),
        }
    }

    /// An argument that is about to be called.
    pub(super) fn callable(&mut self, expr: &'a Expr) -> Value<'a> {
        let name = if let Expr::Reference(reference) = bare(expr) { &reference.expr } else { expr };
        self.ask_to_inline(name);
        self.argument(expr)
    }

    /// Has the next pass inline the variable that `name` names, if it can be. Returns whether it will.
    pub(super) fn ask_to_inline(&mut self, name: &Expr) -> bool {
        let Some(Value::Operand(operand)) = self.local(name).map(|id| &self.bindings[id.0].value) else { return false };
        self.inlinable.get(&operand.primal).is_some_and(|&node| self.facts.inlined.insert(node))
    }

    pub(super) fn call(&mut self, call: &'a ExprCall) -> Value<'a> {
        let function = bare(&call.func);
        let arguments: Vec<_> = call
            .args
            .iter()
            .map(|argument| self.lent_temporary(argument).unwrap_or_else(|| self.argument(argument)))
            .collect();
        if arguments.iter().any(|argument| self.carries_derivative(argument)) {
            self.ask_to_inline(function);
        }
        let callee = match self.local(function).map(|id| self.bindings[id.0].value.clone()) {
            Some(Value::Operand(_) | Value::Place(_)) => Value::Place(self.place(function)),
            Some(value) => value,
            None => self.argument(function),
        };
        self.apply(callee, arguments, span_of(function))
    }

    /// An argument such as `&mut vec![0.0; n]`, in which the callee may store differentiated values.
    fn lent_temporary(&mut self, argument: &'a Expr) -> Option<Value<'a>> {
        let Expr::Reference(syn::ExprReference { mutability: Some(_), expr, .. }) = bare(argument) else { return None };
        if super::place::is_place(expr) || !self.type_of(expr).has_floats() {
            return None;
        }
        let (span, value) = (span_of(expr), self.expr(expr));
        let operand = self.materialise(value, span);
        let operand = Operand { twin: Some(self.canonical_twin(operand, span)), ..operand };
        let temporary = Value::Operand(self.variable("t", operand, true, span));
        let place = self.place_of(temporary, span);
        Some(Value::Operand(self.borrow(&place, true)))
    }

    pub(super) fn carries_derivative(&self, value: &Value<'a>) -> bool {
        match value {
            Value::Operand(operand) => operand.twin.is_some(),
            Value::Tuple(parts) => parts.iter().any(|part| self.carries_derivative(part)),
            Value::Closure(closure) => self.captures_active(closure),
            Value::Place(place) => place.is_active(),
            Value::Stream(_) => true,
            Value::Path(_) | Value::Never => false,
        }
    }

    pub(super) fn apply(&mut self, callee: Value<'a>, arguments: Vec<Value<'a>>, span: Span) -> Value<'a> {
        match callee {
            Value::Closure(closure) => self.inline(&closure, arguments, true),
            Value::Path(path) => self.call_path(path, arguments),
            callee => {
                let refusal = Refusal::new(
                    "a function that is chosen at run time cannot receive differentiated values yet",
                    "call an annotated function by its name, or a closure that is defined in this function",
                );
                let callee = self.place_of(callee, span).operand_tokens();
                self.plain_call(callee, arguments, &refusal, span)
            }
        }
    }

    /// A closure's body, in place of its call. `returns` says whether `return` stops at it.
    pub(super) fn inline(&mut self, closure: &Closure<'a>, arguments: Vec<Value<'a>>, returns: bool) -> Value<'a> {
        let (syntax, span) = (closure.syntax, closure.syntax.inputs_begin.span);
        if self.depth == DEEPEST_INLINING {
            return self.refuse_at(span, &format!("closures and iterators are nested more than {DEEPEST_INLINING} deep, which is the limit for differentiation"), "move the inner ones into an annotated function");
        }
        let written = if let ReturnType::Type(_, ty) = &syntax.output { Some(&**ty) } else { None };
        let (ty, tokens) = (written.map(Ty::of).unwrap_or_default(), written.map(ToTokens::to_token_stream));
        let scope = self.scope_of(closure);
        let outer = std::mem::replace(&mut self.scope, scope);
        let was_in_prelude = std::mem::replace(&mut self.is_in_prelude, closure.is_in_prelude);
        self.depth += 1;
        self.expect(&syntax.body, ty.clone());
        let body = |this: &mut Self| {
            syntax.inputs.iter().zip(arguments).for_each(|(pattern, argument)| this.bind(pattern, argument, None));
            this.arm_body(&syntax.body)
        };
        let value = if returns {
            self.returning(span, ty.clone(), tokens.clone(), body)
        } else {
            self.leavable(span, |this, _| body(this))
        };
        self.depth -= 1;
        (self.scope, self.is_in_prelude) = (outer, was_in_prelude);
        match (tokens, value) {
            (Some(tokens), value @ (Value::Operand(_) | Value::Path(_))) => {
                let operand = self.materialise(value, span);
                Value::Operand(self.ascribe(operand, ty, tokens, span))
            }
            (_, value) => value,
        }
    }

    pub(super) fn plain_call(
        &mut self,
        callee: proc_macro2::TokenStream,
        arguments: Vec<Value<'a>>,
        refusal: &Refusal,
        span: Span,
    ) -> Value<'a> {
        let arguments: Vec<_> =
            arguments.into_iter().map(|argument| self.inert_tokens(argument, span, refusal)).collect();
        Value::passive(self.compute(span, Ty::Unknown, Effect::Writes, code!(span=> #callee(#(#arguments),*))))
    }

    fn call_path(&mut self, function: &'a Expr, mut arguments: Vec<Value<'a>>) -> Value<'a> {
        let (span, node) = (span_of(function), Node::of(function));
        let (Expr::Path(path), Some((owner, name))) = (function, owner_and_name(function)) else { return Value::Never };
        let is_active = arguments.iter().any(|argument| self.carries_derivative(argument));
        let is_associated =
            path.qself.is_some() || owner.starts_with(char::is_uppercase) || Ty::named(&owner) != Ty::Unknown;
        let refusal = match (owner.as_str(), name.as_str(), arguments.len()) {
            ("" | "Option" | "Result", "Some" | "Ok", 1) => return self.wrap(function, arguments.remove(0), span),
            ("" | "rayon_ad", "detach", 1) => return self.detach(function, arguments.remove(0), span),
            ("rayon", "join", 2) if is_active => return self.fork(function, arguments, span),
            ("" | "mem", "drop", 1) if is_active => {
                let dropped = self.materialise(arguments.remove(0), span).primal;
                self.perform(span, code!(span=> __ad::same_function(#function, ::core::mem::drop)(#dropped)));
                return Value::unit();
            }
            ("" | "mem", "swap" | "replace", 2) | ("" | "mem", "take", 1)
                if is_active && !self.is_in_prelude && (owner == "mem" || self.is_mutable_ref(&arguments[0])) =>
            {
                // rustc confirms that the name is std's.
                let (std, pointer) =
                    (quote::format_ident!("{name}"), self.materialise(arguments[0].clone(), span).primal);
                self.perform(
                    span,
                    code!(span=> { let __function = __ad::same_function(#function, ::core::mem::#std); __ad::confirm::#std(&*#pointer, __function) }),
                );
                let definition = prelude::function("mem", &name, arguments.len()).unwrap_or_default();
                return self.expand(node, definition, arguments, span);
            }
            (owner, name, count) if is_active && let Some(definition) = prelude::function(owner, name, count) => {
                self.confirm_module(&path.path, span);
                let value = self.expand(node, definition, arguments, span);
                return self.with_written_length(&path.path, value, span);
            }
            ("f32" | "f64" | "From" | "Into", "from" | "into", 1) => {
                let operand = self.materialise(arguments.remove(0), span);
                let source = operand.primal;
                return Value::Operand(self.conversion(
                    operand,
                    Ty::named(&owner),
                    code!(span=> #function(#source)),
                    span,
                ));
            }
            ("f32" | "f64" | "Add" | "Sub" | "Mul" | "Div" | "Neg" | "Clone" | "Vec", _, 1..) if is_active => {
                return self.as_method(node, &name, Ty::named(&owner).is_number().then_some(&owner), arguments, span);
            }
            (_, _, count @ 1..)
                if is_active && is_associated && path.qself.is_none() && is_float_method(&name, count - 1) =>
            {
                // The owner is taken for an alias of a float, which rustc confirms.
                let owner = path.path.segments.iter().take(path.path.segments.len() - 1);
                self.perform(span, code!(span=> <#(#owner)::* as __ad::Scalar>::from_f64(0.0)));
                return self.as_method(node, &name, None, arguments, span);
            }
            (_, "Err", _) => {
                Refusal::new("the error of a `Result` carries no derivative", "write `Err(rayon_ad::detach(..))`")
            }
            _ if name.starts_with(char::is_uppercase) => Refusal::new(
                "structs and enums cannot carry derivatives yet",
                "keep differentiated values in tuples, arrays and `Vec`s",
            ),
            _ if is_associated => Refusal::new(
                format!("`{owner}::{name}` has no derivative"),
                "pass differentiated values only to free functions that have `#[differentiate]`",
            ),
            ("", name, _) if self.plain_functions.contains(name) => Refusal::new(
                format!("`{name}` receives a differentiated value but has no derivative"),
                "add `#[differentiate]` to it",
            ),
            _ if is_active => return self.call_annotated(&path.path, arguments, span),
            _ => Refusal::default(),
        };
        let value = self.plain_call(function.to_token_stream(), arguments, &refusal, span);
        if let (Value::Operand(result), "Vec", "new" | "with_capacity") = (&value, owner.as_str(), name.as_str()) {
            self.vars()[result.primal].ty = Ty::Vec(Rc::default());
        }
        value
    }

    /// Has rustc confirm that the module in `path` is std's, by a type that only std's has.
    fn confirm_module(&mut self, path: &syn::Path, span: Span) {
        let module: Vec<_> = path.segments.iter().take(path.segments.len() - 1).collect();
        let (name, known) = match module.last() {
            Some(last) if last.ident == "iter" => (&last.ident, code!(span=> Empty<u8>)),
            Some(last) if last.ident == "array" => (&last.ident, code!(span=> TryFromSliceError)),
            _ => return,
        };
        let root = path.leading_colon;
        self.emit(Stmt::plain(
            span,
            [],
            Effect::Pure,
            code!(span=> __ad::same_type(&None::<#root #(#module)::*::#known>, &None::<::core::#name::#known>)),
        ));
    }

    /// Applies the turbofish of `array::from_fn::<T, N, _>`.
    fn with_written_length(&mut self, path: &syn::Path, array: Value<'a>, span: Span) -> Value<'a> {
        let Some(syn::PathArguments::AngleBracketed(written)) = path.segments.last().map(|last| &last.arguments) else {
            return array;
        };
        let [element, len, _] = written.args.iter().collect::<Vec<_>>()[..] else { return array };
        let operand = self.materialise(array, span);
        Value::Operand(self.ascribe(operand, Ty::Unknown, code!(span=> [#element; #len]), span))
    }

    fn is_mutable_ref(&self, value: &Value<'a>) -> bool {
        matches!(value, Value::Operand(operand) if self.ty(operand.primal).is_mutable_ref())
    }

    /// `f64::max(a, b)` is `a.max(b)`.
    fn as_method(
        &mut self,
        node: Node,
        name: &str,
        float: Option<&String>,
        arguments: Vec<Value<'a>>,
        span: Span,
    ) -> Value<'a> {
        let names: Vec<_> = (0..arguments.len()).map(|position| format!("a{position}")).collect();
        let (all, rest) = (names.join(", "), names[1..].join(", "));
        // The receiver may be a bare literal, whose type only the path gave.
        let receiver = float
            .filter(|_| is_float_method(name, names.len() - 1))
            .map_or("a0".to_owned(), |float| format!("{{ let a0: {float} = a0; a0 }}"));
        let definition = match ["add", "sub", "mul", "div", "neg"]
            .iter()
            .zip(["a0 + a1", "a0 - a1", "a0 * a1", "a0 / a1", "-a0"])
            .find(|(known, _)| **known == name)
        {
            Some((_, operation)) => format!("|{all}| {operation}"),
            None => format!("|{all}| ({receiver}).{name}({rest})"),
        };
        self.expand(node, &definition, arguments, span)
    }

    /// `Some(value)` or `Ok(value)`.
    fn wrap(&mut self, variant: &Expr, payload: Value<'a>, span: Span) -> Value<'a> {
        let payload = self.materialise(payload, span);
        let (value, twin) = (payload.primal, payload.twin.map(|_| self.canonical_twin(payload, span)));
        let primal =
            self.compute(span, Ty::Optional(Rc::new(self.ty(value))), Effect::Writes, code!(span=> #variant(#value)));
        self.inherit_origins(primal, value);
        Value::Operand(Operand {
            primal,
            twin: twin.map(|twin| self.mirror(span, primal, Op::Pack(Aggregate::Tuple), [twin])),
        })
    }

    fn detach(&mut self, function: &Expr, value: Value<'a>, span: Span) -> Value<'a> {
        let value = self.materialise(value, span).primal;
        // A function of the user's with the same name must not end a derivative.
        let tokens = code!(span=> __ad::same_function(#function, __ad::detach)(#value));
        Value::passive(self.compute(span, self.ty(value), Effect::Writes, tokens))
    }

    /// A call that takes differentiated values. rustc finds the callee's derivative, or refuses.
    fn call_annotated(&mut self, path: &syn::Path, arguments: Vec<Value<'a>>, span: Span) -> Value<'a> {
        let operands: Vec<_> = arguments.into_iter().map(|argument| self.materialise(argument, span)).collect();
        operands.iter().for_each(|&operand| self.activate_lent(operand));
        let mut args: Vec<_> = operands.iter().map(|operand| operand.primal).collect();
        args.extend(operands.iter().map(|&operand| self.fitted_twin(operand, span)));
        let primal = self.vars().temporary("t", Ty::Unknown);
        let outs = [primal, self.vars().like(primal, Role::Twin), self.vars().helper("back")];
        self.emit(Stmt::new(generated(span), outs, Op::Call(crate::ir::Callee(path.clone())), args));
        Value::Operand(Operand { primal, twin: Some(outs[1]) })
    }
}
