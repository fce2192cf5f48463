//! Reads `w[1]`, where `w` is one of `x.windows(3)`, as `x[i + 1]`. That cannot be out of bounds, so a kernel may read it
//! under any branch.

use std::collections::{BTreeMap, HashMap};

use syn::{BinOp, Expr, ExprBinary};

use crate::ir::{Effect, Op, Program, Region, Shape, Step, Stmt, Var, Vars, code};
use crate::schedule::runtime_path;
use crate::ty::Ty;

/// A shared window of floats whose length is a literal.
struct Window {
    items: Var,
    /// The cells of the whole array, and the window's own.
    cells: Option<[Var; 2]>,
    start: Var,
    len: i64,
}

pub(super) fn read_through_windows(Program { vars, body, chunk_numbers, .. }: &mut Program) {
    let mut sizes = HashMap::new();
    body.walk(&mut |stmt| {
        if let (&[size], &[literal]) = (&stmt.outs[..], &stmt.args[..])
            && let Some(len) = vars.integer(literal)
            && matches!(stmt.expression(), Some(Expr::Call(call)) if runtime_path(&call.func).as_deref() == Some("positive"))
        {
            sizes.insert(size, len);
        }
    });
    // A side of a `join` must capture no more than the user's side does.
    if body.any(&|stmt| matches!(stmt.op, Op::Fork { .. })) {
        return;
    }
    body.each_region(&mut |region| {
        let mut position = 0;
        while position < region.stmts.len() {
            if let Some(window) = window_at(vars, &sizes, &region.stmts, position)
                .filter(|window| window.cells.is_none_or(|[_, own]| !chunk_numbers.contains_key(&own)))
            {
                let mut rest = Region::of(region.stmts.split_off(position + 1));
                let indices = redirect(vars, region.stmts[position].outs[0], &window, &mut rest);
                region.stmts.extend(indices.into_iter().chain(rest.stmts));
            }
            position += 1;
        }
    });
}

fn window_at(vars: &Vars, sizes: &HashMap<Var, i64>, stmts: &[Stmt], position: usize) -> Option<Window> {
    let (end, stmt) = (&stmts[position.checked_sub(1)?], &stmts[position]);
    let (&[items, start, last], &[first, size], &[values]) = (&stmt.args[..], &end.args[..], &stmt.outs[..]) else {
        return None;
    };
    let len = *sizes
        .get(&size)
        .filter(|_| first == start && end.outs == [last] && vars[values].ty.element() == Some(&Ty::Float))?;
    let (Expr::MethodCall(call), Expr::Binary(ExprBinary { op: BinOp::Add(_), .. })) =
        (stmt.expression()?, end.expression()?)
    else {
        return None;
    };
    let cells = stmts
        .get(position + 1)
        .filter(|next| matches!(next.op, Op::Address(Step::Slice { .. })) && next.args[1..] == [start, last]);
    (call.method == "get_many" && !vars[values].mutable).then(|| Window {
        items,
        cells: cells.map(|cells| [cells.args[0], cells.outs[0]]),
        start,
        len,
    })
}

/// Has `rest` use the whole array for the elements of `values`. Returns the statements that find their indices.
fn redirect(
    vars: &mut Vars,
    values: Var,
    &Window { items, cells, start, len }: &Window,
    rest: &mut Region,
) -> Vec<Stmt> {
    let mut indices = BTreeMap::new();
    rest.each_region(&mut |region| {
        for stmt in &mut region.stmts {
            let (&[part, key], span) = (&stmt.args[..], stmt.span) else { continue };
            let whole = cells.filter(|&[_, own]| own == part && matches!(stmt.op, Op::Address(Step::Index)));
            let is_value = part == values
                && matches!(stmt.op, Op::Plain(_, Effect::Pure, Shape::Element))
                && vars[stmt.outs[0]].ty == Ty::Float;
            let Some(offset) =
                vars.integer(key).filter(|offset| (0..len).contains(offset) && (is_value || whole.is_some()))
            else {
                continue;
            };
            let index = indices
                .entry(offset)
                .or_insert_with(|| {
                    Stmt::plain(span, [vars.index("index")], Effect::Derived, code!(span=> #start + #key))
                        .shaped(Shape::Sum)
                })
                .outs[0];
            match whole {
                Some([whole, _]) => stmt.args = vec![whole, index],
                None => *stmt = Stmt::plain(span, stmt.outs.clone(), Effect::Pure, code!(span=> *#items.get(#index))),
            }
        }
    });
    indices.into_values().collect()
}
