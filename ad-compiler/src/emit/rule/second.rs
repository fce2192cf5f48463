//! The second derivative of a custom rule comes from the tangent of that rule: of `partials`, or of `adjoint`.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::ExprPath;
use syn::ext::IdentExt;
use syn::spanned::Spanned;

use super::{Argument, Emitter};
use crate::ir::code;
use crate::quoting::own_code;
use crate::signature::Passing;

/// What second derivatives add to the adjoint of a rule.
#[derive(Default)]
pub(super) struct Additions {
    /// Statements before the function is called, and after.
    pub(super) before: TokenStream,
    pub(super) after: TokenStream,
    /// The start of an `if`, whose `else` is the first-order reverse.
    pub(super) reverse: TokenStream,
}

impl Emitter<'_> {
    /// The path that `hessian` names, or else the tangent form of `rule`.
    fn tangent_of(&self, rule: &ExprPath) -> ExprPath {
        if let Some(path) = &self.options.rule.hessian {
            return path.clone();
        }
        let (mut path, count) = (rule.clone(), rule.path.segments.len());
        let is_type = |owner: &syn::PathSegment| owner.ident.to_string().starts_with(char::is_uppercase);
        let is_associated = rule.qself.is_some() || count > 1 && is_type(&rule.path.segments[count - 2]);
        let last = &mut path.path.segments[count - 1];
        if is_associated {
            last.ident = format_ident!("{}_tangent", last.ident.unraw(), span = last.ident.span());
        } else {
            let (ident, arguments) =
                (syn::Ident::new("tangent", last.ident.span()), std::mem::take(&mut last.arguments));
            path.path.segments.push(syn::PathSegment { ident, arguments });
        }
        path
    }

    /// Defines the result's `__twin`, and the `__changes` of the partials, which are already at hand.
    pub(super) fn changes_of_partials(&self, arguments: &[Argument], rule: &ExprPath) -> TokenStream {
        let (rule, inputs) =
            (self.tangent_of(rule), arguments.iter().filter(|argument| argument.parameter.differentiated));
        let given = arguments.iter().map(|argument| {
            let (shown, twin) = (argument.shown(false), argument.named("twin"));
            if argument.parameter.differentiated { own_code!(#shown, __ad::second::tangent(#twin)) } else { shown }
        });
        let (partials, twins): (Vec<_>, Vec<_>) =
            inputs.clone().map(|input| (input.named("partial"), input.named("twin"))).unzip();
        let (result, types) = (&self.result_type, Vec::from_iter(inputs.map(|input| input.parameter.written)));
        code!(rule.span()=>
            let __tangent: #result = #(__ad::second::cast::<_, #result>(__ad::Witness::new(), __ad::second::scaled(__ad::second::tangent(#twins), #partials)))+*;
            let __twin = __ad::second::carrying(__ad::Twin::blank(), __tangent);
            let __changes = <__D::Order as __ad::Order>::extra(|| {
                let (_, (#(#partials),*)): ((#(#types),*), (#(#types),*)) = #rule(#(#given,)* __value, __tangent);
                (#(#partials,)*)
            });
        )
    }

    pub(super) fn additions(&self, arguments: &[Argument]) -> Additions {
        let (true, Some(tangent), Some(adjoint)) =
            (self.options.hessian, &self.options.rule.tangent, &self.options.rule.adjoint)
        else {
            return Additions::default();
        };
        let (rule, lanes) =
            (self.tangent_of(adjoint), [own_code!(__ad::Second::ADJOINT), own_code!(__ad::Second::CHANGE)]);
        let lane = own_code!(__ad::Second::TANGENT);
        let [mut read, mut forwards, mut started, mut written, mut seeded, mut backwards, mut added] =
            <[Vec<TokenStream>; 7]>::default();
        let (mut olds, mut news) = (Vec::new(), Vec::new());
        for argument in arguments {
            forwards.push(argument.shown(true));
            backwards.push(argument.shown(true));
            if !argument.parameter.differentiated {
                continue;
            }
            let [entry, exit, old, new] = ["entry", "exit", "old", "new"].map(|role| argument.named(role));
            let (value, before, after) =
                (argument.borrowed(), argument.kept("before", true), argument.kept("after", true));
            let (shadows @ [adjoint, change], is_output) =
                (&["shadow", "change"].map(|role| argument.named(role)), argument.parameter.is_output());
            read.push(own_code!(#entry.read(#value, #lane)));
            let (forward, backward) = match argument.parameter.passing {
                Passing::Value => {
                    (own_code!(::core::clone::Clone::clone(&#old)), own_code!(::core::clone::Clone::clone(#old)))
                }
                Passing::Shared(_) => (quote!(&#old), old.to_token_stream()),
                Passing::Mutable(_) => {
                    started.push(own_code!(let mut #new = ::core::clone::Clone::clone(&#old);));
                    written.push(own_code!(#exit.write(#after, #lane, ::core::clone::Clone::clone(&#new));));
                    (quote!(&mut #new), own_code!(__ad::custom::Changed { before: #old, after: #new }))
                }
            };
            forwards.push(forward);
            backwards.extend([backward, quote!(&mut #adjoint, &mut #change)]);
            for (shadow, lane) in shadows.iter().zip(&lanes) {
                let start = if is_output {
                    own_code!(#exit.take(#after, #lane))
                } else {
                    own_code!(__ad::zero_shadow(#before))
                };
                seeded.push(own_code!(let mut #shadow = #start;));
                added.push(code!(rule.span()=> #entry.add(__cx, #before, #lane, #shadow);));
            }
            olds.push(old);
            news.extend(is_output.then_some(new));
        }
        if self.signature.result.is_some() {
            let value = self.as_carried(own_code!(view), own_code!(__kept.get()));
            forwards.push(own_code!(&__value));
            backwards.push(own_code!(__kept.get(), __tangent #(, __result.take(#value, #lanes))*));
        }
        let value = self.as_carried(own_code!(view), own_code!(&__value));
        let apply = code!(tangent.span()=>
            let __tangent = #tangent(#(#forwards),*);
            __result.write(#value, #lane, ::core::clone::Clone::clone(&__tangent));
        );
        Additions {
            before: own_code!(let __tangents = __ad::is_second::<__D>().then(|| (#(#read,)*));),
            after: own_code!(
                let __tangents = __tangents.map(|(#(#olds,)*)| {
                    #(#started)* #apply #(#written)*
                    (#(#olds,)* #(#news,)* __tangent,)
                });
            ),
            reverse: code!(rule.span()=>
                if let ::core::option::Option::Some((#(#olds,)* #(#news,)* __tangent,)) = &__tangents {
                    #(#seeded)*
                    let () = #rule(#(#backwards),*);
                    #(#added)*
                } else
            ),
        }
    }
}
