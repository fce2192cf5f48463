//! What lets an annotated trait be used as `dyn`, and what ties its impls to it.
//! `ad_runtime::dispatch::object` explains the scheme.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use syn::{ItemTrait, TraitItem, TypeParamBound};

use super::types::Mode;
use super::{Emitter, beside, lints, runtime};
use crate::attribute::{conditions, key};
use crate::declarations::Types;
use crate::generics;
use crate::quoting::own_code;
use crate::signature::Passing;

/// The method that each impl of an annotated trait must have. rustc names it if one has not.
fn marker() -> Ident {
    format_ident!("__this_impl_needs_the_differentiate_attribute")
}

/// What a trait and one of its impls both know that impl by.
fn impl_key(of_trait: &Ident, own: &syn::Type) -> usize {
    key(&format!("{of_trait} for {}", generics::text(own)))
}

/// The keys of the trait's impls in this crate. One that several have would be ambiguous.
fn impl_keys(of_trait: &Ident) -> Vec<usize> {
    let mut keys = Vec::from_iter(Types::implementors(of_trait).iter().map(|own| impl_key(of_trait, own)));
    keys.sort_unstable();
    keys.chunk_by(usize::eq).filter(|same| same.len() == 1).map(|same| same[0]).collect()
}

/// That method as a trait declares it, or as `an_impl` defines it.
pub(crate) fn impl_marker(an_impl: Option<&syn::ItemImpl>, has_sweeps: bool) -> TokenStream {
    let (marker, lints) = (marker(), lints());
    let body = match an_impl {
        Some(syn::ItemImpl { generics, trait_: Some((path, _)), self_ty, .. })
            if has_sweeps && generics.params.is_empty() =>
        {
            let (runtime, key) =
                (runtime(Span::call_site()), path.segments.last().map(|last| impl_key(&last.ident, self_ty)));
            own_code!({ #runtime::list_impl!(#key, #self_ty); <Self as #path>::__offer(__request) })
        }
        Some(_) => quote!({}),
        None => quote!(;),
    };
    own_code!(#[doc(hidden)] #lints fn #marker(&self, __request: &mut dyn ::core::any::Any) #body)
}

/// What a skipped function leaves in a trait and in its impls, so that none skips it alone.
pub(crate) fn skip_marker(name: &Ident, attributes: &[syn::Attribute]) -> TokenStream {
    let (name, conditions, lints) =
        (beside("skipped_by_the_trait", name, name.span()), conditions(attributes), lints());
    own_code!(#conditions #[doc(hidden)] #lints fn #name(&self) {})
}

fn requires_sized(signature: &syn::Signature) -> bool {
    generics::bounds(&signature.generics)
        .iter()
        .any(|(bounded, bounds)| bounded == "Self" && bounds.iter().any(|bound| generics::mentions(bound, "Sized")))
}

/// Whether the trait's own text shows that it can be used as `dyn`.
pub(crate) fn is_dyn_compatible(syntax: &ItemTrait) -> bool {
    let harmless = ["Send", "Sync", "Debug", "Display", "Any", "Unpin", "Error"];
    let is_harmless = |bound: &TypeParamBound| {
        generics::trait_of(bound).is_none_or(|last| harmless.iter().any(|name| last.ident == name))
    };
    let is_callable = |item: &TraitItem| match item {
        TraitItem::Fn(syn::TraitItemFn { sig, .. }) => {
            let (rest, output) = (sig.inputs.iter().skip(1), &sig.output);
            let written = quote!(#(#rest)* #output);
            let is_generic = generics::arguments(&sig.generics).next().is_some() || sig.generics.where_clause.is_some();
            requires_sized(sig)
                || sig.receiver().is_some()
                    && !is_generic
                    && sig.asyncness.is_none()
                    && !["Self", "impl"].iter().any(|word| generics::mentions(&written, word))
        }
        _ => false,
    };
    syntax.supertraits.iter().all(is_harmless)
        && syntax.items.iter().all(is_callable)
        && syntax.generics.lifetimes().next().is_none()
        && !generics::mentions(&syntax.generics.where_clause, "Self")
        && !generics::mentions(&syntax.generics, "Self")
}

/// The bound on the directions of an object's sweeps.
fn order_of(mode: Mode, has_hessian: bool) -> TokenStream {
    if mode == Mode::Adjoint && !has_hessian { own_code!(__ad::FirstOrder) } else { own_code!(__ad::Directions) }
}

/// One method's part in each of the items that [`objects`] makes.
pub(crate) struct Virtual {
    /// For each mode: its sweep as the companion declares it, and as that is implemented.
    companion: [(TokenStream, TokenStream); 2],
    handle: TokenStream,
    /// Whether the trait has second derivatives.
    has_hessian: bool,
    predicates: Vec<syn::WherePredicate>,
}

impl Virtual {
    /// `None` if the method cannot be called on an object.
    pub(crate) fn of(emitter: &Emitter, conditions: &TokenStream) -> Option<Self> {
        let (signature, crate::signature::Site::Trait(path)) = (emitter.signature, &emitter.signature.home.site) else {
            return None;
        };
        let receiver = signature.receiver().filter(|receiver| {
            !matches!(receiver.passing, Passing::Value) && !requires_sized(&signature.function.sig)
        })?;
        let [values, twins] = ["__value", "__twin"].map(|name| {
            (1..signature.parameters.len()).map(|position| format_ident!("{name}{position}")).collect::<Vec<_>>()
        });
        let lifetimes: Vec<_> = emitter.generics.lifetimes().collect();
        let (how, passing) = (emitter.hidden("how"), emitter.passing());
        let mut handle = own_code!(
            #conditions
            pub fn #how(&self) -> __ad::calls::method::How<'static, __ad::calls::method::Virtual<#passing, dyn #path>, __ad::calls::Annotated, ()> {
                __ad::calls::method::How::new(&())
            }
        );
        let has_hessian = emitter.options.outer.as_ref().is_some_and(|outer| outer.hessian);
        let companion = Mode::BOTH.map(|mode| {
            let (name, types, twin_types) = (emitter.hidden(mode.role()), emitter.swept_signature(mode).0, emitter.twin_types(mode));
            let own = emitter.declare(&[quote!(_)], &types).0.remove(0);
            let (types, twin_types, result, twin) = (&types[1..], &twin_types[1..], &emitter.result_type, emitter.result_twin(mode));
            let pullback = if mode == Mode::Tangent { quote!(()) } else {
                let (seed, adjoints) = (emitter.seed_type(), emitter.adjoint_types());
                own_code!(__ad::Erased<#mode, #seed, #adjoints>)
            };
            let rest = |(own, own_twin): (TokenStream, TokenStream)| own_code!(
                (#own, #(#values: #types,)* __cx: &mut __ad::Context<#mode>, __own: #own_twin, #(#twins: #twin_types),*) -> (#result, #twin, #pullback)
            );
            let [declared, on_handle] = [(own, own_code!(__ad::calls::closure::Captures)), (own_code!(self), own_code!(__ad::At<__ad::calls::object::Object<dyn #path, #mode>>))].map(rest);
            let (is_wanted, directions) = (if mode == Mode::Tangent { emitter.options.tangent } else { emitter.options.adjoint }, emitter.directions(mode));
            let own_twin = if receiver.has_twin { own_code!(__ad::calls::object::own_twin(__own)) } else { own_code!(__ad::Passive) };
            let call = if is_wanted { own_code!(<__T as #path>::#name::<__D>(self, #(#values,)* __cx, #own_twin, #(#twins),*)) } else { own_code!(::core::unreachable!()) };
            let order = order_of(mode, has_hessian);
            let sweeps = if let Passing::Mutable(_) = receiver.passing { own_code!(mutable) } else { own_code!(shared) };

            handle.extend(own_code!(
                #conditions
                #[inline]
                pub fn #name<#(#lifetimes,)* #directions + #order> #on_handle where __P: __ad::calls::object::LeadsToObject<Trait = dyn #path> {
                    let (sweeps, own) = __ad::calls::object::#sweeps(self.0, __own);
                    sweeps.#name(#(#values,)* __cx, own, #(#twins),*)
                }
            ));
            (own_code!(#conditions fn #name<#(#lifetimes),*> #declared;), own_code!(#conditions fn #name<#(#lifetimes),*> #declared { #call }))
        });
        Some(Self {
            companion,
            handle,
            has_hessian,
            predicates: generics::predicates(&emitter.generics).cloned().collect(),
        })
    }
}

/// The companion traits, the handle, and the impls for `dyn Trait`. It adds `__offer` to the trait.
pub(crate) fn objects(syntax: &mut ItemTrait, methods: &[Virtual]) -> TokenStream {
    let (runtime, lints, marker, name) = (runtime(Span::call_site()), lints(), marker(), syntax.ident.clone());
    let mut generics = generics::merged(&syntax.generics, &Default::default());
    let (of_self, others): (Vec<_>, Vec<_>) = methods
        .iter()
        .flat_map(|method| method.predicates.iter().cloned())
        .partition(|predicate| generics::mentions(predicate, "Self"));
    let statics: Vec<_> = generics
        .type_params()
        .map(|param| &param.ident)
        .map(|name| -> syn::WherePredicate { syn::parse_quote!(#name: 'static) })
        .collect();
    generics.make_where_clause().predicates.extend(others.into_iter().chain(statics));
    let [declared, passed, predicates] = Emitter::generic_lists(&generics);
    let path = quote!(#name<#passed>);
    if methods.is_empty() {
        syntax.items.push(TraitItem::Verbatim(own_code!(#[doc(hidden)] #lints fn __offer(_: &mut dyn ::core::any::Any) where Self: ::core::marker::Sized {})));
        return TokenStream::new();
    }
    let has_hessian = methods[0].has_hessian;
    let second = has_hessian.then(|| own_code!(#runtime::calls::object::offer_second::<dyn #path, Self>(request);));
    syntax.items.push(TraitItem::Verbatim(own_code!(
        #[doc(hidden)] #lints
        fn __offer(request: &mut dyn ::core::any::Any) where Self: ::core::marker::Sized + 'static, #predicates #(#of_self,)* {
            #runtime::calls::object::offer::<dyn #path, Self>(request);
            #second
        }
    )));

    let of_implementor = generics::without_self(quote!(#(#of_self,)*), &syn::parse_quote!(__T), &[]);
    let (vis, keys) = (&syntax.vis, impl_keys(&name));
    let each_mode = Mode::BOTH.into_iter().enumerate().map(|(which, mode)| {
        let (declarations, definitions): (Vec<_>, Vec<_>) = methods.iter().map(|method| method.companion[which].clone()).unzip();
        let order = order_of(mode, has_hessian);
        let companion = if mode == Mode::Tangent { own_code!(__Tangents) } else { own_code!(__Adjoints) };
        own_code!(
            #vis trait #companion<#declared __D: __ad::Directions> where #predicates { #(#declarations)* }
            impl<#declared __T: #path, __D: #order> #companion<#passed __D> for __T where #predicates #of_implementor { #(#definitions)* }
            impl<#declared __T: #path + 'static, __D: #order> __ad::calls::object::Dispatches<__T, #mode> for dyn #path where #predicates #of_implementor {
                fn upcast(object: *mut ()) -> *mut dyn #companion<#passed __D> { object.cast::<__T>() }
            }
            impl<#declared __D: __ad::Directions> __ad::calls::object::Companion<#mode> for dyn #path where #predicates {
                type Sweeps = dyn #companion<#passed __D>;
            }
            impl<#declared __D: #order> __ad::calls::object::Lists<#mode> for dyn #path where #predicates {
                fn find(id: ::core::any::TypeId) -> ::core::option::Option<__ad::calls::object::Upcast<Self, #mode>> {
                    use __ad::calls::object::{Listed as _, Unlisted as _};
                    ::core::option::Option::None #(.or((&__ad::calls::object::Entry::<#keys, Self, #mode>::NEW).upcast_if(id)))*
                }
            }
        )
    });
    let (send, sync) = (own_code!(+ ::core::marker::Send), own_code!(+ ::core::marker::Sync));
    let variants = [quote!(), quote!(#send), quote!(#sync), quote!(#send #sync)];
    let (handles, type_parameters) =
        (methods.iter().map(|method| &method.handle), generics.type_params().map(|param| &param.ident));
    own_code!(
        #lints
        const _: () = {
            use #runtime as __ad;
            #(#each_mode)*
            #vis struct __Handle<#declared __P>(__P, ::core::marker::PhantomData<fn(#(#type_parameters),*)>) where #predicates;
            impl<#declared __P> __Handle<#passed __P> where #predicates { #(#handles)* }
            impl<#declared> __ad::calls::object::Dynamic for dyn #path where #predicates {
                type Handle<__P> = __Handle<#passed __P>;
                #[inline(always)]
                fn handle<__P>(pointer: __P) -> __Handle<#passed __P> { __Handle(pointer, ::core::marker::PhantomData) }
            }
            #(__ad::object!([#declared] [where #predicates] '__object, dyn #path, dyn #path #variants, dyn #path #variants + '__object, #marker);)*
        };
    )
}
