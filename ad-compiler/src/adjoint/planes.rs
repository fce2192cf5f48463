//! Second derivatives by a first-order adjoint, for a function that calls no other.
//!
//! Each twin becomes three. One leads to the adjoint and one to the adjoint's change, and both are
//! transposed as usual. The third is the tangent, whose statements run forward as in a tangent form.
//! Each *plane* has cells of single floats, so the caller's direction and results serve in place, and loops
//! get the same kernels as the gradient's.
//!
//! ```text
//! before                        after
//! p_h = a_h * f''(a)            p_d = a_d * f''(a)
//! t_h = a_h * p + a_h * p_h     t_d = a_d * p;  t_h = a_h * p + a_change * p_d;  t_change = a_change * p
//! store(address, t_h)           the same in each plane
//! ```

use std::collections::{HashMap, HashSet};

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::ToTokens;

use super::tangents::is_curved;
use crate::ir::{Addresses, Effect, Op, Operand, Program, Region, Role, Stmt, Template, Var, Vars, code, terms};
use crate::passes::remove_dead_code;
use crate::ty::Ty;

/// What the runtime has that only arranges twins, and so has no second-order term. Anything else may
/// have one, which it gives only in the directions `Second`.
const ARRANGING: [&str; 22] = [
    "Probe",
    "Twin",
    "Witness",
    "as_float",
    "before_end",
    "bind",
    "binding_mode",
    "blank",
    "boxed",
    "buffer",
    "cast",
    "duplicate",
    "fit",
    "into_array",
    "member_at",
    "member_of",
    "payload",
    "push",
    "repeat",
    "require_inert",
    "truncate",
    "with_member",
];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Plane {
    Change,
    Tangent,
}

/// The program in three planes, if it can be. Its parameters come once for each plane.
pub(crate) fn in_planes(program: &Program) -> Option<Program> {
    let needs_second = |stmt: &Stmt| {
        matches!(stmt.op, Op::Call(_)) || has_twins(&program.vars, stmt) && !only_arranges(&program.vars, stmt)
    };
    if program.body.any(&needs_second) {
        return None;
    }
    let mut program = program.clone();
    let mut spreader = Spreader { vars: &mut program.vars, copies: HashMap::new(), factors: HashMap::new() };
    let given = program.parameters.clone();
    for plane in [Plane::Change, Plane::Tangent] {
        let copy = |own: &Operand| Operand { twin: own.twin.map(|twin| spreader.copy(twin, plane)), ..*own };
        program.parameters.extend(given.iter().map(copy));
    }
    spreader.region(&mut program.body);
    for (&(twin, plane), &copy) in &spreader.copies {
        program
            .slots
            .extend(program.slots.get(&twin).and_then(|&slot| Some((copy, *spreader.copies.get(&(slot, plane))?))));
        program.exclusive.extend(program.exclusive.get(&twin).map(|&items| (copy, items)));
        program.chunk_numbers.extend(program.chunk_numbers.get(&twin).map(|&number| (copy, number)));
    }
    remove_dead_code(&mut program, false);
    Some(program)
}

/// Leaves the cells of tangents on the stack, where they drop what they own, as in a tangent form.
pub(super) fn keep_tangents_on_stack(Program { vars, body, .. }: &mut Program) {
    body.each_region(&mut |region| {
        for stmt in region.stmts.iter_mut().filter(|stmt| matches!(stmt.op, Op::Slot) && vars[stmt.outs[0]].is_tangent)
        {
            stmt.op = Op::Cell;
        }
    });
}

