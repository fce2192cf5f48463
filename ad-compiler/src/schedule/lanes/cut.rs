//! Cutting a loop's body into what runs once for a block and what runs for each lane.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::super::kernel::Items;
use super::super::stages::has_kernel;
use super::super::{Blocked, Scheduler, Strides};
use super::Reach;
use super::classify::Pairs;
use crate::ir::{Addresses, Effect, LoopKind, Op, Region, Shape, Stmt, Var, Vars, code};
use crate::ty::Ty;

/// Each kernel takes a few kilobytes of stack, and each buffer one or two.
const MOST_KERNELS: usize = 32;
const MOST_BUFFERS: usize = 96;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Cuts {
    None,
    Kernels,
    LoopsAndKernels,
}

pub(super) enum Piece {
    Once(Stmt),
    Lanes(Segment),
    /// A loop that the lanes run together.
    Loop(Stmt, Vec<Piece>),
}

pub(super) struct Segment {
    pub(super) number: usize,
    pub(super) stmts: Vec<Stmt>,
    /// What it defines or may change, as opposed to what it only fetches.
    pub(super) gives: BTreeSet<Var>,
    pub(super) is_descending: bool,
}

pub(super) struct Cut {
    pub(super) pieces: Vec<Piece>,
    pub(super) declarations: Vec<Stmt>,
    pub(super) strides: Strides,
    pub(super) buffers: BTreeMap<Var, Var>,
    /// The variables that go in their buffers, each with the segment that puts it there unless all do.
    pub(super) stores: BTreeSet<(Var, Option<usize>)>,
    pub(super) is_cut: bool,
    /// Whether each lane goes through so much memory that a block should be short.
    pub(super) is_narrow: bool,
    pub(super) is_descending: bool,
    /// Whether the lanes run an inner loop together that could have had lanes of its own.
    pub(super) joins_pairs: bool,
    /// The ends of such loops that are joined only if they are short.
    pub(super) short_loops: Vec<Var>,
    /// Whether a segment with little arithmetic has been parted into phases.
    pub(super) light_parts: bool,
}

/// What is known at one point of the body.
#[derive(Clone, Default)]
pub(super) struct Scope {
    pub(super) varying: BTreeSet<Var>,
    /// The statements of earlier segments, by what they define.
    pub(super) defined: HashMap<Var, Stmt>,
    /// The segments that those are in.
    pub(super) givers: HashMap<Var, usize>,
    /// Values that are the same in every lane, but that a lane might use up.
    pub(super) repeated: HashMap<Var, Stmt>,
}

/// The statements of the next segment.
#[derive(Default)]
struct Pending {
    /// Reads that LLVM cannot vectorise, which go in a loop of their own ahead of the rest.
    gathers: Vec<Stmt>,
    stmts: Vec<Stmt>,
}

pub(super) struct Cutter<'c> {
    pub(super) vars: &'c mut Vars,
    pub(super) tapeless: &'c HashSet<Var>,
    pub(super) items: &'c HashMap<Var, Items>,
    pub(super) reach: &'c Reach,
    pub(super) is_tangent: bool,
    pub(super) body: &'c Region,
    /// What the body defines.
    pub(super) inside: BTreeSet<Var>,
    pub(super) frame: &'c Blocked,
    pub(super) cuts: Cuts,
    /// Whether a segment may be parted into phases.
    pub(super) may_part: bool,
    pub(super) scope: Scope,
    /// Variables that have more than one value in an iteration.
    pub(super) changed: BTreeSet<Var>,
    /// Whether the loop adds to a cell that every lane has in common, and whether it does in
    /// the plane of tangents that an adjoint may have.
    pub(super) adds_to_common: [bool; 2],
    /// Columns that have a row of lanes for each iteration.
    pub(super) wide: BTreeSet<Var>,
    /// How many loops in lockstep enclose the current statement.
    depth: usize,
    kernels: usize,
    segments: usize,
    tape_segments: usize,
    is_reverse: bool,
    pub(super) cut: Cut,
}

