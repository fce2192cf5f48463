//! Place expressions.
//!
//! The user's side of a place stays the expression that they wrote, with its indices evaluated
//! first, so that rustc borrow-checks it as it did theirs. The twin's side is the address of a cell.

mod access;

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::{Expr, Member, RangeLimits, UnOp};

use super::expr::bare;
use super::infer::indexed;
use super::scope::BindingId;
use super::wrappers::Wanted;
use super::{Lowerer, Value};
use crate::ir::{Effect, Op, Operand, Role, Step, Stmt, Var, code};
use crate::ty::Ty;

#[derive(Clone)]
pub(super) struct Place {
    tokens: TokenStream,
    /// Whether the tokens begin with `*`.
    is_prefixed: bool,
    /// Whether it is behind a pointer or an index, so that a read copies and cannot move.
    is_copied: bool,
    /// The index, if the place is as [`Shape::Element`] says.
    element: Option<Var>,
    /// Whether it is behind a shared reference.
    is_shared: bool,
    /// Whether it is, or is part of, a field that is declared to have no twin.
    pub(super) is_in_passive_field: bool,
    /// The declared fields that lead to it from its root, if nothing else does.
    fields: Option<String>,
    /// Whether it is all of its root variable.
    pub(super) whole: bool,
    pub(super) root: Option<Var>,
    pub(super) binding: Option<BindingId>,
    pub(super) ty: Ty,
    pub(super) location: Location,
    /// For values that are read from it.
    name: String,
    pub(super) span: Span,
}

/// Where a place's twin is.
#[derive(Clone, Copy)]
pub(super) enum Location {
    Nowhere,
    Variable(Var),
    /// At this address.
    Memory(Var),
}

impl Place {
    pub(super) fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn tokens(&self) -> TokenStream {
        self.tokens.clone()
    }

    pub(super) fn of_binding(self, id: BindingId) -> Self {
        Self { binding: Some(id), ..self }
    }

    pub(super) fn can_be_moved(&self) -> bool {
        !self.is_copied
    }

    /// The tokens, fit to have something follow them.
    pub(super) fn operand_tokens(&self) -> TokenStream {
        let tokens = &self.tokens;
        if self.is_prefixed { code!(self.span=> (#tokens)) } else { tokens.clone() }
    }

    fn extended(&self, suffix: &TokenStream, ty: Ty, address: Option<Var>) -> Self {
        let base = self.operand_tokens();
        let location = address.filter(|_| !ty.is_inert()).map_or(Location::Nowhere, Location::Memory);
        Self {
            tokens: quote::quote!(#base #suffix),
            is_prefixed: false,
            whole: false,
            fields: None,
            ty,
            location,
            ..self.clone()
        }
    }
}

pub(crate) fn is_place(expr: &Expr) -> bool {
    matches!(
        bare(expr),
        Expr::Path(_) | Expr::Field(_) | Expr::Index(_) | Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), .. })
    )
}

impl<'a> Lowerer<'a, '_> {
    /// Reads a place expression. If it is part of a passive temporary, such as a lock's guard, the
    /// temporary is made and dropped within the one statement.
    pub(super) fn read_expr(&mut self, expr: &'a Expr) -> Operand {
        if !self.is_in_temporary(expr) {
            let place = self.place(expr);
            return self.read(&place);
        }
        let tokens = self.within_temporary(expr);
        Operand { primal: self.compute(super::expr::span_of(expr), Ty::Unknown, Effect::Writes, tokens), twin: None }
    }

    pub(super) fn is_in_temporary(&self, place: &Expr) -> bool {
        match bare(place) {
            Expr::Field(syn::ExprField { base, .. })
            | Expr::Index(syn::ExprIndex { expr: base, .. })
            | Expr::Unary(syn::ExprUnary { expr: base, op: UnOp::Deref(_), .. }) => self.is_in_temporary(base),
            base @ (Expr::Call(_) | Expr::MethodCall(_)) => !self.must_lower(base),
            _ => false,
        }
    }

