//! Has a loop over all pairs step over `j == i`, where it used to branch. Its body is then straight.
//!
//! ```text
//! for j in 0..n { if j != i { body } }      becomes      for k in 0..n - 1 { j = if k < i { k } else { k + 1 }; body }
//! ```

use syn::{BinOp, Expr};

use crate::ir::{Effect, LoopKind, Op, Program, Region, Shape, Stmt, Vars, code, variable};
use crate::ty::Ty;

pub(super) fn step_over_skips(program: &mut Program) {
    let vars = &mut program.vars;
    program.body.each_region(&mut |region| {
        for mut stmt in std::mem::take(&mut region.stmts) {
            region.stmts.extend(step_over(vars, &mut stmt).into_iter().flatten());
            region.stmts.push(stmt);
        }
    });
}

/// Returns the statements that must go before the loop.
fn step_over(vars: &mut Vars, looping: &mut Stmt) -> Option<[Stmt; 2]> {
    let (Op::Loop { kind: LoopKind::Independent, descending: false }, &[start, end], span) =
        (&looping.op, &looping.args[..], looping.span)
    else {
        return None;
    };
    let body = &mut looping.regions[0];
    let [before @ .., test, branching] = &body.stmts[..] else { return None };
    let (Op::If, Some(Expr::Binary(comparison)), Some(0)) = (&branching.op, test.expression(), vars.integer(start))
    else {
        return None;
    };
    let taken = match comparison.op {
        BinOp::Ne(_) => 0,
        BinOp::Eq(_) => 1,
        _ => return None,
    };
    let only_finds = |stmt: &Stmt| matches!(stmt.op, Op::Address(_) | Op::Load | Op::Copy) || is_sure(vars, stmt);
    let is_tested_again = branching.regions[taken].free().contains(&branching.args[0]);
    (branching.args == test.outs
        && !is_tested_again
        && branching.regions[1 - taken].stmts.is_empty()
        && before.iter().all(only_finds))
    .then_some(())?;

    let (inside, index) = (body.defined(), body.params[0]);
    let mut sides = [variable(&comparison.left)?, variable(&comparison.right)?];
    sides.sort_by_key(|side| !inside.contains(side));
    let [own, skipped] = sides;
    (!inside.contains(&skipped) && sides.iter().all(|&side| vars[side].ty == Ty::Int && !vars[side].mutable))
        .then_some(())?;
    let range = match before.iter().find(|stmt| stmt.outs == [own]) {
        None if own == index => code!(span=> __ad::Steps::exclusive(0..#end)),
        Some(Stmt { op: Op::Plain(_, _, Shape::Nth), args, .. }) if args[1] == index && !inside.contains(&args[0]) => {
            let range = args[0];
            code!(span=> #range)
        }
        _ => return None,
    };

    let [place, len, count] = ["skipped", "len", "k"].map(|name| vars.index(name));
    let rest = body.stmts.pop()?.regions.swap_remove(taken).stmts;
    body.stmts.pop();
    let stepping =
        Stmt::plain(span, [index], Effect::Pure, code!(span=> if #count < #place { #count } else { #count + 1 }))
            .shaped(Shape::Skip);
    *body = Region::of([vec![stepping], std::mem::take(&mut body.stmts), rest].concat()).taking([count]);
    looping.args[1] = len;
    Some([
        Stmt::plain(span, [place], Effect::Pure, code!(span=> #range.position(#skipped))),
        Stmt::plain(span, [len], Effect::Pure, code!(span=> #end - usize::from(#place < #end))),
    ])
}

/// Whether it is an item of an iterator, or a read through one, which cannot panic.
fn is_sure(vars: &Vars, stmt: &Stmt) -> bool {
    let is_item = |expr: &Expr| matches!(expr, Expr::MethodCall(call) if call.method == "get");
    matches!(stmt.op, Op::Plain(_, Effect::Pure, _))
        && stmt.expression().is_some_and(|expr| {
            is_item(&expr)
                || variable(if let Expr::Reference(borrow) = &expr { &borrow.expr } else { &expr }).is_some()
                || super::is_sure_read(vars, &expr)
                || super::parts_of(&expr).is_some()
        })
}
