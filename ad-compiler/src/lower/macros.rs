//! Macros. A derivative ends at formatting, follows `vec!` and `dbg!`, and is refused by any other.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit::Visit;
use syn::{Expr, Macro, Token};

use super::builder::Refusal;
use super::expr::bare;
use super::intrinsics::is_intrinsic;
use super::scope::BindingId;
use super::{Lowerer, Node, Value, prelude};
use crate::ir::{Op, Operand, Stmt, Template, code};
use crate::ty::Ty;

pub(super) fn macro_name(invocation: &Macro) -> String {
    invocation.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default()
}

fn is_logger(name: &str) -> bool {
    matches!(name, "trace" | "debug" | "info" | "warn" | "error")
}

/// For a macro that formats its arguments, how many come before the format string.
pub(super) fn format_position(name: &str) -> Option<usize> {
    match name.strip_prefix("debug_").unwrap_or(name) {
        "print" | "println" | "eprint" | "eprintln" | "format" | "format_args" | "panic" | "unreachable"
        | "unimplemented" | "todo" => Some(0),
        _ if is_logger(name) => Some(0),
        "assert" | "write" | "writeln" => Some(1),
        "assert_eq" | "assert_ne" => Some(2),
        _ => None,
    }
}

/// The macros of `anyhow` and its kin, which hide a `return Err(..)`.
pub(super) fn returns_errors(name: &str) -> bool {
    matches!(name, "bail" | "ensure")
}

/// Whether a macro of this name only makes text or an error.
pub(crate) fn ends_derivatives(name: &str) -> bool {
    format_position(name).is_some() || returns_errors(name)
}

/// Whether the front end takes a macro of this name for that of std or a library, and follows derivatives through it.
pub(crate) fn is_followed_macro(name: &str) -> bool {
    super::library::is_macro(name) || ["azip", "dbg", "izip", "matches", "par_azip", "vec"].contains(&name)
}

/// Whether its arguments have a `#[cfg]`, which `items::conditions` does not answer.
pub(super) fn has_conditions(invocation: &Macro) -> bool {
    crate::generics::text(&invocation.tokens).contains("#[cfg(")
}

fn never_returns(invocation: &Macro) -> bool {
    ["panic", "unreachable", "unimplemented", "todo"].contains(&macro_name(invocation).as_str())
}

pub(super) fn diverges(expr: &Expr) -> bool {
    matches!(bare(expr), Expr::Macro(invocation) if never_returns(&invocation.mac))
}

