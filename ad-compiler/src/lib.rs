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
mod schedule;
mod signature;
mod ty;

use proc_macro2::{Span, TokenStream};
use syn::visit_mut::VisitMut;
use syn::{Error, ItemFn};

use adjoint::{Adjoint, Sweeps};
use emit::Bodies;
use ir::{Op, Program, Var};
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
    let bodies = bodies(&signature, &options).map_err(|refusals| errors.extend(refusals)).ok();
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

fn bodies(signature: &Signature, options: &Options) -> Result<Bodies, Vec<Error>> {
    let mut program = lower::lower(signature)?;
    passes::prepare(&mut program, options);
    let mut outcomes = Vec::new();
    let tangent = options.tangent.then(|| {
        let mut program = program.clone();
        if !options.plain {
            passes::hoist_task_invariants(&mut program);
        }
        outcomes.push(schedule::schedule(&mut program, options, true));
        program
    });
    let mut adjoint = |sweeps| {
        let mut adjoint = adjoint::adjoint(program.clone(), sweeps, options);
        outcomes.push(schedule::schedule(&mut adjoint.program, options, false));
        adjoint
    };
    let has_loops = program.body.any(&|stmt| matches!(stmt.op, Op::Loop { .. } | Op::Forever | Op::Parallel { .. }));
    let split = options.adjoint.then(|| adjoint(Sweeps::Split));
    let joint = (options.adjoint && has_loops && signature.has_flat_outputs()).then(|| adjoint(Sweeps::Joint));
    // The last is the one that the public adjoint runs, if there is one.
    let mut errors = outcomes.last().map(|outcome| outcome.errors(options)).unwrap_or_default();
    let adjoints = split.iter().chain(&joint).map(|Adjoint { program, seed }| (program, Some(*seed)));
    errors.extend(
        tangent
            .iter()
            .map(|program| (program, None))
            .chain(adjoints)
            .find_map(|(program, seed)| internal_error(program, seed, signature)),
    );
    if errors.is_empty() { Ok(Bodies { tangent, split, joint }) } else { Err(errors) }
}

fn internal_error(program: &Program, seed: Option<Var>, signature: &Signature) -> Option<Error> {
    let given: Vec<_> = program
        .parameters
        .iter()
        .flat_map(|parameter| [Some(parameter.primal), parameter.twin])
        .chain([seed])
        .flatten()
        .collect();
    let fault = ir::verify(&program.vars, &program.body, &given).err()?;
    Some(Error::new(
        signature.function.sig.ident.span(),
        format!(
            "rayon-ad could not differentiate this function, through a fault of its own: {fault}\nplease report it"
        ),
    ))
}
