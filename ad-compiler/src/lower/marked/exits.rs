//! The ways out of a marked loop.
//!
//! A step can end the loop, but it cannot *escape*: return from the function, jump to a label outside
//! the loop, or give the loop a value. Where it would, it gives up. The driver then goes back to the
//! state before it, and the function runs that one step itself.

use std::collections::HashMap;

use proc_macro2::Span;
use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Error, Expr, Lifetime};

use crate::attribute::marks::{Mark, MarkKind};
use crate::ir::{Effect, Label, Var, code, position};
use crate::lower::control::has_let;
use crate::lower::expr::{bare, span_of};
use crate::lower::macros::{macro_name, returns_errors};
use crate::lower::{Lowerer, Node, Value};
use crate::ty::Ty;

#[derive(Default)]
pub(in crate::lower) struct Exits {
    pub(super) may_break: bool,
    pub(super) may_escape: bool,
    /// Whether its own `break`s have values, and so escape.
    pub(super) has_value: bool,
    /// The conditions of a fixed-point loop that decide whether it ends, each with its number.
    conditions: HashMap<Node, usize>,
    /// Whether the first is that of a `while`, which holds for the loop to go on.
    begins_with_while: bool,
    /// Inside the step, its frame.
    pub(super) frame: Option<Var>,
}

struct ExitFinder<'f> {
    own: Option<Lifetime>,
    /// The loops and labelled blocks around this point that are inside the marked loop, and whether each is a loop.
    inner: Vec<(Option<Lifetime>, bool)>,
    /// Each statement that ends an `if`, with the condition, unless that has a `let`.
    guarded: HashMap<Node, Node>,
    is_fixed_point: bool,
    exits: Exits,
    errors: &'f mut Vec<Error>,
}

pub(super) fn label_of_loop(expr: &Expr) -> Option<&syn::Label> {
    match expr {
        Expr::ForLoop(syn::ExprForLoop { label, .. })
        | Expr::While(syn::ExprWhile { label, .. })
        | Expr::Loop(syn::ExprLoop { label, .. })
        | Expr::Block(syn::ExprBlock { label, .. }) => label.as_ref(),
        _ => None,
    }
}

fn label_of(expr: &Expr) -> Option<Lifetime> {
    label_of_loop(expr).map(|label| label.name.clone())
}

fn as_plain(condition: &Expr) -> Option<Node> {
    (!has_let(condition)).then(|| Node::of(condition))
}

impl ExitFinder<'_> {
    fn note_escape(&mut self, at: &dyn ToTokens) {
        self.exits.may_escape = true;
        let message = "a fixed-point loop can be left only by its own `break`, without a value\n\
                       note the outcome in a variable and `break`, then act on it after the loop";
        self.errors.extend(self.is_fixed_point.then(|| Error::new_spanned(at, message)));
    }

    /// Whether a jump is the marked loop's own. One that goes further escapes.
    fn is_own(&mut self, jump: &Expr, label: &Option<Lifetime>) -> bool {
        let is_inner = self.inner.iter().any(|(own, is_loop)| if label.is_some() { own == label } else { *is_loop });
        let is_own = !is_inner && (label.is_none() || *label == self.own);
        if !is_inner && !is_own {
            self.note_escape(jump);
        }
        is_own
    }

    fn note_condition(&mut self, condition: Option<Node>, at: &dyn ToTokens) {
        let message = "the derivative of a fixed point runs steps that do not leave the loop, so each exit needs a plain condition\n\
                       write `while condition`, or `if condition { ..; break; }`, with no `let` in the condition";
        match condition {
            _ if !self.is_fixed_point => {}
            Some(condition) => _ = self.exits.conditions.insert(condition, self.exits.conditions.len() + 1),
            None => self.errors.push(Error::new_spanned(at, message)),
        }
    }
}

