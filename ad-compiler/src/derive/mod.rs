//! `#[derive(Differentiable)]`: a shadow type for users, and a twin for generated code.

mod clone;
mod shadow;
mod twin;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Generics, Ident, Member, Result, Type};

use crate::attribute::{is_passive_field, key};
use crate::declarations::Types;
use crate::emit::{lints, runtime};
use crate::generics;
use crate::ir::{code, generated};
use crate::items::underived;

pub(crate) use clone::vouch_for_clone;

/// A struct or an enum.
struct Record<'i> {
    input: &'i DeriveInput,
    /// A struct has one, without a name.
    variants: Vec<Variant<'i>>,
    /// The type's own parameters, with the bounds that its differentiated fields need.
    bounded: Generics,
    /// Those of them that its differentiated fields use, which the shadow and the twin take.
    used: Generics,
}

struct Variant<'i> {
    name: Option<&'i Ident>,
    syntax: &'i syn::Fields,
    fields: Vec<Field<'i>>,
}

struct Field<'i> {
    syntax: &'i syn::Field,
    member: Member,
    /// Its type without lifetimes, or `None` if it is passive.
    carried: Option<Type>,
    /// Its place among the fields of all the variants.
    number: usize,
}

pub(crate) fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let mut types = Types::around(key(&input.ident.to_string()));
    types.declare(&input.generics, &[]);
    let record = Record::new(input, &types)?;
    if let Some((ty, name)) =
        record.carried().find_map(|(field, _)| Some((&field.syntax.ty, underived(&types, &field.syntax.ty)?)))
    {
        let message = format!(
            "`{name}` cannot carry a derivative\nadd `#[derive(Differentiable)]` to it, or if the field needs none, mark it `#[passive]`"
        );
        return Err(Error::new_spanned(ty, message));
    }
    let (runtime, lints) = (runtime(Span::call_site()), lints());
    let (shadow, twin) = (record.shadow(), record.twin());
    let refusal = record.check_clone(&types);
    Ok(code!(Span::call_site()=>
        #refusal
        #lints
        const _: () = {
            use #runtime as __ad;
            #shadow
            #twin
        };
    ))
}

