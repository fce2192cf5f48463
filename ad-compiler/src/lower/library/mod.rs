//! Calls into ndarray, nalgebra and num-complex. `ad_runtime::library` explains the scheme.

mod items;
mod lines;
mod macros;
mod runs;
mod windows;
mod zip;

use proc_macro2::Span;
use quote::ToTokens;
use syn::{Expr, ExprMethodCall};

use super::expr::bare;
use super::overloaded::Prepared;
use super::prelude::libraries;
use super::{Lowerer, Node, Value};
use crate::declarations::library::{Dense, Form, Library};
use crate::ir::{Argument, Effect, Operand, OperationKind, Target, code};
use crate::ty::{Origin, Ty};
pub(super) use items::Wholes;
pub(super) use macros::is_macro;

/// Methods that only ndarray has, by which a receiver of unknown type is known to be an array.
const ONLY_OF_ARRAYS: [&str; 20] = [
    "to_shape",
    "mapv",
    "mapv_into",
    "mapv_inplace",
    "map_inplace",
    "par_mapv_inplace",
    "par_map_inplace",
    "zip_mut_with",
    "map_axis",
    "fold_axis",
    "indexed_iter",
    "indexed_iter_mut",
    "outer_iter",
    "outer_iter_mut",
    "axis_iter",
    "axis_iter_mut",
    "axis_chunks_iter",
    "axis_chunks_iter_mut",
    "lanes",
    "lanes_mut",
];

/// Methods that tell of a shape, in types that vary.
const OF_SHAPES: [&str; 5] = ["dim", "raw_dim", "shape", "shape_generic", "strides"];

fn is_declared(ty: &Ty) -> bool {
    matches!(ty.peeled(), Ty::Named(named) if matches!(named.origin, Origin::Declared(_)))
}

