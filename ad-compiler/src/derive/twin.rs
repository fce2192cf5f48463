//! The twin of a derived type, its cell and its adjoint: structs with a part for each differentiated
//! field of every variant. `ad_runtime::twin::Record` says how they are used.

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;

use super::{Field, Record, Variant};
use crate::attribute::{key, member_key};
use crate::generics;
use crate::ir::code;
use crate::quoting::own_code;

impl Record<'_> {
    pub(super) fn twin(&self) -> TokenStream {
        let ([declared, passed, predicates], span) = (self.used_generics(), Span::call_site());
        let parts: Vec<_> = self.carried().map(|(field, _)| field.variable("part")).collect();
        let twins: Vec<_> = self.carried().map(|(field, ty)| code!(field.span()=> __ad::TwinOf<#ty, __M>)).collect();
        let members =
            self.variants.iter().flat_map(|variant| variant.fields.iter().map(|field| self.member(variant, field)));
        let (twinned, name, (own_declared, own_arguments, own_predicates)) =
            (self.twinned(), &self.input.ident, self.input.generics.split_for_impl());
        let value = if generics::arguments(&self.used).eq(generics::arguments(&self.input.generics)) {
            generics::without_borrows(&syn::parse_quote!(#name #own_arguments))
        } else {
            syn::parse_quote!(())
        };
        let vis = &self.input.vis;
        let type_parameters = self.used.type_params().map(|param| &param.ident);
        code!(span=>
            __ad::record! { #vis [#declared] [#passed] [#(#type_parameters)*] [#predicates] __M __Twin __Cell __Bar __Twins #value, { #(#parts: #twins,)* } }
            #(#members)*
            #twinned
            impl #own_declared __ad::ATypeWithDropCannotBeDifferentiable for #name #own_arguments #own_predicates {}
        )
    }

    fn member(&self, variant: &Variant, field: &Field) -> TokenStream {
        let ([declared, passed, predicates], member, part) =
            (self.used_generics(), member_key(&field.member), field.variable("part"));
        let (any_variant, variant) = match variant.name {
            Some(name) => (None, key(&name.to_string()).into_token_stream()),
            None => (Some(own_code!(const __V: usize,)), own_code!(__V)),
        };
        let header = own_code!(__ad::Member<#variant, #member> for __Twin<#passed __M> #predicates);
        match &field.carried {
            // The field's type may be private, which an associated type cannot be but a bound can.
            Some(ty) => {
                let twins = code!(field.span()=> <#ty as __ad::Twinned>::Twins);
                let separable = any_variant.is_some().then(|| own_code!(
                    impl<#declared __M: __ad::Mode, __G: __ad::Twin> __ad::Separable<#member> for __Twin<#passed __M> #predicates #twins: __ad::Family<In<__M> = __G> {
                        __ad::member!(separable __G, #part);
                    }
                ));
                own_code!(impl<#declared #any_variant __M: __ad::Mode, __G: __ad::Twin> #header #twins: __ad::Family<In<__M> = __G> {
                    __ad::member!(__G, #part);
                } #separable)
            }
            None => own_code!(impl<#declared #any_variant __M: __ad::Mode> #header { __ad::member!(); }),
        }
    }

    fn twinned(&self) -> TokenStream {
        let ([_, passed, _], shadow) = (self.used_generics(), self.shadow_name());
        let in_place = if self.is_enum() {
            own_code!(false)
        } else {
            let each = self.carried().map(|(field, ty)| code!(field.span()=> && <#ty as __ad::Twinned>::IN_PLACE));
            own_code!(true #(#each)*)
        };
        // Asking every field would never end for a recursive type, and most cannot hold a reference.
        let may_borrow = |field: &Field| {
            generics::set_lifetimes(&mut field.syntax.ty.clone(), "'_", false)
                && !generics::mentions(&field.syntax.ty, &self.input.ident)
                && !generics::mentions(&field.syntax.ty, "Self")
        };
        let is_parameter = |name: &syn::Ident| self.used.type_params().any(|param| param.ident == *name);
        let generic = generics::used_in(self.carried().map(|(_, ty)| ty), &is_parameter).into_iter().map(|(ty, _)| ty);
        let borrowing: Vec<_> =
            self.carried().filter(|(field, _)| may_borrow(field)).map(|(_, ty)| ty.clone()).chain(generic).collect();

        let adopted = self.variants.iter().map(|variant| {
            let each = variant.carried().map(|(field, _)| {
                let (own, part) = (field.variable("own"), field.variable("part"));
                code!(field.span()=> __twin.#part = __ad::Twinned::adopt::<__M>(#own, __store, __deep);)
            });
            let pattern = variant.pattern(&own_code!(Self), "own");
            own_code!(#pattern => { #(#each)* })
        });
        let paired = self.each_pair(&shadow, |variant| {
            let each = variant.carried().map(|(field, _)| {
                let (own, other, part) = (field.variable("own"), field.variable("other"), field.variable("part"));
                code!(field.span()=> __ad::Twinned::pair::<__M>(#own, __Twin::#part(__at), #other, __runs);)
            });
            each.collect()
        });
        let lent = self.each_pair(&shadow, |variant| {
            let each = variant.carried().map(|(field, _)| {
                let (own, other, part) = (field.variable("own"), field.variable("other"), field.variable("part"));
                code!(field.span()=> __twin.#part = __ad::Twinned::over_shadow::<__M>(#own, __store, #other);)
            });
            each.collect()
        });
        let carries = self.implement(own_code!(__ad::Carries), own_code!(type Owned = __Twins<#passed>;));
        let twinned = self.implement(
            own_code!(__ad::Twinned),
            own_code!(
                type Twins = __ad::Owning<__Twins<#passed>>;
                const IN_PLACE: bool = #in_place;
                const HOLDS_SHARED: bool = false #(|| <#borrowing as __ad::Twinned>::HOLDS_SHARED)*;
                const HOLDS_MUTABLE: bool = false #(|| <#borrowing as __ad::Twinned>::HOLDS_MUTABLE)*;

                #[inline]
                fn adopt<__M: __ad::Mode>(&self, __store: &mut __ad::Store, __deep: bool) -> __Twin<#passed __M> {
                    let mut __twin: __Twin<#passed __M> = __ad::Twin::blank();
                    match self { #(#adopted)* _ => {} }
                    __twin
                }

                #[inline]
                fn over_shadow<__M: __ad::Mode>(&self, __store: &mut __ad::Store, __shadow: &__ad::ShadowIn<Self, __M::Directions>) -> __Twin<#passed __M> {
                    let mut __twin: __Twin<#passed __M> = __ad::Twin::blank();
                    match (self, __shadow) { #lent _ => {} }
                    __twin
                }

                fn pair<__M: __ad::Mode>(
                    &self,
                    __at: __ad::At<__Twin<#passed __M>>,
                    __shadow: &mut __ad::ShadowIn<Self, __M::Directions>,
                    __runs: &mut ::std::vec::Vec<__ad::Run>,
                ) {
                    match (self, __shadow) { #paired _ => {} }
                }
            ),
        );
        quote::quote!(#twinned #carries)
    }
}
