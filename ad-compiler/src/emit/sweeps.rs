//! The hidden functions that hold the differentiated code, for any number of directions `__D`.
//! Each takes the context, the user's arguments, and then a twin for each.

use proc_macro2::{Span, TokenStream};
use quote::quote;

use super::body::Writer;
use super::{Emitter, imports, runtime};
use crate::adjoint::Adjoint;
use crate::ir::{Op, Program, Var, code};
use crate::pipeline::Bodies;

/// A program, its writer, and its seed with the seed's type if it is given one.
type Body<'p> = (Writer<'p>, &'p Program, Option<(Var, &'p TokenStream)>);

impl Emitter<'_> {
    pub(super) fn sweeps(&self, bodies: Option<&Bodies>) -> TokenStream {
        let span = Span::call_site();
        let (runtime, result) = (runtime(span), &self.result_type);
        let [tangent, adjoint] = [code!(span=> #runtime::Tangent<__D>), code!(span=> #runtime::Adjoint<__D>)];
        let seed = Self::of("BarOf", result, &adjoint);
        let adjoints = self
            .parameters()
            .map(|(parameter, ty)| if parameter.differentiated { Self::of("BarOf", ty, &adjoint) } else { quote!(()) });
        let adjoints = quote!((#(#adjoints,)*));

        let program = bodies.and_then(|bodies| bodies.tangent.as_ref());
        let twin = Self::of("TwinOf", result, &tangent);
        let missing = (!self.options.tangent).then(|| code!(span=> + #runtime::fallback::TangentWasRequested));
        let tangent = self.sweep(
            code!(span=> __tangent),
            &tangent,
            missing,
            quote!((#result, #twin, ())),
            program.map(|program| (Writer::new(program, self.names.clone(), true), program, None)),
        );

        let split = bodies.and_then(|bodies| bodies.split.as_ref()).map(|split| &split.program);
        // An unnamed pullback can be inlined into its caller's, but cannot be part of its own type.

        let erases =
            self.is_generic() || split.is_none_or(|program| program.body.any(&|stmt| matches!(stmt.op, Op::Call(_))));
        let pullback = if erases {
            code!(span=> #runtime::Erased<#adjoint, #seed, #adjoints>)
        } else {
            code!(span=> impl ::core::ops::FnOnce(&mut #runtime::Context<#adjoint>, #seed) -> #adjoints + ::core::marker::Copy + use<__D>)
        };
        let writer = split.map(|program| {
            let mut writer = Writer::new(program, self.names.clone(), false);
            (writer.erases, writer.seed_type) = (erases, seed.clone());
            (writer, program, None)
        });
        let twin = Self::of("TwinOf", result, &adjoint);
        let missing = (!self.options.adjoint).then(|| code!(span=> + #runtime::fallback::AdjointWasRequested));
        let forward =
            self.sweep(code!(span=> __forward), &adjoint, missing, quote!((#result, #twin, #pullback)), writer);

        let joint = bodies.and_then(|bodies| bodies.joint.as_ref()).map(|Adjoint { program, seed: var }| {
            let writer = Writer::new(program, self.names.clone(), false);
            self.sweep(
                code!(span=> __adjoint),
                &adjoint,
                None,
                quote!((#result, #adjoints)),
                Some((writer, program, Some((*var, &seed)))),
            )
        });
        quote!(#tangent #forward #joint)
    }

    fn sweep(
        &self,
        name: TokenStream,
        mode: &TokenStream,
        bound: Option<TokenStream>,
        returns: TokenStream,
        body: Option<Body>,
    ) -> TokenStream {
        let span = Span::call_site();
        let (runtime, count) = (runtime(span), self.parameter_types.len());
        let (mut values, mut twins, mut seed) = (vec![quote!(_); count], vec![quote!(_); count], None);
        let block = match body {
            None => code!(span=> ::core::unreachable!()),
            Some((mut writer, program, given)) => {
                for (position, parameter) in program.parameters.iter().enumerate() {
                    values[position] = writer.spell(parameter.primal, span);
                    parameter.twin.inspect(|&twin| twins[position] = writer.spell(twin, span));
                }
                seed = given.map(|(var, ty)| (writer.spell(var, span), ty)).map(|(name, ty)| quote!(#name: #ty));
                let (imports, items, stmts) = (imports(), &program.items, writer.statements(&program.body));
                let results: Vec<_> = program.body.results.iter().map(|&result| writer.spell(result, span)).collect();
                let results = match &results[..] {
                    [value, adjoints @ ..] if seed.is_some() => quote!((#value, (#(#adjoints,)*))),
                    [value, twin] => quote!((#value, #twin, ())),
                    _ => quote!((#(#results),*)),
                };
                {
                    let body = super::body::widened(&program.body, quote!(#stmts #results));
                    quote!(#imports #items #body)
                }
            }
        };
        let twin_types = self.parameters().map(|(parameter, ty)| {
            if parameter.differentiated { Self::of("TwinOf", ty, mode) } else { code!(span=> #runtime::Passive) }
        });
        let Self { declared_generics, predicates, parameter_types, .. } = self;
        code!(span=>
            #[doc(hidden)]
            #[inline]
            pub fn #name<#declared_generics __D: #runtime::Directions #bound>(
                __cx: &mut #runtime::Context<#mode>,
                #(#values: #parameter_types,)*
                #(#twins: #twin_types,)*
                #seed
            ) -> #returns
            where #predicates
            { #block }
        )
    }
}
