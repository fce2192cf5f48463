//! Writes out the crate's own `macro_rules!` in a function that is being differentiated.
//!
//! An invocation that cannot be written out with certainty stays, and lowering refuses it if it is given a
//! differentiated value. rustc confirms each rule that was chosen, and each `#[cfg]` that was answered.

mod features;
mod hygiene;
mod rules;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::visit::Visit;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Error, Expr, Item, ItemFn, Macro, Stmt};

use crate::declarations::{Meaning, Types, visit_arguments};
use crate::generics::mentions;
use crate::lower::{ends_derivatives, is_followed_macro};
use crate::quoting::regrouped;
use features::Features;
use hygiene::{Names, unmarked};
use rules::Fragment;

/// The most invocations that are written out in one function, which also ends any recursion.
const MOST_EXPANSIONS: usize = 256;

/// Writes the macros in the function's body out. Returns an item by which rustc confirms that, if there were any.
pub(super) fn write_out(function: &mut ItemFn, types: &Types, errors: &mut Vec<Error>) -> Option<Item> {
    let mut names = Names::default();
    names.visit_signature(&function.sig);
    let mut expander = Expander {
        types,
        errors,
        imports: Names::of(&function.block).imports,
        bound: names.bound,
        definitions: Vec::new(),
        fragments: Vec::new(),
        features: Features::default(),
        checks: TokenStream::new(),
        expansions: 0,
    };
    let mut block = Block::clone(&function.block);
    expander.visit_block_mut(&mut block);
    (expander.expansions > 0).then_some(())?;
    *function.block = syn::parse2(parenthesised(block.into_token_stream())).ok()?;
    let (rules, features) = (expander.checks, expander.features.checks(function.sig.ident.span()));
    Some(Item::Verbatim(quote!(const _: () = { #rules #features };)))
}

/// A `macro_rules!` inside the function.
struct Definition {
    syntax: syn::ItemMacro,
    /// How many names had been bound before it.
    bound: usize,
}

/// Goes through a body in the order of its scopes.
struct Expander<'t> {
    types: &'t Types,
    errors: &'t mut Vec<Error>,
    /// The names that the function imports itself.
    imports: Vec<String>,
    /// The variables and the labels so far.
    bound: Vec<String>,
    /// Those that are in scope.
    definitions: Vec<Definition>,
    /// What the invocations around this point have captured.
    fragments: Vec<Fragment>,
    features: Features,
    checks: TokenStream,
    expansions: usize,
}

impl Expander<'_> {
    /// The statements that the invocation stands for, with the macros in them written out too.
    fn expansion(&mut self, invocation: &Macro) -> Option<Block> {
        let path: syn::Path = syn::parse2(unmarked(invocation.path.to_token_stream())).ok()?;
        let name = path.segments.last()?.ident.to_string();
        let is_named = |own: &&Definition| own.syntax.ident.as_ref().is_some_and(|own| path.is_ident(own));
        let (meaning, bound) = match self.definitions.iter().rfind(is_named) {
            Some(own) => (Meaning::Rules(own.syntax.mac.tokens.clone()), Some(own.bound)),
            None => (self.outer_meaning(&path, &name, invocation)?, None),
        };
        let before = (self.bound.len(), self.fragments.len(), self.checks.clone());
        let block = match meaning {
            Meaning::Rules(rules) => self.by_rules(rules, invocation, bound),
            Meaning::Undecided => None,
            Meaning::Unreadable => return None,
        };
        self.fragments.truncate(before.1);
        if block.is_none() {
            self.bound.truncate(before.0);
            self.checks = before.2;
            let message = format!(
                "this `{name}!` cannot be written out, and would be taken for the well-known macro of that name\n\
                 rename it, or write its code out"
            );
            self.errors.extend(is_followed_macro(&name).then(|| Error::new_spanned(&path, message)));
        }
        block
    }

    /// What the name of a macro means, where the function has no definition of it.
    fn outer_meaning(&mut self, path: &syn::Path, name: &str, invocation: &Macro) -> Option<Meaning> {
        // One that is given no variable carries no derivative, and its guards and imports are best left alone.
        let has_variables = self.bound.iter().any(|variable| mentions(&invocation.tokens, variable));
        (is_followed_macro(name) || has_variables && !ends_derivatives(name)).then_some(())?;
        let meaning = self.types.macro_named(path, &mut |condition| self.features.holds(condition))?;
        Some(if self.imports.contains(&path.segments[0].ident.to_string()) { Meaning::Undecided } else { meaning })
    }

    /// If the `rules` are inside the function, `bound` is how many names were bound before them.
    fn by_rules(&mut self, rules: TokenStream, invocation: &Macro, bound: Option<usize>) -> Option<Block> {
        (self.expansions < MOST_EXPANSIONS).then_some(())?;
        let (mark, span) = (hygiene::Mark::new(self.expansions), invocation.path.span());
        let expanded = rules::expand(rules, &invocation.tokens, &|mut token| {
            token.set_span(if bound.is_some() { token.span().located_at(span) } else { span });
            mark.on(token)
        })?;
        crate::limits::check_depth(&expanded.tokens).ok()?;
        (!mentions(&unmarked(expanded.tokens.clone()), "macro_rules")).then_some(())?;
        self.expansions += 1;
        self.checks.extend(expanded.check(&invocation.tokens, &self.fragments, span));
        self.fragments.extend(expanded.fragments);
        let mut block = statements(expanded.tokens)?;
        self.features.apply(&mut block)?;
        self.visit_block_mut(&mut block);
        let tokens = mark.resolved(&block, &self.bound[bound.unwrap_or(0)..])?;
        statements(tokens)
    }
}

impl VisitMut for Expander<'_> {
    fn visit_block_mut(&mut self, block: &mut Block) {
        let (definitions, count) = (self.definitions.len(), block.stmts.len());
        for (position, mut stmt) in std::mem::take(&mut block.stmts).into_iter().enumerate() {
            if let Stmt::Macro(syn::StmtMacro { attrs, mac, semi_token }) = &stmt
                && attrs.is_empty()
                && let Some(mut expansion) = self.expansion(mac)
            {
                if let Some(Stmt::Expr(_, end) | Stmt::Macro(syn::StmtMacro { semi_token: end, .. })) =
                    expansion.stmts.last_mut()
                {
                    *end = end.or(*semi_token).or((position + 1 < count).then(Default::default));
                }
                block.stmts.extend(expansion.stmts);
            } else {
                self.visit_stmt_mut(&mut stmt);
                block.stmts.push(stmt);
            }
        }
        self.definitions.truncate(definitions);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Macro(invocation)
                if invocation.attrs.is_empty()
                    && let Some(expansion) = self.expansion(&invocation.mac) =>
            {
                let (group_token, value) = (syn::token::Group(invocation.mac.path.span()), value_of(expansion));
                *expr = Expr::Group(syn::ExprGroup { attrs: Vec::new(), group_token, expr: Box::new(value) });
            }
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }

    fn visit_macro_mut(&mut self, invocation: &mut Macro) {
        let (mut copy, before) = (invocation.clone(), self.expansions);
        let name = unmarked(invocation.path.segments.last().into_token_stream()).to_string();
        if is_followed_macro(&name)
            && name != "matches"
            && visit_arguments(&mut copy, |argument| self.visit_expr_mut(argument))
            && self.expansions > before
        {
            *invocation = copy;
        }
    }

    fn visit_item_mut(&mut self, item: &mut Item) {
        if let Item::Macro(definition) = item {
            self.definitions.push(Definition { syntax: definition.clone(), bound: self.bound.len() });
        }
    }

    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        local.init.iter_mut().for_each(|init| self.visit_local_init_mut(init));
        self.visit_pat_mut(&mut local.pat);
    }

    fn visit_pat_ident_mut(&mut self, pattern: &mut syn::PatIdent) {
        self.bound.extend((pattern.ident != "None").then(|| pattern.ident.to_string()));
        visit_mut::visit_pat_ident_mut(self, pattern);
    }

    fn visit_label_mut(&mut self, label: &mut syn::Label) {
        self.bound.push(label.name.to_string());
    }
}

