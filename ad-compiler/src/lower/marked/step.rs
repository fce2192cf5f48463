//! One step of a marked loop, as a function that takes the runtime's `Frame` and returns whether
//! the loop goes on.

use proc_macro2::Span;
use syn::{Expr, ExprClosure};

use super::exits::{Exits, label_of_loop};
use crate::attribute::marks::Mark;
use crate::ir::{Effect, Lambda, Op, Operand, Role, Stmt, Var, code};
use crate::lower::expr::span_of;
use crate::lower::lambda::{Captures, as_function};
use crate::lower::stream::{Adaptor, Kind};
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
    /// The name that the loop's text has for it.
    pub(super) spelling: String,
    /// The type of the variable, or of what it refers to.
    pub(super) ty: Ty,
    pub(super) passing: Passing,
    pub(super) is_active: bool,
    pub(super) is_static: bool,
}

pub(crate) struct Step<'a> {
    pub(super) looping: &'a Expr,
    pub(super) variables: Vec<Variable>,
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
        step.variables.iter().for_each(|variable| self.statics.note(variable.spelling.clone(), variable.is_static));
        if let Some(mark) = Mark::of(step.looping) {
            self.exits = Exits::of(step.looping, &mark, &mut Vec::new());
            self.exits.frame = Some(frame);
        }
        let goes_on = self.compute(span, Ty::Bool, Effect::Writes, code!(span=> false));
        self.vars().mutable(goes_on);
        let index = self.compute(span, Ty::Int, Effect::Writes, code!(span=> #frame.index()));
        self.escapable(span, |this| {
            let run = |this: &mut Self| {
                this.one_step(step.looping, index, &|this| this.update_place(span, code!(span=> #goes_on = true)));
                Value::unit()
            };
            if this.exits.has_value {
                run(this)
            } else {
                this.breakable(label_of_loop(step.looping), span, run)
            };
            this.put_back(moved, span);
            Value::passive(this.compute(span, Ty::Bool, Effect::Reads, code!(span=> #goes_on)))
        })
    }

    /// Returns the variables that the step has owned, each to its reference.
    fn put_back(&mut self, moved: Vec<(Operand, Operand)>, span: Span) {
        for (Operand { primal: pointer, twin: address }, own) in moved {
            let place = self.place_of(Value::Operand(own), span);
            let Operand { primal, twin } = self.read(&place);
            self.perform(span, code!(span=> __ad::long_runs::move_in(#pointer, #primal)));
            if let Some((address, twin)) = address.zip(twin) {
                self.emit(Stmt::new(span, [], Op::Store, [address, twin]));
            }
        }
    }

    /// The reference to the next variable in the `frame`, which becomes that of the rest.
    fn take_from(
        &mut self,
        frame: &mut Var,
        Variable { name, ty, passing, is_active, .. }: &Variable,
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

    /// Step number `index` of the loop. `at_end` follows if it neither finds the loop over nor leaves it.
    pub(super) fn one_step(&mut self, looping: &'a Expr, index: Var, at_end: &dyn Fn(&mut Self)) {
        let pass = |this: &mut Self, body, bind: &mut dyn FnMut(&mut Self)| {
            if !matches!(this.pass(label_of_loop(looping), body, bind), Value::Never) {
                at_end(this);
            }
            Value::unit()
        };
        match looping {
            Expr::ForLoop(each) => self.with_item(&each.expr, index, &mut |this, item| {
                pass(this, &each.body, &mut |this| this.bind(&each.pat, item.clone(), None));
            }),
            Expr::While(repeat) => {
                _ = self.test(&repeat.cond, &mut |this| pass(this, &repeat.body, &mut |_| ()), &mut |_| Value::unit())
            }
            Expr::Loop(forever) => _ = pass(self, &forever.body, &mut |_| ()),
            _ => {}
        }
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
        let rest = if let Kind::Foreign(items) = stream.kind {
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
}
