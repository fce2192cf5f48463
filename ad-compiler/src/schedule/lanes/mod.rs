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
mod isolate;
mod runs;
mod sums;

use std::collections::{BTreeMap, BTreeSet};

use super::{Blocked, Scheduler, Strides};
use crate::ir::{Effect, LoopKind, Op, Region, Role, Shape, Step, Stmt, Var, code};
use crate::ty::Ty;
use cut::{Cuts, Cutter, Piece, Segment};

/// A sequential loop of fewer iterations is over before a block could be set up.
const FEWEST_ITERATIONS: usize = 8;

/// What the pieces of one loop share.
struct Lockstep<'l> {
    /// The loop, with an empty body.
    frame: Blocked,
    strides: &'l Strides,
    /// The buffer of each variable that passes between segments.
    buffers: &'l BTreeMap<Var, Var>,
    stores: &'l BTreeSet<(Var, Option<usize>)>,
}

impl Scheduler<'_> {
    /// The loop in lockstep, unless it cannot run so or would gain nothing.
    pub(super) fn in_lockstep(&mut self, looping: &Stmt) -> Option<Vec<Stmt>> {
        let (&Op::Loop { descending, kind: LoopKind::Elementwise | LoopKind::Independent }, &[start, end]) =
            (&looping.op, &looping.args[..])
        else {
            return None;
        };
        let (span, mut body) = (looping.span, looping.regions[0].clone());
        let is_float_work = |stmt: &Stmt| {
            self.is_linear(stmt)
                || matches!(stmt.op, Op::Math(_) | Op::Put | Op::Plain(_, _, Shape::Write | Shape::AddAssign))
        };
        if looping.is_open() || !body.any(&is_float_work) || !super::can_have_versions(&body) {
            return None;
        }
        let is_mark = |stmt: &mut Stmt| matches!(stmt.op, Op::Plain(_, _, Shape::Mark));
        let mut marks: Vec<_> = body.stmts.extract_if(.., is_mark).collect();
        let mut frame = Blocked::new(self.vars, looping, true);
        frame.body.clear();
        // Stages can run a kernel on SIMD lanes even where the body cannot be cut.
        let has_kernel = body.stmts.iter().any(|stmt| super::stages::has_kernel(self.vars, stmt));
        let bent = runs::bent_indices(self.vars, &body);
        let attempt = |cuts| Cutter::cut(self.vars, &self.tapeless, (&body, &bent), &frame, descending, cuts);
        let cut = [Cuts::LoopsAndKernels, if has_kernel { Cuts::Kernels } else { Cuts::None }]
            .into_iter()
            .find_map(attempt)?;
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
        let mut lockstep = Lockstep { frame, strides: &cut.strides, buffers: &cut.buffers, stores: &cut.stores };
        let mut stmts = self.assemble(&mut lockstep, cut.pieces);
        stmts.extend(marks.pop());
        stmts.splice(..0, marks);
        let width = self
            .vars
            .literal(if cut.is_narrow { code!(span=> __ad::NARROW) } else { code!(span=> __ad::BLOCK) }, Ty::Int);
        let mut blocks = Stmt::new(span, [], Op::Blocks { descending: cut.is_descending }, [start, end, width])
            .with(Region::of(stmts).taking([first, len]));
        blocks.regions.extend((!bent.is_empty()).then(|| runs::indices_at(self.vars, &body, &bent, span)));
        Some([lockstep.frame.before, vec![blocks]].concat())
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
        self.separate_sums(lockstep, &mut blocked);
        self.open_windows(&mut blocked, strides);
        let mut body = Region::of(std::mem::take(&mut blocked.body));
        self.region(&mut body, true);
        blocked.body = body.stmts;
        lockstep.frame.before.append(&mut blocked.before);
        let body = std::mem::take(&mut blocked.body);
        let lanes = blocked.each_lane(self.vars, body, descending);
        let lanes = self.isolate(&blocked.each_block, lanes);
        [blocked.each_block, vec![lanes], blocked.after].concat()
    }

    /// Chooses between the two versions of a loop.
    pub(super) fn scalar_or(&mut self, looping: &Stmt, lanes: Vec<Stmt>, otherwise: Vec<Stmt>) -> Vec<Stmt> {
        let (span, is_scalar) =
            (looping.span, self.vars.literal(code!(looping.span=> const { __D::IS_SCALAR }), Ty::Bool));
        let branch = |condition, then, otherwise| {
            Stmt::new(span, [], Op::If, [condition]).with(Region::of(then)).with(Region::of(otherwise))
        };
        let (Op::Loop { kind: LoopKind::Independent, .. }, &[start, end]) = (&looping.op, &looping.args[..]) else {
            return vec![branch(is_scalar, lanes, otherwise)];
        };
        // The constant has a test of its own, so that the vector forms do not compile what it guards.
        let is_short = self.vars.named("is_short", Role::Value, Ty::Bool);
        let test = Stmt::plain(
            span,
            [is_short],
            Effect::Pure,
            code!(span=> !#is_scalar || #end - #start < #FEWEST_ITERATIONS),
        );
        let in_lanes = branch(is_scalar, lanes, Vec::new());
        vec![test, branch(is_short, otherwise, vec![in_lanes])]
    }
}
