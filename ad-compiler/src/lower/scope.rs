//! The user's names, and what each stands for.

use std::collections::HashMap;

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{ExprClosure, Ident};

use super::{Lowerer, Node, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct BindingId(pub(super) usize);

/// An identifier together with its hygiene, since a `macro_rules!` can make two of one spelling.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Name(String, String);

impl Name {
    pub(super) fn of(ident: &Ident) -> Self {
        Self::spelt(ident.unraw().to_string(), ident.span())
    }

    pub(super) fn spelt(text: String, span: proc_macro2::Span) -> Self {
        // Stable Rust shows a span's hygiene only in its debug form, `#7 bytes(..)`. Should that
        // change, a miss is a compile error, because generated code renames every variable.
        let debug = format!("{span:?}");
        let context = debug.strip_prefix('#').and_then(|rest| rest.split(' ').next());
        Self(text, context.unwrap_or_default().to_owned())
    }

    pub(super) fn of_macro(ident: &Ident) -> Self {
        Self(format!("{ident}!"), String::new())
    }

    pub(super) fn text(&self) -> &str {
        &self.0
    }
}

pub(super) struct Binding<'a> {
    pub(super) name: Name,
    /// The pattern that made it.
    pub(super) node: Node,
    pub(super) value: Value<'a>,
    /// For a local macro, the variables that its body names.
    pub(super) named_by_macro: Vec<BindingId>,
    /// The region that declares it. An assignment there can simply define a new variable.
    pub(super) region: Option<usize>,
    /// The user's block that declares it, by depth, if it comes from a `let` or is a parameter.
    pub(super) block: Option<usize>,
}

pub(super) struct Closure<'a> {
    pub(super) syntax: &'a ExprClosure,
    pub(super) captured: Vec<BindingId>,
    pub(super) is_in_prelude: bool,
    /// Whether it is behind a reference, and if so, whether that is `&mut`.
    pub(super) borrow: Option<bool>,
}

impl<'a> Closure<'a> {
    pub(super) fn new(syntax: &'a ExprClosure, captured: Vec<BindingId>, is_in_prelude: bool) -> Self {
        Self { syntax, captured, is_in_prelude, borrow: None }
    }

    /// What a callee is given before the closure itself.
    pub(super) fn prefix(&self) -> TokenStream {
        self.borrow.map(|is_mutable| if is_mutable { quote!(&mut) } else { quote!(&) }).unwrap_or_default()
    }
}

#[derive(Default)]
pub(super) struct Scope {
    visible: HashMap<Name, Vec<BindingId>>,
    order: Vec<Name>,
}

impl Scope {
    pub(super) fn get(&self, name: &Name) -> Option<BindingId> {
        self.visible.get(name)?.last().copied()
    }

    pub(super) fn insert(&mut self, name: Name, id: BindingId) {
        self.visible.entry(name.clone()).or_default().push(id);
        self.order.push(name);
    }

    pub(super) fn mark(&self) -> usize {
        self.order.len()
    }

    /// What the names that came after `mark` now stand for.
    pub(super) fn since(&self, mark: usize) -> impl Iterator<Item = BindingId> {
        self.order[mark..].iter().filter_map(|name| self.get(name))
    }

    pub(super) fn unwind(&mut self, mark: usize) {
        for name in self.order.drain(mark..) {
            self.visible.entry(name).or_default().pop();
        }
    }
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn declare(&mut self, name: Name, node: Node, value: Value<'a>, block: Option<usize>) -> BindingId {
        let (id, region) = (BindingId(self.bindings.len()), Some(self.current().id));
        self.scope.insert(name.clone(), id);
        self.bindings.push(Binding { name, node, value, named_by_macro: Vec::new(), region, block });
        id
    }

    /// The variable that `expr` is the bare name of.
    pub(super) fn local(&self, expr: &syn::Expr) -> Option<BindingId> {
        let syn::Expr::Path(path) = super::expr::bare(expr) else { return None };
        self.scope.get(&Name::of(path.path.get_ident().filter(|_| path.qself.is_none())?))
    }

    /// The scope in which a closure's body is read.
    pub(super) fn scope_of(&self, closure: &Closure) -> Scope {
        let mut scope = Scope::default();
        closure.captured.iter().for_each(|&id| scope.insert(self.bindings[id.0].name.clone(), id));
        scope
    }
}
