//! The shadow of a derived type, and the traits that walk a value beside it.

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::Fields;
use syn::ext::IdentExt;

use super::{Field, Record, Variant};
use crate::generics;
use crate::ir::code;
use crate::quoting::own_code;

impl Record<'_> {
    pub(super) fn shadow(&self) -> TokenStream {
        let [declaration, traits, flat, differentiable, rebuild] =
            [self.declaration(), self.shadow_traits(), self.flat(), self.differentiable(), self.rebuild()];
        own_code!(#declaration #traits #flat #differentiable #rebuild)
    }

    pub(super) fn shadow_name(&self) -> syn::Ident {
        // No type of the user's that a field names can be hidden by it.
        let name = format!("{}Shadow", self.input.ident.unraw());
        let is_taken = self.fields().any(|field| generics::mentions(&field.syntax.ty, &name));
        syn::Ident::new(&if is_taken { format!("__{name}") } else { name }, Span::call_site())
    }

    /// Whether nothing in the shadow would depend on the directions, which its parameter must.
    fn is_empty(&self) -> bool {
        self.carried().next().is_none()
    }

    /// The shadow's type.
    fn shadow_type(&self, directions: &dyn ToTokens) -> TokenStream {
        let (name, [_, passed, _]) = (self.shadow_name(), self.used_generics());
        if self.is_empty() { own_code!(#name) } else { own_code!(#name<#passed #directions>) }
    }

    /// `impl Trait for TheShadow`, in any directions.
    fn implement_for_shadow(&self, of: TokenStream, bound: TokenStream, items: TokenStream) -> TokenStream {
        let ([declared, _, predicates], shadow) = (self.used_generics(), self.shadow_type(&own_code!(__D)));
        let declared = (!self.is_empty()).then(|| own_code!(#declared __D: __ad::Directions));
        own_code!(#[automatically_derived] impl<#declared> #of for #shadow #predicates #bound { #items })
    }

    fn declaration(&self) -> TokenStream {
        let (name, [declared, _, predicates]) = (self.shadow_name(), self.used_generics());
        let declared = (!self.is_empty()).then(|| own_code!(<#declared __D: __ad::Directions>));
        let bodies = self.variants.iter().map(|variant| {
            let fields = variant.shadowed().map(|field| {
                let (vis, name) = (&field.syntax.vis, field.syntax.ident.iter());
                let ty = field
                    .carried
                    .as_ref()
                    .map_or_else(|| own_code!(()), |ty| code!(field.span()=> __ad::ShadowIn<#ty, __D>));
                own_code!(#vis #(#name:)* #ty)
            });
            match variant.syntax {
                Fields::Named(_) => own_code!({ #(#fields),* }),
                Fields::Unnamed(_) => own_code!((#(#fields),*)),
                Fields::Unit => TokenStream::new(),
            }
        });
        let names = self.variants.iter().map(|variant| variant.name);
        match self.variants.first().map(|only| only.syntax) {
            _ if self.is_enum() => own_code!(pub enum #name #declared #predicates { #(#names #bodies),* }),
            // The twin's cell has this layout too, so that a caller's shadow can be used in place.
            Some(Fields::Named(_)) => own_code!(#[repr(C)] pub struct #name #declared #predicates #(#bodies)*),
            _ => own_code!(#[repr(C)] pub struct #name #declared #(#bodies)* #predicates;),
        }
    }

    /// `match *scrutinee`, with an arm for each variant of `owner`.
    fn each_variant(
        &self,
        scrutinee: TokenStream,
        owner: &dyn ToTokens,
        arm: impl Fn(&Variant) -> TokenStream,
    ) -> TokenStream {
        if self.variants.is_empty() {
            return own_code!(match *#scrutinee {});
        }
        let (patterns, arms) =
            (self.variants.iter().map(|variant| variant.pattern(owner, "own")), self.variants.iter().map(arm));
        own_code!(match #scrutinee { #(#patterns => { #arms })* })
    }

    /// Arms for `(self, other)`, where both are of one variant.
    pub(super) fn each_pair(&self, other: &dyn ToTokens, arm: impl Fn(&Variant) -> TokenStream) -> TokenStream {
        let arms = self.variants.iter().map(|variant| {
            let (own, others, arm) =
                (variant.pattern(&own_code!(Self), "own"), variant.pattern(other, "other"), arm(variant));
            own_code!((#own, #others) => { #arm })
        });
        arms.collect()
    }

    fn shadow_traits(&self) -> TokenStream {
        let (span, own) = (Span::call_site(), own_code!(Self));
        let clone = self.each_variant(own_code!(self), &own, |variant| {
            variant.shadow_from(&own, |field| {
                let part = field.variable("own");
                own_code!(::core::clone::Clone::clone(#part))
            })
        });
        let debug = self.each_variant(own_code!(self), &own, |variant| {
            let name = variant.name.unwrap_or(&self.input.ident).unraw().to_string();
            let fields = variant.shadowed().filter(|field| {
                field.syntax.ident.is_none()
                    || field.carried.as_ref().is_some_and(|ty| !crate::ty::Ty::of(ty).is_inert())
            });
            let fields = fields.map(|field| {
                let part =
                    if field.carried.is_some() { field.variable("own").into_token_stream() } else { own_code!(&()) };
                let name = field.syntax.ident.iter().map(|_| field.text());
                own_code!(.field(#(#name,)* #part))
            });
            let start =
                if let Fields::Named(_) = variant.syntax { own_code!(debug_struct) } else { own_code!(debug_tuple) };
            own_code!(__formatter.#start(#name) #(#fields)* .finish())
        });
        let equal = self.each_pair(&own, |variant| {
            let (own, other) = (
                variant.carried().map(|(field, _)| field.variable("own")),
                variant.carried().map(|(field, _)| field.variable("other")),
            );
            own_code!(true #(&& #own == #other)*)
        });
        let for_shadow = |of, items| self.implement_for_shadow(of, TokenStream::new(), items);
        let comparable = |of, items| self.implement_for_shadow(of, code!(span=> for<'__call> Self: __ad::Flat), items);
        let impls = [
            for_shadow(own_code!(::core::clone::Clone), own_code!(#[inline] fn clone(&self) -> Self { #clone })),
            for_shadow(
                own_code!(::core::fmt::Debug),
                own_code!(fn fmt(&self, __formatter: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result { #debug }),
            ),
            for_shadow(
                own_code!(::core::cmp::PartialEq),
                own_code!(fn eq(&self, __other: &Self) -> bool { match (self, __other) { #equal _ => false } }),
            ),
            comparable(code!(span=> __ad::approx::AbsDiffEq), code!(span=> __ad::compare_flat!(absolute);)),
            comparable(code!(span=> __ad::approx::RelativeEq), code!(span=> __ad::compare_flat!(relative);)),
        ];
        own_code!(#(#impls)*)
    }

    fn flat(&self) -> TokenStream {
        let span = Span::call_site();
        let [read, replace] = [own_code!(for_each_float), own_code!(replace_floats)].map(|method| {
            self.each_variant(own_code!(self), &own_code!(Self), |variant| {
                let each = variant.carried().map(|(field, _)| {
                    let part = field.variable("own");
                    code!(field.span()=> __ad::Flat::#method(#part, __each);)
                });
                each.collect()
            })
        });
        let items = code!(span=>
            fn for_each_float(&self, __each: &mut impl FnMut(f64)) { #read }
            fn replace_floats(&mut self, __each: &mut impl FnMut() -> f64) { #replace }
        );
        let (of_value, [declared, _, predicates]) =
            (self.implement(code!(span=> __ad::Flat), items.clone()), self.used_generics());
        // Only for directions that are named can rustc see that the shadow of a float is made of floats.
        let widths =
            [(code!(span=> __ad::One), None), (code!(span=> __ad::Many<__N>), Some(own_code!(const __N: usize)))];
        let of_shadow = widths.into_iter().take(if self.is_empty() { 1 } else { 2 }).map(|(directions, count)| {
            let shadow = self.shadow_type(&directions);
            let is_parameter = |name: &syn::Ident| self.used.type_params().any(|param| param.ident == *name);
            let parameters = generics::used_in(self.carried().map(|(_, ty)| ty), &is_parameter).into_iter().map(|(ty, _)| ty);
            code!(span=> #[automatically_derived] impl<#declared #count> __ad::Flat for #shadow #predicates #(__ad::ShadowIn<#parameters, #directions>: __ad::Flat,)* { #items })
        });
        own_code!(#of_value #(#of_shadow)*)
    }

    fn differentiable(&self) -> TokenStream {
        let (span, name, shadow) = (Span::call_site(), self.shadow_name(), self.shadow_type(&own_code!(__D)));
        let zero = self.each_variant(own_code!(self), &own_code!(Self), |variant| {
            variant.shadow_from(&name, |field| {
                let part = field.variable("own");
                code!(field.span()=> __ad::Differentiable::zero_shadow::<__D>(#part))
            })
        });
        let compare = self.each_pair(&name, |variant| {
            let each = variant.carried().map(|(field, _)| {
                let (own, other, text) = (field.variable("own"), field.variable("other"), field.text());
                code!(field.span()=> __ad::Differentiable::compare_shape::<__D>(#own, #other).map_err(|mismatch| mismatch.inside(__ad::Step::Field(#text)))?;)
            });
            own_code!(#(#each)* ::core::result::Result::Ok(()))
        });
        let visit = self.each_pair(&name, |variant| {
            let each = variant.carried().map(|(field, _)| {
                let (own, other, text) = (field.variable("own"), field.variable("other"), field.text());
                code!(field.span()=> __visitor.inside(__ad::Step::Field(#text), |__visitor| __ad::Differentiable::visit::<__D>(#own, #other, __visitor));)
            });
            each.collect()
        });
        let [own_variant, other_variant] =
            [(own_code!(self), own_code!(Self)), (code!(span=> &*__shadow), own_code!(#name))].map(|(value, owner)| {
                self.each_variant(own_code!((#value)), &owner, |variant| {
                    variant.name.map(ToString::to_string).unwrap_or_default().into_token_stream()
                })
            });
        let announce =
            self.is_enum().then(|| code!(span=> __visitor.discrete(&::core::format_args!("{}", #own_variant));));
        let is_fixed = if self.is_enum() {
            own_code!(false)
        } else {
            let each =
                self.carried().map(|(field, ty)| code!(field.span()=> && <#ty as __ad::Differentiable>::FIXED_SHAPE));
            own_code!(true #(#each)*)
        };
        self.implement(code!(span=> __ad::Differentiable), code!(span=>
            type Shadow<__D: __ad::Directions> = #shadow;
            const FIXED_SHAPE: bool = #is_fixed;

            #[inline]
            fn zero_shadow<__D: __ad::Directions>(&self) -> #shadow { #zero }

            #[inline]
            fn compare_shape<__D: __ad::Directions>(&self, __shadow: &#shadow) -> ::core::result::Result<(), __ad::ShapeMismatch> {
                match (self, __shadow) { #compare _ => ::core::result::Result::Err(__ad::ShapeMismatch::variants(#own_variant, #other_variant)) }
            }

            fn visit<__D: __ad::Directions>(&self, __shadow: &mut #shadow, __visitor: &mut impl __ad::Visitor) {
                #announce
                match (self, __shadow) { #visit _ => {} }
            }
        ))
    }

    fn rebuild(&self) -> TokenStream {
        let span = Span::call_site();
        let arms = self.variants.iter().map(|variant| {
            let (path, members) =
                (variant.path(&own_code!(Self)), variant.fields.iter().map(|field| &field.member).collect::<Vec<_>>());
            let parts: Vec<_> = variant.fields.iter().map(|field| field.variable("own")).collect();
            let copies = variant.fields.iter().zip(&parts).map(|(field, part)| match field.carried {
                Some(_) => code!(span=> (&&__ad::check::Part(#part)).rebuilt(__floats)),
                None => code!(span=> (&&__ad::check::Part(#part)).cloned()),
            });
            own_code!(#path { #(#members: ref #parts),* } => #path { #(#members: #copies),* },)
        });
        // Inside the impl, only a bound can show that a generic field can be copied.
        let is_parameter = |name: &syn::Ident| self.bounded.type_params().any(|param| param.ident == *name);
        let rebuilt = generics::used_in(self.carried().map(|(_, ty)| ty), &is_parameter).into_iter().map(|(ty, _)| ty);
        let cloned = self.fields().filter(|field| field.carried.is_none()).map(|field| &field.syntax.ty);
        let cloned = cloned.filter(|ty| self.bounded.type_params().any(|param| generics::mentions(ty, &param.ident)));
        let (name, (declared, arguments, _), predicates) =
            (&self.input.ident, self.bounded.split_for_impl(), generics::predicates(&self.bounded));
        code!(span=>
            #[automatically_derived]
            impl #declared __ad::check::Rebuild for #name #arguments
            where #(#predicates,)* #(#rebuilt: __ad::check::Rebuild,)* #(#cloned: ::core::clone::Clone,)*
            {
                fn rebuild(&self, __floats: &mut __ad::check::Floats) -> Self {
                    use __ad::check::{Cloned as _, Rebuilt as _, Uncopyable as _};
                    match *self { #(#arms)* }
                }
            }
        )
    }
}

impl<'i> Variant<'i> {
    /// The fields of the shadow. A passive one stays, as `()`, where positions name the fields.
    fn shadowed(&self) -> impl Iterator<Item = &Field<'i>> {
        self.fields.iter().filter(|field| field.carried.is_some() || field.syntax.ident.is_none())
    }

    /// An expression that makes this variant of the shadow.
    fn shadow_from(&self, owner: &dyn ToTokens, part: impl Fn(&Field) -> TokenStream) -> TokenStream {
        let (path, members) = (self.path(owner), self.shadowed().map(|field| &field.member));
        let parts = self.shadowed().map(|field| if field.carried.is_some() { part(field) } else { own_code!(()) });
        own_code!(#path { #(#members: #parts),* })
    }
}
