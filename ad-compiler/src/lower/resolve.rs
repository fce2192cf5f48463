//! Copying the user's code as written: finding the variables that it mentions, and renaming them.
//!
//! Every variable in generated code is hidden from the user's tokens by hygiene. So a mention that
//! is missed here fails to compile, and can never read a differentiated value as if it were passive.

use proc_macro2::{Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::visit::Visit;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Ident, Lifetime, Macro, Pat, Token};

use super::infer::is_cheap_method;
use super::macros::{captured_names, format_position, macro_name};
use super::scope::{BindingId, Closure, Name, Scope};
use super::{Lowerer, Value};
use crate::declarations::is_store;
use crate::ir::{Effect, code};
use crate::ty::Ty;

/// What an expression involves.
pub(super) struct Survey {
    /// The expression, with its variables renamed.
    pub(super) tokens: TokenStream,
    pub(super) mentions: Vec<BindingId>,
    /// Whether it uses the value of a differentiated variable, or must be lowered as if it did.
    pub(super) active: bool,
    /// Whether a `break`, `continue`, `return` or `?` can leave it.
    pub(super) jumps: bool,
    pub(super) effect: Effect,
    /// Whether running it twice, or not at all, could be noticed.
    pub(super) has_effects: bool,
    /// Whether it may put a value somewhere that outlasts it.
    pub(super) may_store: bool,
    pub(super) has_unknown_macros: bool,
}

struct Resolver<'r, 'a, 'f> {
    lowerer: &'r Lowerer<'a, 'f>,
    scope: &'r Scope,
    /// Whether variables are made read-only, so that rustc refuses to change one or to store in one.
    read_only: bool,
    /// Whether the next expression is called or borrowed, and so not copied.
    is_borrowed: bool,
    /// Names that the expression binds itself.
    shadowed: Vec<Name>,
    /// The loops and labelled blocks around this point, and `None` for a closure.
    targets: Vec<Option<Option<Lifetime>>>,
    survey: Survey,
}

