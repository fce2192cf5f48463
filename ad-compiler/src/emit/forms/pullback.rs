//! `f::pullback`, which runs the forward sweep and returns the reverse for later.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};

use super::{Argument, Width};
use crate::emit::{Emitter, Member, imports, runtime};
use crate::quoting::own_code;
use crate::signature::Passing;

/// What takes a seed: a `&mut` parameter, or the result.
struct Output<'o> {
    name: &'o str,
    /// A `&` to it.
    value: TokenStream,
    cells: TokenStream,
    /// The name and the type of its seed.
    seed: &'o Ident,
    ty: TokenStream,
}

impl Argument<'_> {
    fn output(&self) -> Output<'_> {
        let (value, cells, ty) = (self.borrowed(), self.twin.to_token_stream(), self.owned_shadow());
        Output { name: &self.text, value, cells, seed: &self.shadows[0], ty }
    }
}

impl Emitter<'_> {
    pub(super) fn pullback(&self, arguments: &[Argument], seed: &Ident) -> Option<Member> {
        let inputs = Vec::from_iter(arguments.iter().filter(|argument| argument.parameter.differentiated));
        let changed = Vec::from_iter(inputs.iter().filter(|input| input.parameter.is_output()));
        let (has_result, value) =
            (self.signature.result.is_some(), self.as_carried(own_code!(view), own_code!(&__value)));
        if inputs.is_empty() || changed.is_empty() && !has_result {
            return None;
        }
        let (adjoints, values): (Vec<_>, Vec<_>) =
            inputs.iter().map(|input| (&input.shadows[1], input.borrowed())).unzip();
        let twins = inputs.iter().map(|input| &input.twin);
        let are_shared = inputs.iter().map(|input| matches!(input.parameter.passing, Passing::Shared(_)));
        let forward = self.sweep_call("forward", arguments, |it| it.twin.to_token_stream(), None);

        let result = Output {
            name: "result",
            value: value.clone(),
            cells: own_code!(__at),
            seed,
            ty: Width::One.shadow(&self.carried_result()),
        };
        let outputs =
            Vec::from_iter(changed.iter().map(|argument| argument.output()).chain(has_result.then_some(result)));
        let (results, seeds, seed_types) =
            (outputs.iter().map(|it| &it.value), outputs.iter().map(|it| it.seed), outputs.iter().map(|it| &it.ty));
        let paired = outputs.iter().map(
            |Output { name, value, cells, seed, .. }| own_code!(__recording.output(#name, #value, #cells, #seed);),
        );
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
        let (ledger, spread) = (self.open_ledger(), self.spread_views(arguments));
        let agreement = ledger.as_ref().map(|_| self.agreement(arguments));
        let agree = agreement.map(|it| own_code!(__recording.agree(#it, #has_result.then_some(#value));));
        Some(Member::new(
            own_code!(
                /// Runs the function, and also returns its reverse sweep, which can take any number of seeds later.
                #[inline]
                #[track_caller]
            ),
            own_code!(fn #name<#declared>(#(#parameters),*) -> #returns where #predicates),
            own_code!(
                #receive #imports #spread
                type __D = __ad::One;
                let mut __recording = __ad::pullback::Recording::default();
                let mut __adjoints = __ad::pullback::Fixed::new((#(__ad::zero_shadow(#values)),*));
                let (#(#adjoints),*) = __adjoints.get();
                #(let #twins = __recording.input(#values, #adjoints, #are_shared);)*
                let __cx = &mut __recording.cx;
                #ledger
                let (__value, __twin, __pullback) = #forward;
                let __at = __recording.result(#value, __twin);
                #agree
                let mut __seeds = __ad::pullback::Fixed::new((#(__ad::zero_shadow(#results)),*));
                let (#(#seeds),*) = __seeds.get();
                #(#paired)*
                let __reverse = __recording.finish(__seeds, __adjoints, move |__cx, ()| {
                    let __moved = __pullback(__cx, __ad::Twin::peek(__at));
                    #(#moved)*
                });
                #returned
            ),
        ))
    }
}
