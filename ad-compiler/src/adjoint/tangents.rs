//! Second derivatives: before a program is transposed, the tangents of its floats become ordinary values.
//!
//! With `hessian`, the front end gives each partial derivative `p` a twin, and each linear statement a
//! second-order term, whose factor is that twin. The passes that follow see only plain arithmetic, so
//! they save, fuse and schedule the tangents as they do the user's own values.
//!
//! ```text
//! before                            after
//! p_h = a_h * f''(a)                a_d = tangent(a_h);  p_d = Change(a_d * f''(a));  t_d = a_d * p
//! t_h = a_h * p + a_h * p_h         t_h = a_h * p + a_h * p_d
//! store(address, t_h)               store(address, carrying(t_h, t_d))
//! ```
//!
//! A twin that comes from anything but arithmetic *carries* its tangent, and so must one that goes to
//! anything else: a cell, a tuple, a callee. That is a [`Op::Combine`] with the tangent as one more argument.

use std::collections::{HashMap, HashSet};

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;

use super::Sweeps;
use crate::ir::{Effect, Op, Program, Region, Role, Shape, Stmt, Term, Var, Vars, code, terms};
use crate::passes::remove_dead_code;
use crate::ty::Ty;

/// Leaves out the second-order terms.
pub(crate) fn keep_first_order(program: &mut Program) {
    let vars = &program.vars;
    program.body.each_region(&mut |region| region.stmts.iter_mut().for_each(|stmt| drop_second_order(vars, stmt)));
    remove_dead_code(program, false);
}

pub(super) fn drop_second_order(vars: &Vars, stmt: &mut Stmt) {
    if let Op::Combine(all) = &stmt.op {
        let (kept, args): (_, Vec<_>) = terms(all, &stmt.args).filter(|(_, own)| !is_curved(vars, own)).unzip();
        (stmt.args, stmt.op) = (args.concat(), Op::Combine(kept));
    }
}

/// Whether these are the arguments of a second-order term.
pub(super) fn is_curved(vars: &Vars, term: &[Var]) -> bool {
    term.get(1).is_some_and(|&factor| vars.is_twin(factor))
}

/// The tangent that a statement gives its twin to carry, if it does.
pub(super) fn carried_by(stmt: &Stmt) -> Option<Var> {
    match (&stmt.op, &stmt.args[..]) {
        (Op::Combine(all), &[_, tangent]) if all[..] == [Term::Plus] => Some(tangent),
        _ => None,
    }
}

pub(super) fn add_tangents(program: &mut Program, sweeps: Sweeps) {
    let Program { vars, body, parameters, .. } = program;
    // A joint adjoint only seeds the twin of its result.
    let seeded = body.results.pop_if(|_| sweeps == Sweeps::Joint);
    let bare = bare_twins(vars, body);
    let needed = needed_tangents(vars, body, &bare);
    let mut adder = Adder { vars, bare, needed, tangents: HashMap::new(), scope: Scope::default(), stmts: Vec::new() };
    adder.region(body, &Vec::from_iter(parameters.iter().filter_map(|parameter| parameter.twin)));
    body.results.extend(seeded);
    remove_dead_code(program, false);
}

/// The twins that carry no tangent of their own.
fn bare_twins(vars: &Vars, body: &Region) -> HashSet<Var> {
    let mut bare = HashSet::new();
    body.walk(&mut |stmt| match stmt.op {
        Op::Combine(_) | Op::Convert | Op::Parallel { .. } => {
            bare.extend(stmt.outs.iter().filter(|&&out| vars.is_twin(out)))
        }
        Op::Accumulate => _ = bare.insert(stmt.args[0]),
        Op::Assign if vars.is_derivative(stmt.args[0]) => _ = bare.insert(stmt.args[0]),
        _ => {}
    });
    body.walk(&mut |stmt| {
        // A variable of any other type is given its later values whole.
        if matches!(stmt.op, Op::Copy) && bare.contains(&stmt.args[0]) && !vars[stmt.outs[0]].mutable {
            bare.insert(stmt.outs[0]);
        }
    });
    bare
}

/// The twin that a statement computes by arithmetic, if it does.
fn computed(stmt: &Stmt, bare: &HashSet<Var>) -> Option<Var> {
    match stmt.op {
        Op::Combine(_) | Op::Convert | Op::Copy => Some(stmt.outs[0]),
        _ => stmt.target(),
    }
    .filter(|twin| bare.contains(twin))
}

