//! The plan for each differentiated array that a parallel loop captures. Its iterations only read
//! it, or rustc would have refused, but in the adjoint they all add to it. `docs/plans.md` describes
//! the plans.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::ir::{Effect, LoopKind, Op, Program, Region, Role, Shape, Step, Stmt, Var, Vars, code};
use crate::options::Options;
use crate::schedule::Strides;

#[derive(Clone, Copy)]
pub(super) enum Plan {
    /// The loop takes it by `&mut` or by value, as the type of these `Items` confirms if one must.
    Exclusive(Option<Var>),
    /// Every iteration reads it at one index, or one chunk, that no other iteration does.
    OwnElement,
    /// It is read at consecutive indices, in windows that those of other iterations may overlap.
    Stencil,
    /// Every iteration reads the same elements.
    Accumulator,
    /// This statement reads it in a way that shows no order.
    Scatter(proc_macro2::Span),
}

pub(super) struct Planner<'p> {
    pub(super) exclusive: &'p HashMap<Var, Option<Var>>,
    pub(super) chunk_numbers: &'p HashMap<Var, Var>,
    pub(super) options: &'p Options,
}

pub(super) fn plan(program: &mut Program, options: &Options) {
    let Program { vars, exclusive, chunk_numbers, body, .. } = program;
    Planner { exclusive, chunk_numbers, options }.region(vars, body);
}

