//! A task's additions to adjoints that other tasks also add to. Nothing races, and no bit depends on
//! who ran what.
//!
//! Each array that a loop captures is divided among the tasks as the iterations are. A task adds in
//! place to its own part, its *home*. Anything else waits in a [`Mirror`] of the array until the
//! loop has ended. Every choice depends on indices, counts and which arrays overlap, never on an
//! address itself, which would vary from run to run.
//!
//! Invariants: all tasks of a loop capture the same arrays in the same order, and so agree on their
//! homes; tasks whose homes overlap do not run at the same time; arrays and loose floats outlive the merge; the merge runs while no task does.

#![allow(unsafe_code)]

use std::any::TypeId;
use std::collections::BTreeMap;
use std::ops::Range;

use super::Arena;
use super::loans::Loans;
use super::loose::{LINE, Loose};
use super::mirror::{Array, Mirror};
use super::shortcuts::{Grid, Shortcut, Shortcuts};
use crate::directions::Directions;
use crate::mode::Mode;
use crate::scalar::Scalar;
use crate::twin::{At, Owner, Real, Span, Twin};

/// Clearing and merging so many bytes takes as long as a search. A task that keeps returning to more parts of
/// an array than its shortcuts hold thus gets a copy of all of it.
const BYTES_PER_SEARCH: usize = 512;

/// The additions of one task. At depth zero, outside any parallel loop, it stays empty.
#[derive(Default)]
pub struct Deferred {
    depth: u32,
    /// How many tasks the loops around this one have, all told.
    crowd: usize,
    /// Those of captured arrays come first.
    pub(super) mirrors: Vec<Mirror>,
    captured: usize,
    /// The positions of the other mirrors.
    met: BTreeMap<(usize, usize, usize), usize>,
    /// The memory that some task may add to in place.
    claimed: Vec<Range<usize>>,
    request: Request,
    shortcuts: Shortcuts,
    /// They are here since each task inherits them with its depth.
    pub(crate) loans: Loans,
    pub(super) loose: Loose,
    pub(super) arena: Arena,
    /// Cells of each type that take the additions to passive data. Their adjoints are never read.
    voids: Vec<(TypeId, *mut u8, usize)>,
}

// SAFETY: the pointers lead into the task's own arena or its home, or are not followed before the merge.
unsafe impl Send for Deferred {}

/// Where a task is among the parallel loops around it.
#[derive(Clone, Copy)]
pub(crate) struct Nesting {
    depth: u32,
    pub(crate) crowd: usize,
    loans: Loans,
}

/// What some jobs all use, as those of a merge do the finished tasks.
pub(super) struct Shared<T>(pub(super) T);

// SAFETY: each job changes only cells that no other touches.
unsafe impl<T> Sync for Shared<T> {}

impl<T> Shared<T> {
    pub(super) fn get(&self) -> &T {
        &self.0
    }
}

/// What a task asks for the arrays in a twin that it captures.
#[derive(Clone, Default)]
pub(crate) enum Request {
    /// To defer every addition.
    #[default]
    Defer,
    /// To add in place everywhere, since no two tasks touch one cell.
    InPlace,
    /// To add in place to the part that `iterations` are `of` all. A small array is the first task's.
    Home { iterations: Range<usize>, of: usize, is_first: bool },
    /// Only to learn where the arrays are.
    Survey,
}

/// The memory of an array that leads to more elsewhere.
const EVERYWHERE: Range<usize> = 0..usize::MAX;

pub(crate) fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

#[inline(always)]
fn standing_for<G: Twin>(originals: Span<G>, cells: *mut u8) -> Span<G> {
    let stand_ins = Span::exclusive(cells.cast(), originals.len());
    if const { size_of::<G>() > 0 } {
        (0..originals.len()).for_each(|k| Deferred::stand_for(originals.at(k), stand_ins.at(k)));
    }
    stand_ins
}

impl Deferred {
    pub(super) fn at_depth(depth: u32) -> Self {
        Self { depth, ..Self::default() }
    }

