//! The derivative checks, tried on forms that are written by hand.

mod adaptors;
mod mistakes;
mod random_programs;
mod signatures;
mod slopes;
mod support;
