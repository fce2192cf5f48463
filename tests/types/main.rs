//! Users' own types, traits, closures and rules, checked in every form.

// Generated code must raise no warning in a user's crate.
#![deny(warnings)]
// The programs are written in many styles on purpose.
#![allow(clippy::needless_range_loop, clippy::assign_op_pattern, clippy::same_item_push, clippy::clone_on_copy)]

mod arrays;
mod bounds;
mod closures;
mod enums;
mod forms;
mod generics;
mod modules;
mod objects;
mod operators;
mod rules;
mod small_functions;
mod small_methods;
mod small_structs;
mod specialised;
mod support;
mod traits;
