//! Any number of directions, run in blocks side by side.
//!
//! The blocks depend only on the number of directions, and share nothing, so the bits do not depend on the threads.

use std::sync::atomic::{AtomicU64, Ordering};

use super::names::Places;
use super::{Matrix, Mode};
use crate::scalar::Scalar;
use crate::schedule::{Chunks, Cost};

/// So few directions take less time one by one than in a vector form.
const MOST_ALONE: usize = 3;

/// The colour of a float that is seeded in no direction.
pub(super) const UNSEEDED: u32 = u32::MAX;

/// Some directions. Each float is seeded in the one that is its *colour*.
#[derive(Clone, Copy)]
pub(super) struct Seeds<'s> {
    pub(super) colours: &'s [u32],
    pub(super) count: usize,
    /// The seed of each float. Without them, it is one.
    pub(super) weights: Option<&'s [f32]>,
}

impl<'s> Seeds<'s> {
    pub(super) fn units(colours: &'s [u32], count: usize) -> Self {
        Self { colours, count, weights: None }
    }
}

/// The directions that one call of a form runs.
pub(super) struct Block<'s> {
    /// As in [`Seeds`], but for every float of the seeded side, chosen or not.
    colours: &'s [u32],
    weights: Option<&'s [f32]>,
    first: usize,
    pub(super) lanes: usize,
    /// The number of floats on the side that is read.
    pub(super) read: usize,
    pub(super) wants_values: bool,
}

impl Block<'_> {
    /// Writes the lanes of some floats, of which the first is number `start`.
    #[inline(always)]
    pub(super) fn seed<'l, F: Scalar>(&self, start: usize, floats: impl Iterator<Item = &'l mut [F]>) {
        let write = |(lanes, &colour): (&mut [F], &u32), weight: f32| {
            let own = colour.wrapping_sub(self.first as u32);
            (0..)
                .zip(lanes)
                .for_each(|(lane, seed)| *seed = F::from_f64(if lane == own { weight.into() } else { 0.0 }));
        };
        let floats = floats.zip(&self.colours[start..]);
        match self.weights {
            Some(weights) => floats.zip(&weights[start..]).for_each(|(float, &weight)| write(float, weight)),
            None => floats.for_each(|float| write(float, 1.0)),
        }
    }
}

/// What one call of a form gives.
pub(super) struct Reading {
    /// The lanes of each float on the side that is read.
    pub(super) derivatives: Vec<f64>,
    /// All the output floats, if the block wants them.
    pub(super) values: Vec<f64>,
}

/// A linear map, from seeds on some floats to derivatives that are read on others.
pub(super) struct Sweeps<'s> {
    pub(super) seeded: Places,
    pub(super) read: Places,
    width: usize,
    run: Box<dyn Fn(&Block) -> Reading + Sync + 's>,
}

impl<'s> Sweeps<'s> {
    /// `run` takes blocks of one lane, or of `width`.
    pub(super) fn new(seeded: Places, read: Places, width: usize, run: impl Fn(&Block) -> Reading + Sync + 's) -> Self {
        assert!(seeded.total < UNSEEDED as usize, "a problem has fewer than 2^32 inputs and outputs");
        Self { seeded, read, width, run: Box::new(run) }
    }

