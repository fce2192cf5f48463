//! Shadow types: where callers keep derivatives.
