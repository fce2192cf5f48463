//! `#[cfg]` inside a function. An attribute macro sees it before rustc has applied it, and cannot
//! evaluate it. So the item is handed back twice, under a predicate and under its negation, with the
//! answer written in. rustc keeps one, and expands that again.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::parse::{ParseStream, Parser};
use syn::visit::Visit;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Block, Item};

use crate::generics::{mentions, text};

fn predicate(attribute: &Attribute) -> Option<&TokenStream> {
    attribute.meta.require_list().ok().filter(|list| list.path.is_ident("cfg")).map(|list| &list.tokens)
}

fn is_answered(attribute: &Attribute, answer: bool) -> bool {
    predicate(attribute).is_some_and(|predicate| text(predicate) == answer.to_string())
}

/// Finds a predicate inside a function's body that has no answer yet.
#[derive(Default)]
struct Question {
    is_in_body: bool,
    found: Option<TokenStream>,
}

impl Visit<'_> for Question {
    fn visit_block(&mut self, block: &Block) {
        let outer = std::mem::replace(&mut self.is_in_body, true);
        syn::visit::visit_block(self, block);
        self.is_in_body = outer;
    }

    fn visit_attribute(&mut self, attribute: &Attribute) {
        if self.is_in_body && self.found.is_none() && !is_answered(attribute, true) && !is_answered(attribute, false) {
            self.found = predicate(attribute).cloned();
        }
    }
}

struct Answer<'q>(&'q TokenStream, bool);

impl VisitMut for Answer<'_> {
    fn visit_attribute_mut(&mut self, attribute: &mut Attribute) {
        let Self(question, answer) = *self;
        if predicate(attribute).is_some_and(|predicate| predicate.to_string() == question.to_string()) {
            attribute.meta = syn::parse_quote!(cfg(#answer));
        }
    }
}

/// The two versions of an item that has a predicate to ask rustc about.
pub(crate) fn deferred(options: &TokenStream, item: &TokenStream) -> Option<TokenStream> {
    (crate::limits::check_depth(item).is_ok() && mentions(item, "cfg")).then_some(())?;
    let is_differentiated_here = |item: &Item| matches!(item, Item::Fn(_) | Item::Impl(_) | Item::Trait(_));
    let (item, mut question) = (syn::parse2(item.clone()).ok().filter(is_differentiated_here)?, Question::default());
    question.visit_item(&item);
    let (question, library) = (question.found?, crate::emit::library(Span::call_site()));
    let [holds, fails] = [true, false].map(|answer| {
        let mut item = item.clone();
        Answer(&question, answer).visit_item_mut(&mut item);
        quote!(#[#library::differentiate(#options)] #item)
    });
    Some(quote!(#[cfg(all(#question))] #holds #[cfg(not(all(#question)))] #fails))
}

fn is_left_out(syntax: &dyn ToTokens) -> bool {
    let leading = |input: ParseStream| Ok((Attribute::parse_outer(input)?, input.parse::<TokenStream>()?).0);
    leading.parse2(syntax.to_token_stream()).is_ok_and(|all| all.iter().any(|one| is_answered(one, false)))
}

struct Apply;

impl VisitMut for Apply {
    fn visit_attributes_mut(&mut self, attributes: &mut Vec<Attribute>) {
        attributes.retain(|attribute| !is_answered(attribute, true));
    }

    fn visit_block_mut(&mut self, block: &mut Block) {
        block.stmts.retain(|stmt| !is_left_out(stmt));
        visit_mut::visit_block_mut(self, block);
    }

    fn visit_expr_match_mut(&mut self, choice: &mut syn::ExprMatch) {
        choice.arms.retain(|arm| !is_left_out(arm));
        visit_mut::visit_expr_match_mut(self, choice);
    }

    fn visit_expr_struct_mut(&mut self, literal: &mut syn::ExprStruct) {
        literal.fields = std::mem::take(&mut literal.fields).into_pairs().filter(|field| !is_left_out(field)).collect();
        visit_mut::visit_expr_struct_mut(self, literal);
    }
}

/// Leaves a body as rustc will, once every predicate has its answer.
pub(super) fn apply(body: &mut Block) {
    if mentions(body, "cfg") {
        Apply.visit_block_mut(body);
    }
}
