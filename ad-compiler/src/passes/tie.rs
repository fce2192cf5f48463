//! Makes rustc infer one type for all the copies of a statement. In a copy of `1 << k` that lacks
//! the later uses, the literal would otherwise fall back to `i32`.

use std::collections::{BTreeMap, HashSet};

use proc_macro2::Span;

use crate::ir::{Effect, Op, Program, Role, Shape, Stmt, Var, Vars, code};
use crate::ty::Ty;

/// The variable that a statement defines, if a literal may decide its type.
fn loosely_typed(vars: &Vars, stmt: &Stmt) -> Option<Var> {
    let (Op::Plain(_, Effect::Pure | Effect::Reads, Shape::Other | Shape::Sum | Shape::Difference), &[out]) =
        (&stmt.op, &stmt.outs[..])
    else {
        return None;
    };
    let info = &vars[out];
    let is_anchored = info.annotation.is_some()
        || info.ty == Ty::Float && stmt.args.iter().any(|&arg| !vars.is_literal(arg) && vars[arg].ty.has_floats())
        || matches!(stmt.op, Op::Plain(_, _, Shape::Sum | Shape::Difference))
            && stmt.args.iter().any(|&arg| !vars.is_literal(arg));
    (!is_anchored
        && (info.ty.is_number()
            || matches!(info.role, Role::Helper)
            || info.ty == Ty::Unknown
                && matches!(stmt.op, Op::Plain(_, Effect::Pure, _))
                && !stmt.args.iter().any(|&arg| vars[arg].ty.has_refs())))
    .then_some(out)
}

pub(crate) fn tie_recomputed_types(program: &mut Program) {
    let (mut seen, mut witnesses) = (HashSet::new(), BTreeMap::new());
    let mut repeated = Vec::new();
    program.body.walk(&mut |stmt| repeated.extend(loosely_typed(&program.vars, stmt).filter(|&var| !seen.insert(var))));
    for var in repeated {
        witnesses.entry(var).or_insert_with(|| program.vars.helper("type_of"));
    }
    program.body.each_region(&mut |region| {
        for stmt in std::mem::take(&mut region.stmts) {
            let (span, tied) =
                (stmt.span, loosely_typed(&program.vars, &stmt).and_then(|var| Some((var, *witnesses.get(&var)?))));
            region.stmts.push(stmt);
            region.stmts.extend(
                tied.map(|(var, witness)| Stmt::plain(span, [], Effect::Pure, code!(span=> #witness.tie(&#var)))),
            );
        }
    });
    let span = Span::call_site();
    let declarations = witnesses
        .into_values()
        .map(|witness| Stmt::plain(span, [witness], Effect::Pure, code!(span=> __ad::Witness::new())));
    program.body.stmts.splice(..0, declarations);
}
