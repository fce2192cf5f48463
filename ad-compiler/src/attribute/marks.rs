//! The attributes that go on a loop: `#[checkpoint(..)]` and `#[fixed_point]`.

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Attribute, Error, Expr, Lit, Meta};

const CHECKPOINT: &str = "checkpoint";
const FIXED_POINT: &str = "fixed_point";

pub(crate) struct Mark {
    pub(crate) kind: MarkKind,
    pub(crate) span: Span,
}

#[allow(clippy::large_enum_variant, reason = "there is one to a loop")]
pub(crate) enum MarkKind {
    Checkpoint { snapshots: Expr },
    FixedPoint { tolerance: Option<Expr>, max_iterations: Option<Expr> },
}

fn is_mark(attribute: &Attribute) -> bool {
    attribute.path().is_ident(CHECKPOINT) || attribute.path().is_ident(FIXED_POINT)
}

fn attributes_of_loop(expr: &Expr) -> &[Attribute] {
    match expr {
        Expr::ForLoop(syn::ExprForLoop { attrs, .. })
        | Expr::While(syn::ExprWhile { attrs, .. })
        | Expr::Loop(syn::ExprLoop { attrs, .. }) => attrs,
        _ => &[],
    }
}

impl Mark {
    /// That of a loop, if it has one that [`check`] accepts.
    pub(crate) fn of(expr: &Expr) -> Option<Self> {
        Self::parse(attributes_of_loop(expr).iter().find(|attribute| is_mark(attribute))?).ok()
    }

    /// As the user writes it.
    pub(crate) fn name(&self) -> &'static str {
        if let MarkKind::Checkpoint { .. } = self.kind { CHECKPOINT } else { FIXED_POINT }
    }

    /// Statements that keep rustc from calling a variable unused if only an option names it.
    fn mention_of_options(&self) -> TokenStream {
        let options = match &self.kind {
            MarkKind::Checkpoint { snapshots } => [Some(snapshots), None],
            MarkKind::FixedPoint { tolerance, max_iterations } => [tolerance.as_ref(), max_iterations.as_ref()],
        };
        let options = options.into_iter().flatten().filter(|option| !matches!(option, Expr::Lit(_)));
        crate::quoting::own_code!(#(if false { let _ = &(#options); })*)
    }

    fn parse(attribute: &Attribute) -> Result<Self, Error> {
        let is_checkpoint = attribute.path().is_ident(CHECKPOINT);
        let (names, usage): (&[&str], _) = if is_checkpoint {
            (&["snapshots"], "`#[checkpoint(snapshots = 24)]`")
        } else {
            (
                &["tolerance", "max_iterations"],
                "`#[fixed_point]`, or `#[fixed_point(tolerance = 1e-10, max_iterations = 1000)]` with either option",
            )
        };
        let misspelt =
            || Error::new_spanned(attribute, format!("this attribute is not written as expected\nwrite {usage}"));
        let mut values = [None, None];
        if !matches!(attribute.meta, Meta::Path(_)) {
            let read = attribute.parse_nested_meta(|option| {
                let position = names.iter().position(|name| option.path.is_ident(name));
                let value = position.map(|position| &mut values[position]).filter(|value| value.is_none());
                *value.ok_or_else(misspelt)? = Some(option.value()?.parse::<Expr>()?);
                Ok(())
            });
            read.map_err(|_| misspelt())?;
        }
        let is_zero = |value: &&Expr| match value {
            Expr::Lit(syn::ExprLit { lit: Lit::Int(number), .. }) => number.base10_parse().is_ok_and(|n: u8| n == 0),
            _ => false,
        };
        if let Some(zero) = values.iter().flatten().find(is_zero) {
            return Err(Error::new_spanned(zero, format!("this must be more than zero\nwrite {usage}")));
        }
        let kind = match values {
            [snapshots, _] if is_checkpoint => MarkKind::Checkpoint { snapshots: snapshots.ok_or_else(misspelt)? },
            [tolerance, max_iterations] => MarkKind::FixedPoint { tolerance, max_iterations },
        };
        Ok(Self { kind, span: attribute.path().span() })
    }
}

