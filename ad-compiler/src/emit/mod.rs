//! The items that stand beside the user's function: its sweeps, and the public forms that run them.

mod body;
mod call;
mod closure;
mod forms;
mod keyed;
mod lints;
mod names;
mod objects;
mod rule;
mod source;
mod sweeps;
mod types;

use proc_macro_crate::FoundCrate;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{Generics, Type, Visibility};

use crate::generics::{self, set_lifetimes};
use crate::ir::code;
use crate::options::Options;
use crate::pipeline::Bodies;
use crate::quoting::own_code;
use crate::signature::{Kind, Parameter, Passing, Signature, Site};
pub(crate) use keyed::{Overload, keyed};
pub(crate) use lints::lints;
use names::Names;
pub(crate) use objects::{Virtual, impl_marker, is_dyn_compatible, objects, skip_marker};

/// What every generated function needs to know of the user's.
pub(crate) struct Emitter<'s> {
    signature: &'s Signature<'s>,
    options: &'s Options,
    /// `None` if the function has no body, or was refused.
    bodies: Option<&'s Bodies>,
    /// The fingerprint of the function as it was written.
    text: usize,
    names: Names,
    /// The type of each parameter and of the result, with any lifetime that links them written out.
    parameter_types: Vec<Type>,
    result_type: Type,
    /// The function's own, with the bounds that derivatives need.
    generics: Generics,
    /// Bounds that the sweeps need and that only the `impl` of a trait itself can have.
    impl_predicates: Vec<syn::WherePredicate>,
}

/// A generated function or constant.
pub(crate) struct Member {
    attributes: TokenStream,
    /// From `fn` to the `where` clause. As a trait declares it, a result captures every parameter.
    head: TokenStream,
    declared_head: Option<TokenStream>,
    body: TokenStream,
}

