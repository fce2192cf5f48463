//! Users' own types, traits, closures and rules, checked in every form.

// Generated code must raise no warning in a user's crate.
#![deny(warnings)]
// The programs are written in many styles on purpose.
#![allow(clippy::needless_range_loop)]

mod closures;
mod enums;
mod forms;
mod generics;
mod modules;
mod rules;
mod small_structs;
mod support;
mod traits;
