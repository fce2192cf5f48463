//! One step of a marked loop, as a function that takes the runtime's `Frame` and returns whether
//! the loop goes on.

use std::collections::HashMap;

use proc_macro2::Span;
use syn::visit::{self, Visit};
use syn::{Error, Expr, ExprClosure, ExprForLoop};

use crate::attribute::marks::{Mark, MarkKind};
use crate::ir::{Effect, Lambda, Op, Operand, Role, Stmt, Var, code};
use crate::lower::control::has_let;
use crate::lower::expr::{bare, span_of};
use crate::lower::lambda::{Captures, as_function};
use crate::lower::stream::Adaptor;
use crate::lower::{Lowerer, Node, Value};
use crate::ty::Ty;

/// How a step has one of the function's variables.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Passing {
    /// It owns the variable while it runs, so that it can move out of it and assign it anew.
    Moved,
    /// The variable is a `&mut` that it writes through.
    Changed,
    /// The variable is a reference that it only reads through.
    Reference,
    Read,
}

pub(super) struct Variable {
    pub(super) name: String,
    /// The type of the variable, or of what it refers to.
    pub(super) ty: Ty,
    pub(super) passing: Passing,
    pub(super) is_active: bool,
}

pub(crate) struct Step<'a> {
    pub(super) looping: &'a Expr,
    pub(super) variables: Vec<Variable>,
}

/// The ways out of a marked loop.
#[derive(Default)]
pub(in crate::lower) struct Exits {
    breaks: usize,
    /// The conditions of a fixed-point loop that decide whether it ends, each with its number.
    conditions: HashMap<Node, usize>,
    /// Whether the first is that of a `while`, which holds for the loop to go on.
    begins_with_while: bool,
    /// Inside the step, what is asked instead of each.
    frame: Option<Var>,
}

struct ExitFinder<'e> {
    own: Option<&'e syn::Lifetime>,
    /// The loops and labelled blocks inside the marked one that are around this point, and whether each is a loop.
    inner: Vec<(Option<&'e syn::Lifetime>, bool)>,
    /// Each `break` that ends an `if`, with the condition.
    guarded: HashMap<Node, &'e Expr>,
    is_fixed_point: bool,
    exits: Exits,
    errors: &'e mut Vec<Error>,
}

fn label_of(expr: &Expr) -> Option<&syn::Lifetime> {
    match expr {
        Expr::ForLoop(syn::ExprForLoop { label, .. })
        | Expr::While(syn::ExprWhile { label, .. })
        | Expr::Loop(syn::ExprLoop { label, .. })
        | Expr::Block(syn::ExprBlock { label, .. }) => label.as_ref().map(|label| &label.name),
        _ => None,
    }
}

impl ExitFinder<'_> {
    fn refuse_leaving(&mut self, at: &dyn quote::ToTokens) {
        let message = "a loop whose steps are run again can be left only by its own `break`, without a value\n\
                       note the outcome in a variable and `break`, then act on it after the loop";
        self.errors.push(Error::new_spanned(at, message));
    }

    /// Whether a jump is the marked loop's own. It is refused if it goes further.
    fn is_own(&mut self, jump: &Expr, label: Option<&syn::Lifetime>) -> bool {
        let is_inner = self.inner.iter().any(|&(own, is_loop)| label.map_or(is_loop, |label| own == Some(label)));
        let is_own = !is_inner && (label.is_none() || label == self.own);
        if !is_inner && !is_own {
            self.refuse_leaving(jump);
        }
        is_own
    }

    fn note_condition(&mut self, condition: Option<&Expr>, at: &dyn quote::ToTokens) {
        match condition.filter(|condition| !has_let(condition)) {
            _ if !self.is_fixed_point => {}
            Some(condition) => {
                let number = self.exits.conditions.len() + 1;
                self.exits.conditions.insert(Node::of(condition), number);
            }
            None => self.errors.push(Error::new_spanned(
                at,
                "the derivative of a fixed point runs steps that do not leave the loop, so each exit needs a plain condition\n\
                 write `while condition`, or `if condition { ..; break; }`, with no `let` in the condition",
            )),
        }
    }
}