impl<'c> Cutter<'c> {
    /// `bent` are the indices that move by one within a block.
    pub(super) fn cut(
        scheduler: &'c mut Scheduler,
        (body, bent, reach): (&'c Region, &[Var], &'c Reach),
        frame: &'c Blocked,
        is_reverse: bool,
        (cuts, may_part): (Cuts, bool),
    ) -> Option<Cut> {
        let (vars, tapeless, items) = (&mut *scheduler.vars, &scheduler.tapeless, &scheduler.items);
        let (mut changed, mut adds_to_common, mut uses_common) = (BTreeSet::new(), [false; 2], false);
        let (addresses, inside, strides) =
            (Addresses::of(vars, body), body.defined(), Strides::within_task(vars, body));
        let (mut keys, mut cells) = (HashMap::new(), HashSet::new());
        body.walk(&mut |stmt| {
            changed.extend(stmt.target().into_iter().chain(stmt.outs.iter().copied().filter(|&out| vars[out].mutable)));
            if let Op::Plain(_, Effect::Reads | Effect::Writes, Shape::Write | Shape::AddAssign | Shape::Other) =
                stmt.op
            {
                // What is written through a reference does not change the reference.
                let root = stmt.access().filter(|access| access.changes()).map(|access| access.root);
                changed.extend(root.filter(|&root| vars[root].mutable || !matches!(vars[root].ty, Ty::Ref { .. })));
            }
            if let Op::Address(_) = stmt.op {
                keys.insert(stmt.outs[0], stmt.args.get(1).copied());
            }
            if let Op::Store | Op::Take | Op::Clear | Op::Peek | Op::AddTo = stmt.op {
                // Otherwise it is a variable's cell, which serves one iteration after another.
                let mut keys = addresses.chain(stmt.args[0]).filter_map(|link| *keys.get(&link)?);
                let (is_keyed, any_link) =
                    (keys.any(|key| strides.of(key) != Some(0)), |test: &dyn Fn(Var) -> bool| {
                        addresses.chain(stmt.args[0]).any(test)
                    });
                let is_own =
                    is_keyed && !any_link(&|link| vars[link].is_slot) || any_link(&|link| cells.contains(&link));
                let adds = &mut adds_to_common[usize::from(vars[stmt.args[0]].is_tangent)];
                *if matches!(stmt.op, Op::AddTo) { adds } else { &mut uses_common } |= !is_own;
            }
            if let Op::Slot | Op::Cell = stmt.op {
                uses_common |= !vars[stmt.outs[0]].is_local;
                cells.insert(stmt.outs[0]);
            }
        });
        if uses_common {
            return None;
        }
        let varying: BTreeSet<_> = changed.iter().copied().chain([frame.index]).collect();
        let mut strides = Strides::of_lanes(frame.index, inside.clone());
        bent.iter().for_each(|&index| strides.note_steady(index));
        let cut = Cut {
            pieces: Vec::new(),
            declarations: Vec::new(),
            strides,

            buffers: BTreeMap::new(),
            stores: BTreeSet::new(),
            is_cut: false,
            is_narrow: false,
            is_descending: false,
            joins_pairs: false,
            short_loops: Vec::new(),
            light_parts: false,
        };
        let scope = Scope { varying, ..Scope::default() };
        let (wide, depth, kernels, segments, tape_segments) = Default::default();
        let mut cutter = Self {
            vars,
            tapeless,
            items,
            reach,
            is_tangent: scheduler.is_tangent,
            inside,
            may_part: may_part && !scheduler.options.hessian,
            body,
            frame,
            cuts,
            scope,
            changed,
            adds_to_common,
            wide,
            depth,
            kernels,
            segments,
            tape_segments,
            is_reverse,
            cut,
        };
        let pieces = cutter.region(&body.stmts)?;
        (cutter.cut.buffers.len() <= MOST_BUFFERS).then_some(Cut { pieces, ..cutter.cut })
    }

