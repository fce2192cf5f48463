//! What the forms add for a function that may work with other processes. `ad_runtime::custom` explains why.

use proc_macro2::{Ident, TokenStream};
use quote::format_ident;

use super::Argument;
use crate::emit::{Emitter, runtime};
use crate::ir::Op;
use crate::options::Seeds;
use crate::quoting::own_code;
use crate::signature::Site;

impl Emitter<'_> {
    fn may_have_peers(&self) -> bool {
        let programs = [true, false].map(|is_tangent| self.bodies?.program(is_tangent, false));
        let has_calls =
            programs.into_iter().flatten().any(|program| program.body.any(&|stmt| matches!(stmt.op, Op::Call(_))));
        // A trait's forms run the bodies of its impls.
        let is_unseen = matches!(self.signature.home.site, Site::Trait(_));
        self.options.effects || (has_calls || is_unseen) && self.options.may_have_effects()
    }

    /// Defines `__ledger`, before a forward sweep.
    pub(super) fn open_ledger(&self) -> Option<TokenStream> {
        let convention = match self.options.seeds {
            None => own_code!(ByType),
            Some(Seeds::Parts) => own_code!(Parts),
            Some(Seeds::Copies) => own_code!(Copies),
            Some(Seeds::Once) => own_code!(Once),
            Some(Seeds::Each) => own_code!(Each),
        };
        let name = self.signature.function.sig.ident.to_string();
        self.may_have_peers().then(
            || own_code!(let __ledger = __ad::custom::Ledger::open(#name, __ad::custom::Convention::#convention);),
        )
    }

    /// What `__ledger` has found, after a forward sweep.
    pub(super) fn agreement(&self, arguments: &[Argument]) -> TokenStream {
        let parameters = arguments.iter().filter(|argument| self.is_copy(argument)).map(|argument| &argument.text);
        let result = self.result_is_copy().then(|| own_code!(::core::option::Option::None));
        own_code!(__ledger.agreement(&[#(::core::option::Option::Some(#parameters),)* #result]))
    }

    fn is_copy(&self, argument: &Argument) -> bool {
        argument.parameter.is_output() && self.parameter_is_copy(&argument.parameter.name)
    }

    /// Whether the seeds of a `&mut` parameter may turn out not to count, which a joint adjoint would learn too late.
    pub(super) fn may_drop_seeds(&self, arguments: &[Argument]) -> bool {
        match self.options.seeds {
            Some(Seeds::Copies) => arguments.iter().any(|argument| argument.parameter.is_output()),
            Some(Seeds::Parts | Seeds::Each) => false,
            Some(Seeds::Once) | None => arguments.iter().any(|argument| self.is_copy(argument)),
        }
    }

    /// The statements of an adjoint form before the shadows are bound, and after the forward sweep. Those may change
    /// the `seed`, which a joint adjoint has used by then.
    pub(super) fn agree_on_seeds(&self, arguments: &[Argument], seed: &Ident) -> Option<[TokenStream; 2]> {
        let (mut before, mut after) = (self.open_ledger()?, TokenStream::new());
        if self.signature.result.is_some() {
            let value = self.as_carried(own_code!(view), own_code!(&__value));
            before.extend(own_code!(let mut #seed = #seed;));
            after.extend(own_code!(__agreement.settle_result::<_, __D>(#value, &mut #seed);));
        }
        let are_parts = matches!(self.options.seeds, Some(Seeds::Parts | Seeds::Each));
        for output in arguments.iter().filter(|argument| argument.parameter.is_output() && !are_parts) {
            let (Argument { text, shadows: [_, shadow], twin, .. }, value) = (output, output.borrowed());
            let survey = format_ident!("__{twin}_seeds", span = twin.span());
            before.extend(own_code!(let #survey = __ad::custom::Survey::of_parameter::<_, __D>(#value, #shadow);));
            after.extend(own_code!(__agreement.settle_parameter(#text, #value, &#twin, &#survey);));
        }
        let agreement = self.agreement(arguments);
        Some([before, own_code!(if let ::core::option::Option::Some(__agreement) = #agreement { #after })])
    }

    /// One of the calls that `check` and `problem` make, as the rules with `effects` are told.
    pub(super) fn probing(&self, call: TokenStream) -> TokenStream {
        let runtime = runtime(proc_macro2::Span::call_site());
        if self.may_have_peers() { own_code!({ let __probing = #runtime::custom::probing(); #call }) } else { call }
    }
}