impl<'e> Visit<'e> for ExitFinder<'e> {
    fn visit_expr(&mut self, expr: &'e Expr) {
        let depth = self.inner.len();
        match expr {
            Expr::Closure(_) | Expr::Async(_) => return,
            Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_) => self.inner.push((label_of(expr), true)),
            Expr::Block(_) => self.inner.push((label_of(expr), false)),
            Expr::If(branch) if let Some(syn::Stmt::Expr(last, _)) = branch.then_branch.stmts.last() => {
                self.guarded.insert(Node::of(bare(last)), &branch.cond);
            }
            Expr::Break(jump) if self.is_own(expr, jump.label.as_ref()) => {
                self.exits.breaks += 1;
                self.note_condition(self.guarded.get(&Node::of(expr)).copied(), expr);
                jump.expr.iter().for_each(|_| self.refuse_leaving(expr));
            }
            Expr::Continue(jump) => _ = self.is_own(expr, jump.label.as_ref()),
            Expr::Return(jump) => self.refuse_leaving(&jump.return_token),
            Expr::Try(attempt) => self.refuse_leaving(&attempt.question_token),
            _ => {}
        }
        visit::visit_expr(self, expr);
        self.inner.truncate(depth);
    }

    fn visit_macro(&mut self, invocation: &'e syn::Macro) {
        let arguments =
            invocation.parse_body_with(syn::punctuated::Punctuated::<Expr, syn::Token![,]>::parse_terminated);
        let mut finder = ExitFinder {
            inner: self.inner.clone(),
            guarded: HashMap::new(),
            exits: Exits::default(),
            errors: self.errors,
            ..*self
        };
        arguments.iter().flatten().for_each(|argument| finder.visit_expr(argument));
        if finder.exits.breaks > 0
            || crate::lower::macros::returns_errors(&crate::lower::macros::macro_name(invocation))
        {
            self.refuse_leaving(&invocation.path);
        }
    }

    fn visit_item(&mut self, _: &'e syn::Item) {}
}

impl Exits {
    /// Refuses those that a step cannot take.
    pub(super) fn of(looping: &Expr, mark: &Mark, errors: &mut Vec<Error>) -> Self {
        let mut finder = ExitFinder {
            own: label_of(looping),
            inner: Vec::new(),
            guarded: HashMap::new(),
            is_fixed_point: matches!(mark.kind, MarkKind::FixedPoint { .. }),
            exits: Self::default(),
            errors,
        };
        match looping {
            Expr::While(repeat) => {
                finder.exits.begins_with_while = true;
                finder.note_condition(Some(&repeat.cond), &repeat.cond);
                finder.visit_expr_while(repeat);
            }
            Expr::ForLoop(ExprForLoop { body, .. }) | Expr::Loop(syn::ExprLoop { body, .. }) => {
                finder.visit_block(body)
            }
            _ => {}
        }
        finder.exits
    }

    pub(super) fn may_leave(&self) -> bool {
        self.breaks > 0
    }
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn step_function(&mut self, syntax: &'a ExprClosure, mut captures: Captures<'a>) -> Option<Lambda> {
        captures.types = vec![Ty::Unknown];
        let function = as_function(syntax, 0, None);
        let bodies = self.bodies_of(&function, [false], captures).map_err(|errors| self.errors.extend(errors)).ok()?;
        Some(Lambda {
            function,
            bodies,
            prefix: Default::default(),
            is_move: false,
            captures: Vec::new(),
            witness: None,
            written: vec![None],
            callable: None,
        })
    }

