//! Branches, loops and jumps. Every jump becomes a `Break` out of a labelled block, and every value
//! that depends on the path taken becomes a variable that each path assigns.

use proc_macro2::{Span, TokenStream};
use syn::{
    BinOp, Block, Expr, ExprBinary, ExprBlock, ExprBreak, ExprContinue, ExprForLoop, ExprIf, ExprLoop, ExprWhile,
    Lifetime,
};

use super::expr::{bare, span_of};
use super::{Lowerer, OpenRegion, Value};
use crate::ir::{Label, Op, Operand, Region, Role, Stmt, Var};
use crate::ty::Ty;

/// Where the values of several paths meet.
pub(super) struct Join {
    primal: Var,
    twin: Var,
    /// What is known of the type, once some path has arrived.
    ty: Option<Ty>,
    is_active: bool,
    arrivals: Vec<Var>,
}

/// A block that jumps can leave.
pub(super) struct Target {
    kind: TargetKind,
    label: Label,
    join: Join,
    is_used: bool,
    /// The type that is expected of the value.
    expected: Ty,
}

#[derive(PartialEq)]
enum TargetKind {
    /// The function, or a closure.
    Return,
    /// Around a loop, with the user's label.
    Break(Option<String>),
    /// Around a loop's body.
    Continue(Option<String>),
    Block(String),
    /// Around a step of a marked loop. It takes every jump that would go further.
    Escape,
    /// None that the user can name.
    Internal,
}

fn label_text(label: Option<&syn::Label>) -> Option<String> {
    label.map(|label| label.name.ident.to_string())
}

pub(super) fn has_let(condition: &Expr) -> bool {
    match bare(condition) {
        Expr::Let(_) => true,
        Expr::Binary(both) if matches!(both.op, BinOp::And(_)) => has_let(&both.left) || has_let(&both.right),
        _ => false,
    }
}

/// Lowers one path of a branch.
pub(super) type Path<'p, 'a, 'f> = &'p mut dyn FnMut(&mut Lowerer<'a, 'f>) -> Value<'a>;

impl<'a, 'f> Lowerer<'a, 'f> {
    pub(super) fn join(&mut self) -> Join {
        let primal = self.vars().temporary("t", Ty::Unknown);
        Join { primal, twin: self.vars().like(primal, Role::Twin), ty: None, is_active: false, arrivals: Vec::new() }
    }

    pub(super) fn arrive(&mut self, join: &mut Join, value: Value<'a>, span: Span) {
        let operand = match value {
            Value::Never => return,
            Value::Tuple(parts) if parts.is_empty() => return join.ty = Some(Ty::unit()),
            value => self.materialise(value, span),
        };
        join.ty = Some(join.ty.take().unwrap_or_default().merge(&self.ty(operand.primal)));
        join.is_active |= operand.twin.is_some();
        join.arrivals.push(operand.primal);
        self.inherit_origins(join.primal, operand.primal);
        self.assign(Operand { primal: join.primal, twin: Some(join.twin) }, operand, span);
    }

