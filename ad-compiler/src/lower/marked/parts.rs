//! A marked loop takes no more of a variable than it must. If it only names fields, it takes those,
//! so that the rest need not be copied and may be borrowed meanwhile. Of a view, it takes the elements.

use proc_macro2::TokenTree;
use quote::{ToTokens, format_ident};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Ident};

use crate::declarations::library::{Dense, Form, Library};
use crate::generics::text;
use crate::lower::expr::bare;
use crate::lower::scope::{BindingId, Name};
use crate::lower::{Lowerer, Node, Value};
use crate::ty::Ty;

/// What stands between a variable's name and its field's in the name of a part.
const SEPARATOR: &str = "__part_";

/// The variable, or the field, as the user knows it.
pub(super) fn written_name(name: &str) -> String {
    name.trim_end_matches(SEPARATOR).replace(SEPARATOR, ".")
}

pub(super) fn field_in(name: &str) -> Option<&str> {
    name.split_once(SEPARATOR).map(|(_, field)| field).filter(|field| !field.is_empty())
}

/// The first identifier in `syntax` that is spelt as `name`.
pub(super) fn first_mention(syntax: &dyn ToTokens, name: &Name) -> Option<Ident> {
    syntax.to_token_stream().into_iter().find_map(|token| match token {
        TokenTree::Ident(ident) => (Name::of(&ident) == *name).then_some(ident),
        TokenTree::Group(group) => first_mention(&group.stream(), name),
        _ => None,
    })
}

/// Replaces the uses of one variable by names for its parts.
struct Splitter<'s> {
    name: &'s Name,
    is_view: bool,
    /// Each name, and what it stands for.
    parts: Vec<(Ident, Expr)>,
    /// Whether a pattern binds another variable of this name.
    is_hidden: bool,
}

impl Splitter<'_> {
    fn named<'e>(&self, expr: &'e Expr) -> Option<&'e Ident> {
        let Expr::Path(path) = bare(expr) else { return None };
        path.path.get_ident().filter(|ident| Name::of(ident) == *self.name)
    }

    fn view(&mut self, whole: &Ident) -> Expr {
        let owned = self.part(whole, "", syn::parse_quote_spanned!(whole.span()=> #whole.to_owned()));
        syn::parse_quote_spanned!(owned.span()=> #owned.view())
    }

    fn part(&mut self, whole: &Ident, field: &str, value: Expr) -> Ident {
        let part = format_ident!("{}{SEPARATOR}{field}", self.name.text(), span = whole.span());
        if self.parts.iter().all(|(known, _)| *known != part) {
            self.parts.push((part.clone(), value));
        }
        part
    }
}

impl VisitMut for Splitter<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match &*expr {
            Expr::Field(field)
                if !self.is_view
                    && let Some(whole) = self.named(&field.base) =>
            {
                let part = self.part(whole, &text(&field.member).replace("r#", ""), expr.clone());
                *expr = syn::parse_quote!(#part);
            }
            Expr::Path(_)
                if self.is_view
                    && let Some(whole) = self.named(expr) =>
            {
                *expr = self.view(whole)
            }
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }

    /// A view is made anew at the start of a block, under its own name, which anything there may hide.
    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        match first_mention(block, self.name) {
            Some(whole) if self.is_view => {
                let view = self.view(&whole);
                block.stmts.insert(0, syn::parse_quote_spanned!(whole.span()=> let #whole = #view;));
            }
            _ => visit_mut::visit_block_mut(self, block),
        }
    }

    fn visit_field_value_mut(&mut self, field: &mut syn::FieldValue) {
        field.colon_token.get_or_insert_default();
        self.visit_expr_mut(&mut field.expr);
    }

    fn visit_pat_ident_mut(&mut self, pattern: &mut syn::PatIdent) {
        self.is_hidden |= Name::of(&pattern.ident) == *self.name;
        visit_mut::visit_pat_ident_mut(self, pattern);
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

impl Lowerer<'_, '_> {
    /// Rewrites `looping` to name parts where it can, and declares those. `node` is the user's loop.
    pub(super) fn take_parts(&mut self, looping: &mut Expr, node: Node) {
        for id in self.glance(looping).mentions {
            let (name, ty) = (self.bindings[id.0].name.clone(), self.binding_ty(id));
            if !matches!(ty.peeled(), Ty::Named(_)) {
                continue;
            }
            let is_view = matches!(Dense::of(&ty), Some(Dense { library: Library::Ndarray, form: Form::View, .. }));
            let (mut splitter, mut split) =
                (Splitter { name: &name, is_view, parts: Vec::new(), is_hidden: false }, looping.clone());
            splitter.visit_expr_mut(&mut split);
            let is_declared = |(_, part): &(Ident, Expr)| match part {
                Expr::Field(field) => self.types.field(ty.peeled(), "", &field.member).is_some(),
                _ => ty == *ty.peeled() && !self.may_be_assigned(id),
            };
            if splitter.is_hidden || !splitter.parts.iter().all(is_declared) || self.reached_by(&split).contains(&id) {
                continue;
            }
            for (part, value) in splitter.parts {
                let value = self.lasting_syntax(node, &part.to_string(), || value);
                let own = if is_view { self.expr(value) } else { Value::Place(self.place(value)) };
                let is_reference =
                    matches!(&own, Value::Place(field) if matches!(field.ty, Ty::Ref { mutable: false, .. }));
                self.statics.note(part.to_string(), is_reference && self.types.borrows_nothing(ty.peeled()));
                self.declare(Name::of(&part), Node::of(value), own, None);
            }
            *looping = split;
        }
    }

    fn may_be_assigned(&self, id: BindingId) -> bool {
        !matches!(self.bindings[id.0].value, Value::Operand(operand) if !self.program.vars[operand.primal].mutable)
    }
}
