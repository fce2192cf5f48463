//! Which parameters are differentiated, and how each is passed.

use std::cell::Cell;

use quote::{ToTokens, format_ident};
use syn::ext::IdentExt;
use syn::{Error, FnArg, Generics, Ident, ItemFn, Pat, ReturnType, Safety, Type};

use crate::declarations::Types;
use crate::generics::{self, Callable, Yielding};
use crate::lower::Captures;
use crate::options::{Options, closest};
use crate::ty::{Ty, ungrouped};

pub(crate) struct Signature<'a> {
    /// A receiver in it is an ordinary parameter, named `self`.
    pub(crate) function: &'a ItemFn,
    pub(crate) home: &'a Home,
    pub(crate) options: &'a Options,
    pub(crate) types: Types,
    pub(crate) parameters: Vec<Parameter<'a>>,
    pub(crate) result: Option<&'a Type>,
    pub(crate) result_kind: Kind,
    /// If it stands for a closure, what that captures.
    pub(crate) captures: Option<Captures<'a>>,
    pub(crate) seeding: Cell<Seeding>,
}

/// When the seeds of the outputs can be put in their cells, as the body has shown.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Seeding {
    /// Before it runs, since it leaves every cell where it is, as no `push` and no exchange of `Vec`s does.
    OnEntry,
    /// Before it runs, since it takes them along to the cells that they end up in.
    Moved,
    /// Before it runs, but for those of a result that is a `Vec`, which it puts there itself.
    IntoResult,
    #[default]
    OnReturn,
}

/// What is around a function.
#[derive(Default)]
pub(crate) struct Home {
    pub(crate) site: Site,
    /// Those of the `impl` or the trait.
    pub(crate) generics: Generics,
    /// What `Self` is, in an `impl`.
    pub(crate) own: Option<Type>,
    pub(crate) types: Types,
}

#[derive(Clone, Default)]
pub(crate) enum Site {
    #[default]
    Free,
    Inherent,
    /// The path of the trait, with its own parameters as arguments.
    Trait(syn::Path),
    /// An impl of an annotated trait. The floats that it lists are bounded by that trait's sweeps.
    TraitImpl(syn::Path, Vec<Ident>),
    /// A method of another crate's type.
    Extension,
    /// An operator, or another function whose sweeps are found through an impl that is keyed by types.
    Keyed,
}

#[derive(Clone)]
pub(crate) struct Parameter<'a> {
    pub(crate) pattern: &'a Pat,
    /// The pattern's name, or one made up if it has none.
    pub(crate) name: Ident,
    pub(crate) written: &'a Type,
    /// What its syntax shows, and whether it is a generic float.
    pub(crate) ty: Ty,
    pub(crate) kind: Kind,
    pub(crate) passing: Passing<'a>,
    pub(crate) differentiated: bool,
    /// Whether the sweeps take its type's twin. A trait and its impls may write one type in two
    /// ways, so theirs do even for an integer.
    pub(crate) has_twin: bool,
}

/// What a parameter or a result is.
#[derive(Clone)]
pub(crate) enum Kind {
    Data,
    Closure(Callable),
    Iterator(Yielding),
}

/// How a parameter is passed, and the type behind the reference.
#[derive(Clone, Copy)]
pub(crate) enum Passing<'a> {
    Value,
    Shared(&'a Type),
    Mutable(&'a Type),
}

impl Parameter<'_> {
    pub(crate) fn is_output(&self) -> bool {
        self.differentiated && matches!(self.passing, Passing::Mutable(_))
    }
}

/// Whether the type is one of MPI's communicators, or is bounded by a trait of theirs, as far as the names show.
fn is_communicator(written: &Type, generics: &Generics) -> bool {
    let is_trait = |bound: &syn::TypeParamBound| match bound {
        syn::TypeParamBound::Trait(bound) => {
            bound.path.segments.last().is_some_and(|last| last.ident == "Communicator" || last.ident == "Ranks")
        }
        _ => false,
    };
    cfg!(feature = "mpi")
        && match ungrouped(written) {
            Type::Reference(reference) => is_communicator(&reference.elem, generics),
            Type::ImplTrait(syn::TypeImplTrait { bounds, .. })
            | Type::TraitObject(syn::TypeTraitObject { bounds, .. }) => bounds.iter().any(is_trait),
            named => crate::ty::last_name(named).is_some_and(|name| {
                ["SimpleCommunicator", "CartesianCommunicator", "SharedCommunicator"].contains(&name.as_str())
                    || generics::bounds(generics)
                        .into_iter()
                        .any(|(bounded, bounds)| bounded == name && bounds.into_iter().any(is_trait))
            }),
        }
}