/// The twins whose tangents lead to a second-order term, or to something that carries them further.
fn needed_tangents(vars: &Vars, body: &Region, bare: &HashSet<Var>) -> HashSet<Var> {
    let (mut sources, mut pending) = (HashMap::<Var, Vec<Var>>::new(), body.results.clone());
    body.walk(&mut |stmt| match (&stmt.op, computed(stmt, bare)) {
        (Op::Combine(all), Some(twin)) => terms(all, &stmt.args).for_each(|(_, own)| {
            if is_curved(vars, own) { pending.push(own[1]) } else { sources.entry(twin).or_default().push(own[0]) }
        }),
        (_, Some(twin)) => sources.entry(twin).or_default().extend(&stmt.args),
        (Op::Parallel { .. }, _) => {
            let sums = stmt.outs.iter().zip(&stmt.regions[0].results);
            sums.for_each(|(&total, &term)| sources.entry(total).or_default().push(term));
        }
        _ => pending.extend(stmt.args.iter().chain(stmt.regions.iter().flat_map(|region| &region.results))),
    });
    let mut needed = HashSet::new();
    while let Some(twin) = pending.pop() {
        needed.insert(twin);
        pending.extend(sources.remove(&twin).into_iter().flatten());
    }
    needed
}

/// What has been worked out for twins that never change, in the regions that are open.
#[derive(Clone, Default)]
struct Scope {
    tangents: HashMap<Var, Var>,
    changes: HashMap<Var, Var>,
}

struct Adder<'p> {
    vars: &'p mut Vars,
    bare: HashSet<Var>,
    needed: HashSet<Var>,
    /// The tangent of each twin that is bare and needs one.
    tangents: HashMap<Var, Var>,
    scope: Scope,
    /// The statements of the current region so far.
    stmts: Vec<Stmt>,
}