impl<'a> Lowerer<'a, '_> {
    /// The type of the receiver, if it is one of a library whose feature is on.
    pub(super) fn dense_receiver(&self, call: &ExprMethodCall) -> Option<Dense> {
        let ty = self.type_of(&call.receiver);
        let is_array = *ty.peeled() == Ty::Unknown && ONLY_OF_ARRAYS.iter().any(|name| call.method == name);
        Dense::of(&ty)
            .or_else(|| is_array.then(|| Dense::new(Library::Ndarray, Form::View)))
            .filter(|dense| dense.library.is_on())
    }

    /// Lowers `call` if it is a library's.
    pub(super) fn library_method(&mut self, expr: &'a Expr, call: &'a ExprMethodCall) -> Option<Value<'a>> {
        let (name, node, span) = (call.method.to_string(), Node::of(expr), call.method.span());
        if let Some(value) = self.zip(node, call) {
            return Some(value);
        }
        // The product of two arrays may be a float, but is never an iterator.
        let follows_dot =
            name == "sum" && matches!(bare(&call.receiver), Expr::MethodCall(inner) if inner.method == "dot");
        let dense =
            self.dense_receiver(call).or_else(|| follows_dot.then(|| Dense::new(Library::Ndarray, Form::Owned)))?;
        if let Some(value) = self.extension_method(&dense, call) {
            return Some(value);
        }
        let is_users_conversion = name == "into" && self.expected.get(&node).is_some_and(is_declared);
        if self.is_stream(expr)
            || ["clone", "clone_from"].contains(&name.as_str())
            || is_users_conversion
            || super::method::is_observation(call)
        {
            return None;
        }
        let (receiver, result) = (self.place(&call.receiver), self.type_of(expr));
        let definition = libraries::method(&dense, &name, call.args.len());
        let mut arguments: Vec<_> = call
            .args
            .iter()
            .map(|argument| if definition.is_some() { self.callable(argument) } else { self.argument(argument) })
            .collect();
        let is_active = receiver.is_active() || arguments.iter().any(|argument| self.carries_derivative(argument));
        let stores = name.ends_with("_mut") && result == Ty::Unknown
            || name.ends_with("assign")
            || ["fill", "scaled_add", "copy_from"].contains(&name.as_str());
        if stores && is_active && !receiver.is_active() && definition.is_none() {
            self.activate_place(&receiver);
            return Some(Value::unit());
        }
        let value = match definition {
            Some(definition) if is_active || self.is_in_prelude => {
                self.make_mutable(&receiver);
                let mut receiver = self.peel(&receiver);
                receiver.ty = receiver.ty.merge(&dense.ty());
                arguments.insert(0, Value::Place(receiver));
                self.expand(node, definition, arguments, span)
            }
            None if name == "cast" && is_active => {
                let target =
                    super::infer::turbofish(call).map_or_else(|| "_".to_owned(), |ty| ty.to_token_stream().to_string());
                self.expand(node, &libraries::CAST.replace("TARGET", &target), vec![Value::Place(receiver)], span)
            }
            None if name == "into" && is_active => {
                let source = Value::Operand(self.read(&receiver));
                let definition =
                    if dense.library == Library::Nalgebra { libraries::GEOMETRIC_INTO } else { libraries::INTO };
                self.expand(node, definition, vec![source], span)
            }
            _ if let Some(view) = self.steady_view(&receiver, call, &arguments, result.clone()) => view,
            _ => self.other_method(&receiver, call, arguments),
        };
        Some(match value {
            Value::Operand(Operand { primal, twin: Some(twin) }) if OF_SHAPES.contains(&name.as_str()) => {
                self.perform(span, code!(span=> __ad::require_inert(&#twin)));
                self.with_hint(Value::passive(primal), result, span)
            }
            value => self.with_hint(value, result, span),
        })
    }

    /// Refuses a call that may be of the library's method or of one that a trait of the user's gives the same type.
    fn extension_method(&mut self, dense: &Dense, call: &'a ExprMethodCall) -> Option<Value<'a>> {
        let name = call.method.to_string();
        let (owner, function) = self.types.extension(dense, &name).filter(|_| !self.is_in_prelude)?;
        let is_lent = matches!(function.syntax.sig.receiver()?.kind, syn::ReceiverKind::Reference(..));
        let is_known = dense.method(&name, &[]) != Ty::Unknown
            || dense.items(&name, call.args.len()).is_some()
            || libraries::method(dense, &name, call.args.len()).is_some();
        // A matrix has its methods itself, and those come first. An array has them through a `Deref`.
        let is_hidden = dense.library == Library::Nalgebra && dense.is_matrix() && is_lent;
        if is_known && is_hidden || !is_known && !function.is_plain {
            return None;
        }
        let receiver = self.place(&call.receiver);
        let arguments: Vec<_> = call.args.iter().map(|argument| self.argument(argument)).collect();
        if !is_known || !receiver.is_active() && !arguments.iter().any(|argument| self.carries_derivative(argument)) {
            return Some(self.plain_method(&receiver, call, arguments));
        }
        Some(self.refuse(
            &call.method,
            &format!(
                "`{name}` is a method of both {} and your trait `{owner}`, so it could be given the wrong derivative",
                dense.library.feature()
            ),
            "rename yours, and put `#[differentiate]` on that trait and on its `impl`",
        ))
    }

    /// The operator `op` of arrays whose elements are not floats, element by element. It may assign to `left`.
    pub(super) fn elementwise(
        &mut self,
        op: syn::BinOp,
        left: Value<'a>,
        right: Operand,
        assigns: bool,
    ) -> Option<Value<'a>> {
        let own = match &left {
            Value::Place(place) => place.ty.clone(),
            Value::Operand(operand) => self.ty(operand.primal),
            _ => return None,
        };
        let (types, span) = ([own, self.ty(right.primal)], syn::spanned::Spanned::span(&op));
        let arrays = types
            .each_ref()
            .map(|ty| Dense::of(ty).filter(|dense| dense.library == Library::Ndarray && dense.library.is_on()));
        let array = arrays.iter().flatten().find(|array| array.has_other_elements())?.clone();
        let definition =
            libraries::operator(&op.to_token_stream().to_string(), assigns, arrays.each_ref().map(Option::is_some));
        let value = self.expand(Node::NONE, &definition, vec![left, Value::Operand(right)], span);
        let hint = crate::declarations::library::operator("", &types).as_ref().and_then(Dense::of).unwrap_or(array);
        Some(self.with_hint(value, hint.ty(), span))
    }

    /// The value, with what the library's signature says of its type.
    fn with_hint(&mut self, value: Value<'a>, hint: Ty, span: Span) -> Value<'a> {
        let Value::Operand(operand) = value else { return value };
        match (self.ty(operand.primal), Dense::of(&hint)) {
            (Ty::Unknown, _) => return Value::Operand(self.declared_result(operand, hint, span)),
            (Ty::Named(made), Some(dense)) if made.name.is_empty() => {
                self.vars()[operand.primal].ty = dense.holding(dense.element().merge(&made.arguments[0])).ty();
            }
            (known, _) => self.vars()[operand.primal].ty = known.merge(&hint),
        }
        value
    }

    /// The type that `function` belongs to, or any of its library's if it is a free function.
    pub(super) fn dense_owner(&self, function: &syn::ExprPath) -> Option<Dense> {
        let owner = match &function.qself {
            Some(qself) => self.types.of(&qself.ty),
            None => {
                crate::declarations::owner_of(&function.path).map(|owner| self.types.path(&owner)).unwrap_or_default()
            }
        };
        let free = || Some(Dense::new(Library::named(&self.types.crate_of(&function.path)?)?, Form::Owned));
        Dense::of(&owner).or_else(|| {
            free().filter(|_| !matches!(owner, Ty::Named(ref named) if named.name.starts_with(char::is_uppercase)))
        })
    }

    /// Whether the call is of a function of a mutable view's type, such as `from_shape`.
    pub(super) fn makes_mutable_view(&self, call: &syn::ExprCall) -> bool {
        matches!(&*call.func, Expr::Path(path) if self.dense_owner(path).is_some_and(|owner| owner.form == Form::ViewMut))
    }

    /// Lowers the call of `function` on differentiated `arguments`, if it is a library's.
    pub(super) fn library_function(
        &mut self,
        function: &'a Expr,
        name: &str,
        arguments: &[Value<'a>],
        span: Span,
    ) -> Option<Value<'a>> {
        let Expr::Path(path) = function else { return None };
        let types: Vec<_> = arguments
            .iter()
            .map(|argument| if let Value::Operand(operand) = argument { self.ty(operand.primal) } else { Ty::Unknown })
            .collect();
        let parts = types.last().and_then(Ty::element).and_then(Dense::of);
        let owner = self.dense_owner(path).filter(|_| name != "from" || !types.iter().any(is_declared))?;
        let definition = libraries::function(
            &owner,
            name,
            arguments.len(),
            parts.is_some_and(|part| matches!(part.form, Form::Owned | Form::Fixed)),
        )?;
        if !owner.library.is_on() {
            let feature = owner.library.feature();
            return Some(self.refuse(
                function,
                &format!("no derivative follows a value into {feature}"),
                &format!("turn on the feature `{feature}` of rayon-ad"),
            ));
        }
        let of_indices = arguments
            .try_into()
            .ok()
            .filter(|_| name == "from_shape_fn")
            .and_then(|arguments| self.array_of_indices(function, arguments, span));
        let value = of_indices.unwrap_or_else(|| {
            self.expand(Node::of(function), &definition, [&[Value::Path(function)], arguments].concat(), span)
        });
        Some(self.with_hint(value, owner.function(name, &types), span))
    }

    /// `collect`, `sum` or `product` of the `Vec` `all`, if it makes a library's value.
    pub(super) fn library_total(
        &mut self,
        node: Node,
        call: &ExprMethodCall,
        all: &Value<'a>,
        expected: &Ty,
    ) -> Option<Value<'a>> {
        let (Value::Operand(Operand { primal, twin: Some(_) }), span) = (all, call.method.span()) else { return None };
        let (dense, definition) = match call.method.to_string().as_str() {
            "collect" => (
                Dense::of(expected).filter(|dense| dense.library == Library::Ndarray)?,
                libraries::COLLECTED.to_owned(),
            ),
            name @ ("sum" | "product") => {
                (Dense::of(expected).or_else(|| Dense::of(self.ty(*primal).element()?))?, libraries::total(name))
            }
            _ => return None,
        };
        let value = dense.library.is_on().then(|| self.expand(node, &definition, vec![all.clone()], span))?;
        let value = self.with_hint(value, dense.ty(), span);
        Some(self.with_turbofish(value, call))
    }

    /// `__ad_rule!`: the value of the library's `call`, with the derivative that `rule` gives from `operands`.
    pub(super) fn ruled(&mut self, rule: &Expr, call: &'a Expr, operands: &[&'a Expr], span: Span) -> Value<'a> {
        let mut prepared = Prepared::default();
        for &operand in operands {
            let value = self.expr(operand);
            let (Operand { primal, twin }, passive) = (self.materialise(value, span), self.vars().passive());
            prepared.push(Some(Argument::Value(primal.to_token_stream())), primal, twin.unwrap_or(passive));
        }
        if prepared.twins.iter().all(|&twin| twin == self.vars().passive()) {
            return self.verbatim(call);
        }
        let gate = if crate::generics::text(rule) == "Viewed" {
            code!(span=> parts::Viewed)
        } else {
            code!(span=> Computed<__ad::library::rules::#rule>)
        };
        let target = Target::Ruled { gate, plain: self.survey(call, false).tokens };
        Value::Operand(self.emit_call(target, prepared, 0, span))
    }

    /// `__ad_adopted!`: what `made` moves the elements of the `Vec` `values` into, in their order.
    /// If it `is_checked`, that is in a `Result`.
    pub(super) fn adopted(&mut self, made: &'a Expr, values: &'a Expr, is_checked: bool, span: Span) -> Value<'a> {
        let values = self.expr(values);
        let Operand { primal: source, twin } = self.materialise(values, span);
        let element = self.ty(source).element().cloned().unwrap_or_default();
        let ty = if is_checked { Ty::Optional(Default::default()) } else { Ty::of_crate("", "", vec![element]) };
        let (tokens, adopt) = (
            self.survey(made, false).tokens,
            if is_checked { code!(span=> adopt_checked) } else { code!(span=> adopt_elements) },
        );
        let primal = self.compute(span, ty, Effect::Writes, tokens);
        let twin = twin.map(|twin| {
            self.operation(
                span,
                primal,
                OperationKind::Pure,
                code!(span=> __ad::library::#adopt(__cx, &#primal)),
                &[Some(twin)],
            )
        });
        Value::Operand(Operand { primal, twin })
    }
}
