//! Sees through small arrays and structs that never change: a number that is read from one is the number
//! that was put in. Arithmetic on points and vectors then looks as if it were written on their coordinates.

use std::collections::HashMap;

use quote::ToTokens;
use syn::{Expr, UnOp};

use crate::generics::mentions;
use crate::ir::{Aggregate, Effect, Op, Program, Region, Role, Step, Stmt, Var, Vars, variable};
use crate::schedule::runtime_path;
use crate::ty::Ty;

pub(super) fn see_through_aggregates(program: &mut Program) {
    let mut values =
        Values { vars: &mut program.vars, parts: HashMap::new(), referents: HashMap::new(), replaced: HashMap::new() };
    values.region(&mut program.body);
    let vars = &mut program.vars;
    program.body.each_region(&mut |region| {
        let slots = region.stmts.iter().filter(|stmt| matches!(stmt.op, Op::Slot)).map(|stmt| stmt.outs[0]);
        for slot in Vec::from_iter(slots).into_iter().take(MOST_SLOTS) {
            empty_slot(vars, region, slot);
        }
    });
}

/// Each takes a pass over its region.
const MOST_SLOTS: usize = 64;

struct Values<'v> {
    vars: &'v mut Vars,
    /// The variable in each field of an aggregate, or of what a reference leads to.
    parts: HashMap<Var, Vec<(String, Var)>>,
    /// What each reference to an integer, or each item of a loop over an aggregate, leads to.
    referents: HashMap<Var, Var>,
    replaced: HashMap<Var, Var>,
}

/// The fields of an array, a tuple or a struct that is put together from variables.
pub(crate) fn parts_of(expr: &Expr) -> Option<Vec<(String, Var)>> {
    match expr {
        Expr::Array(syn::ExprArray { elems, .. }) | Expr::Tuple(syn::ExprTuple { elems, .. }) => {
            elems.iter().enumerate().map(|(position, part)| Some((position.to_string(), variable(part)?))).collect()
        }
        Expr::Struct(literal) if literal.rest.is_none() => {
            let named =
                |field: &syn::FieldValue| Some((field.member.to_token_stream().to_string(), variable(&field.expr)?));
            literal.fields.iter().map(named).collect()
        }
        _ => None,
    }
}

/// The variable in `items(&array[..])`.
pub(crate) fn lent_array(call: &syn::ExprCall) -> Option<Var> {
    let (Some(Expr::Reference(borrow)), "items") = (call.args.first(), &*runtime_path(&call.func)?) else {
        return None;
    };
    if let Expr::Index(all) = &*borrow.expr { variable(&all.expr) } else { None }
}

