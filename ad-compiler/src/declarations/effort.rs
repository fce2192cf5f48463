//! How long some code takes at most, judged by its text and that of all that it calls.
//!
//! A parallel loop is cut by this, so a wrong guess costs time and changes no derivative. Whatever
//! could take longer with larger data has no estimate.

mod size;

use std::collections::HashMap;

use syn::visit::{self, Visit};
use syn::{BinOp, Expr, Item};

use super::index::Entry;
use super::library::{Dense, Form, Library};
use super::{Function, Types, is_among, owner_of};
use crate::ty::{Origin, Ty};
pub(crate) use size::Size;

/// Nanoseconds for arithmetic, for a function such as `exp`, and for one of a small matrix.
const ARITHMETIC: f64 = 0.3;
const MATH: f64 = 5.0;
const CALL: f64 = 2.0;
/// The length that is assumed of an array, since a hint does not tell it.
pub(crate) const ARRAY_LENGTH: f64 = 4.0;
/// The most callees that are read, one inside another and in all.
const DEEPEST_CALL: usize = 5;
const MOST_CALLEES: usize = 64;

/// Methods of numbers, options and slices that take a constant time.
const CONSTANT: &str = "abs_diff and_then as_deref as_mut as_mut_slice as_ref as_slice ceil checked_add checked_div checked_mul \
    checked_sub cmp count_ones div_ceil div_euclid expect first floor get get_mut is_empty is_err is_finite is_infinite is_nan \
    is_none is_ok is_sign_negative is_sign_positive is_some last leading_zeros len map_or ncols nrows ok ok_or partial_cmp pow \
    push put rotate_left rotate_right round saturating_add saturating_mul saturating_sub signum sin_cos split_at split_at_mut swap then \
    then_some total_cmp trailing_zeros trunc unsigned_abs unwrap unwrap_or wrapping_add wrapping_mul wrapping_sub";
/// Those that go through the items of their receiver, and those that only change the items.
const PASSES: &str = "all any clone cloned contains copied count enumerate fill filter find fold for_each into into_iter iter \
    iter_mut map position product reduce rev skip sum take zip";
/// Macros that do nothing, unless the program is about to end.
const CHECKS: &str = "assert assert_eq assert_ne debug_assert debug_assert_eq debug_assert_ne matches matrix panic point \
    unimplemented unreachable vector";
/// What the names of types with any number of elements show.
const GROWING: [&str; 3] = ["Vec", "String", "Box"];

/// Whether std gives a method of this name to numbers, options, slices or iterators.
pub(super) fn is_of_std(method: &str) -> bool {
    is_among(method, CONSTANT) || is_among(method, PASSES)
}

/// The same for small matrices and complex numbers.
pub(super) fn is_of_matrices(method: &str) -> bool {
    let has_it =
        |library: Library| Dense::new(library, Form::Fixed).holding(Ty::Float).method(method, &[]) != Ty::Unknown;
    [Library::Nalgebra, Library::Complex].into_iter().any(|library| library.is_on() && has_it(library))
}

/// Tells whether floats have a method with this name and this many arguments.
pub(crate) type IsOfFloats = fn(&str, usize) -> bool;

/// Adds up the time of the code that it visits.
pub(crate) struct Effort<'e> {
    types: Types,
    is_of_floats: IsOfFloats,
    size: Size,
    /// The types of the variables that are known, by name.
    variables: HashMap<String, Ty>,
    /// What a call of each closure in a variable takes.
    closures: HashMap<String, f64>,
    /// The names of the functions that it is in, and how many more may be read.
    open: Vec<String>,
    budget: &'e mut usize,
    nanos: f64,
}

impl Types {
    /// Nanoseconds for what `visit` shows, in code whose data has this `size`.
    pub(crate) fn effort(
        &self,
        is_of_floats: IsOfFloats,
        size: Size,
        variables: HashMap<String, Ty>,
        visit: impl FnOnce(&mut Effort),
    ) -> Option<f64> {
        let (closures, open, budget) = (HashMap::new(), Vec::new(), &mut { MOST_CALLEES });
        let mut effort =
            Effort { types: self.clone(), is_of_floats, size, variables, closures, open, budget, nanos: 0.0 };
        visit(&mut effort);
        effort.nanos.is_finite().then_some(effort.nanos)
    }

