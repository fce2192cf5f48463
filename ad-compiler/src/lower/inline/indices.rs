//! Helpers such as `grid.index(i, j)`, which need no attribute. Lowered in place, they show the analyses how
//! their indices move.

use syn::{Expr, FnArg};

use crate::declarations::Function;
use crate::generics::{mentions, text};
use crate::ir::{Effect, code};
use crate::lower::expr::{bare, span_of};
use crate::lower::place::is_place;
use crate::lower::{Lowerer, Value};
use crate::ty::Ty;

/// A longer one does more than work out an index.
const MOST_BYTES: usize = 240;

/// Whether it has no derivative, and makes an integer from integers and from what it is called on.
pub(super) fn is_index_helper(callee: &Function) -> bool {
    let signature = &callee.syntax.sig;
    let suits = |input: &FnArg| match input {
        FnArg::Receiver(_) => !callee.changes_receiver(),
        FnArg::Typed(input) => callee.types.declared(&input.ty) == Ty::Int,
    };
    callee.is_plain
        && !callee.is_of_trait
        && matches!(signature.safety, syn::Safety::Default)
        && signature.generics.params.is_empty()
        && callee.result() == Ty::Int
        && signature.inputs.iter().any(|input| matches!(input, FnArg::Typed(_)))
        && signature.inputs.iter().all(suits)
        && text(&callee.syntax.block).len() <= MOST_BYTES
}

impl<'a> Lowerer<'a, '_> {
    /// Lowers a passive call, if it is of such a helper.
    pub(in crate::lower) fn index_call(&mut self, expr: &'a Expr) -> Option<Value<'a>> {
        let (callee, receiver, arguments) = match expr {
            Expr::Call(call) if let Expr::Path(path) = bare(&call.func) => {
                let is_item = path.qself.is_none() && self.local(&call.func).is_none();
                let callee = self.types.function(&path.path).filter(|callee| is_item && callee.header.is_none())?;
                (self.types.is_sure_of(&path.path).then_some(callee)?, None, &call.args)
            }
            Expr::MethodCall(call) if is_place(&call.receiver) && call.turbofish.is_none() => {
                let (ty, name) = (self.type_of(&call.receiver), call.method.to_string());
                let is_own = matches!(ty.peeled(), Ty::Named(_)) && !self.types.trait_method_comes_first(&ty, &name);
                let takes_self = |callee: &Function| callee.syntax.sig.receiver().is_some();
                (is_own.then(|| self.types.method(&ty, &name, takes_self))??, Some(call), &call.args)
            }
            _ => return None,
        };
        let is_hidden = |item: &syn::Ident| matches!(expr, Expr::Call(call) if mentions(&call.func, item));
        if !is_index_helper(&callee) || self.has_inner_items || self.own_items()?.iter().any(is_hidden) {
            return None;
        }
        let (span, place) = (span_of(expr), receiver.map(|call| self.place(&call.receiver)));
        let operands = Vec::from_iter(arguments.iter().map(|argument| {
            let value = self.expr(argument);
            self.materialise(value, span)
        }));
        let values = Vec::from_iter(operands.iter().copied().map(Value::Operand));
        if let Some(value) = self.in_place(&callee, place.as_ref(), &values, span) {
            return Some(value);
        }
        let function = match (expr, place.map(|place| place.tokens())) {
            (Expr::MethodCall(syn::ExprMethodCall { method, .. }), place) => code!(span=> #place.#method),
            (Expr::Call(syn::ExprCall { func, .. }), _) => code!(span=> #func),
            _ => return None,
        };
        let arguments = operands.iter().map(|operand| operand.primal);
        let call = code!(span=> #function(#(#arguments),*));
        Some(Value::passive(self.confirm_if_hinted(span, |this| {
            let ty = this.hinted(Ty::Int);
            this.compute(span, ty, Effect::Writes, call)
        })))
    }
}
