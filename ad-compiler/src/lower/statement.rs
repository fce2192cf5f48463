//! Blocks and their statements.

use super::expr::bare;
use proc_macro2::Span;
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::{Block, Expr, Item, Local, Pat};

use super::place::is_place;
use super::scope::{BindingId, Name};
use super::{Lowerer, Node, Value};
use crate::ir::{Effect, Op, Operand, Stmt, Template};
use crate::ty::Ty;

impl<'a> Lowerer<'a, '_> {
    /// Lowers a block's statements in the current region and scope.
    pub(super) fn statements_of(&mut self, block: &'a Block) -> Value<'a> {
        // The function's own block is entered before its parameters are bound.
        let is_body = self.statements.last() == Some(&Node::of(block));
        if !is_body {
            self.statements.push(Node::of(block));
        }
        let (outer, first_binding) = (self.has_inner_items, self.bindings.len());
        if !is_body && block.stmts.iter().any(|stmt| matches!(stmt, syn::Stmt::Item(_))) {
            (self.has_inner_items, self.current().keeps_scope) = (true, true);
        }
        let (depth, mut value) = (self.statements.len() - 1, Value::unit());
        for (position, stmt) in block.stmts.iter().enumerate() {
            self.statements[depth] = Node::of(stmt);
            let is_dead = matches!(value, Value::Never);
            if let syn::Stmt::Item(item) = stmt {
                self.item(item, is_body);
            } else if !is_dead {
                self.activate_before(Node::of(stmt), block.brace_token.span.open());
                value = self.statement(stmt, depth, position + 1 == block.stmts.len());
            }
        }
        self.statements.pop();
        // A variable that lives on in a closure has no more statements at which to gain a twin.
        self.bindings[first_binding..]
            .iter_mut()
            .filter(|binding| binding.block >= Some(depth))
            .for_each(|binding| binding.block = None);
        self.has_inner_items = outer;
        value
    }

    fn statement(&mut self, stmt: &'a syn::Stmt, depth: usize, is_last: bool) -> Value<'a> {
        if let Some(attribute) = conditional_attribute(stmt) {
            return self.conditionally_compiled(stmt, attribute);
        }
        let (first, bindings) = (self.current().stmts.len(), self.scope.mark());
        let (value, is_result) = match stmt {
            syn::Stmt::Local(local) => (self.local_statement(local, depth), false),
            syn::Stmt::Expr(expr, semicolon) => (self.expr(expr), is_last && semicolon.is_none()),
            syn::Stmt::Macro(invocation) if is_last && invocation.semi_token.is_none() => {
                (self.macro_call(&invocation.mac), true)
            }
            syn::Stmt::Macro(invocation) => (self.macro_statement(&invocation.mac), false),
            syn::Stmt::Item(_) => (Value::unit(), false),
        };
        match value {
            Value::Never => Value::Never,
            value if is_result => value,
            value => {
                self.discard(&value);
                let is_data = |id: BindingId| matches!(self.bindings[id.0].value, Value::Operand(_) | Value::Place(_));
                if self.scope.since(bindings).all(is_data) {
                    self.drop_returned_iterators(first);
                }
                Value::unit()
            }
        }
    }

    /// Drops a value at once, as the user's statement does. A guard depends on that.
    fn discard(&mut self, value: &Value<'a>) {
        if let Value::Operand(Operand { primal, twin: None }) = *value
            && self.program.vars[primal].temporary
            && self.program.vars[primal].annotation.is_none()
            && let Some(last) = self.current().stmts.last_mut()
            && last.outs == [primal]
            && matches!(last.op, Op::Plain(_, Effect::Writes, _))
        {
            last.outs.clear();
        }
    }

    /// A statement with a `#[cfg]` that `items::conditions` has not applied, such as one on an argument.
    fn conditionally_compiled(&mut self, stmt: &'a syn::Stmt, attribute: &syn::Attribute) -> Value<'a> {
        let block: Expr = syn::parse_quote!({ #stmt });
        let survey = self.survey(&block, self.glance(&block).active);
        let only_prints = matches!(stmt, syn::Stmt::Macro(invocation) if super::macros::format_position(&super::macros::macro_name(&invocation.mac)).is_some());
        if matches!(stmt, syn::Stmt::Local(_)) || survey.jumps || survey.active && !only_prints {
            return self.refuse(
                attribute,
                "a `#[cfg]` in this place cannot be differentiated",
                "put it on a whole statement, an arm or a field, or write `if cfg!(..)`",
            );
        }
        self.perform(attribute.span(), survey.tokens);
        Value::unit()
    }

    fn item(&mut self, item: &'a Item, is_hoisted: bool) {
        let tokens = match item {
            Item::Macro(definition) => {
                let survey = self.survey_tokens(definition.mac.tokens.clone());
                // The macro's body names these very variables, so they must stay the same ones.
                survey.mentions.iter().for_each(|id| self.bindings[id.0].region = None);
                if let Some(name) = &definition.ident {
                    let id = self.declare(Name::of_macro(name), Node::of(item), Value::Never, None);
                    self.bindings[id.0].named_by_macro = survey.mentions;
                }
                let mut definition = definition.clone();
                definition.mac.tokens = survey.tokens;
                definition.into_token_stream()
            }
            _ if is_hoisted => return,
            _ => item.to_token_stream(),
        };
        let (template, args) = Template::new(tokens, &[]);
        self.emit(Stmt::new(Span::call_site(), [], Op::Verbatim(template), args));
    }

    fn local_statement(&mut self, local: &'a Local, depth: usize) -> Value<'a> {
        let Some(init) = &local.init else {
            self.declare_uninitialised(&local.pat);
            return Value::unit();
        };
        if let Pat::Type(typed) = &local.pat {
            self.expect(&init.expr, self.types.of(&typed.ty));
            self.coerce_objects(&init.expr, &typed.ty);
            if matches!(bare(&init.expr), Expr::If(_) | Expr::Match(_)) && matches!(Ty::of(&typed.ty), Ty::Ref { .. }) {
                each_tail(&init.expr, &mut |tail| _ = self.coerced.insert(Node::of(tail), &typed.ty));
            }
        }
        if let Some((_, otherwise)) = &init.diverge {
            self.let_else(&local.pat, &init.expr, otherwise, depth);
            return Value::unit();
        }
        let (name, expr) = (super::pattern::simple_name(&local.pat), bare(&init.expr));
        let is_inlined = name.is_some_and(|name| self.facts.inlined.contains(&Node::of(name)));
        let written = if let Pat::Type(typed) = &local.pat { Some(&*typed.ty) } else { None };
        let candidates = name.and_then(|_| self.candidates(expr, written));
        let value = match expr {
            _ if let Some((count, has_closure)) = candidates
                && (is_inlined || has_closure && self.must_lower(expr))
                && let Some(closure) = self.chosen_closure(expr, count) =>
            {
                closure
            }
            _ if is_inlined => self.inlined(expr),
            _ if name.is_none() && is_place(expr) => Value::Place(self.place(expr)),
            _ => self.expr(expr),
        };
        if let Value::Never = value {
            return value;
        }
        if let Pat::Wild(_) = local.pat {
            self.discard(&value);
        }
        if let (Some(name), Value::Operand(operand)) = (name, &value) {
            let is_inlinable = candidates.is_some()
                || matches!(expr, Expr::Closure(_))
                || matches!(expr, Expr::Path(_)) && self.local(expr).is_none()
                || self.is_stream(expr);

            if operand.twin.is_none()
                && self.ty(operand.primal) == Ty::Unknown
                && let Some(ty) = constructed(expr)
            {
                self.vars()[operand.primal].ty = ty;
            }
            if self.is_stream(expr) {
                self.iterators.insert(operand.primal, self.is_parallel(expr));
            }
            if is_inlinable && !is_inlined {
                self.inlinable.insert(operand.primal, Node::of(name));
            }
        }
        let first = self.bindings.len();
        self.bind(&local.pat, value, Some(depth));
        if !self.is_in_prelude && !matches!(expr, Expr::Closure(_) | Expr::Binary(_) | Expr::Index(_) | Expr::Unary(_))
        {
            let bound = self.bindings[first..].iter().filter_map(|binding| match binding.value {
                Value::Operand(Operand { primal, twin: None }) if self.ty(primal).is_opaque() => Some(primal),
                _ => None,
            });
            let bound: Vec<_> = bound.collect();
            self.current().droppable.extend(bound);
        }
        Value::unit()
    }

    /// Notes the type that the context wants of `expr`, which decides what `collect` and `sum` make.
    pub(super) fn expect(&mut self, expr: &Expr, ty: Ty) {
        each_tail(expr, &mut |tail| _ = self.expected.insert(Node::of(tail), ty.clone()));
    }

    /// If one branch of `choice` gives a slice, notes that the others are coerced to one, as `&vec` is.
    pub(super) fn coerce_to_slices(&mut self, choice: &'a Expr) {
        let mut tails = Vec::new();
        each_tail(choice, &mut |tail| tails.push((tail, self.type_of(tail))));
        let is_slice = |ty: &Ty| matches!(ty, Ty::Ref { to, .. } if matches!(**to, Ty::Slice(_)));
        if !tails.iter().any(|(_, ty)| is_slice(ty)) {
            return;
        }
        let is_shared = tails.iter().any(|(_, ty)| matches!(ty, Ty::Ref { mutable: false, .. }));
        let cast = if is_shared { syn::parse_quote!(_ as &[_]) } else { syn::parse_quote!(_ as &mut [_]) };
        let Expr::Cast(cast) = self.arena.alloc(cast) else { return };
        for (tail, _) in tails.iter().filter(|(_, ty)| matches!(ty, Ty::Ref { .. }) && !is_slice(ty)) {
            self.coerced.entry(Node::of(*tail)).or_insert(&cast.ty);
        }
    }

    /// Notes which parts of `expr` become `dyn` objects, if its type is `written` with any. Each must be
    /// coerced before it meets the others.
    pub(super) fn coerce_objects(&mut self, expr: &'a Expr, written: &'a syn::Type) {
        if !crate::generics::anonymous_parts(written).1 {
            return;
        }
        let (written, mut tails) = (crate::ty::ungrouped(written), Vec::new());
        let inner = match written {
            syn::Type::Array(syn::TypeArray { elem, .. }) => Some(&**elem),
            syn::Type::Path(path) if matches!(Ty::of(written), Ty::Vec(_) | Ty::Optional(_)) => {
                crate::declarations::type_arguments(&path.path).next()
            }
            _ => None,
        };
        each_tail(expr, &mut |tail| tails.push(tail));
        for tail in tails {
            let elements = if let Expr::Macro(invocation) = tail { self.vec_elements(&invocation.mac) } else { None };
            match (elements.unwrap_or(tail), inner) {
                (Expr::Array(syn::ExprArray { elems, .. }), Some(inner)) => {
                    elems.iter().for_each(|element| self.coerce_objects(element, inner))
                }
                (Expr::Call(call), Some(inner)) if matches!(self.type_of(tail), Ty::Optional(_)) => {
                    call.args.iter().for_each(|payload| self.coerce_objects(payload, inner))
                }
                (_, Some(_)) => {}
                (_, None) => _ = self.coerced.insert(Node::of(tail), written),
            }
        }
    }
}

/// The type that a constructor makes, where no declaration tells. If the variable gains a twin, its
/// methods are then not taken for a slice's.
fn constructed(expr: &Expr) -> Option<Ty> {
    let owner = match expr {
        Expr::Struct(literal) => super::records::variant_of(&literal.path),
        Expr::Call(call) => {
            let is_constructor = |name: &str| ["new", "default"].contains(&name) || name.starts_with("with_");
            super::call::owner_and_name(&call.func).filter(|(_, name)| is_constructor(name))?.0
        }
        _ => return None,
    };
    let is_own =
        owner.starts_with(char::is_uppercase) && !["Box", "Default", "Option", "Vec"].contains(&owner.as_str());
    is_own.then(|| Ty::of_crate("", &owner, Vec::new()))
}

/// Visits each expression that may give `expr` its value.
pub(super) fn each_tail<'e>(expr: &'e Expr, visit: &mut dyn FnMut(&'e Expr)) {
    let of_block = |block: &'e Block, visit: &mut dyn FnMut(&'e Expr)| {
        if let Some(syn::Stmt::Expr(tail, None)) = block.stmts.last() {
            each_tail(tail, visit);
        }
    };
    match bare(expr) {
        Expr::Block(block) => of_block(&block.block, visit),
        Expr::If(branch) => {
            of_block(&branch.then_branch, visit);
            branch.else_branch.iter().for_each(|(_, otherwise)| each_tail(otherwise, visit));
        }
        Expr::Match(choice) => choice.arms.iter().for_each(|arm| each_tail(&arm.body, visit)),
        tail => visit(tail),
    }
}

fn conditional_attribute(stmt: &syn::Stmt) -> Option<&syn::Attribute> {
    struct First<'s>(Option<&'s syn::Attribute>);

    impl<'s> syn::visit::Visit<'s> for First<'s> {
        fn visit_attribute(&mut self, attribute: &'s syn::Attribute) {
            self.0 = self.0.or(attribute.path().is_ident("cfg").then_some(attribute));
        }

        // Each of its statements is looked at when it is lowered.
        fn visit_block(&mut self, _: &'s Block) {}
    }

    let mut first = First(None);
    syn::visit::Visit::visit_stmt(&mut first, stmt);
    first.0
}
