//! Compound assignments, such as `+=`.

use syn::spanned::Spanned;
use syn::{BinOp, ExprBinary};

use super::{compound, not_arithmetic, operator, trait_of};
use crate::ir::{Effect, Op, Operand, Shape, Stmt, Term, code};
use crate::lower::place::{Location, Place};
use crate::lower::{Lowerer, Value};
use crate::ty::Ty;

impl<'a> Lowerer<'a, '_> {
    pub(in crate::lower) fn compound_assignment(&mut self, binary: &'a ExprBinary) -> Value<'a> {
        let (place, term) = if self.is_left_first(binary) {
            (self.place(&binary.left), self.number_of(&binary.right))
        } else {
            let term = self.number_of(&binary.right);
            (self.place(&binary.left), term)
        };
        self.update(&place, binary.op, term);
        Value::unit()
    }

    /// Whether the place of a compound assignment must be found before its term. Rust takes the term first only if
    /// both are primitive, which shows if one side changes a variable that the other uses.
    fn is_left_first(&mut self, binary: &ExprBinary) -> bool {
        let (left, right) = (self.glance(&binary.left).mentions, self.glance(&binary.right).mentions);
        // The first is the variable that the place is in.
        let is_changed = |at: usize, id| self.changes(&binary.left, id) || at > 0 && self.changes(&binary.right, id);
        if !left.iter().enumerate().any(|(at, &id)| right.contains(&id) && !self.is_active(id) && is_changed(at, id)) {
            return false;
        }
        match [self.type_of(&binary.left), self.type_of(&binary.right)] {
            [Ty::Named(_), _] | [_, Ty::Named(_) | Ty::Ref { .. }] => return true,
            [Ty::Int, _] => {}
            [Ty::Float, _] if self.types.generic_floats().next().is_none() => {}
            _ => self.report(
                &binary.op,
                "one side changes a variable that the other uses, and which goes first depends on their types",
                "compute the index and the term in a `let` each",
            ),
        }
        false
    }

    /// `place op term`, where `op` is an operator such as `+=`.
    pub(in crate::lower) fn update(&mut self, place: &Place, op: BinOp, term: Operand) {
        let (span, tokens, value) = (op.span(), place.tokens(), term.primal);
        let is_rebound =
            place.whole && place.binding.is_some_and(|id| self.can_rebind(id)) && self.ty(value) == Ty::Float;
        let is_additive = matches!(op, BinOp::AddAssign(_) | BinOp::SubAssign(_));
        if !is_rebound && !place.is_active() {
            if term.twin.is_some() && !place.ty.is_inert() {
                self.activate_place(place);
            }
            return self.update_place(span, code!(span=> #tokens #op #value));
        }
        let plain = compound(&op).unwrap_or(op);
        if let Some(rule) = operator(&plain).filter(|_| place.ty.is_opaque()) {
            self.make_mutable(place);
            if self.elementwise(plain, Value::Place(place.clone()), term, true).is_some() {
                return;
            }
            self.call_operator(
                trait_of(rule),
                Some(place),
                &[term],
                |values| code!(span=> #tokens #op #(#values)*),
                span,
            );
            return;
        }
        if place.ty.is_opaque() {
            let address = self.address(place);
            self.require_inert(&place.ty, address, span, &not_arithmetic());
            self.require_inert(&self.ty(value), term.twin, span, &not_arithmetic());
            return self.update_place(span, code!(span=> #tokens #op #value));
        }
        if is_rebound || !is_additive || place.ty != Ty::Float {
            let old = self.read(place);
            let new = self.arithmetic(plain, old, term, place.ty == Ty::Float);
            return self.write(place, new);
        }
        // Adding leaves the old value's derivative where it is, so the adjoint need not move it.
        let Operand { primal: float, mut twin } = self.float(term, span);
        // A generic float need not have `+=` for a reference to one.
        let value = if self.types.generic_floats().next().is_some() { float } else { value };
        if let BinOp::SubAssign(_) = op {
            twin = twin.map(|twin| self.mirror(span, twin, Op::Combine(vec![Term::Minus]), [twin]));
        }
        let shape = if place.whole && matches!(op, BinOp::AddAssign(_)) { Shape::AddAssign } else { Shape::Write };
        self.emit(Stmt::plain(span, [], Effect::Writes, code!(span=> #tokens #op #value)).shaped(shape));
        match (place.location, twin) {
            (Location::Variable(sum), Some(twin)) => self.emit(Stmt::new(span, [], Op::Accumulate, [sum, twin])),
            (Location::Memory(address), Some(twin)) => self.emit(Stmt::new(span, [], Op::AddTo, [address, twin])),
            _ => {}
        }
    }
}
