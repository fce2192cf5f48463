//! Structs that stand for one of their fields through `Deref`, where the declarations show that. The
//! value goes through the user's own `Deref`, and the twin straight to the field.

use syn::Expr;

use super::Lowerer;
use super::place::Place;
use crate::attribute::member_key;
use crate::ir::{Step, Var, code};
use crate::ty::Ty;

/// The methods that a wrapper has from its derives, or that every type has.
const OWN_METHODS: [&str; 12] = [
    "as_mut",
    "as_ref",
    "borrow",
    "clone",
    "clone_from",
    "cmp",
    "eq",
    "into",
    "into_inner",
    "ne",
    "partial_cmp",
    "to_owned",
];

/// What is asked of a value, which its target is asked for only if the wrapper has none.
#[derive(Clone, Copy)]
pub(super) enum Wanted<'w> {
    Field(&'w syn::Member),
    Method(&'w syn::ExprMethodCall),
    Element,
}

impl<'a> Lowerer<'a, '_> {
    /// The type that has what is `wanted`, if that is the target of a wrapper of the type `ty`.
    pub(super) fn target_with(&self, ty: &Ty, wanted: Wanted) -> Option<Ty> {
        let (ty, types) = (ty.unboxed(), &self.types);
        let target = types.wrapped(ty)?.target;
        let is_found = match wanted {
            Wanted::Field(member) => ty.padded().is_some() || types.field(ty, "", member).is_none(),
            Wanted::Element => !types.declares(ty, "index"),
            // A method of the wrapper's own may be anywhere, even in a macro, so only one that the target has is taken.
            Wanted::Method(call) => {
                let (name, count) = (call.method.to_string(), call.args.len());
                let is_of_std = super::method::only_looks(call)
                    || super::source::starts_or_adapts(call) && !name.starts_with("into_")
                    || super::sort::is_sort(&name)
                    || super::prelude::method(&name, count).is_some()
                    || ["extend", "push", "to_vec", "truncate"].contains(&name.as_str());
                let has_it = is_of_std || types.declares(&target, &name) || ty.padded().is_some();
                has_it && !OWN_METHODS.contains(&name.as_str()) && !types.declares_anywhere(Some(ty), &name)
            }
        };
        is_found.then(|| self.target_with(&target, wanted).unwrap_or(target))
    }

    /// The type of `expr`, or that of its target.
    pub(super) fn type_with(&self, expr: &Expr, wanted: Wanted) -> Ty {
        let ty = self.type_of(expr);
        self.target_with(&ty, wanted).map_or(ty, |target| self.hinted(target))
    }

    /// The place that has what is `wanted`: that of `expr`, or of its target.
    pub(super) fn place_with(&mut self, expr: &'a Expr, wanted: Wanted) -> Place {
        let mut place = self.place(expr);
        while self.target_with(&place.ty, wanted).is_some() {
            let wrapper = self.peel(&place);
            place = self.deref(&wrapper);
        }
        if place.ty.peeled().boxed().is_some()
            && place.ty.unboxed().element().is_some()
            && !matches!(wanted, Wanted::Method(call) if OWN_METHODS.iter().any(|name| call.method == name) || call.method.to_string().starts_with("into_"))
        {
            place = self.peel(&place);
        }
        place
    }

    /// The type and the address of `*wrapper`.
    pub(super) fn unwrapped(&mut self, wrapper: &Place) -> Option<(Ty, Option<Var>)> {
        let (wrapped, span) = (
            self.types
                .wrapped(&wrapper.ty)
                .filter(|_| matches!(wrapper.ty, Ty::Named(_)) && wrapper.ty.boxed().is_none())?,
            wrapper.span,
        );
        let Some(whole) = self.address(wrapper) else { return Some((wrapped.target, None)) };
        let is_inline = matches!(wrapped.field, Ty::Float | Ty::Array(_) | Ty::Tuple(_) | Ty::Vec(_) | Ty::Named(_))
            && wrapped.field.boxed().is_none()
            && !matches!(wrapped.target, Ty::Slice(_));
        if !is_inline {
            return Some((wrapped.target, Some(self.step(span, Step::Deref, whole, &[]))));
        }
        let (index, tokens) = (member_key(&wrapped.member), wrapper.tokens());
        if wrapper.ty.padded().is_none() {
            self.confirm_statically(span, code!(span=> __ad::calls::wrapper::lends::<#index>(&#tokens);));
        }
        Some((wrapped.target, Some(self.step(span, Step::Field { index, follows: false }, whole, &[]))))
    }
}
