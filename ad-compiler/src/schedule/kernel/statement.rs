//! Translating the statements of a loop over lanes into a kernel's operations.

use std::collections::HashMap;

use proc_macro2::{Span, TokenStream};
use quote::quote;

use super::super::lanes::Reach;
use super::super::{Blocked, Strides};
use super::graph::{Array, Graph, Id, Node, Source, Sum, group};
use super::memory::Use;
use crate::ir::{Op, Role, Step, Stmt, Term, Var, Vars, terms};
use crate::ty::Ty;

/// What the elements of the runtime's `Items` are.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Items {
    Lent,
    Moved,
    Unset,
}

/// What a statement comes to in a kernel.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Work {
    /// Nothing: it only says where floats are.
    None,
    /// About so many instructions.
    Arithmetic(usize),
}

#[derive(Clone, Copy)]
pub(super) enum Value {
    Float(Float),
    /// A reference to an element, or the address of a cell.
    Place(Array),
    /// An integer that is known for the first lane.
    Index,
    /// A mask.
    Truth(Id),
    /// A variable that has been declared.
    Unset,
}

#[derive(Clone, Copy)]
pub(super) struct Float {
    pub(super) id: Id,
    /// The factors, if it is a product, and whether it is a link of the chain rule in which either may be zero
    /// or infinite.
    pub(super) product: Option<(Id, Id, bool)>,
}

impl From<Id> for Float {
    fn from(id: Id) -> Self {
        Self { id, product: None }
    }
}

/// What is known of the loop.
#[derive(Clone, Copy)]
pub(crate) struct Setting<'t> {
    pub(crate) is_tangent: bool,
    pub(crate) items: &'t HashMap<Var, Items>,
    pub(crate) strides: &'t Strides,
    /// The elements that every lane has, even if only some read them.
    pub(crate) reach: &'t Reach,
    /// Whether a variable comes from outside the lanes.
    pub(crate) is_outer: &'t dyn Fn(Var) -> bool,
    /// In a trial, the statements of earlier segments. Any float of theirs may then be had from a buffer.
    pub(crate) earlier: Option<&'t HashMap<Var, Stmt>>,
}

pub(crate) struct Translator<'t> {
    pub(super) vars: &'t Vars,
    pub(super) setting: Setting<'t>,
    pub(super) lane: Var,
    pub(super) values: HashMap<Var, Value>,
    /// What each branch keeps for its reverse.
    pub(super) kept: HashMap<Var, Vec<Value>>,
    /// The lanes that take the current branch.
    pub(super) mask: Option<Id>,
    pub(super) graph: Graph,
    uniforms: HashMap<Var, Id>,
    pub(super) uses: Vec<Use>,
    sums: HashMap<Var, Id>,
    /// The statements that find the first lane's indices.
    pub(super) indices: Vec<Stmt>,
    pub(super) work: usize,
    pub(super) span: Span,
}

impl<'t> Translator<'t> {
    pub(crate) fn new(vars: &'t Vars, &Blocked { span, index, lane, .. }: &Blocked, setting: Setting<'t>) -> Self {
        let values = HashMap::from([(index, Value::Index), (lane, Value::Index)]);
        let (kept, mask, graph, uniforms, uses, sums, indices, work) = Default::default();
        Self { vars, setting, lane, values, kept, mask, graph, uniforms, uses, sums, indices, work, span }
    }

    /// The operations, and what must run before them. A sum must not be read while it is added to.
    pub(super) fn finish(mut self, may_overlap: &dyn Fn(Var, Var) -> bool) -> Option<(Graph, Vec<Stmt>)> {
        self.commit(may_overlap)?;
        self.sums.keys().all(|sum| !self.uniforms.contains_key(sum)).then_some((self.graph, self.indices))
    }

    /// Translates a statement, unless a kernel cannot do it.
    pub(crate) fn statement(&mut self, stmt: &Stmt) -> Option<Work> {
        let (before, mut is_arithmetic) = (self.work, stmt.outs.is_empty());
        self.span = stmt.span;
        if self.operation(stmt).is_none() {
            // In a trial, whatever it gives is had from a buffer.
            let mut given = stmt.outs.clone();
            stmt.walk(&mut |stmt| given.extend(stmt.target()));
            given.iter().for_each(|var| _ = self.values.remove(var));
            return None;
        }
        is_arithmetic |=
            stmt.outs.iter().any(|out| matches!(self.values.get(out), Some(Value::Float(_) | Value::Truth(_))));
        Some(if is_arithmetic { Work::Arithmetic(self.work - before) } else { Work::None })
    }

