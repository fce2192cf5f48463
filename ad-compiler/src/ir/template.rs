//! Rust code with holes for variables.

use proc_macro2::{Group, Span, TokenStream, TokenTree};

use super::Var;

/// A span that points at the user's code, but whose local names the user's code cannot see.
pub(crate) fn generated(span: Span) -> Span {
    Span::mixed_site().located_at(span)
}

/// The tokens, all with one span.
pub(crate) fn respan(tokens: TokenStream, span: Span) -> TokenStream {
    let moved = tokens.into_iter().map(|token| {
        let mut token = match token {
            TokenTree::Group(group) => Group::new(group.delimiter(), respan(group.stream(), span)).into(),
            other => other,
        };
        token.set_span(span);
        token
    });
    moved.collect()
}

/// `quote!` for generated code that stands for the user's code at a span.
macro_rules! code {
    ($span:expr => $($tokens:tt)*) => {
        ::quote::quote_spanned!($crate::ir::generated($span)=> $($tokens)*)
    };
}
pub(crate) use code;

#[derive(Clone, Debug)]
pub(crate) struct Template {
    tokens: TokenStream,
    /// The variables that the tokens name. A statement's arguments replace them, in this order.
    holes: Vec<Var>,
}

impl Template {
    /// Also returns the variables that the tokens use, apart from those that they `define`.
    pub(crate) fn new(tokens: TokenStream, define: &[Var]) -> (Self, Vec<Var>) {
        let mut holes = Vec::new();
        find_holes(tokens.clone(), &mut holes);
        let mut seen: std::collections::HashSet<_> = define.iter().copied().collect();
        holes.retain(|&hole| seen.insert(hole));
        (Self { tokens, holes: holes.clone() }, holes)
    }

    /// The code, with `spell` writing each variable. It is told where the user wrote that, if they did.
    pub(crate) fn fill(&self, args: &[Var], spell: &mut dyn FnMut(Var, Option<Span>) -> TokenStream) -> TokenStream {
        fill(self.tokens.clone(), &mut |hole, span| {
            let position = self.holes.iter().position(|&known| known == hole);
            spell(position.map_or(hole, |position| args[position]), span)
        })
    }
}

fn find_holes(tokens: TokenStream, holes: &mut Vec<Var>) {
    for token in tokens {
        match token {
            TokenTree::Ident(ident) => holes.extend(Var::behind(&ident)),
            TokenTree::Group(group) => find_holes(group.stream(), holes),
            _ => {}
        }
    }
}

fn fill(tokens: TokenStream, spell: &mut dyn FnMut(Var, Option<Span>) -> TokenStream) -> TokenStream {
    let mut filled = Vec::new();
    for token in tokens {
        match &token {
            TokenTree::Ident(ident) if let Some(var) = Var::behind(ident) => {
                filled.extend(spell(var, Var::is_placed(ident).then(|| ident.span())))
            }
            TokenTree::Group(group) => {
                let mut copy = Group::new(group.delimiter(), fill(group.stream(), spell));
                copy.set_span(group.span());
                filled.push(copy.into());
            }
            _ => filled.push(token),
        }
    }
    filled.into_iter().collect()
}
