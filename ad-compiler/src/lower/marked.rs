//! Loops that are marked `#[checkpoint]` or `#[fixed_point]`.
//!
//! One step is differentiated as a function of the variables that the loop uses, and the loop
//! becomes a call of a driver in `ad_runtime::long_runs`, which runs that function as often as it likes.
//!
//! ```text
//! #[checkpoint(snapshots = n)]             checkpointed(
//! for t in 0..steps {                          variables.state(&mut u).constant(&k).constant(&steps),
//!     u = step(&u, k, t);          =>          n,
//! }                                            |frame| { let t = item frame.index() of 0..steps; .. },
//!                                          )
//! ```
//!
//! The loop is also lowered as it stands. That shows which variables it changes and which of them
//! need twins, and is the tangent of a checkpointed loop.

mod exits;
mod items;
mod parts;
mod statics;
mod step;

use std::rc::Rc;

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::Expr;

use super::overloaded::Prepared;
use super::place::Place;
use super::scope::{BindingId, Closure};
use super::{Lowerer, Node, Value};
use crate::attribute::marks::{Mark, MarkKind};
use crate::generics::mentions;
use crate::ir::{Argument, Callee, Effect, Lambda, Op, Operand, Region, Stmt, Target, Var, Version, code};
use crate::ty::Ty;

pub(super) use exits::Exits;
pub(super) use statics::Statics;
use step::Passing;
pub(super) use step::Step;

/// A variable of the function that the loop uses.
struct Used {
    /// As the loop's text has it, which for a part is not as the user knows it.
    spelling: String,
    /// What the step is given: the variable, or what it refers to.
    place: Place,
    passing: Passing,
    /// If it is behind a parameter that is a shared reference: whether a copy of it could still borrow.
    input: Option<bool>,
    /// Whether it is part of what an enclosing marked loop keeps for its own steps.
    is_kept: bool,
    /// Whether it is a passive `'static` reference, which is kept as any other value is.
    is_static: bool,
}

/// Which of the values that the loop only reads are sure to last until it is done with them.
#[derive(Clone, Copy, PartialEq)]
enum Lasting {
    All,
    Inputs,
    None,
}

