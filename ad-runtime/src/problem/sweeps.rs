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
    /// They are for every float of the seeded side, chosen or not.
    seeds: Seeds<'s>,
    first: usize,
    pub(super) lanes: usize,
    /// The number of floats on the side that is read.
    pub(super) read: usize,
    pub(super) wants_values: bool,
}

impl Block<'_> {
    #[inline(always)]
    pub(super) fn seed<F: Scalar>(&self, float: usize, lanes: &mut [F]) {
        let Seeds { colours, weights, .. } = self.seeds;
        if let Some(lane) = lanes.get_mut((colours[float] as usize).wrapping_sub(self.first)) {
            *lane = F::from_f64(weights.map_or(1.0, |weights| weights[float].into()));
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

    /// Gives `take` each block and its derivatives. With `wants_values`, the first also has the output floats.
    fn each_block<R: Send>(
        &self,
        seeds: Seeds,
        wants_values: bool,
        take: impl Fn(&Block, Reading) -> R + Sync,
    ) -> Vec<R> {
        let seeded = &self.seeded;
        let colours = seeded.spread(seeds.colours, || vec![UNSEEDED; seeded.total]);
        let weights = seeds.weights.map(|weights| seeded.spread(weights, || vec![0.0; seeded.total]));
        let seeds = Seeds { colours: &colours, weights: weights.as_deref(), ..seeds };
        // The values need a run even if there is no direction.
        let blocks = self.blocks(seeds.count.max(usize::from(wants_values)));
        let run = |&(first, lanes): &(usize, usize)| {
            let block = Block { seeds, first, lanes, read: self.read.total, wants_values: wants_values && first == 0 };
            let Reading { derivatives, values } = (self.run)(&block);
            take(&block, Reading { derivatives: self.read.gather(derivatives, lanes), values })
        };
        let chunks = Chunks::new(blocks.len(), Cost::Unknown);
        chunks.map(|chunk| Vec::from_iter(blocks[chunks.range(chunk)].iter().map(run))).into_iter().flatten().collect()
    }

    /// The first direction and the lanes of each block. The last may have lanes to spare.
    fn blocks(&self, directions: usize) -> Vec<(usize, usize)> {
        let alone = Some(directions % self.width).filter(|&left| left <= MOST_ALONE).unwrap_or(0);
        let wide = (0..directions - alone).step_by(self.width).map(|first| (first, self.width));
        wide.chain((directions - alone..directions).map(|first| (first, 1))).collect()
    }

    /// All the output floats, and the Jacobian for which this is the `mode`.
    pub(super) fn dense(&self, mode: Mode) -> (Vec<f64>, Matrix) {
        let (seeded, read) = (self.seeded.len(), self.read.len());
        let (shape, [per_direction, per_float]) =
            if mode == Mode::Forward { ((read, seeded), [1, seeded]) } else { ((seeded, read), [read, 1]) };
        // A tangent's block has a piece of every row, which is more than `&mut` can divide. No entry is written twice.
        let entries = Vec::from_iter((0..seeded * read).map(|_| AtomicU64::new(0)));
        let colours = Vec::from_iter(0..seeded as u32);
        let mut values = self.each_block(Seeds::units(&colours, seeded), true, |block, reading| {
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

    /// The derivatives in each direction of `seeds`.
    pub(super) fn compressed(&self, seeds: Seeds) -> Compressed {
        let blocks = self.each_block(seeds, false, |block, reading| (block.lanes, reading.derivatives));
        let lanes =
            blocks.iter().enumerate().flat_map(|(block, &(lanes, _))| (0..lanes).map(move |lane| (block, lane)));
        Compressed { directions: lanes.collect(), blocks }
    }

    /// The derivatives in the one direction that seeds the floats of colour zero, and all the output floats.
    #[cfg(feature = "argmin")]
    pub(super) fn single(&self, colours: &[u32]) -> Reading {
        self.each_block(Seeds::units(colours, 1), true, |_, reading| reading).swap_remove(0)
    }
}

/// A derivative for each float that is read, in each direction.
pub(super) struct Compressed {
    /// The lanes and the derivatives of each block.
    blocks: Vec<(usize, Vec<f64>)>,
    /// The block and the lane of each direction.
    directions: Vec<(usize, usize)>,
}

impl Compressed {
    #[inline(always)]
    pub(super) fn get(&self, float: usize, direction: usize) -> f64 {
        let (block, lane) = self.directions[direction];
        let (lanes, derivatives) = &self.blocks[block];
        derivatives[float * lanes + lane]
    }
}
