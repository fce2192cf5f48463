//! A static estimate of an iteration's time, from which the chunks of a parallel loop follow.
//!
//! An inner loop counts as often as it runs in the middle iteration, if that can be worked out
//! beforehand. The estimate is arithmetic on floats, so that it cannot panic where the loop would not.

use std::collections::{BTreeSet, HashMap};

use proc_macro2::{Span, TokenStream};
use syn::{BinOp, Expr};

use super::stages::KERNELS;
use crate::declarations::effort::ARRAY_LENGTH;
use crate::ir::{Effect, Op, Region, Role, Shape, Stmt, Var, Vars, code, variable};
use crate::passes::parts_of;
use crate::ty::Ty;

/// The most definitions that are followed to find one length.
const MOST_STEPS: usize = 64;

/// Code for the nanoseconds of the value and of each direction.
type Nanos = [TokenStream; 2];

/// Nanoseconds for a statement that hides its work.
type Opaque<'o> = &'o dyn Fn(&Stmt) -> Option<f64>;

struct Estimator<'t> {
    vars: &'t Vars,
    span: Span,
    inside: BTreeSet<Var>,
    definitions: HashMap<Var, &'t Stmt>,
    /// The middle of each loop's range.
    indices: HashMap<Var, TokenStream>,
    /// A witness of each call's pullback, unless the callee's text has told its time.
    witnesses: &'t mut HashMap<Var, Var>,
    opaque: Opaque<'t>,
    steps: usize,
}

