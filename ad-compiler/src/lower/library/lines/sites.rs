//! Finds where a loop indexes arrays along their lines.

use std::collections::BTreeSet;

use proc_macro2::{Ident, Span};
use quote::format_ident;
use syn::Expr;
use syn::visit::{self, Visit};

use super::KEY;
use crate::generics::text;
use crate::ir::{Effect, Op, Region, Shape, Step, Stmt, Var, Vars, variable};
use crate::lower::Lowerer;
use crate::lower::expr::bare;
use crate::schedule::Strides;
use crate::ty::{Origin, Ty};

/// What the type of an index says.
pub(super) struct Key {
    module: String,
    element: Ty,
    pub(super) own: Ty,
}

/// An array that a loop can reach through its lines.
pub(super) struct Array {
    pub(super) place: Expr,
    pub(super) root: Var,
    pub(super) span: Span,
    pub(super) module: String,
    pub(super) element: Ty,
    pub(super) is_changed: bool,
    /// That of reading it.
    pub(super) effect: Effect,
    /// Its cells if they are found before the loop, or else its address and the loop's steps to that.
    pub(super) cells: Option<Var>,
    pub(super) address: Option<Var>,
    pub(super) addresses: Vec<Stmt>,
    pub(super) sites: Vec<Site>,
}

/// One index.
pub(super) struct Site {
    pub(super) key: Var,
    /// Its integers: the one along the line, and the others from the fastest axis on.
    pub(super) position: Var,
    pub(super) others: Vec<Var>,
    /// Equal for sites that are on one line.
    pub(super) line: String,
    /// The position of the element's cell, and its address.
    pub(super) offset: Option<Var>,
    pub(super) found: Option<Var>,
}

pub(super) fn key_of(ty: &Ty) -> Option<Key> {
    let Ty::Named(named) = ty else { return None };
    let (Origin::Crate(module), KEY, [element, own]) = (&named.origin, named.name.as_str(), &named.arguments[..])
    else {
        return None;
    };
    ["listed", "nalgebra", "ndarray", "zipped"].contains(&module.as_str()).then(|| Key {
        module: module.clone(),
        element: element.clone(),
        own: own.clone(),
    })
}

fn find(body: &Region, test: impl Fn(&Stmt) -> bool) -> Vec<&Stmt> {
    let mut found = Vec::new();
    body.walk(&mut |stmt| found.extend(test(stmt).then_some(stmt)));
    found
}

pub(super) fn definition(body: &Region, var: Var) -> Option<&Stmt> {
    find(body, |stmt| stmt.outs.contains(&var)).pop()
}

/// The method of `usize` that does what the statement does, but cannot panic.
pub(super) fn wrapping(vars: &Vars, stmt: &Stmt) -> Option<Ident> {
    let Op::Plain(_, _, shape @ (Shape::Sum | Shape::Difference)) = stmt.op else { return None };
    let name = if shape == Shape::Sum { "wrapping_add" } else { "wrapping_sub" };
    (stmt.args.len() == 2 && stmt.args.iter().all(|&arg| vars[arg].ty == Ty::Int)).then(|| format_ident!("{name}"))
}

/// The variable and the fields of a place that has no index.
fn path_of(place: &Expr) -> Option<(Var, Vec<String>)> {
    match bare(place) {
        Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), expr, .. }) => path_of(expr),
        Expr::Field(field) => {
            path_of(&field.base).map(|(root, fields)| (root, [fields, vec![text(&field.member)]].concat()))
        }
        other => Some((variable(other)?, Vec::new())),
    }
}

/// The places that some code names.
#[derive(Default)]
struct Mentions {
    /// Those that it indexes by a variable.
    indexed: Vec<(Expr, Var)>,
    paths: Vec<(Var, Vec<String>)>,
    has_macros: bool,
}

impl Mentions {
    fn of(stmt: &Stmt) -> Option<Self> {
        let mut mentions = Self::default();
        mentions.visit_expr(&stmt.expression()?);
        (!mentions.has_macros).then_some(mentions)
    }
}

