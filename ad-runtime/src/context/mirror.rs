//! One task's private stand-ins for the parts of one shared array that it adds to.
//!
//! The array is cut into pages, which are merged independently. Each page has a log of *entries*: an
//! index, a length and that many cells. A cache finds an entry again, and grows with the log, so
//! memory follows the cells that are touched and not the number of additions. Once the entries
//! amount to half the array, one copy of all of it takes their place.
//!
//! Invariants: stand-ins mirror whole cells within the array, and stay where they are in the task's
//! arena until the merge; a segment holds `used` bytes of whole entries after its header.

#![allow(unsafe_code)]

use std::ops::Range;
use std::ptr;

use super::shortcuts::Grid;
use super::{Arena, Deferred};
use crate::twin::{At, Owner, Span, Twin};

const MOST_PAGES: usize = u128::BITS as usize;
const SHORTEST_PAGE: usize = 64;
/// Single cells in so long a stretch share a tile, once it has been touched [`BUSY`] times.
const NEIGHBOURHOOD: usize = SHORTEST_PAGE;
const BUSY: u32 = 4;
/// Only the touches within so many entries count. In a long enough task, any neighbourhood has a few by chance.
const RECENT: u32 = 512;
const SMALLEST_CACHE: usize = 64;
/// The cache doubles when the log has this many entries for each of its slots.
const ENTRIES_PER_SLOT: usize = 4;
const SEGMENT_BYTES: Range<usize> = 256..4096;

/// A shared array of flat cells.
#[derive(Clone, Copy)]
pub(super) struct Array {
    pub(super) start: *mut u8,
    pub(super) len: usize,
    pub(super) cell_size: usize,
    pub(super) owner: Owner,
    /// [`Mirror::add_pages`] and [`Mirror::defer`], for the type of the cells.
    pub(super) add_pages: fn(&Mirror, Range<usize>),
    pub(super) defer: fn(&Mirror, &mut Deferred),
}

#[derive(Clone)]
pub(super) struct Mirror {
    pub(super) array: Array,
    /// The cells that this task alone adds to in place.
    pub(super) home: Range<usize>,
    /// The logarithm of a page's length.
    shift: u32,
    /// The first and the last segment of each page's log. It is empty until there is an entry.
    logs: Vec<[*mut Segment; 2]>,
    /// Stand-ins that cross from one page to another.
    patches: Vec<(Range<usize>, *mut u8)>,
    whole: Option<*mut u8>,
    cache: Vec<Known>,
    entries: usize,
    /// A bit for each page that has stand-ins.
    touched: u128,
    /// How many cells the stand-ins have.
    pub(super) cells: usize,
}

/// What the cache knows of a tile. It has cells once it is [`BUSY`].
#[derive(Clone, Copy)]
struct Known {
    key: usize,
    cells: *mut u8,
    touches: u32,
    /// How many entries the log had at its first touch.
    since: u32,
}

struct Segment {
    next: *mut Segment,
    used: u32,
    room: u32,
}

/// What precedes the cells of an entry. `first` counts from the start of the page.
#[repr(align(8))]
struct Entry {
    first: u32,
    len: u32,
}

impl Array {
    pub(super) fn of<G: Twin>(span: Span<G>) -> Self {
        Self {
            start: span.start().cell().cast(),
            len: span.len(),
            cell_size: size_of::<G::Cell>(),
            owner: span.start().owner(),
            add_pages: Mirror::add_pages::<G>,
            defer: Mirror::defer::<G>,
        }
    }

    /// Equal for the same array. Arrays that overlap are in one allocation, so their order is fixed.
    pub(super) fn key(&self) -> (usize, usize, usize) {
        (self.start.addr(), self.len, self.cell_size)
    }

    pub(super) fn extent(&self) -> Range<usize> {
        self.start.addr()..self.start.addr() + self.len * self.cell_size
    }

    #[inline(always)]
    pub(super) fn cell(&self, index: usize) -> *mut u8 {
        self.start.wrapping_add(index * self.cell_size)
    }
}

