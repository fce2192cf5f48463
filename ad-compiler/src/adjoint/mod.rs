//! The adjoint: a forward sweep that runs the user's code once and saves what is needed, and a
//! reverse sweep that is the transpose of the linear statements.
//!
//! ```text
//! linear statement            reverse
//! t_d = a_d * p + b_d         a_b += t_b * p;  b_b += t_b
//! t_d = load(address)         add_to(address, t_b)
//! store(address, t_d)         t_b += take(address)
//! add_to(address, t_d)        t_b += peek(address)
//! v_d = t_d                   t_b += v_b;  v_b = 0
//! ```

mod control;
mod fork;
mod fuse;
mod planes;
mod report;
mod saves;
mod seeds;
mod sharing;
mod sides;
mod slots;
mod statement;
mod tangents;

use std::collections::{BTreeMap, HashMap, HashSet};

use proc_macro2::Span;

use crate::ir::{Effect, Op, Program, Region, Role, Shape, Stmt, Var, Vars, code};
use crate::options::Options;
use crate::passes::Pass;
use crate::ty::Ty;

pub(crate) use planes::{as_tangent, in_planes};
pub(crate) use report::report;
use saves::{Availability, Storage};
pub(crate) use tangents::keep_first_order;

/// How the two sweeps are called.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sweeps {
    /// One after the other, with the seed known from the start. The reverse may read the inputs.
    Joint,
    /// The forward sweep returns, and the reverse runs later.
    Split,
}

/// An adjoint program. Its results are the value and each parameter's adjoint if it is joint, and
/// the value, its twin and the pullback if it is split.
pub(crate) struct Adjoint {
    pub(crate) program: Program,
    /// The adjoint of the result.
    pub(crate) seed: Var,
}

struct Transposer<'p> {
    vars: &'p mut Vars,
    is_lean: bool,
    /// Whether the reverse of a loop computes cheap values again.
    recomputes: bool,
    /// Whether an iteration that is reversed at once gives its memory to the next.
    reuses: bool,
    sweeps: Sweeps,
    /// Whether a call may communicate. The seed is then not known before every call has run.
    may_have_effects: bool,
    /// Whether twins carry tangents in the forward sweep, for second derivatives.
    carries: bool,
    /// The adjoint of each twin that has one, and the other way round.
    adjoints: HashMap<Var, Var>,
    twins: HashMap<Var, Var>,
    /// Twins that are zero, whose adjoints nothing reads.
    constants: HashSet<Var>,
    /// The cells of local variables. A store to one is kept in the forward sweep, to give it a type.
    slots: HashSet<Var>,
    /// For twins whose adjoints start from zero, the witness of their type.
    witnesses: BTreeMap<Var, Var>,
    /// The slots that have been hoisted out of each loop, by its index, and are still in the arena.
    slots_of_loops: HashMap<Var, Vec<Var>>,
    /// The witnesses of what goes on the tape, and of cells on the stack.
    sites: Vec<Var>,
    /// For each frame that is open, the variables that keep what its branches save.
    frames: Vec<Vec<Stmt>>,
    availability: HashMap<Var, Availability>,
    /// The parameters that are shared references, if the reverse sweep runs while they last.
    lent: HashSet<Var>,
    /// The tangents of a program in planes that need not be saved.
    repeatable: HashSet<Var>,
    /// How many loops enclose the current statement.
    level: usize,
}

/// The statements that stand for some of the original in each sweep, both in the order that they run.
#[derive(Default)]
struct Swept {
    forward: Vec<Stmt>,
    reverse: Vec<Stmt>,
}

