//! A task's additions to adjoints that other tasks also add to. They are collected privately and
//! merged in task order, so nothing races and no bit depends on who ran what.
//!
//! Additions go to dense *patches* that mirror parts of a shared array, or failing that to a log.
//! Patches are made only where additions have been seen, so memory follows what is touched. Every
//! choice depends on indices and counts, never on an address, which would vary from run to run.
//!
//! Invariants: a patch mirrors whole cells within its array, and stays in place until the merge;
//! arrays and logged floats outlive the merge; `merge` runs while no task does.
#![allow(unsafe_code)]

use std::ops::Range;

use super::Arena;
use crate::scalar::Scalar;
use crate::twin::{Owner, Span, Twin};

/// How many of the latest patches, or log entries, an addition looks at.
const RECENT: usize = 4;
const SMALLEST_PATCH: usize = 64;
const MISSES_PER_PATCH: usize = 64;
/// The most cells by which a patch outreaches the window that it is made for.
const LONGEST_REACH: usize = 1024;

/// The additions of one task. At depth zero, outside any parallel loop, it stays empty.
#[derive(Default)]
pub struct Deferred {
    depth: u32,
    arrays: Vec<Array>,
    /// The patch that took the latest addition, which will most likely take the next.
    latest: Option<Latest>,
    log: Vec<Entry>,
    arena: Arena,
    /// Cells that take the additions to passive data, and are never read.
    void: Option<(*mut u8, usize)>,
}

// SAFETY: the pointers lead into the task's own arena, or are not followed before the merge.
unsafe impl Send for Deferred {}

/// A shared array of flat cells.
#[derive(Clone)]
struct Array {
    start: *mut u8,
    len: usize,
    cell_size: usize,
    owner: Owner,
    merge: fn(&mut Deferred, &Array, &Patch),
    patches: Vec<Patch>,
    /// Additions that found no patch, which pay for the next.
    misses: usize,
    /// The cells from the first patch to the last, and how many are in patches.
    hull: Range<usize>,
    patched: usize,
}

#[derive(Clone)]
struct Patch {
    /// The bytes of the array that it mirrors.
    bytes: Range<usize>,
    cells: *mut u8,
}

#[derive(Clone, Copy)]
struct Latest {
    /// The first byte that the patch mirrors, and how many it does.
    mirrored: *mut u8,
    bytes: usize,
    cells: *mut u8,
}

struct Entry {
    target: *mut u8,
    value: f64,
    owner: Owner,
    is_f32: bool,
}

impl Array {
    fn offset_of(&self, target: *mut u8) -> Option<usize> {
        let offset = target.addr().wrapping_sub(self.start.addr());
        (offset < self.len * self.cell_size).then_some(offset)
    }

    fn find(&self, bytes: &Range<usize>) -> Option<&Patch> {
        self.patches.iter().rev().take(RECENT).find(|p| p.bytes.start <= bytes.start && bytes.end <= p.bytes.end)
    }

    fn patch(&mut self, arena: &mut Arena, cells: Range<usize>) {
        let cells = cells.start..cells.end.min(self.len);
        self.hull = if self.patched == 0 {
            cells.clone()
        } else {
            self.hull.start.min(cells.start)..self.hull.end.max(cells.end)
        };
        self.patched += cells.len();
        let bytes = cells.start * self.cell_size..cells.end * self.cell_size;
        self.patches.push(Patch { cells: arena.zeros(bytes.len()), bytes });
    }

    /// Where to add to a whole window of `cells`. Its patch has room for the next few windows too.
    fn cover(&mut self, arena: &mut Arena, cells: Range<usize>) -> *mut u8 {
        let bytes = cells.start * self.cell_size..cells.end * self.cell_size;
        if self.find(&bytes).is_none() {
            let reach = (8 * cells.len()).min(LONGEST_REACH);
            let is_revisit = self.hull.start <= cells.start && cells.end <= self.hull.end;
            let patch = if is_revisit && self.hull.len() <= 4 * self.patched {
                // It reads more rows at once than there are recent patches, so one covers them all.
                let margin = self.hull.len() / 2;
                self.hull.start.saturating_sub(margin)..self.hull.end + margin
            } else if self.patched > 0 && cells.start < self.hull.start {
                cells.start.saturating_sub(reach)..cells.end
            } else {
                cells.start..cells.end + reach
            };
            self.patch(arena, patch);
        }
        let patch = self.find(&bytes).expect("the latest patch covers the window");
        patch.cells.wrapping_add(bytes.start - patch.bytes.start)
    }

    /// The patch to add to `bytes` in, unless additions have been too few to pay for one.
    fn locate(&mut self, arena: &mut Arena, bytes: Range<usize>) -> Option<&Patch> {
        if self.find(&bytes).is_none() {
            self.misses += 1;
            if 4 * self.misses >= self.len {
                self.patch(arena, 0..self.len);
            } else if self.misses.is_multiple_of(MISSES_PER_PATCH) {
                // While misses stay near the patches, each is twice the size of the one before.
                let (cell, near) = (bytes.start / self.cell_size, self.hull.len().max(SMALLEST_PATCH));
                let is_near = self.hull.len() <= 4 * self.patched
                    && cell + near >= self.hull.start
                    && cell < self.hull.end + near;
                let reach = if is_near { near.min(4 * self.misses) } else { SMALLEST_PATCH / 2 };
                self.patch(arena, cell.saturating_sub(reach)..cell + reach);
            }
        }
        self.find(&bytes)
    }
}

