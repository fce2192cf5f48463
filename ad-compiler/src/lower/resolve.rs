//! Copying the user's code as written: finding the variables that it mentions, and renaming them.
//!
//! Every variable in generated code is hidden from the user's tokens by hygiene. So a mention that
//! is missed here fails to compile, and can never read a differentiated value as if it were passive.

mod effects;
mod macros;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote_spanned};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Lifetime, Macro, Pat};

use super::infer::is_cheap_method;
use super::scope::{BindingId, Closure, Name, Scope};
use super::{Lowerer, Value};
use crate::ir::{Effect, code};
use crate::quoting::bindings;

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
    let pattern = if let Pat::Guard(guarded) = pattern { &guarded.pat } else { pattern };
    bindings(|finder| finder.visit_pat(pattern)).into_iter().map(|name| Name::of(&name.ident)).collect()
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
        self.rewrite_invocation(invocation);
    }
}
