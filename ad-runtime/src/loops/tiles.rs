//! The direction loop inside an iteration. It takes the directions a tile at a time, so that any
//! number of them stays in registers, and it can hand tiles to other threads.

use std::marker::PhantomData;
use std::ops::Range;

use rayon::prelude::*;

use crate::context::Context;
use crate::directions::{Directions, Lanes};
use crate::mode::{Mode, Tangent};
use crate::scalar::Scalar;
use crate::twin::{At, Derivative, Real, Twin};

/// How a direction loop runs. The bits are the same either way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DirectionLoop {
    /// On SIMD lanes.
    Simd,
    /// As a rayon loop, whose tasks use SIMD lanes.
    Parallel,
    /// Whichever is faster for a loop of this many iterations.
    Faster(usize),
}

/// With fewer directions than this, an iteration is over before another thread could join in.
const FEWEST_IN_PARALLEL: usize = 1 << 18;

/// Some consecutive directions.
pub struct Tile<M> {
    first: usize,
    len: usize,
    mode: PhantomData<M>,
}

type TileOf<F, M> = Derivative<F, <<M as Mode>::Directions as Directions>::Tile>;

impl<M: Mode> Tile<M> {
    const WIDTH: usize = <M::Directions as Directions>::Tile::COUNT;

    /// These directions of a derivative from outside the direction loop.
    #[inline(always)]
    pub fn of<F: Scalar>(&self, derivative: &Derivative<F, M::Directions>) -> TileOf<F, M> {
        let mut tile = TileOf::<F, M>::blank();
        tile.0.lanes_mut()[..self.len].copy_from_slice(&derivative.0.lanes()[self.first..][..self.len]);
        tile
    }

    /// The derivative of a float that has none.
    #[inline(always)]
    pub fn zero<F: Scalar>(&self, _like: &F) -> TileOf<F, M> {
        Real::blank()
    }

    /// These directions of a cell.
    #[inline(always)]
    pub fn load<F: Scalar>(&self, at: At<Real<F, M>>) -> TileOf<F, M> {
        let mut tile = TileOf::<F, M>::blank();
        at.read_floats(self.first, &mut tile.0.lanes_mut()[..self.len]);
        tile
    }

    /// Overwrites these directions of a cell.
    #[inline(always)]
    pub fn store<F: Scalar>(&self, at: At<Real<F, M>>, tile: TileOf<F, M>) {
        at.write_floats(self.first, &tile.0.lanes()[..self.len]);
    }

    /// Adds to these directions of a cell.
    #[inline(always)]
    pub fn add_to<F: Scalar>(&self, cx: &mut Context<M>, at: At<Real<F, M>>, tile: TileOf<F, M>) {
        if at.is_exclusive() {
            self.store(at, self.load(at) + tile);
        } else if !at.is_passive() {
            let lanes = tile.0;
            cx.store.deferred.add(
                at.cell().cast::<F>().wrapping_add(self.first),
                at.owner(),
                &lanes.lanes()[..self.len],
            );
        }
    }

    /// Zeroes these directions of a cell.
    #[inline(always)]
    pub fn clear<F: Scalar>(&self, at: At<Real<F, M>>) {
        self.store(at, Real::<F, Tangent<_>>::blank());
    }

    /// Reads these directions of a cell, and zeroes them.
    #[inline(always)]
    pub fn take<F: Scalar>(&self, at: At<Real<F, M>>) -> TileOf<F, M> {
        let tile = self.load(at);
        self.clear(at);
        tile
    }
}

/// Runs `body` with the machine's best SIMD instructions, if there are directions to use them on.
#[inline(always)]
pub fn dispatch_directions<D: Directions, R>(body: impl FnOnce() -> R) -> R {
    if const { D::COUNT > 1 } { crate::simd::dispatch(body) } else { body() }
}

/// Whether adding to the cell needs no context, which the tasks of a direction loop lack.
#[inline(always)]
pub fn is_direct<G: Twin>(at: At<G>) -> bool {
    at.is_exclusive() || at.is_passive()
}

/// Ends a pass of a loop in which directions fill the SIMD lanes. Left alone, LLVM would put the passes on them instead,
/// with a shuffle for every load and store.
#[inline(always)]
pub fn keep_directions_together<D: Directions>() {
    if const { D::COUNT > 1 } {
        std::hint::black_box(());
    }
}

#[inline(always)]
fn run_tile<M: Mode>(cx: &mut Context<M>, first: usize, len: usize, body: &impl Fn(&mut Context<M>, Tile<M>)) {
    body(cx, Tile { first, len, mode: PhantomData });
    keep_directions_together::<M::Directions>();
}

#[inline(always)]
fn run_tiles<M: Mode>(cx: &mut Context<M>, directions: Range<usize>, body: &impl Fn(&mut Context<M>, Tile<M>)) {
    let width = Tile::<M>::WIDTH;
    let whole = directions.len() / width;
    for tile in 0..whole {
        run_tile(cx, directions.start + tile * width, width, body);
    }
    let len = M::Directions::COUNT % width;
    if len > 0 && directions.end == M::Directions::COUNT {
        run_tile(cx, directions.end - len, len, body);
    }
}

/// Runs `body` on each tile of directions. `direct` is [`is_direct`] of all that it adds to.
#[inline(always)]
pub fn direction_loop<M: Mode>(
    cx: &mut Context<M>,
    schedule: DirectionLoop,
    direct: bool,
    body: impl Fn(&mut Context<M>, Tile<M>) + Sync,
) {
    let (count, width) = (M::Directions::COUNT, Tile::<M>::WIDTH);
    let parallel = match schedule {
        DirectionLoop::Simd => false,
        DirectionLoop::Parallel => count > width,
        DirectionLoop::Faster(iterations) => count >= FEWEST_IN_PARALLEL && iterations < rayon::current_num_threads(),
    };
    if parallel && direct {
        let share = count.div_ceil(rayon::current_num_threads()).next_multiple_of(width);
        return (0..count).into_par_iter().step_by(share).for_each(|first| {
            let directions = first..count.min(first + share);
            crate::simd::dispatch(
                #[inline(always)]
                || run_tiles(&mut Context::default(), directions, &body),
            );
        });
    }
    run_tiles(cx, 0..count, &body);
}
