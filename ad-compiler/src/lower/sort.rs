//! Sorts, which have the derivative of the order that they chose.

use std::rc::Rc;

use quote::ToTokens;
use syn::ExprMethodCall;

use super::place::Place;
use super::{Lowerer, Node, Value, prelude};
use crate::ir::{Effect, code};
use crate::ty::Ty;

pub(super) fn is_sort(name: &str) -> bool {
    let name = name.strip_prefix("par_").unwrap_or(name);
    ["sort_by", "sort_unstable_by", "sort_by_key", "sort_unstable_by_key", "sort_by_cached_key"].contains(&name)
}

impl<'a> Lowerer<'a, '_> {
    /// Sorts references with the user's own method and closure, then moves the elements into that order.
    pub(super) fn sort(&mut self, node: Node, receiver: Place, call: &ExprMethodCall, order: Value<'a>) -> Value<'a> {
        let (method, span, tokens) = (&call.method, call.method.span(), receiver.operand_tokens());
        let order = match order {
            Value::Closure(closure) => self.read_only_closure(&closure),
            other => self.materialise(other, span).primal.to_token_stream(),
        };
        let sort = if method.to_string().ends_with("_key") {
            code!(span=> let key = __ad::key_for(sorted, #order); sorted.#method(|a| key(a.1)))
        } else {
            code!(span=> let order = __ad::order_for(sorted, #order); sorted.#method(|a, b| order(a.1, b.1)))
        };
        // No parallel loop can change elements that hold references.
        if method.to_string().starts_with("par_") && !receiver.ty.element().is_some_and(Ty::has_refs) {
            let order = code!(span=> __ad::Steps::sorted(&#tokens[..], |sorted| { #sort }));
            let order = self.compute(span, Ty::Vec(Rc::new(Ty::Int)), Effect::Writes, order);
            self.make_mutable(&receiver);
            return self.expand(node, prelude::PERMUTE, vec![Value::Place(receiver), Value::passive(order)], span);
        }
        let swaps = code!(span=> __ad::sorting_swaps(&#tokens[..], |sorted| { #sort }));
        let swaps = self.compute(span, Ty::Vec(Rc::new(Ty::Tuple(Rc::new([Ty::Int, Ty::Int])))), Effect::Writes, swaps);
        self.expand(node, prelude::APPLY_SWAPS, vec![Value::Place(receiver), Value::passive(swaps)], span)
    }
}
