//! `match`, `if let` and `let else`.

use proc_macro2::TokenStream;
use syn::spanned::Spanned;
use syn::{Expr, ExprMatch, Pat};

use super::control::{Join, Path};
use super::place::Place;
use super::scope::Name;
use super::{Lowerer, Node, Value};
use crate::ir::{Op, Region, Stmt, Template, code};

impl<'a, 'f> Lowerer<'a, 'f> {
    /// One arm of a match on `scrutinee`: its pattern with any guard, and its region.
    fn arm(
        &mut self,
        scrutinee: &Place,
        pattern: &'a Pat,
        guard: Option<&'a Expr>,
        join: &mut Join,
        body: impl FnOnce(&mut Self) -> Value<'a>,
    ) -> (TokenStream, Region) {
        let renamed = self.rename(pattern, true);
        let mut tokens = renamed.tokens.clone();
        let region = self.path(join, scrutinee.span, |this| {
            let bound = this.fetch_twins(pattern, &renamed, scrutinee);
            if let Some(guard) = guard {
                let mark = this.scope.mark();
                bound.iter().for_each(|&(name, operand)| {
                    _ = this.declare(Name::of(&name.ident), Node::of(name), Value::Operand(operand), None)
                });
                let guard = this.read_only(guard);
                tokens.extend(code!(scrutinee.span=> if #guard));
                this.scope.unwind(mark);
            }
            bound.into_iter().for_each(|(name, operand)| this.bind_name(name, Value::Operand(operand), None));
            body(this)
        });
        (tokens, region.taking(renamed.defined()))
    }

    fn match_statement(scrutinee: &Place, arms: Vec<(TokenStream, Region)>) -> Stmt {
        let (patterns, regions): (Vec<_>, Vec<_>) = arms.into_iter().unzip();
        let (source, defined) =
            (scrutinee.tokens(), regions.iter().flat_map(|region: &Region| region.params.clone()).collect::<Vec<_>>());
        let (template, args) = Template::new(quote::quote!((#source) #((#patterns))*), &defined);
        Stmt { regions, ..Stmt::new(scrutinee.span, [], Op::Match(template), args) }
    }

    pub(super) fn choice(&mut self, choice: &'a ExprMatch) -> Value<'a> {
        let scrutinee = self.place(&choice.expr);
        let (mut join, mut arms) = (self.join(), Vec::new());
        for arm in &choice.arms {
            let (pattern, guard) = match &arm.pat {
                Pat::Guard(guarded) => (&*guarded.pat, Some(&*guarded.guard)),
                pattern => (pattern, None),
            };
            if let Some(guard) = guard.filter(|guard| super::control::has_let(guard)) {
                return self.refuse(guard, "an `if let` guard cannot be differentiated", "move the test into the arm");
            }
            // Each case may keep its variables in a different place, so each gets an arm.
            let cases = match pattern {
                Pat::Or(cases) if scrutinee.is_active() => cases.cases.iter().collect(),
                pattern => vec![pattern],
            };
            arms.extend(
                cases
                    .into_iter()
                    .map(|case| self.arm(&scrutinee, case, guard, &mut join, |this| this.arm_body(&arm.body))),
            );
        }
        self.joined(join, Self::match_statement(&scrutinee, arms))
    }

    pub(super) fn match_or(
        &mut self,
        scrutinee: &Place,
        pattern: &'a Pat,
        then: Path<'_, 'a, 'f>,
        otherwise: Path<'_, 'a, 'f>,
    ) -> Value<'a> {
        let mut join = self.join();
        let matched = self.arm(scrutinee, pattern, None, &mut join, then);
        let unmatched = (code!(scrutinee.span=> _), self.path(&mut join, scrutinee.span, otherwise));
        self.joined(join, Self::match_statement(scrutinee, vec![matched, unmatched]))
    }

    pub(super) fn let_else(&mut self, pattern: &'a Pat, init: &'a Expr, otherwise: &'a Expr, block: usize) {
        let (scrutinee, span) = (self.place(init), pattern.span());
        let pattern = if let Pat::Type(typed) = pattern { &typed.pat } else { pattern };
        let (renamed, mut joins) = (self.rename(pattern, true), Vec::new());
        let (matched, ()) = self.region(|this| {
            for (name, operand) in this.fetch_twins(pattern, &renamed, &scrutinee) {
                let mut join = this.join();
                this.arrive(&mut join, Value::Operand(operand), span);
                joins.push((name, join));
            }
        });
        let (unmatched, _) = self.region(|this| this.arm_body(otherwise));
        let values: Vec<_> = joins.into_iter().map(|(name, join)| (name, self.declare_join(join, span))).collect();
        let arms = vec![(renamed.tokens.clone(), matched.taking(renamed.defined())), (code!(span=> _), unmatched)];
        self.emit(Self::match_statement(&scrutinee, arms));
        values.into_iter().for_each(|(name, value)| self.bind_name(name, value, Some(block)));
    }
}
