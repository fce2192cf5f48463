//! Whether a function's text would mean the same in another module, and how to write it so that it does.

use std::collections::HashSet;

use proc_macro2::{Ident, Span};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Item, Visibility};

use super::effort::{IsOfFloats, is_of_matrices, is_of_std};
use super::index::{Entry, Landmark};
use super::scope::{Namespace, Resolved};
use super::{Scope, Types, is_among, visit_arguments};
use crate::generics::text;
use crate::quoting::bindings;
use crate::ty::Ty;

/// What every module can name.
const PRELUDE: &str = "Box Default Err None Ok Option Result Self Some Vec assert assert_eq assert_ne core debug_assert \
    debug_assert_eq debug_assert_ne panic self std unreachable vec";

/// Their traits give no other meaning to the methods that are known here.
const KNOWN_CRATES: &str = "core nalgebra ndarray num_complex rayon rayon_ad std";
const LIBRARY_FIELDS: &str = "coords im re x y z";

/// Goes through the text of a function of `there`, for a caller that is `here`.
pub(crate) struct Move<'m> {
    here: &'m Types,
    there: &'m Types,
    /// The names that the text binds, and its type parameters.
    own: HashSet<String>,
    is_of_floats: IsOfFloats,
    pub(crate) holds: bool,
}

fn is_public(visibility: &Visibility) -> bool {
    matches!(text(visibility).as_str(), "pub" | "pub(crate)")
}

impl Types {
    /// Whether no macro could have declared what `path` means here, which would hide an item from a glob.
    pub(crate) fn is_sure_of(&self, path: &syn::Path) -> bool {
        let Some(module) = self.scope.as_ref().map(Scope::module) else { return false };
        let is_named = path
            .get_ident()
            .map(ToString::to_string)
            .is_none_or(|name| module.values.contains_key(&name) || module.imports.contains_key(&name));
        is_named || !module.landmarks.iter().any(|landmark| matches!(landmark, Landmark::Invocation))
    }

    pub(crate) fn moving<'m>(&'m self, there: &'m Self, function: &syn::ItemFn, is_of_floats: IsOfFloats) -> Move<'m> {
        let bound = bindings(|finder| finder.visit_item_fn(function)).into_iter().map(|name| name.ident.to_string());
        let own = bound
            .filter(|name| !name.starts_with(char::is_uppercase))
            .chain(there.parameters.keys().cloned())
            .collect();
        Move { here: self, there, own, is_of_floats, holds: self.scope.is_some() }
    }
}

