//! Gives equal indices and equal addresses one variable, so that analyses can compare variables.

use std::collections::HashMap;

use quote::ToTokens;
use syn::Expr;

use super::changes_links;
use crate::ir::{Effect, Op, Program, Region, Role, Shape, Step, Stmt, Var, Vars};
use crate::ty::Ty;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Index(Shape, Vec<Var>),
    Integer(String),
    Address(Step, Vec<Var>),
}

struct Merger<'p> {
    vars: &'p Vars,
    known: HashMap<Key, Var>,
    /// The keys of `known` that a change to a cell can outdate.
    links: Vec<Key>,
    replaced: HashMap<Var, Var>,
}

pub(super) fn merge_common(program: &mut Program) {
    Merger { vars: &program.vars, known: HashMap::new(), links: Vec::new(), replaced: HashMap::new() }
        .region(&mut program.body);
}

/// The code of a statement that makes an integer or a range, if the same code is sure to make the same again.
pub(crate) fn discrete_text(vars: &Vars, stmt: &Stmt) -> Option<String> {
    let (Op::Plain(_, Effect::Pure, _), &[out]) = (&stmt.op, &stmt.outs[..]) else { return None };
    let info = &vars[out];
    let is_discrete = info.ty == Ty::Int || matches!(info.role, Role::Helper);
    // Literals alone may have another type in each place, and so may one that is shifted.
    let has_type = stmt.args.is_empty() || !stmt.args.iter().all(|&arg| vars.is_literal(arg));
    let text = stmt.expression().filter(|expr| !matches!(expr, Expr::Lit(_)))?.to_token_stream().to_string();
    let is_shift = text.contains("<<") || text.contains(">>");
    (is_discrete && has_type && !is_shift && !info.mutable && info.annotation.is_none()).then_some(text)
}

impl Merger<'_> {
    fn key(&self, stmt: &Stmt) -> Option<Key> {
        let is_steady = |var: &Var| !self.vars[*var].mutable;
        let key = match stmt.op {
            Op::Address(step) => Key::Address(step, stmt.args.clone()),
            // Two literals alone may be inferred to have different types in different places.
            Op::Plain(_, _, shape @ (Shape::Sum | Shape::Difference))
                if stmt.args.len() == 2
                    && stmt.args.iter().any(|&arg| !self.vars.is_literal(arg))
                    && stmt
                        .outs
                        .iter()
                        .all(|&out| self.vars[out].ty.is_number() && self.vars[out].annotation.is_none()) =>
            {
                Key::Index(shape, stmt.args.clone())
            }
            Op::Plain(_, _, Shape::Other | Shape::Element)
                if !stmt.args.is_empty() && stmt.outs.iter().all(|&out| self.vars[out].ty == Ty::Int) =>
            {
                Key::Integer(discrete_text(self.vars, stmt)?)
            }
            _ => return None,
        };
        (stmt.outs.len() == 1 && stmt.outs.iter().chain(&stmt.args).all(is_steady)).then_some(key)
    }

    fn region(&mut self, region: &mut Region) {
        let mut added = Vec::new();
        region.stmts.retain_mut(|stmt| {
            stmt.args.iter_mut().for_each(|arg| *arg = self.replaced.get(arg).copied().unwrap_or(*arg));
            if !self.links.is_empty() && changes_links(self.vars, stmt) {
                self.links.drain(..).for_each(|key| _ = self.known.remove(&key));
            }
            stmt.regions.iter_mut().for_each(|inner| self.region(inner));
            // The slope of `exp` is its value, so the adjoint need save only one of them.
            if let (Op::Math("exp"), &[value, slope]) = (&stmt.op, &stmt.outs[..])
                && !self.vars[value].mutable
            {
                self.replaced.insert(slope, value);
            }
            let Some(key) = self.key(stmt) else { return true };
            if let Some(&earlier) = self.known.get(&key) {
                self.replaced.insert(stmt.outs[0], earlier);
                return false;
            }
            if matches!(key, Key::Address(step, _) if step.follows_links()) {
                self.links.push(key.clone());
            }
            self.known.insert(key.clone(), stmt.outs[0]);
            added.push(key);
            true
        });
        region.results.iter_mut().for_each(|result| *result = self.replaced.get(result).copied().unwrap_or(*result));
        added.iter().for_each(|key| _ = self.known.remove(key));
    }
}