/// The keys of windows are even.
#[inline(always)]
fn neighbourhood_key(index: usize) -> usize {
    2 * (index / NEIGHBOURHOOD) + 1
}

#[inline(always)]
fn bits(pages: &Range<usize>) -> u128 {
    u128::MAX >> (MOST_PAGES - pages.len()) << pages.start
}

#[inline(always)]
fn entry_bytes(len: usize, cell_size: usize) -> usize {
    size_of::<Entry>() + (len * cell_size).next_multiple_of(align_of::<Entry>())
}

impl Mirror {
    pub(super) fn new(array: Array, home: Range<usize>) -> Self {
        let shift = array.len.div_ceil(MOST_PAGES).max(SHORTEST_PAGE).next_power_of_two().ilog2();
        assert!(shift <= u32::BITS, "a shared array is too long");
        let (logs, patches, cache) = Default::default();
        Self { array, home, shift, logs, patches, whole: None, cache, entries: 0, touched: 0, cells: 0 }
    }

    /// The size of the stand-ins.
    pub(super) fn bytes(&self) -> usize {
        self.cells * self.array.cell_size
    }

    pub(super) fn pages(&self) -> usize {
        self.array.len.div_ceil(1 << self.shift)
    }

    /// Cells around `index` whose additions go to consecutive places, and the first place.
    #[inline]
    pub(super) fn around(&mut self, arena: &mut Arena, index: usize) -> (Range<usize>, *mut u8) {
        if let Some(dense) = self.dense_around(index) {
            return dense;
        }
        let (cell, start) = (self.locate_one(arena, index), index - index % NEIGHBOURHOOD);
        match self.find_one::<u8>(start).filter(|_| self.whole.is_none()) {
            Some(tile) => (start..self.array.len.min(start + NEIGHBOURHOOD), tile),
            None => (index..index + 1, cell),
        }
    }

    /// How the ranges of [`Self::around`] lie, once they are busy.
    pub(super) fn grid(&self) -> Grid {
        Grid::new(self.array.start.addr(), self.whole.is_none().then_some(NEIGHBOURHOOD * self.array.cell_size))
    }

    /// The largest range around `index` whose cells are at consecutive places, and the first place.
    fn dense_around(&self, index: usize) -> Option<(Range<usize>, *mut u8)> {
        match self.whole {
            Some(cells) => Some((0..self.array.len, cells)),
            None => self.home.contains(&index).then(|| (self.home.clone(), self.array.cell(self.home.start))),
        }
    }

    /// Where to add to the `len` cells from `first`, which are within the array.
    #[inline(always)]
    pub(super) fn locate(&mut self, arena: &mut Arena, first: usize, len: usize) -> *mut u8 {
        if self.home.start <= first && first + len <= self.home.end {
            return self.array.cell(first);
        }
        if let Some(cells) = self.whole {
            return cells.wrapping_add(first * self.array.cell_size);
        }
        if len == 1 {
            return self.locate_one(arena, first);
        }
        // A tile is long enough for every window of about this length that starts in its first half.
        let step = len.next_power_of_two();
        let start = first & !(step - 1);
        let key = 2 * start + step;
        let cells = match self.cache.get(self.slot(key)) {
            Some(known) if known.key == key => known.cells,
            _ => self.add_tile(arena, key, start..self.array.len.min(start + 2 * step - 1)),
        };
        cells.wrapping_add((first - start) * self.array.cell_size)
    }

    /// The stand-in for one cell, if it is in a copy or in a busy neighbourhood.
    #[inline(always)]
    pub(super) fn find_one<Cell>(&self, index: usize) -> Option<*mut Cell> {
        if let Some(cells) = self.whole {
            return Some(cells.cast::<Cell>().wrapping_add(index));
        }
        let key = neighbourhood_key(index);
        let known = self.cache.get(self.slot(key)).filter(|known| known.key == key && known.touches == BUSY)?;
        Some(known.cells.cast::<Cell>().wrapping_add(index % NEIGHBOURHOOD))
    }