fn statements(tokens: TokenStream) -> Option<Block> {
    Some(Block { brace_token: Default::default(), stmts: Block::parse_within.parse2(tokens).ok()? })
}

/// An expansion as an expression. It loses any braces that do nothing, so that an iterator shows as one.
fn value_of(block: Block) -> Expr {
    match &block.stmts[..] {
        // Around a place, they make a copy.
        [Stmt::Expr(Expr::Block(inner), None)] if inner.label.is_none() => match value_of(inner.block.clone()) {
            value if crate::lower::is_place(&value) => Expr::Block(inner.clone()),
            value => value,
        },
        [Stmt::Expr(value, None)] => value.clone(),
        [
            Stmt::Local(syn::Local { pat: syn::Pat::Ident(name), init: Some(init), .. }),
            Stmt::Expr(Expr::Path(result), None),
        ] if result.path.is_ident(&name.ident)
            && name.by_ref.is_none()
            && matches!(*init.expr, Expr::MethodCall(_)) =>
        {
            Expr::clone(&init.expr)
        }
        _ => Expr::Block(syn::ExprBlock { attrs: Vec::new(), label: None, block }),
    }
}

/// Spells out the invisible groups around fragments, which rustc would ignore.
fn parenthesised(tokens: TokenStream) -> TokenStream {
    let (mut tokens, mut spelt) = (tokens.into_iter().peekable(), TokenStream::new());
    while let Some(token) = tokens.next() {
        let TokenTree::Group(group) = token else {
            spelt.extend([token]);
            continue;
        };
        let inner = parenthesised(group.stream());
        let is_called =
            matches!(tokens.peek(), Some(TokenTree::Group(next)) if next.delimiter() == Delimiter::Parenthesis);
        // Where a statement begins, a block would end it.
        let is_continued = is_called || matches!(tokens.peek(), Some(TokenTree::Punct(_)));
        let is_one_term = |expr: Expr| match expr {
            Expr::Field(_) => !is_called,
            Expr::Block(_) => !is_continued,
            Expr::Lit(literal) => !literal.to_token_stream().to_string().starts_with('-'),
            Expr::Array(_) | Expr::Call(_) | Expr::Index(_) | Expr::Macro(_) | Expr::MethodCall(_) => true,
            _ => matches!(expr, Expr::Paren(_) | Expr::Path(_) | Expr::Tuple(_)),
        };
        match group.delimiter() {
            Delimiter::None if syn::parse2(inner.clone()).map_or(true, is_one_term) => spelt.extend(inner),
            Delimiter::None => spelt.extend(quote_spanned!(group.span()=> (#inner))),
            _ => spelt.extend([regrouped(&group, inner)]),
        }
    }
    spelt
}