    /// Makes this the additions of one of `tasks` inside `outer`.
    #[inline]
    pub(crate) fn enter(&mut self, outer: Nesting, tasks: usize) {
        (self.depth, self.crowd, self.loans) = (outer.depth + 1, outer.crowd.saturating_mul(tasks), outer.loans);
    }

    /// Forgets everything, and returns about how much memory is kept.
    pub(super) fn clear(&mut self) -> usize {
        let Self { depth, crowd, mirrors, captured, met, claimed, request, shortcuts, loans, loose, arena, voids } =
            self;
        (*depth, *crowd, *captured, *request, *shortcuts, *loans) = Default::default();
        mirrors.clear();
        met.clear();
        claimed.clear();
        voids.clear();
        arena.clear() + loose.clear() + mirrors.capacity() * size_of::<Mirror>()
    }

    #[inline]
    pub(crate) fn nesting(&self) -> Nesting {
        Nesting { depth: self.depth, crowd: self.crowd.max(1), loans: self.loans }
    }

    pub(super) fn fork(&self) -> Self {
        let mirrors = self.mirrors[..self.captured].iter().map(|mirror| Mirror::new(mirror.array, 0..0)).collect();
        Self { mirrors, captured: self.captured, crowd: self.crowd, ..Self::at_depth(self.depth) }
    }

    /// The same additions, whose stand-ins stay in this one's arena.
    pub(super) fn replica(&self) -> Self {
        let (mirrors, met, claimed) = (self.mirrors.clone(), self.met.clone(), self.claimed.clone());
        let (request, loose) = (self.request.clone(), self.loose.clone());
        let (shortcuts, arena, voids) = Default::default();
        Self { mirrors, met, claimed, request, shortcuts, loose, arena, voids, ..*self }
    }

    /// Where the task's first additions will wait, if its memory has served an earlier loop.
    pub(crate) fn likely_extents(&self) -> [Range<usize>; 2] {
        const FIRST_BYTES: usize = 512;
        let (mirrors, stand_ins) = (self.mirrors.as_ptr().addr(), self.arena.start().addr());
        [mirrors..mirrors + size_of::<Mirror>(), stand_ins..stand_ins + FIRST_BYTES]
    }

    /// How many parallel loops enclose this task.
    #[inline]
    pub(crate) fn depth(&self) -> u32 {
        self.depth
    }

    /// The twin that this task uses for one that it captures. Arrays of at most `small` cells, which
    /// must be the same for every task, get a private copy at once.
    #[inline]
    pub(crate) fn capture<G: Twin>(&mut self, twin: G, request: Request, small: usize) -> G {
        self.request = request;
        twin.share(self, small)
    }

    /// From the first to the last byte of the cells that `twin` refers to.
    pub(crate) fn extent_of<G: Twin>(twin: G) -> Range<usize> {
        let mut survey = Self::default();
        survey.capture(twin, Request::Survey, 0);
        survey.claimed.into_iter().reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(0..0)
    }

    /// [`Self::capture`] for one array.
    #[inline]
    pub(crate) fn capture_array<G: Twin>(&mut self, span: Span<G>, small: usize) -> Span<G> {
        let shared = span.reached_by(Owner::shared_at(self.depth));
        if span.start().is_passive() || span.len() == 0 {
            return shared;
        }
        if !G::FLAT {
            self.claimed.extend(matches!(self.request, Request::Survey).then_some(EVERYWHERE));
            return shared;
        }
        let array = Array::of(shared);
        if let Some(cells) = self.admit(array, span.start().owner(), small) {
            return standing_for(span, cells);
        }
        let route =
            self.mirrors.iter().position(|mirror| mirror.array.key() == array.key()).map_or(0, |position| position + 1);
        Span::new(shared.start().cell(), shared.len(), array.owner.by_route(route))
    }

