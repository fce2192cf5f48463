//! Closures that are passed to a function or returned. They cannot be inlined, so each is
//! differentiated as a function whose first parameters are what it captures.

use std::rc::Rc;

use proc_macro2::Span;
use quote::{ToTokens, format_ident};
use syn::{Expr, ExprClosure, Pat};

use super::expr::bare;
use super::overloaded::Prepared;
use super::scope::{Binding, BindingId, Closure, Name};
use super::{Lowerer, Node, Value};
use crate::generics::Callable;
use crate::ir::{Aggregate, Argument, Effect, Lambda, Op, Operand, OperationKind, Role, Stmt, Target, Var, code};
use crate::options::Options;
use crate::signature::{Home, Signature};
use crate::ty::Ty;

/// What a closure that is differentiated as a function sees around it.
pub(crate) struct Captures<'a> {
    /// Each comes after those that it captures in turn.
    all: Vec<(Name, Captured<'a>)>,
    /// Those of them that the closure itself names.
    named: Vec<usize>,
    /// The type of each parameter, the captures first.
    pub(super) types: Vec<Ty>,
    /// If it is a step of a marked loop, it takes its captures out of its only parameter.
    pub(super) step: Option<super::marked::Step<'a>>,
}

enum Captured<'a> {
    /// The next parameter, which is a reference to the variable or else a copy.
    Variable {
        is_borrowed: bool,
    },
    Closure {
        syntax: &'a ExprClosure,
        captured: Vec<usize>,
        is_in_prelude: bool,
    },
    Path(&'a Expr),
}

/// A variable of the enclosing function that the closure needs.
struct Needed {
    id: BindingId,
    is_changed: bool,
}

