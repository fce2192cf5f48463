//! What the code that `rayon-ad` generates calls at run time. Depend on that crate, not on this one.

pub mod check;

pub mod directions;

pub mod rules;

pub mod scalar;

pub mod schedule;

pub mod shadow;

pub mod simd;
