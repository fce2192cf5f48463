//! The procedural macros of `rayon-ad`. Depend on that crate, not on this one.