impl<'a> Lowerer<'a, '_> {
    fn resolve(&self, scope: &Scope, read_only: bool, visit: impl FnOnce(&mut Resolver) -> TokenStream) -> Survey {
        let survey = Survey {
            tokens: TokenStream::new(),
            mentions: Vec::new(),
            active: false,
            jumps: false,
            effect: if self.has_inner_items { Effect::Reads } else { Effect::Pure },
            has_effects: false,
            may_store: false,
            has_unknown_macros: false,
        };
        let mut resolver = Resolver {
            lowerer: self,
            scope,
            read_only,
            is_borrowed: false,
            shadowed: Vec::new(),
            targets: Vec::new(),
            survey,
        };
        resolver.survey.tokens = visit(&mut resolver);
        resolver.survey
    }

    /// The mentions only. It skips the printing, which costs the most.
    pub(super) fn glance(&self, expr: &Expr) -> Survey {
        self.resolve(&self.scope, false, |resolver| {
            resolver.visit_expr_mut(&mut expr.clone());
            TokenStream::new()
        })
    }

    pub(super) fn survey(&self, expr: &Expr, read_only: bool) -> Survey {
        let mut survey = self.resolve(&self.scope, read_only, |resolver| resolver.rewrite(expr.clone()));
        if let (Expr::Path(constant), [], false) = (expr, &survey.mentions[..], self.has_inner_items)
            && let Some(value) = self.types.integer(expr)
        {
            let value = proc_macro2::Literal::i64_unsuffixed(value);
            survey.tokens = code!(super::span_of(expr)=> __ad::hint::likely::<{ #value }, _>(#constant));
        }
        survey
    }

    pub(super) fn survey_tokens(&self, tokens: TokenStream) -> Survey {
        self.resolve(&self.scope, false, |resolver| resolver.rewrite_tokens(tokens))
    }

    /// With `in_place`, a `move` closure changes the copies that it was given, and not new ones.
    pub(super) fn survey_closure(&self, closure: &Closure, read_only: bool, in_place: bool) -> Survey {
        let mut syntax = closure.syntax.clone();
        syntax.capture = syntax.capture.filter(|_| !in_place);
        self.resolve(&self.scope_of(closure), read_only, |resolver| resolver.rewrite(Expr::Closure(syntax)))
    }

    pub(super) fn closure_tokens(&self, closure: &Closure) -> TokenStream {
        self.survey_closure(closure, false, false).tokens
    }

    /// Code that may look at differentiated values, but neither change them, keep them nor jump.
    pub(super) fn read_only(&mut self, expr: &Expr) -> TokenStream {
        let is_active = self.glance(expr).active;
        self.looking(expr, is_active, self.survey(expr, is_active))
    }

    /// The same for a closure that is given differentiated values.
    pub(super) fn read_only_closure(&mut self, closure: &Closure) -> TokenStream {
        self.looking(closure.syntax, true, self.survey_closure(closure, true, false))
    }

    fn looking(&mut self, at: &dyn ToTokens, is_active: bool, survey: Survey) -> TokenStream {
        if survey.jumps || is_active && survey.may_store {
            let what = "code here may look at differentiated values, but cannot change a variable or jump";
            self.report(at, what, "do that in a statement of its own; give a function that may keep its argument `rayon_ad::detach(..)` of it, from a `let`");
        }
        survey.tokens
    }
}

/// The names that a pattern may bind.
fn bound_names(pattern: &Pat) -> Vec<Name> {
    struct Names(Vec<Name>);

    impl<'ast> Visit<'ast> for Names {
        fn visit_pat_ident(&mut self, pattern: &'ast syn::PatIdent) {
            self.0.push(Name::of(&pattern.ident));
            syn::visit::visit_pat_ident(self, pattern);
        }

        fn visit_expr(&mut self, _guard: &'ast Expr) {}
    }

    let mut names = Names(Vec::new());
    names.visit_pat(pattern);
    names.0
}

impl Resolver<'_, '_, '_> {
    fn rewrite(&mut self, mut expr: Expr) -> TokenStream {
        self.visit_expr_mut(&mut expr);
        expr.into_token_stream()
    }

    fn raise(&mut self, effect: Effect) {
        self.survey.effect = self.survey.effect.max(effect);
    }

    fn find(&self, name: &Name) -> Option<BindingId> {
        self.scope.get(name).filter(|_| !self.shadowed.contains(name))
    }

    fn note(&mut self, id: BindingId) {
        if !self.survey.mentions.contains(&id) {
            self.survey.mentions.push(id);
        }
        self.survey.active |= self.lowerer.is_active(id);
    }

    /// What to write for a mention of `name`, if it is one of the function's variables.
    fn mention(&mut self, name: &Name, span: Span, read_only: bool) -> Option<TokenStream> {
        let id = self.find(name)?;
        self.note(id);
        let lowerer = self.lowerer;
        let tokens = match &lowerer.bindings[id.0].value {
            Value::Operand(operand) => {
                let info = &lowerer.program.vars[operand.primal];
                self.raise(if !info.mutable && info.ty.is_steady() { Effect::Pure } else { Effect::Reads });
                operand.primal.placeholder(span).into_token_stream()
            }
            Value::Place(place) => {
                self.raise(Effect::Reads);
                place.operand_tokens()
            }
            Value::Path(path) => return Some(path.to_token_stream()),
            Value::Closure(closure) if !lowerer.captures_active(closure) || self.read_only => {
                let Survey { tokens, has_effects, may_store, .. } =
                    lowerer.survey_closure(closure, self.read_only, self.is_borrowed);
                self.survey.has_effects |= has_effects;
                self.survey.may_store |= may_store;
                return Some(quote_spanned!(span=> (#tokens)));
            }
            _ => quote_spanned!(span=> ::core::compile_error!(
                "a differentiated closure or iterator cannot be used here\nevaluate it into a variable first"
            )),
        };
        Some(if read_only { quote_spanned!(span=> (*&#tokens)) } else { tokens })
    }

    /// Whether a place belongs to one of the function's variables or to a static, and which variable.
    fn outer_root(&self, place: &Expr) -> Option<Option<BindingId>> {
        match super::expr::bare(place) {
            Expr::Field(field) => self.outer_root(&field.base),
            Expr::Index(index) => self.outer_root(&index.expr),
            Expr::Unary(unary) => self.outer_root(&unary.expr),
            Expr::MethodCall(call) => self.outer_root(&call.receiver),
            Expr::Path(path) => {
                let name = path.path.get_ident().map(Name::of);
                (!name.as_ref().is_some_and(|name| self.shadowed.contains(name)))
                    .then(|| name.and_then(|name| self.find(&name)))
            }
            _ => None,
        }
    }

    fn is_field_of_variable(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Field(field) => self.is_field_of_variable(&field.base),
            Expr::Path(_) => matches!(self.outer_root(expr), Some(Some(_))),
            _ => false,
        }
    }

    fn note_effects(&mut self, expr: &Expr) {
        if let Expr::Call(call) = expr
            && let Some(Some(id)) = self.outer_root(&call.func)
        {
            // A closure that is called where it is written would lose the types of its parameters.
            self.survey.active |= matches!(self.lowerer.bindings[id.0].value, Value::Closure(_));
        }
        if let Expr::MethodCall(call) = expr {
            // rayon's own reductions round differently from run to run, even over passive data.
            let name = call.method.to_string();
            let reduces = ["sum", "product", "reduce", "reduce_with", "fold", "fold_with"]
                .contains(&name.trim_start_matches("try_"));
            // Its searches vary too.
            let reduces = reduces || name.contains("_any") || name == "while_some";
            let is_exact = super::infer::turbofish(call).is_some_and(|ty| Ty::of(ty) == Ty::Int);
            self.survey.active |= reduces && !is_exact && self.lowerer.is_parallel(&call.receiver);
        }
        let calls_variable = matches!(expr, Expr::Call(call) if self.outer_root(&call.func) != Some(None));
        self.survey.active |= !calls_variable && self.lowerer.may_have_effects(expr);
        let is_outer = |place| self.outer_root(place).is_some();
        let (has_effects, may_store) = match expr {
            Expr::Assign(assign) => (is_outer(&assign.left), is_outer(&assign.left)),
            Expr::Binary(binary) if super::arithmetic::compound(&binary.op).is_some() => {
                (is_outer(&binary.left), is_outer(&binary.left))
            }
            Expr::Reference(reference) => (false, reference.mutability.is_some() && is_outer(&reference.expr)),
            Expr::Call(call) => {
                let is_variant = self.lowerer.is_constructor(&call.func);
                let lends = |argument| matches!(self.outer_root(argument), Some(Some(id)) if matches!(argument, Expr::Path(_)) && self.lowerer.binding_ty(id).is_mutable_ref());
                let callee = if let Expr::Path(path) = &*call.func {
                    self.lowerer.types.function(&path.path).filter(|_| self.read_only)
                } else {
                    None
                };
                (!is_variant, call.args.iter().any(lends) || callee.is_some_and(|callee| callee.may_keep_arguments()))
            }
            Expr::MethodCall(call) => {
                let (types, name) = (&self.lowerer.types, call.method.to_string());
                let may_keep = self.read_only && !call.args.is_empty() && types.any_method_may_keep(&name);
                let changes_receiver = || {
                    let Some(Some(id)) = self.outer_root(&call.receiver) else { return false };
                    types
                        .method(&self.lowerer.binding_ty(id), &name, |_| true)
                        .is_some_and(|own| own.changes_receiver())
                };
                (
                    !super::method::only_looks(call) || changes_receiver(),
                    may_keep || is_store(&name) && is_outer(&call.receiver),
                )
            }
            Expr::Macro(_) => (true, false),
            _ => (false, false),
        };
        self.survey.has_effects |= has_effects;
        self.survey.may_store |= may_store;
    }

    fn scoped(&mut self, visit: impl FnOnce(&mut Self)) {
        let (names, targets) = (self.shadowed.len(), self.targets.len());
        visit(self);
        self.shadowed.truncate(names);
        self.targets.truncate(targets);
    }

    fn enter(&mut self, label: Option<&syn::Label>) {
        self.raise(Effect::Writes);
        self.targets.push(Some(label.map(|label| label.name.clone())));
    }

    fn jump(&mut self, label: Option<&Lifetime>) {
        let caught = |target: &Option<Option<Lifetime>>| {
            target
                .as_ref()
                .is_none_or(|own| label.is_none_or(|label| own.as_ref().is_some_and(|own| own.ident == label.ident)))
        };
        self.survey.jumps |= !self.targets.iter().any(caught);
    }

    fn leave_function(&mut self) {
        self.survey.jumps |= !self.targets.iter().any(Option::is_none);
    }

    /// Renames variables in tokens whose syntax is unknown.
    fn rewrite_tokens(&mut self, tokens: TokenStream) -> TokenStream {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let punct = |at: usize| {
            tokens
                .get(at)
                .and_then(|token| if let TokenTree::Punct(punct) = token { Some(punct.as_char()) } else { None })
        };
        let mut rewritten = TokenStream::new();
        for (at, token) in tokens.iter().enumerate() {
            let (before, earlier, after) = (punct(at.wrapping_sub(1)), punct(at.wrapping_sub(2)), punct(at + 1));
            match token {
                TokenTree::Group(group) => {
                    let mut copy = Group::new(group.delimiter(), self.rewrite_tokens(group.stream()));
                    copy.set_span(group.span());
                    copy.to_tokens(&mut rewritten);
                }
                TokenTree::Ident(ident) => {
                    let is_member =
                        before == Some('.') && earlier != Some('.') || before == Some(':') && earlier == Some(':');
                    let is_macro = after == Some('!') && punct(at + 2) != Some('=');
                    if is_macro {
                        self.note_macro(ident);
                    }
                    let is_variable =
                        !is_member && !is_macro && after != Some(':') && !matches!(before, Some('$' | '\''));
                    let renamed = is_variable.then(|| self.mention(&Name::of(ident), ident.span(), false)).flatten();
                    rewritten.extend(renamed.unwrap_or_else(|| ident.to_token_stream()));
                }
                other => other.to_tokens(&mut rewritten),
            }
        }
        rewritten
    }

    fn note_macro(&mut self, name: &Ident) {
        if let Some(id) = self.find(&Name::of_macro(name)) {
            self.note(id);
        }
    }

    /// Turns the variables that a format string captures into named arguments, leaving its text alone.
    fn name_captures(&mut self, format: &TokenStream, given: &[String]) -> TokenStream {
        let Ok(literal) = syn::parse2::<syn::LitStr>(format.clone()) else { return TokenStream::new() };
        let mut named = TokenStream::new();
        for text in captured_names(&literal.value()).into_iter().filter(|text| !given.contains(text)) {
            let name = Name::spelt(text, literal.span());
            if let Some(value) = self.mention(&name, literal.span(), false) {
                let name = Ident::new(name.text(), literal.span());
                named.extend(quote!(, #name = #value));
            }
        }
        named
    }
}

impl VisitMut for Resolver<'_, '_, '_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        self.note_effects(expr);
        if !matches!(expr, Expr::Path(_)) {
            self.is_borrowed = matches!(expr, Expr::Call(_) | Expr::Reference(_));
        }
        match expr {
            Expr::Path(path) => {
                let ident = path.path.get_ident().filter(|_| path.qself.is_none());
                if let Some(tokens) =
                    ident.and_then(|ident| self.mention(&Name::of(ident), ident.span(), self.read_only))
                {
                    *expr = Expr::Verbatim(tokens);
                }
                self.is_borrowed = false;
                return;
            }
            // A closure around it must capture no more than the field.
            Expr::Field(_) if self.read_only && self.is_field_of_variable(expr) => {
                self.read_only = false;
                visit_mut::visit_expr_mut(self, expr);
                self.read_only = true;
                return *expr = Expr::Verbatim(quote_spanned!(super::span_of(expr)=> (*&#expr)));
            }
            Expr::Group(group) => {
                self.visit_expr_mut(&mut group.expr);
                // rustc may ignore an invisible group that a procedural macro hands back.
                if !matches!(*group.expr, Expr::Lit(_) | Expr::Path(_) | Expr::Verbatim(_)) {
                    let inner = &group.expr;
                    *expr = Expr::Verbatim(quote_spanned!(group.group_token.span=> (#inner)));
                }
                return;
            }
            Expr::MethodCall(call) => {
                let name = if let Expr::Path(path) = &*call.receiver { path.path.get_ident() } else { None };
                let receiver = name.and_then(|name| self.find(&Name::of(name))).map(|id| self.lowerer.binding_ty(id));
                if (call.method == "len" || call.method == "is_empty")
                    && receiver.as_ref().is_some_and(|ty| ty.element().is_some())
                {
                    // A length is passive, whatever the elements are.
                    let active = self.survey.active;
                    self.visit_expr_mut(&mut call.receiver);
                    self.survey.active = active;
                    return;
                }
                let cheap = receiver.is_some_and(|ty| is_cheap_method(&ty, &call.method));
                self.raise(if cheap { Effect::Pure } else { Effect::Writes });
            }
            Expr::Closure(closure) => {
                self.raise(Effect::Writes);
                return self.scoped(|this| {
                    this.shadowed.extend(closure.inputs.iter().flat_map(bound_names));
                    this.targets.push(None);
                    this.visit_expr_mut(&mut closure.body);
                });
            }
            Expr::ForLoop(each) => {
                self.visit_expr_mut(&mut each.expr);
                return self.scoped(|this| {
                    this.enter(each.label.as_ref());
                    this.shadowed.extend(bound_names(&each.pat));
                    this.visit_block_mut(&mut each.body);
                });
            }
            Expr::While(syn::ExprWhile { label, .. })
            | Expr::Loop(syn::ExprLoop { label, .. })
            | Expr::Block(syn::ExprBlock { label: label @ Some(_), .. }) => {
                let label = label.clone();
                return self.scoped(|this| {
                    this.enter(label.as_ref());
                    visit_mut::visit_expr_mut(this, expr);
                });
            }
            Expr::If(branch) => {
                self.scoped(|this| {
                    this.visit_expr_mut(&mut branch.cond);
                    this.visit_block_mut(&mut branch.then_branch);
                });
                return branch.else_branch.iter_mut().for_each(|(_, otherwise)| self.visit_expr_mut(otherwise));
            }
            Expr::Let(test) => {
                self.visit_expr_mut(&mut test.expr);
                return self.shadowed.extend(bound_names(&test.pat));
            }
            Expr::Break(jump) => self.jump(jump.label.as_ref()),
            Expr::Continue(jump) => self.jump(jump.label.as_ref()),
            Expr::Return(_) | Expr::Try(_) => self.leave_function(),
            Expr::Binary(binary) if super::arithmetic::compound(&binary.op).is_none() => {}
            Expr::Reference(reference) if reference.mutability.is_none() => {}
            Expr::Lit(_)
            | Expr::Paren(_)
            | Expr::Unary(_)
            | Expr::Cast(_)
            | Expr::Index(_)
            | Expr::Field(_)
            | Expr::Tuple(_) => {}
            _ => self.raise(Effect::Writes),
        }
        visit_mut::visit_expr_mut(self, expr);
    }

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        self.scoped(|this| visit_mut::visit_block_mut(this, block));
    }

    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        self.raise(Effect::Writes);
        local.init.iter_mut().for_each(|init| self.visit_local_init_mut(init));
        self.shadowed.extend(bound_names(&local.pat));
    }

    fn visit_arm_mut(&mut self, arm: &mut syn::Arm) {
        self.scoped(|this| {
            this.shadowed.extend(bound_names(&arm.pat));
            visit_mut::visit_arm_mut(this, arm);
        });
    }

    fn visit_field_value_mut(&mut self, field: &mut syn::FieldValue) {
        field.colon_token.get_or_insert_default();
        self.visit_expr_mut(&mut field.expr);
    }

    fn visit_item_mut(&mut self, item: &mut syn::Item) {
        if let syn::Item::Macro(definition) = item {
            definition.mac.tokens = self.rewrite_tokens(std::mem::take(&mut definition.mac.tokens));
        }
    }

    fn visit_attribute_mut(&mut self, _: &mut syn::Attribute) {}

    fn visit_type_mut(&mut self, _: &mut syn::Type) {}

    fn visit_macro_mut(&mut self, invocation: &mut Macro) {
        self.raise(Effect::Writes);
        self.survey.has_effects = true;
        let name = macro_name(invocation);
        let format = format_position(&name);
        if super::macros::returns_errors(&name) {
            self.leave_function();
        }
        self.survey.active |= super::intrinsics::is_intrinsic(&name);
        self.survey.has_unknown_macros |= format.is_none() && name != "vec" && !super::library::is_macro(&name);
        invocation.path.get_ident().cloned().inspect(|ident| self.note_macro(ident));
        let tokens = std::mem::take(&mut invocation.tokens);
        if let Ok(mut repeat) = syn::parse2::<syn::ExprRepeat>(quote!([#tokens])) {
            self.visit_expr_repeat_mut(&mut repeat);
            let (element, len) = (&repeat.expr, &repeat.len);
            invocation.tokens = quote!(#element; #len);
            return;
        }
        let parsed = Punctuated::<Expr, Token![,]>::parse_terminated.parse2(tokens.clone());
        // The second argument of `matches!` is a pattern, even where it reads as an expression.
        let Some(mut arguments) = parsed.ok().filter(|_| name != "matches") else {
            let literals = tokens.clone().into_iter().filter(|token| matches!(token, TokenTree::Literal(_)));
            let named: Vec<_> = literals.map(|literal| self.name_captures(&literal.into(), &[])).collect();
            invocation.tokens = self.rewrite_tokens(tokens);
            return invocation.tokens.extend(named);
        };
        let is_text = |argument: &Expr| {
            matches!(super::expr::bare(argument), Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(_), .. }))
        };
        let format = arguments.iter().enumerate().skip(format.unwrap_or(0)).find(|(_, argument)| is_text(argument));
        let format = format.filter(|_| name != "vec").map(|(position, text)| (position, text.to_token_stream()));
        let mut given = Vec::new();
        for (position, argument) in arguments.iter_mut().enumerate() {
            match argument {
                Expr::Assign(named) if format.as_ref().is_some_and(|(at, _)| *at < position) => {
                    given.push(named.left.to_token_stream().to_string());
                    self.visit_expr_mut(&mut named.right);
                }
                // `write!` changes its destination, but only with text.
                destination if position == 0 && name.starts_with("write") => {
                    let (may_store, read_only) = (self.survey.may_store, std::mem::take(&mut self.read_only));
                    self.visit_expr_mut(destination);
                    (self.survey.may_store, self.read_only) = (may_store, read_only);
                }
                argument => self.visit_expr_mut(argument),
            }
        }
        let named = format.map(|(_, text)| self.name_captures(&text, &given)).unwrap_or_default();
        if !named.is_empty() {
            arguments.pop_punct();
        }
        invocation.tokens = quote!(#arguments #named);
    }
}