/// The tangents that the reverse sweep can work out again: sums, and what is read from the direction itself.
pub(super) fn repeatable_tangents(Program { vars, body, parameters, .. }: &Program) -> HashSet<Var> {
    let is_lent = |parameter: &&Operand| {
        let ty = &vars[parameter.primal].ty;
        matches!(ty, Ty::Ref { mutable: false, .. }) && !vars[parameter.primal].mutable
    };
    let directions: HashSet<_> = parameters.iter().filter(is_lent).filter_map(|parameter| parameter.twin).collect();
    let (addresses, mut repeatable) = (Addresses::of(vars, body), HashSet::new());
    body.walk(&mut |stmt| {
        let can_repeat = match stmt.op {
            Op::Load => {
                addresses.chain(stmt.args[0]).all(|link| !vars[link].mutable)
                    && directions.contains(&addresses.root(stmt.args[0]))
            }
            _ => matches!(stmt.op, Op::Combine(_)),
        };
        repeatable
            .extend(stmt.outs.iter().filter(|&&out| can_repeat && vars[out].is_tangent && vars.is_derivative(out)));
    });
    repeatable
}

/// Whether the statement itself mentions a twin, whatever those inside it do.
fn has_twins(vars: &Vars, stmt: &Stmt) -> bool {
    let bound = stmt.regions.iter().flat_map(|region| region.params.iter().chain(&region.results));
    stmt.outs.iter().chain(&stmt.args).chain(bound).any(|&var| vars.is_twin(var))
}

/// Whether a statement with twins can simply be repeated in each plane.
fn only_arranges(vars: &Vars, stmt: &Stmt) -> bool {
    let is_listed = |template: &Template| {
        let mut names = Vec::new();
        runtime_names(code_of(template, stmt), &mut names);
        let is_known = !names.is_empty() || stmt.args.iter().all(|&arg| vars.is_twin(arg));
        is_known && names.iter().all(|name| ARRANGING.contains(&name.as_str()))
    };
    match &stmt.op {
        Op::Plain(template, ..) => stmt.outs.len() <= 1 && is_listed(template),
        Op::Operation { call, .. } => is_listed(call),
        Op::Parallel { .. } => stmt.outs.iter().all(|&total| !vars.is_twin(total) || vars.is_derivative(total)),
        Op::Fork { .. } | Op::Install { .. } => true,
        Op::Verbatim(_) => false,
        _ => stmt.regions.is_empty(),
    }
}

fn code_of(template: &Template, stmt: &Stmt) -> TokenStream {
    template.fill(&stmt.args, &mut |var, span| match span {
        Some(span) => var.placeholder(span).into_token_stream(),
        None => var.into_token_stream(),
    })
}

/// Notes what follows each `__ad::`.
fn runtime_names(tokens: TokenStream, names: &mut Vec<String>) {
    let mut tokens = tokens.into_iter();
    while let Some(token) = tokens.next() {
        match token {
            TokenTree::Group(group) => runtime_names(group.stream(), names),
            TokenTree::Ident(ident) if ident == "__ad" => names.extend(tokens.nth(2).map(|name| name.to_string())),
            _ => {}
        }
    }
}

