//! Running loops on the widest vector instructions that the machine has.
//!
//! [`dispatch`] lets LLVM vectorise a loop for them. It cannot vectorise a call to the math
//! library, so [`block`] applies those functions' rules to a slice at a time.

pub mod block;
mod level;

pub use level::{Level, Limit, dispatch, limit};
