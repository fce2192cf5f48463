//! Lanes: the iterations of an independent loop run in lockstep, a block at a time.
//!
//! The body is cut into *segments* wherever a step is better taken for the whole block: at `exp` and
//! its kin, and around an inner loop that every lane runs equally often. Each segment becomes a loop
//! over the lanes that LLVM can vectorise, and what is the same in every lane is computed once.
//!
//! ```text
//! for i in 0..n {                 for block of 0..n {
//!     s = a[i];                       for lane { s[lane] = a[i] }
//!     for t in 0..m {                 for t in 0..m {
//!         s *= exp(v[t] * s);             v_t = v[t];
//!     }                                   for lane { x[lane] = v_t * s[lane] }
//!     sum += s;                           e = exp(x);
//! }                                       for lane { s[lane] *= e[lane] }
//!                                     }
//!                                     for lane { term[lane] = s[lane] };  sum += term.sum();
//!                                 }
//! ```
//!
//! `cut` finds the segments, `carry` passes values between them, and `sums` gives each lane its own
//! term of whatever several lanes add to.

mod carry;
mod classify;
mod cut;
mod filters;
mod interior;
mod isolate;
mod phases;
mod prune;
mod rows;
mod runs;
mod sums;
mod taps;
mod versions;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{Blocked, Scheduler, Strides};
use crate::ir::{Effect, LoopKind, Op, Region, Shape, Step, Stmt, Var, code};
use crate::passes::Pass;
use crate::ty::Ty;
use cut::{Cuts, Cutter, Piece, Segment};
pub(super) use interior::Reach;
pub(super) use prune::is_hint;
use versions::Version;

/// A sequential loop of fewer iterations is over before a block could be set up.
const FEWEST_ITERATIONS: usize = 8;
/// With fewer, an inner loop that could have had the lanes makes better use of them, and a kernel would
/// mostly wait for what has just been gathered.
const FEWEST_FOR_EFFORT: usize = 24;
/// A longer inner loop fills the lanes by itself.
const LONGEST_SHORT_LOOP: usize = 96;

/// What the pieces of one loop share.
struct Lockstep<'l> {
    /// The loop, with an empty body.
    frame: Blocked,
    strides: &'l Strides,
    reach: &'l Reach,
    is_narrow: bool,
    forms: HashMap<Var, sums::Linear>,
    /// The buffer of each variable that passes between segments.
    buffers: &'l BTreeMap<Var, Var>,
    stores: &'l BTreeSet<(Var, Option<usize>)>,
}

