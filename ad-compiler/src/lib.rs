//! The source transformation behind `#[differentiate]`, as a plain library.
//!
//! ```text
//! syntax -> lower -> IR -> passes -> (tangent | adjoint) -> schedule -> emit -> tokens
//! ```
//!
//! `ARCHITECTURE.md` in the repository explains the design.

mod adjoint;
mod emit;
mod ir;
mod limits;
mod lower;
mod options;
mod passes;
mod pipeline;
mod schedule;
mod signature;
mod ty;

use proc_macro2::{Span, TokenStream};
use syn::visit_mut::VisitMut;
use syn::{Error, ItemFn};

use options::Options;
use signature::Signature;

/// Expands `#[differentiate(options)] item`: the item as it is, its forms, and any errors.
pub fn differentiate(options: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Vec::new();
    let forms = forms(options, &item, &mut errors);
    // The item stays even if it is refused, so that editors and its callers keep working.
    let mut expanded = item;
    expanded.extend(forms);
    let mut reported = std::collections::HashSet::new();
    errors.retain(|error| reported.insert((format!("{:?}", error.span()), error.to_string())));
    expanded.extend(errors.into_iter().map(Error::into_compile_error));
    expanded
}

/// Lays out generated items for reading.
fn format(items: &TokenStream) -> String {
    /// Writes the runtime's path as the bodies do.
    struct Abbreviator;

    impl VisitMut for Abbreviator {
        fn visit_type_path_mut(&mut self, ty: &mut syn::TypePath) {
            let before = ty.path.segments.len();
            syn::visit_mut::visit_type_path_mut(self, ty);
            ty.qself.iter_mut().for_each(|qself| qself.position -= before - ty.path.segments.len());
        }

        // A qualified path counts its segments, and only those of types are worth the trouble.
        fn visit_expr_path_mut(&mut self, expr: &mut syn::ExprPath) {
            if expr.qself.is_none() {
                self.visit_path_mut(&mut expr.path);
            }
        }

        fn visit_path_mut(&mut self, path: &mut syn::Path) {
            syn::visit_mut::visit_path_mut(self, path);
            if path.segments.len() > 2 && path.segments[0].ident == "rayon_ad" && path.segments[1].ident == "__private"
            {
                let rest = path.segments.iter().skip(2);
                *path = syn::parse_quote!(__ad #(::#rest)*);
            }
        }
    }

    let Ok(mut file) = syn::parse2(items.clone()) else { return items.to_string() };
    Abbreviator.visit_file_mut(&mut file);
    prettyplease::unparse(&file)
}

fn forms(options: TokenStream, item: &TokenStream, errors: &mut Vec<Error>) -> Option<TokenStream> {
    let options = Options::parse(options, errors);
    let function =
        limits::check_tokens(item).and_then(|()| parse_function(item)).map_err(|error| errors.push(error)).ok()?;
    let refusals = limits::check_syntax(&function);
    if !refusals.is_empty() {
        errors.extend(refusals);
        return None;
    }
    let signature = Signature::new(&function, &options).map_err(|refusals| errors.extend(refusals)).ok()?;
    let bodies = pipeline::bodies(&signature, &options).map_err(|refusals| errors.extend(refusals)).ok();
    Some(emit::emit(&signature, &options, bodies.as_ref()))
}

fn parse_function(item: &TokenStream) -> syn::Result<ItemFn> {
    let span = match syn::parse2(item.clone())? {
        syn::Item::Fn(function) => return Ok(function),
        syn::Item::Impl(block) => block.impl_token.span,
        syn::Item::Trait(declaration) => declaration.trait_token.span,
        syn::Item::Mod(module) => module.mod_token.span,
        _ => Span::call_site(),
    };
    Err(Error::new(
        span,
        "only free functions can be differentiated so far\nmove the computation into a function outside any `impl` or trait, and put `#[differentiate]` on that",
    ))
}
