//! What generated loops are made of.

mod blocks;
mod fork;
mod parallel;
mod prefetch;
mod sharing;
mod source;
mod tiles;

pub use blocks::{Terms, blocks, lane_buffer, sum_lanes, value_window, window};
pub use fork::{
    Hold, HoldOf, HoldOfAny, HoldOfReference, HoldOfTwinned, capture, install, plan_sides, reverse_sides, run_sides,
};
pub use parallel::{Task, cost, forward_tasks, reverse_tasks, run_tasks};
pub use prefetch::{prefetch_cells, prefetch_values};
pub use rayon::iter::IntoParallelIterator;
pub use sharing::{Homed, Scatter, Sharing, home, scatter, share};
pub use source::*;
pub use tiles::{DirectionLoop, Tile, direction_loop, dispatch_directions, is_direct};
