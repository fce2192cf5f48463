//! Casts and conversions between numbers.

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::ExprCast;

use crate::ir::{Effect, Op, Operand, OperationKind, Stmt, Var, code};
use crate::lower::{Lowerer, Value};
use crate::ty::Ty;

impl<'a> Lowerer<'a, '_> {
    pub(in crate::lower) fn cast(&mut self, cast: &'a ExprCast) -> Value<'a> {
        let value = self.expr(&cast.expr);
        let (span, written) = (cast.as_token.span, &cast.ty);
        let operand = self.materialise(value, span);
        let (source, ty) = (operand.primal, self.types.of(written));
        if crate::generics::anonymous_parts(written).1 {
            return Value::Operand(self.ascribe(operand, ty, written.to_token_stream(), span));
        }
        self.numbers.insert(source);
        if operand.twin.is_some() && !self.ty(source).is_number() && self.ty(source) != Ty::Unknown {
            return self.refuse(
                cast,
                "no derivative follows this cast",
                "use references and indices, and let Rust coerce them",
            );
        }
        Value::Operand(self.conversion(operand, ty, code!(span=> #source as #written), span))
    }

    /// A conversion between numbers, which `tokens` make.
    pub(in crate::lower) fn conversion(
        &mut self,
        operand: Operand,
        ty: Ty,
        tokens: TokenStream,
        span: Span,
    ) -> Operand {
        let effect = if ty.is_number() && !self.has_inner_items { Effect::Pure } else { Effect::Reads };
        let Some(twin) = operand.twin.filter(|_| !ty.is_inert()) else {
            return Operand { primal: self.compute(span, ty, effect, tokens), twin: None };
        };
        if ty == Ty::Float && self.ty(operand.primal) == Ty::Float {
            let primal = self.compute(span, ty, effect, tokens);
            return Operand { primal, twin: Some(self.convert(span, (operand.primal, twin), primal)) };
        }
        // The operand may be a passive integer, and then the twin is passive too.
        let primal = self.compute(span, Ty::Unknown, effect, tokens);
        let twin =
            self.operation(span, primal, OperationKind::Pure, code!(span=> __ad::cast(__cx, &#primal)), &[Some(twin)]);
        self.declared_result(Operand { primal, twin: Some(twin) }, ty, span)
    }

    fn convert(&mut self, span: Span, (source, twin): (Var, Var), target: Var) -> Var {
        let [from, to] = [source, target].map(|float| {
            let witness = self.vars().helper("float_type");
            self.emit(Stmt::plain(span, [witness], Effect::Derived, code!(span=> __ad::type_of(&#float))));
            witness
        });
        self.mirror(span, target, Op::Convert, [twin, from, to])
    }
}
