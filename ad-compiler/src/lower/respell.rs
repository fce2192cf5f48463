//! Other ways to write what the front end knows, which are rewritten before it starts.

use std::collections::HashSet;

use proc_macro2::Span;
use quote::{ToTokens, format_ident, quote};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Ident, ItemFn, Pat, Stmt, Token};

use super::expr::bare;
use super::macros::{has_conditions, macro_name};
use crate::declarations::Types;
use crate::generics::text;
use crate::ir::{code, generated};

/// The methods that are respelt, unless the crate has one of the same name.
const RESPELT: [&str; 7] =
    ["collect_vec", "get_unchecked", "get_unchecked_mut", "tuple_combinations", "tuple_windows", "uget", "uget_mut"];

struct Respeller<'t> {
    types: &'t Types,
    /// The names that the function binds or imports itself.
    own: HashSet<String>,
    /// Whether it has made an unchecked access a checked one, in the `unsafe` block that it is in.
    has_checked: bool,
    /// How many temporaries it has named.
    kept: usize,
}

pub(crate) fn respell(types: &Types, function: &mut ItemFn) {
    struct Own(HashSet<String>);
    impl syn::visit::Visit<'_> for Own {
        fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
            self.0.insert(pattern.ident.to_string());
            syn::visit::visit_pat_ident(self, pattern);
        }

        fn visit_signature(&mut self, signature: &syn::Signature) {
            self.0.insert(signature.ident.to_string());
            syn::visit::visit_signature(self, signature);
        }

        fn visit_use_tree(&mut self, tree: &syn::UseTree) {
            self.0.extend(
                tree.to_token_stream().to_string().split(|c: char| !c.is_alphanumeric() && c != '_').map(str::to_owned),
            );
        }
    }
    let mut own = Own(HashSet::new());
    syn::visit::Visit::visit_item_fn(&mut own, function);
    Respeller { types, own: own.0, has_checked: false, kept: 0 }.visit_block_mut(&mut function.block);
}

/// Whether it makes a value that rustc cannot promote to a constant.
fn is_computed(expr: &Expr) -> bool {
    match expr {
        Expr::Call(call) => {
            super::call::owner_and_name(&call.func).is_some_and(|(_, name)| name.starts_with(char::is_lowercase))
        }
        _ => matches!(expr, Expr::MethodCall(_) | Expr::Macro(_)),
    }
}

