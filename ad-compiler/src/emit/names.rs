//! Names for variables in generated code: the user's own where possible, and never two alike.

use std::collections::{HashMap, HashSet};

use proc_macro2::{Ident, Span};
use syn::visit::Visit;

use crate::ir::generated;

#[derive(Clone)]
pub(super) struct Names {
    taken: HashSet<String>,
    /// The last number tried for each name.
    numbers: HashMap<String, usize>,
}

impl Names {
    /// Hygiene does not keep a `let` from matching a constant, so those that the function names are avoided.
    pub(super) fn for_function(function: &syn::ItemFn) -> Self {
        #[derive(Default)]
        struct Mentions {
            paths: HashSet<String>,
            bound: HashSet<String>,
        }

        impl<'ast> Visit<'ast> for Mentions {
            fn visit_expr_path(&mut self, path: &'ast syn::ExprPath) {
                self.paths.extend(path.path.get_ident().map(ToString::to_string));
            }

            fn visit_pat_ident(&mut self, pattern: &'ast syn::PatIdent) {
                self.bound.insert(pattern.ident.to_string());
            }
        }

        let mut mentions = Mentions::default();
        mentions.visit_item_fn(function);
        let taken = mentions.paths.difference(&mentions.bound).cloned().collect();
        Self { taken, numbers: HashMap::new() }
    }

    pub(super) fn fresh(&mut self, name: &str, suffix: &str) -> String {
        let name = if name == "self" && suffix.is_empty() { "this" } else { name };
        let mut text = format!("{name}{suffix}");
        let number = self.numbers.entry(text.clone()).or_insert(1);
        while !self.taken.insert(text.clone()) {
            *number += 1;
            text = format!("{name}{suffix}{number}");
        }
        text
    }
}

pub(super) fn ident(text: &str, span: Span) -> Ident {
    let may_be_keyword = text.len() > 1 && text.bytes().all(|byte| byte.is_ascii_lowercase());
    if may_be_keyword && (text == "gen" || syn::parse_str::<Ident>(text).is_err()) {
        Ident::new_raw(text, generated(span))
    } else {
        Ident::new(text, generated(span))
    }
}