impl Kind {
    fn of(ty: &Type, generics: &Generics) -> Self {
        let iterator = || Yielding::of(ty, generics).map(Self::Iterator);
        Callable::of(ty, generics).map(Self::Closure).or_else(iterator).unwrap_or(Self::Data)
    }

    /// The types whose twins the sweeps name, for something of this kind that is `written` so.
    fn parts<'t>(&'t self, written: &'t Type) -> Vec<&'t Type> {
        match self {
            Self::Data => vec![written],
            Self::Closure(callable) => callable.inputs.iter().chain([&callable.output]).collect(),
            Self::Iterator(yielding) => vec![&yielding.item],
        }
    }
}

impl<'a> Signature<'a> {
    /// Fails if the forms cannot even be declared.
    pub(crate) fn new(function: &'a ItemFn, home: &'a Home, options: &'a Options) -> Result<Self, Vec<Error>> {
        let (sig, mut errors) = (&function.sig, Vec::new());
        let mut refuse = |at: &dyn ToTokens, message: &str| errors.push(Error::new_spanned(at, message));
        let or_skip =
            if options.outer.is_some() { ", or leave this one out with `#[differentiate(skip)]`" } else { "" };
        if let Some(token) = &sig.asyncness {
            refuse(
                token,
                &format!(
                    "an `async` function cannot be differentiated\nmove the computation into an ordinary function, and annotate that{or_skip}"
                ),
            );
        }
        if let Safety::Unsafe(token) = &sig.safety {
            refuse(
                token,
                &format!(
                    "an `unsafe` function cannot be differentiated\nmove the computation into a safe function, and annotate that{or_skip}"
                ),
            );
        }

        let (mut types, generics) = (home.types.clone(), generics::merged(&home.generics, &sig.generics));
        types.declare(&sig.generics, &options.floats);
        let result = match &sig.output {
            ReturnType::Type(_, ty) if Ty::of(ty) != Ty::unit() => Some(&**ty),
            _ => None,
        };
        let result_kind = result
            .filter(|result| generics::anonymous_parts(result).0)
            .map_or(Kind::Data, |result| Kind::of(result, &generics));
        let mut signature = Self {
            function,
            home,
            options,
            types,
            parameters: Vec::new(),
            result,
            result_kind,
            captures: None,
            seeding: Cell::default(),
        };
        for (position, input) in sig.inputs.iter().enumerate() {
            if let FnArg::Typed(input) = input {
                let parameter = signature.parameter(position, input, &generics, &mut refuse);
                signature.parameters.push(parameter);
            }
        }
        if let Some(result) = result.filter(|result| generics::anonymous_parts(result).0)
            && matches!(signature.result_kind, Kind::Data)
            && signature.differentiated().next().is_some()
        {
            refuse(
                result,
                &format!("no derivative follows a result that is known only by its traits\nname its type{or_skip}"),
            );
        }

        let mut names: Vec<_> =
            signature.parameters.iter().map(|parameter| parameter.name.unraw().to_string()).collect();
        let count = names.len();
        names.extend(generics.type_params().map(|param| param.ident.to_string()));
        for name in options.wrt.iter().flatten().chain(&options.passive) {
            let text = name.unraw().to_string();
            if !names.contains(&text) {
                let cure = match closest(&text, &names) {
                    Some(close) => format!("did you mean `{close}`?"),
                    None => format!("its parameters are `{}`", names[..count].join("`, `")),
                };
                refuse(name, &format!("`{}` has no parameter `{text}`\n{cure}", sig.ident));
            }
        }
        if errors.is_empty() { Ok(signature) } else { Err(errors) }
    }

