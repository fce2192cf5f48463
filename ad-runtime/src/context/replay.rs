//! Running one reverse sweep several times.
//!
//! A reverse sweep empties its tape, takes its tasks, and adds to cells in its arenas. So the store of the forward
//! sweep is only kept, as the owner of the memory. Each reverse gets a replica that owns none of it, once the arenas
//! have been put back as the forward sweep left them.
//!
//! Invariants: the extents lie in the arenas of `store`, which are never used again but through addresses that the
//! forward sweep saved; a split reverse sweep writes to no column of that sweep, and takes nothing from `kept`.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::slice;

use super::Store;
use crate::schedule::{Chunks, Cost};

/// The memory that is copied as one job.
const PIECE: usize = 64 << 10;
const NANOS_PER_BYTE: f32 = 0.05;

/// What a forward sweep left for its reverse.
pub(crate) struct Replay {
    store: Store,
    pieces: Vec<Piece>,
}

/// Some memory of an arena, and what the forward sweep left there.
struct Piece {
    start: *mut MaybeUninit<u8>,
    bytes: Box<[MaybeUninit<u8>]>,
}

// SAFETY: the memory belongs to the store beside it, and no two pieces overlap.
unsafe impl Send for Piece {}
// SAFETY: the memory is written only by `Replay::rewind`, which has the replay to itself.
unsafe impl Sync for Piece {}

impl Replay {
    pub(crate) fn new(store: Store) -> Self {
        let mut pieces = Vec::new();
        copy_arenas(&store, &mut pieces);
        Self { store, pieces }
    }

    /// A store for one reverse sweep, which must end before the next call.
    pub(crate) fn rewind(&mut self) -> Store {
        let pieces = &self.pieces;
        let bytes = pieces.iter().map(|piece| piece.bytes.len()).sum::<usize>();
        let chunks = Chunks::new(pieces.len(), Cost::Nanos(NANOS_PER_BYTE * bytes as f32 / pieces.len().max(1) as f32));
        chunks.run(&|chunk| {
            for Piece { start, bytes } in &pieces[chunks.range(chunk)] {
                // SAFETY: by the invariants, and no sweep is running.
                unsafe { start.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) }
            }
        });
        replica(&self.store)
    }
}

fn copy_arenas(store: &Store, pieces: &mut Vec<Piece>) {
    for (start, len) in store.arena.extents().chain(store.deferred.arena.extents()) {
        pieces.extend((0..len).step_by(PIECE).map(|offset| {
            let start = start.wrapping_add(offset).cast();
            // SAFETY: the arena owns these bytes, and they need not be initialised.
            Piece { start, bytes: unsafe { slice::from_raw_parts(start, PIECE.min(len - offset)) }.into() }
        }));
    }
    store.tasks.iter().flatten().for_each(|task| copy_arenas(task, pieces));
}

fn replica(store: &Store) -> Store {
    // Every field is named, so that a new one cannot be overlooked.
    let Store { tape, arena: _, columns: _, deferred, tasks, kept: _, runs_alone: _ } = store;
    let tasks = tasks.iter().map(|tasks| tasks.iter().map(replica).collect()).collect();
    Store { tape: tape.clone(), deferred: deferred.replica(), tasks, ..Store::default() }
}
