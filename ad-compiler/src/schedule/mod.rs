//! Scheduling: turning the elementwise loop of each task into the loop that a person would write.
//!
//! ```text
//! for block of 128 iterations:
//!     check the bounds of each array, once                               (windows)
//!     for each iteration: gather z[i]; then sin on SIMD lanes            (stages)
//!     for each iteration:
//!         the value, and the partial derivatives
//!         for each tile of directions: the derivative statements         (directions)
//! ```
//!
//! That serves every form. In the scalar forms, an independent loop that needs more than this has a
//! second version, in which its iterations run in lockstep (`lanes`).

mod ahead;
mod columns;
mod cost;
mod directions;
mod dispatch;
mod kernel;
mod lanes;
mod outcome;
mod places;
mod scatter;
mod sections;
mod sequential;
mod slice;
mod spread;
mod stages;
mod steady;
mod strides;
mod windows;

use std::collections::{HashMap, HashSet};

use proc_macro2::Span;

pub(crate) use cost::{estimate, is_brief};
pub(crate) use kernel::runtime_path;
use outcome::Outcome;
pub(crate) use places::steady_places;
pub(crate) use stages::has_kernel;
pub(crate) use strides::Strides;

use crate::ir::{
    Addresses, Argument, Effect, LoopKind, Op, OperationKind, Program, Region, Role, Shape, Step, Stmt, Target, Var,
    Vars, code,
};
use crate::options::Options;
use crate::passes::Pass;
use crate::ty::Ty;

struct Scheduler<'p> {
    vars: &'p mut Vars,
    options: &'p Options,
    /// Whether the derivatives are tangents, or adjoints.
    is_tangent: bool,
    /// The pullbacks that are known not to use the tape.
    tapeless: HashSet<Var>,
    /// The addresses of elements.
    elements: HashSet<Var>,
    items: HashMap<Var, kernel::Items>,
    addresses: Addresses,
    /// The statements that define integers and ranges.
    integers: HashMap<Var, Stmt>,
    /// The length of the slices that the parallel loop takes, as `par_chunks` does, if that is a constant.
    row_length: Option<Var>,
    /// The level of SIMD, inside code that is compiled for each.
    tier: Var,
    outcome: Outcome,
}

/// A loop on its way to becoming a loop over blocks.
struct Blocked {
    span: Span,
    /// Whether no iteration changes what another reads.
    is_independent: bool,
    /// The loop's index, which is `first + lane`.
    index: Var,
    first: Var,
    lane: Var,
    /// The block's length.
    len: Var,
    /// Where the last block ends.
    end: Var,
    /// What runs before all the blocks, at the start of each, in each iteration, and after all.
    before: Vec<Stmt>,
    each_block: Vec<Stmt>,
    body: Vec<Stmt>,
    after: Vec<Stmt>,
}

pub(crate) fn schedule(program: &mut Program, options: &Options, is_tangent: bool) -> Outcome {
    let (mut tapeless, mut elements, mut integers) = (HashSet::new(), HashSet::new(), HashMap::new());
    program.body.walk(&mut |stmt| {
        if let Op::Operation { kind: OperationKind::Pure, .. } = stmt.op {
            tapeless.insert(stmt.outs[1]);
        } else if let Op::Address(Step::Index) = stmt.op {
            elements.insert(stmt.outs[0]);
        } else if let (Op::Plain(_, Effect::Pure, _), &[out]) = (&stmt.op, &stmt.outs[..])
            && !program.vars[out].mutable
            && (program.vars[out].ty == Ty::Int || matches!(program.vars[out].role, Role::Helper))
        {
            integers.insert(out, stmt.clone());
        }
    });
    let (items, tier, outcome) = (kernel::items_of(&program.body), program.vars.helper("tier"), Outcome::default());
    let addresses = Addresses::of(&program.vars, &program.body);
    let mut scheduler = Scheduler {
        vars: &mut program.vars,
        options,
        is_tangent,
        tapeless,
        elements,
        items,
        addresses,
        integers,
        row_length: None,
        tier,
        outcome,
    };
    if !options.plain {
        columns::part_columns(scheduler.vars, &mut program.body);
        scheduler.region(&mut program.body, false);
    }
    let outcome = scheduler.outcome;
    let mut tied = HashSet::new();
    program.body.each_region(&mut |region| {
        // Two copies of a call may have pullbacks of different types.
        region.stmts.retain(|stmt| !matches!(stmt.op, Op::Plain(_, _, Shape::Callee)) || tied.insert(stmt.args[0]));
    });
    program.body.each_region(&mut |region| scatter::scatter(&mut program.vars, region));
    crate::passes::remove_dead_code(program, options.plain);
    if !options.plain {
        crate::passes::remove_unused_copies(&mut program.body);
    }
    crate::passes::tie_recomputed_types(program);
    crate::passes::outline_long_regions(program);
    outcome
}

