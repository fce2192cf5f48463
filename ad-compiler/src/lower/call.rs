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
use crate::declarations::Function;
use crate::ir::{Aggregate, Effect, Op, Operand, Stmt, code};
use crate::ty::Ty;

/// The most closures that are inlined one inside another.
const DEEPEST_INLINING: usize = 100;

/// Traits whose methods on floats are the floats' own.
const FLOAT_TRAITS: [&str; 6] = ["Float", "FloatCore", "Real", "RealField", "ComplexField", "Signed"];

/// Traits and types of std whose functions have no derivative.
const PLAIN_OWNERS: [&str; 15] = [
    "AsRef",
    "Default",
    "Hash",
    "Into",
    "IntoIterator",
    "Iterator",
    "Option",
    "Ord",
    "PartialEq",
    "PartialOrd",
    "Result",
    "ToString",
    "TryFrom",
    "TryInto",
    "Vec",
];

/// The last two segments of a path, as in `Vec::new`. The first is empty for a bare name.
pub(super) fn owner_and_name(function: &Expr) -> Option<(String, String)> {
    let Expr::Path(path) = bare(function) else { return None };
    let mut names = path.path.segments.iter().rev().map(|segment| segment.ident.to_string());
    let name = names.next()?;
    let owner = path.qself.as_ref().map(|qself| qself.ty.to_token_stream().to_string());
    Some((owner.or_else(|| names.next()).unwrap_or_default(), name))
}

