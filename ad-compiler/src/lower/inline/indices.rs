//! Helpers such as `grid.index(i, j)`, which need no attribute, and the like in an `Index`. Lowered in place, they
//! show the analyses how their indices move.

use proc_macro2::Span;
use quote::quote;
use syn::{Expr, FnArg, Member, parse_quote};

use crate::declarations::Function;
use crate::generics::{mentions, text};
use crate::ir::{Effect, Var, code};
use crate::lower::expr::{bare, span_of};
use crate::lower::place::{Place, is_place};
use crate::lower::{Lowerer, Value};
use crate::ty::Ty;

/// A longer one does more than work out an index.
const MOST_BYTES: usize = 400;

fn is_index(ty: &Ty) -> bool {
    match ty {
        Ty::Tuple(parts) => parts.iter().all(is_index),
        Ty::Array(element) => is_index(element),
        ty => *ty == Ty::Int,
    }
}

/// Whether it has no derivative, and makes an integer from integers and from what it is called on.
pub(super) fn is_index_helper(callee: &Function) -> bool {
    let signature = &callee.syntax.sig;
    let suits = |input: &FnArg| match input {
        FnArg::Receiver(_) => !callee.changes_receiver(),
        FnArg::Typed(input) => is_index(&callee.types.declared(&input.ty)),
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
    /// The field and the index in it that `base[key]` stands for, if the type's `Index` ends in `&self.field[index]`. An
    /// `IndexMut` that differs is refused.
    pub(in crate::lower) fn offset_in_field(&mut self, base: &Place, key: Var, span: Span) -> Option<(Member, Var)> {
        let (owner, key_ty) = (base.ty.peeled(), Some(self.ty(key)).filter(is_index)?);
        let takes_key = |function: &Function| {
            function.trait_name().is_some_and(|name| name == "Index" || name == "IndexMut")
                && function.parameter(1).is_some_and(|(_, ty)| function.types.declared(ty) == key_ty)
        };
        let mut callee =
            self.types.method(owner, "index", takes_key).filter(|_| base.is_active() && self.types.has_twin(owner))?;
        if mentions(&callee.syntax.block, "return") {
            return None;
        }
        let syn::Stmt::Expr(Expr::Reference(borrow), None) = callee.syntax.block.stmts.pop()? else { return None };
        // The two may still assert different things.
        let preamble = |stmts: &[syn::Stmt]| text(&quote!(#(#stmts)*));
        let differs = |other: Function| {
            other
                .syntax
                .block
                .stmts
                .split_last()
                .is_none_or(|(_, before)| preamble(before) != preamble(&callee.syntax.block.stmts))
        };
        if self.may_change(base) && self.types.method(owner, "index_mut", takes_key).is_some_and(differs) {
            return None;
        }
        let Expr::Index(syn::ExprIndex { expr, index, .. }) = *borrow.expr else { return None };
        let Expr::Field(field) = *expr else { return None };
        self.types
            .field(owner, "", &field.member)?
            .ty
            .element()
            .filter(|_| text(&field.base) == "self" && !matches!(*index, Expr::Range(_)))?;
        // Code in another module may name only public fields, which this has checked.
        callee
            .syntax
            .block
            .stmts
            .extend((!self.types.is_beside(&callee.types)).then(|| parse_quote!(let _ = #field.len();)));
        callee.syntax.block.stmts.push(syn::Stmt::Expr(*index, None));
        callee.syntax.sig.output = parse_quote!(-> usize);
        let helper = Function { is_plain: true, is_of_trait: false, options: None, ..callee };
        let offset =
            is_index_helper(&helper).then(|| self.in_place(&helper, Some(base), &[Value::passive(key)], span))??;
        Some((field.member, self.materialise(offset, span).primal))
    }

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
        let span = span_of(expr);
        let place = receiver.map(|call| {
            let place = self.place(&call.receiver);
            self.before_arguments(place, call, &callee)
        });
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