    pub(super) fn operation(&mut self, stmt: &Stmt) -> Option<()> {
        let is_empty = |&var: &Var| self.vars.is_twin(var) && self.vars[var].ty == Ty::Float;
        if !self.setting.is_tangent && stmt.outs.iter().chain(&stmt.args).any(is_empty) {
            return None;
        }
        let value = match (&stmt.op, &stmt.args[..]) {
            (Op::Plain(..), _) => return self.plain(stmt),
            (&Op::Math(rule), _) => return self.math(rule, stmt),
            (Op::If, _) => return self.branches(stmt),
            (Op::Declare, _) => Value::Unset,
            (Op::Get, &[column, key])
                if let [out] = stmt.outs[..]
                    && self.vars[out].ty == Ty::Bool =>
            {
                let column = self.array(Source::Column, column, key)?;
                self.load_truth(column)
            }
            (Op::Put, &[column, key, value]) if self.vars[value].ty == Ty::Bool => {
                let (column, value) = (self.array(Source::Column, column, key)?, self.truth(value)?);
                self.store_truth(column, value);
                return Some(());
            }
            (Op::Copy, &[source]) => self.value(source)?,
            (Op::Address(Step::Index), &[cells, key]) => Value::Place(self.array(Source::Cells, cells, key)?),
            (Op::Zero | Op::ZeroAdjoint, _) if self.vars.is_derivative(stmt.outs[0]) => self.zero(),
            (Op::Combine(all), args) => Value::Float(self.combination(all, args)?),
            (Op::Get, &[column, key])
                if let [out] = stmt.outs[..]
                    && self.is_float_value(out) =>
            {
                let column = self.array(Source::Column, column, key)?;
                Value::Float(self.load(column).into())
            }
            (Op::Put, &[column, key, value]) if !self.vars.is_twin(value) && self.vars[value].ty == Ty::Float => {
                let (column, value) = (self.array(Source::Column, column, key)?, self.float(value)?);
                self.store(column, value.id);
                return Some(());
            }
            (Op::Load | Op::Peek | Op::Take, &[address]) if self.vars.is_derivative(stmt.outs[0]) => {
                let cells = self.cells(address)?;
                let value = self.load(cells);
                if matches!(stmt.op, Op::Take) {
                    let zero = self.line(quote!(__ad::algebraic::Algebraic::constant(#value, 0.0)), &[value]);
                    self.store(cells, zero);
                }
                Value::Float(value.into())
            }
            (Op::Store, &[address, twin]) if self.vars.is_derivative(twin) => {
                let (cells, value) = (self.cells(address)?, self.float(twin)?);
                self.store(cells, value.id);
                return Some(());
            }
            (Op::Assign, &[target, source]) if !(self.setting.is_outer)(target) => {
                let value = self.value(source).filter(|value| matches!(value, Value::Float(_) | Value::Truth(_)))?;
                return self.assign(target, value);
            }
            (Op::Accumulate | Op::AddTo, &[target, term]) if self.vars.is_derivative(term) => {
                return self.accumulate(&stmt.op, target, term);
            }
            _ => return None,
        };
        self.values.insert(stmt.outs[0], value);
        Some(())
    }

    fn accumulate(&mut self, op: &Op, target: Var, term: Var) -> Option<()> {
        let added = self.float(term)?;
        if (self.setting.is_outer)(target) {
            self.add_to_sum(target, Some(term), matches!(op, Op::AddTo), added);
        } else if matches!(op, Op::Accumulate) {
            let before = self.float(target)?;
            let sum = self.plus(before.id, added);
            self.assign(target, Value::Float(sum.into()))?;
        } else {
            let cells = self.cells(target)?;
            self.add(cells, added);
        }
        Some(())
    }

    pub(super) fn add_to_sum(&mut self, target: Var, derivative: Option<Var>, is_cell: bool, term: Float) {
        let new = |latest| Node::Sum(Sum { target, derivative, is_cell, latest });
        let id = *self.sums.entry(target).or_insert_with(|| self.graph.add(new, &[]));
        let Node::Sum(Sum { latest, .. }) = self.graph[id] else { return };
        let total = self.plus(latest, term);
        let total = self.masked(total, latest);
        if let Node::Sum(sum) = &mut self.graph[id] {
            sum.latest = total;
        }
    }

    pub(super) fn plus(&mut self, sum: Id, Float { id, product }: Float) -> Id {
        let at = group();
        let tokens = match product {
            Some((a, b, true)) => quote!(#at.chain_add(#a, #b, #sum)),
            Some((a, b, false)) => quote!(__ad::algebraic::Algebraic::quick_mul_add(#a, #b, #sum)),
            None => quote!(#sum + #id),
        };
        self.line(tokens, &[sum, id])
    }

    pub(super) fn negated(&mut self, Float { id, product }: Float) -> Float {
        let id = self.line(quote!(-#id), &[id]);
        Float { id, product: product.map(|(a, b, is_guarded)| (self.line(quote!(-#a), &[a]), b, is_guarded)) }
    }

    fn combination(&mut self, all: &[Term], args: &[Var]) -> Option<Float> {
        let mut sum = None;
        for (term, own) in terms(all, args) {
            let derivative = self.float(own[0])?;
            let id = derivative.id;
            let term = match term {
                Term::Plus => derivative,
                Term::Minus => self.negated(derivative),
                Term::Scaled => {
                    let (factor, is_guarded) = (self.float(own[1])?.id, !self.vars.is_ordinary_literal(own[1]));
                    let at = group();
                    let tokens = if is_guarded { quote!(#at.chain(#id, #factor)) } else { quote!(#id * #factor) };
                    let product = self.line(tokens, &[id, factor]);
                    if is_guarded {
                        self.graph.note_link(product);
                    }
                    Float { id: product, product: Some((id, factor, is_guarded)) }
                }
            };
            sum = Some(sum.map_or(term, |sum: Float| self.plus(sum.id, term).into()));
        }
        sum
    }

    pub(super) fn is_float_value(&self, var: Var) -> bool {
        matches!(self.vars[var].role, Role::Value) && self.vars[var].ty == Ty::Float
    }

    pub(super) fn line(&mut self, tokens: TokenStream, operands: &[Id]) -> Id {
        self.work += 1;
        self.graph.add(|_| Node::Line(tokens), operands)
    }

    pub(super) fn nothing(&mut self) -> Id {
        let at = group();
        self.graph.add(|_| Node::Line(quote!(#at.zero)), &[])
    }

    pub(super) fn zero(&mut self) -> Value {
        Value::Float(self.nothing().into())
    }

    pub(super) fn uniform(&mut self, tokens: TokenStream) -> Id {
        self.graph.add(|_| Node::Uniform(tokens), &[])
    }

    pub(super) fn value(&mut self, var: Var) -> Option<Value> {
        if let Some(&value) = self.values.get(&var) {
            return Some(value);
        }
        let info = &self.vars[var];
        if !(self.setting.is_outer)(var) {
            let definition = self.setting.earlier?.get(&var);
            return match info.ty {
                Ty::Float => Some(self.zero()),
                Ty::Bool => Some(Value::Truth(self.logic(TokenStream::new(), &[]))),
                Ty::Int => self.setting.strides.of(var).map(|_| Value::Index),
                _ => self.operation(definition?).and_then(|()| self.values.get(&var).copied()),
            };
        }
        let tokens = match (&info.role, &info.ty) {
            // Each use of a literal may have another type.
            (Role::Literal(_), Ty::Float) => return Some(Value::Float(self.uniform(quote!(#var)).into())),
            (Role::Value | Role::Literal(_), Ty::Bool) => return Some(self.uniform_truth(var)),
            (Role::Value, Ty::Float) => quote!(#var),
            (Role::Value, Ty::Ref { to, .. }) if **to == Ty::Float => quote!(*#var),
            (Role::Twin | Role::Adjoint, Ty::Float) => quote!(__ad::bare(#var)),
            _ => return None,
        };
        let id = *self.uniforms.entry(var).or_insert_with(|| self.graph.add(|_| Node::Uniform(tokens), &[]));
        Some(Value::Float(id.into()))
    }

    /// The float that a variable is or refers to.
    pub(super) fn float(&mut self, var: Var) -> Option<Float> {
        match self.value(var)? {
            Value::Float(float) => Some(float),
            Value::Place(array) if array.source != Source::Cells => Some(self.load(array).into()),
            _ => None,
        }
    }

    fn cells(&mut self, address: Var) -> Option<Array> {
        if let Value::Place(cells @ Array { source: Source::Cells, .. }) = self.value(address)? {
            Some(cells)
        } else {
            None
        }
    }

    /// The elements of `whole` at `key`, if those are consecutive.
    pub(super) fn array(&mut self, source: Source, whole: Var, key: Var) -> Option<Array> {
        let moves_by_one = key == self.lane || self.setting.strides.of(key) == Some(1);
        let is_known = (self.setting.is_outer)(whole) && moves_by_one && matches!(self.value(key)?, Value::Index);
        let is_checked = matches!(source, Source::Values | Source::Cells);
        let exists = self.mask.is_none() || !is_checked || self.setting.reach.contains(&(whole, key));
        (is_known && exists).then_some(Array { source, whole, key, is_written: false, span: self.span })
    }
}