    /// Each method of this name in the module. That is all that there are if its trait is private.
    pub(super) fn namesakes(&self, name: &str) -> Vec<Option<Function>> {
        let scopes =
            std::iter::successors(self.scope.clone(), |scope| scope.around().filter(|_| scope.module().name.is_none()));
        let each = scopes.flat_map(|scope| {
            let blocks = scope.module().impls.iter().filter_map(|block| Some((block, block.functions.get(name)?)));
            Vec::from_iter(blocks.map(|(block, entry)| {
                let (header, Entry::Item(text)) = (self.parse(&block.header)?, entry) else { return None };
                let types = match &*header {
                    Item::Impl(block) => self.within(&scope).in_impl(block, &[], None),
                    Item::Trait(declaration) if matches!(declaration.vis, syn::Visibility::Inherited) => {
                        self.bound_to(&scope, &declaration.generics, &[])
                    }
                    _ => return None,
                };
                self.member_function(header, types, text)
            }))
        });
        each.collect()
    }
}

impl Effort<'_> {
    fn give_up(&mut self) {
        self.nanos = f64::INFINITY;
    }

    fn apart(&mut self, visit: impl FnOnce(&mut Self)) -> f64 {
        let before = std::mem::take(&mut self.nanos);
        visit(self);
        std::mem::replace(&mut self.nanos, before)
    }

    fn of_body(&mut self, function: &Function) -> f64 {
        let (name, inputs) = (function.syntax.sig.ident.to_string(), 0..function.syntax.sig.inputs.len());
        if self.open.contains(&name) || self.open.len() == DEEPEST_CALL || *self.budget == 0 {
            return f64::INFINITY;
        }
        *self.budget -= 1;
        let types = Types { depth: 0, ..function.types.clone() };
        let parameters =
            inputs.filter_map(|position| function.parameter(position)).map(|(name, ty)| (name, types.declared(ty)));
        let own = types.parameters.get("Self").map(|own| ("self".to_owned(), own.clone()));
        let parameters: Vec<_> = parameters.chain(own).collect();
        let size = parameters.iter().map(|(_, ty)| types.size_of(ty)).fold(Size::Fixed, Size::max);
        let (variables, open) = (parameters.into_iter().collect(), [&self.open[..], &[name]].concat());
        let mut body = Effort {
            types,
            is_of_floats: self.is_of_floats,
            size,
            variables,
            closures: HashMap::new(),
            open,
            budget: self.budget,
            nanos: CALL,
        };
        body.visit_block(&function.syntax.block);
        body.nanos
    }

    /// That of the slowest method of this name, if the module has any.
    fn of_namesakes(&mut self, name: &str) -> Option<f64> {
        let each = self
            .types
            .namesakes(name)
            .into_iter()
            .map(|function| function.map_or(f64::INFINITY, |function| self.of_body(&function)));
        each.reduce(f64::max)
    }

    /// A call of the function at `path`, without its arguments.
    pub(crate) fn function(&mut self, path: &syn::Path) {
        let (first, name) =
            (path.segments[0].ident.to_string(), path.segments[path.segments.len() - 1].ident.to_string());
        let owner = owner_of(path).map(|owner| self.types.path(&owner)).unwrap_or_default();
        self.nanos += match (first.as_str(), name.as_str()) {
            _ if let Some(&nanos) = self.closures.get(&name) => nanos,
            ("__ad", "gather" | "finite") => f64::INFINITY,
            ("__ad", _) if !path.segments.iter().any(|segment| segment.ident == "library") => 0.0,
            _ if name.starts_with(char::is_uppercase) => 0.0,
            (_, "from_fn") if path.segments.iter().any(|segment| segment.ident == "array") => 0.0,
            _ if let Some(function) = self.types.function(path).filter(|function| !function.is_of_trait) => {
                self.of_body(&function)
            }
            _ if owner.is_number() || Ty::named(&first).is_number() => CALL,
            _ if let Some(dense) = Dense::of(&owner) => unbounded_unless(dense.is_inline(), MATH),
            _ if path.segments.len() > 1
                && let Some(nanos) = self.of_namesakes(&name) =>
            {
                nanos
            }
            (_, "convert" | "default" | "detach" | "drop" | "replace" | "swap") if self.size < Size::Any => CALL,
            _ => f64::INFINITY,
        };
    }

    /// A call of the method `name`, without its arguments.
    pub(crate) fn method(&mut self, receiver: &Ty, name: &str, arguments: usize) {
        let is_foreign = matches!(receiver.unboxed(), Ty::Named(named) if matches!(named.origin, Origin::Crate(_)));
        let is_small = self.size < Size::Any || Dense::of(receiver).is_some_and(|dense| dense.is_inline());

        let is_of_floats = (self.is_of_floats)(name, arguments);
        self.nanos += match self.types.method(receiver, name, |function| !function.is_of_trait) {
            Some(function) => self.of_body(&function),
            None if is_of_floats && (is_small || receiver.peeled().is_number()) => MATH,
            None if !is_foreign
                && !receiver.peeled().is_number()
                && let Some(nanos) = self.of_namesakes(name) =>
            {
                nanos
            }
            None if is_among(name, CONSTANT) => ARITHMETIC,
            None if is_among(name, PASSES) => unbounded_unless(self.is_short(receiver), CALL),
            None if is_of_matrices(name) && is_small => MATH,
            None => f64::INFINITY,
        };
    }

    /// An operator whose trait has the method `name`.
    pub(crate) fn operator(&mut self, name: &str) {
        let is_inside_one = self.open.last().is_some_and(|last| is_among(last, "add sub mul div neg"));
        let size = self.size;
        self.nanos += match size {
            Size::Any => f64::INFINITY,
            Size::Slices if !is_inside_one && self.of_namesakes(name).is_some_and(f64::is_infinite) => f64::INFINITY,
            _ => ARITHMETIC,
        };
    }

    fn is_short(&self, ty: &Ty) -> bool {
        self.size == Size::Fixed || *ty.peeled() != Ty::Unknown && self.types.size_of(ty) == Size::Fixed
    }

    fn type_of(&self, expr: &Expr) -> Ty {
        match expr {
            Expr::Paren(syn::ExprParen { expr, .. })
            | Expr::Reference(syn::ExprReference { expr, .. })
            | Expr::Unary(syn::ExprUnary { expr, .. }) => self.type_of(expr),
            Expr::Path(path) => {
                let variable = path.path.get_ident().and_then(|name| self.variables.get(&name.to_string()));
                variable.cloned().unwrap_or_else(|| self.types.constant(&path.path))
            }
            Expr::Field(field) => self
                .types
                .field(&self.type_of(&field.base), "", &field.member)
                .map(|field| field.ty)
                .unwrap_or_default(),
            Expr::Index(index) if !matches!(*index.index, Expr::Range(_)) => {
                self.type_of(&index.expr).element().cloned().unwrap_or_default()
            }
            Expr::Cast(cast) => self.types.declared(&cast.ty),
            Expr::MethodCall(call) if is_among(&call.method, PASSES) => self.type_of(&call.receiver),
            // Its length is judged apart.
            Expr::Range(_) => Ty::Int,
            _ => Ty::Unknown,
        }
    }

    /// How many items an iterator has.
    fn length(&self, items: &Expr) -> f64 {
        match items {
            Expr::Paren(paren) => self.length(&paren.expr),
            Expr::MethodCall(call) if is_among(&call.method, PASSES) => self.length(&call.receiver),
            Expr::Range(range) => match range.end.as_deref() {
                Some(end)
                    if let (Some(start), Some(end)) = (
                        range.start.as_ref().map(|start| self.types.integer(start).unwrap_or(0)),
                        self.types.integer(end),
                    ) =>
                {
                    (end as f64 - start as f64).max(1.0)
                }
                Some(Expr::Path(end))
                    if end
                        .path
                        .get_ident()
                        .is_some_and(|name| self.types.parameters.get(&name.to_string()) == Some(&Ty::Int)) =>
                {
                    ARRAY_LENGTH
                }
                _ => f64::INFINITY,
            },
            _ if self.is_short(&self.type_of(items)) => ARRAY_LENGTH,
            _ => f64::INFINITY,
        }
    }
}

