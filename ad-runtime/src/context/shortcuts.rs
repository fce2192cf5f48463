//! Where a task's latest additions to shared floats went, so that the next ones nearby need no search.
//!
//! Each [route](Owner::route) has a table of its own. That of a captured array is indexed by the offset in
//! the array, so what it remembers does not depend on an address. That of loose floats is indexed by the
//! address, but a search would find the very same place.
//!
//! Invariant: a table is one of the constant empty ones, or lies in the arena that [`Shortcuts::note`] was given.
#![allow(unsafe_code)]

use std::ptr;

use super::Arena;
use crate::twin::Owner;

const SLOTS: usize = 64;

const NO_SLOTS: &[Shortcut; SLOTS] = &[Shortcut { start: 0, bytes: 0, cells: ptr::null_mut(), key: 0 }; SLOTS];
const NO_ROUTES: &[Route; Owner::ROUTES] =
    &[Route { grid: Grid::new(0, None), searches: 0, slots: NO_SLOTS }; Owner::ROUTES];

/// Some consecutive shared floats, and the cells that take the task's additions to them.
#[derive(Clone, Copy)]
pub(super) struct Shortcut {
    start: usize,
    bytes: usize,
    cells: *mut u8,
    key: u64,
}

/// A division of memory into equal stretches, each of which has a slot.
#[derive(Clone, Copy)]
pub(super) struct Grid {
    origin: usize,
    /// The reciprocal of their size, with [`Self::FRACTION`] bits after the point.
    scale: u64,
}

#[derive(Clone, Copy)]
struct Route {
    grid: Grid,
    /// See [`Shortcuts::searches`].
    searches: u32,
    slots: *const [Shortcut; SLOTS],
}

pub(super) struct Shortcuts {
    routes: *const [Route; Owner::ROUTES],
    /// A bit for each route that has a table.
    used: u32,
}

#[inline(always)]
fn key<F>(owner: Owner) -> u64 {
    u64::from(owner.bits()) | u64::from(size_of::<F>() == 4) << u32::BITS
}

impl Shortcut {
    pub(super) fn new<F>(owner: Owner, start: usize, bytes: usize, cells: *mut u8) -> Self {
        Self { start, bytes, cells, key: key::<F>(owner) }
    }

    /// The stand-in for `target`, and how many floats from there on have one.
    #[inline(always)]
    pub(super) fn rest<F>(self, target: *mut F) -> (*mut F, usize) {
        let offset = target.addr() - self.start;
        (self.cells.wrapping_add(offset).cast(), (self.bytes - offset) / size_of::<F>())
    }
}

impl Grid {
    const FRACTION: u32 = u64::BITS - SLOTS.ilog2();

    /// With no `size`, all memory is one stretch.
    #[inline]
    pub(super) const fn new(origin: usize, size: Option<usize>) -> Self {
        Self { origin, scale: if let Some(size) = size { (1_u64 << Self::FRACTION).div_ceil(size as u64) } else { 0 } }
    }

    #[inline(always)]
    fn slot(&self, target: usize) -> usize {
        ((target.wrapping_sub(self.origin) as u64).wrapping_mul(self.scale) >> Self::FRACTION) as usize
    }
}

impl Default for Shortcuts {
    #[inline]
    fn default() -> Self {
        Self { routes: NO_ROUTES, used: 0 }
    }
}

impl Shortcuts {
    /// The stand-ins for `count` floats, if they are known and follow each other.
    #[inline(always)]
    pub(super) fn find<F>(&self, target: *mut F, owner: Owner, count: usize) -> Option<*mut F> {
        // The merge reaches a loose float by its address alone.
        let target = target.expose_provenance();
        // SAFETY: by the invariant.
        let known = unsafe {
            let route = &(*self.routes)[owner.route()];
            &(*route.slots)[route.grid.slot(target)]
        };
        let offset = target.wrapping_sub(known.start);
        let holds_rest = || count == 1 || count * size_of::<F>() <= known.bytes - offset;
        (offset < known.bytes && known.key == key::<F>(owner) && holds_rest())
            .then(|| known.cells.wrapping_add(offset).cast())
    }

    /// How many shortcuts to tiles have been noted on a route, and how many more searches have been charged to it.
    #[inline]
    pub(super) fn searches(&self, route: usize) -> usize {
        // SAFETY: by the invariant.
        unsafe { (*self.routes)[route].searches as usize }
    }

    /// Remembers `shortcut` for the stretch of `grid` that has `target`.
    #[inline]
    pub(super) fn note(
        &mut self,
        arena: &mut Arena,
        route: usize,
        grid: Grid,
        target: usize,
        shortcut: Shortcut,
        is_tile: bool,
    ) {
        if self.used & 1 << route == 0 {
            self.open(arena, route);
        }
        // SAFETY: the tables are in the arena by now.
        unsafe {
            let route = &mut (*self.routes.cast_mut())[route];
            route.grid = grid;
            route.searches = route.searches.saturating_add(u32::from(is_tile));
            (*route.slots.cast_mut())[route.grid.slot(target)] = shortcut;
        }
    }

    #[cfg(any(feature = "nalgebra", feature = "ndarray", feature = "num-complex"))]
    pub(super) fn charge(&mut self, arena: &mut Arena, route: usize, searches: usize) {
        if self.used & 1 << route == 0 {
            self.open(arena, route);
        }
        // SAFETY: the tables are in the arena by now.
        let route = unsafe { &mut (*self.routes.cast_mut())[route] };
        route.searches = route.searches.saturating_add(searches.try_into().unwrap_or(u32::MAX));
    }

    #[cold]
    fn open(&mut self, arena: &mut Arena, route: usize) {
        // SAFETY: there is room for each table, and those that are copied are alive.
        unsafe {
            if self.used == 0 {
                let routes = arena.reserve::<[Route; Owner::ROUTES]>(1);
                routes.write(*NO_ROUTES);
                self.routes = routes;
            }
            let slots = arena.reserve::<[Shortcut; SLOTS]>(1);
            slots.write(*NO_SLOTS);
            (*self.routes.cast_mut())[route].slots = slots;
        }
        self.used |= 1 << route;
    }
}