impl Visit<'_> for ExitFinder<'_> {
    fn visit_expr(&mut self, expr: &Expr) {
        let depth = self.inner.len();
        match expr {
            Expr::Closure(_) | Expr::Async(_) => return,
            Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_) => self.inner.push((label_of(expr), true)),
            Expr::Block(_) => self.inner.push((label_of(expr), false)),
            Expr::If(branch) if let Some(syn::Stmt::Expr(last, _)) = branch.then_branch.stmts.last() => {
                self.guarded.extend(as_plain(&branch.cond).map(|condition| (Node::of(bare(last)), condition)));
            }
            Expr::Break(jump) if self.is_own(expr, &jump.label) => {
                self.exits.may_break = true;
                self.note_condition(self.guarded.get(&Node::of(expr)).copied(), expr);
                if jump.expr.is_some() {
                    self.exits.has_value = true;
                    self.note_escape(expr);
                }
            }
            Expr::Continue(jump) => _ = self.is_own(expr, &jump.label),
            Expr::Return(jump) => self.note_escape(&jump.return_token),
            Expr::Try(attempt) => self.note_escape(&attempt.question_token),
            _ => {}
        }
        visit::visit_expr(self, expr);
        self.inner.truncate(depth);
    }

    fn visit_macro(&mut self, invocation: &syn::Macro) {
        // The front end parses the arguments anew, so no condition among them can be overruled.
        let conditions = self.exits.conditions.len();
        let arguments = invocation.parse_body_with(Punctuated::<Expr, syn::Token![,]>::parse_terminated);
        let repeated = syn::parse2::<Expr>(
            proc_macro2::Group::new(proc_macro2::Delimiter::Bracket, invocation.tokens.clone()).into_token_stream(),
        );
        arguments
            .map_or_else(|_| Vec::from_iter(repeated), Vec::from_iter)
            .iter()
            .for_each(|argument| self.visit_expr(argument));
        if self.exits.conditions.len() > conditions || returns_errors(&macro_name(invocation)) {
            self.note_escape(&invocation.path);
        }
    }

    fn visit_item(&mut self, _: &syn::Item) {}
}

impl Exits {
    /// Refuses those that the loop's driver cannot follow.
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
                finder.note_condition(as_plain(&repeat.cond), &repeat.cond);
                finder.visit_expr_while(repeat);
            }
            Expr::ForLoop(syn::ExprForLoop { body, .. }) | Expr::Loop(syn::ExprLoop { body, .. }) => {
                finder.visit_block(body)
            }
            _ => {}
        }
        finder.exits
    }
}

impl<'a> Lowerer<'a, '_> {
    /// What decides a branch on `condition`, whose value is `holds`. A fixed point's driver may overrule an exit.
    pub(in crate::lower) fn overruled(&mut self, condition: &Expr, holds: Var) -> Var {
        let (Some(frame), Some(&number)) = (self.exits.frame, self.exits.conditions.get(&Node::of(condition))) else {
            return holds;
        };
        let span = span_of(condition);
        let not = (self.exits.begins_with_while && number == 1).then(|| code!(span=> !));
        self.compute(span, Ty::Bool, Effect::Writes, code!(span=> #not #frame.leaves(#number, #not #holds)))
    }

    /// Ends the step, whose body is the block with this `label`, where it would escape.
    pub(in crate::lower) fn give_up(&mut self, label: Label, span: Span) -> Value<'a> {
        let (frame, goes_on) = (self.exits.frame, self.vars().boolean(false));
        self.perform(span, code!(span=> #frame.give_up()));
        self.leave(label, Value::passive(goes_on), span)
    }

    /// Runs the step that gave up, if `escaped` is one more than the number of such a step.
    pub(super) fn escaping_step(&mut self, looping: &'a Expr, exits: &Exits, escaped: Var, span: Span) -> Value<'a> {
        let run = |this: &mut Self| {
            let (index, position) =
                (this.compute(span, Ty::Int, Effect::Reads, code!(span=> #escaped - 1)), position(span));
            this.breakable(label_of_loop(looping), span, |this| {
                this.one_step(looping, index, &|_| ());
                this.perform(span, code!(span=> __ad::long_runs::not_repeated(#position, #index)));
                Value::Never
            })
        };
        if exits.has_value {
            return run(self);
        }
        let has_escaped = self.compute(span, Ty::Bool, Effect::Reads, code!(span=> #escaped > 0));
        self.when(has_escaped, span, |this| _ = run(this));
        Value::unit()
    }
}
