//! Arrays that are generic in their storage or their dimension.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

use super::Library;
use crate::declarations::{is_among, type_arguments};
use crate::generics::trait_of;
use crate::ir::code;

fn is_storage(bound: &syn::PathSegment) -> bool {
    Library::Ndarray.is_on() && is_among(&bound.ident, "Data DataMut DataOwned RawData RawDataMut RawDataClone")
}

/// The element that a bound such as `Data<Elem = F>` names.
pub(in crate::declarations) fn stored_element(bound: &syn::TypeParamBound) -> Option<&syn::Type> {
    let syn::PathArguments::AngleBracketed(given) = &trait_of(bound).filter(|bound| is_storage(bound))?.arguments
    else {
        return None;
    };
    given.args.iter().find_map(|argument| match argument {
        syn::GenericArgument::AssocType(element) if element.ident == "Elem" => Some(&element.ty),
        _ => None,
    })
}

/// What the sweeps ask of a type parameter that has this bound, if it is the storage or the dimension of an array.
pub(crate) fn part_of_array(bound: &syn::TypeParamBound) -> Option<TokenStream> {
    match trait_of(bound)? {
        bound if is_storage(bound) => Some(quote!(library::for_ndarray::Storage)),
        bound if Library::Ndarray.is_on() && is_among(&bound.ident, "Dimension RemoveAxis") => {
            Some(quote!(library::for_ndarray::GenericRank))
        }
        _ => None,
    }
}

/// Turns `&ArrayRef2<T>`, which has no size and so no twin, into a reference to any array that coerces to it.
pub(crate) fn spell_array_reference(ty: &mut syn::Type) {
    let syn::Type::Reference(syn::TypeReference { elem, mutability, .. }) = ty else { return };
    let syn::Type::Path(syn::TypePath { path, .. }) = &**elem else { return };
    let (Some(name), given) = (path.segments.last().map(|last| &last.ident), Vec::from_iter(type_arguments(path)))
    else {
        return;
    };
    let runtime = crate::emit::runtime(name.span());
    let library = code!(name.span()=> #runtime::library::ndarray);
    let dimension = match (name.to_string().strip_prefix("ArrayRef").filter(|_| Library::Ndarray.is_on()), &given[..]) {
        (Some(""), [_, dimension]) => dimension.to_token_stream(),
        (Some(rank), [_]) if rank == "D" || rank.parse::<u8>().is_ok() => {
            let dimension = quote::format_ident!("Ix{}", rank.replace('D', "Dyn"), span = name.span());
            quote!(#library::#dimension)
        }
        _ => return,
    };
    let (element, storage) = (given[0], if mutability.is_some() { quote!(DataMut) } else { quote!(Data) });
    **elem = syn::parse_quote!(#library::ArrayBase<impl #library::#storage<Elem = #element> + ::core::marker::Sync, #dimension>);
}
