//! Gives equal indices, addresses and floats one variable. Analyses can then compare variables, and an element that
//! is read twice has its adjoint added to once.

use std::collections::HashMap;

use quote::ToTokens;
use syn::{BinOp, Expr, Type};

use super::{changes_links, declares_items};
use crate::ir::{Effect, Op, Program, Region, Role, Shape, Step, Stmt, Term, Var, Vars, only_expression, variable};
use crate::ty::Ty;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Index(Shape, Vec<Var>),
    Address(Step, Vec<Var>),
    Integer(String),
    /// With the number of the loop's body or the task that it is in. Between those, a float might have to be saved.
    Float(usize, Float),
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Float {
    Value(String),
    Math(&'static str, Vec<Var>),
    /// The twin at an address, and the value that was read from there.
    Load(Var, Var),
    Combine(Vec<Term>, Vec<Var>),
}

struct Merger<'p> {
    vars: &'p Vars,
    /// Whether a name means the same throughout the function.
    trusts_names: bool,
    known: HashMap<Key, Vec<Var>>,
    /// The keys of `known` that a change to a cell can outdate.
    links: Vec<Key>,
    replaced: HashMap<Var, Var>,
    frames: usize,
}

pub(super) fn merge_common(program: &mut Program) {
    let (vars, trusts_names, (known, links, replaced)) =
        (&program.vars, !declares_items(&program.body), Default::default());
    Merger { vars, trusts_names, known, links, replaced, frames: 0 }.region(&mut program.body, 0);
}

/// The code of a statement, if the same code is sure to give the same again.
pub(crate) fn repeatable_text(vars: &Vars, stmt: &Stmt) -> Option<String> {
    let (Op::Plain(_, Effect::Pure | Effect::Derived, _), &[out]) = (&stmt.op, &stmt.outs[..]) else { return None };
    let has_variable = stmt.args.is_empty() || !stmt.args.iter().all(|&arg| vars.is_literal(arg));
    let expr = stmt.expression().filter(|expr| has_variable && has_own_type(vars, expr))?;
    (!vars[out].mutable && vars[out].annotation.is_none()).then(|| expr.to_token_stream().to_string())
}

/// Whether its type is the same wherever it stands. That of `1 << k` or `if c { 1 } else { 0 }` depends on its use.
fn has_own_type(vars: &Vars, expr: &Expr) -> bool {
    let of = |part: &Expr| has_own_type(vars, part);
    match expr {
        _ if let Some(var) = variable(expr) => !vars.is_literal(var),
        Expr::Lit(_) => false,
        Expr::Cast(cast) => !matches!(*cast.ty, Type::Infer(_)),
        Expr::Paren(syn::ExprParen { expr, .. })
        | Expr::Unary(syn::ExprUnary { expr, .. })
        | Expr::Index(syn::ExprIndex { expr, .. })
        | Expr::Field(syn::ExprField { base: expr, .. })
        | Expr::Binary(syn::ExprBinary { left: expr, op: BinOp::Shl(_) | BinOp::Shr(_), .. }) => of(expr),
        Expr::Binary(binary) => of(&binary.left) || of(&binary.right),
        Expr::If(syn::ExprIf { then_branch, else_branch: Some((_, otherwise)), .. }) => {
            only_expression(then_branch).is_some_and(of) || of(otherwise)
        }
        Expr::Block(block) => only_expression(&block.block).is_some_and(of),
        Expr::Match(choice) => choice.arms.iter().any(|arm| of(&arm.body)),
        Expr::Array(array) => array.elems.iter().any(of),
        Expr::Tuple(tuple) => tuple.elems.iter().all(of),
        _ => true,
    }
}

impl Merger<'_> {
    /// `read` is the float that the statement before has read from memory that cannot change.
    fn key(&self, stmt: &Stmt, frame: usize, read: Option<Var>) -> Option<Key> {
        let (vars, args) = (self.vars, stmt.args.clone());
        let is_settled = |var: &Var| !vars[*var].mutable;
        let out =
            stmt.outs.first().filter(|_| stmt.outs.iter().chain(&stmt.args).all(is_settled)).map(|&out| &vars[out])?;
        // Two literals alone may be inferred to have different types in different places.
        let is_typed = args.iter().any(|&arg| !vars.is_literal(arg))
            && stmt.outs.iter().all(|&out| vars[out].annotation.is_none());
        let is_float = is_typed && out.ty == Ty::Float && !out.is_change;
        let text = || repeatable_text(vars, stmt).filter(|_| self.trusts_names);
        Some(match &stmt.op {
            &Op::Address(step) => Key::Address(step, args),
            &Op::Plain(_, _, shape @ (Shape::Sum | Shape::Difference))
                if is_typed && args.len() == 2 && out.ty.is_number() =>
            {
                Key::Index(shape, args)
            }
            Op::Plain(_, _, Shape::Other | Shape::Element | Shape::Cast) if is_typed && out.ty == Ty::Int => {
                Key::Integer(text()?)
            }
            Op::Plain(..) if is_float && matches!(out.role, Role::Value) => Key::Float(frame, Float::Value(text()?)),
            &Op::Math(rule) if is_float => Key::Float(frame, Float::Math(rule, args)),
            Op::Load if is_float => Key::Float(frame, Float::Load(args[0], read?)),
            Op::Combine(terms) if is_float => Key::Float(frame, Float::Combine(terms.clone(), args)),
            _ => return None,
        })
    }

    fn current(&self, var: Var) -> Var {
        self.replaced.get(&var).copied().unwrap_or(var)
    }

    fn region(&mut self, region: &mut Region, frame: usize) {
        let (mut added, mut read) = (Vec::new(), None);
        region.stmts.retain_mut(|stmt| {
            stmt.args.iter_mut().for_each(|arg| *arg = self.current(*arg));
            if !self.links.is_empty() && changes_links(self.vars, stmt) {
                self.links.drain(..).for_each(|key| _ = self.known.remove(&key));
            }
            for inner in &mut stmt.regions {
                self.frames += 1;
                self.region(inner, if matches!(stmt.op, Op::If | Op::Block(None)) { frame } else { self.frames });
            }
            let key = self.key(stmt, frame, read.take().map(|read| self.current(read)));
            // The front end reads a float's twin just after the float.
            read = stmt.outs.first().copied().filter(|_| matches!(stmt.op, Op::Plain(_, Effect::Pure, _)));
            if let Some(earlier) = key.as_ref().and_then(|key| self.known.get(key)) {
                let pairs =
                    Vec::from_iter(stmt.outs.iter().zip(earlier).map(|(&out, &earlier)| (out, self.current(earlier))));
                self.replaced.extend(pairs);
                return false;
            }
            // The slope of `exp` is its value, so the adjoint need save only one of them.
            if let (Op::Math("exp"), &[value, slope]) = (&stmt.op, &stmt.outs[..])
                && !self.vars[value].mutable
            {
                self.replaced.insert(slope, value);
            }
            let Some(key) = key else { return true };
            if matches!(key, Key::Address(step, _) if step.follows_links()) {
                self.links.push(key.clone());
            }
            self.known.insert(key.clone(), stmt.outs.clone());
            added.push(key);
            true
        });
        region.results.iter_mut().for_each(|result| *result = self.current(*result));
        added.iter().for_each(|key| _ = self.known.remove(key));
    }
}
