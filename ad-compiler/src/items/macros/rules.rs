//! Matches an invocation against the rules of a `macro_rules!`, and writes out the one that fits.

use std::collections::HashMap;

use proc_macro2::{Delimiter, Group, Ident, Punct, Spacing, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote_spanned};
use syn::parse::discouraged::Speculative;
use syn::parse::{Parse, ParseStream, Parser};

use super::hygiene::unmarked;
use crate::generics::text;
use crate::quoting::regrouped;

/// The tokens of several characters, each of which a `tt` takes whole.
const OPERATORS: &str = ":: -> <- => == != <= >= && || += -= *= /= %= ^= &= |= << >> <<= >>= .. ..= ...";

/// A part of a rule's matcher or of its body.
enum Piece {
    Token(TokenTree),
    Group(Delimiter, Vec<Piece>),
    /// `$name`, and in a matcher its kind.
    Fragment(String, String),
    Repeated {
        pieces: Vec<Piece>,
        separator: Vec<TokenTree>,
        /// `*`, `+` or `?`.
        count: TokenTree,
    },
}

#[derive(Clone)]
enum Capture {
    /// Its tokens, and its kind.
    One(TokenStream, String),
    Each(Vec<Capture>),
}

type Captures = HashMap<String, Capture>;

fn is(token: &TokenTree, any: &str) -> bool {
    matches!(token, TokenTree::Punct(punct) if any.contains(punct.as_char()))
}

fn pieces(tokens: TokenStream, is_matcher: bool) -> Option<Vec<Piece>> {
    let (mut tokens, mut all) = (tokens.into_iter().peekable(), Vec::new());
    while let Some(token) = tokens.next() {
        all.push(match token {
            TokenTree::Group(group) => Piece::Group(group.delimiter(), pieces(group.stream(), is_matcher)?),
            _ if !is(&token, "$") => Piece::Token(token),
            _ => match tokens.next()? {
                TokenTree::Ident(name) if name == "crate" => Piece::Token(name.into()),
                TokenTree::Ident(name) => Piece::Fragment(
                    name.to_string(),
                    if is_matcher { tokens.nth(1)?.to_string() } else { String::new() },
                ),
                TokenTree::Group(group) => {
                    let mut separator =
                        Vec::from_iter(std::iter::from_fn(|| tokens.next_if(|token| !is(token, "*+?"))));
                    let mut count = tokens.next()?;
                    // In `$(..)+*`, the first of the two is a separator.
                    if let Some(second) =
                        tokens.next_if(|token| separator.is_empty() && is(token, "*+") && is_joint(&count))
                    {
                        separator.push(std::mem::replace(&mut count, second));
                    }
                    Piece::Repeated { pieces: pieces(group.stream(), is_matcher)?, separator, count }
                }
                _ => return None,
            },
        });
    }
    Some(all)
}

fn is_joint(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.spacing() == Spacing::Joint)
}

/// The token, kept from joining the next one.
fn apart(token: TokenTree) -> TokenTree {
    let TokenTree::Punct(punct) = &token else { return token };
    let mut alone = Punct::new(punct.as_char(), Spacing::Alone);
    alone.set_span(punct.span());
    alone.into()
}

fn names(pieces: &[Piece]) -> Vec<&String> {
    let each = pieces.iter().flat_map(|piece| match piece {
        Piece::Token(_) => Vec::new(),
        Piece::Fragment(name, _) => vec![name],
        Piece::Group(_, pieces) | Piece::Repeated { pieces, .. } => names(pieces),
    });
    each.collect()
}

/// A fragment that a macro which it is passed to cannot see into.
fn opaque(syntax: impl ToTokens) -> TokenStream {
    Group::new(Delimiter::None, syntax.into_token_stream()).into_token_stream()
}