impl Visit<'_> for Mentions {
    fn visit_expr(&mut self, expr: &Expr) {
        if let Expr::Index(index) = expr {
            self.indexed.extend(variable(&index.index).map(|key| (Expr::clone(&index.expr), key)));
        }
        match path_of(expr) {
            Some(path) => self.paths.push(path),
            None => visit::visit_expr(self, expr),
        }
    }

    fn visit_macro(&mut self, _: &syn::Macro) {
        self.has_macros = true;
    }
}

struct Loop<'l> {
    vars: &'l Vars,
    body: &'l Region,
    inside: BTreeSet<Var>,
}

impl Loop<'_> {
    /// The arithmetic that gives an integer its value in every iteration, if it can run before them.
    fn invariant(&self, var: Var, is_guarded: bool) -> Option<String> {
        if self.vars[var].mutable || !self.inside.contains(&var) {
            return (!self.vars[var].mutable).then(|| text(&var));
        }
        let stmt = definition(self.body, var)
            .filter(|stmt| matches!(stmt.op, Op::Plain(_, Effect::Pure, _)) && stmt.outs.len() == 1)?;
        let is_guarded = is_guarded || wrapping(self.vars, stmt).is_none();
        let always_runs = self.body.stmts.iter().take_while(|stmt| !stmt.is_open()).any(|stmt| stmt.outs == [var]);
        let (Op::Plain(template, ..), true) = (&stmt.op, self.vars[var].ty == Ty::Int && (always_runs || !is_guarded))
        else {
            return None;
        };
        let args: Option<Vec<_>> = stmt.args.iter().map(|&arg| self.invariant(arg, is_guarded)).collect();
        let position = |var| stmt.args.iter().position(|&arg| arg == var).into_iter();
        Some(format!(
            "{} {:?}",
            template.fill(&stmt.args, &mut |var, _| {
                let at = position(var);
                quote::quote!(#(@#at)*)
            }),
            args?
        ))
    }

    fn varies(&self, var: Var) -> bool {
        let mut varying = BTreeSet::from([self.body.params[0]]);
        self.body.walk(&mut |stmt| {
            let varies = stmt.args.iter().any(|arg| varying.contains(arg));
            varying.extend(stmt.outs.iter().filter(|_| varies));
        });
        varying.contains(&var)
    }

    /// The site of `key` as an array of its own, unless the loop does more with the key than read or write there.
    fn site(&self, key: Var, defining: &Stmt) -> Option<Array> {
        let Key { module, element, .. } = key_of(&self.vars[key].ty)?;
        let mut others: Vec<_> = match defining.expression()? {
            Expr::Array(syn::ExprArray { elems, .. }) | Expr::Tuple(syn::ExprTuple { elems, .. }) => {
                elems.iter().map(variable).collect::<Option<_>>()?
            }
            only => vec![variable(&only)?],
        };
        if module == "ndarray" {
            others.reverse();
        }
        let position =
            Some(others.remove(0)).filter(|&position| self.vars[position].ty == Ty::Int && self.varies(position))?;
        let line = others.iter().map(|&other| self.invariant(other, false)).collect::<Option<Vec<_>>>()?.join(";");
        let mut site = Site { key, position, others, line, offset: None, found: None };
        let (mut place, mut is_changed, mut effect, mut cells, mut address) = (None, false, Effect::Pure, None, None);
        for stmt in find(self.body, |stmt| stmt.args.contains(&key)) {
            match (&stmt.op, stmt.access()) {
                (Op::Operation { .. }, _) => (site.found, address) = (Some(stmt.outs[0]), stmt.args.last().copied()),
                (&Op::Plain(_, own, _), Some(access)) => {
                    let indexed = Mentions::of(stmt)?.indexed.into_iter().find(|&(_, own)| own == key)?.0;
                    let is_its_own = path_of(&indexed)?.0 == access.root;
                    (place, is_changed) = (is_its_own.then_some(indexed), is_changed || access.changes());
                    effect = effect.max(own.min(Effect::Reads));
                }
                (Op::Plain(..), None) if text(&stmt.expression()?).contains("offset") => {
                    let [step] = find(self.body, |step| step.args.contains(&stmt.outs[0]))[..] else { return None };
                    (site.offset, site.found, cells) = (Some(stmt.outs[0]), Some(step.outs[0]), Some(step.args[0]));
                }
                _ => return None,
            }
        }
        let mut addresses = Vec::new();
        for link in std::iter::successors(address, |&link| Some(definition(self.body, link)?.args[0]))
            .filter(|link| self.inside.contains(link))
        {
            let step = definition(self.body, link)
                .filter(|stmt| matches!(stmt.op, Op::Address(Step::Deref | Step::Field { .. })))?;
            addresses.insert(0, step.clone());
        }
        let (root, span, sites) = (path_of(place.as_ref()?)?.0, defining.span, vec![site]);
        let is_outside = !self.inside.contains(&root) && cells.is_none_or(|cells| !self.inside.contains(&cells));
        is_outside.then_some(Array {
            place: place?,
            root,
            span,
            module,
            element,
            is_changed,
            effect,
            cells,
            address,
            addresses,
            sites,
        })
    }

    /// Whether the loop can run while the array's lines are borrowed.
    fn can_borrow(&self, array: &Array) -> bool {
        let Some((root, fields)) = path_of(&array.place) else { return false };
        let overlaps =
            |(other, others): &(Var, Vec<String>)| *other == root && fields.iter().zip(others).all(|(a, b)| a == b);
        let is_another_use = |stmt: &Stmt| {
            let is_site = array.sites.iter().any(|site| stmt.args.contains(&site.key));
            stmt.args.contains(&root)
                && !is_site
                && Mentions::of(stmt).is_none_or(|mentions| mentions.paths.iter().any(overlaps))
        };
        let is_on_one_line = array.sites.iter().all(|site| site.line == array.sites[0].line);
        array.effect == Effect::Pure && !array.is_changed
            || !self.body.any(&is_another_use) && (is_on_one_line || !array.is_changed)
    }
}