impl<'a> Lowerer<'a, '_> {
    /// The argument `&closure` or `&mut closure`.
    pub(super) fn lent_closure(&mut self, reference: &'a syn::ExprReference) -> Value<'a> {
        let lent = self.local(&reference.expr).map(|id| self.bindings[id.0].value.clone());
        let lent = lent.unwrap_or_else(|| self.argument(&reference.expr));
        match self.as_closure(&lent, None, reference.and_token.span) {
            Some(closure) => {
                let borrow = Some(reference.mutability.is_some());
                Value::Closure(Rc::new(Closure { captured: closure.captured.clone(), borrow, ..*closure }))
            }
            None => lent,
        }
    }

    /// The closure that an argument is, or that calls the function which it names.
    pub(super) fn as_closure(
        &mut self,
        argument: &Value<'a>,
        inputs: Option<usize>,
        span: Span,
    ) -> Option<Rc<Closure<'a>>> {
        match argument {
            Value::Closure(closure) => Some(closure.clone()),
            Value::Path(function @ Expr::Path(path)) => {
                let name = path.path.segments.last()?.ident.to_string();
                let declared = self.types.function(&path.path).map(|function| function.syntax.sig.inputs.len());
                let count = inputs.or(declared).or_else(|| name.starts_with(char::is_lowercase).then_some(1))?;
                let arena = self.arena;
                let syntax = *self.facts.expansions.entry((Node::of(*function), String::new())).or_insert_with(|| {
                    let names: Vec<_> = (0..count).map(|position| format_ident!("__{position}", span = span)).collect();
                    arena.alloc(syn::parse_quote!(|#(#names),*| #function(#(#names),*)))
                });
                let Expr::Closure(syntax) = syntax else { return None };
                Some(Rc::new(Closure::new(syntax, Vec::new(), false)))
            }
            _ => None,
        }
    }

    /// Lists `ids` and all that they capture in turn. Returns their positions.
    fn gather(
        &self,
        ids: &[BindingId],
        of: &Closure,
        seen: &mut Vec<BindingId>,
        all: &mut Vec<(Name, Captured<'a>)>,
        needed: &mut Vec<Needed>,
    ) -> Option<Vec<usize>> {
        let mut positions = Vec::new();
        for &id in ids {
            let binding = &self.bindings[id.0];
            if !seen.contains(&id) {
                let captured = match &binding.value {
                    Value::Closure(inner) => {
                        let captured = self.gather(&inner.captured, inner, seen, all, needed)?;
                        Captured::Closure { syntax: inner.syntax, captured, is_in_prelude: inner.is_in_prelude }
                    }
                    Value::Path(path) => Captured::Path(path),
                    Value::Operand(_) | Value::Place(_) => {
                        let is_copied =
                            matches!(self.binding_ty(id), Ty::Ref { mutable: false, .. } | Ty::Int | Ty::Bool);
                        needed.push(Needed { id, is_changed: false });
                        Captured::Variable { is_borrowed: !is_copied || self.changes(&of.syntax.body, id) }
                    }
                    _ => return None,
                };
                seen.push(id);
                all.push((binding.name.clone(), captured));
            }
            needed
                .iter_mut()
                .filter(|needed| needed.id == id)
                .for_each(|needed| needed.is_changed |= self.changes(&of.syntax.body, id));
            positions.extend(seen.iter().position(|&known| known == id));
        }
        Some(positions)
    }

    /// What a closure sees around it, and the variables among that.
    pub(super) fn captures_of(&self, closure: &Closure) -> Option<(Captures<'a>, Vec<BindingId>)> {
        let (mut all, mut needed) = (Vec::new(), Vec::new());
        let named = self.gather(&closure.captured, closure, &mut Vec::new(), &mut all, &mut needed)?;
        Some((Captures { all, named, types: Vec::new(), step: None }, needed.iter().map(|needed| needed.id).collect()))
    }

    /// Differentiates the function that stands for a closure. `has_twins` is for its first parameters, and the rest have one.
    pub(super) fn bodies_of(
        &self,
        function: &syn::ItemFn,
        has_twins: impl IntoIterator<Item = bool>,
        captures: Captures<'a>,
    ) -> Result<crate::pipeline::Bodies, Vec<syn::Error>> {
        let mut options = Options::default().within(&self.options);
        (options.outer, options.is_among_items) =
            (None, self.options.is_among_items || self.has_inner_items || !self.program.items.is_empty());
        let home = Home { types: self.types.clone(), ..Home::default() };
        let mut signature = Signature::new(function, &home, &options)?;
        let has_twins = has_twins.into_iter().chain(std::iter::repeat(true));
        signature.parameters.iter_mut().zip(has_twins).for_each(|(parameter, has_twin)| parameter.has_twin = has_twin);
        signature.captures = Some(captures);
        crate::pipeline::bodies(&signature, &options)
    }

    /// Whether `expr` seems to change the variable. If a closure does and this misses it, rustc refuses.
    pub(super) fn changes(&self, expr: &Expr, id: BindingId) -> bool {
        struct Finder<'f, 'a, 'l>(&'f Lowerer<'a, 'l>, &'f Name, Ty, bool, bool);

        fn root(place: &Expr) -> Option<Name> {
            match bare(place) {
                Expr::Field(syn::ExprField { base, .. })
                | Expr::Index(syn::ExprIndex { expr: base, .. })
                | Expr::Unary(syn::ExprUnary { expr: base, .. }) => root(base),
                Expr::Path(path) => path.path.get_ident().map(Name::of),
                _ => None,
            }
        }

        impl<'ast> syn::visit::Visit<'ast> for Finder<'_, '_, '_> {
            fn visit_expr(&mut self, expr: &'ast Expr) {
                let Finder(lowerer, name, ty, is_passive, found) = self;
                let target = match expr {
                    Expr::Assign(assign) => Some(&assign.left),
                    Expr::Binary(binary) => super::compound(&binary.op).map(|_| &binary.left),
                    Expr::Reference(reference) => reference.mutability.map(|_| &reference.expr),
                    Expr::MethodCall(call) => {
                        let method = call.method.to_string();
                        let declared =
                            lowerer.types.method(ty, &method, |_| true).map(|function| function.changes_receiver());
                        let seems_to = method.ends_with("_mut")
                            || ["push", "pop", "extend", "fill", "swap", "clear"].contains(&method.as_str());
                        declared
                            .unwrap_or(seems_to || *is_passive && !super::method::only_looks(call))
                            .then_some(&call.receiver)
                    }
                    _ => None,
                };
                *found |= target.is_some_and(|target| root(target).as_ref() == Some(*name));
                syn::visit::visit_expr(self, expr);
            }
        }

        let (binding, ty) = (&self.bindings[id.0], self.binding_ty(id));
        let can_change = ty.is_mutable_ref()
            || !matches!(binding.value, Value::Operand(operand) if !self.program.vars[operand.primal].mutable);
        let mut finder = Finder(self, &binding.name, ty, !self.is_active(id), false);
        syn::visit::Visit::visit_expr(&mut finder, expr);
        can_change && finder.4
    }

    /// The closure as a sweep, and an operand with the twin of its captures. `hints` are the types of
    /// its parameters, if known. A closure that is returned has the type `returned`.
    ///
    /// It is `None` for a closure that captures nothing differentiated and cannot be differentiated,
    /// which may be meant for a passive parameter.
    pub(super) fn sweep_closure(
        &mut self,
        closure: &Closure<'a>,
        hints: &[Ty],
        returned: Option<&Callable>,
    ) -> Option<(Argument, Operand)> {
        let (syntax, span) = (closure.syntax, closure.syntax.inputs_begin.span);
        let (mut all, mut needed) = (Vec::new(), Vec::new());
        let Some(named) = self.gather(&closure.captured, closure, &mut Vec::new(), &mut all, &mut needed) else {
            self.report(
                syntax,
                "a closure that is passed on cannot capture an iterator or a local macro",
                "`.collect()` the iterator first",
            );
            return None;
        };
        let is_borrowed = all.iter().filter_map(|(_, captured)| {
            if let Captured::Variable { is_borrowed } = captured { Some(*is_borrowed) } else { None }
        });
        let (mut types, mut captures, mut twins) = (Vec::new(), Vec::new(), Vec::new());
        for (needed, is_borrowed) in needed.iter().zip(is_borrowed.collect::<Vec<_>>()) {
            let (ty, tokens, twin) = self.capture(needed, is_borrowed, returned.is_some(), span);
            types.push(ty);
            captures.push((tokens, twin.is_some()));
            twins.extend(twin);
        }
        let written: Vec<_> = syntax
            .inputs
            .iter()
            .map(|input| if let Pat::Type(typed) = input { Some(syn::Type::clone(&typed.ty)) } else { None })
            .collect();
        types.extend(written.iter().enumerate().map(|(position, written)| {
            written
                .as_ref()
                .map(|ty| self.types.of(ty))
                .unwrap_or_default()
                .merge(&hints.get(position).cloned().unwrap_or_default())
        }));

        let function = as_function(syntax, captures.len(), returned);
        let has_twins = captures.iter().map(|(_, is_active)| *is_active);
        let bodies = self.bodies_of(&function, has_twins, Captures { all, named, types, step: None });
        let bodies = match bodies {
            Ok(bodies) => bodies,
            Err(_) if !self.captures_active(closure) && hints.is_empty() => return None,
            Err(errors) => {
                self.errors.extend(errors);
                return Some((
                    Argument::Value(Default::default()),
                    Operand { primal: self.vars().passive(), twin: None },
                ));
            }
        };

        let (witness, twin) = self.hide_captures(twins, returned.is_some(), span).unzip();
        let lambda = Lambda {
            function,
            bodies,
            prefix: closure.prefix(),
            is_move: returned.is_some(),
            captures,
            witness,
            written,
            callable: returned.cloned(),
        };
        // To be fitted as an address, the twin needs a reference to stand beside.
        let primal = self.compute(span, Ty::address(), Effect::Pure, code!(span=> &()));
        Some((Argument::Closure(Rc::new(lambda)), Operand { primal, twin }))
    }

    /// The type, the code and the twin of the parameter that stands for a captured variable.
    fn capture(
        &mut self,
        &Needed { id, is_changed }: &Needed,
        is_borrowed: bool,
        is_kept: bool,
        span: Span,
    ) -> (Ty, proc_macro2::TokenStream, Option<Var>) {
        let place = match self.bindings[id.0].value.clone() {
            Value::Place(place) => place,
            value => self.place_of(value, span).of_binding(id),
        };
        if !is_borrowed {
            let copy = self.vars().temporary(place.name(), place.ty.clone());
            let twin = self.load(&place, copy);
            return (place.ty.clone(), place.tokens(), twin);
        }
        let place = if place.ty.is_mutable_ref() && !is_kept { self.deref(&place) } else { place };
        if is_changed && !place.is_active() && !place.ty.is_inert() {
            self.activate(&self.origins_of_place(&place));
        }
        let twin = match place.root.filter(|_| is_kept).and_then(|root| self.load(&place, root)) {
            Some(twin) => Some(self.keep(twin, span)),
            None => self.address(&place),
        };
        let (tokens, keyword) = (place.tokens(), is_changed.then(|| code!(span=> mut)));
        (place.ty.clone().borrowed(is_changed), code!(span=> &#keyword #tokens), twin)
    }

    /// The address of a cell that holds `twin`, and outlasts the function.
    fn keep(&mut self, twin: Var, span: Span) -> Var {
        let address = self.vars().temporary("kept", Ty::address());
        self.operation(
            span,
            address,
            OperationKind::Mutating,
            code!(span=> __ad::calls::closure::keep(__cx)),
            &[Some(twin)],
        )
    }

    /// Puts the captures' twins in a cell. Returns the witness of its type, and its address.
    fn hide_captures(&mut self, twins: Vec<Var>, is_kept: bool, span: Span) -> Option<(Var, Var)> {
        let (all, end) = (self.vars().temporary("captured", Ty::Unknown), self.vars().passive());
        let list =
            twins.into_iter().rfold(end, |rest, twin| self.mirror(span, all, Op::Pack(Aggregate::Tuple), [twin, rest]));
        if list == end {
            return None;
        }
        let cell = if is_kept { self.keep(list, span) } else { self.slot_of(list) };
        let (witness, hidden) =
            (self.vars().helper("captured_type"), self.vars().named("captures", Role::Twin, Ty::address()));
        self.emit(Stmt::plain(span, [witness], Effect::Pure, code!(span=> __ad::Witness::new())));
        self.emit(Stmt::plain(
            span,
            [hidden],
            Effect::Reads,
            code!(span=> __ad::calls::closure::hide(#cell, #witness)),
        ));
        Some((witness, hidden))
    }

    /// The result of a function that returns a closure of the type `callable`.
    pub(super) fn returned_closure(&mut self, value: Value<'a>, callable: &Callable, span: Span) -> Operand {
        let hints: Vec<_> = callable.inputs.iter().map(|input| self.types.of(input)).collect();
        let closure = self.as_closure(&value, Some(hints.len()), span);
        let Some((argument, operand)) =
            closure.and_then(|closure| self.sweep_closure(&closure, &hints, Some(callable)))
        else {
            return self.materialise(value, span);
        };
        let twin = operand.twin.unwrap_or_else(|| {
            let blank = self.vars().named("captures", Role::Twin, Ty::address());
            self.emit(Stmt::plain(
                span,
                [blank],
                Effect::Derived,
                code!(span=> <__ad::calls::closure::Captures as __ad::Twin>::blank()),
            ));
            blank
        });
        let mut prepared = Prepared::default();
        prepared.push(Some(argument), operand.primal, twin);
        self.emit_call(Target::Identity, prepared, 0, span)
    }

    /// What the capture that is the parameter at `position` stands for.
    pub(super) fn captured_parameter(&mut self, position: usize, is_borrowed: bool) -> Value<'a> {
        let parameter = Value::Operand(self.program.parameters[position]);
        if !is_borrowed {
            return parameter;
        }
        let pointer = self.place_of(parameter, Span::call_site());
        Value::Place(self.deref(&pointer))
    }

    /// Inside such a closure, gives each capture its name. Returns how many of them are variables.
    pub(super) fn bind_captures(
        &mut self,
        captures: &Captures<'a>,
        variable: &mut dyn FnMut(&mut Self, usize, bool) -> Value<'a>,
    ) -> usize {
        let (first, mut count) = (self.bindings.len(), 0);
        for (name, captured) in &captures.all {
            let value = match *captured {
                Captured::Variable { is_borrowed } => {
                    count += 1;
                    variable(self, count - 1, is_borrowed)
                }
                Captured::Closure { syntax, ref captured, is_in_prelude } => {
                    let captured = captured.iter().map(|position| BindingId(first + position)).collect();
                    Value::Closure(Rc::new(Closure::new(syntax, captured, is_in_prelude)))
                }
                Captured::Path(path) => Value::Path(path),
            };
            self.bindings.push(Binding {
                name: name.clone(),
                node: Node::NONE,
                value,
                named_by_macro: Vec::new(),
                region: None,
                block: None,
            });
        }
        captures
            .named
            .iter()
            .for_each(|&position| self.scope.insert(captures.all[position].0.clone(), BindingId(first + position)));
        count
    }
}

pub(super) fn as_function(closure: &ExprClosure, captures: usize, returned: Option<&Callable>) -> syn::ItemFn {
    let captures = (0..captures).map(|position| format_ident!("captured_{position}"));
    let inputs = closure.inputs.iter().map(|input| if let Pat::Type(typed) = input { &*typed.pat } else { input });
    let output =
        returned.map_or_else(|| closure.output.to_token_stream(), |Callable { output, .. }| quote::quote!(-> #output));
    let (name, body) = (syn::Ident::new("closure", closure.inputs_begin.span), &closure.body);
    let mut function: syn::ItemFn = syn::parse_quote!(fn #name(#(#captures: _,)* #(#inputs: _),*) #output {});
    function.block.stmts = match bare(body) {
        Expr::Block(block) if block.label.is_none() => block.block.stmts.clone(),
        body => vec![syn::Stmt::Expr(body.clone(), None)],
    };
    function
}
