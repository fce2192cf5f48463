//! Which callees are lowered in place, and their text as a caller would write it.

use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{Attribute, Expr, FnArg, Generics, ImplItem, Item, ItemImpl, ReturnType, Type};

use super::{Body, RECEIVER};
use crate::attribute::{fingerprint, is_ours};
use crate::declarations::{Function, type_arguments};
use crate::generics;
use crate::lower::place::Place;
use crate::lower::{Lowerer, Value};
use crate::ty::Ty;

/// The most tokens in one callee's body, and in all that one function takes in.
const MOST_TOKENS: usize = 160;
const MOST_TOKENS_IN_ALL: usize = 2000;

/// Whether an attribute leaves the function as its text has it, and does not ask for a call.
fn is_harmless(attribute: &Attribute) -> bool {
    let is_named = |name: &&str| attribute.path().is_ident(name);
    is_ours(attribute)
        || ["doc", "inline", "allow", "expect", "must_use"].iter().any(is_named)
            && !generics::mentions(attribute, "never")
}

fn words(tokens: TokenStream, count: &mut usize, each: &mut impl FnMut(&Ident)) {
    for token in tokens {
        *count += 1;
        match token {
            TokenTree::Group(group) => words(group.stream(), count, each),
            TokenTree::Ident(word) => each(&word),
            _ => {}
        }
    }
}

/// The tokens with `_` for each of `names`.
fn inferring(tokens: TokenStream, names: &[&Ident]) -> TokenStream {
    let each = tokens.into_iter().map(|token| match token {
        TokenTree::Group(group) => Group::new(group.delimiter(), inferring(group.stream(), names)).into(),
        TokenTree::Ident(word) if names.contains(&&word) => Ident::new("_", Span::call_site()).into(),
        other => other,
    });
    each.collect()
}

/// Looks for what would not mean the same in another function.
struct Portable {
    is_generic: bool,
    holds: bool,
}

impl<'ast> Visit<'ast> for Portable {
    fn visit_item(&mut self, _: &'ast Item) {
        self.holds = false;
    }

    // A macro is found by its place in the text, and may report its line.
    fn visit_macro(&mut self, _: &'ast syn::Macro) {
        self.holds = false;
    }

    fn visit_attribute(&mut self, _: &'ast Attribute) {
        self.holds = false;
    }