impl Planner<'_> {
    fn region(&self, vars: &mut Vars, region: &mut Region) {
        for mut stmt in std::mem::take(&mut region.stmts) {
            if let Op::Parallel { .. } = stmt.op {
                self.parallel(vars, &mut stmt, &mut region.stmts);
            }
            stmt.regions.iter_mut().for_each(|inner| self.region(vars, inner));
            region.stmts.push(stmt);
        }
    }

    fn parallel(&self, vars: &mut Vars, parallel: &mut Stmt, before: &mut Vec<Stmt>) {
        let (span, task) = (parallel.span, &mut parallel.regions[0]);
        let mut plans = self.plans(vars, task);
        // Where two arrays overlap, the first is the one that is added to in place.
        plans.sort_by_key(|&(_, plan)| !matches!(plan, Plan::OwnElement));
        if !self.options.plain && self.options.split.is_none() {
            before.extend(self.redivide(vars, &mut parallel.args[0], task, &plans));
        }
        let is_whole = vars.boolean(self.options.split.is_none());
        let may_scatter = !self.options.plain && self.options.split.is_none();
        let (mut renamed, mut shares) = (BTreeMap::new(), Vec::new());
        for (twin, plan) in plans {
            let choice = match plan {
                Plan::Exclusive(Some(items)) => {
                    code!(span=> if __ad::is_exclusive(#items) { __ad::Sharing::Exclusive } else { __ad::Sharing::Shared })
                }
                Plan::Exclusive(None) => code!(span=> __ad::Sharing::Exclusive),
                Plan::OwnElement => code!(span=> __ad::Sharing::OwnElement),
                _ => code!(span=> __ad::Sharing::Shared),
            };
            let (sharing, shared) = (vars.helper(&format!("{}_sharing", vars[twin].name)), vars.like(twin, Role::Twin));
            vars[shared].is_scattered = may_scatter && !matches!(plan, Plan::Exclusive(_) | Plan::OwnElement);
            before.push(Stmt::plain(span, [sharing], Effect::Derived, choice));
            renamed.insert(twin, shared);
            shares.push(Stmt::new(span, [shared], Op::Share, [twin, task.params[0], sharing, is_whole]));
        }
        task.rename_uses(&|var| renamed.get(&var).copied().unwrap_or(var));
        task.stmts.splice(..0, shares);
    }

    /// Suits the chunks to how the loop reads its shared arrays, unless the user's code can see them.
    fn redivide(&self, vars: &mut Vars, chunks: &mut Var, task: &Region, plans: &[(Var, Plan)]) -> Option<Stmt> {
        let looping = task.stmts.iter().find(|stmt| matches!(stmt.op, Op::Loop { kind: LoopKind::Elementwise, .. }))?;
        let (span, reads) = (looping.span, Reads::of(vars, task, self.chunk_numbers));
        let shared = plans.iter().filter(|(_, plan)| !matches!(plan, Plan::Exclusive(_) | Plan::OwnElement));
        let (mut is_local, mut is_swept) = (false, false);
        for &(array, _) in shared {
            let sweeps = reads.of_array(array).any(|read| read.moves && !read.varies);
            is_local |= !sweeps && reads.of_array(array).any(|read| read.varies);
            is_swept |= sweeps;
        }
        let division = if is_swept { code!(span=> wide) } else { is_local.then(|| code!(span=> staggered))? };
        let even = std::mem::replace(chunks, vars.helper("chunks"));
        Some(Stmt::plain(span, [*chunks], Effect::Reads, code!(span=> #even.#division())))
    }

    /// The plan for each twin that the task captures and that may lead to cells.
    pub(super) fn plans(&self, vars: &Vars, task: &Region) -> Vec<(Var, Plan)> {
        let captured = task
            .free()
            .into_iter()
            .filter(|&var| vars.is_twin(var) && !vars[var].is_tangent && !vars[var].ty.is_flat());
        let reads = Reads::of(vars, task, self.chunk_numbers);
        let plan = |twin| match self.exclusive.get(&twin) {
            Some(&items) => Plan::Exclusive(items),
            None if !self.options.plain && reads.are_own_elements(twin) => Plan::OwnElement,
            None => reads.plan(twin),
        };
        captured.map(|twin| (twin, plan(twin))).collect()
    }
}

/// How one task uses what it captures.
#[derive(Default)]
struct Reads<'t> {
    all: Vec<Read<'t>>,
    /// What a parallel construct inside the task captures in turn.
    nested: BTreeSet<Var>,
}

struct Read<'t> {
    stmt: &'t Stmt,
    /// Whether the index, or the number of the chunk, is different in each iteration.
    is_own: bool,
    /// Whether the index moves by one in some loop around it.
    is_consecutive: bool,
    /// Whether the index changes in some loop around it.
    moves: bool,
    /// Whether it depends on the iteration at all.
    varies: bool,
}

impl<'t> Reads<'t> {
    fn of(vars: &Vars, task: &'t Region, chunk_numbers: &HashMap<Var, Var>) -> Self {
        let (mut own, mut loops, mut reads) = (None, Vec::new(), Self::default());
        task.walk(&mut |stmt| match stmt.op {
            Op::Loop { kind, .. } => {
                own = own.or(kind.is_parallel().then(|| &stmt.regions[0]));
                loops.push(Strides::within_task(vars, &stmt.regions[0]));
            }
            Op::Parallel { .. } | Op::Fork { .. } => reads.nested.extend(stmt.regions.iter().flat_map(Region::free)),
            _ => {}
        });
        let strides = own.map(|body| Strides::new(vars, task, body));
        let mut varying = BTreeSet::from([task.params[0]]);
        task.walk(&mut |stmt| {
            // Where a loop ends, or which iteration it skips, hardly changes which indices it goes through.
            let inputs = if matches!(stmt.op, Op::Loop { .. } | Op::Plain(_, _, Shape::Skip)) {
                &stmt.args[..1]
            } else {
                &stmt.args[..]
            };
            let varies = inputs.iter().any(|arg| varying.contains(arg));
            let defined = stmt.outs.iter().chain(stmt.regions.iter().flat_map(|region| &region.params));
            let is_opaque = matches!(stmt.op, Op::Declare | Op::Plain(_, Effect::Writes, _));
            varying.extend(defined.filter(|&&var| varies || is_opaque || vars[var].mutable));
            let (key, number) = match stmt.op {
                Op::Address(Step::Index) => (stmt.args.get(1), stmt.args.get(1)),
                Op::Address(Step::Slice { .. }) => (stmt.args.get(1), chunk_numbers.get(&stmt.outs[0])),
                _ => (None, None),
            };
            let stride = number.zip(strides.as_ref()).and_then(|(&number, strides)| strides.of(number));
            reads.all.push(Read {
                stmt,
                is_own: stride.is_some_and(|stride| stride != 0),
                is_consecutive: key
                    .is_some_and(|&key| loops.iter().any(|strides| matches!(strides.of(key), Some(1 | -1)))),
                moves: key.is_some_and(|&key| loops.iter().any(|strides| strides.of(key) != Some(0))),
                varies,
            });
        });
        reads
    }

    fn of_array(&self, array: Var) -> impl Iterator<Item = &Read<'t>> {
        self.all.iter().filter(move |read| read.stmt.args.contains(&array))
    }

    fn are_own_elements(&self, array: Var) -> bool {
        let first = self.of_array(array).next().map(|read| &read.stmt.args);
        // An inner parallel loop would merge its tasks' copies of the whole array.
        !self.nested.contains(&array) && self.of_array(array).all(|read| read.is_own && Some(&read.stmt.args) == first)
    }

    fn plan(&self, array: Var) -> Plan {
        let is_orderly = |read: &&Read| match read.stmt.op {
            Op::Address(_) => !read.varies || read.is_consecutive || read.is_own,
            _ => matches!(read.stmt.op, Op::Load),
        };
        match self.of_array(array).find(|read| !is_orderly(read)) {
            Some(read) => Plan::Scatter(read.stmt.span),
            None if self.of_array(array).any(|read| read.varies) => Plan::Stencil,
            None => Plan::Accumulator,
        }
    }
}
