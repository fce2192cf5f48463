//! Which parameters are differentiated, and how each is passed.

use quote::{ToTokens, format_ident};
use syn::ext::IdentExt;
use syn::visit::Visit;
use syn::{Error, FnArg, Generics, Ident, ItemFn, Pat, ReturnType, Safety, Type};

use crate::options::{Options, closest};
use crate::ty::Ty;

pub(crate) struct Signature<'a> {
    pub(crate) function: &'a ItemFn,
    pub(crate) parameters: Vec<Parameter<'a>>,
    pub(crate) result: Option<&'a Type>,
}

pub(crate) struct Parameter<'a> {
    pub(crate) pattern: &'a Pat,
    /// The pattern's name, or one made up if it has none.
    pub(crate) name: Ident,
    pub(crate) written: &'a Type,
    pub(crate) ty: Ty,
    pub(crate) passing: Passing<'a>,
    pub(crate) differentiated: bool,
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

pub(crate) fn ungrouped(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => ungrouped(&group.elem),
        Type::Paren(paren) => ungrouped(&paren.elem),
        other => other,
    }
}

impl<'a> Signature<'a> {
    /// Fails if the forms cannot even be declared.
    pub(crate) fn new(function: &'a ItemFn, options: &Options) -> Result<Self, Vec<Error>> {
        let (sig, mut errors) = (&function.sig, Vec::new());
        let mut refuse = |at: &dyn ToTokens, message: &str| errors.push(Error::new_spanned(at, message));
        if let Some(token) = &sig.asyncness {
            refuse(
                token,
                "an `async` function cannot be differentiated\nmove the computation into an ordinary function, and annotate that",
            );
        }
        if let Safety::Unsafe(token) = &sig.safety {
            refuse(
                token,
                "an `unsafe` function cannot be differentiated\nmove the computation into a safe function, and annotate that",
            );
        }
        let mut parameters = Vec::new();
        for (position, input) in sig.inputs.iter().enumerate() {
            let FnArg::Typed(input) = input else {
                refuse(
                    input,
                    "methods cannot be differentiated yet\nannotate a free function that takes the fields it needs, and call that",
                );
                continue;
            };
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
            let passing = match ungrouped(&input.ty) {
                Type::Reference(to) if to.mutability.is_some() => Passing::Mutable(&to.elem),
                Type::Reference(to) => Passing::Shared(&to.elem),
                _ => Passing::Value,
            };
            let (ty, named) =
                (Ty::of(&input.ty), |names: &[Ident]| names.iter().any(|other| other.unraw() == name.unraw()));
            let asked_for = options.wrt.as_deref().is_some_and(named);
            let wanted = asked_for || options.wrt.is_none() || matches!(passing, Passing::Mutable(_));
            if asked_for && named(&options.passive) {
                refuse(&name, &format!("`{name}` is named in both `wrt` and `passive`\nremove it from one"));
            } else if asked_for && ty.is_inert() {
                refuse(
                    &name,
                    &format!(
                        "`{name}` holds no float, so nothing can be differentiated with respect to it\nremove it from `wrt`"
                    ),
                );
            }
            let differentiated = wanted && !ty.is_inert() && !named(&options.passive);
            if differentiated && is_abstract(&input.ty, &sig.generics) {
                refuse(
                    &input.ty,
                    &format!(
                        "generic, `impl` and `dyn` types cannot carry a derivative yet\n\
                     use `f64` or `f32`, or if `{name}` neither holds nor receives differentiated values, write `#[differentiate(passive({name}))]`"
                    ),
                );
            }
            if let Some((what, instead)) = crate::ty::unsupported(&input.ty).filter(|_| differentiated) {
                refuse(
                    &input.ty,
                    &format!(
                        "{what} cannot carry a derivative\nuse {instead}, or if `{name}` needs none, write `#[differentiate(passive({name}))]`"
                    ),
                );
            }
            parameters.push(Parameter { pattern: &input.pat, name, written: &input.ty, ty, passing, differentiated });
        }
        let result = match &sig.output {
            ReturnType::Type(_, ty) if Ty::of(ty) != Ty::unit() => Some(&**ty),
            _ => None,
        };
        if let Some(result) = result.filter(|result| is_abstract(result, &sig.generics)) {
            refuse(
                result,
                "a result of a generic, `impl` or `dyn` type cannot carry a derivative yet\nreturn floats, or tuples, arrays or `Vec`s of them",
            );
        }
        let names: Vec<_> = parameters.iter().map(|parameter| parameter.name.unraw().to_string()).collect();
        for name in options.wrt.iter().flatten().chain(&options.passive) {
            let text = name.unraw().to_string();
            if !names.contains(&text) {
                let cure = match closest(&text, &names) {
                    Some(close) => format!("did you mean `{close}`?"),
                    None => format!("its parameters are `{}`", names.join("`, `")),
                };
                refuse(name, &format!("`{}` has no parameter `{text}`\n{cure}", sig.ident));
            }
        }
        if errors.is_empty() { Ok(Self { function, parameters, result }) } else { Err(errors) }
    }

    pub(crate) fn differentiated(&self) -> impl Iterator<Item = &Parameter<'a>> {
        self.parameters.iter().filter(|parameter| parameter.differentiated)
    }

    pub(crate) fn result_ty(&self) -> Ty {
        self.result.map_or_else(Ty::unit, Ty::of)
    }

    /// Whether every seed is in place before the function starts, so that a reverse sweep can begin
    /// before the forward sweep has ended.
    pub(crate) fn has_flat_outputs(&self) -> bool {
        let mut outputs = self.parameters.iter().filter(|parameter| parameter.is_output());
        self.result_ty().is_flat()
            && outputs.all(|parameter| matches!(&parameter.ty, Ty::Ref { to, .. } if to.is_flat()))
    }
}

/// Whether the type stands for other types that the macro cannot name.
pub(crate) fn is_abstract(ty: &Type, generics: &Generics) -> bool {
    struct Finder<'g>(&'g Generics, bool);

    impl<'ast> Visit<'ast> for Finder<'_> {
        fn visit_type(&mut self, ty: &'ast Type) {
            self.1 |= match ty {
                Type::ImplTrait(_) | Type::TraitObject(_) => true,
                Type::Path(path) => self
                    .0
                    .type_params()
                    .any(|param| path.path.segments.first().is_some_and(|first| first.ident == param.ident)),
                _ => false,
            };
            match ty {
                // The error of a `Result` carries no derivative, whatever it is.
                Type::Path(path) if matches!(Ty::of(ty), Ty::Optional(_)) => {
                    if let Some(syn::PathArguments::AngleBracketed(arguments)) =
                        path.path.segments.last().map(|last| &last.arguments)
                    {
                        arguments.args.first().into_iter().for_each(|payload| self.visit_generic_argument(payload));
                    }
                }
                _ => syn::visit::visit_type(self, ty),
            }
        }
    }

    let mut finder = Finder(generics, false);
    finder.visit_type(ty);
    finder.1
}
