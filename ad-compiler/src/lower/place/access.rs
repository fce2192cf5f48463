//! Reading, borrowing and writing a place.

use super::{Location, Place};
use crate::ir::{Effect, Op, Operand, Shape, Stmt, Var, code};
use crate::lower::scope::BindingId;
use crate::lower::{Lowerer, Value};
use crate::ty::Ty;
use proc_macro2::{Span, TokenStream};

impl<'a> Lowerer<'a, '_> {
    pub(in crate::lower) fn effect_of_reading(&self, place: &Place) -> Effect {
        let frozen = place.root.is_some_and(|root| !self.program.vars[root].mutable && self.ty(root).is_steady());
        if frozen { Effect::Pure } else { Effect::Reads }
    }

    /// A temporary for `tokens`, which read or borrow the place.
    fn access(&mut self, place: &Place, ty: Ty, tokens: TokenStream) -> Var {
        let moves = !(ty.is_flat() || matches!(ty, Ty::Ref { .. }) || place.is_copied);
        let effect = if moves { Effect::Writes } else { self.effect_of_reading(place) };
        let var = self.vars().temporary(&place.name, ty);
        let shape = if place.element.is_some() && !self.vars()[var].ty.is_mutable_ref() {
            Shape::Element
        } else {
            Shape::Other
        };
        self.emit(Stmt::plain(place.span, [var], effect, tokens).shaped(shape));
        var
    }

    pub(in crate::lower) fn read(&mut self, place: &Place) -> Operand {
        if let Some(primal) = place.root.filter(|&root| place.whole && !self.program.vars[root].mutable) {
            return Operand {
                primal,
                twin: if let Location::Variable(twin) = place.location { Some(twin) } else { None },
            };
        }
        if let (Some(root), Some(fields), false, true) = (place.root, &place.fields, place.whole, place.ty.is_number())
            && !fields.is_empty()
        {
            let place = Place { fields: None, ..place.clone() };
            return self.steadily(root, &format!("{fields} read"), |this| this.read(&place));
        }
        let tokens = &place.tokens;
        let tokens = if place.ty.is_mutable_ref() { code!(place.span=> &mut *#tokens) } else { tokens.clone() };
        let primal = self.access(place, place.ty.clone(), tokens);
        place.root.inspect(|&root| self.inherit_origins(primal, root));
        Operand { primal, twin: self.load(place, primal) }
    }

    /// The twin for `primal`, which has been read from the place.
    pub(in crate::lower) fn load(&mut self, place: &Place, primal: Var) -> Option<Var> {
        match place.location {
            Location::Nowhere => None,
            Location::Variable(twin) => Some(self.mirror(place.span, primal, Op::Copy, [twin])),
            Location::Memory(address) => Some(self.mirror(place.span, primal, Op::Load, [address])),
        }
    }

    /// Lets a temporary be changed in place.
    pub(in crate::lower) fn make_mutable(&mut self, place: &Place) {
        if let Some(root) =
            place.root.filter(|&root| place.binding.is_none() && !matches!(self.ty(root), Ty::Ref { .. }))
        {
            self.vars().mutable(root);
        }
    }

    pub(in crate::lower) fn borrow(&mut self, place: &Place, mutable: bool) -> Operand {
        let (tokens, keyword) = (&place.tokens, mutable.then(|| code!(place.span=> mut)));
        if mutable {
            self.make_mutable(place);
        }
        let primal = self.access(place, place.ty.clone().borrowed(mutable), code!(place.span=> &#keyword #tokens));
        self.borrowed_from(primal, place, mutable)
    }

    /// The operand for `primal`, which is a reference to the place.
    pub(in crate::lower) fn borrowed_from(&mut self, primal: Var, place: &Place, mutable: bool) -> Operand {
        if mutable && !place.is_active() {
            self.set_origins(primal, self.origins_of_place(place));
        }
        Operand { primal, twin: self.address(place) }
    }

    pub(in crate::lower) fn write(&mut self, place: &Place, value: Operand) {
        let (span, source) = (place.span, value.primal);
        if place.is_active() {
            self.activate_lent(value);
        }
        if place.ty == Ty::Float {
            self.note_float(source);
        }
        if let Some(id) = place.binding.filter(|_| place.whole)
            && self.rebind(id, value, span)
        {
            return;
        }
        let tokens = &place.tokens;
        match (place.location, place.root) {
            (Location::Variable(twin), Some(root)) => {
                self.assign(Operand { primal: root, twin: Some(twin) }, value, span)
            }
            (Location::Memory(address), _) => {
                let both_floats = place.ty == Ty::Float && self.ty(source) == Ty::Float;
                let twin = if both_floats { self.float_twin(value, span) } else { self.fitted_twin(value, span) };
                self.update_place(span, code!(span=> #tokens = #source));
                self.emit(Stmt::new(span, [], Op::Store, [address, twin]));
            }
            _ => {
                if value.twin.is_some() && !place.ty.is_inert() {
                    self.activate_place(place);
                }
                place.root.inspect(|&root| self.inherit_origins(root, source));
                self.update_place(span, code!(span=> #tokens = #source));
            }
        }
    }

    /// Assigns to a variable and its twin.
    pub(in crate::lower) fn assign(&mut self, target: Operand, value: Operand, span: Span) {
        self.emit(Stmt::new(span, [], Op::Assign, [target.primal, value.primal]));
        let Some(target_twin) = target.twin else { return };
        // The target's type is the one that counts, since the assignment may coerce.
        let twin = if self.ty(value.primal) == Ty::Float {
            self.float_twin(value, span)
        } else {
            self.coerced_twin(target.primal, value.twin, span)
        };
        self.emit(Stmt::new(span, [], Op::Assign, [target_twin, twin]));
    }

    /// An assignment to a float in the region that declares it is just a new variable: no borrow of
    /// the old one can be alive. That spares the adjoint, and lets the variable become passive again.
    pub(in crate::lower) fn can_rebind(&mut self, id: BindingId) -> bool {
        Some(self.current().id) == self.bindings[id.0].region && self.binding_ty(id) == Ty::Float
    }

    fn rebind(&mut self, id: BindingId, value: Operand, span: Span) -> bool {
        let Value::Operand(old) = self.bindings[id.0].value else { return false };
        if !self.can_rebind(id) || self.ty(value.primal) != Ty::Float {
            return false;
        }
        let name = self.bindings[id.0].name.text().to_owned();
        let new = self.variable(&name, value, true, span);
        // The two are one variable in the user's code, so they must be inferred to have one type.
        let (old, primal) = (old.primal, new.primal);
        self.emit(Stmt::plain(span, [], Effect::Pure, code!(span=> __ad::same_type(&#old, &#primal))));
        self.bindings[id.0].value = Value::Operand(new);
        true
    }
}
