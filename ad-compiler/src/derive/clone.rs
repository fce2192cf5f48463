//! A `clone` is mirrored as a plain copy, so one that is written by hand must be that.

use quote::ToTokens;
use syn::{Error, Expr, Pat, Stmt};

use super::{Record, Variant};
use crate::declarations::Types;
use crate::generics::text;

impl Record<'_> {
    /// Refuses the type if its module has a `Clone` for it that may do more than copy its floats.
    pub(super) fn check_clone(&self, types: &Types) -> Option<Error> {
        let name = &self.input.ident;
        let clone = types.method(&types.path(&name.clone().into()), "clone", |function| function.is_of_trait)?;
        let message = format!(
            "derivatives follow `clone` as a plain copy, and the `Clone` of `{name}` may be something else\n\
             derive `Clone`, or have it clone each field that is not `#[passive]`; give any other copy a method of its own"
        );
        (!self.is_copy(&clone.syntax.block)).then(|| Error::new(name.span(), message))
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
        is_copied && !before.iter().any(|stmt| crate::generics::mentions(stmt, "return"))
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