impl Adder<'_> {
    /// `given` are the twins that it starts with.
    fn region(&mut self, region: &mut Region, given: &[Var]) {
        let (span, given) = (Span::call_site(), [given, &region.params].concat());
        self.inside(region, &given, |this, results| {
            results.iter_mut().for_each(|result| *result = this.carrying(*result, span));
        });
    }

    /// Goes through the statements of a region, and then lets `finish` see to its results.
    fn inside(&mut self, region: &mut Region, given: &[Var], finish: impl FnOnce(&mut Self, &mut Vec<Var>)) {
        let (outer, scope) = (std::mem::take(&mut self.stmts), self.scope.clone());
        given.iter().for_each(|&twin| self.take_over(twin, Span::call_site()));
        std::mem::take(&mut region.stmts).into_iter().for_each(|stmt| self.statement(stmt));
        finish(self, &mut region.results);
        (region.stmts, self.scope) = (std::mem::replace(&mut self.stmts, outer), scope);
    }

    fn statement(&mut self, mut stmt: Stmt) {
        let span = stmt.span;
        if let Some(twin) = computed(&stmt, &self.bare) {
            return self.arithmetic(stmt, twin);
        }
        if let Op::Parallel { .. } = stmt.op {
            return self.parallel(stmt);
        }
        let first = usize::from(stmt.target().is_some());
        stmt.args[first..].iter_mut().for_each(|arg| *arg = self.carrying(*arg, span));
        stmt.regions.iter_mut().for_each(|inner| self.region(inner, &[]));
        let (outs, is_declaration) = (stmt.outs.clone(), matches!(stmt.op, Op::Declare));
        self.stmts.push(stmt);
        for twin in outs {
            if !is_declaration {
                self.take_over(twin, span);
            } else if self.wants(twin) {
                let tangent = self.declare(twin);
                self.stmts.push(Stmt::new(span, [tangent], Op::Declare, []));
            }
        }
    }

    /// Gives each sum a second one, for its tangent.
    fn parallel(&mut self, mut stmt: Stmt) {
        self.inside(&mut stmt.regions[0], &[], |this, results| {
            for (total, term) in std::mem::take(&mut stmt.outs).into_iter().zip(std::mem::take(results)) {
                // The twin's sum stays right after one of its float's type.
                if this.wants(total) {
                    results.push(this.tangent(term, stmt.span));
                    stmt.outs.push(this.declare(total));
                }
                results.push(term);
                stmt.outs.push(total);
            }
        });
        self.stmts.push(stmt);
    }

    /// A statement that computes the bare `twin`.
    fn arithmetic(&mut self, mut stmt: Stmt, twin: Var) {
        let span = stmt.span;
        let value = self.wants(twin).then(|| self.formula(&stmt));
        if let Op::Combine(all) = &stmt.op {
            let own = terms(all, &stmt.args).map(|(_, own)| match *own {
                [derivative, factor] if is_curved(self.vars, own) => vec![derivative, self.change(factor, span)],
                _ => own.to_vec(),
            });
            stmt.args = own.flatten().collect();
        }
        match (value, &stmt.op) {
            (None, _) => {}
            (Some(_), Op::Assign) => {
                let source = self.tangent(stmt.args[1], span);
                self.stmts.push(Stmt::new(span, [], Op::Assign, [self.tangents[&twin], source]));
            }
            (Some(term), Op::Accumulate) => {
                let sum = self.tangents[&twin];
                self.stmts
                    .push(Stmt::plain(span, [], Effect::Writes, code!(span=> #sum += #term)).shaped(Shape::AddAssign));
            }
            (Some(value), _) => {
                let tangent = self.declare(twin);
                self.define(tangent, value, span);
            }
        }
        self.stmts.push(stmt);
    }

    /// The code for the tangent of what a statement computes, assigns or adds.
    fn formula(&mut self, stmt: &Stmt) -> TokenStream {
        let span = stmt.span;
        match (&stmt.op, &stmt.args[..]) {
            (Op::Combine(all), args) => {
                let linear: Vec<_> = terms(all, args).filter(|(_, own)| !is_curved(self.vars, own)).collect();
                let each = linear.into_iter().map(|(term, own)| match (term, self.tangent(own[0], span), own.get(1)) {
                    (_, tangent, Some(&factor)) if self.vars.is_ordinary_literal(factor) => {
                        code!(span=> __ad::second::times(#tangent, #factor))
                    }
                    (_, tangent, Some(factor)) => code!(span=> __ad::second::scaled(#tangent, #factor)),
                    (Term::Minus, tangent, _) => code!(span=> __ad::second::negated(#tangent)),
                    (_, tangent, _) => tangent.to_token_stream(),
                });
                each.reduce(|sum, term| code!(span=> __ad::second::plus(#sum, #term))).unwrap_or_default()
            }
            (Op::Convert, &[source, _, target]) => {
                let tangent = self.tangent(source, span);
                code!(span=> __ad::second::cast(#target, #tangent))
            }
            (_, args) => self.tangent(args[args.len() - 1], span).to_token_stream(),
        }
    }

    fn wants(&self, twin: Var) -> bool {
        self.bare.contains(&twin) && self.needed.contains(&twin)
    }

    fn variable(&mut self, twin: Var, suffix: &str, role: Role) -> Var {
        let name = format!("{}{suffix}", self.vars[twin].name);
        self.vars.named(&name, role, Ty::Float)
    }

    /// The variable for the tangent of a bare twin.
    fn declare(&mut self, twin: Var) -> Var {
        let tangent = self.variable(twin, "_d", Role::Value);
        self.vars[tangent].mutable = self.vars[twin].mutable;
        self.tangents.insert(twin, tangent);
        tangent
    }

    fn define(&mut self, var: Var, value: TokenStream, span: Span) {
        let mut stmt = Stmt::plain(span, [var], Effect::Derived, value);
        if let Op::Plain(_, effect, _) = &mut stmt.op
            && stmt.args.iter().any(|&arg| self.vars[arg].mutable)
        {
            *effect = Effect::Reads;
        }
        self.stmts.push(stmt);
    }

    /// Starts the tangent of a variable that is bare from now on, with the one that it came with.
    fn take_over(&mut self, twin: Var, span: Span) {
        if self.wants(twin) {
            let tangent = self.declare(twin);
            self.define(tangent, code!(span=> __ad::second::tangent(#twin)), span);
        }
    }

    fn tangent(&mut self, twin: Var, span: Span) -> Var {
        if let Some(&tangent) = self.tangents.get(&twin).or(self.scope.tangents.get(&twin)) {
            return tangent;
        }
        let tangent = self.variable(twin, "_d", Role::Value);
        self.define(tangent, code!(span=> __ad::second::tangent(#twin)), span);
        self.scope.tangents.extend((!self.vars[twin].mutable).then_some((twin, tangent)));
        tangent
    }

    /// The factor of a second-order term, given the twin of the partial derivative.
    fn change(&mut self, twin: Var, span: Span) -> Var {
        if let Some(&change) = self.scope.changes.get(&twin) {
            return change;
        }
        let (tangent, change) = (self.tangent(twin, span), self.variable(twin, "_change", Role::Helper));
        self.vars[change].is_change = true;
        self.define(change, code!(span=> __ad::second::Change(#tangent)), span);
        self.scope.changes.extend((!self.vars[twin].mutable).then_some((twin, change)));
        change
    }

    /// `var`, or if it is a bare twin, a copy that carries its tangent.
    fn carrying(&mut self, var: Var, span: Span) -> Var {
        let Some(&tangent) = self.tangents.get(&var) else { return var };
        let copy = self.vars.like(var, Role::Twin);
        self.stmts.push(Stmt::new(span, [copy], Op::Combine(vec![Term::Plus]), [var, tangent]));
        copy
    }
}