impl Deferred {
    pub(super) fn at_depth(depth: u32) -> Self {
        Self { depth, ..Self::default() }
    }

    pub(super) fn fork(&self) -> Self {
        let unpatched = |array: &Array| Array { patches: Vec::new(), patched: 0, ..array.clone() };
        Self { arrays: self.arrays.iter().map(unpatched).collect(), ..Self::at_depth(self.depth) }
    }

    /// How many parallel loops enclose this task.
    #[inline]
    pub(crate) fn depth(&self) -> u32 {
        self.depth
    }

    /// Notes that flat cells are shared, so that additions to them can be gathered in patches.
    pub(crate) fn watch<G: Twin>(&mut self, span: Span<G>) -> usize {
        let (start, cell_size) = (span.start().cell().cast(), size_of::<G::Cell>());
        let same = |a: &Array| (a.start, a.len, a.cell_size) == (start, span.len(), cell_size);
        self.arrays.iter().position(same).unwrap_or_else(|| {
            self.arrays.push(Array {
                start,
                len: span.len(),
                cell_size,
                owner: span.start().owner(),
                merge: merge_patch::<G>,
                patches: Vec::new(),

                misses: 0,
                hull: 0..0,
                patched: 0,
            });
            self.arrays.len() - 1
        })
    }

    /// Private cells that stand in for `part` of the flat `span`.
    pub(crate) fn stand_in<G: Twin>(&mut self, span: Span<G>, part: Range<usize>) -> Span<G> {
        let size = size_of::<G::Cell>();
        let cells = if span.start().is_passive() {
            self.void(part.len() * size)
        } else {
            let array = self.watch(span);
            self.arrays[array].cover(&mut self.arena, part.clone())
        };
        Span::exclusive(cells.cast(), part.len())
    }

    fn void(&mut self, bytes: usize) -> *mut u8 {
        match self.void {
            Some((cells, size)) if size >= bytes => cells,
            _ => self.void.insert((self.arena.zeros(bytes), bytes)).0,
        }
    }

    /// Adds `values` to the floats at `target`, now or at the merge, as `owner` allows.
    #[inline(always)]
    pub(crate) fn add<F: Scalar>(&mut self, target: *mut F, owner: Owner, values: &[F]) {
        let is_shared = owner != Owner::NOBODY && !owner.is_private_at(self.depth);
        match self.latest.map(|patch| (patch, target.addr().wrapping_sub(patch.mirrored.addr()))) {
            Some((patch, offset)) if is_shared && offset < patch.bytes => {
                add_in_place(patch.cells.wrapping_add(offset).cast(), values)
            }
            _ => self.add_elsewhere(target, owner, values),
        }
    }

    #[inline(never)]
    fn add_elsewhere<F: Scalar>(&mut self, target: *mut F, owner: Owner, values: &[F]) {
        if owner == Owner::NOBODY {
            return;
        }
        if owner.is_private_at(self.depth) {
            return add_in_place(target, values);
        }
        let found = self.arrays.iter_mut().find_map(|array| Some((array.offset_of(target.cast())?, array)));
        let patch = found.and_then(|(at, array)| {
            let start = array.start;
            let patch = array.locate(&mut self.arena, at..at + size_of_val(values))?;
            Some(Latest {
                mirrored: start.wrapping_add(patch.bytes.start),
                bytes: patch.bytes.len(),
                cells: patch.cells,
            })
        });
        let Some(patch) = patch else {
            return (0..values.len()).for_each(|lane| self.append(target.wrapping_add(lane), owner, values[lane]));
        };
        self.latest = Some(patch);
        add_in_place(patch.cells.wrapping_add(target.addr() - patch.mirrored.addr()).cast(), values);
    }

    fn append<F: Scalar>(&mut self, target: *mut F, owner: Owner, value: F) {
        let (target, value) = (target.cast(), value.into_f64());
        match self.log.iter_mut().rev().take(RECENT).find(|entry| entry.target == target) {
            Some(entry) => entry.value += value,
            None => self.log.push(Entry { target, value, owner, is_f32: size_of::<F>() == 4 }),
        }
    }

    /// Hands the additions of a finished task to the one around it.
    pub(crate) fn merge(&mut self, task: &Deferred) {
        for array in &task.arrays {
            array.patches.iter().for_each(|patch| (array.merge)(self, array, patch));
        }
        for entry in &task.log {
            if entry.is_f32 {
                self.add(entry.target.cast(), entry.owner, &[entry.value as f32]);
            } else {
                self.add(entry.target.cast(), entry.owner, &[entry.value]);
            }
        }
    }
}

#[inline(always)]
fn add_in_place<F: Scalar>(floats: *mut F, values: &[F]) {
    for (lane, &value) in values.iter().enumerate() {
        // SAFETY: the floats are this task's alone, and within one cell, so as many as `values`.
        unsafe { *floats.add(lane) += value };
    }
}

fn merge_patch<G: Twin>(outer: &mut Deferred, array: &Array, patch: &Patch) {
    let (first, len) = (patch.bytes.start / array.cell_size, patch.bytes.len() / array.cell_size);
    let whole = Span::<G>::new(array.start.cast(), array.len, array.owner);
    let target = if array.owner.is_private_at(outer.depth) {
        Span::exclusive(whole.at(first).cell(), len)
    } else {
        outer.stand_in(whole, first..first + len)
    };
    let (source, target) =
        (Span::<G>::exclusive(patch.cells.cast(), len), Span::<G>::exclusive(target.start().cell(), len));
    (0..len).for_each(|k| G::add(outer, target.at(k), G::peek(source.at(k))));
}