impl Move<'_> {
    fn both(&self, name: &Ident, namespace: Namespace) -> [Option<Resolved>; 2] {
        [self.here, self.there].map(|types| types.resolve(&[name.to_string()], namespace))
    }

    /// The paths that the function's module imports, each with what it leads to.
    fn imports(&self) -> impl Iterator<Item = Option<Resolved>> {
        let modules = self.there.scope.iter().map(Scope::module);
        let paths = modules.flat_map(|module| module.imports.values().flatten().chain(&module.globs));
        paths.map(|path| self.there.resolve(path, Namespace::Types))
    }

    /// The function's module, those around it, those that it imports from, and the caller's.
    fn modules(&self) -> Vec<Scope> {
        let sources = self.imports().filter_map(|import| {
            if let Resolved::Item(scope, _) | Resolved::Module(scope) = import? { Some(scope) } else { None }
        });
        sources
            .chain(std::iter::successors(self.there.scope.clone(), Scope::parent))
            .chain(self.here.scope.clone())
            .collect()
    }

    /// Whether every module finds the same method by this name, if none of them declares one.
    fn is_everywhere(&self, name: &str, arguments: usize) -> bool {
        let may_be_a_trait = |import| matches!(import, Some(Resolved::Foreign(path)) if !path.first().is_some_and(|owner| is_among(owner, KNOWN_CRATES)));
        (self.is_of_floats)(name, arguments)
            || (is_of_std(name) || is_of_matrices(name)) && !self.imports().any(may_be_a_trait)
    }

    /// Whether each struct that has such a field lets any module see it. One of those must be known.
    fn is_public_field(&self, member: &syn::Member) -> bool {
        let mut each = Vec::new();
        for scope in self.modules() {
            for entry in scope.module().types.values() {
                let item = if let Entry::Item(text) = entry { self.there.parse(text) } else { None };
                let Some(Item::Struct(declared)) = item.as_deref() else { continue };
                let fields = declared.fields.iter().zip(declared.fields.members());
                each.extend(
                    fields.filter(|(_, own)| text(own) == text(member)).map(|(field, _)| is_public(&field.vis)),
                );
            }
        }
        each.iter().all(|&is_public| is_public)
            && (!each.is_empty()
                || matches!(member, syn::Member::Unnamed(_))
                || is_among(&text(member), LIBRARY_FIELDS))
    }

    /// Whether each function of this name in an `impl` is inherent and public, if there is any.
    fn is_public_member(&self, name: &str) -> Option<bool> {
        let each = self.modules().into_iter().flat_map(|scope| self.there.within(&scope).namesakes(name));
        each.map(|function| function.is_some_and(|function| !function.is_of_trait && is_public(&function.syntax.vis)))
            .reduce(|a, b| a && b)
    }

    /// A constant that is a literal, as that literal.
    fn literal(&self, path: &syn::Path) -> Option<Expr> {
        self.there.is_sure_of(path).then_some(())?;
        let (_, ty, value) = self.there.declared_constant(path).filter(|(_, ty, _)| Ty::of(ty).is_number())?;
        let unsigned = if let Expr::Unary(negation) = &value { &*negation.expr } else { &value };
        matches!(unsigned, Expr::Lit(_)).then(|| syn::parse_quote!((#value as #ty)))
    }
}

impl VisitMut for Move<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Path(path)
                if path.qself.is_none()
                    && let Some(literal) = self.literal(&path.path) =>
            {
                return *expr = literal;
            }
            Expr::MethodCall(call) => {
                let name = call.method.to_string();
                self.holds &=
                    self.is_public_member(&name).unwrap_or_else(|| self.is_everywhere(&name, call.args.len()));
            }
            Expr::Struct(literal) => self.holds &= literal.rest.is_none(),
            _ => {}
        }
        visit_mut::visit_expr_mut(self, expr);
    }

    fn visit_member_mut(&mut self, member: &mut syn::Member) {
        self.holds &= self.is_public_field(member);
    }

    fn visit_path_mut(&mut self, path: &mut syn::Path) {
        visit_mut::visit_path_mut(self, path);
        let (first, rest) = (path.segments[0].ident.clone(), path.segments.get(1).map(|next| next.ident.to_string()));
        let is_primitive = Ty::named(&first.to_string()) != Ty::Unknown;
        let found = [Namespace::Types, Namespace::Values].map(|namespace| self.both(&first, namespace));
        self.holds &= match found.iter().find(|[_, there]| there.is_some()) {
            _ if path.leading_colon.is_some() => true,
            _ if is_primitive => found.iter().flatten().all(Option::is_none),
            None if is_among(&first, PRELUDE) => found.iter().all(|[here, _]| here.is_none()),
            None => self.own.contains(&first.to_string()),
            Some([_, Some(Resolved::Foreign(whole))])
                if !self.own.contains(&first.to_string()) && ["core", "std"].contains(&whole[0].as_str()) =>
            {
                let start = whole[..whole.len() - 1].iter().map(|name| Ident::new(name, Span::call_site()));
                path.segments[0].ident = Ident::new(&whole[whole.len() - 1], first.span());
                *path = syn::parse_quote!(#(::#start)* ::#path);
                true
            }
            Some([Some(Resolved::Foreign(here)), Some(Resolved::Foreign(there))]) => here == there,
            Some([Some(Resolved::Item(here, own)), Some(Resolved::Item(there, other))]) => {
                here == there && own == other
            }
            Some(_) => false,
        };
        let is_of_this_crate = first == "Self" || matches!(found[0][1], Some(Resolved::Item(..)));
        self.holds &= match rest.filter(|_| is_of_this_crate) {
            // A variant is as public as its enum, but a constant need not be.
            Some(name) if name.starts_with(char::is_uppercase) => name.contains(char::is_lowercase),
            Some(name) => self.is_public_member(&name) == Some(true),
            None => true,
        };
    }

    fn visit_expr_call_mut(&mut self, call: &mut syn::ExprCall) {
        if matches!(&*call.func, Expr::Path(path) if matches!(self.there.constructed(&path.path), Ty::Named(_))) {
            self.holds &= (0..call.args.len()).all(|position| self.is_public_field(&position.into()));
        }
        visit_mut::visit_expr_call_mut(self, call);
    }

    fn visit_pat_tuple_struct_mut(&mut self, pattern: &mut syn::PatTupleStruct) {
        self.holds &= (0..pattern.elems.len()).all(|position| self.is_public_field(&position.into()));
        visit_mut::visit_pat_tuple_struct_mut(self, pattern);
    }

    fn visit_pat_ident_mut(&mut self, pattern: &mut syn::PatIdent) {
        self.holds &= pattern.ident == "None" || self.own.contains(&pattern.ident.to_string());
        visit_mut::visit_pat_ident_mut(self, pattern);
    }

    fn visit_macro_mut(&mut self, invocation: &mut syn::Macro) {
        // A format string may name a constant.
        let names_one =
            invocation.tokens.to_string().split('{').skip(1).any(|rest| rest.starts_with(char::is_uppercase));
        self.holds &= !names_one && visit_arguments(invocation, |argument| self.visit_expr_mut(argument));
    }
}
