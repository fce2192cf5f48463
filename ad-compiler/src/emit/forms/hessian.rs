//! `f::hessian_vector`, which runs the adjoint in the directions of a second derivative.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};

use super::{Argument, Width};
use crate::emit::{Emitter, Member, imports};
use crate::pipeline::Bodies;
use crate::quoting::own_code;
use crate::signature::Passing;

fn numbered(name: &str, position: usize) -> syn::Ident {
    format_ident!("__{name}{position}", span = crate::ir::generated(Span::call_site()))
}

impl Emitter<'_> {
    pub(super) fn hessian_vector(&self, arguments: &[Argument]) -> Option<Member> {
        let (gradient, is_float) = self.gradient_shape(arguments).filter(|_| self.options.hessian)?;
        let (values, receive) = self.declare_arguments(arguments);
        let parameters = arguments.iter().zip(&values).map(|(argument, value)| {
            let (direction, ty) = (&argument.shadows[0], argument.shadow_type(Width::One, false));
            if argument.parameter.differentiated { quote!(#value, #direction: #ty) } else { quote!(#value) }
        });
        let (name, result, [declared, _, predicates]) =
            (self.public("hessian_vector"), &self.result_type, Self::generic_lists(&self.generics));
        let is_in_planes = self.bodies.is_some_and(Bodies::is_in_planes);
        let body = if is_in_planes { self.run_in_planes(arguments) } else { self.run_second_order(arguments) };
        // Without a ledger of its own, its seed would count as that of any adjoint form around it does.
        let (imports, ledger, spread) = (imports(), self.open_ledger(), self.spread_views(arguments));
        Some(Member::new(
            own_code!(
                /// The value, its gradient, and the product of its Hessian with the given direction.
                #[inline]
                #[track_caller]
            ),
            own_code!(fn #name<#declared>(#(#parameters),*) -> (#result, #gradient, #gradient) where #predicates #is_float),
            own_code!(#imports #receive #spread #ledger __ad::second::keep_freed_results(); #body),
        ))
    }

    /// Calls a first-order adjoint that takes the cells of the gradient, of the product and of the direction.
    fn run_in_planes(&self, arguments: &[Argument]) -> TokenStream {
        let (mut bind, mut finish, mut gradients, mut products) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let (mut changes, mut tangents) = (Vec::new(), Vec::new());
        for (position, argument) in arguments.iter().enumerate() {
            let (Argument { text, shadows: [direction, gradient], twin, .. }, value) = (argument, argument.borrowed());
            if !argument.parameter.differentiated {
                [&mut changes, &mut tangents].into_iter().for_each(|twins| twins.push(own_code!(__ad::Twin::blank())));
                continue;
            }
            let [product, change, tangent] = ["product", "change", "tangent"].map(|name| numbered(name, position));
            let is_moved = matches!(argument.parameter.passing, Passing::Value);
            let (lend, load) = (is_moved.then(|| quote!(&)), is_moved.then(|| own_code!(__ad::load)));
            bind.push(own_code!(
                let #tangent = __ad::tangent_input(__ad::second::of_tangents(__cx), #text, #value, #lend #direction);
            ));
            for (shadow, bound, position) in
                [(gradient, twin, position), (&product, &change, arguments.len() + position)]
            {
                let position = syn::Index::from(position);
                bind.push(own_code!(
                    let mut #shadow = __ad::zero_shadow(#value);
                    let #bound = __ad::Bound::new(__cx, #text, #value, __ad::second::lend(#value, &mut #shadow), #is_moved);
                ));
                finish.extend(is_moved.then(|| own_code!(__ad::add_to(__cx, #bound.address, __adjoints.#position);)));
                finish.push(own_code!(#bound.finish();));
            }
            changes.push(own_code!(#load(#change.address)));
            tangents.push(own_code!(#load(#tangent)));
            gradients.push(gradient);
            products.push(product);
        }
        let result = crate::generics::without_borrows(&self.carried_result());
        let rest =
            own_code!(#(#changes,)* #(#tangents,)* __ad::seed_in_place::<#result, __D>(__ad::Scalar::from_f64(1.0)));
        let call = self.sweep_call("hessian", arguments, |Argument { twin, .. }| own_code!(#twin.address), Some(rest));
        own_code!(
            type __D = __ad::One;
            let __cx = &mut __ad::Context::<__ad::Adjoint<__D>>::default();
            #(#bind)*
            let (__value, __adjoints) = #call;
            #(#finish)*
            (__value, (#(#gradients),*), (#(#products),*))
        )
    }

    fn run_second_order(&self, arguments: &[Argument]) -> TokenStream {
        let (mut bind, mut finish, mut gradients, mut products) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (position, argument) in
            arguments.iter().enumerate().filter(|(_, argument)| argument.parameter.differentiated)
        {
            let (Argument { text, shadows: [direction, gradient], twin, .. }, value) = (argument, argument.borrowed());
            let product = numbered("product", position);
            let (lend, position) =
                (matches!(argument.parameter.passing, Passing::Value).then(|| quote!(&)), syn::Index::from(position));
            bind.push(own_code!(
                let (mut #gradient, mut #product) = (__ad::zero_shadow(#value), __ad::zero_shadow(#value));
                let #twin = __ad::second::Input::new(__cx, #text, #value, #lend #direction, [&mut #gradient, &mut #product]);
            ));
            finish.extend(lend.map(|_| own_code!(__ad::add_to(__cx, #twin.address, __adjoints.#position);)));
            finish.push(own_code!(#twin.finish();));
            gradients.push(gradient);
            products.push(product);
        }
        let (result, address) = (
            crate::generics::without_borrows(&self.carried_result()),
            |Argument { twin, .. }: &Argument| own_code!(#twin.address),
        );
        let seed = own_code!(__ad::second::seed::<#result>());
        let sweeps = if self.bodies.is_some_and(|bodies| bodies.second_joint.is_some()) {
            let call = self.sweep_call("hessian", arguments, address, Some(seed));
            own_code!(let (__value, __adjoints) = #call;)
        } else {
            let call = self.sweep_call("forward", arguments, address, None);
            own_code!(
                let (__value, _, __pullback) = #call;
                let __adjoints = __pullback(__cx, #seed);
            )
        };
        own_code!(
            type __D = __ad::Second;
            let __cx = &mut __ad::Context::<__ad::Adjoint<__D>>::default();
            #(#bind)*
            #sweeps
            #(#finish)*
            (__value, (#(#gradients),*), (#(#products),*))
        )
    }
}