impl Scheduler<'_> {
    /// The loop in lockstep, unless it cannot run so or would gain nothing.
    pub(super) fn in_lockstep(&mut self, looping: &Stmt) -> Option<Version> {
        let (&Op::Loop { descending, kind: kind @ (LoopKind::Elementwise | LoopKind::Independent) }, &[start, end]) =
            (&looping.op, &looping.args[..])
        else {
            return None;
        };
        let (span, mut body) = (looping.span, looping.regions[0].clone());
        let is_float_work = |stmt: &Stmt| {
            self.is_linear(stmt)
                || matches!(stmt.op, Op::Math(_) | Op::Put | Op::Plain(_, _, Shape::Write | Shape::AddAssign))
        };
        if !self.options.runs(Pass::Lanes)
            || looping.is_open()
            || !body.any(&is_float_work)
            || !super::can_have_versions(&body)
        {
            return None;
        }
        let is_mark = |stmt: &mut Stmt| matches!(stmt.op, Op::Plain(_, _, Shape::Mark));
        let mut marks: Vec<_> = body.stmts.extract_if(.., is_mark).collect();
        let mut frame = Blocked::new(self.vars, looping, true);
        frame.body.clear();
        // Stages can run a kernel on SIMD lanes even where the body cannot be cut.
        let has_kernel = body.stmts.iter().any(|stmt| super::stages::has_kernel(self.vars, stmt));
        let guesses = taps::write_out(self.vars, &self.integers, &mut body);
        prune::prune(self.vars, &mut body, !self.is_tangent && !self.options.hessian);
        let bent = runs::bent_indices(self.vars, &body);
        // The ends of the loop will run before its interior, which the tape would not allow.
        let keeps_order = body.any(&|stmt| {
            matches!(
                stmt.op,
                Op::Call(_)
                    | Op::Pull
                    | Op::Operation { .. }
                    | Op::Save
                    | Op::Recall
                    | Op::Parallel { .. }
                    | Op::Fork { .. }
            )
        });
        let is_straight = body.stmts.iter().all(super::is_straight);
        let reach = if keeps_order || !is_straight || !bent.is_empty() {
            Reach::new()
        } else {
            interior::speculate(self.vars, &mut body)
        };
        let mut within = interior::limits_of(self.vars, &reach, span);
        if !keeps_order {
            within.extend(interior::whole_chunks(self.vars, &mut body));
        }
        let all_cuts = [Cuts::LoopsAndKernels, if has_kernel { Cuts::Kernels } else { Cuts::None }];
        let mut attempts = all_cuts.into_iter().flat_map(|cuts| [(cuts, true), (cuts, false)]);
        let cut =
            attempts.find_map(|attempt| Cutter::cut(self, (&body, &bent, &reach), &frame, descending, attempt))?;
        let has_inner_loops =
            body.any(&|stmt| matches!(stmt.op, Op::Loop { .. } | Op::Forever | Op::Parallel { .. } | Op::Fork { .. }));
        let is_scatter = |stmt: &Stmt| {
            matches!(stmt.op, Op::Address(Step::Index))
                && !self.vars[stmt.outs[0]].is_local
                && cut.strides.of(stmt.args[1]).is_none()
        };
        if !cut.is_cut && (has_inner_loops || body.stmts.iter().any(is_scatter)) {
            return None;
        }
        let (first, len) = (frame.first, frame.len);
        frame.before = cut.declarations;
        let mut lockstep = Lockstep {
            frame,
            strides: &cut.strides,
            reach: &reach,
            is_narrow: cut.is_narrow,
            forms: self.linear_forms(&body),
            buffers: &cut.buffers,
            stores: &cut.stores,
        };
        let mut stmts = self.assemble(&mut lockstep, cut.pieces);

        stmts.extend(marks.pop());
        stmts.splice(..0, marks);
        let width = self
            .vars
            .literal(if cut.is_narrow { code!(span=> __ad::NARROW) } else { code!(span=> __ad::BLOCK) }, Ty::Int);
        let range = self.vars.helper("interior");
        let mut limits = Vec::new();
        let mut keep_if = |before: Vec<Stmt>, holds| {
            limits.extend(before);
            limits
                .push(Stmt::plain(span, [], Effect::Writes, code!(span=> #range.keep_if(#holds))).shaped(Shape::Write));
        };
        guesses
            .into_iter()
            .for_each(|(constant, (read, value))| keep_if(vec![read], code!(span=> #constant as i64 == #value)));
        for &len in &cut.short_loops {
            let needed = super::slice::arithmetic_of(&body.stmts, len)?.into_iter().map(|at| body.stmts[at].clone());
            keep_if(needed.collect(), code!(span=> #len <= #LONGEST_SHORT_LOOP));
        }
        if !within.is_empty() {
            limits.extend(interior::narrow(&body, within, [start, range], span));
        }
        let bounds = if limits.is_empty() { [start, end] } else { ["start", "end"].map(|name| self.vars.index(name)) };
        let mut blocks =
            Stmt::new(span, [], Op::Blocks { descending: cut.is_descending }, [bounds[0], bounds[1], width])
                .with(Region::of(stmts).taking([first, len]));
        blocks.regions.extend((!bent.is_empty()).then(|| runs::indices_at(self.vars, &body, &bent, span)));
        let fewest_iterations = match kind {
            _ if cut.joins_pairs => FEWEST_FOR_EFFORT,
            LoopKind::Independent if cut.light_parts => FEWEST_FOR_EFFORT,
            LoopKind::Independent => FEWEST_ITERATIONS,
            _ => 0,
        };
        let stmts = [lockstep.frame.before, vec![blocks]].concat();
        Some(Version {
            stmts,
            span,
            whole: [start, end],
            fewest_iterations,
            interior: (!limits.is_empty()).then_some((range, limits, bounds)),
        })
    }

    fn assemble(&mut self, lockstep: &mut Lockstep, pieces: Vec<Piece>) -> Vec<Stmt> {
        let mut stmts = Vec::new();
        for piece in pieces {
            match piece {
                Piece::Once(stmt) => stmts.push(stmt),
                Piece::Loop(mut looping, inner) => {
                    looping.regions[0].stmts = self.assemble(lockstep, inner);
                    stmts.push(looping);
                }
                Piece::Lanes(segment) => stmts.extend(self.over_lanes(lockstep, segment)),
            }
        }
        stmts
    }

    fn over_lanes(&mut self, lockstep: &mut Lockstep, segment: Segment) -> Vec<Stmt> {
        let (descending, strides) = (segment.is_descending, lockstep.strides);
        let mut blocked =
            Blocked { body: segment.with_stores(lockstep, lockstep.frame.lane), ..lockstep.frame.empty() };
        if let Some(kernels) = self.kernels(lockstep, &blocked) {
            return kernels;
        }
        self.separate_sums(lockstep, &mut blocked);
        self.open_windows(&mut blocked, strides);
        // LLVM vectorises no scatter, however much it knows of the arrays.
        let scatters = blocked
            .body
            .iter()
            .any(|stmt| stmt.args.iter().any(|&arg| self.vars[arg].is_scattered) && strides.is_irregular(stmt));
        let together = if descending { None } else { self.rows_together(&blocked) };
        let mut body = Region::of(std::mem::take(&mut blocked.body));
        self.region(&mut body, true);
        blocked.body = body.stmts;
        lockstep.frame.before.append(&mut blocked.before);
        let body = std::mem::take(&mut blocked.body);
        let mut lanes = blocked.each_lane(self.vars, body, descending);
        if let Some((stmts, done)) = together {
            blocked.each_block.extend(stmts);
            lanes.args[0] = done;
        }
        let lanes = if scatters { lanes } else { self.isolate(&blocked.each_block, lanes) };
        [blocked.each_block, vec![lanes], blocked.after].concat()
    }

    fn kernels(&mut self, lockstep: &mut Lockstep, blocked: &Blocked) -> Option<Vec<Stmt>> {
        // A kernel reads and writes through windows.
        if self.options.hessian || ![Pass::Kernels, Pass::Windows].iter().all(|&pass| self.options.runs(pass)) {
            return None;
        }
        let (mut body, mut trial) = (Region::of(blocked.body.clone()), blocked.empty());
        if !self.is_tangent {
            self.gather_stencils(lockstep, &mut body, &mut trial, 2);
        }
        trial.body = body.stmts;
        let kernels = self.as_kernels(&trial, lockstep.strides, lockstep.reach, lockstep.is_narrow)?;
        lockstep.frame.before.append(&mut trial.before);
        Some([kernels, trial.after].concat())
    }
}
