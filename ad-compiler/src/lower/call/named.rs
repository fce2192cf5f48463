//! Calls by a path: the functions of std and of this library that the front end knows, and where the rest are sent.

use super::{is_detach, owner_and_name};
use crate::ir::{Aggregate, Effect, Op, Operand, Stmt, code};
use crate::lower::arithmetic::is_float_method;
use crate::lower::builder::Refusal;
use crate::lower::expr::span_of;
use crate::lower::prelude;
use crate::lower::{Lowerer, Node, Value};
use crate::ty::Ty;
use proc_macro2::Span;
use quote::ToTokens;
use std::rc::Rc;
use syn::Expr;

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

impl<'a> Lowerer<'a, '_> {
    pub(super) fn call_path(&mut self, function: &'a Expr, mut arguments: Vec<Value<'a>>) -> Value<'a> {
        let (span, node) = (span_of(function), Node::of(function));
        let (Expr::Path(path), Some((owner, name))) = (function, owner_and_name(function)) else { return Value::Never };
        let is_active =
            self.order_call(&path.path, span) || arguments.iter().any(|argument| self.carries_derivative(argument));
        let is_associated =
            path.qself.is_some() || owner.starts_with(char::is_uppercase) || Ty::named(&owner) != Ty::Unknown;
        let owner_ty =
            crate::declarations::owner_of(&path.path).map(|owner| self.types.path(&owner)).unwrap_or_default();
        let declared = self.types.function(&path.path);
        let is_plain = declared.as_ref().is_some_and(|function| function.is_plain)
            || owner.is_empty() && self.plain_functions.contains(&name);
        // The user's own may have any name of std's.
        if is_active
            && !is_plain
            && !self.is_in_prelude
            && declared.as_ref().is_some_and(|own| own.options.is_some() && !own.is_of_trait)
        {
            return self.call_function(path, is_associated, arguments, span);
        }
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
                if is_active && declared.is_none() =>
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
            ("CachePadded", "new", 1) if is_active && declared.is_none() => {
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
                if is_active && name != "with_capacity" =>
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
    pub(in crate::lower) fn as_method(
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