impl<'i> Record<'i> {
    fn new(input: &'i DeriveInput, types: &Types) -> Result<Self> {
        let variants: Vec<_> = match &input.data {
            Data::Struct(data) => vec![(None, &data.fields)],
            Data::Enum(data) => data.variants.iter().map(|variant| (Some(&variant.ident), &variant.fields)).collect(),
            Data::Union(data) => {
                return Err(Error::new(data.union_token.span, "a union cannot carry a derivative\nuse an enum"));
            }
        };
        let variant_attributes =
            if let Data::Enum(data) = &input.data { Vec::from_iter(&data.variants) } else { Vec::new() };
        if let Some(misplaced) = variant_attributes
            .iter()
            .flat_map(|variant| &variant.attrs)
            .chain(&input.attrs)
            .find(|attribute| is_passive_field(attribute))
        {
            return Err(Error::new_spanned(
                misplaced,
                "`#[passive]` goes on a field\nput it on each field that carries no derivative",
            ));
        }

        let (name, (_, arguments, _)) = (&input.ident, input.generics.split_for_impl());
        let own: Type = syn::parse_quote!(#name #arguments);
        let mut record =
            Self { input, variants: Vec::new(), bounded: input.generics.clone(), used: Generics::default() };
        for (name, syntax) in variants {
            let first = record.fields().count();
            let fields = syntax.iter().zip(syntax.members()).enumerate().map(|(position, (syntax, member))| {
                Ok(Field { syntax, member, carried: carried_type(syntax, &own, types)?, number: first + position })
            });
            record.variants.push(Variant { name, syntax, fields: fields.collect::<Result<_>>()? });
        }
        record.find_generics();
        Ok(record)
    }

    fn find_generics(&mut self) {
        let (all, types) = (
            generics::merged(&self.input.generics, &Generics::default()),
            self.carried().map(|(_, ty)| ty).collect::<Vec<_>>(),
        );
        let is_float = |ty: &Type| generics::bounds_behind(ty, &all).into_iter().any(generics::is_float_bound);
        let parameters =
            generics::used_in(types.iter().copied(), &|name| all.type_params().any(|param| param.ident == *name));
        let added = parameters.iter().map(|(ty, _)| -> syn::WherePredicate {
            if is_float(ty) {
                syn::parse_quote!(#ty: __ad::GenericFloat)
            } else {
                syn::parse_quote!(#ty: __ad::Twinned)
            }
        });
        let mut added: Vec<_> = added.collect();

        let (used, unused): (Vec<_>, Vec<_>) =
            generics::arguments(&all).partition(|name| types.iter().any(|ty| generics::mentions(ty, name)));
        let statics = all.type_params().map(|param| &param.ident).filter(|name| used.contains(name));
        added.extend(statics.map(|name| -> syn::WherePredicate { syn::parse_quote!(#name: 'static) }));
        let unused: Vec<_> = unused.into_iter().chain(all.lifetimes().map(|param| &param.lifetime.ident)).collect();
        let is_kept = |syntax: &dyn ToTokens| !unused.iter().any(|name| generics::mentions(syntax, name));
        let mut kept = Generics::default();
        for mut param in all.params.iter().cloned() {
            if let syn::GenericParam::Type(param) = &mut param {
                param.bounds = std::mem::take(&mut param.bounds).into_iter().filter(|bound| is_kept(bound)).collect();
            }
            kept.params.extend(is_kept(&param).then_some(param));
        }
        kept.make_where_clause()
            .predicates
            .extend(generics::predicates(&all).filter(|predicate| is_kept(predicate)).chain(&added).cloned());
        self.bounded = all.clone();
        self.bounded.make_where_clause().predicates.extend(added);
        self.used = kept;
    }

    fn fields(&self) -> impl Iterator<Item = &Field<'i>> {
        self.variants.iter().flat_map(|variant| &variant.fields)
    }

    /// The differentiated fields, and their types.
    fn carried(&self) -> impl Iterator<Item = (&Field<'i>, &Type)> {
        self.fields().filter_map(|field| Some((field, field.carried.as_ref()?)))
    }

    fn is_enum(&self) -> bool {
        matches!(self.input.data, Data::Enum(_))
    }

    /// `impl Trait for TheType { items }`.
    fn implement(&self, of: TokenStream, items: TokenStream) -> TokenStream {
        let (name, (declared, arguments, predicates)) = (&self.input.ident, self.bounded.split_for_impl());
        quote!(#[automatically_derived] impl #declared #of for #name #arguments #predicates { #items })
    }

    /// The parameters of the shadow and the twin, each followed by a comma, as declared and as passed,
    /// and then their `where` clause.
    fn used_generics(&self) -> [TokenStream; 3] {
        let (declared, passed, predicates) =
            (self.used.params.iter(), generics::arguments(&self.used), generics::predicates(&self.used));
        [quote!(#(#declared,)*), quote!(#(#passed,)*), quote!(where #(#predicates,)*)]
    }
}

fn carried_type(field: &syn::Field, own: &Type, types: &Types) -> Result<Option<Type>> {
    if field.attrs.iter().any(is_passive_field)
        || crate::ty::last_name(&field.ty).is_some_and(|name| name == "PhantomData")
    {
        return Ok(None);
    }
    if let Some((what, instead)) = types.unsupported(&field.ty) {
        let message = format!(
            "{what} cannot carry a derivative\nuse {instead}, or if the field needs none, mark it `#[passive]`"
        );
        return Err(Error::new_spanned(&field.ty, message));
    }
    if generics::Callable::of(&field.ty, &Generics::default()).is_some() {
        let message = "a closure in a field cannot carry a derivative\nuse an annotated trait, or if it never meets a differentiated value, mark it `#[passive]`";
        return Err(Error::new_spanned(&field.ty, message));
    }
    Ok(Some(generics::without_borrows(&syn::parse2(generics::without_self(field.ty.to_token_stream(), own, &[]))?)))
}

impl<'i> Variant<'i> {
    fn carried(&self) -> impl Iterator<Item = (&Field<'i>, &Type)> {
        self.fields.iter().filter_map(|field| Some((field, field.carried.as_ref()?)))
    }

    /// The path of this variant of the type `owner`.
    fn path(&self, owner: &dyn ToTokens) -> TokenStream {
        let name = self.name.iter();
        quote!(#owner #(::#name)*)
    }

    /// A pattern that binds each differentiated field to its [`Field::variable`].
    fn pattern(&self, owner: &dyn ToTokens, prefix: &str) -> TokenStream {
        let (path, (members, variables)): (_, (Vec<_>, Vec<_>)) =
            (self.path(owner), self.carried().map(|(field, _)| (&field.member, field.variable(prefix))).unzip());
        quote!(#path { #(#members: #variables,)* .. })
    }
}

impl Field<'_> {
    fn variable(&self, prefix: &str) -> Ident {
        format_ident!("__{prefix}_{}", self.number, span = generated(self.span()))
    }

    fn span(&self) -> Span {
        self.syntax.ty.span()
    }

    fn text(&self) -> String {
        match &self.member {
            Member::Named(name) => name.unraw().to_string(),
            Member::Unnamed(position) => position.index.to_string(),
        }
    }
}