/// Code for the `Cost` of one of the `len` iterations of a parallel loop, unless it holds work of
/// unknown length.
pub(crate) fn estimate(
    vars: &Vars,
    tasks: &Stmt,
    len: Var,
    witnesses: &mut HashMap<Var, Var>,
    opaque: Opaque,
) -> Option<TokenStream> {
    let (span, task, mut definitions) = (tasks.span, &tasks.regions[0], HashMap::new());
    let looping = own_loop(task)?;
    task.walk(&mut |stmt| definitions.extend(stmt.outs.iter().map(|&out| (out, stmt))));
    let indices = HashMap::from([(looping.regions[0].params[0], code!(span=> __ad::amount(#len / 2)))]);
    let mut estimator =
        Estimator { vars, span, inside: task.defined(), definitions, indices, witnesses, opaque, steps: 0 };
    let [value, each_direction] = estimator.region(&looping.regions[0])?;
    Some(code!(span=> __ad::cost(__cx, #value, #each_direction)))
}

fn own_loop(task: &Region) -> Option<&Stmt> {
    let mut own = None;
    task.walk(&mut |stmt| own = own.or(matches!(stmt.op, Op::Loop { kind, .. } if kind.is_parallel()).then_some(stmt)));
    own
}

/// Whether the region takes a short time, whatever its inputs.
pub(crate) fn is_brief(region: &Region) -> bool {
    !region.any(&|stmt| of(stmt).is_none())
}

/// Nanoseconds for a statement, without those inside it.
fn of(stmt: &Stmt) -> Option<[f64; 2]> {
    const CHEAP_RULES: [&str; 8] = ["abs", "clamp", "max", "min", "mul_add", "powi", "recip", "sqrt"];
    Some(match stmt.op {
        Op::Plain(_, Effect::Writes, Shape::Other) if is_quick(stmt) => [0.0; 2],
        // A `let` with a pattern.
        Op::Verbatim(_) if !stmt.outs.is_empty() => [0.1, 0.0],
        Op::Plain(_, Effect::Writes, Shape::Other) | Op::Verbatim(_) | Op::Call(_) => return None,
        Op::Loop { .. } | Op::Forever | Op::Parallel { .. } | Op::Fork { .. } | Op::Install { .. } => return None,
        Op::Math(rule) if KERNELS.contains(&rule) || CHEAP_RULES.contains(&rule) => [0.5, 0.0],
        Op::Math(_) => [10.0, 0.0],
        Op::Load | Op::Store | Op::AddTo => [0.0, 0.1],
        Op::Combine(_) | Op::Operation { .. } => [0.0, 0.03],
        Op::If | Op::Match(_) => [0.5, 0.0],
        Op::Address(_) | Op::Copy | Op::Plain(_, _, Shape::Sum | Shape::Difference | Shape::Cast | Shape::Nth) => {
            [0.0; 2]
        }
        _ => [0.03, 0.0],
    })
}

/// Whether it only names values, or the elements of one.
fn is_quick(stmt: &Stmt) -> bool {
    stmt.is_constant()
        || matches!(stmt.expression(), Some(Expr::Call(call)) if runtime_function(&call).is_some_and(|name| name == "items_mut"))
}

fn runtime_function(call: &syn::ExprCall) -> Option<String> {
    let Expr::Path(syn::ExprPath { path, .. }) = &*call.func else { return None };
    (path.segments.first()?.ident == "__ad").then_some(path.segments.last()?.ident.to_string())
}

impl Estimator<'_> {
    fn region(&mut self, region: &Region) -> Option<Nanos> {
        let (span, mut fixed, mut more) = (self.span, [0.0; 2], [TokenStream::new(), TokenStream::new()]);
        for stmt in &region.stmts {
            let parts = match (&stmt.op, &stmt.args[..]) {
                (Op::Loop { .. }, &[start, end]) => {
                    self.steps = 0;
                    let (start, end) = (self.of_variable(start)?, self.of_variable(end)?);
                    self.indices.insert(stmt.regions[0].params[0], code!(span=> ((#start + #end) * 0.5)));
                    vec![self.region(&stmt.regions[0])?.map(|each| code!(span=> f64::max(#end - #start, 0.0) * #each))]
                }
                (Op::Parallel { .. }, &[chunks]) => {
                    self.steps = 0;
                    let Expr::Call(division) = self.definitions.get(&chunks)?.expression()? else { return None };
                    let (len, body) =
                        (self.of_expression(division.args.first()?)?, &own_loop(&stmt.regions[0])?.regions[0]);
                    self.indices.insert(body.params[0], code!(span=> (#len * 0.5)));
                    vec![self.region(body)?.map(|each| code!(span=> f64::max(#len, 0.0) * #each))]
                }
                _ if of(stmt).is_none()
                    && let Some(nanos) = (self.opaque)(stmt) =>
                {
                    self.witnesses.retain(|pullback, _| !stmt.outs.contains(pullback));
                    let each_direction = if matches!(stmt.op, Op::Call(_)) { nanos } else { 0.0 };
                    fixed = [fixed[0] + nanos, fixed[1] + each_direction];
                    Vec::new()
                }
                (Op::Call(_), _) => {
                    let witness = self.witnesses.get(&stmt.outs[2])?;
                    vec![[(); 2].map(|()| code!(span=> __ad::callee_cost(#witness)))]
                }
                _ => {
                    fixed.iter_mut().zip(of(stmt)?).for_each(|(sum, nanos)| *sum += nanos);
                    stmt.regions.iter().map(|inner| self.region(inner)).collect::<Option<_>>()?
                }
            };
            parts
                .iter()
                .for_each(|part| more.iter_mut().zip(part).for_each(|(sum, term)| sum.extend(code!(span=> + #term))));
        }
        Some([0, 1].map(|which| {
            let (fixed, more) = ((fixed[which] * 100.0).round() / 100.0, &more[which]);
            code!(span=> (#fixed #more))
        }))
    }

    /// An integer's value, or the length of a range or a slice.
    fn of_variable(&mut self, var: Var) -> Option<TokenStream> {
        let (span, info) = (self.span, &self.vars[var]);
        self.steps += 1;
        match self.definitions.get(&var).copied() {
            _ if self.steps > MOST_STEPS => None,
            _ if let Some(middle) = self.indices.get(&var) => Some(middle.clone()),
            _ if matches!(info.ty.peeled(), Ty::Array(_)) && self.inside.contains(&var) => {
                Some(code!(span=> #ARRAY_LENGTH))
            }
            Some(stmt)
                if !info.mutable
                    && let Some(part) = self.matched(stmt, var) =>
            {
                self.of_variable(part)
            }
            Some(stmt)
                if !info.mutable
                    && info.ty.element().is_some()
                    && let Some(row) = self.row(stmt) =>
            {
                Some(row)
            }
            Some(stmt) if !info.mutable && matches!(stmt.op, Op::Plain(..)) => self.of_expression(&stmt.expression()?),
            _ if self.inside.contains(&var) => None,
            _ if self.vars.is_literal(var) => {
                self.vars.integer(var).map(|value| value as f64).map(|value| code!(span=> #value))
            }
            _ if info.ty.element().is_some() => Some(code!(span=> __ad::amount(#var.len()))),
            _ if matches!(info.ty.peeled(), Ty::Int | Ty::Unknown) => Some(code!(span=> __ad::amount(&#var))),
            _ => None,
        }
    }

    /// The part of a tuple that a pattern gives to `var`.
    fn matched(&self, stmt: &Stmt, var: Var) -> Option<Var> {
        let (Op::Verbatim(_), [whole]) = (&stmt.op, &stmt.args[..]) else { return None };
        let parts =
            parts_of(&self.definitions.get(whole)?.expression()?).filter(|parts| parts.len() == stmt.outs.len())?;
        Some(parts[stmt.outs.iter().position(|&out| out == var)?].1)
    }

    /// The typical length of the shared row that an iterator hands out, such as a list of neighbours.
    fn row(&mut self, stmt: &Stmt) -> Option<TokenStream> {
        let (span, Op::Plain(_, Effect::Pure, _), Expr::MethodCall(call)) = (self.span, &stmt.op, stmt.expression()?)
        else {
            return None;
        };
        let is_items = |items: &Var| !self.inside.contains(items) && self.vars[*items].ty == Ty::Other.borrowed(false);
        let is_shared = matches!(self.vars[stmt.outs[0]].ty, Ty::Ref { mutable: false, .. });
        let items = variable(&call.receiver).filter(is_items).filter(|_| is_shared && call.method == "get")?;
        let around = self.of_expression(call.args.first()?)?;
        Some(code!(span=> __ad::typical(#items.count(), #around, |at| __ad::amount(#items.get(at).len()))))
    }

    /// The typical value of an integer in an array from outside the task, or the length of a row in one.
    fn element(&mut self, index: &syn::ExprIndex) -> Option<TokenStream> {
        let (span, array) = (self.span, variable(&index.expr).filter(|array| !self.inside.contains(array))?);
        let measure = match self.vars[array].ty.element()? {
            Ty::Int => code!(span=> &#array[at]),
            row => row.element().map(|_| code!(span=> #array[at].len()))?,
        };
        let around = self.of_expression(&index.index)?;
        Some(code!(span=> __ad::typical(#array.len(), #around, |at| __ad::amount(#measure))))
    }

    /// The length of something with elements. Nothing else may be asked for one.
    fn length(&mut self, expr: &Expr) -> Option<TokenStream> {
        match expr {
            Expr::Reference(syn::ExprReference { expr, .. }) | Expr::Paren(syn::ExprParen { expr, .. }) => {
                self.length(expr)
            }
            Expr::Index(index) if let Expr::Range(range) = &*index.index => {
                let (span, end) =
                    (self.span, range.end.as_deref().map_or_else(|| None, |end| Some(self.of_expression(end))));
                let end = end.unwrap_or_else(|| self.length(&index.expr))?;
                let start =
                    range.start.as_deref().map_or(Some(code!(span=> 0.0)), |start| self.of_expression(start))?;
                Some(code!(span=> (#end - #start)))
            }
            Expr::Index(index) => self.element(index),
            Expr::Path(_) if variable(expr).is_none() => Some(code!(self.span=> __ad::amount(#expr[..].len()))),
            _ => self.of_variable(variable(expr).filter(|&var| self.vars[var].ty.element().is_some())?),
        }
    }

    fn of_expression(&mut self, expr: &Expr) -> Option<TokenStream> {
        let span = self.span;
        match expr {
            _ if let Some(var) = variable(expr) => self.of_variable(var),
            Expr::Paren(syn::ExprParen { expr, .. }) => self.of_expression(expr),
            Expr::Cast(cast) if variable(&cast.expr).is_some_and(|var| self.vars[var].ty == Ty::Int) => {
                self.of_expression(&cast.expr)
            }
            Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(literal), .. }) => {
                let value = literal.base10_parse::<f64>().ok()?;
                Some(code!(span=> #value))
            }
            Expr::Path(_) | Expr::Field(_) if self.is_outside(expr) => Some(code!(span=> __ad::amount(&#expr))),
            Expr::Reference(_) => self.length(expr),
            Expr::Index(index) => self.element(index),
            Expr::Range(range) => {
                let (start, end) =
                    (self.of_expression(range.start.as_ref()?)?, self.of_expression(range.end.as_ref()?)?);
                Some(code!(span=> (#end - #start)))
            }
            Expr::Binary(binary)
                if matches!(binary.op, BinOp::Add(_) | BinOp::Sub(_) | BinOp::Mul(_) | BinOp::Div(_)) =>
            {
                let (left, op, right) =
                    (self.of_expression(&binary.left)?, binary.op, self.of_expression(&binary.right)?);
                Some(code!(span=> (#left #op #right)))
            }
            // The one iteration that a loop steps over.
            Expr::Call(call)
                if crate::generics::text(&call.func) == "usize::from"
                    && matches!(call.args.first(), Some(Expr::Binary(_))) =>
            {
                Some(code!(span=> 0.0))
            }
            Expr::Call(call) => match (runtime_function(call)?.as_str(), call.args.first()?) {
                ("likely" | "positive", size) => self.of_expression(size),
                ("items" | "items_mut", slice) => self.length(slice),
                ("exclusive", Expr::Call(copy)) if let Some(Expr::Reference(range)) = copy.args.first() => {
                    self.of_variable(variable(&range.expr).filter(|range| self.inside.contains(range))?)
                }
                ("exclusive" | "inclusive", range) => self.of_expression(range),
                _ => None,
            },
            Expr::MethodCall(call) => self.of_method(call),
            _ => None,
        }
    }

    fn of_method(&mut self, call: &syn::ExprMethodCall) -> Option<TokenStream> {
        let (span, receiver) = (self.span, variable(&call.receiver));
        let is_range = receiver.is_some_and(|var| matches!(self.vars[var].role, Role::Helper));
        match (call.method.to_string().as_str(), &Vec::from_iter(&call.args)[..]) {
            ("len", []) => self.length(&call.receiver),
            ("count", []) => self.of_variable(receiver.filter(|var| self.inside.contains(var))?),
            // Where a range starts matters little to the lengths that follow from its integers.
            ("get", [index]) if is_range => self.of_expression(index),
            ("get_many" | "get_many_mut", [start, end]) => {
                let (start, end) = (self.of_expression(start)?, self.of_expression(end)?);
                Some(code!(span=> (#end - #start)))
            }
            // Either side bounds it.
            ("min", [other]) => match (self.of_expression(&call.receiver), self.of_expression(other)) {
                (Some(own), Some(other)) => Some(code!(span=> f64::min(#own, #other))),
                (own, other) => own.or(other),
            },
            (name @ ("max" | "saturating_sub" | "div_ceil"), [other]) => {
                let (own, other, method) =
                    (self.of_expression(&call.receiver)?, self.of_expression(other)?, &call.method);
                Some(match name {
                    "saturating_sub" => code!(span=> (#own - #other)),
                    "div_ceil" => code!(span=> (#own / #other)),
                    _ => code!(span=> f64::#method(#own, #other)),
                })
            }
            _ => None,
        }
    }

    /// Whether it is a constant, or a field of a variable from outside the task.
    fn is_outside(&self, place: &Expr) -> bool {
        match place {
            Expr::Field(field) => self.is_outside(&field.base),
            Expr::Path(_) => variable(place).is_none_or(|var| !self.inside.contains(&var)),
            _ => false,
        }
    }
}
