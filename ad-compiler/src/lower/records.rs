//! Structs and enums: making them, and finding their fields.

mod registers;

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::{Expr, ExprStruct, Member};

use super::expr::span_of;
use super::{Lowerer, Value};
use crate::attribute::{key, member_key};
use crate::ir::{Aggregate, Effect, Op, Operand, OperationKind, Role, Step, Stmt, Var, code};
use crate::ty::Ty;

/// The name that a path has if it is a variant's. A struct has its fields under any name.
pub(super) fn variant_of(path: &syn::Path) -> String {
    path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default()
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn struct_expression(&mut self, literal: &'a ExprStruct) -> Value<'a> {
        let (path, span) = (&literal.path, literal.brace_token.span.open());
        let (ty, mut fields) = (self.types.constructed(path), Vec::new());
        for field in &literal.fields {
            if let Some(declared) = self.types.field(&ty, &variant_of(path), &field.member) {
                self.expect(&field.expr, declared.ty.without_inert_parts());
            }
            let value = self.expr(&field.expr);
            fields.push((field.member.clone(), self.field_value(value, span_of(&field.expr)), span_of(&field.expr)));
        }
        let rest = literal.rest.as_deref().map(|rest| self.place(rest));
        let (members, values) =
            (fields.iter().map(|(member, ..)| member), fields.iter().map(|(_, value, _)| value.primal));
        let (dots, base) = (literal.dot2_token, rest.as_ref().map(|rest| rest.tokens()));
        let (qself, tokens) = (&literal.qself, code!(span=> { #(#members: #values,)* #dots #base }));
        let head = syn::ExprPath { attrs: Vec::new(), qself: qself.clone(), path: path.clone() };
        let rest = rest.map(|rest| self.address(&rest));
        Value::Operand(self.construct(path, quote::quote!(#head #tokens), &fields, rest, span))
    }

    /// A float literal gets a variable, so that the field's type is also that of the value which its twin is made from.
    fn field_value(&mut self, value: Value<'a>, span: Span) -> Operand {
        let mut operand = self.materialise(value, span);
        if self.vars().is_literal(operand.primal) && self.ty(operand.primal) == Ty::Float {
            operand.primal = self.compute(span, Ty::Float, Effect::Pure, operand.primal.to_token_stream());
        }
        operand
    }

    /// Whether what is called is taken for a tuple struct or a tuple variant.
    pub(super) fn is_constructor(&self, function: &Expr) -> bool {
        matches!(super::expr::bare(function), Expr::Path(path)
            if variant_of(&path.path).starts_with(char::is_uppercase) && self.types.function(&path.path).is_none())
    }

    /// The call of one. rustc confirms that it is no function, which could not stand in a pattern.
    pub(super) fn constructor(&mut self, path: &syn::ExprPath, arguments: Vec<Value<'a>>, span: Span) -> Value<'a> {
        let fields = arguments
            .into_iter()
            .enumerate()
            .map(|(position, value)| (position.into(), self.field_value(value, span), span));
        let fields: Vec<_> = fields.collect();
        let values = fields.iter().map(|(_, value, _)| value.primal);
        let made = self.construct(&path.path, code!(span=> #path(#(#values),*)), &fields, None, span);
        if !self.types.is_concrete(&self.ty(made.primal)) {
            let primal = made.primal;
            self.confirm_statically(span, code!(span=> if let #path(..) = &#primal {}));
        }
        Value::Operand(made)
    }

    /// `rest` is the address of what follows any `..`, or `Some(None)` if that is passive.
    fn construct(
        &mut self,
        path: &syn::Path,
        tokens: TokenStream,
        fields: &[(Member, Operand, Span)],
        rest: Option<Option<Var>>,
        span: Span,
    ) -> Operand {
        let (ty, variant) = (self.types.constructed(path), variant_of(path));
        let is_active = rest.flatten().is_some() || fields.iter().any(|(_, value, _)| value.twin.is_some());
        let mut twins = Vec::new();
        for &(ref member, value, span) in fields.iter().filter(|_| is_active) {
            match self.types.field(&ty, &variant, member) {
                Some(field) if field.is_passive && value.twin.is_some() && self.ty(value.primal).has_floats() => {
                    let cure = if self.is_derived(&ty) {
                        "remove `#[passive]` from the field"
                    } else {
                        "add `#[derive(Differentiable)]` to the type"
                    };
                    let cure = format!(
                        "{cure}, or if the derivative is meant to end here, store `rayon_ad::detach(..)` of the value"
                    );
                    self.refuse_at(span, "a differentiated value is stored where no derivative follows it", &cure);
                }
                Some(field) if field.is_passive => {}
                Some(field) if field.ty == Ty::Float => self.note_float(value.primal),
                _ => self.activate_lent(value),
            }
            twins.push(self.fitted_twin(value, span));
        }
        let is_copy = rest.is_none() && self.types.is_copied_struct(&ty) && !self.has_inner_items;
        let primal = self.compute(span, ty, if is_copy { Effect::Pure } else { Effect::Writes }, tokens);
        fields.iter().for_each(|(_, value, _)| self.inherit_origins(primal, value.primal));
        if !is_active {
            return Operand { primal, twin: None };
        }

        let mut whole = match rest {
            // The fields that are not taken from it may be used again, so its twin is copied and not moved.
            Some(Some(base)) => self.operation(
                span,
                primal,
                OperationKind::Taped,
                code!(span=> __ad::duplicate(__cx, &#primal)),
                &[Some(base)],
            ),
            Some(None) => self.coerced_twin(primal, None, span),
            None => self.operation(
                span,
                primal,
                OperationKind::Pure,
                code!(span=> __ad::blank(__cx, (&__ad::Probe(&#primal)).twin_type(__cx))),
                &[None],
            ),
        };
        for (&(ref member, _, span), twin) in fields.iter().zip(twins) {
            let (variant, member) = (key(&variant), member_key(member));
            let call = code!(span=> __ad::with_member::<#variant, #member, _, _>(__cx));
            whole = self.operation(span, primal, OperationKind::Pure, call, &[Some(whole), Some(twin)]);
        }
        self.made.insert(whole, fields.iter().map(|(member, value, _)| (member_key(member), *value)).collect());
        Operand { primal, twin: Some(whole) }
    }

    /// `new` of the `pointer`, which is a `Box`, an `Rc` or an `Arc`, and of which `function` is the user's path.
    pub(super) fn boxed(&mut self, function: &Expr, pointer: &str, target: Value<'a>, span: Span) -> Value<'a> {
        let target = self.materialise(target, span);
        let (value, twin) = (target.primal, self.canonical_twin(target, span));

        let primal = self.compute(
            span,
            Ty::of_std(pointer, vec![self.ty(value)]),
            Effect::Writes,
            code!(span=> #function(#value)),
        );
        self.vars()[primal].annotation = Some(match pointer {
            "Rc" => code!(span=> ::std::rc::Rc<_>),
            "Arc" => code!(span=> ::std::sync::Arc<_>),
            _ => code!(span=> ::std::boxed::Box<_>),
        });
        let twin =
            self.operation(span, primal, OperationKind::Mutating, code!(span=> __ad::boxed(__cx)), &[Some(twin)]);
        Value::Operand(Operand { primal, twin: Some(twin) })
    }

    /// `CachePadded::new`.
    pub(super) fn padded(&mut self, function: &Expr, target: Value<'a>, span: Span) -> Value<'a> {
        let target = self.materialise(target, span);
        let (value, twin) = (target.primal, self.canonical_twin(target, span));
        let ty = Ty::of_crate("crossbeam", "CachePadded", vec![self.ty(value)]);
        let primal = self.compute(span, ty, Effect::Writes, code!(span=> #function(#value)));
        self.vars()[primal].annotation = Some(code!(span=> __ad::CachePadded<_>));
        Value::Operand(Operand { primal, twin: Some(self.mirror(span, primal, Op::Pack(Aggregate::Tuple), [twin])) })
    }

    /// The type and the address of a field of what has the type `owner` and is at `address`. A
    /// pattern names the `variant`. The caller must have the type confirmed.
    pub(super) fn member(
        &mut self,
        owner: &Ty,
        address: Option<Var>,
        variant: Option<&str>,
        member: &Member,
        span: Span,
    ) -> (Ty, Option<Var>) {
        let declared = self.types.field(owner, variant.unwrap_or_default(), member);
        let is_struct = variant.is_none() || self.types.field(owner, "", member).is_some();
        let address = address.map(|address| {
            let index = member_key(member);
            if is_struct {
                let follows = declared.is_none() || owner != owner.unboxed();
                let field = self.step(span, Step::Field { index, follows }, address, &[]);
                if let Some(ty @ Ty::Named(_)) = declared.as_ref().map(|field| field.ty.clone()) {
                    self.vars()[field].ty = ty.borrowed(false);
                }
                return field;
            }
            let (variant, field) =
                (key(variant.unwrap_or_default()), self.vars().named("field_at", Role::Twin, Ty::address()));
            self.emit(Stmt::plain(
                span,
                [field],
                Effect::Reads,
                code!(span=> __ad::member_at::<#variant, #index, _>(#address)),
            ));
            field
        });
        match (declared, address) {
            (Some(field), Some(address)) if field.is_passive && !field.ty.is_inert() => {
                let confirmed = self.vars().helper("confirmed");
                self.emit(Stmt::plain(span, [confirmed], Effect::Pure, code!(span=> __ad::require_inert(&#address))));
                (self.hinted(field.ty), None)
            }
            (field, address) => (self.hinted(field.map(|field| field.ty).unwrap_or_default()), address),
        }
    }
}
