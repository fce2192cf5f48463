//! Parallel scans, which rayon lacks, and two operations that are built on them.
//!
//! Each runs on the current rayon pool, gives the same bits on any number of threads, and is
//! differentiated in every form when an annotated function calls it.

mod prefixes;
mod scatter;
mod split;
mod sweeps;

pub use prefixes::{exclusive_scan, inclusive_scan};
pub use scatter::{Addend, scatter_add};
pub use split::pack;
