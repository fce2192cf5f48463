//! Keeps the names in a macro's own text apart from its caller's.
//!
//! Each gets a mark as it is written out. Once the macros inside have been written out too, a marked name that is
//! bound becomes a new variable or label. Any other loses its mark, if it then means what it did at the definition.

use std::collections::HashSet;

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, format_ident};
use syn::visit::{self, Visit};
use syn::{Block, Pat};

use crate::declarations::visit_arguments;
use crate::generics::text;
use crate::quoting::regrouped;

/// What a marked name begins with. The number of its expansion follows.
const MARK: &str = "__of_macro_";

/// The mark of one expansion.
pub(super) struct Mark {
    number: usize,
    prefix: String,
}

impl Mark {
    pub(super) fn new(number: usize) -> Self {
        Self { number, prefix: format!("{MARK}{number}_") }
    }

    pub(super) fn on(&self, token: TokenTree) -> TokenTree {
        match &token {
            TokenTree::Ident(word) if word != "raw" && syn::parse_str::<Ident>(&word.to_string()).is_ok() => {
                format_ident!("{}{}", self.prefix, word, span = word.span()).into()
            }
            _ => token,
        }
    }

    /// The statements without this mark. `since` has the names that have been bound since the macro's definition.
    pub(super) fn resolved(&self, block: &Block, since: &[String]) -> Option<TokenStream> {
        let (names, stmts) = (Names::of(block), &block.stmts);
        let tokens = quote::quote!(#(#stmts)*);
        let mut free = names.used.iter().filter(|name| name.contains(&self.prefix) && !names.bound.contains(name));
        let is_captured = free.any(|name| since.contains(&name.replace(&self.prefix, "")));
        // A variable cannot be renamed where it has another meaning too, or where a format string captures it.
        let spelt = tokens.to_string();
        let is_fixed = |own: &String| {
            own.strip_prefix(&self.prefix)
                .is_some_and(|name| names.fixed.contains(own) || spelt.contains(&format!("{{{name}")))
        };
        (!is_captured && !names.bound.iter().any(is_fixed)).then_some(())?;
        Some(rewritten(tokens, &mut |word, variable| match word.to_string().strip_prefix(&self.prefix) {
            Some(name) if variable.is_some_and(|variable| names.bound.contains(&variable)) => {
                format_ident!("__{name}_{}", self.number, span = word.span())
            }
            Some(name) => named(name, &word),
            None => word,
        }))
    }
}

/// `word`, spelt as `name`, which is raw if it must be.
fn named(name: &str, word: &Ident) -> Ident {
    if syn::parse_str::<Ident>(name).is_ok() {
        Ident::new(name, word.span())
    } else {
        Ident::new_raw(name, word.span())
    }
}

/// The tokens as they were written.
pub(super) fn unmarked(tokens: TokenStream) -> TokenStream {
    rewritten(tokens, &mut |word, _| match word.to_string().strip_prefix(MARK).and_then(|rest| rest.split_once('_')) {
        Some((_, name)) => named(name, &word),
        None => word,
    })
}

/// The tokens with each word changed. `change` is told the variable or the label that the word may be.
fn rewritten(tokens: TokenStream, change: &mut dyn FnMut(Ident, Option<String>) -> Ident) -> TokenStream {
    let all = Vec::from_iter(tokens);
    let signs = |at: usize| {
        String::from_iter((0..2).map(|k| match all.get(at.wrapping_add(k)) {
            Some(TokenTree::Punct(punct)) => punct.as_char(),
            _ => ' ',
        }))
    };
    let each = all.iter().enumerate().map(|(at, token)| match token {
        TokenTree::Ident(word) => {
            let (before, after) = (signs(at.wrapping_sub(2)), signs(at + 1));
            let is_member = before == "::" || before.ends_with('.') && before != ".." || after == "::" || after == "! ";
            let tick = if before.ends_with('\'') { "'" } else { "" };
            change(word.clone(), (!is_member).then(|| format!("{tick}{word}"))).into()
        }
        TokenTree::Group(group) => regrouped(group, rewritten(group.stream(), change)),
        other => other.clone(),
    });
    each.collect()
}

/// The variables and the labels in some syntax.
#[derive(Default)]
pub(super) struct Names {
    pub(super) bound: Vec<String>,
    /// The names that its `use` items bring in.
    pub(super) imports: Vec<String>,
    used: HashSet<String>,
    /// Those that also mean something else: a field, or whatever they did before they were bound.
    fixed: HashSet<String>,
    is_refutable: bool,
}

impl Names {
    pub(super) fn of(block: &Block) -> Self {
        let mut names = Self::default();
        names.visit_block(block);
        names
    }

    fn visit_refutable(&mut self, pattern: &Pat) {
        let outer = std::mem::replace(&mut self.is_refutable, true);
        self.visit_pat(pattern);
        self.is_refutable = outer;
    }
}

impl Visit<'_> for Names {
    fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
        // Such a name may be a constant or a variant, so it has to stay.
        let is_upper = text(&unmarked(pattern.to_token_stream())).starts_with(char::is_uppercase);
        if self.is_refutable && is_upper && pattern.subpat.is_none() {
            self.used.insert(pattern.ident.to_string());
        } else {
            self.bound.push(pattern.ident.to_string());
        }
        visit::visit_pat_ident(self, pattern);
    }

    fn visit_arm(&mut self, arm: &syn::Arm) {
        self.visit_refutable(&arm.pat);
        self.visit_expr(&arm.body);
    }

    fn visit_expr_let(&mut self, test: &syn::ExprLet) {
        self.visit_refutable(&test.pat);
        self.visit_expr(&test.expr);
    }

    fn visit_local(&mut self, local: &syn::Local) {
        local.init.iter().for_each(|init| self.visit_local_init(init));
        let is_refutable = local.init.as_ref().is_some_and(|init| init.diverge.is_some());
        if is_refutable { self.visit_refutable(&local.pat) } else { self.visit_pat(&local.pat) }
    }

    fn visit_label(&mut self, label: &syn::Label) {
        self.bound.push(label.name.to_string());
    }

    fn visit_lifetime(&mut self, label: &syn::Lifetime) {
        self.used.insert(label.to_string());
    }

    fn visit_expr_path(&mut self, path: &syn::ExprPath) {
        let Some(name) = path.path.get_ident().map(ToString::to_string) else { return };
        self.fixed.extend((!self.bound.contains(&name)).then(|| name.clone()));
        self.used.insert(name);
    }

    fn visit_field_value(&mut self, field: &syn::FieldValue) {
        self.fixed.insert(text(&field.member));
        visit::visit_field_value(self, field);
    }

    fn visit_field_pat(&mut self, field: &syn::FieldPat) {
        self.fixed.insert(text(&field.member));
        visit::visit_field_pat(self, field);
    }

    fn visit_use_name(&mut self, import: &syn::UseName) {
        self.imports.push(import.ident.to_string());
    }

    fn visit_use_rename(&mut self, import: &syn::UseRename) {
        self.imports.push(import.rename.to_string());
    }

    fn visit_use_path(&mut self, step: &syn::UsePath) {
        self.imports.extend(crate::generics::mentions(&step.tree, "self").then(|| step.ident.to_string()));
        visit::visit_use_path(self, step);
    }

    fn visit_macro(&mut self, invocation: &syn::Macro) {
        if !visit_arguments(&mut invocation.clone(), |argument| self.visit_expr(argument)) {
            rewritten(invocation.tokens.clone(), &mut |word, variable| {
                self.used.extend(variable);
                word
            });
        }
    }
}