    /// Returns the cells that the task may add to directly, if it may for the whole array.
    fn admit(&mut self, array: Array, owner: Owner, small: usize) -> Option<*mut u8> {
        let extent = array.extent();
        if let Request::Survey = self.request {
            self.claimed.push(extent);
            return None;
        }
        let is_free = owner.is_private_at(self.depth - 1) && !self.claimed.iter().any(|other| overlap(other, &extent));
        if is_free && !matches!(self.request, Request::Defer) {
            self.claimed.push(extent);
        }
        let part = |iteration: usize, of: usize| (array.len as u128 * iteration as u128 / of as u128) as usize;
        let home = match &self.request {
            Request::InPlace if is_free => return Some(array.start),
            Request::Home { is_first: true, .. } if is_free && array.len <= small => return Some(array.start),
            Request::Home { iterations, of, .. } if is_free && array.len > small => {
                part(iterations.start, *of)..part(iterations.end, *of)
            }
            _ => 0..0,
        };
        let position = self.mirrors.iter().position(|mirror| mirror.array.key() == array.key()).unwrap_or_else(|| {
            self.mirrors.push(Mirror::new(array, home));
            self.captured = self.mirrors.len();
            self.captured - 1
        });
        (array.len <= small).then(|| self.mirrors[position].copy(&mut self.arena))
    }

    /// The mirror that covers the shared and flat `span`, and the index in it of the first cell.
    #[inline]
    pub(crate) fn mirror_of<G: Twin>(&mut self, span: Span<G>) -> (usize, usize) {
        let (start, size) = (span.start().cell().addr(), size_of::<G::Cell>());
        for (position, Mirror { array, .. }) in self.mirrors[..self.captured].iter().enumerate() {
            let offset = start.wrapping_sub(array.start.addr());
            if array.cell_size == size
                && offset % size == 0
                && offset / size < array.len
                && span.len() <= array.len - offset / size
            {
                return (position, offset / size);
            }
        }
        (self.meet(Array::of(span)), 0)
    }

    fn meet(&mut self, array: Array) -> usize {
        *self.met.entry(array.key()).or_insert_with(|| {
            self.mirrors.push(Mirror::new(array, 0..0));
            self.mirrors.len() - 1
        })
    }

    /// The indices of a mirror's home.
    pub(crate) fn home(&self, mirror: usize) -> Range<usize> {
        self.mirrors[mirror].home.clone()
    }

    /// Where to add to one cell of a mirror's array, outside its home.
    #[inline(always)]
    pub(crate) fn locate_one<Cell>(&mut self, mirror: usize, index: usize) -> *mut Cell {
        match self.mirrors[mirror].find_one(index) {
            Some(cell) => cell,
            None => self.locate_in_log(mirror, index).cast(),
        }
    }

    #[inline(never)]
    fn locate_in_log(&mut self, mirror: usize, index: usize) -> *mut u8 {
        self.mirrors[mirror].locate(&mut self.arena, index, 1)
    }

    /// Gives a stand-in the tangent of its original, in a mode whose forward sweep reads one there. In any
    /// other mode that has stand-ins, a flat twin is empty.
    #[inline(always)]
    pub(crate) fn stand_for<G: Twin>(original: At<G>, stand_in: At<G>) {
        if const { G::FLAT && size_of::<G>() > 0 } && original.cell() != stand_in.cell() {
            G::load(original).store(stand_in);
        }
    }

    /// Cells that this task may add to directly, in place of `part` of the flat `span`.
    #[inline(never)]
    pub(crate) fn stand_in<G: Twin>(&mut self, span: Span<G>, part: Range<usize>) -> Span<G> {
        if span.start().is_passive() {
            return Span::exclusive(self.void::<G>(part.len()).cast(), part.len());
        }
        let (mirror, offset) = self.mirror_of(span);
        let cells = self.mirrors[mirror].locate(&mut self.arena, offset + part.start, part.len());
        standing_for(span.slice(part), cells)
    }

    fn void<G: Twin>(&mut self, len: usize) -> *mut u8 {
        let known = self.voids.iter().rfind(|&&(id, _, most)| id == TypeId::of::<G>() && most >= len);
        known.map(|&(_, cells, _)| cells).unwrap_or_else(|| {
            let len = len.next_power_of_two();
            let cells = self.arena.zeros(len * size_of::<G::Cell>());
            self.voids.push((TypeId::of::<G>(), cells, len));
            cells
        })
    }