    /// Gives `take` each block of each of the `sets` of seeds, and its derivatives. With `wants_values`, the first
    /// block also has the output floats.
    fn each_block<R: Send>(
        &self,
        sets: &[Seeds],
        wants_values: bool,
        take: impl Fn(&Block, Reading) -> R + Sync,
    ) -> Vec<R> {
        let (seeded, read) = (&self.seeded, self.read.total);
        let spread = Vec::from_iter(sets.iter().map(|seeds| {
            let weights = seeds.weights.map(|weights| seeded.spread(weights, || vec![0.0; seeded.total]));
            (seeded.spread(seeds.colours, || vec![UNSEEDED; seeded.total]), weights, seeds.count)
        }));
        let blocks = Vec::from_iter(spread.iter().flat_map(|(colours, weights, count)| {
            // The values need a run even if there is no direction.
            self.blocks(usize::from(wants_values).max(*count)).map(move |(first, lanes)| {
                let (weights, wants_values) = (weights.as_deref(), wants_values && first == 0);
                Block { colours, weights, first, lanes, read, wants_values }
            })
        }));
        let run = |block: &Block| {
            let Reading { derivatives, values } = (self.run)(block);
            take(block, Reading { derivatives: self.read.gather(derivatives, block.lanes), values })
        };
        let chunks = Chunks::new(blocks.len(), Cost::Unknown);
        chunks.map(|chunk| Vec::from_iter(blocks[chunks.range(chunk)].iter().map(run))).into_iter().flatten().collect()
    }

    /// The first direction and the lanes of each block. The last may have lanes to spare.
    fn blocks(&self, directions: usize) -> impl Iterator<Item = (usize, usize)> {
        let alone = Some(directions % self.width).filter(|&left| left <= MOST_ALONE).unwrap_or(0);
        let wide = (0..directions - alone).step_by(self.width).map(|first| (first, self.width));
        wide.chain((directions - alone..directions).map(|first| (first, 1)))
    }

    /// All the output floats, and the Jacobian for which this is the `mode`.
    pub(super) fn dense(&self, mode: Mode) -> (Vec<f64>, Matrix) {
        let (seeded, read) = (self.seeded.len(), self.read.len());
        let (shape, [per_direction, per_float]) =
            if mode == Mode::Forward { ((read, seeded), [1, seeded]) } else { ((seeded, read), [read, 1]) };
        // A tangent's block has a piece of every row, which is more than `&mut` can divide. No entry is written twice.
        let entries = Vec::from_iter((0..seeded * read).map(|_| AtomicU64::new(0)));
        let colours = Vec::from_iter(0..seeded as u32);
        let mut values = self.each_block(&[Seeds::units(&colours, seeded)], true, |block, reading| {
            for (float, lanes) in reading.derivatives.chunks_exact(block.lanes).enumerate() {
                for (direction, lane) in (block.first..seeded).zip(lanes) {
                    entries[direction * per_direction + float * per_float].store(lane.to_bits(), Ordering::Relaxed);
                }
            }
            reading.values
        });
        let entries = entries.into_iter().map(|entry| f64::from_bits(entry.into_inner())).collect();
        (values.swap_remove(0), Matrix::new(shape.0, shape.1, entries))
    }

    /// The derivatives in each direction of each of the `sets` of seeds.
    pub(super) fn compressed<const K: usize>(&self, sets: [Seeds; K]) -> [Compressed; K] {
        let mut blocks = self.each_block(&sets, false, |block, reading| (block.lanes, reading.derivatives)).into_iter();
        sets.map(|seeds| Compressed(blocks.by_ref().take(self.blocks(seeds.count).count()).collect()))
    }

    /// The derivatives in the one direction that seeds the floats of colour zero, and all the output floats.
    #[cfg(feature = "argmin")]
    pub(super) fn single(&self, colours: &[u32]) -> Reading {
        self.each_block(&[Seeds::units(colours, 1)], true, |_, reading| reading).swap_remove(0)
    }
}

/// The lanes and the derivatives of each block.
pub(super) struct Compressed(Vec<(usize, Vec<f64>)>);

impl Compressed {
    pub(super) fn directions(&self) -> Vec<Direction<'_>> {
        let each =
            self.0.iter().flat_map(|&(lanes, ref block)| (0..lanes).map(move |lane| Direction { block, lanes, lane }));
        each.collect()
    }
}

/// One direction's derivative of each float that is read.
#[derive(Clone, Copy)]
pub(super) struct Direction<'c> {
    block: &'c [f64],
    lanes: usize,
    lane: usize,
}

impl Direction<'_> {
    #[inline]
    pub(super) fn get(&self, float: usize) -> f64 {
        self.block[float * self.lanes + self.lane]
    }
}
