//! What running a piece of the user's code may do besides giving its value.

use super::Resolver;
use crate::declarations::is_store;
use crate::lower::Value;
use crate::lower::scope::{BindingId, Name};
use crate::ty::Ty;
use syn::Expr;

impl Resolver<'_, '_, '_> {
    /// Whether a place belongs to one of the function's variables or to a static, and which variable.
    fn outer_root(&self, place: &Expr) -> Option<Option<BindingId>> {
        match crate::lower::expr::bare(place) {
            Expr::Field(field) => self.outer_root(&field.base),
            Expr::Index(index) => self.outer_root(&index.expr),
            Expr::Unary(unary) => self.outer_root(&unary.expr),
            Expr::MethodCall(call) => self.outer_root(&call.receiver),
            Expr::Path(path) => {
                let name = path.path.get_ident().map(Name::of);
                (!name.as_ref().is_some_and(|name| self.shadowed.contains(name)))
                    .then(|| name.and_then(|name| self.find(&name)))
            }
            _ => None,
        }
    }

    pub(super) fn is_field_of_variable(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Field(field) => self.is_field_of_variable(&field.base),
            Expr::Path(_) => matches!(self.outer_root(expr), Some(Some(_))),
            _ => false,
        }
    }

    pub(super) fn note_effects(&mut self, expr: &Expr) {
        if let Expr::Call(call) = expr
            && let Some(Some(id)) = self.outer_root(&call.func)
        {
            // A closure that is called where it is written would lose the types of its parameters.
            self.survey.active |= matches!(self.lowerer.bindings[id.0].value, Value::Closure(_));
        }
        if let Expr::MethodCall(call) = expr {
            // rayon's own reductions round differently from run to run, even over passive data.
            let name = call.method.to_string();
            let reduces = ["sum", "product", "reduce", "reduce_with", "fold", "fold_with"]
                .contains(&name.trim_start_matches("try_"));
            // Its searches vary too.
            let reduces = reduces || name.contains("_any") || name == "while_some";
            let is_exact = crate::lower::infer::turbofish(call).is_some_and(|ty| Ty::of(ty) == Ty::Int);
            self.survey.active |= reduces && !is_exact && self.lowerer.is_parallel(&call.receiver);
        }
        let calls_variable = matches!(expr, Expr::Call(call) if self.outer_root(&call.func) != Some(None));
        self.survey.active |= !calls_variable && self.lowerer.may_have_effects(expr);
        let is_outer = |place| self.outer_root(place).is_some();
        let (has_effects, may_store) = match expr {
            Expr::Assign(assign) => (is_outer(&assign.left), is_outer(&assign.left)),
            Expr::Binary(binary) if crate::lower::arithmetic::compound(&binary.op).is_some() => {
                (is_outer(&binary.left), is_outer(&binary.left))
            }
            Expr::Reference(reference) => (false, reference.mutability.is_some() && is_outer(&reference.expr)),
            Expr::Call(call) => {
                let is_variant = self.lowerer.is_constructor(&call.func);
                let lends = |argument| matches!(self.outer_root(argument), Some(Some(id)) if matches!(argument, Expr::Path(_)) && self.lowerer.binding_ty(id).is_mutable_ref());
                let callee = if let Expr::Path(path) = &*call.func {
                    self.lowerer.types.function(&path.path).filter(|_| self.read_only)
                } else {
                    None
                };
                (!is_variant, call.args.iter().any(lends) || callee.is_some_and(|callee| callee.may_keep_arguments()))
            }
            Expr::MethodCall(call) => {
                let (types, name) = (&self.lowerer.types, call.method.to_string());
                let may_keep = self.read_only && !call.args.is_empty() && types.any_method_may_keep(&name);
                let changes_receiver = || {
                    let Some(Some(id)) = self.outer_root(&call.receiver) else { return false };
                    types
                        .method(&self.lowerer.binding_ty(id), &name, |_| true)
                        .is_some_and(|own| own.changes_receiver())
                };
                (
                    !crate::lower::method::only_looks(call) || changes_receiver(),
                    may_keep || is_store(&name) && is_outer(&call.receiver),
                )
            }
            Expr::Macro(_) => (true, false),
            _ => (false, false),
        };
        self.survey.has_effects |= has_effects;
        self.survey.may_store |= may_store;
    }
}