impl Member {
    fn new(attributes: TokenStream, head: TokenStream, body: TokenStream) -> Self {
        Self { attributes, head, declared_head: None, body: own_code!({ #body }) }
    }

    fn constant(doc: &str, name: &Ident, text: &str) -> Self {
        let (attributes, head) = (own_code!(#[doc = #doc]), own_code!(const #name: &'static str));
        Self { attributes, head, declared_head: None, body: own_code!(= #text;) }
    }

    pub(crate) fn defined(&self, visibility: &Visibility) -> TokenStream {
        let (Self { attributes, head, body, .. }, lints) = (self, lints());
        quote!(#attributes #lints #visibility #head #body)
    }

    pub(crate) fn declared(&self) -> TokenStream {
        let head = self.declared_head.as_ref().unwrap_or(&self.head);
        quote!(#head;)
    }
}

/// The name under which the crate being compiled depends on `rayon-ad`.
pub(crate) fn library_name() -> String {
    match proc_macro_crate::crate_name("rayon-ad") {
        Ok(FoundCrate::Name(name)) => name,
        Ok(FoundCrate::Itself) | Err(_) => "rayon_ad".to_owned(),
    }
}

pub(crate) fn library(span: Span) -> TokenStream {
    let name = Ident::new(&library_name(), crate::ir::generated(span));
    code!(span=> ::#name)
}

/// The hidden module of `rayon-ad` that generated code calls.
pub(crate) fn runtime(span: Span) -> TokenStream {
    let library = library(span);
    code!(span=> #library::__private)
}

/// What each generated function begins with.
fn imports() -> TokenStream {
    let runtime = runtime(Span::call_site());
    own_code!(use #runtime as __ad; use #runtime::methods::*;)
}

/// A type of the function's name, with the forms on it. The function `is_generic` if it has type or const parameters,
/// named or not.
pub(crate) fn free_function(emitter: &Emitter, is_generic: bool) -> TokenStream {
    let (function, runtime, lints) = (emitter.signature.function, runtime(Span::call_site()), lints());
    let (visibility, own) = (&function.vis, &function.sig.ident);
    let name = emitter.options.name.as_ref().unwrap_or(own);
    let members = members(emitter).into_iter().map(|member| member.defined(&syn::parse_quote!(pub)));
    // A generic function cannot be named without its arguments, but the type that has its name can.
    let confirm = match is_generic {
        false => Some(own_code!(Some(&#own))),
        true => (name == own).then(|| own_code!(None::<&Self>)),
    };
    let confirm = confirm.map(|it| own_code!(#runtime::confirm_callee(__called, ::core::option::Option::#it);));
    let kind = if emitter.has_opaque_result() {
        own_code!(#runtime::calls::free::Opaque)
    } else {
        own_code!(#runtime::calls::free::Annotated)
    };
    let text = emitter.text;
    let doc = format!(" The derivatives of [`{}()`].", own.unraw());
    own_code!(
        #[doc = #doc]
        #lints
        #visibility enum #name {}

        #[automatically_derived]
        #lints
        impl #name {
            #[doc(hidden)]
            pub const __KIND: #kind = #kind;

            #[doc(hidden)]
            pub const __TEXT: #runtime::hint::Text<#text> = #runtime::hint::Text;
            #[doc(hidden)]
            #[inline(always)]
            #[track_caller]
            pub fn __is<Called>(__called: &Called) -> bool { #confirm true }
            #(#members)*
        }
    )
}

/// The sweeps, and whatever else belongs beside them.
pub(crate) fn members(emitter: &Emitter) -> Vec<Member> {
    let (site, options) = (&emitter.signature.home.site, emitter.options);
    let mut members = emitter.sweeps();
    members.extend(emitter.how());
    if matches!(site, Site::Free | Site::Inherent | Site::Trait(_)) && emitter.signature.has_public_forms() {
        members.extend(emitter.forms());
    }
    if matches!(site, Site::Free | Site::Inherent) {
        let constant = |doc, name, text: &str| {
            Member::constant(doc, &format_ident!("{}", emitter.public(name).to_string().to_uppercase()), text)
        };
        if options.source {
            let (name, all) = (
                &emitter.signature.function.sig.ident,
                members.iter().map(|Member { head, body, .. }| quote!(#head #body)),
            );
            members.push(constant(
                " The generated code, formatted.",
                "source",
                &source::format(&quote!(impl #name { #(#all)* })),
            ));
        }
        if let Some(bodies) = emitter.bodies.filter(|_| options.plans) {
            let doc = " What the adjoint of each parallel loop does with the arrays that it shares, and why.";
            members.push(constant(doc, "plans", &bodies.plans));
        }
    }
    members
}

/// The name of a hidden function that stands beside the method or the associated function `name`.
pub(crate) fn beside(role: &str, name: &Ident, span: Span) -> Ident {
    format_ident!("__{role}_{}", name.unraw(), span = crate::ir::generated(span))
}

impl<'s> Emitter<'s> {
    pub(crate) fn new(signature: &'s Signature<'s>, bodies: Option<&'s Bodies>, text: usize) -> Self {
        let mut generics = signature.function.sig.generics.clone();
        let mut parameter_types: Vec<_> =
            signature.parameters.iter().map(|parameter| parameter.written.clone()).collect();
        let mut result_type = signature.result.cloned().unwrap_or_else(|| syn::parse_quote!(()));

        // The shadows are references too, so elision would no longer know which one is meant.
        let may_capture = !matches!(signature.result_kind, Kind::Data);
        if set_lifetimes(&mut result_type.clone(), "'_", true) || may_capture {
            let lends_self = signature.receiver().is_some_and(|receiver| !matches!(receiver.passing, Passing::Value));
            let sources = parameter_types.iter_mut().take(if lends_self && !may_capture { 1 } else { usize::MAX });
            let is_elided = sources.fold(false, |found, ty| set_lifetimes(ty, "'__input", true) | found);
            let named = parameter_types.iter().find_map(generics::first_lifetime);
            set_lifetimes(
                &mut result_type,
                &named
                    .filter(|_| !is_elided)
                    .unwrap_or_else(|| if is_elided { "'__input" } else { "'static" }.to_owned()),
                true,
            );
            if is_elided {
                generics.params.insert(0, syn::parse_quote!('__input));
            }
        }

        let (own, impl_predicates) = types::predicates(signature);
        generics.make_where_clause().predicates.extend(own);
        let (options, names) = (signature.options, Names::for_function(signature.function));
        Self { signature, options, bodies, text, names, parameter_types, result_type, generics, impl_predicates }
    }

    pub(crate) fn impl_predicates(&self) -> Vec<syn::WherePredicate> {
        self.impl_predicates.clone()
    }

    fn has_opaque_result(&self) -> bool {
        !matches!(self.signature.result_kind, Kind::Data)
    }

    fn parameters(&self) -> impl Iterator<Item = (&'s Parameter<'s>, &Type)> {
        self.signature.parameters.iter().zip(&self.parameter_types)
    }

    /// The generic parameters, each followed by a comma: as declared, and as passed on. Then the
    /// predicates of the `where` clause, likewise.
    fn generic_lists(generics: &Generics) -> [TokenStream; 3] {
        let (declared, passed, predicates) =
            (generics.params.iter(), generics::arguments(generics), generics::predicates(generics));
        [quote!(#(#declared,)*), quote!(#(#passed,)*), quote!(#(#predicates,)*)]
    }

    /// Whether the sweeps are on a type of their own. They then take the context first. Others take it
    /// after the values, so that a path can call a method's as it does any other's.
    fn stands_alone(&self) -> bool {
        matches!(self.signature.home.site, Site::Free | Site::Keyed)
    }

    fn hidden(&self, role: &str) -> Ident {
        let (name, span) = (&self.signature.function.sig.ident, Span::call_site());
        match self.signature.home.site {
            _ if self.stands_alone() => format_ident!("__{role}"),
            Site::Trait(_) | Site::TraitImpl(..) if self.signature.receiver().is_none() => {
                beside(&format!("{role}_of_trait"), name, span)
            }
            _ => beside(role, name, span),
        }
    }

    fn public(&self, form: &str) -> Ident {
        let name = &self.signature.function.sig.ident;
        if self.stands_alone() {
            return format_ident!("{form}");
        }
        let mut name = format!("{}_{form}", name.unraw());
        // The user may have written `energy_gradient` by hand.
        while self.signature.types.is_taken(&name) {
            name.push('_');
        }
        format_ident!("{name}")
    }

    /// What the names of the generated functions follow in a path.
    fn owner(&self) -> TokenStream {
        if let Site::Trait(path) = &self.signature.home.site { own_code!(<Self as #path>) } else { own_code!(Self) }
    }

    /// The path of the user's own function.
    fn original(&self) -> TokenStream {
        let name = &self.signature.function.sig.ident;
        let generics =
            generics::arguments(&self.generics).filter(|name| !name.to_string().starts_with(generics::ANONYMOUS));
        let owner = match &self.signature.home.site {
            Site::TraitImpl(path, _) => Some(own_code!(<Self as #path>)),
            _ => (!self.stands_alone()).then(|| self.owner()),
        };
        let owner = owner.iter();
        own_code!(#(#owner::)* #name::<#(#generics),*>)
    }

    /// The parameters of a generated function, and the statement that gives any receiver its name.
    fn declare(&self, names: &[impl ToTokens], types: &[Type]) -> (Vec<TokenStream>, TokenStream) {
        let mut declared: Vec<_> = names.iter().zip(types).map(|(name, ty)| quote!(#name: #ty)).collect();
        let Some(name) = self.signature.receiver().and(names.first()) else { return (declared, TokenStream::new()) };
        declared[0] = match crate::ty::ungrouped(&types[0]) {
            Type::Reference(syn::TypeReference { lifetime, mutability, .. }) => own_code!(&#lifetime #mutability self),
            _ => own_code!(self),
        };
        (declared, own_code!(let #name = self;))
    }

    /// How a method takes its receiver, as the runtime names it.
    fn passing(&self) -> Option<TokenStream> {
        let runtime = runtime(Span::call_site());
        Some(match self.signature.receiver()?.passing {
            Passing::Value => own_code!(#runtime::calls::method::Moved),
            Passing::Shared(_) => own_code!(#runtime::calls::method::Shared),
            Passing::Mutable(_) => own_code!(#runtime::calls::method::Mutable),
        })
    }

    /// What a call asks a receiver before it calls a sweep.
    fn how(&self) -> Option<Member> {
        let (passing, name, runtime) = (self.passing()?, self.hidden("how"), runtime(Span::call_site()));
        let gate = if self.has_opaque_result() { own_code!(Opaque) } else { own_code!(Annotated) };
        let sized =
            matches!(self.signature.home.site, Site::Trait(_)).then(|| own_code!(where Self: ::core::marker::Sized));
        Some(Member::new(
            own_code!(#[doc(hidden)] #[inline(always)]),
            own_code!(fn #name(&self) -> #runtime::calls::method::How<'_, #passing, #runtime::calls::#gate, Self> #sized),
            own_code!(#runtime::calls::method::How::new(self)),
        ))
    }
}
