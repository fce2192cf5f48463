//! `#[cfg(feature = "..")]` on a macro or in its text. It is answered from the command line of the compiler that is
//! running, which then confirms the answer.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote_spanned};
use syn::punctuated::Punctuated;
use syn::visit_mut::VisitMut;
use syn::{Attribute, Block, Meta, Token};

use super::hygiene::unmarked;
use crate::generics::text;
use crate::items::conditions;

/// The conditions that have been answered.
#[derive(Default)]
pub(super) struct Features {
    answers: Vec<(TokenStream, bool)>,
    /// Whether one in the block at hand has no answer.
    is_open: bool,
}

impl Features {
    /// Whether `cfg(..)` holds, if it depends on features alone.
    pub(super) fn holds(&mut self, condition: &Meta) -> Option<bool> {
        let answer = holds(condition)?;
        self.answers.push((condition.require_list().ok()?.tokens.clone(), answer));
        Some(answer)
    }

    /// Leaves an expansion as rustc will, or fails.
    pub(super) fn apply(&mut self, block: &mut Block) -> Option<()> {
        self.is_open = false;
        self.visit_block_mut(block);
        conditions::apply(block);
        (!self.is_open).then_some(())
    }

    /// Statements that compile if the answers were right.
    pub(super) fn checks(&self, span: Span) -> TokenStream {
        let each = self.answers.iter().map(|(predicate, answer)| {
            let wrong = syn::Ident::new(if *answer { "not" } else { "all" }, span);
            quote_spanned!(span=> #[cfg(#wrong(all(#predicate)))] ::core::compile_error!(
                "the features that a macro in this function depends on cannot be told\nwrite the macro's code out"
            );)
        });
        each.collect()
    }
}

impl VisitMut for Features {
    fn visit_attribute_mut(&mut self, attribute: &mut Attribute) {
        let Ok(written) = syn::parse2::<Meta>(unmarked(attribute.meta.to_token_stream())) else { return };
        match written.path().is_ident("cfg").then(|| self.holds(&written)) {
            Some(Some(answer)) => attribute.meta = syn::parse_quote!(cfg(#answer)),
            Some(None) => self.is_open = true,
            None => {}
        }
    }
}

/// `None` if it depends on anything but features.
fn holds(predicate: &Meta) -> Option<bool> {
    match predicate {
        Meta::NameValue(feature) if feature.path.is_ident("feature") => {
            let arguments = Vec::from_iter(std::env::args_os().map(|argument| argument.to_string_lossy().into_owned()));
            let is_complete = !arguments.iter().any(|argument| argument.starts_with('@'));
            is_complete.then(|| arguments.iter().any(|argument| argument.trim_start_matches("--cfg=") == text(feature)))
        }
        Meta::List(list) => {
            let parts = list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated).ok()?;
            let answers: Vec<_> = parts.iter().map(holds).collect::<Option<_>>()?;
            match text(&list.path).as_str() {
                "cfg" | "all" => Some(!answers.contains(&false)),
                "any" => Some(answers.contains(&true)),
                "not" => Some(!answers.contains(&true)),
                _ => None,
            }
        }
        _ => None,
    }
}
