//! What is written in `#[differentiate(..)]`.

use std::rc::Rc;

use proc_macro2::{Span, TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Error, ExprPath, Ident, LitBool, LitStr, Result, Type};

use crate::declarations::effects::Effects;
use crate::passes::Pass;

/// Each option, as it is written.
const KNOWN: [&str; 22] = [
    "tangent",
    "adjoint",
    "vector",
    "hessian",
    "wrt(a, b)",
    "passive(a, b)",
    "float(T)",
    "skip",
    "dynamic",
    "partials = path",
    "flat",
    "effects",
    "seeds = \"once\"",
    "name = other",
    "directions = \"simd\"",
    "sections = \"fused\"",
    "prefetch = true",
    "source",
    "plans",
    "watch",
    "analyses = \"on\"",
    "without(fusion, lanes)",
];

/// Why an option that parses is refused.
type Refusal = std::result::Result<(), String>;

/// The functions that give a derivative which is written by hand.
#[derive(Clone, Default)]
pub(crate) struct Rule {
    pub(crate) partials: Option<ExprPath>,
    pub(crate) tangent: Option<ExprPath>,
    pub(crate) adjoint: Option<ExprPath>,
    /// The tangent of `partials` or of `adjoint`, if that is written by hand too.
    pub(crate) hessian: Option<ExprPath>,
    /// Where `flat` was written, which says that `tangent` and `adjoint` run the function and serve all directions.
    pub(crate) flat: Option<Span>,
}

impl Rule {
    /// One of them, if there is a rule at all.
    pub(crate) fn any(&self) -> Option<&ExprPath> {
        self.partials.as_ref().or(self.tangent.as_ref()).or(self.adjoint.as_ref())
    }
}

/// Whose seeds count, of the processes that compute a result together.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Seeds {
    Parts,
    Once,
    Copies,
    Each,
}

