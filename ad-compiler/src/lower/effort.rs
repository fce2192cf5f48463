//! The time of the statements of a parallel loop that the IR does not show the inside of.

use std::collections::HashMap;

use quote::ToTokens;
use syn::visit::Visit;

use super::Lowerer;
use super::arithmetic::is_float_method;
use crate::declarations::effort::{Effort, Size};
use crate::ir::{Argument, Op, Role, Stmt, Target, Var};
use crate::ty::Ty;

/// Nanoseconds for an operation on small matrices or structs.
const OPERATION: f64 = 3.0;

impl Lowerer<'_, '_> {
    /// The size of whatever the loop `tasks` uses, which also stands for its values of unknown type.
    pub(super) fn size_in(&self, tasks: &Stmt) -> Size {
        let mut size = Size::Fixed;
        tasks.each_use(&mut |var| size = size.max(self.types.size_of(&self.ty(var))));
        size
    }

    /// Nanoseconds for a call or for code that was copied as written, if it takes a short time.
    pub(super) fn nanos_of(&self, stmt: &Stmt, around: Size) -> Option<f64> {
        let values: Vec<Var> =
            stmt.args.iter().copied().filter(|&arg| matches!(self.program.vars[arg].role, Role::Value)).collect();
        let size_of = |&var: &Var| {
            if self.ty(var).any(&|part| *part == Ty::Unknown) { around } else { self.types.size_of(&self.ty(var)) }
        };
        let size = values.iter().map(size_of).max().unwrap_or(Size::Fixed);
        let variables: HashMap<_, _> =
            values.iter().map(|&var| (var.to_token_stream().to_string(), self.ty(var))).collect();
        let effort = |visit: &dyn Fn(&mut Effort)| self.types.effort(is_float_method, size, variables, visit);
        match &stmt.op {
            Op::Plain(..) => {
                let expr = stmt.expression()?;
                effort(&|effort| effort.visit_expr(&expr))
            }
            Op::Call(callee) if !callee.arguments.iter().any(Argument::is_sweep) => {
                let nanos = match &callee.target {
                    Target::Free(path) | Target::Associated { path: syn::ExprPath { path, .. }, .. } => {
                        effort(&|effort| effort.function(path))
                    }
                    Target::Method { name, receiver, .. } => {
                        let whole = receiver.root.filter(|_| !receiver.tokens.to_string().contains(['.', '[']));
                        let ty = whole.map(|root| self.ty(root)).unwrap_or_default();
                        effort(&|effort| effort.method(&ty, &name.to_string(), callee.arguments.len()))
                    }
                    Target::Operator { name, .. } => effort(&|effort| effort.operator(&name.to_lowercase())),
                    Target::Ruled { .. }
                        if size < Size::Any
                            && stmt.outs.iter().all(|&out| self.types.size_of(&self.ty(out)) < Size::Any) =>
                    {
                        Some(0.0)
                    }
                    _ => None,
                };
                Some(nanos? + OPERATION)
            }
            _ => None,
        }
    }
}
