//! Parting a segment's arithmetic from what a kernel cannot do, such as reads through an index array.
//!
//! ```text
//! for lane {                          for lane { d[lane] = x[a[i]] - ..; }         one lane at a time
//!     d = x[a[i]] - ..;               kernel: e = sqrt(d); d_b = ..;
//!     e = sqrt(d); d_b = ..;          for lane { x_b[a[i]] += d_b[lane] }          one lane at a time
//!     x_b[a[i]] += d_b;
//! }
//! ```
//!
//! Even phases go one lane at a time, and odd ones are kernels. A statement goes in the earliest phase of
//! its kind that keeps it behind all that it must follow.

use std::collections::{BTreeSet, HashMap};

use syn::{BinOp, Expr, ExprBinary};

use super::super::kernel::{Setting, Translator, Work};
use super::cut::Cutter;
use crate::ir::{Effect, Op, Shape, Step, Stmt, Var, code};
use crate::ty::Ty;

/// With less, phases pay only in a loop of many iterations.
const HEAVY_WORK: usize = 40;
const MOST_PHASES: usize = 5;
/// The instructions that a kernel must take over for each float that goes through a buffer for its sake.
/// It takes more if LLVM could have put the whole segment on SIMD lanes.
const WORTH_BUFFER: usize = 2;
const WORTH_BUFFER_IF_REGULAR: usize = 6;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// It can go in any phase.
    Either,
    Vector,
    Scalar,
}

/// What a statement does to memory. Only reads, and only additions, may pass each other.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Touch {
    Read,
    Add,
    Write,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Memory {
    Values,
    Cells,
}

