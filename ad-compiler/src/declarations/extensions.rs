//! Methods that the crate's own traits give to the types of a library.

use syn::Item;

use super::library::Dense;
use super::scope::{Namespace, Resolved};
use super::{Function, Scope, Types, index::Entry};
use crate::generics::text;

/// The modules that the imports of `scope` lead to or into.
fn sources(scope: &Scope) -> Vec<Scope> {
    let paths = scope.module().imports.values().flatten().chain(&scope.module().globs);
    let each = paths.filter_map(|path| match scope.resolve(path, Namespace::Types)? {
        Resolved::Item(source, _) | Resolved::Module(source) => Some(source),
        _ => None,
    });
    each.collect()
}

impl Types {
    /// The modules from which a trait could be in scope, through a prelude too.
    pub(super) fn trait_sources(&self) -> &[Scope] {
        self.trait_sources.get_or_init(|| {
            let mut all = Vec::from_iter(std::iter::successors(self.home.clone(), Scope::around));
            for _ in 0..2 {
                for source in Vec::from_iter(all.iter().flat_map(sources)) {
                    all.extend((!all.contains(&source)).then_some(source));
                }
            }
            all
        })
    }

    /// The method `name` of a trait that those modules implement for the library's values, and the name of that trait.
    pub(crate) fn extension(&self, receiver: &Dense, name: &str) -> Option<(String, Function)> {
        let mut blocks =
            self.trait_sources().iter().flat_map(|scope| scope.module().impls.iter().map(move |block| (scope, block)));
        blocks.find_map(|(scope, block)| {
            let header = self.parse(&block.header)?;
            let Item::Impl(syntax) = &*header else { return None };
            let (owner, types) = (
                syntax.trait_.as_ref()?.0.segments.last()?.ident.to_string(),
                self.within(scope).in_impl(syntax, &[], None),
            );
            let written = types.declared(&syntax.self_ty);
            let is_blanket = types.is_type_parameter(&text(&syntax.self_ty)) && !written.is_number();
            let is_alike = |own: Dense| {
                own.library == receiver.library
                    && (own.form == receiver.form || own.is_matrix() && receiver.is_matrix())
            };
            (is_blanket || Dense::of(&written).is_some_and(is_alike)).then_some(())?;
            let function = match block.functions.get(name) {
                Some(Entry::Item(text)) => self.member_function(header.clone(), types, text),
                _ => types.provided(&header, name),
            };
            Some((owner, function?))
        })
    }
}
