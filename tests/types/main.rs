//! Users' own types, traits, closures and rules, checked in every form.

// Generated code must raise no warning in a user's crate.
#![deny(warnings)]

mod rules;
mod support;