/// Refuses the marks in a function's body that are misspelt or misplaced.
pub(crate) fn check(body: &syn::Block) -> Vec<Error> {
    struct Checker {
        errors: Vec<Error>,
        /// The marks that have been found on a loop, and are about to be visited.
        placed: usize,
    }
    impl<'ast> Visit<'ast> for Checker {
        fn visit_expr(&mut self, expr: &'ast Expr) {
            let marks: Vec<_> = attributes_of_loop(expr).iter().filter(|attribute| is_mark(attribute)).collect();
            self.errors.extend(marks.first().and_then(|mark| Mark::parse(mark).err()));
            self.errors
                .extend(marks.get(1).map(|mark| Error::new_spanned(mark, "a loop takes one of these\nremove it")));
            self.placed = marks.len();
            visit::visit_expr(self, expr);
        }

        fn visit_attribute(&mut self, attribute: &'ast Attribute) {
            if is_mark(attribute) && self.placed > 0 {
                self.placed -= 1;
            } else if is_mark(attribute) {
                let message =
                    "this attribute goes on a `for`, a `while` or a `loop`\nmove it there, or write the loop as one";
                self.errors.push(Error::new_spanned(attribute, message));
            }
        }

        fn visit_item(&mut self, _: &'ast syn::Item) {}
    }
    let mut checker = Checker { errors: Vec::new(), placed: 0 };
    checker.visit_block(body);
    checker.errors
}

/// The attribute whose brackets are `token`.
fn bracketed(token: &TokenTree) -> Option<Attribute> {
    let TokenTree::Group(group) = token else { return None };
    let is_bracket = group.delimiter() == Delimiter::Bracket;
    is_bracket.then(|| Attribute::parse_outer.parse2(quote::quote!(# #token)).ok()?.pop())?
}

/// Whether there may be a mark among the tokens.
pub(crate) fn may_be_in(tokens: &TokenStream) -> bool {
    [CHECKPOINT, FIXED_POINT].iter().any(|name| crate::generics::mentions(tokens, name))
}

/// The tokens without the marks, which rustc does not know. An item that has yet to be differentiated keeps its own.
pub(crate) fn removed(tokens: TokenStream) -> TokenStream {
    without_marks(tokens, Delimiter::None, false)
}

fn without_marks(tokens: TokenStream, around: Delimiter, mut is_generated: bool) -> TokenStream {
    let (mut kept, mut awaits_body) = (Vec::new(), false);
    for token in tokens {
        // Each generated function begins by importing the runtime under this name.
        is_generated |= matches!(&token, TokenTree::Ident(name) if name == "__ad");
        let follows_hash = matches!(kept.last(), Some(TokenTree::Punct(punct)) if punct.as_char() == '#');
        match (follows_hash.then(|| bracketed(&token)).flatten(), &token) {
            (Some(attribute), _) if is_mark(&attribute) => {
                kept.pop();
                let begins_statement = match kept.last() {
                    None => around == Delimiter::Brace,
                    Some(TokenTree::Punct(punct)) => punct.as_char() == ';',
                    Some(last) => matches!(last, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace),
                };
                if begins_statement
                    && !is_generated
                    && let Ok(mark) = Mark::parse(&attribute)
                {
                    kept.extend(mark.mention_of_options());
                }
            }
            (Some(attribute), _) => {
                awaits_body |= super::is_ours(&attribute);
                kept.push(token);
            }
            (_, TokenTree::Group(body)) if awaits_body && body.delimiter() == Delimiter::Brace => {
                awaits_body = false;
                kept.push(token);
            }
            (_, TokenTree::Group(group)) if may_be_in(&group.stream()) => {
                let mut copy =
                    Group::new(group.delimiter(), without_marks(group.stream(), group.delimiter(), is_generated));
                copy.set_span(group.span());
                kept.push(copy.into());
            }
            _ => kept.push(token),
        }
    }
    kept.into_iter().collect()
}
