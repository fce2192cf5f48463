//! Second derivatives, against closed forms and by the gradient check.

// Generated code must raise no warning in a user's crate.
#![deny(warnings)]
// The programs are written in many styles on purpose.
#![allow(clippy::needless_range_loop, clippy::assign_op_pattern)]

mod calls;
mod checks;
mod floats;
mod forms;
mod loops;
mod rules;
#[path = "../types/support.rs"]
mod support;