fn fragment(kind: &str, input: ParseStream) -> syn::Result<TokenStream> {
    Ok(match kind {
        "expr" | "expr_2021" => opaque(syn::Expr::parse(input)?),
        "ty" => opaque(syn::Type::parse(input)?),
        "path" => opaque(syn::Path::parse(input)?),
        "block" => opaque(syn::Block::parse(input)?),
        "literal" => opaque(syn::Lit::parse(input)?),
        "pat" => opaque(syn::Pat::parse_multi_with_leading_vert(input)?),
        "pat_param" => opaque(syn::Pat::parse_single(input)?),
        "ident"
            if let TokenTree::Ident(name) = input.fork().parse()?
                && name != "_" =>
        {
            TokenTree::parse(input)?.into()
        }
        "tt" => {
            let mut tokens = vec![TokenTree::parse(input)?];
            while tokens.last().is_some_and(is_joint) {
                let longer: String = tokens.iter().chain([&input.fork().parse()?]).map(ToString::to_string).collect();
                if !longer.starts_with('\'') && !OPERATORS.split(' ').any(|operator| operator == longer) {
                    break;
                }
                tokens.push(input.parse()?);
            }
            let last = tokens.pop().map(apart);
            tokens.into_iter().chain(last).collect()
        }
        _ => return Err(input.error("another fragment")),
    })
}

fn token(wanted: &TokenTree, input: ParseStream) -> syn::Result<()> {
    let found = TokenTree::parse(input)?;
    let is_same =
        !matches!(found, TokenTree::Group(_)) && unmarked(found.clone().into()).to_string() == wanted.to_string();
    if is_same { Ok(()) } else { Err(input.error("another token")) }
}

fn capture(pieces: &[Piece], input: ParseStream) -> syn::Result<Captures> {
    let mut all = Captures::new();
    for piece in pieces {
        match piece {
            Piece::Token(wanted) => token(wanted, input)?,
            Piece::Fragment(name, kind) => {
                _ = all.insert(name.clone(), Capture::One(fragment(kind, input)?, kind.clone()))
            }
            Piece::Group(delimiter, inner) => match input.parse()? {
                TokenTree::Group(group) if group.delimiter() == *delimiter => all.extend(whole(inner, group.stream())?),
                _ => return Err(input.error("another group")),
            },
            Piece::Repeated { pieces, separator, count } => {
                let mut rounds = Vec::new();
                while rounds.is_empty() || !is(count, "?") {
                    let ahead = input.fork();
                    let separated =
                        separator.iter().filter(|_| !rounds.is_empty()).try_for_each(|wanted| token(wanted, &ahead));
                    let Ok(round) = separated.and_then(|()| capture(pieces, &ahead)) else { break };
                    if ahead.cursor() == input.cursor() {
                        break;
                    }
                    input.advance_to(&ahead);
                    rounds.push(round);
                }
                if rounds.is_empty() && is(count, "+") {
                    return Err(input.error("one at least"));
                }
                for name in names(pieces) {
                    all.insert(
                        name.clone(),
                        Capture::Each(rounds.iter_mut().filter_map(|round| round.remove(name)).collect()),
                    );
                }
            }
        }
    }
    Ok(all)
}

fn whole(pieces: &[Piece], tokens: TokenStream) -> syn::Result<Captures> {
    (|input: ParseStream| capture(pieces, input)).parse2(tokens)
}

fn write(pieces: &[Piece], captures: &Captures, own: &dyn Fn(TokenTree) -> TokenTree) -> Option<TokenStream> {
    let each = pieces.iter().map(|piece| match piece {
        Piece::Token(token) => Some(own(token.clone()).into()),
        Piece::Group(delimiter, inner) => Some(own(Group::new(*delimiter, write(inner, captures, own)?).into()).into()),
        Piece::Fragment(name, _) => {
            if let Capture::One(tokens, _) = captures.get(name)? {
                Some(tokens.clone())
            } else {
                None
            }
        }
        Piece::Repeated { pieces, separator, .. } => {
            let lists = Vec::from_iter(names(pieces).into_iter().filter_map(|name| match captures.get(name)? {
                Capture::Each(list) => Some((name, list)),
                Capture::One(..) => None,
            }));
            let (mut tokens, mut captures) = (TokenStream::new(), captures.clone());
            for round in 0..lists.first()?.1.len() {
                for &(name, list) in &lists {
                    captures.insert(name.clone(), list.get(round)?.clone());
                }
                if let (1.., [first @ .., last]) = (round, &separator[..]) {
                    tokens.extend(first.iter().cloned().chain([apart(last.clone())]).map(own));
                }
                tokens.extend(write(pieces, &captures, own)?);
            }
            Some(tokens)
        }
    });
    each.collect()
}

