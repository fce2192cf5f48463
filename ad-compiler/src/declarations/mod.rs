//! What the crate's own declarations say about types: its aliases, constants, fields and signatures.
//!
//! The macro is given one item, but the compiler tells it the file. What it reads there are hints.
//! They let a field or a call of a known type take the lean paths that a written type takes, and
//! rustc checks each. Without them, as in code that a macro wrote, the derivative is the same.

mod constants;
pub(crate) mod effects;
pub(crate) mod effort;
mod elsewhere;
mod extensions;
mod functions;
mod index;
pub(crate) mod library;
mod lints;
mod macros;
mod scope;
mod stores;
mod traits;
mod wrappers;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::quote;
use syn::{Expr, Fields, GenericArgument, Generics, Item, PathArguments, Type};

use crate::attribute::{is_passive_field, key};
use crate::generics;
use crate::ty::{Nominal, Origin, Ty};
pub(crate) use functions::Function;
use index::Entry;
use library::Dense;
pub(crate) use lints::forbidden_lints;
pub(crate) use macros::Meaning;
pub(crate) use scope::Scope;
use scope::{Namespace, Resolved};
pub(crate) use stores::is_store;
pub(crate) use traits::substituted;
pub(crate) use wrappers::lent_field;

/// The most aliases that are followed, one inside another.
const DEEPEST_ALIAS: usize = 16;

/// The meaning of the type names in some part of the crate.
#[derive(Clone, Default)]
pub(crate) struct Types {
    scope: Option<Scope>,
    /// The module of the annotated function, whose impls are searched besides those near a type.
    home: Option<Scope>,
    /// Type parameters, `Self`, and paths such as `Self::Output`.
    parameters: HashMap<String, Ty>,
    /// Those of them that stand for any type at all, and those that are floats.
    type_parameters: Vec<String>,
    floats: Vec<String>,
    is_in_impl: bool,
    /// The fingerprint of the annotated function, or of one beside it in its `impl`, unless a macro wrote it.
    function: Option<usize>,
    siblings: Rc<[String]>,
    depth: usize,
    modules: Rc<OnceCell<Vec<Scope>>>,
    trait_sources: Rc<OnceCell<Vec<Scope>>>,
    parsed: Rc<RefCell<HashMap<String, Option<Rc<Item>>>>>,
}

/// A field of a struct or a variant.
pub(crate) struct Field {
    pub(crate) ty: Ty,
    /// Whether it is known to have no twin.
    pub(crate) is_passive: bool,
}

fn names(path: &syn::Path) -> Vec<String> {
    let root = path.leading_colon.map(|_| "::".to_owned());
    root.into_iter().chain(path.segments.iter().map(|segment| segment.ident.to_string())).collect()
}

pub(crate) fn type_arguments(path: &syn::Path) -> impl Iterator<Item = &Type> {
    let last = path.segments.last().map(|last| &last.arguments);
    let all = if let Some(PathArguments::AngleBracketed(all)) = last { Some(&all.args) } else { None };
    all.into_iter()
        .flatten()
        .filter_map(|argument| if let GenericArgument::Type(ty) = argument { Some(ty) } else { None })
}

fn is_among(name: &(impl ToString + ?Sized), names: &str) -> bool {
    let name = name.to_string();
    names.split_whitespace().any(|known| known == name)
}

