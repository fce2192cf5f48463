//! What generated loops are made of.

mod arrays;
mod blocks;
mod fork;
mod lanes;
mod parallel;
mod prefetch;
mod runs;
mod sharing;
mod source;
mod tiles;

pub use crate::simd::{Vector, algebraic, dispatch_at_level, isolate, kernel};
pub use arrays::{as_derivative, bare, derivatives, flag, place, truths};
pub use blocks::{Terms, cell_count, same_window, sum_lanes, value_window, value_window_mut, window, window_near_home};
pub use fork::{
    Hold, HoldOf, HoldOfAny, HoldOfReference, HoldOfTwinned, capture, install, plan_sides, reverse_sides, run_sides,
};
pub use lanes::{CellTerms, Floats, NARROW, PerLane, chain, gather_taps, gather_terms, nothing_like, opaque, row_of};
pub use parallel::{Brief, Task, amount, callee_cost, cost, forward_tasks, reverse_tasks, run_tasks, typical};
pub use prefetch::{outgrows_cache, prefetch_cell, prefetch_cells, prefetch_element, prefetch_row, prefetch_values};
pub(crate) use prefetch::{prefetch, prefetch_line};
pub use rayon::iter::IntoParallelIterator;
pub use runs::{Interior, blocks_of, crossing, wrapping};
pub use sharing::{Scatter, Sharing, home, scatter, share};
pub use source::*;
pub use tiles::{DirectionLoop, Tile, direction_loop, dispatch_directions, is_direct, keep_directions_together};
