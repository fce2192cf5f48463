//! What generated loops are made of.

mod blocks;
mod parallel;
mod prefetch;
mod source;
mod tiles;

pub use blocks::{Terms, blocks, lane_buffer, sum_lanes, value_window, window};
pub use parallel::{Task, apart, cost, extent, forward_tasks, reverse_tasks, run_tasks, share};
pub use prefetch::{prefetch_cells, prefetch_values};
pub use rayon::iter::IntoParallelIterator;
pub use source::*;
pub use tiles::{DirectionLoop, Tile, direction_loop, dispatch_directions, is_direct};
