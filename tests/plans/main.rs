//! What the adjoints of parallel code do with what is shared, and the passes that make loops fast.

#![forbid(unsafe_code)]
#![deny(unused)]
#![allow(clippy::needless_range_loop)]

#[macro_use]
mod support;

mod arrays;
mod callees;
mod forks;
mod indices;
mod kernels;
mod lanes;
mod lookalikes;
mod report;
mod seeds;
mod switches;
mod threads;