/// The arguments of `vec!`, as an array expression.
pub(super) fn vec_elements(invocation: &Macro) -> Option<Expr> {
    let tokens = &invocation.tokens;
    syn::parse2(code!(invocation.path.span()=> [#tokens])).ok()
}

/// The names that a format string captures, as values, widths or precisions.
pub(super) fn captured_names(format: &str) -> Vec<String> {
    let is_name = |text: &&str| syn::parse_str::<syn::Ident>(text).is_ok();
    let mut names = Vec::new();
    for placeholder in format.replace("{{", "").split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0)) {
        let (value, spec) = placeholder.split_once(':').unwrap_or((placeholder, ""));
        let counts = spec
            .split_inclusive('$')
            .filter_map(|part| part.strip_suffix('$')?.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next());
        for name in counts.map(|count| count.trim_start_matches('0')).chain([value.trim()]).filter(is_name) {
            if !names.iter().any(|known| known == name) {
                names.push(name.to_owned());
            }
        }
    }
    names
}

impl<'a> Lowerer<'a, '_> {
    /// A macro as a statement, where it may expand to several.
    pub(super) fn macro_statement(&mut self, invocation: &'a Macro) -> Value<'a> {
        let survey = self.survey(&syn::parse_quote!(#invocation), false);
        if survey.active || survey.jumps {
            return self.macro_call(invocation);
        }
        self.program.has_unknown_macros |= survey.has_unknown_macros;
        let tokens = survey.tokens;
        let (template, args) = Template::new(quote!(#tokens;), &[]);
        self.emit(Stmt::new(invocation.path.span(), [], Op::Verbatim(template), args));
        if never_returns(invocation) { Value::Never } else { Value::unit() }
    }

    /// Parses syntax that is made from a macro's arguments, once, so that its nodes stay put.
    pub(super) fn parsed(&mut self, invocation: &Macro, parse: impl FnOnce() -> Option<Expr>) -> Option<&'a Expr> {
        let key = (Node::of(invocation), String::new());
        if !self.facts.expansions.contains_key(&key) {
            self.facts.expansions.insert(key.clone(), self.arena.alloc(parse()?));
        }
        self.facts.expansions.get(&key).copied()
    }

    pub(super) fn vec_elements(&mut self, invocation: &Macro) -> Option<&'a Expr> {
        self.parsed(invocation, || vec_elements(invocation).filter(|_| macro_name(invocation) == "vec"))
    }

    fn macro_arguments(&mut self, invocation: &Macro) -> Option<Vec<&'a Expr>> {
        let list = self.parsed(invocation, || {
            let elems = Punctuated::<Expr, Token![,]>::parse_terminated.parse2(invocation.tokens.clone()).ok()?;
            Some(Expr::Array(syn::ExprArray { attrs: Vec::new(), bracket_token: Default::default(), elems }))
        });
        if let Some(Expr::Array(list)) = list { Some(list.elems.iter().collect()) } else { None }
    }

    pub(super) fn macro_call(&mut self, invocation: &'a Macro) -> Value<'a> {
        let (name, span, node) = (macro_name(invocation), invocation.path.span(), Node::of(invocation));
        let whole: Expr = syn::parse_quote!(#invocation);
        let survey = self.glance(&whole);
        if !survey.active && !survey.jumps {
            return self.verbatim(&whole);
        }
        if has_conditions(invocation) && !ends_derivatives(&name) {
            let cure = "put it on a whole statement, an arm or a field, or write `if cfg!(..)`";
            return self.refuse(invocation, "a `#[cfg]` in the arguments of a macro cannot be differentiated", cure);
        }
        if let Some(value) = self.library_macro(invocation) {
            return value;
        }
        match name.as_str() {
            "vec" if let Some(elements) = self.vec_elements(invocation) => {
                let (definition, arguments) = match elements {
                    Expr::Repeat(repeat) => {
                        (prelude::VEC_OF_COPIES, vec![self.expr(&repeat.expr), self.expr(&repeat.len)])
                    }
                    array => (prelude::VEC_OF_ARRAY, vec![self.expr(array)]),
                };
                self.expand(node, definition, arguments, span)
            }
            "matches" if let Some(choice) = self.parsed(invocation, || matches_as_match(invocation)) => {
                self.expr(choice)
            }
            "dbg" if let Some(&[value]) = self.macro_arguments(invocation).as_deref() => {
                let value = self.expr(value);
                self.expand(node, "|value| { __ad_primal!(::std::dbg!(&value)); value }", vec![value], span)
            }
            name if is_intrinsic(name)
                && let Some(arguments) = self.macro_arguments(invocation) =>
            {
                self.intrinsic(name, &arguments, span)
            }
            name if format_position(name).is_some() => self.formatting(invocation),
            name => {
                let refusal = Refusal::new(
                    format!("the derivative cannot be followed into the macro `{name}!`"),
                    "write its code out, or put it in an annotated function; to check or print a value, give the macro `rayon_ad::detach(..)` of it from a `let`",
                );
                if returns_errors(name) {
                    self.require_inert_bindings(&survey.mentions, span, &refusal);
                    let attempt =
                        self.verbatim(&syn::parse_quote!((|| { #invocation; ::core::result::Result::Ok(()) })()));
                    let definition = if name == "bail" { prelude::BAIL } else { prelude::ENSURE };
                    return self.expand(node, definition, vec![attempt], span);
                }
                if survey.jumps {
                    return self.refuse(
                        invocation,
                        "a jump from inside a macro cannot be differentiated",
                        "evaluate the argument into a variable first",
                    );
                }
                self.require_inert_bindings(&survey.mentions, span, &refusal);
                self.verbatim(&whole)
            }
        }
    }

    /// A macro that only looks at its arguments. One that has to run is evaluated first.
    fn formatting(&mut self, invocation: &'a Macro) -> Value<'a> {
        let (mut copy, span) = (invocation.clone(), invocation.path.span());
        if let Some(arguments) = self.macro_arguments(invocation) {
            let name = macro_name(invocation);
            // `debug_assert!` may not evaluate its arguments, and the others a message only on failure.
            let evaluated = match name.as_str() {
                "assert" => 1,
                "assert_eq" | "assert_ne" => 2,
                "print" | "println" | "eprint" | "eprintln" | "format" | "panic" | "write" | "writeln" => usize::MAX,
                _ => 0,
            };
            let arguments = arguments.iter().enumerate().map(|(position, &argument)| {
                let is_destination = position == 0 && name.starts_with("write");
                if position < evaluated && self.may_change_something(argument) && !is_destination {
                    let value = self.expr(argument);
                    return self.materialise(value, span).primal.to_token_stream();
                }
                argument.to_token_stream()
            });
            let arguments: Vec<TokenStream> = arguments.collect();
            copy.tokens = quote!(#(#arguments),*);
        }
        let tokens = self.read_only(&syn::parse_quote!(#copy));
        let ty = if macro_name(invocation) == "format" { Ty::Other } else { Ty::Unknown };
        let value = self.compute(span, ty, crate::ir::Effect::Writes, tokens);
        // A macro that is only named like a logger could return what it was given.
        self.vars()[value].annotation = is_logger(&macro_name(invocation)).then(|| code!(span=> ()));
        if never_returns(invocation) { Value::Never } else { Value::passive(value) }
    }

    /// Whether an argument jumps, or may change or keep differentiated values.
    fn may_change_something(&self, argument: &Expr) -> bool {
        let survey = self.glance(argument);
        let has_stream = survey.mentions.iter().any(|&id| matches!(self.bindings[id.0].value, Value::Stream(_)));
        // A passive variable that can change, even through `&`, could be left holding a value.
        let can_change = |&id: &BindingId| match self.bindings[id.0].value {
            Value::Operand(Operand { primal, twin: None }) => {
                self.program.vars[primal].mutable || !self.ty(primal).is_frozen()
            }
            Value::Closure(_) => true,
            _ => false,
        };
        let may_keep = survey.may_store || survey.has_effects && survey.mentions.iter().any(can_change);
        let is_named = matches!(argument, Expr::Assign(_));
        !is_named && (survey.jumps || has_stream || may_keep || survey.active && takes_from_a_variable(argument))
    }
}

fn takes_from_a_variable(expr: &Expr) -> bool {
    struct Finder(bool);

    impl<'ast> Visit<'ast> for Finder {
        fn visit_expr_method_call(&mut self, call: &'ast syn::ExprMethodCall) {
            let takes = matches!(
                (call.method.to_string().as_str(), call.args.len()),
                ("pop" | "take", 0) | ("remove" | "swap_remove" | "replace", 1)
            );
            self.0 |= takes && super::place::is_place(&call.receiver);
            syn::visit::visit_expr_method_call(self, call);
        }
    }

    let mut finder = Finder(false);
    finder.visit_expr(expr);
    finder.0
}

fn matches_as_match(invocation: &Macro) -> Option<Expr> {
    let parser = |input: syn::parse::ParseStream| {
        Ok((input.parse::<Expr>()?, input.parse::<Token![,]>()?, input.parse::<TokenStream>()?))
    };
    let (scrutinee, _, pattern) = parser.parse2(invocation.tokens.clone()).ok()?;
    let mut pattern: Vec<_> = pattern.into_iter().collect();
    pattern.pop_if(|last| matches!(last, proc_macro2::TokenTree::Punct(comma) if comma.as_char() == ','));
    syn::parse2(code!(invocation.path.span()=> match (#scrutinee) { #(#pattern)* => true, _ => false })).ok()
}
