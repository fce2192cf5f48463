//! What is written in `#[differentiate(..)]`.

use proc_macro2::{Span, TokenStream};
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::{Error, Ident, LitBool, LitStr, Result};

const KNOWN: [&str; 11] = [
    "tangent",
    "adjoint",
    "vector",
    "wrt",
    "passive",
    "name",
    "directions",
    "sections",
    "prefetch",
    "source",
    "analyses",
];

#[derive(Default)]
pub(crate) struct Options {
    pub(crate) tangent: bool,
    pub(crate) adjoint: bool,
    pub(crate) vector: bool,
    pub(crate) wrt: Option<Vec<Ident>>,
    pub(crate) passive: Vec<Ident>,
    pub(crate) name: Option<Ident>,
    /// Whether the direction loop is a rayon loop, and where that was asked for.
    pub(crate) parallel_directions: Option<(bool, Span)>,
    /// Where `sections = "split"` was asked for.
    pub(crate) split: Option<Span>,
    pub(crate) prefetch: bool,
    pub(crate) source: bool,
    /// `analyses = "off"`: no pass runs that only makes the code leaner or faster.
    pub(crate) plain: bool,
}

impl Options {
    /// Reads as many options as it can, so that one mistake does not hide the forms from callers.
    pub(crate) fn parse(tokens: TokenStream, errors: &mut Vec<Error>) -> Self {
        let (mut options, mut seen) = (Self::default(), Vec::new());
        let parser = syn::meta::parser(|meta| {
            let name = meta.path.require_ident()?.to_string();
            if seen.contains(&name) {
                return Err(meta.error(format!("`{name}` is given twice; give it once")));
            }
            options.read(&name, &meta)?;
            seen.push(name);
            Ok(())
        });
        errors.extend(parser.parse2(tokens).err());
        if !options.tangent && !options.adjoint {
            (options.tangent, options.adjoint, options.vector) = (true, true, true);
        }
        if let Some(span) = options.split.filter(|_| !options.adjoint) {
            errors.push(Error::new(span, "only adjoint loops can be split\nadd `adjoint`, or remove `sections`"));
        }
        if let Some((true, span)) = options.parallel_directions.filter(|_| !options.vector) {
            errors.push(Error::new(
                span,
                "only the vector forms have a direction loop\nadd `vector`, or remove `directions`",
            ));
        }
        options
    }

    fn read(&mut self, name: &str, meta: &ParseNestedMeta) -> Result<()> {
        match name {
            "tangent" => self.tangent = true,
            "adjoint" => self.adjoint = true,
            "vector" => self.vector = true,
            "source" => self.source = true,
            "wrt" => self.wrt = Some(names(meta)?),
            "passive" => self.passive = names(meta)?,
            "name" => self.name = Some(meta.value()?.parse()?),
            "prefetch" => self.prefetch = meta.value()?.parse::<LitBool>()?.value,
            "directions" => self.parallel_directions = Some(choice(meta, ["simd", "parallel"])?),
            "sections" => self.split = choice(meta, ["fused", "split"]).map(|(split, span)| split.then_some(span))?,
            "analyses" => self.plain = choice(meta, ["on", "off"])?.0,
            "hessian" => return Err(meta.error("second derivatives are not supported yet\nremove `hessian`, and difference the gradient instead")),
            "float" => return Err(meta.error("generic floats are not supported yet\nwrite the function for `f64` or `f32`, with a `macro_rules!` if you need both")),
            _ => {
                let cure = match closest(name, KNOWN) {
                    Some(known) => format!("did you mean `{known}`?"),
                    None => format!("the options are `{}`", KNOWN.join("`, `")),
                };
                return Err(meta.error(format!("`#[differentiate]` has no option `{name}`\n{cure}")));
            }
        }
        Ok(())
    }
}

fn names(meta: &ParseNestedMeta) -> Result<Vec<Ident>> {
    if !meta.input.peek(syn::token::Paren) {
        return Err(meta.error("expected the names of parameters in parentheses, as in `wrt(a, b)`"));
    }
    let list;
    syn::parenthesized!(list in meta.input);
    Ok(list.parse_terminated(Ident::parse_any, syn::Token![,])?.into_iter().collect())
}

/// Whether the second of two strings was chosen, and where.
fn choice(meta: &ParseNestedMeta, [first, second]: [&str; 2]) -> Result<(bool, Span)> {
    let expected = |span| Error::new(span, format!("expected `= \"{first}\"` or `= \"{second}\"`"));
    let value = meta.value().map_err(|_| expected(meta.path.span()))?;
    let text: LitStr = value.parse().map_err(|error| expected(error.span()))?;
    match text.value() {
        chosen if chosen == first || chosen == second => Ok((chosen == second, text.span())),
        _ => Err(expected(text.span())),
    }
}

/// The candidate that `word` is most likely a misspelling of.
pub(crate) fn closest<S: AsRef<str>>(word: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    let scored = candidates.into_iter().map(|candidate| (strsim::osa_distance(word, candidate.as_ref()), candidate));
    scored
        .filter(|(distance, _)| *distance <= (word.len() / 3).max(1))
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, best)| best)
}
