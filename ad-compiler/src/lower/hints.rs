//! Types that come from the crate's declarations, and from how a value is used.
//!
//! A hint that is wrong must not lose a derivative. Taking a value for a float or a `Vec` fails to
//! compile if it is none. Taking it for an integer would drop its twin, so rustc is asked to confirm that.

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;

use super::{Lowerer, Node};
use crate::ir::{Effect, Operand, Role, Stmt, Var, code};
use crate::ty::{Origin, Ty};

/// An operation on values of unknown type, which is on floats if its result turns out to be one.
pub(super) struct Undecided {
    node: Node,
    /// The operands that are then floats too.
    operands: Vec<Var>,
}

/// The type as `ad_runtime::hint` spells it.
fn pattern(ty: &Ty, span: Span) -> TokenStream {
    let inner = |part: &Ty| pattern(part, span);
    match ty {
        Ty::Int | Ty::Bool | Ty::Other => code!(span=> __ad::hint::Discrete),
        Ty::Ref { to, .. } => [code!(span=> &), inner(to)].into_iter().collect(),
        Ty::Slice(part) | Ty::Array(part) | Ty::Vec(part) | Ty::Optional(part) => {
            let part = inner(part);
            match ty {
                Ty::Slice(_) => code!(span=> [#part]),
                Ty::Array(_) => code!(span=> [#part; 0]),
                Ty::Vec(_) => code!(span=> ::std::vec::Vec<#part>),
                _ => code!(span=> ::core::option::Option<#part>),
            }
        }
        Ty::Tuple(parts) => {
            let parts = parts.iter().map(inner);
            code!(span=> (#(#parts,)*))
        }
        Ty::Float | Ty::Unknown | Ty::Named(_) => code!(span=> __ad::hint::Any),
    }
}

impl Lowerer<'_, '_> {
    /// Notes that a type has come from a declaration, for [`Self::confirm_if_hinted`].
    pub(super) fn hinted(&self, ty: Ty) -> Ty {
        self.has_used_hint.set(self.has_used_hint.get() || ty != Ty::Unknown);
        ty
    }

    /// Has rustc confirm that the place `tokens` is of the type `ty`, as far as that leaves twins out.
    pub(super) fn confirm(&mut self, tokens: &dyn ToTokens, ty: &Ty, span: Span) -> Option<Var> {
        if *ty == ty.without_inert_parts() && !ty.is_inert() {
            return None;
        }
        let (pattern, confirmed) = (pattern(ty, span), self.vars().helper("confirmed"));
        let check = code!(span=> if false { __ad::calls::closed(); __ad::hint::matches::<#pattern>(&#tokens) });
        self.emit(Stmt::plain(span, [confirmed], Effect::Pure, check));
        Some(confirmed)
    }

    /// The same for a variable, if `find` used a declaration to tell its type.
    pub(super) fn confirm_if_hinted(&mut self, span: Span, find: impl FnOnce(&mut Self) -> Var) -> Var {
        self.has_used_hint.set(false);
        let var = find(self);
        if self.has_used_hint.take() {
            self.confirm(&var, &self.ty(var), span);
        }
        var
    }

    /// The result of a call, with the type that the callee's declaration gives.
    pub(super) fn declared_result(&mut self, Operand { primal, twin }: Operand, ty: Ty, span: Span) -> Operand {
        if ty == Ty::Unknown || self.ty(primal) != Ty::Unknown {
            return Operand { primal, twin };
        }
        self.confirm(&primal, &ty, span);
        self.vars()[primal].ty = ty.clone();
        // The callee may have needed no derivative, and then its twin is passive whatever the type.
        let twin = twin
            .filter(|_| !ty.is_inert())
            .map(|twin| if ty.yielded().is_some() { twin } else { self.coerced_twin(primal, Some(twin), span) });
        Operand { primal, twin }
    }

    /// Whether it is known to be a type of this crate that derives `Differentiable`.
    pub(super) fn is_derived(&self, ty: &Ty) -> bool {
        matches!(ty, Ty::Named(named) if matches!(named.origin, Origin::Declared(_))) && self.types.has_twin(ty)
    }

    /// Whether it is, or points to, a struct or an enum of this crate or of another that is not std or rayon.
    pub(super) fn is_record(&self, ty: &Ty) -> bool {
        let is_foreign = |origin: &Origin| matches!(origin, Origin::Crate(name) if !["alloc", "core", "rayon", "std"].contains(&name.as_str()));
        self.types.is_concrete(ty.unboxed()) || matches!(ty.unboxed(), Ty::Named(named) if is_foreign(&named.origin))
    }

    pub(super) fn undecided(&mut self, result: Var, node: Node, operands: Vec<Var>) {
        self.undecided.insert(result, Undecided { node, operands });
    }

    /// Notes that `var` is used as only a float can be. The next pass lowers what made it accordingly.
    pub(super) fn note_float(&mut self, var: Var) {
        let mut pending = vec![var];
        while let Some(var) = pending.pop() {
            if let Some(Undecided { node, operands }) = self.undecided.remove(&var) {
                self.facts.floats.extend((node != Node::NONE).then_some(node));
                pending.extend(operands);
            }
        }
    }

    /// Leaves the passes only the types that they know.
    pub(super) fn forget_names(&mut self) {
        let mut all = self.program.body.defined();
        all.extend(
            self.program.parameters.iter().flat_map(|parameter| [Some(parameter.primal), parameter.twin]).flatten(),
        );
        for var in all {
            let info = &mut self.program.vars[var];
            // No field or element that is read through a shared reference can change.
            let is_steady = matches!((&info.role, &info.ty), (Role::Value, Ty::Ref { mutable: false, to }) if matches!(**to, Ty::Named(_)));
            info.ty = if is_steady { Ty::Other.borrowed(false) } else { info.ty.without_names() };
        }
    }
}
