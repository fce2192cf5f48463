//! Reads `u[i][j]`, where the rows are `Vec`s, as an element of the slice `&u[i]`. A loop over `j` is then one along an array.

use syn::Expr;

use crate::ir::{Effect, Op, Program, Shape, Stmt, Vars, code, variable};
use crate::ty::Ty;

pub(super) fn name_rows(program: &mut Program) {
    let vars = &mut program.vars;
    program.body.each_region(&mut |region| {
        for stmt in std::mem::take(&mut region.stmts) {
            match through_row(vars, &stmt) {
                Some(steps) => region.stmts.extend(steps),
                None => region.stmts.push(stmt),
            }
        }
    });
}

fn through_row(vars: &mut Vars, stmt: &Stmt) -> Option<[Stmt; 2]> {
    let (&Op::Plain(_, effect @ (Effect::Pure | Effect::Reads), Shape::Element), &[out], span) =
        (&stmt.op, &stmt.outs[..], stmt.span)
    else {
        return None;
    };
    let Ty::Vec(element) = vars[stmt.args[0]].ty.element()?.clone() else { return None };
    let Expr::Index(outer) = stmt.expression().filter(|_| vars[out].ty == Ty::Float)? else { return None };
    let Expr::Index(inner) = &*outer.expr else { return None };
    let (rows, number, key) = (variable(&inner.expr)?, variable(&inner.index)?, variable(&outer.index)?);
    let row = vars.temporary("row", Ty::Slice(element).borrowed(false));
    Some([
        Stmt::plain(span, [row], effect, code!(span=> &#rows[#number][..])),
        Stmt::plain(span, [out], effect, code!(span=> #row[#key])).shaped(Shape::Element),
    ])
}
