//! Small callees of the same crate, lowered in place of their calls.

use proc_macro2::Span;

use super::place::Place;
use super::{Lowerer, Value};
use crate::declarations::Function;

/// The state of the calls that are being lowered in place.
#[derive(Default)]
pub(super) struct Inlining {}

impl<'a> Lowerer<'a, '_> {
    /// The callee's body, if it can stand in place of the call. `path` is that of a function.
    pub(super) fn inlined_call(
        &mut self,
        _declared: Option<&Function>,
        _path: Option<&syn::ExprPath>,
        _receiver: Option<&Place>,
        _arguments: &[Value<'a>],
        _span: Span,
    ) -> Option<Value<'a>> {
        let Inlining {} = self.inlining;
        None
    }

    /// The same for an operator, which assigns to any `place`.
    pub(super) fn inlined_operator(
        &mut self,
        _: &str,
        _: Option<&Place>,
        _: &[crate::ir::Operand],
        _: Span,
    ) -> Option<crate::ir::Operand> {
        None
    }

    pub(super) fn keep_fields_in_registers(&mut self) {}
}
