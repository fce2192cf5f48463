//! Finding the function, the method or the operator that a call names.

use std::rc::Rc;

use syn::{FnArg, Generics, Item, ReturnType, Type};

use super::index::{Entry, Impl};
use super::scope::{Namespace, Resolved};
use super::{Types, is_inert, library, names, owner_of};
use crate::attribute::is_ours;
use crate::generics;
use crate::options::Options;
use crate::ty::Ty;

/// A function or a method.
pub(crate) struct Function {
    pub(crate) syntax: syn::ItemFn,
    /// The options that it is differentiated with, if it is.
    pub(crate) options: Option<Options>,
    /// Whether it has no attribute that could give it a derivative.
    pub(crate) is_plain: bool,
    /// The meaning of the names in its signature.
    pub(crate) types: Types,
    /// Whether it belongs to a trait, so that another body may be the one that runs.
    pub(crate) is_of_trait: bool,
    /// Whether its text is the default that a trait gives to the `impl`.
    pub(crate) is_provided: bool,
    /// The `impl` or the trait that it is in, without any functions.
    pub(crate) header: Option<Rc<Item>>,
}

impl Function {
    pub(crate) fn result(&self) -> Ty {
        match &self.syntax.sig.output {
            ReturnType::Type(_, ty) if let Some(yielding) = generics::Yielding::of(ty, &Generics::default()) => {
                Ty::of_std("Iterator", vec![self.types.declared(&yielding.item)])
            }
            ReturnType::Type(_, ty) if let Some((item, _)) = self.types.iterator_item(ty) => {
                Ty::of_std("Iterator", vec![self.types.declared(&item)])
            }
            ReturnType::Type(_, ty) => self.types.declared(ty),
            ReturnType::Default => Ty::unit(),
        }
    }

    /// Whether the parameter at `position`, counting any receiver, may be differentiated.
    pub(crate) fn differentiates(&self, position: usize) -> bool {
        let (name, ty) = self.parameter(position).map_or(("self".to_owned(), None), |(name, ty)| (name, Some(ty)));
        let (Some(options), Ok(name)) =
            (&self.options, syn::parse::Parser::parse_str(<syn::Ident as syn::ext::IdentExt>::parse_any, &name))
        else {
            return !self.is_plain;
        };
        let is_mutable = ty.map_or_else(|| self.changes_receiver(), |ty| Ty::of(ty).is_mutable_ref());
        let is_inert = |ty: &Type| {
            generics::Callable::of(ty, &self.syntax.sig.generics).is_some_and(|callable| {
                callable.inputs.iter().chain([&callable.output]).all(|part| Ty::of(part).is_inert())
            })
        };
        !options.is_passive(&name)
            && (is_mutable || options.wanted().is_none_or(|wanted| wanted.contains(&name)))
            && !ty.is_some_and(is_inert)
    }

    /// The name of the trait whose `impl` it is in.
    pub(crate) fn trait_name(&self) -> Option<&syn::Ident> {
        let Item::Impl(block) = &**self.header.as_ref()? else { return None };
        Some(&block.trait_.as_ref()?.0.segments.last()?.ident)
    }

    pub(crate) fn changes_receiver(&self) -> bool {
        matches!(
            self.syntax.sig.receiver(),
            Some(syn::Receiver { kind: syn::ReceiverKind::Reference(_, _, Some(_)), .. })
        )
    }

    /// The name and the type of a parameter, counting any receiver.
    pub(crate) fn parameter(&self, position: usize) -> Option<(String, &Type)> {
        let FnArg::Typed(input) = self.syntax.sig.inputs.get(position)? else { return None };
        let name = if let syn::Pat::Ident(name) = &*input.pat { name.ident.to_string() } else { String::new() };
        Some((name, &input.ty))
    }
}

