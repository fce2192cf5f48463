//! Which callees are lowered in place, and their text as a caller would write it.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Expr, FnArg, Generics, ImplItem, Item, ItemImpl, ReturnType, Type};

use super::{Body, RECEIVER};
use crate::attribute::{fingerprint, is_ours};
use crate::declarations::{Function, substituted, type_arguments, visit_arguments};
use crate::generics;
use crate::lower::arithmetic::is_float_method;
use crate::lower::macros::macro_name;
use crate::lower::{Lowerer, Value};
use crate::options::Options;
use crate::ty::Ty;

/// The most tokens in one callee's body, in one that is given a closure or a value of a known type for
/// one of any type, and in all that one function takes in.
const MOST_TOKENS: usize = 200;
const MOST_TOKENS_SPECIALISED: usize = 400;
const MOST_TOKENS_IN_ALL: usize = 2000;
/// The most in all for a Hessian-vector product, which is much faster if no call is left.
const MOST_TOKENS_FREELY: usize = 6000;

/// The macros of std that mean the same anywhere. Any other is found by its place in the text.
const MACROS: [&str; 9] = [
    "assert",
    "assert_eq",
    "assert_ne",
    "debug_assert",
    "debug_assert_eq",
    "debug_assert_ne",
    "panic",
    "unreachable",
    "vec",
];

/// Whether an attribute leaves the function as its text has it, and does not ask for a call.
fn is_harmless(attribute: &Attribute) -> bool {
    let is_named = |name: &&str| attribute.path().is_ident(name);
    is_ours(attribute)
        || ["doc", "inline", "allow", "expect", "must_use"].iter().any(is_named)
            && !generics::mentions(attribute, "never")
}