impl Lowerer<'_, '_> {
    /// The arrays to reach through their lines: none, unless the loop moves along some line by one.
    pub(super) fn lined_arrays(&self, looping: &Stmt) -> Vec<Array> {
        let (vars, body) = (&self.program.vars, &looping.regions[0]);
        let mut inside = body.defined();
        inside.extend(
            self.program
                .slots
                .iter()
                .filter(|(twin, _)| inside.contains(twin))
                .map(|(_, &slot)| slot)
                .collect::<Vec<_>>(),
        );
        let (looped, mut arrays) = (Loop { vars, body, inside }, Vec::<Array>::new());
        body.walk(&mut |stmt| {
            let Some(own) = stmt.outs.first().and_then(|&key| looped.site(key, stmt)) else { return };
            let is_same = |array: &&mut Array| {
                path_of(&array.place) == path_of(&own.place) && array.sites[0].others.len() == own.sites[0].others.len()
            };
            match arrays.iter_mut().find(is_same) {
                Some(array) => {
                    (array.is_changed, array.effect) =
                        (array.is_changed || own.is_changed, array.effect.max(own.effect));
                    if array.cells.or(array.address).is_none() {
                        (array.cells, array.address, array.addresses) = (own.cells, own.address, own.addresses);
                    }
                    array.sites.extend(own.sites);
                }
                None => arrays.push(own),
            }
        });
        arrays.retain(|array| looped.can_borrow(array));
        let strides = Strides::within_task(vars, body);
        let moves_by_one =
            arrays.iter().flat_map(|array| &array.sites).any(|site| matches!(strides.of(site.position), Some(1 | -1)));
        if moves_by_one { arrays } else { Vec::new() }
    }
}
