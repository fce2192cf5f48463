//! Small callees of the same crate, lowered in place of their calls. The passes then see the loop
//! that the user would have written without the call.
//!
//! The body comes from the crate's text, so it must mean here what it does there, and rustc
//! confirms that it is the callee's. Anything that is in doubt stays a call.

mod eligible;
mod indices;
mod specialise;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Pat, Type};

use super::place::Place;
use super::scope::Closure;
use super::{Lowerer, Node, Value};
use crate::attribute::fingerprint;
use crate::declarations::{Function, visit_arguments};
use crate::generics;
use crate::ir::{Effect, Operand, Stmt, code, respan};
use crate::ty::{Ty, ungrouped};
use specialise::Specialised;

/// What the callee's `self` is called in its caller.
const RECEIVER: &str = "__self";

/// The state of the calls that are being lowered in place.
#[derive(Default)]
pub(super) struct Inlining {
    /// The fingerprints of the callees that are open, outermost first.
    open: Vec<usize>,
    /// The tokens of all the bodies so far.
    tokens: usize,
}

/// A callee as its caller would write it.
struct Body {
    patterns: Vec<Pat>,
    types: Vec<Type>,
    result: Option<Type>,
    block: syn::Block,
    tokens: usize,
    specialised: Specialised,
}

/// Names a receiver by the place that the method is called on, and not by a reference to it, so that
/// its fields stay those of the caller's own variable.
struct ByPlace(Option<Option<syn::Token![mut]>>);

