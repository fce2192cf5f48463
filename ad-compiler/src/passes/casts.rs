//! Finds the casts through which an index keeps its stride, as in `(i as isize + step) as usize`.

use std::collections::HashSet;

use quote::ToTokens;
use syn::{BinOp, Expr};

use crate::ir::{Effect, Op, Program, Role, Shape, Stmt, Var, Vars, variable};
use crate::schedule::runtime_path;
use crate::ty::Ty;

/// Where one of these wraps, the index is negative or beyond any array.
const WIDE: [&str; 5] = ["i32", "i64", "isize", "u64", "usize"];

pub(super) fn find_index_casts(program: &mut Program) {
    let vars = &program.vars;
    // The integers and ranges of those types, and the integers that cannot have wrapped.
    let (mut wide, mut items, mut casts) = (HashSet::new(), HashSet::new(), HashSet::new());
    program.body.walk(&mut |stmt| {
        if let Op::Loop { .. } = stmt.op {
            wide.extend(&stmt.regions[0].params);
        }
        let (&Op::Plain(_, effect, shape), &[out]) = (&stmt.op, &stmt.outs[..]) else { return };
        let is_integer = vars[out].ty == Ty::Int;
        let Some(expr) = (is_integer || matches!(vars[out].role, Role::Helper)).then(|| stmt.expression()).flatten()
        else {
            return;
        };
        if shape == Shape::Nth || variable(&expr).is_some_and(|source| items.contains(&source)) && !vars[out].mutable {
            items.insert(out);
        }
        if vars[out].annotation.as_ref().is_some_and(is_wide) || has_wide_type(vars, stmt, &expr, &wide) {
            wide.insert(out);
        }
        if let Expr::Cast(cast) = &expr
            && effect == Effect::Pure
            && is_wide(&cast.ty)
            && variable(&cast.expr)
                .is_some_and(|source| vars[source].ty == Ty::Int && (wide.contains(&source) || items.contains(&source)))
        {
            casts.insert(out);
        }
    });
    program.body.each_region(&mut |region| {
        for stmt in region.stmts.iter_mut().filter(|stmt| stmt.outs.iter().any(|out| casts.contains(out))) {
            *stmt = stmt.clone().shaped(Shape::Cast);
        }
    });
}

fn is_wide(ty: &impl ToTokens) -> bool {
    WIDE.contains(&&*ty.to_token_stream().to_string())
}

fn has_wide_type(vars: &Vars, stmt: &Stmt, expr: &Expr, wide: &HashSet<Var>) -> bool {
    let has_suffix = |var: Var| matches!(&vars[var].role, Role::Literal(tokens) if WIDE.iter().any(|ty| tokens.to_string().contains(ty)));
    let has_wide_operand = stmt.args.iter().any(|&arg| wide.contains(&arg) || has_suffix(arg));
    match expr {
        Expr::Cast(cast) => is_wide(&cast.ty),
        Expr::Path(_) => has_wide_operand,
        Expr::Binary(syn::ExprBinary {
            left,
            op: BinOp::Add(_) | BinOp::Sub(_) | BinOp::Mul(_) | BinOp::Div(_) | BinOp::Rem(_),
            right,
            ..
        }) => has_wide_operand && variable(left).and(variable(right)).is_some(),
        Expr::Call(call) => {
            has_wide_operand && runtime_path(&call.func).is_some_and(|path| path.starts_with("Steps::"))
        }
        Expr::MethodCall(_) if matches!(stmt.op, Op::Plain(_, _, Shape::Nth)) => wide.contains(&stmt.args[0]),
        Expr::MethodCall(call) if super::purity::METHODS.iter().any(|name| call.method == name) => {
            variable(&call.receiver).is_some_and(|receiver| vars[receiver].ty == Ty::Int && wide.contains(&receiver))
        }
        Expr::MethodCall(call) => {
            call.method == "len"
                && stmt.args.iter().all(|&arg| vars[arg].ty.element().is_some())
                && variable(&call.receiver).is_some()
        }
        _ => false,
    }
}