impl Values<'_> {
    fn region(&mut self, region: &mut Region) {
        for stmt in &mut region.stmts {
            // What is borrowed keeps its own variable, whose scope may matter.
            if !stmt.outs.iter().any(|&out| self.vars[out].ty.has_refs()) && !self.needs_place_for_literal(stmt) {
                stmt.args.iter_mut().for_each(|arg| *arg = self.replaced.get(arg).copied().unwrap_or(*arg));
            }
            stmt.regions.iter_mut().for_each(|inner| self.region(inner));
            if let (Op::Plain(..), &[out]) = (&stmt.op, &stmt.outs[..])
                && !stmt.args.iter().chain([&out]).any(|&var| self.vars[var].mutable)
                && (self.vars[out].ty != Ty::Float || stmt.args.iter().any(|arg| self.parts.contains_key(arg)))
                && let Some(expr) = stmt.expression()
            {
                self.note(out, &expr, matches!(stmt.op, Op::Plain(_, Effect::Pure | Effect::Reads, _)));
            }
        }
    }

    /// Whether it takes a raw address, and uses a variable that stands for a literal, which has none.
    fn needs_place_for_literal(&self, stmt: &Stmt) -> bool {
        let (Op::Plain(template, ..) | Op::Verbatim(template)) = &stmt.op else { return false };
        stmt.args.iter().any(|arg| self.replaced.get(arg).is_some_and(|&value| self.vars.is_literal(value))) && {
            let tokens = template.fill(&stmt.args, &mut |var, _| var.to_token_stream());
            mentions(&tokens, "raw") || mentions(&tokens, "addr_of")
        }
    }

    fn note(&mut self, out: Var, expr: &Expr, only_reads: bool) {
        if let Expr::MethodCall(call) = expr
            && only_reads
            && call.method == "get"
            && let Some(item) = self.item(call)
        {
            self.referents.insert(out, item);
        }
        if let Expr::Reference(syn::ExprReference { mutability: None, expr, .. }) = expr
            && let Some(number) = variable(expr).filter(|&var| self.vars[var].ty == Ty::Int)
        {
            self.referents.insert(out, number);
        }
        let source = self.source(expr);
        if let Some(parts) = parts_of(expr).or_else(|| self.parts.get(&source?).cloned()) {
            self.parts.insert(out, parts);
        } else if let Some(source) =
            source.filter(|&source| only_reads && matches!(self.vars[source].role, Role::Value))
            && self.vars[out].ty.is_number()
            && self.vars[out].ty == self.vars[source].ty
        {
            self.replaced.insert(out, source);
        } else if let Some(literal) = source.and_then(|source| self.typed_literal(out, source)) {
            self.replaced.insert(out, literal);
        }
    }

    /// `2usize`, for a variable that is declared as a `usize` and given `2`, as the parameter of a closure may be.
    fn typed_literal(&mut self, out: Var, source: Var) -> Option<Var> {
        let value = usize::try_from(self.vars.integer(source)?).ok()?;
        (self.vars[out].annotation.as_ref()?.to_string() == "usize").then(|| self.vars.count(value))
    }

    fn item(&self, get: &syn::ExprMethodCall) -> Option<Var> {
        let items = variable(&get.receiver).filter(|&items| self.vars[items].ty == Ty::Other.borrowed(false))?;
        let position = usize::try_from(self.vars.integer(variable(get.args.first()?)?)?).ok()?;
        Some(self.parts.get(&items)?.get(position)?.1)
    }

    /// The variable that a place is a copy of.
    fn source(&self, place: &Expr) -> Option<Var> {
        let part = |whole: &Expr, name: String| {
            self.parts.get(&self.source(whole)?)?.iter().find(|(own, _)| *own == name).map(|&(_, part)| part)
        };
        // Only of an aggregate is a reference as good as the thing. `*` on anything else may be the user's.
        let lent = |whole: &Expr| self.source(whole).filter(|whole| self.parts.contains_key(whole));
        match place {
            Expr::Paren(paren) => self.source(&paren.expr),
            Expr::Call(call) => lent_array(call).filter(|array| self.parts.contains_key(array)),
            Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), expr, .. })
                if let Some(&part) = variable(expr).and_then(|item| self.referents.get(&item)) =>
            {
                Some(part)
            }
            Expr::Reference(borrow) if borrow.mutability.is_none() => lent(&borrow.expr),
            Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), expr, .. }) => {
                variable(expr).filter(|&var| matches!(self.vars[var].ty, Ty::Ref { .. })).and_then(|_| lent(expr))
            }
            Expr::Field(field) => part(&field.base, field.member.to_token_stream().to_string()),
            Expr::Index(index) => {
                let is_array = variable(&index.expr).is_none_or(|var| self.vars[var].ty.element().is_some());
                part(&index.expr, self.vars.integer(variable(&index.index)?).filter(|_| is_array)?.to_string())
            }
            _ => variable(place),
        }
    }
}

/// The steps from a cell to a part of it, each with its literal index.
type Path = Vec<(Step, Vec<Var>)>;

