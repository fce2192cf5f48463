//! What must be saved: the forward values that the reverse sweep reads and cannot cheaply compute.
//!
//! A region is cut into segments after each statement that a jump can leave. A segment saves, as it
//! is left by any path, the values of its own region that its reverse needs. Values from further
//! out are left to the segment out there, so a loop saves its invariants once. If a region has
//! several segments, it also saves how far it got.

use std::collections::{BTreeSet, HashSet};

use proc_macro2::Span;

use super::{Sweeps, Swept, Transposer};
use crate::ir::{Effect, Label, Op, Region, Role, Shape, Stmt, Var, code, free_variables};
use crate::ty::Ty;

/// The most statements that are run again to spare one saved value, apart from offsets to an index.
const MOST_RECOMPUTED: usize = 12;

/// Where a region's values wait for its reverse.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Storage {
    /// Nowhere: the reverse is in their scope.
    InScope,
    /// In a variable of the frame, since the region runs at most once.
    Frame,
    Tape,
    /// At the loop's index in a `Column`.
    Column {
        column: Var,
        index: Var,
        /// Whether what its branches save goes there too, whichever is taken.
        has_frame: bool,
    },
}

impl Storage {
    /// The storage for a branch of a region that has this one.
    pub(super) fn of_branch(self) -> Self {
        if matches!(self, Self::InScope | Self::Frame | Self::Column { has_frame: true, .. }) {
            Self::Frame
        } else {
            Self::Tape
        }
    }
}

/// How the reverse sweep can get a variable. One that has none cannot be had.
#[derive(Clone)]
pub(super) struct Availability {
    /// How many loops enclose its definition.
    level: usize,
    /// Its statement, and how many run again with it.
    recomputed: Option<(Stmt, usize)>,
    /// Its statement, if that is worth running again only when its arguments are at hand anyway.
    fallback: Option<Stmt>,
    /// Whether the reverse has it without saving anything in this loop.
    is_free: bool,
}

/// How the reverse of a segment gets the values that it needs.
#[derive(Default)]
struct Provision {
    saved: Vec<Var>,
    recomputed: Vec<Stmt>,
    seen: HashSet<Var>,
}

/// Whether it is a quotient or a partial of one, which takes longer than reading it back.
fn is_division(stmt: &Stmt) -> bool {
    matches!(stmt.op, Op::Plain(_, Effect::Derived, _))
        || matches!(stmt.expression(), Some(syn::Expr::Binary(syn::ExprBinary { op: syn::BinOp::Div(_), .. })))
}