/// Whether it does an amount of work that the compiler can see.
fn is_straight(stmt: &Stmt) -> bool {
    !stmt.any(&|stmt| {
        matches!(
            stmt.op,
            Op::Loop { .. } | Op::Forever | Op::Parallel { .. } | Op::Fork { .. } | Op::Call(_) | Op::Pull
        )
    })
}

/// Whether a loop can have several versions. Each copy of a call may have a pullback of its own type,
/// so none of those may wait outside the loop.
fn can_have_versions(body: &Region) -> bool {
    let inside = body.defined();
    let has_own_type = |stmt: &Stmt| matches!(&stmt.op, Op::Call(callee) if !matches!(callee.target, Target::Free(_)) || callee.arguments.iter().any(|argument| matches!(argument, Argument::Closure(_))));
    let saves_outside = |stmt: &Stmt| matches!(stmt.op, Op::Save | Op::Put) && !inside.contains(&stmt.args[0]);
    !body.any(&has_own_type) || !body.any(&saves_outside)
}

/// Whether windows and stages alone make the best of a parallel loop: it is straight, and reads or
/// writes each array at one index.
fn is_elementary(body: &Region) -> bool {
    let (mut keys, mut is_elementary) = (HashMap::new(), body.stmts.iter().all(is_straight));
    body.walk(&mut |stmt| {
        if let (Op::Address(_), &[array, key, ..]) = (&stmt.op, &stmt.args[..]) {
            is_elementary &= *keys.entry(array).or_insert(key) == key;
        }
    });
    is_elementary
}

impl Blocked {
    fn new(vars: &mut Vars, looping: &Stmt, is_independent: bool) -> Self {
        let [first, lane, len] = ["first", "lane", "len"].map(|name| vars.index(name));
        let (index, body) = (looping.regions[0].params[0], looping.regions[0].stmts.clone());
        let [before, each_block, after] = Default::default();
        Self {
            span: looping.span,
            is_independent,
            index,
            first,
            lane,
            len,
            end: looping.args[1],
            before,
            each_block,
            body,
            after,
        }
    }

    /// The same loop with no statements.
    fn empty(&self) -> Self {
        Self { before: Vec::new(), each_block: Vec::new(), body: Vec::new(), after: Vec::new(), ..*self }
    }

