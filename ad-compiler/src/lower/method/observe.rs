//! Methods that only look at their operands, and so end their derivatives.

use crate::ir::{Effect, code};
use crate::lower::arithmetic::float_rule;
use crate::lower::expr::bare;
use crate::lower::wrappers::Wanted;
use crate::lower::{Lowerer, Value};
use crate::ty::Ty;
use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use std::rc::Rc;
use syn::{Expr, ExprMethodCall};

/// The result type of a method that looks at its operands and ends their derivatives. It is written
/// into the generated code, so that a user's method of the same name cannot return a float.
pub(super) fn observation(name: &str, arguments: usize, span: Span) -> Option<(Ty, TokenStream)> {
    Some(match (name, arguments) {
        ("len" | "capacity" | "nrows" | "ncols" | "ndim", 0) | ("partition_point" | "len_of", 1) => {
            (Ty::Int, code!(span=> usize))
        }
        (
            "is_empty" | "is_nan" | "is_finite" | "is_infinite" | "is_normal" | "is_subnormal" | "is_sign_positive"
            | "is_sign_negative",
            0,
        )
        | ("is_some" | "is_none" | "is_ok" | "is_err" | "is_sorted" | "is_square", 0)
        | ("eq" | "ne" | "lt" | "le" | "gt" | "ge" | "contains" | "starts_with" | "ends_with" | "is_sorted_by", 1) => {
            (Ty::Bool, code!(span=> bool))
        }
        ("total_cmp" | "cmp", 1) => (Ty::Other, code!(span=> ::core::cmp::Ordering)),
        ("partial_cmp", 1) => (Ty::Other, code!(span=> ::core::option::Option<::core::cmp::Ordering>)),
        ("binary_search_by", 1) => (Ty::Optional(Rc::new(Ty::Int)), code!(span=> ::core::result::Result<usize, usize>)),
        ("classify", 0) => (Ty::Other, code!(span=> ::core::num::FpCategory)),
        ("to_string", 0) => (Ty::Other, code!(span=> ::std::string::String)),
        ("reserve" | "reserve_exact", 1) | ("shrink_to_fit", 0) => (Ty::unit(), code!(span=> ())),
        _ => return None,
    })
}

pub(in crate::lower) fn is_observation(call: &ExprMethodCall) -> bool {
    observation(&call.method.to_string(), call.args.len(), Span::call_site()).is_some()
}

pub(in crate::lower) fn is_piecewise_constant(name: &str, arguments: usize) -> bool {
    matches!(
        (name, arguments),
        ("floor" | "ceil" | "round" | "round_ties_even" | "trunc" | "signum", 0) | ("div_euclid", 1)
    )
}

/// Whether a method of this name neither changes anything nor keeps its arguments.
pub(in crate::lower) fn only_looks(call: &ExprMethodCall) -> bool {
    let (name, count) = (call.method.to_string(), call.args.len());
    let others =
        ["clone", "get", "unwrap", "expect", "unwrap_or", "sin_cos", "pow", "abs_diff", "then", "is_lt", "is_gt"];
    is_observation(call)
        || is_piecewise_constant(&name, count)
        || float_rule(&name, count).is_some()
        || crate::lower::infer::is_cheap_method(&Ty::Int, &call.method)
        || crate::lower::source::starts_or_adapts(call) && !name.ends_with("_mut")
        || others.contains(&name.as_str())
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn observe(&mut self, call: &'a ExprMethodCall, ty: Ty, written: Option<TokenStream>) -> Value<'a> {
        let (method, span) = (&call.method, call.method.span());
        let (receiver, receiver_ty) = match bare(&call.receiver) {
            range @ Expr::Range(_) => (self.read_only(range), Ty::Unknown),
            receiver => {
                let place = self.place_with(receiver, Wanted::Method(call));
                if written.is_none()
                    && *place.ty.peeled() == Ty::Unknown
                    && let Some(twin) = self.read(&place).twin
                {
                    self.emit(crate::ir::Stmt::plain(
                        span,
                        [],
                        Effect::Pure,
                        code!(span=> __ad::require_number(&#twin)),
                    ));
                }
                (place.operand_tokens(), place.ty)
            }
        };
        let arguments: Vec<_> = call
            .args
            .iter()
            .map(|argument| match self.callable(argument) {
                Value::Closure(closure) => self.read_only_closure(&closure),
                value => self.materialise(value, span).primal.to_token_stream(),
            })
            .collect();
        let ty = if written.is_none() && receiver_ty.peeled().is_number() { receiver_ty.peeled().clone() } else { ty };
        let effect = if ty == Ty::unit() || receiver_ty.peeled().is_opaque() { Effect::Writes } else { Effect::Reads };
        let receiver =
            if matches!(bare(&call.receiver), Expr::Range(_)) { code!(span=> (#receiver)) } else { receiver };
        let result = self.compute(span, ty, effect, code!(span=> #receiver.#method(#(#arguments),*)));
        self.vars()[result].annotation = written;
        Value::passive(result)
    }
}
