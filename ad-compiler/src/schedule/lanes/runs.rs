//! Indices that wrap around or stop at an edge, such as `(i + 1) % n` and `i.saturating_sub(1)`. They
//! move by one everywhere else, so a block that ends where any of them does not can use windows.
//!
//! Such an index never grows by more than one. So if it has grown by as much as the loop's own from
//! one iteration to a later one, it has moved by one at each step in between. The one exception is an `if`, such as
//! `if i == 0 { n - 1 } else { i - 1 }`, so a block also ends where its condition could change.

use syn::{BinOp, Expr};

use super::super::Strides;
use super::super::slice::arithmetic_of;
use crate::ir::{
    Effect, Op, Region, Role, Shape, Step, Stmt, Var, Vars, code, is_comparison, only_expression, variable,
};
use crate::ty::Ty;

#[derive(Clone, Copy, PartialEq)]
enum Motion {
    Still,
    Steady,
    Bent,
}

/// The indices of `body` that are bent, and that lead to elements.
pub(super) fn bent_indices(vars: &Vars, body: &Region) -> Vec<Var> {
    let (mut strides, mut bent) = (Strides::of_lanes(body.params[0], body.defined()), Vec::new());
    for (position, stmt) in body.stmts.iter().enumerate() {
        strides.note(vars, stmt);
        if let (Op::Plain(_, Effect::Pure, Shape::Other | Shape::Skip), &[out]) = (&stmt.op, &stmt.outs[..])
            && vars[out].ty == Ty::Int
            && !vars[out].mutable
            && stmt.expression().is_some_and(|expr| {
                motion(&expr, vars, body, &strides) == Some(Motion::Bent) || is_choice(&expr, vars, body, &strides)
            })
            && arithmetic_of(&body.stmts[..=position], out).is_some()
        {
            strides.note_steady(out);
            bent.push(out);
        }
    }
    let is_key = |stmt: &Stmt| matches!(stmt.op, Op::Address(Step::Index) | Op::Plain(_, _, Shape::Element));
    let keys = body.stmts.iter().enumerate().filter(|(_, stmt)| is_key(stmt) && strides.of(stmt.args[1]) == Some(1));
    let used: Vec<_> =
        keys.filter_map(|(position, stmt)| arithmetic_of(&body.stmts[..position], stmt.args[1])).flatten().collect();
    bent.retain(|index| used.iter().any(|&position| body.stmts[position].outs.contains(index)));
    bent
}

/// Whether it chooses between an index and another or a constant, by comparing an index with a constant.
fn is_choice(expr: &Expr, vars: &Vars, body: &Region, strides: &Strides) -> bool {
    let count = |pair: [&Expr; 2], wanted: Motion| {
        pair.iter().filter(|part| motion(part, vars, body, strides) == Some(wanted)).count()
    };
    let motions = |pair| [Motion::Steady, Motion::Still].map(|wanted| count(pair, wanted));
    choice(expr)
        .is_some_and(|(compared, branches)| motions(compared) == [1, 1] && matches!(motions(branches), [1, 1] | [2, 0]))
}

/// What an `if` compares, and its branches.
fn choice(expr: &Expr) -> Option<([&Expr; 2], [&Expr; 2])> {
    let Expr::If(syn::ExprIf { cond, then_branch, else_branch: Some((_, otherwise)), .. }) = expr else { return None };
    let (Expr::Binary(test), Expr::Block(otherwise)) = (&**cond, &**otherwise) else { return None };
    is_comparison(test.op)
        .then_some(([&*test.left, &*test.right], [only_expression(then_branch)?, only_expression(&otherwise.block)?]))
}

fn motion(expr: &Expr, vars: &Vars, body: &Region, strides: &Strides) -> Option<Motion> {
    let of = |part: &Expr| motion(part, vars, body, strides);
    match expr {
        _ if let Some(var) = variable(expr) => [(0, Motion::Still), (1, Motion::Steady)]
            .into_iter()
            .find(|&(stride, _)| strides.of(var) == Some(stride))
            .map(|(_, motion)| motion),
        Expr::Lit(_) | Expr::Path(_) => Some(Motion::Still),
        Expr::Paren(paren) => of(&paren.expr),
        Expr::Cast(cast) => {
            let is_wide =
                matches!(&*cast.ty, syn::Type::Path(ty) if ty.path.is_ident("usize") || ty.path.is_ident("isize"));
            of(&cast.expr).filter(|&motion| is_wide || motion == Motion::Still)
        }
        Expr::Binary(binary) => match (of(&binary.left)?, binary.op, of(&binary.right)?) {
            (motion, BinOp::Add(_) | BinOp::Sub(_), Motion::Still) | (Motion::Still, BinOp::Add(_), motion) => {
                Some(motion)
            }
            (Motion::Still, _, Motion::Still) => Some(Motion::Still),
            // `i % channels` would end a block every few iterations, but a neighbour wraps only once.
            (Motion::Steady, BinOp::Rem(_), Motion::Still) => {
                let is_shifted = |var: Var| {
                    body.stmts.iter().any(|stmt| {
                        stmt.outs == [var] && matches!(stmt.op, Op::Plain(_, _, Shape::Sum | Shape::Difference))
                    })
                };
                let is_literal =
                    variable(&binary.right).map_or(matches!(*binary.right, Expr::Lit(_)), |var| vars.is_literal(var));
                (variable(&binary.left).is_none_or(is_shifted) && !is_literal).then_some(Motion::Bent)
            }
            _ => None,
        },
        Expr::MethodCall(call) if call.args.iter().all(|argument| of(argument) == Some(Motion::Still)) => {
            let bends = ["clamp", "max", "min", "rem_euclid", "saturating_sub"].iter().any(|name| call.method == name);
            match of(&call.receiver)? {
                Motion::Still => Some(Motion::Still),
                motion => (motion == Motion::Steady && bends).then_some(Motion::Bent),
            }
        }
        _ => None,
    }
}

/// A region that takes the loop's index, and gives the `bent` ones in an array.
pub(super) fn indices_at(vars: &mut Vars, body: &Region, bent: &[Var], span: proc_macro2::Span) -> Region {
    let defining = |&index: &Var| body.stmts.iter().position(|stmt| stmt.outs == [index]).zip(Some(index));
    let slices =
        bent.iter().filter_map(defining).filter_map(|(position, index)| arithmetic_of(&body.stmts[..=position], index));
    let needed: std::collections::BTreeSet<_> = slices.flatten().collect();
    let (mut stmts, indices) = (
        Vec::from_iter(needed.into_iter().map(|at| body.stmts[at].clone())),
        vars.named("indices", Role::Value, Ty::Unknown),
    );
    let (index, choices) = (body.params[0], stmts.iter().filter(|stmt| stmt.outs.iter().any(|out| bent.contains(out))));
    let crossings = Vec::from_iter(choices.filter_map(|stmt| {
        let [a, b] = choice(&stmt.expression()?)?.0.map(Expr::clone);
        Some(code!(span=> __ad::crossing(#index, #a, #b)))
    }));
    stmts.push(Stmt::plain(span, [indices], Effect::Pure, code!(span=> [#(#bent as usize,)* #(#crossings),*])));
    Region { params: body.params.clone(), stmts, results: vec![indices] }
}