    /// A loop over the iterations of a block.
    fn each_lane(&self, vars: &mut Vars, mut stmts: Vec<Stmt>, descending: bool) -> Stmt {
        let Self { span, index, first, lane, len, .. } = *self;
        stmts.insert(0, Stmt::plain(span, [index], Effect::Derived, code!(span=> #first + #lane)).shaped(Shape::Sum));
        let kind = if self.is_independent { LoopKind::Lanes } else { LoopKind::Sequential };
        Stmt::new(span, [], Op::Loop { descending, kind }, [vars.count(0), len]).with(Region::of(stmts).taking([lane]))
    }

    fn one_block(&mut self, vars: &mut Vars, descending: bool) -> Vec<Stmt> {
        let body = std::mem::take(&mut self.body);
        let iterations = self.each_lane(vars, body, descending);
        [std::mem::take(&mut self.each_block), vec![iterations]].concat()
    }

    fn all_blocks(mut self, vars: &mut Vars, [start, end]: [Var; 2]) -> Vec<Stmt> {
        let bounds = [start, end, vars.literal(code!(self.span=> __ad::BLOCK), Ty::Int)];
        let block = Region::of(self.one_block(vars, false)).taking([self.first, self.len]);
        [self.before, vec![Stmt::new(self.span, [], Op::Blocks { descending: false }, bounds).with(block)], self.after]
            .concat()
    }
}

impl Scheduler<'_> {
    /// `is_dispatched` says that the region is already compiled for each level of SIMD.
    fn region(&mut self, region: &mut Region, is_dispatched: bool) {
        for stmt in std::mem::take(&mut region.stmts) {
            self.statement(stmt, is_dispatched, &mut region.stmts);
        }
    }

    fn statement(&mut self, mut stmt: Stmt, is_dispatched: bool, into: &mut Vec<Stmt>) {
        let lanes = match stmt.op {
            Op::Parallel { .. } => {
                self.parallel(&mut stmt);
                return into.push(stmt);
            }
            Op::Loop { kind: LoopKind::Independent, .. } => self.in_lockstep(&stmt),
            _ => None,
        };
        let is_inlined = !matches!(stmt.op, Op::Reverse | Op::Fork { .. } | Op::Install { .. });
        stmt.regions.iter_mut().for_each(|inner| self.region(inner, is_dispatched && is_inlined));
        let Some(mut lanes) = lanes else { return into.extend(self.sequential(stmt)) };
        if !is_dispatched {
            let mut region = Region::of(std::mem::take(&mut lanes.stmts));
            self.dispatch(&mut region, stmt.span);
            lanes.stmts = region.stmts;
        }
        stmt.args = lanes.bounds();
        let otherwise = self.sequential(stmt);
        into.extend(self.either(lanes, otherwise));
    }

    fn parallel(&mut self, parallel: &mut Stmt) {
        let (chunks, task) = (parallel.args[0], &mut parallel.regions[0]);
        let is_own = |stmt: &Stmt| matches!(stmt.op, Op::Loop { kind: LoopKind::Elementwise, .. });
        self.row_length = task.free().into_iter().find(|&var| self.constant(var).is_some());

        let may_join_lanes = |stmt: &Stmt| self.options.split.is_none() && !is_elementary(&stmt.regions[0]);
        let lanes = task
            .stmts
            .iter()
            .find(|stmt| is_own(stmt) && may_join_lanes(stmt))
            .and_then(|looping| self.in_lockstep(looping));
        self.row_length = None;
        let pops = |stmt: &Stmt| match stmt.op {
            Op::Pull => !self.tapeless.contains(&stmt.args[0]),
            _ => matches!(stmt.op, Op::Recall | Op::Parallel { .. } | Op::Fork { .. }),
        };
        let uses_tape = task.stmts.iter().any(|stmt| is_own(stmt) && stmt.any(&pops));
        self.region(task, task.stmts.iter().any(is_own));
        let Some(position) = task.stmts.iter().position(is_own) else { return };
        let mut looping = task.stmts[position].clone();
        looping.args = lanes.as_ref().map_or(looping.args, |lanes| lanes.bounds());
        let (span, body) = (looping.span, &looping.regions[0]);
        let has_derivatives = body.any(&|stmt| self.is_linear(stmt));

        let tiled = self.check_tiles(body);
        if has_derivatives {
            self.outcome.nested.note(span, tiled.clone());
        }
        let split = (has_derivatives && !self.is_tangent && self.options.split.is_some())
            .then(|| tiled.and_then(|()| self.split(task, body)));
        let split = split.and_then(|attempt| self.outcome.split.note(span, attempt));
        // The tape gives its values back in one order only.
        let keeps_order = uses_tape && matches!(looping.op, Op::Loop { descending: true, .. });
        looping.op = Op::Loop { descending: keeps_order, kind: LoopKind::Elementwise };
        let mut stmts = Vec::new();
        match split {
            _ if keeps_order => stmts.push(looping),
            None => stmts = self.in_blocks(looping, chunks),
            Some(sections) => {
                if let Op::Parallel { sections: count, .. } = &mut parallel.op {
                    *count = sections.len();
                }
                for (number, body) in sections.into_iter().enumerate().filter(|(_, body)| !body.is_empty()) {
                    let mut section = looping.clone();
                    section.regions[0].stmts = body;
                    let (own, is_due) = (task.params[0], self.vars.named("is_section", Role::Value, Ty::Bool));
                    stmts.push(Stmt::plain(span, [is_due], Effect::Pure, code!(span=> #own.section == #number)));
                    stmts.push(
                        Stmt::new(span, [], Op::If, [is_due])
                            .with(Region::of(self.in_blocks(section, chunks)))
                            .with(Region::default()),
                    );
                }
            }
        }
        if let Some(lanes) = lanes {
            stmts = self.either(lanes, stmts);
        }
        task.stmts.splice(position..=position, stmts);
        self.dispatch(task, span);
    }

    fn in_blocks(&mut self, looping: Stmt, chunks: Var) -> Vec<Stmt> {
        let body = &looping.regions[0];
        let is_simple = body.stmts.iter().all(is_straight);
        if !is_simple && !body.stmts.iter().any(|stmt| stages::has_kernel(self.vars, stmt)) {
            return vec![looping];
        }
        let (strides, has_tiles) = (Strides::within_task(self.vars, body), self.check_tiles(body).is_ok());
        let mut blocked = Blocked::new(self.vars, &looping, true);
        self.open_windows(&mut blocked, &strides);
        self.fetch_ahead(&mut blocked);
        self.stage_math(&mut blocked);
        if is_simple && self.options.runs(Pass::Reductions) {
            self.spread_sums(&mut blocked);
        }
        if has_tiles {
            self.nest_directions(&mut blocked, chunks);
        }
        blocked.all_blocks(self.vars, [looping.args[0], looping.args[1]])
    }
}
