//! Activity: which variables carry a derivative, and from which statement on.
//!
//! A variable starts passive unless its initialiser is differentiated. When a differentiated value
//! is stored in it, or through a `&mut` that may point into it, it is *activated*: the next pass
//! gives it a twin just before the statement of its own block that does so. Until there it may be
//! handed to code that has no derivative.

use proc_macro2::Span;
use quote::ToTokens;
use syn::Expr;

use super::builder::Refusal;
use super::expr::bare;
use super::place::{Location, Place};
use super::scope::{BindingId, Closure};
use super::statement::each_tail;
use super::{Lowerer, Node, Value};
use crate::ir::{Effect, Operand, Role, Stmt, Var};

/// The variable that a pattern binds needs a twin before a statement, or else from the start.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Activation {
    pub(super) pattern: Node,
    pub(super) before: Option<Node>,
}

/// Whether it takes a lock or borrows a cell.
pub(super) fn is_guard(expr: &Expr) -> bool {
    let Expr::MethodCall(call) = bare(expr) else { return false };
    match call.method.to_string().as_str() {
        "unwrap" | "expect" => is_guard(&call.receiver),
        name => call.args.is_empty() && ["lock", "read", "write", "borrow", "borrow_mut"].contains(&name),
    }
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn is_active(&self, id: BindingId) -> bool {
        let binding = &self.bindings[id.0];
        let own = match &binding.value {
            Value::Operand(operand) => operand.twin.is_some(),
            Value::Place(place) => place.is_active(),
            Value::Closure(closure) => self.captures_active(closure),
            Value::Stream(_) | Value::Tuple(_) => true,
            Value::Path(_) | Value::Never => false,
        };
        own || binding.named_by_macro.iter().any(|&id| self.is_active(id))
    }

    pub(super) fn captures_active(&self, closure: &Closure) -> bool {
        let mut pending = closure.captured.clone();
        let mut seen = std::collections::HashSet::new();
        while let Some(id) = pending.pop() {
            match &self.bindings[id.0].value {
                _ if !seen.insert(id) => {}
                Value::Closure(inner) => pending.extend(&inner.captured),
                _ if self.is_active(id) => return true,
                _ => {}
            }
        }
        false
    }

    /// Refuses code that is copied as written, if these variables of it carry derivatives.
    pub(super) fn require_inert_bindings(&mut self, bindings: &[BindingId], span: Span, refusal: &Refusal) {
        for &id in bindings.iter().filter(|&&id| self.is_active(id)).collect::<Vec<_>>() {
            let errors = self.errors.len();
            match self.bindings[id.0].value.clone() {
                Value::Operand(Operand { primal, twin: twin @ Some(_) }) => {
                    self.require_inert(&self.ty(primal), twin, span, refusal)
                }
                _ => _ = self.refuse_at(span, &refusal.what, &refusal.cure),
            }
            if self.errors.len() > errors {
                return;
            }
        }
    }

    fn activation_of(&self, id: BindingId) -> Activation {
        let binding = &self.bindings[id.0];
        Activation {
            pattern: binding.node,
            before: binding.block.and_then(|depth| self.statements.get(depth).copied()),
        }
    }

    /// The variables that a write to `place`, or through a `&mut` to it, may change.
    pub(super) fn origins_of_place(&self, place: &Place) -> Vec<Activation> {
        let pointed = place.root.and_then(|root| self.origins.get(&root));
        match (pointed, place.binding) {
            (Some(origins), _) => origins.clone(),
            (None, Some(id)) if !self.binding_ty(id).is_mutable_ref() => vec![self.activation_of(id)],
            _ => Vec::new(),
        }
    }

    pub(super) fn set_origins(&mut self, var: Var, origins: Vec<Activation>) {
        if !origins.is_empty() && !self.ty(var).is_frozen() {
            self.origins.entry(var).or_default().extend(origins);
        }
    }

    pub(super) fn inherit_origins(&mut self, var: Var, from: Var) {
        self.set_origins(var, self.origins.get(&from).cloned().unwrap_or_default());
    }

    /// The variables that the result of a passive expression may borrow mutably. What it misses is
    /// refused by rustc, since a passive `&mut` never gains a twin.
    pub(super) fn origins_of_expr(&self, expr: &Expr) -> Vec<Activation> {
        let all = |parts: &mut dyn Iterator<Item = &Expr>| {
            parts.flat_map(|part| self.origins_of_expr(part)).collect::<Vec<_>>()
        };
        match bare(expr) {
            Expr::Reference(reference) if reference.mutability.is_some() => self.origins_of_borrow(&reference.expr),
            Expr::MethodCall(call) if call.method.to_string().contains("_mut") => {
                self.origins_of_borrow(&call.receiver)
            }
            Expr::MethodCall(call) => all(&mut std::iter::once(&*call.receiver).chain(&call.args)),
            Expr::Call(call) if matches!(&*call.func, Expr::Path(path) if path.path.is_ident("Some") || path.path.is_ident("Ok")) => {
                all(&mut call.args.iter())
            }
            Expr::Call(call) if self.makes_mutable_view(call) => all(&mut call.args.iter()),
            Expr::Tuple(tuple) => all(&mut tuple.elems.iter()),
            Expr::Array(array) => all(&mut array.elems.iter()),
            Expr::Struct(literal) => all(&mut literal.fields.iter().map(|field| &field.expr)),
            choice @ (Expr::Block(_) | Expr::If(_) | Expr::Match(_)) => {
                let mut tails = Vec::new();
                each_tail(choice, &mut |tail| tails.push(tail));
                all(&mut tails.into_iter())
            }
            Expr::Field(field) => self.origins_of_expr(&field.base),
            path => match self.local(path).map(|id| &self.bindings[id.0].value) {
                Some(Value::Operand(operand)) => self.origins.get(&operand.primal).cloned().unwrap_or_default(),
                _ => Vec::new(),
            },
        }
    }

    fn origins_of_borrow(&self, place: &Expr) -> Vec<Activation> {
        match bare(place) {
            Expr::Index(index) => self.origins_of_borrow(&index.expr),
            Expr::Field(field) => self.origins_of_borrow(&field.base),
            Expr::Unary(deref) => self.origins_of_borrow(&deref.expr),
            base => match (self.origins_of_expr(base), self.local(base)) {
                (origins, Some(id)) if origins.is_empty() => match &self.bindings[id.0].value {
                    Value::Place(place) => self.origins_of_place(place),
                    _ if self.binding_ty(id).is_mutable_ref() => origins,
                    _ => vec![self.activation_of(id)],
                },
                (origins, _) => origins,
            },
        }
    }

    /// Notes that these variables need twins. Returns whether that is news to this pass.
    pub(super) fn activate(&mut self, origins: &[Activation]) -> bool {
        let mut news = false;
        for &origin in origins {
            news |= self.activated.contains(&origin);
            if self.facts.activations.insert(origin) {
                news = self.activated.insert(origin);
                // This pass is thrown away. Pretending now finds the next link of a chain sooner.
                if let Some(id) = self.bindings.iter().rposition(|binding| binding.node == origin.pattern)
                    && let Value::Operand(Operand { primal, .. }) = self.bindings[id].value
                {
                    let twin = Some(self.vars().like(primal, Role::Twin));
                    self.bindings[id].value = Value::Operand(Operand { primal, twin });
                }
            }
        }
        news
    }

    /// If the operand is a passive `&mut`, it is going where a differentiated value may be stored through it.
    pub(super) fn activate_lent(&mut self, Operand { primal, twin }: Operand) {
        if twin.is_none()
            && !self.ty(primal).is_inert()
            && let Some(origins) = self.origins.get(&primal).cloned()
        {
            self.activate(&origins);
        }
    }

    /// A differentiated value is about to be stored in the passive `place`.
    pub(super) fn activate_place(&mut self, place: &Place) {
        let is_mutable = place.root.is_some_and(|root| self.program.vars[root].mutable);
        // What is written through without being `mut` is a reference, perhaps into what its call was lent.
        let lent =
            place.root.filter(|_| !is_mutable).and_then(|root| self.lent.get(&root)).cloned().unwrap_or_default();
        let own = place.binding.filter(|_| is_mutable).map(|id| self.activation_of(id));
        let pointed = place.root.and_then(|root| self.origins.get(&root)).cloned().unwrap_or_default();
        let is_guard = self.definition_of(place).is_some_and(|definition| is_guard(&definition));
        if !place.is_in_passive_field
            && !is_guard
            && (self.activate(&pointed) || self.activate(&lent) || self.activate(own.as_slice()))
        {
            return;
        }
        let mut parameters = self.program.parameters.iter();
        let cure = match place.root.filter(|&root| parameters.any(|parameter| parameter.primal == root)) {
            _ if place.is_in_passive_field => {
                "remove `#[passive]` from the field, and derive `Differentiable` for its struct".to_owned()
            }
            _ if is_guard => {
                "add the terms up with `sum`, or `fold` and `reduce`, or `collect` them and store them after the loop"
                    .to_owned()
            }
            Some(root) => format!("take `{}` out of `passive(..)`", self.program.vars[root].name),
            None => "store it in a local variable or a differentiated parameter".to_owned(),
        };
        let cure =
            format!("{cure}, or if the derivative is meant to end here, store `rayon_ad::detach(..)` of the value");
        self.refuse_at(place.span, "a differentiated value is stored where no derivative follows it", &cure);
    }

    /// The expression that gave the variable which the place is in.
    fn definition_of(&self, place: &Place) -> Option<Expr> {
        let mut definitions = self.regions.iter().flat_map(|region| &region.stmts);
        let definition = definitions.find(|stmt| place.root.is_some_and(|root| stmt.outs == [root]));
        definition.and_then(Stmt::expression)
    }

    /// Gives twins to the variables that `statement` activates.
    pub(super) fn activate_before(&mut self, statement: Node, span: Span) {
        let due: Vec<_> = self
            .facts
            .activations
            .iter()
            .filter(|activation| activation.before == Some(statement))
            .map(|activation| activation.pattern)
            .collect();
        let mut due: Vec<_> =
            due.iter().filter_map(|&node| self.bindings.iter().rposition(|binding| binding.node == node)).collect();
        due.sort_unstable();
        due.into_iter().for_each(|id| self.give_twin(BindingId(id), span));
    }

    pub(super) fn give_twin(&mut self, id: BindingId, span: Span) {
        let Value::Operand(Operand { primal: old, twin: None }) = self.bindings[id.0].value else { return };
        // A new variable, so that passes see the passive statements before this one as they are.
        let primal = self.vars().like(old, Role::Value);
        (self.vars()[primal].mutable, self.vars()[primal].temporary) = (true, false);
        self.emit(Stmt::plain(span, [primal], Effect::Writes, old.to_token_stream()));
        let twin = self.canonical_twin(Operand { primal, twin: None }, span);
        self.vars().mutable(twin);
        self.bindings[id.0].value = Value::Operand(self.paired(primal, Some(twin)));
    }
}

impl Place {
    pub(super) fn is_active(&self) -> bool {
        !matches!(self.location, Location::Nowhere)
    }
}
