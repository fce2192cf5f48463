//! Turns `let (a, b) = pair;` into a statement for each part, which the other passes can move and see through.

use syn::Pat;

use super::parts_of;
use crate::ir::{Effect, Op, Program, Stmt, Var, Vars, code};
use crate::ty::Ty;

pub(super) fn split_tuple_patterns(program: &mut Program) {
    let vars = &program.vars;
    program.body.each_region(&mut |region| {
        for stmt in std::mem::take(&mut region.stmts) {
            let parts = split(vars, &region.stmts, &stmt);
            region.stmts.extend(parts.unwrap_or_else(|| vec![stmt]));
        }
    });
}

fn split(vars: &Vars, before: &[Stmt], stmt: &Stmt) -> Option<Vec<Stmt>> {
    let (Op::Verbatim(template), &[whole], span) = (&stmt.op, &stmt.args[..], stmt.span) else { return None };
    let is_copied = |&var: &Var| {
        !vars[var].mutable && (vars[var].ty.is_flat() || matches!(vars[var].ty, Ty::Ref { mutable: false, .. }))
    };
    if !matches!(vars[whole].ty, Ty::Tuple(_))
        || vars[whole].mutable
        || stmt.outs.is_empty()
        || !stmt.outs.iter().all(is_copied)
    {
        return None;
    }
    let tokens = template.fill(&stmt.args, &mut |var, _| code!(span=> #var));
    let syn::Stmt::Local(syn::Local { pat: Pat::Tuple(tuple), init: Some(init), .. }) = syn::parse2(tokens).ok()?
    else {
        return None;
    };
    crate::ir::variable(&init.expr)?;
    let known = before
        .last()
        .filter(|last| last.outs == [whole] && last.args.iter().all(is_copied))
        .and_then(|last| parts_of(&last.expression()?));
    let named = tuple.elems.iter().enumerate().filter(|(_, part)| !matches!(part, Pat::Wild(_)));
    let part = |(position, part): (usize, &Pat)| {
        let Pat::Ident(syn::PatIdent { ident, by_ref: None, subpat: None, .. }) = part else { return None };
        let (source, field) = (known.as_ref().and_then(|parts| parts.get(position)), syn::Index::from(position));
        let tokens = source.map_or_else(|| code!(span=> #whole.#field), |(_, source)| code!(span=> #source));
        Some(Stmt::plain(span, [Var::behind(ident)?], Effect::Pure, tokens))
    };
    named.map(part).collect()
}
