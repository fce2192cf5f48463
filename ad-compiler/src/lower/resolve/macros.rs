//! The variables in the arguments and the definitions of macros, whose syntax may be unknown.

use super::Resolver;
use crate::ir::Effect;
use crate::lower::macros::{captured_names, format_position, macro_name};
use crate::lower::scope::Name;
use crate::quoting::regrouped;
use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::visit_mut::VisitMut;
use syn::{Expr, Ident, Macro, Token};

impl Resolver<'_, '_, '_> {
    /// Renames variables in tokens whose syntax is unknown.
    pub(super) fn rewrite_tokens(&mut self, tokens: TokenStream) -> TokenStream {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let punct = |at: usize| {
            tokens
                .get(at)
                .and_then(|token| if let TokenTree::Punct(punct) = token { Some(punct.as_char()) } else { None })
        };
        let mut rewritten = TokenStream::new();
        for (at, token) in tokens.iter().enumerate() {
            let (before, earlier, after) = (punct(at.wrapping_sub(1)), punct(at.wrapping_sub(2)), punct(at + 1));
            match token {
                TokenTree::Group(group) => {
                    rewritten.extend([regrouped(group, self.rewrite_tokens(group.stream()))]);
                }
                TokenTree::Ident(ident) => {
                    let is_member =
                        before == Some('.') && earlier != Some('.') || before == Some(':') && earlier == Some(':');
                    let is_macro = after == Some('!') && punct(at + 2) != Some('=');
                    if is_macro {
                        self.note_macro(ident);
                    }
                    let is_variable =
                        !is_member && !is_macro && after != Some(':') && !matches!(before, Some('$' | '\''));
                    let renamed = is_variable.then(|| self.mention(&Name::of(ident), ident.span(), false)).flatten();
                    rewritten.extend(renamed.unwrap_or_else(|| ident.to_token_stream()));
                }
                other => other.to_tokens(&mut rewritten),
            }
        }
        rewritten
    }

    fn note_macro(&mut self, name: &Ident) {
        if let Some(id) = self.find(&Name::of_macro(name)) {
            self.note(id);
        }
    }

    /// Turns the variables that a format string captures into named arguments, leaving its text alone.
    fn name_captures(&mut self, format: &TokenStream, given: &[String]) -> TokenStream {
        let Ok(literal) = syn::parse2::<syn::LitStr>(format.clone()) else { return TokenStream::new() };
        let mut named = TokenStream::new();
        for text in captured_names(&literal.value()).into_iter().filter(|text| !given.contains(text)) {
            let name = Name::spelt(text, literal.span());
            if let Some(value) = self.mention(&name, literal.span(), false) {
                let name = Ident::new(name.text(), literal.span());
                named.extend(quote!(, #name = #value));
            }
        }
        named
    }

    pub(super) fn rewrite_invocation(&mut self, invocation: &mut Macro) {
        self.raise(Effect::Writes);
        self.survey.has_effects = true;
        let name = macro_name(invocation);
        let format = format_position(&name);
        if crate::lower::macros::returns_errors(&name) {
            self.leave_function();
        }
        self.survey.active |= crate::lower::intrinsics::is_intrinsic(&name);
        self.survey.has_unknown_macros |= format.is_none() && name != "vec" && !crate::lower::library::is_macro(&name);
        invocation.path.get_ident().cloned().inspect(|ident| self.note_macro(ident));
        let tokens = std::mem::take(&mut invocation.tokens);
        if let Ok(mut repeat) = syn::parse2::<syn::ExprRepeat>(quote!([#tokens])) {
            self.visit_expr_repeat_mut(&mut repeat);
            let (element, len) = (&repeat.expr, &repeat.len);
            invocation.tokens = quote!(#element; #len);
            return;
        }
        let parsed = Punctuated::<Expr, Token![,]>::parse_terminated.parse2(tokens.clone());
        // The second argument of `matches!` is a pattern, even where it reads as an expression.
        let Some(mut arguments) = parsed.ok().filter(|_| name != "matches") else {
            let literals = tokens.clone().into_iter().filter(|token| matches!(token, TokenTree::Literal(_)));
            let named: Vec<_> = literals.map(|literal| self.name_captures(&literal.into(), &[])).collect();
            invocation.tokens = self.rewrite_tokens(tokens);
            return invocation.tokens.extend(named);
        };
        let is_text = |argument: &Expr| {
            matches!(crate::lower::expr::bare(argument), Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(_), .. }))
        };
        let format = arguments.iter().enumerate().skip(format.unwrap_or(0)).find(|(_, argument)| is_text(argument));
        let format = format.filter(|_| name != "vec").map(|(position, text)| (position, text.to_token_stream()));
        let mut given = Vec::new();
        for (position, argument) in arguments.iter_mut().enumerate() {
            match argument {
                Expr::Assign(named) if format.as_ref().is_some_and(|(at, _)| *at < position) => {
                    given.push(named.left.to_token_stream().to_string());
                    self.visit_expr_mut(&mut named.right);
                }
                // `write!` changes its destination, but only with text.
                destination if position == 0 && name.starts_with("write") => {
                    let (may_store, read_only) = (self.survey.may_store, std::mem::take(&mut self.read_only));
                    self.visit_expr_mut(destination);
                    (self.survey.may_store, self.read_only) = (may_store, read_only);
                }
                argument => self.visit_expr_mut(argument),
            }
        }
        let named = format.map(|(_, text)| self.name_captures(&text, &given)).unwrap_or_default();
        if !named.is_empty() {
            arguments.pop_punct();
        }
        invocation.tokens = quote!(#arguments #named);
    }
}