    /// Cells that this task may add to directly in place of `floats`, if it takes no search to find them.
    #[inline(always)]
    pub(crate) fn known_stand_in<F: Scalar, M: Mode>(&self, floats: Span<Real<F, M>>) -> Option<Span<Real<F, M>>> {
        let (start, count) = (floats.start(), floats.len() * M::Directions::COUNT);
        if start.is_exclusive() {
            return Some(floats);
        }
        Some(Span::exclusive(self.shortcuts.find::<F>(start.cell().cast(), start.owner(), count)?.cast(), floats.len()))
    }

    /// Notes that `count` floats of a shared array, as far apart as those of a column, are about to be added to. No
    /// tile may ever get busy with those, yet a task that keeps at it is better off with a copy.
    #[cfg(any(feature = "nalgebra", feature = "ndarray", feature = "num-complex"))]
    pub(crate) fn expect_scattered(&mut self, owner: Owner, count: usize) {
        self.shortcuts.charge(&mut self.arena, owner.route(), count / 2);
    }

    /// Adds `values` to the floats at `target`, now or at the merge, as `owner` allows.
    #[inline(always)]
    pub(crate) fn add<F: Scalar>(&mut self, target: *mut F, owner: Owner, values: &[F]) {
        match self.shortcuts.find(target, owner, values.len()) {
            Some(cells) => add_in_place(cells, values),
            None => {
                std::hint::cold_path();
                self.add_elsewhere(target, owner, values)
            }
        }
    }

    /// The same, out of line.
    #[inline(never)]
    pub(crate) fn add_elsewhere<F: Scalar>(&mut self, mut target: *mut F, owner: Owner, mut values: &[F]) {
        if owner == Owner::NOBODY {
            return;
        }
        if owner.is_private_at(self.depth) {
            return add_in_place(target, values);
        }
        if let Some(cells) = self.shortcuts.find(target, owner, values.len()) {
            return add_in_place(cells, values);
        }
        while !values.is_empty() {
            let (cells, room) = self.search(target, owner).rest(target);
            let (near, rest) = values.split_at(room.min(values.len()));
            add_in_place(cells, near);
            (target, values) = (target.wrapping_add(near.len()), rest);
        }
    }

    /// Finds the stand-ins around the shared `target`, and remembers them.
    #[inline(always)]
    fn search<F>(&mut self, target: *mut F, owner: Owner) -> Shortcut {
        let (route, address) = (owner.route(), target.addr());
        let guessed = self.mirrors[..self.captured].get_mut(route.wrapping_sub(1));
        let (route, grid, found, is_tile) = match guessed.filter(|mirror| mirror.array.extent().contains(&address)) {
            Some(mirror) => {
                let array = mirror.array;
                if self.shortcuts.searches(route) > array.extent().len() / BYTES_PER_SEARCH {
                    mirror.copy(&mut self.arena);
                }
                let (near, cells) = mirror.around(&mut self.arena, (address - array.start.addr()) / array.cell_size);
                let found =
                    Shortcut::new::<F>(owner, array.cell(near.start).addr(), near.len() * array.cell_size, cells);
                (route, mirror.grid(), found, near.len() > 1 && cells != array.cell(near.start))
            }
            None => {
                let (start, cells) = self.loose.around(&mut self.arena, target, owner.by_route(0));
                (0, Grid::new(0, Some(LINE)), Shortcut::new::<F>(owner, start, LINE, cells), false)
            }
        };
        self.shortcuts.note(&mut self.arena, route, grid, address, found, is_tile);
        found
    }
}

#[inline(always)]
pub(super) fn add_in_place<F: Scalar>(floats: *mut F, values: &[F]) {
    for (lane, &value) in values.iter().enumerate() {
        // SAFETY: the floats are this task's alone, and within one cell, so as many as `values`.
        unsafe { *floats.add(lane) += value };
    }
}
