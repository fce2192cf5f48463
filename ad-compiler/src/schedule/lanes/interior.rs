//! Reads under a branch, such as `x[i - 1]` where the flow comes from the left. A vector must read all of
//! its lanes, whichever way each goes. So the lanes run only the *interior* of the loop, where every such
//! index is in bounds, and the loop's other version runs the few iterations at either end. A last
//! chunk that is shorter than the rest is left to it too.

use std::collections::BTreeSet;

use proc_macro2::{Span, TokenStream};
use syn::{BinOp, Expr};

use super::super::Strides;
use super::super::slice::arithmetic_of;
use crate::ir::{Effect, Op, Region, Shape, Step, Stmt, Var, Vars, code, variable};
use crate::ty::Ty;

/// An array and an index.
pub(crate) type Reach = BTreeSet<(Var, Var)>;

/// Takes the indices and addresses that move with the loop out of its branches. Returns what they reach.
pub(super) fn speculate(vars: &Vars, body: &mut Region) -> Reach {
    let (strides, inside) = (Strides::within_task(vars, body), body.defined());
    let mut speculation = Speculation { vars, strides, inside, reach: Reach::new() };
    let mut stmts = Vec::new();
    for mut stmt in body.stmts.clone() {
        speculation.lift(&mut stmt, &mut stmts);
        stmts.push(stmt);
    }
    if !speculation.reach.is_empty() {
        body.stmts = stmts;
    }
    speculation.reach
}

struct Speculation<'v> {
    vars: &'v Vars,
    strides: Strides,
    inside: BTreeSet<Var>,
    reach: Reach,
}

impl Speculation<'_> {
    fn lift(&mut self, branching: &mut Stmt, top: &mut Vec<Stmt>) {
        for branch in branching.regions.iter_mut().filter(|_| matches!(branching.op, Op::If)) {
            for mut stmt in std::mem::take(&mut branch.stmts) {
                self.lift(&mut stmt, top);
                let is_ready =
                    |var: &Var| !self.inside.contains(var) || arithmetic_at(top, *var, &self.inside, &self.strides);
                if let Some(total) = self.total(&stmt).filter(|stmt| stmt.args.iter().all(is_ready)) {
                    top.push(total);
                    continue;
                }
                let element = self.element(&stmt).filter(|(_, key)| is_ready(key));
                self.reach.extend(element);
                if element.is_some() && matches!(stmt.op, Op::Address(_)) {
                    top.push(stmt)
                } else {
                    branch.stmts.push(stmt)
                }
            }
        }
    }

    /// The same integer, in a way that cannot panic where the branch is not taken.
    fn total(&self, stmt: &Stmt) -> Option<Stmt> {
        let (&Op::Plain(_, Effect::Pure | Effect::Derived, shape), &[out], span) =
            (&stmt.op, &stmt.outs[..], stmt.span)
        else {
            return None;
        };
        let is_integer = |var: &Var| self.vars[*var].ty == Ty::Int;
        self.strides.of(out).filter(|_| is_integer(&out))?;
        match stmt.expression()? {
            _ if shape == Shape::Nth => Some(stmt.clone()),
            Expr::Binary(binary) if matches!(binary.op, BinOp::Add(_) | BinOp::Sub(_) | BinOp::Mul(_)) => {
                let [a, b] = [&binary.left, &binary.right].map(|side| variable(side).filter(is_integer));
                let (a, op, b) = (a?, binary.op, b?);
                let wrapping = code!(span=> __ad::wrapping(#a, #b, |a, b| a #op b));
                Some(Stmt::plain(span, [out], Effect::Pure, wrapping).shaped(shape))
            }
            _ => None,
        }
    }

    fn element(&self, stmt: &Stmt) -> Option<(Var, Var)> {
        let (array, key) = match stmt.op {
            Op::Address(Step::Index) => (stmt.args[0], stmt.args[1]),
            Op::Plain(..) if stmt.args.iter().any(|&arg| self.vars[arg].ty.element() == Some(&Ty::Float)) => {
                let access = stmt.access().filter(|access| access.is_element)?;
                (access.root, access.key?)
            }
            _ => return None,
        };
        let is_steady = !self.inside.contains(&array) && self.vars[key].ty == Ty::Int;
        (is_steady && self.strides.of(key) == Some(1)).then_some((array, key))
    }
}

/// Whether `top` works the integer out by arithmetic on the loop's index, unless it is that index.
fn arithmetic_at(top: &[Stmt], var: Var, inside: &BTreeSet<Var>, strides: &Strides) -> bool {
    let is_defined = top.iter().any(|stmt| stmt.outs.contains(&var));
    inside.contains(&var) && (is_defined && arithmetic_of(top, var).is_some() || strides.is_index(var))
}

/// An index that moves by one, and the code for what it must stay below.
pub(super) type Limit = (Var, TokenStream);

pub(super) fn limits_of(vars: &Vars, reach: &Reach, span: Span) -> Vec<Limit> {
    let len = |array: Var| {
        if vars.is_twin(array) { code!(span=> __ad::cell_count(#array)) } else { code!(span=> #array.len()) }
    };
    reach.iter().map(|&(array, key)| (key, len(array))).collect()
}

/// Takes every chunk of a slice to be whole, so that LLVM sees its length. Returns the limits under which it is.
pub(super) fn whole_chunks(vars: &Vars, body: &mut Region) -> Vec<Limit> {
    let (strides, mut limits) = (Strides::within_task(vars, body), Vec::new());
    for position in 0..body.stmts.len() {
        let (before, [end, ..]) = body.stmts.split_at_mut(position) else { continue };
        if let (Op::Plain(_, _, Shape::ChunkEnd), &[start, size, total], span) = (&end.op, &end.args[..], end.span)
            && let Some(&[number, _]) = before.iter().find(|stmt| stmt.outs == [start]).map(|product| &product.args[..])
            && [number, size, total].map(|var| strides.of(var)) == [Some(1), Some(0), Some(0)]
            && !before.iter().any(|stmt| stmt.outs.contains(&size) || stmt.outs.contains(&total))
            && arithmetic_of(before, number).is_some()
        {
            *end = Stmt::plain(span, end.outs.clone(), Effect::Pure, code!(span=> #start + #size));
            limits.push((number, code!(span=> #total / #size)));
        }
    }
    limits
}

/// The statements that narrow `range`, which is not empty, to the interior.
pub(super) fn narrow(body: &Region, limits: Vec<Limit>, [start, range]: [Var; 2], span: Span) -> Vec<Stmt> {
    let needed: BTreeSet<_> = limits.iter().filter_map(|&(key, _)| arithmetic_of(&body.stmts, key)).flatten().collect();
    let mut stmts = vec![Stmt::plain(span, [body.params[0]], Effect::Derived, code!(span=> #start))];
    stmts.extend(needed.into_iter().map(|at| body.stmts[at].clone()));
    stmts.extend(limits.into_iter().map(|(key, len)| {
        Stmt::plain(span, [], Effect::Writes, code!(span=> #range.keep_within(#start, #key, #len))).shaped(Shape::Write)
    }));
    stmts
}
