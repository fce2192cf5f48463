//! The public interface, used as a program would use it.
//!
//! The lints below apply to the generated code too, as they would in a user's crate.

#![forbid(unsafe_code)]
#![deny(warnings)]

mod float_methods;
mod loops;
mod macros;
mod model_loop;
mod names;
mod options;
mod panics;
mod promises;
mod schedules;
mod signatures;
mod source;
mod support;