impl Types {
    /// The item of one of the iterators over a slice or a `Vec` that have a name, and whether it is rayon's.
    pub(crate) fn iterator_item(&self, written: &Type) -> Option<(Type, bool)> {
        let (Type::Path(path), Ty::Named(named)) = (crate::ty::ungrouped(written), self.declared(written)) else {
            return None;
        };
        let [element] = super::type_arguments(&path.path).collect::<Vec<_>>()[..] else { return None };
        let lifetime =
            generics::first_lifetime(written).map(|name| syn::Lifetime::new(&name, proc_macro2::Span::call_site()));
        let item = match named.name.as_str() {
            "Iter" => syn::parse_quote!(&#lifetime #element),
            "IterMut" => syn::parse_quote!(&#lifetime mut #element),
            "Chunks" | "ChunksExact" | "Windows" => syn::parse_quote!(&#lifetime [#element]),
            "ChunksMut" | "ChunksExactMut" => syn::parse_quote!(&#lifetime mut [#element]),
            "IntoIter" => element.clone(),
            _ => return None,
        };
        ["core", "rayon", "std"].iter().any(|library| named.is_of(library)).then(|| (item, named.is_of("rayon")))
    }

    /// Whether any `impl` beside `owner`, or beside the annotated function, has a function of this name.
    pub(crate) fn declares(&self, owner: &Ty, name: &str) -> bool {
        let mut impls = self.impls(owner, owner).into_iter();
        impls.any(|(.., (scope, position))| scope.module().impls[position].functions.contains_key(name))
    }

    /// Whether any `impl` or trait in the crate has a function of this name, for the `owner` if one is given. This
    /// reads every file.
    pub(crate) fn declares_anywhere(&self, owner: Option<&Ty>, name: &str) -> bool {
        let is_for =
            |block: &Impl| owner.is_none_or(|owner| matches!(owner, Ty::Named(named) if named.name == block.owner));
        self.modules()
            .iter()
            .flat_map(|scope| &scope.module().impls)
            .any(|block| is_for(block) && block.functions.contains_key(name))
    }

    /// The whole path of a function of another crate, however it was imported.
    pub(crate) fn foreign(&self, path: &syn::Path) -> Option<Vec<String>> {
        match self.resolve(&names(path), Namespace::Values) {
            Some(Resolved::Foreign(whole)) => Some(whole),
            None if self.scope.is_none() && path.segments.len() > 1 => {
                Some(path.segments.iter().map(|segment| segment.ident.to_string()).collect())
            }
            _ => None,
        }
    }

    /// The result of the operator whose trait is `name`, on operands of these types.
    pub(crate) fn operator(&self, name: &str, operands: &[Ty]) -> Ty {
        let declared = || Some(self.operator_function(name, operands)?.result());
        library::operator(name, operands).or_else(declared).unwrap_or_default()
    }

    /// Its function.
    pub(crate) fn operator_function(&self, name: &str, operands: &[Ty]) -> Option<Function> {
        let suits = |function: &Function| {
            let own = function
                .types
                .parameters
                .get("Self")
                .filter(|own| matches!(own, Ty::Ref { .. }) == matches!(operands[0], Ty::Ref { .. }));
            let other = function.parameter(1).map(|(_, ty)| function.types.declared(ty));
            function.is_of_trait && own.is_some() && other.as_ref() == operands.get(1)
        };
        match operands {
            [Ty::Float, other] => self.method_among(&Ty::Float, other, &name.to_lowercase(), suits),
            _ => self.method(&operands[0], &name.to_lowercase(), suits),
        }
    }

    /// The other crate that a function is in.
    pub(crate) fn crate_of(&self, path: &syn::Path) -> Option<String> {
        match self.resolve(&names(path), Namespace::Values) {
            Some(Resolved::Foreign(path)) if path[0] != "__ad" => path.into_iter().next(),
            _ if path.segments[0].ident == "__ad" => path.segments.get(2).map(|owner| owner.ident.to_string()),
            None if self.scope.is_none() => owner_of(path).map(|owner| owner.segments[0].ident.to_string()),
            _ => None,
        }
    }

    /// The function that a path names.
    pub(crate) fn function(&self, path: &syn::Path) -> Option<Function> {
        if let Some(Resolved::Item(scope, text)) = self.resolve(&names(path), Namespace::Values) {
            let Item::Fn(function) = &*self.parse(&text)? else { return None };
            return Some(Self::described(function.clone(), &[], self.within(&scope), false));
        }
        self.method(&self.path(&owner_of(path)?), &path.segments.last()?.ident.to_string(), |_| true)
    }

    /// The only function of `owner` that has this name and `suits`.
    pub(crate) fn method(&self, owner: &Ty, name: &str, suits: impl Fn(&Function) -> bool) -> Option<Function> {
        self.method_among(owner, owner, name, suits)
    }

    /// The same among the impls that stand beside the type `near`.
    fn method_among(&self, owner: &Ty, near: &Ty, name: &str, suits: impl Fn(&Function) -> bool) -> Option<Function> {
        let mut found = Vec::new();
        for (header, types, (scope, position)) in self.impls(owner, near) {
            let Some(entry) = scope.module().impls[position].functions.get(name) else {
                found.extend(types.provided(&header, name).filter(&suits));
                continue;
            };
            let Entry::Item(text) = entry else { return None };
            found.extend(Some(self.member_function(header, types, text)?).filter(&suits));
        }
        found.pop().filter(|_| found.is_empty())
    }

    /// The function with this `text` in the `impl` or the trait `header`.
    pub(super) fn member_function(&self, header: Rc<Item>, types: Self, text: &str) -> Option<Function> {
        let text = text.strip_suffix(';').map_or_else(|| text.to_owned(), |signature| format!("{signature} {{}}"));
        let Item::Fn(function) = &*self.parse(&text)? else { return None };
        let (attrs, is_of_trait) = match &*header {
            Item::Impl(block) => (&block.attrs, block.trait_.is_some()),
            Item::Trait(declaration) => (&declaration.attrs, true),
            _ => return None,
        };
        let function = Self::described(function.clone(), attrs, types, is_of_trait);
        Some(Function { header: Some(header), ..function })
    }

    pub(super) fn described(
        syntax: syn::ItemFn,
        outer: &[syn::Attribute],
        mut types: Self,
        is_of_trait: bool,
    ) -> Function {
        let attribute = outer.iter().chain(&syntax.attrs).rfind(|attribute| is_ours(attribute));
        let options =
            attribute.map(|attribute| Options::of(attribute, &mut Vec::new())).filter(|options| !options.skip);
        types.declare(&syntax.sig.generics, options.as_ref().map_or(&[], |options| &options.floats));
        let is_plain = outer.iter().chain(&syntax.attrs).all(is_inert);
        Function { syntax, options, is_plain, types, is_of_trait, is_provided: false, header: None }
    }
}