    fn visit_expr(&mut self, expr: &'ast Expr) {
        self.holds &= match expr {
            Expr::Unsafe(_) => false,
            Expr::MethodCall(call) if call.method.to_string().contains("par_") => false,
            // The caller may not have the bound that the method comes from.
            Expr::MethodCall(call) if self.is_generic => {
                crate::lower::arithmetic::is_float_method(&call.method.to_string(), call.args.len())
                    || matches!(&*call.receiver, Expr::Path(path) if path.path.is_ident("self"))
            }
            // Nothing may tell rustc what a type parameter stands for.
            Expr::Path(path) if self.is_generic => path.path.segments.len() == 1,
            _ => true,
        };
        visit::visit_expr(self, expr);
    }
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn eligible(
        &self,
        callee: &Function,
        receiver: Option<&Place>,
        arguments: &[Value<'a>],
    ) -> Option<Body> {
        let (options, syntax) = (callee.options.as_ref()?, &callee.syntax);
        let block = match callee.header.as_deref() {
            Some(Item::Impl(block)) => Some(block),
            Some(_) => return None,
            None => None,
        };
        let has_same_names = self.types.is_beside(&callee.types)
            && !self.has_inner_items
            && self.program.items.is_empty()
            && !self.options.is_among_items;
        let is_as_asked = !self.options.plain
            && !options.plain
            && options.rule.any().is_none()
            && options.name.is_none()
            && options.tangent >= self.options.tangent
            && options.adjoint >= self.options.adjoint;
        let outer = block.map_or(&[][..], |block| &block.attrs);
        let is_annotated = block.is_none() || outer.iter().any(is_ours);
        let is_own_text = syntax.attrs.iter().chain(outer).all(is_harmless) && is_annotated;
        let is_open = self.inlining.open.contains(&fingerprint(&syntax.sig.ident, &syntax.block));
        let given = receiver.map(|place| Value::Place(place.clone())).into_iter().chain(arguments.iter().cloned());
        let suits = |(position, argument): (usize, Value<'a>)| {
            !matches!(argument, Value::Closure(_) | Value::Stream(_) | Value::Never)
                && (callee.differentiates(position) || !self.carries_derivative(&argument))
        };
        let fits = syntax.sig.inputs.len() == given.clone().count() && given.enumerate().all(suits);
        (has_same_names && is_as_asked && is_own_text && !is_open && fits).then(|| self.portable_body(callee, block))?
    }

    fn portable_body(&self, callee: &Function, block: Option<&ItemImpl>) -> Option<Body> {
        let (syntax, mut tokens, mut means_the_same) = (&callee.syntax, 0, true);
        let all = generics::merged(block.map_or(&Generics::default(), |block| &block.generics), &syntax.sig.generics);
        let parameters: Vec<_> = generics::arguments(&all).collect();
        let mut check = |word: &Ident| {
            let path = syn::Path::from(word.clone());
            means_the_same &= word == "Self"
                || parameters.contains(&word)
                || !["impl", "dyn", "fn", "rayon"].iter().any(|keyword| word == keyword)
                    && !self.types.is_type_parameter(&word.to_string())
                    && self.types.path(&path) == callee.types.path(&path);
        };
        words(syntax.block.to_token_stream(), &mut tokens, &mut check);
        if tokens > MOST_TOKENS || self.inlining.tokens > MOST_TOKENS_IN_ALL {
            return None;
        }
        let (inputs, output, own) = (&syntax.sig.inputs, &syntax.sig.output, block.map(|block| &block.self_ty));
        words(quote::quote!(#inputs #output #own), &mut 0, &mut check);
        let mut portable = Portable { is_generic: !parameters.is_empty(), holds: means_the_same };
        portable.visit_block(&syntax.block);
        let is_inferred = |name: &&Ident| {
            callee.types.generic_floats().any(|float| *name == float) && !generics::mentions(&syntax.block, name)
        };
        // Another impl may be for the same type with other arguments.
        let is_for_all = |ty: &Type| matches!(super::pointee(ty), Type::Path(path) if type_arguments(&path.path).all(|argument| callee.types.is_generic_float(argument)));
        let has_own_lifetime = all.lifetimes().any(|param| generics::mentions(&syntax.block, &param.lifetime.ident));
        if !portable.holds
            || !parameters.iter().all(is_inferred)
            || !own.is_none_or(|own| is_for_all(own))
            || has_own_lifetime
        {
            return None;
        }
        let associated = block.into_iter().flat_map(|block| &block.items).filter_map(|item| match item {
            ImplItem::Type(associated) => Some((associated.ident.clone(), associated.ty.clone())),
            _ => None,
        });
        let (associated, mut own) =
            (associated.collect::<Vec<_>>(), own.map_or_else(|| syn::parse_quote!(Self), |own| Type::clone(own)));
        generics::set_lifetimes(&mut own, "'_", false);
        let rewritten = |syntax: &dyn ToTokens| {
            inferring(generics::without_self(syntax.to_token_stream(), &own, &associated), &parameters)
        };
        let ty = |written: &Type| {
            let mut ty: Type = syn::parse2(rewritten(written))
                .ok()
                .filter(|_| self.types.has_twin(&callee.types.declared(written)))?;
            generics::set_lifetimes(&mut ty, "'_", false);
            Some(ty)
        };
        let (mut patterns, mut types) = (Vec::new(), Vec::new());
        for input in crate::items::as_function(&syntax.vis, &syntax.sig, None).sig.inputs {
            let FnArg::Typed(mut input) = input else { return None };
            if let syn::Pat::Ident(name) = &mut *input.pat
                && name.ident == "self"
            {
                name.ident = Ident::new(RECEIVER, Span::call_site());
            }
            patterns.push(syn::parse::Parser::parse2(syn::Pat::parse_single, rewritten(&input.pat)).ok()?);
            types.push(ty(&input.ty)?);
        }
        let result = match output {
            ReturnType::Type(_, written) if Ty::of(written) != Ty::unit() => Some(ty(written)?),
            _ => None,
        };
        Some(Body { patterns, types, result, block: syn::parse2(rewritten(&syntax.block)).ok()?, tokens })
    }
}