/// `itertools::izip!` of these.
fn zipped<'e>(parts: impl IntoIterator<Item = &'e Expr>, span: Span) -> Option<Expr> {
    let parts: Vec<_> = parts.into_iter().collect();
    let names: Vec<_> =
        (0..parts.len()).map(|position| format_ident!("part_{position}", span = generated(span))).collect();
    let ([first, rest @ ..], [first_name, other_names @ ..]) = (&parts[..], &names[..]) else { return None };
    let pattern = other_names.iter().fold(quote!(#first_name), |earlier, name| quote!((#earlier, #name)));
    let flattened = (rest.len() > 1).then(|| code!(span=> .map(|#pattern| (#(#names),*))));
    syn::parse2(code!(span=> (#first).into_iter() #(.zip(#rest))* #flattened)).ok()
}

impl Respeller<'_> {
    /// The whole path of the function of another crate that is called.
    fn foreign(&self, function: &Expr) -> Option<Vec<String>> {
        let Expr::Path(syn::ExprPath { qself: None, path, .. }) = function else { return None };
        self.types.foreign(path).filter(|_| !self.own.contains(&path.segments[0].ident.to_string()))
    }

    /// A branch of a `let` that borrows a temporary makes it last as the variable does. This gives each such
    /// temporary a variable of its own among the statements `before`.
    fn keep_temporaries(&mut self, expr: &mut Expr, before: &mut Vec<Stmt>) {
        let mut of_block = |this: &mut Self, block: &mut syn::Block| {
            if let Some(Stmt::Expr(tail, None)) = block.stmts.last_mut() {
                this.keep_temporaries(tail, before);
            }
        };
        match expr {
            Expr::Block(block) => of_block(self, &mut block.block),
            Expr::If(branch) => {
                of_block(self, &mut branch.then_branch);
                branch.else_branch.iter_mut().for_each(|(_, otherwise)| self.keep_temporaries(otherwise, before));
            }
            Expr::Match(choice) => {
                for arm in &mut choice.arms {
                    self.keep_temporaries(&mut arm.body, before);
                }
            }
            Expr::Reference(syn::ExprReference { mutability, expr: temporary, .. }) if is_computed(temporary) => {
                let name = format_ident!("kept_{}", self.kept, span = generated(temporary.span()));
                self.kept += 1;
                before.push(syn::parse_quote!(let #mutability #name;));
                *expr = syn::parse_quote!({ #name = #temporary; &#mutability #name });
            }
            _ => {}
        }
    }

    /// Gives any `tuple_windows` or `tuple_combinations` in `items` the length that `pattern` shows its tuples to have.
    fn spell_tuples(&self, items: &mut Expr, pattern: &Pat) {
        match (pattern, items) {
            (Pat::Type(syn::PatType { pat, .. }) | Pat::Reference(syn::PatReference { pat, .. }), items) => {
                self.spell_tuples(items, pat)
            }
            (Pat::Tuple(syn::PatTuple { elems, .. }), Expr::MethodCall(call)) => match call.method.to_string().as_str()
            {
                name @ ("tuple_combinations" | "tuple_windows")
                    if !elems.iter().any(|part| matches!(part, Pat::Rest(_)))
                        && !self.types.declares_anywhere(None, name) =>
                {
                    let parts = elems.iter().map(|_| quote!(_));
                    call.turbofish.get_or_insert(syn::parse_quote!(::<(#(#parts,)*)>));
                }
                "enumerate" if elems.len() == 2 => self.spell_tuples(&mut call.receiver, &elems[1]),
                "zip" if elems.len() == 2 => self.spell_tuples(&mut call.receiver, &elems[0]),
                "filter" | "skip" | "step_by" | "take" => self.spell_tuples(&mut call.receiver, pattern),
                _ => {}
            },
            _ => {}
        }
    }

    fn respelt(&mut self, expr: &mut Expr) -> Option<Expr> {
        match expr {
            Expr::Macro(invocation) if macro_name(&invocation.mac) == "izip" && !has_conditions(&invocation.mac) => {
                let mut parts = invocation.mac.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated).ok()?;
                parts.iter_mut().for_each(|part| self.visit_expr_mut(part));
                zipped(&parts, invocation.mac.path.span())
            }
            Expr::Call(call) => {
                let (whole, span) = (self.foreign(&call.func)?, call.func.span());
                match (Vec::from_iter(whole.iter().map(String::as_str)).as_slice(), &mut *call.func) {
                    (["itertools", "multizip"], _) if let Expr::Tuple(parts) = bare(call.args.first()?) => {
                        zipped(&parts.elems, span).filter(|_| parts.elems.len() > 1)
                    }
                    // These are known by their whole paths.
                    (
                        &[owner @ ("std" | "core" | "rayon"), module @ ("array" | "hint" | "iter" | "ptr"), name],
                        Expr::Path(written),
                    ) => {
                        let arguments = &written.path.segments.last()?.arguments;
                        let [owner, module, name] = [owner, module, name].map(|word| Ident::new(word, span));
                        written.path = syn::parse_quote_spanned!(span=> ::#owner::#module::#name #arguments);
                        None
                    }
                    _ => None,
                }
            }
            Expr::MethodCall(call) if !RESPELT.iter().any(|name| call.method == name) => None,
            Expr::MethodCall(call) if self.types.declares_anywhere(None, &call.method.to_string()) => None,
            Expr::MethodCall(call) => {
                let (receiver, span) = (&call.receiver, call.method.span());
                let borrow = match (call.method.to_string().as_str(), call.args.len()) {
                    ("collect_vec", 0) => return syn::parse2(code!(span=> #receiver.collect::<Vec<_>>())).ok(),
                    // This shows it to be an iterator.
                    ("tuple_combinations" | "tuple_windows", 0) => {
                        return syn::parse2(code!(span=> #call.into_iter())).ok();
                    }
                    ("get_unchecked" | "uget", 1) => code!(span=> &),
                    ("get_unchecked_mut" | "uget_mut", 1) => code!(span=> &mut),
                    _ => return None,
                };
                let key = &call.args[0];
                self.has_checked = true;
                syn::parse2(code!(span=> (#borrow #receiver[#key]))).ok()
            }
            // `*&x[i]`, which the last case leaves, is an element to the passes only as `x[i]`.
            Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), expr, .. }) => match bare(expr) {
                Expr::Reference(borrow) if matches!(*borrow.expr, Expr::Index(_)) => Some(Expr::clone(&borrow.expr)),
                _ => None,
            },
            _ => None,
        }
    }
}

impl VisitMut for Respeller<'_> {
    fn visit_item_mut(&mut self, _: &mut syn::Item) {}

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        visit_mut::visit_block_mut(self, block);
        for mut stmt in std::mem::take(&mut block.stmts) {
            if let Stmt::Local(syn::Local { init: Some(init), .. }) = &mut stmt
                && matches!(*init.expr, Expr::If(_) | Expr::Match(_) | Expr::Block(_))
            {
                self.keep_temporaries(&mut init.expr, &mut block.stmts);
            }
            block.stmts.push(stmt);
        }
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if let Expr::Unsafe(block) = expr {
            let outer = std::mem::take(&mut self.has_checked);
            self.visit_block_mut(&mut block.block);
            if std::mem::replace(&mut self.has_checked, outer) {
                let (keyword, inner) = (block.unsafe_token, &block.block);
                let keyword = may_be_unsafe(inner).then_some(keyword);
                *expr = syn::parse_quote!(#keyword { #inner });
            }
            return;
        }
        match expr {
            Expr::ForLoop(each) => self.spell_tuples(&mut each.expr, &each.pat),
            Expr::MethodCall(syn::ExprMethodCall { receiver, args, .. })
                if let Some(Expr::Closure(closure)) = args.last()
                    && let Some(item) = closure.inputs.last() =>
            {
                self.spell_tuples(receiver, item)
            }
            _ => {}
        }
        visit_mut::visit_expr_mut(self, expr);
        if let Some(respelt) = self.respelt(expr) {
            *expr = respelt;
        }
    }
}

/// Whether a block has anything left that could need `unsafe`.
fn may_be_unsafe(block: &syn::Block) -> bool {
    struct Finder(bool);
    impl syn::visit::Visit<'_> for Finder {
        fn visit_expr(&mut self, expr: &Expr) {
            self.0 |= match expr {
                Expr::MethodCall(call) => !super::method::only_looks(call),
                Expr::Unary(unary) => matches!(unary.op, syn::UnOp::Deref(_)),
                Expr::Path(path) => !text(path).contains(char::is_lowercase),
                _ => matches!(expr, Expr::Call(_) | Expr::Macro(_)),
            };
            syn::visit::visit_expr(self, expr);
        }
    }
    let mut finder = Finder(false);
    syn::visit::Visit::visit_block(&mut finder, block);
    finder.0
}

/// The statements of an `unsafe` block whose indexing has been made checked, which a second pair of braces
/// shows. They are differentiated without the keyword, so rustc refuses whatever else needed it.
pub(super) fn checked_block(block: &syn::ExprUnsafe) -> Option<&syn::ExprBlock> {
    if let [syn::Stmt::Expr(Expr::Block(inner), None)] = &block.block.stmts[..] { Some(inner) } else { None }
}
