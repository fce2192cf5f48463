//! Running loops on the widest vector instructions that the machine has.
//!
//! [`dispatch`] lets LLVM vectorise a loop for them. It cannot vectorise a call to the math
//! library, so [`block`] applies those functions' rules to a slice at a time.

#[doc(hidden)]
pub mod algebraic;
pub mod block;
mod format;
mod isolate;
#[doc(hidden)]
pub mod kernel;
mod kernels;
mod lanes;
mod level;
mod math;
mod slices;
mod vector;

#[doc(hidden)]
pub use isolate::isolate;
#[doc(hidden)]
pub use kernels::Kernels;
pub use level::{Level, Limit, dispatch, limit};
#[doc(hidden)]
pub use level::{Tier, dispatch_at_level};
#[doc(hidden)]
pub use vector::Vector;
