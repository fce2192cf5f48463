//! rayon's methods and the scans, each checked in every form and on several numbers of threads.

#![forbid(unsafe_code)]
// Generated code must raise no warning in a user's crate.
#![deny(unused)]

#[macro_use]
mod support;

mod adaptors;
mod consumers;
mod reductions;
mod scans;
mod sources;
mod styles;