impl Visit<'_> for Effort<'_> {
    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            _ if self.nanos.is_infinite() => return,
            Expr::While(_) | Expr::Loop(_) => return self.give_up(),
            Expr::ForLoop(each) => {
                let body = self.apart(|this| this.visit_block(&each.body));
                self.nanos += self.length(&each.expr) * (body + ARITHMETIC);
                return self.visit_expr(&each.expr);
            }
            Expr::MethodCall(call) => {
                self.method(&self.type_of(&call.receiver), &call.method.to_string(), call.args.len());
                let arguments = self.apart(|this| call.args.iter().for_each(|argument| this.argument(argument)));
                let times = if is_among(&call.method, PASSES) { self.length(&call.receiver) } else { 1.0 };
                self.nanos += times * (arguments + ARITHMETIC);
                return self.visit_expr(&call.receiver);
            }
            Expr::Call(call) => {
                match &*call.func {
                    Expr::Path(path) => self.function(&path.path),
                    _ => self.give_up(),
                }
                let arguments = self.apart(|this| call.args.iter().for_each(|argument| this.argument(argument)));
                let has_closure = call.args.iter().any(|argument| matches!(argument, Expr::Closure(_)));
                return self.nanos += arguments * if has_closure { ARRAY_LENGTH } else { 1.0 };
            }
            Expr::Binary(binary) => match binary.op {
                BinOp::Add(_) | BinOp::AddAssign(_) => self.operator("add"),
                BinOp::Sub(_) | BinOp::SubAssign(_) => self.operator("sub"),
                BinOp::Mul(_) | BinOp::MulAssign(_) => self.operator("mul"),
                BinOp::Div(_) | BinOp::DivAssign(_) => self.operator("div"),
                _ => self.nanos += ARITHMETIC,
            },
            Expr::Index(_) => self.nanos += ARITHMETIC,
            _ => {}
        }
        visit::visit_expr(self, expr);
    }

    fn visit_local(&mut self, local: &syn::Local) {
        let (name, written) = match &local.pat {
            syn::Pat::Type(typed) => (&*typed.pat, Some(self.types.declared(&typed.ty))),
            name => (name, None),
        };
        let (syn::Pat::Ident(name), Some(init)) = (name, &local.init) else { return visit::visit_local(self, local) };
        let (name, ty) = (name.ident.to_string(), written.unwrap_or_else(|| self.type_of(&init.expr)));
        let nanos = self.apart(|this| visit::visit_local(this, local));
        match &*init.expr {
            Expr::Closure(_) => _ = self.closures.insert(name, nanos),
            // Nothing would tell its length where it is used.
            Expr::Range(_) => self.give_up(),
            _ => (self.nanos, _) = (self.nanos + nanos, self.variables.insert(name, ty)),
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let is_growing = path.segments.iter().any(|segment| GROWING.iter().any(|name| segment.ident == name));
        let size = self.types.size_of(&self.types.constant(path));
        self.size = self.size.max(if is_growing { Size::Slices } else { size });
    }

    fn visit_macro(&mut self, invocation: &syn::Macro) {
        if !invocation.path.segments.last().is_some_and(|last| is_among(&last.ident, CHECKS)) {
            self.give_up();
        }
    }

    fn visit_item(&mut self, _: &Item) {}
}

impl Effort<'_> {
    /// An argument may name a closure or a function, to be called.
    fn argument(&mut self, argument: &Expr) {
        match argument {
            Expr::Path(path)
                if path.path.get_ident().is_some_and(|name| self.closures.contains_key(&name.to_string()))
                    || self.types.function(&path.path).is_some() =>
            {
                self.function(&path.path)
            }
            _ => self.visit_expr(argument),
        }
    }
}

fn unbounded_unless(is_bounded: bool, nanos: f64) -> f64 {
    if is_bounded { nanos } else { f64::INFINITY }
}