    /// The first few cells of a neighbourhood get an entry each, and then all of it gets one.
    #[inline(always)]
    fn locate_one(&mut self, arena: &mut Arena, index: usize) -> *mut u8 {
        let (key, start) = (neighbourhood_key(index), index - index % NEIGHBOURHOOD);
        let now = self.entries as u32;
        let counts =
            |known: &&Known| known.key == key && (known.touches == BUSY || now.wrapping_sub(known.since) < RECENT);
        let cells = match self.cache.get(self.slot(key)).filter(counts) {
            Some(known) if known.touches == BUSY => known.cells,
            Some(known) if known.touches == BUSY - 1 => {
                self.add_tile(arena, key, start..self.array.len.min(start + NEIGHBOURHOOD))
            }
            known => {
                let (touches, since) = known.map_or((1, now), |known| (known.touches + 1, known.since));
                let cell = self.add_entry(arena, index..index + 1);
                self.remember(Known { key, cells: ptr::null_mut(), touches, since });
                return cell;
            }
        };
        cells.wrapping_add((index - start) * self.array.cell_size)
    }

    #[inline(always)]
    fn slot(&self, key: usize) -> usize {
        let scattered = (key as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        ((u128::from(scattered) * self.cache.len() as u128) >> 64) as usize
    }

    /// A private copy of the whole array, all zero.
    pub(super) fn copy(&mut self, arena: &mut Arena) -> *mut u8 {
        *self.whole.get_or_insert_with(|| {
            (self.cells, self.touched) = (self.cells + self.array.len, u128::MAX);
            arena.zeros(self.array.len * self.array.cell_size)
        })
    }

    #[inline(always)]
    fn add_tile(&mut self, arena: &mut Arena, key: usize, tile: Range<usize>) -> *mut u8 {
        let cells = self.add_entry(arena, tile);
        self.remember(Known { key, cells, touches: BUSY, since: 0 });
        cells
    }

    #[inline(always)]
    fn remember(&mut self, known: Known) {
        let slot = self.slot(known.key);
        if let Some(place) = self.cache.get_mut(slot) {
            *place = known;
        }
    }

    #[inline(always)]
    fn add_entry(&mut self, arena: &mut Arena, tile: Range<usize>) -> *mut u8 {
        if 2 * (self.cells + tile.len()) > self.array.len {
            return self.copy(arena).wrapping_add(tile.start * self.array.cell_size);
        }
        if self.entries >= ENTRIES_PER_SLOT * self.cache.len() {
            self.grow_cache();
        }
        (self.entries, self.cells) = (self.entries + 1, self.cells + tile.len());
        let (page, bytes) = (tile.start >> self.shift, entry_bytes(tile.len(), self.array.cell_size));
        let pages = page..((tile.end - 1) >> self.shift) + 1;
        self.touched |= bits(&pages);
        if pages.len() == 1 && bytes <= SEGMENT_BYTES.end {
            self.append(
                arena,
                page,
                Entry { first: (tile.start - (page << self.shift)) as u32, len: tile.len() as u32 },
            )
        } else {
            let cells = arena.zeros(tile.len() * self.array.cell_size);
            self.patches.push((tile, cells));
            cells
        }
    }

    #[cold]
    fn grow_cache(&mut self) {
        let larger = vec![
            Known { key: 0, cells: ptr::null_mut(), touches: 0, since: 0 };
            (2 * self.cache.len()).max(SMALLEST_CACHE)
        ];
        std::mem::replace(&mut self.cache, larger)
            .into_iter()
            .filter(|known| known.key != 0)
            .for_each(|known| self.remember(known));
    }

    #[inline(always)]
    fn append(&mut self, arena: &mut Arena, page: usize, entry: Entry) -> *mut u8 {
        let bytes = entry_bytes(entry.len as usize, self.array.cell_size);
        let mut last = self.logs.get(page).map_or(ptr::null_mut(), |&[_, last]| last);
        // SAFETY: segments last as long as the arena, and the last has room for the entry by then.
        unsafe {
            if last.is_null() || (*last).used as usize + bytes > (*last).room as usize {
                last = self.add_segment(arena, page, bytes);
            }
            let place = last.add(1).byte_add((*last).used as usize).cast::<Entry>();
            (*last).used += bytes as u32;
            place.write(entry);
            place.add(1).cast()
        }
    }

    #[cold]
    fn add_segment(&mut self, arena: &mut Arena, page: usize, at_least: usize) -> *mut Segment {
        self.logs.resize(self.pages(), [ptr::null_mut(); 2]);
        let [first, last] = &mut self.logs[page];
        // SAFETY: segments last as long as the arena, and the new one is aligned for its header.
        unsafe {
            let previous = last.as_mut();
            let doubled = previous.as_ref().map_or(0, |previous| 2 * previous.room as usize);
            let room = doubled.clamp(SEGMENT_BYTES.start, SEGMENT_BYTES.end).max(at_least);
            let segment = arena.zeros(size_of::<Segment>() + room).cast::<Segment>();
            segment.write(Segment { next: ptr::null_mut(), used: 0, room: room as u32 });
            *previous.map_or(first, |previous| &mut previous.next) = segment;
            *last = segment;
        }
        *last
    }

    /// Visits the stand-ins for the cells of some pages, each with the index of its first cell.
    #[inline(always)]
    fn each_in_pages<G: Twin>(&self, pages: Range<usize>, mut visit: impl FnMut(usize, Span<G>)) {
        let mut touched = if self.logs.is_empty() { 0 } else { self.touched & bits(&pages) };
        while touched != 0 {
            self.each_in_log(touched.trailing_zeros() as usize, &mut visit);
            touched &= touched - 1;
        }
        let within = pages.start << self.shift..self.array.len.min(pages.end << self.shift);
        for (patch, cells) in self.patches.iter().cloned().chain(self.whole.map(|cells| (0..self.array.len, cells))) {
            let (first, end) = (patch.start.max(within.start), patch.end.min(within.end));
            if first < end {
                visit(first, Span::exclusive(cells.cast::<G::Cell>().wrapping_add(first - patch.start), end - first));
            }
        }
    }

    #[inline(always)]
    fn each_in_log<G: Twin>(&self, page: usize, visit: &mut impl FnMut(usize, Span<G>)) {
        let [mut segment, _] = self.logs[page];
        while !segment.is_null() {
            // SAFETY: by the invariants.
            let Segment { next, used, .. } = unsafe { segment.read() };
            let (mut place, end) = (segment.wrapping_add(1).cast::<Entry>(), used as usize + size_of::<Segment>());
            while place.addr() < segment.addr() + end {
                // SAFETY: by the invariants.
                let Entry { first, len } = unsafe { place.read() };
                visit(
                    (page << self.shift) + first as usize,
                    Span::exclusive(place.wrapping_add(1).cast(), len as usize),
                );
                place = place.wrapping_byte_add(entry_bytes(len as usize, size_of::<G::Cell>()));
            }
            segment = next;
        }
    }

    /// Adds to some pages of the array, which nothing else may touch meanwhile.
    fn add_pages<G: Twin>(&self, pages: Range<usize>) {
        if self.touched & bits(&pages) != 0 {
            let (start, unused) = (self.array.start.cast::<G::Cell>(), &mut Deferred::default());
            crate::simd::dispatch(
                #[inline(always)]
                || {
                    self.each_in_pages::<G>(
                        pages,
                        #[inline(always)]
                        |first, cells| add_cells(unused, start.wrapping_add(first), cells),
                    )
                },
            );
        }
    }

    /// Hands everything to the task around this one, for which the array is shared too.
    fn defer<G: Twin>(&self, outer: &mut Deferred) {
        let array = Span::<G>::new(self.array.start.cast(), self.array.len, self.array.owner);
        self.each_in_pages::<G>(0..self.pages(), |first, cells| {
            let target = outer.stand_in(array, first..first + cells.len());
            add_cells(outer, target.start().cell(), cells);
        });
    }
}

#[inline(always)]
fn add_cells<G: Twin>(unused: &mut Deferred, target: *mut G::Cell, source: Span<G>) {
    for k in 0..source.len() {
        G::add(unused, At::exclusive(target.wrapping_add(k)), G::peek(source.at(k)));
    }
}