    /// The body of such a function.
    pub(in crate::lower) fn step_body(&mut self, captures: &Captures<'a>, step: &Step<'a>) -> Value<'a> {
        let (span, mut frame, mut moved) = (span_of(step.looping), self.program.parameters[0].primal, Vec::new());
        self.bind_captures(captures, &mut |this, position, _| {
            let variable = &step.variables[position];
            let reference = this.take_from(&mut frame, variable, span);
            let pointer = this.place_of(Value::Operand(reference), span);
            match variable.passing {
                Passing::Changed | Passing::Reference => Value::Operand(reference),
                Passing::Read => {
                    let place = this.deref(&pointer);
                    if !variable.ty.is_number() && variable.ty != Ty::Bool {
                        return Value::Place(place);
                    }
                    let copy = this.read(&place);
                    Value::Operand(this.variable(&variable.name, copy, false, span))
                }
                Passing::Moved => {
                    let Operand { primal: pointer, twin: address } = reference;
                    let primal = this.compute(
                        span,
                        variable.ty.clone(),
                        Effect::Writes,
                        code!(span=> __ad::long_runs::move_out(#pointer)),
                    );
                    let twin = address.map(|address| this.mirror(span, primal, Op::Load, [address]));
                    let own = this.variable(&variable.name, Operand { primal, twin }, true, span);
                    moved.push((reference, own));
                    Value::Operand(own)
                }
            }
        });
        if let Some(mark) = Mark::of(step.looping) {
            self.exits = Exits { frame: Some(frame), ..Exits::of(step.looping, &mark, &mut Vec::new()) };
        }
        let goes_on = self.compute(span, Ty::Bool, Effect::Writes, code!(span=> false));
        self.vars().mutable(goes_on);
        self.one_step(step.looping, frame, goes_on);
        for (Operand { primal: pointer, twin: address }, own) in moved {
            let place = self.place_of(Value::Operand(own), span);
            let Operand { primal, twin } = self.read(&place);
            self.perform(span, code!(span=> __ad::long_runs::move_in(#pointer, #primal)));
            if let Some((address, twin)) = address.zip(twin) {
                self.emit(Stmt::new(span, [], Op::Store, [address, twin]));
            }
        }
        Value::passive(goes_on)
    }

    /// The reference to the next variable in the `frame`, which becomes that of the rest.
    fn take_from(
        &mut self,
        frame: &mut Var,
        Variable { name, ty, passing, is_active }: &Variable,
        span: Span,
    ) -> Operand {
        let is_state = matches!(passing, Passing::Changed | Passing::Moved);
        let primal = self.vars().named(name, Role::Value, ty.clone().borrowed(is_state));
        let (twin, rest) = (self.vars().like(primal, Role::Twin), self.vars().named("frame", Role::Value, Ty::Other));
        let take = if is_state { code!(span=> #frame.state()) } else { code!(span=> #frame.constant()) };
        self.emit(Stmt::plain(span, [primal, twin, rest], Effect::Writes, take));
        *frame = rest;
        self.kept_for_steps.extend((!is_state).then_some(primal));
        self.paired(primal, is_active.then_some(twin))
    }

    fn one_step(&mut self, looping: &'a Expr, frame: Var, goes_on: Var) {
        let span = span_of(looping);
        let pass = |this: &mut Self, label: &Option<syn::Label>, body, bind: &mut dyn FnMut(&mut Self)| {
            if !matches!(this.pass(label.as_ref(), body, bind), Value::Never) {
                this.update_place(span, code!(span=> #goes_on = true));
            }
            Value::unit()
        };
        match looping {
            Expr::ForLoop(each) => self.breakable(each.label.as_ref(), span, |this| {
                let index = this.compute(span, Ty::Int, Effect::Writes, code!(span=> #frame.index()));
                this.with_item(&each.expr, index, &mut |this, item| {
                    pass(this, &each.label, &each.body, &mut |this| this.bind(&each.pat, item.clone(), None));
                });
                Value::unit()
            }),
            Expr::While(repeat) => self.breakable(repeat.label.as_ref(), span, |this| {
                this.test(&repeat.cond, &mut |this| pass(this, &repeat.label, &repeat.body, &mut |_| ()), &mut |_| {
                    Value::unit()
                })
            }),
            Expr::Loop(forever) => self
                .breakable(forever.label.as_ref(), span, |this| pass(this, &forever.label, &forever.body, &mut |_| ())),
            other => self.expr(other),
        };
    }

    /// Runs `sink` on item number `index`, if there is one.
    fn with_item(&mut self, items: &'a Expr, index: Var, sink: &mut dyn FnMut(&mut Self, Value<'a>)) {
        let (span, stream) = (span_of(items), self.stream(items, false));
        if let Some(len) = stream.len {
            let has_item = self.compute(span, Ty::Bool, Effect::Pure, code!(span=> #index < #len));
            return self.when(has_item, span, |this| {
                let item = this.item_at(&stream, index);
                sink(this, item);
            });
        }
        let rest = if let crate::lower::stream::Kind::Foreign(items) = stream.kind {
            self.foreign_items(code!(span=> ::core::iter::Iterator::skip(#items, #index)), Vec::new(), false, span)
        } else {
            self.adapted(Node::of(items), stream, Adaptor::Skip(index), span)
        };
        self.leavable(span, |this, done| {
            this.drive(&rest, &mut |this, item| {
                sink(this, item);
                this.leave(done, Value::unit(), span);
            });
            Value::unit()
        });
    }

    /// What decides a branch on `condition`, whose value is `holds`. A fixed point's driver may overrule an exit.
    pub(in crate::lower) fn overruled(&mut self, condition: &Expr, holds: Var) -> Var {
        let (Some(frame), Some(&number)) = (self.exits.frame, self.exits.conditions.get(&Node::of(condition))) else {
            return holds;
        };
        let span = span_of(condition);
        let not = (self.exits.begins_with_while && number == 1).then(|| code!(span=> !));
        self.compute(span, Ty::Bool, Effect::Writes, code!(span=> #not #frame.leaves(#number, #not #holds)))
    }
}