/// Whether the statement may change `root` or its `field`, or what that leads to. rustc refuses the
/// step if this misses a change.
fn may_change(stmt: &Stmt, root: Var, field: Option<&str>, ty: &dyn Fn(Var) -> Ty) -> bool {
    let names_field = |code: &TokenStream| {
        field.is_none_or(|field| {
            field.starts_with(char::is_numeric)
                || [field, &format!("r#{field}")].iter().any(|name| mentions(code, name))
        })
    };
    stmt.args.contains(&root)
        && match &stmt.op {
            Op::Plain(template, effect, _) => {
                names_field(&template.fill(&stmt.args, &mut |var, _| var.to_token_stream()))
                    && (*effect == Effect::Writes
                        || stmt.outs.iter().any(|&out| ty(out).has_mutable_refs())
                        || stmt.access().is_some_and(|own| own.changes()))
            }
            Op::Call(Callee { target: Target::Method { receiver, .. }, .. }) if receiver.root == Some(root) => {
                names_field(&receiver.tokens)
            }
            _ => true,
        }
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn marked_loop(&mut self, looping: &'a Expr, mark: &Mark) -> Value<'a> {
        let (span, is_checkpoint) = (mark.span, matches!(mark.kind, MarkKind::Checkpoint { .. }));
        if is_checkpoint && !self.options.adjoint || !self.glance(looping).active {
            return self.unmarked_loop(looping);
        }
        if self.options.hessian {
            let cure = format!("remove `#[{}]`, or `hessian`", mark.name());
            return self.refuse_at(span, "this loop has no second derivative", &cure);
        }
        let (facts, errors, mut join) = (self.facts.len(), self.errors.len(), self.join());
        let exits = Exits::of(looping, mark, &mut self.errors);
        let as_written = self.path(&mut join, span, |this| this.unmarked_loop(looping));
        if !is_checkpoint {
            self.refuse_effects(&as_written, "a fixed-point loop", "mark the loop `#[checkpoint(..)]` instead");
        }
        self.inline_closures_of(looping);
        if self.facts.len() > facts || self.errors.len() > errors {
            return self.joined(join, Stmt::new(span, [], Op::Block(None), []).with(as_written));
        }
        let driven =
            self.path(&mut join, span, |this| this.driven(looping, mark, &exits, &as_written).unwrap_or(Value::Never));
        let construct = if is_checkpoint {
            Stmt::new(span, [], Op::Versions(Version::Tangent), []).with(as_written)
        } else {
            Stmt::new(span, [], Op::Block(None), [])
        };
        self.joined(join, construct.with(driven))
    }

    pub(super) fn unmarked_loop(&mut self, looping: &'a Expr) -> Value<'a> {
        match looping {
            Expr::ForLoop(each) => self.for_loop(each),
            Expr::While(repeat) => self.while_loop(repeat),
            Expr::Loop(forever) => self.plain_loop(forever),
            other => self.expr(other),
        }
    }

    /// What `expr` names, and all that the closures among that capture.
    fn reached_by(&self, expr: &Expr) -> Vec<BindingId> {
        let (mut pending, mut reached) = (self.glance(expr).mentions, Vec::new());
        while let Some(id) = pending.pop() {
            if !reached.contains(&id) {
                reached.push(id);
                if let Value::Closure(closure) = &self.bindings[id.0].value {
                    pending.extend(&closure.captured);
                }
            }
        }
        reached
    }

    /// A passive closure in a variable may borrow, so it cannot be copied. Its text can.
    fn inline_closures_of(&mut self, looping: &Expr) {
        for id in self.reached_by(looping) {
            if let Value::Operand(Operand { primal, .. }) = self.bindings[id.0].value
                && !self.iterators.contains_key(&primal)
            {
                self.facts.inlined.extend(self.inlinable.get(&primal));
            }
        }
    }

    /// The loop as the call of its driver.
    fn driven(&mut self, looping: &'a Expr, mark: &Mark, exits: &Exits, as_written: &Region) -> Option<Value<'a>> {
        let span = mark.span;
        let (syntax, repeatable) = self.repeatable(looping, mark)?;
        let plan = self.plan(repeatable, mark, exits.may_break || exits.may_escape);
        let mut mentions = self.glance(repeatable).mentions;
        // A local macro that names no variable is still in scope where the step is.
        mentions.retain(|id| {
            !matches!(self.bindings[id.0].value, Value::Never) || !self.bindings[id.0].named_by_macro.is_empty()
        });
        let Some((mut captures, needed)) = self.captures_of(&Closure::new(syntax, mentions, false)) else {
            let what = "this loop cannot use an iterator or a macro from outside it that names differentiated values";
            self.refuse_at(span, what, "`.collect()` the iterator first, or define the macro inside the loop");
            return None;
        };
        let used: Vec<_> = needed
            .into_iter()
            .map(|id| {
                let mention = parts::first_mention(repeatable, &self.bindings[id.0].name);
                self.used(id, as_written, mention.map_or(span, |mention| mention.span()))
            })
            .collect();
        let used: Vec<_> = used.into_iter().collect::<Option<_>>()?;
        let variables = used.iter().map(|Used { spelling, place, passing, is_static, .. }| step::Variable {
            name: parts::written_name(spelling).replace('.', "_"),
            spelling: spelling.clone(),
            ty: place.ty.clone(),
            passing: *passing,
            is_active: place.is_active(),
            is_static: *is_static,
        });
        captures.step = Some(Step { looping: repeatable, variables: variables.collect() });
        let step = Rc::new(self.step_function(syntax, captures)?);

        let escaped = self.counter("escaped", span);
        let call = |this: &mut Self, driver, lasting| {
            let outcome = this.call_driver(driver, &used, lasting, plan, &step, span);
            if exits.may_escape {
                this.update_place(span, code!(span=> #escaped = #outcome));
            }
        };
        let adjoint = |this: &mut Self, driver: TokenStream| {
            if !used.iter().any(|used| used.input.is_some()) {
                return call(this, driver, Lasting::None);
            }
            let [joint, split] = [Lasting::Inputs, Lasting::None]
                .map(|lasting| this.region(|this| call(this, driver.clone(), lasting)).0);
            this.emit(Stmt::new(span, [], Op::Versions(Version::Joint), []).with(joint).with(split));
        };
        if let MarkKind::Checkpoint { .. } = mark.kind {
            adjoint(self, code!(span=> checkpointed));
        } else {
            let (tangent, ()) = self.region(|this| call(this, code!(span=> fixed_point_tangent), Lasting::All));
            let (other, ()) = self.region(|this| adjoint(this, code!(span=> fixed_point_adjoint)));
            self.emit(Stmt::new(span, [], Op::Versions(Version::Tangent), []).with(tangent).with(other));
        }
        Some(if exits.may_escape { self.escaping_step(repeatable, exits, escaped, span) } else { Value::unit() })
    }

    /// The runtime's `Checkpoints` or `Convergence`.
    fn plan(&mut self, looping: &Expr, mark: &Mark, may_leave: bool) -> Var {
        let span = mark.span;
        let length = match looping {
            Expr::ForLoop(each) => {
                let items = self.survey(&each.expr, false).tokens;
                code!(span=> __ad::long_runs::length(#items))
            }
            _ => code!(span=> ::core::option::Option::None),
        };
        let mut optional = |value: &Option<Expr>| match value.as_ref().map(|value| self.read_only(value)) {
            Some(value) => code!(span=> ::core::option::Option::Some(#value)),
            None => code!(span=> ::core::option::Option::None),
        };
        let (kind, options) = match &mark.kind {
            MarkKind::FixedPoint { tolerance, max_iterations } => {
                let (tolerance, max_iterations) = (optional(tolerance), optional(max_iterations));
                (code!(span=> Convergence), code!(span=> tolerance: #tolerance, max_iterations: #max_iterations))
            }
            MarkKind::Checkpoint { snapshots } => {
                let snapshots = self.read_only(snapshots);
                (code!(span=> Checkpoints), code!(span=> snapshots: #snapshots))
            }
        };
        let position = crate::ir::position(span);
        let plan = code!(span=> __ad::long_runs::#kind { position: #position, #options, length: #length, may_leave: #may_leave });
        self.compute(span, Ty::Unknown, Effect::Writes, plan)
    }

    fn used(&mut self, id: BindingId, as_written: &Region, span: Span) -> Option<Used> {
        let own = self.bindings[id.0].name.text().to_owned();
        let (name, field) = (parts::written_name(&own), parts::field_in(&own));
        let mut whole = match self.bindings[id.0].value.clone() {
            Value::Place(place) => place,
            value => self.place_of(value, span).of_binding(id),
        };
        whole.span = span;
        let is_static = self.statics.has(&own) && !whole.is_active();
        let is_reference = matches!(whole.ty, Ty::Ref { .. }) && !is_static;
        let root = whole.root?;
        let is_repointed = |stmt: &Stmt| {
            stmt.target() == Some(root)
                || stmt.access().is_some_and(|own| own.root == root && own.is_whole && own.changes())
        };
        if is_reference && self.vars()[root].mutable && as_written.any(&is_repointed) {
            let what = format!("this loop changes what `{name}` refers to, which a copy of its state could not follow");
            self.refuse_at(span, &what, "swap the `Vec`s themselves, or use `swap_with_slice`, or keep an index");
            return None;
        }
        if whole.is_active() && self.closure_results.contains_key(&root) {
            let what = format!("this loop cannot keep a copy of the closure `{name}`, to run its steps again");
            self.refuse_at(span, &what, "call an annotated function, or a method of a value that is `Clone`");
            return None;
        }
        let is_shared = is_reference && !whole.ty.is_mutable_ref();
        let can_change = !is_shared && (self.vars()[root].mutable || self.ty(root).is_mutable_ref());
        let changes = can_change && as_written.any(&|stmt| may_change(stmt, root, field, &|var| self.ty(var)));
        let passing = match (changes, is_reference) {
            (true, true) => Passing::Changed,
            (true, false) => Passing::Moved,
            (false, true) => Passing::Reference,
            (false, false) => Passing::Read,
        };
        let input = self.inputs.get(&root).map(|&borrows| borrows && (whole.whole || !whole.ty.peeled().is_known()));
        let place = if is_reference { self.deref(&whole) } else { whole };
        Some(Used { spelling: own, place, passing, input, is_kept: self.kept_for_steps.contains(&root), is_static })
    }

    fn call_driver(
        &mut self,
        driver: TokenStream,
        used: &[Used],
        lasting: Lasting,
        plan: Var,
        step: &Rc<Lambda>,
        span: Span,
    ) -> Var {
        let mut variables =
            self.compute(span, Ty::Unknown, Effect::Writes, code!(span=> __ad::long_runs::Variables::new(__cx)));
        for Used { spelling, place, passing, input, is_kept, is_static } in used.iter().rev() {
            let name = parts::written_name(spelling);
            let (span, is_state) = (place.span, matches!(passing, Passing::Changed | Passing::Moved));
            let reference @ Operand { primal, twin } = self.borrow(place, is_state);
            let twin = if twin.is_some() { self.canonical_twin(reference, span) } else { self.vars().passive() };
            let kept = match lasting {
                _ if is_state => {
                    let is_moved = *passing == Passing::Moved;
                    let longer = code!(span=> #variables.state(#name, #primal, #twin, #is_moved));
                    variables = self.compute(span, Ty::Unknown, Effect::Writes, longer);
                    continue;
                }
                _ if *is_static => code!(span=> (&__ad::long_runs::Keeper(#primal)).input()),
                _ if *is_kept || lasting == Lasting::All => code!(span=> __ad::long_runs::lent(#primal)),
                Lasting::Inputs if input.is_some() => code!(span=> __ad::long_runs::lent(#primal)),
                _ if *input == Some(true) => code!(span=> (&__ad::long_runs::Keeper(#primal)).borrowing()),
                _ if input.is_some() => code!(span=> (&__ad::long_runs::Keeper(#primal)).input()),
                _ => code!(span=> (&__ad::long_runs::Keeper(#primal)).other()),
            };
            let longer =
                code!(span=> { use __ad::long_runs::keepers::*; #variables.constant(#name, #primal, #twin, #kept) });
            variables = self.compute(span, Ty::Unknown, Effect::Writes, longer);
        }

        let arguments = [variables, plan].map(|var| Argument::Value(var.to_token_stream()));
        let arguments = arguments.into_iter().chain([Argument::Closure(step.clone())]).collect();
        let mut prepared = Prepared::default();
        prepared.arguments = arguments;
        self.emit_call(Target::Closure(code!(span=> __ad::long_runs::#driver)), prepared, 0, span).primal
    }

    /// Syntax that is made once, so that its nodes are the same in every pass.
    fn lasting_syntax(&mut self, node: Node, purpose: &str, make: impl FnOnce() -> Expr) -> &'a Expr {
        let arena = self.arena;
        self.facts.expansions.entry((node, purpose.to_owned())).or_insert_with(|| arena.alloc(make()))
    }
}
