//! Closures, which are inlined where they are called.

use super::owner_and_name;
use crate::lower::expr::bare;
use crate::lower::scope::{Binding, BindingId, Closure};
use crate::lower::{Lowerer, Value};
use proc_macro2::Span;
use quote::ToTokens;
use std::rc::Rc;
use syn::{Expr, ExprClosure, ReturnType};

/// The most closures that are inlined one inside another.
const DEEPEST_INLINING: usize = 100;

impl<'a> Lowerer<'a, '_> {
    pub(in crate::lower) fn closure(&mut self, syntax: &'a ExprClosure, expr: &Expr) -> Value<'a> {
        self.copy_closure(&Closure::new(syntax, self.glance(expr).mentions, self.is_in_prelude))
    }

    /// The closure, with state of its own if it is a `move` closure.
    pub(in crate::lower) fn copy_closure(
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
    pub(in crate::lower) fn inlined(&mut self, expr: &'a Expr) -> Value<'a> {
        match expr {
            Expr::Closure(_) | Expr::Path(_) => self.argument(expr),
            _ => Value::Stream(self.stream(expr, false)),
        }
    }

    /// An argument. Closures and the names of functions stay as they are, in case they are called.
    pub(in crate::lower) fn argument(&mut self, expr: &'a Expr) -> Value<'a> {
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
    pub(in crate::lower) fn callable(&mut self, expr: &'a Expr) -> Value<'a> {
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
    pub(in crate::lower) fn ask_to_inline(&mut self, name: &Expr) -> bool {
        let Some(Value::Operand(operand)) = self.local(name).map(|id| &self.bindings[id.0].value) else { return false };
        self.inlinable.get(&operand.primal).is_some_and(|&node| self.facts.inlined.insert(node))
    }

    /// A closure's body, in place of its call. `returns` says whether `return` stops at it.
    pub(in crate::lower) fn inline(
        &mut self,
        closure: &Closure<'a>,
        arguments: Vec<Value<'a>>,
        returns: bool,
    ) -> Value<'a> {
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
}