    fn within_temporary(&mut self, place: &'a Expr) -> TokenStream {
        let span = super::expr::span_of(place);
        match bare(place) {
            Expr::Field(syn::ExprField { base, member, .. }) => {
                let base = self.within_temporary(base);
                code!(span=> #base.#member)
            }
            Expr::Index(index) => {
                let (base, key) = (self.within_temporary(&index.expr), self.key(&index.index));
                code!(span=> #base[#key])
            }
            Expr::Unary(deref) => {
                let pointer = self.within_temporary(&deref.expr);
                code!(span=> (*#pointer))
            }
            temporary => self.survey(temporary, false).tokens,
        }
    }

    pub(super) fn place(&mut self, expr: &'a Expr) -> Place {
        let expr = bare(expr);
        let span = super::expr::span_of(expr);
        let place = match expr {
            Expr::Path(_) => match self.local(expr) {
                Some(id) => match self.bindings[id.0].value.clone() {
                    Value::Place(place) => place,
                    value => self.place_of(value, span).of_binding(id),
                },
                None => Place {
                    tokens: expr.to_token_stream(),
                    is_prefixed: false,
                    is_copied: false,
                    element: None,
                    is_shared: false,
                    is_in_passive_field: false,
                    fields: None,
                    whole: false,
                    root: None,
                    binding: None,
                    ty: self.constant_ty(expr),
                    location: Location::Nowhere,
                    name: "t".to_owned(),
                    span,
                },
            },
            Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), expr, .. }) => {
                let pointer = self.place(expr);
                self.deref(&pointer)
            }
            Expr::Field(field) => {
                let base = self.place_with(&field.base, Wanted::Field(&field.member));
                self.field(&base, &field.member)
            }
            Expr::Index(index) => {
                let base = self.place_with(&index.expr, Wanted::Element);
                self.index(&base, &index.index, span)
            }
            _ => {
                let value = match self.expr(expr) {
                    // `{ x }` and `x.clone()` are temporaries, which can be changed without changing `x`.
                    Value::Operand(operand)
                        if !self.vars()[operand.primal].temporary
                            && !matches!(self.ty(operand.primal), Ty::Ref { .. }) =>
                    {
                        Value::Operand(self.variable("t", operand, true, span))
                    }
                    value => value,
                };
                self.place_of(value, span)
            }
        };
        Place { span, ..place }
    }

    fn constant_ty(&mut self, path: &Expr) -> Ty {
        self.has_used_hint.set(false);
        let ty = self.type_of(path);
        if self.has_used_hint.take() {
            self.confirm(path, &ty, super::expr::span_of(path));
        }
        ty
    }

    /// Whether a method that takes `&mut self` could be called on it.
    pub(super) fn may_change(&self, place: &Place) -> bool {
        let is_fixed = |root: Var| {
            !self.program.vars[root].mutable
                && place.whole
                && matches!(place.ty, Ty::Named(_) | Ty::Float | Ty::Vec(_) | Ty::Array(_))
        };
        !place.is_shared && place.root.is_some_and(|root| !is_fixed(root))
    }

    /// The variable that holds `value`, as a place.
    pub(super) fn place_of(&mut self, value: Value<'a>, span: Span) -> Place {
        if let Value::Place(place) = value {
            return place;
        }
        let Operand { mut primal, twin } = self.materialise(value, span);
        if self.vars().is_literal(primal) {
            primal = self.compute(span, self.ty(primal), Effect::Pure, primal.to_token_stream());
        }
        Place {
            tokens: primal.placeholder(span).into_token_stream(),
            is_prefixed: false,
            is_copied: false,
            element: None,
            is_shared: false,
            is_in_passive_field: false,
            fields: Some(String::new()),
            whole: true,
            root: Some(primal),
            binding: None,
            ty: self.ty(primal),
            location: twin.map_or(Location::Nowhere, Location::Variable),
            name: self.vars()[primal].name.clone(),
            span,
        }
    }

    /// The address of a place's twin. A variable's twin is moved to memory if this is ever used.
    pub(super) fn address(&mut self, place: &Place) -> Option<Var> {
        match place.location {
            Location::Nowhere => None,
            Location::Memory(address) => Some(address),
            Location::Variable(twin) => Some(self.slot_of(twin)),
        }
    }

    pub(super) fn slot_of(&mut self, twin: Var) -> Var {
        let vars = &mut self.program.vars;
        let name = format!("{}_slot", vars[twin].name);
        *self.program.slots.entry(twin).or_insert_with(|| vars.named(&name, Role::Twin, Ty::address()))
    }

    pub(super) fn step(&mut self, span: Span, step: Step, address: Var, keys: &[Var]) -> Var {
        let name = format!("{}_at", self.vars()[address].name.split("_at").next().unwrap_or_default());
        let next = self.vars().named(&name, Role::Twin, Ty::address());
        self.emit(Stmt::new(span, [next], Op::Address(step), [&[address], keys].concat()));
        next
    }

    pub(super) fn deref(&mut self, pointer: &Place) -> Place {
        let (ty, address) = self.unwrapped(pointer).unwrap_or_else(|| {
            let ty = match &pointer.ty {
                Ty::Ref { to, .. } => Ty::clone(to),
                Ty::Vec(element) => Ty::Slice(element.clone()),
                ty => ty.boxed().cloned().unwrap_or_default(),
            };
            let address = match pointer.location {
                // The twin of a reference is the address itself.
                Location::Variable(twin) if matches!(pointer.ty, Ty::Ref { .. }) => {
                    Some(self.snapshot(twin, pointer.span))
                }
                _ => self.address(pointer).map(|address| self.step(pointer.span, Step::Deref, address, &[])),
            };
            (ty, address)
        });
        let tokens = &pointer.tokens;
        Place {
            tokens: code!(pointer.span=> *#tokens),
            is_prefixed: true,
            is_copied: pointer.is_copied || !pointer.ty.is_box(),
            is_shared: pointer.is_shared
                || matches!(pointer.ty, Ty::Ref { mutable: false, .. })
                || pointer.ty.boxed().is_some() && !pointer.ty.is_box(),
            fields: pointer.fields.clone().filter(|_| matches!(pointer.ty, Ty::Ref { .. })),
            ..pointer.extended(&TokenStream::new(), ty, address)
        }
    }

    /// Follows the references that are known to be there, as a field access or a method call would.
    pub(super) fn peel(&mut self, place: &Place) -> Place {
        let mut place = place.clone();
        while matches!(place.ty, Ty::Ref { .. }) || place.ty.boxed().is_some() {
            place = self.deref(&place);
        }
        place
    }

    fn field(&mut self, base: &Place, member: &Member) -> Place {
        let (suffix, span) = (code!(member.span()=> .#member), member.span());
        let peeled = self.peel(base);
        let Place { is_shared, is_copied, .. } = peeled;
        if let (Member::Unnamed(index), false) = (member, peeled.ty.is_opaque()) {
            let (ty, address) = self.field_address(&peeled, index.index as usize);
            return Place { is_shared, is_copied, ..base.extended(&suffix, ty, address) };
        }
        let (declared, name) =
            (self.types.field(&peeled.ty, "", member), crate::generics::text(member).replace("r#", ""));
        let fields = peeled.fields.as_ref().filter(|_| declared.is_some()).map(|fields| format!("{fields}.{name}"));
        let find = |this: &mut Self| {
            let address = this.address(&peeled);
            let (ty, address) = this.member(&peeled.ty, address, None, member, span);
            let place = base.extended(&suffix, ty, address);
            this.confirm(&place.tokens, &place.ty, span);
            place
        };
        let place = match (base.root, &fields) {
            (Some(root), Some(fields)) => self.steadily(root, fields, find),
            _ => find(self),
        };
        let is_in_passive_field = base.is_in_passive_field || declared.as_ref().is_some_and(|field| field.is_passive);
        let (name, element) = (
            if let Member::Named(_) = member { name } else { place.name.clone() },
            place.element.filter(|_| declared.is_some()),
        );
        Place { is_shared, is_copied, is_in_passive_field, fields, name, element, ..place }
    }

    /// The type and the address of a tuple's field, or of a payload as field 0.
    pub(super) fn field_address(&mut self, base: &Place, index: usize) -> (Ty, Option<Var>) {
        let peeled = self.peel(base);
        let step = Step::Field { index, follows: peeled.ty.is_opaque() };
        (peeled.ty.field(index), self.address(&peeled).map(|address| self.step(base.span, step, address, &[])))
    }

    /// The address of the elements of a slice, an array or a `Vec`.
    pub(super) fn elements(&mut self, base: &Place) -> Option<Var> {
        base.root.filter(|_| base.whole).inspect(|&root| self.note_array_evidence(root, None));
        let peeled = self.peel(base);
        let address = self.address(&peeled)?;
        let follows = !matches!(peeled.ty, Ty::Array(_));
        Some(if matches!(peeled.ty, Ty::Slice(_)) {
            address
        } else {
            self.step(base.span, Step::Elements { follows }, address, &[])
        })
    }

    /// A field that has elements and cannot change, as a variable that holds a slice.
    fn as_steady_slice(&mut self, base: &Place) -> Place {
        let (Some(root), Some(fields), Some(element), span) = (base.root, &base.fields, base.ty.element(), base.span)
        else {
            return base.clone();
        };
        if base.whole
            || base.ty.is_mutable_ref()
            || !self.is_shared_root(root) && self.first_in_task.is_none_or(|first| root >= first)
        {
            return base.clone();
        }
        let slice = self.steadily(root, &format!("{fields} sliced"), |this| {
            let (tokens, primal) = (
                base.operand_tokens(),
                this.vars().named(&base.name, Role::Value, Ty::Slice(element.clone().into()).borrowed(false)),
            );
            this.emit(Stmt::plain(span, [primal], this.effect_of_reading(base), code!(span=> &#tokens[..])));
            Operand { primal, twin: this.elements(base) }
        });
        Place { is_in_passive_field: base.is_in_passive_field, ..self.place_of(Value::Operand(slice), span) }
    }

    fn index(&mut self, base: &Place, index: &'a Expr, span: Span) -> Place {
        if let Some(key) = self.array_key(&base.ty, index, span) {
            let base = self.peel(base);
            let (ty, address) = self.locate(&base, key, span);
            return Place { is_copied: true, element: None, ..base.extended(&code!(span=> [#key]), ty, address) };
        }
        let base = &self.as_steady_slice(base);
        let (step, keys, key) = match bare(index) {
            Expr::Range(range) => {
                let [start, end] =
                    [&range.start, &range.end].map(|bound| bound.as_deref().map(|bound| self.key(bound)));
                let (limits, inclusive) = (range.limits, matches!(range.limits, RangeLimits::Closed(_)));
                let step = Step::Slice { start: start.is_some(), end: end.is_some(), inclusive };
                (step, start.into_iter().chain(end).collect(), code!(span=> #start #limits #end))
            }
            index => {
                let key = self.key(index);
                (Step::Index, vec![key], key.to_token_stream())
            }
        };
        let key_ty = keys.first().map(|&key| self.ty(key)).unwrap_or_default();
        // A place may be named again to find a cell in it, and a range is not `Copy`.
        let may_move =
            step == Step::Index && indexed(base.ty.unboxed(), index, &key_ty) == Ty::Unknown && !key_ty.is_flat();
        let key = if may_move && base.is_active() { code!(span=> ::core::clone::Clone::clone(&#key)) } else { key };
        if step == Step::Index && base.ty.unboxed().is_opaque() {
            base.root.filter(|_| base.whole).inspect(|&root| self.note_array_evidence(root, None));
            if let Some((member, offset)) = self.offset_in_field(base, keys[0], span) {
                let field = self.field(base, &member);
                let (field, ty) = (self.as_steady_slice(&field), field.ty.element().cloned().unwrap_or_default());
                return self.selected(&field, step, &[offset], offset.to_token_stream(), ty, span);
            }
            let (ty, address) = self.locate(base, keys[0], span);
            return Place { is_copied: true, element: None, ..base.extended(&code!(span=> [#key]), ty, address) };
        }
        self.selected(base, step, &keys, key, indexed(base.ty.unboxed(), index, &key_ty), span)
    }

    /// `base[key]`, where `base` has elements, and `keys` are the variables in `key`.
    fn selected(&mut self, base: &Place, step: Step, keys: &[Var], key: TokenStream, ty: Ty, span: Span) -> Place {
        let selects_one =
            step == Step::Index && base.ty.element().is_some() && (self.ty(keys[0]) == Ty::Int || ty != Ty::Unknown);
        if selects_one {
            self.vars()[keys[0]].ty = Ty::Int;
        }
        let address = self.elements(base).map(|elements| self.step(span, step, elements, keys));
        let mut place = base.extended(&code!(span=> [#key]), ty, address);
        place.is_shared |= matches!(base.ty, Ty::Ref { mutable: false, .. });
        place.is_copied = true;
        place.element =
            if base.whole && selects_one { Some(keys[0]) } else { base.element.filter(|first| !keys.contains(first)) };
        if let [key] = keys[..]
            && !self.vars()[key].temporary
            && !self.vars().is_literal(key)
        {
            place.name = format!("{}_{}", base.name, self.vars()[key].name);
        }
        place
    }

    /// An index, which must carry no derivative.
    pub(super) fn key(&mut self, index: &'a Expr) -> Var {
        let value = self.expr(index);
        let span = super::expr::span_of(index);
        let Operand { primal, twin } = self.materialise(value, span);
        let refusal = super::builder::Refusal::new(
            "no derivative follows an index",
            "cast it to an integer, or write the look-up as an annotated function",
        );
        self.require_inert(&self.ty(primal), twin, span, &refusal);
        self.numbers.insert(primal);
        primal
    }

    /// The twin as it is now, if it may change.
    fn snapshot(&mut self, twin: Var, span: Span) -> Var {
        if self.vars()[twin].mutable { self.mirror(span, twin, Op::Copy, [twin]) } else { twin }
    }
}
