//! What generated code imports, and the derivatives that the macro itself makes: those of floats' methods and of
//! the MPI calls. Depend on `rayon-ad`, not on this crate.

// Generated code reaches the runtime through this name.
extern crate self as rayon_ad;

#[cfg(feature = "mpi")]
pub mod mpi;
mod standard;

/// What generated code calls. It is sound only as the compiler uses it, and changes in any release.
pub mod __private {
    pub use ad_runtime::boundary::*;
    pub use ad_runtime::context::*;
    pub use ad_runtime::directions::*;
    pub use ad_runtime::loops::*;
    pub use ad_runtime::mode::*;
    pub use ad_runtime::operations::*;
    pub use ad_runtime::scalar::{Primitive, Scalar};
    pub use ad_runtime::schedule::{Chunks, Cost};
    pub use ad_runtime::shadow::*;
    pub use ad_runtime::simd::{block, dispatch};
    pub use ad_runtime::support::*;
    pub use ad_runtime::twin::*;
    pub use ad_runtime::{
        approx, arrays, check, compare_flat, custom, dispatch as calls, forward_indexing, hint, list_impl, long_runs,
        member, object, problem, record, rules, second, unseen, watch,
    };

    #[cfg(any(feature = "nalgebra", feature = "ndarray", feature = "num-complex"))]
    pub use ad_runtime::library;

    /// The traits that hold the derivatives of other crates' methods.
    pub mod methods {
        pub use ad_runtime::dispatch::method::Reborrow as _;
        #[cfg(any(feature = "nalgebra", feature = "ndarray", feature = "num-complex"))]
        pub use ad_runtime::library::methods::*;
        pub use ad_runtime::twin::{ProbeAny as _, ProbeTwinned as _};

        pub use crate::standard::methods::*;
    }
}