/// `value`, with the context that a tangent form would have.
pub(crate) fn as_tangent(value: &TokenStream, span: Span) -> TokenStream {
    code!(span=> { let __cx = __ad::second::of_tangents(__cx); #value })
}

struct Spreader<'p> {
    vars: &'p mut Vars,
    copies: HashMap<(Var, Plane), Var>,
    /// For each tangent that never changes, the same as a plain float.
    factors: HashMap<Var, Var>,
}

impl Spreader<'_> {
    /// What stands for `var` in a plane.
    fn copy(&mut self, var: Var, plane: Plane) -> Var {
        if !self.vars.is_twin(var) {
            return var;
        }
        *self.copies.entry((var, plane)).or_insert_with(|| {
            let (is_float, copy) = (self.vars.is_derivative(var), self.vars.duplicate(var));
            let info = &mut self.vars[copy];
            match plane {
                Plane::Change => info.name += "_change",
                // Like an adjoint, and unlike a float's twin in this sweep, it holds a derivative.
                Plane::Tangent if is_float => (info.is_tangent, info.role) = (true, Role::Adjoint),
                Plane::Tangent => info.is_tangent = true,
            }
            copy
        })
    }

    fn region(&mut self, region: &mut Region) {
        for mut stmt in std::mem::take(&mut region.stmts) {
            stmt.regions.iter_mut().for_each(|inner| self.region(inner));
            let is_final = |out: &Var| self.vars.is_derivative(*out) && !self.vars[*out].mutable;
            let (span, mut defined) = (stmt.span, Vec::from_iter(stmt.outs.iter().copied().filter(is_final)));
            defined.retain(|_| !matches!(stmt.op, Op::Declare));
            match stmt.op {
                Op::Parallel { .. } | Op::Fork { .. } | Op::Install { .. } => self.add_results(&mut stmt),
                // What it learns of a twin, such as a length, holds in every plane.
                _ if stmt.outs.first().is_some_and(|&out| !self.vars.is_twin(out)) => {}
                _ if has_twins(self.vars, &stmt) => {
                    let copies = [Plane::Tangent, Plane::Change].map(|plane| self.repeated(&stmt, plane));
                    self.add_second_order(&mut stmt, &mut region.stmts);
                    region.stmts.extend(copies);
                }
                _ => {}
            }
            region.stmts.push(stmt);
            for twin in defined {
                let factor = self.factor(twin, span, &mut region.stmts);
                self.factors.insert(twin, factor);
            }
        }
    }

    /// The statement in another plane, which has no second-order terms.
    fn repeated(&mut self, stmt: &Stmt, plane: Plane) -> Stmt {
        let mut copy = stmt.clone();
        super::tangents::drop_second_order(self.vars, &mut copy);
        copy.outs.iter_mut().chain(&mut copy.args).for_each(|var| *var = self.copy(*var, plane));
        match (&copy.op, plane) {
            (Op::Operation { .. }, _) => copy.outs[1] = self.vars.duplicate(stmt.outs[1]),
            (Op::Plain(template, effect, shape), Plane::Tangent) => {
                let tokens = as_tangent(&code_of(template, &copy), stmt.span);
                return Stmt::plain(stmt.span, &copy.outs[..], *effect, tokens).shaped(*shape);
            }
            _ => {}
        }
        copy
    }

    /// Has each second-order term lead from the adjoint to the change of its operand's.
    fn add_second_order(&mut self, stmt: &mut Stmt, before: &mut Vec<Stmt>) {
        let Op::Combine(all) = &stmt.op else { return };
        let each = terms(all, &stmt.args).map(|(_, own)| match *own {
            [operand, partial] if is_curved(self.vars, own) => {
                let known = self.factors.get(&partial).copied();
                vec![
                    self.copy(operand, Plane::Change),
                    known.unwrap_or_else(|| self.factor(partial, stmt.span, before)),
                ]
            }
            _ => own.to_vec(),
        });
        stmt.args = each.flatten().collect();
    }

    /// The present tangent of `twin`, as a plain float.
    fn factor(&mut self, twin: Var, span: Span, stmts: &mut Vec<Stmt>) -> Var {
        let (tangent, name) = (self.copy(twin, Plane::Tangent), format!("{}_rate", self.vars[twin].name));
        let factor = self.vars.named(&name, Role::Value, Ty::Float);
        stmts.push(Stmt::plain(span, [factor], Effect::Derived, code!(span=> __ad::bare(#tangent))));
        factor
    }

    /// Has tasks return each twin in every plane. A twin's sum stays right after that of its float.
    fn add_results(&mut self, tasks: &mut Stmt) {
        for vars in tasks.regions.iter_mut().map(|region| &mut region.results).chain([&mut tasks.outs]) {
            for var in std::mem::take(vars) {
                vars.push(var);
                if self.vars.is_twin(var) {
                    vars.extend([Plane::Change, Plane::Tangent].map(|plane| self.copy(var, plane)));
                }
            }
        }
        if let Op::Fork { variables, .. } = &mut tasks.op {
            let changes = variables.iter().map(|&(primal, twin)| (primal, self.copy(twin, Plane::Change)));
            variables.extend(Vec::from_iter(changes));
        }
    }
}
