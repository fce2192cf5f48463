//! Tests of `rayon-ad` with every library's feature on.

/// Compiles and runs the samples of the manual.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/libraries.md")]
struct Manual;
