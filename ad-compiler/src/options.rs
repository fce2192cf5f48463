//! What is written in `#[differentiate(..)]`.

use proc_macro2::{Span, TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::parse::Parser;
use syn::{Error, Ident, LitBool, LitStr, Result};

/// Each option, as it is written.
const KNOWN: [&str; 12] = [
    "tangent",
    "adjoint",
    "vector",
    "wrt(a, b)",
    "passive(a, b)",
    "name = other",
    "directions = \"simd\"",
    "sections = \"fused\"",
    "prefetch = true",
    "source",
    "plans",
    "analyses = \"on\"",
];

/// Why an option that parses is refused.
type Refusal = std::result::Result<(), String>;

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
    pub(crate) plans: bool,
    /// `analyses = "off"`: no pass runs that only makes the code leaner or faster.
    pub(crate) plain: bool,
}

impl Options {
    /// Reads as many options as it can, so that one mistake does not hide the forms from callers.
    pub(crate) fn parse(tokens: TokenStream, errors: &mut Vec<Error>) -> Self {
        let (mut options, mut seen) = (Self::default(), Vec::new());
        let tokens: Vec<_> = tokens.into_iter().collect();
        let is_comma = |token: &TokenTree| matches!(token, TokenTree::Punct(punct) if punct.as_char() == ',');
        for option in tokens.split(is_comma).filter(|option| !option.is_empty()) {
            let option: TokenStream = option.iter().cloned().collect();
            let (mut name, mut outcome) = (String::new(), Ok(()));
            let parser = syn::meta::parser(|meta| {
                name = meta.path.require_ident()?.to_string();
                outcome = options.read(&name, &meta)?;
                Ok(())
            });
            if parser.parse2(option.clone()).is_err() {
                let example = KNOWN.iter().find(|example| example.split(['(', ' ']).next() == Some(&name));
                outcome = Err(format!(
                    "this option is not written as expected\nwrite it as in `#[differentiate({})]`",
                    example.unwrap_or(&KNOWN[1])
                ));
            } else if seen.contains(&name) {
                outcome = Err(format!("`{name}` is given twice\ngive it once"));
            }
            errors.extend(outcome.err().map(|message| Error::new_spanned(option, message)));
            seen.push(name);
        }
        if !options.tangent && !options.adjoint {
            (options.tangent, options.adjoint, options.vector) = (true, true, true);
        }
        if let Some(span) = options.split.take_if(|_| !options.adjoint) {
            errors.push(Error::new(span, "only adjoint loops can be split\nadd `adjoint`, or remove `sections`"));
        }
        if let Some((_, span)) = options.parallel_directions.take_if(|(parallel, _)| *parallel && !options.vector) {
            errors.push(Error::new(
                span,
                "only the vector forms have a direction loop\nadd `vector`, or remove `directions`",
            ));
        }
        options
    }

    fn read(&mut self, name: &str, meta: &ParseNestedMeta) -> Result<Refusal> {
        let refuse = |message: String| {
            meta.input.parse::<TokenStream>()?;
            Ok(Err(message))
        };
        match name {
            "tangent" => self.tangent = true,
            "adjoint" => self.adjoint = true,
            "vector" => self.vector = true,
            "source" => self.source = true,
"plans" => self.plans = true,
            "wrt" => self.wrt = Some(names(meta)?),
            "passive" => self.passive = names(meta)?,
            "name" => self.name = Some(meta.value()?.parse()?),
            "prefetch" => self.prefetch = meta.value()?.parse::<LitBool>()?.value,
            "directions" | "sections" | "analyses" => return Ok(self.choose(name, &meta.value()?.parse()?)),
            "hessian" => return refuse("second derivatives are not supported yet\nremove `hessian`, and difference the gradient instead".to_owned()),
            "float" => return refuse("generic floats are not supported yet\nwrite the function for `f64` or `f32`, with a `macro_rules!` if you need both".to_owned()),
            _ => {
                let known = KNOWN.map(|example| example.split(['(', ' ']).next().unwrap_or(example));
                let cure = closest(name, known).map_or_else(|| format!("the options are `{}`", known.join("`, `")), |close| format!("did you mean `{close}`?"));
                return refuse(format!("`#[differentiate]` has no option `{name}`\n{cure}"));
            }
        }
        Ok(Ok(()))
    }

    fn choose(&mut self, name: &str, value: &LitStr) -> Refusal {
        let ([first, second], text) = (
            match name {
                "directions" => ["simd", "parallel"],
                "sections" => ["fused", "split"],
                _ => ["on", "off"],
            },
            value.value(),
        );
        if text != first && text != second {
            return Err(format!("`{name}` cannot be {text:?}\nwrite {first:?} or {second:?}"));
        }
        match name {
            "directions" => self.parallel_directions = Some((text == second, value.span())),
            "sections" => self.split = (text == second).then(|| value.span()),
            _ => self.plain = text == second,
        }
        Ok(())
    }
}

fn names(meta: &ParseNestedMeta) -> Result<Vec<Ident>> {
    let list;
    syn::parenthesized!(list in meta.input);
    Ok(list.parse_terminated(Ident::parse_any, syn::Token![,])?.into_iter().collect())
}

/// The candidate that `word` is most likely a misspelling of.
pub(crate) fn closest<S: AsRef<str>>(word: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    let scored = candidates.into_iter().map(|candidate| (strsim::osa_distance(word, candidate.as_ref()), candidate));
    scored
        .filter(|(distance, _)| *distance <= (word.len() / 3).max(1))
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, best)| best)
}
