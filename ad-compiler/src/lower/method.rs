//! Method calls on anything but an iterator.

mod containers;
mod observe;

use syn::{Expr, ExprMethodCall};

use super::arithmetic::float_rule;
use super::builder::Refusal;
use super::expr::bare;
use super::place::Place;
use super::wrappers::Wanted;
use super::{Lowerer, Node, Value, prelude};
use crate::declarations::Function;
use crate::generics::mentions;
use crate::ir::{Effect, Var, code};
use crate::ty::{OTHER_COLLECTIONS, Ty};
use observe::observation;
pub(super) use observe::{is_observation, is_piecewise_constant, only_looks};

const LOSE_DERIVATIVES: [&str; 6] = ["to_bits", "to_le_bytes", "to_be_bytes", "to_ne_bytes", "as_ptr", "as_mut_ptr"];

/// The variable that a place is part of.
fn root_name(place: &Expr) -> Option<&syn::Ident> {
    match bare(place) {
        Expr::Path(path) => path.path.get_ident(),
        Expr::Field(syn::ExprField { base: expr, .. })
        | Expr::Index(syn::ExprIndex { expr, .. })
        | Expr::Unary(syn::ExprUnary { expr, .. }) => root_name(expr),
        _ => None,
    }
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn method_call(&mut self, expr: &'a Expr, call: &'a ExprMethodCall) -> Value<'a> {
        let (name, span, count) = (call.method.to_string(), call.method.span(), call.args.len());
        let receiver_ty = self.type_with(&call.receiver, Wanted::Method(call));
        let declared = self.types.method(&receiver_ty, &name, |function| function.syntax.sig.receiver().is_some());
        if let Some(value) = self
            .named_operator(expr, call, &receiver_ty, declared.as_ref())
            .or_else(|| self.normal_distribution(expr, call))
        {
            return value;
        }
        // The derive has seen to it that a `Clone` of the user's is a plain copy.
        let declared = declared.filter(|function| !(function.is_of_trait && name == "clone"));
        let declared = declared.filter(|_| name != "into_iter" || self.types.iterated(&receiver_ty).is_none());
        // A method of the user's may have any name of std's.
        if let Some(declared) =
            declared.filter(|function| !function.is_plain || observation(&name, count, span).is_none())
        {
            let receiver = self.place_with(&call.receiver, Wanted::Method(call));
            let receiver = self.before_arguments(receiver, call, &declared);
            let arguments = self.arguments_of(&call.args, Some(&declared), 1);
            return self.other_method(&receiver, call, arguments);
        }
        if let Some(value) = self.library_method(expr, call).or_else(|| self.iterator_method(expr, call)) {
            return value;
        }
        if let Some((ty, written)) = observation(&name, count, span) {
            return self.observe(call, ty, Some(written));
        }
        if is_piecewise_constant(&name, count)
            && (receiver_ty.peeled().is_number() || *receiver_ty.peeled() == Ty::Unknown)
        {
            return self.observe(call, Ty::Unknown, None);
        }
        if let Some(rule) = float_rule(&name, count) {
            return self.named_as_float_method(rule, call);
        }

        let mut receiver = self.place_with(&call.receiver, Wanted::Method(call));
        if matches!(receiver.ty, Ty::Optional(_))
            && count > 0
            && name != "replace"
            && !name.starts_with("get_or")
            && prelude::method(&name, count).is_some()
        {
            // It is taken by value, before the arguments can change it.
            let value = Value::Operand(self.read(&receiver));
            receiver = self.place_of(value, span);
        }
        if matches!((name.as_str(), count), ("extend" | "par_extend", 1))
            && !(receiver.is_active() && self.is_record(&receiver.ty))
        {
            return self.extend(expr, call, receiver);
        }
        let held = self.hold(&receiver, call);
        let arguments: Vec<_> = call
            .args
            .iter()
            .map(|argument| if receiver.is_active() { self.callable(argument) } else { self.argument(argument) })
            .collect();
        if let Some(held) = held {
            self.perform(span, code!(span=> __ad::same_type(#held, #held)));
        }
        // Maps and the user's own types have these too.
        let is_foreign =
            *receiver.ty.peeled() == Ty::Unknown && ["get", "get_mut", "insert", "remove"].contains(&name.as_str());
        if !receiver.is_active() && (is_foreign || !arguments.iter().any(|argument| self.carries_derivative(argument)))
        {
            return self.other_method(&receiver, call, arguments);
        }
        self.differentiated_method(Node::of(expr), receiver, call, arguments)
    }

    /// A copy of the receiver, if the method takes it by value and an argument could change it, as in `a.times(a.step())`.
    pub(super) fn before_arguments(&mut self, receiver: Place, call: &ExprMethodCall, callee: &Function) -> Place {
        // A trait may be implemented for a reference or a box, which is then what `self` is.
        let is_direct = matches!(callee.header.as_deref(), Some(syn::Item::Impl(block))
            if matches!(callee.types.declared(&block.self_ty), Ty::Named(_)));
        let is_taken = callee.syntax.sig.receiver().is_some_and(|own| matches!(own.kind, syn::ReceiverKind::Value));
        let is_own = matches!(if callee.is_of_trait { &receiver.ty } else { receiver.ty.peeled() }, Ty::Named(_));
        if !(is_taken && is_own && is_direct && self.is_exposed(&receiver, call)) {
            return receiver;
        }
        let place = self.peel(&receiver);
        let value = Value::Operand(self.read(&place));
        self.place_of(value, call.method.span())
    }

    /// Where the method is unknown, borrows the receiver, so that rustc refuses an argument that changes it.
    fn hold(&mut self, receiver: &Place, call: &ExprMethodCall) -> Option<Var> {
        let (span, tokens) = (call.method.span(), receiver.tokens());
        let is_unknown = matches!(receiver.ty.peeled(), Ty::Unknown | Ty::Named(_))
            && prelude::method(&call.method.to_string(), call.args.len()).is_none();
        (is_unknown && self.is_exposed(receiver, call))
            .then(|| self.compute(span, Ty::Other.borrowed(false), Effect::Writes, code!(span=> &#tokens)))
    }

    /// Whether the receiver can change, and an argument names it.
    fn is_exposed(&self, receiver: &Place, call: &ExprMethodCall) -> bool {
        self.effect_of_reading(receiver) != Effect::Pure
            && root_name(&call.receiver).is_some_and(|root| mentions(&call.args, root))
    }

    /// `a.add(b)` and its kin, where they are known to be std's operators.
    fn named_operator(
        &mut self,
        expr: &'a Expr,
        call: &'a ExprMethodCall,
        ty: &Ty,
        declared: Option<&Function>,
    ) -> Option<Value<'a>> {
        let name = call.method.to_string();
        let is_named = matches!((name.as_str(), call.args.len()), ("add" | "sub" | "mul" | "div", 1) | ("neg", 0));
        let is_operator =
            |function: &Function| function.trait_name().is_some_and(|of| of.to_string().eq_ignore_ascii_case(&name));
        (is_named && (*ty.peeled() == Ty::Float || matches!(ty, Ty::Named(_)) && declared.is_some_and(is_operator)))
            .then_some(())?;
        let operands = std::iter::once(&*call.receiver).chain(&call.args).map(|operand| self.expr(operand)).collect();
        Some(self.as_method(Node::of(expr), &name, None, operands, call.method.span()))
    }

    /// A method that has the name of one with a `rule`. Integers, complex numbers and vectors have some too.
    fn named_as_float_method(&mut self, rule: &'static str, call: &'a ExprMethodCall) -> Value<'a> {
        let (node, span) = (Node::of(call), call.method.span());
        let may_be_lent = super::place::is_place(&call.receiver)
            && !self.is_in_temporary(&call.receiver)
            && self.type_of(&call.receiver).peeled().is_opaque();
        let receiver = if may_be_lent {
            Value::Place(self.place_with(&call.receiver, Wanted::Method(call)))
        } else {
            self.expr(&call.receiver)
        };
        let arguments: Vec<_> = call.args.iter().map(|argument| self.expr(argument)).collect();
        let ty_of = |value: &Value| match value {
            Value::Operand(operand) => self.ty(operand.primal).peeled().clone(),
            Value::Place(place) => place.ty.peeled().clone(),
            _ => Ty::Unknown,
        };
        let (ty, is_active) =
            (ty_of(&receiver), arguments.iter().chain([&receiver]).any(|value| self.carries_derivative(value)));
        let takes_its_like =
            !["powf", "powi", "log"].contains(&rule) && arguments.iter().any(|argument| ty_of(argument) == Ty::Float);
        if ty == Ty::Float || ty == Ty::Unknown && is_active && (takes_its_like || self.facts.floats.contains(&node)) {
            return Value::Operand(self.float_method(rule, receiver, arguments, span));
        }
        let (receiver, operands) = (self.place_of(receiver, span), arguments.clone());
        if ty == Ty::Int {
            let refusal = Refusal::new("an integer's method has no derivative", "cast the integer to a float first");
            let (method, tokens) = (&call.method, receiver.operand_tokens());
            let arguments: Vec<_> =
                arguments.into_iter().map(|argument| self.inert_tokens(argument, span, &refusal)).collect();
            return Value::passive(self.compute(
                span,
                Ty::Int,
                self.effect_of_reading(&receiver),
                code!(span=> #tokens.#method(#(#arguments),*)),
            ));
        }
        let value = self.other_method(&receiver, call, arguments);
        // The `abs` of a complex number is a float too.
        if let (Value::Operand(result), Ty::Unknown, true) = (&value, ty, rule != "abs") {
            let operands = operands
                .iter()
                .filter_map(|value| if let Value::Operand(operand) = value { Some(operand.primal) } else { None });
            let operands =
                receiver.root.filter(|_| receiver.whole).into_iter().chain(operands.filter(|_| rule != "powi"));
            self.undecided(result.primal, node, operands.collect());
        }
        value
    }

    /// A method that the prelude does not define.
    pub(super) fn other_method(
        &mut self,
        receiver: &Place,
        call: &ExprMethodCall,
        arguments: Vec<Value<'a>>,
    ) -> Value<'a> {
        let is_active = receiver.is_active() || arguments.iter().any(|argument| self.carries_derivative(argument));
        let declared = self.types.method(&receiver.ty, &call.method.to_string(), |_| true);
        let is_active = self.order_method(call, declared.as_ref()) || is_active;
        if let Ty::Named(named) = receiver.ty.peeled()
            && arguments.iter().any(|argument| self.carries_derivative(argument))
            && OTHER_COLLECTIONS.contains(&named.name.as_str())
            && !self.types.is_concrete(receiver.ty.peeled())
            && ["insert", "push", "push_back", "push_front"].iter().any(|name| call.method == name)
        {
            let what = format!("a `{}` cannot carry a derivative", named.name);
            return self.refuse(&call.method, &what, "use a `Vec`; a queue, a heap or a map can hold indices into it");
        }
        let loses_derivatives = LOSE_DERIVATIVES.iter().any(|name| call.method == name);
        if !is_active
            || loses_derivatives
            || receiver.ty.is_inert()
            || declared.is_some_and(|function| function.is_plain)
        {
            return self.plain_method(receiver, call, arguments);
        }
        self.call_method(receiver, call, arguments)
    }

    /// A method that the compiler knows nothing of, which is fine for passive values alone.
    pub(super) fn plain_method(
        &mut self,
        receiver: &Place,
        call: &ExprMethodCall,
        arguments: Vec<Value<'a>>,
    ) -> Value<'a> {
        let (method, turbofish, span) = (&call.method, &call.turbofish, call.method.span());
        let refusal = if LOSE_DERIVATIVES.iter().any(|name| method == name) {
            Refusal::new(
                format!("no derivative follows a value through `{method}`"),
                "if it is meant to end here, call the method on `rayon_ad::detach(..)` of the value",
            )
        } else {
            Refusal::new(
                format!("the method `{method}` has no derivative"),
                "if it is yours, put `#[differentiate]` on its `impl`; if the derivative is meant to end here, use `rayon_ad::detach(..)`",
            )
        };
        let errors = self.errors.len();
        let address = self.address(receiver);
        self.require_inert(&receiver.ty, address, span, &refusal);
        self.make_mutable(receiver);
        let tokens = receiver.operand_tokens();
        let value = self.plain_call(code!(span=> #tokens.#method #turbofish), arguments, &refusal, span);
        self.errors.truncate(errors + 1);
        if let Value::Operand(result) = &value {
            self.confirm_if_hinted(span, |this| {
                this.vars()[result.primal].ty = this.method_result(&receiver.ty, call);
                result.primal
            });
            let pointed = receiver.root.and_then(|root| self.origins.get(&root)).cloned().unwrap_or_default();
            self.set_origins(
                result.primal,
                if method.to_string().contains("_mut") { self.origins_of_place(receiver) } else { pointed },
            );
        }
        value
    }
}