impl Seeds {
    fn named(value: &LitStr) -> std::result::Result<Self, String> {
        match value.value().as_str() {
            "parts" => Ok(Self::Parts),
            "once" => Ok(Self::Once),
            "copies" => Ok(Self::Copies),
            "each" => Ok(Self::Each),
            text => Err(format!("`seeds` cannot be {text:?}\nwrite \"once\", \"copies\", \"parts\" or \"each\"")),
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Options {
    pub(crate) rule: Rule,
    pub(crate) tangent: bool,
    pub(crate) adjoint: bool,
    pub(crate) vector: bool,
    /// Whether the adjoint also gives second derivatives.
    pub(crate) hessian: bool,
    pub(crate) wrt: Option<Vec<Ident>>,
    pub(crate) passive: Vec<Ident>,
    pub(crate) floats: Vec<Type>,
    pub(crate) skip: bool,
    /// Whether every call of the function is differentiated, in its place, even if its arguments are passive.
    pub(crate) effects: bool,
    /// Which of its own calls are so.
    pub(crate) callees: Rc<Effects>,
    pub(crate) seeds: Option<Seeds>,
    /// Whether a trait is used as `dyn`, where its supertraits do not show that it can be.
    pub(crate) dynamic: bool,
    pub(crate) name: Option<Ident>,
    /// For the project's own library: the trait that takes the sweeps of another crate's methods.
    pub(crate) extends: Option<Ident>,
    /// The options of the `impl`, the trait or the module around the item.
    pub(crate) outer: Option<Box<Options>>,
    /// Whether the function stands for a closure inside one that declares items.
    pub(crate) is_among_items: bool,
    /// Whether long callees, and those with parallel loops, are lowered in place of their calls too.
    pub(crate) inlines_freely: bool,
    /// Whether a mode is named.
    pub(crate) has_modes: bool,
    /// Whether the direction loop is a rayon loop, and where that was asked for.
    pub(crate) parallel_directions: Option<(bool, Span)>,
    /// Where `sections = "split"` was asked for.
    pub(crate) split: Option<Span>,
    pub(crate) prefetch: bool,
    pub(crate) source: bool,
    pub(crate) plans: bool,
    /// Whether a derivative that is not finite panics where it arises.
    pub(crate) watch: bool,
    /// `analyses = "off"`: no pass runs that only makes the code leaner or faster.
    pub(crate) plain: bool,
    /// The passes that are switched off by name.
    pub(crate) without: Vec<Pass>,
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
        options.settle_rule(errors);
        // The project's own library is left out, since its lines would mean nothing to the user.
        let is_library = std::env::var("CARGO_CRATE_NAME").is_ok_and(|name| name == "ad_library");
        options.watch |=
            !is_library && std::env::var("RAYON_AD_WATCH").is_ok_and(|value| !["", "0"].contains(&&*value));
        options.has_modes = options.tangent || options.adjoint;
        if let Some(outer) = options.outer.take() {
            options = options.within(&outer);
        }
        if !options.tangent && !options.adjoint {
            (options.tangent, options.adjoint, options.vector) = (true, true, true);
        }
        options.adjoint |= options.hessian;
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

    /// A rule serves the vector form of its mode too, and no mode goes without one.
    fn settle_rule(&mut self, errors: &mut Vec<Error>) {
        let Rule { partials, tangent, adjoint, .. } = &self.rule;
        let Some(path) = tangent.as_ref().or(adjoint.as_ref()) else { return };
        self.vector = true;
        if partials.is_some() {
            errors.push(Error::new_spanned(path, "`partials` is the rule of every mode\nremove it, or this one"));
        } else if (self.tangent, self.adjoint) != (tangent.is_some(), adjoint.is_some()) {
            let message = "one mode has a rule and the other has none\nwrite `tangent = path, adjoint = path`, or remove the other mode";
            errors.push(Error::new_spanned(path, message));
            self.rule = Rule::default();
        }
    }

    /// The options of an attribute.
    pub(crate) fn of(attribute: &syn::Attribute, errors: &mut Vec<Error>) -> Self {
        Self::parse(attribute.meta.require_list().map(|list| list.tokens.clone()).unwrap_or_default(), errors)
    }

    /// These options, for an item inside one that has the `outer` ones.
    pub(crate) fn within(mut self, outer: &Self) -> Self {
        if !self.has_modes {
            (self.tangent, self.adjoint, self.vector) = (outer.tangent, outer.adjoint, outer.vector);
        }
        self.hessian |= outer.hessian && self.adjoint;
        self.adjoint |= self.hessian;
        self.floats.extend_from_slice(&outer.floats);
        self.parallel_directions =
            self.parallel_directions.or(outer.parallel_directions.filter(|&(parallel, _)| !parallel));
        self.effects |= outer.effects;
        self.seeds = self.seeds.or(outer.seeds);
        self.prefetch |= outer.prefetch;
        self.plain |= outer.plain;
        self.without.extend_from_slice(&outer.without);
        self.source |= outer.source;
        self.plans |= outer.plans;
        self.watch |= outer.watch;
        Self { outer: Some(Box::new(outer.clone())), ..self }
    }

    pub(crate) fn runs(&self, pass: Pass) -> bool {
        !self.plain && !self.without.contains(&pass)
    }

    /// Whether the function is known to reach a rule with `effects`, once it has been lowered.
    pub(crate) fn has_effects(&self) -> bool {
        self.effects || self.callees.are_found()
    }

    /// Whether any of its calls could. With MPI, those of other crates and of generic code may too.
    pub(crate) fn may_have_effects(&self) -> bool {
        cfg!(feature = "mpi") || self.has_effects()
    }

    /// Whether `passive(..)` names it, here or further out.
    pub(crate) fn is_passive(&self, name: &Ident) -> bool {
        self.passive.iter().any(|other| other.unraw() == name.unraw())
            || self.outer.as_ref().is_some_and(|outer| outer.is_passive(name))
    }

    /// The nearest `wrt(..)`.
    pub(crate) fn wanted(&self) -> Option<&[Ident]> {
        self.wrt.as_deref().or_else(|| self.outer.as_ref()?.wanted())
    }

    fn read(&mut self, name: &str, meta: &ParseNestedMeta) -> Result<Refusal> {
        let refuse = |message: String| {
            meta.input.parse::<TokenStream>()?;
            Ok(Err(message))
        };
        match name {
            "tangent" => (self.tangent, self.rule.tangent) = (true, path_after(meta)?),
            "adjoint" => (self.adjoint, self.rule.adjoint) = (true, path_after(meta)?),
            "partials" => self.rule.partials = Some(meta.value()?.parse()?),
            "hessian" => (self.hessian, self.rule.hessian) = (true, path_after(meta)?),
            "vector" => self.vector = true,
            "source" => self.source = true,
            "plans" => self.plans = true,
            "watch" => self.watch = true,
            "wrt" => self.wrt = Some(parenthesized(meta, Ident::parse_any)?),
            "passive" => self.passive = parenthesized(meta, Ident::parse_any)?,
            "without" => {
                let passes: std::result::Result<_, _> =
                    parenthesized(meta, Ident::parse_any)?.iter().map(Pass::named).collect();
                return Ok(passes.map(|passes| self.without = passes));
            }
            "skip" => self.skip = true,
            "flat" => self.rule.flat = Some(syn::spanned::Spanned::span(&meta.path)),
            "effects" => self.effects = true,
            "dynamic" => self.dynamic = true,
            "extends" => self.extends = Some(meta.value()?.parse()?),
            "float" => self.floats = parenthesized(meta, Type::parse)?,
            // An annotated module hands its options to its items by this one.
            "__within" => {
                let outer = parenthesized(meta, TokenStream::parse)?.pop().unwrap_or_default();
                self.outer = Some(Box::new(Self::parse(outer, &mut Vec::new())));
            }
            "name" => self.name = Some(meta.value()?.parse()?),
            "prefetch" => self.prefetch = meta.value()?.parse::<LitBool>()?.value,
            "seeds" => return Ok(Seeds::named(&meta.value()?.parse()?).map(|seeds| self.seeds = Some(seeds))),
            "directions" | "sections" | "analyses" => return Ok(self.choose(name, &meta.value()?.parse()?)),

            _ => {
                let known = KNOWN.map(|example| example.split(['(', ' ']).next().unwrap_or(example));
                let cure = closest(name, known).map_or_else(
                    || format!("the options are `{}`", known.join("`, `")),
                    |close| format!("did you mean `{close}`?"),
                );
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

fn path_after(meta: &ParseNestedMeta) -> Result<Option<ExprPath>> {
    (!meta.input.is_empty()).then(|| meta.value()?.parse()).transpose()
}

fn parenthesized<T>(meta: &ParseNestedMeta, parse: fn(ParseStream) -> Result<T>) -> Result<Vec<T>> {
    let list;
    syn::parenthesized!(list in meta.input);
    Ok(list.parse_terminated(parse, syn::Token![,])?.into_iter().collect())
}

/// The candidate that `word` is most likely a misspelling of.
pub(crate) fn closest<S: AsRef<str>>(word: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    let scored = candidates.into_iter().map(|candidate| (strsim::osa_distance(word, candidate.as_ref()), candidate));
    scored
        .filter(|(distance, _)| *distance <= (word.len() / 3).max(1))
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, best)| best)
}