impl Transposer<'_> {
    pub(super) fn note_parameter(&mut self, parameter: Var, sweeps: Sweeps) {
        let ty = &self.vars[parameter].ty;
        if sweeps == Sweeps::Joint && matches!(ty, Ty::Ref { mutable: false, .. }) {
            self.lent.insert(parameter);
        }
        let is_lent = sweeps == Sweeps::Joint && matches!(ty, Ty::Ref { .. }) && ty.is_frozen();
        if is_lent || self.vars.can_be_saved(parameter) {
            self.note_given(parameter);
        }
    }

    /// A variable that the reverse has for itself, such as a loop's index.
    pub(super) fn note_given(&mut self, var: Var) {
        self.availability
            .insert(var, Availability { level: self.level, recomputed: None, fallback: None, is_free: true });
    }

    pub(super) fn note_saved(&mut self, var: Var) {
        if self.vars.can_be_saved(var) {
            self.availability
                .insert(var, Availability { level: self.level, recomputed: None, fallback: None, is_free: false });
        }
    }

    pub(super) fn note_definition(&mut self, stmt: &Stmt) {
        stmt.outs.iter().for_each(|&out| self.note_saved(out));
        let is_invariant = |arg: &Var| {
            self.vars.is_literal(*arg)
                || !self.vars[*arg].mutable && self.availability.get(arg).is_some_and(|known| known.level < self.level)
        };
        if matches!(stmt.op, Op::Math("sqrt" | "powi" | "recip" | "abs"))
            && self.recomputes
            && self.level > 0
            && stmt.args.iter().all(is_invariant)
            && !self.vars[stmt.outs[0]].mutable
        {
            // LLVM takes these out of the reverse loop.
            let known =
                Availability { level: self.level, recomputed: Some((stmt.clone(), 1)), fallback: None, is_free: true };
            self.availability.extend(stmt.outs.iter().map(|&out| (out, known.clone())));
        }
        let &[out] = &stmt.outs[..] else { return };
        if self.vars[out].is_local {
            let is_free = stmt.args.iter().all(|arg| self.availability.get(arg).is_none_or(|known| known.is_free));
            self.availability.insert(
                out,
                Availability { level: self.level, recomputed: Some((stmt.clone(), 1)), fallback: None, is_free },
            );
            return;
        }
        let is_address = matches!(stmt.op, Op::Address(step) if !step.follows_links()) || matches!(stmt.op, Op::Copy);
        let is_pure =
            matches!(stmt.op, Op::Plain(_, Effect::Derived | Effect::Pure, _)) || self.repeatable.contains(&out);
        // Outside any loop, keeping a value costs nothing.
        let is_worthwhile = self.recomputes && self.level > 0
            || !self.vars.can_be_saved(out)
            || matches!(stmt.op, Op::Plain(_, Effect::Derived, _)) && self.level > 0;
        if !(is_address || is_pure) || !is_worthwhile || self.vars[out].mutable {
            return;
        }
        let is_offset = matches!(stmt.op, Op::Plain(_, _, Shape::Sum | Shape::Difference | Shape::Cast | Shape::Nth));
        let (mut cost, mut is_free) = (usize::from(!is_offset), true);
        for &arg in stmt.args.iter().filter(|&&arg| !self.vars.is_literal(arg)) {
            let Some(known) = self.availability.get(&arg).filter(|_| !self.vars[arg].mutable) else { return };
            if known.level == self.level {
                cost += known.recomputed.as_ref().map_or(0, |(_, cost)| *cost);
                is_free &= known.is_free;
            }
        }
        // An index takes less room than the address that it leads to.
        if cost <= MOST_RECOMPUTED && (is_free || is_address || self.level == 0) {
            self.availability.insert(
                out,
                Availability { level: self.level, recomputed: Some((stmt.clone(), cost)), fallback: None, is_free },
            );
        } else if let Some(known) = self.availability.get_mut(&out) {
            known.fallback = Some(stmt.clone()).filter(|stmt| !is_division(stmt));
        }
    }

    /// Both sweeps of a region. `seeds` are twins of it, and what their adjoints start with.
    pub(super) fn region(&mut self, region: Region, storage: Storage, seeds: &[(Var, Var)]) -> Swept {
        let mut own: BTreeSet<_> =
            region.params.iter().copied().filter(|param| !self.availability.contains_key(param)).collect();
        own.iter().for_each(|&param| self.note_saved(param));
        let has_frame = matches!(storage, Storage::Column { has_frame: true, .. });
        self.frames.extend(has_frame.then(Vec::new));
        let mut segments = vec![(Swept::default(), false)];
        for stmt in region.stmts {
            let (is_open, swept) = (stmt.is_open(), self.statement(stmt, storage));
            own.extend(swept.forward.iter().flat_map(|stmt| &stmt.outs));
            let (segment, ends_open) = segments.last_mut().expect("there is always one");
            segment.forward.extend(swept.forward);
            segment.reverse.extend(swept.reverse.into_iter().rev());
            *ends_open = is_open;
            if is_open {
                segments.push(Default::default());
            }
        }
        if let Some(frame) = self.frames.pop_if(|_| has_frame) {
            own.extend(frame.iter().flat_map(|stmt| &stmt.outs));
            segments[0].0.forward.splice(..0, frame);
        }
        let last_in_reverse = segments.iter().rposition(|(segment, _)| !segment.reverse.is_empty()).unwrap_or(0);
        let progress = (last_in_reverse > 0).then(|| (self.site(storage), self.vars.index("progress")));
        let (mut forward, mut reverses, count) = (Vec::new(), Vec::new(), segments.len());
        for (number, (mut segment, ends_open)) in segments.into_iter().enumerate() {
            segment.reverse.reverse();
            let saving = self.provide(&mut segment.reverse, &own, storage);
            let reached = self.vars.count(number);
            let progress = progress.map(|(site, _)| self.save(site, storage, &[reached]));
            if ends_open {
                before_exits(
                    &mut segment.forward,
                    &[Vec::from_iter(saving.clone()), Vec::from_iter(progress.clone())].concat(),
                );
            }
            forward.extend(segment.forward.into_iter().chain(saving).chain(progress.filter(|_| number + 1 == count)));
            reverses.push(segment.reverse);
        }
        let mut reverse = self.seed(seeds);
        reverse.extend(progress.map(|(site, progress)| self.recall(site, storage, &[progress])));
        for (number, stmts) in reverses.into_iter().enumerate().rev().filter(|(_, stmts)| !stmts.is_empty()) {
            match progress.filter(|_| number > 0) {
                Some((_, progress)) => {
                    reverse.extend(self.only_if(code!(Span::call_site()=> #progress >= #number), stmts))
                }
                None => reverse.extend(stmts),
            }
        }
        self.declare_adjoints(&mut reverse, own.into_iter());
        Swept { forward, reverse }
    }

    pub(super) fn only_if(&mut self, condition: proc_macro2::TokenStream, stmts: Vec<Stmt>) -> [Stmt; 2] {
        let (span, ran) = (Span::call_site(), self.vars.named("ran", Role::Value, Ty::Bool));
        [
            Stmt::plain(span, [ran], Effect::Pure, condition),
            Stmt::new(span, [], Op::If, [ran]).with(Region::of(stmts)).with(Region::default()),
        ]
    }

    /// Starts `reverse` with what it needs of `own`. Returns the statement that saves that.
    fn provide(&mut self, reverse: &mut Vec<Stmt>, own: &BTreeSet<Var>, storage: Storage) -> Option<Stmt> {
        let needed = free_variables(reverse, &[]);
        let plan = |at_hand: &HashSet<Var>| {
            let mut provision = Provision::default();
            needed.iter().for_each(|&var| self.plan(var, own, storage, at_hand, &mut provision));
            provision
        };
        let Provision { saved, recomputed, .. } = plan(&plan(&HashSet::new()).seen);
        let site = (!saved.is_empty()).then(|| self.site(storage));
        reverse.splice(..0, site.map(|site| self.recall(site, storage, &saved)).into_iter().chain(recomputed));
        site.map(|site| self.save(site, storage, &saved))
    }

    fn plan(&self, var: Var, own: &BTreeSet<Var>, storage: Storage, at_hand: &HashSet<Var>, provision: &mut Provision) {
        if !own.contains(&var)
            || !provision.seen.insert(var)
            || storage == Storage::InScope && self.vars.can_be_saved(var) && !self.vars[var].is_local
        {
            return;
        }
        let known = self.availability.get(&var);
        let is_ready = |stmt: &&Stmt| {
            at_hand.contains(&var) && stmt.args.iter().all(|arg| at_hand.contains(arg) || self.vars.is_literal(*arg))
        };
        let fallback = known.and_then(|known| known.fallback.as_ref()).filter(is_ready);
        match known.and_then(|known| known.recomputed.as_ref()).map(|(stmt, _)| stmt).or(fallback) {
            Some(stmt) => {
                stmt.args.iter().for_each(|&arg| self.plan(arg, own, storage, at_hand, provision));
                provision.recomputed.push(stmt.clone());
            }
            None => provision.saved.push(var),
        }
    }

    fn site(&mut self, storage: Storage) -> Var {
        if let Storage::Column { column, .. } = storage {
            return column;
        }
        let (span, site) = (Span::call_site(), self.vars.helper("saved"));
        match (storage, self.frames.last_mut()) {
            (Storage::Frame, Some(frame)) => frame.push(Stmt::plain(
                span,
                [self.vars.mutable(site)],
                Effect::Writes,
                code!(span=> __ad::Kept::unset()),
            )),
            _ => self.sites.push(site),
        }
        site
    }

    fn save(&mut self, site: Var, storage: Storage, values: &[Var]) -> Stmt {
        let span = Span::call_site();
        match storage {
            Storage::Column { index, .. } => Stmt::new(span, [], Op::Put, [&[site, index], values].concat()),
            Storage::Frame => {
                Stmt::plain(span, [], Effect::Writes, code!(span=> #site = __ad::Kept::of((#(#values),*))))
                    .shaped(Shape::Write)
            }
            _ => Stmt::new(span, [], Op::Save, [&[site], values].concat()),
        }
    }

    fn recall(&mut self, site: Var, storage: Storage, values: &[Var]) -> Stmt {
        let span = Span::call_site();
        match storage {
            Storage::Column { index, .. } => Stmt::new(span, values, Op::Get, [site, index]),
            Storage::Frame => Stmt::plain(span, values, Effect::Reads, code!(span=> __ad::Kept::get(#site))),
            _ => Stmt::new(span, values, Op::Recall, [site]),
        }
    }
}

/// Puts `extra` before each jump that leaves the last of `stmts`.
fn before_exits(stmts: &mut Vec<Stmt>, extra: &[Stmt]) {
    fn insert(mut stmt: Stmt, inner: &mut Vec<Label>, extra: &[Stmt], into: &mut Vec<Stmt>) {
        let depth = inner.len();
        match stmt.op {
            Op::Break(label) if !inner.contains(&label) => into.extend_from_slice(extra),
            Op::Block(Some(label)) => inner.push(label),
            _ => {}
        }
        for region in &mut stmt.regions {
            std::mem::take(&mut region.stmts)
                .into_iter()
                .for_each(|stmt| insert(stmt, inner, extra, &mut region.stmts));
        }
        inner.truncate(depth);
        into.push(stmt);
    }

    if let Some(last) = stmts.pop_if(|_| !extra.is_empty()) {
        insert(last, &mut Vec::new(), extra, stmts);
    }
}