/// Does away with a cell that is filled once, if only floats at fixed places are read from it.
fn empty_slot(vars: &mut Vars, region: &mut Region, slot: Var) -> Option<()> {
    let (mut paths, mut loads, mut stored) = (HashMap::from([(slot, Path::new())]), Vec::new(), None);
    let mut is_simple = !region.results.contains(&slot);
    region.walk(&mut |stmt| {
        is_simple &= !matches!(stmt.op, Op::Fork { .. });
        let Some(path) = stmt.args.iter().find_map(|arg| paths.get(arg)).cloned() else { return };
        match (&stmt.op, &stmt.args[..]) {
            (&Op::Address(step), [_, keys @ ..])
                if !step.follows_links() && keys.iter().all(|&key| vars.is_literal(key)) =>
            {
                is_simple &= !vars[stmt.outs[0]].mutable && !matches!(step, Step::Slice { .. });
                paths.insert(stmt.outs[0], [path, vec![(step, keys.to_vec())]].concat());
            }
            (Op::Load, _) if vars.is_derivative(stmt.outs[0]) && !path.is_empty() => loads.push((stmt.outs[0], path)),
            (Op::Store, &[address, twin]) if address == slot && stored.is_none() => stored = Some(twin),
            _ => is_simple = false,
        }
    });
    let stored = stored.filter(|_| is_simple && !region.results.iter().any(|result| paths.contains_key(result)))?;
    region.stmts.iter().find(|stmt| matches!(stmt.op, Op::Store) && stmt.args[0] == slot)?;
    let origins = loads.iter().map(|(_, path)| origin(vars, region, stored, path)).collect::<Option<Vec<_>>>()?;
    let (mut sources, mut early) = (HashMap::new(), Vec::new());
    for (&(load, _), origin) in loads.iter().zip(origins) {
        let source = match origin {
            Origin::Twin(twin) => twin,
            Origin::Memory(position, path) => {
                let (span, mut address) = (region.stmts[position].span, region.stmts[position].args[0]);
                for (step, keys) in path {
                    let part = vars.like(address, Role::Twin);
                    early.push((position, Stmt::new(span, [part], Op::Address(step), [vec![address], keys].concat())));
                    address = part;
                }
                let twin = vars.like(load, Role::Twin);
                early.push((position, Stmt::new(span, [twin], Op::Load, [address])));
                twin
            }
        };
        sources.insert(load, source);
    }
    early.sort_by_key(|&(position, _)| position);
    early.into_iter().rev().for_each(|(position, stmt)| region.stmts.insert(position, stmt));
    region.each_region(&mut |region| {
        for stmt in region.stmts.iter_mut().filter(|stmt| matches!(stmt.op, Op::Load)) {
            if let Some(&source) = sources.get(&stmt.outs[0]) {
                (stmt.op, stmt.args) = (Op::Copy, vec![source]);
            }
        }
        region.stmts.retain(|stmt| !stmt.outs.iter().chain(&stmt.args).any(|var| paths.contains_key(var)));
    });
    Some(())
}

enum Origin {
    Twin(Var),
    /// A part of what the statement at this position loads.
    Memory(usize, Path),
}

fn origin(vars: &Vars, region: &Region, twin: Var, path: &[(Step, Vec<Var>)]) -> Option<Origin> {
    if vars[twin].mutable {
        return None;
    } else if path.is_empty() {
        return vars.is_derivative(twin).then_some(Origin::Twin(twin));
    }
    let position = region.stmts.iter().position(|stmt| stmt.outs == [twin])?;
    let Stmt { op, args, .. } = &region.stmts[position];
    match (op, path) {
        (Op::Copy, _) => origin(vars, region, args[0], path),
        (Op::Load, _) if vars[twin].ty.is_flat() => Some(Origin::Memory(position, path.to_vec())),
        (Op::Pack(Aggregate::Array), [(Step::Elements { .. }, _), (Step::Index, keys), rest @ ..]) => {
            origin(vars, region, *args.get(usize::try_from(vars.integer(keys[0])?).ok()?)?, rest)
        }
        _ => None,
    }
}
