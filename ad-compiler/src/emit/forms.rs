//! The public forms. They check the shapes of the caller's shadows and bind them to twins.

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::Type;
use syn::ext::IdentExt;
use syn::spanned::Spanned;

use super::names::ident;
use super::{Bodies, Emitter, imports, runtime, without_borrows};
use crate::ir::code;
use crate::signature::{Parameter, Passing, ungrouped};
use crate::ty::Ty;

/// A parameter of a public form.
pub(super) struct Argument<'e> {
    pub(super) parameter: &'e Parameter<'e>,
    pub(super) ty: &'e Type,
    pub(super) name: Ident,
    /// The name as a string, for messages.
    pub(super) text: String,
    /// The names of its tangent and of its adjoint.
    pub(super) shadows: [Ident; 2],
    /// A name for its twin.
    twin: Ident,
}

/// How many directions a form has.
#[derive(Clone, Copy)]
enum Width {
    One,
    Many,
    Any,
}

impl Width {
    fn shadow(self, ty: &Type) -> TokenStream {
        let (span, ty) = (ty.span(), without_borrows(ty));
        let runtime = runtime(span);
        match self {
            Self::One => code!(span=> #runtime::Shadow<#ty>),
            Self::Many => code!(span=> #runtime::VectorShadow<#ty, DIRECTIONS>),
            Self::Any => code!(span=> <#ty as #runtime::Differentiable>::Shadow<__D>),
        }
    }

    /// The shadow that goes with a reference to `ty`.
    fn lent(self, ty: &Type) -> TokenStream {
        match ungrouped(ty) {
            Type::Slice(slice) => {
                let element = self.shadow(&slice.elem);
                quote!([#element])
            }
            _ => self.shadow(ty),
        }
    }
}

impl Argument<'_> {
    fn shadow_type(&self, width: Width, is_adjoint: bool) -> TokenStream {
        let (lent, is_mutable) = match self.parameter.passing {
            Passing::Value if !is_adjoint => return width.shadow(self.ty),
            Passing::Value => (width.shadow(self.ty), true),
            Passing::Shared(to) => (width.lent(to), is_adjoint),
            Passing::Mutable(to) => (width.lent(to), true),
        };
        if is_mutable { quote!(&mut #lent) } else { quote!(&#lent) }
    }

    /// A `&` to the value, or to what it refers to.
    pub(super) fn borrowed(&self) -> TokenStream {
        let name = &self.name;
        if let Passing::Value = self.parameter.passing { quote!(&#name) } else { quote!(&*#name) }
    }
}

impl Emitter<'_> {
    pub(super) fn forms(&self, bodies: Option<&Bodies>) -> TokenStream {
        // A reference that is returned, or a `&mut` inside a parameter, has no shadow that a caller could lend.
        let has_nested_output =
            self.signature.differentiated().any(|parameter| parameter.ty.pointee().has_mutable_refs());
        if has_nested_output || self.signature.result_ty().has_refs() {
            return TokenStream::new();
        }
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
        let tangent = self.options.tangent.then(|| self.mode(&arguments, None, &self.run_tangent(&arguments)));
        let adjoint = self.options.adjoint.then(|| {
            let forms = self.mode(
                &arguments,
                Some(&seed),
                &self.run_adjoint(&arguments, &seed, bodies.is_some_and(|bodies| bodies.joint.is_some())),
            );
            let gradient = self.gradient(&arguments);
            quote!(#forms #gradient)
        });
        let check = self.check(&arguments, &seed);
        quote!(#tangent #adjoint #check)
    }

    /// The forms of one mode, which is the adjoint if there is a `seed`. They all call one function with `body`.
    fn mode(&self, arguments: &[Argument], seed: Option<&Ident>, body: &TokenStream) -> TokenStream {
        let (span, is_adjoint) = (Span::call_site(), seed.is_some());
        let (runtime, result, seed) = (
            runtime(span),
            self.signature.result.map(|_| &self.result_type),
            seed.filter(|_| self.signature.result.is_some()),
        );
        let signature = |width: Width| {
            let parameters = arguments.iter().map(|argument| {
                let (name, ty, shadow, shadow_type) = (
                    &argument.name,
                    argument.ty,
                    &argument.shadows[usize::from(is_adjoint)],
                    argument.shadow_type(width, is_adjoint),
                );
                if argument.parameter.differentiated {
                    quote!(#name: #ty, #shadow: #shadow_type,)
                } else {
                    quote!(#name: #ty,)
                }
            });
            let (shadow, predicates) = (result.map(|result| width.shadow(result)), &self.predicates);
            let (seed, returns) = (
                seed.map(|seed| quote!(#seed: #shadow)),
                result.map(|result| if is_adjoint { quote!(-> #result) } else { quote!(-> (#result, #shadow)) }),
            );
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
        let [run, scalar, vector] =
            [format!("__run_{mode}"), mode.to_owned(), format!("{mode}_vector")].map(|name| Ident::new(&name, span));
        let Self { declared_generics, passed_generics, .. } = self;
        let ([any, one, many], imports) = ([Width::Any, Width::One, Width::Many].map(signature), imports());
        let vector = self.options.vector.then(|| {
            code!(span=>
                #[doc = #docs]
                #[doc = ""]
                #[doc = " Each float of a shadow is an array with one element for each direction."]
                #[inline]
                #[track_caller]
                pub fn #vector<#declared_generics const DIRECTIONS: usize> #many {
                    Self::#run::<#passed_generics #runtime::Many<DIRECTIONS>>(#(#passed),*)
                }
            )
        });
        code!(span=>
            #[inline]
            #[track_caller]
            fn #run<#declared_generics __D: #runtime::Directions> #any { #imports #body }

            #[doc = #docs]
            #[inline]
            #[track_caller]
            pub fn #scalar<#declared_generics> #one {
                Self::#run::<#passed_generics #runtime::One>(#(#passed),*)
            }

            #vector
        )
    }

    /// The call of a sweep. `twin` gives the twin of a differentiated parameter.
    fn sweep_call(
        &self,
        name: &str,
        arguments: &[Argument],
        twin: impl Fn(&Argument) -> TokenStream,
        seed: Option<TokenStream>,
    ) -> TokenStream {
        let span = Span::call_site();
        let (name, generics, values) =
            (Ident::new(name, span), &self.passed_generics, arguments.iter().map(|argument| &argument.name));
        let twins = arguments.iter().map(|argument| match (argument.parameter.passing, twin(argument)) {
            _ if !argument.parameter.differentiated => code!(span=> __ad::Passive),
            (Passing::Value, address) => code!(span=> __ad::load(#address)),
            (_, address) => address,
        });
        code!(span=> Self::#name::<#generics __D>(__cx, #(#values,)* #(#twins,)* #seed))
    }

    fn run_tangent(&self, arguments: &[Argument]) -> TokenStream {
        let span = Span::call_site();
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for argument in arguments.iter().filter(|argument| argument.parameter.differentiated) {
            let (Argument { text, shadows: [shadow, _], twin, .. }, value) = (argument, argument.borrowed());
            before.push(match argument.parameter.passing {
                Passing::Value => code!(span=> let #twin = __ad::tangent_input(__cx, #text, #value, &#shadow);),
                Passing::Shared(_) => code!(span=> let #twin = __ad::tangent_input(__cx, #text, #value, #shadow);),
                Passing::Mutable(_) => code!(span=> let #twin = __ad::tangent_in_out(__cx, #text, #value, #shadow);),
            });
            after.extend(
                argument
                    .parameter
                    .is_output()
                    .then(|| code!(span=> __ad::tangent_output::<_, __D>(#value, #twin, #shadow);)),
            );
        }
        let call =
            self.sweep_call("__tangent", arguments, |argument| quote::ToTokens::to_token_stream(&argument.twin), None);
        let result = self
            .signature
            .result
            .map(|_| code!(span=> let __shadow = __ad::tangent_result(__cx, &__value, __twin); (__value, __shadow)));
        code!(span=>
            let __cx = &mut __ad::Context::<__ad::Tangent<__D>>::default();
            #(#before)*
            let (__value, __twin, ()) = #call;
            #(#after)*
            #result
        )
    }

    fn run_adjoint(&self, arguments: &[Argument], seed: &Ident, is_joint: bool) -> TokenStream {
        let span = Span::call_site();
        let (mut bind, mut check, mut seeding, mut finish) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (position, argument) in
            arguments.iter().enumerate().filter(|(_, argument)| argument.parameter.differentiated)
        {
            let (Argument { text, shadows: [_, shadow], twin, .. }, value, position) =
                (argument, argument.borrowed(), syn::Index::from(position));
            bind.push(code!(span=> let #twin = __ad::Bound::new(__cx, #text, #value, #shadow);));
            if argument.parameter.is_output() {
                check.push(code!(span=> #twin.check_final(#text, #value);));
                seeding.push(code!(span=> #twin.seed(#value);));
            }
            finish.extend(
                matches!(argument.parameter.passing, Passing::Value)
                    .then(|| code!(span=> __ad::add_to(__cx, #twin.address, __adjoints.#position);)),
            );
            finish.push(code!(span=> #twin.finish();));
        }
        let (result, seed) = (
            without_borrows(&self.result_type),
            if self.signature.result.is_some() { quote!(#seed) } else { quote!(()) },
        );
        let address = |Argument { twin, .. }: &Argument| code!(span=> #twin.address);
        let sweeps = if is_joint {
            let call = self.sweep_call(
                "__adjoint",
                arguments,
                address,
                Some(code!(span=> __ad::seed_in_place::<#result, __D>(#seed))),
            );
            code!(span=> let (__value, __adjoints) = #call;)
        } else {
            let call = self.sweep_call("__forward", arguments, address, None);
            code!(span=>
                let (__value, __twin, __pullback) = #call;
                #(#check)*
                let __seed = __ad::seed_result(__cx, &__value, __twin, #seed);
                #(#seeding)*
                let __adjoints = __pullback(__cx, __seed);
            )
        };
        code!(span=>
            let __cx = &mut __ad::Context::<__ad::Adjoint<__D>>::default();
            #(#bind)*
            #sweeps
            #(#finish)*
            __value
        )
    }

    fn gradient(&self, arguments: &[Argument]) -> Option<TokenStream> {
        let span = Span::call_site();
        let inputs: Vec<_> = arguments.iter().filter(|argument| argument.parameter.differentiated).collect();
        if !matches!(self.signature.result_ty(), Ty::Float | Ty::Unknown)
            || inputs.is_empty()
            || inputs.iter().any(|input| input.parameter.is_output())
        {
            return None;
        }
        let (runtime, Self { declared_generics, passed_generics, predicates, result_type, parameter_types, .. }) =
            (runtime(span), self);
        let (shadows, values): (Vec<_>, Vec<_>) =
            inputs.iter().map(|input| (&input.shadows[1], input.borrowed())).unzip();
        let (types, seed_type) =
            (inputs.iter().map(|input| Width::One.shadow(input.ty)), Width::One.shadow(result_type));
        let names = arguments.iter().map(|argument| &argument.name);
        let passed =
            arguments.iter().map(
                |Argument { name, shadows: [_, shadow], parameter, .. }| {
                    if parameter.differentiated { quote!(#name, &mut #shadow) } else { quote!(#name) }
                },
            );
        // An alias may not be a float. The lifetime puts the bound off until the function is called.
        let is_float = (self.signature.result_ty() == Ty::Unknown)
            .then(|| code!(span=> for<'__call> #seed_type: #runtime::Scalar));
        Some(code!(span=>
            /// The value, and its gradient with respect to each differentiated parameter.
            #[inline]
            #[track_caller]
            pub fn gradient<#declared_generics>(#(#names: #parameter_types),*) -> (#result_type, (#(#types),*))
            where #predicates #is_float
            {
                #(let mut #shadows = #runtime::zero_shadow(#values);)*
                (Self::adjoint::<#passed_generics>(#(#passed,)* #runtime::Scalar::from_f64(1.0)), (#(#shadows),*))
            }
        ))
    }
}

const TANGENT_DOCS: &str =
    " Runs the function, and carries the tangents of its inputs to its result and its `&mut` parameters.";
const ADJOINT_DOCS: &str = " Runs the function, and adds to each input's adjoint what the seeds of its result and its `&mut` parameters imply.";
