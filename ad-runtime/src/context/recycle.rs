//! The stores of a loop's tasks are used again by later loops, with their memory. A task then seldom
//! allocates, and the one with a given number mostly finds its memory in its own core's cache.

use std::cell::RefCell;
use std::mem::take;
use std::ops::{Deref, DerefMut};

use super::Store;

/// A store that has grown beyond this gives its blocks back.
const MOST_BYTES_OF_STORE: usize = 512 << 10;
const MOST_BYTES_OF_THREAD: usize = 64 << 20;

#[derive(Default)]
struct Idle {
    /// The stores of each loop, and their bytes.
    loops: Vec<(Vec<Store>, usize)>,
    bytes: usize,
}

thread_local! {
    static IDLE: RefCell<Idle> = const { RefCell::new(Idle { loops: Vec::new(), bytes: 0 }) };
}

/// An empty store for each task of a loop.
pub(crate) struct Stores(Vec<Store>);

impl Stores {
    pub(crate) fn new(count: usize) -> Self {
        // The thread-local is gone if this is called from the destructor of another.
        let reused = IDLE.try_with(|idle| {
            let idle = &mut *idle.borrow_mut();
            let latest = idle.loops.iter().rev().take(8).position(|(stores, _)| stores.len() == count)?;
            let (stores, bytes) = idle.loops.remove(idle.loops.len() - 1 - latest);
            idle.bytes -= bytes;
            Some(stores)
        });
        Self(reused.ok().flatten().unwrap_or_else(|| std::iter::repeat_with(Store::default).take(count).collect()))
    }

    /// Takes the stores out, to wait for a reverse sweep.
    pub(crate) fn into_vec(mut self) -> Vec<Store> {
        take(&mut self.0)
    }
}

impl From<Vec<Store>> for Stores {
    fn from(stores: Vec<Store>) -> Self {
        Self(stores)
    }
}

impl Deref for Stores {
    type Target = [Store];

    fn deref(&self) -> &[Store] {
        &self.0
    }
}

impl DerefMut for Stores {
    fn deref_mut(&mut self) -> &mut [Store] {
        &mut self.0
    }
}

impl Drop for Stores {
    fn drop(&mut self) {
        if self.0.is_empty() {
            return;
        }
        let mut bytes = size_of_val(&self.0[..]);
        for store in &mut self.0 {
            match store.clear() {
                kept @ ..=MOST_BYTES_OF_STORE => bytes += kept,
                _ => *store = Store::default(),
            }
        }
        let _ = IDLE.try_with(|idle| {
            let idle = &mut *idle.borrow_mut();
            idle.loops.push((take(&mut self.0), bytes));
            idle.bytes += bytes;
            if idle.bytes > MOST_BYTES_OF_THREAD {
                let oldest = idle.loops.drain(..idle.loops.len().div_ceil(2));
                idle.bytes -= oldest.map(|(_, bytes)| bytes).sum::<usize>();
            }
        });
    }
}

impl Store {
    /// Leaves it with nothing but its largest blocks of memory, and returns about how much that is.
    pub(crate) fn clear(&mut self) -> usize {
        let Self { tape, arena, columns, deferred, tasks, kept, runs_alone } = self;
        *runs_alone = false;
        tasks.clear();
        kept.clear();
        tape.clear() + arena.clear() + columns.clear() + deferred.clear()
    }
}
