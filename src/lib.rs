//! Tangent, adjoint and vector derivatives of ordinary Rust functions, rayon loops included.
//!
//! ```
//! use rayon::prelude::*;
//!
//! #[rayon_ad::differentiate]
//! fn energy(x: &[f64]) -> f64 {
//!     x.par_iter().map(|x| x * x).sum()
//! }
//!
//! assert_eq!(energy::gradient(&[1.0, 2.0]), (5.0, vec![2.0, 4.0]));
//! ```
//!
//! The manual is in the repository's `docs` folder.

pub use ad_macros::differentiate;
pub use ad_runtime::shadow::{Differentiable, Shadow, VectorShadow, zero_shadow, zero_vector_shadow};
pub use ad_runtime::support::detach;
pub use ad_runtime::{check, scan};

/// Choosing the SIMD instructions that the forms use, for tests and benchmarks.
pub mod simd {
    pub use ad_runtime::simd::{Level, Limit, limit};
}

/// What generated code calls. It is sound only as the compiler uses it, and changes in any release.
#[doc(hidden)]
pub mod __private {
    pub use ad_runtime::boundary::*;
    pub use ad_runtime::context::*;
    pub use ad_runtime::directions::*;
    pub use ad_runtime::loops::*;
    pub use ad_runtime::mode::*;
    pub use ad_runtime::operations::*;
    pub use ad_runtime::scalar::Scalar;
    pub use ad_runtime::schedule::{Chunks, Cost};
    pub use ad_runtime::shadow::{Differentiable, Shadow, VectorShadow, zero_shadow};
    pub use ad_runtime::simd::{block, dispatch};
    pub use ad_runtime::support::*;
    pub use ad_runtime::twin::*;
    pub use ad_runtime::{check, fallback, rules};
}

/// Compiles and runs the samples of the manual.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../README.md")]
    struct Readme;
    #[doc = include_str!("../docs/attribute.md")]
    struct Attribute;
    #[doc = include_str!("../docs/gradient-checks.md")]
    struct GradientChecks;
    #[doc = include_str!("../docs/language.md")]
    struct Language;
    #[doc = include_str!("../docs/rayon.md")]
    struct Rayon;
    #[doc = include_str!("../docs/plans.md")]
    struct Plans;
}