/// Lets `visit` change each argument of a macro, and returns whether those are expressions.
pub(crate) fn visit_arguments(invocation: &mut syn::Macro, visit: impl FnMut(&mut Expr)) -> bool {
    let tokens = &invocation.tokens;
    match syn::parse2(quote!([#tokens])) {
        Ok(Expr::Array(syn::ExprArray { mut elems, .. })) => {
            elems.iter_mut().for_each(visit);
            invocation.tokens = quote!(#elems);
        }
        Ok(Expr::Repeat(syn::ExprRepeat { mut expr, mut len, .. })) => {
            [&mut *expr, &mut *len].into_iter().for_each(visit);
            invocation.tokens = quote!(#expr; #len);
        }
        _ => return false,
    }
    true
}

/// Whether an attribute is known to leave its item as it is.
fn is_inert(attribute: &syn::Attribute) -> bool {
    ["doc", "inline", "allow", "expect", "must_use", "cfg", "cold", "track_caller"]
        .iter()
        .any(|name| attribute.path().is_ident(name))
}

fn is_derived(item: &Item) -> bool {
    let (Item::Struct(syn::ItemStruct { attrs, .. }) | Item::Enum(syn::ItemEnum { attrs, .. })) = item else {
        return false;
    };
    attrs.iter().any(|attribute| generics::mentions(attribute, "Differentiable"))
}

impl Types {
    /// The names that the function with this fingerprint sees.
    pub(crate) fn around(fingerprint: usize) -> Self {
        let scope = Span::call_site().local_file().and_then(|path| Scope::find(&path, fingerprint));
        let is_in_impl = scope.as_ref().is_some_and(|scope| scope.module().functions.contains(&(fingerprint, true)));
        Self { home: scope.clone(), scope, is_in_impl, function: Some(fingerprint), ..Self::default() }
    }

    /// The names in an `impl` that a macro wrote. They are taken for those beside a type in its `header`, if
    /// that is declared in the file that invoked the macro.
    pub(crate) fn beside_any(header: TokenStream) -> Self {
        fn find(tokens: TokenStream) -> Option<Scope> {
            tokens.into_iter().find_map(|token| match token {
                TokenTree::Ident(name) => Scope::find(&name.span().local_file()?, key(&name.to_string())),
                TokenTree::Group(group) => find(group.stream()),
                _ => None,
            })
        }
        let scope = find(header);
        Self { home: scope.clone(), scope, ..Self::default() }
    }

    /// Notes the names of the functions in the `impl` or the trait that is being differentiated.
    pub(crate) fn among<'n>(self, functions: impl IntoIterator<Item = &'n syn::Ident>) -> Self {
        Self { siblings: functions.into_iter().map(ToString::to_string).collect(), ..self }
    }

    /// Whether the user has given that block, or its type, a function of this name.
    pub(crate) fn is_taken(&self, name: &str) -> bool {
        self.siblings.iter().any(|sibling| sibling == name)
            || self.parameters.get("Self").is_some_and(|own| self.declares(own, name))
    }

    /// Whether that function is in an `impl` or a trait.
    pub(crate) fn is_in_impl(&self) -> bool {
        self.is_in_impl
    }

    /// Whether the two see the same items.
    pub(crate) fn is_beside(&self, other: &Self) -> bool {
        self.scope.is_some() && self.scope == other.scope
    }

    /// All those of the crate, and any block that the annotated function is in.
    fn modules(&self) -> &[Scope] {
        self.modules.get_or_init(|| {
            let (mut pending, mut modules) =
                (Vec::from_iter(self.home.iter().flat_map(|home| [home.root(), home.clone()])), Vec::new());
            while let Some(scope) = pending.pop() {
                if !modules.contains(&scope) {
                    let inner = scope
                        .module()
                        .types
                        .iter()
                        .filter(|(_, entry)| matches!(entry, Entry::Module(_) | Entry::FileModule));
                    pending.extend(inner.filter_map(|(name, _)| scope.module_at(std::slice::from_ref(name))));
                    modules.push(scope);
                }
            }
            modules
        })
    }

    fn within(&self, scope: &Scope) -> Self {
        Self {
            scope: Some(scope.clone()),
            parameters: HashMap::new(),
            type_parameters: Vec::new(),
            floats: Vec::new(),
            depth: self.depth + 1,
            ..self.clone()
        }
    }

    pub(crate) fn define(&mut self, name: impl Into<String>, ty: Ty) {
        self.parameters.insert(name.into(), ty);
    }

    /// Brings type parameters into scope. `floats` are those that an option names.
    pub(crate) fn declare(&mut self, generics: &Generics, floats: &[Type]) {
        generics.type_params().for_each(|param| self.define_type_parameter(param.ident.to_string(), Ty::Unknown));
        generics.const_params().for_each(|param| self.define(param.ident.to_string(), Ty::of(&param.ty)));
        for (bounded, bounds) in generics::bounds(generics) {
            if bounds.iter().any(|bound| generics::is_float_bound(bound)) {
                self.define_float(bounded);
            } else if !self.floats.contains(&bounded) {
                self.define(bounded, self.bounded(bounds));
            }
        }
        floats.iter().for_each(|float| self.define_float(generics::text(float)));
        for (storage, bounds) in generics::bounds(generics) {
            if let Some(element) = bounds.into_iter().find_map(library::stored_element) {
                self.define(storage, Ty::of_crate("ndarray", "Data", vec![self.declared(element)]));
            }
        }
    }

    pub(crate) fn define_float(&mut self, name: String) {
        self.floats.retain(|known| *known != name);
        self.floats.push(name.clone());
        self.define(name, Ty::Float);
    }

    /// Whether the name is that of a type parameter, or `Self` in a trait.
    pub(crate) fn is_type_parameter(&self, name: &str) -> bool {
        self.type_parameters.iter().any(|known| known == name)
    }

    pub(crate) fn define_type_parameter(&mut self, name: String, ty: Ty) {
        self.type_parameters.push(name.clone());
        self.define(name, ty);
    }

    pub(crate) fn generic_floats(&self) -> impl Iterator<Item = &String> {
        self.floats.iter()
    }

    pub(crate) fn is_generic_float(&self, written: &Type) -> bool {
        self.floats.contains(&generics::text(written))
    }

    /// Something of which only its traits are known.
    fn bounded<'b>(&self, bounds: impl IntoIterator<Item = &'b syn::TypeParamBound>) -> Ty {
        let mut traits = bounds.into_iter().filter_map(|bound| match bound {
            syn::TypeParamBound::Trait(bound) => Some(self.path(&bound.path)),
            _ => None,
        });
        traits
            .find(|ty| matches!(ty, Ty::Named(named) if matches!(named.origin, Origin::Declared(_))))
            .unwrap_or_default()
    }

    fn parse(&self, text: &str) -> Option<Rc<Item>> {
        let mut parsed = self.parsed.borrow_mut();
        parsed.entry(text.to_owned()).or_insert_with(|| syn::parse_str(text).ok().map(Rc::new)).clone()
    }

    fn resolve(&self, path: &[String], namespace: Namespace) -> Option<Resolved> {
        self.scope.as_ref().filter(|_| self.depth < DEEPEST_ALIAS)?.resolve(path, namespace)
    }

    /// A type in the annotated function. Nothing confirms these, so no alias is taken to be inert.
    pub(crate) fn of(&self, written: &Type) -> Ty {
        Ty::read(written, &|named| self.named(named).without_inert_parts())
    }

    /// A type in a declaration.
    pub(crate) fn declared(&self, written: &Type) -> Ty {
        Ty::read(written, &|named| self.named(named)).without_long_tuples()
    }

    fn named(&self, written: &Type) -> Ty {
        match written {
            _ if let Some(known) = self.parameters.get(&generics::text(written)) => known.clone(),
            Type::Path(path) if path.qself.is_none() => self.path(&path.path),
            Type::ImplTrait(syn::TypeImplTrait { bounds, .. })
            | Type::TraitObject(syn::TypeTraitObject { bounds, .. }) => self.bounded(bounds),
            _ => Ty::Unknown,
        }
    }

    /// The type that a path names.
    pub(crate) fn path(&self, path: &syn::Path) -> Ty {
        let names = names(path);
        if let Some(known) = self.parameters.get(&names[0]) {
            return if names.len() == 1 { known.clone() } else { Ty::Unknown };
        }
        let arguments: Vec<_> = type_arguments(path).map(|argument| self.declared(argument)).collect();
        // Macros that are written out again name the libraries through the runtime.
        if let [.., library, owner, name] = &names[..]
            && library == "library"
            && names.iter().any(|name| name == "__ad" || name == "__private")
        {
            let dimension = name.starts_with("Ix").then(|| Ty::of_crate(owner, name, Vec::new()));
            return library::named(Some(owner), name, &arguments).or(dimension).unwrap_or_default();
        }
        let nominal = |name: String, origin, arguments| Ty::Named(Rc::new(Nominal { name, origin, arguments }));
        match self.resolve(&names, Namespace::Types) {
            Some(Resolved::Item(scope, text)) => match self.parse(&text).as_deref() {
                Some(Item::Type(alias)) => self.bound_to(&scope, &alias.generics, &arguments).declared(&alias.ty),
                Some(
                    Item::Struct(syn::ItemStruct { ident, .. })
                    | Item::Enum(syn::ItemEnum { ident, .. })
                    | Item::Trait(syn::ItemTrait { ident, .. }),
                ) => nominal(ident.to_string(), Origin::Declared(scope), arguments),
                _ => Ty::Unknown,
            },
            Some(Resolved::Foreign(ref path)) if let [owner, .., name] = &path[..] => {
                let known = library::named(Some(owner), name, &arguments);
                known.unwrap_or_else(|| nominal(name.clone(), Origin::Crate(owner.clone()), arguments))
            }
            None if names == ["Box"] => Ty::of_std("Box", arguments),
            None => names.last().and_then(|name| library::named(None, name, &arguments)).unwrap_or_default(),
            _ => Ty::Unknown,
        }
    }

    /// The names in a declaration whose type parameters stand for `arguments`.
    fn bound_to(&self, scope: &Scope, generics: &Generics, arguments: &[Ty]) -> Self {
        let mut types = self.within(scope);
        types.declare(generics, &[]);
        // A const argument that is a bare name reads as a type, and would shift those after it.
        let parameters = generics.params.iter().filter(|param| !matches!(param, syn::GenericParam::Lifetime(_)));
        for (param, argument) in parameters.zip(arguments) {
            let syn::GenericParam::Type(param) = param else { break };
            if *argument != Ty::Unknown {
                types.define(param.ident.to_string(), argument.clone());
            }
        }
        types
    }

    /// A type that is known to be unable to carry a derivative, and what to use instead. The crate's own may have any name.
    pub(crate) fn unsupported(&self, written: &Type) -> Option<(String, &'static str)> {
        crate::ty::unsupported(written).filter(|_| !self.is_concrete(self.declared(written).unboxed()))
    }

    /// Whether the type is known to have a twin.
    pub(crate) fn has_twin(&self, ty: &Ty) -> bool {
        !ty.any(&|part| match part {
            Ty::Named(nominal) => match &nominal.origin {
                Origin::Crate(_) if let Some(target) = part.boxed().or(part.padded()) => !self.has_twin(target),
                Origin::Crate(_) => true,
                Origin::Declared(_) => !self.declaration(nominal).is_some_and(|(_, item)| is_derived(&item)),
            },
            other => *other == Ty::Unknown,
        })
    }

    /// The item that declares a type of this crate, and its module.
    pub(crate) fn declaration<'n>(&self, nominal: &'n Nominal) -> Option<(&'n Scope, Rc<Item>)> {
        let Origin::Declared(scope) = &nominal.origin else { return None };
        let Entry::Item(text) = scope.module().types.get(&nominal.name)? else { return None };
        Some((scope, self.parse(text)?))
    }

    /// Whether it is known to be a struct that derives `Differentiable` and `Copy`, and so has a twin that is `Copy`.
    pub(crate) fn is_copied_struct(&self, ty: &Ty) -> bool {
        let Ty::Named(nominal) = ty else { return false };
        self.declaration(nominal).is_some_and(|(_, item)| {
            matches!(&*item, Item::Struct(declared)
                if is_derived(&item)
                    && declared.attrs.iter().any(|attribute| attribute.path().is_ident("derive") && generics::mentions(attribute, "Copy"))
                    && declared.generics.type_params().count() == nominal.arguments.len()
                    && nominal.arguments.iter().all(|argument| *argument == Ty::Float))
        })
    }

    /// Whether it is known to be `Copy`.
    pub(crate) fn is_copy(&self, ty: &Ty) -> bool {
        match ty {
            Ty::Array(part) => self.is_copy(part),
            Ty::Tuple(parts) => parts.iter().all(|part| self.is_copy(part)),
            Ty::Named(_) if let Some(dense) = Dense::of(ty).filter(|_| ty.boxed().is_none()) => {
                dense.is_inline() && dense.element() == Ty::Float
            }
            _ => ty.is_number() || matches!(ty, Ty::Bool | Ty::Ref { mutable: false, .. }) || self.is_copied_struct(ty),
        }
    }

    /// The field `member` of a struct, or of the variant of an enum.
    pub(crate) fn field(&self, owner: &Ty, variant: &str, member: &syn::Member) -> Option<Field> {
        if let Some(dense) = Dense::of(owner).filter(|dense| dense.library.is_on()) {
            return Some(Field { ty: dense.field(&generics::text(member)), is_passive: false });
        }
        let Ty::Named(nominal) = owner.unboxed() else { return None };
        let (scope, item) = self.declaration(nominal)?;
        let (generics, fields): (_, &Fields) = match &*item {
            Item::Struct(item) => (&item.generics, &item.fields),
            Item::Enum(item) => (&item.generics, &item.variants.iter().find(|own| own.ident == variant)?.fields),
            _ => return None,
        };
        let mut found =
            fields.iter().zip(fields.members()).filter(|(_, own)| generics::text(own) == generics::text(member));
        let (field, _) = found.next().filter(|_| found.next().is_none())?;

        let mut types = self.bound_to(scope, generics, &nominal.arguments);
        types.define("Self", owner.unboxed().clone());
        Some(Field {
            ty: types.declared(&field.ty),
            is_passive: !is_derived(&item) || field.attrs.iter().any(is_passive_field),
        })
    }

    /// The type of `base[key]`, without any part that would have to be confirmed.
    pub(crate) fn element(&self, base: &Ty, key: &Ty) -> Ty {
        if let Some(dense) = Dense::of(base) {
            return dense.element();
        }
        let suits = |function: &Function| {
            let wanted = function.parameter(1).map(|(_, ty)| function.types.declared(ty)).unwrap_or_default();
            function.is_of_trait
                && (*key == Ty::Unknown || std::mem::discriminant(key) == std::mem::discriminant(&wanted))
        };
        let found = self.method(base, "index", suits).filter(|_| self.has_twin(base));
        found.map(|function| function.result().pointee().without_inert_parts()).unwrap_or_default()
    }

    /// The type that a struct expression or a constructor with this path makes.
    pub(crate) fn constructed(&self, path: &syn::Path) -> Ty {
        let ty = match self.path(path) {
            Ty::Unknown if let Some(owner) = owner_of(path) => self.path(&owner),
            ty => ty,
        };
        if matches!(ty, Ty::Named(_)) { ty } else { Ty::Unknown }
    }

    /// The impls for `owner` that stand beside the declared type `near` or beside the annotated
    /// function: the header of each, the meaning of its names, and its place.
    fn impls(&self, owner: &Ty, near: &Ty) -> Vec<(Rc<Item>, Self, (Scope, usize))> {
        let owner = owner.unboxed();
        let Ty::Named(nominal) = near.unboxed() else { return Vec::new() };
        let Origin::Declared(declared) = &nominal.origin else { return Vec::new() };
        let mut impls = Vec::new();
        for scope in [declared].into_iter().chain(self.home.iter().filter(|&home| home != declared)) {
            for (position, block) in scope.module().impls.iter().enumerate().filter(|(_, block)| {
                if *owner == Ty::Float { Ty::named(&block.owner) == Ty::Float } else { block.owner == nominal.name }
            }) {
                let Some(header) = self.parse(&block.header) else { continue };
                let types = match &*header {
                    Item::Impl(block) => self.within(scope).in_impl(block, &[], Some(owner)),
                    Item::Trait(declaration) => self.bound_to(scope, &declaration.generics, &nominal.arguments),
                    _ => continue,
                };
                let is_same = types.parameters.get("Self").is_none_or(|own| own.unboxed() == owner);
                impls.extend(is_same.then(|| (header, types, (scope.clone(), position))));
            }
        }
        impls
    }

    /// The names inside an `impl`. Its type parameters are those of `owner`, where that shows them.
    pub(crate) fn in_impl(mut self, block: &syn::ItemImpl, floats: &[Type], owner: Option<&Ty>) -> Self {
        self.declare(&block.generics, floats);
        if let (Type::Path(written), Some(Ty::Named(owner))) = (&*block.self_ty, owner) {
            for (written, argument) in type_arguments(&written.path).map(|ty| generics::text(ty)).zip(&owner.arguments)
            {
                if self.parameters.get(&written) == Some(&Ty::Unknown) {
                    self.define(written, argument.clone());
                }
            }
        }
        self.define("Self", self.declared(&block.self_ty));
        for item in &block.items {
            if let syn::ImplItem::Type(associated) = item {
                self.define(format!("Self::{}", associated.ident), self.declared(&associated.ty));
            }
        }
        self
    }
}

/// The path without its last segment.
pub(crate) fn owner_of(path: &syn::Path) -> Option<syn::Path> {
    let segments = path.segments.iter().take(path.segments.len() - 1).cloned().collect();
    Some(syn::Path { leading_colon: path.leading_colon, segments }).filter(|owner| !owner.segments.is_empty())
}
