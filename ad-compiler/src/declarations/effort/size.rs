//! How much a value may hold, judged by the declarations of its type and of its parts.

use syn::Item;

use crate::declarations::Types;
use crate::declarations::library::Dense;
use crate::ty::{Nominal, Ty};

const DEEPEST_FIELD: usize = 6;

/// How much some values may hold.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Size {
    /// Their types tell it.
    Fixed,
    /// They have slices, whose elements can be read in a constant time.
    Slices,
    /// Even an operator on them may take any time.
    Any,
}

impl Types {
    pub(crate) fn size_of(&self, ty: &Ty) -> Size {
        self.size_within(ty, DEEPEST_FIELD)
    }

    fn size_within(&self, ty: &Ty, depth: usize) -> Size {
        let Some(depth) = depth.checked_sub(1) else { return Size::Slices };
        match ty {
            Ty::Slice(part) | Ty::Vec(part) => Size::max(Size::Slices, self.size_within(part, depth)),
            Ty::Ref { to: part, .. } | Ty::Array(part) | Ty::Optional(part) => self.size_within(part, depth + 1),
            Ty::Tuple(parts) => parts.iter().map(|part| self.size_within(part, depth)).fold(Size::Fixed, Size::max),
            Ty::Named(_) if let Some(target) = ty.boxed() => self.size_within(target, depth),
            Ty::Named(_) if let Some(dense) = Dense::of(ty) => {
                if dense.is_inline() {
                    Size::Fixed
                } else {
                    Size::Any
                }
            }
            Ty::Named(nominal) => self.parts_of(nominal).map_or(Size::Slices, |(types, fields)| {
                fields
                    .iter()
                    .map(|field| types.size_within(&types.declared(&field.ty), depth))
                    .fold(Size::Fixed, Size::max)
            }),
            _ => Size::Fixed,
        }
    }

    /// Whether every float that a value of the type has a derivative for is within the value itself.
    pub(crate) fn is_inline(&self, ty: &Ty) -> bool {
        self.is_inline_within(ty, DEEPEST_FIELD)
    }

    fn is_inline_within(&self, ty: &Ty, depth: usize) -> bool {
        match ty {
            Ty::Float | Ty::Int | Ty::Bool | Ty::Other => true,
            Ty::Array(part) | Ty::Optional(part) => self.is_inline_within(part, depth),
            Ty::Tuple(parts) => parts.iter().all(|part| self.is_inline_within(part, depth)),
            Ty::Named(_) if depth == 0 || ty.boxed().is_some() => false,
            Ty::Named(_) if let Some(dense) = Dense::of(ty) => {
                dense.is_inline() && (!dense.has_other_elements() || self.is_inline_within(&dense.element(), depth - 1))
            }
            Ty::Named(nominal) => self.parts_of(nominal).is_some_and(|(types, fields)| {
                let is_passive =
                    |field: &syn::Field| field.attrs.iter().any(|attribute| attribute.path().is_ident("passive"));
                let is_inline = |field: &syn::Field| {
                    is_passive(field) || types.is_inline_within(&types.declared(&field.ty), depth - 1)
                };
                !fields.is_empty() && fields.iter().all(is_inline)
            }),
            _ => false,
        }
    }

    /// The fields of a type of this crate, and what the names in them mean.
    fn parts_of(&self, nominal: &Nominal) -> Option<(Self, Vec<syn::Field>)> {
        let (scope, item) = self.declaration(nominal)?;
        let (generics, fields) = match &*item {
            Item::Struct(item) => (&item.generics, item.fields.iter().cloned().collect()),
            Item::Enum(item) => {
                (&item.generics, item.variants.iter().flat_map(|variant| &variant.fields).cloned().collect())
            }
            _ => return Some((self.clone(), Vec::new())),
        };
        Some((Self { depth: self.depth, ..self.bound_to(scope, generics, &nominal.arguments) }, fields))
    }
}
