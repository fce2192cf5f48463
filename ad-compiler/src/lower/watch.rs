//! The `watch` option: each operation that can make a derivative gets its operands, and gives its
//! result, through an identity that looks at the derivative. As linear statements, these are
//! transposed like any other, and go if the derivative is never used.

use proc_macro2::Span;

use super::Lowerer;
use crate::ir::{Callee, Effect, Op, OperationKind, Role, Stmt, Target, Var, code, position};

impl Lowerer<'_, '_> {
    pub(super) fn watch_derivatives(&mut self) {
        let mut body = std::mem::take(&mut self.program.body);
        body.each_region(&mut |region| {
            let stmts = std::mem::take(&mut region.stmts);
            region.stmts = self.region(|this| stmts.into_iter().for_each(|stmt| this.watch(stmt))).0.stmts;
        });
        self.program.body = body;
    }

    fn watch(&mut self, mut stmt: Stmt) {
        let (span, count) = (stmt.span, stmt.args.len());
        let (operands, result, is_opaque, changed) = match &stmt.op {
            Op::Combine(_) => (0..count, 0, false, Vec::new()),
            Op::Convert => (0..1, 0, false, Vec::new()),
            Op::Call(callee) if !matches!(callee.target, Target::Identity) => {
                (count / 2..count, 1, !self.is_watched(callee), self.changed_by(callee, &stmt.args))
            }
            _ => return self.emit(stmt),
        };
        for twin in &mut stmt.args[operands] {
            if self.vars().is_twin(*twin) {
                let (function, kind) =
                    if is_opaque { ("through_all", OperationKind::Taped) } else { ("through", OperationKind::Pure) };
                *twin = self.operation(span, *twin, kind, watching(function, false, span), &[Some(*twin)]);
            }
        }
        let watched = stmt.outs[result];
        stmt.outs[result] = self.vars().like(watched, Role::Twin);
        let made = stmt.outs[result];
        self.emit(stmt);
        let call = watching(if is_opaque { "after_call" } else { "through" }, true, span);
        self.operation(span, made, OperationKind::Pure, call, &[Some(made)]);
        self.current().stmts.last_mut().into_iter().for_each(|last| last.outs[0] = watched);
        for address in changed.into_iter().filter(|_| is_opaque) {
            let site = site(true, span);
            self.emit(Stmt::plain(
                span,
                [],
                Effect::Reads,
                code!(span=> __ad::watch::after_call(__cx, #address, #site)),
            ));
        }
    }

    /// The twins of the arguments that a call may write through.
    fn changed_by(&self, callee: &Callee, args: &[Var]) -> Vec<Var> {
        let changes_first = match &callee.target {
            Target::Method { receiver, .. } => receiver.may_change,
            Target::Operator { place, .. } => place.is_some(),
            _ => false,
        };
        let (values, twins) = args.split_at(args.len() / 2);
        let is_changed = |&at: &usize| at == 0 && changes_first || self.ty(values[at]).is_mutable_ref();
        (0..twins.len())
            .filter(is_changed)
            .map(|at| twins[at])
            .filter(|&twin| self.program.vars.is_twin(twin))
            .collect()
    }

    /// Whether the callee is known to look after itself. Looking through all of its arguments at each
    /// call could take far longer than the call.
    fn is_watched(&self, callee: &Callee) -> bool {
        let declared = match &callee.target {
            Target::Closure(_) => return true,
            Target::Free(path) | Target::Associated { path: syn::ExprPath { path, .. }, .. } => {
                self.types.function(path)
            }
            Target::Method { name, receiver, .. } => {
                receiver.root.and_then(|root| self.types.method(&self.ty(root), &name.to_string(), |_| true))
            }
            _ => None,
        };
        declared
            .and_then(|function| function.options)
            .is_some_and(|options| options.watch && options.rule.any().is_none())
    }
}

fn site(is_result: bool, span: Span) -> proc_macro2::TokenStream {
    let position = position(span);
    code!(span=> __ad::watch::Site { position: #position, is_result: #is_result })
}

fn watching(function: &str, is_result: bool, span: Span) -> proc_macro2::TokenStream {
    let (function, site) = (syn::Ident::new(function, crate::ir::generated(span)), site(is_result, span));
    code!(span=> __ad::watch::#function(__cx, #site))
}
