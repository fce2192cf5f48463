//! A call and its arguments.

mod closures;
mod named;

use proc_macro2::Span;
use quote::ToTokens;
use syn::{Expr, ExprCall};

use super::builder::Refusal;
use super::expr::{bare, span_of};
use super::scope::BindingId;
use super::{Lowerer, Value};
use crate::declarations::Function;
use crate::ir::{Effect, Operand, code};
use crate::ty::Ty;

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
}