pub(crate) fn adjoint(mut program: Program, sweeps: Sweeps, options: &Options) -> Adjoint {
    if options.hessian {
        tangents::add_tangents(&mut program, sweeps);
    }
    sides::plan(&mut program);
    let is_brief = crate::schedule::is_brief(&program.body);
    let cell_types =
        if options.runs(Pass::Reuse) { slots::localise(&mut program.vars, &mut program.body) } else { Vec::new() };
    planes::keep_tangents_on_stack(&mut program);
    let mut slots_of_loops = HashMap::new();
    slots::hoist(&mut program.vars, &mut program.body, &mut slots_of_loops);
    sharing::plan(&mut program, options);

    if !options.plain && options.split.is_none() {
        crate::passes::hoist_task_invariants(&mut program);
    }
    let (span, repeatable) = (Span::call_site(), planes::repeatable_tangents(&program));
    let Region { stmts, mut results, .. } = std::mem::take(&mut program.body);
    let mut transposer = Transposer {
        vars: &mut program.vars,
        is_lean: !options.plain,
        recomputes: options.runs(Pass::Recomputation),
        reuses: options.runs(Pass::Reuse),
        sweeps,
        may_have_effects: options.may_have_effects(),
        carries: options.hessian,
        adjoints: HashMap::new(),
        twins: HashMap::new(),
        constants: HashSet::new(),
        slots: HashSet::new(),
        witnesses: BTreeMap::new(),
        sites: cell_types,
        slots_of_loops,
        frames: Vec::new(),
        availability: HashMap::new(),
        lent: HashSet::new(),
        repeatable,
        level: 0,
    };
    for parameter in &program.parameters {
        transposer.note_parameter(parameter.primal, sweeps);
        parameter.twin.inspect(|&twin| transposer.note_parameter(twin, sweeps));
    }
    let seed = transposer.vars.named("value", Role::Adjoint, transposer.vars[results[1]].ty.clone());
    let twins: Vec<_> = program.parameters.iter().filter_map(|parameter| parameter.twin).collect();
    let seeds = [(results[1], seed)];
    let mut stmts = match sweeps {
        Sweeps::Joint => transposer.frame(stmts, &seeds, options.runs(Pass::Fusion) && !options.effects),
        Sweeps::Split => transposer.split_frame(stmts, &seeds),
    };
    if sweeps == Sweeps::Joint && options.may_have_effects() {
        seeds::count_once(transposer.vars, &mut stmts, seed);
    }
    // The reverse ends by reading each parameter's adjoint, which declares those that got nothing.
    let reverse = match stmts.last_mut() {
        Some(Stmt { op: Op::Reverse, regions, .. }) => &mut regions[0].stmts,
        _ => &mut stmts,
    };
    let unit = transposer.unit();
    let brief = transposer.vars.helper("brief");
    let is_brief = is_brief && sweeps == Sweeps::Split;
    reverse.extend(
        is_brief.then(|| Stmt::plain(span, [], Effect::Pure, code!(span=> #brief.mention())).shaped(Shape::Brief)),
    );
    let mut adjoints = Vec::new();
    for parameter in &program.parameters {
        let adjoint = parameter.twin.and_then(|twin| transposer.adjoint(twin));
        let result = adjoint.map(|adjoint| transposer.vars.like(adjoint, Role::Adjoint));
        reverse.extend(adjoint.zip(result).map(|(adjoint, result)| Stmt::new(span, [result], Op::Copy, [adjoint])));
        adjoints.push(result.unwrap_or(unit));
    }
    transposer.declare_adjoints(reverse, twins.iter().copied());
    match stmts.last_mut() {
        Some(Stmt { op: Op::Reverse, regions, outs, .. }) => {
            (regions[0].params, regions[0].results) = (vec![seed], adjoints);
            results.extend(&*outs);
        }
        _ => results = [&results[..1], &adjoints].concat(),
    }
    stmts.splice(..0, is_brief.then(|| Stmt::plain(span, [brief], Effect::Pure, code!(span=> __ad::Brief))));
    let mut body = Region { results, ..Region::of(stmts) };
    transposer.tie_witnesses(&mut body, &twins);
    program.body = body;
    crate::passes::remove_dead_code(&mut program, options.plain);
    Adjoint { program, seed }
}

impl Transposer<'_> {
    fn unit(&mut self) -> Var {
        self.vars.literal(quote::quote!(()), Ty::unit())
    }

    /// The adjoint of `twin`, unless it holds no float inline or is known to be zero.
    fn adjoint(&mut self, twin: Var) -> Option<Var> {
        let info = &self.vars[twin];
        if self.vars.is_literal(twin)
            || info.is_tangent
            || !info.ty.may_have_adjoint()
            || self.constants.contains(&twin)
        {
            return None;
        }
        let adjoint = *self.adjoints.entry(twin).or_insert_with(|| self.vars.like(twin, Role::Adjoint));
        self.twins.insert(adjoint, twin);
        Some(adjoint)
    }

    /// Defines `var` as an empty adjoint for `twin`.
    fn zero(&mut self, var: Var, twin: Var, span: Span) -> Stmt {
        let witness = *self
            .witnesses
            .entry(twin)
            .or_insert_with(|| self.vars.helper(&format!("type_of_{}", self.vars[twin].name)));
        Stmt::new(span, [var], Op::ZeroAdjoint, [witness])
    }

    /// The statements that add each seed to its twin's adjoint.
    fn seed(&mut self, seeds: &[(Var, Var)]) -> Vec<Stmt> {
        seeds
            .iter()
            .filter_map(|&(twin, seed)| {
                Some(Stmt::new(Span::call_site(), [], Op::Accumulate, [self.adjoint(twin)?, seed]))
            })
            .collect()
    }

    /// A frame whose reverse is a closure, made by its last statement.
    fn split_frame(&mut self, stmts: Vec<Stmt>, seeds: &[(Var, Var)]) -> Vec<Stmt> {
        self.frames.push(Vec::new());
        let Swept { forward, reverse } = self.region(Region::of(stmts), Storage::InScope, seeds);
        let pullback = self.vars.helper("pullback");
        let reverse = Stmt::new(Span::call_site(), [pullback], Op::Reverse, []).with(Region::of(reverse));
        [self.frames.pop().unwrap_or_default(), forward, vec![reverse]].concat()
    }

    /// Declares the adjoints of `twins` in `reverse`, each just before its first use. If that adds
    /// to it, the term itself is the declaration.
    fn declare_adjoints(&mut self, reverse: &mut Vec<Stmt>, twins: impl Iterator<Item = Var>) {
        let mut pending: HashSet<_> = twins.filter_map(|twin| self.adjoints.get(&twin).copied()).collect();
        if pending.is_empty() {
            return;
        }
        for mut stmt in std::mem::take(reverse) {
            let defines = matches!(stmt.op, Op::Accumulate) && self.is_lean && pending.remove(&stmt.args[0]);
            let mut due = Vec::new();
            stmt.each_use(&mut |var| due.extend(pending.take(&var)));
            reverse.extend(due.into_iter().map(|adjoint| self.zero(adjoint, self.twins[&adjoint], stmt.span)));
            if defines {
                stmt = Stmt::new(stmt.span, [stmt.args[0]], Op::Copy, [stmt.args[1]]);
            }
            reverse.push(stmt);
        }
    }

    /// Declares the witnesses, and ties each to its twin where that first has a value.
    fn tie_witnesses(&mut self, body: &mut Region, parameters: &[Var]) {
        let span = Span::call_site();
        let all = self.witnesses.values().chain(&self.sites);
        let mut entry: Vec<_> = all
            .map(|&witness| Stmt::plain(span, [witness], Effect::Derived, code!(span=> __ad::Witness::new())))
            .collect();
        let mut tie = |twin: Var, span: Span| {
            let witness = self.witnesses.remove(&twin)?;
            Some(Stmt::plain(span, [], Effect::Pure, code!(span=> #witness.tie(&#twin))))
        };
        entry.extend(parameters.iter().filter_map(|&twin| tie(twin, span)));
        fn visit(region: &mut Region, tie: &mut impl FnMut(Var, Span) -> Option<Stmt>) {
            for mut stmt in std::mem::take(&mut region.stmts) {
                stmt.regions.iter_mut().for_each(|inner| visit(inner, tie));
                let defined = if matches!(stmt.op, Op::Declare) { &[][..] } else { &stmt.outs };
                let ties: Vec<_> =
                    defined.iter().copied().chain(stmt.target()).filter_map(|twin| tie(twin, stmt.span)).collect();
                region.stmts.push(stmt);
                region.stmts.extend(ties);
            }
        }
        visit(body, &mut tie);
        body.stmts.splice(..0, entry);
    }
}
