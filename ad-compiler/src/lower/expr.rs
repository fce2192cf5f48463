//! Expressions: what is copied as written, and where the rest is sent.

use proc_macro2::Span;
use syn::spanned::Spanned;
use syn::{BinOp, Expr, Lit, UnOp};

use super::arithmetic::{compound, is_float_method, operator};
use super::builder::{MOST_VARIABLES, Refusal};
use super::place::is_place;
use super::resolve::Survey;
use super::{Lowerer, Node, Value};
use crate::attribute::marks::Mark;
use crate::ir::{Aggregate, Effect, OperationKind, code};
use crate::ty::Ty;

/// The longest passive array of indices that is taken apart, so that a loop over it can be unrolled.
const MOST_LISTED_INDICES: usize = 4;

/// The expression inside any parentheses.
pub(super) fn bare(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(paren) => bare(&paren.expr),
        Expr::Group(group) => bare(&group.expr),
        other => other,
    }
}

/// The expression that gives a closure's body its value.
pub(super) fn tail_of(body: &Expr) -> &Expr {
    match bare(body) {
        Expr::Block(block) if let Some(syn::Stmt::Expr(tail, None)) = block.block.stmts.last() => tail_of(tail),
        other => other,
    }
}

/// The token that best stands for an expression. `Spanned` would print all of it to find its first.
pub(crate) fn span_of(expr: &Expr) -> Span {
    match bare(expr) {
        Expr::Assign(assign) => assign.eq_token.span,
        Expr::Binary(binary) => binary.op.span(),
        Expr::Block(block) => block.block.brace_token.span.open(),
        Expr::Call(call) => span_of(&call.func),
        Expr::Cast(cast) => cast.as_token.span,
        Expr::Closure(closure) => closure.inputs_begin.span,
        Expr::Field(field) => span_of(&field.base),
        Expr::ForLoop(each) => each.for_token.span,
        Expr::If(branch) => branch.if_token.span,
        Expr::Index(index) => span_of(&index.expr),
        Expr::Loop(forever) => forever.loop_token.span,
        Expr::Match(choice) => choice.match_token.span,
        Expr::MethodCall(call) => call.method.span(),
        Expr::While(repeat) => repeat.while_token.span,
        other => other.span(),
    }
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn expr(&mut self, expr: &'a Expr) -> Value<'a> {
        let expr = bare(expr);
        if self.program.vars.len() > MOST_VARIABLES {
            self.errors.clear();
            let what = format!(
                "with its closures inlined, the function needs more than {MOST_VARIABLES} variables, which is the limit for differentiation"
            );
            self.refuse_at(span_of(expr), &what, "turn some closures into annotated functions, or split the function");
            return Value::Never;
        }
        if let Some(written) = self.coerced.remove(&Node::of(expr)) {
            return match self.expr(expr) {
                Value::Operand(operand) => Value::Operand(self.ascribe(
                    operand,
                    self.types.of(written),
                    quote::quote!(#written),
                    span_of(expr),
                )),
                other => other,
            };
        }
        if self.wanted_inline.contains(&Node::of(expr)) {
            self.ask_to_inline(expr);
        }
        if let Some(id) = self.local(expr) {
            return match self.bindings[id.0].value.clone() {
                Value::Operand(_) | Value::Place(_) => {
                    let place = self.place(expr);
                    Value::Operand(self.read(&place))
                }
                // The prelude passes a closure on as often as it likes, and means the same one.
                Value::Closure(closure) if !self.is_in_prelude => self.copy_closure(&closure),
                other => other,
            };
        }
        match expr {
            Expr::MethodCall(_) | Expr::Range(_) if self.wanted_as_iterators.remove(&Node::of(expr)) => {
                Value::Stream(self.stream(expr, false))
            }
            Expr::Closure(_) | Expr::Path(_) if self.wanted_inline.remove(&Node::of(expr)) => self.argument(expr),
            Expr::Lit(syn::ExprLit { lit: lit @ (Lit::Int(_) | Lit::Float(_) | Lit::Bool(_)), .. }) => {
                let ty = self.type_of(expr);
                Value::passive(self.vars().literal(code!(lit.span()=> #lit), ty))
            }
            Expr::Tuple(tuple) => Value::Tuple(tuple.elems.iter().map(|part| self.expr(part)).collect()),
            _ if self.must_lower(expr) || self.is_transparent(expr) => self.structured(expr),
            _ => self.index_call(expr).unwrap_or_else(|| self.verbatim(expr)),
        }
    }

    pub(super) fn must_lower(&self, expr: &Expr) -> bool {
        let survey = self.glance(expr);
        survey.active || survey.jumps
    }

    /// Passive arithmetic on known numbers is taken apart too, for the analyses of indices and so
    /// that its math can run on SIMD lanes.
    fn is_transparent(&self, expr: &Expr) -> bool {
        let is_simple = match expr {
            Expr::Binary(_) | Expr::Unary(_) | Expr::Index(_) | Expr::Cast(_) | Expr::Field(_) => true,
            // A few indices, such as those of a cell's neighbours.
            Expr::Array(array) if array.elems.len() <= MOST_LISTED_INDICES => {
                let is_index = |ty: &Ty| match ty {
                    Ty::Tuple(parts) => parts.iter().all(|part| *part == Ty::Int),
                    ty => *ty == Ty::Int,
                };
                return !array.elems.is_empty() && array.elems.iter().all(|part| is_index(&self.type_of(part)));
            }
            Expr::MethodCall(call) => {
                is_float_method(&call.method.to_string(), call.args.len())
                    && *self.type_of(&call.receiver).peeled() == Ty::Float
            }
            _ => false,
        };
        is_simple && self.type_of(expr).is_number()
    }

    /// The expression as written.
    pub(super) fn verbatim(&mut self, expr: &Expr) -> Value<'a> {
        let survey = self.survey(expr, false);
        let origins = self.origins_of_expr(expr);
        let value = self.confirm_if_hinted(span_of(expr), |this| this.copy(survey, this.type_of(expr), span_of(expr)));
        self.set_origins(value, origins);
        if let Expr::Call(call) = bare(expr) {
            self.lent.insert(value, call.args.iter().flat_map(|argument| self.origins_of_expr(argument)).collect());
        }
        if super::macros::diverges(expr) { Value::Never } else { Value::passive(value) }
    }

    pub(super) fn copy(&mut self, survey: Survey, ty: Ty, span: Span) -> crate::ir::Var {
        self.program.has_unknown_macros |= survey.has_unknown_macros;
        self.compute(span, ty, survey.effect, survey.tokens)
    }

    fn structured(&mut self, expr: &'a Expr) -> Value<'a> {
        let span = span_of(expr);
        match expr {
            _ if is_place(expr) => Value::Operand(self.read_expr(expr)),
            Expr::Reference(reference) => {
                let place = self.place(&reference.expr);
                Value::Operand(self.borrow(&place, reference.mutability.is_some()))
            }
            Expr::Binary(binary) => match binary.op {
                BinOp::And(_) | BinOp::Or(_) => self.short_circuit(binary),
                op if compound(&op).is_some() => self.compound_assignment(binary),
                op if operator(&op).is_some() => self.binary(binary),
                _ => self.comparison(binary),
            },
            Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => self.negation(unary),
            Expr::Unary(unary) => self.complement(unary),
            Expr::Cast(cast) => self.cast(cast),
            Expr::Assign(assign) => {
                let value = self.expr(&assign.right);
                self.assignment(&assign.left, value);
                Value::unit()
            }
            Expr::Array(array) => {
                let parts = array.elems.iter().map(|part| self.expr(part)).collect();
                Value::Operand(self.pack(Aggregate::Array, parts, span))
            }
            Expr::Repeat(repeat) => self.repeat(repeat),
            Expr::Call(call) => self.call(call),
            Expr::MethodCall(call) => self.method_call(expr, call),
            Expr::Macro(invocation) => self.macro_call(&invocation.mac),
            Expr::Closure(closure) => self.closure(closure, expr),
            Expr::Try(attempt) => {
                let value = self.expr(&attempt.expr);
                self.question_mark(Node::of(expr), value, attempt.question_token.span)
            }
            Expr::Block(block) => self.block(block),
            Expr::If(branch) => {
                self.coerce_to_slices(expr);
                self.conditional(branch)
            }
            Expr::Match(choice) => {
                self.coerce_to_slices(expr);
                self.choice(choice)
            }
            Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_) => match Mark::of(expr) {
                Some(mark) => self.marked_loop(expr, &mark),
                None => self.unmarked_loop(expr),
            },
            Expr::Break(jump) => self.break_out(jump),
            Expr::Continue(jump) => self.continue_loop(jump),
            Expr::Return(jump) => self.return_value(jump.expr.as_deref(), span),
            Expr::Range(range) => {
                let refusal = Refusal::new(
                    "a range of differentiated floats has no derivative",
                    "keep its ends in two variables",
                );
                let [start, end] =
                    [&range.start, &range.end].map(|bound| bound.as_deref().map(|bound| self.inert(bound, &refusal)));
                let limits = range.limits;
                Value::passive(self.compute(span, Ty::Unknown, Effect::Writes, code!(span=> #start #limits #end)))
            }
            Expr::Struct(literal) => self.struct_expression(literal),
            Expr::Unsafe(block) if let Some(checked) = super::respell::checked_block(block) => self.block(checked),
            Expr::Unsafe(block) => self.refuse(
                &block.unsafe_token,
                "an `unsafe` block cannot use differentiated values or jump out",
                "do that in safe code, as by indexing with `[..]`, and keep the block for passive values",
            ),
            Expr::RawAddr(_) => self.refuse(expr, "no derivative follows a raw pointer", "use a reference"),
            _ => self.refuse(
                expr,
                "this kind of expression cannot be differentiated",
                "compute it outside the annotated function, or from `rayon_ad::detach(..)` of the values",
            ),
        }
    }

    /// The code for an operand that must carry no derivative.
    pub(super) fn inert(&mut self, expr: &'a Expr, refusal: &Refusal) -> proc_macro2::TokenStream {
        let value = self.argument(expr);
        self.inert_tokens(value, span_of(expr), refusal)
    }

    fn repeat(&mut self, repeat: &'a syn::ExprRepeat) -> Value<'a> {
        let (span, len) = (repeat.bracket_token.span.join(), &repeat.len);
        let element = self.expr(&repeat.expr);
        let element = self.materialise(element, span);
        let (value, ty) = (element.primal, Ty::Array(self.ty(element.primal).into()));
        let primal = self.compute(span, ty, Effect::Reads, code!(span=> [#value; #len]));
        let twin = element.twin.map(|_| {
            let twin = self.canonical_twin(element, span);
            self.operation(span, primal, OperationKind::Pure, code!(span=> __ad::repeat(__cx, &#primal)), &[Some(twin)])
        });
        Value::Operand(self.paired(primal, twin))
    }

    fn assignment(&mut self, target: &'a Expr, value: Value<'a>) {
        let span = span_of(target);
        let targets = match bare(target) {
            Expr::Infer(_) => return,
            Expr::Tuple(tuple) => &tuple.elems,
            Expr::Array(array) => &array.elems,
            place if is_place(place) => {
                let value = self.materialise(value, span);
                let place = self.place(place);
                return self.write(&place, value);
            }
            other => {
                return self.report(
                    other,
                    "this destructuring assignment cannot be differentiated",
                    "destructure with `let`, then assign",
                );
            }
        };
        let parts = match value {
            Value::Tuple(parts) if parts.len() == targets.len() => parts,
            value => {
                self.take_apart(Node::of(target), value, targets.len(), matches!(bare(target), Expr::Array(_)), span)
            }
        };
        targets.iter().zip(parts).for_each(|(target, part)| self.assignment(target, part));
    }
}
