//! The public forms. They check the shapes of the caller's shadows and bind them to twins.

mod argument;
mod arrays;
mod check;
mod closures;
mod copies;
mod held;
mod hessian;
mod problem;
mod pullback;
mod seeds;

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::ext::IdentExt;

use super::names::ident;
use super::{Emitter, Member, imports, runtime};
use crate::generics::without_borrows;
use crate::ir::code;
use crate::quoting::own_code;
use crate::signature::{Passing, Seeding, Site};
use crate::ty::Ty;

use argument::{Argument, Width};
use copies::Copies;

impl Emitter<'_> {
    pub(super) fn forms(&self) -> Vec<Member> {
        let (span, mut names) = (Span::call_site(), self.names.clone());
        let mut fresh = |name: &str, suffix| ident(&names.fresh(name, suffix), span);
        let texts: Vec<_> =
            self.signature.parameters.iter().map(|parameter| parameter.name.unraw().to_string()).collect();
        let own: Vec<_> = texts.iter().map(|text| fresh(text, "")).collect();
        let arguments = self.parameters().zip(texts).zip(own).map(|(((parameter, ty), text), name)| Argument {
            parameter,
            ty,
            name,
            shadows: [fresh(&text, "_d"), fresh(&text, "_b")],
            twin: fresh(&text, "_twin"),
            text,
        });
        let arguments: Vec<_> = arguments.collect();
        let seed = fresh("value", "_b");
        let mut forms = Vec::new();
        if self.options.tangent {
            forms.extend(self.mode(&arguments, None, &self.run_tangent(&arguments)));
        }
        if self.options.adjoint {
            forms.extend(self.mode(&arguments, Some(&seed), &self.run_adjoint(&arguments, &seed)));
            forms.extend(self.gradient(&arguments));
            forms.extend(self.pullback(&arguments, &seed));
        }
        forms.extend(self.hessian_vector(&arguments));
        if let Some(copies) = self.copies(&arguments) {
            forms.push(self.closures(&arguments, &copies, &seed));
            forms.extend([self.problem(&arguments, &copies), self.check(&arguments, &copies)]);
        }
        forms
    }

    /// The user's own parameters, and the statement that gives any receiver its name.
    fn declare_arguments(&self, arguments: &[Argument]) -> (Vec<TokenStream>, TokenStream) {
        self.declare(&arguments.iter().map(|argument| &argument.name).collect::<Vec<_>>(), &self.parameter_types)
    }

    /// The forms of one mode, which is the adjoint if there is a `seed`. They all call one function with `body`.
    fn mode(&self, arguments: &[Argument], seed: Option<&Ident>, body: &TokenStream) -> Vec<Member> {
        let (runtime, is_adjoint, seed) =
            (runtime(Span::call_site()), seed.is_some(), seed.filter(|_| self.signature.result.is_some()));
        let ([declared, passed_generics, predicates], (values, receive)) =
            (Self::generic_lists(&self.generics), self.declare_arguments(arguments));
        let signature = |width: Width| {
            let parameters = arguments.iter().zip(&values).map(|(argument, value)| {
                let (shadow, ty) =
                    (&argument.shadows[usize::from(is_adjoint)], argument.shadow_type(width, is_adjoint));
                if argument.parameter.differentiated { quote!(#value, #shadow: #ty,) } else { quote!(#value,) }
            });
            let (result, shadow) = (&self.result_type, width.shadow(&self.carried_result()));
            let seed = seed.map(|seed| quote!(#seed: #shadow));
            let returns = self
                .signature
                .result
                .map(|_| if is_adjoint { quote!(-> #result) } else { quote!(-> (#result, #shadow)) });
            quote!((#(#parameters)* #seed) #returns where #predicates)
        };
        let passed = arguments.iter().flat_map(|argument| {
            [
                Some(&argument.name),
                argument.parameter.differentiated.then_some(&argument.shadows[usize::from(is_adjoint)]),
            ]
        });
        let passed: Vec<_> = passed.flatten().chain(seed).collect();

        let (mode, docs) = if is_adjoint { ("adjoint", ADJOINT_DOCS) } else { ("tangent", TANGENT_DOCS) };
        let (run, scalar, vector) =
            (self.hidden(&format!("run_{mode}")), self.public(mode), self.public(&format!("{mode}_vector")));
        let ([any, one, many], imports, owner) =
            ([Width::Any, Width::One, Width::Many].map(signature), imports(), self.owner());
        let form = |docs: TokenStream, head, body| {
            Member::new(own_code!(#docs #[inline] #[track_caller]), head, quote!(#receive #body))
        };
        let spread = self.spread_views(arguments);
        let mut forms = vec![
            form(
                own_code!(#[doc(hidden)]),
                own_code!(fn #run<#declared __D: #runtime::FirstOrder> #any),
                quote!(#imports #spread #body),
            ),
            form(
                own_code!(#[doc = #docs]),
                own_code!(fn #scalar<#declared> #one),
                own_code!(#owner::#run::<#passed_generics #runtime::One>(#(#passed),*)),
            ),
        ];
        forms.extend(self.options.vector.then(|| {
            form(
                own_code!(#[doc = #docs] #[doc = ""] #[doc = " Each float of a shadow is an array with one element for each direction."]),
                own_code!(fn #vector<#declared const DIRECTIONS: usize> #many),
                own_code!(#owner::#run::<#passed_generics #runtime::Many<DIRECTIONS>>(#(#passed),*)),
            )
        }));
        forms
    }

    /// The call of a sweep. `twin` gives the twin of a differentiated parameter.
    fn sweep_call(
        &self,
        role: &str,
        arguments: &[Argument],
        twin: impl Fn(&Argument) -> TokenStream,
        seed: Option<TokenStream>,
    ) -> TokenStream {
        let span = Span::call_site();
        let (name, owner, [_, generics, _]) = (self.hidden(role), self.owner(), Self::generic_lists(&self.generics));
        let values: Vec<_> = arguments.iter().map(|Argument { name, .. }| quote!(#name)).collect();
        let twins = arguments.iter().map(|argument| match (argument.parameter.passing, twin(argument)) {
            _ if !argument.parameter.differentiated => code!(span=> __ad::Twin::blank()),
            (Passing::Value, address) => code!(span=> __ad::load(#address)),
            (_, address) => address,
        });
        let arguments = self.in_order(&values, own_code!(__cx), &twins.collect::<Vec<_>>());
        code!(span=> #owner::#name::<#generics __D>(#arguments #seed))
    }

    fn run_tangent(&self, arguments: &[Argument]) -> TokenStream {
        let span = Span::call_site();
        let (mut before, mut after, mut outputs) =
            (Vec::from_iter(arguments.iter().filter_map(Argument::loan)), Vec::new(), Vec::new());
        for argument in arguments.iter().filter(|argument| argument.parameter.differentiated) {
            let (Argument { text, shadows: [shadow, _], twin, .. }, value) = (argument, argument.borrowed());
            before.push(match argument.parameter.passing {
                Passing::Value => code!(span=> let #twin = __ad::tangent_input(__cx, #text, #value, &#shadow);),
                Passing::Shared(_) => {
                    argument.lending(code!(span=> let #twin = __ad::tangent_input(__cx, #text, #value, #shadow);))
                }
                Passing::Mutable(_) => code!(span=> let #twin = __ad::tangent_in_out(__cx, #text, #value, #shadow);),
            });
            if argument.parameter.is_output() {
                after.push(code!(span=> let #twin = __ad::Output::<_, __D>::new(#value, #twin, #shadow);));
                outputs.push(twin);
            }
        }
        let call =
            self.sweep_call("tangent", arguments, |argument| quote::ToTokens::to_token_stream(&argument.twin), None);
        let value = self.as_carried(own_code!(view), own_code!(&__value));
        after.extend(
            self.signature.result.map(|_| code!(span=> let __shadow = __ad::tangent_result(__cx, #value, __twin);)),
        );
        let result = self.signature.result.map(|_| code!(span=> (__value, __shadow)));
        code!(span=>
            let __cx = &mut __ad::Context::<__ad::Tangent<__D>>::default();
            #(#before)*
            let (__value, __twin, ()) = #call;
            #(#after)*
            #(#outputs.finish();)*
            #result
        )
    }

    fn run_adjoint(&self, arguments: &[Argument], seed: &Ident) -> TokenStream {
        let span = Span::call_site();
        let [mut bind, mut check, mut unmoved, mut seeding, mut finish]: [Vec<_>; _] = Default::default();
        for (position, argument) in
            arguments.iter().enumerate().filter(|(_, argument)| argument.parameter.differentiated)
        {
            let (Argument { text, shadows: [_, shadow], twin, .. }, value, position) =
                (argument, argument.borrowed(), syn::Index::from(position));
            let is_moved = matches!(argument.parameter.passing, Passing::Value);
            bind.push(
                argument.lending(code!(span=> let #twin = __ad::Bound::new(__cx, #text, #value, #shadow, #is_moved);)),
            );
            if argument.parameter.is_output() {
                check.push(code!(span=> #twin.check_final(#text, #value);));
                unmoved.push(code!(span=> #twin.check_unmoved(#text, #value);));
                seeding.push(code!(span=> #twin.seed(#value)));
            }
            finish.extend(is_moved.then(|| code!(span=> __ad::add_to(__cx, #twin.address, __adjoints.#position);)));
            finish.push(code!(span=> #twin.finish();));
        }
        let [open, agree] = self.agree_on_seeds(arguments, seed).unwrap_or_default();
        let (result, seed) = (
            without_borrows(&self.result_type),
            if self.signature.result.is_some() { quote!(#seed) } else { quote!(()) },
        );
        let address = |Argument { twin, .. }: &Argument| code!(span=> #twin.address);
        unmoved.retain(|_| self.signature.seeding.get() != Seeding::Moved);
        let joint = {
            let is_list = self.signature.seeding.get() == Seeding::IntoResult;
            let given = if is_list {
                code!(span=> __ad::announce_seed::<#result, _, __D>(__cx, &#seed))
            } else {
                code!(span=> __ad::seed_in_place::<#result, __D>(::core::clone::Clone::clone(&#seed)))
            };
            let call = self.sweep_call("adjoint", arguments, address, Some(code!(span=> __seed)));
            let check_seed = is_list.then(|| code!(span=> __ad::Pointee::check::<__D>(&__value, "value", &#seed);));
            code!(span=>
                let __lifted: [__ad::Lifted; _] = [#(#seeding),*];
                __lifted.into_iter().for_each(__ad::Lifted::lower);
                let __seed = #given;
                let (__value, __adjoints) = #call;
                #(#check)*
                #check_seed
                #(#unmoved)*
                #agree
            )
        };
        let split = {
            let (call, value) = (
                self.sweep_call("forward", arguments, address, None),
                self.as_carried(own_code!(view), own_code!(&__value)),
            );
            code!(span=>
                let (__value, __twin, __pullback) = #call;
                #(#check)*
                __ad::Pointee::check::<__D>(#value, "value", &#seed);
                #agree
                let __lifted: [__ad::Lifted; _] = [#(#seeding),*];
                let __seed = __ad::seed_result(__cx, #value, __twin, #seed);
                __lifted.into_iter().for_each(__ad::Lifted::lower);
                let __adjoints = __pullback(__cx, __seed);
            )
        };
        let sweeps = match self.signature.home.site {
            _ if self.may_drop_seeds(arguments) => split,
            Site::Trait(_) => {
                let (owner, is_joint, results) =
                    (self.owner(), self.hidden("is_joint"), code!(span=> (__value, __adjoints)));
                code!(span=> let #results = if #owner::#is_joint() { #joint #results } else { #split #results };)
            }
            _ if self.bodies.is_some_and(|bodies| bodies.joint.is_some()) => joint,
            _ => split,
        };
        let loans = arguments.iter().map(Argument::loan);
        code!(span=>
            let __cx = &mut __ad::Context::<__ad::Adjoint<__D>>::default();
            #open
            #(#loans)*
            #(#bind)*
            #sweeps
            #(#finish)*
            __value
        )
    }

    /// The type of the gradient, if there is one, and any bound that it needs on the result.
    fn gradient_shape(&self, arguments: &[Argument]) -> Option<(TokenStream, Option<TokenStream>)> {
        if !self.signature.has_gradient() {
            return None;
        }
        // An alias may not be a float. The lifetime puts the bound off until the function is called.
        let (runtime, seed_type) = (runtime(Span::call_site()), Width::One.shadow(&self.carried_result()));
        let is_float = (self.signature.result_ty() == Ty::Unknown)
            .then(|| own_code!(for<'__call> #seed_type: #runtime::Primitive));
        let types = arguments.iter().filter(|argument| argument.parameter.differentiated).map(Argument::owned_shadow);
        Some((quote!((#(#types),*)), is_float))
    }

    fn gradient(&self, arguments: &[Argument]) -> Option<Member> {
        let (gradient, is_float) = self.gradient_shape(arguments)?;
        let (runtime, result, [declared, passed_generics, predicates]) =
            (runtime(Span::call_site()), &self.result_type, Self::generic_lists(&self.generics));
        let inputs = arguments.iter().filter(|argument| argument.parameter.differentiated);
        let (shadows, values): (Vec<_>, Vec<_>) = inputs.map(|input| (&input.shadows[1], input.borrowed())).unzip();
        let passed =
            arguments.iter().map(
                |Argument { name, shadows: [_, shadow], parameter, .. }| {
                    if parameter.differentiated { quote!(#name, &mut #shadow) } else { quote!(#name) }
                },
            );
        let ((parameters, receive), name, adjoint, owner) =
            (self.declare_arguments(arguments), self.public("gradient"), self.public("adjoint"), self.owner());
        Some(Member::new(
            own_code!(
                /// The value, and its gradient with respect to each differentiated parameter.
                #[inline]
                #[track_caller]
            ),
            own_code!(fn #name<#declared>(#(#parameters),*) -> (#result, #gradient) where #predicates #is_float),
            own_code!(
                #receive
                #(let mut #shadows = #runtime::zero_shadow(#values);)*
                (#owner::#adjoint::<#passed_generics>(#(#passed,)* #runtime::Scalar::from_f64(1.0)), (#(#shadows),*))
            ),
        ))
    }
}

const TANGENT_DOCS: &str =
    " Runs the function, and carries the tangents of its inputs to its result and its `&mut` parameters.";
const ADJOINT_DOCS: &str = " Runs the function, and adds to each input's adjoint what the seeds of its result and its `&mut` parameters imply.";