/// Whether they leave its parallel loops to the compiler.
fn has_default_loops(options: &Options) -> bool {
    options.split.is_none() && options.parallel_directions.is_none() && !options.plans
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

/// Looks for what would not mean the same in another function.
struct Portable {
    has_generic_floats: bool,
    may_be_parallel: bool,
    holds: bool,
}

impl VisitMut for Portable {
    fn visit_item_mut(&mut self, _: &mut Item) {
        self.holds = false;
    }

    fn visit_macro_mut(&mut self, invocation: &mut syn::Macro) {
        let is_known =
            MACROS.contains(&macro_name(invocation).as_str()) && !invocation.tokens.to_string().contains("{self");
        self.holds &= is_known && visit_arguments(invocation, |argument| self.visit_expr_mut(argument));
    }

    // Inlined text has this crate's edition, which allows `ref` in fewer places than the user's may.
    fn visit_pat_ident_mut(&mut self, pattern: &mut syn::PatIdent) {
        self.holds &= pattern.by_ref.is_none();
        visit_mut::visit_pat_ident_mut(self, pattern);
    }

    fn visit_attribute_mut(&mut self, _: &mut Attribute) {
        self.holds = false;
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        self.holds &= match expr {
            Expr::Unsafe(_) => false,
            Expr::MethodCall(call) if call.method.to_string().contains("par_") => {
                self.may_be_parallel && !self.has_generic_floats
            }
            // The caller may not have the bound that the method comes from.
            Expr::MethodCall(call) if self.has_generic_floats => {
                is_float_method(&call.method.to_string(), call.args.len())
                    || matches!(&*call.receiver, Expr::Path(path) if path.path.is_ident("self"))
            }
            // Nothing may tell rustc what a type parameter stands for.
            Expr::Path(path) if self.has_generic_floats => path.path.segments.len() == 1,
            _ => true,
        };
        visit_mut::visit_expr_mut(self, expr);
    }
}

impl<'a> Lowerer<'a, '_> {
    /// `given` are the arguments, with any receiver first.
    pub(super) fn eligible(&self, callee: &Function, given: &[Value<'a>]) -> Option<Body> {
        let is_helper = super::indices::is_index_helper(callee);
        let (options, syntax) = (callee.options.as_ref().or(is_helper.then_some(&self.options))?, &callee.syntax);
        let block = match callee.header.as_deref() {
            Some(Item::Impl(block)) => Some(block),
            Some(_) => return None,
            None => None,
        };
        let has_same_names = !self.has_inner_items && !self.options.is_among_items;
        // The text of a callee that is lowered in place has no lines of its own to report.
        let is_as_asked = !self.options.plain
            && !self.options.watch
            && !options.watch
            && !options.plain
            && options.rule.any().is_none()
            && options.name.is_none()
            && options.tangent >= self.options.tangent
            && options.adjoint >= self.options.adjoint;
        let outer = block.map_or(&[][..], |block| &block.attrs);
        let is_annotated = block.is_none() || is_helper || outer.iter().any(is_ours);
        let is_own_text = syntax.attrs.iter().chain(outer).all(is_harmless) && is_annotated;
        let is_open = self.inlining.open.contains(&fingerprint(&syntax.sig.ident, &syntax.block));
        let suits = |(position, argument): (usize, &Value<'a>)| {
            !matches!(argument, Value::Stream(_) | Value::Never)
                && (is_helper || callee.differentiates(position) || !self.carries_derivative(argument))
        };
        let fits = syntax.sig.inputs.len() == given.len() && given.iter().enumerate().all(suits);
        (has_same_names && is_as_asked && is_own_text && !is_open && fits)
            .then(|| self.portable_body(callee, block, given))?
    }

    /// The names of the items that the function declares, unless one could change the meaning of other names.
    pub(super) fn own_items(&self) -> Option<Vec<Ident>> {
        let name = |item| match item {
            Item::Const(syn::ItemConst { ident, .. }) | Item::Static(syn::ItemStatic { ident, .. }) => Some(ident),
            Item::Fn(function) => Some(function.sig.ident),
            _ => None,
        };
        syn::parse2::<syn::File>(self.program.items.clone()).ok()?.items.into_iter().map(name).collect()
    }

    /// The callee as a function with names that mean here what they do in it, and the type of its `impl`.
    fn with_local_names(
        &self,
        callee: &Function,
        own: Option<&Type>,
        parameters: &[&Ident],
    ) -> Option<(syn::ItemFn, Option<Type>)> {
        let (syntax, items, is_beside) = (&callee.syntax, self.own_items()?, self.types.is_beside(&callee.types));
        let (mut function, mut own) =
            (crate::items::as_function(&syntax.vis, &syntax.sig, Some(&syntax.block)), own.cloned());
        if !is_beside {
            let mut moving = self.types.moving(&callee.types, &function, is_float_method);
            function.sig.inputs.iter_mut().for_each(|input| moving.visit_fn_arg_mut(input));
            moving.visit_return_type_mut(&mut function.sig.output);
            moving.visit_block_mut(&mut function.block);
            own.iter_mut().for_each(|own| moving.visit_type_mut(own));
            moving.holds.then_some(())?;
        }
        let (mut means_the_same, syn::Signature { inputs, output, .. }, block) = (true, &function.sig, &function.block);
        words(quote::quote!(#inputs #output #own #block), &mut 0, &mut |word| {
            let is_same_type = || self.types.path(&word.clone().into()) == callee.types.path(&word.clone().into());
            means_the_same &= word == "Self"
                || parameters.contains(&word)
                || !items.contains(word)
                    && !self.types.is_type_parameter(&word.to_string())
                    && (!is_beside || is_same_type());
        });
        means_the_same.then_some((function, own))
    }

    fn portable_body(&self, callee: &Function, block: Option<&ItemImpl>, given: &[Value<'a>]) -> Option<Body> {
        let (syntax, mut tokens) = (&callee.syntax, 0);
        words(syntax.block.to_token_stream(), &mut tokens, &mut |_| {});
        let is_free = self.options.inlines_freely && self.inlining.tokens + tokens <= MOST_TOKENS_FREELY;
        if !is_free && (tokens > MOST_TOKENS_SPECIALISED || self.inlining.tokens > MOST_TOKENS_IN_ALL) {
            return None;
        }
        let all = generics::merged(block.map_or(&Generics::default(), |block| &block.generics), &syntax.sig.generics);
        let parameters: Vec<_> = generics::arguments(&all).collect();
        let (mut function, own) = self.with_local_names(callee, block.map(|block| &*block.self_ty), &parameters)?;
        crate::lower::respell(&self.types, &mut function);
        let specialised = self.specialise(callee, &mut function, given)?;
        let is_float = |name: &&Ident| callee.types.generic_floats().any(|float| *name == float);
        let mut portable = Portable {
            has_generic_floats: parameters.iter().any(is_float),
            may_be_parallel: (specialised.is_worthwhile || is_free)
                && self.types.is_beside(&callee.types)
                && has_default_loops(&self.options)
                && callee.options.as_ref().is_some_and(has_default_loops),
            holds: tokens <= MOST_TOKENS || specialised.is_worthwhile || is_free,
        };
        portable.visit_block_mut(&mut function.block);
        let is_inferred = |name: &&Ident| {
            (is_float(name) || specialised.parameters.contains(name)) && !generics::mentions(&function.block, name)
        };
        // Another impl may be for the same type with other arguments.
        let is_for_all = |ty: &Type| matches!(super::pointee(ty), Type::Path(path) if type_arguments(&path.path).all(|argument| callee.types.is_generic_float(argument)));
        let (syn::Signature { inputs, output, .. }, body) = (&function.sig, &function.block);
        let has_own_lifetime = all.lifetimes().any(|param| generics::mentions(body, &param.lifetime.ident));
        let is_abstract = ["impl", "dyn", "fn", "rayon"]
            .iter()
            .any(|word| generics::mentions(&quote::quote!(#inputs #output #body), word));
        if !portable.holds
            || !parameters.iter().all(is_inferred)
            || !own.as_ref().is_none_or(is_for_all)
            || has_own_lifetime
            || is_abstract
        {
            return None;
        }
        let associated = block.into_iter().flat_map(|block| &block.items).filter_map(|item| match item {
            ImplItem::Type(associated) => Some((associated.ident.clone(), associated.ty.clone())),
            _ => None,
        });
        let (associated, mut own) = (associated.collect::<Vec<_>>(), own.unwrap_or_else(|| syn::parse_quote!(Self)));
        if !self.types.is_beside(&callee.types)
            && associated
                .iter()
                .any(|(_, ty)| self.types.declared(ty) != callee.types.declared(ty) && generics::text(ty) != "Self")
        {
            return None;
        }
        generics::set_lifetimes(&mut own, "'_", false);
        let inferred: Vec<_> = parameters.iter().map(|&name| (name.clone(), quote::quote!(_))).collect();
        let rewritten = |syntax: &dyn ToTokens| {
            substituted(generics::without_self(syntax.to_token_stream(), &own, &associated), &inferred)
        };
        let ty = |written: &Type, needs_twin: bool| {
            let mut ty: Type = syn::parse2(rewritten(written))
                .ok()
                .filter(|_| !needs_twin || self.types.has_twin(&callee.types.declared(written)))?;
            generics::set_lifetimes(&mut ty, "'_", false);
            Some(ty)
        };
        let (mut patterns, mut types) = (Vec::new(), Vec::new());
        for (position, input) in inputs.iter().cloned().enumerate() {
            let FnArg::Typed(mut input) = input else { return None };
            if let syn::Pat::Ident(name) = &mut *input.pat
                && name.ident == "self"
            {
                name.ident = Ident::new(RECEIVER, Span::call_site());
            }
            patterns.push(syn::parse::Parser::parse2(syn::Pat::parse_single, rewritten(&input.pat)).ok()?);
            // A value of any other type may have a `Drop`, which would run later than it does in a call.
            let is_passive_reference = super::borrow_of(&input.ty).is_some() && !callee.differentiates(position);
            types.push(ty(&input.ty, !is_passive_reference && !specialised.positions.contains(&position))?);
        }
        let result = match output {
            ReturnType::Type(_, written) if Ty::of(written) != Ty::unit() => Some(ty(written, true)?),
            _ => None,
        };
        Some(Body { patterns, types, result, block: syn::parse2(rewritten(body)).ok()?, tokens, specialised })
    }
}