    fn region(&mut self, stmts: &[Stmt]) -> Option<Vec<Piece>> {
        let (mut pieces, mut pending, mut declared) = (Vec::new(), Pending::default(), Vec::new());
        for (position, stmt) in stmts.iter().enumerate() {
            if !self.is_tame(stmt) {
                return None;
            }
            self.cut.strides.note(self.vars, stmt);
            // A variable that is declared without a value cannot pass from one segment to the next.
            let due: Vec<_> = declared
                .extract_if(.., |declaration: &mut Stmt| stmt.any(&|stmt| stmt.args.contains(&declaration.outs[0])))
                .collect();
            let sets_variable = !due.is_empty();
            due.into_iter().for_each(|declaration| self.postpone(declaration, &mut pending));
            let next_loop = || stmts[position..].iter().find(|next| matches!(next.op, Op::Loop { .. }));
            match stmt.op {
                Op::Declare => declared.push(stmt.clone()),
                _ if sets_variable && !self.has_wide_column(stmt) => self.postpone(stmt.clone(), &mut pending),
                Op::Column
                    if next_loop().is_some_and(|next| self.joins_lanes(next)) && self.can_widen(stmt.outs[0]) =>
                {
                    self.wide.insert(stmt.outs[0]);
                    self.cut.is_narrow = true;
                    pieces.push(Piece::Once(stmt.clone()));
                }
                Op::Put | Op::Get if self.wide.contains(&stmt.args[0]) => {
                    let (span, row, lane) = (stmt.span, self.vars.helper("row"), self.frame.lane);
                    let &[column, index, ref values @ ..] = &stmt.args[..] else { return None };
                    pieces.push(Piece::Once(Stmt::plain(
                        span,
                        [row],
                        Effect::Reads,
                        code!(span=> __ad::row_of(#column, #index)),
                    )));
                    self.postpone(Stmt { args: [&[row, lane], values].concat(), ..stmt.clone() }, &mut pending);
                }
                Op::Loop { .. } if self.joins_lanes(stmt) || self.has_wide_column(stmt) => {
                    let pairs = self.over_pairs(stmt);
                    self.cut.joins_pairs |= pairs.is_some();
                    self.cut.short_loops.extend((pairs == Some(Pairs::OfFloats)).then_some(stmt.args[1]));
                    self.flush(&mut pending, &mut pieces)?;
                    let (outer, index) = (self.scope.clone(), stmt.regions[0].params[0]);
                    self.cut.strides.note_uniform(index);
                    self.depth += 1;
                    let mut inner = self.region(&stmt.regions[0].stmts)?;
                    (self.depth, self.scope, self.cut.is_cut) = (self.depth - 1, outer, true);
                    let (span, descending) =
                        (stmt.span, matches!(stmt.op, Op::Loop { descending: true, kind: LoopKind::Sequential }));
                    inner.splice(
                        ..0,
                        descending.then(|| {
                            Piece::Once(Stmt::plain(span, [index], Effect::Derived, code!(span=> __ad::opaque(#index))))
                        }),
                    );
                    let looping =
                        Stmt::new(span, [], Op::Loop { descending, kind: LoopKind::Sequential }, stmt.args.clone());
                    pieces.push(Piece::Loop(looping.with(Region::default().taking([index])), inner));
                }
                _ if self.has_wide_column(stmt) => return None,
                _ if self.is_uniform(stmt) => {
                    for &out in &stmt.outs {
                        self.scope.varying.remove(&out);
                        self.scope.defined.remove(&out);
                        self.cut.strides.note_uniform(out);
                        if !self.is_copy(out) {
                            self.scope.repeated.insert(out, stmt.clone());
                        }
                    }
                    pieces.push(Piece::Once(stmt.clone()));
                }
                Op::Math(rule)
                    if self.cuts >= Cuts::Kernels && self.kernels < MOST_KERNELS && has_kernel(self.vars, stmt) =>
                {
                    self.kernel(rule, stmt, &mut pending, &mut pieces)?;
                }
                _ => self.postpone(stmt.clone(), &mut pending),
            }
        }
        self.flush(&mut pending, &mut pieces)?;
        Some(pieces)
    }

    fn postpone(&mut self, stmt: Stmt, pending: &mut Pending) {
        let is_gather = self.depth > 0
            && matches!(stmt.op, Op::Plain(_, Effect::Pure, Shape::Element))
            && stmt.outs.iter().all(|out| self.vars[*out].ty.is_number() && !self.changed.contains(out))
            && (self.scope.varying.contains(&stmt.args[0]) || self.cut.strides.of(stmt.args[1]) != Some(1))
            && !pending.stmts.iter().any(|earlier| earlier.outs.iter().any(|out| stmt.args.contains(out)));
        self.scope.varying.extend(&stmt.outs);
        self.cut.is_narrow |= stmt.any(&|stmt| matches!(stmt.op, Op::Loop { .. }));
        let prefetch = self.prefetch(&stmt);
        if is_gather { pending.gathers.push(stmt) } else { pending.stmts.extend([stmt].into_iter().chain(prefetch)) }
    }

    /// A block goes through its rows in several passes, and the memory would be idle in all but the first.
    fn prefetch(&mut self, stmt: &Stmt) -> Option<Stmt> {
        let (span, &[row]) = (stmt.span, &stmt.outs[..]) else { return None };
        let is_row = matches!(&self.vars[row].ty, Ty::Ref { mutable: false, to } if matches!(**to, Ty::Slice(_)))
            && matches!(stmt.op, Op::Plain(_, Effect::Pure, _))
            && self.depth == 0
            && self.segments == 0
            && stmt.args.first().is_some_and(|whole| !self.scope.varying.contains(whole))
            && self.body.any(&|stmt| matches!(stmt.op, Op::Loop { .. }));
        let end = self.frame.end;
        is_row.then(|| Stmt::plain(span, [], Effect::Pure, code!(span=> __ad::prefetch_row(#row, __ad::NARROW, #end))))
    }

    fn kernel(&mut self, rule: &str, stmt: &Stmt, pending: &mut Pending, pieces: &mut Vec<Piece>) -> Option<()> {
        let (span, &Blocked { lane, len, .. }) = (stmt.span, self.frame);
        let (call, [inputs, outputs]) =
            super::super::stages::kernel(self.vars, rule, stmt, len, &mut self.cut.declarations);
        let fill = |(input, value)| Stmt::plain(span, [], Effect::Writes, code!(span=> #input.set(#lane, #value)));
        pending.stmts.extend(inputs.iter().zip(&stmt.args).map(fill));
        self.flush(pending, pieces)?;
        pieces.push(Piece::Once(call));
        for (&out, output) in stmt.outs.iter().zip(outputs) {
            self.scope.varying.insert(out);

            let fetch = Stmt::plain(span, [out], Effect::Derived, code!(span=> #output.get(#lane))).shaped(Shape::Lane);
            if self.changed.contains(&out) {
                pending.stmts.push(fetch)
            } else {
                _ = self.scope.defined.insert(out, fetch)
            }
        }
        (self.kernels, self.cut.is_cut) = (self.kernels + 1, true);
        Some(())
    }

    /// Ends a segment. It fails if one needs a value that cannot wait for it, or if the tape would
    /// give values back in the wrong order.
    fn flush(&mut self, pending: &mut Pending, pieces: &mut Vec<Piece>) -> Option<()> {
        let Pending { gathers, stmts } = std::mem::take(pending);
        let phases = match self.phases([&gathers[..], &stmts].concat()) {
            whole if whole.len() == 1 => vec![gathers, stmts],
            parts => parts,
        };
        for stmts in phases.into_iter().filter(|stmts| !stmts.is_empty()) {
            let any = |test: &dyn Fn(&Stmt) -> bool| stmts.iter().any(|stmt| stmt.any(&test));
            let mut is_descending = false;
            if any(&|stmt| self.uses_tape(stmt)) {
                // A second segment takes back what the first left for each lane. Calls keep their order.
                let only_pops = any(&|stmt| matches!(stmt.op, Op::Pull | Op::Recall))
                    && !any(&|stmt| matches!(stmt.op, Op::Call(_)));
                let is_second = self.tape_segments == 1 && only_pops && !self.is_reverse;
                if self.depth > 0 || self.tape_segments > 0 && !is_second {
                    return None;
                }
                (is_descending, self.cut.is_descending) = (is_second || self.is_reverse, self.is_reverse);
                self.tape_segments += 1;
            }
            let mut gives: BTreeSet<_> = stmts.iter().flat_map(|stmt| &stmt.outs).copied().collect();
            stmts.iter().for_each(|stmt| stmt.walk(&mut |stmt| gives.extend(self.may_change(stmt))));
            let fetches = self.fetch(&stmts)?;
            self.scope.defined.extend(stmts.iter().flat_map(|stmt| stmt.outs.iter().map(|&out| (out, stmt.clone()))));
            self.segments += 1;
            self.scope.givers.extend(gives.iter().map(|&var| (var, self.segments)));
            pieces.push(Piece::Lanes(Segment {
                number: self.segments,
                stmts: [fetches, stmts].concat(),
                gives,
                is_descending,
            }));
        }
        Some(())
    }
}
