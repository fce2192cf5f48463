//! The front end takes any method call or `if` that it copies for one with effects. This finds those that
//! are only arithmetic on numbers, such as `(i + 1).min(n - 1)`, which may then be repeated and moved.

use syn::{BinOp, Expr};

use crate::ir::{Effect, Op, Program, Shape, Var, is_comparison, only_expression, variable};

/// Cheap methods that every number has of its own, if it has them at all.
pub(super) const METHODS: [&str; 14] = [
    "abs",
    "abs_diff",
    "ceil",
    "clamp",
    "floor",
    "max",
    "min",
    "rem_euclid",
    "round",
    "saturating_add",
    "saturating_sub",
    "trunc",
    "wrapping_add",
    "wrapping_sub",
];

pub(super) fn find_pure_arithmetic(program: &mut Program) {
    let vars = &program.vars;
    let may_name_items = !super::declares_items(&program.body);
    program.body.each_region(&mut |region| {
        for stmt in region
            .stmts
            .iter_mut()
            .filter(|stmt| matches!(stmt.op, Op::Plain(_, Effect::Writes | Effect::Reads, Shape::Other)))
        {
            let is_number = |&var: &Var| vars[var].ty.is_number();
            if stmt.outs.len() == 1
                && stmt.outs.iter().chain(&stmt.args).all(is_number)
                && !stmt.is_constant()
                && stmt.expression().is_some_and(|expr| is_arithmetic(&expr, may_name_items))
                && let Op::Plain(_, effect, _) = &mut stmt.op
            {
                *effect = if stmt.args.iter().any(|&arg| vars[arg].mutable) { Effect::Reads } else { Effect::Pure };
            }
        }
    });
}

fn is_arithmetic(expr: &Expr, may_name_items: bool) -> bool {
    let is_part = |part: &Expr| is_arithmetic(part, may_name_items);
    match expr {
        Expr::Lit(_) => true,
        Expr::Path(_) => may_name_items || variable(expr).is_some(),
        Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Unary(syn::ExprUnary { expr, .. }) => is_part(expr),
        Expr::Cast(cast) => may_name_items && is_part(&cast.expr),
        Expr::If(syn::ExprIf { cond, then_branch, else_branch: Some((_, otherwise)), .. }) => {
            is_part(cond) && only_expression(then_branch).is_some_and(is_part) && is_part(otherwise)
        }
        Expr::Block(block) => only_expression(&block.block).is_some_and(is_part),
        Expr::Binary(binary) => {
            (is_comparison(binary.op)
                || matches!(binary.op, BinOp::Add(_) | BinOp::Sub(_) | BinOp::Mul(_) | BinOp::Div(_) | BinOp::Rem(_)))
                && is_part(&binary.left)
                && is_part(&binary.right)
        }
        Expr::MethodCall(call) => {
            METHODS.iter().any(|name| call.method == name) && is_part(&call.receiver) && call.args.iter().all(is_part)
        }
        _ => false,
    }
}
