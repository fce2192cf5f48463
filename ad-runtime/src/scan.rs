//! Parallel scans, which rayon lacks.
