//! `f::pullback`, which runs the forward sweep and returns the reverse for later.

use proc_macro2::{Ident, Span};
use quote::{ToTokens, quote};

use super::{Argument, Width};
use crate::emit::{Emitter, Member, imports, runtime};
use crate::quoting::own_code;
use crate::signature::Passing;

impl Emitter<'_> {
    pub(super) fn pullback(&self, arguments: &[Argument], seed: &Ident) -> Option<Member> {
        let inputs = Vec::from_iter(arguments.iter().filter(|argument| argument.parameter.differentiated));
        let outputs = Vec::from_iter(inputs.iter().filter(|input| input.parameter.is_output()));
        let (has_result, value) =
            (self.signature.result.is_some(), self.as_carried(own_code!(view), own_code!(&__value)));
        if inputs.is_empty() || outputs.is_empty() && !has_result {
            return None;
        }
        let (adjoints, values): (Vec<_>, Vec<_>) =
            inputs.iter().map(|input| (&input.shadows[1], input.borrowed())).unzip();
        let twins = inputs.iter().map(|input| &input.twin);
        let are_shared = inputs.iter().map(|input| matches!(input.parameter.passing, Passing::Shared(_)));
        let forward = self.sweep_call("forward", arguments, |it| it.twin.to_token_stream(), None);

        // The name, the value, the cells, the seed and its type, of each output.
        let mut seeded =
            Vec::from_iter(outputs.iter().map(|it| {
                (it.text.as_str(), it.borrowed(), it.twin.to_token_stream(), &it.shadows[0], it.owned_shadow())
            }));
        seeded.extend(
            has_result
                .then(|| ("result", value.clone(), own_code!(__at), seed, Width::One.shadow(&self.carried_result()))),
        );
        let (names, results, cells, seeds, seed_types): (Vec<_>, Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
            seeded.into_iter().collect();
        let moved = arguments.iter().enumerate().filter_map(|(position, Argument { parameter, twin, .. })| {
            let (position, is_moved) = (syn::Index::from(position), matches!(parameter.passing, Passing::Value));
            (parameter.differentiated && is_moved).then(|| own_code!(__ad::add_to(__cx, #twin, __moved.#position);))
        });

        let (runtime, imports, result) = (runtime(Span::call_site()), imports(), &self.result_type);
        let ((parameters, receive), name) = (self.declare_arguments(arguments), self.public("pullback"));
        let ([declared, _, predicates], types) =
            (Self::generic_lists(&self.generics), inputs.iter().map(|it| it.owned_shadow()));
        let pullback = own_code!(#runtime::pullback::Pullback<(#(#seed_types),*), (#(#types),*)>);
        let (returns, returned) = if has_result {
            (quote!((#result, #pullback)), own_code!((__value, __reverse)))
        } else {
            (pullback, own_code!(__reverse))
        };
        Some(Member::new(
            own_code!(
                /// Runs the function, and also returns its reverse sweep, which can take any number of seeds later.
                #[inline]
                #[track_caller]
            ),
            own_code!(fn #name<#declared>(#(#parameters),*) -> #returns where #predicates),
            own_code!(
                #receive #imports
                type __D = __ad::One;
                let mut __recording = __ad::pullback::Recording::default();
                let mut __adjoints = __ad::pullback::Fixed::new((#(__ad::zero_shadow(#values)),*));
                let (#(#adjoints),*) = __adjoints.get();
                #(let #twins = __recording.input(#values, #adjoints, #are_shared);)*
                let __cx = &mut __recording.cx;
                let (__value, __twin, __pullback) = #forward;
                let __at = __recording.result(#value, __twin);
                let mut __seeds = __ad::pullback::Fixed::new((#(__ad::zero_shadow(#results)),*));
                let (#(#seeds),*) = __seeds.get();
                #(__recording.output(#names, #results, #cells, #seeds);)*
                let __reverse = __recording.finish(__seeds, __adjoints, move |__cx, ()| {
                    let __moved = __pullback(__cx, __ad::Twin::peek(__at));
                    #(#moved)*
                });
                #returned
            ),
        ))
    }
}
