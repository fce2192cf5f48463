//! Derivatives of ordinary Rust functions, rayon loops included.
