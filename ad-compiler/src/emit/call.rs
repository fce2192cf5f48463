//! How a call reaches the derivative of its callee. `ad_runtime::dispatch` explains the scheme.

use std::collections::BTreeMap;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;

use super::beside;
use super::closure::closure;
use super::types::Mode;
use crate::attribute::key;
use crate::declarations::library::Library;
use crate::ir::{Argument, Callee, Op, Program, Receiver, Stmt, Target, Template, Var, code, generated};
use crate::quoting::own_code;

/// The longest argument list that `ad_runtime::dispatch::free` has a stand-in for.
const MOST_FALLBACK_ARGUMENTS: usize = 12;

/// The longest tuple of adjoints that `ad_runtime::dispatch::Pad` makes.
const MOST_PADDED: usize = 16;

/// The most operands that a rule of `ad_runtime::library` takes.
const MOST_RULED_OPERANDS: usize = 3;

/// One call, in terms of the variables that it was made with.
struct Call<'c> {
    span: Span,
    mode: Mode,
    arguments: Vec<TokenStream>,
    /// Whether a closure among them is a sweep, which only a callee's own sweep can take.
    has_sweep: bool,
    twins: &'c [Var],
}

/// `args` are the statement's, spelt.
pub(super) fn call(
    callee: &Callee,
    stmt: &Stmt,
    args: Vec<TokenStream>,
    is_tangent: bool,
    is_second: bool,
) -> TokenStream {
    let (span, mode, count) =
        (stmt.span, if is_tangent { Mode::Tangent } else { Mode::Adjoint }, callee.mentions.len() / 2);
    let arguments = callee.arguments.iter().map(|argument| match argument {
        Argument::Value(value) | Argument::Swept(value) => value.clone(),
        Argument::Closure(lambda) => closure(lambda, mode, is_second),
    });
    let has_sweep = callee.arguments.iter().any(Argument::is_sweep);
    let call = Call {
        span,
        mode,
        arguments: arguments.collect(),
        has_sweep,
        twins: &callee.mentions[count..][..callee.pulled.end],
    };
    let mut tokens = match &callee.target {
        Target::Free(path) => call.free(path),
        Target::Associated { path, is_of_trait, witnesses } => call.associated(path, *is_of_trait, witnesses),
        Target::Method { name, turbofish, stand_in_generics, gates, receiver } => {
            call.method(name, turbofish.as_ref(), stand_in_generics, *gates, receiver)
        }
        Target::Operator { name, plain, place } => call.operator(name, plain, place.as_ref()),
        Target::OfResult { name, plain } => call.of_result(name, plain),
        Target::Ruled { gate, plain } => call.ruled(
            &call.arguments,
            |_, _| code!(span=> <__ad::library::#gate as ::core::default::Default>::default()),
            plain,
        ),
        Target::Closure(place) => {
            let Call { arguments, twins, .. } = &call;
            code!(span=> #place(#(#arguments,)* __cx, #(#twins),*))
        }
        Target::Identity => {
            let (value, twin, idle) = (&call.arguments[0], call.twins[0], call.idle());
            code!(span=> (#value, #twin, #idle))
        }
    };
    if !is_tangent && callee.pulled.start == 0 && count <= MOST_PADDED {
        tokens = (callee.pulled.end..count).fold(tokens, |results, _| code!(span=> __ad::calls::padded(#results)));
    } else if !is_tangent && callee.pulled != (0..count) {
        let adjoints: Vec<_> = callee.pulled.clone().map(|position| format_ident!("__adjoint{position}")).collect();
        let [before, after] = [callee.pulled.start, count - callee.pulled.end].map(|count| vec![quote!(()); count]);
        tokens =
            code!(span=> __ad::calls::reshaped(#tokens, |(#(#adjoints,)*)| (#(#before,)* #(#adjoints,)* #(#after,)*)));
    }
    let (template, holes) = Template::new(tokens, &[]);
    template.fill(&holes, &mut |var, _| {
        let position = callee.mentions.iter().position(|&known| known == var);
        position.map_or_else(|| var.to_token_stream(), |position| args[position].clone())
    })
}

impl Call<'_> {
    /// The pullback of a call that needs none.
    fn idle(&self) -> TokenStream {
        let units = self.twins.iter().map(|_| quote!(()));
        if self.mode == Mode::Tangent { quote!(()) } else { code!(self.span=> __ad::calls::Idle((#(#units,)*))) }
    }

    /// The arm of the user's own call, whose `value` comes through `gate`.
    fn plain_arm(&self, gate: TokenStream, value: TokenStream) -> TokenStream {
        let (twins, idle, passive) =
            (self.twins, self.idle(), self.twins.iter().map(|_| code!(self.span=> __ad::Passive)));
        code!(self.span=> #gate.pass(#value, #idle, &(#(&#twins,)*), &(#(&#passive,)*)))
    }

    /// A trait's sweep returns a pullback in both modes.
    fn of_trait(&self, sweep: TokenStream) -> TokenStream {
        if self.mode == Mode::Adjoint { sweep } else { code!(self.span=> __ad::calls::without_reverse(#sweep)) }
    }

    /// `#[differentiate]` declares a type with the function's name, which `use` then imports in
    /// place of the stand-in. The stand-in takes only passive twins, and calls the function itself.
    fn free(&self, path: &syn::Path) -> TokenStream {
        let (Self { span, arguments, twins, .. }, mut owner) = (self, path.clone());
        let generics = owner.segments.last_mut().map(|last| std::mem::take(&mut last.arguments));
        let form = format_ident!("__{}", self.mode.role(), span = generated(*span));

        match generics {
            Some(syn::PathArguments::AngleBracketed(generics)) => {
                let generics = with_directions(&generics);
                code!(*span=> #owner::#form #generics(__cx, #(#arguments,)* #(#twins),*))
            }
            _ if arguments.len() > MOST_FALLBACK_ARGUMENTS => {
                code!(*span=> #owner::#form(__cx, #(#arguments,)* #(#twins),*))
            }
            _ => {
                let stand_in = format_ident!("Takes{}", arguments.len(), span = generated(*span));

                let call = if self.has_sweep {
                    code!(*span=> __callee::#form(__cx, #(#arguments,)* #(#twins),*))
                } else {
                    code!(*span=>
                        let __function = #path;
                        if __callee::__is(&__function) {
                            __callee::#form(__cx, #(#arguments,)* #(#twins),*)
                        } else {
                            __callee::__KIND.#form(__function(#(#arguments),*))
                        }
                    )
                };
                code!(*span=> {
                    use __ad::calls::free::#stand_in as __callee;
                    {
                        use #owner as __callee;
                        #call
                    }
                })
            }
        }
    }

    fn associated(&self, path: &syn::ExprPath, is_of_trait: bool, witnesses: &TokenStream) -> TokenStream {
        let (Self { span, arguments, twins, .. }, mut sweep) = (self, path.clone());
        let Some(last) = sweep.path.segments.last_mut() else { return TokenStream::new() };
        let (name, role) = (key(&last.ident.to_string()), self.mode.role());
        last.ident =
            beside(&if is_of_trait { format!("{role}_of_trait") } else { role.to_owned() }, &last.ident, *span);
        let generics = if let syn::PathArguments::AngleBracketed(generics) = std::mem::take(&mut last.arguments) {
            Some(with_directions(&generics))
        } else {
            None
        };
        if generics.is_some() || self.has_sweep {
            return code!(*span=> #sweep #generics(#(#arguments,)* __cx, #(#twins),*));
        }
        let (constant, any) = (
            last.ident.clone(),
            (0..2 * arguments.len() + 1).map(|position| format_ident!("__A{position}")).collect::<Vec<_>>(),
        );
        let own_call = code!(*span=> { let __value = #path(#(#arguments),*); __gates.beside(&__value).tie(); __value });
        let plain_arm = self.plain_arm(code!(*span=> __gates.plain()), own_call);
        let keyed = self.of_trait(code!(*span=> __ad::calls::associated::Function::sweep(__gates.key::<#name>(), (#(#arguments,)*), __cx, (#(#twins,)*))));
        let own = code!(*span=>
            trait __NoSweep { fn callee<#(#any),*>(&self, _: impl ::core::marker::Sized) -> fn(#(#any),*) { loop {} } }
            impl<__T> __NoSweep for __T {}
            __gates.own().pass(__gates.callee(__sweep)(#(#arguments,)* __cx, #(#twins),*))
        );

        code!(*span=> {
            let __sweep = {
                trait __Unannotated { const #constant: __ad::calls::associated::Unannotated<Self> = __ad::calls::associated::Unannotated::NEW; }
                impl<__T: ?::core::marker::Sized> __Unannotated for __T {}
                #sweep
            };
            let __gates = __ad::calls::associated::found(&__sweep, #witnesses).gates();
            if __gates.is('p') { #plain_arm } else if __gates.is('k') { __gates.keyed().pass(#keyed) } else { #own }
        })
    }

    fn method(
        &self,
        name: &Ident,
        turbofish: Option<&syn::AngleBracketedGenericArguments>,
        stand_in_generics: &TokenStream,
        gates: Var,
        Receiver { tokens: place, may_change, may_move, .. }: &Receiver,
    ) -> TokenStream {
        let Self { span, arguments, twins, .. } = self;
        let (sweep, generics) = (beside(self.mode.role(), name, *span), turbofish.map(with_directions));
        let own_call = code!(*span=> #place.#name #turbofish(#(#arguments),*));
        let plain_arm = self.plain_arm(code!(*span=> #gates.plain()), own_call.clone());
        let mutable =
            may_change.then(|| code!(*span=> if #gates.is('m') { #gates.mutable().pass(#place.__reborrow()) } else));
        let moved = if *may_move { place.clone() } else { code!(*span=> &#place) };
        let ignored = (0..arguments.len() + 1 + twins.len()).map(|_| code!(*span=> _: impl ::core::marker::Sized));
        let plain_arm = (!self.has_sweep).then(|| code!(*span=> if #gates.is('p') { #plain_arm } else));
        // A closure that is not itself the argument would lose the types of its parameters.
        let is_plain_value =
            |argument: &TokenStream| !matches!(syn::parse2(argument.clone()), Ok(syn::Expr::Closure(_)));
        let ruled_arm = (Library::any_is_on()
            && twins.len() <= MOST_RULED_OPERANDS
            && arguments.iter().all(is_plain_value))
        .then(|| {
            let gate = |operands: &_, twins: &_| code!(*span=> #gates.ruled().tie(#operands, &*__cx, &#twins));
            let ruled = self.ruled(&[std::slice::from_ref(place), arguments].concat(), gate, &own_call);
            code!(*span=> if #gates.is('r') { #gates.computed().pass(#ruled) } else)
        });
        code!(*span=> #plain_arm #ruled_arm {
            trait __StandIn: ::core::marker::Sized { fn #sweep<#stand_in_generics __Any>(self, #(#ignored),*) -> __Any { loop {} } }
            impl __StandIn for __ad::calls::method::StandIn {}
            (#mutable if #gates.is('v') { #gates.moved().pass(#moved) } else { #gates.shared().pass(&#place) })
                .#sweep #generics(#(#arguments,)* &mut *__cx, #(#twins),*)
        })
    }

    /// The library's own call `plain`, between the two halves of a rule. `gate` is given the operands and the twins.
    fn ruled(
        &self,
        operands: &[TokenStream],
        gate: impl FnOnce(&TokenStream, &TokenStream) -> TokenStream,
        plain: &TokenStream,
    ) -> TokenStream {
        let (Self { span, twins, .. }, missing) = (self, MOST_RULED_OPERANDS - operands.len());
        let [none, passive] = [quote!(&()), code!(*span=> __ad::Passive)].map(|padding| vec![padding; missing]);
        let (operands, named) = (code!(*span=> (#(&#operands,)* #(#none,)*)), code!(*span=> __twins));
        let (gate, count) = (gate(&operands, &named), twins.len());
        let results = match self.mode {
            Mode::Tangent => code!(*span=> __ad::calls::without_reverse(__results)),
            Mode::Adjoint => code!(*span=> __ad::calls::leading::<#count, _, _, _>(__results)),
        };
        code!(*span=> {
            let #named = (#(#twins,)* #(#passive,)*);
            let __started = #gate.start(#operands, &mut *__cx, #named);
            let __results = __started.finish(#plain, &mut *__cx);
            #results
        })
    }

    fn of_result(&self, name: &str, plain: &TokenStream) -> TokenStream {
        let (Self { span, arguments, twins, .. }, name) = (self, key(name));
        let sweep = self.of_trait(code!(*span=>
            __ad::calls::associated::Function::sweep(__ad::calls::associated::key_of::<#name, _>(__result), (#(#arguments,)*), __cx, (#(#twins,)*))
        ));
        code!(*span=> {
            let __result = __ad::Witness::new();
            if false { let __value = #plain; __result.tie(&__value); (__value, __ad::calls::never(), __ad::calls::never()) } else { #sweep }
        })
    }

    fn operator(&self, name: &str, plain: &TokenStream, place: Option<&TokenStream>) -> TokenStream {
        let (Self { span, arguments, twins, .. }, name) = (self, Ident::new(name, generated(self.span)));
        let (operator, place) = match place {
            Some(place) => (code!(*span=> Assign(__ad::calls::operator::#name)), Some(code!(*span=> &mut #place,))),
            None => (name.into_token_stream(), None),
        };
        let sweep = self.of_trait(code!(*span=> __ad::calls::operator::Operator::sweep(
            __ad::calls::operator::activity(&__twins), __ad::calls::operator::#operator, (#place #(#arguments,)*), __cx, __twins,
        )));
        code!(*span=> if false { (#plain, __ad::calls::never(), __ad::calls::never()) } else { let __twins = (#(#twins,)*); #sweep })
    }
}

/// A turbofish for a sweep, which has one more parameter than its function.
fn with_directions(generics: &syn::AngleBracketedGenericArguments) -> TokenStream {
    let generics = generics.args.iter().filter(|generic| !matches!(generic, syn::GenericArgument::Lifetime(_)));
    quote!(::<#(#generics,)* _>)
}

/// For each method that a sweep calls, the `__how` of lowest priority, which refuses.
pub(super) fn fallbacks(sweep: &Program) -> TokenStream {
    fn find(sweep: &Program, names: &mut BTreeMap<String, Ident>) {
        sweep.body.walk(&mut |stmt| {
            let Op::Call(callee) = &stmt.op else { return };
            if let Target::Method { name, .. } = &callee.target {
                names.insert(name.unraw().to_string(), name.clone());
            }
            for argument in &callee.arguments {
                if let Argument::Closure(lambda) = argument {
                    Mode::BOTH
                        .into_iter()
                        .find_map(|mode| lambda.bodies.program(mode == Mode::Tangent, false))
                        .inspect(|inner| find(inner, names));
                }
            }
        });
    }

    let mut names = BTreeMap::new();
    find(sweep, &mut names);
    let each = names.into_iter().map(|(text, name)| {
        let (how, [needless, ask]) = (beside("how", &name, Span::call_site()), ["NeedsNoDerivative", "Ask"].map(|role| beside(role, &name, Span::call_site())));
        let message = format!("the method `{text}` of `{{Self}}` has no derivative");
        own_code!(
            #[diagnostic::on_unimplemented(
                message = #message,
                label = "a differentiated value is involved",
                note = "if the method is yours, put `#[differentiate]` on its `impl`, and on its trait if it has one",
                note = "otherwise write the computation out, or if the derivative is meant to end here, use `rayon_ad::detach(..)`",
            )]
            trait #needless {}
            #[diagnostic::do_not_recommend]
            impl #needless for __ad::Inactive {}
            trait #ask: __ad::calls::method::Unanswered + ::core::marker::Sized {
                fn #how(self) -> __ad::calls::method::NoDerivative where Self::Asked: #needless { __ad::calls::method::no_derivative() }
            }
            impl<__T: __ad::calls::method::Unanswered> #ask for __T {}
        )
    });
    each.collect()
}
