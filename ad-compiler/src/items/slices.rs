//! A parameter that is only known to be `AsRef<[T]>` is a `&[T]` in the derivatives.

use syn::{Error, FnArg, GenericParam, ItemFn, WherePredicate};

use crate::generics::{self, lent_slice, mentions, text};
use crate::signature::{Parameter, Signature};
use crate::ty::{Ty, ungrouped};

/// The traits that lend or make a value, through which no derivative follows.
const CONVERSIONS: [&str; 6] = ["AsMut", "AsRef", "Borrow", "BorrowMut", "Deref", "Into"];

/// Writes those of them that are differentiated as slices, if their types are named nowhere else.
pub(super) fn spell_out(function: &mut ItemFn, parameters: &[Parameter]) {
    let (mut changed, mut names) = (function.clone(), Vec::new());
    for (input, parameter) in changed.sig.inputs.iter_mut().zip(parameters) {
        if let (FnArg::Typed(input), true) = (input, parameter.has_twin)
            && let Some(slice) = lent_slice(&input.ty, &function.sig.generics)
        {
            let written = match ungrouped(&input.ty) {
                syn::Type::Reference(reference) => &reference.elem,
                other => other,
            };
            names.push(text(written));
            *input.ty = syn::parse_quote!(&#slice);
        }
    }
    let syn::Generics { params, where_clause, .. } = &mut changed.sig.generics;
    let is_named =
        |param: &GenericParam| matches!(param, GenericParam::Type(param) if names.contains(&param.ident.to_string()));
    *params = std::mem::take(params).into_iter().filter(|param| !is_named(param)).collect();
    if let Some(clause) = where_clause {
        let is_named = |predicate: &WherePredicate| matches!(predicate, WherePredicate::Type(predicate) if names.contains(&text(&predicate.bounded_ty)));
        clause.predicates = std::mem::take(&mut clause.predicates).into_iter().filter(|one| !is_named(one)).collect();
    }
    if !names.is_empty() && !names.iter().any(|name| mentions(&changed.sig, name) || mentions(&changed.block, name)) {
        *function = changed;
    }
}

/// Refuses each differentiated parameter whose floats can be reached only through some other conversion.
pub(super) fn refuse_conversions(signature: &Signature) -> Vec<Error> {
    let each = signature.differentiated().filter_map(|input| {
        let is_parameter = |name: &syn::Ident| signature.function.sig.generics.type_params().any(|param| param.ident == *name);
        let parameters = generics::used_in([input.written], &is_parameter);
        let conversion = parameters.iter().find_map(|(ty, _)| {
            let traits = Vec::from_iter(generics::traits_behind(ty, &signature.function.sig.generics));
            let [only] = traits[..] else { return None };
            let is_of_floats = mentions(only, "f64") || mentions(only, "f32");
            let is_of_number = only.ident == "Into" && generics::argument_of(only).is_some_and(|to| Ty::of(to).is_number());
            (is_of_floats && !is_of_number && CONVERSIONS.iter().any(|name| only.ident == name)).then(|| text(only))
        })?;
        let message = format!(
            "no derivative follows a value through `{conversion}` here\n\
             take the type that it gives, such as `&[f64]` or `&[Vec<f64>]`, or if it needs none, write `#[differentiate(passive({}))]`",
            input.name
        );
        Some(Error::new_spanned(input.written, message))
    });
    each.collect()
}
