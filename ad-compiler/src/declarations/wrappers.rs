//! Structs that stand for one of their fields, through `Deref` or `IntoIterator`.

use syn::{Block, Expr, Member, Stmt, UnOp};

use super::Types;
use crate::generics::text;
use crate::ty::Ty;

/// What a wrapper leads to.
pub(crate) struct Wrapped {
    pub(crate) member: Member,
    /// The type of that field, and `Deref::Target`.
    pub(crate) field: Ty,
    pub(crate) target: Ty,
}

/// The field of `self` that `expr` is all of.
fn field_of(expr: &Expr) -> Option<&Member> {
    const LENDING: [&str; 6] = ["as_mut", "as_mut_slice", "as_ref", "as_slice", "deref", "deref_mut"];
    match expr {
        Expr::Field(field) if text(&field.base) == "self" => Some(&field.member),
        Expr::Reference(syn::ExprReference { expr, .. })
        | Expr::Paren(syn::ExprParen { expr, .. })
        | Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), expr, .. })
        | Expr::Return(syn::ExprReturn { expr: Some(expr), .. }) => field_of(expr),
        Expr::Index(index) if text(&index.index) == ".." => field_of(&index.expr),
        Expr::MethodCall(call) if LENDING.iter().any(|name| call.method == name) => field_of(&call.receiver),
        _ => None,
    }
}

/// The field, if the body of a `deref` or a `deref_mut` does nothing but lend the whole of one.
pub(crate) fn lent_field(body: &Block) -> Option<&Member> {
    if let [Stmt::Expr(only, _)] = &body.stmts[..] { field_of(only) } else { None }
}

impl Types {
    /// The field whose elements a value of this type gives, if it has an annotated `IntoIterator` that does only that.
    pub(crate) fn iterated(&self, ty: &Ty) -> Option<Member> {
        let kind = |ty: &Ty| (matches!(ty, Ty::Ref { .. }), ty.is_mutable_ref());
        let function = self.method(ty, "into_iter", |function| {
            function.is_of_trait
                && function.options.is_some()
                && function.types.parameters.get("Self").is_some_and(|own| kind(own) == kind(ty))
        })?;
        let [Stmt::Expr(Expr::MethodCall(call), None)] = &function.syntax.block.stmts[..] else { return None };
        let member = field_of(&call.receiver)
            .filter(|_| ["iter", "iter_mut", "into_iter"].iter().any(|name| call.method == name))?;
        self.field(ty, "", member).filter(|field| field.ty.unboxed().element().is_some()).map(|_| member.clone())
    }

    /// Whether a type with a `Deref` has a method of this name, in the modules that are near.
    pub(crate) fn wrapper_declares(&self, name: &str) -> bool {
        let impls = Vec::from_iter(self.trait_sources().iter().flat_map(|scope| &scope.module().impls));
        let with =
            |name| impls.iter().filter(move |block| block.functions.contains_key(name)).map(|block| &block.owner);
        with("deref").any(|wrapper| with(name).any(|owner| owner == wrapper))
    }

    /// What a value of this type leads to, if it has an annotated `Deref` that derivatives follow.
    pub(crate) fn wrapped(&self, ty: &Ty) -> Option<Wrapped> {
        if let Some(target) = ty.padded() {
            return Some(Wrapped { member: 0.into(), field: target.clone(), target: target.clone() });
        }
        let deref = self.method(ty, "deref", |function| function.is_of_trait && function.options.is_some())?;
        let member = lent_field(&deref.syntax.block)?.clone();
        let field = self.field(ty, "", &member).filter(|field| !field.is_passive)?.ty;
        let target = deref.result().pointee().without_inert_parts();
        Some(Wrapped { member, field, target })
    }
}