fn is_detach(function: &Expr) -> bool {
    owner_and_name(function)
        .is_some_and(|(owner, name)| name == "detach" && (owner.is_empty() || owner == crate::emit::library_name()))
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn closure(&mut self, syntax: &'a ExprClosure, expr: &Expr) -> Value<'a> {
        self.copy_closure(&Closure::new(syntax, self.glance(expr).mentions, self.is_in_prelude))
    }

    /// The closure, with state of its own if it is a `move` closure.
    pub(super) fn copy_closure(
        &mut self,
        &Closure { syntax, ref captured, is_in_prelude, borrow }: &Closure<'a>,
    ) -> Value<'a> {
        let mut captured = captured.clone();
        if syntax.capture.is_some() {
            captured.iter_mut().for_each(|id| *id = self.moved_into_closure(*id, syntax.inputs_begin.span));
        }
        Value::Closure(Rc::new(Closure { syntax, captured, is_in_prelude, borrow }))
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
            Expr::Reference(reference) if matches!(bare(&reference.expr), Expr::Closure(_)) => {
                self.lent_closure(reference)
            }
            Expr::Reference(reference)
                if let Some(id) = self.local(&reference.expr)
                    && let Value::Closure(_) = &self.bindings[id.0].value =>
            {
                self.lent_closure(reference)
            }
            expr => self.expr(expr),
        }
    }

    /// An argument that is about to be called.
    pub(super) fn callable(&mut self, expr: &'a Expr) -> Value<'a> {
        let name = if let Expr::Reference(reference) = bare(expr) { &reference.expr } else { expr };
        self.ask_to_inline(name);
        match (bare(expr), owner_and_name(name).filter(|_| self.local(name).is_none())) {
            (Expr::Reference(reference), Some((_, function))) if function.starts_with(char::is_lowercase) => {
                self.lent_closure(reference)
            }
            _ => self.argument(expr),
        }
    }

    /// Has the next pass inline the variable that `name` names, if it can be. Returns whether it will.
    pub(super) fn ask_to_inline(&mut self, name: &Expr) -> bool {
        let Some(Value::Operand(operand)) = self.local(name).map(|id| &self.bindings[id.0].value) else { return false };
        self.inlinable.get(&operand.primal).is_some_and(|&node| self.facts.inlined.insert(node))
    }

    pub(super) fn call(&mut self, call: &'a ExprCall) -> Value<'a> {
        let function = bare(&call.func);
        let declared = if let (Expr::Path(path), None) = (function, self.local(function)) {
            self.types.function(&path.path)
        } else {
            None
        };
        if let Some(closure @ Expr::Closure(_)) = call.args.first().map(bare).filter(|_| is_detach(function))
            && !self.must_lower(closure)
        {
            return self.verbatim(closure);
        }
        let hidden = self.hide_twins_from_detach(call);
        let arguments = self.arguments_of(&call.args, declared.as_ref(), 0);
        hidden.into_iter().for_each(|(id, value)| self.bindings[id.0].value = value);
        if arguments.iter().any(|argument| self.carries_derivative(argument)) {
            self.ask_to_inline(function);
        }
        let callee = match self.local(function).map(|id| self.bindings[id.0].value.clone()) {
            Some(Value::Operand(_) | Value::Place(_)) => Value::Place(self.place(function)),
            Some(value) => value,
            // A closure in a field is called where it is.
            None if matches!(function, Expr::Field(_) | Expr::Index(_)) => Value::Place(self.place(function)),
            None => self.argument(function),
        };
        self.apply(callee, arguments, span_of(function))
    }

    /// Makes the variables in `detach(..)` passive, if it can only read them, so that no derivative is
    /// computed just to be dropped. Returns what they were.
    fn hide_twins_from_detach(&mut self, call: &ExprCall) -> Vec<(BindingId, Value<'a>)> {
        let Some(argument) = call.args.first().filter(|_| is_detach(&call.func)) else { return Vec::new() };
        let survey = self.glance(argument);
        let active =
            survey.mentions.iter().filter(|&&id| self.is_active(id)).map(|&id| match self.bindings[id.0].value {
                Value::Operand(Operand { primal, .. })
                    if !self.program.vars[primal].mutable && self.ty(primal).is_frozen() =>
                {
                    Some((id, primal))
                }
                _ => None,
            });
        let active =
            active.collect::<Option<Vec<_>>>().filter(|_| !survey.jumps && !survey.may_store).unwrap_or_default();
        active
            .into_iter()
            .map(|(id, primal)| (id, std::mem::replace(&mut self.bindings[id.0].value, Value::passive(primal))))
            .collect()
    }

    /// The arguments of a call, from the parameter `first` on. The callee may be `declared`.
    pub(super) fn arguments_of(
        &mut self,
        arguments: impl IntoIterator<Item = &'a Expr>,
        declared: Option<&Function>,
        first: usize,
    ) -> Vec<Value<'a>> {
        let mut temporaries = Vec::new();
        let each = arguments.into_iter().enumerate().map(|(position, argument)| {
            let written = declared.and_then(|function| Some((function, function.parameter(first + position)?.1)));
            if let Some(coerced) =
                written.and_then(|(function, ty)| self.coerced_reference(argument, &function.types.of(ty)))
            {
                return coerced;
            }
            let parameter = written.filter(|(function, _)| function.differentiates(first + position));
            if let Some((function, ty)) = parameter
                && crate::generics::lent_slice(ty, &function.syntax.sig.generics).is_some()
                && !matches!(Ty::of(ty), Ty::Ref { .. })
                && !matches!(self.type_of(argument), Ty::Ref { .. })
            {
                // The callee's derivatives take a slice.
                let owner = self.place(argument);
                return Value::Operand(self.borrow(&owner, false));
            }
            if let Some((function, ty)) = parameter {
                self.expect(argument, function.types.of(ty));
                if crate::generics::Callable::of(ty, &function.syntax.sig.generics).is_some() {
                    return self.callable(argument);
                }
            }
            let lent = (parameter.is_some() || declared.is_none()).then(|| self.lent_temporary(argument)).flatten();
            temporaries.extend((lent.is_some() && !self.must_lower(argument)).then_some(position));
            lent.unwrap_or_else(|| self.argument(argument))
        });
        let mut values: Vec<_> = each.collect();
        // With nothing differentiated to store in those passive temporaries, an unknown callee may well have no derivative.
        let mut others = values.iter().enumerate().filter(|(position, _)| !temporaries.contains(position));
        if declared.is_none() && !others.any(|(_, value)| self.carries_derivative(value)) {
            for value in &mut values {
                if let Value::Operand(lent) = value {
                    lent.twin = None;
                }
            }
        }
        values
    }

    /// The argument as the reference that is `wanted`, where rustc would coerce it in a way that generated code cannot.
    fn coerced_reference(&mut self, argument: &'a Expr, wanted: &Ty) -> Option<Value<'a>> {
        let (Ty::Ref { mutable, to }, given @ Ty::Ref { .. }) = (wanted, self.type_of(argument)) else { return None };
        let is_target = |target: Ty| target == **to || target.element().is_some() && to.element().is_some();
        let is_wrapped = self.types.wrapped(given.unboxed()).is_some_and(|wrapped| is_target(wrapped.target));
        // A parallel loop can only read through a `&mut` that it captures, so that must not be reborrowed as one.
        let is_weakened = !mutable && given.is_mutable_ref() && self.local(argument).is_some();
        (is_wrapped || is_weakened).then_some(())?;
        let pointer = self.place(argument);
        let pointer = if is_wrapped { self.peel(&pointer) } else { pointer };
        let target = self.deref(&pointer);
        Some(Value::Operand(self.borrow(&target, *mutable)))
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
            callee if self.carries_derivative(&callee) => {
                let callee = self.place_of(callee, span);
                self.call_closure(&callee, arguments, span)
            }
            callee => {
                let refusal = Refusal::new(
                    "this function is passive or is chosen at run time, so it cannot receive differentiated values",
                    "call an annotated function by its name, a closure that is defined here, or a differentiated parameter",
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
        let (ty, tokens) =
            (written.map(|ty| self.types.of(ty)).unwrap_or_default(), written.map(ToTokens::to_token_stream));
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
        let is_active =
            self.order_call(&path.path, span) || arguments.iter().any(|argument| self.carries_derivative(argument));
        let is_associated =
            path.qself.is_some() || owner.starts_with(char::is_uppercase) || Ty::named(&owner) != Ty::Unknown;
        let owner_ty =
            crate::declarations::owner_of(&path.path).map(|owner| self.types.path(&owner)).unwrap_or_default();
        let is_plain = self.types.function(&path.path).is_some_and(|function| function.is_plain)
            || owner.is_empty() && self.plain_functions.contains(&name);
        if is_active
            && let Some(value) = self
                .library_function(function, &name, &arguments, span)
                .or_else(|| self.special_function(function, &arguments, span))
        {
            return value;
        }
        let refusal = match (owner.as_str(), name.as_str(), arguments.len()) {
            ("" | "Option" | "Result", "Some" | "Ok", 1) => return self.wrap(function, arguments.remove(0), span),
            (.., 1) if is_detach(function) => {
                return self.detach(function, arguments.remove(0), span);
            }
            (owner, "join", 2)
                if is_active
                    && (owner == "rayon" || self.types.crate_of(&path.path).is_some_and(|owner| owner == "rayon")) =>
            {
                return self.fork(arguments, span);
            }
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
            ("" | "scan", "inclusive_scan", 2) | ("" | "scan", "exclusive_scan", 3)
                if is_active && self.types.function(&path.path).is_none() =>
            {
                return self.scan(function, &name, arguments, span);
            }
            ("array", "from_fn", 1) if is_active => {
                self.confirm_module(&path.path, span);
                let array = self.array_from_fn(&arguments[0], span);
                return self.with_written_length(&path.path, array, span);
            }
            ("Box" | "Rc" | "Arc", "new", 1) if is_active => {
                return self.boxed(function, &owner, arguments.remove(0), span);
            }
            ("CachePadded", "new", 1) if is_active && self.types.function(&path.path).is_none() => {
                return self.padded(function, arguments.remove(0), span);
            }
            ("Box" | "Rc" | "Arc", "clone", 1) if is_active => {
                return self.as_method(node, &name, None, arguments, span);
            }
            ("ptr", "eq" | "addr_eq", 2) | ("Rc" | "Arc", "ptr_eq", 2) => {
                let pointers =
                    Vec::from_iter(arguments.into_iter().map(|pointer| self.materialise(pointer, span).primal));
                let is_same = self.compute(span, Ty::Bool, Effect::Reads, code!(span=> #function(#(#pointers),*)));
                self.vars()[is_same].annotation = Some(code!(span=> bool));
                return Value::passive(is_same);
            }
            (owner, name, count) if is_active && let Some(definition) = prelude::function(owner, name, count) => {
                self.confirm_module(&path.path, span);
                return self.expand(node, definition, arguments, span);
            }
            (owner, name, 1) if self.converts_number(owner, name, &path.path) => {
                let operand = self.materialise(arguments.remove(0), span);
                let source = operand.primal;
                return Value::Operand(self.conversion(
                    operand,
                    Ty::named(owner),
                    code!(span=> #function(#source)),
                    span,
                ));
            }
            (_, "into_iter", 1) if is_active && is_associated => {
                return self.as_method(node, &name, None, arguments, span);
            }
            ("f32" | "f64" | "Add" | "Sub" | "Mul" | "Div" | "Neg" | "Clone" | "Vec", _, 1..)
                if is_active && name != "with_capacity" && !self.types.is_concrete(&owner_ty) =>
            {
                return self.as_method(node, &name, Ty::named(&owner).is_number().then_some(&owner), arguments, span);
            }
            (owner, _, count @ 1..)
                if is_active
                    && is_float_method(&name, count - 1)
                    && (self.is_generic_float(owner) || FLOAT_TRAITS.contains(&owner)) =>
            {
                return self.as_method(node, &name, None, arguments, span);
            }
            (_, _, count @ 1..)
                if is_active
                    && is_associated
                    && path.qself.is_none()
                    && is_float_method(&name, count - 1)
                    && !matches!(owner_ty, Ty::Named(_)) =>
            {
                // The owner is taken for an alias of a float, which rustc confirms.
                let owner = path.path.segments.iter().take(path.path.segments.len() - 1);
                self.perform(span, code!(span=> <#(#owner)::* as __ad::Scalar>::from_f64(0.0)));
                return self.as_method(node, &name, None, arguments, span);
            }
            (_, "Err", _) if !self.types.is_concrete(&owner_ty) => {
                Refusal::new("the error of a `Result` carries no derivative", "write `Err(rayon_ad::detach(..))`")
            }
            _ if is_active && self.is_constructor(function) => return self.constructor(path, arguments, span),
            _ if is_plain => Refusal::new(
                format!("`{name}` receives a differentiated value but has no derivative"),
                if is_associated { "put `#[differentiate]` on its `impl`" } else { "add `#[differentiate]` to it" },
            ),
            _ if is_associated
                && (PLAIN_OWNERS.contains(&owner.as_str())
                    || Ty::named(&owner) != Ty::Unknown
                    || path.path.segments[0].ident == "__ad") =>
            {
                Refusal::new(
                    format!("`{owner}::{name}` has no derivative"),
                    "call it as a method, or if the derivative is meant to end here, give it `rayon_ad::detach(..)` of the value",
                )
            }
            _ if is_active => return self.call_function(path, is_associated, arguments, span),
            _ => Refusal::default(),
        };
        let value = self.plain_call(function.to_token_stream(), arguments, &refusal, span);
        if let Value::Operand(result) = &value {
            let is_new_vec = owner == "Vec" && (name == "new" || name == "with_capacity");
            self.confirm_if_hinted(span, |this| {
                this.vars()[result.primal].ty =
                    if is_new_vec { Ty::Vec(Rc::default()) } else { this.call_result(function, &[]) };
                result.primal
            });
        }
        value
    }

    /// One of the scans that take an operator. rustc confirms that `function` is that.
    fn scan(&mut self, function: &'a Expr, name: &str, arguments: Vec<Value<'a>>, span: Span) -> Value<'a> {
        let (library, own, start) = (
            crate::emit::library(span),
            syn::Ident::new(name, span),
            (arguments.len() == 3).then(|| code!(span=> u8,)),
        );
        // In one statement, both functions would be coerced to the pointer before they were compared.
        self.perform(
            span,
            code!(span=> {
                let __scan = __ad::same_function(#function, #library::scan::#own);
                let _: fn(&[u8], #start fn(u8, u8) -> u8) -> _ = __scan;
            }),
        );
        let definition = prelude::function("__ad", name.trim_end_matches("_scan"), arguments.len()).unwrap_or_default();
        self.expand(Node::of(function), definition, arguments, span)
    }

    /// Whether the function turns one number into another of the same value, perhaps in an `Option`.
    fn converts_number(&self, owner: &str, name: &str, path: &syn::Path) -> bool {
        match name {
            "from" | "into" if ["f32", "f64", "From", "Into", "NumCast"].contains(&owner) => true,
            "from" | "from_f32" | "from_f64" => self.is_generic_float(owner) || owner == "FromPrimitive",
            "cast" | "convert" => self
                .types
                .crate_of(path)
                .is_some_and(|library| ["num", "num_traits", "nalgebra"].contains(&library.as_str())),
            _ => false,
        }
    }

    /// Has rustc confirm that the module in `path` is std's, by a type that only std's has.
    fn confirm_module(&mut self, path: &syn::Path, span: Span) {
        let module: Vec<_> = path.segments.iter().take(path.segments.len() - 1).collect();
        let (name, known) = match module.last() {
            Some(last) if last.ident == "iter" => (&last.ident, code!(span=> Empty<u8>)),
            Some(last) if last.ident == "array" => (&last.ident, code!(span=> TryFromSliceError)),
            Some(last) if last.ident == "hint" => {
                return self
                    .confirm_statically(span, code!(span=> __ad::same_function(#path, ::core::hint::black_box)(());));
            }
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
    pub(super) fn as_method(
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
        if let Value::Closure(closure) = &value {
            let tokens = self.read_only_closure(closure);
            let tokens = code!(span=> __ad::same_function(#function, __ad::detach)(#tokens));
            return Value::passive(self.compute(span, Ty::Unknown, Effect::Writes, tokens));
        }
        let value = self.materialise(value, span).primal;
        // A function of the user's with the same name must not end a derivative.
        let tokens = code!(span=> __ad::same_function(#function, __ad::detach)(#value));
        Value::passive(self.compute(span, self.ty(value), Effect::Writes, tokens))
    }
}