impl VisitMut for ByPlace {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let is_self = |expr: &Expr| matches!(expr, Expr::Path(path) if path.path.is_ident("self"));
        let name = syn::Ident::new(RECEIVER, Span::call_site());
        match expr {
            Expr::Field(syn::ExprField { base, .. })
            | Expr::Index(syn::ExprIndex { expr: base, .. })
            | Expr::MethodCall(syn::ExprMethodCall { receiver: base, .. })
                if is_self(base) =>
            {
                **base = syn::parse_quote!(#name);
            }
            Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), expr: base, .. })
                if is_self(base) && self.0.is_some() =>
            {
                *expr = syn::parse_quote!(#name);
            }
            _ if is_self(expr) => {
                let borrow = self.0.map(|mutability| quote!(&#mutability));
                *expr = syn::parse_quote!((#borrow #name));
            }
            _ => {}
        }
        visit_mut::visit_expr_mut(self, expr);
    }

    fn visit_macro_mut(&mut self, invocation: &mut syn::Macro) {
        visit_arguments(invocation, |argument| self.visit_expr_mut(argument));
    }
}

impl<'a> Lowerer<'a, '_> {
    /// The callee's body, if it can stand in place of the call. `path` is that of a function.
    pub(super) fn inlined_call(
        &mut self,
        declared: Option<&Function>,
        path: Option<&syn::ExprPath>,
        receiver: Option<&Place>,
        arguments: &[Value<'a>],
        span: Span,
    ) -> Option<Value<'a>> {
        // Nothing would confirm that a path leads to a function with no attribute.
        let callee = declared.filter(|callee| callee.options.is_some() || path.is_none())?;
        // An inherent method, which may be anywhere in the crate, would hide a trait's.
        let check = if callee.is_of_trait { Some(self.trait_check(callee)?) } else { None };
        // So would an `impl` for the pointer that the receiver is behind.
        let is_direct =
            |ty: &Ty| self.types.is_concrete(ty.pointee()) && (!ty.is_mutable_ref() || callee.changes_receiver());
        if check.is_some() && receiver.is_some_and(|receiver| !is_direct(&receiver.ty)) {
            return None;
        }
        if path.is_some_and(|path| path.path.segments.iter().any(|segment| !segment.arguments.is_none())) {
            return None;
        }
        let value = self.in_place(callee, receiver, arguments, span)?;
        check.into_iter().for_each(|check| self.confirm_statically(span, check));
        if let (Some(path), None) = (path, &callee.header) {
            let text = fingerprint(&callee.syntax.sig.ident, &callee.syntax.block);
            self.confirm_statically(span, code!(span=> let _: __ad::hint::Text<#text> = #path::__TEXT;));
            // Nothing would tell the parameters of a generic function here.
            if generics::arguments(&callee.syntax.sig.generics).next().is_none()
                && !generics::mentions(&callee.syntax.sig.inputs, "impl")
            {
                self.emit(Stmt::plain(span, [], Effect::Pure, code!(span=> #path::__is(&#path))));
            }
        }
        Some(value)
    }

    /// The same for the operator whose trait is `name`, which assigns to any `place`.
    pub(super) fn inlined_operator(
        &mut self,
        name: &str,
        place: Option<&Place>,
        operands: &[Operand],
        span: Span,
    ) -> Option<Operand> {
        let types: Vec<_> = operands.iter().map(|operand| self.ty(operand.primal)).collect();
        let callee = match place {
            Some(place) if matches!(place.ty, Ty::Named(_)) => {
                self.types.method(&place.ty, &format!("{}_assign", name.to_lowercase()), |function| {
                    function.parameter(1).is_some_and(|(_, ty)| function.types.declared(ty) == types[0])
                })?
            }
            Some(_) => return None,
            None => self.types.operator_function(name, &types)?,
        };
        if callee.is_plain {
            let (what, cure) = ("this operator has no derivative", "put `#[differentiate]` on its `impl`");
            let is_active = operands
                .iter()
                .any(|operand| operand.twin.is_some() && *self.ty(operand.primal).peeled() != Ty::Unknown);
            return is_active.then(|| self.refuse_at(span, what, cure)).map(|refused| self.materialise(refused, span));
        }
        let of_trait = callee.trait_name()?.to_string();
        // Only the operands' types tell which impl it is.
        let is_certain = types.iter().all(|ty| matches!(ty.pointee(), Ty::Float | Ty::Named(_)));
        if of_trait.trim_end_matches("Assign") != name || !is_certain {
            return None;
        }
        let arguments: Vec<_> = operands.iter().copied().map(Value::Operand).collect();
        let value = self.in_place(&callee, place, &arguments, span)?;
        Some(if place.is_some() {
            Operand { primal: self.vars().passive(), twin: None }
        } else {
            self.materialise(value, span)
        })
    }

    fn in_place(
        &mut self,
        callee: &Function,
        receiver: Option<&Place>,
        arguments: &[Value<'a>],
        span: Span,
    ) -> Option<Value<'a>> {
        let given = Vec::from_iter(receiver.cloned().map(Value::Place).into_iter().chain(arguments.iter().cloned()));
        let body = self.eligible(callee, &given)?;
        let (text, passing) = (
            fingerprint(&callee.syntax.sig.ident, &callee.syntax.block),
            receiver.and_then(|_| borrow_of(&body.types[0])),
        );
        let syntax = self.as_closure_syntax(&body, passing, text, span)?;
        let Expr::Closure(closure) = syntax else { return None };
        if self.facts.inlined.contains(&Node::of(syntax)) {
            return None;
        }
        let mut values = Vec::new();
        body.specialised.checks.iter().for_each(|check| self.confirm_statically(span, check.clone()));
        if let Some(receiver) = receiver {
            self.make_mutable(receiver);
            let place = self.peel(receiver);
            self.confirm_type(&place.tokens(), pointee(&body.types[0]), span);
            values.push(if passing.is_some() { Value::Place(place) } else { Value::Operand(self.read(&place)) });
        }
        for (argument, written) in arguments.iter().zip(&body.types[values.len()..]) {
            if body.specialised.positions.contains(&values.len()) {
                values.push(argument.clone());
                continue;
            }
            let operand = self.materialise(argument.clone(), span);
            values.push(Value::Operand(self.as_written(operand, written, span)));
        }
        let (errors, expected) = (self.errors.len(), body.result.as_ref().map(|result| self.types.of(result)));
        self.expect(&closure.body, expected.unwrap_or_default());
        self.inlining.open.push(text);
        self.inlining.tokens += body.tokens;
        let value = self.inline(&Closure::new(closure, Vec::new(), false), values.clone(), true);
        self.inlining.open.pop();
        if self.errors.len() > errors {
            // The next pass calls it. If the fault is its own, its own attribute reports that.
            self.facts.inlined.insert(Node::of(syntax));
        }
        let value = match body.result.as_ref().filter(|_| !matches!(value, Value::Never)) {
            Some(written) => {
                let operand = self.materialise(value, span);
                Value::Operand(self.as_written(operand, written, span))
            }
            None => value,
        };
        values.push(value.clone());
        for &[a, b] in &body.specialised.same_lengths {
            if let (Value::Operand(Operand { primal: a, .. }), Value::Operand(Operand { primal: b, .. })) =
                (&values[a], &values[b])
            {
                self.confirm_statically(span, code!(span=> __ad::arrays::as_long_as(&#a, &#b)));
            }
        }
        Some(value)
    }

    /// The body as a closure, parsed once for each call so that its nodes stay put.
    fn as_closure_syntax(
        &mut self,
        body: &Body,
        passing: Option<Option<syn::Token![mut]>>,
        text: usize,
        span: Span,
    ) -> Option<&'a Expr> {
        let key = (
            Node::NONE,
            format!(
                "{text} {:?} {span:?} {}",
                self.inlining.open,
                body.types.iter().map(|ty| generics::text(ty)).collect::<String>()
            ),
        );
        if !self.facts.expansions.contains_key(&key) {
            let (patterns, mut block) = (&body.patterns, body.block.clone());
            ByPlace(passing).visit_block_mut(&mut block);
            // Under the macro's own hygiene, a variable of a passive block could hide a generated one.
            let tokens = respan(quote!(|#(#patterns),*| #block), Span::call_site().located_at(span));
            self.facts.expansions.insert(key.clone(), self.arena.alloc(syn::parse2(tokens).ok()?));
        }
        self.facts.expansions.get(&key).copied()
    }

    /// The operand with the type that the callee wrote. Where no coercion is needed it stays the variable
    /// that it is, which the passes know more about than a copy.
    fn as_written(&mut self, operand: Operand, written: &Type, span: Span) -> Operand {
        let (ty, tokens) =
            (self.types.of(written), respan(written.to_token_stream(), Span::call_site().located_at(span)));
        let known = self.ty(operand.primal);
        let is_exact =
            known == self.types.declared(written).merge(&known) && known.is_mutable_ref() == ty.is_mutable_ref();
        if !is_exact || known == Ty::Unknown || self.vars().is_literal(operand.primal) {
            return self.ascribe(operand, ty, tokens, span);
        }
        self.confirm_type(&operand.primal, written, span);
        operand
    }

    fn confirm_type(&mut self, place: &dyn ToTokens, written: &Type, span: Span) {
        let written = respan(written.to_token_stream(), Span::call_site().located_at(span));
        self.confirm_statically(span, code!(span=> let _: *const #written = &raw const #place;));
    }

    /// Code that rustc must accept, and that never runs.
    pub(super) fn confirm_statically(&mut self, span: Span, check: TokenStream) {
        let confirmed = self.vars().helper("confirmed");
        self.emit(Stmt::plain(
            span,
            [confirmed],
            Effect::Pure,
            code!(span=> if false { __ad::calls::closed(); #check }),
        ));
    }
}

/// The `mut` of a reference type, if the type is one.
fn borrow_of(ty: &Type) -> Option<Option<syn::Token![mut]>> {
    if let Type::Reference(reference) = ungrouped(ty) { Some(reference.mutability) } else { None }
}

fn pointee(ty: &Type) -> &Type {
    if let Type::Reference(reference) = ungrouped(ty) { &reference.elem } else { ty }
}
