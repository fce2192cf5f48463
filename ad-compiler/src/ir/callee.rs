//! What an [`Op::Call`](super::Op::Call) calls.

#[derive(Clone)]
pub(crate) struct Callee(pub(crate) syn::Path);
