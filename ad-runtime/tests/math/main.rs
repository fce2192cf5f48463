//! The derivative rules and their block kernels, in `f64` and `f32`.

mod block_accuracy;
mod block_contract;
mod conventions;
mod levels;
mod smooth_rules;
mod support;
mod tails;