    fn parameter(
        &self,
        position: usize,
        input: &'a syn::PatType,
        generics: &Generics,
        refuse: &mut dyn FnMut(&dyn ToTokens, &str),
    ) -> Parameter<'a> {
        let (options, written) = (self.options, &*input.ty);
        if let Some(attribute) = input.attrs.iter().find(|attribute| attribute.path().is_ident("cfg")) {
            refuse(
                attribute,
                "a parameter under `#[cfg]` cannot be differentiated\nput the `#[cfg]` on two versions of the function",
            );
        }
        let name = match &*input.pat {
            Pat::Ident(pattern) => pattern.ident.clone(),
            _ => format_ident!("parameter_{}", position + 1),
        };
        let passing = match ungrouped(written) {
            Type::Reference(to) if to.mutability.is_some() => Passing::Mutable(&to.elem),
            Type::Reference(to) => Passing::Shared(&to.elem),
            _ => Passing::Value,
        };
        let (ty, kind) = (self.written_ty(written), Kind::of(written, generics));
        let is_inert = match &kind {
            Kind::Data => ty.is_inert(),
            _ => kind.parts(written).into_iter().all(|part| Ty::of(part).is_inert()),
        };
        let named = |names: &[Ident]| names.iter().any(|other| other.unraw() == name.unraw());
        let asked_for = options.wrt.as_deref().is_some_and(named);
        if asked_for && named(&options.passive) {
            refuse(&name, &format!("`{name}` is named in both `wrt` and `passive`\nremove it from one"));
        } else if asked_for && is_inert {
            refuse(
                &name,
                &format!(
                    "`{name}` holds no float, so nothing can be differentiated with respect to it\nremove it from `wrt`"
                ),
            );
        }
        let is_passive_type = crate::ty::last_name(written).is_some_and(|last| {
            generics.type_params().any(|param| param.ident == last && options.is_passive(&param.ident))
        });
        let is_wanted = (options.wanted().is_none_or(named) || matches!(passing, Passing::Mutable(_)))
            && (asked_for || !options.is_passive(&name))
            && !is_passive_type
            && !is_communicator(written, generics);
        let differentiated = is_wanted && !is_inert;
        if let Some((what, instead)) = self.types.unsupported(written).filter(|_| differentiated) {
            refuse(
                written,
                &format!(
                    "{what} cannot carry a derivative\nuse {instead}, or if `{name}` needs none, write `#[differentiate(passive({name}))]`"
                ),
            );
        }
        let is_shared_with_trait =
            matches!((&self.home.site, &kind), (Site::Trait(_) | Site::TraitImpl(..), Kind::Data));
        let has_twin = differentiated || is_wanted && is_shared_with_trait;
        Parameter { pattern: &input.pat, name, written, ty, kind, passing, differentiated, has_twin }
    }

    /// What a type's syntax shows. The forms must not depend on what the macro can read elsewhere.
    fn written_ty(&self, written: &Type) -> Ty {
        Ty::read(written, &|named| if self.types.is_generic_float(named) { Ty::Float } else { Ty::Unknown })
    }

    pub(crate) fn differentiated(&self) -> impl Iterator<Item = &Parameter<'a>> {
        self.parameters.iter().filter(|parameter| parameter.differentiated)
    }

    pub(crate) fn receiver(&self) -> Option<&Parameter<'a>> {
        self.parameters.first().filter(|first| first.name == "self" && !matches!(self.home.site, Site::Keyed))
    }

    pub(crate) fn result_ty(&self) -> Ty {
        self.result.map_or_else(Ty::unit, |result| self.written_ty(result))
    }

    /// Whether every seed is in place before the function starts, so that a reverse sweep can begin
    /// before the forward sweep has ended.
    pub(crate) fn has_flat_outputs(&self) -> bool {
        self.has_public_forms()
            && matches!(self.home.site, Site::Free | Site::Inherent | Site::TraitImpl(..))
            && self.seeding.get() != Seeding::OnReturn
    }

    /// Whether it may map its differentiated parameters to one float, and change none of them.
    pub(crate) fn has_gradient(&self) -> bool {
        matches!(self.result_ty(), Ty::Float | Ty::Unknown)
            && self.differentiated().next().is_some()
            && !self.parameters.iter().any(Parameter::is_output)
    }

    /// The same function, which must be no closure, with other options.
    pub(crate) fn with_options<'o>(&'o self, options: &'o Options) -> Signature<'o> {
        let (types, parameters, result_kind) = (self.types.clone(), self.parameters.clone(), self.result_kind.clone());
        Signature { options, types, parameters, result_kind, captures: None, seeding: Cell::default(), ..*self }
    }

    /// Whether it has forms. The generic rows of a flat rule may or may not be slices, so no form could name their shadows.
    pub(crate) fn has_public_forms(&self) -> bool {
        self.has_shadows() && (self.options.rule.flat.is_none() || self.used_generics().1.is_empty())
    }

    /// Whether a caller could lend a shadow for each parameter, and be given one for the result.
    pub(crate) fn has_shadows(&self) -> bool {
        let is_data = |kind: &Kind, ty: &Type| matches!(kind, Kind::Data) && generics::has_shadow(ty);
        let borrows = |result: &Type| {
            let own = self.home.own.as_ref().filter(|_| generics::mentions(result, "Self"));
            [Some(result), own].into_iter().flatten().any(|ty| generics::set_lifetimes(&mut ty.clone(), "'_", true))
                || self.result_ty().has_refs()
        };
        self.captures.is_none()
            && !self.parameters.iter().any(|input| input.is_output() && self.is_kept(input))
            && self
                .differentiated()
                .all(|input| is_data(&input.kind, input.written) && !input.ty.pointee().has_mutable_refs())
            && self.result.is_none_or(|result| is_data(&self.result_kind, result) && !borrows(result))
    }

    /// Whether the parameter is a reference that may outlast the call, in the receiver, another parameter or the result.
    pub(crate) fn is_kept(&self, parameter: &Parameter) -> bool {
        let Type::Reference(syn::TypeReference { lifetime: Some(lifetime), .. }) = ungrouped(parameter.written) else {
            return false;
        };
        let keepers = self
            .parameters
            .iter()
            .filter_map(|other| if let Passing::Mutable(to) = other.passing { Some(to) } else { None });
        self.home.generics.lifetimes().any(|param| param.lifetime == *lifetime)
            || keepers.chain(self.result).any(|ty| generics::mentions(ty, &lifetime.ident))
    }

    /// The generic floats, and the other generic types that carry derivatives. Each of those comes
    /// with whether it must be `'static`.
    pub(crate) fn generic_types(&self) -> (Vec<Type>, Vec<(Type, bool)>) {
        let (floats, carried) = self.used_generics();
        // The bounds of a flat rule's rows already give them twins.
        (floats, if self.options.rule.flat.is_some() { Vec::new() } else { carried })
    }

    fn used_generics(&self) -> (Vec<Type>, Vec<(Type, bool)>) {
        let generics = generics::merged(&self.home.generics, &self.function.sig.generics);
        let is_trait = matches!(self.home.site, Site::Trait(_));
        let is_parameter =
            |name: &Ident| is_trait && name == "Self" || generics.type_params().any(|param| param.ident == *name);
        let parameters = self.parameters.iter().filter(|parameter| parameter.has_twin);
        let mut parts: Vec<_> = parameters.flat_map(|parameter| parameter.kind.parts(parameter.written)).collect();
        parts.extend(self.result.into_iter().flat_map(|result| self.result_kind.parts(result)));
        parts.extend(self.home.own.as_ref().filter(|_| parts.iter().any(|part| generics::mentions(part, "Self"))));
        let mut carried = generics::used_in(parts, &is_parameter);
        carried.retain(|(ty, _)| {
            let is_passive =
                |param: &syn::TypeParam| param.ident == generics::text(ty) && self.options.is_passive(&param.ident);
            !self.types.is_generic_float(ty) && !generics.type_params().any(is_passive)
        });
        let floats = self.types.generic_floats().filter_map(|text| syn::parse_str(text).ok());
        let floats = floats.filter(|float| !generics::used_in([float], &is_parameter).is_empty());
        let own_span = |float: Type| {
            syn::parse2(crate::ir::respan(float.to_token_stream(), self.function.sig.ident.span())).unwrap_or(float)
        };
        (floats.map(own_span).collect(), carried)
    }
}