/// Whether each fragment is of a kind that [`fragment`] reads. Otherwise a rule might be passed over that rustc takes.
fn is_readable(pieces: &[Piece]) -> bool {
    pieces.iter().all(|piece| match piece {
        Piece::Token(_) => true,
        Piece::Fragment(_, kind) => !["item", "lifetime", "meta", "stmt", "vis"].contains(&kind.as_str()),
        Piece::Group(_, pieces) | Piece::Repeated { pieces, .. } => is_readable(pieces),
    })
}

/// A part of an invocation's arguments that has been parsed, and that other macros take only as its kind.
pub(super) struct Fragment {
    text: String,
    kind: String,
}

impl Capture {
    fn fragments(&self) -> Vec<Fragment> {
        match self {
            Self::One(_, kind) if kind == "tt" || kind == "ident" => Vec::new(),
            Self::One(tokens, kind) => vec![Fragment { text: text(&unmarked(tokens.clone())), kind: kind.clone() }],
            Self::Each(all) => all.iter().flat_map(Self::fragments).collect(),
        }
    }
}

/// What an invocation stands for.
pub(super) struct Expanded {
    pub(super) tokens: TokenStream,
    pub(super) fragments: Vec<Fragment>,
    /// That of each rule, up to the one that was taken. It is empty if there is no other rule.
    matchers: Vec<TokenStream>,
}

impl Expanded {
    /// A block that compiles if rustc takes the same rule for `arguments`, in which any of `known` may be.
    pub(super) fn check(&self, arguments: &TokenStream, known: &[Fragment], span: Span) -> Option<TokenStream> {
        let (taken, passed_over) = self.matchers.split_last()?;
        let mut fragments = Vec::new();
        let arguments = with_metavariables(unmarked(arguments.clone()), known, &mut fragments);
        let (declared, given): (Vec<_>, Vec<_>) = fragments.into_iter().unzip();
        let refusal = quote_spanned!(span=> ::core::compile_error!(
            "the rule of this macro that applies here cannot be told\nwrite its code out, or give the rule a macro of its own"
        ));
        let check = quote_spanned!(span=> {
            macro_rules! __rule { #((#passed_over) => { #refusal };)* (#taken) => {}; ($($other:tt)*) => { #refusal }; }
            macro_rules! __parsed { (#([#declared])*) => { __rule!(#arguments); }; }
            __parsed!(#([#given])*);
        });
        Some(crate::ir::respan(check, span))
    }
}

/// The tokens with a metavariable for each of the `known` fragments, whose declaration and tokens go in `found`.
fn with_metavariables(
    tokens: TokenStream,
    known: &[Fragment],
    found: &mut Vec<(TokenStream, TokenStream)>,
) -> TokenStream {
    let each = tokens.into_iter().map(|token| {
        let TokenTree::Group(group) = token else { return token.into() };
        let is_it = |fragment: &&Fragment| group.delimiter() == Delimiter::None && fragment.text == text(&group);
        let Some(fragment) = known.iter().rfind(is_it) else {
            return regrouped(&group, with_metavariables(group.stream(), known, found)).into();
        };
        let (name, kind) = (format_ident!("fragment_{}", found.len()), Ident::new(&fragment.kind, group.span()));
        found.push((quote::quote!($#name:#kind), group.stream()));
        quote::quote!($#name)
    });
    each.collect()
}

/// The expansion of `arguments` by `rules`. Each token that comes from the rule goes through `own`.
pub(super) fn expand(
    rules: TokenStream,
    arguments: &TokenStream,
    own: &dyn Fn(TokenTree) -> TokenTree,
) -> Option<Expanded> {
    let groups = Vec::from_iter(
        rules
            .into_iter()
            .filter_map(|token| if let TokenTree::Group(group) = token { Some(group.stream()) } else { None }),
    );
    let (rules, mut matchers) = (groups.as_chunks().0, Vec::new());
    for [matcher, body] in rules {
        matchers.extend((rules.len() > 1).then(|| matcher.clone()));
        let matcher = pieces(matcher.clone(), true).filter(|matcher| is_readable(matcher))?;
        if let Ok(captures) = whole(&matcher, arguments.clone()) {
            let fragments =
                names(&matcher).into_iter().filter_map(|name| captures.get(name)).flat_map(Capture::fragments);
            let tokens = write(&pieces(body.clone(), false)?, &captures, own)?;
            return Some(Expanded { tokens, fragments: fragments.collect(), matchers });
        }
    }
    None
}
