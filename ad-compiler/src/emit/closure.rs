//! A closure that is passed to a sweep, or returned from one, as a sweep itself.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};

use super::body::Writer;
use super::names::Names;
use super::sweeps::{Written, write};
use super::types::Mode;
use crate::ir::{Effect, Lambda, Op, Stmt};
use crate::quoting::own_code;

pub(super) fn closure(lambda: &Lambda, mode: Mode, is_second: bool) -> TokenStream {
    let (Some(mut program), captured) =
        (lambda.bodies.program(mode == Mode::Tangent, is_second).cloned(), lambda.captures.len())
    else {
        return TokenStream::new();
    };
    if let Some(position) = program.body.stmts.iter().position(|stmt| matches!(stmt.op, Op::Reverse)) {
        let (span, twin, witness) = (Span::call_site(), program.body.results[1], program.vars.helper("result_type"));
        let reverse = &mut program.body.stmts[position].regions[0];
        // The captures are references and integers, which have no adjoints of their own.
        reverse.results.drain(..captured);
        // No signature gives the seed its type.
        let seed = reverse.params[0];
        reverse.stmts.insert(
            0,
            Stmt::plain(span, [], Effect::Pure, own_code!(__ad::same_type(&#seed, &__ad::zero_bar(#witness)))),
        );
        program
            .body
            .stmts
            .insert(position, Stmt::plain(span, [witness], Effect::Pure, own_code!(__ad::type_of(&#twin))));
    }
    let mut writer = Writer::new(&program, Names::for_function(&lambda.function), mode == Mode::Tangent);
    (writer.erases, writer.is_second, writer.seed_type) = (true, is_second, quote!(_));
    let Written { values, twins, body, .. } = write(writer, &program, None);

    // The captures are named before the closure's own variables can hide them.
    let parameters: Vec<_> = (0..lambda.written.len()).map(|position| format_ident!("__argument{position}")).collect();
    let given: Vec<_> = (0..lambda.written.len()).map(|position| format_ident!("__twin{position}")).collect();
    let (inputs, output) = match &lambda.callable {
        Some(callable) => mode.swept(callable),
        None => {
            let written = lambda.written.iter().map(|ty| ty.as_ref().map_or_else(|| quote!(_), |ty| quote!(#ty)));
            (
                written
                    .chain([own_code!(&mut __ad::Context<#mode>)])
                    .chain(std::iter::repeat_n(quote!(_), given.len() + 1))
                    .collect(),
                quote!(_),
            )
        }
    };
    let names = parameters
        .iter()
        .map(|name| quote!(#name))
        .chain([own_code!(__cx), own_code!(__captures)])
        .chain(given.iter().map(|name| quote!(#name)));
    let captures = lambda.captures.iter().map(|(capture, _)| capture);
    let revealed = lambda.witness.map(|witness| {
        let active = lambda.captures.iter().zip(&twins).filter(|((_, is_active), _)| *is_active);
        let pattern = active.rfold(quote!(_), |rest, (_, twin)| quote!((#twin, #rest)));
        own_code!(let #pattern = __ad::calls::closure::reveal(__captures, #witness);)
    });
    let (keyword, own_twins) = (lambda.is_move.then(|| quote!(move)), &twins[captured..]);
    let (prefix, items) = (&lambda.prefix, &program.items);
    own_code!(#prefix #keyword |#(#names: #inputs),*| -> #output {
        let (#(#values,)*) = (#(#captures,)* #(#parameters,)*);
        let (#(#own_twins,)*) = (#(#given,)*);
        #revealed
        #items
        #body
    })
}
