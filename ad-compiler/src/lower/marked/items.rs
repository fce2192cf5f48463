//! The items of a marked `for` loop. Each step makes the iterator anew and takes one item from it, so
//! whatever the iterator computes is computed first, once.

use proc_macro2::Span;
use quote::format_ident;
use syn::{Expr, ExprClosure, Ident};

use crate::attribute::marks::Mark;
use crate::lower::expr::{bare, span_of};
use crate::lower::place::is_place;
use crate::lower::scope::Name;
use crate::lower::{Lowerer, Node, Value};
use crate::ty::Ty;

/// Methods that make an iterator over a collection, with or without `_mut`.
const SOURCES: [&str; 14] = [
    "iter",
    "chunks",
    "chunks_exact",
    "rchunks",
    "rchunks_exact",
    "windows",
    "rows",
    "columns",
    "outer_iter",
    "axis_iter",
    "indexed_iter",
    "row_iter",
    "column_iter",
    "lanes",
];

/// Adaptors that can pass over items without running any of the user's code.
const ADAPTORS: [&str; 11] =
    ["into_iter", "enumerate", "rev", "skip", "take", "step_by", "copied", "cloned", "cycle", "zip", "chain"];

/// Rewrites the expression that a loop runs over.
struct Rewriter<'r, 'a, 'f> {
    lowerer: &'r mut Lowerer<'a, 'f>,
    /// What has been computed first, by the name that now stands for it.
    computed: usize,
    is_refused: bool,
}

impl<'a> Rewriter<'_, 'a, '_> {
    /// Evaluates `expr` now, and returns the name of its value.
    fn compute(&mut self, expr: &'a Expr) -> Expr {
        let (lowerer, span) = (&mut *self.lowerer, span_of(expr));
        let name = format_ident!("__items{}", self.computed, span = span);
        self.computed += 1;
        let value = lowerer.expr(expr);
        let operand = lowerer.materialise(value, span);
        let operand = lowerer.variable("items", operand, false, span);
        lowerer.declare(Name::of(&name), Node::of(expr), Value::Operand(operand), None);
        syn::parse_quote!(#name)
    }

    fn range(&mut self, range: &'a syn::ExprRange) -> Expr {
        let [start, end] =
            [&range.start, &range.end].map(|bound| bound.as_deref().map(|bound| self.compute(bound).into()));
        Expr::Range(syn::ExprRange { start, end, ..range.clone() })
    }

    /// The same place, whatever the loop does to the variables in its indices.
    fn place(&mut self, expr: &'a Expr) -> Expr {
        let place = match bare(expr) {
            path @ Expr::Path(_) => return path.clone(),
            Expr::Field(field) => Expr::Field(syn::ExprField { base: self.place(&field.base).into(), ..field.clone() }),
            Expr::Index(index) => {
                let base = self.place(&index.expr);
                let key = if let Expr::Range(range) = bare(&index.index) {
                    self.range(range)
                } else {
                    self.compute(&index.index)
                };
                Expr::Index(syn::ExprIndex { expr: base.into(), index: key.into(), ..index.clone() })
            }
            Expr::Unary(deref) if is_place(expr) => {
                Expr::Unary(syn::ExprUnary { expr: self.place(&deref.expr).into(), ..deref.clone() })
            }
            other => return self.compute(other),
        };
        syn::parse_quote!((#place))
    }

    /// An expression that gives the same items as often as it is evaluated.
    fn iterator(&mut self, expr: &'a Expr) -> Expr {
        match bare(expr) {
            Expr::Range(range) => {
                let range = self.range(range);
                syn::parse_quote!((#range))
            }
            Expr::Reference(borrow) => {
                let borrow = syn::ExprReference { expr: self.place(&borrow.expr).into(), ..borrow.clone() };
                syn::parse_quote!((#borrow))
            }
            Expr::MethodCall(call) if ADAPTORS.iter().any(|name| call.method == name) => {
                let receiver = self.iterator(&call.receiver).into();
                let joins = call.method == "zip" || call.method == "chain";
                let args = call.args.iter().map(|other| if joins { self.iterator(other) } else { self.compute(other) });
                Expr::MethodCall(syn::ExprMethodCall { receiver, args: args.collect(), ..call.clone() })
            }
            Expr::MethodCall(call) if SOURCES.contains(&call.method.to_string().trim_end_matches("_mut")) => {
                let receiver = self.place(&call.receiver).into();
                let args = call.args.iter().map(|argument| self.compute(argument)).collect();
                Expr::MethodCall(syn::ExprMethodCall { receiver, args, ..call.clone() })
            }
            Expr::MethodCall(call) if self.lowerer.is_stream(expr) => {
                let what = format!("a loop whose steps are run again cannot take its items from `{}`", call.method);
                self.lowerer.report(&call.method, &what, "do that in the loop's body, or `.collect()` the items first");
                self.is_refused = true;
                expr.clone()
            }
            whole => {
                let (ty, place) = (self.lowerer.type_of(whole), self.place(whole));
                match ty {
                    Ty::Ref { mutable: true, .. } => syn::parse_quote!((&mut *#place)),
                    Ty::Ref { .. } => place,
                    Ty::Vec(_) | Ty::Array(_) => syn::parse_quote!(#place.iter().cloned()),
                    _ => syn::parse_quote_spanned!(span_of(whole)=> #place.clone()),
                }
            }
        }
    }
}

impl<'a> Lowerer<'a, '_> {
    /// A closure whose body is the loop, with items that can be had in any order, and that body.
    pub(super) fn repeatable(&mut self, looping: &'a Expr, mark: &Mark) -> Option<(&'a ExprClosure, &'a Expr)> {
        let mut body = looping.clone();
        if let (Expr::ForLoop(each), Expr::ForLoop(own)) = (looping, &mut body) {
            let mut rewriter = Rewriter { lowerer: self, computed: 0, is_refused: false };
            *own.expr = Some(rewriter.iterator(&each.expr)).filter(|_| !rewriter.is_refused)?;
        }
        self.take_parts(&mut body, Node::of(looping));
        // What is known of a type may change from one pass to the next, and the text with it.

        let closure = self.lasting_syntax(Node::of(looping), &crate::generics::text(&body), || {
            let frame = Ident::new("frame", Span::mixed_site());
            let mut closure: ExprClosure = syn::parse_quote_spanned!(mark.span=> |#frame| ());
            *closure.body = body;
            Expr::Closure(closure)
        });
        let Expr::Closure(closure) = closure else { return None };
        Some((closure, &closure.body))
    }
}
