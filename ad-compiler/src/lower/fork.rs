//! Closures that rayon runs elsewhere: `join` and `ThreadPool::install`.

use proc_macro2::Span;

use super::place::Place;
use super::{Lowerer, Value};

impl<'a> Lowerer<'a, '_> {
    /// `rayon::join`, of which `function` is the user's path.
    pub(super) fn fork(&mut self, _function: &syn::Expr, sides: Vec<Value<'a>>, span: Span) -> Value<'a> {
        Value::Tuple(sides.into_iter().map(|side| self.apply(side, Vec::new(), span)).collect())
    }

    /// `pool.install(body)`.
    pub(super) fn install(&mut self, _pool: &Place, _body: Value<'a>, span: Span) -> Value<'a> {
        self.refuse_at(span, "`install` has no derivative", "call the form inside `install` instead")
    }
}