impl Cutter<'_> {
    /// The statements of each phase. It is one phase unless more would be faster.
    pub(super) fn phases(&mut self, stmts: Vec<Stmt>) -> Vec<Vec<Stmt>> {
        let stays_whole = |stmt: &Stmt| {
            // Beside an inner loop, a little arithmetic is no reason for a second version.
            let is_loop = matches!(stmt.op, Op::Loop { .. } | Op::Forever) && !self.cut.is_cut;
            is_loop || self.uses_tape(stmt) || matches!(stmt.op, Op::Slot | Op::Cell | Op::Column)
        };
        if !self.may_part || stmts.iter().any(|stmt| stmt.is_open() || stmt.any(&stays_whole)) {
            return vec![stmts];
        }
        let (mut kinds, work) = self.kinds(&stmts);
        self.combine_gathered(&stmts, &mut kinds);
        let phases = self.number(&stmts, &kinds);
        let count = phases.iter().max().map_or(0, |last| last + 1);
        let has_scalars = kinds.contains(&Kind::Scalar);
        if count > MOST_PHASES || work == 0 || has_scalars && work < self.price(&stmts, &kinds) {
            return vec![stmts];
        }
        self.cut.is_cut |= has_scalars;
        // The memory is idle while a kernel runs, unless the next block's gathers are near.
        self.cut.is_narrow |= has_scalars && stmts.iter().any(|stmt| self.is_irregular(stmt));
        self.cut.light_parts |= has_scalars && work < HEAVY_WORK;
        let mut parts = vec![Vec::new(); count];
        for (stmt, phase) in stmts.into_iter().zip(phases) {
            let prefetch = self.prefetch_cell(&stmt, &parts[phase]).filter(|_| phase + 2 < count);
            parts[phase].extend([stmt].into_iter().chain(prefetch));
        }
        parts
    }

    /// What each statement is, and the work of those that kernels could do.
    fn kinds(&self, stmts: &[Stmt]) -> (Vec<Kind>, usize) {
        let is_outer = |var: Var| !self.scope.varying.contains(&var) || !self.inside.contains(&var);
        let (&Self { is_tangent, items, reach, .. }, strides, earlier) =
            (self, &self.cut.strides, Some(&self.scope.defined));
        let mut trial = Translator::new(
            self.vars,
            self.frame,
            Setting { is_tangent, items, strides, reach, is_outer: &is_outer, earlier },
        );
        let mut all = 0;
        let kinds = stmts.iter().map(|stmt| match trial.statement(stmt) {
            Some(Work::None) => Kind::Either,
            Some(Work::Arithmetic(work)) => (all += work, Kind::Vector).1,
            None => Kind::Scalar,
        });
        (kinds.collect(), all)
    }

    /// Takes a difference of two gathered floats, such as two points' coordinates, with the gather. One buffer then
    /// does for both.
    fn combine_gathered(&self, stmts: &[Stmt], kinds: &mut [Kind]) {
        let mut uses = HashMap::<Var, usize>::new();
        stmts.iter().for_each(|stmt| stmt.each_use(&mut |var| *uses.entry(var).or_default() += 1));
        let is_read = |stmt: &Stmt| matches!(stmt.op, Op::Plain(_, Effect::Pure, _));
        let scalars = stmts.iter().zip(&*kinds).filter(|&(stmt, &kind)| kind == Kind::Scalar && is_read(stmt));
        let gathered: BTreeSet<_> = scalars.flat_map(|(stmt, _)| &stmt.outs).collect();
        let is_spared = |var: &Var| gathered.contains(var) && uses[var] == 1 && self.vars[*var].ty == Ty::Float;
        for (stmt, kind) in stmts.iter().zip(kinds).filter(|(stmt, _)| is_read(stmt) && stmt.args.len() == 2) {
            let is_difference =
                || matches!(stmt.expression(), Some(Expr::Binary(ExprBinary { op: BinOp::Sub(_), .. })));
            if stmt.args.iter().all(is_spared) && is_difference() {
                *kind = Kind::Scalar;
            }
        }
    }

    fn number(&self, stmts: &[Stmt], kinds: &[Kind]) -> Vec<usize> {
        let (mut of_variable, mut of_memory) = (HashMap::<Var, usize>::new(), HashMap::new());
        let (mut phases, mut last_scalar) = (Vec::new(), 0);
        for (stmt, &kind) in stmts.iter().zip(kinds) {
            let (mut mentioned, mut touches) = (BTreeSet::new(), Vec::new());
            stmt.each_use(&mut |var| _ = mentioned.insert(var));
            stmt.walk(&mut |stmt| touches.extend(self.touches(stmt)));
            let clashes = |&(&(memory, earlier), _): &(&(Memory, Touch), &usize)| {
                touches.iter().any(|&(own, touch)| own == memory && (touch != earlier || touch == Touch::Write))
            };
            let bounds = mentioned.iter().filter_map(|var| of_variable.get(var));
            let earliest = bounds.chain(of_memory.iter().filter(clashes).map(|(_, phase)| phase)).max().copied();
            let earliest = earliest.unwrap_or(0);
            let phase = match kind {
                Kind::Either => earliest,
                Kind::Vector => earliest | 1,
                // These keep their order, so that a cell is touched only after the user's bounds check.
                Kind::Scalar => (last_scalar = earliest.next_multiple_of(2).max(last_scalar), last_scalar).1,
            };
            let changed = mentioned.iter().filter(|var| self.changed.contains(var));
            of_variable.extend(changed.chain(&stmt.outs).map(|&var| (var, phase)));
            for touch in touches {
                let latest = of_memory.entry(touch).or_default();
                *latest = phase.max(*latest);
            }
            phases.push(phase);
        }
        // A variable without a value yet is declared where it gets one.
        for (position, stmt) in stmts.iter().enumerate().rev() {
            let is_unset = matches!(stmt.op, Op::Declare) || kinds[position] != Kind::Vector && stmt.args.is_empty();
            let uses = |later: &usize| stmts[*later].any(&|inner| inner.args.iter().any(|arg| stmt.outs.contains(arg)));
            if is_unset && stmt.regions.is_empty() && stmt.outs.iter().any(|out| self.changed.contains(out)) {
                let first = (position + 1..stmts.len()).find(uses).map(|later| phases[later]);
                phases[position] =
                    first.filter(|phase| phase % 2 == 0 || kinds[position] == Kind::Either).unwrap_or(phases[position]);
            }
        }
        phases
    }

    fn touches(&self, stmt: &Stmt) -> Option<(Memory, Touch)> {
        let is_of_variable = || {
            let is_buffer = stmt.args.first().is_some_and(|&first| self.vars[first].is_lane_array);
            is_buffer || stmt.access().is_some_and(|access| access.is_whole && self.vars[access.root].ty.is_number())
        };
        match stmt.op {
            Op::Load | Op::Peek => Some((Memory::Cells, Touch::Read)),
            Op::AddTo | Op::Pull => Some((Memory::Cells, Touch::Add)),
            Op::Store | Op::Take | Op::Clear => Some((Memory::Cells, Touch::Write)),
            Op::Address(step) if step.follows_links() => Some((Memory::Cells, Touch::Read)),
            Op::Operation { .. } => Some((Memory::Cells, Touch::Read)),
            Op::Plain(_, Effect::Reads | Effect::Writes, _) if is_of_variable() => None,
            Op::Plain(_, Effect::Reads, _) | Op::Match(_) => Some((Memory::Values, Touch::Read)),
            Op::Plain(_, Effect::Writes, _) | Op::Verbatim(_) => Some((Memory::Values, Touch::Write)),
            _ => None,
        }
    }

    /// Asks for a cell while its value is gathered, so that the two are waited for together. Of several
    /// from one array in a row, such as a point's coordinates, the first will do.
    fn prefetch_cell(&self, stmt: &Stmt, before: &[Stmt]) -> Option<Stmt> {
        let (Op::Address(Step::Index), &[cells, key], span) = (&stmt.op, &stmt.args[..], stmt.span) else {
            return None;
        };
        let is_offset = |earlier: &Stmt| earlier.outs == [key] && matches!(earlier.op, Op::Plain(_, _, Shape::Sum));
        let is_due = !self.is_tangent
            && self.is_irregular(stmt)
            && !self.scope.varying.contains(&cells)
            && self.vars[key].ty == Ty::Int;
        (is_due && !before.iter().any(is_offset))
            .then(|| Stmt::plain(span, [], Effect::Pure, code!(span=> __ad::prefetch_cell(#cells, #key))))
    }

    fn is_irregular(&self, stmt: &Stmt) -> bool {
        self.cut.strides.is_irregular(stmt)
    }

    /// The work that the kernels must do to be worth the buffers between them and the rest.
    fn price(&self, stmts: &[Stmt], kinds: &[Kind]) -> usize {
        let floats_of = |kind: Kind| {
            let mut floats = BTreeSet::new();
            for (stmt, _) in stmts.iter().zip(kinds).filter(|&(_, &own)| own == kind) {
                stmt.walk(&mut |stmt| floats.extend(stmt.outs.iter().chain(&stmt.args).copied()));
            }
            floats.retain(|var| self.vars[*var].ty == Ty::Float && self.scope.varying.contains(var));
            floats
        };

        let is_scalar = |stmt: &Stmt| self.is_irregular(stmt) || matches!(stmt.op, Op::Loop { .. });
        let each = if stmts.iter().any(is_scalar) { WORTH_BUFFER } else { WORTH_BUFFER_IF_REGULAR };
        each * floats_of(Kind::Scalar).intersection(&floats_of(Kind::Vector)).count()
    }
}
