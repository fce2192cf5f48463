//! What is refused before any work is done: input that would exhaust the stack, and items that
//! cannot be copied into the forms.

use proc_macro2::{Span, TokenStream, TokenTree};
use syn::visit::Visit;
use syn::{Error, Expr, ItemFn};

use crate::ty::Ty;

const MOST_TOKENS: usize = 200_000;
const DEEPEST_BRACKETS: usize = 100;
/// A sum of `n` terms is `n` deep.
const DEEPEST_EXPRESSION: usize = 400;
/// Tokens between two `;` or `,`. This bounds the depth of what the parser builds.
const LONGEST_EXPRESSION: usize = 10 * DEEPEST_EXPRESSION;

fn too_deep(span: Span) -> Error {
    let message = format!(
        "this expression is nested more than {DEEPEST_EXPRESSION} operations or {DEEPEST_BRACKETS} brackets deep, which is the limit for differentiation\n\
         split it up with `let`"
    );
    Error::new(span, message)
}

/// The limits of one function.
pub(crate) fn check_tokens(tokens: &TokenStream) -> Result<(), Error> {
    check(tokens, MOST_TOKENS)
}

/// The limits of anything that is parsed.
pub(crate) fn check_depth(tokens: &TokenStream) -> Result<(), Error> {
    check(tokens, usize::MAX)
}

fn check(tokens: &TokenStream, most_tokens: usize) -> Result<(), Error> {
    let (mut open, mut count) = (vec![(tokens.clone().into_iter(), 0)], 0);
    while let Some((rest, run)) = open.last_mut() {
        let Some(token) = rest.next() else {
            open.pop();
            continue;
        };
        let ends_run = match &token {
            TokenTree::Punct(punct) => matches!(punct.as_char(), ';' | ','),
            TokenTree::Group(group) => group.delimiter() == proc_macro2::Delimiter::Brace,
            _ => false,
        };
        (count, *run) = (count + 1, if ends_run { 0 } else { *run + 1 });
        if count > most_tokens {
            let message = format!(
                "the function has more than {MOST_TOKENS} tokens, which is the limit for differentiation\nsplit it into smaller annotated functions"
            );
            return Err(Error::new(token.span(), message));
        }
        if *run > LONGEST_EXPRESSION || open.len() > DEEPEST_BRACKETS {
            return Err(too_deep(token.span()));
        }
        if let TokenTree::Group(group) = token {
            open.push((group.stream().into_iter(), 0));
        }
    }
    Ok(())
}

pub(crate) fn check_syntax(function: &ItemFn) -> Vec<Error> {
    #[derive(Default)]
    struct Checker {
        depth: usize,
        errors: Vec<Error>,
        is_too_deep: bool,
    }

    impl<'ast> Visit<'ast> for Checker {
        fn visit_expr(&mut self, expr: &'ast Expr) {
            self.depth += 1;
            if self.depth <= DEEPEST_EXPRESSION {
                syn::visit::visit_expr(self, expr);
            } else if !std::mem::replace(&mut self.is_too_deep, true) {
                self.errors.push(too_deep(crate::lower::span_of(expr)));
            }
            self.depth -= 1;
        }

        fn visit_item(&mut self, item: &'ast syn::Item) {
            let has_state = match item {
                syn::Item::Static(item) => {
                    !Ty::of(&item.ty).is_frozen() || !matches!(item.mutability, syn::StaticMutability::None)
                }
                syn::Item::Macro(item) => item.mac.path.is_ident("thread_local"),
                _ => false,
            };
            if has_state {
                self.errors.push(Error::new_spanned(
                    item,
                    "each derivative would have its own copy of this `static`\nmove it out of the function",
                ));
            }
        }
    }

    let mut checker = Checker::default();
    checker.visit_block(&function.block);
    if !checker.is_too_deep {
        checker.errors.extend(crate::attribute::marks::check(&function.block));
    }
    checker.errors
}
