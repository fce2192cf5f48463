//! A `clone` is mirrored as a plain copy, so one that is written by hand must be that.

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::{DeriveInput, Error, Expr, ItemImpl, Pat, Stmt, Type};

use super::{Record, Variant};
use crate::declarations::Types;
use crate::generics::{mentions, merged, text};
use crate::ir::code;
use crate::items::{functions, implement, in_scope_of};
use crate::quoting::own_code;

/// Checks an annotated `impl Clone`, and tells the derive so.
pub(crate) fn vouch_for_clone(block: &ItemImpl, types: &Types, errors: &mut Vec<Error>) -> TokenStream {
    let Some(input) = declaration(types, &block.self_ty).filter(|_| types.has_twin(&types.declared(&block.self_ty)))
    else {
        return TokenStream::new();
    };
    let clone = functions(block).find(|function| function.sig.ident == "clone");
    if let (Ok(record), Some(clone)) = (Record::new(&input, types), clone) {
        errors.extend(record.refusal(&clone.block, clone.sig.ident.span()));
    }
    implement(block, own_code!(__ad::unseen::ClonesPlainly), TokenStream::new())
}

fn declaration(types: &Types, written: &Type) -> Option<DeriveInput> {
    let Type::Path(path) = crate::ty::ungrouped(written) else { return None };
    crate::items::declaration(types, path)
}

impl Record<'_> {
    /// Refuses the type if it has a `Clone` that may do more than copy its floats.
    pub(super) fn check_clone(&self, types: &Types) -> Option<TokenStream> {
        let (name, (_, arguments, _)) = (&self.input.ident, self.input.generics.split_for_impl());
        if let Some(clone) = types.method(&types.path(&name.clone().into()), "clone", |function| function.is_of_trait) {
            // An annotated one reports its own fault.
            let refusal = self.refusal(&clone.syntax.block, name.span()).filter(|_| clone.options.is_none());
            return refusal.map(Error::into_compile_error);
        }
        // Only the file's text shows the other derives.
        let own = syn::parse_quote!(#name #arguments);
        declaration(types, &own)
            .filter(|written| !written.attrs.iter().any(|attribute| mentions(attribute, "Clone")))?;
        let mut generics = merged(&self.input.generics, &Default::default());
        generics.type_params_mut().for_each(|param| param.bounds.push(syn::parse_quote!(::core::clone::Clone)));
        Some(in_scope_of(&generics, &own, code!(name.span()=> <__ad::unseen::Asked<Self>>::any_clone_is_plain();)))
    }

    fn refusal(&self, clone: &syn::Block, span: Span) -> Option<Error> {
        let name = &self.input.ident;
        let message = format!(
            "derivatives follow `clone` as a plain copy, and the `Clone` of `{name}` may be something else\n\
             derive `Clone`, or have it clone each field that is not `#[passive]`; give any other copy a method of its own"
        );
        (!self.is_copy(clone)).then(|| Error::new(span, message))
    }

    fn is_copy(&self, body: &syn::Block) -> bool {
        let Some((Stmt::Expr(tail, None), before)) = body.stmts.split_last() else { return false };
        let is_copied = match (tail, &self.variants[..]) {
            _ if text(tail) == "*self" => true,
            (Expr::Match(choice), _) if ["self", "*self"].contains(&text(&choice.expr).as_str()) => {
                choice.arms.iter().all(|arm| self.variants.iter().any(|variant| variant.is_copied_by_arm(arm)))
            }
            (_, [only]) => only.is_built_from(tail, &|member| Some(format!("self.{member}"))),
            _ => false,
        };
        // An earlier statement must not return something else.
        is_copied && !before.iter().any(|stmt| mentions(stmt, "return"))
    }
}

impl Variant<'_> {
    /// Whether `made` has, in each differentiated field, a copy of what `source` names for that field.
    fn is_built_from(&self, made: &Expr, source: &dyn Fn(&str) -> Option<String>) -> bool {
        let (path, parts): (&dyn ToTokens, Vec<_>) = match made {
            Expr::Struct(literal) => {
                (&literal.path, literal.fields.iter().map(|field| (text(&field.member), &field.expr)).collect())
            }
            Expr::Call(call) => (
                &call.func,
                call.args.iter().enumerate().map(|(position, part)| (position.to_string(), part)).collect(),
            ),
            other => (other, Vec::new()),
        };
        let last = text(path).rsplit("::").next().unwrap_or_default().to_owned();
        let takes_the_rest =
            matches!(made, Expr::Struct(literal) if literal.rest.as_ref().is_some_and(|rest| text(rest) == "*self"));
        let is_copied = |member: String| match (parts.iter().find(|(own, _)| *own == member), source(&member)) {
            (Some((_, part)), Some(source)) => {
                let part = text(part);
                [".clone()", ".to_vec()", ".to_owned()", ""]
                    .iter()
                    .any(|copy| part.trim_start_matches('*') == format!("{source}{copy}"))
            }
            (part, _) => part.is_none() && takes_the_rest,
        };
        self.name.map_or(last.starts_with(char::is_uppercase), |name| *name == last)
            && self.carried().all(|(field, _)| is_copied(text(&field.member)))
    }

    fn is_copied_by_arm(&self, arm: &syn::Arm) -> bool {
        let (path, bound): (&dyn ToTokens, Vec<_>) = match &arm.pat {
            Pat::Struct(pattern) => {
                (&pattern.path, pattern.fields.iter().map(|field| (text(&field.member), &*field.pat)).collect())
            }
            Pat::TupleStruct(pattern) => (
                &pattern.path,
                pattern.elems.iter().enumerate().map(|(position, part)| (position.to_string(), part)).collect(),
            ),
            other => (other, Vec::new()),
        };
        let source = |member: &str| match bound.iter().find(|(own, _)| own == member)? {
            (_, Pat::Ident(name)) => Some(name.ident.to_string()),
            _ => None,
        };
        self.name.is_none_or(|name| text(path).rsplit("::").next() == Some(&name.to_string()))
            && self.is_built_from(&arm.body, &source)
    }
}
