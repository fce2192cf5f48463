//! The source transformation behind `#[differentiate]`.