    /// Emits `construct`, whose paths arrive at `join`, and gives their value.
    pub(super) fn joined(&mut self, join: Join, construct: Stmt) -> Value<'a> {
        let span = construct.span;
        let value = self.declare_join(join, span);
        self.emit(construct);
        value
    }

    pub(super) fn declare_join(
        &mut self,
        Join { primal, twin, ty, is_active, arrivals }: Join,
        span: Span,
    ) -> Value<'a> {
        let Some(ty) = ty else { return Value::Never };
        for var in [primal, twin] {
            self.vars()[var].ty = ty.clone();
            self.emit(Stmt::new(span, [var], Op::Declare, []));
        }
        self.undecided(primal, super::Node::NONE, arrivals);
        if ty == Ty::Float {
            self.note_float(primal);
        }
        if ty == Ty::unit() {
            return Value::unit();
        }
        // A passive `&mut` cannot meet a differentiated one.
        if is_active && let Some(origins) = self.origins.remove(&primal) {
            self.activate(&origins);
        }
        Value::Operand(self.paired(primal, is_active.then_some(twin)))
    }

    /// Lowers `build` in a scope of its own. If nothing jumps out of it, it leaves no trace.
    fn scoped(
        &mut self,
        kind: TargetKind,
        expected: (Ty, Option<TokenStream>),
        span: Span,
        build: impl FnOnce(&mut Self) -> Value<'a>,
    ) -> Value<'a> {
        let (label, join) = (self.label(), self.join());
        self.vars()[join.primal].annotation = expected.1;
        self.targets.push(Target { kind, label, join, is_used: false, expected: expected.0 });
        let (OpenRegion { stmts, .. }, (value, target)) = self.open_region(|this| {
            let value = build(this);
            let mut target = this.targets.pop().expect("it was pushed above");
            let droppable = std::mem::take(&mut this.current().droppable);
            let is_inlined = matches!(value, Value::Stream(_) | Value::Closure(_));
            let must_drop = !is_inlined
                && !matches!(target.kind, TargetKind::Continue(_))
                && droppable.iter().any(|var| !this.numbers.contains(var));
            if !target.is_used && !this.current().keeps_scope && !must_drop {
                return (value, None);
            }
            this.arrive(&mut target.join, value, span);
            (Value::Never, Some(target))
        });
        match target {
            Some(target) => self.joined(
                target.join,
                Stmt::new(span, [], Op::Block(target.is_used.then_some(label)), []).with(Region::of(stmts)),
            ),
            None => {
                self.current().stmts.extend(stmts);
                value
            }
        }
    }

    /// The body of the function or of a closure.
    pub(super) fn returning(
        &mut self,
        span: Span,
        ty: Ty,
        written: Option<TokenStream>,
        build: impl FnOnce(&mut Self) -> Value<'a>,
    ) -> Value<'a> {
        self.scoped(TargetKind::Return, (ty, written), span, build)
    }

    /// The body of a step of a marked loop.
    pub(super) fn escapable(&mut self, span: Span, build: impl FnOnce(&mut Self) -> Value<'a>) -> Value<'a> {
        self.scoped(TargetKind::Escape, Default::default(), span, build)
    }

    /// A block that `build` can leave with [`Self::leave`], given its label.
    pub(super) fn leavable(&mut self, span: Span, build: impl FnOnce(&mut Self, Label) -> Value<'a>) -> Value<'a> {
        self.scoped(TargetKind::Internal, Default::default(), span, |this| {
            let label = this.targets.last().expect("`scoped` has pushed it").label;
            build(this, label)
        })
    }

    pub(super) fn leave(&mut self, label: Label, value: Value<'a>, span: Span) -> Value<'a> {
        let position =
            self.targets.iter().rposition(|target| target.label == label).expect("only an open block is left");
        let placeholder = self.join();
        let mut join = std::mem::replace(&mut self.targets[position].join, placeholder);
        self.arrive(&mut join, value, span);
        (self.targets[position].join, self.targets[position].is_used) = (join, true);
        self.emit(Stmt::new(span, [], Op::Break(label), []));
        Value::Never
    }

    fn jump(&mut self, wanted: impl Fn(&TargetKind) -> bool, value: Option<&'a Expr>, span: Span) -> Value<'a> {
        let Some(target) =
            self.targets.iter().rev().find(|target| wanted(&target.kind) || target.kind == TargetKind::Escape)
        else {
            return self.refuse_at(span, "this jump has nowhere to go", "put it inside a loop");
        };
        let (label, expected) = (target.label, target.expected.clone());
        if target.kind == TargetKind::Escape {
            return self.give_up(label, span);
        }
        value.inspect(|value| self.expect(value, expected));
        match value.map_or_else(Value::unit, |value| self.expr(value)) {
            Value::Never => Value::Never,
            value => self.leave(label, value, span),
        }
    }

    pub(super) fn return_value(&mut self, value: Option<&'a Expr>, span: Span) -> Value<'a> {
        self.jump(|kind| *kind == TargetKind::Return, value, span)
    }

    pub(super) fn break_out(&mut self, jump: &'a ExprBreak) -> Value<'a> {
        let name = jump.label.as_ref().map(|label: &Lifetime| label.ident.to_string());
        let wanted = |kind: &TargetKind| match kind {
            TargetKind::Break(own) => name.is_none() || *own == name,
            TargetKind::Block(own) => name.as_ref() == Some(own),
            _ => false,
        };
        self.jump(wanted, jump.expr.as_deref(), jump.break_token.span)
    }

    pub(super) fn continue_loop(&mut self, jump: &'a ExprContinue) -> Value<'a> {
        let name = jump.label.as_ref().map(|label| label.ident.to_string());
        self.jump(
            |kind| matches!(kind, TargetKind::Continue(own) if name.is_none() || *own == name),
            None,
            jump.continue_token.span,
        )
    }

    pub(super) fn block(&mut self, block: &'a ExprBlock) -> Value<'a> {
        let kind = label_text(block.label.as_ref()).map_or(TargetKind::Internal, TargetKind::Block);
        self.scoped(kind, Default::default(), block.block.brace_token.span.open(), |this| {
            this.statements_of(&block.block)
        })
    }

    /// One of two paths, as the `bool` says.
    pub(super) fn either(&mut self, condition: Var, span: Span, paths: [Path<'_, 'a, 'f>; 2]) -> Value<'a> {
        let mut join = self.join();
        let mut branch = Stmt::new(span, [], Op::If, [condition]);
        for path in paths {
            branch.regions.push(self.path(&mut join, span, path));
        }
        self.joined(join, branch)
    }

    /// Only the first path.
    pub(super) fn when(&mut self, condition: Var, span: Span, then: impl FnOnce(&mut Self)) {
        let (region, ()) = self.region(then);
        self.emit(Stmt::new(span, [], Op::If, [condition]).with(region).with(Region::default()));
    }

    pub(super) fn path(&mut self, join: &mut Join, span: Span, build: impl FnOnce(&mut Self) -> Value<'a>) -> Region {
        self.region(|this| {
            let value = build(this);
            this.arrive(join, value, span);
        })
        .0
    }

    pub(super) fn boolean(&mut self, value: Value<'a>, span: Span) -> Var {
        let condition = self.materialise(value, span).primal;
        self.vars()[condition].ty = Ty::Bool;
        condition
    }

    /// Branches on the condition of an `if` or a `while`, which may bind variables.
    pub(super) fn test(
        &mut self,
        condition: &'a Expr,
        then: Path<'_, 'a, 'f>,
        otherwise: Path<'_, 'a, 'f>,
    ) -> Value<'a> {
        let span = span_of(condition);
        match bare(condition) {
            Expr::Let(test) => {
                let scrutinee = self.place(&test.expr);
                self.match_or(&scrutinee, &test.pat, then, otherwise)
            }
            // A chain has several ways to fail, and all of them fall through to one `else`.
            Expr::Binary(both) if has_let(condition) => self.leavable(span, |this, done| {
                let mut inner = |this: &mut Self| {
                    let mut finish = |this: &mut Self| match then(this) {
                        Value::Never => Value::Never,
                        value => this.leave(done, value, span),
                    };
                    this.test(&both.right, &mut finish, &mut |_| Value::unit())
                };
                this.test(&both.left, &mut inner, &mut |_| Value::unit());
                otherwise(this)
            }),
            _ => {
                let value = self.expr(condition);
                let holds = self.boolean(value, span);
                let holds = self.overruled(condition, holds);
                self.either(holds, span, [then, otherwise])
            }
        }
    }

    pub(super) fn conditional(&mut self, branch: &'a ExprIf) -> Value<'a> {
        let mut otherwise = |this: &mut Self| match &branch.else_branch {
            Some((_, otherwise)) => this.arm_body(otherwise),
            None => Value::unit(),
        };
        self.test(&branch.cond, &mut |this| this.statements_of(&branch.then_branch), &mut otherwise)
    }

    /// An expression that already has a region of its own.
    pub(super) fn arm_body(&mut self, body: &'a Expr) -> Value<'a> {
        match bare(body) {
            Expr::Block(ExprBlock { label: None, block, .. }) => self.statements_of(block),
            other => self.expr(other),
        }
    }

    pub(super) fn short_circuit(&mut self, binary: &'a ExprBinary) -> Value<'a> {
        let (span, is_or) = (span_of(&binary.left), matches!(binary.op, BinOp::Or(_)));
        let left = self.expr(&binary.left);
        let left = self.boolean(left, span);
        let (decided, right): (Path, Path) =
            (&mut |this| Value::passive(this.vars().boolean(is_or)), &mut |this| this.expr(&binary.right));
        self.either(left, span, if is_or { [decided, right] } else { [right, decided] })
    }

    /// One pass of a loop, which `continue` leaves.
    pub(super) fn pass(
        &mut self,
        label: Option<&syn::Label>,
        body: &'a Block,
        bind: impl FnOnce(&mut Self),
    ) -> Value<'a> {
        self.scoped(TargetKind::Continue(label_text(label)), Default::default(), body.brace_token.span.open(), |this| {
            bind(this);
            match this.statements_of(body) {
                Value::Never => Value::Never,
                _ => Value::unit(),
            }
        })
    }

    /// A loop that `build` must leave by a jump.
    pub(super) fn forever(&mut self, span: Span, build: impl FnOnce(&mut Self)) -> Value<'a> {
        let (body, ()) = self.region(build);
        self.emit(Stmt::new(span, [], Op::Forever, []).with(body));
        Value::Never
    }

    /// What the `break` of a loop with this label leaves.
    pub(super) fn breakable(
        &mut self,
        label: Option<&syn::Label>,
        span: Span,
        build: impl FnOnce(&mut Self) -> Value<'a>,
    ) -> Value<'a> {
        self.scoped(TargetKind::Break(label_text(label)), Default::default(), span, build)
    }

    pub(super) fn plain_loop(&mut self, forever: &'a ExprLoop) -> Value<'a> {
        let (label, span) = (forever.label.as_ref(), forever.loop_token.span);
        self.breakable(label, span, |this| this.forever(span, |this| _ = this.pass(label, &forever.body, |_| ())))
    }

    pub(super) fn while_loop(&mut self, repeat: &'a ExprWhile) -> Value<'a> {
        let (label, span) = (repeat.label.as_ref(), repeat.while_token.span);
        self.breakable(label, span, |this| {
            let done = this.targets.last().expect("`scoped` has pushed it").label;
            this.forever(span, |this| {
                this.test(&repeat.cond, &mut |this| this.pass(label, &repeat.body, |_| ()), &mut |this| {
                    this.leave(done, Value::unit(), span)
                });
            })
        })
    }

    pub(super) fn for_loop(&mut self, each: &'a ExprForLoop) -> Value<'a> {
        let (label, span) = (each.label.as_ref(), each.for_token.span);
        let stream = self.stream(&each.expr, false);
        let stream = if self.is_in_prelude { stream } else { self.item_by_item(stream) };
        self.breakable(label, span, |this| {
            this.drive(&stream, &mut |this, item| {
                _ = this.pass(label, &each.body, |this| this.bind(&each.pat, item, None))
            });
            Value::unit()
        })
    }
}
