//! Loops that index an array along its fastest axis become loops over slices, which the passes know.
//!
//! Only at run time does it show whether the lines of an array are slices. So the loop is written
//! twice, and one of the two has no iterations.
//!
//! ```text
//! for j in a..b {                  middle = if the lines of u are slices { a } else { b };
//!     u[[i, j]]                    for j in a..middle { u[[i, j]] }
//! }                                line = line i of u;
//!                                  for j in middle..b { line[j] }
//! ```

mod sites;

use std::collections::HashMap;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident};
use syn::Expr;
use syn::visit_mut::{self, VisitMut};

use crate::declarations::library::{Dense, Form, Library};
use crate::ir::{Effect, LoopKind, Op, Region, Role, Shape, Step, Stmt, Template, Var, code, variable};
use crate::lower::Lowerer;
use crate::lower::expr::bare;
use crate::ty::Ty;
use sites::{Array, Site};

/// The name of the type of an index that may run along a line. It belongs to the runtime's module for
/// the lines of that array, and its arguments are the element's type and the index's own.
const KEY: &str = "Key";

/// Puts a line and a position in it where an array has an index.
struct ByLine {
    key: Var,
    line: Var,
    position: Var,
}

impl VisitMut for ByLine {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let Self { key, line, position } = *self;
        match expr {
            Expr::Index(index) if variable(&index.index) == Some(key) => *expr = syn::parse_quote!(#line[#position]),
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }
}

/// What runs before each of the two loops.
#[derive(Default)]
struct Preparation {
    general: Vec<Stmt>,
    lined: Vec<Stmt>,
}

impl<'a> Lowerer<'a, '_> {
    /// The index of an array whose size varies, if the syntax shows an integer for each axis.
    pub(in crate::lower) fn array_key(&mut self, array: &Ty, index: &'a Expr, span: Span) -> Option<Var> {
        let dense = Dense::of(array).filter(|dense| dense.library.is_on() && dense.library != Library::Complex)?;
        let module = match dense.form {
            Form::Owned | Form::View | Form::ViewMut => dense.library.feature(),
            Form::Listed => "listed".to_owned(),
            _ => return None,
        };
        let (ty, tokens) = match bare(index) {
            Expr::Array(syn::ExprArray { elems, .. }) | Expr::Tuple(syn::ExprTuple { elems, .. })
                if !elems.is_empty() =>
            {
                let keys: Vec<_> = elems.iter().map(|part| self.key(part)).collect();
                match bare(index) {
                    Expr::Array(_) => (Ty::Array(Ty::Int.into()), code!(span=> [#(#keys),*])),
                    _ => (Ty::Tuple(vec![Ty::Int; keys.len()].into()), code!(span=> (#(#keys,)*))),
                }
            }
            _ if self.type_of(index) == Ty::Int && (dense.library == Library::Nalgebra || dense.rank == Some(1)) => {
                (Ty::Int, self.key(index).into_token_stream())
            }
            _ => return None,
        };
        Some(self.key_of_line(&module, dense.element(), ty, tokens, span))
    }

    /// An index of the type `own`, for an array whose lines the runtime's `module` finds.
    pub(super) fn key_of_line(&mut self, module: &str, element: Ty, own: Ty, tokens: TokenStream, span: Span) -> Var {
        self.compute(span, Ty::of_crate(module, KEY, vec![element, own]), Effect::Pure, tokens)
    }

    pub(in crate::lower) fn index_by_lines(&mut self) {
        let mut body = std::mem::take(&mut self.program.body);
        if !self.options.plain && body.defined().into_iter().any(|var| sites::key_of(&self.ty(var)).is_some()) {
            self.lines_in(&mut body);
        }
        for var in body.defined() {
            sites::key_of(&self.ty(var)).into_iter().for_each(|key| self.vars()[var].ty = key.own);
        }
        self.program.body = body;
    }

    /// Returns whether any loop was written twice.
    fn lines_in(&mut self, region: &mut Region) -> bool {
        let mut any = false;
        for mut stmt in std::mem::take(&mut region.stmts) {
            let has_inner = stmt.regions.iter_mut().fold(false, |any, inner| self.lines_in(inner) | any);
            let is_counted = match stmt.op {
                Op::Loop { kind: LoopKind::Sequential, .. } => true,
                // These options are about the one loop of a task.
                Op::Loop { kind: LoopKind::Elementwise, .. } => {
                    self.options.split.is_none() && self.options.parallel_directions.is_none()
                }
                _ => false,
            };
            let arrays =
                if is_counted && !has_inner && can_be_copied(&stmt) { self.lined_arrays(&stmt) } else { Vec::new() };
            any |= has_inner || !arrays.is_empty();
            if arrays.is_empty() {
                region.stmts.push(stmt)
            } else {
                region.stmts.extend(self.both_loops(stmt, &arrays))
            }
        }
        any
    }

    fn both_loops(&mut self, mut lined: Stmt, arrays: &[Array]) -> Vec<Stmt> {
        let (span, [start, end]) = (lined.span, [lined.args[0], lined.args[1]]);
        let (general, mut before, middle) =
            (self.copy_of(&lined.regions[0]), Preparation::default(), self.vars().index("middle"));
        let all: Vec<_> = arrays.iter().map(|array| self.by_lines(array, &mut lined, &mut before)).collect();
        let choice = code!(span=> if #(#all.are_slices())&&* { #start } else { #end });
        let general = Stmt::new(span, [], Op::Loop { descending: false, kind: LoopKind::Sequential }, [start, middle])
            .with(general);
        lined.args[0] = middle;
        [before.general, vec![Stmt::plain(span, [middle], Effect::Pure, choice), general], before.lined, vec![lined]]
            .concat()
    }

    /// Has the loop reach the array through its lines, and returns the variable for those.
    fn by_lines(&mut self, array: &Array, looping: &mut Stmt, before: &mut Preparation) -> Var {
        let (span, place, module) = (array.span, &array.place, format_ident!("{}", array.module, span = array.span));
        let (name, lines) = (format!("{}_line", self.vars()[array.root].name), self.items_variable("lines"));
        before.general.push(Stmt::plain(
            span,
            [lines],
            array.effect,
            code!(span=> __ad::library::lines::#module::shared(&#place)),
        ));
        before.general.extend(array.addresses.iter().cloned());
        let moved: Vec<_> = array.addresses.iter().map(|stmt| stmt.outs[0]).collect();
        let cells = array.cells.or_else(|| {
            let (address, cells) =
                (array.address?, self.vars().named(&format!("{name}_at"), Role::Twin, Ty::address()));
            let tokens = code!(span=> __ad::library::parts::cells(__cx, #address, &#place));
            before.lined.push(Stmt::plain(span, [cells], Effect::Reads, tokens));
            Some(cells)
        });
        let mut known = HashMap::new();
        for site in &array.sites {
            let (line, first) = *known.entry(site.line.clone()).or_insert_with(|| {
                let index: Vec<_> =
                    site.others.iter().map(|&key| self.ahead(key, looping, false, &mut before.general)).collect();
                let ty = Ty::Slice(array.element.clone().into()).borrowed(array.is_changed);
                let (line, first) = (self.vars().named(&name, Role::Value, ty), self.vars().index("first"));
                before.general.push(Stmt::plain(
                    span,
                    [first],
                    Effect::Pure,
                    code!(span=> #lines.start([#(#index),*])),
                ));
                before.lined.push(if array.is_changed {
                    let tokens =
                        code!(span=> __ad::library::lines::#module::exclusive(&mut #place).line([#(#index),*]));
                    Stmt::plain(span, [line], Effect::Reads, tokens)
                } else {
                    Stmt::plain(span, [line], Effect::Pure, code!(span=> #lines.line([#(#index),*])))
                });
                (line, first)
            });
            looping.regions[0].each_region(&mut |region| {
                for stmt in std::mem::take(&mut region.stmts)
                    .into_iter()
                    .filter(|stmt| !stmt.outs.iter().any(|out| moved.contains(out)))
                {
                    region.stmts.extend(self.along_line(stmt, site, line, cells.zip(Some(first))));
                }
            });
        }
        lines
    }

    /// What stands for a statement of the loop. `cells` come with the position of the line among them.
    fn along_line(&mut self, stmt: Stmt, site: &Site, line: Var, cells: Option<(Var, Var)>) -> Vec<Stmt> {
        let (span, &Site { key, position, .. }, out) = (stmt.span, site, stmt.outs.first().copied());
        if let (Some(found), Some((cells, first))) = (site.found.filter(|&found| Some(found) == out), cells) {
            let index = self.vars().index("index");
            return vec![
                Stmt::plain(span, [index], Effect::Derived, code!(span=> usize::wrapping_add(#first, #position)))
                    .shaped(Shape::Sum),
                Stmt::new(span, [found], Op::Address(Step::Index), [cells, index]),
            ];
        }
        if out == Some(key) || out.is_some() && out == site.offset {
            return Vec::new();
        }
        let (&Op::Plain(_, effect, shape), true) = (&stmt.op, stmt.args.contains(&key)) else { return vec![stmt] };
        let Some(mut expr) = stmt.expression() else { return vec![stmt] };
        ByLine { key, line, position }.visit_expr_mut(&mut expr);
        let stmt = Stmt::plain(span, stmt.outs, effect, expr.into_token_stream());
        let is_read = stmt.access().is_some_and(|access| access.is_element && access.root == line && !access.changes());
        vec![stmt.shaped(if is_read { Shape::Element } else { shape })]
    }

    /// The value of an integer that is the same in every iteration, before the loop. That must not
    /// panic where the loop would not: sums wrap, and anything else `is_guarded` by the loop's length.
    fn ahead(&mut self, key: Var, looping: &Stmt, is_guarded: bool, before: &mut Vec<Stmt>) -> Var {
        let Some(mut stmt) = sites::definition(&looping.regions[0], key).cloned() else { return key };
        let (span, [start, end]) = (stmt.span, [looping.args[0], looping.args[1]]);
        let wrapping = sites::wrapping(&self.program.vars, &stmt).filter(|_| !is_guarded);
        stmt.args = stmt.args.iter().map(|&arg| self.ahead(arg, looping, wrapping.is_none(), before)).collect();
        let (copy, tokens) = (self.vars().duplicate(key), stmt.expression());
        let tokens: TokenStream = match (wrapping, &stmt.args[..]) {
            (Some(method), [a, b]) => code!(span=> usize::#method(#a, #b)),
            _ => code!(span=> if #start < #end { #tokens } else { ::core::default::Default::default() }),
        };
        before.push(Stmt::plain(span, [copy], Effect::Pure, tokens));
        copy
    }

    /// The same statements with variables of their own.
    fn copy_of(&mut self, body: &Region) -> Region {
        let mut pending: Vec<_> = body.defined().into_iter().collect();
        let mut fresh = HashMap::new();
        while let Some(var) = pending.pop() {
            let copy = self.vars().duplicate(var);
            fresh.insert(var, copy);
            pending.extend(self.program.slots.get(&var));
        }
        let slots: Vec<_> =
            self.program.slots.iter().filter_map(|(twin, slot)| Some((*fresh.get(twin)?, fresh[slot]))).collect();
        self.program.slots.extend(slots);
        let mut copy = body.clone();
        copy.rename_uses(&|var| fresh.get(&var).copied().unwrap_or(var));
        copy.each_region(&mut |region| {
            let outs = region.stmts.iter_mut().flat_map(|stmt| &mut stmt.outs);
            outs.chain(&mut region.params).for_each(|var| *var = fresh[var]);
            // A pattern names the variables that it defines.
            for Stmt { op, outs, args, regions, .. } in &mut region.stmts {
                if let Op::Verbatim(template) | Op::Match(template) = op {
                    let tokens = template.fill(args, &mut |var, span| {
                        fresh
                            .get(&var)
                            .unwrap_or(&var)
                            .placeholder(span.unwrap_or_else(Span::call_site))
                            .into_token_stream()
                    });
                    let defined: Vec<_> =
                        outs.iter().chain(regions.iter().flat_map(|arm| &arm.params)).copied().collect();
                    (*template, *args) = Template::new(tokens, &defined);
                }
            }
        });
        copy
    }
}

/// Whether no jump leaves the loop, and it has no tasks.
fn can_be_copied(looping: &Stmt) -> bool {
    !looping.is_open()
        && !looping.any(&|stmt| matches!(stmt.op, Op::Parallel { .. } | Op::Fork { .. } | Op::Install { .. }))
}
