//! The parameters of a public form, and the types of their shadows.

use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::Type;
use syn::spanned::Spanned;

use crate::emit::runtime;
use crate::generics::without_borrows;
use crate::ir::code;
use crate::signature::{Parameter, Passing};
use crate::ty::ungrouped;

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
    pub(super) twin: Ident,
}

/// How many directions a form has.
#[derive(Clone, Copy)]
pub(super) enum Width {
    One,
    Many,
    Any,
}

impl Width {
    pub(super) fn shadow(self, ty: &Type) -> TokenStream {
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
    pub(super) fn shadow_type(&self, width: Width, is_adjoint: bool) -> TokenStream {
        let (lent, is_mutable) = match self.parameter.passing {
            Passing::Value if !is_adjoint => return width.shadow(self.ty),
            Passing::Value => (width.shadow(self.ty), true),
            Passing::Shared(to) => (width.lent(to), is_adjoint),
            Passing::Mutable(to) => (width.lent(to), true),
        };
        if is_mutable { quote!(&mut #lent) } else { quote!(&#lent) }
    }

    /// The type that owns a derivative for each of its floats.
    pub(super) fn owned_shadow(&self) -> TokenStream {
        match self.parameter.passing {
            Passing::Value => Width::One.shadow(self.ty),
            Passing::Shared(to) | Passing::Mutable(to) => Width::One.shadow(to),
        }
    }

    /// A `&` to the value, or to what it refers to.
    pub(super) fn borrowed(&self) -> TokenStream {
        let name = &self.name;
        if let Passing::Value = self.parameter.passing { quote!(&#name) } else { quote!(&*#name) }
    }
}
